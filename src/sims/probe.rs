//! Feeds a simulation's probe to the analyser, device to device, at one sample a step.

use anyhow::Result;

use super::MOST_STEPS_AT_ONCE;
use crate::dsp::axis::{Band, Scale};
use crate::dsp::level::{Levels, decibels};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::formats::csv::write_spectra;
use crate::formats::output::{Output, Staged};
use crate::gpu::opencl::Buffer;
use crate::spectrum::{Analyzer, Framing, PictureSettings, Settings, Timing, Trace, TraceSettings};
use crate::stream::{DeviceStream, Signal};

/// Roughly the bins across the band that a window shows.
const BINS_SHOWN: f64 = 64.0;
const ROWS_SHOWN: usize = 200;

pub struct ProbeAnalysis {
    pub stream: DeviceStream<Analyzer>,
    /// The zeros that came before the first step.
    lead_in: u64,
}

fn signal(dt: f64) -> Signal {
    Signal::new(SampleFormat::real(Encoding::F32), 1.0 / dt, 0.0)
}

impl ProbeAnalysis {
    /// Keeps only traces.
    pub fn headless(compute: &Compute, dt: f64, framing: Framing) -> Result<Self> {
        let settings = Settings { framing, ..Settings::default() };
        Ok(Self { stream: Analyzer::stream(compute, signal(dt), settings, MOST_STEPS_AT_ONCE, 0)?, lead_in: 0 })
    }

    /// Also keeps a waterfall of the frequencies up to `band`. `step` is the number of the next step.
    pub(super) fn live(compute: &Compute, dt: f64, band: f64, fft_size: Option<usize>, step: u64) -> Result<Self> {
        let fft_size =
            fft_size.unwrap_or_else(|| ((BINS_SHOWN / (dt * band)) as usize).clamp(256, 1 << 16).next_power_of_two());
        let framing = Framing { fft_size, overlap: 100.0 * (1.0 - 1.0 / 64.0), ..Framing::default() };
        let frame_time = Some(fft_size as f64 * dt);
        let timing = Timing::fitting(0, ROWS_SHOWN);
        let picture = Some(PictureSettings {
            band: Some(Band { low: 0.0, high: band }),
            scale: Scale::Linear,
            timing,
            persistence: false,
        });
        let traces = TraceSettings { averaging_time: frame_time, ..TraceSettings::default() };
        let settings = Settings { framing, traces, picture, ..Settings::default() };
        let mut stream =
            Analyzer::stream(compute, signal(dt), settings, MOST_STEPS_AT_ONCE, step as i64 - fft_size as i64)?;
        // Silence before the start gives a spectrum from the first steps on.
        stream.feed_from_device(&compute.queue.zeros::<f32>(fft_size)?.cast(), fft_size)?;
        Ok(Self { stream, lead_in: fft_size as u64 })
    }

    pub fn feed(&mut self, samples: &Buffer<f32>, count: usize) -> Result<()> {
        Ok(self.stream.feed_from_device(&samples.cast(), count)?)
    }

    /// Stages the average spectrum as CSV.
    pub fn stage<'a>(&self, output: &'a Output) -> Result<Staged<'a>> {
        let analyzer = &self.stream.consumer;
        let columns = [("level", analyzer.read_trace(Trace::Average)?.into_iter().map(decibels).collect())];
        output.stage(|mut file| Ok(write_spectra(&mut file, &analyzer.bins(), true, Levels::default(), &columns)?))
    }

    /// The samples that the waterfall's height stands for.
    pub(super) fn span(&self) -> f64 {
        (ROWS_SHOWN * self.stream.consumer.settings().framing.hop()) as f64
    }

    /// Analyses the last samples, and says how many steps were fed.
    pub(super) fn finish(&mut self) -> Result<u64> {
        self.stream.finish()?;
        Ok(self.stream.samples() - self.lead_in)
    }
}
