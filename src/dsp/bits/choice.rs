//! Keeps one reading of each transmission, and drops the images and splatter of strong ones.

use super::eye::SURE;
use super::{Modulation, PAUSE, Packet, Symbols};
use crate::dsp::fourier::mean;

/// What a reading counts for against another. One tone of FSK is good OOK, and so are the dips of filtered PSK, but
/// OOK is never good FSK or PSK.
fn weight(packet: &Packet) -> f64 {
    packet.score() * if packet.modulation() == Some(Modulation::Ook) { 0.55 } else { 1.0 }
}

pub(super) fn weight_by_time(packet: &Packet) -> f64 {
    weight(packet) / (packet.end - packet.start)
}

pub(super) fn shared_time(a: &Packet, b: &Packet) -> f64 {
    a.end.min(b.end) - a.start.max(b.start)
}

/// Keeps each packet, from the first on, unless it `clashes` with one that is kept and is no further from it than the
/// longest is long. Returns them in order of time.
fn sift(packets: Vec<Packet>, clashes: impl Fn(&Packet, &Packet) -> bool) -> Vec<Packet> {
    let (mut kept, mut longest) = (Vec::<Packet>::new(), 0.0_f64);
    for packet in packets {
        let place = |time: f64| kept.partition_point(|other| other.start < time);
        let near = &kept[place(packet.start - 2.0 * longest)..place(packet.end.max(packet.start) + longest)];
        if !near.iter().any(|other| clashes(&packet, other)) {
            longest = longest.max(packet.end - packet.start);
            kept.insert(place(packet.start), packet);
        }
    }
    kept
}

fn best_first(mut packets: Vec<Packet>) -> Vec<Packet> {
    // A whole packet is better than a part of it that was read a little more clearly.
    let merit = |packet: &Packet| weight(packet).max(1e-3) * (packet.end - packet.start).powf(0.35);
    packets.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    packets
}

/// The readings that count for most together, of which no two share any time.
pub(super) fn without_overlaps(mut packets: Vec<Packet>) -> Vec<Packet> {
    packets.sort_by(|a, b| a.end.total_cmp(&b.end));
    // For the first so many packets: the best total, and how many came before the last if that one is part of it.
    let mut best = vec![(0.0, None)];
    for (index, packet) in packets.iter().enumerate() {
        let before = packets[..index].partition_point(|earlier| earlier.end <= packet.start);
        // The power makes a whole packet count for more than its parts.
        let total = best[before].0 + weight(packet).powf(1.07);
        best.push(if total > best[index].0 { (total, Some(before)) } else { (best[index].0, None) });
    }
    let (mut is_kept, mut count) = (vec![false; packets.len()], packets.len());
    while count > 0 {
        is_kept[count - 1] = best[count].1.is_some();
        count = best[count].1.unwrap_or(count - 1);
    }
    packets.into_iter().zip(is_kept).filter_map(|(packet, is_kept)| is_kept.then_some(packet)).collect()
}

/// Whether two readings are of one transmission.
pub(super) fn is_same(a: &Packet, b: &Packet) -> bool {
    shared_time(a, b) > 0.0 && is_in_band(a, b)
}

fn is_in_band(a: &Packet, b: &Packet) -> bool {
    distance(a.frequency, b.frequency) < 0.55 * (a.width + b.width)
}

fn is_beside(a: &Packet, b: &Packet) -> bool {
    distance(a.frequency, b.frequency) < a.width + b.width
}

/// The two ends of the band meet, so a signal at one has its other half at the other.
fn distance(a: f64, b: f64) -> f64 {
    (a - b - (a - b).round()).abs()
}

