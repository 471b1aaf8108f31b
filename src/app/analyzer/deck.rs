//! Playing, pausing and seeking, whatever the source.
//!
//! A file has one analysis, which goes where it is told. A stream's analysis never stops: a pause
//! freezes a copy of what is kept, and a second analysis goes over that. Before the oldest sample
//! it shows the rows that the first had made.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context as _, Result};

use super::line::Line;
use crate::dsp::bursts::Grouping;
use crate::dsp::mask::Mask;
use crate::gpu::opencl::Context;
use crate::playback::{Activity, Command, Engine, Hits, Pace, Past, Progress, Report};
use crate::settings::Controls;
use crate::source::{Chapter, Handle, Info, Kind, Source};
use crate::spectrum::{Readings, Snapshot, Trace};
use crate::stream::Counts;
use crate::threads::Waker;
use crate::ui::Units;

/// A stream, as it was when the user paused.
struct Hold {
    handle: Handle,
    /// What the running analysis keeps, however the user zooms.
    span: f64,
    /// The running analysis's rows, until the review takes them.
    past: Option<Receiver<Past>>,
    /// The sample at which they start, unless they went with the device.
    oldest_row: Option<u64>,
    /// It starts only when the picture has to change.
    review: Option<Line>,
}

#[derive(Default)]
pub(super) struct News {
    pub readings: Option<Readings>,
    /// Why, and the controls that stay.
    pub refusal: Option<(String, Controls)>,
}

pub(super) struct Deck {
    /// `None` while it is suspended.
    context: Option<Context>,
    pace: Pace,
    wake: Waker,
    pub handle: Handle,
    main: Line,
    hold: Option<Hold>,
    /// One may be compiling, and the window must not wait for that.
    leaving: Vec<Engine>,
    /// As last sent.
    controls: Controls,
    mask: Mask,
    grouping: Grouping,
    pub is_paused: bool,
    /// The sample at the waterfall's top edge, once the user has moved it.
    pub top: Option<f64>,
    /// Of the picture on screen.
    pub progress: Option<Progress>,
    pub counts: Counts,
    /// How often the picture has been sent somewhere else than on to the next sample.
    pub jumps: u64,
    has_run_out: bool,
    furthest: u64,
    /// The sample at which the main analysis's rows start.
    oldest_row: Option<u64>,
}

impl Deck {
    pub fn start(context: &Context, source: Source, controls: Controls, pace: Pace, wake: Waker) -> Result<Self> {
        Ok(Self {
            handle: source.handle.clone(),
            main: Line::start(context, source, controls, pace, &wake)?,
            context: Some(context.clone()),
            pace,
            wake,
            hold: None,
            leaving: Vec::new(),
            controls,
            mask: Mask::default(),
            grouping: Grouping::default(),
            is_paused: false,
            top: None,
            progress: None,
            counts: Counts::default(),
            jumps: 0,
            has_run_out: false,
            furthest: 0,
            oldest_row: None,
        })
    }

    /// As it stands in the picture.
    pub fn info(&self) -> &Info {
        self.progress.as_ref().map_or(&self.handle.info, |progress| &progress.info)
    }

    /// The rate and the clock of `chapter`, which may not be those of the picture.
    pub fn units_during(&self, chapter: &Chapter) -> Units {
        // A pipe's clock comes from the analysis, which sees whether it keeps time.
        let start_time = if self.handle.kind == Kind::Pipe { self.info().start_time } else { chapter.origin_time() };
        Units { start_time, ..Units::during(chapter) }
    }

    pub fn activity(&self) -> Activity {
        match self.progress.as_ref().map(|progress| progress.activity).unwrap_or_default() {
            Activity::Reanalysing => Activity::Reanalysing,
            _ if self.has_run_out => Activity::Ended,
            _ if self.hold.is_some() => Activity::Paused,
            activity => activity,
        }
    }

    /// For reading again what is on screen.
    pub fn shown_handle(&self) -> &Handle {
        self.hold.as_ref().map_or(&self.handle, |hold| &hold.handle)
    }

    /// The samples that can be read again. The demo reaches as far as it has played.
    pub fn extent(&self) -> Range<u64> {
        let extent = self.shown_handle().extent();
        let is_endless = self.handle.kind.can_seek() && self.handle.info.samples.is_none();
        extent.start..if is_endless { self.furthest.max(extent.start) } else { extent.end }
    }

    /// Where the view may go. A paused stream has rows from before its oldest sample.
    pub fn viewable(&self) -> Range<u64> {
        let (extent, oldest_row) = (self.extent(), self.hold.as_ref().and_then(|hold| hold.oldest_row));
        oldest_row.map_or(extent.start, |oldest| oldest.min(extent.start))..extent.end
    }

