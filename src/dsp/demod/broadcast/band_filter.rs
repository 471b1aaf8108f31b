//! The latest samples of a multiplex, and filters that take one band out of them.

use std::f64::consts::{PI, TAU};

use num_complex::{Complex32, Complex64};

use crate::dsp::window::Window;

/// A Kaiser window of this shape keeps the stop band 80 dB down.
const BETA: f64 = 7.9;
/// The frequencies at which a filter's wanted response is sampled.
const DESIGN_POINTS: usize = 256;
/// Far beyond any station's deviation. It keeps a wild sample from overflowing the sums.
const LARGEST: f32 = 100.0;

/// Samples are numbered from the first that was fed. Those before it are 0.
pub struct Multiplex {
    pub rate: f64,
    samples: Vec<f32>,
    /// The number of `samples[0]`.
    first: i64,
    /// How many samples stay when more are added.
    kept: usize,
}

impl Multiplex {
    pub fn new(rate: f64, kept: usize) -> Self {
        Self { rate, samples: vec![0.0; kept], first: -(kept as i64), kept }
    }

    pub fn extend(&mut self, samples: &[f32]) {
        self.first += self.samples.drain(..self.samples.len() - self.kept).len() as i64;
        self.samples.extend(samples.iter().map(|&sample| if sample.abs() <= LARGEST { sample } else { 0.0 }));
    }

    /// The number of the next sample to come.
    pub fn end(&self) -> i64 {
        self.first + self.samples.len() as i64
    }

    fn about(&self, middle: i64, half: usize) -> &[f32] {
        &self.samples[(middle - self.first) as usize - half..][..=2 * half]
    }
}

/// A band-pass filter that also undoes the discriminator's droop, and shifts its band to 0 Hz.
pub struct BandFilter {
    /// The samples that it needs on each side.
    pub half: usize,
    /// In cycles a sample.
    center: f64,
    /// The real and the imaginary parts, oldest sample first.
    taps: [Vec<f32>; 2],
}

impl BandFilter {
    /// Passes `cutoff` hertz to each side of `center`. `response` is given the distance from `center`, and must be
    /// smooth. A band that the rate cannot hold gives nothing.
    pub fn new(rate: f64, half: usize, center: f64, cutoff: f64, response: impl Fn(f64) -> Complex64) -> Self {
        let (mut taps, step) = (vec![Complex64::ZERO; 2 * half + 1], 2.0 * cutoff / DESIGN_POINTS as f64);
        for point in (0..DESIGN_POINTS).filter(|_| center + cutoff < rate / 2.0) {
            let offset = (point as f64 + 0.5) * step - cutoff;
            let frequency = (center + offset) / rate;
            // A phase step is the mean frequency over one sample, and such a mean falls off as sinc.
            let droop = (PI * frequency).sin() / (PI * frequency);
            let mut wave = response(offset) * step / rate / droop * Complex64::cis(TAU * frequency * half as f64);
            let turn = Complex64::cis(-TAU * frequency);
            for tap in &mut taps {
                *tap += wave;
                wave *= turn;
            }
        }
        let window = Window::Kaiser(BETA).values(2 * half);
        let part = |of: fn(&Complex64) -> f64| {
            taps.iter().zip(window.iter().cycle()).map(|(tap, weight)| (of(tap) * weight) as f32).collect()
        };
        Self { half, center: center / rate, taps: [part(|tap| tap.re), part(|tap| tap.im)] }
    }

    /// The output of a filter about 0 Hz, at sample `at`.
    pub fn real_at(&self, multiplex: &Multiplex, at: i64) -> f32 {
        dot(multiplex.about(at, self.half), &self.taps[0])
    }

    /// The band's I and Q at sample `at`. A cosine at the centre gives half of its amplitude.
    pub fn baseband_at(&self, multiplex: &Multiplex, at: i64) -> Complex32 {
        let samples = multiplex.about(at, self.half);
        let phase = (TAU * (self.center * at as f64).fract()) as f32;
        Complex32::new(dot(samples, &self.taps[0]), dot(samples, &self.taps[1])) * Complex32::cis(-phase)
    }
}

/// The lanes are written out, as iterators would keep a development build from playing in real time.
fn dot(mut a: &[f32], mut b: &[f32]) -> f32 {
    let mut s = [0.0; 8];
    while let ([a0, a1, a2, a3, a4, a5, a6, a7, a_rest @ ..], [b0, b1, b2, b3, b4, b5, b6, b7, b_rest @ ..]) = (a, b) {
        (s[0], s[1], s[2], s[3]) = (s[0] + *a0 * *b0, s[1] + *a1 * *b1, s[2] + *a2 * *b2, s[3] + *a3 * *b3);
        (s[4], s[5], s[6], s[7]) = (s[4] + *a4 * *b4, s[5] + *a5 * *b5, s[6] + *a6 * *b6, s[7] + *a7 * *b7);
        (a, b) = (a_rest, b_rest);
    }
    s.iter().sum::<f32>() + a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>()
}
