//! An analyser's settings.

use std::ops::RangeInclusive;

use super::Timing;
use crate::dsp::axis::{Band, Scale};
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::Window;
use crate::fft::LARGEST_LENGTH;
use crate::stream::Signal;

pub const FFT_SIZES: RangeInclusive<usize> = 16..=LARGEST_LENGTH;

/// The most channels that can be shown beside the analysed one.
pub const MOST_OVERLAID: usize = 7;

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

    /// The length of the shortest burst that holds a whole frame wherever it falls.
    pub fn shortest_sure_burst(&self) -> usize {
        self.fft_size + self.hop() - 1
    }

    /// A frame stands for the hop at its middle, which starts this many samples into it.
    pub(super) fn lead(&self) -> f64 {
        (self.fft_size - self.hop()) as f64 / 2.0
    }
}

/// How several spectra combine into a row, and several bins into a pixel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Detector {
    #[default]
    Peak,
    Average,
}

/// The axis and the rows of the waterfall, and whether a persistence histogram is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PictureSettings {
    /// In absolute hertz. `None` is the whole span.
    pub band: Option<Band>,
    pub scale: Scale,
    pub timing: Timing,
    pub persistence: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Settings {
    pub framing: Framing,
    pub detector: Detector,
    /// The average's time constant, in seconds of signal. With `None`, old spectra never fade.
    pub averaging_time: Option<f64>,
    /// The same for persistence.
    pub persistence_time: Option<f64>,
    /// The traces will be read per hertz, which changes how a stretch shorter than a frame is scaled.
    pub is_density: bool,
    /// The minimum costs registers, so it is kept only when asked for.
    pub track_minimum: bool,
    /// Also keeps every power of the latest launch, which makes launches shorter.
    pub keep_powers: bool,
    /// Also keeps the traces of the other channels.
    pub all_channels: bool,
    /// `None` keeps only traces.
    pub picture: Option<PictureSettings>,
}

impl Settings {
    pub(super) fn traces_only(&self) -> Self {
        Self { track_minimum: false, keep_powers: false, all_channels: false, picture: None, ..*self }
    }

    /// The channels that are analysed beside `signal`'s own.
    pub fn overlaid(&self, signal: &Signal) -> impl Iterator<Item = Signal> + use<> {
        let signal = *signal;
        let others = (0..signal.format.channels).filter(move |&channel| channel != signal.format.channel);
        let count = if self.all_channels { MOST_OVERLAID } else { 0 };
        others.take(count).map(move |channel| Signal { format: SampleFormat { channel, ..signal.format }, ..signal })
    }
}
