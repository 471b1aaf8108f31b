//! The lowest level stretch of an averaged spectrum, which is its noise floor.
//!
//! Medians only decide which bins count. The floor is the mean of those bins, so few averages do not bias it.

use std::ops::Range;

use super::Distribution;
use super::distribution::bins_in;
use super::frames::{noise_reach, widened};
use super::runs::runs;
use crate::dsp::axis::Band;
use crate::dsp::fourier::{mean, quantile};
use crate::dsp::level::decibels;

/// Bins are joined into *cells* of about this many independent values.
const CELL_VALUES: f64 = 400.0;
const CELLS: [usize; 2] = [64, 1024];
/// A cell needs this many bins for their median to show which are spurs.
const FEWEST_FOR_SPURS: usize = 64;
const SPUR_REACH: usize = 3;
/// A floor may ripple by this many decibels to each side.
const RIPPLE: f64 = 0.3;
/// A receiver's filter may roll off in this share of the span, at each end.
const ROLL_OFF: f64 = 0.25;
/// The shares of the band that make a floor: between signals, outside them all, and wherever it lies.
const LEAST_BETWEEN: f64 = 0.015;
const LEAST_OUTSIDE: f64 = 0.06;
const AMPLE: f64 = 0.25;
/// A roll-off has cells at the same level on both sides, so a floor outside the signals needs this many in a row.
const FEWEST_OUTSIDE: usize = 3;
/// Edges are a filter's stop band if they lie so many decibels under a level that has this share of the band. The
/// first is for a level with signals on it.
const STOP_BANDS: [(f64, f64); 2] = [(35.0, 0.4), (50.0, 0.7)];

/// The mean power of some frames.
pub struct Averaged {
    pub powers: Distribution,
    pub frames: f64,
    /// The bins of one frame that hold one independent value of noise.
    pub correlated_bins: f64,
}

pub(super) struct Floor {
    /// Power in one hertz, relative to full scale.
    pub density: f64,
    /// Its standard deviation, as a share of it.
    pub error: f64,
    pub bins: Vec<usize>,
}

impl Averaged {
    /// The bins of `band`, without DC and Nyquist of real input, which hold half as much.
    pub(super) fn bins_in(&self, band: Band) -> Range<usize> {
        let (bins, edge) = (bins_in(&self.powers.bins, band), usize::from(!self.powers.bins.complex));
        bins.start.max(edge)..bins.end.min(self.powers.values.len() - edge)
    }

    pub(super) fn independent_values(&self, bins: usize) -> f64 {
        self.frames * (bins as f64 / self.correlated_bins).max(1.0)
    }

    pub(super) fn floor(&self, band: Band) -> Option<Floor> {
        let (bins, values) = (Some(self.bins_in(band)).filter(|bins| bins.len() >= 8)?, &self.powers.values);
        let count = (self.independent_values(bins.len()) / CELL_VALUES) as usize;
        let count = count.clamp(CELLS[0], CELLS[1]).min(bins.len());
        let edge = |cell: usize| bins.start + cell * bins.len() / count;
        let cells: Vec<_> = (0..count).map(|cell| self.without_spurs(edge(cell)..edge(cell + 1))).collect();
        let powers: Vec<_> = cells.iter().map(|bins| mean(bins.iter().map(|&bin| values[bin]))).collect();
        let levels: Vec<_> = powers.iter().copied().map(decibels).collect();
        let deviation = 4.34 / self.independent_values(bins.len() / count).sqrt();

        let middles: Vec<_> = (0..count).map(|cell| self.powers.bins.frequency(edge(cell))).collect();
        let half = RIPPLE.max(2.8 * deviation);
        let body = self.body(&levels, &middles, half);
        let usual = quantile(powers.iter().copied(), 0.5);
        let least = noise_reach(self.frames, 6.0).max(4.0);
        let is_signal = |bin: usize| {
            let from_dc = (self.powers.bins.frequency(bin) - self.powers.bins.center) / self.powers.bins.spacing();
            from_dc.abs() > 8.0 && values[bin] > least * usual
        };
        let has_signals = (edge(body.start)..edge(body.end)).any(is_signal);
        let level = lowest_level(&levels, half, &body, has_signals);

        // A cell beside a signal holds a little of its skirt.
        let members: Vec<_> = (0..count).filter(|&cell| (levels[cell] - level).abs() <= half).collect();
        let is_near_signal = widened(&levels.iter().map(|&at| at > level + 2.0 * half).collect::<Vec<_>>(), 1);
        let clear: Vec<_> = members.iter().copied().filter(|&cell| !is_near_signal[cell]).collect();
        let members = if 4 * clear.len() >= members.len() { clear } else { members };
        let bins: Vec<_> = members.into_iter().flat_map(|cell| cells[cell].iter().copied()).collect();
        let density = mean(bins.iter().map(|&bin| values[bin])) / self.powers.bins.spacing();
        (density > 0.0).then(|| Floor { density, error: self.independent_values(bins.len()).powf(-0.5), bins })
    }

