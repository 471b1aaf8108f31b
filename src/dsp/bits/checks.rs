//! The first checks of a region's readings, before the best of those that overlap is chosen.

use std::f64::consts::TAU;

use num_complex::Complex64;

use super::eye::SURE;
use super::timing::Timing;
use super::wave::Sums;
use super::{Hints, Modulation, PAUSE, Packet, Symbols};

/// With fewer of the signal's samples than this in a symbol, a reading is an artefact of interpolation.
const LEAST_PERIOD: f64 = 1.8;
/// The same for pulses in sound, which has half the band.
const LEAST_REAL_PERIOD: f64 = 2.2;

/// Whether a reading is more than an artefact of the sampling or the noise. Each of the `samples` has the power `noise`,
/// and stands for `step` of the source's.
pub(super) fn is_plausible(packet: &Packet, samples: &[Complex64], noise: f64, step: f64, hints: &Hints) -> bool {
    is_slow_enough(packet, samples, step, hints)
        && (hints.modulation.is_some() || is_keyed(packet, noise))
        && stands_out(packet, samples, noise)
}

/// Whether a reading has enough of the signal's samples in a symbol not to be an artefact of the sampling.
fn is_slow_enough(packet: &Packet, samples: &[Complex64], step: f64, hints: &Hints) -> bool {
    packet.symbols.as_ref().is_some_and(|symbols| match (symbols.modulation, symbols.period * step) {
        _ if hints.period.is_some() => true,
        (Modulation::Ook, 0.95..1.05) => symbols.score > SURE && !hints.is_real && is_coherent(packet, samples),
        (Modulation::Ook, period @ ..3.5) => {
            let least = if hints.is_real { LEAST_REAL_PERIOD } else { LEAST_PERIOD };
            period > least && symbols.score > SURE / 2.0 && is_coherent(packet, samples)
        }
        // A clipped carrier beats with its harmonics.
        (_, period @ ..3.0) => period > LEAST_PERIOD && !Timing::of(packet, symbols).is_cyclic,
        _ => true,
    })
}

/// Whether the pulses keep to one carrier by far more than chance. Noise under one step of the converter makes clean
/// pulses too, with any phase.
fn is_coherent(packet: &Packet, samples: &[Complex64]) -> bool {
    let own = &samples[packet.start as usize..(packet.end as usize).min(samples.len())];
    let turned = own.iter().zip(0..).map(|(sample, n)| sample * Complex64::cis(-TAU * packet.frequency * f64::from(n)));
    turned.sum::<Complex64>().norm_sqr() > 20.0 * own.iter().map(Complex64::norm_sqr).sum::<f64>()
}

/// Whether each transition is as clear as the noise allows. Music on FM has a blurred eye however strong it is, and
/// a long stretch of it would add up to a high score.
fn is_keyed(packet: &Packet, noise: f64) -> bool {
    packet.symbols.as_ref().is_some_and(|symbols| {
        let each: Vec<_> = symbols.bits.chunks(symbols.modulation.bits_per_symbol()).collect();
        let is_strong = noise > 0.0 && packet.power * symbols.period > 500.0 * noise;
        symbols.score / each.chunk_by(|a, b| a == b).count() as f64 > if is_strong { 1.6 } else { 0.65 }
    })
}

/// Whether a reading is sure, or stands over the noise and over the pauses on each side. Noise, whatever its level,
/// makes a short pattern now and then, but no pause.
fn stands_out(packet: &Packet, samples: &[Complex64], noise: f64) -> bool {
    let Some(&Symbols { period, score, .. }) = packet.symbols.as_ref() else { return false };
    if score > SURE || packet.power * period < noise * (10.0 + 200.0 / score) {
        return score > SURE;
    }
    let deviation = (packet.width - 1.0 / period) / 2.0;
    let pauses = [packet.start - (PAUSE - 0.5) * period, packet.end + period / 2.0].map(|start| {
        let index = |time: f64| (time as usize).min(samples.len());
        let pause = &samples[index(start)..index(start + (PAUSE - 1.0) * period)];
        let power = |tone: f64| {
            let filtered = Sums::mixed(pause, packet.frequency + tone).filtered(period).values;
            filtered.iter().map(Complex64::norm_sqr).sum::<f64>() / filtered.len() as f64
        };
        // The samples may start or end with the packet.
        if pause.len() as f64 > period { power(-deviation).max(power(deviation)) } else { 0.0 }
    });
    // A longer one may have a bare carrier on one side.
    let pause = if score < 35.0 { pauses[0].max(pauses[1]) } else { pauses[0].min(pauses[1]) };
    pause < packet.power / 8.0
}

/// Whether a real signal can hold this reading. Of two levels with no carrier, it makes the higher 1. `center` is the
/// signal's frequency at the samples' 0 Hz, and `step` of its samples make one of these.
pub(super) fn suits_real_signal(packet: &mut Packet, samples: &[Complex64], center: f64, step: f64) -> bool {
    let is_cyclic = packet.symbols.iter().any(|symbols| Timing::of(packet, symbols).is_cyclic);
    let Some(symbols) = &mut packet.symbols else { return false };
    let cycles = (packet.frequency + center) * symbols.period;
    if cycles.abs() > 0.02 {
        // A carrier needs room for its sidebands. A tone's mirror image and a steady level are no lower tones.
        let lowest = cycles - (packet.width * symbols.period - 1.0) / 2.0;
        let room = cycles.min(0.5 * step * symbols.period - cycles);
        // Manchester's levels pass for tones of a half and a whole cycle a symbol, and are the likelier.
        if symbols.modulation == Modulation::Fsk && lowest < 0.7 {
            symbols.score = symbols.score.min(SURE / 2.0);
        }
        return room > 0.4 && (symbols.modulation != Modulation::Fsk || lowest > 0.3);
    }
    // The half cycles of a tone pass for levels, so those must not only repeat, and must give way to keyed tones.
    let repeats = symbols.bits.windows(2).filter(|pair| pair[0] == pair[1]).count();
    let is_clear = symbols.score > (0.7 * (symbols.bits.len() - repeats) as f64).max(20.0) * 2.0;
    (packet.frequency, symbols.score) = (-center, symbols.score.min(SURE + symbols.score / 10.0));
    let level = |time: f64| {
        let index = (time.round() as usize).min(samples.len() - 1);
        (samples[index] * Complex64::cis(TAU * center * index as f64)).re
    };
    let agreement: f64 =
        symbols.instants.iter().zip(&symbols.soft).map(|(&time, soft)| level(time) * f64::from(soft.re)).sum();
    if symbols.modulation == Modulation::Bpsk && agreement < 0.0 {
        symbols.soft.iter_mut().chain(&mut symbols.trace.values).for_each(|value| *value = -*value);
        symbols.bits.iter_mut().for_each(|bit| *bit = !*bit);
    }
    matches!(symbols.modulation, Modulation::Bpsk | Modulation::Ook) && is_clear && !is_cyclic
}
