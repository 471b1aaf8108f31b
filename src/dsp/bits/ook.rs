//! On-off keying: trains of pulses in the envelope.

use num_complex::Complex64;

use super::baseband::Spectrum;
use super::choice::without_overlaps;
use super::clock::Clock;
use super::clues::Clues;
use super::edges::{Edge, LEVEL_RUNS, find_edges, levelled, levels, scaled};
use super::eye::{Reading, SURE};
use super::fading::nearby_peaks;
use super::grid::{Fit, Run, fit, runs, shortest};
use super::lengths::{is_regridded, regridded};
use super::wave::{Sums, Wave};
use super::{Modulation, PAUSE, Packet};
use crate::dsp::fourier::{quantile, rotations};

/// The amplitude while on is at least this many times that while off.
const LEAST_DEPTH: f64 = 1.7;
/// Pulses are followed down to this ratio of their usual amplitude, by the peaks within so many lengths of the filter.
const DEEPEST_FADE: f64 = 30.0;
const PEAK_LENGTHS: f64 = 6.0;
/// Where a packet falls under its usual amplitude by this ratio, its level is followed from pulse to pulse.
const FAST_FADE: f64 = 2.0;
/// An oscillator takes about this share of a period to start or to stop.
const USUAL_BIAS: f64 = 0.2;

pub(super) fn envelope(sums: &Sums<Complex64>, scale: f64) -> Wave<f64> {
    sums.filtered(scale).map(|value| value.norm_sqr().sqrt())
}

/// Every packet of OOK in `samples`.
pub(super) fn read(samples: &[Complex64], clues: &Clues) -> Vec<Packet> {
    let carrier = Spectrum::of(samples).peak(0.5).0;
    let coherent = Sums::mixed(samples, carrier);
    let amplitudes = Sums::new(samples.iter().map(|sample| sample.norm_sqr().sqrt()));
    let (mut packets, mut has_finer) = (Vec::new(), false);
    for scale in clues.scales(samples.len()) {
        // A long filter makes one symbol of each group of a pulse-width code, before a shorter one parts them.
        if !std::mem::take(&mut has_finer) && is_done(&packets, &amplitudes, scale) {
            break;
        }
        let mut sharper = Vec::new();
        // A carrier that chirps leaves a narrow filter, so its amplitude is also taken before filtering.
        for is_coherent in [true, false] {
            let level = |time: f64, scale: f64| {
                if is_coherent { coherent.mean(time, scale).norm() } else { amplitudes.mean(time, scale) }
            };
            let envelope = if is_coherent { envelope(&coherent, scale) } else { amplitudes.filtered(scale) };
            // A filter that is longer than the pulses lowers and widens them, and they then fit another grid.
            let is_unblurred = |packet: &Packet| {
                quantile(pulse_instants(packet).map(|time| level(time, scale / 2.0) / level(time, scale)), 0.7) < 1.22
            };
            let [off, on] = levels(&envelope.values);
            let quiet = quantile(envelope.values.iter().copied().step_by(4), 0.15);
            // The lower threshold finds pulses that have faded, or that follow an overshoot.
            let faint = (8.0 * quiet < 0.7 * on).then(|| {
                let peaks = nearby_peaks(&envelope, PEAK_LENGTHS * scale);
                let level = |time: f64| peaks.at(time).clamp(on / DEEPEST_FADE, on / 3.0).max(8.0 * quiet);
                envelope.map_timed(|time, value| scaled(value, [0.0, level(time)]))
            });
            let usual = envelope.map(|value| scaled(value, [off, on]));
            for wave in [usual].into_iter().chain(faint).filter(|_| on > LEAST_DEPTH * off) {
                let pulses = pulse_edges(&wave);
                for train in trains(&pulses, clues.period, scale) {
                    let (mut found, blurred): (Vec<_>, Vec<_>) =
                        read_train(&envelope, train, scale, clues).into_iter().partition(is_unblurred);
                    has_finer |= blurred.iter().any(|packet| packet.score() > SURE / 2.0);
                    found.retain(|packet| clues.noise_length > 0.04 || has_solid_pulses(packet, &amplitudes));
                    sharper.extend(found);
                }
            }
        }
        let sharper = without_overlaps(sharper);
        packets.retain(|packet| !is_regridded(packet, &sharper));
        packets = without_overlaps([packets, sharper].concat());
    }
    for packet in &mut packets {
        packet.frequency = keyed_carrier(packet, samples);
    }
    packets
}

