//! Frequency-shift keying: a discriminator for tones that are close together, and two filters for those far apart.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use super::baseband::Spectrum;
use super::clock::{Clock, fit_steady};
use super::clues::Clues;
use super::edges::{LEVEL_RUNS, centred, find_edges, levelled, levels};
use super::eye::{Reading, SURE, carrier_span, evenness, opening};
use super::fading::{evening_gain, unfaded};
use super::grid::runs;
use super::jumps::true_period;
use super::lengths::{is_regridded, regridded};
use super::purity::{during, power, tones};
use super::settling::steadied;
use super::wave::{Sums, Wave};
use super::{Modulation, Packet, Symbols};
use crate::dsp::fourier::{mean, parabolic_offset, quantile};

/// The least distance between the tones, in symbol rates. Under it, a carrier's own wobble would pass for FSK.
const LEAST_INDEX: f64 = 0.15;
/// A detector lengthens the runs of one tone by about this share of a period.
const USUAL_BIAS: f64 = 0.1;

/// The frequency, averaged over `scale`.
pub(super) fn discriminate(sums: &Sums<Complex64>, scale: f64) -> Wave<f64> {
    frequency_of(&prefiltered(sums, scale), scale)
}

fn prefiltered(sums: &Sums<Complex64>, scale: f64) -> Wave<Complex64> {
    sums.filtered_every(0.7 * scale, (scale / 4.0).max(0.5))
}

fn frequency_of(filtered: &Wave<Complex64>, scale: f64) -> Wave<f64> {
    let Wave { first, step, ref values } = *filtered;
    let (sum, squares) = values
        .iter()
        .map(Complex64::norm_sqr)
        .fold((0.0, 0.0), |(sum, squares), power| (sum + power, squares + power * power));
    // The phase means little where the carrier is weak, as it is just outside a packet.
    let weighted = values.windows(2).map(|pair| {
        let turn = pair[1] * pair[0].conj();
        let weight = (turn.norm_sqr().sqrt() * sum / (0.3 * squares + 1e-300)).min(1.0);
        Complex64::new(weight * turn.arg() / (TAU * step), weight)
    });
    let sums = Wave { first: first + step / 2.0, step, values: weighted.collect() }.smoothed(0.8 * scale);
    sums.map(|sum| sum.re / sum.im.max(0.2))
}

/// What a detector makes of the samples, at one scale.
struct Detected {
    /// It is higher for the higher tone.
    wave: Wave<f64>,
    amplitude: Wave<f64>,
    scale: f64,
    /// The low and the high tone, if the detector was given them. Otherwise `wave` is the frequency.
    tones: Option<[f64; 2]>,
    center: f64,
}

impl Detected {
    fn by_discriminator(sums: &Sums<Complex64>, times: &Range<f64>, center: f64, scale: f64) -> Self {
        let filtered = unfaded(prefiltered(sums, scale), times, scale);
        let amplitude = filtered.map(|value| value.norm_sqr().sqrt());
        Self { wave: frequency_of(&filtered, scale), amplitude, scale, tones: None, center }
    }

    fn by_tones(filters: &ToneFilters, times: &Range<f64>, scale: f64) -> Self {
        let [low, high] = filters.sums.each_ref().map(|sums| sums.filtered(scale));
        let combine = |how: fn(f64, f64) -> f64| {
            let values =
                low.values.iter().zip(&high.values).map(|(a, b)| how(a.norm_sqr().sqrt(), b.norm_sqr().sqrt()));
            Wave { first: low.first, step: low.step, values: values.collect() }
        };
        let mut waves = [combine(|low, high| high - low), combine(f64::max)];
        if let Some(gain) = evening_gain(&waves[1].map(|amplitude| amplitude * amplitude), times, scale) {
            waves = waves.map(|wave| wave.map_timed(|time, value| value * gain(time)));
        }
        let [wave, amplitude] = waves;
        Self { wave, amplitude, scale, tones: Some(filters.tones), center: 0.0 }
    }
}

struct ToneFilters {
    tones: [f64; 2],
    sums: [Sums<Complex64>; 2],
}

