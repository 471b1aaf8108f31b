//! Joins the fragments of IP datagrams. etherparse has a pool for that, but its memory has no limit.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;

use etherparse::{Ipv6ExtensionSlice, NetSlice};

/// A datagram is given up once this many later fragments have come. That is long before its number is used again.
const LIFETIME: u64 = 1024;

/// A datagram's source, destination and number.
type Identity = (IpAddr, IpAddr, u32);

struct Partial {
    identity: Identity,
    /// How many fragments had come before its first.
    began: u64,
    /// By their offsets.
    pieces: BTreeMap<usize, Vec<u8>>,
    bytes: usize,
    /// It is known once the last piece has come.
    length: Option<usize>,
}

#[derive(Default)]
pub(super) struct Fragments {
    partials: VecDeque<Partial>,
    count: u64,
}

/// A fragment's datagram, its offset in bytes, and whether more follow it.
fn place_of(packet: &NetSlice<'_>) -> Option<(Identity, u16, bool)> {
    match packet {
        NetSlice::Ipv4(ip) => {
            let ip = ip.header();
            let identity = (ip.source_addr().into(), ip.destination_addr().into(), ip.identification().into());
            Some((identity, ip.fragments_offset().byte_offset(), ip.more_fragments()))
        }
        NetSlice::Ipv6(ip) => ip.extensions().clone().into_iter().find_map(|extension| {
            let Ipv6ExtensionSlice::Fragment(it) = extension else { return None };
            let identity =
                (ip.header().source_addr().into(), ip.header().destination_addr().into(), it.identification());
            Some((identity, it.fragment_offset().byte_offset(), it.more_fragments()))
        }),
        NetSlice::Arp(_) => None,
    }
}

impl Fragments {
    /// Takes a fragment. Returns its datagram's payload, if that is now whole.
    pub fn add(&mut self, packet: &NetSlice<'_>, piece: &[u8]) -> Option<Vec<u8>> {
        let (identity, offset, has_more) = place_of(packet)?;
        self.count += 1;
        self.partials.pop_front_if(|oldest| oldest.began + LIFETIME < self.count);
        let index = self.partials.iter().rposition(|partial| partial.identity == identity).unwrap_or_else(|| {
            self.partials.push_back(Partial {
                identity,
                began: self.count,
                pieces: BTreeMap::new(),
                bytes: 0,
                length: None,
            });
            self.partials.len() - 1
        });
        let (partial, offset) = (&mut self.partials[index], usize::from(offset));
        let repeated = partial.pieces.insert(offset, piece.to_vec()).map_or(0, |old| old.len());
        partial.bytes = partial.bytes + piece.len() - repeated;
        partial.length = partial.length.or((!has_more).then_some(offset + piece.len()));
        if partial.length != Some(partial.bytes) {
            return None;
        }
        // Pieces that overlap make no datagram.
        let pieces = self.partials.remove(index)?.pieces;
        pieces.into_iter().try_fold(Vec::new(), |mut whole, (offset, piece)| {
            (offset == whole.len()).then(|| whole.extend(piece)).map(|()| whole)
        })
    }
}
