//! A tone against everything else: its harmonics, the noise and the largest spur.

use std::ops::RangeInclusive;

use super::{Peak, Spectrum};
use crate::dsp::axis::Band;
use crate::dsp::level::decibels;

const HARMONICS: RangeInclusive<u8> = 2..=6;
/// A bin this many times the median is a spur. Noise almost never gets there.
const SPUR: f64 = 20.0;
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
    /// The fundamental runs into DC and its harmonics, so the figures need a longer transform.
    pub is_crowded: bool,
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
        let offset = (fundamental.frequency - self.bins.center) / self.bins.spacing();

        let mut parts = vec![Part::Outside; self.powers.len()];
        parts[inside].fill(Part::Noise);
        let mut claim = |center: i64, part: Part| {
            for bin in (center - reach..=center + reach).map(|at| self.fold(at)) {
                // A narrow band may cut through the tone, which still has all of its power.
                if parts[bin] == Part::Noise || part == Part::Fundamental {
                    parts[bin] = if dc.contains(&bin) { Part::Dc } else { part };
                }
            }
        };
        claim(top as i64, Part::Fundamental);
        claim(self.dc_bin() as i64, Part::Dc);
        for harmonic in HARMONICS {
            claim(self.dc_bin() as i64 + (f64::from(harmonic) * offset).round() as i64, Part::Harmonic);
        }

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
            is_crowded: offset.abs() < (2 * reach - 1) as f64,
        })
    }
}

/// The mean of the powers that are not spurs.
fn noise_floor(mut powers: Vec<f64>) -> Option<f64> {
    let middle = powers.len().checked_sub(1)? / 2;
    let median = *powers.select_nth_unstable_by(middle, f64::total_cmp).1;
    powers.retain(|&power| power <= SPUR * median);
    Some(powers.iter().sum::<f64>() / powers.len() as f64)
}