/// The two highest humps that a filter of length `scale` can tell apart, with the lower frequency first.
fn find_tones(spectrum: &Spectrum, sums: &Sums<f64>, scale: f64) -> Option<[f64; 2]> {
    let resolution = sums.count() as f64 / scale;
    let smooth = sums.filtered(resolution / 2.0).smoothed(resolution / 2.0);
    let powers = &smooth.values;
    let peaks = (1..powers.len().max(1) - 1).filter(|&at| powers[at] > powers[at - 1] && powers[at] >= powers[at + 1]);
    let first = peaks.clone().max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
    let apart = peaks.filter(|at| at.abs_diff(first) as f64 * smooth.step > 0.65 * resolution);
    let second =
        apart.max_by(|&a, &b| powers[a].total_cmp(&powers[b])).filter(|&at| powers[at] > powers[first] / 40.0)?;
    let exact = |at: usize| at as f64 + parabolic_offset([powers[at - 1], powers[at], powers[at + 1]]);
    Some([first.min(second), first.max(second)].map(|at| spectrum.frequency(exact(at) * smooth.step)))
}

/// The packet of FSK whose carrier is on for about `times`. `center` is the middle of its power.
pub(super) fn read(samples: &[Complex64], times: &Range<f64>, center: f64, clues: &Clues) -> Option<Packet> {
    let mut packet = read_steady(samples, times, center, clues)?;
    if let Some(period) = true_period(samples, &packet).filter(|_| clues.period.is_none()) {
        let again = read_steady(samples, times, center, &Clues { period: Some(period), ..*clues });
        packet = again.filter(|again| true_period(samples, again).is_none())?;
    }
    let clues = Clues { period: clues.period.or(Some(packet.symbols.as_ref()?.period)), ..*clues };
    let again = steadied(samples, &packet).and_then(|(samples, times)| read_steady(&samples, &times, center, &clues));
    let is_better = |again: &Packet| {
        again.end - again.start > packet.end - packet.start + clues.period.unwrap_or(0.0) / 2.0
            && again.score() > (0.8 * packet.score()).max(SURE / 2.0)
    };
    again.filter(is_better).or(Some(packet))
}

fn read_steady(samples: &[Complex64], times: &Range<f64>, center: f64, clues: &Clues) -> Option<Packet> {
    let spectrum = Spectrum::of(samples);
    let (powers, sums) = (spectrum.sums(), Sums::mixed(samples, center));
    let sizes = Sums::new(samples.iter().map(|sample| sample.norm_sqr().sqrt()));
    let (mut best, mut filters) = (None::<Packet>, None::<ToneFilters>);
    let consider = |best: &mut Option<Packet>, detected: Detected| {
        let packet = slice(&detected, &sizes, times, clues);
        let score = packet.as_ref().map_or(0.0, Packet::score);
        let is_finer = best.iter().any(|best| is_regridded(best, packet.as_slice()));
        let is_coarser = packet.iter().any(|packet| is_regridded(packet, best.as_slice()));
        if is_finer || !is_coarser && packet.as_ref().map(Packet::score) > best.as_ref().map(Packet::score) {
            *best = packet;
        }
        score
    };
    let mut latest = 0.0;
    for scale in clues.scales((times.end - times.start) as usize) {
        // A long filter makes one symbol of each group of a pulse-width code, so a shorter one must see the same.
        let is_sure = |best: &Packet| {
            let lengths = best.symbols.as_ref().map_or(0.0, |symbols| symbols.period / scale);
            let is_same = || latest > 0.7 * best.score() && holds_its_tones(best, samples);
            best.score() > SURE && (lengths > 8.0 || lengths > 3.2 && is_same())
        };
        if best.iter().any(is_sure) {
            break;
        }
        latest = consider(&mut best, Detected::by_discriminator(&sums, times, center, scale));
        let Some(tones) = find_tones(&spectrum, &powers, scale) else { continue };
        let is_near = |old: &ToneFilters| (0..2).all(|tone| (old.tones[tone] - tones[tone]).abs() * scale < 0.1);
        let new = || ToneFilters { tones, sums: tones.map(|tone| Sums::mixed(samples, tone)) };
        let kept = filters.take().filter(is_near).unwrap_or_else(new);
        latest = latest.max(consider(&mut best, Detected::by_tones(filters.insert(kept), times, scale)));
    }
    // More of one tone than of the other pulls the middle of the power aside, so the true middle may do better.
    let (center, period) = best.as_ref().and_then(|best| Some((best.frequency, best.symbols.as_ref()?.period)))?;
    let sums = Sums::mixed(samples, center);
    for share in [0.7, 0.85, 1.0] {
        consider(&mut best, Detected::by_discriminator(&sums, times, center, share * period));
    }
    best
}

