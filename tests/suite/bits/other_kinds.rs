//! Signals that slice into clean symbols, but are none of the four modulations.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;
use wavefall::dsp::bits::{Hints, find_packets};

use super::air::{Air, bits, root_raised_cosine};

const PERIOD: usize = 16;

fn random(count: usize, below: u32) -> impl Iterator<Item = f64> {
    let mut random = fastrand::Rng::with_seed(below.into());
    (0..count).map(move |_| random.u32(..below).into())
}

fn held<T: Copy>(values: impl Iterator<Item = T>, length: usize) -> impl Iterator<Item = T> {
    values.flat_map(move |value| std::iter::repeat_n(value, length))
}

fn fm(frequencies: impl Iterator<Item = f64>) -> Vec<Complex64> {
    let turned = frequencies.scan(0.0, |phase, frequency| {
        *phase += TAU * frequency;
        Some(Complex64::cis(*phase))
    });
    turned.collect()
}

fn shaped(symbols: &[Complex64]) -> Vec<Complex64> {
    let sample = |index: usize| {
        let near = (index / PERIOD).saturating_sub(4)..(index / PERIOD + 5).min(symbols.len());
        near.map(|at| symbols[at] * root_raised_cosine(index as f64 / PERIOD as f64 - at as f64 - 0.5)).sum()
    };
    (0..symbols.len() * PERIOD).map(sample).collect()
}

#[track_caller]
fn assert_unread(name: &str, signal: &[Complex64]) {
    for decibels in [26.0, 40.0] {
        let air = Air::new(2 * signal.len(), PERIOD as f64, decibels).add(signal.len() / 2, 0.11, signal);
        let found = find_packets(&air.samples(), &Hints::default());
        let kinds: Vec<_> = found.iter().map(|packet| packet.modulation()).collect();
        assert!(!kinds.is_empty() && kinds.iter().all(Option::is_none), "{name} at {decibels} dB: {kinds:?}");
    }
}

#[test]
fn more_phases_and_levels_give_no_bits() {
    let eighth = |count: f64| Complex64::cis(PI / 4.0 * count);
    let turns = random(300, 4).scan(0.0, |sum, turn| {
        *sum += 2.0 * turn + 1.0;
        Some(*sum)
    });
    let qam = random(300, 16).map(|point| Complex64::new(point % 4.0 - 1.5, (point / 4.0).floor() - 1.5) / 1.6);
    let kinds: [(_, Vec<_>); 3] = [
        ("8PSK", random(300, 8).map(eighth).collect()),
        ("π/4 QPSK", turns.map(eighth).collect()),
        ("QAM", qam.collect()),
    ];
    for (name, symbols) in kinds {
        assert_unread(name, &held(symbols.iter().copied(), PERIOD).collect::<Vec<_>>());
        assert_unread(name, &shaped(&symbols));
    }
}

#[test]
fn four_tones_and_chirps_give_no_bits() {
    for index in [0.5, 0.8, 1.2] {
        assert_unread("4FSK", &fm(held(random(300, 4), PERIOD).map(|tone| (tone - 1.5) * index / PERIOD as f64)));
    }
    for chip in [2, 4, 8] {
        // As LoRa has them: a preamble of plain chirps, and then chirps that start where the data say.
        let starts = held([0.0].into_iter(), 8).chain(random(20, 128));
        let chirp = |start: f64| (0..128 * chip).map(move |n| (start + f64::from(n) / f64::from(chip)) % 128.0 / 128.0);
        assert_unread("chirps", &fm(starts.flat_map(chirp).map(|part| (part - 0.5) / f64::from(chip))));
    }
}

#[test]
fn tones_that_change_on_a_carrier_give_no_bits() {
    let tune = held([1060.0, 1530.0, 1160.0, 2200.0, 1400.0, 1830.0].into_iter(), 3360).collect();
    let siren = (0..30_000).map(|n| 900.0 + 400.0 * (TAU * f64::from(n) / 16_000.0).sin()).collect();
    let modem = held(bits(1, 300).into_iter(), 40).map(|bit| if bit { 1200.0 } else { 2200.0 }).collect();
    let sounds: [(_, Vec<f64>); 3] = [("tune", tune), ("siren", siren), ("AFSK", modem)];
    for (name, pitches) in sounds {
        let sound = fm(pitches.iter().map(|pitch| pitch / 48e3));
        assert_unread(name, &fm(sound.iter().map(|sample| 0.06 * sample.im)));
        // One sideband of AFSK on AM is true FSK.
        if name != "AFSK" {
            assert_unread(name, &sound.iter().map(|sample| (1.0 + 0.9 * sample.im).into()).collect::<Vec<_>>());
        }
    }
}
