//! PNG files.

use anyhow::Result;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::output::Output;

/// `rgba` is rows from the top. Its alpha is dropped.
pub fn write_png(output: &Output, [width, height]: [usize; 2], rgba: &[u8]) -> Result<()> {
    let rgb: Vec<u8> = rgba.as_chunks::<4>().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    output.write(|file| {
        Ok(PngEncoder::new(file).write_image(&rgb, width as u32, height as u32, ExtendedColorType::Rgb8)?)
    })
}
