//! The packets in one region, which may hold several in turn.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use super::analogue::{glides, has_notes, is_cyclic, is_one_line, is_phase_code, is_speech, is_swing, is_tone};
use super::baseband::{Baseband, Spectrum};
use super::choice::{shared_time, without_overlaps};
use super::clues::Clues;
use super::drift::undrifted;
use super::emphasis::untilted;
use super::eye::SURE;
use super::fading::faded_levels;
use super::lookalikes::is_other_kind;
use super::wave::Sums;
use super::{Hints, Modulation, PAUSE, Packet, Region, Symbols, fsk, ook, psk};
use crate::dsp::axis::Band;
use crate::dsp::fourier::{quantile, transform};

/// With fewer of the signal's samples than this in a symbol, a reading is an artefact of interpolation.
const LEAST_PERIOD: f64 = 1.8;
/// The same for pulses in sound, which has half the band.
const LEAST_REAL_PERIOD: f64 = 2.2;
/// A carrier reaches its level within this many lengths of the filter that finds it.
const EDGE_LENGTHS: f64 = 4.0;

/// The packets of `baseband`, in the times and frequencies of the signal that it was cut from.
pub(super) fn read(mut baseband: Baseband, &Region { band, noise, .. }: &Region, hints: &Hints) -> Vec<Packet> {
    let original = baseband.samples.clone();
    baseband.remove_dc();
    baseband.remove_spur();
    let Baseband { samples, first, step, center } = baseband;
    if samples.len() < 8 {
        return Vec::new();
    }
    let (stretches, power) = carrier_stretches(&samples, noise / step);
    let clues =
        &Clues { modulation: hints.modulation, period: hints.period, noise_length: noise / power }.resampled(step);
    let mut packets = if clues.modulation == Some(Modulation::Ook) {
        Vec::new()
    } else {
        read_stretches(&samples, &stretches, clues)
    };
    let sure: f64 = packets.iter().filter(|packet| packet.score() > SURE).map(|packet| packet.end - packet.start).sum();
    if clues.allows(Modulation::Ook) && sure <= 0.9 * stretches.iter().map(Range::len).sum::<usize>() as f64 {
        // The dips of strong PSK are clear pulses too.
        let is_taken = |ook: &Packet| {
            let covers = |packet: &Packet| shared_time(packet, ook) > 0.9 * (ook.end - ook.start);
            packets.iter().any(|packet| packet.score() > SURE && covers(packet))
        };
        let pulsed: Vec<_> = ook::read(&samples, clues).into_iter().filter(|ook| !is_taken(ook)).collect();
        packets.extend(pulsed);
    }
    if hints.is_real && band.low >= 0.0 && clues.allows(Modulation::Fsk) {
        let clues = &Clues { modulation: Some(Modulation::Fsk), ..*clues };
        for samples in untilted(&samples, center * step, &packets) {
            let found = read_stretches(&samples, &carrier_stretches(&samples, noise / step).0, clues);
            packets.extend(found.into_iter().filter(|packet| packet.score() > SURE));
        }
    }
    packets.retain(|packet| {
        is_slow_enough(packet, &samples, step, hints)
            && (hints.modulation.is_some() || is_keyed(packet, noise / step))
            && stands_out(packet, &samples, noise / step)
    });
    if hints.is_real {
        packets.retain_mut(|packet| suits_real_signal(packet, &samples, center * step, step));
    }
    let band = Band { low: (band.low - center) * step, high: (band.high - center) * step };
    // A tone's best reading is dropped last, so that no worse one takes its place.
    let mut packets = without_overlaps(packets);
    packets.retain(|packet| {
        hints.modulation.is_some()
            || !(is_tone(packet, &samples)
                || is_speech(packet)
                || is_swing(packet, &samples)
                || is_phase_code(packet, &samples, &original)
                || has_notes(packet, &samples)
                || glides(packet)
                || is_one_line(packet, &samples, noise / step)
                || is_other_kind(packet, &samples, band, noise / step))
    });
    packets.into_iter().map(|packet| packet.placed(first, step, center)).collect()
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
        (_, period @ ..3.0) => period > LEAST_PERIOD && !is_cyclic(&symbols.bits),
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
fn suits_real_signal(packet: &mut Packet, samples: &[Complex64], center: f64, step: f64) -> bool {
    let Some(symbols) = &mut packet.symbols else { return false };
    let cycles = (packet.frequency + center) * symbols.period;
    if cycles.abs() > 0.02 {
        // A carrier needs room for its sidebands. A tone's mirror image and a steady level are no lower tones.
        let lowest = cycles - (packet.width * symbols.period - 1.0) / 2.0;
        let room = cycles.min(0.5 * step * symbols.period - cycles);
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
    matches!(symbols.modulation, Modulation::Bpsk | Modulation::Ook) && is_clear && !is_cyclic(&symbols.bits)
}

/// Where a carrier is on without a break, and its usual power there.
fn carrier_stretches(samples: &[Complex64], noise: f64) -> (Vec<Range<usize>>, f64) {
    // Only the frequencies that stand out are kept, so that the noise between two tones does not count.
    let size = (samples.len() + 16).next_power_of_two();
    let bins = transform(samples.iter().copied(), size);
    let smooth =
        Sums::new(bins.iter().map(Complex64::norm_sqr)).filtered_every((size as f64 / 128.0).max(8.0), 1.0).values;
    let top = smooth.iter().copied().fold(0.0, f64::max);
    let noise = noise * samples.len() as f64;
    // A floor that most of the band does not keep to may be the signal's own.
    let is_noise = quantile(smooth.iter().copied(), 0.75) < 1.6 * noise && top > 3.0 * noise;
    let floor = (2.5 * noise).max(top / 1000.0).min(if is_noise { top / 3.0 } else { top / 10.0 });
    let kept = bins.iter().zip(&smooth).map(|(bin, &power)| if power > floor { bin.conj() } else { Complex64::ZERO });
    let filtered = transform(kept, size);
    let length = 4.0 * size as f64 / smooth.iter().filter(|&&power| power > floor).count().max(1) as f64;
    let powers = Sums::new(filtered[..samples.len()].iter().map(Complex64::norm_sqr)).filtered(length);

    let values = || powers.values.iter().copied();
    let on = values().map(|power| power * power).sum::<f64>() / values().sum::<f64>();
    let quiet = 5.0 * quantile(values(), 0.1);
    let threshold = |level: f64| quiet.max(level / 40.0).min(on / 3.0);
    let lag = EDGE_LENGTHS * length / powers.step;
    let levels = faded_levels(&powers.values, on, lag, |power, level| power > threshold(level));
    let margins: Vec<_> = values().zip(levels).map(|(power, level)| power / threshold(level)).collect();
    let (mut stretches, mut index) = (Vec::<Range<f64>>::new(), 0);
    for margins in margins.chunk_by(|a, b| (*a > 1.0) == (*b > 1.0)) {
        let run = &powers.values[index..][..margins.len()];
        let top = run.iter().sum::<f64>() / run.len() as f64;
        // An edge is where the power is half of what it is a little further in, as the carrier may fade.
        let near = (lag as usize).clamp(1, run.len());
        let [early, late] =
            [&run[..near], &run[run.len() - near..]].map(|end| end.iter().copied().fold(0.0, f64::max).min(top) / 2.0);
        let inner = run.iter().position(|&power| power > early).zip(run.iter().rposition(|&power| power > late));
        if let Some((first, last)) = inner.filter(|_| margins.iter().sum::<f64>() > 1.5 * run.len() as f64) {
            let times = powers.time(index + first)..powers.time(index + last + 1);
            match stretches.last_mut() {
                Some(last) if times.start - last.end < 0.75 * length => last.end = times.end,
                _ => stretches.push(times),
            }
        }
        index += run.len();
    }
    let indices = |times: &Range<f64>| times.start as usize..(times.end as usize).min(samples.len());
    // The transform is unscaled.
    (stretches.iter().map(indices).collect(), on / (size as f64).powi(2))
}

/// The packets of FSK or PSK in each stretch, or in several that have less than a pause between them.
fn read_stretches(samples: &[Complex64], stretches: &[Range<usize>], clues: &Clues) -> Vec<Packet> {
    let read = |first: usize, last: usize| {
        let before = first.checked_sub(1).map_or(0, |before| stretches[before].end);
        let after = stretches.get(last + 1).map_or(samples.len(), |after| after.start);
        read_all(samples, before..after, stretches[first].start..stretches[last].end, clues)
    };
    let singly: Vec<_> = (0..stretches.len()).map(|index| read(index, index)).collect();
    let (mut packets, mut first) = (Vec::new(), 0);
    let period = |index: usize| singly[index].first().and_then(|packet| Some(packet.symbols.as_ref()?.period));
    while first < stretches.len() {
        let (mut last, mut longest) = (first, period(first).unwrap_or(0.0));
        while let Some(next) = stretches.get(last + 1) {
            longest = longest.max(period(last + 1).unwrap_or(0.0));
            if (next.start - stretches[last].end) as f64 > (PAUSE - 1.0) * longest {
                break;
            }
            last += 1;
        }
        let parts = singly[first..=last].concat();
        let whole = if last > first { read(first, last) } else { Vec::new() };
        let total = |packets: &[Packet]| packets.iter().map(Packet::score).sum::<f64>();
        packets.extend(if total(&whole) > 0.8 * total(&parts) { whole } else { parts });
        first = last + 1;
    }
    packets
}

/// The packets in `stretch`, which may have pauses that were too short to see. No other stretch is within `free`.
fn read_all(samples: &[Complex64], free: Range<usize>, stretch: Range<usize>, clues: &Clues) -> Vec<Packet> {
    let (mut packets, mut waiting) = (Vec::new(), vec![(free, stretch)]);
    while let Some((free, stretch)) = waiting.pop() {
        let Some(packet) = read_stretch(&samples[free.clone()], free.start, &stretch, clues) else { continue };
        let pause = packet.symbols.as_ref().map_or(0.0, |symbols| (PAUSE - 2.0) * symbols.period);
        let (before, after) = ((packet.start - pause) as usize, (packet.end + pause) as usize);
        if before > stretch.start + pause as usize && before < stretch.end {
            waiting.push((free.start..before, stretch.start..before));
        }
        if after + (pause as usize) < stretch.end && after > stretch.start {
            waiting.push((after..free.end, after..stretch.end));
        }
        packets.push(packet);
    }
    packets
}

/// The packet of FSK or PSK in `stretch`. `samples` start at `origin`, and hold no other stretch.
fn read_stretch(samples: &[Complex64], origin: usize, stretch: &Range<usize>, clues: &Clues) -> Option<Packet> {
    let on = stretch.start - origin..stretch.end - origin;
    let (band, middle) = Spectrum::of(&samples[on.clone()]).occupied();
    // A bare pulse is about as wide as the inverse of its length.
    if band.width() * (on.len() as f64) < 3.5 {
        return None;
    }
    let margin = ((8.0 / band.width()) as usize).max(on.len() / 16);
    let around = on.start.saturating_sub(margin)..(on.end + margin).min(samples.len());
    let reach = (2.0 * band.width()).max(64.0 / on.len() as f64).min(0.5);
    let wide = Band { low: band.middle() - reach, high: band.middle() + reach };
    let rate = (2.5 * reach).max(4.0 * band.width()).min(2.0);
    let Baseband { samples, step, center, .. } = Baseband::resampled(&samples[around.clone()], wide, rate);
    let times = (on.start - around.start) as f64 / step..(on.end - around.start) as f64 / step;
    let (middle, clues) = ((middle - center) * step, &clues.resampled(step));

    let psk = |modulation| {
        let steady =
            clues.allows(modulation).then(|| undrifted(&samples, &times, (middle, band.width() * step), modulation))?;
        psk::read(steady.as_ref().unwrap_or(&samples), &times, middle, modulation, clues)
    };
    let is_over = |packet: &Packet, score: f64| {
        packet.score() > score && packet.end - packet.start > 0.8 * (times.end - times.start)
    };
    let fsk = clues.allows(Modulation::Fsk).then(|| fsk::read(&samples, &times, middle, clues)).flatten();
    // PSK does not pass for FSK with an index near 1 or more.
    let is_wide =
        |fsk: &Packet| is_over(fsk, SURE / 2.5) && fsk.symbols.iter().any(|symbols| fsk.width * symbols.period > 1.88);
    let is_wide = fsk.iter().any(is_wide);
    let bpsk = if is_wide { None } else { psk(Modulation::Bpsk) };
    let is_clear = |bpsk: &Packet| {
        bpsk.symbols.iter().any(|symbols| {
            let across = symbols.soft.iter().filter(|soft| soft.im.abs() > 2.0 * soft.re.abs()).count();
            let is_whole = bpsk.end - bpsk.start > times.end - times.start - 3.0 * symbols.period;
            across < 3 && is_whole && is_over(bpsk, SURE.max(1.4 * symbols.bits.len() as f64))
        })
    };
    let qpsk = if is_wide || bpsk.iter().any(is_clear) { None } else { psk(Modulation::Qpsk) };
    // The turns of PSK pass for FSK at twice the rate, but FSK has not the dips of PSK.
    let weight =
        |packet: &Packet| packet.score() * if packet.modulation() == Some(Modulation::Fsk) { 0.3 } else { 1.0 };
    let best = [fsk, bpsk, qpsk].into_iter().flatten().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    Some(best.placed((origin + around.start) as f64, step, center))
}
