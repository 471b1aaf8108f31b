//! Writing pixels as PNG or JPEG, whichever the output's name asks for.

use anyhow::{Result, bail};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ColorType, ImageEncoder};

use super::file_type::{FileType, PICTURES};
use super::output::{Output, Staged};
use super::usage::Usage;

/// High enough for text and thin lines.
const JPEG_QUALITY: u8 = 95;
const LONGEST_JPEG_SIDE: usize = 65_535;

pub struct Raster {
    pub size: [usize; 2],
    pub color: ColorType,
    /// Rows from the top. 16-bit values are in the host's byte order.
    pub bytes: Vec<u8>,
    /// The ICC profile that says what its colours mean.
    pub profile: Option<Vec<u8>>,
}

impl Raster {
    /// Makes a raster from drawn RGBA rows, from the top. Their alpha means nothing, and is dropped.
    pub fn opaque(size: [usize; 2], rgba: &[u8]) -> Self {
        let bytes = rgba.as_chunks::<4>().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
        Self { size, color: ColorType::Rgb8, bytes, profile: None }
    }

    pub fn write(&self, output: &Output) -> Result<()> {
        self.stage(output)?.commit()
    }

    pub fn stage<'a>(&self, output: &'a Output) -> Result<Staged<'a>> {
        let file_type = picture_type(output, self.size, self.color)?;
        output.stage(|file| match file_type {
            FileType::Jpeg => self.encode(JpegEncoder::new_with_quality(file, JPEG_QUALITY)),
            _ => self.encode(PngEncoder::new(file)),
        })
    }

    /// The bytes of a PNG file, to embed in another.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.encode(PngEncoder::new(&mut bytes)).map(|()| bytes)
    }

    fn encode(&self, mut encoder: impl ImageEncoder) -> Result<()> {
        if let Some(profile) = &self.profile {
            encoder.set_icc_profile(profile.clone())?;
        }
        let [width, height] = self.size.map(|side| side as u32);
        Ok(encoder.write_image(&self.bytes, width, height, self.color.into())?)
    }
}

/// The type that `output` asks for. It fails if that type cannot hold a picture of this size and pixel format.
pub fn picture_type(output: &Output, size: [usize; 2], color: ColorType) -> Result<FileType> {
    let lost = match output.file_type(PICTURES)? {
        FileType::Jpeg if color.has_alpha() => "the picture's alpha".into(),
        FileType::Jpeg if color.bytes_per_pixel() > color.channel_count() => "the picture's 16 bits".into(),
        FileType::Jpeg if size[0].max(size[1]) > LONGEST_JPEG_SIDE => format!("over {LONGEST_JPEG_SIDE} pixels a side"),
        file_type => return Ok(file_type),
    };
    bail!(Usage(format!("cannot write {}, as JPEG cannot hold {lost}. End its name in .png", output.name().display())))
}
