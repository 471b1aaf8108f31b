//! Prepares an MP4 for symphonia, which refuses a cut file, stops at a damaged fragment, and takes no notice of the
//! time that a fragment states (ISO 14496-12, 8.8).

use std::io;

use anyhow::{Result, ensure};

use super::boxes::{self, Body, after_dates, children, find, sound_track};
use super::chunks::{Gap, Header};
use super::codecs;
use super::excerpt::FileExcerpt;
use super::stream::MOST_GAP_SECONDS;

/// After this many damaged stretches, the file counts as cut short.
const MOST_HOLES: usize = 1024;
/// A fragment's first box is its header, of 16 bytes.
const FRAGMENT_MARK: &[u8] = b"moof\0\0\0\x10mfhd";

/// Ends the file where it was cut, and turns each damaged stretch into a `free` box. It fails if the index is lost.
pub(super) fn repair(file: &mut FileExcerpt) -> Result<Header> {
    let Some((movie, track)) = sound_track(file)? else {
        let has_index = find(file, &(0..file.len()), &[b"moov"])?.is_some();
        ensure!(has_index, "it is an MP4 that was cut or never finished, and has lost the index to its sound");
        return Ok(Header::default());
    };
    let codec = match find(file, &track, &[b"mdia", b"minf", b"stbl", b"stsd"])? {
        Some(descriptions) => Some(codecs::name_of_mark(file.at(descriptions.start + 12, 4)?)),
        None => None,
    };
    let is_fragmented = find(file, &movie, &[b"mvex"])?.is_some();
    let mut header = Header { codec, is_fragmented, ..Header::default() };
    let mut clock = FragmentClock::new(file, &movie, &track)?;
    let (mut offset, mut holes, mut is_after_hole) = (movie.end, 0, false);
    while offset < file.len() {
        match boxes::at(file, offset)? {
            Some((name, body)) if &name == b"mdat" && body.end > file.len() => {
                // A size of 0 means all the rest, in either form.
                file.patch(offset, &[0; 4]);
                header.is_cut = true;
                break;
            }
            Some((name, body)) if body.end <= file.len() && (&name != b"moof" || is_whole(file, &body)?) => {
                if &name == b"moof" {
                    let Some(gap) = clock.add(file, &body, std::mem::take(&mut is_after_hole))? else { break };
                    if holes > 0 || gap.missing > 0 {
                        relocate(file, &body)?;
                    }
                    header.gaps.extend((gap.missing > header.gaps.last().map_or(0, |gap| gap.missing)).then_some(gap));
                }
                offset = body.end;
            }
            found => {
                // The index for seeking and tags may follow the sound.
                let is_after_sound = found.is_some_and(|(name, _)| &name == b"mfra") || file.at(offset, 3)? == b"TAG";
                let next = if is_fragmented && holes < MOST_HOLES { next_fragment(file, offset + 8)? } else { None };
                let Some(size) = next.and_then(|next| u32::try_from(next - offset).ok()) else {
                    header.is_cut = is_fragmented && !is_after_sound;
                    if is_fragmented {
                        file.narrow(0..offset);
                    }
                    return Ok(header);
                };
                file.patch(offset, &[&size.to_be_bytes()[..], b"free"].concat());
                (offset, holes, is_after_hole) = (offset + u64::from(size), holes + 1, true);
            }
        }
    }
    if offset < file.len() && !header.is_cut {
        // This fragment follows a hole and does not say when it starts.
        file.narrow(0..offset);
        header.is_cut = true;
    }
    Ok(header)
}

/// Whether a fragment's boxes fill it, and its samples follow.
fn is_whole(file: &mut FileExcerpt, fragment: &Body) -> io::Result<bool> {
    let Some((_, samples)) = boxes::at(file, fragment.end)? else { return Ok(false) };
    let mut is_whole = boxes::is_filled(file, fragment)? && !has_lost_bytes(file, &samples)?;
    for track in children(file, fragment, b"traf")? {
        is_whole &= boxes::is_filled(file, &track)?;
    }
    Ok(is_whole)
}

/// Whether the next fragment starts within what these samples should fill.
fn has_lost_bytes(file: &mut FileExcerpt, samples: &Body) -> io::Result<bool> {
    let is_followed =
        samples.end == file.len() || boxes::at(file, samples.end)?.is_some_and(|(_, next)| next.end <= file.len());
    Ok(!is_followed && file.find(samples.start, FRAGMENT_MARK)?.is_some_and(|next| next < samples.end))
}

/// Corrects a fragment's absolute offsets to its samples, which are wrong once earlier bytes have been lost.
fn relocate(file: &mut FileExcerpt, fragment: &Body) -> io::Result<()> {
    let Some((_, samples)) = boxes::at(file, fragment.end)? else { return Ok(()) };
    let (mut bases, mut first) = (Vec::new(), u64::MAX);
    for track in children(file, fragment, b"traf")? {
        let (Some(header), Some(run)) = (find(file, &track, &[b"tfhd"])?, find(file, &track, &[b"trun"])?) else {
            continue;
        };
        if file.number(header.start + 3, 1)? & 1 == 1 {
            let (base, has_offset) = (file.number(header.start + 8, 8)?, file.number(run.start + 3, 1)? & 1 == 1);
            let offset = if has_offset { file.number(run.start + 8, 4)? as i32 } else { 0 };
            first = first.min(base.wrapping_add_signed(offset.into()));
            bases.push((header.start + 8, base));
        }
    }
    for (at, base) in bases.into_iter().filter(|_| first != samples.start) {
        file.patch(at, &base.wrapping_add(samples.start).wrapping_sub(first).to_be_bytes());
    }
    Ok(())
}

