//! The state from which a simulation starts: an array exactly as it is, or a picture's brightness.

use std::path::Path;

use anyhow::Result;
use image::imageops::{FilterType, crop_imm, resize};
use image::{ImageBuffer, Luma};
use num_complex::Complex32;

use super::input::ends_in;
use super::npy::ArrayFile;
use super::picture::{ImageData, PictureFile, Planes};

/// A file whose header has been checked.
pub struct InitialState(PictureFile);

impl InitialState {
    pub fn open(path: &Path) -> Result<Self> {
        // An array's own reader says better what is wrong with one.
        if ends_in(path, &["npy"]) {
            return Ok(Self(PictureFile::Array(Box::new(ArrayFile::open(path)?))));
        }
        PictureFile::open(path).map(Self)
    }

    pub fn size(&self) -> [usize; 2] {
        self.0.size()
    }

    /// A picture can be read at any size, and an array only at its own.
    pub fn is_picture(&self) -> bool {
        matches!(self.0, PictureFile::Image(..))
    }

    pub fn is_complex(&self) -> bool {
        matches!(&self.0, PictureFile::Array(array) if array.is_complex)
    }

    pub fn suits(&self, size: [usize; 2]) -> bool {
        self.is_picture() || self.size() == size
    }

    /// Reads it row by row, at a `size` that it suits. A picture runs from 0 for black or transparent to 1 for white.
    pub fn read(self, size: [usize; 2]) -> Result<Vec<Complex32>> {
        let own_size = self.size();
        let picture = match self.0 {
            PictureFile::Array(array) => return array.read(),
            picture => brightness(picture.read()?),
        };
        let fitted = if own_size == size { picture } else { fill(picture, own_size, size) };
        Ok(fitted.into_iter().map(Complex32::from).collect())
    }
}

fn brightness(ImageData { planes, storage, .. }: ImageData) -> Vec<f32> {
    let (white, alpha) = storage.map_or((1.0, Vec::new()), |storage| (storage.full_scale(), storage.alpha));
    let mut values: Vec<f32> = match planes {
        Planes::Grey(values) | Planes::Complex(values) => values.iter().map(|z| z.re / white).collect(),
        Planes::Colour(red_green, blue) => {
            let luma = |(pair, blue): (&Complex32, &Complex32)| 0.299 * pair.re + 0.587 * pair.im + 0.114 * blue.re;
            red_green.iter().zip(&blue).map(|pixel| (luma(pixel) / white).min(1.0)).collect()
        }
    };
    values.iter_mut().zip(alpha).for_each(|(value, alpha)| *value *= f32::from(alpha) / 65535.0);
    values
}

/// Scales the largest middle part of a picture that has the shape of `size`.
fn fill(values: Vec<f32>, own_size: [usize; 2], size: [usize; 2]) -> Vec<f32> {
    let scale = f64::min(own_size[0] as f64 / size[0] as f64, own_size[1] as f64 / size[1] as f64);
    let ([width, height], [across, down]) =
        (own_size.map(|side| side as u32), size.map(|side| ((side as f64 * scale).round() as u32).max(1)));
    let picture = ImageBuffer::<Luma<f32>, _>::from_raw(width, height, values).unwrap_or_default();
    let middle = crop_imm(&picture, (width - across) / 2, (height - down) / 2, across, down);
    resize(&*middle, size[0] as u32, size[1] as u32, FilterType::Triangle).into_raw()
}
