//! Tells the four modulations from others that slice into clean symbols too: more tones or phases, QAM and chirps.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::eye::{SURE, nearest};
use super::wave::Sums;
use super::{Modulation, Packet, Symbols, fsk};
use crate::dsp::axis::Band;
use crate::dsp::fourier::{mean, quantile, widen};

/// A spread is not judged from fewer symbols than this.
const FEWEST: usize = 16;

/// Whether the signal does more than the bits of `packet` say. The `samples` hold `band`, and each has the power
/// `noise`, which is 0 if that is unknown.
pub(super) fn is_other_kind(packet: &Packet, samples: &[Complex64], band: Band, noise: f64) -> bool {
    packet.symbols.iter().any(|symbols| {
        let sums = &Sums::mixed(samples, packet.frequency);
        match symbols.modulation {
            Modulation::Ook => {
                has_keyed_phase(packet, symbols, sums, noise)
                    || has_more_levels(packet, symbols, samples)
                    || crosses(band, symbols, samples)
            }
            Modulation::Fsk => has_more_tones(packet, symbols, sums, noise) || is_chirp(packet, symbols, sums),
            Modulation::Bpsk | Modulation::Qpsk => has_more_phases(symbols) || has_eighth_turns(symbols),
        }
    })
}

/// Each run of equal bits: its bit, its start and its length.
fn runs(symbols: &Symbols) -> impl Iterator<Item = (bool, f64, f64)> {
    symbols.bits.chunk_by(|a, b| a == b).scan(0, |next, run| {
        let start = symbols.instants[*next] - symbols.period / 2.0;
        *next += run.len();
        Some((run[0], start, run.len() as f64 * symbols.period))
    })
}

/// Whether the pauses are only the dips of a phase that is keyed, as in 8PSK and QAM. True OOK keeps its phase, or else
/// is quiet between its pulses.
fn has_keyed_phase(packet: &Packet, symbols: &Symbols, sums: &Sums<Complex64>, noise: f64) -> bool {
    let (length, bits) = (symbols.period / 2.0, &symbols.bits);
    let points: Vec<_> = symbols.instants.iter().map(|&time| sums.mean(time, length)).collect();
    // How often `pattern` occurs, and the mean turn from its first symbol to its last, which is 1 in size if all agree.
    let turn = |pattern: &[bool]| {
        let places = (0..bits.len()).filter(|&place| bits[place..].starts_with(pattern));
        let turns: Vec<_> = places.map(|place| points[place + pattern.len() - 1] * points[place].conj()).collect();
        (turns.len(), turns.iter().sum::<Complex64>() / turns.iter().map(|turn| turn.norm()).sum::<f64>())
    };
    let ((held, within), (dips, across)) = (turn(&[true, true]), turn(&[true, false, true]));
    let pauses = || points.iter().zip(bits).filter(|(_, is_on)| !**is_on).map(|(point, _)| point.norm_sqr());
    let is_loud = quantile(pauses(), 0.5) - noise / length > 0.02 * packet.power;
    let turns_over = dips >= FEWEST.max(4 * pauses().count() / 5) && (across * within.conj().powi(2)).re < -0.3;
    held >= FEWEST.max(points.len() / 4) && (is_loud && within.norm() < 0.94 || turns_over)
}

/// Whether the pulses sweep evenly through an edge of `band`, and so are a slice of something wider. A transmitter's own
/// chirp lies within the band, or slows as it settles.
fn crosses(band: Band, symbols: &Symbols, samples: &[Complex64]) -> bool {
    let turns = Sums::new(samples.windows(2).map(|pair| pair[1] * pair[0].conj()));
    let pulses: Vec<_> = runs(symbols).filter(|(is_on, ..)| *is_on).collect();
    let [early, middle, late] = [0.1, 0.5, 0.9].map(|part| {
        let frequencies =
            pulses.iter().map(|(_, start, length)| turns.mean(start + part * length, 0.15 * length).arg());
        (quantile(frequencies, 0.5) / TAU - band.middle()) / band.width()
    });
    let sweep = (late - early).abs();
    early.abs().max(late.abs()) > 0.3 && sweep > 0.2 && (middle - early.midpoint(late)).abs() < 0.15 * sweep
}

/// The RMS difference in `value` between symbols that have the same bit and the same neighbours, or 0 if they are few.
/// Each is compared with the last of its kind, so a drift does not count.
fn scatter(symbols: &Symbols, value: impl Fn(f64) -> f64) -> f64 {
    let (mut last, mut squares) = ([None; 8], Vec::new());
    for (three, &time) in symbols.bits.windows(3).zip(&symbols.instants[1..]) {
        let (kind, value) = (three.iter().fold(0, |kind, &bit| 2 * kind + usize::from(bit)), value(time));
        squares.extend(last[kind].replace(value).map(|last: f64| (value - last).powi(2) / 2.0));
    }
    if squares.len() >= FEWEST { mean(squares).sqrt() } else { 0.0 }
}

