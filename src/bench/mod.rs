//! Benchmarks of the product's own code. Each fails if its result is wrong, and the viewer if it skips samples.

mod analysis;
mod channels;
mod fft;
mod file;
mod simulation;
mod surface;
mod time_view;
mod viewer;

use std::time::Instant;

use anyhow::{Result, ensure};
use num_complex::Complex64;
use serde::Serialize;

use crate::dsp::level::decibels;
use crate::fft::Compute;
use crate::gpu::opencl::Buffer;
use crate::screen::Offscreen;
use crate::sims::{BUILT_IN, Model};
use crate::spectrum::{Analyzer, Trace};
use crate::stream::Signal;

const REPEATS: usize = 15;
/// The test signal repeats after this many samples.
const PATTERN_SAMPLES: usize = 1 << 20;

pub struct Benchmark {
    pub name: &'static str,
    work: Workload,
}

enum Workload {
    /// ci16 on the device to rows and traces.
    Analysis { fft_size: usize, persistence: bool },
    /// ci16 on the device to this many channels of FM.
    Channels(usize),
    /// Complex transforms of this length.
    Fft(usize),
    /// Square transforms of this side.
    Fft2d(usize),
    /// Steps of a built-in simulation, by its number, at its default preset.
    Simulation(usize),
    /// The same, of the galaxy.
    Galaxy,
    /// A cached ci16 file to traces.
    File,
    /// The whole viewer off screen, fed from host memory.
    Viewer,
    /// The same, panning a time view of this many samples.
    TimeView(u64),
    /// The same, turning the waterfall in 3-D.
    Surface,
}

pub const ALL: &[Benchmark] = &[
    Benchmark { name: "analysis/256", work: Workload::Analysis { fft_size: 256, persistence: false } },
    Benchmark { name: "analysis/512", work: Workload::Analysis { fft_size: 512, persistence: false } },
    Benchmark { name: "analysis/1024", work: Workload::Analysis { fft_size: 1024, persistence: false } },
    Benchmark { name: "analysis/2048", work: Workload::Analysis { fft_size: 2048, persistence: false } },
    Benchmark { name: "analysis/4096", work: Workload::Analysis { fft_size: 4096, persistence: false } },
    Benchmark { name: "analysis/8192", work: Workload::Analysis { fft_size: 8192, persistence: false } },
    Benchmark { name: "analysis/16384", work: Workload::Analysis { fft_size: 16384, persistence: false } },
    Benchmark { name: "analysis/32768", work: Workload::Analysis { fft_size: 32768, persistence: false } },
    Benchmark { name: "analysis/65536", work: Workload::Analysis { fft_size: 65536, persistence: false } },
    Benchmark { name: "analysis/1048576", work: Workload::Analysis { fft_size: 1048576, persistence: false } },
    Benchmark { name: "analysis/1009", work: Workload::Analysis { fft_size: 1009, persistence: false } },
    Benchmark { name: "analysis/10000", work: Workload::Analysis { fft_size: 10000, persistence: false } },
    Benchmark { name: "analysis/48000", work: Workload::Analysis { fft_size: 48000, persistence: false } },
    Benchmark { name: "persistence/1024", work: Workload::Analysis { fft_size: 1024, persistence: true } },
    Benchmark { name: "persistence/4096", work: Workload::Analysis { fft_size: 4096, persistence: true } },
    Benchmark { name: "channels/16", work: Workload::Channels(16) },
    Benchmark { name: "channels/1000", work: Workload::Channels(1000) },
    Benchmark { name: "fft/256", work: Workload::Fft(256) },
    Benchmark { name: "fft/1024", work: Workload::Fft(1024) },
    Benchmark { name: "fft/4096", work: Workload::Fft(4096) },
    Benchmark { name: "fft/16384", work: Workload::Fft(16384) },
    Benchmark { name: "fft/65536", work: Workload::Fft(65536) },
    Benchmark { name: "fft/1048576", work: Workload::Fft(1048576) },
    Benchmark { name: "fft/1000", work: Workload::Fft(1000) },
    Benchmark { name: "fft/1009", work: Workload::Fft(1009) },
    Benchmark { name: "fft/2048x2048", work: Workload::Fft2d(2048) },
    Benchmark { name: "sim/ripple", work: Workload::Simulation(0) },
    Benchmark { name: "sim/quantum", work: Workload::Simulation(1) },
    Benchmark { name: "sim/turbulence", work: Workload::Simulation(2) },
    Benchmark { name: "sim/galaxy", work: Workload::Galaxy },
    Benchmark { name: "file", work: Workload::File },
    Benchmark { name: "viewer", work: Workload::Viewer },
    Benchmark { name: "pan/100M", work: Workload::TimeView(100_000_000) },
    Benchmark { name: "pan/1M", work: Workload::TimeView(1_000_000) },
    Benchmark { name: "pan/10k", work: Workload::TimeView(10_000) },
    Benchmark { name: "surface", work: Workload::Surface },
];

#[derive(Serialize)]
pub struct BenchResult {
    pub name: &'static str,
    pub unit: &'static str,
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
    #[serde(flatten)]
    pub viewer: Option<viewer::ViewerFigures>,
}

