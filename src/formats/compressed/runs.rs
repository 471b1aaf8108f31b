//! Finds the frames of a bare stream and gives them their times.
//!
//! Frames carry no timestamps, so the time that damage has taken is worked out from the bytes that it covers.
//! That is exact at a constant bit rate, and for one hole in an MP3 whose encoder counted its frames.
//! The file is read once, and each [`FrameRun`] of frames takes a few words of memory.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};

use super::excerpt::FileExcerpt;
use super::frame::{self, CodecFrame, FrameFormat, Summary};
use super::{CONVERT, codecs, tags};

/// A seek passes over at most this many frames.
const RUN_FRAMES: u64 = 32;
/// Stray bytes often look like one header, but not like this many that lead to each other.
const CONFIRMING_FRAMES: usize = 3;
/// How far into the file to look for the first frame.
const MOST_LEADING_BYTES: u64 = 1 << 20;
/// No MP3 frame is shorter, which bounds the frames that a header can claim for some bytes.
const LEAST_FRAME_BYTES: u64 = 24;

/// Frames that follow each other with nothing between.
#[derive(Clone, Default)]
pub(super) struct FrameRun {
    pub bytes: Range<u64>,
    frames: u64,
    /// Set if a broken frame comes before it: the bytes between that frame's end and this run.
    hole: Option<u64>,
    /// The number of its first sample.
    pub start: i64,
    /// Samples outside this range are the encoder's delay and padding.
    pub kept: Range<i64>,
    /// Whether the decoder must be reset, as its first frame does not continue the one before.
    pub needs_reset: bool,
}

pub(super) struct Index {
    pub format: FrameFormat,
    pub runs: Vec<FrameRun>,
    pub samples: u64,
}

/// The frames that came from one encoder, and are not yet timed.
#[derive(Default)]
struct Part {
    offset: u64,
    summary: Option<Summary>,
    runs: Vec<FrameRun>,
    /// How many frame headers were seen, including those of broken frames.
    frames: u64,
}

impl Index {
    /// Indexes the frames. It returns `None` if none start within [`MOST_LEADING_BYTES`], and fails if the format
    /// changes.
    pub fn scan(file: &mut FileExcerpt) -> Result<Option<Self>> {
        let mut offset = search(file, 0..MOST_LEADING_BYTES.min(file.len()), None)?;
        let Some(format) = confirmed(file, offset, None)? else { return Ok(None) };
        let mut index = Self { format, runs: Vec::new(), samples: 0 };
        let (mut part, mut hole) = (Part::default(), None);
        while offset < file.len() {
            let start = file.at(offset, tags::HEADER_BYTES)?;
            if let Some(length) = tag_length(start) {
                offset += length;
                continue;
            }
            let Some(frame) = CodecFrame::parse(start).filter(|frame| frame.format == format) else {
                if let Some(next) = confirmed(file, offset, None)? {
                    check_join(format, next)?;
                }
                offset = search(file, offset + 1..file.len(), Some(format))?;
                continue;
            };
            let end = offset + frame.bytes;
            let summary = summary_at(file, offset)?;
            if summary.is_some() || part.summary.and_then(|summary| summary.frames) == Some(part.frames) {
                index.place(std::mem::replace(&mut part, Part { offset, summary, ..Part::default() }), Some(offset));
                hole = None;
            }
            let follower = file.at(end, tags::HEADER_BYTES)?;
            let is_followed =
                CodecFrame::parse(follower).is_some_and(|next| next.format == format) || tag_length(follower).is_some();
            // The search starts inside this frame, whose own length may be what is wrong.
            let next = if is_followed { end } else { search(file, offset + 1..file.len(), Some(format))? };
            // Stray bytes before a tag or at the end of a file stand for no sound.
            let is_broken = next != end && is_sound(file, next)?;
            if summary.is_some() {
                // A summary frame holds no sound, but the damaged bytes after it did.
                hole = is_broken.then(|| next.saturating_sub(end + frame.bytes));
                part.frames += u64::from(is_broken);
            } else if is_broken {
                hole = Some(hole.map_or(0, |earlier| earlier + frame.bytes) + next.saturating_sub(end));
                part.frames += 1;
            } else if end <= next {
                part.push(offset..end, hole.take());
            }
            offset = next;
        }
        index.place(part, None);
        Ok(Some(index))
    }

    /// Times a part's runs, after those that are already placed. `next_offset` is where another part follows.
    fn place(&mut self, mut part: Part, next_offset: Option<u64>) {
        let (summary, lost) = (part.summary.unwrap_or_default(), part.lost_frames());
        let (first, per_frame) = (self.samples as i64, self.format.samples);
        let time_of = |frames: u64| first + (frames * per_frame) as i64 - summary.delay as i64;
        let mut frames = 0;
        for (index, (run, lost)) in part.runs.iter_mut().zip(lost).enumerate() {
            run.start = time_of(frames + lost);
            run.needs_reset = lost > 0 || (index == 0 && part.summary.is_some());
            frames += lost + run.frames;
        }
        // A part that was cut and then joined lasts as long as what is left of it.
        let is_whole = |stated: u64| {
            let least_bytes = summary.bytes.unwrap_or(u64::MAX).max(stated * LEAST_FRAME_BYTES);
            stated == frames || next_offset.is_none_or(|next| next - part.offset >= least_bytes)
        };
        let end = match summary.frames.filter(|&stated| stated >= frames && is_whole(stated)) {
            Some(stated) => time_of(stated) - summary.padding as i64,
            None => time_of(frames),
        };
        let kept = first..end.max(first);
        self.samples = kept.end as u64;
        self.runs.extend(part.runs.into_iter().map(|run| FrameRun { kept: kept.clone(), ..run }));
    }
}