    fn without_spurs(&self, cell: Range<usize>) -> Vec<usize> {
        let values = &self.powers.values[cell.clone()];
        if values.len() < FEWEST_FOR_SPURS {
            return cell.collect();
        }
        let most = 1.3 * noise_reach(self.frames, 4.5) / noise_reach(self.frames, 0.0);
        let most = most * quantile(values.iter().copied(), 0.5);
        let is_spur = widened(&values.iter().map(|&value| value > most).collect::<Vec<_>>(), SPUR_REACH);
        let clear: Vec<_> = cell.clone().zip(is_spur).filter(|(_, is_spur)| !is_spur).map(|(bin, _)| bin).collect();
        if 4 * clear.len() >= cell.len() { clear } else { cell.collect() }
    }

    /// The cells that no roll-off can explain: from the first wide part that reaches the median to the last.
    fn body(&self, levels: &[f64], frequencies: &[f64], half: f64) -> Range<usize> {
        let (span, median) = (self.powers.bins.span(), quantile(levels.iter().copied(), 0.5));
        let mut parts = runs(levels.iter().map(|&level| level >= median - half));
        parts.retain(|part| 50 * part.len() >= levels.len());
        let first = parts.first().filter(|_| self.powers.bins.complex).map_or(0, |part| part.start);
        let last = parts.last().map_or(levels.len(), |part| part.end);
        let below = |share: f64| frequencies.partition_point(|&at| at < span.low + share * span.width());
        first.min(below(ROLL_OFF))..last.max(below(1.0 - ROLL_OFF))
    }
}

/// The lowest level that enough cells are within `half` of, and that is not a slope or a roll-off. Else the median.
fn lowest_level(levels: &[f64], half: f64, body: &Range<usize>, has_signals: bool) -> f64 {
    let mut sorted = levels.to_vec();
    sorted.sort_by(f64::total_cmp);
    let (median, all) = (sorted[sorted.len() / 2], sorted.len() as f64);
    let near = |level: f64, by: f64| {
        sorted.partition_point(|&at| at < level - by)..sorted.partition_point(|&at| at <= level + by)
    };
    // Stepping to the mean of the levels nearby ends where they are densest.
    let powers: Vec<_> = sorted.iter().map(|level| 10_f64.powf(level / 10.0)).collect();
    let step = |&level: &f64| {
        let next = decibels(mean(powers[near(level, half)].iter().copied()));
        ((next - level).abs() > 1e-3).then_some(next)
    };
    let settled = |start: f64| std::iter::successors(Some(start), step).take(100).last().unwrap_or(start);
    let is_floor = |level: &f64| {
        let count = near(*level, half).len() as f64;
        let between = levels[body.clone()].iter().filter(|&at| (at - level).abs() <= half).count() as f64;
        let is_level = count >= 0.4 * near(*level, 4.0 * half).len() as f64;
        if between >= (LEAST_BETWEEN * all).max(2.0) && (is_level || between >= AMPLE * all) {
            return true;
        }
        let outside = levels[..body.start].iter().chain(&levels[body.end..]);
        let on_the_way = outside.filter(|&&at| at < level + 6.0).count() as f64;
        let (depth, share) = STOP_BANDS[usize::from(!has_signals)];
        let is_stop_band = median - level > depth && near(median, 2.0 * half).len() as f64 > share * all;
        let is_wide =
            runs(levels.iter().map(|at| (at - level).abs() <= half)).iter().any(|run| run.len() >= FEWEST_OUTSIDE);
        !is_stop_band
            && is_wide
            && (count >= AMPLE * all || (count >= LEAST_OUTSIDE * all && count >= 0.5 * on_the_way))
    };
    let mut starts = sorted[..=sorted.len() / 2].to_vec();
    starts.dedup_by(|later, earlier| *later < *earlier + half / 2.0);
    starts.into_iter().map(settled).find(is_floor).unwrap_or(median)
}
