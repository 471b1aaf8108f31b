//! The analysis thread's loop: take commands, read a block when one is due, offer a picture.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::civil::DateTime;

use super::pacer::Pacer;
use super::{Activity, Command, Controls, Counts, Pace, Progress, Report, playback_rate, sample_notes, signal_of};
use crate::analyzer::{Snapshot, StreamAnalyzer};
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::gpu::opencl::Fence;
use crate::source::{Kind, Source};

const LARGEST_BLOCK_BYTES: usize = 128 << 20;
/// Blocks may grow to this while old samples are analysed again.
const REANALYSIS_BLOCK_BYTES: usize = 4 << 20;
/// How often levels and bad samples are read back.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// A pipe shows clock time only while its samples keep this close to the clock.
const CLOCK_TOLERANCE_SECONDS: f64 = 2.0;

struct Worker<'a> {
    compute: Compute,
    source: Source,
    controls: Controls,
    stream: StreamAnalyzer,
    pacer: Pacer,
    pace: Pace,
    report: &'a dyn Fn(Report),
    paused: bool,
    /// While old samples are analysed again, where that ends.
    resume_at: Option<u64>,
    counts: Counts,
    automatic_range: Option<LevelRange>,
    last_review: Option<Instant>,
    notes: Vec<String>,
    source_warnings: Vec<String>,
    /// For a pipe: when its first samples came, by both clocks.
    arrival: Option<(Instant, DateTime)>,
    request: Option<(Option<Box<Snapshot>>, usize)>,
    in_flight: Option<(Fence, Report)>,
    has_news: bool,
}

