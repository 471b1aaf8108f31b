//! Reading pictures, and writing PNG files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use image::codecs::png::PngEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageError, ImageReader};
use num_complex::Complex32;

use super::input::open_input;
use super::npy::ArrayFile;
use super::output::{Output, Staged};

/// `rgba` is rows from the top. Its alpha is dropped.
pub fn write_png(output: &Output, size: [usize; 2], rgba: &[u8]) -> Result<()> {
    stage_png(output, size, rgba)?.commit()
}

pub fn stage_png<'a>(output: &'a Output, [width, height]: [usize; 2], rgba: &[u8]) -> Result<Staged<'a>> {
    let rgb: Vec<u8> = rgba.as_chunks::<4>().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    output.stage(|file| {
        Ok(PngEncoder::new(file).write_image(&rgb, width as u32, height as u32, ExtendedColorType::Rgb8)?)
    })
}

/// Values as they were stored, row by row from the top.
pub struct Picture {
    pub planes: Planes,
    /// The values that are shown as black and as white.
    pub tones: [f32; 2],
}

pub enum Planes {
    Grey(Vec<Complex32>),
    Complex(Vec<Complex32>),
    /// Red + i green, and blue.
    Colour(Vec<Complex32>, Vec<Complex32>),
}

/// A PNG, JPEG or `.npy` file whose size is known, and whose pixels have not been read yet.
pub enum PictureFile {
    Array(Box<ArrayFile>),
    Image(Box<dyn ImageDecoder>, Orientation),
}

impl PictureFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mut magic = Vec::new();
        open_input(path)
            .and_then(|file| Ok(file.take(6).read_to_end(&mut magic)?))
            .with_context(|| format!("cannot open {}", path.display()))?;
        if magic == b"\x93NUMPY" {
            return Ok(Self::Array(Box::new(ArrayFile::open(path)?)));
        }
        // Its usual limit holds the metadata. For the pixels, the caller checks the device's memory.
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

    /// As a camera meant it to be seen.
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

    pub fn read(self) -> Result<Picture> {
        match self {
            Self::Array(array) => Ok(from_array(array.is_complex, array.read()?)),
            Self::Image(decoder, orientation) => {
                let mut image = DynamicImage::from_decoder(decoder).context("the picture is damaged")?;
                image.apply_orientation(orientation);
                Ok(from_image(image))
            }
        }
    }
}

fn from_array(is_complex: bool, values: Vec<Complex32>) -> Picture {
    let shown = values.iter().map(|z| if is_complex { z.norm() } else { z.re });
    let (least, most) = shown.fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)));
    let margin = if least < most { 0.0 } else { most.abs().max(1.0) };
    Picture {
        tones: [least - margin, most + margin],
        planes: if is_complex { Planes::Complex(values) } else { Planes::Grey(values) },
    }
}

fn from_image(image: DynamicImage) -> Picture {
    let kind = image.color();
    let white = if kind.bytes_per_pixel() == kind.channel_count() { 255.0 } else { 65535.0 };
    // Widening multiplies 8-bit values by exactly 257.
    let stored = |wide: u16| f32::from(wide) / (65535.0 / white);
    let planes = if kind.has_color() {
        let split = |pixel: &image::Rgb<u16>| {
            (Complex32::new(stored(pixel[0]), stored(pixel[1])), Complex32::from(stored(pixel[2])))
        };
        let (red_green, blue) = image.into_rgb16().pixels().map(split).unzip();
        Planes::Colour(red_green, blue)
    } else {
        Planes::Grey(image.into_luma16().pixels().map(|pixel| stored(pixel[0]).into()).collect())
    };
    Picture { planes, tones: [0.0, white] }
}
