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

/// How many packets are examined to recognise a header, or to learn the size of an item.
pub(super) const PACKETS_TO_EXAMINE: usize = 4;

/// Packets cannot be made into samples. This ends the source, as a retry could only give wrong ones.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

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
) -> Result<(), Unreadable> {
    let stride = format.stride_bytes();
    if payload.is_multiple_of(stride) {
        return Ok(());
    }
    let after_header = if header > 0 { format!(" after its header of {header}") } else { String::new() };
    Err(Unreadable(format!(
        "a {kind} of {} bytes is not whole {} samples, so there is no telling where a sample starts. \
         Check --format, or send a multiple of {stride} bytes in each{after_header}, as in a {kind} of {}",
        header + payload,
        format_name(format),
        header + (payload / stride).max(1) * stride,
    )))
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
    pub fn require_start_of_sample(&self, offset: u64, format: &SampleFormat) -> Result<(), Unreadable> {
        let (stride, item) = (format.stride_bytes() as u64, self.item_bytes);
        if (offset % stride * item).is_multiple_of(stride) {
            return Ok(());
        }
        Err(Unreadable(format!(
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