fn next_fragment(file: &mut FileExcerpt, mut offset: u64) -> io::Result<Option<u64>> {
    while let Some(name) = file.find(offset + 4, FRAGMENT_MARK)? {
        if let Some((_, body)) = boxes::at(file, name - 4)?
            && body.end <= file.len()
            && is_whole(file, &body)?
        {
            return Ok(Some(name - 4));
        }
        offset = name;
    }
    Ok(None)
}

/// Compares the times that the sound's fragments state with the sum of their durations, in the track's ticks.
struct FragmentClock {
    track: u64,
    ticks_per_second: u64,
    default_duration: u64,
    counted: u64,
    missing: u64,
    /// The stated time of the first sample, which is not 0 in a part of a broadcast.
    origin: Option<u64>,
    is_after_hole: bool,
}

impl FragmentClock {
    fn new(file: &mut FileExcerpt, movie: &Body, track: &Body) -> io::Result<Self> {
        let id = after_dates(file, track, &[b"tkhd"])?.unwrap_or(0);
        let ticks_per_second = after_dates(file, track, &[b"mdia", b"mdhd"])?.unwrap_or(0);
        let (mut default_duration, mut counted) = (0, 0u64);
        if let Some(extends) = find(file, movie, &[b"mvex"])? {
            for defaults in children(file, &extends, b"trex")? {
                if file.number(defaults.start + 4, 4)? == id {
                    default_duration = file.number(defaults.start + 12, 4)?;
                }
            }
            // The movie itself may hold the first samples.
            let times = find(file, track, &[b"mdia", b"minf", b"stbl", b"stts"])?.unwrap_or(0..0);
            for entry in (times.start + 8..times.end).step_by(8) {
                counted = counted.saturating_add(file.number(entry, 4)? * file.number(entry + 4, 4)?);
            }
        }
        let origin = (counted > 0).then_some(0);
        Ok(Self { track: id, ticks_per_second, default_duration, counted, missing: 0, origin, is_after_hole: false })
    }

    /// Counts a fragment, and returns the ticks missing before it, or `None` if they cannot be known.
    fn add(&mut self, file: &mut FileExcerpt, fragment: &Body, is_after_hole: bool) -> io::Result<Option<Gap>> {
        self.is_after_hole |= is_after_hole;
        let (before, most_gap) = (self.counted, MOST_GAP_SECONDS as u64 * self.ticks_per_second);
        for track in children(file, fragment, b"traf")? {
            let Some(header) = find(file, &track, &[b"tfhd"])? else { continue };
            if file.number(header.start + 4, 4)? != self.track {
                continue;
            }
            let is_after_hole = std::mem::take(&mut self.is_after_hole);
            if let Some(time) = find(file, &track, &[b"tfdt"])? {
                let width = if file.number(time.start, 1)? == 1 { 8 } else { 4 };
                let stated = file.number(time.start + 4, width)?;
                let origin = *self.origin.get_or_insert(if is_after_hole && stated <= most_gap { 0 } else { stated });
                let gap = stated.saturating_sub(origin).saturating_sub(self.counted).saturating_sub(self.missing);
                // Less than this is a writer's rounding.
                if (is_after_hole || gap > self.ticks_per_second / 50) && gap <= most_gap {
                    self.missing = self.missing.saturating_add(gap);
                }
            } else if is_after_hole {
                return Ok(None);
            }
            self.counted = self.counted.saturating_add(self.duration(file, &track, &header)?);
        }
        Ok(Some(Gap { before, missing: self.missing }))
    }

    /// Sums the durations of a fragment's samples. In `tfhd` and `trun` boxes, flags say which fields are present.
    fn duration(&self, file: &mut FileExcerpt, track: &Body, header: &Body) -> io::Result<u64> {
        let flags = file.number(header.start + 1, 3)?;
        let default_at = header.start + 8 + 8 * (flags & 1) + 4 * (flags >> 1 & 1);
        let default = if flags & 8 == 0 { self.default_duration } else { file.number(default_at, 4)? };
        let mut sum = 0u64;
        for run in children(file, track, b"trun")? {
            let (flags, count) = (file.number(run.start + 1, 3)?, file.number(run.start + 4, 4)?);
            if flags & 0x100 == 0 {
                sum = sum.saturating_add(count * default);
                continue;
            }
            let first = run.start + 8 + 4 * u64::from((flags & 5).count_ones());
            for entry in (first..run.end).step_by(4 * (flags & 0xf00).count_ones() as usize).take(count as usize) {
                sum = sum.saturating_add(file.number(entry, 4)?);
            }
        }
        Ok(sum)
    }
}
