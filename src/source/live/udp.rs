//! Listens for samples in UDP datagrams.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use socket2::{Domain, Socket, Type};

use super::flow::{Flow, POLL};
use super::link::{Endpoint, Link};
use super::net::{Peer, has_timed_out};
use super::packets::{PacketCounts, count_in, format_of, header_of, require_whole};
use crate::dsp::sample::SampleFormat;
use crate::formats::recording::Stated;
use crate::source::InputOptions;

/// UDP has no connection to lose, so a silence this many seconds longer than a burst counts as an outage.
const OUTAGE: f64 = 1.0;
const BURST_BYTES: f64 = 131_072.0;
/// How long to hold datagrams that may have a header, while waiting for enough of them to tell.
const LONGEST_HOLD: Duration = Duration::from_millis(500);

struct Datagram {
    bytes: Vec<u8>,
    /// How many datagrams the system dropped just before this one.
    dropped: u64,
    is_after_pause: bool,
}

struct UdpLink {
    socket: UdpSocket,
    buffer: Vec<u8>,
    format: SampleFormat,
    /// The longest silence that is not a pause, in seconds.
    longest_pause: f64,
    /// Time spent waiting since the last datagram. Our own delays, while datagrams queue, do not count.
    silence: Duration,
    /// The system's count of datagrams that it has dropped for want of room.
    overflows: u32,
    /// Datagrams that have been received and not yet passed on.
    waiting: VecDeque<Datagram>,
    /// Bytes before the samples, and whether that is settled for this sender.
    header: usize,
    knows_header: bool,
    counts: PacketCounts,
    /// Bytes of samples in the last datagram, and so in any that was lost.
    payload: usize,
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    // Linux grants what it allows, but macOS may refuse too large a size outright.
    let _ = (20..=25).rev().find(|power| socket.set_recv_buffer_size(1 << power).is_ok());
    #[cfg(target_os = "linux")]
    let _ = nix::sys::socket::setsockopt(&socket, nix::sys::socket::sockopt::RxqOvfl, &1);
    // Windows cannot bind to a group's address.
    let any = if address.is_ipv6() { IpAddr::from([0_u16; 8]) } else { Ipv4Addr::UNSPECIFIED.into() };
    let local = if cfg!(windows) && address.ip().is_multicast() { (any, address.port()).into() } else { address };
    socket.bind(&local.into())?;
    match address.ip() {
        IpAddr::V4(group) if group.is_multicast() => socket.join_multicast_v4(&group, &Ipv4Addr::UNSPECIFIED)?,
        IpAddr::V6(group) if group.is_multicast() => socket.join_multicast_v6(&group, 0)?,
        _ => {}
    }
    socket.set_read_timeout(Some(POLL))?;
    Ok(socket.into())
}

impl UdpLink {
    fn new(socket: UdpSocket, format: SampleFormat, longest_pause: f64) -> Self {
        Self {
            socket,
            buffer: vec![0; 1 << 16],
            format,
            longest_pause,
            silence: Duration::ZERO,
            overflows: 0,
            waiting: VecDeque::new(),
            header: 0,
            knows_header: false,
            counts: PacketCounts::default(),
            payload: 0,
        }
    }

    /// Adds a datagram to those that wait, if one comes within `POLL`.
    fn listen(&mut self) -> Result<()> {
        let (length, overflows) = match system::next_datagram(&self.socket, &mut self.buffer) {
            // GNU Radio sends empty ones as it stops.
            Ok((0, _)) => return Ok(()),
            Err(error) if has_timed_out(&error) => {
                self.silence += POLL;
                self.knows_header |= self.silence >= LONGEST_HOLD && !self.waiting.is_empty();
                return Ok(());
            }
            outcome => outcome?,
        };
        let is_after_pause = std::mem::take(&mut self.silence).as_secs_f64() > self.longest_pause;
        let datagram =
            Datagram { bytes: self.buffer[..length].to_vec(), dropped: self.newly_dropped(overflows), is_after_pause };
        // The sender may have been set up afresh.
        self.knows_header &= !is_after_pause && (self.header == 0 || count_in(&datagram.bytes).is_some());
        self.waiting.push_back(datagram);
        if !self.knows_header
            && let Some(header) = header_of(&self.waiting.iter().map(|held| &held.bytes[..]).collect::<Vec<_>>())
        {
            (self.header, self.knows_header) = (header, true);
        }
        Ok(())
    }

    fn newly_dropped(&mut self, overflows: u32) -> u64 {
        // The count wraps, and a datagram may carry an older one than we have already seen.
        let dropped = overflows.wrapping_sub(self.overflows).cast_signed().max(0).cast_unsigned();
        self.overflows = self.overflows.wrapping_add(dropped);
        dropped.into()
    }

