//! Phase-shift keying. Raising the signal to the second or fourth power leaves its carrier, which is then taken out.

use std::f64::consts::{FRAC_PI_4, PI, TAU};
use std::ops::Range;

use num_complex::Complex64;

use super::baseband::Spectrum;
use super::clock::{Clock, fit_steady};
use super::clues::Clues;
use super::edges::{Edge, Polyline, find_edges};
use super::eye::{Reading, SURE, carrier_span, evenness, nearest, opening};
use super::fading::unfaded;
use super::grid::runs;
use super::wave::{Sums, Trace, Wave};
use super::{Modulation, Packet};
use crate::dsp::fourier::{mean, rotations};

/// The carrier's phase is the mean over this many symbols.
const CARRIER_SYMBOLS: f64 = 48.0;
const FEWEST_CARRIER_SYMBOLS: f64 = 8.0;
/// The roll-off of the filter for shaped symbols. Others from 0.2 to 0.5 lose little by it.
const ROLL_OFF: f64 = 0.35;

pub(super) fn phases(modulation: Modulation) -> f64 {
    2.0 * modulation.bits_per_symbol() as f64
}

/// `value` with its modulation taken off, and the square of its size.
pub(super) fn stripped(value: Complex64, modulation: Modulation) -> Complex64 {
    let square = value * value;
    if modulation == Modulation::Qpsk { square * square / (value.norm_sqr() + 1e-300) } else { square }
}

/// Takes the carrier out, and scales the levels to -1 and 1. Also returns the carrier's frequency. `None` if less
/// than `least_share` of the power keeps to its phase.
fn corrected(
    wave: &Wave<Complex64>,
    modulation: Modulation,
    scale: f64,
    least_share: f64,
) -> Option<(Wave<Complex64>, f64)> {
    let (mut line, order) = (wave.map(|value| stripped(value, modulation)), phases(modulation));
    let turn = Spectrum::of(&line.values).peak(0.6 * wave.step / scale).0;
    line.values.iter_mut().zip(rotations(Complex64::ONE, -turn)).for_each(|(value, turn)| *value *= turn);
    let line = line.smoothed(CARRIER_SYMBOLS * scale);
    let power = wave.values.iter().map(Complex64::norm_sqr).sum::<f64>() + 1e-300;
    let share = line.values.iter().map(|value| value.norm_sqr().sqrt()).sum::<f64>() / power;
    if share < least_share {
        return None;
    }
    let level = (wave.values.iter().map(|value| value.norm_sqr().powi(2)).sum::<f64>() / power / (order / 2.0)).sqrt();
    let (mut phase, offset) = (0.0, if modulation == Modulation::Qpsk { FRAC_PI_4 } else { 0.0 });
    let values = wave.values.iter().zip(&line.values).enumerate().map(|(index, (value, line))| {
        let step = line.arg() - phase;
        phase += step - TAU * (step / TAU).round();
        value * Complex64::from_polar(1.0 / (level + 1e-300), offset - (phase + TAU * turn * index as f64) / order)
    });
    Some((Wave { first: wave.first, step: wave.step, values: values.collect() }, turn / order / wave.step))
}

pub(super) fn corrected_trace(sums: &Sums<Complex64>, modulation: Modulation, period: f64) -> Trace {
    corrected(&sums.filtered(period / 2.0), modulation, period, 0.0)
        .map(|(wave, _)| wave.to_trace())
        .unwrap_or_default()
}

