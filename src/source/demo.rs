//! A radio scene. Each sample depends only on its number, so the scene is the same every time
//! and can be entered anywhere. Frequencies are in cycles a sample, and times in samples.

use std::f64::consts::{PI, TAU};
use std::io;
use std::time::Duration;

use num_complex::{Complex32, Complex64};

use super::bytes::{Bytes, Filled};
use crate::dsp::sample::{Encoding, SampleFormat};

const SEED: u64 = 2026;
const SINE_BITS: u32 = 14;
const SECOND: u64 = Demo::RATE as u64;
/// Fading and the like change once in this many samples.
const SLOW_STEP: u64 = 256;
/// How long keyed signals take to rise and fall, which keeps their clicks narrow.
const RAMP: u64 = 2400;
const DATA_SAMPLES: usize = 1 << 18;
/// CQ in Morse code, a character for each unit of time.
const MORSE: &[u8] = b"=== = === =   === === = ===       ";

pub(super) struct Demo {
    circle: Vec<Complex32>,
    data: Vec<Complex32>,
}

/// The parameters that drift over seconds.
struct Slow {
    fading: f32,
    fm_depths: [f32; 3],
    speech: f32,
}

impl Demo {
    pub const FORMAT: SampleFormat = SampleFormat::complex(Encoding::I16);
    pub const RATE: f64 = 2.4e6;
    pub const CENTER: f64 = 100e6;

    pub fn new() -> Self {
        let point = |step: u32| Complex64::cis(TAU * f64::from(step) / f64::from(1 << SINE_BITS));
        Self {
            circle: (0..1 << SINE_BITS).map(point).map(|z| Complex32::new(z.re as f32, z.im as f32)).collect(),
            data: shaped_qpsk(),
        }
    }

    /// Looks up a point on the unit circle. A whole turn of `phase` is 2^64.
    fn phasor(&self, phase: u64) -> Complex32 {
        self.circle[(phase >> (64 - SINE_BITS)) as usize]
    }

    /// Deep modulation would magnify the table's steps into spurs, so this interpolates.
    fn sine(&self, phase: u64) -> f32 {
        let (nearest, rest) = (self.phasor(phase), (phase << SINE_BITS >> 48) as f32);
        nearest.im + nearest.re * rest * (TAU as f32 / (1 << (SINE_BITS + 16)) as f32)
    }

    fn carrier(&self, frequency: f64, n: u64) -> Complex32 {
        self.phasor(phase_at(frequency, n))
    }

    /// `tones` are frequencies, each with the phase swing it causes, in turns.
    fn fm(&self, carrier_phase: u64, tones: &[(f64, f32)], n: u64) -> Complex32 {
        let turns: f32 = tones.iter().map(|&(frequency, depth)| depth * self.sine(phase_at(frequency, n))).sum();
        self.phasor(carrier_phase.wrapping_add(((turns * 65536.0) as i64 as u64) << 48))
    }

    /// An envelope that rises from sample 0, and has fallen again by `length`.
    fn gate(&self, n: u64, length: u64) -> f32 {
        match n.min(length.saturating_sub(n)) {
            edge if edge >= RAMP => 1.0,
            edge => 0.5 - 0.5 * self.phasor(edge * (u64::MAX / 2 / RAMP)).re,
        }
    }

    fn sample(&self, n: u64, slow: &Slow) -> Complex32 {
        let [bass, middle, treble] = slow.fm_depths;
        let broadcast = self.fm(phase_at(-0.3125, n), &[(1.71e-4, bass), (5.37e-4, middle), (1.933e-3, treble)], n);
        let voice = 1.0 + slow.speech * (self.carrier(2.5e-3, n).re + 0.5 * self.carrier(4.6e-3, n).re);
        0.006 * self.carrier(-0.4479, n)
            + 0.12 * broadcast
            + 0.03 * voice * self.carrier(-0.1979, n)
            + 0.008 * self.morse(n)
            + 0.02 * self.hopper(n)
            + slow.fading * self.carrier(0.0521, n)
            + 0.16 * self.data_bursts(n)
            // Far under the bursts, so it shows only in persistence, from the gaps between them.
            + 0.0034 * self.fm(phase_at(0.1875, n), &[(2.6e-4, 1.6), (7.1e-4, 0.4)], n)
            + 0.01 * self.chirp(n)
            + 0.0009 * noise(n)
    }

    fn morse(&self, n: u64) -> Complex32 {
        const UNIT: u64 = SECOND / 9;
        let keyed = |unit: u64| MORSE[(unit % MORSE.len() as u64) as usize] == b'=';
        let (unit, within) = (n / UNIT, n % UNIT);
        let neighbour = if within < UNIT / 2 { unit + MORSE.len() as u64 - 1 } else { unit + 1 };
        let level = match (keyed(unit), keyed(neighbour)) {
            (false, _) => 0.0,
            (true, true) => 1.0,
            (true, false) => self.gate(within, UNIT),
        };
        level * self.carrier(-0.1563, n)
    }

