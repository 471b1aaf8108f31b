//! How well soft symbols keep to their levels, and so how likely a reading is to be right.

use std::ops::Range;

use num_complex::Complex64;

use super::clues::Clues;
use super::grid::Fit;
use super::wave::{Sums, Trace};
use super::{Modulation, PAUSE, Packet, Symbols};
use crate::dsp::fourier::quantile;

/// Noise that is sliced on a grid fitted to it has an opening of up to about this.
const CHANCE: f64 = 4.0;
/// An eye that is more open than this is no more likely to be right.
const WIDE_OPEN: f64 = 100.0;
const LEAST_OPENING: f64 = 5.5;
const LEAST_SCORE: f64 = 13.0;

/// A reading with this score is so sure that finer filters need not be tried.
pub(super) const SURE: f64 = 80.0;

/// The square of the levels over the variance about them. Each part that carries a bit has levels of either sign.
pub(super) fn opening(soft: &[Complex64], modulation: Modulation) -> f64 {
    let count = soft.len() as f64;
    if matches!(modulation, Modulation::Ook | Modulation::Fsk) {
        // A level that overshoots is no nearer to a wrong bit.
        let size = |symbol: &Complex64| symbol.re.abs().min(1.4);
        let level = soft.iter().map(size).sum::<f64>() / count;
        return level * level / (soft.iter().map(|symbol| (size(symbol) - level).powi(2)).sum::<f64>() / count + 1e-9);
    }
    let decided = |symbol: &Complex64| nearest(*symbol, modulation);
    let level = soft.iter().map(|symbol| (symbol / decided(symbol)).re).sum::<f64>() / count;
    let error = soft.iter().map(|symbol| (symbol - decided(symbol) * level).norm_sqr()).sum::<f64>() / count;
    // A real signal has all its error in one part.
    let along = soft.iter().map(|symbol| (symbol.re.abs() - level).powi(2)).sum::<f64>() / count;
    level * level / (along.max(error / 2.0) + 1e-9)
}

/// The point of the constellation that `symbol` stands for.
pub(super) fn nearest(symbol: Complex64, modulation: Modulation) -> Complex64 {
    Complex64::new(symbol.re.signum(), if modulation == Modulation::Qpsk { symbol.im.signum() } else { 0.0 })
}

/// Symbols that may be a packet.
pub(super) struct Reading {
    pub modulation: Modulation,
    pub fit: Fit,
    pub instants: Vec<f64>,
    pub soft: Vec<Complex64>,
}

impl Reading {
    pub fn opening(&self) -> f64 {
        opening(&self.soft, self.modulation)
    }

    pub fn keep(&mut self, symbols: Range<usize>) {
        (self.instants, self.soft) = (self.instants[symbols.clone()].to_vec(), self.soft[symbols].to_vec());
    }

    pub fn period(&self) -> f64 {
        match self.instants[..] {
            [first, .., last] => (last - first) / (self.instants.len() - 1) as f64,
            _ => self.fit.period,
        }
    }

    pub fn times(&self) -> Range<f64> {
        self.instants[0] - self.period() / 2.0..self.instants[self.instants.len() - 1] + self.period() / 2.0
    }

    /// The evidence that these are symbols. `wave` is what a filter of length `scale` gave, before any smoothing.
    /// `None` if chance could give as much.
    pub fn score(&self, wave: impl Fn(f64) -> Complex64, scale: f64, clues: &Clues) -> Option<f64> {
        let is_same = |a: &Complex64, b: &Complex64| nearest(*a, self.modulation) == nearest(*b, self.modulation);
        let runs: Vec<_> = self.soft.chunk_by(is_same).map(|run| run.len() as f64).collect();
        let is_told = clues.period.is_some() && clues.modulation.is_some();
        // Smoothed noise can look like a few symbols, and a beat like many that alternate, but neither is flat within them.
        let repeats = |soft: &[Complex64]| soft.windows(2).filter(|pair| is_same(&pair[0], &pair[1])).count();
        // Data at the end is enough, however long its preamble.
        let has_payload = self.soft.last_chunk::<24>().is_some_and(|last| repeats(last) >= 2);
        let is_beat = 30 * repeats(&self.soft) < runs.len() && !has_payload;
        let is_short = (runs.len() < 10 || is_beat) && !is_told;
        if runs.len() < if is_told { 2 } else { 4 } || scale > if is_short { 0.45 } else { 1.2 } * self.fit.period {
            return None;
        }
        let mut opening = self.opening();
        if is_short {
            let across = self
                .instants
                .iter()
                .flat_map(|time| [-0.32, 0.0, 0.32].map(|part| wave(time + part * self.fit.period)));
            opening = opening.min(self::opening(&across.collect::<Vec<_>>(), self.modulation));
        }
        if opening < if is_short { 2.2 } else { 1.0 } * LEAST_OPENING {
            return None;
        }
        // A grid finer than the symbols fits too, but has few runs of one.
        let fineness = if clues.period.is_some() { 1.0 } else { quantile(runs.iter().copied(), 0.07) };
        let each = (opening.min(WIDE_OPEN) / CHANCE).ln()
            - self.fit.cost()
            - 1.6
            - 0.5 * fineness.ln()
            - 0.35 * (quantile(runs.iter().copied(), 0.75) / 2.0).clamp(1.0, 3.0).ln();
        Some(runs.len() as f64 * each).filter(|&score| score >= if is_told { 0.4 } else { 1.0 } * LEAST_SCORE)
    }

