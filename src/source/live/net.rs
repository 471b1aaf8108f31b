//! Raw samples over TCP, where we connect, and over UDP, where we listen.

use std::io::{self, Read};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use socket2::{Domain, SockRef, Socket, TcpKeepalive, Type};

use super::{Endpoint, Flow, Link, POLL};
use crate::source::describe::Stated;
use crate::source::{BadOption, InputOptions, UnknownType};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const READ_BYTES: usize = 1 << 17;
/// UDP has no connection to lose. A silence this much longer than a burst lasts stands for one.
const UDP_OUTAGE: f64 = 1.0;
const UDP_BURST_BYTES: f64 = 131_072.0;

/// A host and a port, as the user gave them.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub host: String,
    pub port: u16,
}

impl Peer {
    pub fn parse(text: &str, usual_port: Option<u16>) -> Result<Self, BadOption> {
        let (host, port) = match text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|&port| port > 0)),
            None => (text, usual_port),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let peer = port.filter(|_| !host.is_empty()).map(|port| Self { host: host.into(), port });
        peer.ok_or_else(|| BadOption("expected HOST:PORT after the //, as in 127.0.0.1:1234".into()))
    }

    /// IPv4 first, as that is what `localhost` means to most senders.
    fn addresses(&self) -> Result<Vec<SocketAddr>> {
        let found = (self.host.as_str(), self.port).to_socket_addrs();
        let mut addresses: Vec<_> = found.map_err(|_| anyhow!("the host {} is unknown", self.host))?.collect();
        addresses.sort_by_key(SocketAddr::is_ipv6);
        Ok(addresses)
    }

    /// Reads from the stream time out after `POLL`.
    pub fn connect(&self) -> Result<TcpStream> {
        let mut fault = None;
        for address in self.addresses()? {
            match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
                // With nobody listening on this machine, the port that we are given can be the one we call.
                Ok(stream) if stream.local_addr()? == address => fault = Some(io::ErrorKind::ConnectionRefused.into()),
                Ok(stream) => {
                    stream.set_read_timeout(Some(POLL))?;
                    stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
                    stream.set_nodelay(true)?;
                    // A pulled cable closes nothing.
                    let probes = TcpKeepalive::new().with_time(CONNECT_TIMEOUT).with_interval(Duration::from_secs(1));
                    SockRef::from(&stream).set_tcp_keepalive(&probes)?;
                    return Ok(stream);
                }
                Err(error) => fault = fault.or(Some(error)),
            }
        }
        match fault {
            Some(error) if error.kind() != io::ErrorKind::ConnectionRefused => Err(error).context("cannot connect"),
            _ => bail!("the connection was refused. Check that the sender is running on port {}", self.port),
        }
    }
}

fn has_timed_out(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut | io::ErrorKind::Interrupted)
}

pub(super) struct TcpLink {
    pub stream: TcpStream,
    room: Vec<u8>,
}

impl TcpLink {
    pub fn connect(peer: &Peer) -> Result<Self> {
        Ok(Self { stream: peer.connect()?, room: vec![0; READ_BYTES] })
    }

    /// For a greeting: receives until `bytes` holds at least `count`.
    pub fn gather(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<()> {
        let started = Instant::now();
        while bytes.len() < count {
            self.receive(bytes)?;
            anyhow::ensure!(
                started.elapsed() < CONNECT_TIMEOUT,
                "it did not greet us. Another program may be using it"
            );
        }
        Ok(())
    }
}

impl Link for TcpLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        match self.stream.read(&mut self.room) {
            Ok(0) => bail!("the sender closed the connection"),
            Ok(count) => bytes.extend_from_slice(&self.room[..count]),
            Err(error) if has_timed_out(&error) => {}
            Err(error) => return Err(error).context("the connection was lost"),
        }
        Ok(Flow::Unbroken)
    }
}

pub(super) fn reach_tcp(address: &str, options: &InputOptions) -> Result<Endpoint> {
    let peer = Peer::parse(address, None)?;
    options.format.ok_or(UnknownType)?;
    Endpoint::new(format!("tcp://{address}"), Stated::default(), move || Ok(Box::new(TcpLink::connect(&peer)?)))
        .connected_unless_watched(options)
}

