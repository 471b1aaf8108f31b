//! A subscriber to GNU Radio's ZMQ PUB sink.
//!
//! It speaks just enough ZMTP 3.0 for that. The crates for it bring an async runtime or a C++
//! library, and reconnect in silence, which would hide a gap.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::flow::Flow;
use super::link::{Endpoint, Link};
use super::net::{Peer, TcpLink};
use super::packets::{Offsets, PACKETS_TO_EXAMINE, format_of, require_whole};
use super::zmtp::{Message, take_message};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::recording::Stated;
use crate::source::InputOptions;

const LONGEST_HOLD: Duration = Duration::from_millis(1500);
const GREETING_BYTES: usize = 64;
const READY_AS_SUB: &[u8] = b"\x04\x19\x05READY\x0bSocket-Type\0\0\0\x03SUB";
const SUBSCRIBE_TO_ALL: &[u8] = b"\0\x01\x01";

struct ZmqLink {
    link: TcpLink,
    /// Frames, of which the last may not be whole yet.
    arrived: Vec<u8>,
    /// How many of those bytes have been dealt with.
    used: usize,
    format: SampleFormat,
    /// `None` until the first messages with tags have been looked at.
    offsets: Option<Offsets>,
    /// When the first message with tags came.
    held_since: Option<Instant>,
}

impl ZmqLink {
    fn connect(peer: &Peer, format: SampleFormat) -> Result<Self> {
        let (mut link, mut arrived) = (TcpLink::connect(peer)?, Vec::new());
        let mut greeting = b"\xff\0\0\0\0\0\0\0\x01\x7f\x03\0NULL".to_vec();
        greeting.resize(GREETING_BYTES, 0);
        link.stream.write_all(&greeting)?;
        link.gather(&mut arrived, 11)?;
        ensure!(arrived[0] == 0xff && arrived[9] & 1 == 1, "it is no ZeroMQ socket. For raw samples, use tcp://");
        ensure!(arrived[10] >= 3, "its ZeroMQ is older than version 4");
        link.gather(&mut arrived, GREETING_BYTES)?;
        ensure!(arrived[12..].starts_with(b"NULL\0"), "it wants a password or a key");
        arrived.drain(..GREETING_BYTES);
        link.stream.write_all(READY_AS_SUB)?;
        Ok(Self { link, arrived, used: 0, format, offsets: None, held_since: None })
    }

    /// Holds back the first messages with tags until enough have come to tell what their offsets count.
    fn awaits_more_tags(&mut self, is_closed: bool) -> Result<bool> {
        let (mut rest, mut first) = (&self.arrived[self.used..], Vec::new());
        while first.len() < PACKETS_TO_EXAMINE
            && let Some(Message::Samples(samples, Some(offset))) = take_message(&mut rest)?
        {
            first.push((offset, samples.len()));
        }
        let Some(&(start, _)) = first.first() else { return Ok(false) };
        let is_overdue = self.held_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_HOLD;
        if first.len() < PACKETS_TO_EXAMINE && !is_overdue && !is_closed {
            return Ok(true);
        }
        first.iter().try_for_each(|&(_, payload)| require_whole("message", 0, payload, &self.format))?;
        self.offsets.insert(Offsets::learn(&first)).require_start_of_sample(start, &self.format)?;
        Ok(false)
    }

    /// Adds the samples of the next message to `bytes`, if all of it has arrived.
    fn take_samples(&mut self, bytes: &mut Vec<u8>, is_closed: bool) -> Result<Option<Flow>> {
        loop {
            if self.offsets.is_none() && self.awaits_more_tags(is_closed)? {
                return Ok(None);
            }
            let mut rest = &self.arrived[self.used..];
            let message = take_message(&mut rest)?;
            self.used = self.arrived.len() - rest.len();
            match message {
                None => return Ok(None),
                Some(Message::Ready) => self.link.stream.write_all(SUBSCRIBE_TO_ALL)?,
                Some(Message::Samples([], _)) => {}
                Some(Message::Samples(samples, offset)) => {
                    // A subscriber joins in mid-stream, and a publisher drops messages without a word.
                    require_whole("message", 0, samples.len(), &self.format)?;
                    let tagged = self.offsets.as_mut().zip(offset);
                    let flow = tagged.map_or(Flow::Unbroken, |(offsets, offset)| offsets.follow(offset, samples.len()));
                    if let Flow::AfterLossOf { bytes: lost } = flow {
                        require_whole("message", 0, lost as usize, &self.format)?;
                    }
                    bytes.extend_from_slice(samples);
                    return Ok(Some(flow));
                }
            }
        }
    }
}

impl Link for ZmqLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        // What is already here goes out before a closed connection is noticed.
        if let Some(flow) = self.take_samples(bytes, false)? {
            return Ok(flow);
        }
        self.arrived.drain(..std::mem::take(&mut self.used));
        let received = self.link.receive(&mut self.arrived).context("no ZMQ PUB Sink answers");
        self.take_samples(bytes, received.is_err())?.map_or(received, Ok)
    }
}

/// Does not connect yet, because a ZeroMQ publisher may start after its subscriber.
pub(super) fn endpoint(address: &str, options: &InputOptions) -> Result<Endpoint> {
    // GNU Radio shows its address as tcp://HOST:PORT, and people paste that.
    let address = address.trim_start_matches("tcp://");
    let (peer, name) = (Peer::parse(address, None)?, format!("zmq://{address}"));
    let format = options.format.is_none().then_some(SampleFormat::complex(Encoding::F32));
    let warning = format.map(|_| format!("{name} is read as GNU Radio's complex type. Name any other with --format"));
    let warnings = warning.into_iter().collect();
    let stated = Stated { format, ..Stated::default() };
    let format = format_of(options, stated)?;
    Ok(Endpoint { warnings, ..Endpoint::new(name, stated, move || Ok(Box::new(ZmqLink::connect(&peer, format)?))) })
}
