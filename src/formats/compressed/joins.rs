//! Finds where files with a header were joined. Each part has its own header and counts its samples anew.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::excerpt::FileExcerpt;
use super::{CONVERT, ContainerKind, boxes, tags};

const MOST_PARTS: usize = 10_000;
/// A FLAC file larger than this is searched only if frames from [`PROBES`] places in it are out of order.
const ALWAYS_SEARCHED_BYTES: u64 = 16 << 20;
const PROBES: u64 = 64;
/// Several frames of any usual size.
const PROBE_BYTES: u64 = 128 << 10;
/// How far before a part to look for its ID3v2 tag.
const MOST_TAG_BYTES: u64 = 4 << 20;

/// Finds the bytes of each joined part, reading the file at most twice. A file with no joins is one part.
pub(super) fn parts(file: &mut FileExcerpt) -> Result<Vec<Range<u64>>> {
    let first = tags::skip_leading(file)?;
    let mut starts = vec![0];
    match ContainerKind::of(file.at(first, 12)?) {
        Some(ContainerKind::Flac) if file.len() <= ALWAYS_SEARCHED_BYTES || !is_one_flac(file, first)? => {
            let mut previous = first;
            for mark in find_all(file, first + 1, b"fLaC")? {
                // The first block is always a STREAMINFO, of type 0 and 34 bytes.
                if matches!(file.at(mark + 4, 4)?, [0 | 0x80, 0, 0, 34]) {
                    starts.push(tag_before(file, previous + 1..mark)?);
                    previous = mark;
                }
            }
        }
        Some(ContainerKind::Ogg) => {
            // The first pages of streams that play together follow each other directly.
            let mut group_end = first;
            for page in find_all(file, first, b"OggS\0\x02")? {
                starts.extend((page != group_end && page != first).then_some(page));
                let segments = file.number(page + 26, 1)?;
                let body: u64 = file.at(page + 27, segments as usize)?.iter().map(|&bytes| u64::from(bytes)).sum();
                group_end = page + 27 + segments + body;
            }
        }
        Some(ContainerKind::Matroska) => {
            for header in find_all(file, first + 1, b"\x1a\x45\xdf\xa3")? {
                // Four bytes may match by chance, but not with a DocType element after them.
                let is_type = |name: &[u8]| matches!(name, b"\x42\x82\x84webm" | b"\x42\x82\x88matr");
                starts.extend(file.at(header, 64)?.windows(7).any(is_type).then_some(header));
            }
        }
        Some(kind @ (ContainerKind::Aiff | ContainerKind::Caf)) if !ends_as_stated(file, first, kind)? => {
            for start in
                find_all(file, first + 1, if kind == ContainerKind::Aiff { b"FORM" } else { b"caff\0\x01\0\0desc" })?
            {
                starts.extend((ContainerKind::of(file.at(start, 12)?) == Some(kind)).then_some(start));
            }
        }
        Some(ContainerKind::Mp4) if !ends_as_stated(file, first, ContainerKind::Mp4)? => {
            for start in find_all(file, first + 12, b"ftyp")?.into_iter().map(|name| name - 4) {
                // Four bytes may match by chance, but not as a small box with another after it.
                if let Some((_, body)) = boxes::at(file, start)?.filter(|(_, body)| body.end - start <= 256) {
                    starts.extend(boxes::at(file, body.end)?.map(|_| start));
                }
            }
        }
        _ => {}
    }
    starts.push(file.len());
    Ok(starts.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

/// Whether the sizes in the AIFF, CAF or MP4 file at `first` lead to the end, which saves a search for other parts.
fn ends_as_stated(file: &mut FileExcerpt, first: u64, kind: ContainerKind) -> io::Result<bool> {
    let mut offset = first + if kind == ContainerKind::Caf { 8 } else { 0 };
    // One byte may be padding.
    while offset < file.len() - 1 {
        offset = match kind {
            ContainerKind::Aiff if offset == first => offset + 8 + file.number(offset + 4, 4)?,
            ContainerKind::Caf if file.at(offset, 4)?.iter().all(u8::is_ascii_alphanumeric) => {
                (offset + 12).saturating_add(file.number(offset + 4, 8)?)
            }
            ContainerKind::Mp4 => match boxes::at(file, offset)? {
                Some((name, body)) if (&name != b"ftyp" || offset == first) && file.number(offset, 4)? > 0 => body.end,
                _ => return Ok(false),
            },
            _ => return Ok(false),
        };
    }
    Ok(offset <= file.len())
}

fn find_all(file: &mut FileExcerpt, mut from: u64, mark: &[u8]) -> Result<Vec<u64>> {
    let mut found = Vec::new();
    while let Some(offset) = file.find(from, mark)? {
        found.push(offset);
        ensure!(found.len() <= MOST_PARTS, "it joins more than {MOST_PARTS} streams. {CONVERT}");
        from = offset + 1;
    }
    Ok(found)
}

/// Where the tag that ends with `range` starts, or else the range's end.
fn tag_before(file: &mut FileExcerpt, range: Range<u64>) -> io::Result<u64> {
    let start = range.start.max(range.end.saturating_sub(MOST_TAG_BYTES));
    let bytes = file.at(start, (range.end - start) as usize)?;
    let is_tag = |&at: &usize| bytes[at] == b'I' && tags::length(&bytes[at..]) == Some((bytes.len() - at) as u64);
    Ok((0..bytes.len()).find(is_tag).map_or(range.end, |at| start + at as u64))
}

/// Whether frames throughout the file count up to the length that the header at `first` gives.
fn is_one_flac(file: &mut FileExcerpt, first: u64) -> io::Result<bool> {
    let block = file.number(first + 10, 2)?;
    let samples = file.number(first + 21, 5)? % (1 << 36);
    let mut reached = 0;
    for probe in 1..=PROBES {
        let bytes = file.at((file.len() - PROBE_BYTES) * probe / PROBES, PROBE_BYTES as usize)?;
        let mut starts = (0..bytes.len()).rev().filter_map(|at| flac_frame_start(&bytes[at..], block));
        // Audio data may look like a header by chance, but hardly like two consecutive ones.
        let Some(mut later) = starts.next() else { continue };
        let pair = starts.find_map(|start| {
            let next = std::mem::replace(&mut later, start);
            (start < next && next - start <= block).then_some(next)
        });
        match pair {
            Some(start) if start < reached => return Ok(false),
            Some(start) => reached = start,
            None => {}
        }
    }
    Ok(reached < samples && samples - reached <= 2 * block)
}

/// The first sample of the FLAC frame that `bytes` begin (RFC 9639, 9.1), in a stream with blocks of `block` samples.
fn flac_frame_start(bytes: &[u8], block: u64) -> Option<u64> {
    let [0xff, strategy @ (0xf8 | 0xf9), codes, _, lead, ..] = *bytes else { return None };
    // The number is coded as UTF-8 is.
    let ones = lead.leading_ones() as usize;
    let number_end = 4 + ones.max(1);
    let lead_bits = u64::from(lead) & (0x7f >> ones);
    let number = bytes.get(5..number_end)?.iter().fold(lead_bits, |number, &byte| number << 6 | u64::from(byte & 0x3f));
    let size_bytes = usize::from(matches!(codes >> 4, 6 | 7)) + usize::from(codes >> 4 == 7);
    let rate_bytes = usize::from(matches!(codes & 15, 12..=14)) + usize::from(matches!(codes & 15, 13 | 14));
    let crc = bytes.get(..=number_end + size_bytes + rate_bytes)?.iter().fold(0u8, |crc, &byte| {
        (0..8).fold(crc ^ byte, |crc, _| if crc & 0x80 == 0 { crc << 1 } else { crc << 1 ^ 7 })
    });
    (crc == 0).then(|| if strategy == 0xf9 { number } else { number * block })
}
