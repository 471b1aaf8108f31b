//! What each simulation implements.

use std::any::Any;

use anyhow::Result;
use num_complex::Complex32;

use super::{Description, Pane, Stroke, Values};
use crate::fft::Compute;
use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;

/// The steps whose probe samples a simulation can hold.
pub const MOST_STEPS_AT_ONCE: usize = 1024;

/// A spectrum that a simulation already has.
pub struct OwnSpectrum {
    pub bins: Buffer<Complex32>,
    /// What a filter lets through.
    pub gains: Option<Buffer<f32>>,
}

pub struct BuiltIn {
    pub name: &'static str,
    /// The default side on a CPU and on a GPU.
    pub(super) sides: [usize; 2],
    pub(super) bytes_per_cell: u64,
    pub(super) describe: fn(usize) -> Description,
    pub(super) build: fn(&Compute, usize) -> Result<Box<dyn Simulation>>,
}

/// How large a field is. The peak is infinite if any value is not finite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Survey {
    pub peak: f64,
    pub rms: f64,
}

/// What scales `size` to 1, if anything does.
pub(super) fn gain_for(size: f64) -> f32 {
    (1.0 / size.max(1e-30)) as f32
}

pub trait Simulation: Any + Send {
    /// Called before the first reset, and whenever a value changes.
    fn configure(&mut self, values: &Values) -> Result<()>;

    /// Goes back to `start`, or else to the preset's start.
    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()>;

    fn step(&mut self, count: usize) -> Result<()>;

    fn stroke(&mut self, stroke: &Stroke) -> Result<()>;

    /// The state in real space.
    fn field(&mut self) -> Result<Buffer<Complex32>>;

    /// Fills `pixels` for a pane other than the spectrum. `level` is the size of the field of late.
    /// Returns false to have a plain picture of the field drawn instead.
    fn colour(&mut self, pane: Pane, level: Survey, pixels: &Buffer<u32>) -> Result<bool>;

    /// For a picture from a file: the result, with that file's depth, channels and scale.
    fn stored_result(&mut self) -> Result<Option<Raster>> {
        Ok(None)
    }

    /// The size past which the field has blown up, given its size at the start.
    fn largest_sane(&self, _first_peak: f64) -> f64 {
        f64::MAX
    }

    /// Which setting to change after a blow-up.
    fn remedy(&self) -> String;

    fn own_spectrum(&self) -> Option<OwnSpectrum> {
        None
    }

    /// How many times the middle of the spectrum is magnified.
    fn spectrum_zoom(&self) -> f64 {
        1.0
    }

    /// One sample for each of the last call's steps.
    fn probe(&self) -> Option<&Buffer<f32>> {
        None
    }

    /// Energy against wavenumber.
    fn energy_spectrum(&self) -> Result<Option<Vec<[f64; 2]>>> {
        Ok(None)
    }

    /// Lets a show that has played out begin again. `left` is the share of its first size that remains.
    fn keep_lively(&mut self, _left: f64) -> Result<()> {
        Ok(())
    }
}