    fn loss_of(&self, datagrams: u64) -> Option<Flow> {
        (datagrams > 0).then(|| Flow::AfterLossOf { bytes: datagrams * self.payload as u64 })
    }

    /// Asks the system about drops at the end of a burst, as a datagram reports only those before it.
    fn loss_at_the_end(&mut self) -> Option<Flow> {
        let is_just_over = self.silence == POLL && self.waiting.is_empty() && self.payload > 0;
        let overflows = is_just_over.then(|| system::overflows(&self.socket))??;
        let dropped = self.newly_dropped(overflows);
        self.counts.skip(dropped);
        self.loss_of(dropped)
    }
}

impl Link for UdpLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        if self.waiting.is_empty() || !self.knows_header {
            self.listen()?;
        }
        let Some(datagram) = self.knows_header.then(|| self.waiting.pop_front()).flatten() else {
            return Ok(self.loss_at_the_end().unwrap_or(Flow::Unbroken));
        };
        let samples = &datagram.bytes[self.header..];
        require_whole("datagram", self.header, samples.len(), &self.format)?;
        self.payload = samples.len();
        let flow = match count_in(&datagram.bytes).filter(|_| self.header > 0) {
            Some(count) => self.counts.follow(count, samples.len(), datagram.is_after_pause),
            None if datagram.is_after_pause => self.loss_of(datagram.dropped).or(Some(Flow::AfterPause)),
            None => self.loss_of(datagram.dropped).or(Some(Flow::Unbroken)),
        };
        if flow.is_some() {
            bytes.extend_from_slice(samples);
        }
        Ok(flow.unwrap_or(Flow::Unbroken))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::net::UdpSocket;
    use std::os::fd::AsRawFd;

    use std::{fs, io};

    use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

    /// Receives a datagram. Returns its length, and how many had been dropped when it was queued.
    pub fn next_datagram(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<(usize, u32)> {
        let (mut buffers, mut control) = ([io::IoSliceMut::new(buffer)], nix::cmsg_space!(u32));
        let message = recvmsg::<()>(socket.as_raw_fd(), &mut buffers, Some(&mut control), MsgFlags::empty())?;
        let count = |control| if let ControlMessageOwned::RxqOvfl(count) = control { Some(count) } else { None };
        Ok((message.bytes, message.cmsgs()?.find_map(count).unwrap_or(0)))
    }

    /// How many datagrams the system has dropped so far. It reads the kernel's table of sockets, as neither nix nor
    /// socket2 has `SO_MEMINFO`, and procfs leaves that column out.
    pub fn overflows(socket: &UdpSocket) -> Option<u32> {
        const INODE_COLUMN: usize = 9;
        let inode = nix::sys::stat::fstat(socket).ok()?.st_ino.to_string();
        let table = if socket.local_addr().ok()?.is_ipv6() { "/proc/net/udp6" } else { "/proc/net/udp" };
        let sockets = fs::read_to_string(table).ok()?;
        let row = sockets.lines().find(|row| row.split_whitespace().nth(INODE_COLUMN) == Some(&inode))?;
        row.split_whitespace().next_back()?.parse().ok()
    }
}

/// Other systems do not say what they drop.
#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;
    use std::net::UdpSocket;

    pub fn next_datagram(socket: &UdpSocket, buffer: &mut [u8]) -> io::Result<(usize, u32)> {
        Ok((socket.recv(buffer)?, 0))
    }

    pub fn overflows(_socket: &UdpSocket) -> Option<u32> {
        None
    }
}

pub(super) fn endpoint(address: &str, options: &InputOptions) -> Result<Endpoint> {
    let (peer, format) = (Peer::parse(address, None)?, format_of(options, Stated::default())?);
    let longest_pause = OUTAGE + options.rate.map_or(0.0, |rate| BURST_BYTES / format.stride_bytes() as f64 / rate);
    let local = *peer.addresses()?.first().context("the host has no address")?;
    let listen = move || -> Result<Box<dyn Link>> {
        let socket = bind(local).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => anyhow!("another program is listening on {local}"),
            io::ErrorKind::AddrNotAvailable => {
                anyhow!("{} is not an address of this machine. Name the one that the samples are sent to", local.ip())
            }
            _ => anyhow!("cannot listen on {local}: {error}"),
        })?;
        Ok(Box::new(UdpLink::new(socket, format, longest_pause)))
    };
    Ok(Endpoint { link: Some(listen()?), ..Endpoint::new(format!("udp://{address}"), Stated::default(), listen) })
}
