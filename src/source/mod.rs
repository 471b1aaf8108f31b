//! Files, pipes, sockets, sound cards and radios, as blocks of samples in their own format.
//! Nothing here knows of a device.

mod annotate;
mod annotations;
mod chapters;
mod coordinates;
mod decoded;
mod demo;
mod describe;
mod extents;
mod file;
mod handle;
mod intake;
pub mod live;
mod memory;
mod open;
mod pipe;
mod rates;
mod recorder;
mod stored;
mod tape;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::civil::DateTime;

pub use annotations::Annotations;
pub use chapters::{Chapter, Chapters, Gain, Seam};
pub use describe::{InputOptions, Provenance, UnknownType};
pub use handle::Handle;
pub use recorder::Recording;

use self::live::Feeder;
use self::tape::Tape;
use crate::dsp::sample::{Encoding, SampleFormat};

/// An option that does not fit this source. It is reported as bad usage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadOption(String);

/// What is known of a source's samples. A retune changes the centre, and perhaps the rate.
#[derive(Clone, Debug, PartialEq)]
pub struct Info {
    pub format: SampleFormat,
    pub rate: Option<f64>,
    pub center: Option<f64>,
    /// How many samples each channel has within `--start` and `--duration`, if that is known.
    pub samples: Option<u64>,
    /// When sample 0 was taken.
    pub start_time: Option<DateTime>,
    /// Whether `start_time` is in UTC. Otherwise its zone is unknown.
    pub is_utc: bool,
    pub provenance: Provenance,
}

impl Info {
    /// The format in which `Source::read` delivers. Devices may lack doubles, so those become floats.
    pub fn delivered_format(&self) -> SampleFormat {
        match self.format {
            format @ SampleFormat { encoding: Encoding::F64, .. } => {
                SampleFormat { encoding: Encoding::F32, big_endian: false, ..format }
            }
            format => format,
        }
    }

    /// The rate to play at, in samples a second. It is a million if the source's rate is unknown.
    pub fn playback_rate(&self) -> f64 {
        self.rate.unwrap_or(1e6)
    }

    /// Whether the spectrum runs from 0 Hz up, which log axes, weightings and notes need.
    pub fn is_audio(&self) -> bool {
        !self.format.complex && self.rate.is_some() && self.center.is_none_or(|center| center == 0.0)
    }

    /// Returns a copy with the rate, the centre and the clock of `chapter`.
    pub fn during(&self, chapter: &Chapter) -> Self {
        Self { rate: chapter.rate, center: chapter.center, start_time: chapter.origin_time(), ..*self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It can seek, and has an end.
    File,
    /// It can seek, and never ends by itself.
    Generated,
    /// Samples arrive at the writer's pace, and wait to be read.
    Pipe,
    /// Samples arrive whether they are read or not.
    Live,
}

impl Kind {
    pub fn can_seek(self) -> bool {
        matches!(self, Self::File | Self::Generated)
    }
}

/// Sample data as bytes, from sample 0.
trait Bytes: Send {
    /// Fills `room` with whole samples of `stride` bytes, from byte `offset`. It gives less only at the end, or when a
    /// stream reaches a seam or `patience` runs out.
    fn read(&mut self, offset: u64, room: &mut [u8], stride: usize, patience: Option<Duration>) -> io::Result<Filled>;

    /// Takes any new warning about what has been read.
    fn take_warning(&mut self) -> Option<&'static str> {
        None
    }
}

struct Filled {
    /// At the end this may include part of a sample.
    bytes: usize,
    ended: bool,
}

/// What lay between the last sample read and the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crossing {
    pub seam: Seam,
    /// Samples that were lost on the way, or that arrived and were gone before they could be read.
    pub dropped: u64,
}

