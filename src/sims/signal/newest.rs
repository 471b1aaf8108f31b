//! Reads a source at the pace of a simulation's steps, and keeps its newest samples.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::source::{Kind, Source, Transition};
use crate::stream::{Signal, loss_note, require_samples};

const BLOCK_BYTES: usize = 1 << 18;
/// A read of a silent source returns after this long, so that a request to stop is noticed.
const READ_TIMEOUT: Duration = Duration::from_millis(100);
/// Steps come in batches, so a file may be this many seconds behind the clock before it skips.
const CLOCK_SLACK: f64 = 0.15;
/// A stream that has sent nothing for this long reads as silence.
const STALL: Duration = Duration::from_millis(500);
/// Bounds one catching up, so that a stream that never lets up cannot hold the thread.
const LONGEST_DRAIN: Duration = Duration::from_millis(200);

/// How a window's steps stand to real time.
#[derive(Clone, Copy)]
enum Pace {
    /// Each step takes its own share of a file.
    Steps,
    /// The same, but a file skips what a slow device has had no time for. It was `played` seconds in at `since`.
    Clock { since: Instant, played: f64 },
}

pub struct Newest {
    source: Source,
    /// Ends on the last sample that was read, and holds no gap.
    kept: Vec<u8>,
    /// The samples of a frame.
    wanted: usize,
    /// The number of the sample on which the frame should end.
    due: f64,
    /// The seconds that steps have taken.
    played: f64,
    /// `None` without a window, where each step waits for its share.
    pace: Option<Pace>,
    opened: Instant,
    last_arrival: Instant,
    /// A pipe that has run ahead of real time holds a recording, and is played as a file is.
    is_recording: bool,
    samples_read: u64,
    dropped: u64,
}

impl Newest {
    pub(super) fn new(source: Source) -> Self {
        Self {
            due: source.position() as f64,
            source,
            kept: Vec::new(),
            wanted: 0,
            played: 0.0,
            pace: None,
            opened: Instant::now(),
            last_arrival: Instant::now(),
            is_recording: false,
            samples_read: 0,
            dropped: 0,
        }
    }

    /// Starts a live source and chooses the channel, unless that has been done.
    pub(super) fn begin(&mut self) -> Signal {
        self.source.handle.start();
        self.source.choose_channel();
        self.signal()
    }

    pub(super) fn signal(&self) -> Signal {
        Signal::of(&self.source.info)
    }

    /// A stream cannot go back, and carries on.
    pub(super) fn rewind(&mut self) -> Signal {
        if self.source.kind.can_seek() {
            self.source.seek(self.source.first());
            self.due = self.source.position() as f64;
            self.kept.clear();
        }
        self.signal()
    }

    /// A window calls this before its steps, and now and then while paused. From then on nothing waits for samples.
    pub fn keep_up(&mut self, follows_clock: bool) -> Result<()> {
        self.pace = Some(match self.pace {
            Some(clock @ Pace::Clock { .. }) if follows_clock => clock,
            _ if follows_clock => Pace::Clock { since: Instant::now(), played: self.played },
            _ => Pace::Steps,
        });
        if self.source.kind == Kind::Pipe {
            let (handle, rate) = (&self.source.handle, self.source.info.playback_rate());
            let is_ahead = handle.arrived() as f64 > 1.1 * rate * (self.opened.elapsed().as_secs_f64() + 1.0);
            self.is_recording |= is_ahead || (self.samples_read == 0 && !handle.is_growing());
        }
        if self.is_live() { self.drain() } else { Ok(()) }
    }

    /// Whether each step takes whatever has arrived.
    fn is_live(&self) -> bool {
        self.pace.is_some() && !self.source.kind.can_seek() && !self.is_recording
    }

