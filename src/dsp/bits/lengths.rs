//! The grid of a code that has only a few lengths of pulse and gap. Noise hides how far one run misses a grid, but not
//! how far the mean of its kind does.

use std::collections::BTreeMap;

use super::grid::{Fit, MOST_BIAS, Run};
use super::{PAUSE, Packet, Symbols};
use crate::dsp::fourier::mean;

/// Data with more kinds of run than this leaves no doubt about its grid.
const MOST_KINDS: usize = 5;
/// A kind with under this share of the runs may be noise, or a sync pulse.
const RARE: f64 = 0.03;
/// A transmitter that keeps to a grid misses it by about this share of a period.
const USUAL_MISS: f64 = 0.025;
/// A grid is the less likely by this power of each miss.
const EXACTNESS: f64 = 1.5;
/// It is the more likely by this power of its period, as most codes are made of small numbers.
const SIMPLICITY: f64 = 2.2;

/// The runs of one sign that have the same number of symbols.
struct Kind {
    usual: Run,
    /// The variance of the usual length.
    doubt: f64,
}

/// The grid that the usual lengths of `runs` fit best, given a `rough` one that tells those lengths apart. The
/// transmitter is likely to widen or narrow its pulses by about `usual_bias` periods.
pub(super) fn regridded(rough: Fit, runs: &[Run], usual_bias: f64) -> Fit {
    let kinds = kinds(&rough, runs);
    let shortest = |sign: f64| kinds.iter().find(|kind| kind.usual.sign == sign).map(|kind| kind.usual.length);
    let Some((high, low)) = shortest(1.0).zip(shortest(-1.0)).filter(|_| kinds.len() <= MOST_KINDS) else {
        return rough;
    };
    let rivals = (2..=2 * PAUSE as u8).map(f64::from).filter_map(|symbols| {
        let period = (high + low) / symbols;
        let bias = if high < low { high - period } else { period - low };
        fitted(Fit { period, bias, ..rough }, &kinds, usual_bias)
    });
    match fitted(rough, &kinds, usual_bias).into_iter().chain(rivals).min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, best)) if kinds.iter().any(|kind| best.count(kind.usual) != rough.count(kind.usual)) => {
            best.judged(runs)
        }
        _ => rough,
    }
}

/// The common kinds of run, with the shortest of each sign first.
fn kinds(fit: &Fit, runs: &[Run]) -> Vec<Kind> {
    let mut alike = BTreeMap::<_, Vec<Run>>::new();
    runs.iter().for_each(|&run| alike.entry((fit.count(run) as usize, run.sign > 0.0)).or_default().push(run));
    let common = alike.into_values().filter(|alike| alike.len() as f64 > RARE * runs.len() as f64);
    let kind = |alike: Vec<Run>| {
        let length = mean(alike.iter().map(|run| run.length));
        let variance = mean(alike.iter().map(|run| (run.length - length).powi(2)));
        Kind { usual: Run { length, ..alike[0] }, doubt: variance / alike.len() as f64 }
    };
    common.map(kind).collect()
}

/// The grid near `start` that fits `kinds` best, with its cost, which is the negative logarithm of how likely it is.
fn fitted(start: Fit, kinds: &[Kind], usual_bias: f64) -> Option<(f64, Fit)> {
    let counts: Vec<_> = kinds.iter().map(|kind| start.count(kind.usual)).collect();
    let sum = |term: fn(Run, f64) -> f64| kinds.iter().zip(&counts).map(|(kind, &n)| term(kind.usual, n)).sum::<f64>();
    let (nn, ns, ss) = (sum(|_, n| n * n), sum(|run, n| n * run.sign), kinds.len() as f64);
    let (nl, sl) = (sum(|run, n| n * run.length), sum(|run, _| run.sign * run.length));
    let bias = (nn * sl - ns * nl) / (nn * ss - ns * ns);
    let fit = Fit { period: (nl - ns * bias) / nn, bias, ..start };

    let squares: f64 = kinds.iter().zip(&counts).map(|(kind, n)| (fit.symbols(kind.usual) - n).powi(2)).sum();
    let doubt = mean(kinds.iter().map(|kind| kind.doubt)) / fit.period.powi(2);
    // The period and the bias fit any two lengths.
    let free = ss - 2.0;
    let miss = (squares / free.max(1.0) + doubt + USUAL_MISS.powi(2)).sqrt();
    let cost =
        EXACTNESS * free * miss.ln() + 0.5 * (bias / fit.period / usual_bias).powi(2) - SIMPLICITY * fit.period.ln();
    let is_merged = |a: usize| (0..a).any(|b| counts[a] == counts[b] && kinds[a].usual.sign == kinds[b].usual.sign);
    let is_possible = bias.abs() <= MOST_BIAS * fit.period
        && kinds.iter().zip(&counts).all(|(kind, &count)| kind.usual.sign > 0.0 || count < PAUSE);
    (is_possible && !(0..kinds.len()).any(is_merged)).then_some((cost, fit))
}

/// Whether a shorter filter has found the runs of `packet` on a finer grid, in the `sharper` packets, which are in order.
/// A long filter widens short runs, which then fit a coarse grid that would score higher.
pub(super) fn is_regridded(packet: &Packet, sharper: &[Packet]) -> bool {
    let Some(own) = &packet.symbols else { return false };
    let near = sharper[sharper.partition_point(|other| other.end < packet.start)..].iter();
    let near = near.take_while(|other| other.start < packet.end).flat_map(|other| &other.symbols);
    let finer = near.filter(|other| other.period < 0.9 * own.period && is_code(other));
    // Noise that gets through the shorter filter blurs the runs onto any grid.
    if finer.clone().map(|other| other.score).sum::<f64>() < 0.4 * own.score {
        return false;
    }
    let found: Vec<_> = finer.flat_map(Symbols::high_middles).collect();
    let is_found = |time: &&f64| {
        let next = found.partition_point(|&middle| middle < *time - own.period / 2.0);
        found.get(next).is_some_and(|&middle| middle < *time + own.period / 2.0)
    };
    let middles = own.high_middles();
    middles.iter().filter(is_found).count() as f64 > 0.95 * middles.len().max(found.len()) as f64
}

/// Whether `symbols` have only a few kinds of run.
fn is_code(symbols: &Symbols) -> bool {
    let runs = || symbols.bits.chunk_by(|a, b| a == b);
    let mut counts = BTreeMap::<_, f64>::new();
    runs().for_each(|run| *counts.entry((run.len(), run[0])).or_default() += 1.0);
    let least = RARE * runs().count() as f64;
    counts.values().filter(|&&count| count > least).count() <= MOST_KINDS
}
