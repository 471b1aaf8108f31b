//! The two levels of a demodulated signal, and the edges between them.

use super::wave::Wave;
use crate::dsp::fourier::quantile;

/// A signal must pass its threshold by this share of the way to a level, or the crossing is noise.
const HYSTERESIS: f64 = 0.25;
/// A level is usually the mean over this many of its runs to each side, so it follows a fade or a drift.
pub(super) const LEVEL_RUNS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub time: f64,
    pub is_rising: bool,
}

/// The means of the values under and over the threshold that lies midway between those means.
pub(super) fn levels(values: &[f64]) -> [f64; 2] {
    let some = || values.iter().copied().step_by(1 + values.len() / 8192);
    let mut levels = [quantile(some(), 0.02), quantile(some(), 0.98)];
    for _ in 0..5 {
        let (threshold, mut sums) = (levels[0].midpoint(levels[1]), [(0.0, 0.0); 2]);
        for value in some() {
            let (sum, count) = &mut sums[usize::from(value > threshold)];
            (*sum, *count) = (*sum + value, *count + 1.0);
        }
        levels = [0, 1].map(|side| if sums[side].1 > 0.0 { sums[side].0 / sums[side].1 } else { levels[side] });
    }
    levels
}

/// `value` on a scale that has the levels at -1 and 1.
pub(super) fn scaled(value: f64, [low, high]: [f64; 2]) -> f64 {
    (2.0 * value - low - high) / (high - low).max(1e-30)
}

pub(super) fn centred(wave: Wave<f64>) -> Wave<f64> {
    let levels = levels(&wave.values);
    wave.map(|value| scaled(value, levels))
}

/// Where a wave with levels of -1 and 1 crosses 0. Rising and falling edges take turns.
pub(super) fn find_edges(wave: &Wave<f64>) -> Vec<Edge> {
    let (mut edges, mut state, mut crossing) = (Vec::new(), None, wave.first);
    for (index, pair) in wave.values.windows(2).enumerate() {
        if (pair[0] > 0.0) != (pair[1] > 0.0) {
            crossing = wave.time(index) + wave.step * pair[0] / (pair[0] - pair[1]);
        }
        let is_rising = pair[1] > 0.0;
        if pair[1].abs() > HYSTERESIS && state.replace(is_rising) == Some(!is_rising) {
            edges.push(Edge { time: crossing, is_rising });
        }
    }
    edges
}

/// Scales `wave` by the levels that it has about each time, given its rough `edges`. Each is the mean over `reach` of its
/// runs to each side.
pub(super) fn levelled(wave: &Wave<f64>, edges: &[Edge], reach: usize) -> Wave<f64> {
    let mut runs = [Vec::new(), Vec::new()];
    for pair in edges.windows(2) {
        let (middle, length) = (pair[0].time.midpoint(pair[1].time), pair[1].time - pair[0].time);
        let level = [-0.2, 0.0, 0.2].iter().map(|offset| wave.at(middle + offset * length)).sum::<f64>() / 3.0;
        runs[usize::from(pair[0].is_rising)].push((middle, level));
    }
    if runs.iter().any(Vec::is_empty) {
        return centred(wave.clone());
    }
    let mut followers = runs.map(|runs| {
        let mean = |index: usize| {
            let near = &runs[index.saturating_sub(reach)..(index + reach + 1).min(runs.len())];
            (runs[index].0, near.iter().map(|run| run.1).sum::<f64>() / near.len() as f64)
        };
        Polyline::new((0..runs.len()).map(mean).collect())
    });
    wave.map_timed(|time, value| scaled(value, followers.each_mut().map(|follower| follower.at(time))))
}

/// Straight lines through points, which are level beyond the ends. It is read in rising order.
pub(super) struct Polyline {
    points: Vec<(f64, f64)>,
    next: usize,
}

impl Polyline {
    /// There must be a point.
    pub fn new(points: Vec<(f64, f64)>) -> Self {
        Self { points, next: 0 }
    }

    pub fn at(&mut self, x: f64) -> f64 {
        while self.points.get(self.next).is_some_and(|point| point.0 <= x) {
            self.next += 1;
        }
        let (before, after) = (self.points[self.next.max(1) - 1], self.points[self.next.min(self.points.len() - 1)]);
        if after.0 > before.0 {
            before.1 + (after.1 - before.1) * (x - before.0) / (after.0 - before.0)
        } else {
            after.1
        }
    }
}