/// The best of the readings that share time and frequency, without the echoes of those that are stronger.
pub(super) fn distinct(mut packets: Vec<Packet>) -> Vec<Packet> {
    packets.sort_by(|a, b| b.power.total_cmp(&a.power));
    let packets = sift(packets, |weak, strong| {
        weak.power < strong.power / 30.0 && is_echo(weak, strong) || is_splinter(weak, strong)
    });
    let is_false: Vec<_> = packets
        .iter()
        .map(|packet| packets.iter().any(|other| takes_for_pulse(packet, other) || takes_for_tones(packet, other)))
        .collect();
    let packets = packets.into_iter().zip(is_false).filter_map(|(packet, is_false)| (!is_false).then_some(packet));
    // The ends of a burst are only roughly known.
    let is_lesser = |a: &Packet, b: &Packet| {
        let is_rough = a.symbols.is_none() && b.symbols.is_some();
        is_same(a, b) && (!is_rough || shared_time(a, b) > 0.2 * (a.end - a.start).min(b.end - b.start))
    };
    let mut packets = sift(best_first(packets.collect()), is_lesser);
    packets.sort_by(|a, b| b.power.total_cmp(&a.power));
    let mut packets = sift(packets, |weak, strong| is_echo(weak, strong) || is_chirp_of(weak, strong));
    // A lead-in, a sync pulse or a stray edge belongs to the packet beside it.
    packets.sort_by_key(|packet| packet.symbols.is_none());
    sift(packets, |burst, packet| {
        let length = packet.end - packet.start;
        let reach = if shared_time(burst, packet) > -PAUSE * period(packet) { 1.0 } else { 0.5 };
        let is_part = burst.end - burst.start < reach * length && -shared_time(burst, packet) < length;
        burst.symbols.is_none() && packet.symbols.is_some() && is_part && is_in_band(burst, packet)
    })
}

fn period(packet: &Packet) -> f64 {
    packet.symbols.as_ref().map_or(0.0, |symbols| symbols.period)
}

/// Whether `slow` takes the whole of a sure packet for one of its pulses, or is unsure and would.
fn takes_for_pulse(slow: &Packet, fast: &Packet) -> bool {
    let is_pulse = fast.end - fast.start < PAUSE * period(slow) && period(slow) > 20.0 * period(fast);
    let reach = if slow.score() > SURE { 0.0 } else { PAUSE * period(slow) };
    let is_met = || shared_time(slow, fast) > -reach && is_in_band(slow, fast);
    is_pulse && fast.score() > SURE && fast.power > slow.power / 4.0 && is_met()
}

/// Whether `fsk` takes the turns of sure `psk` for a second tone, as a filter that is off its carrier does.
fn takes_for_tones(fsk: &Packet, psk: &Packet) -> bool {
    let are_kinds = fsk.modulation() == Some(Modulation::Fsk) && psk.modulation().is_some_and(Modulation::is_psk);
    are_kinds
        && psk.score() > SURE.max(0.3 * fsk.score())
        && period(fsk) < 0.6 * period(psk)
        && shared_time(fsk, psk) > 0.8 * (fsk.end - fsk.start)
        && is_in_band(fsk, psk)
}

/// Whether `weak` is blurred OOK in the sidelobes of a burst that could not be read, whose symbols' edges make pulses.
fn is_splinter(weak: &Packet, strong: &Packet) -> bool {
    let is_near = distance(weak.frequency, strong.frequency) < 3.0 * strong.width && weak.width > 0.4 * strong.width;
    let is_within = shared_time(weak, strong) > 0.7 * (weak.end - weak.start) && strong.power > 5.0 * weak.power;
    let is_blurred = |symbols: &Symbols| {
        symbols.modulation == Modulation::Ook
            && symbols.score < 3.0 * symbols.bits.chunk_by(|a, b| a == b).count() as f64
    };
    strong.symbols.is_none() && is_near && is_within && weak.symbols.iter().any(is_blurred)
}

/// Whether `weak` is on only with the pulses of `strong`, whose carrier then chirps through its frequency.
fn is_chirp_of(weak: &Packet, strong: &Packet) -> bool {
    let Some((own, theirs)) = weak.symbols.as_ref().zip(strong.symbols.as_ref()) else { return false };
    let is_met = |time: f64| {
        let before = |time: f64| theirs.instants.partition_point(|&instant| instant < time);
        theirs.bits[before(time - 0.9 * theirs.period)..before(time + 0.9 * theirs.period)].contains(&true)
    };
    [own, theirs].iter().all(|symbols| symbols.modulation == Modulation::Ook)
        && distance(weak.frequency, strong.frequency) < 12.0 * strong.width
        && mean(own.high_middles().into_iter().map(|time| f64::from(is_met(time)))) > 0.96
}

