//! Benchmarks of the product's own code. Each checks its result before it is timed.

mod analysis;
mod simulation;
mod viewer;

use std::time::Instant;

use anyhow::Result;
use num_complex::Complex64;
use serde::Serialize;

use crate::app::Stage;
use crate::fft::Compute;
use crate::sims::BUILT_IN;

const REPEATS: usize = 15;

pub struct Benchmark {
    pub name: &'static str,
    work: Work,
}

enum Work {
    /// ci16 on the device to rows and traces.
    Analysis { fft_size: usize, persistence: bool },
    /// Steps of a built-in simulation, by its number, at its default preset.
    Simulation(usize),
    /// The whole viewer off screen, fed from host memory.
    Viewer,
}

pub const ALL: &[Benchmark] = &[
    Benchmark { name: "analysis/1024", work: Work::Analysis { fft_size: 1024, persistence: false } },
    Benchmark { name: "analysis/4096", work: Work::Analysis { fft_size: 4096, persistence: false } },
    Benchmark { name: "analysis/65536", work: Work::Analysis { fft_size: 65536, persistence: false } },
    Benchmark { name: "persistence/1024", work: Work::Analysis { fft_size: 1024, persistence: true } },
    Benchmark { name: "persistence/4096", work: Work::Analysis { fft_size: 4096, persistence: true } },
    Benchmark { name: "sim/ripple", work: Work::Simulation(0) },
    Benchmark { name: "sim/quantum", work: Work::Simulation(1) },
    Benchmark { name: "sim/turbulence", work: Work::Simulation(2) },
    Benchmark { name: "viewer", work: Work::Viewer },
];

#[derive(Serialize)]
pub struct Measurement {
    pub name: &'static str,
    pub unit: &'static str,
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
    #[serde(flatten)]
    pub viewer: Option<viewer::Figures>,
}

impl Benchmark {
    pub fn needs_gl(&self) -> bool {
        matches!(self.work, Work::Viewer)
    }

    /// `None` if it needs a stage and there is none.
    pub fn run(&self, compute: &Compute, stage: Option<&mut Stage>) -> Result<Option<Measurement>> {
        let (mut rates, unit, viewer) = match (&self.work, stage) {
            (&Work::Analysis { fft_size, persistence }, _) => {
                (analysis::run(compute, fft_size, persistence)?, "S/s", None)
            }
            (&Work::Simulation(index), _) => (simulation::run(compute, &BUILT_IN[index])?, "steps/s", None),
            (Work::Viewer, Some(stage)) => viewer::run(stage).map(|(rates, figures)| (rates, "S/s", Some(figures)))?,
            (Work::Viewer, None) => return Ok(None),
        };
        rates.sort_by(f64::total_cmp);
        Ok(Some(Measurement {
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

/// In cycles a sample, on a bin centre at every size that is timed.
const TONE_FREQUENCY: f64 = 0.125;
const TONE_AMPLITUDE: f64 = 0.25;

/// ci16 noise with two tones.
fn test_signal(samples: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let tone = |frequency: f64, amplitude: f64, n: usize| {
        Complex64::from_polar(amplitude, std::f64::consts::TAU * frequency * n as f64)
    };
    let sample = |n: usize| {
        let noise = Complex64::new(random.f64() - 0.5, random.f64() - 0.5) * 0.02;
        let value = (tone(TONE_FREQUENCY, TONE_AMPLITUDE, n) + tone(-0.3071, 0.01, n) + noise) * 32768.0;
        [value.re, value.im].map(|part| (part.round() as i16).to_le_bytes())
    };
    (0..samples).flat_map(sample).flatten().collect()
}
