//! What each simulation implements.

use std::any::Any;

use anyhow::Result;
use num_complex::Complex32;

use super::{Chart, Description, FieldLegend, Pane, Reading, Stroke, Values};
use crate::fft::Compute;
use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;

/// The most steps that one call of `Simulation::step` may take, because the probe's buffer holds this many samples.
pub const MOST_STEPS_AT_ONCE: usize = 1024;

/// A spectrum that the simulation already holds, so that showing it needs no transform.
pub struct OwnSpectrum {
    pub bins: Buffer<Complex32>,
    /// The filter's gain in each bin, if there is a filter.
    pub gains: Option<Buffer<f32>>,
}

/// A simulation that ships with the program. `BUILT_IN` lists them.
pub struct BuiltIn {
    pub name: &'static str,
    /// The default side on a CPU and on a GPU.
    pub(super) sides: [usize; 2],
    pub(super) bytes_per_cell: u64,
    pub(super) describe: fn(usize) -> Description,
    pub(super) build: fn(&Compute, usize) -> Result<Box<dyn Simulation>>,
}

/// The magnitude of a field. The peak is infinite if any value is not finite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FieldLevel {
    pub peak: f64,
    pub rms: f64,
}

/// The gain that scales `size` to 1. It is finite even if `size` is 0.
pub(super) fn gain_for(size: f64) -> f32 {
    (1.0 / size.max(1e-30)) as f32
}

pub trait Simulation: Any + Send {
    /// Takes new values. It is called before the first reset, and whenever a value changes.
    fn configure(&mut self, values: &Values) -> Result<()>;

    /// Whether the values that `configure` last took make the present state useless.
    fn needs_reset(&self) -> bool {
        false
    }

    /// Sets the state to `start`, or without one to the preset's initial state.
    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()>;

    fn step(&mut self, count: usize) -> Result<()>;

    fn stroke(&mut self, stroke: &Stroke) -> Result<()>;

    /// Returns the state in real space, even if it is kept as a spectrum.
    fn field(&mut self) -> Result<Buffer<Complex32>>;

    /// Fills `pixels` for a pane other than the spectrum. `level` is the field's recent magnitude, for scaling the
    /// colours. Returns false to have the default picture of the field drawn instead.
    fn colour(&mut self, pane: Pane, level: FieldLevel, pixels: &Buffer<u32>) -> Result<bool>;

    /// What the places and the colours of that pane mean.
    fn legend(&mut self, pane: Pane, level: FieldLevel) -> Result<FieldLegend>;

    /// The values of one cell of that pane, if they are not simply the field's.
    fn values_at(&mut self, _pane: Pane, _cell: usize) -> Result<Option<Reading>> {
        Ok(None)
    }

    /// Returns a filtered picture in the depth, channels and scale of its file. Other simulations return `None`.
    fn stored_result(&mut self) -> Result<Option<Raster>> {
        Ok(None)
    }

    /// The peak above which the run has blown up, given its peak at the start.
    fn blow_up_limit(&self, _first_peak: f64) -> f64 {
        f64::MAX
    }

    /// What has gone wrong, other than the field's peak, in words that "by step N" can follow.
    fn fault(&self) -> Result<Option<&'static str>> {
        Ok(None)
    }

    /// Tells the user which setting to change after a blow-up.
    fn remedy(&self) -> String;

    fn own_spectrum(&self) -> Option<OwnSpectrum> {
        None
    }

    /// How many times the middle of the spectrum is magnified.
    fn spectrum_zoom(&self) -> f64 {
        1.0
    }

    /// The probe's samples, one for each step of the last call of `step`.
    fn probe(&self) -> Option<&Buffer<f32>> {
        None
    }

    fn chart(&self) -> Result<Option<Chart>> {
        Ok(None)
    }

    /// Lets a simulation in the window start again once it has faded. `left` is its RMS as a share of the first.
    fn restart_if_faded(&mut self, _left: f64) -> Result<()> {
        Ok(())
    }
}
