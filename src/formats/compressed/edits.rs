//! What an MP4 says to play of its sound track: the edit list (ISO 14496-12, 8.6.6), or iTunes's note in its place.
//! Either is how an encoder's priming is left out, and symphonia applies neither.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::chunks::Header;
use super::excerpt::Excerpt;
use super::{CONVERT, Kind, MOST_SAMPLES, codecs};

/// Of the boxes in one box, only this many are looked at.
const MOST_BOXES: usize = 1024;
const MOST_EDITS: u64 = 4096;
/// Pauses and repeats may make a track this many times as long.
const MOST_GROWTH: u64 = 16;
/// Normal speed, with 16 bits of fraction.
const UNIT_SPEED: u64 = 1 << 16;

pub(super) struct Edit {
    /// The sample of the track at which it begins, or `None` for a pause.
    pub from: Option<u64>,
    pub samples: u64,
}

/// Where a box's contents lie.
type Body = Range<u64>;

/// The edits of a stream of `samples` samples. Any file that has none gets one that plays it whole.
pub(super) fn of(file: &mut Excerpt, rate: u32, samples: u64) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    if let Some((movie, track)) = sound_track(file)? {
        edits = listed(file, &movie, &track, rate, samples)?;
        if edits.iter().all(|edit| edit.from == Some(0))
            && let Some((priming, length)) = itunes_note(file, &movie)?.filter(|note| note.0 < samples)
        {
            let length = if length == 0 { samples } else { length };
            edits = vec![Edit { from: Some(priming), samples: length.min(samples - priming) }];
        }
    }
    Ok(if edits.is_empty() { vec![Edit { from: Some(0), samples }] } else { edits })
}

pub(super) fn header(file: &mut Excerpt) -> io::Result<Header> {
    let Some((movie, track)) = sound_track(file)? else { return Ok(Header::default()) };
    let codec = match find(file, &track, &[b"mdia", b"minf", b"stbl", b"stsd"])? {
        Some(descriptions) => Some(codecs::name_of_mark(file.at(descriptions.start + 12, 4)?)),
        None => None,
    };
    Ok(Header { codec, is_fragmented: find(file, &movie, &[b"mvex"])?.is_some(), ..Header::default() })
}

/// The number of the track whose edits [`of`] gives.
pub(super) fn track_id(file: &mut Excerpt) -> io::Result<Option<u32>> {
    let Some((_, track)) = sound_track(file)? else { return Ok(None) };
    Ok(after_dates(file, &track, &[b"tkhd"])?.map(|id| id as u32))
}

fn listed(file: &mut Excerpt, movie: &Body, track: &Body, rate: u32, samples: u64) -> Result<Vec<Edit>> {
    let (Some(list), Some(movie_scale @ 1..), Some(track_scale @ 1..)) = (
        find(file, track, &[b"edts", b"elst"])?,
        after_dates(file, movie, &[b"mvhd"])?,
        after_dates(file, track, &[b"mdia", b"mdhd"])?,
    ) else {
        return Ok(Vec::new());
    };
    let in_samples =
        |ticks: u64, scale: u64| ((ticks as f64 * f64::from(rate) / scale as f64).round() as u64).min(MOST_SAMPLES);
    let width: u64 = if file.number(list.start, 1)? == 1 { 8 } else { 4 };
    let entry_bytes = 2 * width + 4;
    let count = file.number(list.start + 4, 4)?.min((list.end - list.start).saturating_sub(8) / entry_bytes);
    ensure!(count <= MOST_EDITS, "its edit list has more than {MOST_EDITS} edits. {CONVERT}");
    let mut edits = Vec::new();
    for entry in (0..count).map(|index| list.start + 8 + index * entry_bytes) {
        let length = in_samples(file.number(entry, width as usize)?, movie_scale);
        let time = file.number(entry + width, width as usize)?;
        if time >> (8 * width - 1) == 1 {
            edits.push(Edit { from: None, samples: length });
            continue;
        }
        let speed = file.number(entry + 2 * width, 4)?;
        // Some writers leave the speed of an only edit at 0.
        let is_normal = speed == UNIT_SPEED || (speed == 0 && count == 1);
        ensure!(is_normal, "its edit list changes the speed. {CONVERT}");
        let from = in_samples(time, track_scale).min(samples);
        // The movie's clock is coarse, so an edit that ends within a tick of the track's end means that end.
        // A fragmented file, whose length is not known when the list is written, gives a length of 0.
        let is_to_end =
            from + length + in_samples(1, movie_scale) > samples || (length == 0 && edits.len() as u64 + 1 == count);
        edits.push(Edit { from: Some(from), samples: if is_to_end { samples - from } else { length } });
    }
    let most_samples = MOST_GROWTH * (samples + u64::from(rate));
    // So long a pause at the start is the time at which the track was taken from a broadcast.
    if edits.first().is_some_and(|edit| edit.from.is_none() && edit.samples > most_samples / 2) {
        edits.remove(0);
    }
    let total: u64 = edits.iter().map(|edit| edit.samples).sum();
    ensure!(total <= most_samples, "its edit list is over {MOST_GROWTH} times as long as its sound. {CONVERT}");
    Ok(edits)
}

