//! What holds for the FFT of any data. No reference transform is involved.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use proptest::prelude::*;
use wavefall::fft::{Compute, Direction, Fft, Layout};
use wavefall::gpu::opencl::View;

use crate::property::{for_all, sizes};
use crate::reference::relative_rms;
use crate::support::{in_both_shapes, noise, tone, widen};

in_both_shapes!(the_inverse_undoes_the_transform, energy_is_kept, a_shift_turns_each_bin);

const CASES: u32 = 48;

/// A length, and how many lines of it. There are tiles, layers, stages and both kinds of Bluestein's method.
pub(super) fn batches() -> impl Strategy<Value = (usize, usize)> {
    sizes(&[1, 2, 7, 16, 30, 64, 72, 343, 1000, 8192, 32_768, 11, 26, 1009, 4099])
        .prop_flat_map(|length| (Just(length), 1..=(20_000 / length).clamp(2, 300)))
}

/// The error allowed in one transform, as in the tests against double precision.
pub(super) fn tolerance(length: usize) -> f64 {
    let is_smooth = (0..22).fold(1 % length, |power, _| power * 210 % length) == 0;
    if is_smooth { 1e-6 } else { 3e-6 }
}

#[derive(Clone, Debug)]
struct Lines {
    length: usize,
    count: usize,
    seed: u64,
}

fn lines() -> impl Strategy<Value = Lines> {
    (batches(), any::<u64>()).prop_map(|((length, count), seed)| Lines { length, count, seed })
}

impl Lines {
    /// Each line is noise, a tone or an impulse, at a scale of its own.
    fn values(&self) -> Vec<Complex32> {
        let (length, mut random) = (self.length, fastrand::Rng::with_seed(self.seed));
        let line = |_| {
            let (scale, place) = (10_f32.powi(random.i32(-9..=9)), random.usize(..length));
            let values = match random.u8(..3) {
                0 => noise(random.u64(..), length),
                1 => tone(random.f64(), 1.0, length),
                _ => (0..length).map(|n| f32::from(n == place).into()).collect(),
            };
            values.into_iter().map(move |value| value * scale)
        };
        (0..self.count).flat_map(line).collect()
    }

    fn transform(&self, compute: &Compute, values: &[Complex32], direction: Direction) -> Vec<Complex32> {
        let buffer = compute.table(values).unwrap();
        let view = View::packed(&buffer, self.count, self.length).unwrap();
        Fft::new(compute, self.length, self.count, Layout::Rows).unwrap().run(&view, &view, direction).unwrap();
        compute.queue.read_all(&buffer).unwrap()
    }

    /// Line by line, so that a loud one cannot hide a quiet one.
    fn assert_each(
        &self,
        a: &[Complex32],
        b: &[Complex32],
        most: f64,
        error: impl Fn(&[Complex64], &[Complex64]) -> f64,
    ) {
        for (line, (a, b)) in a.chunks(self.length).zip(b.chunks(self.length)).enumerate() {
            let error = error(&widen(a), &widen(b));
            assert!(error <= most, "line {line} is off by {error:e}");
        }
    }
}

fn the_inverse_undoes_the_transform(compute: &Compute) {
    for_all(CASES, lines(), |lines| {
        let input = lines.values();
        let back = lines.transform(compute, &lines.transform(compute, &input, Direction::Forward), Direction::Inverse);
        lines.assert_each(&back, &input, tolerance(lines.length), relative_rms);
    });
}

/// Parseval's theorem.
fn energy_is_kept(compute: &Compute) {
    for_all(CASES, lines(), |lines| {
        let input = lines.values();
        let norm = |values: &[Complex64]| values.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        let bins = lines.transform(compute, &input, Direction::Forward);
        lines.assert_each(&bins, &input, tolerance(lines.length), |bins, points| {
            (norm(bins) / norm(points) / (lines.length as f64).sqrt() - 1.0).abs()
        });
    });
}

fn a_shift_turns_each_bin(compute: &Compute) {
    for_all(CASES, (lines(), any::<prop::sample::Index>()), |(lines, delay)| {
        let (length, mut input) = (lines.length, lines.values());
        let (delay, bins) = (delay.index(length), lines.transform(compute, &input, Direction::Forward));
        input.chunks_mut(length).for_each(|line| line.rotate_right(delay));
        let delayed = lines.transform(compute, &input, Direction::Forward);
        let turn =
            |(k, bin): (usize, &Complex64)| bin * Complex64::cis(-TAU * (k * delay % length) as f64 / length as f64);
        lines.assert_each(&delayed, &bins, tolerance(length), |delayed, bins| {
            relative_rms(delayed, &bins.iter().enumerate().map(turn).collect::<Vec<_>>())
        });
    });
}
