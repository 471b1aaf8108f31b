//! Turns the packets of one stream into samples.

use std::collections::VecDeque;

use anyhow::{Context as _, Result, ensure};

use super::cadence::{Arrival, Behind, Cadence};
use super::packet::Payload;
use super::{Body, Break, Context, Description, Layout, Packet, Stamp, Strays};
use crate::dsp::sample::SampleFormat;
use crate::formats::raw::format_name;

/// A context packet that is more seconds ahead of the data than this is on another clock, and applies at once.
const MOST_AHEAD: f64 = 2.0;
/// If more changes than this wait for their time, the oldest applies at once.
const MOST_WAITING: usize = 1024;

/// A place where the samples start, break off, or change their rate or centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seam {
    pub gap: Option<Break>,
    pub description: Description,
}

/// Where a follower puts samples.
pub trait Sink {
    /// The bytes to which the next samples are added, after `seam` if there is one.
    fn bytes_after(&mut self, seam: Option<Seam>) -> &mut Vec<u8>;
}

pub struct Follower {
    context: Context,
    layout: Layout,
    holder: SampleFormat,
    is_swapped: bool,
    /// The user's rate, for a sender that states none.
    given_rate: Option<f64>,
    /// Context packets whose time has not yet come.
    waiting: VecDeque<(Stamp, Context)>,
    cadence: Cadence,
    strays: Strays,
    /// The description at the last seam.
    described: Option<Description>,
    dropped: u64,
    is_after_silence: bool,
    is_restarting: bool,
    left_out: u64,
}

impl Follower {
    /// `layout` must fit `holder`, which is the type of the samples that come out.
    pub(super) fn new(
        context: Context,
        layout: Layout,
        holder: SampleFormat,
        is_swapped: bool,
        given_rate: Option<f64>,
    ) -> Self {
        Self {
            context,
            layout,
            holder,
            is_swapped,
            given_rate,
            waiting: VecDeque::new(),
            cadence: Cadence::default(),
            strays: Strays::default(),
            described: None,
            dropped: 0,
            is_after_silence: false,
            is_restarting: false,
            left_out: 0,
        }
    }

    /// Notes that the system has dropped `dropped` of the stream's packets, or that the sender has been silent.
    pub fn note_trouble(&mut self, dropped: u64, is_after_silence: bool) {
        self.dropped += dropped;
        self.is_after_silence |= is_after_silence;
    }

    /// Takes a context packet's fields, which apply from the first data packet that reaches their time.
    pub fn take_context(&mut self, stamp: Stamp, context: Context) {
        if self.waiting.back().is_none_or(|(_, last)| *last != context) {
            self.waiting.push_back((stamp, context));
        }
        // With no data, they must not pile up.
        if self.waiting.len() > MOST_WAITING
            && let Some((_, oldest)) = self.waiting.pop_front()
        {
            self.waiting[0].1 = oldest.updated_by(&self.waiting[0].1);
        }
    }

    /// Takes a data packet, which was parsed from `datagram`. It fails if the samples cannot be put in the holder.
    pub fn take_data(&mut self, packet: &Packet<'_>, datagram: &[u8], sink: &mut impl Sink) -> Result<()> {
        let Body::Data(payload) = packet.body else { return Ok(()) };
        // Samples that the sender disowns are then found to be missing.
        if !payload.is_valid() {
            return Ok(());
        }
        let old_rate = self.rate();
        self.apply_due_context(packet.stamp, self.layout.samples_in(&payload)?)?;
        let samples = self.layout.samples_in(&payload)?;
        if samples == 0 {
            return Ok(());
        }
        let (Packet { count, stamp, .. }, Self { dropped, is_after_silence, .. }) = (*packet, &*self);
        let arrival = Arrival {
            count,
            stamp,
            samples,
            payload: payload.bytes,
            dropped: *dropped,
            is_after_silence: *is_after_silence,
        };
        let found = match self.cadence.place(arrival, old_rate.or(self.rate())) {
            Ok(found) => found,
            Err(Behind) => return self.hold(datagram, sink),
        };
        self.left_out += self.strays.discard();
        (self.dropped, self.is_after_silence) = (0, false);
        let is_broken = std::mem::take(&mut self.is_restarting) || payload.has_loss();
        let seam = self.seam_at(stamp, found.or(is_broken.then_some(Break::Unmeasured)), old_rate);
        self.unpack(&payload, samples, sink.bytes_after(seam));
        Ok(())
    }

    /// How many packets were late or repeated, and so gave no samples. Call it when no more will come.
    pub fn finish(&mut self) -> u64 {
        self.left_out + self.strays.discard()
    }

    fn rate(&self) -> Option<f64> {
        self.context.rate.or(self.given_rate)
    }

    fn apply_due_context(&mut self, stamp: Stamp, samples: usize) -> Result<()> {
        while let Some(&(from, context)) = self.waiting.front() {
            let future = samples as f64 / 2.0..self.rate().map_or(0.0, |rate| MOST_AHEAD * rate + samples as f64);
            let is_ahead = from.samples_since(&stamp, self.rate()).is_some_and(|ahead| future.contains(&ahead));
            if is_ahead && self.waiting.len() < MOST_WAITING {
                break;
            }
            self.waiting.pop_front();
            self.context = self.context.updated_by(&context);
            if let (Layout::Stated(_), Some(format)) = (self.layout, context.format) {
                let layout = Layout::of(format, self.is_swapped).context("its type of sample has changed")?;
                let [old, new] = [self.holder, layout.holder()].map(|format| format_name(&format));
                ensure!(
                    layout.fits(&self.holder),
                    "its samples have changed from {old} to {new}, and one source has one type"
                );
                self.layout = layout;
            }
        }
        Ok(())
    }

    fn hold(&mut self, datagram: &[u8], sink: &mut impl Sink) -> Result<()> {
        let Some(new_start) = self.strays.hold(datagram, std::mem::take(&mut self.is_after_silence)) else {
            return Ok(());
        };
        (self.cadence, self.is_restarting) = (Cadence::default(), true);
        for datagram in new_start {
            Packet::parse(&datagram).map_or(Ok(()), |packet| self.take_data(&packet, &datagram, sink))?;
        }
        Ok(())
    }

    /// `gap` is in samples at `old_rate`.
    fn seam_at(&mut self, stamp: Stamp, gap: Option<Break>, old_rate: Option<f64>) -> Option<Seam> {
        let (rate, center) = (self.context.rate, self.context.center(self.holder.complex));
        if gap.is_none() && self.described.is_some_and(|old| (old.rate, old.center) == (rate, center)) {
            return None;
        }
        let mut gap = gap;
        if let Some((old, new)) = old_rate.zip(self.rate()).filter(|(old, new)| old != new) {
            self.cadence.forget_jitter();
            if let Some(Break::Loss(samples) | Break::Pause(samples)) = &mut gap {
                *samples = (*samples as f64 * new / old).round() as u64;
            }
        }
        let description = *self.described.insert(Description { rate, center, time: stamp.date(self.rate()) });
        Some(Seam { gap, description })
    }

    fn unpack(&self, payload: &Payload<'_>, samples: usize, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        self.layout.unpack(payload.bytes, samples, &self.holder, bytes);
        if self.holder.complex && payload.is_inverted().or(self.context.is_inverted) == Some(true) {
            // Exchanging I and Q mirrors the spectrum back.
            let size = self.holder.encoding.bytes();
            bytes[start..].chunks_exact_mut(2 * size).for_each(|sample| sample.rotate_left(size));
        }
    }
}
