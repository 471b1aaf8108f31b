//! Samples that come in datagrams or messages, any of which may go missing without a trace.
//!
//! Nothing in raw samples tells I from Q, or one byte of a number from the next. So each packet must
//! start on a sample, and only whole samples in every one make that sure.

use anyhow::Result;

use super::flow::Flow;
use crate::dsp::sample::SampleFormat;
use crate::formats::names::NameFacts;
use crate::formats::raw::format_name;
use crate::formats::recording::Stated;
use crate::source::InputOptions;
use crate::source::describe::describe;

/// GNU Radio's UDP Sink can put a count before the samples, or that and the datagram's size.
const COUNT_BYTES: usize = 8;
const COUNT_AND_SIZE_BYTES: usize = 16;
/// A year of a fast radio's datagrams counts to far less than this, and sample data nearly always reads as more.
const LARGEST_COUNT: u64 = 1 << 48;
/// How many packets are examined to recognise a header, or to learn the size of an item.
pub(super) const PACKETS_TO_EXAMINE: usize = 4;
/// The most that a count may rise from one of those packets to the next.
const LONGEST_STEP: u64 = 16;
/// A count that is further behind than this means that the sender has restarted, and not that a datagram is late.
const MOST_OVERTAKEN: u64 = 64;

/// Packets do not hold whole samples. This ends the source, as a retry could only give misaligned samples.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Misaligned(String);

/// The samples' type, once `--iq` or `--audio` has grouped them.
pub(super) fn format_of(options: &InputOptions, stated: Stated) -> Result<SampleFormat> {
    Ok(describe(options, stated, None, NameFacts::default())?.format)
}

/// Fails unless `payload` bytes are whole samples. `kind` and `header`, a size in bytes, are for the message.
pub(super) fn require_whole(
    kind: &str,
    header: usize,
    payload: usize,
    format: &SampleFormat,
) -> Result<(), Misaligned> {
    let stride = format.stride_bytes();
    if payload.is_multiple_of(stride) {
        return Ok(());
    }
    let after_header = if header > 0 { format!(" after its header of {header}") } else { String::new() };
    Err(Misaligned(format!(
        "a {kind} of {} bytes is not whole {} samples, so there is no telling where a sample starts. \
         Check --format, or send a multiple of {stride} bytes in each{after_header}, as in a {kind} of {}",
        header + payload,
        format_name(format),
        header + (payload / stride).max(1) * stride,
    )))
}

/// The count that `datagram` starts with, if it could be one.
pub(super) fn count_in(datagram: &[u8]) -> Option<u64> {
    let (count, rest) = datagram.split_first_chunk::<COUNT_BYTES>()?;
    // A test signal may repeat one number all through.
    let is_possible = rest.len() > COUNT_BYTES && !rest.starts_with(count);
    Some(u64::from_le_bytes(*count)).filter(|&count| is_possible && count < LARGEST_COUNT)
}

/// Infers the header's size in bytes from a sender's first datagrams. `None` means that more are needed.
pub(super) fn header_of(first: &[&[u8]]) -> Option<usize> {
    let Some(counts) = first.iter().map(|datagram| count_in(datagram)).collect::<Option<Vec<_>>>() else {
        return Some(0);
    };
    if counts.windows(2).any(|pair| !(1..=LONGEST_STEP).contains(&pair[1].wrapping_sub(pair[0]))) {
        return Some(0);
    }
    let has_size = |datagram: &&[u8]| datagram[COUNT_BYTES..].starts_with(&(datagram.len() as u16).to_le_bytes());
    (first.len() >= PACKETS_TO_EXAMINE)
        .then(|| if first.iter().all(has_size) { COUNT_AND_SIZE_BYTES } else { COUNT_BYTES })
}

/// Finds losses from the counts of numbered datagrams.
#[derive(Default)]
pub(super) struct PacketCounts {
    next: Option<u64>,
}

impl PacketCounts {
    /// Says how this datagram follows the last. `None` means that it is late, and was already counted as lost.
    pub fn follow(&mut self, count: u64, payload: usize, is_after_pause: bool) -> Option<Flow> {
        let next = self.next.unwrap_or(count);
        if !is_after_pause && count < next && next - count <= MOST_OVERTAKEN {
            return None;
        }
        self.next = Some(count + 1);
        Some(match count.checked_sub(next) {
            Some(0) if !is_after_pause => Flow::Unbroken,
            Some(0) | None => Flow::AfterPause,
            Some(missing) => Flow::AfterLossOf { bytes: missing.saturating_mul(payload as u64) },
        })
    }

    /// Steps over datagrams whose loss has already been counted.
    pub fn skip(&mut self, datagrams: u64) {
        self.next = self.next.map(|next| next + datagrams);
    }
}

/// Finds losses from the offsets that GNU Radio puts in messages with tags. They count items of an unstated size.
#[derive(Default)]
pub(super) struct Offsets {
    /// The last message's offset, and its size in bytes.
    last: Option<(u64, u64)>,
    /// The largest item size seen so far, as a loss can only make an item seem smaller.
    item_bytes: u64,
}

impl Offsets {
    /// Takes an item's size from a sender's first offsets and payloads, so that a loss among them shows too.
    pub fn learn(first: &[(u64, usize)]) -> Self {
        let mut trial = Self::default();
        first.iter().for_each(|&(offset, payload)| _ = trial.follow(offset, payload));
        Self { last: None, ..trial }
    }

    /// Fails if `offset` lies inside a sample, as when a subscriber joins between an I and its Q.
    pub fn require_start_of_sample(&self, offset: u64, format: &SampleFormat) -> Result<(), Misaligned> {
        let (stride, item) = (format.stride_bytes() as u64, self.item_bytes);
        if (offset % stride * item).is_multiple_of(stride) {
            return Ok(());
        }
        Err(Misaligned(format!(
            "a message starts inside a {} sample, as it counts items of {item} bytes. \
             Check --format, or send items of a multiple of {stride} bytes, by the sink's vector length",
            format_name(format)
        )))
    }

    pub fn follow(&mut self, offset: u64, payload: usize) -> Flow {
        let last = self.last.replace((offset, payload as u64));
        let Some((items, bytes)) = last.filter(|last| last.0 < offset).map(|last| (offset - last.0, last.1)) else {
            return Flow::Unbroken;
        };
        if bytes.is_multiple_of(items) {
            self.item_bytes = self.item_bytes.max(bytes / items);
        }
        match items.saturating_mul(self.item_bytes).saturating_sub(bytes) {
            _ if self.item_bytes == 0 => Flow::AfterLoss,
            0 => Flow::Unbroken,
            bytes => Flow::AfterLossOf { bytes },
        }
    }
}
