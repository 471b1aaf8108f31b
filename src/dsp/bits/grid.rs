//! The symbol period that explains the runs between edges.

use super::edges::Edge;
use crate::dsp::fourier::quantile;

/// A fit looks at no more runs than this.
const MOST_RUNS: usize = 400;
/// Runs that miss the grid by less than this share of a period fit as well as any.
const LEAST_MISFIT: f64 = 0.045;
/// The most by which pulses may be wider or narrower than their symbols, in periods.
pub(super) const MOST_BIAS: f64 = 0.42;
/// A given period may be this far off.
const GIVEN_TOLERANCE: f64 = 0.04;

#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub length: f64,
    /// 1 if it is high, and -1 if it is low.
    pub sign: f64,
}

pub(super) fn runs(edges: &[Edge]) -> impl Iterator<Item = Run> + Clone {
    edges
        .windows(2)
        .map(|pair| Run { length: pair[1].time - pair[0].time, sign: if pair[0].is_rising { 1.0 } else { -1.0 } })
}

/// A high run lasts a whole number of periods plus `bias`, and a low one that much less.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub period: f64,
    pub bias: f64,
    /// The RMS distance of the runs from the grid, in periods. Chance gives 0.29.
    pub misfit: f64,
}

impl Fit {
    /// The symbols in `run`, before rounding.
    pub fn symbols(&self, run: Run) -> f64 {
        (run.length - run.sign * self.bias) / self.period
    }

    /// The whole symbols in `run`.
    pub fn count(&self, run: Run) -> f64 {
        self.symbols(run).round().max(1.0)
    }

    /// One step of least squares over the runs of up to `longest` symbols.
    fn refine(&mut self, runs: &[Run], longest: f64, has_bias: bool) {
        let [mut nn, mut ns, mut ss, mut nl, mut sl] = [0.0, 0.0, 0.3, 0.0, 0.0];
        for &run in runs {
            let (exact, n) = (self.symbols(run), self.symbols(run).round());
            if (1.0..=longest).contains(&n) {
                let weight = 1.0 / (1.0 + ((exact - n) / 0.25).powi(4)) / (1.0 + (n / 6.0).powi(2));
                (nn, ns, ss) = (nn + weight * n * n, ns + weight * n * run.sign, ss + weight);
                (nl, sl) = (nl + weight * n * run.length, sl + weight * run.sign * run.length);
            }
        }
        if nn > 0.0 {
            let bias = if has_bias { (nn * sl - ns * nl) / (nn * ss - ns * ns) } else { 0.0 };
            self.bias = bias.clamp(-MOST_BIAS * self.period, MOST_BIAS * self.period);
            self.period = (nl - ns * self.bias) / nn;
        }
    }

    /// With the `misfit` of `runs`.
    pub fn judged(self, runs: &[Run]) -> Self {
        let short = quantile(runs.iter().map(|run| run.length), 0.05);
        let miss = |&run: &Run| {
            // A transmitter's long gaps are seldom exact multiples of its `short` runs.
            let slack = 1.0 + ((run.length / short - 2.0).max(0.0) / 1.6).powi(2);
            (self.symbols(run) - self.count(run)).powi(2).min(0.25) / slack
        };
        let misfit = (runs.iter().map(miss).sum::<f64>() / runs.len() as f64).sqrt();
        Self { misfit: misfit.hypot(LEAST_MISFIT), ..self }
    }

    /// How badly the runs keep to the grid. Runs of any length would cost about -1.3.
    pub fn cost(&self) -> f64 {
        self.misfit.ln() + 4.5 * (self.bias / self.period).powi(2)
    }
}

/// The usual length of the shortest kind of run.
pub(super) fn shortest(lengths: impl Iterator<Item = f64> + Clone) -> f64 {
    let short = quantile(lengths.clone(), 0.12);
    quantile(lengths.filter(|&length| length < 1.45 * short), 0.5)
}

/// The coarsest grid that fits `runs`, or the best near a `given` period.
pub(super) fn fit(runs: &[Run], given: Option<f64>, has_bias: bool) -> Option<Fit> {
    if runs.is_empty() {
        return given.map(|period| Fit { period, bias: 0.0, misfit: LEAST_MISFIT });
    }
    // An odd stride takes highs and lows alike.
    let runs: Vec<_> = runs.iter().copied().step_by((runs.len() / MOST_RUNS) | 1).collect();
    let of_sign = |sign: f64| shortest(runs.iter().filter(|run| run.sign == sign).map(|run| run.length));
    let (high, low, any) = (of_sign(1.0), of_sign(-1.0), shortest(runs.iter().map(|run| run.length)));
    let least = runs.iter().map(|run| run.length).fold(f64::MAX, f64::min);
    let short = quantile(runs.iter().map(|run| run.length), 0.05);
    let mut starts =
        given.map_or(vec![(any, 0.0), (any / 2.0, 0.0), (any / 3.0, 0.0), (least, 0.0)], |given| vec![(given, 0.0)]);
    if has_bias && high > 0.0 && low > 0.0 {
        for (highs, lows) in [(1.0, 1.0), (1.0, 2.0), (2.0, 1.0), (1.0, 3.0), (3.0, 1.0), (1.0, 4.0)] {
            let period = given.unwrap_or((high + low) / (highs + lows));
            starts.extend(Some((period, high - highs * period)).filter(|(_, bias)| bias.abs() < 0.5 * period));
        }
    }
    let fits = starts.into_iter().filter(|(period, _)| *period > 0.0).map(|(period, bias)| {
        let mut fit = Fit { period, bias, misfit: 0.0 };
        for longest in [3.0, 5.0, 12.0, 40.0] {
            fit.refine(&runs, longest, has_bias);
            let limit = |given: f64| fit.period.clamp(given * (1.0 - GIVEN_TOLERANCE), given * (1.0 + GIVEN_TOLERANCE));
            fit.period = given.map_or(fit.period, limit);
        }
        let fit = fit.judged(&runs);
        // Any runs fit a grid that is fine enough, but then the shortest are more than one symbol.
        (fit.cost() - 0.5 * fit.period.ln() + 1.55 * (short / fit.period / 1.15).max(1.0).ln(), fit)
    });
    fits.filter(|(cost, _)| cost.is_finite()).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, fit)| fit)
}
