//! The pages of an Ogg file (RFC 3533, 6).

use std::io;

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use super::excerpt::{FileExcerpt, little_endian};

const MARK: &[u8] = b"OggS";
const HEADER_BYTES: usize = 27;
/// The search for a whole page ends after this many damaged ones in a row. Each costs a checksum of up to 64 KiB.
const MOST_DAMAGED: usize = 1024;

pub(super) struct Page {
    pub serial: u32,
    pub sequence: u32,
    /// The samples up to the end of the last packet that ends here, or -1 if none does.
    pub granule: i64,
    /// Whether it starts with the rest of a packet.
    pub is_continued: bool,
    pub is_last: bool,
    /// The sizes of the pieces of `body`. One below 255 ends a packet.
    pub segments: Vec<u8>,
    pub body: Vec<u8>,
    /// Where it starts and ends in the file.
    pub start: u64,
    pub end: u64,
}

/// The first whole page from `offset` on.
pub(super) fn next(file: &mut FileExcerpt, mut offset: u64) -> io::Result<Option<Page>> {
    for _ in 0..MOST_DAMAGED {
        let Some(start) = file.find(offset, MARK)? else { break };
        if let Some(page) = whole_at(file, start)? {
            return Ok(Some(page));
        }
        offset = start + 1;
    }
    Ok(None)
}

/// Hides the damaged pages that come before the first sound, as symphonia would refuse the file for them.
pub(super) fn repair(file: &mut FileExcerpt) -> io::Result<()> {
    // It would also look for the last page, and fail if the end is damaged.
    file.is_seekable = false;
    let (mut offset, mut damaged) = (0, 0);
    while damaged < MOST_DAMAGED
        && let Some(start) = file.find(offset, MARK)?
    {
        match whole_at(file, start)? {
            Some(page) if page.granule > 0 => break,
            Some(page) => offset = page.end,
            None => {
                file.patch(start, &[0]);
                (offset, damaged) = (start + 1, damaged + 1);
            }
        }
    }
    Ok(())
}

fn whole_at(file: &mut FileExcerpt, start: u64) -> io::Result<Option<Page>> {
    let count = file.number(start + HEADER_BYTES as u64 - 1, 1)? as usize;
    let segments = file.at(start + HEADER_BYTES as u64, count)?.to_vec();
    let length = HEADER_BYTES + count + segments.iter().map(|&size| usize::from(size)).sum::<usize>();
    let bytes = file.at(start, length)?;
    if bytes.len() < length {
        return Ok(None);
    }
    let mut sum = Crc32::new(0);
    for piece in [&bytes[..22], &[0; 4], &bytes[26..]] {
        sum.process_buf_bytes(piece);
    }
    Ok((sum.crc().to_le_bytes() == bytes[22..26]).then(|| Page {
        serial: little_endian(&bytes[14..18]) as u32,
        sequence: little_endian(&bytes[18..22]) as u32,
        granule: little_endian(&bytes[6..14]).cast_signed(),
        is_continued: bytes[5] & 1 != 0,
        is_last: bytes[5] & 4 != 0,
        segments,
        body: bytes[HEADER_BYTES + count..].to_vec(),
        start,
        end: start + length as u64,
    }))
}