impl Benchmark {
    pub fn needs_gl(&self) -> bool {
        matches!(self.work, Workload::Viewer | Workload::TimeView(_) | Workload::Surface)
    }

    /// `None` if it needs an off-screen context and there is none.
    pub fn run(&self, compute: &Compute, offscreen: Option<&mut Offscreen>) -> Result<Option<BenchResult>> {
        let (mut rates, unit, viewer) = match (&self.work, offscreen) {
            (&Workload::Analysis { fft_size, persistence }, _) => {
                (analysis::run(compute, fft_size, persistence)?, "S/s", None)
            }
            (&Workload::Channels(count), _) => (channels::run(compute, count)?, "S/s", None),
            (&Workload::Fft(length), _) => (fft::lines(compute, length)?, "S/s", None),
            (&Workload::Fft2d(side), _) => (fft::planes(compute, side)?, "S/s", None),
            (&Workload::Simulation(index), _) => {
                (simulation::run(compute, Model::BuiltIn(&BUILT_IN[index]))?, "steps/s", None)
            }
            (Workload::Galaxy, _) => (simulation::run(compute, Model::Galaxy)?, "steps/s", None),
            (Workload::File, _) => (file::run(compute)?, "S/s", None),
            (Workload::Viewer, Some(offscreen)) => {
                viewer::run(offscreen).map(|(rates, figures)| (rates, "S/s", Some(figures)))?
            }
            (&Workload::TimeView(span), Some(offscreen)) => (time_view::run(offscreen, span)?, "frames/s", None),
            (Workload::Surface, Some(offscreen)) => (surface::run(offscreen)?, "frames/s", None),
            (Workload::Viewer | Workload::TimeView(_) | Workload::Surface, None) => return Ok(None),
        };
        rates.sort_by(f64::total_cmp);
        Ok(Some(BenchResult {
            name: self.name,
            unit,
            median: rates[rates.len() / 2],
            lowest: rates[0],
            highest: rates[rates.len() - 1],
            viewer,
        }))
    }
}

/// How many of `amount` a second `work` gets through, by the clock, each of several times.
fn rates(compute: &Compute, amount: usize, mut work: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
    let mut once = || {
        let started = Instant::now();
        work()?;
        compute.queue.finish()?;
        Ok(amount as f64 / started.elapsed().as_secs_f64())
    };
    (0..REPEATS).map(|_| once()).collect()
}

/// In cycles a sample.
const TONE_FREQUENCY: f64 = 0.125;
const TONE_AMPLITUDE: f64 = 0.25;
const LOBE_BINS: usize = 4;

fn check_tone(analyzer: &Analyzer) -> Result<()> {
    let trace = analyzer.read_trace(Trace::Average)?;
    // At some sizes the tone lies between bins, so its power is summed over the window's main lobe.
    let nearest = trace.len() / 2 + (TONE_FREQUENCY * trace.len() as f64).round() as usize;
    ensure!(trace.iter().all(|&power| power <= trace[nearest]), "a tone is misplaced, so this device is not timed");
    let bins_wide = analyzer.noise_bandwidth() / analyzer.bins().rate * trace.len() as f64;
    let level = decibels(trace[nearest - LOBE_BINS..=nearest + LOBE_BINS].iter().sum::<f64>() / bins_wide);
    let expected = decibels(TONE_AMPLITUDE.powi(2));
    ensure!(
        (level - expected).abs() < 0.01,
        "a tone of {expected:.3} dBFS read {level:.3}, so this device is not timed"
    );
    Ok(())
}

/// Noise with two tones.
fn test_samples(count: usize) -> impl Iterator<Item = Complex64> {
    let mut random = fastrand::Rng::with_seed(1);
    let tone = |frequency: f64, amplitude: f64, n: usize| {
        Complex64::from_polar(amplitude, std::f64::consts::TAU * frequency * n as f64)
    };
    (0..count).map(move |n| {
        let noise = Complex64::new(random.f64() - 0.5, random.f64() - 0.5) * 0.02;
        tone(TONE_FREQUENCY, TONE_AMPLITUDE, n) + tone(-0.3071, 0.01, n) + noise
    })
}

/// The same as ci16.
fn test_signal(count: usize) -> Vec<u8> {
    let codes = |z: Complex64| [z.re, z.im].map(|part| ((part * 32768.0).round() as i16).to_le_bytes());
    test_samples(count).flat_map(codes).flatten().collect()
}

/// The same on the device, repeated until it is far more than any cache holds, and its length in samples.
fn repeated_signal(compute: &Compute, signal: &Signal) -> Result<(Buffer<u8>, usize)> {
    let most = compute.target.points_per_launch().max(1 << 25).min(compute.target.limits.allocation_bytes as usize / 8);
    let (copies, pattern) = (most / PATTERN_SAMPLES, compute.table(&test_signal(PATTERN_SAMPLES))?);
    let buffer = compute.queue.zeros(signal.buffer_bytes(copies * PATTERN_SAMPLES))?;
    (0..copies).try_for_each(|copy| compute.queue.copy(&pattern, 0..pattern.len(), &buffer, copy * pattern.len()))?;
    Ok((buffer, copies * PATTERN_SAMPLES))
}