/// Runs until `inbox` closes.
pub(super) fn run(
    compute: Compute,
    mut source: Source,
    controls: Controls,
    pace: Pace,
    inbox: &Receiver<Command>,
    report: &dyn Fn(Report),
) -> Result<Counts> {
    let mut worker = Worker {
        stream: new_stream(&compute, &source, &controls, pace, source.position())?,
        pacer: Pacer::new(&source, pace),
        source_warnings: source.take_warnings(),
        compute,
        source,
        controls,
        pace,
        report,
        paused: false,
        resume_at: None,
        counts: Counts::default(),
        automatic_range: None,
        last_review: None,
        notes: Vec::new(),
        arrival: None,
        request: None,
        in_flight: None,
        has_news: true,
    };
    worker.cover_range()?;
    loop {
        let wait = worker.time_until_block();
        worker.deliver(!wait.is_zero())?;
        let first = match inbox.recv_timeout(worker.time_until_block()) {
            Ok(command) => Some(command),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        worker.obey(first.into_iter().chain(inbox.try_iter()))?;
        if worker.time_until_block().is_zero() {
            worker.read_block()?;
        }
        worker.offer_picture()?;
    }
    worker.finish_stream()?;
    Ok(worker.counts)
}

/// The samples of a block in normal play, and the most that a block can hold.
fn block_sizes(source: &Source, pace: Pace) -> (usize, usize) {
    let stride = source.delivered_format().stride_bytes();
    let usual =
        ((playback_rate(&source.info) / pace.blocks_per_second) as usize).min(LARGEST_BLOCK_BYTES / stride).max(1);
    (usual, usual.max(REANALYSIS_BLOCK_BYTES / stride))
}

fn new_stream(
    compute: &Compute,
    source: &Source,
    controls: &Controls,
    pace: Pace,
    origin: u64,
) -> Result<StreamAnalyzer> {
    Ok(StreamAnalyzer::new(
        compute,
        signal_of(source),
        controls.settings(&source.info),
        block_sizes(source, pace).1,
        origin as i64,
    )?)
}

impl Worker<'_> {
    fn activity(&self) -> Activity {
        match (self.resume_at, self.source.has_ended(), self.paused) {
            (Some(_), ..) => Activity::Reanalysing,
            (_, true, _) => Activity::Ended,
            (_, _, true) => Activity::Paused,
            _ => Activity::Playing,
        }
    }

    fn time_until_block(&self) -> Duration {
        match self.activity() {
            Activity::Reanalysing => Duration::ZERO,
            Activity::Playing => self.pacer.time_until_due(),
            Activity::Paused | Activity::Ended => Duration::MAX,
        }
    }

    fn obey(&mut self, commands: impl Iterator<Item = Command>) -> Result<()> {
        let mut controls = self.controls;
        for command in commands {
            match command {
                // Only the last of a drag's many settings is worth building.
                Command::Apply(wanted) => controls = wanted,
                Command::Want { previous, width } => {
                    self.has_news |= previous.as_ref().is_none_or(|previous| previous.width != width);
                    self.request = Some((previous, width));
                    continue;
                }
                Command::Resize(width) => self.request.iter_mut().for_each(|request| request.1 = width),
                Command::Pause(paused) => {
                    self.paused = paused;
                    self.pacer.restart();
                }
                Command::ResetTraces => self.stream.analyzer.reset_traces()?,
                Command::Restart if self.source.can_rewind() => {
                    self.start_over(self.controls, self.source.first())?;
                    self.resume_at = None;
                    self.pacer.restart();
                }
                Command::Restart => {}
            }
            self.has_news = true;
        }
        if controls != self.controls {
            match self.apply(controls) {
                Ok(()) => self.controls = controls,
                Err(error) => (self.report)(Report::Refused { reason: format!("{error:#}"), kept: self.controls }),
            }
            self.cover_range()?;
        }
        Ok(())
    }

    fn apply(&mut self, controls: Controls) -> Result<()> {
        let settings = controls.settings(&self.source.info);
        if settings == *self.stream.analyzer.settings() {
            return Ok(());
        }
        self.last_review = None;
        if self.can_reanalyse() {
            return self.reanalyse(controls);
        }
        ensure!(
            !self.source.has_ended() || controls.framing == self.controls.framing,
            "{} has ended, and its samples cannot be analysed again. Save them to a file to try other settings",
            self.source.name
        );
        if !self.stream.analyzer.adjust(settings)? {
            let mut stream = new_stream(&self.compute, &self.source, &controls, self.pace, self.source.position())?;
            self.finish_stream()?;
            stream.analyzer.inherit(&self.stream.analyzer)?;
            self.stream = stream;
            self.pacer.restart();
        }
        Ok(())
    }

    /// With no new samples coming, a new setting would otherwise show nothing.
    fn can_reanalyse(&self) -> bool {
        self.activity() != Activity::Playing && self.source.can_rewind()
    }

    fn reanalyse(&mut self, controls: Controls) -> Result<()> {
        let end = self.resume_at.unwrap_or(self.source.position());
        let on_screen = controls.span_samples(&self.source.info) as u64 + controls.framing.fft_size as u64;
        // On the same grid of frames as in play, so that the same samples give the same spectra.
        let (first, hop) = (self.source.first(), controls.framing.hop() as u64);
        let start = first + (end.saturating_sub(on_screen).clamp(first, self.source.position()) - first) / hop * hop;
        let of_traces = |controls: &Controls| {
            (controls.framing, controls.detector, controls.averaging_time, controls.track_minimum)
        };
        let traces_are_whole = self.resume_at.is_none() || self.stream.analyzer.traces_are_frozen;
        let keeps_traces = traces_are_whole && of_traces(&controls) == of_traces(&self.controls);

        let old = self.start_over(controls, start)?;
        self.resume_at = Some(end).filter(|&end| end > self.source.position());
        self.stream.analyzer.traces_are_frozen = keeps_traces && self.resume_at.is_some();
        Ok(self.stream.analyzer.inherit_traces(&old.analyzer, keeps_traces)?)
    }

    /// Returns the stream that it replaces.
    fn start_over(&mut self, controls: Controls, sample: u64) -> Result<StreamAnalyzer> {
        let stream = new_stream(&self.compute, &self.source, &controls, self.pace, sample)?;
        self.finish_stream()?;
        let old = std::mem::replace(&mut self.stream, stream);
        self.controls = controls;
        self.source.rewind(sample);
        self.stream.analyzer.cover(self.range_in_dbfs())?;
        Ok(old)
    }

    fn finish_stream(&mut self) -> Result<()> {
        self.stream.finish()?;
        self.count_analysed();
        Ok(())
    }

    fn count_analysed(&mut self) {
        let waiting = (self.stream.samples() - self.stream.samples_analysed()).min(self.counts.samples_waiting);
        self.counts.samples_analysed += self.counts.samples_waiting - waiting;
        self.counts.samples_waiting = waiting;
    }

    fn read_block(&mut self) -> Result<()> {
        let (usual, largest) = block_sizes(&self.source, self.pace);
        // Blocks shrink towards the present, so that recent spectra fade as they would have in play.
        let left = self.resume_at.map(|end| end - self.source.position());
        let wanted = left.map_or(usual as u64, |left| (left / 8).clamp(usual as u64, largest as u64).min(left));
        let bytes = wanted as usize * self.source.delivered_format().stride_bytes();
        let patience = Duration::from_secs_f64(1.0 / self.pace.blocks_per_second);
        let samples = self.stream.feed(|block| self.source.read(&mut block[..bytes], Some(patience)))?;

        if self.resume_at.is_none() {
            self.counts.samples_in += samples as u64;
            self.counts.samples_waiting += samples as u64;
            self.pacer.advance(samples);
        }
        self.count_analysed();
        if samples > 0 && self.source.kind == Kind::Pipe {
            self.arrival.get_or_insert_with(|| (Instant::now(), jiff::Zoned::now().datetime()));
        }
        self.source_warnings.extend(self.source.take_warnings());
        self.has_news |= samples > 0 || self.source.has_ended();

        let caught_up =
            self.resume_at.take_if(|&mut end| end == self.source.position() || self.source.has_ended()).is_some();
        if self.source.has_ended() {
            self.finish_stream()?;
        }
        if caught_up || self.source.has_ended() {
            self.stream.analyzer.traces_are_frozen = false;
            // A still picture gets the best range, and the same one every time.
            self.automatic_range.take_if(|_| self.stream.analyzer.has_spectra());
            self.last_review = None;
            self.pacer.restart();
        }
        Ok(())
    }

    fn range_in_dbfs(&self) -> LevelRange {
        let offset = self.controls.unit.offset(self.stream.analyzer.noise_bandwidth());
        self.controls.range.map(|range| range.shifted(-offset)).or(self.automatic_range).unwrap_or(LevelRange::INITIAL)
    }

    fn cover_range(&mut self) -> Result<()> {
        if self.stream.analyzer.cover(self.range_in_dbfs())? && self.can_reanalyse() {
            self.reanalyse(self.controls)?;
        }
        Ok(())
    }

    /// Reads back the few numbers that set the range and the notes.
    fn review(&mut self) -> Result<()> {
        self.notes = sample_notes(&self.stream, &self.source)?;
        if self.stream.analyzer.has_spectra() {
            let wanted = self.stream.analyzer.fitting_range()?;
            self.automatic_range = Some(self.automatic_range.map_or(wanted, |shown| shown.following(wanted)));
            self.last_review = Some(Instant::now());
            self.cover_range()?;
        }
        Ok(())
    }

    fn offer_picture(&mut self) -> Result<()> {
        let Some((previous, width)) = self.request.take_if(|_| self.has_news) else {
            return Ok(());
        };
        if self.resume_at.is_none() && self.last_review.is_none_or(|time| time.elapsed() >= REVIEW_INTERVAL) {
            self.review()?;
        }
        self.has_news = false;
        let snapshot = Box::new(self.stream.analyzer.snapshot(previous.map(|previous| *previous), width)?);
        let progress = Progress {
            activity: self.activity(),
            counts: self.counts,
            position: self.source.position(),
            automatic_range: self.automatic_range.unwrap_or(LevelRange::INITIAL),
            start_time: self.source.info.start_time.or_else(|| self.arrival_time()),
            notes: [self.source_warnings.as_slice(), &self.notes].concat(),
        };
        self.in_flight = Some((self.compute.queue.fence()?, Report::Picture(snapshot, progress)));
        Ok(())
    }

    fn arrival_time(&self) -> Option<DateTime> {
        let ((instant, time), rate) = (self.arrival?, self.source.info.rate?);
        let lag = instant.elapsed().as_secs_f64() - self.source.position() as f64 / rate;
        (lag.abs() < CLOCK_TOLERANCE_SECONDS).then_some(time)
    }

    /// Sends the picture once the device has finished it. Waits for that only when there is nothing to read.
    fn deliver(&mut self, may_wait: bool) -> Result<()> {
        if let Some((fence, _)) = &self.in_flight
            && (may_wait || fence.is_complete()?)
            && let Some((fence, picture)) = self.in_flight.take()
        {
            fence.wait()?;
            (self.report)(picture);
        }
        Ok(())
    }
}
