//! Reads pictures as numbers, and stores new numbers in the original's pixel format.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageReader};
use num_complex::Complex32;

use super::input::open_input;
use super::npy::ArrayFile;
use super::raster::Raster;

/// Added before rounding to 16 bits. Such pictures are viewed stretched, where plain rounding shows as contours.
/// It is under half a step, so a value that the filter has not changed stays as it was.
const DITHER: [[f32; 2]; 2] = [[-0.375, 0.125], [0.375, -0.125]];

/// A picture's values as they were stored, row by row from the top.
pub struct ImageData {
    pub planes: Planes,
    /// The values that are shown as black and as white.
    pub tones: [f32; 2],
    /// It is `None` for an array.
    pub storage: Option<ImageStorage>,
}

/// A file's pixel format, alpha and colour profile, which a result must keep.
pub struct ImageStorage {
    color: ColorType,
    /// The alpha values, from 0 to 65,535 at either depth. It is empty if the picture has none.
    pub alpha: Vec<u16>,
    profile: Option<Vec<u8>>,
}

impl ImageStorage {
    /// The largest value that it can hold.
    pub fn full_scale(&self) -> f32 {
        if self.is_deep() { 65535.0 } else { 255.0 }
    }

    fn is_deep(&self) -> bool {
        self.color.bytes_per_pixel() > self.color.channel_count()
    }

    /// Stores `planes`, laid out as in `Planes`, with `offset` added to every value.
    pub fn pack(&self, size: [usize; 2], planes: &[Vec<Complex32>], offset: f32) -> Raster {
        let (cells, colours) = (size[0] * size[1], if self.color.has_color() { 3 } else { 1 });
        let mut bytes = Vec::with_capacity(cells * usize::from(self.color.bytes_per_pixel()));
        for cell in 0..cells {
            let values = planes.iter().flat_map(|plane| [plane[cell].re, plane[cell].im]).take(colours);
            let alpha = self.alpha.get(cell).map(|&alpha| f32::from(alpha) / (65535.0 / self.full_scale()));
            let dither = DITHER[cell / size[0] % 2][cell % size[0] % 2];
            // A cast holds a value to its type's range.
            for value in values.map(|value| value + offset).chain(alpha) {
                if self.is_deep() {
                    bytes.extend(((value + dither).round() as u16).to_ne_bytes());
                } else {
                    bytes.push(value.round() as u8);
                }
            }
        }
        Raster { size, color: self.color, bytes, profile: self.profile.clone() }
    }
}

pub enum Planes {
    Grey(Vec<Complex32>),
    Complex(Vec<Complex32>),
    /// One plane holds red + i green, and the other blue.
    Colour(Vec<Complex32>, Vec<Complex32>),
}

/// A PNG, JPEG or `.npy` file whose size is known, and whose pixels have not been read yet.
pub enum PictureFile {
    Array(Box<ArrayFile>),
    Image(Box<dyn ImageDecoder>, Orientation),
}

impl PictureFile {
    /// Reads the header. It fails if the file is of another format, or is damaged.
    pub fn open(path: &Path) -> Result<Self> {
        let mut magic = Vec::new();
        open_input(path)
            .and_then(|file| Ok(file.take(6).read_to_end(&mut magic)?))
            .with_context(|| format!("cannot open {}", path.display()))?;
        if magic == b"\x93NUMPY" {
            return Ok(Self::Array(Box::new(ArrayFile::open(path)?)));
        }
        // The default memory limit is enough for metadata. For the pixels, the caller checks the device's memory.
        let reader = ImageReader::open(path)?.with_guessed_format()?;
        let mut decoder = reader.into_decoder().map_err(|error| match error {
            ImageError::Unsupported(_) => {
                anyhow!("{} is not a PNG, JPEG or .npy file. Convert it to one of those", path.display())
            }
            error => anyhow!("{} is damaged: {error}", path.display()),
        })?;
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        Ok(Self::Image(Box::new(decoder), orientation))
    }

