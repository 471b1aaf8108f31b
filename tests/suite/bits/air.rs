//! Made-up packets in noise.

use std::f64::consts::{PI, TAU};

use num_complex::{Complex32, Complex64};
use wavefall::dsp::bits::{Hints, Modulation, Packet, binary, find_packets};

use crate::support::narrow;

/// Random bits that start and end with 1, and have no run of 0 that would end a packet.
pub fn bits(seed: u64, count: usize) -> Vec<bool> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|index| random.bool() || index % 7 == 0 || index == 1 || index == count - 1).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Keying {
    Ook,
    /// With the modulation index.
    Fsk(f64),
    Gfsk(f64),
    Psk(Modulation),
    /// With a root-raised-cosine pulse.
    ShapedPsk(Modulation),
}

impl Keying {
    pub fn modulation(self) -> Modulation {
        match self {
            Self::Ook => Modulation::Ook,
            Self::Fsk(_) | Self::Gfsk(_) => Modulation::Fsk,
            Self::Psk(modulation) | Self::ShapedPsk(modulation) => modulation,
        }
    }

    /// The packet at 0 Hz, with the energy of `period` samples of 1 in a bit.
    pub fn send(self, bits: &[bool], period: f64) -> Vec<Complex64> {
        let level = |bit: Option<&bool>| bit.map_or(0.0, |&bit| if bit { 1.0 } else { -1.0 });
        let symbols = bits.chunks(self.modulation().bits_per_symbol());
        let symbols: Vec<_> = symbols.map(|bits| Complex64::new(level(bits.first()), level(bits.get(1)))).collect();
        let shaped = |time: f64, pulse: fn(f64) -> f64| -> Complex64 {
            let near = (time as usize).saturating_sub(4)..(time as usize + 5).min(symbols.len());
            near.map(|index| symbols[index] * pulse(time - index as f64 - 0.5)).sum()
        };
        let mut phase = 0.0;
        let mut turn = |index: f64, level: f64| {
            phase += PI * index * level / period;
            Complex64::cis(phase)
        };
        let times = (0..(symbols.len() as f64 * period) as usize).map(|sample| (sample as f64 + 0.5) / period);
        let sample = |time: f64| match self {
            Self::Ook => ((symbols[time as usize].re + 1.0) / 2_f64.sqrt()).into(),
            Self::Fsk(index) => turn(index, symbols[time as usize].re),
            Self::Gfsk(index) => turn(index, shaped(time, gaussian).re),
            Self::Psk(_) => symbols[time as usize],
            Self::ShapedPsk(_) => shaped(time, root_raised_cosine),
        };
        times.map(sample).collect()
    }
}

/// Near enough a symbol through a Gaussian filter with a BT of 0.5.
fn gaussian(time: f64) -> f64 {
    ((3.2 * (time + 0.5)).tanh() - (3.2 * (time - 0.5)).tanh()) / 2.0
}

pub fn root_raised_cosine(time: f64) -> f64 {
    let (time, roll_off) = (time + 1e-7, 0.3);
    let shape = (PI * time * (1.0 - roll_off)).sin() + 4.0 * roll_off * time * (PI * time * (1.0 + roll_off)).cos();
    shape / (PI * time * (1.0 - (4.0 * roll_off * time).powi(2)))
}

pub struct Air(pub Vec<Complex64>);

impl Air {
    /// Gaussian noise, over which a bit of `period` samples has an Eb/N0 of `decibels`.
    pub fn new(length: usize, period: f64, decibels: f64) -> Self {
        let (mut random, power) = (fastrand::Rng::with_seed(length as u64), period / 10_f64.powf(decibels / 10.0));
        let sample = |_| Complex64::from_polar((-power * (1.0 - random.f64()).ln()).sqrt(), TAU * random.f64());
        Self((0..length).map(sample).collect())
    }

    pub fn add(mut self, start: usize, frequency: f64, packet: &[Complex64]) -> Self {
        for (index, sample) in packet.iter().enumerate() {
            self.0[start + index] += sample * Complex64::cis(1.0 + TAU * frequency * index as f64);
        }
        self
    }

    /// Scaled so that they fit an integer format.
    pub fn samples(&self) -> Vec<Complex32> {
        self.0.iter().map(|sample| narrow(sample / 16.0)).collect()
    }
}

/// The bits of each packet, or "unread".
pub fn texts(packets: &[Packet]) -> Vec<String> {
    packets
        .iter()
        .map(|packet| packet.symbols.as_ref().map_or("unread".into(), |symbols| binary(&symbols.bits)))
        .collect()
}

pub fn read(air: &Air) -> Vec<Packet> {
    find_packets(&air.samples(), &Hints::default())
}

/// The packets in the real part of `air`, taken as sound.
pub fn hear(air: &Air) -> Vec<Packet> {
    let sound: Vec<_> = air.samples().iter().map(|sample| sample.re.into()).collect();
    find_packets(&sound, &Hints { is_real: true, ..Hints::default() })
}
