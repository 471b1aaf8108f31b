//! Sound cards, in and out, through cpal. In a build without the `sound` feature, opening one fails.

#[cfg(not(feature = "sound"))]
mod absent;
#[cfg(feature = "sound")]
mod host;
#[cfg(feature = "sound")]
mod input;
#[cfg(feature = "sound")]
mod output;
mod queue;
mod speaker;

#[cfg(not(feature = "sound"))]
use absent::Output;
#[cfg(not(feature = "sound"))]
pub use absent::{Input, InputStream, list_inputs};
#[cfg(feature = "sound")]
pub use input::{Input, InputStream, list_inputs};
#[cfg(feature = "sound")]
use output::Output;
pub use queue::{Pacing, SoundQueue};
pub use speaker::Speaker;

use crate::dsp::sample::SampleFormat;

/// What a sound input delivers.
pub struct InputInfo {
    pub label: String,
    pub format: SampleFormat,
    pub rate: f64,
}

#[derive(Debug, thiserror::Error)]
#[error("that --rate is too low for a sound card")]
pub struct RateTooLow;
