//! Raw samples in UDP datagrams, which GNU Radio may have numbered.

use std::time::Duration;

use anyhow::{Result, bail};

use super::datagrams::{Backlog, DatagramLink, Protocol, Runs, longest_pause};
use super::flow::Flow;
use super::link::{Endpoint, Link};
use super::numbered::{self, PacketCounts};
use super::packets::{PACKETS_TO_EXAMINE, Unreadable, format_of, require_whole};
use super::socket::{Datagram, DatagramSocket, HeldDatagram, local_address};
use crate::dsp::sample::SampleFormat;
use crate::formats::recording::Stated;
use crate::formats::vita::Strays;
use crate::source::{Header, InputOptions};

/// How long to hold datagrams that may have a header, while waiting for enough of them to tell.
const LONGEST_HOLD: Duration = Duration::from_millis(500);

struct RawSamples {
    format: SampleFormat,
    /// The longest silence that is not a pause, in seconds.
    longest_pause: f64,
    header: Header,
    /// Whether the user has named the header, and whether it is settled for this sender.
    is_header_given: bool,
    knows_header: bool,
    /// The datagrams from which the header is being recognised.
    waiting: Vec<HeldDatagram>,
    counts: PacketCounts,
    strays: Strays,
    /// Bytes of samples in the last datagram, and so in any that was lost.
    payload: usize,
    /// How many datagrams in a row have started their samples with their own size.
    sizes_as_samples: usize,
}

impl RawSamples {
    fn is_pause(&self, silence: Duration) -> bool {
        silence.as_secs_f64() > self.longest_pause
    }

    fn loss_of(&self, datagrams: u64) -> Option<Flow> {
        (datagrams > 0).then(|| Flow::AfterLossOf { bytes: datagrams.saturating_mul(self.payload as u64) })
    }

    fn settle(&mut self, header: Header, runs: &mut Runs) -> Result<()> {
        (self.header, self.knows_header) = (header, true);
        std::mem::take(&mut self.waiting).iter().try_for_each(|held| self.deliver(held.get(), runs))
    }

    fn deliver(&mut self, datagram: Datagram<'_>, runs: &mut Runs) -> Result<()> {
        let is_after_pause = self.is_pause(datagram.silence);
        let (count, samples) = numbered::split(datagram.bytes, self.header)?;
        require_whole("datagram", datagram.bytes.len() - samples.len(), samples.len(), &self.format)?;
        let Some(missing) = count.map_or(Some(datagram.dropped), |count| self.counts.missing_before(count)) else {
            return self.hold_stray(datagram, runs);
        };
        self.strays.discard();
        let has_size = self.header == Header::Sequence && numbered::split(datagram.bytes, Header::SequenceSize).is_ok();
        self.sizes_as_samples = if has_size { self.sizes_as_samples + 1 } else { 0 };
        if self.is_header_given && self.sizes_as_samples >= PACKETS_TO_EXAMINE {
            bail!(Unreadable("its datagrams hold their size after the count. Give --header sequence-size".into()));
        }
        self.payload = samples.len();
        let flow = self.loss_of(missing).unwrap_or(if is_after_pause { Flow::AfterPause } else { Flow::Unbroken });
        runs.after(flow, None).extend_from_slice(samples);
        Ok(())
    }

    fn hold_stray(&mut self, datagram: Datagram<'_>, runs: &mut Runs) -> Result<()> {
        let Some(new_start) = self.strays.hold(datagram.bytes, self.is_pause(datagram.silence)) else { return Ok(()) };
        self.counts = PacketCounts::default();
        runs.after(Flow::AfterPause, None);
        new_start
            .iter()
            .try_for_each(|bytes| self.deliver(Datagram { bytes, dropped: 0, silence: Duration::ZERO }, runs))
    }
}

impl Protocol for RawSamples {
    fn take(&mut self, datagram: Datagram<'_>, runs: &mut Runs) -> Result<()> {
        // The sender may have been set up afresh.
        self.knows_header &= self.is_header_given
            || (!self.is_pause(datagram.silence) && numbered::split(datagram.bytes, self.header).is_ok());
        if self.knows_header {
            return self.deliver(datagram, runs);
        }
        self.waiting.push(HeldDatagram::of(datagram));
        let first: Vec<_> = self.waiting.iter().map(|held| held.get().bytes).collect();
        numbered::recognise(&first).map_or(Ok(()), |header| self.settle(header, runs))
    }

    fn idle(&mut self, silence: Duration, dropped: u64, runs: &mut Runs) -> Result<()> {
        if !self.waiting.is_empty() && (silence >= LONGEST_HOLD || dropped > 0) {
            self.settle(self.header, runs)?;
        }
        if let Some(flow) = self.loss_of(dropped).filter(|_| self.payload > 0) {
            self.counts.skip(dropped);
            runs.after(flow, None);
        }
        Ok(())
    }
}

pub(super) fn endpoint(address: &str, options: &InputOptions) -> Result<Endpoint> {
    let (local, format) = (local_address(address)?, format_of(options, Stated::default())?);
    let (longest_pause, header) = (longest_pause(options.rate, format.stride_bytes()), options.header);
    let listen = move || -> Result<Box<dyn Link>> {
        let protocol = RawSamples {
            format,
            longest_pause,
            header: header.unwrap_or(Header::None),
            is_header_given: header.is_some(),
            knows_header: header.is_some(),
            waiting: Vec::new(),
            counts: PacketCounts::default(),
            strays: Strays::default(),
            payload: 0,
            sizes_as_samples: 0,
        };
        Ok(Box::new(DatagramLink::new(DatagramSocket::bind(local)?, Backlog::default(), protocol)))
    };
    Ok(Endpoint { link: Some(listen()?), ..Endpoint::new(format!("udp://{address}"), Stated::default(), listen) })
}
