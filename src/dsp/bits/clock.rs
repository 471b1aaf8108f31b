//! The instant of every symbol, from the edges and the grid that fits them.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use super::edges::{Edge, Polyline};
use super::grid::{Fit, Run, fit, runs};
use super::wave::Sums;
use crate::dsp::fourier::{quantile, rotations};

/// The count of symbols at some times, from which it runs on at `period`.
pub(super) struct Clock {
    /// Pairs of a count and a time, both rising.
    knots: Vec<(f64, f64)>,
    period: f64,
}

fn unbiased(edge: &Edge, fit: &Fit) -> f64 {
    edge.time + if edge.is_rising { fit.bias } else { -fit.bias } / 2.0
}

impl Clock {
    /// A clock that wanders slowly, and whose phase is the mean of the nearby edges'. There must be an edge.
    pub fn steady(edges: &[Edge], fit: &Fit) -> Self {
        let times: Vec<_> = edges.iter().map(|edge| unbiased(edge, fit)).collect();
        let (mut period, mut knots) = (sharpened(&times, fit.period, 0.05), Vec::new());
        // The first pass sharpens the period further, which lets the second average over more edges.
        for window in [21.0, 49.0] {
            let phases = Sums::new(times.iter().map(|time| Complex64::cis(TAU * time / period)));
            let mut phase = 0.0;
            let counts = times.iter().enumerate().map(|(index, &time)| {
                let turn = phases.mean(index as f64, window).arg() / TAU - phase;
                phase += turn - turn.round();
                (time / period - phase, time)
            });
            knots = counts.collect();
            period = slope(&knots).filter(|slope| (slope / period - 1.0).abs() < 0.05).unwrap_or(period);
        }
        knots.dedup_by(|later, earlier| later.0 <= earlier.0 || later.1 <= earlier.1);
        Self { knots, period }
    }

    /// A clock that starts again at every edge, as does a transmitter that times its pulses in software.
    pub fn restarting(edges: &[Edge], fit: &Fit) -> Self {
        let mut knots = vec![(0.0, edges[0].time)];
        for (run, edge) in runs(edges).zip(&edges[1..]) {
            knots.push((knots[knots.len() - 1].0 + fit.count(run), edge.time));
        }
        Self { knots, period: fit.period }
    }

    /// How far the edges lie from the boundaries of symbols, in periods, leaving out the worst few.
    pub fn worst_miss(&self) -> f64 {
        quantile(self.knots.iter().map(|(count, _)| (count - count.round()).abs()), 0.98)
    }

    /// The middles of the symbols within `times`.
    pub fn instants(&self, times: Range<f64>) -> Vec<f64> {
        let (first, last) = (self.knots[0], self.knots[self.knots.len() - 1]);
        let before = ((first.1 - times.start) / self.period).max(0.0).ceil() + 1.0;
        let after = ((times.end - last.1) / self.period).max(0.0).ceil() + 1.0;
        let (start, end) = (first.0 - before, last.0 + after);
        let ends = [(start, first.1 - before * self.period), (end, last.1 + after * self.period)];
        let mut line = Polyline::new([&ends[..1], &self.knots, &ends[1..]].concat());
        let symbols = start.ceil() as i64..end.floor() as i64;
        symbols.map(|symbol| line.at(symbol as f64 + 0.5)).filter(|time| times.contains(time)).collect()
    }
}

/// The slope of the straight line that fits `points` best, once their counts are rounded.
fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let count = points.len() as f64;
    let (x, y) = points.iter().fold((0.0, 0.0), |(x, y), point| (x + point.0.round() / count, y + point.1 / count));
    let moment = |(xx, xy): (f64, f64), point: &(f64, f64)| {
        (xx + (point.0.round() - x).powi(2), xy + (point.0.round() - x) * (point.1 - y))
    };
    let (xx, xy) = points.iter().fold((0.0, 0.0), moment);
    (xx > 0.1).then(|| xy / xx)
}

/// The period within a share `reach` of `rough` at which the edges near the middle keep best in step.
fn sharpened(times: &[f64], rough: f64, reach: f64) -> f64 {
    const EDGES: usize = 80;

    let some = &times[times.len().saturating_sub(EDGES) / 2..][..times.len().min(EDGES)];
    let symbols = (some[some.len() - 1] - some[0]) / rough;
    if symbols < 8.0 {
        return rough;
    }
    let steps = (8.0 * reach * symbols).ceil().min(400.0);
    let rate = |step: f64| (1.0 + reach * (step / steps - 1.0)) / rough;
    let mut sums = vec![Complex64::ZERO; 2 * steps as usize + 1];
    for time in some.iter().map(|time| time - some[0]) {
        let turns = rotations(Complex64::cis(TAU * time * rate(0.0)), time * (rate(1.0) - rate(0.0)));
        sums.iter_mut().zip(turns).for_each(|(sum, turn)| *sum += turn);
    }
    let best = (0..sums.len()).max_by(|&a, &b| sums[a].norm_sqr().total_cmp(&sums[b].norm_sqr()));
    best.map_or(rough, |step| 1.0 / rate(step as f64))
}

/// The grid of a transmitter whose clock is steady. Where noise blurs the `runs`, the `edges` still keep in step.
pub(super) fn fit_steady(edges: &[Edge], runs: &[Run], given: Option<f64>, has_bias: bool) -> Option<Fit> {
    let rough = fit(runs, given, has_bias)?;
    if given.is_some() || rough.misfit < 0.12 || edges.len() < 12 {
        return Some(rough);
    }
    let period = sharpened(&edges.iter().map(|edge| edge.time).collect::<Vec<_>>(), rough.period, 0.3);
    Some(Fit { period, ..fit(runs, Some(period), has_bias)? })
}