struct UdpLink {
    socket: UdpSocket,
    room: Vec<u8>,
    longest_pause: f64,
    heard_at: Option<Instant>,
    /// Datagrams that the system has dropped for want of room.
    overflows: u32,
}

impl UdpLink {
    fn bind(address: SocketAddr, longest_pause: f64) -> io::Result<Self> {
        let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(true)?;
        }
        // Linux grants what it allows. macOS may refuse too large a wish outright.
        let _ = (20..=25).rev().find(|power| socket.set_recv_buffer_size(1 << power).is_ok());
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
        #[cfg(target_os = "linux")]
        let _ = nix::sys::socket::setsockopt(&socket, nix::sys::socket::sockopt::RxqOvfl, &1);
        Ok(Self { socket: socket.into(), room: vec![0; 1 << 16], longest_pause, heard_at: None, overflows: 0 })
    }

    /// Its length, and how many had been dropped when it was queued.
    #[cfg(target_os = "linux")]
    fn next_datagram(&mut self) -> io::Result<(usize, u32)> {
        use std::os::fd::AsRawFd;

        use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

        let (mut rooms, mut control) = ([io::IoSliceMut::new(&mut self.room)], nix::cmsg_space!(u32));
        let message = recvmsg::<()>(self.socket.as_raw_fd(), &mut rooms, Some(&mut control), MsgFlags::empty())?;
        let count = |control| if let ControlMessageOwned::RxqOvfl(count) = control { Some(count) } else { None };
        Ok((message.bytes, message.cmsgs()?.find_map(count).unwrap_or(0)))
    }

    /// Other systems do not say what they drop.
    #[cfg(not(target_os = "linux"))]
    fn next_datagram(&mut self) -> io::Result<(usize, u32)> {
        Ok((self.socket.recv(&mut self.room)?, 0))
    }
}

impl Link for UdpLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        let (count, overflows) = match self.next_datagram() {
            Err(error) if has_timed_out(&error) => return Ok(Flow::Unbroken),
            outcome => outcome?,
        };
        bytes.extend_from_slice(&self.room[..count]);
        let was_silent =
            self.heard_at.replace(Instant::now()).is_some_and(|time| time.elapsed().as_secs_f64() > self.longest_pause);
        let has_overflowed = std::mem::replace(&mut self.overflows, overflows) != overflows;
        Ok(if was_silent || has_overflowed { Flow::AfterLoss } else { Flow::Unbroken })
    }
}

pub(super) fn reach_udp(address: &str, options: &InputOptions) -> Result<Endpoint> {
    let peer = Peer::parse(address, None)?;
    let stride = options.format.ok_or(UnknownType)?.stride_bytes() as f64;
    let longest_pause = UDP_OUTAGE + options.rate.map_or(0.0, |rate| UDP_BURST_BYTES / stride / rate);
    let local = *peer.addresses()?.first().context("the host has no address")?;
    let bind = move || -> Result<Box<dyn Link>> {
        Ok(Box::new(UdpLink::bind(local, longest_pause).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => anyhow!("another program is listening on {local}"),
            io::ErrorKind::AddrNotAvailable => {
                anyhow!("{} is not an address of this machine. Name the one that the samples are sent to", local.ip())
            }
            _ => anyhow!("cannot listen on {local}: {error}"),
        })?))
    };
    Ok(Endpoint { link: Some(bind()?), ..Endpoint::new(format!("udp://{address}"), Stated::default(), bind) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_parse_or_are_refused() {
        let peer = |host: &str, port| Some(Peer { host: host.into(), port });
        assert_eq!(Peer::parse("radio.local", Some(1234)).ok(), peer("radio.local", 1234));
        assert_eq!(Peer::parse("[::1]:5", None).ok(), peer("::1", 5));
        assert_eq!(Peer::parse("[::1]", Some(7)).ok(), peer("::1", 7));
        for text in ["", "host", ":5", "host:", "host:0", "host:65536"] {
            assert!(Peer::parse(text, None).is_err(), "{text}");
        }
    }
}
