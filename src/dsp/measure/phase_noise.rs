//! A carrier's phase noise, as L(f): half the one-sided density of its phase.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::carrier::{Carrier, CarrierPlace, unwrapped};
use super::frames::{CORRELATED_BINS, Framer, noise_reach};
use super::runs::runs;
use super::{CLEAN_WINDOW, Figure};
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::{mean, quantile, transform};
use crate::dsp::level::decibels;
use crate::dsp::window::complementary_slope;

/// A reading is the mean from its offset over a ratio to its offset times that ratio, which lies between these.
const RATIOS: [f64; 2] = [1.05, 1.4];
/// The ratio grows until the mean has this many independent values, for a deviation of 0.22 dB.
const AMPLE_VALUES: f64 = 400.0;
const FEWEST_VALUES: f64 = 40.0;
/// The cycles of an octave's lowest offset that a frame holds.
const FRAME_CYCLES: [f64; 2] = [24.0, 2048.0];
/// The fewest bins on each side against which a spur is judged, and those that it spoils beyond where it shows.
const SPUR_SURROUNDS: usize = 24;
const SPUR_REACH: usize = 2;
/// A spur carries a copy of the carrier's skirt. That spoils a share of its offset on each side: this many times its
/// power, and at most the second number.
const SKIRT: [f64; 2] = [600.0, 0.12];
/// An amplitude that varies by less than this share leaves the angle exact.
const STEADY: f64 = 0.1;

pub struct PhaseSpectrum {
    rate: f64,
    /// The transform of the carrier's turned samples.
    spectrum: Vec<Complex64>,
    phase: Vec<f64>,
    frame: usize,
    /// The frequencies that the carrier passes through, in absolute hertz.
    pub covered: Band,
    /// The largest offset at which both sidebands can be seen, in hertz.
    pub room: f64,
    /// By the power of two at which each starts, in cycles a sample.
    octaves: BTreeMap<i32, Sidebands>,
}

/// Densities in cycles a sample, relative to the carrier.
struct Sidebands {
    spacing: f64,
    phase: Vec<f64>,
    /// Below and above the carrier, with amplitude noise and other signals.
    sides: Vec<[f64; 2]>,
    frames: f64,
    /// The independent values that each bin adds to a mean.
    values_per_bin: f64,
}

impl PhaseSpectrum {
    /// Of `bins`, only the rate and the centre matter. `None` if no carrier can be followed.
    pub fn new(samples: &[Complex32], bins: Bins, place: CarrierPlace) -> Option<Self> {
        let Carrier { turned, phase, frame, covered } = Carrier::follow(samples, bins, place)?;
        let room = (covered.low - place.span.low).min(place.span.high - covered.high);
        let spectrum = transform(turned, phase.len().next_power_of_two());
        Some(Self { rate: bins.rate, spectrum, phase, frame, covered, room, octaves: BTreeMap::new() })
    }

    /// How long the carrier was followed.
    pub fn seconds(&self) -> f64 {
        self.phase.len() as f64 / self.rate
    }

    /// In dBc/Hz, at `offset` hertz.
    pub fn level_at(&mut self, offset: f64) -> Figure<f64> {
        const TOO_SHORT: &str = "the carrier is too short: an offset needs about 120 of its own cycles";
        let widest = RATIOS[1].min(self.room / offset);
        if widest < 1.01 {
            return Err("a sideband there lies outside the signal".into());
        } else if offset * self.seconds() < FEWEST_VALUES {
            return Err(TOO_SHORT.into());
        }
        let (frequency, octave) = (offset / self.rate, (offset / self.rate).log2().floor() as i32);
        if !self.octaves.contains_key(&octave) {
            self.octaves.insert(octave, self.sidebands(2_f64.powi(octave)));
        }
        let sidebands = &self.octaves[&octave];
        if sidebands.around(frequency, widest).len() as f64 * sidebands.values_per_bin < FEWEST_VALUES {
            return Err(TOO_SHORT.into());
        }
        let density = sidebands.density_at(frequency, widest).ok_or("a spur or another signal covers that offset")?;
        Ok(decibels(density / self.rate))
    }

    /// The carrier within `flat` of 0 Hz and none of it beyond twice that, at every `step` samples. Also returns the
    /// outputs that the filter has enough samples for.
    fn filtered(&self, flat: f64) -> (Vec<Complex64>, usize, Range<usize>) {
        let (size, is_filtered) = (self.spectrum.len(), flat < 0.25);
        // The rate leaves room for the harmonics that an angle makes of another signal.
        let kept = ((8.0 * flat * size as f64) as usize).next_power_of_two().min(size);
        let bin = |place: usize| {
            let (distance, from) = if 2 * place < kept { (place, place) } else { (kept - place, size - kept + place) };
            let beyond = if is_filtered { distance as f64 / size as f64 / flat - 1.0 } else { 0.0 };
            let gain = if beyond <= 0.0 { 1.0 } else { complementary_slope((1.0 - beyond).max(0.0)).powi(2) };
            self.spectrum[from].conj() * gain
        };
        let mut values = transform((0..kept).map(bin), kept);
        values.iter_mut().for_each(|value| *value = value.conj());
        let (step, ringing) = (size / kept, if is_filtered { (12.0 / flat) as usize } else { 0 });
        let ringing = ringing.min(self.phase.len() / 4);
        (values, step, ringing.div_ceil(step)..(self.phase.len() - ringing) / step)
    }