    fn hopper(&self, n: u64) -> Complex32 {
        const DWELL: u64 = SECOND / 6;
        let frequency = -0.118 + 0.018 * (hash(n / DWELL) % 8) as f64;
        self.gate(n % DWELL, DWELL) * self.fm(phase_at(frequency, n), &[(3.1e-4, 1.3), (8.3e-4, 0.3)], n)
    }

    fn data_bursts(&self, n: u64) -> Complex32 {
        const PERIOD: u64 = SECOND / 100;
        let start = hash(n / PERIOD) as usize % DATA_SAMPLES;
        self.gate(n % PERIOD, PERIOD * 11 / 16)
            * self.data[(start + (n % PERIOD) as usize) % DATA_SAMPLES]
            * self.carrier(0.1719, n)
    }

    fn chirp(&self, n: u64) -> Complex32 {
        const SWEEP: u64 = SECOND * 5 / 2;
        let within = n % SWEEP;
        self.gate(within, SWEEP)
            * self.phasor(phase_at(0.3, within).wrapping_add(phase_at(0.16 / (2 * SWEEP) as f64, within * within)))
    }
}

impl Slow {
    fn at(n: u64) -> Self {
        let seconds = (n / SLOW_STEP * SLOW_STEP) as f64 / Demo::RATE;
        let sway = |hertz: f64| (TAU * hertz * seconds).sin() as f32;
        Self {
            fading: 0.004 * (1.6 * sway(0.21)).exp(),
            fm_depths: [8.0 + 4.0 * sway(0.9) + 3.0 * sway(2.3), 2.6 + 1.6 * sway(0.37), 0.7 + 0.3 * sway(1.7)],
            speech: 0.2 + 0.19 * sway(1.3) * sway(0.31),
        }
    }
}

impl Bytes for Demo {
    fn read(&mut self, offset: u64, buffer: &mut [u8], _: usize, _: Option<Duration>) -> io::Result<Filled> {
        let first = offset / Self::FORMAT.stride_bytes() as u64;
        let mut slow = Slow::at(first);
        for (n, bytes) in (first..).zip(buffer.as_chunks_mut().0) {
            if n.is_multiple_of(SLOW_STEP) {
                slow = Slow::at(n);
            }
            let sample = self.sample(n, &slow) * 32768.0;
            // The offset makes the cast round to nearest, and is far quicker than `round`.
            let word = |value: f32| ((value + 65536.5) as i32 as i16).to_le();
            *bytes = bytemuck::cast::<_, [u8; 4]>([word(sample.re), word(sample.im)]);
        }
        Ok(Filled { bytes: buffer.len(), ended: false })
    }
}

fn phase_at(frequency: f64, n: u64) -> u64 {
    ((frequency * 2_f64.powi(64)) as i64 as u64).wrapping_mul(n)
}

fn hash(n: u64) -> u64 {
    fastrand::Rng::with_seed(SEED ^ n.wrapping_mul(0x9e37_79b9_7f4a_7c15)).u64(..)
}

/// Noise that is close to Gaussian, with a mean power of 2.
fn noise(n: u64) -> Complex32 {
    let bytes = hash(n).to_le_bytes();
    let part = |four: &[u8]| (four.iter().map(|&byte| i32::from(byte)).sum::<i32>() - 510) as f32 / 148.0;
    Complex32::new(part(&bytes[..4]), part(&bytes[4..]))
}

/// A loop of QPSK with raised-cosine pulses.
fn shaped_qpsk() -> Vec<Complex32> {
    const SYMBOL: usize = 8;
    const REACH: usize = 10 * SYMBOL;
    const ROLL_OFF: f64 = 0.21;
    let pulse: Vec<f32> = (0..=2 * REACH)
        .map(|tap| {
            let t = (tap as f64 - REACH as f64) / SYMBOL as f64;
            let sinc = if tap == REACH { 1.0 } else { (PI * t).sin() / (PI * t) };
            let taper = (PI * t * SYMBOL as f64 / (2 * REACH) as f64).cos();
            (sinc * taper * (PI * ROLL_OFF * t).cos() / (1.0 - (2.0 * ROLL_OFF * t).powi(2))) as f32
        })
        .collect();
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut data = vec![Complex32::ZERO; DATA_SAMPLES];
    for start in (0..DATA_SAMPLES).step_by(SYMBOL) {
        let mut part = || if random.bool() { 0.707 } else { -0.707 };
        let symbol = Complex32::new(part(), part());
        for (tap, weight) in pulse.iter().enumerate() {
            data[(start + tap) % DATA_SAMPLES] += symbol * weight;
        }
    }
    data
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scene_is_the_same_wherever_it_is_entered() {
        let (mut whole, mut part) = (vec![0; 40_000], vec![0; 4000]);
        Demo::new().read(4 << 40, &mut whole, 4, None).unwrap();
        Demo::new().read((4 << 40) + 1204, &mut part, 4, None).unwrap();
        assert_eq!(whole[1204..5204], part);
        assert_ne!(whole[..4000], part);
    }
}
