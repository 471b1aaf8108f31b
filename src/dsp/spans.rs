//! Folding many bins into few columns or pixels, so that none falls between them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::axis::{Bins, FrequencyAxis, Scale};

/// `count` entries from `first`. With a count of 0, the point `blend` of the way to the next entry.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Span {
    pub first: u32,
    pub count: u32,
    pub blend: f32,
}

impl Span {
    /// A span past the end of any line, which the device reads as blank.
    pub const NOWHERE: Self = Self { first: 1 << 29, count: 1, blend: 0.0 };
}

/// Entries at rising frequencies.
pub trait Centers {
    fn count(&self) -> usize;
    fn center(&self, index: usize) -> f64;

    /// How many entries lie below `frequency`.
    fn count_below(&self, frequency: f64) -> usize {
        let (mut low, mut high) = (0, self.count());
        while low < high {
            let middle = usize::midpoint(low, high);
            if self.center(middle) < frequency { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The span that covers the frequencies from `low` up to `high`.
    fn span(&self, low: f64, high: f64) -> Span {
        let (first, end) = (self.count_below(low), self.count_below(high));
        if first == end {
            let (before, after) = (first.saturating_sub(1), first.min(self.count() - 1));
            let gap = self.center(after) - self.center(before);
            let blend = if before == after { 0.0 } else { (f64::midpoint(low, high) - self.center(before)) / gap };
            return Span { first: before as u32, count: 0, blend: blend as f32 };
        }
        // Neighbours that fold 2 and 3 entries in turn would show stripes in noise, so all take 3.
        let spacing = if end < self.count() { self.center(end) - self.center(end - 1) } else { f64::INFINITY };
        let even = ((high - low) / spacing - 1e-3).ceil() as usize;
        Span { first: first as u32, count: (end - first).max(even).min(self.count() - first) as u32, blend: 0.0 }
    }

    /// A span for each of `width` pixels across `axis`.
    fn pixel_spans(&self, axis: &FrequencyAxis, width: usize) -> Vec<Span> {
        (0..width).map(|x| self.span(edge(axis, x, width), edge(axis, x + 1, width))).collect()
    }
}

/// Where part `index` of `parts` starts. An entry exactly on an edge belongs to the part on its
/// right, or to the last part, whatever the rounding.
fn edge(axis: &FrequencyAxis, index: usize, parts: usize) -> f64 {
    let nudge = if index == parts { 1e-4 } else { -1e-4 };
    axis.frequency_at((index as f64 + nudge) / parts as f64)
}

impl Centers for Bins {
    fn count(&self) -> usize {
        Bins::count(self)
    }

    fn center(&self, index: usize) -> f64 {
        self.frequency(index)
    }
}

/// The columns that the waterfall and persistence keep. They bound memory at any FFT size.
#[derive(Clone, Debug, PartialEq)]
pub struct Columns {
    bins: Bins,
    /// The source's centre frequency. Only a zoom's bins have another.
    pub tuning: f64,
    /// Column `c` is the bins from `edges[c]` up to `edges[c + 1]`.
    pub edges: Vec<u32>,
    are_warped: bool,
}

impl Columns {
    pub const MOST: usize = 8192;

    pub fn new(bins: &Bins, axis: &FrequencyAxis) -> Self {
        Self::within(bins, 0..bins.count(), bins.center, axis)
    }

    /// Columns of only the `valid` bins.
    pub fn within(bins: &Bins, valid: Range<usize>, tuning: f64, axis: &FrequencyAxis) -> Self {
        let [first, end] = [valid.start, valid.end].map(|bin| bin as u32);
        if valid.len() <= Self::MOST {
            return Self { bins: *bins, tuning, edges: (first..=end).collect(), are_warped: false };
        }
        let below = |step: usize| bins.count_below(edge(axis, step, Self::MOST)).clamp(valid.start, valid.end);
        let mut edges: Vec<_> = (0..=Self::MOST).map(|step| below(step) as u32).collect();
        edges[0] = edges[0].saturating_sub(1).max(first);
        edges[Self::MOST] = (edges[Self::MOST] + 1).min(end);
        edges.dedup();
        let inner = &edges[1..edges.len() - 1];
        let are_warped = axis.scale != Scale::Linear && inner.windows(2).any(|pair| pair[1] - pair[0] > 1);
        Self { bins: *bins, tuning, edges, are_warped }
    }

    pub fn bins(&self) -> &Bins {
        &self.bins
    }

    /// Whether higher columns hold more bins than lower ones, as on a log axis.
    pub fn are_warped(&self) -> bool {
        self.are_warped
    }

    /// The mean number of bins in a column.
    pub fn mean_bins(&self) -> f64 {
        // The outer two may hold a bin from beyond the band.
        let inner = if self.count() > 2 { &self.edges[1..self.count()] } else { &self.edges };
        f64::from(inner[inner.len() - 1] - inner[0]) / (inner.len() - 1) as f64
    }

    pub fn retune(&mut self, bins: &Bins, tuning: f64) {
        (self.bins, self.tuning) = (*bins, tuning);
    }

    /// Whether each column is the bin of the same number.
    pub fn are_bins(&self) -> bool {
        self.count() == self.bins.count()
    }

    /// A span of `other`'s columns for each of these, at the same offset from the centre.
    pub fn spans_in(&self, other: &Self) -> Vec<Span> {
        let (first, end) = (other.edges[0], other.edges[other.count()]);
        // At the ends of the span, the bins of another size reach a little further.
        let lowest = if first == 0 { f64::NEG_INFINITY } else { other.boundary(first) };
        let highest = if end as usize == other.bins.count() { f64::INFINITY } else { other.boundary(end) };
        let span = |pair: &[u32]| {
            let [low, high] = [pair[0], pair[1]].map(|edge| self.boundary(edge) + other.tuning - self.tuning);
            if high <= lowest || highest <= low { Span::NOWHERE } else { other.span(low, high) }
        };
        self.edges.windows(2).map(span).collect()
    }

    /// For each of `width` pixels across `axis`, where its two edges lie, in columns from the middle of the first.
    pub fn pixel_places(&self, axis: &FrequencyAxis, width: usize) -> Vec<[f32; 2]> {
        let place = |x: usize| {
            let frequency = axis.frequency_at(x as f64 / width as f64);
            let after = self.count_below(frequency).max(1).min(self.count() - 1);
            let [low, high] = [after.saturating_sub(1), after].map(|column| self.center(column));
            (after as f64 - (high - frequency) / (high - low)) as f32
        };
        let places: Vec<_> = (0..=width).map(place).collect();
        places.windows(2).map(|pair| [pair[0], pair[1]]).collect()
    }

    /// The frequency at which bin `edge` begins.
    fn boundary(&self, edge: u32) -> f64 {
        self.bins.frequency(edge as usize) - self.bins.spacing() / 2.0
    }
}

impl Centers for Columns {
    fn count(&self) -> usize {
        self.edges.len() - 1
    }

    fn center(&self, index: usize) -> f64 {
        f64::midpoint(
            self.bins.frequency(self.edges[index] as usize),
            self.bins.frequency(self.edges[index + 1] as usize - 1),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::axis::Band;

    #[test]
    fn every_bin_reaches_a_pixel_through_the_columns() {
        for (fft_size, complex) in [(16, true), (1000, false), (4096, true), (16384, false), (1 << 20, true)] {
            let bins = Bins { fft_size, complex, rate: 2.4e6, center: 5.8e9 };
            let axis = FrequencyAxis::new(&bins, None, Scale::Linear).unwrap();
            let columns = Columns::new(&bins, &axis);
            assert!(columns.count() <= Columns::MOST);
            for width in [1, 333, 1500] {
                let mut seen = vec![false; bins.count()];
                for Span { first, count, .. } in columns.pixel_spans(&axis, width) {
                    seen[columns.edges[first as usize] as usize..columns.edges[(first + count) as usize] as usize]
                        .fill(true);
                }
                assert!(seen.iter().all(|&seen| seen), "{fft_size} bins on {width} pixels");
            }
        }
    }

    #[test]
    fn pixels_between_bins_interpolate() {
        let bins = Bins { fft_size: 4, complex: false, rate: 4.0, center: 0.0 };
        let spans = bins.pixel_spans(&FrequencyAxis::new(&bins, None, Scale::Linear).unwrap(), 8);
        assert_eq!(spans[0], Span { first: 0, count: 1, blend: 0.0 });
        assert_eq!((spans[2].first, spans[2].count), (0, 0));
        assert!((spans[2].blend - 0.625).abs() < 1e-4);
        assert_eq!(spans[7], Span { first: 2, count: 1, blend: 0.0 });
    }

    #[test]
    fn a_narrow_band_keeps_every_bin_in_it() {
        let bins = Bins { fft_size: 1 << 20, complex: true, rate: f64::from(1 << 20), center: 0.0 };
        let axis = FrequencyAxis::new(&bins, Some(Band { low: 1000.0, high: 1100.0 }), Scale::Linear).unwrap();
        let columns = Columns::new(&bins, &axis);
        assert!((100..=103).contains(&columns.count()));
        assert!(columns.edges.windows(2).all(|pair| pair[1] - pair[0] <= 2));
    }
}
