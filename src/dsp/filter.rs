//! Cutting a band out of a signal.

use std::f64::consts::{PI, TAU};

use num_complex::{Complex32, Complex64};

use super::axis::Band;
use super::window::Window;

/// A Kaiser window of this shape keeps the stop band 90 dB down.
const BETA: f64 = 9.2;
/// That window needs this many taps, divided by the transition's width in cycles a sample.
const TAPS_BY_SLOPE: f64 = 5.9;
/// The width of the transition on each side of a band, as a share of the band's width.
const SLOPE: f64 = 0.125;
/// Narrower bands are widened to this, in cycles a sample, which bounds the filter's length.
const NARROWEST: f64 = 2e-5;
const LANES: usize = 16;

/// A symmetric low-pass filter of `2 * half + 1` taps, whose sum is 1.
fn low_pass(half: usize, cutoff: f64) -> Vec<f64> {
    let window = Window::Kaiser(BETA).values(2 * half);
    let tap = |index: usize| {
        let phase = TAU * cutoff * (index as f64 - half as f64);
        window[index % window.len()] * if phase == 0.0 { 1.0 } else { phase.sin() / phase }
    };
    let taps: Vec<_> = (0..=2 * half).map(tap).collect();
    let sum: f64 = taps.iter().sum();
    taps.into_iter().map(|tap| tap / sum).collect()
}

/// Shifts a band to 0 Hz, filters out the rest, and keeps every `factor`th sample. Output `k` is aligned with input
/// `margin + k * factor`.
pub struct Downconverter {
    pub factor: usize,
    /// The input that is needed on each side of an output.
    pub margin: usize,
    taps: Vec<f32>,
    /// The oscillator's phase in cycles, and its frequency in cycles a sample.
    phase: f64,
    shift: f64,
    /// Mixed samples that wait to be filtered. I and Q are kept apart so that the sums vectorise.
    waiting: [Vec<f32>; 2],
}

impl Downconverter {
    /// `band` is in cycles a sample. Real input is doubled, so that a tone keeps its level in dBFS.
    pub fn new(band: Band, is_complex: bool) -> Self {
        let width = band.width().max(NARROWEST);
        let needed_rate = width * (1.0 + 2.0 * SLOPE);
        // A band that leaves no room for the transitions is only shifted.
        let margin = if needed_rate > 1.0 { 0 } else { (TAPS_BY_SLOPE / (SLOPE * width) / 2.0).ceil() as usize };
        let taps = if margin == 0 { vec![1.0] } else { low_pass(margin, width * (1.0 + SLOPE) / 2.0) };
        let gain = if is_complex { 1.0 } else { 2.0 };
        Self {
            factor: ((1.0 / needed_rate) as usize).max(1),
            margin,
            taps: taps.into_iter().map(|tap| (tap * gain) as f32).collect(),
            phase: (band.middle() * margin as f64).fract(),
            shift: -band.middle(),
            waiting: Default::default(),
        }
    }

    pub fn feed(&mut self, input: impl IntoIterator<Item = Complex32>, output: &mut Vec<Complex32>) {
        let (mut turn, step, mut count) = (Complex64::cis(TAU * self.phase), Complex64::cis(TAU * self.shift), 0.0);
        for sample in input {
            let mixed = sample * Complex32::new(turn.re as f32, turn.im as f32);
            self.waiting[0].push(mixed.re);
            self.waiting[1].push(mixed.im);
            (turn, count) = (turn * step, count + 1.0);
        }
        self.phase = (self.phase + self.shift * count).fract();

        let mut start = 0;
        while start + self.taps.len() <= self.waiting[0].len() {
            let [re, im] = [0, 1].map(|part| dot(&self.waiting[part][start..][..self.taps.len()], &self.taps));
            output.push(Complex32::new(re, im));
            start += self.factor;
        }
        self.waiting.iter_mut().for_each(|part| drop(part.drain(..start)));
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The frequency between two successive samples, in cycles a sample.
pub fn instantaneous_frequency(before: Complex32, now: Complex32) -> f32 {
    (now * before.conj()).arg() / (2.0 * PI as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tone(frequency: f64, first: i64, count: i64) -> impl Iterator<Item = Complex32> {
        let at = move |n: i64| Complex64::cis(TAU * frequency * n as f64);
        (first..first + count).map(at).map(|z| Complex32::new(z.re as f32, z.im as f32))
    }

    #[test]
    fn the_band_passes_in_phase_and_nothing_else_does() {
        let band = Band { low: 0.1, high: 0.12 };
        for (frequency, passes) in
            [(0.1, true), (0.113, true), (0.12, true), (0.1225, false), (0.0975, false), (-0.11, false)]
        {
            let (mut converter, mut output) = (Downconverter::new(band, true), Vec::new());
            let input: Vec<_> = tone(frequency, -(converter.margin as i64), 9000).collect();
            input.chunks(777).for_each(|piece| converter.feed(piece.iter().copied(), &mut output));
            assert_eq!((converter.factor, output.len()), (40, (9000 - 2 * converter.margin).div_ceil(40)));
            for (actual, expected) in output.iter().zip(tone((frequency - 0.11) * 40.0, 0, 9000)) {
                assert!(
                    (actual - if passes { expected } else { Complex32::ZERO }).norm() < 3.2e-5,
                    "{frequency}: {actual}"
                );
            }
        }
    }
}
