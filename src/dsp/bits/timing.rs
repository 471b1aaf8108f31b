//! The evidence that a reading's edges keep to a clock. Runs of any lengths fit some grid if they are few, and the
//! cycles of a note fit one if the first does.

use std::collections::BTreeMap;

use super::edges::find_edges;
use super::{Modulation, Packet, Symbols};
use crate::dsp::fourier::mean;

/// Runs of any length miss the nearest whole symbol by so much that a Gaussian of this deviation is as likely.
const CHANCE_MISS: f64 = 0.242;
/// Runs that miss by less than this are no better evidence.
const LEAST_MISS: f64 = 0.02;
/// Longer runs say more about a transmitter's drift than about its clock.
const LONGEST_RUN: usize = 64;
/// A remote has up to this many lengths of pulse and gap.
const MOST_KINDS: usize = 9;
/// A cycle has up to this many runs, and is a note once it has gone on for the second number of them.
const LONGEST_CYCLE: usize = 12;
const SHORTEST_NOTE: usize = 12;

/// A payload with more runs than this proves itself.
const LONGEST_PAYLOAD: usize = 32;
/// A beat nearly repeats within this many runs.
const LONGEST_BEAT: usize = 48;

#[derive(Clone, Copy)]
struct Run {
    /// In periods.
    length: f64,
    symbols: usize,
    is_high: bool,
}

impl Run {
    fn sign(&self) -> f64 {
        if self.is_high { 1.0 } else { -1.0 }
    }
}

/// Where the runs differ from those a cycle before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pattern {
    /// Nowhere, as in a test pattern.
    OneCycle,
    /// Only near the end, as in a short payload after its preamble.
    Payload,
    /// Here and there, as in a tune or a code with long runs of one digit.
    Stepped,
    /// All along, as in data or a frame that repeats.
    Busy,
}

impl Pattern {
    fn of(runs: &[Run]) -> Self {
        let changes = |runs: &[Run]| runs.windows(3).filter(|three| three[0].symbols != three[2].symbols).count();
        let head = &runs[..runs.len().saturating_sub(LONGEST_PAYLOAD).max(runs.len() / 2)];
        match (changes(runs), head.len() >= 2 * SHORTEST_NOTE && changes(head) <= head.len() / 100) {
            (all, true) if all >= changes(head) + 2 => Self::Payload,
            (all, _) if all <= runs.len() / 100 => Self::OneCycle,
            (all, _) if 3 * all > runs.len() => Self::Busy,
            _ => Self::Stepped,
        }
    }
}

#[derive(Debug)]
pub(super) struct Timing {
    pub runs: usize,
    /// The RMS distance of the runs from the grid, or from the others of their kind, in periods.
    pub miss: f64,
    /// The logarithm of how much likelier the runs outside notes are from a clock than by chance.
    pub evidence: f64,
    /// Whether a good part of the runs lie outside notes.
    pub is_varied: bool,
    /// Whether hardly any do, and there is no payload.
    pub is_cyclic: bool,
    pub pattern: Pattern,
    /// Whether they are varied but repeat a longer cycle, as they do where tones beat.
    pub is_repetitive: bool,
}

impl Timing {
    pub fn of(packet: &Packet, symbols: &Symbols) -> Self {
        let runs = runs(packet, symbols);
        let (count, pattern) = (runs.len(), Pattern::of(&runs));
        // A short reading may be all one note.
        let in_note = repeating(&runs, LONGEST_CYCLE, |lag| SHORTEST_NOTE.max(4 * lag).min((4 * count).div_ceil(5)));
        let marked: Vec<_> = runs.iter().copied().zip(in_note).collect();
        let stretches = || marked.split(|(_, in_note)| *in_note);
        let is_varied = 4 * stretches().map(<[_]>::len).sum::<usize>() > count;
        // Data after a long preamble is one stretch, but a tune has a few stray runs at each change of note.
        let longest = stretches().max_by_key(|stretch| stretch.len()).unwrap_or_default();
        let data: Vec<_> = if is_varied { stretches().flatten().collect() } else { longest.iter().collect() };
        let data: Vec<_> = data.into_iter().map(|(run, _)| *run).collect();
        let evidence = |(miss, free): (f64, f64)| free * (CHANCE_MISS / miss.hypot(LEAST_MISS)).ln();
        let in_beat = repeating(&runs, LONGEST_BEAT, |lag| SHORTEST_NOTE.max(5 * lag / 2));
        let is_beat = count >= LONGEST_BEAT && 6 * in_beat.iter().filter(|in_beat| !**in_beat).count() < count;
        Self {
            runs: count,
            miss: misses(&runs).map(|(miss, _)| miss).fold(CHANCE_MISS, f64::min),
            evidence: misses(&data).map(evidence).fold(0.0, f64::max),
            is_varied,
            is_cyclic: !is_varied && longest.len() < 6.min(count) && pattern != Pattern::Payload,
            pattern,
            is_repetitive: is_varied && is_beat,
        }
    }
}

