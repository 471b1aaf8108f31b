//! What is one burst and what is two, with the default frames.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::{Complex32, Complex64};
use wavefall::analyzer::{Framing, Settings};
use wavefall::dsp::bursts::{Burst, Grouping};
use wavefall::dsp::mask::Mask;
use wavefall::dsp::window::Window;
use wavefall::engine::detect_to_end;
use wavefall::fft::Shape;

use crate::program::Desk;
use crate::sources::{open, raw};
use crate::support::{compute, narrow, noise};

const LENGTH: usize = 120_000;
const ON: Range<usize> = 20_123..90_456;

/// Signals over noise at about -94 dBFS a bin. Frequencies are in cycles a sample.
struct Scene(Vec<Complex32>);

impl Scene {
    fn new() -> Self {
        Self(noise(1, LENGTH).into_iter().map(|sample| sample * 2.4e-3).collect())
    }

    /// `shape` gives each sample's amplitude and frequency.
    fn signal(mut self, place: Range<usize>, mut shape: impl FnMut(usize) -> (f64, f64)) -> Self {
        let mut phase = 0.0;
        for sample in place {
            let (amplitude, frequency) = shape(sample);
            phase += TAU * frequency;
            self.0[sample] += narrow(Complex64::from_polar(amplitude, phase));
        }
        self
    }

    fn tone(self, place: Range<usize>, amplitude: f64, frequency: f64) -> Self {
        self.signal(place, |_| (amplitude, frequency))
    }

    fn bursts(&self, format: &str, window: Window, level: f64) -> Vec<Burst> {
        let (desk, parts) = (Desk::new(), if format.starts_with('c') { 2 } else { 1 });
        let values: Vec<f32> = self.0.iter().flat_map(|z| [z.re, z.im].into_iter().take(parts)).collect();
        desk.write("x", bytemuck::cast_slice(&values));
        let mut source = open(desk.path("x"), raw(format, 1.0));
        let settings = Settings { framing: Framing { window, ..Framing::default() }, ..Settings::default() };
        let (compute, mask) = (compute(Shape::Lanes), Mask::level(level, None));
        detect_to_end(&compute, &mut source, settings, &mask, Grouping::default(), |_| ()).unwrap().0
    }

    #[track_caller]
    fn has(&self, count: usize, level: f64) {
        let bursts = self.bursts("cf32", Window::Hann, level);
        assert_eq!(bursts.len(), count, "at {level} dBFS: {bursts:#?}");
    }
}

/// 0 or 1 at random, for `length` samples each.
fn bits(seed: u64, length: usize) -> impl Fn(usize) -> f64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let all: Vec<_> = (0..=LENGTH / length).map(|_| f64::from(random.u8(0..2))).collect();
    move |sample| all[sample / length]
}

#[test]
fn a_pulse_of_any_length_and_strength_is_one_burst() {
    let mut random = fastrand::Rng::with_seed(2);
    for case in 0..48 {
        let (start, length) = (random.usize(5000..30_000), 10_f64.powf(1.0 + 3.7 * random.f64()) as usize);
        let peak = 20.0 * (0.5 * (length as f64 / 4096.0).min(1.0)).log10();
        let (level, frequency) = ((peak - 3.0 - 50.0 * random.f64()).max(-75.0), random.f64() - 0.5);
        let (format, window) =
            [("cf32", Window::Hann), ("rf32", Window::Hann), ("cf32", Window::BlackmanHarris)][case % 3];
        let bursts = Scene::new().tone(start..start + length, 0.5, frequency).bursts(format, window, level);
        assert_eq!(bursts.len(), 1, "case {case}: {length} samples at {frequency}, over {level}: {bursts:#?}");
    }
}