    /// The carrier's relative amplitude and its phase, as real and imaginary parts, at every `step` samples.
    fn modulation(&self, flat: f64) -> (Vec<Complex64>, usize) {
        let (values, step, valid) = self.filtered(flat);
        let (values, slow) = (&values[valid.clone()], valid.map(|output| self.phase[output * step]));
        let amplitudes: Vec<_> = values.iter().map(|value| value.norm_sqr().sqrt()).collect();
        let usual = mean(amplitudes.iter().copied());
        let is_steady = mean(amplitudes.iter().map(|at| (at / usual - 1.0).powi(2))) < STEADY * STEADY
            && amplitudes.iter().all(|&at| at > 0.3 * usual);
        if is_steady {
            let parts = amplitudes.iter().zip(unwrapped(values.iter().copied())).zip(slow);
            return (parts.map(|((at, phase), slow)| Complex64::new(at / usual, phase + slow)).collect(), step);
        }
        // An angle would mix noise and other signals with each other. The part in quadrature keeps them apart.
        let level = mean(values.iter().map(|value| value.re));
        (values.iter().zip(slow).map(|(value, slow)| value / level + Complex64::I * slow).collect(), step)
    }

    /// For the offsets from `lowest` to twice that.
    fn sidebands(&self, lowest: f64) -> Sidebands {
        let (values, step) = self.modulation((3.0 * lowest).max(4.0 / self.frame as f64));
        // A second difference turns any smooth drift into a near constant, which the window keeps at 0 Hz.
        let bent: Vec<_> = values.windows(3).map(|three| three[0] - 2.0 * three[1] + three[2]).collect();
        let [shortest, longest] = FRAME_CYCLES.map(|cycles| (cycles / lowest) as usize / step);
        let length = (bent.len() / 8).clamp(shortest, longest).min(bent.len());
        let framer = Framer::new(CLEAN_WINDOW, length);
        let (size, mut frames) = (framer.size, 0.0);
        let mut sums = vec![[0.0; 3]; size / 2];
        for start in framer.starts(bent.len(), usize::MAX) {
            let spectrum = framer.spectrum(bent[start..].iter().copied());
            for (bin, sum) in sums.iter_mut().enumerate().skip(1) {
                let (upper, lower) = (spectrum[bin], spectrum[size - bin].conj());
                *sum =
                    [sum[0] + (upper - lower).norm_sqr() / 4.0, sum[1] + lower.norm_sqr(), sum[2] + upper.norm_sqr()];
            }
            frames += 1.0;
        }
        let spacing = 1.0 / (size * step) as f64;
        let densities = sums.iter().enumerate().map(|(bin, sum)| {
            let of_difference = (2.0 * (PI * bin.max(1) as f64 / size as f64).sin()).powi(4);
            let [phase, lower, upper] = sum.map(|sum| sum * framer.scale / (frames * spacing * of_difference));
            (phase, [lower, upper])
        });
        let (phase, sides) = densities.unzip();
        Sidebands {
            spacing,
            phase,
            sides,
            frames,
            values_per_bin: frames * length as f64 / size as f64 / CORRELATED_BINS,
        }
    }
}

impl Sidebands {
    fn around(&self, frequency: f64, ratio: f64) -> Range<usize> {
        let bin = |frequency: f64| ((frequency / self.spacing).ceil() as usize).min(self.phase.len());
        bin(frequency / ratio)..bin(frequency * ratio)
    }

    /// `None` if spurs or another signal leave too little.
    fn density_at(&self, frequency: f64, widest: f64) -> Option<f64> {
        let (all, most) =
            (self.around(frequency, widest), 1.2 * noise_reach(self.frames, 4.5) / noise_reach(self.frames, 0.0));
        let is_over = |bin: usize| {
            let by = SPUR_SURROUNDS.max(bin / 4).min(3 * bin / 4);
            let surrounds = &self.phase[bin - by..(bin + by + 1).min(self.phase.len())];
            self.phase[bin] > most * quantile(surrounds.iter().copied().step_by(by / 64 + 1), 0.5)
        };
        let mut is_spur = vec![false; all.len()];
        for run in runs(all.clone().map(is_over)) {
            let power = self.phase[all.clone()][run.clone()].iter().sum::<f64>() * self.spacing;
            let skirt = (SKIRT[0] * power).min(SKIRT[1]) * (all.start + run.start) as f64;
            let reach = SPUR_REACH + skirt as usize;
            is_spur[run.start.saturating_sub(reach)..(run.end + reach).min(all.len())].fill(true);
        }
        // A spur's bins go together with those opposite, or the mean would slide along a slope.
        let is_clear = |bin: &usize| {
            let opposite = ((frequency / self.spacing).powi(2) / *bin as f64).round() as usize;
            [*bin, opposite.clamp(all.start, all.end - 1)].iter().all(|bin| !is_spur[bin - all.start])
        };
        let clear_within = |ratio: f64| self.around(frequency, ratio.min(widest)).filter(is_clear).collect::<Vec<_>>();
        let ratios = std::iter::successors(Some(RATIOS[0]), |ratio| (*ratio < widest).then_some(ratio * 1.02));
        let bins = ratios.map(clear_within).find(|bins| bins.len() as f64 * self.values_per_bin >= AMPLE_VALUES);
        let bins = bins.unwrap_or_else(|| clear_within(widest));
        let count = Some(bins.len() as f64 * self.values_per_bin).filter(|&count| count >= FEWEST_VALUES)?;

        // Modulation gives equal sidebands. Another signal lies on one side, and a quarter of it passes for phase.
        let phase = mean(bins.iter().map(|&bin| self.phase[bin]));
        let [lower, upper] = [0, 1].map(|side| mean(bins.iter().map(|&bin| self.sides[bin][side])));
        let is_one_sided = (upper - lower).abs() > 4.0 * lower.hypot(upper) / count.sqrt();
        let foreign = if is_one_sided { (upper - lower).abs() / 4.0 } else { 0.0 };
        (foreign <= (phase - foreign) * count / 100.0).then_some(phase - foreign)
    }
}
