//! What an MP4 says to play of its sound track: the edit list (ISO 14496-12, 8.6.6), or iTunes's note in its place.
//! Either is how an encoder's priming is left out, and symphonia applies neither.

use std::io;

use anyhow::{Result, ensure};

use super::boxes::{Body, after_dates, children, find, sound_track};
use super::excerpt::FileExcerpt;
use super::{CONVERT, MOST_SAMPLES};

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

/// Reads the edits of a stream of `samples` samples. A file with none gets one that plays it whole. `pre_skip` is the
/// priming that the codec's header states. It fails on lists that change the speed or are too long.
pub(super) fn of(file: &mut FileExcerpt, rate: u32, samples: u64, pre_skip: Option<u64>) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    if let Some((movie, track)) = sound_track(file)? {
        edits = listed(file, &movie, &track, rate, samples)?;
        let by_codec = pre_skip.filter(|_| edits.len() <= 1).zip(Some(edits.first().map_or(0, |edit| edit.samples)));
        if edits.iter().all(|edit| edit.from == Some(0))
            && let Some((priming, length)) = itunes_note(file, &movie)?.or(by_codec).filter(|note| note.0 < samples)
        {
            let length = if length == 0 { samples } else { length };
            edits = vec![Edit { from: Some(priming), samples: length.min(samples - priming) }];
        }
    }
    Ok(if edits.is_empty() { vec![Edit { from: Some(0), samples }] } else { edits })
}

/// The number of the track whose edits [`of`] gives.
pub(super) fn track_id(file: &mut FileExcerpt) -> io::Result<Option<u32>> {
    let Some((_, track)) = sound_track(file)? else { return Ok(None) };
    Ok(after_dates(file, &track, &[b"tkhd"])?.map(|id| id as u32))
}

fn listed(file: &mut FileExcerpt, movie: &Body, track: &Body, rate: u32, samples: u64) -> Result<Vec<Edit>> {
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
    // A pause this long at the start is only the time at which the track was taken from a broadcast.
    if edits.first().is_some_and(|edit| edit.from.is_none() && edit.samples > most_samples / 2) {
        edits.remove(0);
    }
    let total: u64 = edits.iter().map(|edit| edit.samples).sum();
    ensure!(total <= most_samples, "its edit list is over {MOST_GROWTH} times as long as its sound. {CONVERT}");
    Ok(edits)
}

/// The priming and the true length in an iTunSMPB note, whose words are hexadecimal numbers.
fn itunes_note(file: &mut FileExcerpt, movie: &Body) -> io::Result<Option<(u64, u64)>> {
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