#[test]
fn a_transmission_is_one_burst_with_its_sidebands() {
    let sine = |sample: usize| (TAU * 0.01 * sample as f64).sin();
    for level in [-40.0, -65.0] {
        let (keying, fast, slow) = (bits(1, 100), bits(2, 100), |sample: usize| (sample / 9000 % 2) as f64);
        Scene::new().signal(ON, |n| (0.5 * keying(n), 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (keying(n) - 0.5, 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.5 * (n / 100 % 2) as f64, 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.3, 0.1 + 0.04 * fast(n))).has(1, level);
        Scene::new().signal(ON, |n| (0.3, 0.1 + 0.05 * slow(n))).has(1, level);
        Scene::new().signal(ON, |n| (0.3 + 0.15 * sine(n), 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.3, 0.1 + 0.05 * sine(n))).has(1, level);
        Scene::new().signal(ON, |n| (0.5, 4e-6 * n as f64 - 0.3)).has(1, level);
    }
}

#[test]
fn two_signals_at_once_are_two() {
    for level in [-45.0, -70.0] {
        for (amplitude, apart) in [(0.5, 0.005), (0.02, 0.005), (0.5, 0.3), (0.02, 0.02)] {
            Scene::new().tone(ON, 0.5, 0.1).tone(ON, amplitude, 0.1 + apart).has(2, level);
            // The edges of the strong one splatter over the other.
            Scene::new().tone(ON, amplitude, 0.1).tone(40_000..60_000, 0.5, 0.1 + apart).has(2, level);
        }
        let carrier = || Scene::new().tone(0..LENGTH, 0.5, 0.1);
        carrier().tone(20_000..28_000, 0.02, 0.105).tone(70_000..78_000, 0.02, 0.105).has(3, level);
        carrier().tone(20_000..20_500, 0.5, 0.2).tone(70_700..71_200, 0.5, 0.2).has(3, level);
        Scene::new().tone(20_123..20_623, 0.5, 0.1).tone(20_123..20_623, 0.2, 0.2).has(2, level);
    }
    let (one, other) = (bits(1, 200), bits(2, 300));
    Scene::new().signal(ON, |n| (0.5 * one(n), 0.1)).signal(ON, |n| (0.4 * other(n), 0.2)).has(2, -45.0);
}

#[test]
fn a_signal_that_hovers_at_the_threshold_is_one_but_a_spur_under_it_joins_nothing() {
    let at_threshold = 10_f64.powf(-45.0 / 20.0);
    Scene::new().signal(0..LENGTH, |n| (at_threshold * (1.0 + 0.3 * (n as f64 / 3000.0).sin()), 0.125)).has(1, -45.0);
    let spur = Scene::new().tone(0..LENGTH, 0.8 * at_threshold, 0.125);
    spur.tone(20_000..30_000, 0.5, 0.125).tone(70_000..80_000, 0.5, 0.125).has(2, -45.0);
}

#[test]
fn a_gap_joins_a_packet_and_a_least_duration_counts_the_time_on_air() {
    // At 1 MS/s: a carrier, three pulses of 5 ms with 15 ms between them, and a click of 0.2 ms.
    let carrier = Scene::new().tone(0..LENGTH, 0.02, 0.11).tone(100_000..100_200, 0.5, -0.2);
    let scene = [10_000, 30_000, 50_000].into_iter().fold(carrier, |scene, at| scene.tone(at..at + 5000, 0.5, 0.1));
    let desk = Desk::new();
    desk.write("x.cf32", bytemuck::cast_slice(&scene.0));
    let rows = |options: &str| desk.run(&format!("detect x.cf32 --rate 1M --above=-55 {options}")).table::<5>();
    // The click's frames last over 4 ms, and those of the pulses lie only 8 ms apart.
    for (options, count) in [
        ("--gap 0", 5),
        ("--gap 13ms", 5),
        ("--gap 17ms", 3),
        ("--min-duration 100us", 5),
        ("--min-duration 400us", 4),
        ("--min-duration 7ms", 1),
    ] {
        assert_eq!(rows(options).len(), count, "{options}");
    }
    let [_, [start, end, ..]] = rows("--gap 17ms --min-duration 40ms")[..] else { panic!("it is not one packet") };
    assert!((0.006..0.01).contains(&start) && (0.055..0.059).contains(&end), "{start} to {end}");
    desk.run("detect x.cf32 --above=-55 --gap=-1").fails(2, &["--gap", "0 or more"]);
}