/// The packet whose carrier is on for about `times`. `center` is the middle of its power.
pub(super) fn read(
    samples: &[Complex64],
    times: &Range<f64>,
    center: f64,
    modulation: Modulation,
    clues: &Clues,
) -> Option<Packet> {
    let sums = Sums::mixed(samples, center);
    let mut best = None::<(f64, Reading, f64, f64)>;
    for scale in clues.scales((times.end - times.start) as usize) {
        let is_done = |reading: &Reading| reading.fit.period > 2.0 * scale && !turns_within(&sums, reading);
        if best.as_ref().is_some_and(|(score, reading, ..)| *score > SURE && is_done(reading)) {
            break;
        }
        let Some((wave, offset)) = corrected(&unfaded(sums.filtered(scale), times, scale), modulation, scale, 0.27)
        else {
            continue;
        };
        let Some(reading) = slice(&wave, times, modulation, clues) else { continue };
        // A carrier that is followed within a few symbols takes their phases with it, and makes BPSK of QPSK.
        if CARRIER_SYMBOLS * scale < FEWEST_CARRIER_SYMBOLS * reading.fit.period {
            continue;
        }
        let is_better = |score: &f64| best.as_ref().is_none_or(|best| *score > best.0);
        if let Some(score) =
            reading.score(|time| wave.at(time), scale, clues).filter(is_better).filter(|_| has_dips(&sums, &reading))
        {
            best = Some((score, reading, offset, scale));
        }
    }
    let (score, rough, offset, scale) = best?;

    let (sums, period) = (Sums::mixed(samples, center + offset), rough.period());
    let matched = [sums.filtered_every(0.9 * period, period / 8.0), root_raised_cosine(&sums, period)];
    let tries = matched.iter().filter_map(|filtered| {
        let (wave, rest) = tracked(filtered, &rough);
        let mut reading = slice(&wave, times, modulation, &Clues { period: Some(period), ..*clues })?;
        reading.fit.misfit = reading.fit.misfit.min(rough.fit.misfit);
        if reading.soft.len() < 2 {
            return None;
        }
        let power = reading.instants.iter().map(|&time| filtered.at(time).norm_sqr()).sum::<f64>();
        Some((
            reading.score(|time| wave.at(time), scale, clues).unwrap_or(0.0),
            power / reading.instants.len() as f64,
            reading,
            wave,
            rest,
        ))
    });
    let (better, power, reading, wave, rest) = tries.max_by(|a, b| a.2.opening().total_cmp(&b.2.opening()))?;
    let amplitudes: Vec<_> = reading.soft.iter().map(|soft| soft.norm()).collect();
    if evenness(&amplitudes) < 0.88 || clues.modulation.is_none() && !uses_its_phases(&reading) {
        return None;
    }
    let turn = nearest(Complex64::new(1.0, 1.0), modulation) / nearest(reading.soft[0], modulation);
    let trace = wave.map(|value| value * turn).to_trace();
    Some(reading.into_packet(trace, (center + offset + rest, 0.0), power, score.max(better)))
}

/// Whether the symbols have far more power in parts than as a whole. Each is then a group of faster ones.
fn turns_within(sums: &Sums<Complex64>, reading: &Reading) -> bool {
    let period = reading.fit.period;
    let power = |shift: f64, share: f64| {
        mean(reading.instants.iter().map(|&time| sums.mean(time + shift * period, share * period).norm_sqr()))
    };
    mean([-0.4, -0.2, 0.0, 0.2, 0.4].map(|shift| power(shift, 0.2))) > 1.7 * power(0.0, 1.0)
}

/// Takes the carrier out of a matched filter's output, by its phase at the symbols' instants alone. Also returns the
/// carrier's frequency.
fn tracked(filtered: &Wave<Complex64>, rough: &Reading) -> (Wave<Complex64>, f64) {
    let (modulation, order) = (rough.modulation, phases(rough.modulation));
    let symbols: Vec<_> = rough.instants.iter().map(|&time| filtered.at(time)).collect();
    let line: Vec<_> = symbols.iter().map(|&symbol| stripped(symbol, modulation)).collect();
    let turn = Spectrum::of(&line).peak(0.25).0;
    let (line, powers) = (Sums::mixed(&line, turn), Sums::new(symbols.iter().map(Complex64::norm_sqr)));
    let offset = if modulation == Modulation::Qpsk { FRAC_PI_4 } else { 0.0 };
    let frequency = turn / order / rough.period();
    // A short window follows a carrier that drifts, and a long one is less noisy.
    let tries = [CARRIER_SYMBOLS / 4.0, CARRIER_SYMBOLS].map(|window| {
        let (mut phase, mut angles, mut sizes) = (0.0, Vec::new(), Vec::new());
        for (index, &time) in rough.instants.iter().enumerate() {
            let step = line.mean(index as f64, window).arg() - phase;
            phase += step - TAU * (step / TAU).round();
            angles.push((time, (phase + TAU * turn * index as f64) / order - TAU * frequency * time));
            sizes.push((time, (powers.mean(index as f64, window) / (order / 2.0)).sqrt() + 1e-300));
        }
        let (mut angles, mut sizes) = (Polyline::new(angles), Polyline::new(sizes));
        let wave = filtered.map_timed(|time, value| {
            value * Complex64::from_polar(1.0 / sizes.at(time), offset - angles.at(time) - TAU * frequency * time)
        });
        let soft: Vec<_> = rough.instants.iter().map(|&time| wave.at(time)).collect();
        (opening(&soft, modulation) * (1.0 - 2.0 / window), wave)
    });
    let [short, long] = tries;
    (if short.0 > long.0 { short.1 } else { long.1 }, frequency)
}

