//! The analysis thread's loop: take commands, read a block when one is due, and offer what was asked for.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::civil::DateTime;

use super::pacer::Pacer;
use super::player::{Player, Unbuilt};
use super::watch::Watch;
use super::{Activity, Command, Progress, Report};
use crate::dsp::level::LevelRange;
use crate::gpu;
use crate::gpu::opencl::{Fence, Queue};
use crate::settings::Controls;
use crate::source::live::time_before_now;
use crate::source::{Info, Kind};
use crate::spectrum::{Readings, Snapshot, Trace, sample_notes};

/// How often levels and bad samples are read back.
const SURVEY_INTERVAL: Duration = Duration::from_millis(250);
const READINGS_INTERVAL: Duration = Duration::from_millis(100);
/// A stretch that is analysed again this quickly is shown only when it is whole.
const REVIEW_PATIENCE: Duration = Duration::from_millis(300);
const CATCH_UP: Duration = Duration::from_millis(500);
/// A pipe shows clock time only while its samples keep this close to the clock.
const CLOCK_TOLERANCE_SECONDS: f64 = 2.0;

struct Worker<'a, 'source> {
    player: &'a mut Player<'source>,
    queue: Queue,
    pacer: Pacer,
    report: &'a dyn Fn(Report),
    paused: bool,
    automatic_range: Option<LevelRange>,
    last_survey: Option<Instant>,
    notes: Vec<String>,
    /// For a pipe: when its first block came, where that ended, and so the time of sample 0.
    arrival: Option<(Instant, u64, DateTime)>,
    /// That time, if the latest block kept to the clock. A pipe that has stopped keeps the times that it had.
    pipe_start: Option<DateTime>,
    request: Option<(Option<Box<Snapshot>>, usize)>,
    in_flight: Option<(Fence, Report)>,
    has_news: bool,
    /// The trace that is being followed, and whether it has been asked for since it was last sent.
    followed: Option<(Trace, bool)>,
    /// `None` while the last readings still hold.
    readings_due: Option<Instant>,
    last_readings: Option<(Instant, Readings)>,
    watch: Watch,
}

/// Why the analysis ended, if not by failing.
pub(super) enum End {
    Closed,
    Suspended,
}

pub(super) fn run(player: &mut Player<'_>, inbox: &Receiver<Command>, report: &dyn Fn(Report)) -> Result<End> {
    let mut worker = Worker {
        queue: player.compute.queue.clone(),
        pacer: Pacer::new(player.pace.tempo),
        player,
        report,
        paused: false,
        automatic_range: None,
        last_survey: None,
        notes: Vec::new(),
        arrival: None,
        pipe_start: None,
        request: None,
        in_flight: None,
        has_news: true,
        followed: None,
        readings_due: None,
        last_readings: None,
        watch: Watch::default(),
    };
    let end = worker.work(inbox);
    // A live source cannot find them again, so those that a failure has cut short are kept too.
    worker.player.stream.consumer.trigger.iter_mut().for_each(|trigger| trigger.bursts.end_all());
    worker.note_hits(worker.player.review.is_none());
    worker.watch.is_wanted = true;
    worker.offer_hits();
    end
}

