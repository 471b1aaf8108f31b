//! The packets in one region, which may hold several in turn.

use std::ops::Range;

use num_complex::Complex64;

use super::baseband::{Baseband, Spectrum};
use super::checks::{is_plausible, suits_real_signal};
use super::choice::{shared_time, without_overlaps};
use super::clues::Clues;
use super::drift::undrifted;
use super::emphasis::untilted;
use super::eye::SURE;
use super::proof::{Signal, is_data};
use super::purity::{has_gaps, is_inverted};
use super::stretches::carrier_stretches;
use super::timing::Timing;
use super::{Hints, Modulation, PAUSE, Packet, Region, Symbols, fsk, ook, psk};
use crate::dsp::axis::Band;

/// The packets of `baseband`, in the times and frequencies of the signal that it was cut from.
pub(super) fn read(mut baseband: Baseband, region: &Region, hints: &Hints) -> Vec<Packet> {
    let original = baseband.samples.clone();
    baseband.remove_dc();
    baseband.remove_spur();
    let mut packets = read_cleaned(&baseband, &original, region, hints);
    // A carrier that is nearly always on passes for a spur. Two levels of sound have no off.
    let dips: Vec<_> = packets.iter().filter(|packet| is_inverted(packet, &baseband.samples, &original)).collect();
    // A packet may cancel a DC offset by chance, but a time signal goes on throughout.
    let is_off_dc = |packet: &&Packet| (packet.frequency + baseband.center * baseband.step).abs() > 0.1 * packet.width;
    let is_endless = dips.iter().map(|packet| packet.end - packet.start).sum::<f64>() > 0.82 * original.len() as f64;
    if !hints.is_real && (is_endless || dips.iter().any(is_off_dc)) {
        baseband.samples.clone_from(&original);
        packets = read_cleaned(&baseband, &original, region, hints);
    }
    packets.into_iter().map(|packet| packet.placed(baseband.first, baseband.step, baseband.center)).collect()
}

/// The packets of `baseband`, in its own samples. The `original` ones may have a steady carrier too.
fn read_cleaned(
    baseband: &Baseband,
    original: &[Complex64],
    &Region { band, noise, .. }: &Region,
    hints: &Hints,
) -> Vec<Packet> {
    let &Baseband { ref samples, step, center, .. } = baseband;
    if samples.len() < 8 {
        return Vec::new();
    }
    let (stretches, power) = carrier_stretches(samples, noise / step);
    let clues =
        &Clues { modulation: hints.modulation, period: hints.period, noise_length: noise / power }.resampled(step);
    let packets =
        if clues.modulation == Some(Modulation::Ook) { Vec::new() } else { read_stretches(samples, &stretches, clues) };
    // The groups of a code whose carrier is mostly on pass for FSK between that carrier and a sideband.
    let is_uneven = |packet: &Packet| packet.modulation() == Some(Modulation::Fsk) && has_gaps(packet, samples);
    let (mut uneven, mut packets): (Vec<_>, Vec<_>) = packets.into_iter().partition(is_uneven);
    let sure: f64 = packets.iter().filter(|packet| packet.score() > SURE).map(|packet| packet.end - packet.start).sum();
    if clues.allows(Modulation::Ook) && sure <= 0.9 * stretches.iter().map(Range::len).sum::<usize>() as f64 {
        // The dips of strong PSK are clear pulses too.
        let is_taken = |ook: &Packet| {
            let covers = |packet: &Packet| shared_time(packet, ook) > 0.9 * (ook.end - ook.start);
            packets.iter().any(|packet| packet.score() > SURE && covers(packet))
        };
        let pulsed: Vec<_> = ook::read(samples, clues).into_iter().filter(|ook| !is_taken(ook)).collect();
        uneven.retain(|fsk| !is_grouping(fsk, &pulsed));
        packets.extend(pulsed);
    }
    packets.extend(uneven);
    if hints.is_real && band.low >= 0.0 && clues.allows(Modulation::Fsk) {
        let clues = &Clues { modulation: Some(Modulation::Fsk), ..*clues };
        for untilted in untilted(samples, center * step, &packets) {
            let found = read_stretches(&untilted, &carrier_stretches(&untilted, noise / step).0, clues);
            packets.extend(found.into_iter().filter(|packet| packet.score() > SURE));
        }
    }
    packets.retain(|packet| is_plausible(packet, samples, noise / step, step, hints));
    if hints.is_real {
        packets.retain_mut(|packet| suits_real_signal(packet, samples, center * step, step));
    }
    let band = Band { low: (band.low - center) * step, high: (band.high - center) * step };
    // What the filter leaves of a signal beyond it can read as something else.
    packets.retain(|packet| band.width() >= step || (band.low..=band.high).contains(&packet.frequency));
    // A tone's best reading is dropped last, so that no worse one takes its place.
    let mut packets = without_overlaps(packets);
    let signal = Signal { samples, original, band, noise: noise / step, step, is_real: hints.is_real };
    packets.retain(|packet| hints.modulation.is_some() || is_data(packet, &signal));
    // A clipped carrier beats with its harmonics, and however long that goes on, it must give way to data.
    for packet in packets.iter_mut().filter(|_| hints.modulation.is_none()) {
        let is_cyclic = packet.symbols.iter().any(|symbols| Timing::of(packet, symbols).is_cyclic);
        packet.symbols.iter_mut().filter(|_| is_cyclic).for_each(|symbols| symbols.score = symbols.score.min(SURE));
    }
    packets
}

