//! Corrects noise, harmonics and spurs so that they count the same wherever in time they fall.
//!
//! One long window resolves the most, but favours the middle of its samples. Short frames weigh them all alike, in
//! coarser bins. Where those bins are clear of the strong tones, the difference corrects what the long window gives.

use std::ops::Range;

use super::distribution::bins_in;
use super::runs::runs;
use super::{Distribution, Spectrum};
use crate::dsp::axis::Band;
use crate::dsp::fourier::quantile;

/// Power this far under the tone may be the rounding of a transform on the device.
const ROUNDING: f64 = 1e-12;
/// The share of the noise that may be a tone's leakage.
const MOST_LEAKAGE: f64 = 0.002;
/// The bins on each side of a line that hold nearly all of it.
const LOBE: usize = 3;
/// The bins on each side from which the typical difference is taken.
const FLANK: usize = 64;

/// The mean power of a stretch, in which all samples but those at its very ends have the same weight.
pub struct UniformPower {
    pub powers: Distribution,
    /// The spacing of the bins that its frames had, in hertz.
    pub resolution: f64,
}

/// Compares the two spectra of one stretch. Powers are relative to full scale.
pub(super) struct TimeCorrection<'a> {
    uniform: &'a Distribution,
    /// The long window's powers, in the same bins.
    own: Vec<f64>,
    band: Range<usize>,
    /// Bins that only noise and spurs reach.
    is_clear: Vec<bool>,
    /// Bins that DC, the tone, or signals outside the band reach.
    is_hidden: Vec<bool>,
    least: f64,
}

impl<'a> TimeCorrection<'a> {
    /// `lobes` lists those of DC, the tone and its harmonics, in that order. `noise` is the long window's estimate.
    pub fn new(
        spectrum: &Spectrum<'_>,
        uniform: &'a UniformPower,
        band: Band,
        lobes: &[Band],
        [signal, noise]: [f64; 2],
    ) -> Self {
        // The leakage that can be ignored depends on the total noise, most of which the long window may have missed. So
        // a first pass estimates that.
        let rough = Self::over(spectrum, uniform, band, lobes, [signal, noise]);
        let noise = rough.noise(noise).max(noise);
        let mut correction = Self::over(spectrum, uniform, band, lobes, [signal, noise]);
        correction.avoid_spurs(noise);
        correction
    }

    fn over(
        spectrum: &Spectrum<'_>,
        UniformPower { powers: uniform, resolution }: &'a UniformPower,
        band: Band,
        lobes: &[Band],
        [signal, noise]: [f64; 2],
    ) -> Self {
        let (bins, least) = (uniform.bins, ROUNDING * signal);
        let mut own = Distribution::empty(bins);
        own.add(&spectrum.distribution());
        let widened = |band: Band, by: f64| Band { low: band.low - by, high: band.high + by };
        let reach_of = |lobe: Band| {
            // The sidelobes of the power-complementary window fall by at least 27 dB an octave.
            let excess = uniform.sum_in(widened(lobe, 2.0 * bins.spacing())) / (MOST_LEAKAGE * noise.max(least));
            widened(lobe, bins.spacing() + 1.5 * resolution * excess.powf(1.0 / 9.0))
        };
        let span = bins.span();
        let outside = [Band { high: band.low, ..span }, Band { low: band.high, ..span }];
        let mut hidden: Vec<_> = outside.into_iter().filter(|side| side.width() > 0.0).map(reach_of).collect();
        hidden.extend(lobes[..2].iter().copied().map(reach_of));
        // A weighting bends too sharply for the lowest bins.
        if spectrum.weighting.gain(bins.spacing()) != 1.0 {
            hidden.push(Band { low: span.low, high: span.low + 24.0 * resolution });
        }
        let mark = |flags: &mut [bool], zone: Band, value: bool| {
            let turns = if bins.complex { -1..=1 } else { 0..=0 };
            turns.for_each(|turn| flags[bins_in(&bins, zone.shifted(f64::from(turn) * span.width()))].fill(value));
        };
        let mut is_hidden = vec![false; bins.count()];
        hidden.into_iter().for_each(|zone| mark(&mut is_hidden, zone, true));
        let mut is_clear: Vec<_> = is_hidden.iter().map(|is_hidden| !is_hidden).collect();
        lobes[2..].iter().for_each(|&lobe| mark(&mut is_clear, reach_of(lobe), false));
        let band = bins_in(&bins, band);
        Self { uniform, own: own.values, band, is_clear, is_hidden, least }
    }

    /// Shrinks the clear runs so that none ends on a spur, which is wider in short frames than in the long window.
    fn avoid_spurs(&mut self, noise: f64) {
        let usual = quantile(self.own[self.band.clone()].iter().copied(), 0.5);
        let is_on_spur = |edge: &usize| {
            let near = &self.own[edge.saturating_sub(LOBE)..(edge + LOBE).min(self.own.len())];
            near.iter().sum::<f64>() > (0.02 * noise).max(4.0 * usual * near.len() as f64)
        };
        for run in runs(self.is_clear.iter().copied()) {
            let start = run.clone().find(|edge| *edge == 0 || !is_on_spur(edge)).unwrap_or(run.end);
            let end = (start..=run.end).rfind(|edge| *edge == self.own.len() || !is_on_spur(edge)).unwrap_or(start);
            self.is_clear[run.start..start].fill(false);
            self.is_clear[end..run.end].fill(false);
        }
    }