fn root_raised_cosine(sums: &Sums<Complex64>, period: f64) -> Wave<Complex64> {
    const HALF: usize = 24;
    let fine = sums.filtered_every(period / 6.0, period / 6.0);
    let tap = |index: usize| {
        // The small offset steps round the formula's removable poles.
        let time = (index as f64 - HALF as f64) / 6.0 + 1e-6;
        let shape = (PI * time * (1.0 - ROLL_OFF)).sin() + 4.0 * ROLL_OFF * time * (PI * time * (1.0 + ROLL_OFF)).cos();
        shape / (PI * time * (1.0 - (4.0 * ROLL_OFF * time).powi(2))) / 6.0
    };
    let taps: Vec<_> = (0..=2 * HALF).map(tap).collect();
    let padded = [&[Complex64::ZERO; HALF][..], &fine.values, &[Complex64::ZERO; HALF]].concat();
    let values = padded.windows(taps.len()).map(|near| near.iter().zip(&taps).map(|(value, tap)| value * tap).sum());
    Wave { values: values.collect(), ..fine }
}

fn slice(wave: &Wave<Complex64>, times: &Range<f64>, modulation: Modulation, clues: &Clues) -> Option<Reading> {
    let inner = wave.part(times.clone());
    let parts: [fn(Complex64) -> f64; 2] = [|value| value.re, |value| value.im];
    let edges: Vec<Vec<Edge>> =
        parts[..modulation.bits_per_symbol()].iter().map(|&part| find_edges(&inner.map(part))).collect();
    let runs: Vec<_> = edges.iter().flat_map(|edges| runs(edges)).collect();
    let mut edges = edges.concat();
    edges.sort_by(|a, b| a.time.total_cmp(&b.time));
    let fit = fit_steady(&edges, &runs, clues.period, false)?;
    if edges.is_empty() || fit.misfit > 0.27 || fit.period < 1.5 {
        return None;
    }
    let instants = Clock::steady(&edges, &fit).instants(0.0..wave.time(wave.values.len()));
    let soft: Vec<_> = instants.iter().map(|&time| wave.at(time)).collect();
    let on = carrier_span(&soft.iter().map(|&soft| (soft / nearest(soft, modulation)).re).collect::<Vec<_>>());
    let mut reading = Reading { modulation, fit, instants, soft };
    reading.keep(on);
    Some(reading)
}

/// Whether the phase makes every kind of step. With fewer, QPSK is BPSK or FSK, and BPSK is a bare carrier.
fn uses_its_phases(reading: &Reading) -> bool {
    let mut counts = [0; 4];
    for pair in reading.soft.windows(2) {
        let step = nearest(pair[1], reading.modulation) / nearest(pair[0], reading.modulation);
        counts[(step.arg() / TAU * 4.0).round().rem_euclid(4.0) as usize] += 1;
    }
    if reading.modulation == Modulation::Bpsk {
        return counts[2] > 0;
    }
    // After a long preamble they are few, but with so clear an eye they are no errors.
    let has_quarter_turns =
        counts[1] + counts[3] >= 3 && counts[2] >= 2 && counts[0] + counts[2] >= 8 && reading.opening() > 25.0;
    counts.sort_unstable();
    has_quarter_turns || 12 * (counts[0] + counts[1]) >= reading.soft.len() && counts[0] >= reading.soft.len() / 40
}

/// Whether the power dips where the phase turns over. Some FSK makes a good constellation too, but keeps its power.
fn has_dips(sums: &Sums<Complex64>, reading: &Reading) -> bool {
    let power = |time: f64| sums.mean(time, 0.4 * reading.fit.period).norm_sqr();
    let (mut between, mut on) = (0.0, 0.0);
    for (soft, times) in reading.soft.windows(2).zip(reading.instants.windows(2)) {
        if nearest(soft[0], reading.modulation) == -nearest(soft[1], reading.modulation) {
            between += power(times[0].midpoint(times[1]));
            on += power(times[0]).midpoint(power(times[1]));
        }
    }
    between < 0.3 * on
}