impl Worker<'_, '_> {
    fn work(&mut self, inbox: &Receiver<Command>) -> Result<End> {
        self.cover_range()?;
        loop {
            self.deliver(!self.time_until_block().is_zero() || !self.player.is_behind)?;
            let first = match inbox.recv_timeout(self.time_until_block()) {
                Ok(command) => Some(command),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let commands: Vec<_> = first.into_iter().chain(inbox.try_iter()).collect();
            if commands.iter().any(|command| matches!(command, Command::Suspend)) {
                return Ok(End::Suspended);
            }
            self.obey(commands)?;
            if self.time_until_block().is_zero() {
                self.read_block()?;
            }
            self.offer_picture()?;
            self.offer_readings()?;
            self.offer_hits();
        }
        self.catch_up()?;
        self.player.finish()?;
        self.note_hits(self.player.review.is_none());
        Ok(End::Closed)
    }

    /// Takes a live source's last samples, so that an analysis that has kept up ends with no loss.
    fn catch_up(&mut self) -> Result<()> {
        let started = Instant::now();
        while self.player.source.kind == Kind::Live && !self.player.source.has_ended() && started.elapsed() < CATCH_UP {
            self.player.source.stopper().stop();
            self.read_block()?;
        }
        Ok(())
    }

    fn offer_hits(&mut self) {
        self.watch.take_report().map(Report::Hits).into_iter().for_each(self.report);
    }

    fn activity(&self) -> Activity {
        let Player { review, source, controls, .. } = &*self.player;
        let goes_round = controls.is_looping && source.kind.can_seek() && source.position() > source.first();
        match (review, source.has_ended() && !goes_round, self.paused) {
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

    fn note_change(&mut self) {
        self.has_news = true;
        let earliest = self.last_readings.as_ref().map_or_else(Instant::now, |(next, _)| *next);
        self.readings_due.get_or_insert(earliest);
    }

    fn obey(&mut self, commands: Vec<Command>) -> Result<()> {
        // Only the last of a drag's many settings is worth building.
        let (mut controls, mut top, mut mask) = (self.player.controls, None, None);
        let can_seek = self.player.source.kind.can_seek();
        for command in commands {
            match command {
                Command::Apply(wanted) => controls = wanted,
                Command::Seek(wanted) => top = Some(wanted).filter(|_| can_seek),
                Command::KeepPast(keeper) => _ = keeper.send((self.player.analyzer().history()?, self.automatic_range)),
                Command::Recall(past) => {
                    if let Ok((history, range)) = past.recv() {
                        (self.player.history, self.automatic_range) = (Some(history), range);
                    }
                }
                Command::Watch(wanted, grouping) => mask = Some((wanted, grouping)),
                Command::Want { previous, width } => {
                    self.has_news |= previous.as_ref().is_none_or(|previous| previous.width != width);
                    self.request = Some((previous, width));
                    continue;
                }
                Command::Follow(trace) => {
                    if self.followed.replace((trace, true)).is_none_or(|(before, _)| before != trace) {
                        self.readings_due = Some(Instant::now());
                    }
                    continue;
                }
                Command::WantHits => {
                    self.watch.is_wanted = true;
                    continue;
                }
                Command::Save(saving, tally) => self.watch.set_saving(&self.player.source.handle, saving, tally),
                Command::ReadAll => self.send_readings(&Trace::ALL)?,
                Command::Resize(width) => self.request.iter_mut().for_each(|request| request.1 = width),
                Command::Pause(paused) => {
                    self.paused = paused;
                    self.pacer.restart();
                }
                // With no more samples coming, the traces would stay empty.
                Command::ResetTraces if can_seek && self.activity() != Activity::Playing => {
                    top = top.or(Some(self.player.goal().saturating_sub(controls.framing.fft_size as u64)));
                }
                Command::ResetTraces => self.player.stream.consumer.reset_traces()?,
                Command::Restart if can_seek => {
                    self.player.replay(false)?;
                    self.pacer.restart();
                    top = None;
                }
                Command::Restart | Command::Suspend | Command::Resume(_) => {}
            }
            self.note_change();
        }

        let is_still = self.activity() != Activity::Playing;
        let searches_again = mask.is_some() && is_still && can_seek;
        if let Some((mask, grouping)) = mask {
            self.player.watch(mask, grouping)?;
            self.note_hits(!is_still);
            // A file's bursts are found again with the new mask, and a stream's cannot be.
            if can_seek {
                self.watch.forget();
            }
        }
        let outcome = match top {
            Some(top) => self.player.explore(controls, top),
            None if searches_again => self.player.reanalyse(controls),
            None if controls != self.player.controls => self.player.apply(controls, is_still),
            None => return Ok(()),
        };
        match outcome {
            // It may have left the analyser half changed.
            Err(error)
                if matches!(error.downcast_ref(), Some(gpu::Error::Call { .. } | gpu::Error::NoAnswer { .. }))
                    && !error.is::<Unbuilt>() =>
            {
                return Err(error);
            }
            Err(error) => (self.report)(Report::Refused { reason: format!("{error:#}"), kept: self.player.controls }),
            Ok(()) => {}
        }
        self.note_hits(!is_still);
        self.last_survey = None;
        self.pacer.restart();
        self.cover_range()
    }

    fn read_block(&mut self) -> Result<()> {
        let (started, was_playing) = (Instant::now(), self.player.review.is_none());
        if was_playing && self.player.source.has_ended() {
            self.player.replay(true)?;
        } else if was_playing {
            self.player.stop_exploring()?;
        }
        let counted = self.player.counts.samples_in;
        let samples = self.player.read_block()?;
        // A loss is news even if no sample follows it.
        self.has_news |= self.player.counts.samples_in > counted;
        let Player { source, controls, .. } = &mut *self.player;
        if was_playing {
            self.pacer.advance(source, controls.speed, samples, started.elapsed());
        }
        if samples > 0 && source.kind == Kind::Pipe {
            let so_far = source.position();
            self.arrival.get_or_insert_with(|| (Instant::now(), so_far, time_before_now(so_far, source.info.rate)));
            self.pipe_start = self.arrival_time();
        }
        let has_caught_up = !was_playing && self.player.review.is_none();
        if has_caught_up || self.activity() == Activity::Ended {
            // A still picture gets the best range, and the same one every time.
            self.automatic_range.take_if(|_| self.player.analyzer().has_spectra());
            self.last_survey = None;
            self.pacer.restart();
        }
        if samples > 0 || has_caught_up || self.player.source.has_ended() {
            self.note_change();
            self.note_hits(was_playing);
        }
        Ok(())
    }

    fn note_hits(&mut self, is_playing: bool) {
        let analyzer = self.player.analyzer();
        let growing = analyzer.trigger.as_ref().map_or(Vec::new(), |trigger| trigger.bursts.growing());
        let view = analyzer.signal().format;
        self.watch.note(self.player.take_bursts(), growing, view, is_playing);
        self.watch.note_parts(std::mem::take(&mut self.player.parts));
    }

    fn range_in_dbfs(&self) -> LevelRange {
        let Controls { levels, range, .. } = self.player.controls;
        let offset = levels.offset(self.player.analyzer().noise_bandwidth());
        range.map(|range| range.shifted(-offset)).or(self.automatic_range).unwrap_or(LevelRange::INITIAL)
    }

    fn cover_range(&mut self) -> Result<()> {
        let range = self.range_in_dbfs();
        if self.player.stream.consumer.cover(range)?
            && self.activity() != Activity::Playing
            && self.player.source.kind.can_seek()
            // Levels that are set just as a stretch begins have missed nothing of it.
            && self.player.review.as_ref().is_none_or(|(samples, _)| samples.start < self.player.source.position())
        {
            self.player.reanalyse(self.player.controls)?;
            self.player.stream.consumer.cover(range)?;
        }
        Ok(())
    }

    /// Reads back the few numbers that set the range and the notes.
    fn survey(&mut self) -> Result<()> {
        self.notes = sample_notes(&self.player.stream, self.player.source)?;
        if self.player.analyzer().has_spectra() {
            let wanted = self.player.analyzer().fitting_range()?;
            self.automatic_range = Some(self.automatic_range.map_or(wanted, |shown| shown.following(wanted)));
            self.last_survey = Some(Instant::now());
            // New levels would start a long review over, and they may well change again before its end.
            if self.player.review.is_none() {
                self.cover_range()?;
            }
        }
        Ok(())
    }

    fn is_in_brief_review(&self) -> bool {
        self.player.review.as_ref().is_some_and(|(_, began)| began.elapsed() < REVIEW_PATIENCE)
    }

    fn offer_picture(&mut self) -> Result<()> {
        if self.request.is_none() || !self.has_news {
            return Ok(());
        }
        if !self.is_in_brief_review() && self.last_survey.is_none_or(|time| time.elapsed() >= SURVEY_INTERVAL) {
            self.survey()?;
        }
        let is_ready = !self.is_in_brief_review();
        let Some((previous, width)) = self.request.take_if(|_| is_ready) else { return Ok(()) };
        self.has_news = false;
        let Player { source, review, counts, drops, clipped_at, .. } = &*self.player;
        let (previous, placing) = (previous.map(|previous| *previous), self.player.controls.placing);
        let snapshot = Box::new(self.player.analyzer().snapshot_with(previous, width, placing)?);
        let share = |samples: &std::ops::Range<u64>| {
            (source.position() - samples.start) as f64 / (samples.end - samples.start) as f64
        };
        let progress = Progress {
            activity: self.activity(),
            counts: **counts,
            position: source.position(),
            reviewed: review.as_ref().map_or(1.0, |(samples, _)| share(samples)),
            is_explored: self.player.is_exploring,
            automatic_range: self.automatic_range.unwrap_or(LevelRange::INITIAL),
            info: Info { start_time: source.info.start_time.or(self.pipe_start), ..source.info },
            drops: drops.iter().cloned().collect(),
            clipped_at: *clipped_at,
            notes: [source.warnings(), &self.notes].concat(),
        };
        self.in_flight = Some((self.queue.fence()?, Report::Picture(snapshot, Box::new(progress))));
        Ok(())
    }

    fn offer_readings(&mut self) -> Result<()> {
        // Nothing will wake a still analysis later, so it does not wait.
        let is_still = self.time_until_block() == Duration::MAX;
        if let Some((trace, true)) = self.followed
            && self.readings_due.is_some_and(|due| is_still || due <= Instant::now())
            && !self.is_in_brief_review()
        {
            (self.followed, self.readings_due) = (Some((trace, false)), None);
            self.send_readings(&[trace, Trace::Average])?;
        }
        Ok(())
    }

    fn send_readings(&mut self, traces: &[Trace]) -> Result<()> {
        let started = Instant::now();
        let readings = Readings::of(self.player.analyzer(), traces, self.last_readings.as_ref().map(|(_, last)| last))?;
        // Millions of bins are read less often, so that they never take much from the analysis.
        self.last_readings = Some((Instant::now() + READINGS_INTERVAL.max(10 * started.elapsed()), readings.clone()));
        (self.report)(Report::Readings(readings));
        Ok(())
    }

    fn arrival_time(&self) -> Option<DateTime> {
        let ((instant, since, time), rate) = (self.arrival?, self.player.source.info.rate?);
        let lag = instant.elapsed().as_secs_f64() - (self.player.source.position() - since) as f64 / rate;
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
