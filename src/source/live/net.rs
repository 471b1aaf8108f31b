//! Connecting to a peer, and raw samples over TCP. Each connection starts on a whole sample.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rustix::buffer::spare_capacity;
use rustix::net::{RecvFlags, recv};
use socket2::{SockRef, TcpKeepalive};

use super::flow::{Flow, POLL};
use super::link::{Endpoint, Link};
use crate::formats::recording::Stated;
use crate::source::{BadOption, InputOptions, UnknownType};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// The least room that a read is given.
const READ_BYTES: usize = 1 << 17;

/// A host and a port, as the user gave them.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub host: String,
    pub port: u16,
}

impl Peer {
    /// Parses `HOST:PORT`. The port may be left out if there is a `usual_port`.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Result<Self, BadOption> {
        let (host, port) = match text.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|&port| port > 0)),
            None => (text, usual_port),
        };
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let peer = port.filter(|_| !host.is_empty()).map(|port| Self { host: host.into(), port });
        peer.ok_or_else(|| BadOption("expected HOST:PORT after the //, as in 127.0.0.1:1234".into()))
    }

    /// Resolves the host. IPv4 comes first, as that is what `localhost` means to most senders.
    pub(super) fn addresses(&self) -> Result<Vec<SocketAddr>> {
        let found = (self.host.as_str(), self.port).to_socket_addrs();
        let mut addresses: Vec<_> = found.map_err(|_| anyhow!("the host {} is unknown", self.host))?.collect();
        addresses.sort_by_key(SocketAddr::is_ipv6);
        Ok(addresses)
    }

    /// Connects to the first address that answers. Reads from the stream time out after `POLL`.
    pub fn connect(&self) -> Result<TcpStream> {
        let mut fault = None;
        for address in self.addresses()? {
            match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
                // If nothing listens on a local port, the system may pick that port for our end and connect us to
                // ourselves.
                Ok(stream) if stream.local_addr()? == address => fault = Some(io::ErrorKind::ConnectionRefused.into()),
                Ok(stream) => {
                    stream.set_read_timeout(Some(POLL))?;
                    stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
                    stream.set_nodelay(true)?;
                    // Only keep-alive probes notice a pulled cable.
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

pub(super) fn has_timed_out(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut | io::ErrorKind::Interrupted)
}

pub(super) struct TcpLink {
    pub stream: TcpStream,
}

impl TcpLink {
    pub fn connect(peer: &Peer) -> Result<Self> {
        Ok(Self { stream: peer.connect()? })
    }

    /// Receives until `bytes` holds at least `count`, for a handshake. It fails after `CONNECT_TIMEOUT`.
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
        bytes.reserve(READ_BYTES);
        match recv(&self.stream, spare_capacity(bytes), RecvFlags::empty()).map_err(io::Error::from) {
            Ok((0, _)) => bail!("the sender closed the connection"),
            Ok(_) => {}
            Err(error) if has_timed_out(&error) => {}
            Err(error) => return Err(error).context("the connection was lost"),
        }
        Ok(Flow::Unbroken)
    }

    fn can_hold_back(&self) -> bool {
        true
    }
}

pub(super) fn endpoint(address: &str, options: &InputOptions) -> Result<Endpoint> {
    let peer = Peer::parse(address, None)?;
    options.format.ok_or(UnknownType)?;
    Endpoint::new(format!("tcp://{address}"), Stated::default(), move || Ok(Box::new(TcpLink::connect(&peer)?)))
        .connected_unless_for_window(options)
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
