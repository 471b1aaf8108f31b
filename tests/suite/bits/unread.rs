//! Calls, tunes and clicks have no clock, and get rows with no bits.

use std::f64::consts::TAU;

use num_complex::Complex64;
use wavefall::dsp::bits::{Modulation, Packet, binary};

use super::air::{Air, Keying, bits, hear, read, texts};

const RATE: f64 = 48e3;
const SCALE: [f64; 6] = [0.0, 2.0, 4.0, 5.0, 7.0, 9.0];

#[track_caller]
fn assert_unread(found: &[Packet], case: impl std::fmt::Debug) {
    let texts = texts(found);
    assert!(!texts.is_empty() && texts.iter().all(|text| text == "unread"), "{case:?}: {texts:?}");
}

fn on_air(signal: &[Complex64], frequency: f64) -> Air {
    Air::new(signal.len() + 16_000, 1.0, 35.0).add(8000, frequency, signal)
}

fn fm(sound: impl Iterator<Item = f64>) -> Vec<Complex64> {
    let turned = sound.scan(0.0, |phase, level| {
        *phase += TAU * 2500.0 / RATE * level;
        Some(Complex64::cis(*phase))
    });
    turned.collect()
}

/// Eight notes, whose `wave` takes the phase in cycles.
fn tune(seed: u64, wave: impl Fn(f64) -> f64, gap: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let lowest = 200.0 + 500.0 * random.f64();
    let note = |_| {
        let pitch = lowest * (SCALE[random.usize(..SCALE.len())] / 12.0).exp2() / RATE;
        (0..3000 * random.u32(1..3)).map(|n| wave(pitch * f64::from(n))).chain(vec![0.0; gap]).collect::<Vec<_>>()
    };
    (0..8).flat_map(note).collect()
}

fn square(phase: f64) -> f64 {
    (0.5 - phase.fract()).signum()
}

#[test]
fn a_carrier_that_is_keyed_at_random_gives_no_bits() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let run = |index: u64| vec![Complex64::from(f64::from(index.is_multiple_of(2))); random.usize(700..4000)];
        let carrier: Vec<_> = (0..9 + 4 * seed).flat_map(run).collect();
        assert_unread(&read(&on_air(&carrier, 0.11)), seed);
    }
}

#[test]
fn a_tune_of_square_waves_gives_no_bits() {
    for seed in 0..4 {
        let sound = tune(seed, square, 0);
        assert_unread(&read(&on_air(&fm(sound.iter().copied()), 0.11)), ("FM", seed));
        let am: Vec<_> = sound.iter().map(|level| Complex64::from(1.0 + 0.9 * level)).collect();
        assert_unread(&read(&on_air(&am, 0.11)), ("AM", seed));
        let sound: Vec<_> = sound.into_iter().map(Complex64::from).collect();
        assert_unread(&hear(&on_air(&sound, 0.0)), ("sound", seed));
    }
}

#[test]
fn one_tone_of_a_square_wave_on_fm_is_not_ook() {
    for seed in 12..18 {
        let sound = tune(seed, |phase| 2.0 * (0.25 - phase.fract()).signum(), 1000 + 1000 * (seed as usize % 2));
        let call = fm(sound.into_iter());
        let found = read(&Air::new(call.len() + 16_000, 1.0, 20.0).add(8000, -0.09, &call));
        // The rests leave a bare carrier in strict time, which is OOK.
        let tones = found.iter().filter(|packet| (packet.frequency + 0.09).abs() > 0.05);
        assert_eq!(tones.filter(|packet| packet.modulation() == Some(Modulation::Ook)).count(), 0, "{seed}");
        assert!(!found.is_empty(), "{seed}");
    }
}

#[test]
fn notes_in_strict_time_are_no_pulses() {
    for seed in 0..4 {
        let sound: Vec<_> = tune(seed, |phase| (TAU * phase).sin(), 3000).into_iter().map(Complex64::from).collect();
        assert_unread(&hear(&on_air(&sound, 0.0)), seed);
    }
}

#[test]
fn two_tones_together_on_fm_give_no_bits() {
    for pitches in [
        [697.0, 1209.0],
        [770.0, 1336.0],
        [852.0, 1477.0],
        [941.0, 1209.0],
        [941.0, 1477.0],
        [697.0, 1477.0],
        [852.0, 1209.0],
    ] {
        let sound =
            (0..6000).map(|n| pitches.iter().map(|pitch| (TAU * pitch * f64::from(n) / RATE).sin() * 0.25).sum());
        assert_unread(&read(&on_air(&fm(sound), 0.11)), pitches);
    }
}

#[test]
fn a_burst_has_a_row_beside_packets_that_are_read() {
    let (sent, mut random) = (bits(17, 120), fastrand::Rng::with_seed(1));
    let four_tones: Vec<_> = (0..120).flat_map(|_| [f64::from(random.u8(..4)) / 2.0 - 0.75; 20]).collect();
    let (packet, other) = (Keying::Fsk(1.0).send(&sent, 20.0), fm(four_tones.into_iter()));
    let air = Air::new(20_000, 20.0, 35.0).add(4000, 0.1, &packet).add(7400, 0.1, &other).add(10_800, 0.1, &packet);
    assert_eq!(texts(&read(&air)), [binary(&sent), "unread".into(), binary(&sent)]);
}

#[test]
fn a_call_has_a_row_if_it_fills_the_recording_or_is_cut_by_its_end() {
    let call = fm((0..90_000).map(|n| 0.5 * (TAU * f64::from(n).powf(1.1) / 400.0).sin()));
    for (length, start) in [(96_000, 3000), (130_000, 40_000)] {
        let found = read(&Air::new(length, 1.0, 30.0).add(start, 0.1, &call));
        assert_eq!(texts(&found), ["unread"], "{length}");
        assert!((found[0].start - start as f64).abs() < 200.0 && found[0].end - found[0].start > 89_500.0, "{found:?}");
    }
}