fn runs(packet: &Packet, symbols: &Symbols) -> Vec<Run> {
    // Only OOK has edges at its ends.
    let margin = symbols.period * if symbols.modulation == Modulation::Ook { 0.6 } else { -0.5 };
    let mut edges = find_edges(&symbols.trace.map(|value| f64::from(value.re)));
    edges.retain(|edge| (packet.start - margin..packet.end + margin).contains(&edge.time));
    let before = |time: f64| symbols.instants.partition_point(|&instant| instant < time);
    let runs = edges.windows(2).map(|pair| Run {
        length: (pair[1].time - pair[0].time) / symbols.period,
        symbols: (before(pair[1].time) - before(pair[0].time)).max(1),
        is_high: pair[0].is_rising,
    });
    runs.collect()
}

/// Which runs are part of a cycle of up to `longest` runs that goes on for `least(its runs)`, even if its pitch glides.
fn repeating(runs: &[Run], longest: usize, least: impl Fn(usize) -> usize) -> Vec<bool> {
    let mut repeats_at = vec![false; runs.len()];
    for lag in (2..=longest.min(runs.len() / 4)).step_by(2) {
        let is_repeat = |(a, b): (&Run, &Run)| (a.length - b.length).abs() < (0.12 * b.length).max(0.35);
        let repeats: Vec<_> = runs.iter().zip(&runs[lag..]).map(is_repeat).collect();
        let (least, mut start) = (least(lag), 0);
        for alike in repeats.chunk_by(|a, b| a == b) {
            if alike[0] && alike.len() + lag >= least {
                repeats_at[start..start + alike.len() + lag].fill(true);
            }
            start += alike.len();
        }
    }
    repeats_at
}

/// How far `runs` lie from the grid, and from the others of their kind, as a remote's pulses need not be multiples of
/// one length. Each comes with the number of runs that were free to miss.
fn misses(runs: &[Run]) -> impl Iterator<Item = (f64, f64)> {
    let runs: Vec<_> = runs.iter().copied().filter(|run| run.symbols <= LONGEST_RUN).collect();
    let (period, bias) = grid(&runs);
    let mut kinds = BTreeMap::<_, Vec<f64>>::new();
    runs.iter().for_each(|run| kinds.entry((run.symbols, run.is_high)).or_default().push(run.length));
    let kinds: BTreeMap<_, _> = kinds.into_iter().map(|(kind, lengths)| (kind, mean(lengths))).collect();

    let on_grid = worse_side(&runs, |run| run.symbols as f64 * period + run.sign() * bias, |_| 1);
    let kinds_of = |is_high: bool| kinds.keys().filter(|kind| kind.1 == is_high).count();
    let alike = worse_side(&runs, |run| kinds[&(run.symbols, run.is_high)], kinds_of);
    on_grid.into_iter().chain(alike.filter(|_| kinds.len() <= MOST_KINDS))
}

/// The period and the widening of high runs that fit best.
fn grid(runs: &[Run]) -> (f64, f64) {
    let sum = |term: fn(&Run, f64) -> f64| runs.iter().map(|run| term(run, run.symbols as f64)).sum::<f64>();
    let (nn, ns, ss) = (sum(|_, n| n * n), sum(|run, n| n * run.sign()), sum(|_, _| 1.0) + 1e-6);
    let (nl, sl) = (sum(|run, n| n * run.length), sum(|run, _| run.sign() * run.length));
    let bias = (nn * sl - ns * nl) / (nn * ss - ns * ns);
    ((nl - ns * bias) / nn, bias)
}

/// The RMS distance of the high or the low runs from their `expected` lengths, whichever is more, and twice the lesser
/// count of those that were not `fitted`. Clicks are all as long as each other, so one side alone proves nothing.
fn worse_side(runs: &[Run], expected: impl Fn(&Run) -> f64, fitted: impl Fn(bool) -> usize) -> Option<(f64, f64)> {
    let [low, high] = [false, true].map(|is_high| {
        let own = || runs.iter().filter(|run| run.is_high == is_high);
        let free = own().count() as f64 - fitted(is_high) as f64;
        let squares: f64 = own().map(|run| (run.length - expected(run)).powi(2)).sum();
        ((squares / free).sqrt(), free)
    });
    Some((low.0.max(high.0), 2.0 * low.1.min(high.1))).filter(|(_, free)| *free > 0.0)
}
