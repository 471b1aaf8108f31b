//! Simulations and image filtering, whose state stays on the device.
//!
//! A `Recipe` is what the user asked for. It resolves to a `Setup` without allocating anything,
//! and that starts a `Run`, which does what is the same for every `Simulation`.

mod controls;
mod grid;
mod image;
mod observe;
mod probe;
mod quantum;
mod recipe;
mod reload;
mod ripple;
mod run;
mod test_card;
pub mod thread;
pub mod trial;
mod turbulence;
pub mod user;

use anyhow::Result;
use num_complex::Complex32;

pub use controls::{Description, Parameter, Range, Values};
pub use observe::Survey;
pub use probe::Probe;
pub use recipe::{BUILT_IN, BadSetting, BuiltIn, Model, Recipe, Setup};
pub use run::{BlowUp, Canvas, Run};

use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;

/// The steps whose probe samples a simulation can hold.
pub const MOST_STEPS_AT_ONCE: usize = 1024;

/// The pictures of a simulation. Each has the grid's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Field,
    Spectrum,
    /// An image before it was filtered.
    Original,
}

/// The mouse during one frame. Places run from 0 to 1 across a pane, from its top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    /// One of `Description::tools`.
    pub tool: usize,
    /// The right button, which mostly erases.
    pub secondary: bool,
    pub phase: Phase,
    /// Where the button went down.
    pub origin: [f32; 2],
    pub from: [f32; 2],
    pub to: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pressed,
    Moved,
    Released,
}

/// A spectrum that a simulation already has.
pub struct OwnSpectrum {
    pub bins: Buffer<Complex32>,
    /// What a filter lets through.
    pub gains: Option<Buffer<f32>>,
}

pub trait Simulation: Send {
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

    /// For a user's program, which can be replaced and timed while it runs.
    fn as_user(&mut self) -> Option<&mut user::UserSimulation> {
        None
    }
}
