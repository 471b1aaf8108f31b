//! Estimates when a signal was really on. Its frames overstate that, as they reach up to a frame's length past an edge.

use std::f64::consts::TAU;

use super::FrameGrid;
use super::clusters::Cluster;
use super::interval::Interval;

/// Up to this share of a frame, a pulse's length can be read from its spectrum. Beyond it the window's shape dominates.
const LONGEST_BY_SPECTRUM: f64 = 0.27;
/// Only amplitudes over the threshold are known, which show about this share of the spectrum's roughness.
const ROUGHNESS_SEEN: f64 = 0.55;

/// The frames near one edge. Their total power over the full power gives the time for which they saw the signal.
#[derive(Clone, Copy, Default)]
struct Edge {
    /// The middle of the frame from which the time is counted.
    from: f64,
    full: f64,
    total: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct OnTime {
    first: Option<f64>,
    last: f64,
    rise: Edge,
    fall: Edge,
    energy: f64,
    moment: f64,
    roughness: f64,
}

impl OnTime {
    pub fn add(&mut self, grid: &FrameGrid, start: u64, cluster: &Cluster) {
        let (length, power) = (grid.length as f64, f64::from(cluster.sum));
        let middle = start as f64 + length / 2.0;
        let first = *self.first.get_or_insert(middle);
        if middle - first <= length {
            self.rise = Edge { from: middle, full: self.rise.full.max(power), total: self.rise.total + power };
        }
        if power >= 0.9 * self.fall.full || middle - self.fall.from > length {
            self.fall = Edge { from: middle, full: power, total: 0.0 };
        } else {
            self.fall.total += power;
        }
        (self.energy, self.moment) = (self.energy + power, self.moment + power * (middle - first));
        (self.roughness, self.last) = (self.roughness + f64::from(cluster.roughness), middle);
    }

    /// The sum of the power in all its frames.
    pub fn energy(&self) -> f64 {
        self.energy
    }

    /// The samples in which it was on. That is right to about a hop, or for a pulse much shorter than a frame to about
    /// a third of its length.
    pub fn interval(&self, grid: &FrameGrid) -> Interval {
        let (Self { rise, fall, .. }, first) = (self, self.first.unwrap_or(0.0));
        let (hop, length) = (grid.hop as f64, grid.length as f64);
        // The longer a pulse, the finer the ripple of its spectrum, whatever its modulation.
        let spread = (self.roughness / self.energy / ROUGHNESS_SEEN).sqrt() * grid.bins.fft_size as f64 / TAU;
        let by_spectrum = spread * 12_f64.sqrt();
        if self.last - first <= length && by_spectrum < LONGEST_BY_SPECTRUM * length {
            return Interval::around(first + self.moment / self.energy, by_spectrum / 2.0);
        }
        let start = rise.from + hop * (0.5 - rise.total / rise.full);
        let end = fall.from + hop * (0.5 + fall.total / fall.full);
        Interval::around(f64::midpoint(start, end), (end - start).max(1.5 * LONGEST_BY_SPECTRUM * length) / 2.0)
    }
}
