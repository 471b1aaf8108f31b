//! Finds what lies between one data packet of a stream and the next.
//!
//! The count wraps at 16, so the times give a gap's length. They are not taken on trust: hardware rounds them to its
//! own clock, and some programs stamp each packet as they send it, or never advance the time.

use super::Stamp;

/// How many pairs of packets show how well a clock keeps to the samples.
const PAIRS_TO_JUDGE: u32 = 16;
/// A time that is this many samples out, or four times the worst jitter so far, still means no gap.
const LEAST_TOLERANCE: f64 = 2.0;
/// By the count alone, a packet up to this far behind may be late. Any other follows a loss.
const MOST_BEHIND: u8 = 4;
/// More packets than this in a row that are all behind mean that the sender has started again.
const MOST_STRAYS: usize = 64;

/// Why samples do not follow on from those before. Lengths are in samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Break {
    Loss(u64),
    /// The time has jumped, and no packet is missing.
    Pause(u64),
    /// Nothing tells its length, as when the sender starts again.
    Unmeasured,
}

/// The packet is late, or a repeat.
pub(super) struct Behind;

#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub count: u8,
    pub stamp: Stamp,
    pub samples: usize,
    pub payload: &'a [u8],
    /// How many of the stream's packets the system is known to have dropped since the last.
    pub dropped: u64,
    pub is_after_silence: bool,
}

#[derive(Default)]
pub(super) struct Cadence {
    /// The count, the time and the samples of the last packet that was in order.
    last: Option<(u8, Stamp, usize)>,
    /// The most by which a time has been out with nothing missing, in samples, and over how many pairs.
    jitter: f64,
    pairs: u32,
    has_counted: bool,
    /// Where times are of no use: a checksum of the latest packet of each count, or `None` if that one is missing.
    checksums: [Option<u32>; 16],
}

impl Cadence {
    /// Says how `packet` follows the last. `rate` is that of the last.
    pub fn place(&mut self, packet: Arrival<'_>, rate: Option<f64>) -> Result<Option<Break>, Behind> {
        let found = match self.last {
            None => {
                self.checksums[usize::from(packet.count)] = Some(crc32fast::hash(packet.payload));
                None
            }
            Some((count, stamp, samples)) => {
                let (skipped, size) = (packet.count.wrapping_sub(count + 1) % 16, samples as f64);
                self.has_counted |= packet.count != count;
                match packet.stamp.samples_since(&stamp, rate).filter(|_| self.jitter < size / 4.0) {
                    Some(elapsed) => self.by_time(elapsed - size, size, skipped)?,
                    None => self.by_count(&packet, samples as u64, skipped)?,
                }
            }
        };
        self.last = Some((packet.count, packet.stamp, packet.samples));
        Ok(found)
    }

    /// Judges the clock afresh, as packets that came ahead of the news of a new rate have made it look poor.
    pub fn forget_jitter(&mut self) {
        (self.jitter, self.pairs) = (0.0, 0);
    }

    /// `missing` is how much later than due the packet is, and `size` is the last one's, both in samples.
    fn by_time(&mut self, missing: f64, size: f64, skipped: u8) -> Result<Option<Break>, Behind> {
        let (tolerance, packets) = ((4.0 * self.jitter).max(LEAST_TOLERANCE).min(size / 2.0), (missing / size).round());
        let is_in_step =
            packets.rem_euclid(16.0) == f64::from(skipped) && (missing - packets * size).abs() <= tolerance;
        // The next packet may be stamped early, but not before the last.
        let latest = if self.pairs < PAIRS_TO_JUDGE { size / 2.0 } else { tolerance };
        if missing.abs() <= tolerance || (skipped == 0 && (-size - tolerance..latest).contains(&missing)) {
            (self.jitter, self.pairs) = (self.jitter.max(missing.abs()), self.pairs.saturating_add(1));
            return Ok(None);
        }
        match missing.round() as u64 {
            _ if missing < 0.0 => Err(Behind),
            _ if is_in_step => Ok(Some(Break::Loss((packets * size) as u64))),
            samples if skipped > 0 => Ok(Some(Break::Loss(samples))),
            samples => Ok(Some(Break::Pause(samples))),
        }
    }

    fn by_count(&mut self, packet: &Arrival<'_>, size: u64, skipped: u8) -> Result<Option<Break>, Behind> {
        let (checksum, count) = (crc32fast::hash(packet.payload), usize::from(packet.count));
        let skipped = if self.has_counted { skipped } else { 0 };
        let may_be_behind = skipped >= 16 - MOST_BEHIND && packet.dropped == 0 && !packet.is_after_silence;
        if may_be_behind && self.checksums[count].is_none_or(|known| known == checksum) {
            return Err(Behind);
        }
        (1..=usize::from(skipped)).for_each(|back| self.checksums[(count + 16 - back) % 16] = None);
        self.checksums[count] = Some(checksum);
        // The system's figure includes context packets, so it only says how often the count has wrapped.
        let wraps = (packet.dropped + 8).saturating_sub(skipped.into()) / 16;
        Ok(match u64::from(skipped) + 16 * wraps {
            _ if packet.is_after_silence => Some(Break::Unmeasured),
            0 => None,
            packets => Some(Break::Loss(packets.saturating_mul(size))),
        })
    }
}

/// Datagrams that are behind their stream. They are late or repeated if the stream goes on, and a new start if not.
#[derive(Default)]
pub struct Strays {
    held: Vec<Vec<u8>>,
    is_after_silence: bool,
}

impl Strays {
    /// Holds `datagram`. Returns all that are held once they prove to be a new start.
    pub fn hold(&mut self, datagram: &[u8], is_after_silence: bool) -> Option<Vec<Vec<u8>>> {
        self.held.push(datagram.to_vec());
        self.is_after_silence |= is_after_silence;
        let most = if self.is_after_silence { 1 } else { MOST_STRAYS };
        (self.held.len() > most).then(|| std::mem::take(self).held)
    }

    /// Drops those that are held, as the stream has gone on. Returns how many they were.
    pub fn discard(&mut self) -> u64 {
        std::mem::take(self).held.len() as u64
    }
}