/// Whether `weak` is an image, a harmonic or the splatter of `strong`.
fn is_echo(weak: &Packet, strong: &Packet) -> bool {
    let (length, own, shared) = (strong.end - strong.start, weak.end - weak.start, shared_time(weak, strong));
    let (depth, is_within) = (strong.power / weak.power, shared > 0.7 * own);
    let apart = ((weak.start - strong.start).abs() + (weak.end - strong.end).abs()) / length;
    let Some(symbols) = &weak.symbols else {
        let is_part = is_beside(weak, strong) || apart < 0.3 || is_within && (strong.symbols.is_none() || depth > 8.0);
        return shared > 0.0 && depth > if is_part { 2.0 } else { 30.0 } || shared > -length && depth > 100.0;
    };
    if depth < 4.0 || shared < -length {
        return false;
    }
    // Two steady lines beat, and that reads as symbols that only alternate.
    let is_beat =
        depth > 10.0 && symbols.bits.windows(2).filter(|pair| pair[0] == pair[1]).count() <= symbols.bits.len() / 20;
    let is_doubtful = match depth {
        600.0.. if shared > 0.0 => symbols.score < 2.0 * SURE || own > 0.3 * length,
        100.0.. => symbols.score < if shared > 0.0 { 55.0 } else { 30.0 },
        30.0.. => is_within && symbols.score < 45.0,
        _ => is_within && symbols.score < 22.0,
    };
    let is_twin = depth > 100.0 && apart < 0.05 || depth > 10.0 && apart < 0.15 && symbols.score < SURE;
    let is_copy = |theirs: &Symbols| {
        // Whole packets, seen from far down their sidelobes, pass for the symbols of something slow.
        let is_slow = depth > 100.0 && shared > 0.0 && symbols.period > 8.0 * theirs.period;
        // A packet that overloads the receiver keys every steady carrier, which goes on before and after it.
        is_slow || (is_within || shared > 0.7 * length) && follows(symbols, theirs)
    };
    // Clipping I and Q puts copies at these multiples of a frequency. They last as long as it does.
    let is_harmonic = [-3.0, 5.0, -7.0]
        .iter()
        .any(|multiple| is_within && distance(weak.frequency, multiple * strong.frequency) < 0.25 * strong.width);
    is_beat
        || is_harmonic && (symbols.score <= SURE || apart < 0.15)
        || is_doubtful
        || is_twin
        || strong.symbols.iter().any(is_copy)
}

/// Whether the changes of `weak`, or its pulses, come where `strong` changes.
fn follows(weak: &Symbols, strong: &Symbols) -> bool {
    let symbol = |symbols: &Symbols, index: usize| {
        let size = symbols.modulation.bits_per_symbol();
        symbols.bits[index * size..][..size].iter().fold(0, |value, &bit| 2 * value + u8::from(bit))
    };
    let at = |time: f64| weak.instants.partition_point(|&instant| instant < time - weak.period / 2.0);
    // At the boundaries of `strong` without and with a change: their count, and how often `weak` changes or is on.
    let mut counts = [[0.0; 3]; 2];
    for (index, pair) in strong.instants.windows(2).enumerate() {
        let [before, between, after] = [pair[0], pair[0].midpoint(pair[1]), pair[1]].map(at);
        if before > 0 && after < weak.instants.len() {
            let changes = (before..after).any(|index| symbol(weak, index) != symbol(weak, index + 1));
            let counts = &mut counts[usize::from(symbol(strong, index) != symbol(strong, index + 1))];
            let events = [true, changes, symbol(weak, between) == 1];
            counts.iter_mut().zip(events).for_each(|(count, happens)| *count += f64::from(u8::from(happens)));
        }
    }
    let [without, with] = counts.map(|[all, changes, on]| [changes, on].map(|count| count / f64::max(all, 1.0)));
    let chance = 2.2 / f64::min(counts[0][0], counts[1][0]).max(1.0).sqrt();
    (0..2).any(|kind| with[kind] - without[kind] > chance.clamp(0.55, 0.9))
}