    /// The width and the height, once the picture is turned as its metadata asks.
    pub fn size(&self) -> [usize; 2] {
        use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
        match self {
            Self::Array(array) => array.size,
            Self::Image(decoder, orientation) => {
                let (width, height) = decoder.dimensions();
                let is_turned = matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
                if is_turned { [height, width] } else { [width, height] }.map(|side| side as usize)
            }
        }
    }

    /// The pixel format that a picture made from it has.
    pub fn color(&self) -> ColorType {
        match self {
            Self::Array(_) => ColorType::Rgb8,
            Self::Image(decoder, _) => decoder.color_type(),
        }
    }

    pub fn read(self) -> Result<ImageData> {
        match self {
            Self::Array(array) => Ok(from_array(array.is_complex, array.read()?)),
            Self::Image(mut decoder, orientation) => {
                let profile = decoder.icc_profile().context("the picture is damaged")?;
                let mut image = DynamicImage::from_decoder(decoder).context("the picture is damaged")?;
                image.apply_orientation(orientation);
                Ok(from_image(image, profile))
            }
        }
    }
}

fn from_array(is_complex: bool, values: Vec<Complex32>) -> ImageData {
    let shown = values.iter().map(|z| if is_complex { z.norm() } else { z.re });
    let (least, most) = shown.fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)));
    let margin = if least < most { 0.0 } else { most.abs().max(1.0) };
    ImageData {
        tones: [least - margin, most + margin],
        planes: if is_complex { Planes::Complex(values) } else { Planes::Grey(values) },
        storage: None,
    }
}

fn from_image(image: DynamicImage, profile: Option<Vec<u8>>) -> ImageData {
    let color = image.color();
    // A CMYK file is decoded to RGB, which its profile does not describe. A profile's header names its colour space.
    let space: &[u8] = if color.has_color() { b"RGB " } else { b"GRAY" };
    let profile = profile.filter(|profile| profile.get(16..20) == Some(space));
    let mut storage = ImageStorage { color, alpha: Vec::new(), profile };
    let (channels, wide) =
        if color.has_color() { (4, image.into_rgba16().into_raw()) } else { (2, image.into_luma_alpha16().into_raw()) };
    let pixels = || wide.chunks_exact(channels);
    if color.has_alpha() {
        storage.alpha = pixels().map(|pixel| pixel[channels - 1]).collect();
    }
    // Widening multiplies 8-bit values by exactly 257.
    let widening = 65535.0 / storage.full_scale();
    let stored = |wide: u16| f32::from(wide) / widening;
    let planes = if color.has_color() {
        let split =
            |pixel: &[u16]| (Complex32::new(stored(pixel[0]), stored(pixel[1])), Complex32::from(stored(pixel[2])));
        let (red_green, blue) = pixels().map(split).unzip();
        Planes::Colour(red_green, blue)
    } else {
        Planes::Grey(pixels().map(|pixel| stored(pixel[0]).into()).collect())
    };
    let white = if storage.is_deep() { white_of(pixels().flat_map(|pixel| &pixel[..channels - 1])) } else { 255 };
    ImageData { planes, tones: [0.0, white.into()], storage: Some(storage) }
}

/// Cameras put 10, 12 or 14 bits into 16 unscaled, so white is the top of the bits that are in use.
/// One value in a thousand may lie above it, as a sensor's hot pixels do.
fn white_of<'a>(values: impl Iterator<Item = &'a u16>) -> u16 {
    let mut by_unused_bits = [0_usize; 9];
    values.for_each(|value| by_unused_bits[(value | 255).leading_zeros() as usize] += 1);
    let outliers = by_unused_bits.iter().sum::<usize>() / 1000;
    let may_drop = |bits: &usize| by_unused_bits[..*bits].iter().sum::<usize>() <= outliers;
    u16::MAX >> (1..=8).take_while(may_drop).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_hot_pixels_do_not_set_white() {
        let white = |hot: usize| white_of([vec![3000; 10_000], vec![u16::MAX; hot]].concat().iter());
        assert_eq!([0, 10, 11].map(white), [4095, 4095, 65_535]);
        assert_eq!(white_of([0, 3].iter()), 255);
    }
}