/// Whether the sure ones of `pulsed` change far more often than `packet` in its time.
fn is_grouping(packet: &Packet, pulsed: &[Packet]) -> bool {
    let changes = |symbols: &Symbols| {
        let each = symbols.bits.windows(2).zip(&symbols.instants);
        each.filter(|(pair, time)| pair[0] != pair[1] && (packet.start..packet.end).contains(time)).count()
    };
    let sure = pulsed.iter().filter(|ook| ook.score() > SURE && shared_time(ook, packet) > 0.0);
    4 * sure.flat_map(|ook| &ook.symbols).map(changes).sum::<usize>()
        > 5 * packet.symbols.iter().map(changes).sum::<usize>()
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
    let read = |margin: usize| {
        let around = on.start.saturating_sub(margin)..(on.end + margin).min(samples.len());
        let inner = on.start - around.start..on.end - around.start;
        let packet = read_carrier(&samples[around.clone()], inner, (band, middle), clues)?;
        let reach = packet.symbols.as_ref().map_or(0.0, |symbols| 1.5 * symbols.period);
        let is_cut = around.start > 0 && packet.start < reach
            || around.end < samples.len() && packet.end > around.len() as f64 - reach;
        Some((packet.placed((origin + around.start) as f64, 1.0, 0.0), is_cut))
    };
    let margin = ((8.0 / band.width()) as usize).max(on.len() / 16);
    let (packet, is_cut) = read(margin)?;
    // A stretch is found in the strongest frequencies of the whole region, which a part of the packet may lack.
    let longer = is_cut.then(|| read(margin + on.len() / 2)).flatten().map(|(longer, _)| longer);
    longer.filter(|longer| longer.score() > 0.9 * packet.score()).or(Some(packet))
}

/// The best reading of the carrier that is `on` within `samples`. Its power is in `band`, about `middle`.
fn read_carrier(samples: &[Complex64], on: Range<usize>, (band, middle): (Band, f64), clues: &Clues) -> Option<Packet> {
    let reach = (2.0 * band.width()).max(64.0 / on.len() as f64).min(0.5);
    let wide = Band { low: band.middle() - reach, high: band.middle() + reach };
    let rate = (2.5 * reach).max(4.0 * band.width()).min(2.0);
    let Baseband { samples, step, center, .. } = Baseband::resampled(samples, wide, rate);
    let times = on.start as f64 / step..on.end as f64 / step;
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
    let is_wide = fsk.iter().any(|fsk| is_wide(fsk) && fsk::holds_its_tones(fsk, &samples));
    let bpsk = if is_wide { None } else { psk(Modulation::Bpsk) };
    let is_clear = |bpsk: &Packet| {
        bpsk.symbols.iter().any(|symbols| {
            let is_whole = bpsk.end - bpsk.start > times.end - times.start - 3.0 * symbols.period;
            !lies_across(symbols) && is_whole && is_over(bpsk, SURE.max(1.4 * symbols.bits.len() as f64))
        })
    };
    let qpsk = if is_wide || bpsk.iter().any(is_clear) { None } else { psk(Modulation::Qpsk) };
    // QPSK's preamble may be BPSK, and far longer than its payload.
    let is_preamble = |bpsk: &Packet| {
        let is_longer = |qpsk: &Packet, period: f64| qpsk.end - qpsk.start > bpsk.end - bpsk.start + 1.5 * period;
        qpsk.iter().zip(&bpsk.symbols).any(|(qpsk, symbols)| {
            qpsk.score() > 0.5 * symbols.score && (lies_across(symbols) || is_longer(qpsk, symbols.period))
        })
    };
    let bpsk = bpsk.filter(|bpsk| !is_preamble(bpsk));
    // The turns of PSK pass for FSK at twice the rate, but FSK has not the dips of PSK.
    let weight =
        |packet: &Packet| packet.score() * if packet.modulation() == Some(Modulation::Fsk) { 0.3 } else { 1.0 };
    let best = [fsk, bpsk, qpsk].into_iter().flatten().max_by(|a, b| weight(a).total_cmp(&weight(b)))?;
    Some(best.placed(0.0, step, center))
}

/// Whether some symbols of BPSK are at a right angle to the rest.
fn lies_across(symbols: &Symbols) -> bool {
    symbols.soft.iter().filter(|soft| soft.im.abs() > 2.0 * soft.re.abs()).count() >= 2
}
