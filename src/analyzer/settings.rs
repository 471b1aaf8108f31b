//! What an analyser is given and asked for.

use std::ops::RangeInclusive;

use super::Timing;
use crate::dsp::axis::{Band, Bins, Scale};
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::Window;
use crate::fft::LARGEST_LENGTH;

pub const FFT_SIZES: RangeInclusive<usize> = 16..=LARGEST_LENGTH;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal {
    pub format: SampleFormat,
    /// 1 when unknown.
    pub rate: f64,
    pub center: f64,
}

impl Signal {
    pub fn bins(&self, fft_size: usize) -> Bins {
        Bins { fft_size, complex: self.format.complex, rate: self.rate, center: self.center }
    }
}

/// How the stream is cut into frames. Spectra of different framings cannot be averaged together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Framing {
    pub fft_size: usize,
    pub window: Window,
    /// In percent, below 100.
    pub overlap: f64,
    pub remove_dc: bool,
}

impl Default for Framing {
    fn default() -> Self {
        Self { fft_size: 4096, window: Window::Hann, overlap: 50.0, remove_dc: false }
    }
}

impl Framing {
    pub fn hop(&self) -> usize {
        self.fft_size.saturating_sub((self.fft_size as f64 * self.overlap / 100.0) as usize).max(1)
    }

    /// Whole frames in `samples`.
    pub fn frames_in(&self, samples: u64) -> u64 {
        samples.checked_sub(self.fft_size as u64).map_or(0, |spare| spare / self.hop() as u64 + 1)
    }

    /// A frame stands for the hop at its middle, which starts this many samples into it.
    pub(super) fn lead(&self) -> f64 {
        (self.fft_size - self.hop()) as f64 / 2.0
    }
}

/// How many spectra fold into a row, and many bins into a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Detector {
    #[default]
    Peak,
    Average,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Picture {
    pub band: Option<Band>,
    pub scale: Scale,
    pub timing: Timing,
    pub persistence: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub framing: Framing,
    pub detector: Detector,
    /// Seconds of signal in which the average forgets by a factor of e. `None` never forgets.
    pub averaging_time: Option<f64>,
    /// The same for persistence.
    pub persistence_time: Option<f64>,
    /// The minimum costs registers, so it is kept only when asked for.
    pub track_minimum: bool,
    /// Also keeps every power of the latest launch, which makes launches shorter.
    pub keep_powers: bool,
    /// `None` keeps only traces.
    pub picture: Option<Picture>,
}
