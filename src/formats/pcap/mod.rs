//! The UDP datagrams in a packet capture, which is pcap or pcapng.

mod fragments;

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use etherparse::{IpNumber, NetSlice, SlicedPacket, TransportSlice, UdpSlice};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::{Block, PcapNgReader};

use self::fragments::Fragments;

const PCAPNG: &[u8] = b"\n\r\r\n";
/// Wireshark's own limit on a packet is a quarter of this.
const MOST_RECORD_BYTES: usize = 1 << 20;

pub fn starts(start: &[u8]) -> bool {
    // The magic number is in the writer's byte order, and says whether times are in microseconds or nanoseconds.
    let is_magic = |at: usize, magics: &[u32]| {
        let word = start.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |word| u32::from_be_bytes(*word));
        magics.contains(&word) || magics.contains(&word.swap_bytes())
    };
    is_magic(0, &[0xa1b2_c3d4, 0xa1b2_3c4d]) || (start.starts_with(PCAPNG) && is_magic(8, &[0x1a2b_3c4d]))
}

pub struct Datagram<'a> {
    pub bytes: &'a [u8],
    pub destination: SocketAddr,
    /// When it was captured, in Unix time.
    pub time: Option<Duration>,
}

/// What stood in the way of reading all of a capture.
#[derive(Default)]
pub struct Flaws {
    /// Packets of which only the start was captured.
    pub truncated: u64,
    pub unknown_link: Option<DataLink>,
    /// The file ends inside a record.
    pub is_cut: bool,
}

/// Reads `file` from its start, and calls `take` with each datagram. It fails if the file is damaged before its end.
pub fn read_datagrams(mut file: &File, take: impl FnMut(Datagram<'_>) -> Result<()>) -> Result<Flaws> {
    let mut magic = [0; 4];
    file.rewind().and_then(|()| file.read_exact(&mut magic)).and_then(|()| file.rewind())?;
    let mut frames = Frames { take, fragments: Fragments::default(), flaws: Flaws::default() };
    let fault = if magic == PCAPNG { frames.read_pcapng(file) } else { frames.read_pcap(file) }?;
    if let Some(fault) = fault {
        let is_short = fault.source().and_then(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind)
            == Some(io::ErrorKind::UnexpectedEof);
        if !is_short {
            bail!("it is damaged: {:#}", anyhow::Error::from_boxed(fault));
        } else if file.stream_position()? < file.metadata()?.len() {
            bail!("it is damaged, or has a record over the limit of {} MiB", MOST_RECORD_BYTES >> 20);
        }
        frames.flaws.is_cut = true;
    }
    Ok(frames.flaws)
}

/// The error at which a reader stopped, if it did not reach the end.
type Stop = Option<Box<dyn Error + Send + Sync>>;

struct Frames<F> {
    take: F,
    fragments: Fragments,
    flaws: Flaws,
}

impl<F: FnMut(Datagram<'_>) -> Result<()>> Frames<F> {
    fn read_pcap(&mut self, file: &File) -> Result<Stop> {
        let mut reader = PcapReader::with_capacity(file, MOST_RECORD_BYTES).context("its header is damaged")?;
        let header = reader.header();
        let tick = Duration::from_nanos(if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 });
        // Raw packets, as the checked ones are refused for faults that do no harm, such as a wrong snapshot length.
        while let Some(packet) = reader.next_raw_packet() {
            let packet = match packet {
                Ok(packet) => packet,
                Err(error) => return Ok(Some(error.into())),
            };
            let time = Duration::from_secs(packet.ts_sec.into()) + tick * packet.ts_frac;
            self.take_frame(header.datalink, &packet.data, packet.orig_len, Some(time))?;
        }
        Ok(None)
    }

    fn read_pcapng(&mut self, file: &File) -> Result<Stop> {
        let mut reader = PcapNgReader::with_capacity(file, MOST_RECORD_BYTES).context("its header is damaged")?;
        while let Some(block) = reader.next_block() {
            let (block, state) = match block {
                Ok(block) => block,
                Err(error) => return Ok(Some(error.into())),
            };
            let (interface, frame, length, time) = match &block {
                Block::EnhancedPacket(it) => (it.interface_id, &it.data, it.original_len, Some(it.timestamp)),
                Block::Packet(it) => (it.interface_id.into(), &it.data, it.original_len, Some(it.timestamp)),
                Block::SimplePacket(it) => (0, &it.data, it.original_len, None),
                _ => continue,
            };
            let interface = state.interfaces().get(interface as usize);
            let link = interface.context("it is damaged: a packet is from no known interface")?.linktype;
            self.take_frame(link, frame, length, time)?;
        }
        Ok(None)
    }

    fn take_frame(&mut self, link: DataLink, frame: &[u8], length: u32, time: Option<Duration>) -> Result<()> {
        let after = |header_bytes: usize| SlicedPacket::from_ip(frame.get(header_bytes..).unwrap_or_default());
        let packet = match link {
            DataLink::ETHERNET => SlicedPacket::from_ethernet(frame),
            DataLink::RAW | DataLink::IPV4 | DataLink::IPV6 => after(0),
            DataLink::NULL | DataLink::LOOP => after(4),
            DataLink::LINUX_SLL => after(16),
            DataLink::LINUX_SLL2 => after(20),
            other => {
                self.flaws.unknown_link = Some(other);
                return Ok(());
            }
        };
        let Ok(packet) = packet else {
            self.flaws.truncated += u64::from(frame.len() < length as usize);
            return Ok(());
        };
        let address: IpAddr = match &packet.net {
            Some(NetSlice::Ipv4(ip)) => ip.header().destination_addr().into(),
            Some(NetSlice::Ipv6(ip)) => ip.header().destination_addr().into(),
            _ => return Ok(()),
        };
        let mut take = |udp: &UdpSlice<'_>| {
            (self.take)(Datagram { bytes: udp.payload(), destination: (address, udp.destination_port()).into(), time })
        };
        if let Some(TransportSlice::Udp(udp)) = &packet.transport {
            return take(udp);
        }
        let fragment = packet.ip_payload().filter(|payload| payload.fragmented && payload.ip_number == IpNumber::UDP);
        let whole = packet.net.as_ref().zip(fragment).and_then(|(ip, piece)| self.fragments.add(ip, piece.payload));
        whole.as_deref().and_then(|whole| UdpSlice::from_slice(whole).ok()).map_or(Ok(()), |udp| take(&udp))
    }
}
