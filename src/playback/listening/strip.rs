//! A receiver as the window has it: one channel or a range, with its place in the mix.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::dsp::axis::Band;
use crate::dsp::demod::{ChannelRange, ReceiverSettings};

/// It is 6 dB down.
const USUAL_VOLUME: f32 = 0.7;

#[derive(Clone, Debug, PartialEq)]
pub struct ReceiverStrip {
    /// It tells this strip from all others, however it is changed.
    pub id: u64,
    /// Those of the first channel. The others differ only in frequency.
    pub settings: ReceiverSettings,
    /// The hertz between the channels of a range. `None` is for one frequency.
    pub step: Option<f64>,
    pub count: usize,
    /// From 0 to 1. The gain is its square.
    pub volume: f32,
    pub is_muted: bool,
    /// The folder that gets a WAV for each transmission.
    pub recording: Option<PathBuf>,
}

impl ReceiverStrip {
    pub fn new(settings: ReceiverSettings) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let id = MADE.fetch_add(1, Ordering::Relaxed);
        Self { id, settings, step: None, count: 1, volume: USUAL_VOLUME, is_muted: false, recording: None }
    }

    pub fn over(ChannelRange { first, step, count }: ChannelRange, settings: ReceiverSettings) -> Self {
        Self { step, count, ..Self::new(ReceiverSettings { frequency: first, ..settings }) }
    }

    pub fn channel(&self, index: usize) -> ReceiverSettings {
        let frequency = self.settings.frequency + index as f64 * self.step.unwrap_or(0.0);
        ReceiverSettings { frequency, ..self.settings }
    }

    pub fn channels(&self) -> impl Iterator<Item = ReceiverSettings> {
        (0..self.count).map(|index| self.channel(index))
    }

    pub fn last_channel(&self) -> ReceiverSettings {
        self.channel(self.count - 1)
    }

    /// From the first channel's lower edge to the last one's upper edge.
    pub fn band(&self) -> Band {
        Band { low: self.settings.band().low, high: self.last_channel().band().high }
    }

    pub(super) fn gain(&self) -> f32 {
        if self.is_muted { 0.0 } else { self.volume * self.volume }
    }
}
