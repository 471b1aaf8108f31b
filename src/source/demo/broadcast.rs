//! The demo's FM station: Pachelbel's canon in stereo, with RDS.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use super::tune::{PLUCKED, REED, Tune};
use crate::dsp::demod::broadcast::blocks::group_bits;
use crate::dsp::demod::broadcast::{BIT_RATE, PILOT_HZ};

const NAME: &[u8; 8] = b"WAVEFALL";
/// Whole segments of four characters, with the mark of the end.
const TEXT: &[u8; 36] = b"Pachelbel's Canon in D, synthesised\r";
const IDENTIFIER: u16 = 0xf0a1;

const DEVIATION_HZ: f64 = 75e3;
const PREEMPHASIS_SECONDS: f64 = 50e-6;
/// Shares of the deviation.
const PILOT: f64 = 0.09;
const RDS: f64 = 0.04;
/// The pilot has 19 cycles in this many samples.
const PILOT_PERIOD: usize = 2400;
/// A shaped symbol of RDS lasts this many bits, and is tabulated at this many places in each.
const SYMBOL_BITS: usize = 5;
const SYMBOL_STEPS: usize = 512;

const BEAT_SECONDS: f64 = 0.27;
const GROUND: &str = "D3:4 A2:4 B2:4 F#2:4 G2:4 D2:4 G2:4 A2:4";
const CHORDS: &str = "D4 F#4 A4 D5 A3 E4 A4 C#5 B3 D4 F#4 B4 F#3 C#4 F#4 A4 \
                      G3 D4 G4 B4 D4 F#4 A4 D5 G3 D4 G4 B4 A3 E4 A4 C#5";
const MELODY: &str = "D5:2 F#5:2 A5:2 G5:2 F#5:2 D5:2 F#5:2 E5:2 D5:2 B4:2 D5:2 A5:2 G5:2 B5:2 A5:2 G5:2 \
                      D5 C#5 D5 D4 C#4 A4 E4 F#4 D4 D5 C#5 B4 C#5 F#5 A5 B5 \
                      G5 F#5 E5 G5 F#5 E5 D5 C#5 B4 A4 G4 F#4 E4 G4 F#4 E4 \
                      F#5:4 E5:4 D5:4 C#5:4 B4:4 A4:4 B4:4 C#5:4 D5:4 C#5:4 B4:4 A4:4 G4:4 F#4:4 G4:4 E4:4";

pub struct Broadcast {
    /// Each with the seconds by which it is late, and its level on the left and the right.
    voices: [(Tune, f64, [f64; 2]); 4],
    /// A loop of RDS's symbols, as 1 and -1, and the shape of one.
    symbols: Vec<f32>,
    symbol_shape: Vec<f32>,
    /// The turns of phase that come from the pilot, and from a unit of the difference and of RDS.
    subcarriers: Vec<[f32; 3]>,
}

impl Broadcast {
    /// `rate` must give the pilot whole cycles in `PILOT_PERIOD`.
    pub fn new(rate: f64) -> Self {
        let voice = |score, timbre| Tune::new(score, BEAT_SECONDS, timbre);
        let subcarriers = |n: usize| {
            [(1.0, PILOT), (2.0, 1.0), (3.0, RDS)].map(|(harmonic, share)| {
                let hertz = harmonic * PILOT_HZ;
                (-share * DEVIATION_HZ / (TAU * hertz) * (TAU * hertz * n as f64 / rate).cos()) as f32
            })
        };
        Self {
            voices: [
                (voice(GROUND, PLUCKED), 0.0, [0.3, 0.3]),
                (voice(CHORDS, PLUCKED), 0.0, [0.17, 0.17]),
                (voice(MELODY, REED), 0.0, [0.36, 0.04]),
                (voice(MELODY, PLUCKED), 32.0 * BEAT_SECONDS, [0.04, 0.38]),
            ],
            symbols: symbols(),
            symbol_shape: (0..SYMBOL_BITS * SYMBOL_STEPS).map(symbol_shape).collect(),
            subcarriers: (0..PILOT_PERIOD).map(subcarriers).collect(),
        }
    }

    /// What changes at the rate of sound: the turns of phase that the sum causes, the difference, and RDS.
    pub fn programme(&self, seconds: f64) -> [f32; 3] {
        let (mut turns, mut difference) = (0.0, 0.0);
        for (tune, lateness, [left, right]) in &self.voices {
            for (hertz, wave) in tune.harmonics(seconds - lateness) {
                let wave = wave * Complex64::new(1.0, TAU * hertz * PREEMPHASIS_SECONDS);
                turns += (left + right) / 2.0 * DEVIATION_HZ / (TAU * hertz) * wave.im;
                difference += (left - right) / 2.0 * wave.re;
            }
        }
        let step = (seconds * BIT_RATE * SYMBOL_STEPS as f64) as usize;
        let part = |back: usize| {
            self.symbols[(step / SYMBOL_STEPS + self.symbols.len() - back) % self.symbols.len()]
                * self.symbol_shape[back * SYMBOL_STEPS + step % SYMBOL_STEPS]
        };
        [turns as f32, difference as f32, (0..SYMBOL_BITS).map(part).sum()]
    }

    /// The carrier's phase at sample `n`, in turns.
    pub fn turns(&self, [sum, difference, rds]: [f32; 3], n: u64) -> f32 {
        let [pilot, stereo, data] = self.subcarriers[(n % PILOT_PERIOD as u64) as usize];
        sum + pilot + difference * stereo + rds * data
    }
}

fn symbols() -> Vec<f32> {
    let word = |pair: &[u8]| u16::from_be_bytes([pair[0], pair[1]]);
    // Group 0A, of a music programme with no other frequencies, and group 2A.
    let name = NAME.chunks(2).zip(0..).map(|(pair, place)| [IDENTIFIER, 0x0008 | place, 0xe0cd, word(pair)]);
    let text = TEXT.chunks(4).zip(0..).map(|(four, place)| [IDENTIFIER, 0x2000 | place, word(four), word(&four[2..])]);
    let groups = name.clone().chain(name).chain(text);
    // Twice round leaves the sign as it began, so the loop has no seam.
    let bits = groups.clone().chain(groups).flat_map(group_bits);
    bits.scan(1.0, |sign, bit| {
        *sign *= if bit { -1.0 } else { 1.0 };
        Some(*sign)
    })
    .collect()
}

/// Two opposite chips, each through the standard's cosine filter.
fn symbol_shape(step: usize) -> f32 {
    // Half of a step keeps it off the points where the formula is 0 / 0.
    let bits = (step as f64 + 0.5) / SYMBOL_STEPS as f64 - SYMBOL_BITS as f64 / 2.0;
    let chip = |bits: f64| (4.0 * PI * bits).cos() / (1.0 - 64.0 * bits * bits);
    (chip(bits + 0.25) - chip(bits - 0.25)) as f32
}