/// Tells a source, from any thread, to take in nothing more. What has already arrived is still read.
#[derive(Clone, Default)]
pub struct Stopper(Arc<AtomicBool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_stopped(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// The one reader of an open source. Other threads use its `handle`.
pub struct Source {
    pub name: String,
    pub kind: Kind,
    /// The description of the next sample.
    pub info: Info,
    pub handle: Handle,
    bytes: Box<dyn Bytes>,
    feeder: Option<Feeder>,
    chapter: Chapter,
    first: u64,
    end: Option<u64>,
    position: u64,
    stopper: Stopper,
    /// Whether a stream keeps its samples after they are read.
    keeps_past: bool,
    /// Holds 64-bit floats before they are narrowed.
    wide: Vec<f64>,
    warnings: Vec<String>,
}

impl Source {
    fn new(handle: Handle, bytes: Box<dyn Bytes>) -> Self {
        let chapter = handle.chapters.at(handle.first);
        Self {
            name: handle.name.clone(),
            kind: handle.kind,
            info: handle.info.during(&chapter),
            bytes,
            feeder: None,
            chapter,
            first: handle.first,
            end: handle.end,
            position: handle.first,
            stopper: Stopper::default(),
            keeps_past: handle.options.is_for_window,
            wide: Vec::new(),
            warnings: Vec::new(),
            handle,
        }
    }

    /// Like `read_stored`, but converts to `Info::delivered_format`.
    pub fn read(&mut self, room: &mut [u8], patience: Option<Duration>) -> Result<usize> {
        let (stored, delivered) = (self.info.format.stride_bytes(), self.info.delivered_format().stride_bytes());
        if stored == delivered {
            return self.read_stored(room, patience);
        }
        let mut wide = std::mem::take(&mut self.wide);
        wide.resize(room.len() / delivered * stored / size_of::<f64>(), 0.0);
        let samples = self.read_stored(bytemuck::cast_slice_mut(&mut wide), patience)?;
        for (narrow, &wide) in room[..samples * delivered].as_chunks_mut().0.iter_mut().zip(&wide) {
            let value = if self.info.format.big_endian { f64::from_bits(wide.to_bits().swap_bytes()) } else { wide };
            *narrow = (value as f32).to_le_bytes();
        }
        self.wide = wide;
        Ok(samples)
    }

    /// Like `read`, but an error ends the source with a warning, so that a window can still show what came before.
    pub fn read_or_end(&mut self, room: &mut [u8], patience: Option<Duration>) -> usize {
        self.read(room, patience).unwrap_or_else(|error| {
            self.warn(format!("{error:#}"));
            self.handle.read_failure.get_or_init(|| format!("{error:#}"));
            (self.end, self.feeder) = (Some(self.position), None);
            0
        })
    }

    /// Fills `room` with whole samples, and returns how many. It stops at a seam, until `cross` is
    /// called. With `patience`, a stream returns after that long with whatever has arrived.
    pub fn read_stored(&mut self, room: &mut [u8], patience: Option<Duration>) -> Result<usize> {
        if self.stopper.is_stopped() {
            self.wind_down();
        }
        let stride = self.info.format.stride_bytes();
        let seam = self.handle.chapters.after(&self.chapter).map(|next| next.start - next.gap);
        let left = [self.end, seam].into_iter().flatten().min().unwrap_or(u64::MAX).saturating_sub(self.position);
        let room_bytes = left.min((room.len() / stride) as u64) as usize * stride;
        let filled = self
            .bytes
            .read(self.position * stride as u64, &mut room[..room_bytes], stride, patience)
            .with_context(|| format!("cannot read {}", self.name))?;
        let samples = filled.bytes / stride;
        if self.kind == Kind::Live && self.position == self.first && samples > 0 {
            // Only now is it known when the stream began.
            self.chapter = self.handle.chapters.at(self.first);
            self.info = self.info.during(&self.chapter);
        }
        self.position += samples as u64;
        if let Some(tape) = self.handle.tape().filter(|_| !self.kind.can_seek() && !self.keeps_past) {
            tape.release(self.position);
        }

        if let Some(warning) = self.bytes.take_warning() {
            self.warn(format!("{} {warning}", self.name));
        }
        if filled.ended && self.kind == Kind::File {
            self.warn(format!("{} ended early: it is cut short, or got shorter while it was open", self.name));
        } else if filled.ended && filled.bytes % stride > 0 {
            self.warn(partial_sample_warning(&self.name, filled.bytes % stride));
        }
        if filled.ended {
            self.end = Some(self.position);
        }
        if self.has_ended() {
            // Dropping the feeder ends any recording too.
            self.feeder = None;
        }
        Ok(samples)
    }

    /// Steps over a seam, if the next sample lies beyond one. `info` then describes that sample.
    pub fn cross(&mut self) -> Option<Crossing> {
        if self.has_ended() {
            return None;
        }
        let overtaken =
            self.handle.tape().filter(|_| self.kind == Kind::Live).and_then(|tape| tape.catch_up(self.position));
        let from = self.position;
        let mut crossing = overtaken.map(|newest| Crossing { seam: Seam::Gap, dropped: newest - from });
        self.position = overtaken.unwrap_or(from);
        while let Some(next) =
            self.handle.chapters.after(&self.chapter).filter(|next| next.start - next.gap <= self.position)
        {
            let so_far = crossing.unwrap_or(Crossing { seam: Seam::Smooth, dropped: 0 });
            // Time in which nothing arrived is no loss in itself.
            crossing =
                Some(Crossing { seam: so_far.seam.max(next.seam), dropped: so_far.dropped.saturating_sub(next.gap) });
            self.position = self.position.max(next.start).min(self.end.unwrap_or(u64::MAX));
            (self.chapter, self.info) = (next, self.info.during(&next));
        }
        match self.handle.tape().map_or(0, |tape| tape.take_losses(self.position)) {
            0 => crossing,
            lost => {
                let Crossing { seam, dropped } = crossing.unwrap_or(Crossing { seam: Seam::Gap, dropped: 0 });
                Some(Crossing { seam, dropped: dropped + lost })
            }
        }
    }

    /// Makes a stream keep its newest samples after they are read, so that its handle can read them again.
    pub fn keep_past(&mut self) {
        self.keeps_past = true;
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    fn wind_down(&mut self) {
        match self.kind {
            Kind::Live => self.handle.tape().into_iter().for_each(Tape::close),
            // The intake thread watches the stopper itself.
            Kind::Pipe => {}
            Kind::File | Kind::Generated => self.end = Some(self.position),
        }
    }

    /// Ends a live source, and says how many of its samples were lost or never read, and are not yet counted.
    pub fn close_unread(&mut self) -> u64 {
        let Some(tape) = self.handle.tape().filter(|_| self.kind == Kind::Live).cloned() else { return 0 };
        tape.close();
        self.cross().map_or(0, |crossing| crossing.dropped)
            + tape.count_from(self.position)
            + tape.take_losses(u64::MAX)
    }

    pub fn has_ended(&self) -> bool {
        self.end == Some(self.position)
    }

    /// Whether a file has turned out to end sooner than it did when it was opened.
    pub fn is_cut_short(&self) -> bool {
        self.kind == Kind::File && self.end < self.handle.end
    }

    /// The first sample that `--start` leaves.
    pub fn first(&self) -> u64 {
        self.first
    }

    /// The next sample, counted from the very start of the source.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The chapter of the next sample.
    pub fn chapter(&self) -> &Chapter {
        &self.chapter
    }

    /// Clamps `sample` between `--start` and the end.
    pub fn nearest(&self, sample: u64) -> u64 {
        sample.clamp(self.first, self.end.unwrap_or(u64::MAX))
    }

    /// Moves to the nearest possible place to `sample`. It does nothing to a stream.
    pub fn seek(&mut self, sample: u64) {
        if self.kind.can_seek() {
            self.position = self.nearest(sample);
            // At the end, another rate may begin.
            let last = self.end.map_or(u64::MAX, |end| end.saturating_sub(1));
            self.chapter = self.handle.chapters.at(self.position.min(last));
            self.info = self.info.during(&self.chapter);
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Takes the warnings that have arisen since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

fn partial_sample_warning(name: &str, bytes: usize) -> String {
    format!("{name} ends inside a sample; the last {bytes} byte{} left out", if bytes == 1 { " is" } else { "s are" })
}
