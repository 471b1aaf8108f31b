//! What the device's results are held against, in double precision.

use num_complex::Complex64;
use rustfft::FftPlanner;
use wavefall::spectrum::Framing;

/// Transforms each run of `length` values.
pub fn fft(mut values: Vec<Complex64>, length: usize) -> Vec<Complex64> {
    FftPlanner::new().plan_fft_forward(length).process(&mut values);
    values
}

pub fn transpose<T: Copy>(values: &[T], width: usize) -> Vec<T> {
    (0..width).flat_map(|x| values[x..].iter().step_by(width).copied()).collect()
}

pub fn fft2(values: Vec<Complex64>, width: usize) -> Vec<Complex64> {
    let height = values.len() / width;
    transpose(&fft(transpose(&fft(values, width), width), height), height)
}

pub fn inverse_fft2(values: Vec<Complex64>, width: usize) -> Vec<Complex64> {
    let count = values.len() as f64;
    fft2(values.iter().map(Complex64::conj).collect(), width).iter().map(|z| z.conj() / count).collect()
}

pub fn relative_rms(actual: &[Complex64], expected: &[Complex64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: f64 = actual.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).sum();
    (error / expected.iter().map(Complex64::norm_sqr).sum::<f64>()).sqrt()
}

/// The power spectrum of each whole frame, in rising frequency, as `docs/levels.md` defines it.
pub fn spectra(samples: &[Complex64], complex: bool, framing: &Framing) -> Vec<Vec<f64>> {
    let size = framing.fft_size;
    let window = framing.window.values(size.min(samples.len()));
    let gain: f64 = window.iter().sum();
    let hop = size - (size as f64 * framing.overlap / 100.0).floor() as usize;
    let transform = FftPlanner::new().plan_fft_forward(size);
    let spectrum = |frame: &[Complex64]| {
        let mean =
            if framing.remove_dc { frame.iter().sum::<Complex64>() / frame.len() as f64 } else { Complex64::ZERO };
        let mut points: Vec<_> =
            frame.iter().zip(&window).map(|(sample, weight)| (sample - mean) * weight / gain).collect();
        points.resize(size, Complex64::ZERO);
        transform.process(&mut points);
        let mut powers: Vec<_> = points.iter().map(Complex64::norm_sqr).collect();
        if complex {
            powers.rotate_right(size / 2);
            return powers;
        }
        (0..=size / 2).map(|bin| powers[bin] * if bin == 0 || 2 * bin == size { 2.0 } else { 4.0 }).collect()
    };
    samples.windows(window.len()).step_by(hop).map(spectrum).collect()
}

pub fn fold(spectra: &[Vec<f64>], combine: fn(f64, f64) -> f64) -> Vec<f64> {
    (0..spectra[0].len()).map(|bin| spectra.iter().map(|powers| powers[bin]).reduce(combine).unwrap()).collect()
}

pub fn average(spectra: &[Vec<f64>]) -> Vec<f64> {
    fold(spectra, |a, b| a + b).into_iter().map(|sum| sum / spectra.len() as f64).collect()
}

/// Within 0.01 dB in every bin within 80 dB of the peak.
#[track_caller]
pub fn assert_levels_match(actual: &[f64], expected: &[f64], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let peak = expected.iter().copied().fold(0.0, f64::max);
    assert!(peak > 0.0, "{what}: the reference is silent");
    for (bin, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        if expected.max(*actual) >= peak * 1e-8 || actual.is_nan() {
            let error = 10.0 * (actual / expected).log10();
            assert!(error.abs() <= 0.01, "{what}: bin {bin} is off by {error} dB");
        }
    }
}

#[test]
fn the_reference_fft_agrees_with_the_definition() {
    let input = crate::support::widen(&crate::support::noise(1, 21));
    let by_definition: Vec<Complex64> = (0..21)
        .map(|k| {
            input
                .iter()
                .enumerate()
                .map(|(n, x)| x * Complex64::cis(-std::f64::consts::TAU * (k * n) as f64 / 21.0))
                .sum()
        })
        .collect();
    assert!(relative_rms(&fft(input, 21), &by_definition) < 1e-13);
}
