//! Transforms on the host, in double precision, for work of bounded size such as the ends of a recording.

use std::cell::RefCell;
use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlanner;

thread_local! {
    /// The planner keeps each length's tables until the thread ends.
    static PLANNER: RefCell<FftPlanner<f64>> = RefCell::new(FftPlanner::new());
}

pub fn widen(sample: Complex32) -> Complex64 {
    Complex64::new(sample.re.into(), sample.im.into())
}

/// The unscaled forward transform of `values`, padded with zeros to `size`. Bin 0 comes first.
pub fn transform(values: impl IntoIterator<Item = Complex64>, size: usize) -> Vec<Complex64> {
    let mut line = Vec::with_capacity(size);
    line.extend(values);
    line.resize(size, Complex64::ZERO);
    PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(size)).process(&mut line);
    line
}

/// The samples whose `transform` is `bins`.
pub fn inverse(bins: impl ExactSizeIterator<Item = Complex64>) -> Vec<Complex64> {
    let size = bins.len();
    transform(bins.map(|bin| bin.conj()), size).into_iter().map(|value| value.conj() / size as f64).collect()
}

/// The power in each bin times `scale`, in rising frequency. Real input is scaled so that a sine reads as a complex
/// tone of the same amplitude does.
pub fn bin_powers(spectrum: &[Complex64], complex: bool, scale: f64) -> Vec<f64> {
    let size = spectrum.len();
    if complex {
        let (upper, lower) = spectrum.split_at(size.div_ceil(2));
        return lower.iter().chain(upper).map(|bin| bin.norm_sqr() * scale).collect();
    }
    let sides = |bin: usize| if bin == 0 || 2 * bin == size { 2.0 } else { 4.0 };
    spectrum[..=size / 2].iter().enumerate().map(|(bin, value)| value.norm_sqr() * scale * sides(bin)).collect()
}

/// A tone that starts at `first`, at `frequency` cycles a sample.
pub fn rotations(first: Complex64, frequency: f64) -> impl Iterator<Item = Complex64> {
    let turn = Complex64::cis(TAU * frequency);
    std::iter::successors(Some(first), move |value| Some(value * turn))
}

/// The offset of a peak from the middle of three powers, in bins, by a parabola through their logarithms.
pub fn parabolic_offset(powers: [f64; 3]) -> f64 {
    let [before, at, after] = powers.map(f64::ln);
    Some((before - after) / (2.0 * (before - 2.0 * at + after))).filter(|offset| offset.abs() <= 1.0).unwrap_or(0.0)
}

/// The value below which `share` of `values` lie, or 0 if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by((share * last as f64).round() as usize, f64::total_cmp).1
}

/// It is 0 if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}