/// The frequency of the highest line in the time of `packet`, or of the next if that one stays on between the pulses.
fn keyed_carrier(packet: &Packet, samples: &[Complex64]) -> f64 {
    let first = packet.start.max(0.0) as usize;
    let own = &samples[first..(packet.end as usize).min(samples.len())];
    let highest = Spectrum::of(own).peak(0.5).0;
    let Some(symbols) = &packet.symbols else { return highest };
    let sums = Sums::mixed(own, highest);
    let [off, on] = [false, true].map(|level| {
        let instants = symbols.instants.iter().zip(&symbols.bits).filter(|(_, bit)| **bit == level);
        let points: Vec<_> = instants.map(|(time, _)| sums.mean(time - first as f64, symbols.period / 2.0)).collect();
        points.iter().sum::<Complex64>() / points.len() as f64
    });
    if off.norm() > 0.7 * on.norm() {
        let rest: Vec<_> = own.iter().zip(rotations(off, highest)).map(|(sample, steady)| sample - steady).collect();
        return Spectrum::of(&rest).peak(0.5).0;
    }
    highest
}

/// Whether `packets` are sure, are far slower than `scale`, and leave no pulse unread.
fn is_done(packets: &[Packet], amplitudes: &Sums<f64>, scale: f64) -> bool {
    // Pulses that are all alike and evenly spaced say nothing, and may be the repeats of a faster packet.
    let is_regular = |bits: &[bool]| {
        let runs: Vec<_> = bits.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
        10 * runs.windows(3).filter(|three| three[0] != three[2]).count() < runs.len()
    };
    let is_sure = |packet: &Packet| {
        packet.symbols.iter().any(|found| found.score > SURE && found.period > 6.0 * scale && !is_regular(&found.bits))
    };
    if packets.is_empty() || !packets.iter().all(is_sure) {
        return false;
    }
    let (envelope, weakest) =
        (amplitudes.filtered(scale), packets.iter().map(|packet| packet.power).fold(f64::MAX, f64::min));
    let starts = [0.0].into_iter().chain(packets.iter().map(|packet| packet.end + 4.0 * scale));
    let ends = packets.iter().map(|packet| packet.start - 4.0 * scale).chain([f64::MAX]);
    let rest = starts.zip(ends).flat_map(|(start, end)| &envelope.values[envelope.indices(start..end)]);
    rest.filter(|&&amplitude| amplitude * amplitude > weakest / 3.0).count() < 64
}

fn pulse_instants(packet: &Packet) -> impl Iterator<Item = f64> {
    let symbols = packet.symbols.iter().flat_map(|symbols| symbols.instants.iter().zip(&symbols.bits));
    symbols.filter(|(_, is_on)| **is_on).map(|(&time, _)| time)
}

/// Whether the carrier stays on within each pulse. Something faster makes pulses too, once it has been smoothed.
fn has_solid_pulses(packet: &Packet, amplitudes: &Sums<f64>) -> bool {
    packet.symbols.iter().all(|symbols| {
        let evenness = |time: f64| {
            let across = [-0.2, 0.0, 0.2].map(|part| amplitudes.mean(time + part * symbols.period, 1.0));
            across.into_iter().fold(f64::MAX, f64::min) / across.into_iter().fold(0.0, f64::max)
        };
        symbols.period < 1.5 || quantile(pulse_instants(packet).map(evenness), 0.35) > 0.6
    })
}

/// The edges of a wave that is taken to be off beyond its ends, so the first rises and the last falls.
fn pulse_edges(wave: &Wave<f64>) -> Vec<Edge> {
    let mut edges = find_edges(wave);
    if edges.first().is_some_and(|edge| !edge.is_rising) {
        edges.insert(0, Edge { time: wave.first - 0.5, is_rising: true });
    }
    if edges.last().is_some_and(|edge| edge.is_rising) {
        edges.push(Edge { time: wave.time(wave.values.len()) - wave.step / 2.0, is_rising: false });
    }
    edges
}

/// Splits `edges` after each gap for which `is_pause` holds.
fn split(edges: &[Edge], is_pause: impl Fn(Run) -> bool) -> impl Iterator<Item = &[Edge]> {
    edges.chunk_by(move |a, b| a.is_rising || !is_pause(Run { length: b.time - a.time, sign: -1.0 }))
}

/// Splits pulses where a gap is surely a pause, whatever the period turns out to be.
fn trains(edges: &[Edge], period: Option<f64>, scale: f64) -> Vec<&[Edge]> {
    let (mut trains, mut waiting) = (Vec::new(), vec![edges]);
    while let Some(edges) = waiting.pop() {
        if edges.len() < 4 {
            continue;
        }
        let unit = period.unwrap_or_else(|| shortest(runs(edges).map(|run| run.length)));
        let longest = runs(edges).filter(|run| run.sign < 0.0).map(|run| run.length).fold(0.0, f64::max);
        if longest > 2.0 * PAUSE * unit {
            waiting.extend(split(edges, |gap| gap.length > (longest / 2.0).max(2.0 * PAUSE * unit)));
        } else if unit > 0.5 * scale {
            trains.push(edges);
        }
    }
    trains
}