    /// The analysis whose picture is on screen, unless that picture is frozen.
    fn front(&mut self) -> Option<&mut Line> {
        match &mut self.hold {
            Some(hold) => hold.review.as_mut(),
            None => Some(&mut self.main),
        }
    }

    pub fn send_to_main(&self, command: Command) {
        self.main.engine.send(command);
    }

    pub fn pause(&mut self) {
        if self.handle.kind.can_seek() {
            self.main.engine.send(Command::Pause(true));
        } else if self.hold.is_none() {
            let (handle, span, (keeper, past)) = (self.handle.frozen(), self.controls.span, mpsc::channel());
            self.hold = Some(Hold { handle, span, past: Some(past), oldest_row: self.oldest_row, review: None });
            self.main.engine.send(Command::KeepPast(keeper));
            // They will have moved on by the time that anyone wants them.
            self.main.engine.send(Command::ReadAll);
        }
        self.is_paused = true;
    }

    /// A stream goes on from its newest sample, with the span that it had.
    pub fn resume(&mut self, controls: &mut Controls) {
        (self.is_paused, self.top, self.jumps) = (false, None, self.jumps + 1);
        self.main.engine.send(Command::Pause(false));
        let Some(Hold { span, review, .. }) = self.hold.take() else { return };
        controls.span = span;
        if let Some(review) = review {
            self.leaving.push(review.engine);
            (self.main.spent, self.main.is_stale) = (None, self.main.awaited_width.is_some());
        }
    }

    pub fn replay(&mut self, controls: &mut Controls) {
        self.main.engine.send(Command::Restart);
        self.resume(controls);
    }

    pub fn apply(&mut self, controls: Controls) -> Result<()> {
        let before = std::mem::replace(&mut self.controls, controls);
        if controls == before {
            return Ok(());
        }
        let changes_picture = Controls { levels: before.levels, range: before.range, ..controls } != before;
        if changes_picture && (self.hold.is_some() || self.has_run_out) {
            self.start_review()?;
        }
        let span = self.hold.as_ref().map_or(controls.span, |hold| hold.span);
        self.main.engine.send(Command::Apply(Controls { span, ..controls }));
        self.review().inspect(|review| review.engine.send(Command::Apply(controls)));
        Ok(())
    }

    /// Puts `top` at the waterfall's top edge. Unless paused, a file plays on from there.
    pub fn seek(&mut self, top: f64) -> Result<()> {
        self.start_review()?;
        self.jumps += 1;
        self.top = Some(top).filter(|_| self.is_paused);
        self.front().inspect(|line| line.engine.send(Command::Seek(top.max(0.0) as u64)));
        Ok(())
    }

    pub fn watch(&mut self, mask: Mask, grouping: Grouping) -> Result<()> {
        self.review().inspect(|review| review.engine.send(Command::Watch(mask.clone(), grouping)));
        self.main.engine.send(Command::Watch(mask.clone(), grouping));
        (self.mask, self.grouping) = (mask, grouping);
        if self.hold.is_some() { self.start_review() } else { Ok(()) }
    }

    pub fn reset_traces(&self) {
        self.review().unwrap_or(&self.main).engine.send(Command::ResetTraces);
    }

    fn review(&self) -> Option<&Line> {
        self.hold.as_ref()?.review.as_ref()
    }

    fn start_review(&mut self) -> Result<()> {
        if self.handle.kind.can_seek() || self.review().is_some() {
            return Ok(());
        }
        self.pause();
        let Some(hold) = self.hold.as_mut().filter(|hold| !hold.handle.extent().is_empty()) else { return Ok(()) };
        let context = self.context.as_ref().context("there is no device")?;
        let source = hold.handle.excerpt(hold.handle.extent())?;
        let review = Line::start(context, source, self.controls, self.pace, &self.wake)?;
        let top = self.progress.as_ref().map_or(0, |progress| progress.position);
        let commands = [Command::Pause(true), Command::Watch(self.mask.clone(), self.grouping), Command::Seek(top)];
        for command in hold.past.take().map(Command::Recall).into_iter().chain(commands) {
            review.engine.send(command);
        }
        hold.review = Some(review);
        Ok(())
    }

    pub fn ask_for_picture(&mut self, width: usize) {
        self.front().into_iter().for_each(|line| line.ask_for_picture(width));
    }

    /// Asks for `trace` whenever it has changed.
    pub fn follow(&mut self, trace: Trace) {
        if let Some(line) = self.front().filter(|line| line.followed != Some(trace)) {
            line.followed = Some(trace);
            line.engine.send(Command::Follow(trace));
        }
    }

