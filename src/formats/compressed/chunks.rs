//! Prepares AIFF, CAF and WAV files for symphonia, which refuses sizes that go past the end of the file.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::excerpt::{FileExcerpt, big_endian, little_endian};
use super::{ContainerKind, codecs};

/// The samples are looked for among at most this many chunks.
const MOST_CHUNKS: usize = 1024;

/// What a header says that symphonia does not pass on.
#[derive(Default)]
pub(super) struct Header {
    /// The codec's name, for an error message.
    pub codec: Option<String>,
    pub is_cut: bool,
    /// How many samples there are, without the padding of the last block.
    pub samples: Option<u64>,
    /// Whether fragments follow, which the stated length leaves out.
    pub is_fragmented: bool,
    pub gaps: Vec<Gap>,
}

/// Up to tick `before` of symphonia's count, `missing` ticks were lost in all.
pub(super) struct Gap {
    pub before: u64,
    pub missing: u64,
}

/// Patches the sizes of a file that was cut, or whose writer never filled them in. `kind` is AIFF, CAF or WAV.
pub(super) fn repair(file: &mut FileExcerpt, kind: ContainerKind) -> Result<Header> {
    let (mut offset, size_bytes, alignment) = if kind == ContainerKind::Caf { (8, 8, 1) } else { (12, 4, 2) };
    let number = if kind == ContainerKind::Wav { little_endian } else { big_endian };
    let patch = |file: &mut FileExcerpt, offset: u64, size: u64| match kind {
        ContainerKind::Wav => file.patch(offset, &size.to_le_bytes()[..4]),
        _ => file.patch(offset, &size.to_be_bytes()[8 - size_bytes..]),
    };
    let unknown_size = u64::MAX >> (64 - 8 * size_bytes);
    let (mut header, mut has_samples, mut lacks_table) = (Header::default(), false, false);
    for _ in 0..MOST_CHUNKS {
        let body = offset + 4 + size_bytes as u64;
        let Some(left) = file.len().checked_sub(body) else { break };
        let start = file.at(offset, 32)?.to_vec();
        let Some((size, fields)) = start.get(4..).and_then(|rest| rest.split_at_checked(size_bytes)) else { break };
        let size = number(size);
        match &start[..4] {
            _ if has_samples && size > left => break,
            b"desc" => {
                header.codec = fields.get(8..12).map(codecs::name_of_mark);
                // Packets of no fixed size are found through a table.
                lacks_table = fields.get(16..20) == Some(&[0; 4]);
            }
            b"COMM" if size >= 22 => header.codec = fields.get(18..22).map(codecs::name_of_mark),
            b"fmt " => header.codec = fields.get(..2).map(|tag| format!("WAV format {:#06x}", number(tag))),
            b"fact" => header.samples = fields.get(..4).map(number),
            b"pakt" if kind == ContainerKind::Caf && (25..=left).contains(&size) => {
                fill_table(file, body + 24..body + size)?;
                lacks_table = false;
            }
            b"data" if kind == ContainerKind::Caf && (1..=left).contains(&size) => has_samples = true,
            b"SSND" | b"data" => {
                let is_unknown = size == 0 || size == unknown_size;
                header.is_cut = !is_unknown && size > left;
                ensure!(
                    !lacks_table,
                    "it is a CAF file that was cut or never finished, and has lost the index to its sound"
                );
                let mut end = file.len();
                if is_unknown || header.is_cut {
                    patch(file, offset + 4, left.min(unknown_size - body));
                } else if number(file.at(4, 4)?) + 8 > end {
                    // The cut is among the chunks that follow the samples.
                    end = body + size;
                } else {
                    break;
                }
                if kind != ContainerKind::Caf {
                    patch(file, 4, (end - 8).min(unknown_size));
                }
                break;
            }
            _ => {}
        }
        offset = body + size.min(left).next_multiple_of(alignment);
    }
    if has_samples {
        // Symphonia wants whole chunks up to the end of a CAF file, and libsndfile adds a byte to an odd size.
        file.narrow(0..offset);
    }
    Ok(header)
}

/// libsndfile pads a CAF's table of packets with up to three zeros, which symphonia takes for the next chunk. They
/// become leading zeros of the last number. Each byte of a number but its last has the top bit set.
fn fill_table(file: &mut FileExcerpt, table: Range<u64>) -> io::Result<()> {
    let start = table.start.max(table.end - 8);
    let tail = file.at(start, (table.end - start) as usize)?;
    let Some(last) = tail.iter().rposition(|&byte| byte != 0) else { return Ok(()) };
    let first = tail[..last].iter().rposition(|&byte| byte < 0x80).map_or(0, |before| before + 1);
    if let Some((number, padding)) = tail[first..].split_at_checked(last + 1 + usize::from(tail[last] >> 7) - first) {
        let filled = [&vec![0x80; padding.len()], number].concat();
        file.patch(start + first as u64, &filled);
    }
    Ok(())
}