/// The priming and the true length in an iTunSMPB note, whose words are hexadecimal numbers.
fn itunes_note(file: &mut Excerpt, movie: &Body) -> io::Result<Option<(u64, u64)>> {
    let Some(meta) = find(file, movie, &[b"udta", b"meta"])? else { return Ok(None) };
    // A version and flags come before this box's children.
    let Some(items) = find(file, &(meta.start + 4..meta.end), &[b"ilst"])? else { return Ok(None) };
    for item in children(file, &items, b"----")? {
        if let (Some(name), Some(data)) = (find(file, &item, &[b"name"])?, find(file, &item, &[b"data"])?)
            && file.at(name.start + 4, 8)? == b"iTunSMPB"
        {
            let length = (data.end - data.start).saturating_sub(8).min(64);
            let text = String::from_utf8_lossy(file.at(data.start + 8, length as usize)?);
            let word = |index| u64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
            return Ok(word(1).zip(word(3)));
        }
    }
    Ok(None)
}

/// The movie and its first sound track, if the file is an MP4.
fn sound_track(file: &mut Excerpt) -> io::Result<Option<(Body, Body)>> {
    if Kind::of(file.at(0, 12)?) != Some(Kind::Mp4) {
        return Ok(None);
    }
    let Some(movie) = find(file, &(0..file.len()), &[b"moov"])? else { return Ok(None) };
    for track in children(file, &movie, b"trak")? {
        if let Some(handler) = find(file, &track, &[b"mdia", b"hdlr"])?
            && file.at(handler.start + 8, 4)? == b"soun"
        {
            return Ok(Some((movie, track)));
        }
    }
    Ok(None)
}

/// The field after a header box's two dates: a track's number, or the ticks in a second.
fn after_dates(file: &mut Excerpt, parent: &Body, path: &[&[u8; 4]]) -> io::Result<Option<u64>> {
    let Some(header) = find(file, parent, path)? else { return Ok(None) };
    let dates_end = if file.number(header.start, 1)? == 1 { 20 } else { 12 };
    file.number(header.start + dates_end, 4).map(Some)
}

fn find(file: &mut Excerpt, parent: &Body, path: &[&[u8; 4]]) -> io::Result<Option<Body>> {
    let mut body = parent.clone();
    for name in path {
        let Some(child) = children(file, &body, name)?.into_iter().next() else { return Ok(None) };
        body = child;
    }
    Ok(Some(body))
}

fn children(file: &mut Excerpt, parent: &Body, name: &[u8; 4]) -> io::Result<Vec<Body>> {
    let (mut found, mut offset) = (Vec::new(), parent.start);
    for _ in 0..MOST_BOXES {
        let left = parent.end.saturating_sub(offset);
        let (header_bytes, size) = match file.number(offset, 4)? {
            0 => (8, left),
            1 => (16, file.number(offset + 8, 8)?),
            size => (8, size),
        };
        if !(header_bytes..=left).contains(&size) {
            break;
        }
        if file.at(offset + 4, 4)? == name {
            found.push(offset + header_bytes..offset + size);
        }
        offset += size;
    }
    Ok(found)
}
