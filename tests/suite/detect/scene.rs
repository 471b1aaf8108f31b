//! Made-up signals, and the bursts that are found in them with the default frames.

use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::ops::Range;

use num_complex::{Complex32, Complex64};
use wavefall::dsp::bursts::{Burst, Grouping};
use wavefall::dsp::mask::Mask;
use wavefall::dsp::window::Window;
use wavefall::fft::Shape;
use wavefall::spectrum::{Framing, Settings, detect_to_end};

use crate::program::Desk;
use crate::sources::{open, raw};
use crate::support::{compute, narrow, noise};

pub const LENGTH: usize = 120_000;

/// Signals over noise at about -94 dBFS a bin. Frequencies are in cycles a sample.
pub struct Scene(pub Vec<Complex32>);

impl Scene {
    pub fn new() -> Self {
        Self(noise(1, LENGTH).into_iter().map(|sample| sample * 2.4e-3).collect())
    }

    /// `shape` gives each sample's amplitude and frequency.
    pub fn signal(mut self, place: Range<usize>, mut shape: impl FnMut(usize) -> (f64, f64)) -> Self {
        let mut phase = 0.0;
        for sample in place {
            let (amplitude, frequency) = shape(sample);
            phase += TAU * frequency;
            self.0[sample] += narrow(Complex64::from_polar(amplitude, phase));
        }
        self
    }

    pub fn tone(self, place: Range<usize>, amplitude: f64, frequency: f64) -> Self {
        self.signal(place, |_| (amplitude, frequency))
    }

    /// A symbol every 10 samples, filtered to a band of about 0.12.
    pub fn qpsk(mut self, place: Range<usize>, amplitude: f64, frequency: f64) -> Self {
        let phases = symbols(place.start as u64, 1, 4);
        let pulse = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) * (PI * x / 16.0).cos().powi(2) };
        for sample in place {
            let (time, turn) = (sample as f64 / 10.0, TAU * frequency * sample as f64);
            let symbol =
                |at: usize| Complex64::from_polar(amplitude * pulse(time - at as f64), turn + FRAC_PI_2 * phases(at));
            self.0[sample] += narrow(((sample / 10).saturating_sub(7)..=sample / 10 + 8).map(symbol).sum());
        }
        self
    }

    pub fn bursts(&self, format: &str, window: Window, level: f64) -> Vec<Burst> {
        self.search(format, window, level, Grouping::default())
    }

    fn search(&self, format: &str, window: Window, level: f64, grouping: Grouping) -> Vec<Burst> {
        let (desk, parts) = (Desk::new(), if format.starts_with('c') { 2 } else { 1 });
        let values: Vec<f32> = self.0.iter().flat_map(|z| [z.re, z.im].into_iter().take(parts)).collect();
        desk.write("x", bytemuck::cast_slice(&values));
        let mut source = open(desk.path("x"), raw(format, 1.0));
        let settings = Settings { framing: Framing { window, ..Framing::default() }, ..Settings::default() };
        let (compute, mask) = (compute(Shape::Lanes), Mask::level(level, None));
        detect_to_end(&compute, &mut source, settings, &mask, grouping, |_| ()).unwrap().0
    }

    #[track_caller]
    pub fn has(&self, count: usize, level: f64) {
        let bursts = self.bursts("cf32", Window::Hann, level);
        assert_eq!(bursts.len(), count, "at {level} dBFS: {bursts:#?}");
    }

    /// Checks that the bursts over -50 dBFS are those `wanted`, each given by its samples and a frequency in its band.
    /// Returns them in that order.
    #[track_caller]
    pub fn holds(&self, gap: f64, wanted: &[(Range<usize>, f64)]) -> Vec<Burst> {
        let mut bursts = self.search("cf32", Window::Hann, -50.0, Grouping { gap, min_duration: 0.0 });
        assert_eq!(bursts.len(), wanted.len(), "{bursts:#?}");
        let is_near = |found: u64, wanted: usize| found.abs_diff(wanted as u64) <= Framing::default().fft_size as u64;
        for (place, (samples, frequency)) in wanted.iter().enumerate() {
            let found = bursts[place..].iter().position(|burst| {
                is_near(burst.samples.start, samples.start)
                    && is_near(burst.samples.end, samples.end)
                    && burst.band.contains(*frequency)
            });
            let Some(found) = found else { panic!("{samples:?} at {frequency} is not among {bursts:#?}") };
            bursts.swap(place, place + found);
        }
        bursts
    }
}

/// 0 or 1 at random, for `length` samples each.
pub fn bits(seed: u64, length: usize) -> impl Fn(usize) -> f64 {
    symbols(seed, length, 2)
}

/// Whole numbers under `count` at random, for `length` samples each.
pub fn symbols(seed: u64, length: usize, count: u8) -> impl Fn(usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let all: Vec<_> = (0..=LENGTH / length).map(|_| f64::from(random.u8(0..count))).collect();
    move |sample| all[sample / length]
}