    /// Says whether new readings will come. Otherwise the last are of the picture on screen.
    pub fn read_all(&mut self) -> bool {
        self.front().inspect(|line| line.engine.send(Command::ReadAll)).is_some()
    }

    /// `paint` is given each picture that is to be shown.
    pub fn poll(&mut self, mut paint: impl FnMut(&Snapshot) -> Result<()>) -> Result<News> {
        self.leaving.retain_mut(|engine| !engine.close());
        let (mut news, has_review, is_held) = (News::default(), self.review().is_some(), self.hold.is_some());
        let review = self.hold.as_mut().and_then(|hold| hold.review.as_mut());
        for (line, is_main) in [(Some(&mut self.main), true), (review, false)]
            .into_iter()
            .filter_map(|(line, is_main)| Some((line?, is_main)))
        {
            let is_front = is_main != has_review;
            while let Some(report) = line.poll()? {
                match report {
                    Report::Picture(snapshot, mut progress) => {
                        line.awaited_width = None;
                        if is_main {
                            let timeline = snapshot.legend.timeline;
                            self.oldest_row = Some(timeline.sample_at(timeline.oldest_row as f64) as u64);
                            self.counts = progress.counts;
                            self.has_run_out = progress.activity == Activity::Ended && !self.handle.kind.can_seek();
                        } else if self.handle.kind == Kind::Pipe {
                            // Only the analysis that saw the samples arrive knows when that was.
                            progress.info.start_time = self.progress.as_ref().and_then(|last| last.info.start_time);
                        }
                        if is_front && !std::mem::take(&mut line.is_stale) {
                            paint(&snapshot)?;
                            self.furthest = self.furthest.max(progress.position);
                            (line.spent, self.progress) = (Some(snapshot), Some(*progress));
                        }
                    }
                    Report::Readings(readings) => {
                        line.followed = None;
                        // Those of the moment of a pause stay, and so do those that an export is waiting for.
                        let keeps_complete =
                            (is_main && is_held) || news.readings.as_ref().is_some_and(|last| last.is_complete);
                        if is_front && (readings.is_complete || !keeps_complete) {
                            news.readings = Some(readings);
                        }
                    }
                    Report::Refused { reason, kept } => news.refusal = Some((reason, kept)),
                    Report::Hits(_) | Report::Failed(_) | Report::Suspended => {}
                }
            }
        }
        Ok(news)
    }

    /// What the trigger has found, as of the last `poll` or `check`.
    pub fn take_hits(&mut self) -> Vec<Hits> {
        let review = self.hold.as_mut().and_then(|hold| hold.review.as_mut());
        review.into_iter().chain([&mut self.main]).flat_map(Line::take_hits).collect()
    }

    /// Fails if the analysis has, with no need to take its pictures.
    pub fn check(&mut self) -> Result<()> {
        self.main.check()
    }

    /// Lets go of the device, and keeps the source. Says whether that is done.
    pub fn suspend(&mut self) -> bool {
        self.context = None;
        self.hold.iter_mut().for_each(|hold| (hold.past, hold.oldest_row) = (None, None));
        self.leaving.extend(self.hold.as_mut().and_then(|hold| hold.review.take()).map(|review| review.engine));
        self.leaving.retain_mut(|engine| !engine.close());
        self.main.suspend() && self.leaving.is_empty()
    }

    /// Brings back what was on screen, as far as its samples can be read again.
    pub fn revive(&mut self, context: &Context, controls: Controls) -> Result<()> {
        (self.context, self.controls) = (Some(context.clone()), controls);
        let span = self.hold.as_ref().map_or(controls.span, |hold| hold.span);
        self.main.revive(context, Controls { span, ..controls })?;
        self.main.engine.send(Command::Watch(self.mask.clone(), self.grouping));
        let top = self.top.or(self.progress.as_ref().map(|progress| progress.position as f64));
        if self.handle.kind.can_seek() {
            self.main.engine.send(Command::Pause(self.is_paused));
        }
        let is_kept = self.handle.kind.can_seek() || self.hold.is_some() || self.has_run_out;
        top.filter(|_| is_kept).map_or(Ok(()), |top| self.seek(top))
    }

    fn engines(&mut self) -> impl Iterator<Item = &mut Engine> {
        let review = self.hold.as_mut().and_then(|hold| hold.review.as_mut()).map(|review| &mut review.engine);
        self.leaving.iter_mut().chain(review).chain([&mut self.main.engine])
    }

    pub fn wind_down(&mut self) -> bool {
        self.engines().map(Engine::close).filter(|has_ended| !has_ended).count() == 0
    }

    pub fn stop(&mut self) -> Result<Counts> {
        self.wind_down();
        self.main.engine.stop()
    }
}