    /// Corrects `own`, the long window's noise. Bins that are not clear are corrected like the clear ones beside them.
    pub fn noise(&self, own: f64) -> f64 {
        let clear = || self.band.clone().filter(|&bin| self.is_clear[bin]);
        let uniform_sum: f64 = clear().map(|bin| self.uniform.values[bin]).sum();
        if uniform_sum <= self.least {
            return own;
        }
        let zones = self.zones().into_iter().map(|zone| self.flanks(&zone)[0] * zone.len() as f64);
        (own + clear().map(|bin| self.missed(bin)).sum::<f64>() + zones.sum::<f64>()).max(uniform_sum)
    }

    /// Returns a harmonic's corrected `power`, and what the rest of its zone adds to the noise.
    pub fn harmonic(&self, lobe: Band, power: f64) -> [f64; 2] {
        let core = self.around(lobe);
        let zone = self.zones().into_iter().find(|zone| zone.contains(&core.start.midpoint(core.end)));
        let Some(zone) = zone.filter(|zone| !self.is_hidden[zone.clone()].contains(&true)) else { return [power, 0.0] };
        let (Some(change), Some(most)) = (self.change(&zone), self.most_missed(zone.clone(), f64::abs)) else {
            return [power, 0.0];
        };
        let corrected = if core.contains(&most) { self.applied(change, &zone, power) } else { power };
        [corrected, change - (corrected - power)]
    }

    /// Returns the corrected power of the highest spur. The long window's highest has `power` at `frequency`.
    pub fn spur(&self, frequency: f64, power: f64) -> f64 {
        let lobe_at = |frequency: f64| self.around(Band { low: frequency, high: frequency });
        let change_in = |lobe: &Range<usize>| self.change(lobe).filter(|_| lobe.clone().all(|bin| self.is_clear[bin]));
        let known = lobe_at(frequency);
        // An intermittent spur is wider than its peak.
        let usual = quantile(self.own[self.band.clone()].iter().copied(), 0.5);
        let whole = self.own[known.clone()].iter().map(|own| own - usual).sum::<f64>().max(power);
        let corrected = change_in(&known).map_or(power, |change| self.applied(change, &known, whole));
        let most = self.most_missed(self.band.clone().filter(|&bin| self.is_clear[bin]), |missed| missed);
        let unseen = most.and_then(|bin| change_in(&lobe_at(self.uniform.bins.frequency(bin))));
        unseen.map_or(corrected, |unseen| unseen.max(corrected))
    }

    /// The power in `bin` that the long window missed. It is negative if that saw too much.
    fn missed(&self, bin: usize) -> f64 {
        self.uniform.values[bin] - self.own[bin]
    }

    fn most_missed(&self, bins: impl Iterator<Item = usize>, size: fn(f64) -> f64) -> Option<usize> {
        bins.max_by(|&a, &b| size(self.missed(a)).total_cmp(&size(self.missed(b))))
    }

    fn around(&self, lobe: Band) -> Range<usize> {
        let by = (LOBE as f64 + 0.5) * self.uniform.bins.spacing();
        bins_in(&self.uniform.bins, Band { low: lobe.low - by, high: lobe.high + by })
    }

    /// The runs of the band that are not clear.
    fn zones(&self) -> Vec<Range<usize>> {
        runs((0..self.band.end).map(|bin| bin >= self.band.start && !self.is_clear[bin]))
    }

    /// The median of what is missed in the clear bins nearest to `bins`, and how far they stray from it.
    fn flanks(&self, bins: &Range<usize>) -> [f64; 2] {
        let is_clear = |bin: &usize| self.is_clear[*bin];
        let below = (self.band.start..bins.start).rev().filter(is_clear).take(FLANK);
        let near = below.chain((bins.end..self.band.end).filter(is_clear).take(FLANK)).map(|bin| self.missed(bin));
        let near: Vec<_> = near.collect();
        // Noise is skewed in single bins, and less so in several.
        let usual = quantile(near.chunks(8).map(|part| part.iter().sum::<f64>() / part.len() as f64), 0.5);
        [usual, quantile(near.iter().map(|missed| (missed - usual).abs()), 0.5)]
    }

    /// What is missed in `bins` and not beside them, if that is more than chance and rounding explain.
    fn change(&self, bins: &Range<usize>) -> Option<f64> {
        let ([usual, stray], own) = (self.flanks(bins), self.own[bins.clone()].iter().sum::<f64>());
        let change = bins.clone().map(|bin| self.missed(bin) - usual).sum::<f64>();
        let chance = 12.0 * stray * (bins.len() as f64).sqrt() + 6.0 * (own * stray).sqrt();
        (change.abs() > chance + 0.02 * own + self.least).then_some(change)
    }

    /// Applies `change` to `power`, which is part of what the long window has in `bins`.
    fn applied(&self, change: f64, bins: &Range<usize>, power: f64) -> f64 {
        let own: f64 = self.own[bins.clone()].iter().sum();
        if change > 0.0 { power + change } else { power * (1.0 + change / own).max(0.0) }
    }
}