fn read_train(envelope: &Wave<f64>, rough: &[Edge], scale: f64, clues: &Clues) -> Vec<Packet> {
    let margin = 2.0 * scale + shortest(runs(rough).map(|run| run.length));
    let envelope = envelope.part(rough[0].time - margin..rough[rough.len() - 1].time + margin);
    let level = levelled(&envelope, rough, if fades(&envelope, rough) { 0 } else { LEVEL_RUNS });
    let edges = pulse_edges(&level);
    let Some(whole) = fit_pulses(&edges, clues.period) else { return Vec::new() };
    let wave = level.smoothed(0.7 * (whole.period - whole.bias.abs()) - scale);
    let read = |edges: &[Edge]| {
        let fit = fit_pulses(edges, Some(clues.period.unwrap_or(whole.period)))?;
        let reading = read_pulses(&wave, edges, fit)?;
        let score = reading.score(|time| level.at(time).into(), scale, clues)?;
        let level = |is_on: bool| {
            let symbols = reading.instants.iter().zip(&reading.soft).filter(|(_, soft)| (soft.re > 0.0) == is_on);
            quantile(symbols.map(|(&time, _)| envelope.at(time)), 0.5)
        };
        let (on, off, times) = (level(true), level(false), reading.times());
        let trace = wave.part(times.start - 2.0 * fit.period..times.end + 2.0 * fit.period).to_trace();
        // Pulses that straddle two samples are half on, and what is left of them fits many a fine grid.
        let depth = if fit.period < 3.5 { 2.0 * LEAST_DEPTH } else { LEAST_DEPTH };
        (on > depth * off).then(|| reading.into_packet(trace, (0.0, 0.0), on * on, score))
    };
    split(&edges, |gap| whole.symbols(gap) > PAUSE - 0.5).filter_map(read).collect()
}

/// Whether some pulses in a row are far lower than most, and still far over the gaps.
fn fades(envelope: &Wave<f64>, edges: &[Edge]) -> bool {
    let height = |pair: &[Edge]| envelope.at(pair[0].time.midpoint(pair[1].time));
    let pulses: Vec<_> = edges.chunks_exact(2).map(height).collect();
    let usual = || pulses.windows(3).map(|three| quantile(three.iter().copied(), 0.5));
    let (lowest, gaps) = (quantile(usual(), 0.0), quantile(edges[1..].chunks_exact(2).map(height), 0.3));
    // Noise that is taken for pulses is lower all at once.
    let is_gradual = pulses.windows(2).all(|pair| (pair[0] / pair[1]).max(pair[1] / pair[0]) < 4.0);
    quantile(usual(), 0.6) > FAST_FADE * lowest && lowest > 8.0 * gaps && is_gradual
}

fn fit_pulses(edges: &[Edge], period: Option<f64>) -> Option<Fit> {
    // A pause need not be a whole number of symbols.
    let unit = period.unwrap_or_else(|| shortest(runs(edges).map(|run| run.length)));
    let under = |length: f64| -> Vec<_> {
        runs(edges).filter(|run| run.length < if run.sign > 0.0 { 2.0 * length } else { length }).collect()
    };
    let rough = fit(&under((PAUSE - 0.5) * unit), period, true)?;
    // A gap that is as common as a digit is no pause, if a coarser grid can hold it.
    let fit = if period.is_none() { regridded(rough, &under((PAUSE + 2.0) * rough.period), USUAL_BIAS) } else { rough };
    Some(fit).filter(|fit| fit.misfit < 0.24 && fit.period >= 0.9 && edges.len() >= 4)
}

fn read_pulses(wave: &Wave<f64>, edges: &[Edge], fit: Fit) -> Option<Reading> {
    let read = |clock: Clock| {
        let instants = clock.instants(edges[0].time..edges[edges.len() - 1].time);
        let soft: Vec<_> = instants.iter().map(|&time| Complex64::from(wave.at(time))).collect();
        let on = soft.iter().position(|soft| soft.re > 0.0)?..soft.iter().rposition(|soft| soft.re > 0.0)? + 1;
        let mut reading = Reading { modulation: Modulation::Ook, fit, instants, soft };
        reading.keep(on);
        Some(reading)
    };
    let clock = Clock::steady(edges, &fit);
    let keeps_time = clock.worst_miss() < 0.27;
    let (steady, restarting) = (read(clock)?, read(Clock::restarting(edges, &fit))?);
    let is_on = |soft: &Complex64| soft.re > 0.0;
    let (agree, opening) = (steady.soft.iter().map(is_on).eq(restarting.soft.iter().map(is_on)), steady.opening());
    // A clock that follows every edge also follows the noise, so it must do clearly better.
    let is_steady = if agree {
        1.5 * opening.min(100.0) > restarting.opening().min(100.0)
    } else {
        keeps_time || opening < 30.0 && 1.3 * opening > restarting.opening()
    };
    Some(if is_steady { steady } else { restarting })
}
