//! A tone against everything else: its harmonics, the noise and the largest spur.

use std::ops::RangeInclusive;

use super::{Peak, Spectrum};
use crate::dsp::axis::Band;
use crate::dsp::level::decibels;

const HARMONICS: RangeInclusive<u8> = 2..=6;
/// A bin this many times the median is a spur. Noise almost never gets there.
pub(super) const SPUR: f64 = 20.0;
/// Harmonics are told from the noise under them down to this share of it.
const FAINTEST: f64 = 0.01;

/// In decibels, relative to the fundamental.
#[derive(Clone, Copy, Debug)]
pub struct Distortion {
    pub fundamental: Peak,
    pub snr: Option<f64>,
    /// `None` if no harmonic lies in the band.
    pub thd: Option<f64>,
    pub sinad: Option<f64>,
    pub sfdr: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Outside,
    Dc,
    Fundamental,
    Harmonic,
    Noise,
}

impl Spectrum<'_> {
    pub(super) fn distortion(&self, band: Band) -> Option<Distortion> {
        let (inside, dc, reach) = (self.bins_in(band), self.dc_bins(), self.shape.reach() as i64);
        let (top, fundamental) = self.highest(inside.clone().filter(|bin| !dc.contains(bin)))?;
        if self.is_only_dc(band, &fundamental) {
            return None;
        }

        let mut parts = vec![Part::Outside; self.powers.len()];
        inside.for_each(|bin| parts[bin] = if dc.contains(&bin) { Part::Dc } else { Part::Noise });
        let mut claim = |center: i64, part: Part| {
            for bin in (center - reach..=center + reach).map(|at| self.fold(at)) {
                // A narrow band may cut through the tone, which still has all of its power.
                if parts[bin] == Part::Noise || (part == Part::Fundamental && !dc.contains(&bin)) {
                    parts[bin] = part;
                }
            }
        };
        claim(top as i64, Part::Fundamental);
        self.harmonics_of(&fundamental).for_each(|bin| claim(bin as i64, Part::Harmonic));

        let bins_of =
            |wanted: Part| parts.iter().enumerate().filter(move |(_, part)| **part == wanted).map(|(bin, _)| bin);
        let total = |part: Part| bins_of(part).map(|bin| self.powers[bin]).sum::<f64>();
        // The noise goes on under the tones, where it is taken to be as it is elsewhere.
        let floor = noise_floor(bins_of(Part::Noise).map(|bin| self.powers[bin]).collect());
        let under = |part: Part| floor.unwrap_or(0.0) * bins_of(part).count() as f64;
        let above_noise = |part: Part| (total(part) - under(part)).max(FAINTEST * under(part));
        let noise =
            floor.map(|_| total(Part::Noise) + under(Part::Dc) + under(Part::Fundamental) + under(Part::Harmonic));
        let (signal, harmonics) = (above_noise(Part::Fundamental), above_noise(Part::Harmonic));
        let spur = self.highest(bins_of(Part::Harmonic).chain(bins_of(Part::Noise)));
        let below_signal = |power: f64| -decibels(power / signal);
        Some(Distortion {
            fundamental,
            snr: noise.map(below_signal),
            thd: bins_of(Part::Harmonic).next().map(|_| decibels(harmonics / signal)),
            sinad: noise.map(|noise| below_signal(noise + harmonics)),
            sfdr: spur.map(|(_, spur)| -decibels(spur.power / fundamental.power)),
        })
    }

    /// The bins that they alias to.
    fn harmonics_of(&self, tone: &Peak) -> impl Iterator<Item = usize> {
        let offset = (tone.frequency - self.bins.center) / self.bins.spacing();
        HARMONICS.map(move |harmonic| self.fold(self.dc_bin() as i64 + (f64::from(harmonic) * offset).round() as i64))
    }

    /// Whether a tone, its harmonics, DC and the edges of `band` lie too close together for these bins to tell apart.
    pub(super) fn is_crowded(&self, band: Band, power: f64, tone: Option<&Peak>) -> bool {
        /// Of the band's power: what DC may spill into it, and what makes a peak a tone and not a hump in noise.
        const SPILL: f64 = 1e-4;
        const TONE: f64 = 0.1;
        let (inside, lobe) = (self.bins_in(band), self.shape.reach() as f64 * self.bins.spacing());
        let (dc, spill) =
            (self.dc_bin(), self.dc_bins().filter(|bin| inside.contains(bin)).map(|bin| self.powers[bin]).sum::<f64>());
        let has_dc = self.powers.get(self.dc_bins().end).is_some_and(|beyond| self.powers[dc] > SPUR * beyond);
        let is_spilt_into = has_dc && !inside.contains(&dc) && spill > SPILL * power;
        let is_squeezed = |tone: &Peak| {
            let (whole, near) = (self.bins.span(), |a: f64, b: f64, lobes: f64| (a - b).abs() < lobes * lobe);
            let is_cut = [(band.low, whole.low), (band.high, whole.high)]
                .iter()
                .any(|&(edge, end)| edge != end && near(edge, tone.frequency, 2.0));
            let is_hidden = |at: f64| near(at, tone.frequency, 2.0) || near(at, self.bins.center, 1.0);
            is_cut || self.harmonics_of(tone).map(|bin| self.bins.frequency(bin)).any(is_hidden)
        };
        // A tone exactly on DC is DC, at any resolution.
        let is_tone = |tone: &&Peak| {
            tone.power > TONE * power && (tone.frequency - self.bins.center).abs() > 0.01 * self.bins.spacing()
        };
        is_spilt_into || tone.filter(is_tone).is_some_and(is_squeezed)
    }
}

/// The mean of the powers that are not spurs.
pub(super) fn noise_floor(mut powers: Vec<f64>) -> Option<f64> {
    let middle = powers.len().checked_sub(1)? / 2;
    let median = *powers.select_nth_unstable_by(middle, f64::total_cmp).1;
    powers.retain(|&power| power <= SPUR * median);
    Some(powers.iter().sum::<f64>() / powers.len() as f64)
}
