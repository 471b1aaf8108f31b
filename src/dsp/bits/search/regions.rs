//! Regions that are read again, because a first reading shows that it had only part of a packet.

use std::ops::Range;

use super::Region;
use crate::dsp::axis::Band;
use crate::dsp::bits::choice::{distinct, is_same};
use crate::dsp::bits::eye::SURE;
use crate::dsp::bits::{Modulation, Packet};

/// The packets in `region`, which grows within `samples` for as long as its ends cut one.
pub(super) fn read_uncut<E>(
    mut region: Region,
    samples: usize,
    read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
) -> Result<Vec<Packet>, E> {
    let mut packets = read(&region)?;
    loop {
        let Range { start, end } = region.samples;
        let cut_at = |time: usize| {
            let is_cut = |packet: &&Packet| {
                let reach = packet.symbols.as_ref().map_or(0.0, |symbols| 2.0 * symbols.period);
                packet.score() > SURE / 2.0 && (packet.start - reach..packet.end + reach).contains(&(time as f64))
            };
            packets.iter().find(is_cut).filter(|_| 0 < time && time < samples)
        };
        let cut = [start, end].map(cut_at);
        let [before, after] = cut.map(|packet| packet.map_or(0, |packet| (packet.end - packet.start) as usize));
        if before + after == 0 {
            return Ok(packets);
        }
        region.samples = start.saturating_sub(before)..(end + after).min(samples);
        let mut longer = read(&region)?;
        // Another signal in the band may hide the rest of a packet.
        for old in cut.iter().flatten() {
            let is_longer = |new: &Packet| {
                new.modulation() == old.modulation()
                    && is_same(old, new)
                    && new.end - new.start > 1.02 * (old.end - old.start)
            };
            let own = Band { low: old.frequency - 2.0 * old.width, high: old.frequency + 2.0 * old.width };
            let own = own.overlap(region.band).unwrap_or(region.band);
            if region.band.width() > 2.0 * own.width() && !longer.iter().any(is_longer) {
                longer.extend(read(&Region { band: own, ..region.clone() })?.into_iter().filter(is_longer));
            }
        }
        longer.retain(|new| cut.iter().flatten().any(|old| is_same(old, new)));
        packets = distinct([packets, longer].concat());
    }
}

/// The regions in which two of `packets` may be the tones of FSK, each taken for OOK. `packets` are in order of time.
pub(super) fn tone_pairs(packets: &[Packet], samples: usize, noise: f64) -> impl Iterator<Item = Region> {
    // Other packets may start between the two.
    let pairs = (1..=3).flat_map(|lag| packets.iter().zip(packets.iter().skip(lag)));
    pairs.filter_map(move |(a, b)| {
        let pair = [a, b];
        let period = pair.iter().find_map(|packet| Some(packet.symbols.as_ref()?.period))?;
        let end = a.end.max(b.end);
        // A long run of one tone cuts the other's reading in two.
        let is_in_step = pair
            .iter()
            .all(|packet| packet.symbols.iter().any(|symbols| (symbols.period / period - 1.0).abs() < 0.005));
        let length = if is_in_step { (a.end - a.start).min(b.end - b.start) } else { end - a.start };
        let is_pair = pair.iter().all(|packet| packet.modulation().is_none_or(|kind| kind == Modulation::Ook))
            && a.end.min(b.end) - b.start > 0.7 * length
            && (0.1..10.0).contains(&(a.power / b.power));
        let (middle, reach) = (a.frequency.midpoint(b.frequency), (a.frequency - b.frequency).abs() + 1.0 / period);
        is_pair.then(|| Region {
            samples: (a.start - 6.0 * period) as usize..((end + 6.0 * period) as usize).min(samples),
            band: Band { low: (middle - reach).max(-0.5), high: (middle + reach).min(0.5) },
            noise,
        })
    })
}
