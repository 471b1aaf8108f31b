//! Low-pass filters and changes of rate for sound. Neither delays its signal: an output waits for the input after it.

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use crate::dsp::window::Window;

/// A Kaiser window of this shape keeps the stop band 80 dB down.
const BETA: f64 = 7.9;
/// That window needs this many taps, divided by the transition's width in cycles a sample.
const TAPS_BY_SLOPE: f64 = 5.1;
/// The share of its input's rate up to which the `Interpolator` is true.
const USABLE: f64 = 0.4;
const LANES: usize = 16;

/// `2 * half + 1` taps whose sum is 1. `cutoff` is in cycles a sample.
fn windowed_sinc(half: usize, cutoff: f64) -> Vec<f64> {
    let window = Window::Kaiser(BETA).values(2 * half);
    let tap = |(index, weight): (usize, &f64)| {
        let phase = TAU * cutoff * (index as f64 - half as f64);
        weight * if index == half { 1.0 } else { phase.sin() / phase }
    };
    let taps: Vec<_> = window.iter().chain(&window[..1]).enumerate().map(tap).collect();
    let sum: f64 = taps.iter().sum();
    taps.into_iter().map(|tap| tap / sum).collect()
}

/// Both lengths are the same multiple of `LANES`.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, b, mut sums, mut chunk) = (a.as_chunks::<LANES>().0, b.as_chunks::<LANES>().0, [0.0; LANES], 0);
    // In a dev build, a `for` loop would call an iterator that is not optimised.
    while chunk < a.len() && chunk < b.len() {
        let mut lane = 0;
        while lane < LANES {
            sums[lane] += a[chunk][lane] * b[chunk][lane];
            lane += 1;
        }
        chunk += 1;
    }
    sums.iter().sum()
}

/// A low-pass filter that keeps every `step`th sample. Output `k` lies at input `k * step`.
#[derive(Clone)]
pub struct Decimator {
    pub step: usize,
    taps: Vec<f32>,
    waiting: Vec<f32>,
}

impl Decimator {
    /// Is flat up to `pass`, and stops from `stop` on, in cycles a sample.
    pub fn new(pass: f64, stop: f64, step: usize) -> Self {
        Self::of(
            windowed_sinc((TAPS_BY_SLOPE / (stop - pass) / 2.0).ceil() as usize, pass.midpoint(stop).min(0.5)),
            step,
        )
    }

    /// Also makes up for a discriminator, which gives the mean frequency over a sample, and so falls off as sinc.
    pub fn after_discriminator(pass: f64, stop: f64, step: usize) -> Self {
        let plain = windowed_sinc((TAPS_BY_SLOPE / (stop - pass) / 2.0).ceil() as usize, pass.midpoint(stop).min(0.5));
        // Three taps that are right at 0 Hz and at `pass`.
        let (angle, mut taps) = (PI * pass, vec![0.0; plain.len() + 2]);
        let side = (angle / angle.sin() - 1.0) / (4.0 * angle.sin().powi(2));
        for (index, tap) in plain.into_iter().enumerate() {
            taps[index..]
                .iter_mut()
                .zip([-side, 1.0 + 2.0 * side, -side])
                .for_each(|(sum, weight)| *sum += tap * weight);
        }
        Self::of(taps, step)
    }

    /// The largest step that leaves frequencies up to `highest` cycles a sample fit for the `Interpolator`.
    pub fn step_for(highest: f64) -> usize {
        ((USABLE / highest) as usize).max(1)
    }

    fn of(taps: Vec<f64>, step: usize) -> Self {
        let (half, padding) = (taps.len() / 2, taps.len().next_multiple_of(LANES) - taps.len());
        let taps = std::iter::repeat_n(0.0, padding).chain(taps.into_iter().map(|tap| tap as f32)).collect();
        Self { step, taps, waiting: vec![0.0; padding + half] }
    }

    pub fn feed(&mut self, input: impl IntoIterator<Item = f32>) -> Vec<f32> {
        self.waiting.extend(input);
        let windows = self.waiting.windows(self.taps.len()).step_by(self.step);
        let output: Vec<_> = windows.map(|samples| dot(samples, &self.taps)).collect();
        self.waiting.drain(..output.len() * self.step);
        output
    }
}

const TAPS: usize = 24;
const PHASES: usize = 128;

/// The interpolating filter at each place between two samples, both ends included.
static KERNELS: LazyLock<Vec<[f32; TAPS]>> = LazyLock::new(|| {
    let fine = windowed_sinc(TAPS / 2 * PHASES, 0.5 / PHASES as f64);
    let kernel = |phase| std::array::from_fn(|tap| (fine[(tap + 1) * PHASES - phase] * PHASES as f64) as f32);
    (0..=PHASES).map(kernel).collect()
});

/// Finds a signal between its samples. All share one table, so a squelch that opens can make one at no cost, at the
/// exact instant that it needs. The signal must hold nothing above 0.4 of the lower of the two rates.
#[derive(Clone)]
pub struct Interpolator {
    waiting: Vec<f32>,
    /// Where in `waiting` the next output's taps begin, and the step to the one after, in 2^-32 samples.
    place: u64,
    step: u64,
}

impl Interpolator {
    /// Output `k` lies at input `first + k * step`. `first` is not negative.
    pub fn new(first: f64, step: f64) -> Self {
        let [place, step] = [first, step].map(|samples| (samples * 2_f64.powi(32)).round() as u64);
        Self { waiting: vec![0.0; TAPS / 2 - 1], place, step }
    }

    pub fn feed(&mut self, input: impl IntoIterator<Item = f32>) -> Vec<f32> {
        const PHASE: u32 = u32::MAX / PHASES as u32 + 1;
        self.waiting.extend(input);
        let (kernels, mut place) = (&**KERNELS, self.place);
        // Adding up each output's four sums in a later pass lets this loop be vectorised.
        let mut sums = Vec::with_capacity((((self.waiting.len() as u64) << 32) / self.step) as usize);
        while let Some(samples) = self.waiting.get((place >> 32) as usize..).and_then(<[f32]>::first_chunk::<TAPS>) {
            let (phase, share) = ((place as u32 / PHASE) as usize, (place as u32 % PHASE) as f32 / PHASE as f32);
            let (before, after, mut four) = (&kernels[phase], &kernels[phase + 1], [0.0; 4]);
            let mut group = 0;
            while group < TAPS {
                let mut lane = 0;
                while lane < 4 {
                    let tap = group + lane;
                    four[lane] += samples[tap] * (before[tap] + share * (after[tap] - before[tap]));
                    lane += 1;
                }
                group += 4;
            }
            sums.push(four);
            place += self.step;
        }
        let used = (place >> 32).min(self.waiting.len() as u64);
        self.waiting.drain(..used as usize);
        self.place = place - (used << 32);
        sums.iter().map(|four| four.iter().sum()).collect()
    }
}

/// A low-pass filter of one pole.
#[derive(Clone, Copy)]
pub struct Smoother {
    share: f32,
    value: f32,
}

impl Smoother {
    /// The time constant is in samples.
    pub fn new(time_constant: f64) -> Self {
        Self { share: -(-1.0 / time_constant).exp_m1() as f32, value: 0.0 }
    }

    pub fn follow(&mut self, sample: f32) -> f32 {
        // The tiny offset keeps silence from decaying into subnormal numbers, which are slow.
        self.value += self.share * (sample - self.value) + 1e-25;
        self.value
    }
}