/// Whether the amplitude scatters more than the noise explains, as it does if there are more levels, or if the pulses are
/// too short for the samples.
fn has_more_levels(packet: &Packet, symbols: &Symbols, samples: &[Complex64]) -> bool {
    let sizes = Sums::new(samples.iter().map(|sample| sample.norm_sqr().sqrt()));
    let size = |time: f64| sizes.mean(time, symbols.period / 2.0);
    let pauses = symbols.instants.iter().zip(&symbols.bits).filter(|(_, is_on)| !**is_on);
    // The pauses hold at least the noise.
    let chance = quantile(pauses.map(|(&time, _)| size(time)), 0.3);
    let most = if symbols.score < SURE { 0.12 } else { 0.18 };
    scatter(symbols, size) > (most * packet.power.sqrt()).hypot(chance)
}

/// Whether the frequency scatters more than the noise explains.
fn has_more_tones(packet: &Packet, symbols: &Symbols, sums: &Sums<Complex64>, noise: f64) -> bool {
    let (scale, span) = ((0.3 * symbols.period).min(0.5 / packet.width), 0.4 * symbols.period);
    let wave = fsk::discriminate(sums, scale).smoothed(span);
    // Noise moves the amplitude as much as the phase, which tells its size where the floor is unknown.
    let seen = scatter(symbols, |time| sums.mean(time, 0.7 * scale).norm());
    let wobble = if noise > 0.0 { seen.min((2.0 * noise / scale).sqrt()) } else { seen };
    let (deviation, chance) =
        ((packet.width - 1.0 / symbols.period) / 2.0, wobble / packet.power.sqrt() / (TAU * span));
    scatter(symbols, |time| wave.at(time)) > (0.35 * deviation).hypot(1.5 * chance)
}

/// Whether the frequency climbs, or falls, nearly all the time. That of FSK mostly stays, and goes up as often as down.
fn is_chirp(packet: &Packet, symbols: &Symbols, sums: &Sums<Complex64>) -> bool {
    let lengths = || runs(symbols).map(|(.., length)| length);
    let lag = 0.25 * lengths().map(|length| length * length).sum::<f64>() / lengths().sum::<f64>();
    let wave = fsk::discriminate(sums, (lag / 2.0).min(0.5 / packet.width)).smoothed(lag / 2.0);
    let steps =
        wave.indices(packet.start..packet.end - lag).map(|index| wave.at(wave.time(index) + lag) - wave.values[index]);
    let climb = quantile(steps, 0.5) / (packet.width - 1.0 / symbols.period);
    climb.abs() > 0.08
}

/// Whether the points jump about round the circle further than across it. Noise spreads them alike, and a carrier's
/// own phase moves slowly.
fn has_more_phases(symbols: &Symbols) -> bool {
    let turned = symbols.soft.iter().map(|&soft| widen(soft) / nearest(widen(soft), symbols.modulation));
    let logarithms: Vec<_> = turned.map(Complex64::ln).collect();
    let [across, round] = [|step: Complex64| step.re, |step: Complex64| step.im]
        .map(|part| mean(logarithms.windows(2).map(|pair| part(pair[1] - pair[0]).powi(2) / 2.0)).sqrt());
    logarithms.len() >= FEWEST && round > 0.25_f64.hypot(1.3 * across)
}

/// Whether QPSK dips further in a turn to one side than to the other. π/4 QPSK does, as its turns are an eighth and
/// three eighths. It is otherwise just like QPSK on a carrier an eighth of its rate away.
fn has_eighth_turns(symbols: &Symbols) -> bool {
    let point = |index: usize| nearest(widen(symbols.soft[index]), symbols.modulation);
    let [left, right] = [1.0, -1.0].map(|side| {
        let turns = (1..symbols.soft.len()).filter(|&index| side * (point(index) / point(index - 1)).im > 0.5);
        let between = symbols.trace.sample(turns.map(|index| symbols.instants[index] - symbols.period / 2.0));
        let sizes = || between.iter().map(|point| f64::from(point.norm()));
        let (size, count) = (mean(sizes()), between.len());
        (count >= FEWEST / 2).then(|| (size, mean(sizes().map(|each| (each - size).powi(2))) / (count - 1) as f64))
    });
    left.zip(right).is_some_and(|((left, left_variance), (right, right_variance))| {
        // A short packet leans to one side by chance.
        left.min(right) < 0.77 * left.max(right) && (left - right).abs() > 5.5 * (left_variance + right_variance).sqrt()
    })
}