/// Whether most of each symbol's power is in its own tone. If not, it may be a group of faster ones.
pub(super) fn holds_its_tones(packet: &Packet, samples: &[Complex64]) -> bool {
    packet.symbols.iter().all(|&Symbols { period, ref instants, ref bits, .. }| {
        let share = |(&time, &is_high): (&f64, &bool)| {
            let own = during(samples, time + 1.0 - period / 2.0, time + 1.0 + period / 2.0);
            let line = Sums::mixed(own, tones(packet, period)[usize::from(is_high)]).mean(0.0, f64::INFINITY);
            line.norm_sqr() / (power(own) + 1e-300)
        };
        mean(instants.iter().zip(bits).step_by(1 + bits.len() / 64).map(share)) > 0.7
    })
}

/// `sizes` are the sums of the samples' amplitudes.
fn slice(detected: &Detected, sizes: &Sums<f64>, times: &Range<f64>, clues: &Clues) -> Option<Packet> {
    let &Detected { ref wave, ref amplitude, scale, .. } = detected;
    // Before and after the carrier, the frequency is noise.
    let inner = wave.part(times.start + scale / 2.0..times.end - scale / 2.0);
    let rough = find_edges(&centred(inner.clone()));
    let edges = find_edges(&levelled(&inner, &rough, LEVEL_RUNS));
    let runs: Vec<_> = runs(&edges).collect();
    let fit = fit_steady(&edges, &runs, clues.period, true)?;
    let fit = if clues.period.is_none() { regridded(fit, &runs, USUAL_BIAS) } else { fit };
    if edges.is_empty() || fit.misfit > 0.26 || fit.period < 0.8 * scale.max(2.0) || fit.bias.abs() > 0.3 * fit.period {
        return None;
    }
    let smoothing = 0.7 * fit.period - scale;
    let level = levelled(wave, &rough, LEVEL_RUNS);
    let (sliced, amplitude) = (level.smoothed(smoothing), amplitude.smoothed(smoothing));
    let whole = 0.0..wave.time(wave.values.len());
    let read = |clock: Clock| {
        let instants = clock.instants(whole.clone());
        let soft = instants.iter().map(|&time| Complex64::from(sliced.at(time))).collect();
        let on = carrier_span(&instants.iter().map(|&time| amplitude.at(time)).collect::<Vec<_>>());
        let mut reading = Reading { modulation: Modulation::Fsk, fit, instants, soft };
        reading.keep(on);
        reading.keep(keyed_span(&reading.soft));
        reading
    };
    let (steady, restarting) = (read(Clock::steady(&edges, &fit)), read(Clock::restarting(&edges, &fit)));
    let is_restarting = restarting.opening() > (2.0 * steady.opening()).max(25.0);
    let mut reading = if is_restarting { restarting } else { steady };
    if reading.soft.len() < 2 || reading.opening() < 3.5 {
        return None;
    }
    let sliced = sharpened(sliced, &mut reading);
    let score = reading.score(|time| level.at(time).into(), scale, clues)?;

    let amplitudes: Vec<_> = reading.instants.iter().map(|&time| amplitude.at(time)).collect();
    // Pulses that chirp have two frequencies too, but their carrier stops between them.
    let size = |time: f64| sizes.mean(time, fit.period / 3.0);
    let between =
        reading.instants.windows(2).map(|pair| size(pair[0].midpoint(pair[1])) / size(pair[0]).min(size(pair[1])));
    if evenness(&amplitudes) < 0.9 || quantile(between, 0.3) < if detected.tones.is_some() { 0.15 } else { 0.33 } {
        return None;
    }
    let usual = quantile(amplitudes, 0.6);
    let tones = detected.tones.unwrap_or_else(|| {
        let steady = reading.soft.windows(3).zip(&reading.instants[1..]);
        let steady = steady.filter(|(three, _)| three.iter().all(|soft| (soft.re > 0.0) == (three[0].re > 0.0)));
        let (mut all, mut held) = (Vec::new(), [Vec::new(), Vec::new()]);
        steady.for_each(|(three, &time)| held[usize::from(three[0].re > 0.0)].push(wave.at(time)));
        all.extend(reading.instants.iter().map(|&time| wave.at(time)));
        // A lone symbol of GFSK does not reach its tone.
        let has_both = held.iter().all(|held| held.len() >= 3);
        if has_both { held.map(|held| quantile(held, 0.5)) } else { levels(&all) }.map(|tone| tone + detected.center)
    });
    let spread = tones[1] - tones[0];
    let is_clean = if detected.tones.is_none() {
        // Tones on the slopes of the discriminator's filter would blur where the packet starts.
        spread * scale < 0.8
    } else {
        // Two transmitters are on together at times, and AM's carrier always is, but FSK's tones take turns.
        let takes_turn = |sign: f64| {
            let own = reading.instants.iter().zip(&reading.soft).filter(|(_, soft)| sign * soft.re > 0.0);
            quantile(own.map(|(&time, _)| sign * wave.at(time) / amplitude.at(time)), 0.3) > 0.5
        };
        spread * scale < 1.0 || takes_turn(-1.0) && takes_turn(1.0)
    };
    // Where the phase jumps between tones, a discriminator finds a false grid, and two filters the true one.
    let score = if detected.tones.is_some() && spread * fit.period > 0.9 { 1.25 * score } else { score };
    let is_fsk = is_clean && spread * fit.period > LEAST_INDEX;
    is_fsk.then(|| reading.into_packet(sliced.to_trace(), (tones[0].midpoint(tones[1]), spread), usual * usual, score))
}

