//! The ID3 and APE tags around a stream, whose cover art could be taken for sound.

use std::io;

use super::excerpt::{FileExcerpt, little_endian};

const ID3V1_BYTES: u64 = 128;
/// The size of an APE tag's header, and of its footer.
const APE_EDGE_BYTES: u64 = 32;
/// Enough bytes to tell any tag's length.
pub(super) const HEADER_BYTES: usize = 32;

/// The length of the ID3v2 or APE tag that `start` begins.
pub(super) fn length(start: &[u8]) -> Option<u64> {
    match *start {
        [b'I', b'D', b'3', 2..=4, 0, flags, a, b, c, d, ..] if flags & 0x0f == 0 && (a | b | c | d) < 0x80 => {
            let body = [a, b, c, d].iter().fold(0, |size, &byte| size << 7 | u64::from(byte));
            Some(body + if flags & 0x10 == 0 { 10 } else { 20 })
        }
        [b'A', ..] => ape(start).map(|(size, flags)| APE_EDGE_BYTES + if flags >> 29 & 1 == 1 { size } else { 0 }),
        _ => None,
    }
}

/// The length of the ID3v1 tag that `start` begins. Its mark is so short that it counts only where a tag is likely.
pub(super) fn id3v1_length(start: &[u8]) -> Option<u64> {
    start.starts_with(b"TAG").then_some(ID3V1_BYTES)
}

/// The size and the flags in an APE header or footer. The size leaves out the header.
fn ape(edge: &[u8]) -> Option<(u64, u64)> {
    let fields = edge.strip_prefix(b"APETAGEX")?;
    Some((little_endian(fields.get(4..8)?), little_endian(fields.get(12..16)?)))
}

/// Where the tags at the start end.
pub(super) fn skip_leading(file: &mut FileExcerpt) -> io::Result<u64> {
    let mut start = 0;
    while let Some(length) = length(file.at(start, HEADER_BYTES)?) {
        start += length;
    }
    Ok(start.min(file.len()))
}

/// Leaves out the tags at the end.
pub(super) fn trim_trailing(file: &mut FileExcerpt) -> io::Result<()> {
    let mut end = file.len();
    if end >= ID3V1_BYTES {
        end -= id3v1_length(file.at(end - ID3V1_BYTES, 3)?).unwrap_or(0);
    }
    if let Some((size, flags)) = ape(file.at(end.saturating_sub(APE_EDGE_BYTES), HEADER_BYTES)?) {
        // The top flag says that there is a header.
        end = end.checked_sub(size + APE_EDGE_BYTES * (flags >> 31)).unwrap_or(end);
    }
    file.narrow(0..end);
    Ok(())
}
