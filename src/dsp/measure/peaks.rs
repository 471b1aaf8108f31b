//! Finding peaks, and placing them between bins by the shape that the window gives a tone.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use super::Spectrum;
use super::lines::{SPUR, noise_floor};
use crate::dsp::axis::Band;
use crate::dsp::fourier::quantile;
use crate::dsp::window::{Window, noise_bandwidth};

/// A window's shape hardly depends on its length beyond this.
const MODEL_LENGTH: usize = 2048;
const STEPS_PER_BIN: usize = 256;
/// The bins on each side of a peak that are fitted.
const FITTED: i64 = 2;
/// A peak counts once the trace has fallen this far, as a power, on both sides. It is 6 dB.
const EXCURSION: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    pub frequency: f64,
    pub power: f64,
}

/// The spectrum of a pure tone under a window.
pub struct ToneShape {
    /// Its amplitude at each step away from it, with 1 at the tone.
    amplitudes: Vec<f64>,
    /// Half the main lobe, in bins.
    lobe: f64,
    /// The noise bandwidth, in bins.
    pub noise_bins: f64,
    /// If not, a peak is read as its bin stands.
    is_known: bool,
}

impl ToneShape {
    /// `length` is less than `fft_size` where a short input was padded.
    pub fn new(window: Window, length: usize, fft_size: usize) -> Self {
        let (values, stretch) = (window.values(length.min(MODEL_LENGTH)), fft_size as f64 / length as f64);
        let gain: f64 = values.iter().sum();
        let amplitude = |step: usize| {
            let turn = Complex64::cis(TAU * step as f64 / (STEPS_PER_BIN * values.len()) as f64 / stretch);
            values.iter().fold(Complex64::ZERO, |sum, value| sum * turn + value).norm() / gain
        };
        let lobe = match window {
            Window::Rect => 1.0,
            Window::Hann | Window::Hamming => 2.0,
            Window::Blackman | Window::Complementary => 3.0,
            Window::BlackmanHarris => 4.0,
            Window::FlatTop => 5.0,
            Window::Kaiser(beta) => (beta / PI).hypot(1.0),
        };
        Self {
            amplitudes: (0..=(FITTED as usize + 1) * STEPS_PER_BIN + 1).map(amplitude).collect(),
            lobe: lobe * stretch,
            noise_bins: noise_bandwidth(&values) * values.len() as f64 * stretch,
            is_known: true,
        }
    }

    /// For a sweep, whose window may be unknown.
    pub fn of_sweep(window: Option<Window>) -> Self {
        Self { is_known: window.is_some(), ..Self::new(window.unwrap_or(Window::Rect), MODEL_LENGTH, MODEL_LENGTH) }
    }

    /// How many bins a tone's main lobe can touch on each side of the nearest bin.
    pub fn reach(&self) -> usize {
        (self.lobe + 0.5).ceil() as usize
    }

    fn amplitude(&self, offset: f64) -> f64 {
        let steps = offset.abs() * STEPS_PER_BIN as f64;
        let (before, after) = (self.amplitudes[steps as usize], self.amplitudes[steps as usize + 1]);
        before + (after - before) * steps.fract()
    }
}