/// The symbols without a bare carrier before or after them, which lies between the tones.
fn keyed_span(soft: &[Complex64]) -> Range<usize> {
    // In noise, a few symbols may be that faint by chance.
    let least = 0.4 + 6.0 * quantile(soft.iter().map(|soft| (soft.re.abs() - 1.0).abs()), 0.4);
    let bare = |symbols: &mut dyn Iterator<Item = &Complex64>| {
        let (mut sum, mut best) = (0.0, (least, 0));
        for (index, symbol) in symbols.enumerate() {
            sum += 0.5 - symbol.re.abs().min(1.0);
            best = if sum > best.0 { (sum, index + 1) } else { best };
        }
        best.1
    };
    let first = bare(&mut soft.iter());
    first..(soft.len() - bare(&mut soft.iter().rev())).max(first)
}

/// Undoes what GFSK and the detector's own filter spread from each symbol into its neighbours, if that opens the eye.
fn sharpened(wave: Wave<f64>, reading: &mut Reading) -> Wave<f64> {
    let (mut best, period) = ((1.1 * reading.opening(), 0.0), reading.period());
    let times = reading.times();
    let within = |time: f64| if times.contains(&time) { wave.at(time) } else { 0.0 };
    let sharpen = |time: f64, share: f64| wave.at(time) - share * (within(time - period) + within(time + period));
    let soft =
        |share: f64| reading.instants.iter().map(|&time| Complex64::from(sharpen(time, share))).collect::<Vec<_>>();
    for share in [0.08, 0.16, 0.24].into_iter().filter(|_| reading.soft.len() >= 24) {
        let opening = opening(&soft(share), Modulation::Fsk);
        best = if opening > best.0 { (opening, share) } else { best };
    }
    if best.1 == 0.0 {
        return wave;
    }
    let sharp = soft(best.1);
    let level = sharp.iter().map(|soft| soft.re.abs()).sum::<f64>() / sharp.len() as f64;
    reading.soft = sharp.iter().map(|soft| soft / level).collect();
    wave.map_timed(|time, _| sharpen(time, best.1) / level)
}
