//! What is one burst and what is two, with the default frames.

use std::f64::consts::TAU;
use std::ops::Range;

use wavefall::dsp::window::Window;

use super::scene::{LENGTH, Scene, bits, symbols};
use crate::program::Desk;

const ON: Range<usize> = 20_123..90_456;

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

#[test]
fn a_carrier_that_is_modulated_after_a_while_is_one_burst() {
    // It is plain before and after.
    let is_busy = |sample: usize| f64::from((40_000..70_000).contains(&sample));
    let sine = |sample: usize| is_busy(sample) * (TAU * 0.01 * sample as f64).sin();
    for level in [-45.0, -60.0] {
        let keying = bits(1, 100);
        Scene::new().signal(ON, |n| (0.3 + 0.15 * sine(n), 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.3, 0.1 + 0.01 * sine(n))).has(1, level);
        Scene::new().signal(ON, |n| (0.3 - 0.3 * is_busy(n) * keying(n), 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.3 - 0.6 * is_busy(n) * keying(n), 0.1)).has(1, level);
        Scene::new().signal(ON, |n| (0.3, 0.1 + 0.03 * is_busy(n) * (keying(n) - 0.5))).has(1, level);
    }
}

#[test]
fn slow_fsk_of_four_tones_is_one_burst() {
    for (seed, length) in (2..).zip([2000, 3000, 5000, 10_000]) {
        let tones = symbols(seed, length, 4);
        Scene::new().signal(10_000..110_000, |n| (0.1, 0.1 + 0.02 * tones(n))).has(1, -50.0);
    }
}

#[test]
fn a_wide_signal_that_shows_only_specks_is_one_burst() {
    // The mean of its bins is from 3 dB over the threshold to 6 dB under it.
    for level in [-47.0, -44.0, -41.0, -38.0] {
        Scene::new().qpsk(ON, 0.1, 0.1).has(1, level);
    }
}