    pub(super) fn advance(&mut self, mut seconds: f64, frame: usize) -> Result<()> {
        self.wanted = frame;
        if self.is_live() {
            return self.drain();
        }
        if let Some(Pace::Clock { since, played }) = self.pace {
            seconds = seconds.max(played + since.elapsed().as_secs_f64() - CLOCK_SLACK - self.played);
        }
        let can_repeat = self.pace.is_some() && self.source.kind.can_seek();
        if can_repeat && self.source.has_ended() && self.missing() >= frame {
            self.rewind();
        }
        self.played += seconds;
        self.due += seconds * self.source.info.playback_rate();
        let first = (self.due.round() as u64).saturating_sub(frame as u64);
        if self.source.kind.can_seek() && first > self.source.position() + (BLOCK_BYTES / self.stride()) as u64 {
            self.source.seek(first);
            self.kept.clear();
        }
        while self.missing() > 0 && !self.source.has_ended() {
            self.cross();
            let count = self.read(self.missing() as u64)?;
            if count == 0 && self.pace.is_some() && !self.source.kind.can_seek() && !self.source.has_ended() {
                self.note_stall();
            }
        }
        if self.pace.is_none() && self.source.has_ended() && !self.source.kind.can_seek() {
            require_samples(&self.source, self.samples_read)?;
        }
        Ok(())
    }

    fn drain(&mut self) -> Result<()> {
        let (started, end) = (Instant::now(), self.source.handle.arrived());
        loop {
            self.cross();
            let is_dry = self.source.has_ended() || self.read(u64::MAX)? == 0;
            if is_dry || self.source.position() >= end || started.elapsed() > LONGEST_DRAIN {
                self.note_stall();
                return Ok(());
            }
        }
    }

    /// The frame ends on the newest sample, however few have come.
    fn note_stall(&mut self) {
        self.due = self.source.position() as f64;
        if self.last_arrival.elapsed() > STALL {
            self.kept.clear();
        }
    }

    /// No frame crosses a gap or a retune.
    fn cross(&mut self) {
        let before = self.source.position();
        let Some(crossing) = self.source.cross().filter(|crossing| crossing.transition != Transition::Smooth) else {
            return;
        };
        self.kept.clear();
        self.dropped += crossing.dropped;
        self.due += (self.source.position() - before) as f64;
    }

    fn stride(&self) -> usize {
        self.source.info.delivered_format().stride_bytes()
    }

    fn read(&mut self, most: u64) -> Result<usize> {
        let stride = self.stride();
        let (room, frame_bytes) = ((BLOCK_BYTES.div_ceil(stride) as u64).min(most) as usize, self.wanted * stride);
        if self.kept.len() > 2 * frame_bytes {
            self.kept.drain(..self.kept.len() - frame_bytes);
        }
        if room == 0 {
            return Ok(0);
        }
        let start = self.kept.len();
        self.kept.resize(start + room * stride, 0);
        let block = &mut self.kept[start..];
        let count = match self.pace {
            Some(_) => self.source.read_or_end(block, Some(Duration::ZERO)),
            None => self.source.read(block, Some(READ_TIMEOUT))?,
        };
        self.kept.truncate(start + count * stride);
        self.samples_read += count as u64;
        if count > 0 {
            self.last_arrival = Instant::now();
        }
        Ok(count)
    }

    /// The samples from the last that was read to the frame's end. Past the source's end they are silence.
    fn missing(&self) -> usize {
        (self.due.round() as u64).saturating_sub(self.source.position()) as usize
    }

    /// The stored samples of a frame of `length`, and the place in it of the first. The rest of it is silence.
    pub(super) fn frame(&self, length: usize) -> (&[u8], usize) {
        let end = length.saturating_sub(self.missing());
        let count = end.min(self.kept.len() / self.stride());
        (&self.kept[self.kept.len() - count * self.stride()..], end - count)
    }

    /// The source's name, and for a file the seconds that the frame is into it.
    pub fn place(&self) -> (String, Option<f64>) {
        let Source { name, kind, info, .. } = &self.source;
        (name.clone(), info.rate.filter(|_| *kind == Kind::File).map(|rate| self.source.position() as f64 / rate))
    }

    /// What a window should say of the source.
    pub fn cautions(&self) -> Vec<String> {
        let source = &self.source;
        let fault = source.handle.remote.as_ref().and_then(|remote| remote.status().fault);
        let ended = (source.has_ended() && !source.kind.can_seek()).then(|| format!("{} has ended", source.name));
        source.warnings().iter().cloned().chain(fault).chain(ended).chain(source.handle.recording().fault).collect()
    }

    /// What a command should say after its last step.
    pub fn last_notes(&mut self) -> Vec<String> {
        let ended = (self.source.has_ended() && self.missing() > 0)
            .then(|| format!("{} ended before the last step, and silence followed it", self.source.name));
        let lost = loss_note(self.dropped, self.samples_read);
        self.source.take_warnings().into_iter().chain(ended).chain(lost).collect()
    }
}
