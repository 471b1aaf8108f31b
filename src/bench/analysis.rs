//! The analyser alone, on samples that are already on the device.

use anyhow::Result;

use super::{check_tone, rates, test_signal};
use crate::dsp::axis::Scale;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::spectrum::{Analyzer, Framing, PictureSettings, Settings, Timing};
use crate::stream::Signal;

const PATTERN_SAMPLES: usize = 1 << 20;
const ROWS: usize = 16;

/// Samples a second, with no overlap, so that each counts once.
pub(super) fn run(compute: &Compute, fft_size: usize, persistence: bool) -> Result<Vec<f64>> {
    // Far more than any cache holds.
    let samples =
        compute.target.points_per_launch().max(1 << 25).min(compute.target.limits.allocation_bytes as usize / 8);
    let samples = samples / PATTERN_SAMPLES * PATTERN_SAMPLES;
    let signal = Signal { format: SampleFormat::complex(Encoding::I16), rate: 1.0, center: 0.0 };
    let (input, pattern) =
        (compute.queue.zeros(signal.buffer_bytes(samples))?, compute.table(&test_signal(PATTERN_SAMPLES))?);
    for copy in 0..samples / PATTERN_SAMPLES {
        compute.queue.copy(&pattern, 0..pattern.len(), &input, copy * pattern.len())?;
    }

    let frames = samples / fft_size;
    let settings = Settings {
        framing: Framing { fft_size, overlap: 0.0, ..Framing::default() },
        picture: Some(PictureSettings {
            band: None,
            scale: Scale::Linear,
            timing: Timing::fitting(frames as u64, ROWS),
            persistence,
        }),
        ..Settings::default()
    };
    let mut analyzer = Analyzer::new(compute, signal, settings, samples, 0)?;
    analyzer.analyse(&input, 0, frames)?;
    check_tone(&analyzer)?;
    rates(compute, samples, || Ok(analyzer.analyse(&input, 0, frames)?))
}
