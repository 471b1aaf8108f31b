//! Power or energy spread over frequency, and how much of it a band holds.

use std::ops::Range;

use crate::dsp::audio::Weighting;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::spans::Centers;

/// The share of the power that the occupied bandwidth holds.
const OCCUPIED: f64 = 0.99;

/// A value for each bin, spread evenly over that bin. Unlike a trace's, the values add up to the total.
#[derive(Clone, Debug)]
pub struct Distribution {
    pub bins: Bins,
    pub values: Vec<f64>,
}

impl Distribution {
    pub fn empty(bins: Bins) -> Self {
        Self { bins, values: vec![0.0; bins.count()] }
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self
    }

    pub fn weighted(mut self, weighting: Weighting) -> Self {
        weighting.apply(&self.bins, &mut self.values);
        self
    }

    /// `other` has the same span, and may have other bins.
    pub fn add(&mut self, other: &Self) {
        if self.bins == other.bins {
            return self.values.iter_mut().zip(&other.values).for_each(|(sum, value)| *sum += value);
        }
        let (mut own, mut theirs) = (0, 0);
        while own < self.values.len() && theirs < other.values.len() {
            let (to, from) = (cell(&self.bins, own), cell(&other.bins, theirs));
            self.values[own] += to.overlap(from).map_or(0.0, |part| other.values[theirs] * part.width() / from.width());
            if to.high < from.high { own += 1 } else { theirs += 1 }
        }
    }

    /// A bin on the band's edge counts in proportion.
    pub fn sum_in(&self, band: Band) -> f64 {
        shares(self.bins, band).map(|(bin, share)| self.values[bin] * share).sum()
    }

    /// The part of `band` that leaves half a percent of its total on each side.
    pub fn occupied(&self, band: Band) -> Option<Band> {
        let total = Some(self.sum_in(band)).filter(|&total| total > 0.0)?;
        let frequency_at = |share: f64| {
            let mut left = share * total;
            let (bin, value) =
                shares(self.bins, band).map(|(bin, share)| (bin, self.values[bin] * share)).find(|(_, value)| {
                    left -= value;
                    left <= 0.0
                })?;
            cell(&self.bins, bin).overlap(band).map(|part| part.high + part.width() * left / value)
        };
        Some(Band { low: frequency_at((1.0 - OCCUPIED) / 2.0)?, high: frequency_at((1.0 + OCCUPIED) / 2.0)? })
    }

    /// The frequency of the highest bin in `band` that is clear of DC, and the sum over its lobe. It is the spectrum of
    /// `length` samples.
    pub fn highest_beside_dc(&self, band: Band, length: u64) -> (f64, f64) {
        let lobe = 3.0 * self.bins.spacing().max(self.bins.rate / length as f64);
        let clear = bins_in(&self.bins, band).filter(|&bin| (self.bins.frequency(bin) - self.bins.center).abs() > lobe);
        let top = clear.max_by(|&a, &b| self.values[a].total_cmp(&self.values[b]));
        top.map(|bin| self.bins.frequency(bin))
            .map_or((band.middle(), 0.0), |at| (at, self.sum_in(Band { low: at - lobe, high: at + lobe })))
    }

    /// About how much crosses the edges of `band` only because the bins have a width. It is what each edge has more
    /// of on one side than on the other, by the leakage of the power-complementary window at that distance.
    pub fn spill(&self, band: Band) -> f64 {
        let (span, step) = (self.bins.span(), self.bins.spacing());
        let across = |edge: f64, distance: u8| {
            let beside = |side: f64| {
                let middle = edge + side * (f64::from(distance) - 0.5) * step;
                self.sum_in(Band { low: middle - step / 2.0, high: middle + step / 2.0 })
            };
            (beside(1.0) - beside(-1.0)).abs() * (1.5 / f64::from(distance)).powi(9).min(0.25)
        };
        let edges = [band.low, band.high].into_iter().filter(|&edge| span.low < edge && edge < span.high);
        edges.flat_map(|edge| (1..64).map(move |distance| across(edge, distance))).sum()
    }
}

/// The frequencies that a bin stands for. The outermost end with the span.
fn cell(bins: &Bins, bin: usize) -> Band {
    let (span, center, half) = (bins.span(), bins.frequency(bin), bins.spacing() / 2.0);
    Band {
        low: (center - half).max(span.low),
        high: if bin + 1 == bins.count() { span.high } else { (center + half).min(span.high) },
    }
}

/// The bins whose centres lie in `band`.
pub(super) fn bins_in(bins: &Bins, band: Band) -> Range<usize> {
    bins.count_below(band.low)..bins.count_below(band.high.next_up())
}

/// Each bin that `band` touches, and the share of it that lies inside.
pub(super) fn shares(bins: Bins, band: Band) -> impl Iterator<Item = (usize, f64)> {
    let near = bins_in(&bins, Band { low: band.low - bins.spacing(), high: band.high + bins.spacing() });
    let inner = near.start + 2..near.end.saturating_sub(2);
    near.filter_map(move |bin| {
        if inner.contains(&bin) {
            return Some((bin, 1.0));
        }
        let whole = cell(&bins, bin);
        whole.overlap(band).map(|part| (bin, part.width() / whole.width()))
    })
}