impl Part {
    fn push(&mut self, bytes: Range<u64>, hole: Option<u64>) {
        self.frames += 1;
        match self.runs.last_mut() {
            Some(run) if run.bytes.end == bytes.start && run.frames < RUN_FRAMES => {
                (run.bytes.end, run.frames) = (bytes.end, run.frames + 1);
            }
            _ => self.runs.push(FrameRun { bytes, frames: 1, hole, ..FrameRun::default() }),
        }
    }

    /// How many frames are missing before each run.
    fn lost_frames(&self) -> Vec<u64> {
        let estimate = |(index, run): (usize, &FrameRun)| {
            let near = &self.runs[index.saturating_sub(2)..self.runs.len().min(index + 2)];
            let bytes: u64 = near.iter().map(|run| run.bytes.end - run.bytes.start).sum();
            let frames: u64 = near.iter().map(|run| run.frames).sum();
            run.hole.unwrap_or(0) as f64 * frames as f64 / bytes as f64
        };
        let mut unseen: Vec<f64> = self.runs.iter().enumerate().map(estimate).collect();
        let estimated: f64 = unseen.iter().sum();
        if let Some(counted) = self.unseen_by_summary().filter(|_| estimated > 0.0) {
            // Rounding the running total keeps the sum exact.
            let mut total = 0.0;
            for frames in &mut unseen {
                let before = total;
                total += *frames * counted as f64 / estimated;
                *frames = f64::round(total) - f64::round(before);
            }
        }
        // A hole also takes the broken frame before it.
        self.runs
            .iter()
            .zip(unseen)
            .map(|(run, unseen)| unseen.round() as u64 + u64::from(run.hole.is_some()))
            .collect()
    }

    /// How many frames the holes hide in all, if the encoder counted them and the file still has its size.
    fn unseen_by_summary(&self) -> Option<u64> {
        let summary = self.summary?;
        let placed: u64 = self.runs.iter().map(|run| run.frames + u64::from(run.hole.is_some())).sum();
        let unseen = summary.frames?.checked_sub(placed)?;
        let has_its_size = summary.bytes == Some(self.runs.last()?.bytes.end - self.offset);
        let most_hidden = self.runs.iter().filter_map(|run| run.hole).sum::<u64>() / LEAST_FRAME_BYTES;
        (unseen == 0 || (has_its_size && unseen <= most_hidden)).then_some(unseen)
    }
}

/// Fails if `next` cannot follow `format` as one recording.
fn check_join(format: FrameFormat, next: FrameFormat) -> Result<()> {
    let [first, second] = [format, next].map(|format| codecs::survey(format.codec, format.rate, format.channels, None));
    first.check_join(&second)?;
    ensure!(format == next, "it joins streams of different codecs, {} and {}. {CONVERT}", first.codec, second.codec);
    Ok(())
}

fn tag_length(start: &[u8]) -> Option<u64> {
    tags::length(start).or(tags::id3v1_length(start))
}

fn summary_at(file: &mut FileExcerpt, offset: u64) -> io::Result<Option<Summary>> {
    let Some(frame) = CodecFrame::parse(file.at(offset, frame::HEADER_BYTES)?) else { return Ok(None) };
    Ok(Summary::parse(frame.format, file.at(offset, frame.bytes as usize)?))
}

fn is_sound(file: &mut FileExcerpt, offset: u64) -> io::Result<bool> {
    Ok(CodecFrame::parse(file.at(offset, frame::HEADER_BYTES)?).is_some() && summary_at(file, offset)?.is_none())
}

/// The first offset in `range` at which a tag or a confirmed frame starts, or else the range's end.
fn search(file: &mut FileExcerpt, range: Range<u64>, known: Option<FrameFormat>) -> io::Result<u64> {
    for offset in range.clone() {
        let start = file.at(offset, tags::HEADER_BYTES)?;
        let is_found = match start {
            [0xff, ..] => confirmed(file, offset, known)?.is_some(),
            _ => known.is_some() && tags::length(start).is_some(),
        };
        if is_found {
            return Ok(offset);
        }
    }
    Ok(range.end)
}

/// The format of the frames at `offset`, if there are enough of them. Before a tag or the end, fewer will do if
/// they have the `known` format or are the whole file.
fn confirmed(file: &mut FileExcerpt, offset: u64, known: Option<FrameFormat>) -> io::Result<Option<FrameFormat>> {
    let (mut format, mut next, length) = (None, offset, file.len());
    for _ in 0..CONFIRMING_FRAMES {
        let start = file.at(next, tags::HEADER_BYTES)?;
        match CodecFrame::parse(start) {
            Some(frame) if *format.get_or_insert(frame.format) == frame.format => next += frame.bytes,
            _ => {
                let is_at_end = next == length || tag_length(start).is_some();
                return Ok(format.filter(|_| is_at_end && (format == known || offset == 0)));
            }
        }
    }
    Ok(format)
}
