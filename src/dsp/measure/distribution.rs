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

#[derive(Clone, Copy, Debug, Default)]
pub struct BandPeak {
    pub frequency: f64,
    /// The total over its lobe, and the total over an equally wide band on whichever side has more.
    pub sum: f64,
    pub beside: f64,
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

    /// Adds `other`, which must have the same span but may have other bins.
    pub fn add(&mut self, other: &Self) {
        if self.bins == other.bins {
            return self.values.iter_mut().zip(&other.values).for_each(|(sum, value)| *sum += value);
        }
        let (own_end, their_end) = (cell_ends(self.bins), cell_ends(other.bins));
        let (mut own, mut reached) = (0, 0.0);
        for (theirs, value) in other.values.iter().enumerate() {
            let (start, end) = (reached, their_end(theirs));
            let mut left = *value;
            while own_end(own) < end {
                let part = value * (own_end(own) - reached) / (end - start);
                self.values[own] += part;
                (left, reached, own) = ((left - part).max(0.0), own_end(own), own + 1);
            }
            self.values[own] += left;
            reached = end;
        }
    }

    /// The total in `band`. A bin on the band's edge counts in proportion.
    pub fn sum_in(&self, band: Band) -> f64 {
        shares(self.bins, band).map(|(bin, share)| self.values[bin] * share).sum()
    }

    /// The 99% occupied bandwidth within `band`, or `None` if that holds nothing.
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

    /// Finds the highest bin in `band` that is clear of DC. `length` is the number of samples behind this spectrum.
    pub fn band_peak(&self, band: Band, length: u64) -> BandPeak {
        let lobe = 3.0 * self.bins.spacing().max(self.bins.rate / length as f64);
        let clear = bins_in(&self.bins, band).filter(|&bin| (self.bins.frequency(bin) - self.bins.center).abs() > lobe);
        let Some(top) = clear.max_by(|&a, &b| self.values[a].total_cmp(&self.values[b])) else {
            return BandPeak { frequency: band.middle(), sum: 0.0, beside: 0.0 };
        };
        let frequency = self.bins.frequency(top);
        let mean = |from: f64, to: f64| {
            2.0 * self.sum_in(Band { low: frequency + from * lobe, high: frequency + to * lobe }) / (to - from)
        };
        BandPeak { frequency, sum: mean(-1.0, 1.0), beside: mean(-9.0, -1.0).max(mean(1.0, 9.0)) }
    }

    /// Estimates how much crosses the edges of `band` only because the bins have a width. For each edge it weighs the
    /// difference between the two sides by the power-complementary window's leakage at that distance.
    pub fn edge_leakage(&self, band: Band) -> f64 {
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

/// Where each bin's cell ends, as a share of the span.
fn cell_ends(bins: Bins) -> impl Fn(usize) -> f64 {
    let (first, last) = ((cell(&bins, 0).high - bins.span().low) / bins.span().width(), bins.count() - 1);
    let step = bins.spacing() / bins.span().width();
    move |bin| if bin == last { 1.0 } else { first + bin as f64 * step }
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
