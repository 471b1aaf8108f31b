//! Whether a reading is data. Speech, music and calls all slice into clean symbols now and then, so
//! the less a reading's timing proves, the more exactly the signal must be what its bits say.

use num_complex::Complex64;

use super::analogue::{glides, has_notes, is_phase_code, is_speech, is_swing};
use super::chords::{is_chord, is_foretold};
use super::lookalikes::is_other_kind;
use super::purity::{Impurity, MOST_LEAK, has_pauses};
use super::timing::{Pattern, Timing};
use super::{Modulation, Packet, Symbols};
use crate::dsp::axis::Band;

/// The evidence of a clock that needs nothing more, that needs only one carrier, and that counts at all.
const CERTAIN: f64 = 60.0;
const STRONG: f64 = 25.0;
const FAIR: f64 = 10.0;
/// The limits of an `Impurity`.
const MOST_RIPPLE: f64 = 0.05;
const MOST_SCATTER: f64 = 0.03;
const MOST_HOP: f64 = 1.5;
/// A remote's code may be all one digit, but has fewer runs than this.
pub(super) const LONGEST_CODE: usize = 150;

/// A region that has been cut out.
pub(super) struct Signal<'a> {
    pub samples: &'a [Complex64],
    /// The same with any steady carrier left in.
    pub original: &'a [Complex64],
    pub band: Band,
    /// The power of the noise in a sample, or 0 if it is unknown.
    pub noise: f64,
    /// The source's samples for each of these.
    pub step: f64,
    pub is_real: bool,
}

pub(super) fn is_data(packet: &Packet, signal: &Signal) -> bool {
    let (Some(symbols), samples) = (&packet.symbols, signal.samples) else { return false };
    let timing = Timing::of(packet, symbols);
    let is_plain_cycle = timing.is_cyclic && timing.pattern != Pattern::Busy && symbols.modulation != Modulation::Qpsk;
    // A carrier that only dips now and then is easy to foretell, whatever its dips say.
    let is_held = symbols.modulation == Modulation::Ook
        && timing.evidence > CERTAIN
        && 4 * symbols.bits.iter().filter(|bit| **bit).count() > 3 * symbols.bits.len();
    let is_tone = || {
        // Sound that only repeats is far more often a note than a test pattern.
        let is_alias = || symbols.period * signal.step < 5.0 && is_foretold(symbols);
        signal.is_real && (timing.is_cyclic || timing.is_repetitive || is_alias())
            || is_plain_cycle && glides(packet, symbols, samples)
            || has_notes(packet, samples)
            || !is_held && is_chord(packet, symbols, samples)
    };
    is_proven(packet, symbols, &timing, signal)
        && !(is_tone()
            || is_speech(packet)
            || is_swing(packet, samples)
            || is_phase_code(packet, samples, signal.original)
            || is_other_kind(packet, samples, signal.band, signal.noise))
}

fn is_proven(packet: &Packet, symbols: &Symbols, timing: &Timing, signal: &Signal) -> bool {
    let &Timing { runs, evidence, miss, pattern, is_repetitive, .. } = timing;
    let &Signal { samples, noise, step, .. } = signal;
    let impurity = || Impurity::of(packet, symbols, samples, noise);
    // Noise moves the edges, and so do the samples. A matched filter leaves PSK's symbols clear, but not its edges.
    let blur = (noise / (packet.power * symbols.period)).sqrt().hypot(0.4 / (symbols.period * step));
    let blur = blur.hypot(if symbols.modulation.is_psk() { 0.09 } else { 0.0 });
    if evidence > STRONG && !is_repetitive && miss < blur.hypot(0.16).min(0.2) {
        // The turns of PSK keep to a clock too, but what passes for their tone holds little of the power.
        let may_be_turns = symbols.modulation == Modulation::Fsk && !signal.is_real;
        return evidence > CERTAIN && !may_be_turns
            || matches!(impurity(), Impurity { ripple: ..0.25, hop: ..MOST_HOP, .. });
    }
    let is_open = has_open_eye(timing, symbols);
    if is_open && symbols.modulation.is_psk() {
        return runs >= 24 || has_pauses(packet, symbols.period, samples, noise);
    }
    // A bare carrier may come before or after FSK or PSK.
    let may_lead = evidence > FAIR && symbols.modulation != Modulation::Ook;
    let is_pure = || {
        // A cheap transmitter leaks and overshoots, but a code that changes on an exact grid is no note.
        let is_code = pattern != Pattern::OneCycle
            && (16..LONGEST_CODE).contains(&runs)
            && evidence > 3.0
            && miss < blur.hypot(0.04);
        let slack = if is_code && !is_repetitive { 5.0 } else { 1.0 };
        let Impurity { leak, ripple, scatter, hop } = impurity();
        leak < slack * MOST_LEAK && ripple < slack * MOST_RIPPLE && scatter < slack * MOST_SCATTER && hop < MOST_HOP
    };
    // Nothing but keying turns a bare carrier over, so a few turns are enough.
    let turns_over =
        symbols.modulation.is_psk() && runs < 9 && (runs + 3..3 * (runs + 2)).contains(&symbols.soft.len());
    // A bare carrier that is disturbed now and then is mostly long runs.
    let is_busy = may_lead || symbols.soft.len() < 6 * (runs + 2);
    (keeps_time(timing, blur) && is_busy || is_open || turns_over)
        && (may_lead || has_pauses(packet, symbols.period, samples, noise))
        && is_pure()
}

/// Whether the edges are as exact as they must be with so little evidence. `blur` is how far they move in any case.
fn keeps_time(&Timing { runs, miss, evidence, pattern, .. }: &Timing, blur: f64) -> bool {
    // A short packet in noise has few edges, and by chance they may all be further astray than usual.
    let is_blurred = pattern == Pattern::Busy && runs >= 14 && evidence > 4.0 && miss < (1.5 * blur).min(0.185);
    is_blurred
        || miss
            < match (evidence, runs) {
                (FAIR.., _) => blur.hypot(0.125).min(0.16),
                (_, 16..LONGEST_CODE) => blur.hypot(0.08).min(0.12),
                (_, LONGEST_CODE..) if pattern != Pattern::Stepped => blur.hypot(0.04).min(0.12),
                (3.0.., 7..16) => blur.hypot(0.03),
                _ => 0.0,
            }
}

/// Whether many changes leave the middles of the symbols clear. That proves a clock where the edges are astray, as they
/// are in shaped PSK, and in FSK whose phase jumps.
fn has_open_eye(timing: &Timing, symbols: &Symbols) -> bool {
    let (fewest, least_score) = match symbols.modulation {
        Modulation::Ook => return false,
        Modulation::Fsk => (50, 1.8),
        Modulation::Bpsk | Modulation::Qpsk => (9, 1.0),
    };
    let is_data = timing.is_varied && !timing.is_repetitive && timing.runs >= fewest.max(symbols.soft.len() / 4);
    is_data && symbols.score > least_score * timing.runs as f64
}
