//! Overlapping frames on the host, and the statistics of noise that has been averaged over them.

use num_complex::{Complex32, Complex64};

use crate::dsp::fourier::{bin_powers, transform, widen};
use crate::dsp::window::Window;

/// Under `CLEAN_WINDOW`, in frames that overlap by three quarters, this many bins hold one independent value of noise.
pub(super) const CORRELATED_BINS: f64 = 4.2;

/// Transforms frames of one length, padded to a power of two.
pub(super) struct Framer {
    pub size: usize,
    pub weights: Vec<f64>,
    /// Makes the powers of a frame's bins add up to its mean power.
    pub scale: f64,
}

impl Framer {
    pub fn new(window: Window, length: usize) -> Self {
        let (size, weights) = (length.next_power_of_two(), window.values(length));
        let scale = 1.0 / (size as f64 * weights.iter().map(|weight| weight * weight).sum::<f64>());
        Self { size, weights, scale }
    }

    /// The spectrum of the frame with which `values` start. Bin 0 comes first.
    pub fn spectrum(&self, values: impl IntoIterator<Item = Complex64>) -> Vec<Complex64> {
        transform(values.into_iter().zip(&self.weights).map(|(value, weight)| value * weight), self.size)
    }

    /// Its powers, in rising frequency.
    pub fn powers(&self, samples: &[Complex32], complex: bool) -> Vec<f64> {
        bin_powers(&self.spectrum(samples.iter().copied().map(widen)), complex, self.scale)
    }

    /// The starts of up to `most` frames that reach both ends of `count` samples, and overlap by about three quarters.
    pub fn starts(&self, count: usize, most: usize) -> impl Iterator<Item = usize> + use<> {
        let length = self.weights.len();
        let spare = count.saturating_sub(length);
        let frames = if count < length { 0 } else { ((4 * spare + length / 2) / length + 1).min(most) };
        (0..frames).map(move |frame| if frames == 1 { spare / 2 } else { frame * spare / (frames - 1) })
    }
}

/// What the mean of `count` independent powers of noise reaches, over its expected value, as seldom as a Gaussian
/// reaches `deviations`. This is Wilson and Hilferty's approximation.
pub(super) fn noise_reach(count: f64, deviations: f64) -> f64 {
    (1.0 - 1.0 / (9.0 * count) + deviations / (3.0 * count.sqrt())).powi(3)
}

/// Sets the flags within `reach` of any that is set.
pub(super) fn widened(flags: &[bool], reach: usize) -> Vec<bool> {
    let mut wide = vec![false; flags.len()];
    for run in super::runs::runs(flags.iter().copied()) {
        wide[run.start.saturating_sub(reach)..(run.end + reach).min(flags.len())].fill(true);
    }
    wide
}