impl Spectrum<'_> {
    /// The tone that best explains the bins around `bin`.
    pub fn peak_at(&self, bin: usize) -> Peak {
        let unfitted = Peak { frequency: self.bins.frequency(bin), power: self.powers[bin] };
        if self.is_edge(bin) || self.powers[bin] <= 0.0 || !self.shape.is_known {
            return unfitted;
        }
        let is_inside = |at: &i64| self.bins.complex || (1..self.bins.fft_size.div_ceil(2) as i64).contains(at);
        let near = (bin as i64 - FITTED..=bin as i64 + FITTED).filter(is_inside);
        let seen: Vec<_> = near.map(|at| ((at - bin as i64) as f64, self.raw_height(self.fold(at)).sqrt())).collect();
        if seen.len() < 3 {
            return unfitted;
        }
        // The power that a tone at `offset` explains, by least squares.
        let explained = |offset: f64| {
            let terms = seen.iter().map(|&(at, seen)| (self.shape.amplitude(at - offset), seen));
            let (product, square) = terms
                .fold((0.0, 0.0), |(product, square), (model, seen)| (product + model * seen, square + model * model));
            product * product / square
        };
        let mut offset: f64 = 0.0;
        for step in [0.05, 0.0025, 0.000_125] {
            let around = (-20..=20).map(|steps| (offset + f64::from(steps) * step).clamp(-1.0, 1.0));
            offset = around.max_by(|a, b| explained(*a).total_cmp(&explained(*b))).unwrap_or(offset);
        }
        // A tone lies within half a bin of its highest bin, so the correction for scalloping goes no further.
        // Nor are both its neighbours nearly as high, as they are on the top of something wide.
        let lower =
            [-1, 1].map(|side| self.raw_height(self.fold(bin as i64 + side))).into_iter().fold(f64::MAX, f64::min);
        let is_wide = (lower / self.raw_height(bin)).sqrt() > self.shape.amplitude(1.0).midpoint(1.0);
        let loss = if is_wide { 1.0 } else { self.shape.amplitude(offset.clamp(-0.5, 0.5)) };
        let (span, frequency) = (self.bins.span(), unfitted.frequency + offset * self.bins.spacing());
        let wrapped = if self.bins.complex && frequency < span.low { frequency + span.width() } else { frequency };
        Peak { frequency: wrapped, power: self.raw_height(bin) / (loss * loss) * self.weighting.gain(wrapped) }
    }

    /// The highest peak of `bins`, after interpolation.
    pub(super) fn highest(&self, bins: impl Iterator<Item = usize> + Clone) -> Option<(usize, Peak)> {
        /// If more peaks than this are nearly equal, they are noise.
        const MOST_FITTED: usize = 16;
        let by_height = |a: &usize, b: &usize| self.height(*a).total_cmp(&self.height(*b));
        let bins = bins.filter(|&bin| self.powers[bin] > 0.0);
        // A tone between bins may read lower than a weaker one on a bin.
        let (scallop, mut least, mut candidates) = (self.shape.amplitude(0.5).powi(2).min(1.0), 0.0, Vec::new());
        for bin in bins.clone() {
            if self.powers[bin] >= least && self.is_local_max(bin) {
                least = f64::max(least, self.powers[bin] * scallop);
                candidates.push(bin);
            }
        }
        candidates.retain(|&bin| self.powers[bin] >= least);
        candidates.sort_unstable_by(|a, b| by_height(b, a));
        let fitted = candidates.into_iter().take(MOST_FITTED).map(|bin| (bin, self.peak_at(bin)));
        // Without a local maximum there is only the slope of something outside `bins`.
        let slope = |bin: usize| (bin, Peak { frequency: self.bins.frequency(bin), power: self.powers[bin] });
        fitted.max_by(|a, b| a.1.power.total_cmp(&b.1.power)).or_else(|| bins.max_by(by_height).map(slope))
    }

    fn is_local_max(&self, bin: usize) -> bool {
        [-1, 1].iter().all(|side| self.raw_height(self.fold(bin as i64 + side)) <= self.raw_height(bin))
    }

    /// The strongest peak in `band`. In real input DC is only an offset, so it counts only if there is nothing else.
    pub fn strongest(&self, band: Band) -> Option<Peak> {
        let (bins, dc) = (self.bins_in(band), self.dc_bins());
        let beside_dc = self.highest(bins.clone().filter(|bin| !dc.contains(bin)));
        let signal = beside_dc.filter(|(_, peak)| !self.whole_bins().complex && !self.is_only_dc(band, peak));
        signal.or_else(|| self.highest(bins)).map(|(_, peak)| peak)
    }

    /// Whether DC stands out in `band`, and the highest of the rest, `other`, is just noise or the transform's error.
    fn is_only_dc(&self, band: Band, other: &Peak) -> bool {
        const ERROR: f64 = 1e-12;
        let bins = self.bins_in(band);
        let Some(dc) = self.dc_bin().filter(|dc| bins.contains(dc)).map(|dc| self.powers[dc]) else { return false };
        let is_noise =
            || noise_floor(self.powers[bins.clone()].to_vec()).is_some_and(|floor| other.power < SPUR * floor);
        dc > SPUR * other.power && (other.power < ERROR * dc || is_noise())
    }

    /// Up to `count` peaks in `band`, the highest first.
    pub fn peaks(&self, band: Band, count: usize) -> Vec<Peak> {
        let (mut found, mut valley, mut candidate) = (Vec::new(), 0.0, None::<usize>);
        let first = if self.whole_bins().complex { 0 } else { self.dc_bins().end };
        for bin in self.bins_in(band).filter(|&bin| bin >= first) {
            let power = self.raw_height(bin);
            match candidate {
                Some(top) if power > self.raw_height(top) => candidate = Some(bin),
                Some(top) if power * EXCURSION < self.raw_height(top) => {
                    found.push(top);
                    (valley, candidate) = (power, None);
                }
                None if power > valley * EXCURSION => candidate = Some(bin),
                None => valley = f64::min(valley, power),
                Some(_) => {}
            }
        }
        found.extend(candidate);
        found.retain(|&bin| self.is_local_max(bin));
        found.sort_unstable_by(|&a, &b| self.powers[b].total_cmp(&self.powers[a]));
        let mut peaks: Vec<_> = found.into_iter().take(count).map(|bin| self.peak_at(bin)).collect();
        peaks.sort_by(|a, b| b.power.total_cmp(&a.power));
        peaks
    }

    /// What a marker at `frequency` reads: the mean level if it is on noise, the fitted peak if it is on one, and
    /// otherwise its bin.
    pub fn reading_at(&self, frequency: f64) -> Option<Peak> {
        let half = self.bins.spacing() / 2.0;
        let on_peak = self
            .bins_in(Band { low: frequency - 2.0 * half, high: frequency + 2.0 * half })
            .find(|&bin| self.is_local_max(bin));
        let bin = self.bins_in(Band { low: frequency - half, high: frequency + half }).next()?;
        let plain = |power: f64| Peak { frequency: self.bins.frequency(bin), power };
        Some(match (self.noise_around(on_peak.unwrap_or(bin)), on_peak) {
            (Some(noise), _) => plain(noise),
            (None, Some(top)) => self.peak_at(top),
            (None, None) => plain(self.powers[bin]),
        })
    }

    /// What a marker for density reads: the mean of the bins around `frequency`, without any line among them.
    pub fn noise_at(&self, frequency: f64) -> Option<Peak> {
        let (half, reach) = (self.bins.spacing() / 2.0, self.shape.reach() as i64);
        let bin = self.bins_in(Band { low: frequency - half, high: frequency + half }).next()?;
        let near = (-4 * reach..=4 * reach).map(|by| self.raw_height(self.fold(bin as i64 + by)));
        let nearby = || Some(noise_floor(near.collect())? * self.weighting.gain(frequency));
        Some(Peak { frequency: self.bins.frequency(bin), power: self.noise_around(bin).or_else(nearby)? })
    }

    /// The mean of the bins around `bin`, if it differs from them by no more than they do among themselves.
    fn noise_around(&self, bin: usize) -> Option<f64> {
        /// Noise lies within this many of its median ripples of its median.
        const RIPPLES: f64 = 12.0;
        let reach = self.shape.reach() as i64;
        let (near, at) = (bin as i64 - 16 * reach..=bin as i64 + 16 * reach, |at: i64| self.raw_height(self.fold(at)));
        let ripple = quantile(near.clone().map(|n| (at(n) - f64::midpoint(at(n - reach), at(n + reach))).abs()), 0.5);
        let median = quantile(near.clone().map(at), 0.5);
        let is_noise = |power: &f64| (power - median).abs() <= RIPPLES * ripple;
        let noise: Vec<_> = near.map(at).filter(is_noise).collect();
        // On a slope or beside a step the two sides differ, so there is no single noise level.
        let side = |side: i64| quantile((1..=16 * reach).map(|by| at(bin as i64 + side * by)), 0.5);
        let is_level = (side(-1) - side(1)).abs() <= 2.0 * ripple;
        (is_level && is_noise(&self.raw_height(bin)))
            .then(|| noise.iter().sum::<f64>() / noise.len() as f64 * self.weighting.gain(self.bins.frequency(bin)))
    }
}