    /// `spread` is the distance between FSK's tones.
    pub fn into_packet(self, trace: Trace, (frequency, spread): (f64, f64), power: f64, score: f64) -> Packet {
        let (Range { start, end }, period, Self { modulation, instants, .. }) = (self.times(), self.period(), self);
        let trace = trace.part(start - 2.0 * period..end + 2.0 * period);
        let soft = trace.sample(instants.iter().copied());
        let symbols = Symbols { modulation, period, bits: modulation.decide(&soft, 0.0), instants, soft, trace, score };
        Packet { start, end, frequency, width: spread + 1.0 / period, power, symbols: Some(symbols) }
    }
}

/// The longest stretch of symbols that are on, by their `amplitudes`. A dip that is less than a pause does not end it.
pub(super) fn carrier_span(amplitudes: &[f64]) -> Range<usize> {
    let level = quantile(amplitudes.iter().copied(), 0.6);
    // The stretch in which the amplitudes most exceed half the level.
    let (mut best, mut best_sum, mut start, mut sum) = (0..0, 0.0, 0, 0.0);
    let mut peak = 0.0_f64;
    for (index, amplitude) in amplitudes.iter().enumerate() {
        sum += amplitude.min(level) - 0.52 * level;
        peak = peak.max(sum);
        // Noise leaves each symbol of a pause some 0.35 of the level under the threshold.
        let is_pause = peak - sum > 0.35 * level * (PAUSE - 1.0)
            && index >= PAUSE as usize
            && amplitudes[index + 2 - PAUSE as usize..=index].iter().all(|&amplitude| amplitude < 0.6 * level);
        if sum <= 0.0 || is_pause {
            peak = 0.0;
            (start, sum) = (index + 1, 0.0);
        } else if sum > best_sum {
            (best, best_sum) = (start..index + 1, sum);
        }
    }
    let reversed: Vec<_> = amplitudes.iter().rev().copied().collect();
    let before = faded_end(&reversed, amplitudes.len() - best.end..amplitudes.len() - best.start, level);
    amplitudes.len() - before..faded_end(amplitudes, best, level)
}

/// Where the symbols that are `on` end, if a carrier that has faded from its usual `level` goes on beyond them.
fn faded_end(amplitudes: &[f64], mut on: Range<usize>, level: f64) -> usize {
    const NEAR: usize = 16;
    while on.len() >= 2 * NEAR {
        let own = quantile(amplitudes[on.end - NEAR..on.end].iter().copied(), 0.5);
        let (mut sum, mut best) = (0.0, (0.0, 0));
        for (index, amplitude) in amplitudes[on.end..].iter().take(PAUSE as usize).enumerate() {
            sum += amplitude.min(own) - 0.55 * own;
            best = if sum > best.0 { (sum, index + 1) } else { best };
        }
        if own > 0.8 * level || best.1 == 0 {
            break;
        }
        on.end += best.1;
    }
    on.end
}

/// The share of `amplitudes` that are near the mean of those about them. Noise has about a half.
pub(super) fn evenness(amplitudes: &[f64]) -> f64 {
    let sums = Sums::new(amplitudes.iter().copied());
    let is_near = |(index, amplitude): &(usize, &f64)| (*amplitude / sums.mean(*index as f64, 49.0) - 1.0).abs() < 0.38;
    amplitudes.iter().enumerate().filter(is_near).count() as f64 / amplitudes.len() as f64
}
