//! Gives a zoomed view its own, finer analysis, beside that of the whole span.
//!
//! The whole span's analysis never stops for it, so the trigger and the counts do not depend on the zoom. A new zoom
//! compiles in the background and catches up between the player's blocks, while the old one stays on screen.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::resolution::{size_between_gaps, size_for_stretch};
use super::zoom_run::{RunKind, ZoomRun, samples_for, with_delay};
use super::{Controls, ResolutionChoice};
use crate::dsp::axis::Band;
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::gpu;
use crate::source::{Kind, Source};
use crate::spectrum::{Analysis, Analyzer, Placing, Settings, ZoomedAnalyzer};
use crate::stream::{Consumer, DeviceBlock, Discontinuity, Needs, Signal};
use crate::threads::Background;

/// An old zoom stays on screen while it has this share of the view. The rest is blank.
const LEAST_COVERAGE: f64 = 0.25;
const COMPILER_POLL: Duration = Duration::from_millis(5);

/// Where the player stands, and what it is to show.
pub(super) struct Outlook<'a> {
    pub compute: &'a Compute,
    pub source: &'a Source,
    pub controls: &'a Controls,
    /// Those of the whole span.
    pub settings: Settings,
    /// Where the view ends.
    pub goal: u64,
    pub is_exploring: bool,
    pub is_reviewing: bool,
    /// Whether the waterfall has rows from before the source's first sample.
    pub has_history: bool,
    /// The most samples in one of the player's blocks, and the usual number.
    pub block_room: usize,
    pub usual_block: u64,
}

impl Outlook<'_> {
    pub fn signal(&self) -> Signal {
        self.controls.signal(&self.source.info)
    }

    /// The band on view, at the centre of `signal`.
    pub fn band_about(&self, signal: &Signal) -> Option<Band> {
        self.controls.picture.zoom.and_then(|zoom| zoom.shifted(signal.center).overlap(signal.bins(2).span()))
    }

    pub fn kept(&self) -> Range<u64> {
        self.source.handle.extent()
    }

    pub fn settings_at(&self, size: usize) -> Option<Settings> {
        self.controls.zoomed_settings(self.settings, &self.source.info, size)
    }

    /// The finest analysis that the samples at hand allow, and the one to end with. Only a stream's may differ.
    fn plans(&self) -> Option<(Option<Settings>, Settings)> {
        let wanted = self.controls.zoomed_size(&self.source.info).filter(|_| self.goal >= self.kept().start)?;
        let stretches = self.source.handle.segments.stretches(samples_for(self, wanted));
        let longest = stretches.iter().copied().max().unwrap_or(0);
        let most = size_between_gaps(stretches).filter(|_| self.controls.resolution == ResolutionChoice::Zoom);
        let wanted = most.map_or(wanted, |most| wanted.min(most));
        if self.source.kind.can_seek() || self.source.has_ended() {
            let at_hand = self.settings_at(wanted.min(size_for_stretch(longest) as usize));
            return Some((at_hand, if self.source.kind.can_seek() { at_hand } else { self.settings_at(wanted) }?));
        }
        let at_hand = (0..=wanted.ilog2()).rev().map(|bits| 1 << bits).find(|&size| with_delay(size as u64) <= longest);
        Some((at_hand.and_then(|size| self.settings_at(size)), self.settings_at(wanted)?))
    }
}

/// What the kernels of a run are built for. Its FFT size and its removal of DC go with the band.
type KernelKey = (RunKind, usize, bool);

#[derive(Default)]
pub(super) struct Sharpener {
    shown: Option<ZoomRun>,
    coming: Option<ZoomRun>,
    is_on_view: bool,
    /// Set while a file that loops has yet to get its new run, which then takes over the traces.
    keeps_traces: bool,
    compiling: Option<(KernelKey, Background<gpu::Result<()>>)>,
    /// With the reason, for those that could not be built.
    compiled: Vec<(KernelKey, Option<String>)>,
    /// The levels that persistence was last told to cover.
    range: Option<LevelRange>,
    /// The share that is done of the work towards a sharper picture, while there is any.
    pub progress: Option<f64>,
    /// Why the view cannot be sharpened.
    pub refusal: Option<String>,
    /// How soon `advance` has more to do, even if no sample comes.
    pub due_in: Option<Duration>,
}

impl Sharpener {
    /// The analysis to show, unless that is the whole span's.
    pub fn on_view(&self) -> Option<&ZoomedAnalyzer> {
        self.shown.as_ref().filter(|_| self.is_on_view).map(ZoomRun::zoomed)
    }

    fn runs(&mut self) -> impl Iterator<Item = &mut ZoomRun> {
        self.shown.iter_mut().chain(&mut self.coming)
    }

    /// Call it when the player goes to another place. With `keeps_traces`, the next run goes on with the same ones.
    pub fn outdate(&mut self, keeps_traces: bool) {
        self.shown.iter_mut().for_each(ZoomRun::outdate);
        (self.coming, self.keeps_traces) = (None, keeps_traces);
    }

    pub fn reset_traces(&mut self) -> Result<()> {
        Ok(self.runs().try_for_each(|run| run.zoomed_mut().reset_traces())?)
    }

    /// As `Analyzer::cover`, for the run that is on view and those to come.
    pub fn cover(&mut self, range: LevelRange) -> Result<bool> {
        self.range = Some(range);
        let shown = self.shown.as_mut().filter(|shown| self.is_on_view && !shown.is_outdated());
        Ok(shown.map_or(Ok(false), |shown| shown.zoomed_mut().analyzer_mut().cover(range))?)
    }

    /// Does the next step towards the picture that the controls call for. Says whether another analysis is now on view.
    pub fn advance(&mut self, outlook: &Outlook<'_>, wide: &Analyzer) -> Result<bool> {
        let was_on_view = std::mem::take(&mut self.is_on_view);
        (self.progress, self.refusal, self.due_in) = (None, None, None);
        let Some((at_hand, last)) = outlook.plans() else {
            (self.shown, self.coming) = (None, None);
            return Ok(was_on_view);
        };
        self.shown.take_if(|shown| shown.is_outdated() && *shown.analyzer().signal() != outlook.signal());
        self.runs().try_for_each(|run| run.follow(outlook))?;
        // The player's last block may have completed it, and a stream that has ended cannot give its samples again.
        let was_completed = self.show_if_ready(outlook, wide)?;

        // A stream that has too few samples for the last is first shown as sharply as those allow.
        let size = |settings: &Settings| settings.whole_framing().fft_size;
        let is_enough = |run: &ZoomRun, least: &Settings| {
            (size(least)..=size(&last)).contains(&run.size())
                && outlook.settings_at(run.size()).is_some_and(|own| run.serves(outlook, &own))
        };
        let step = at_hand.filter(|step| !self.shown.as_ref().is_some_and(|shown| is_enough(shown, step)));
        let next = step.unwrap_or(last);
        let is_served = self.shown.as_ref().is_some_and(|shown| shown.serves(outlook, &next));
        if is_served || (step.is_none() && outlook.source.has_ended()) {
            self.coming = None;
        } else {
            self.coming.take_if(|coming| !coming.serves(outlook, &next));
            if self.coming.is_none() && self.has_kernels(outlook, next)? && !outlook.is_reviewing {
                self.begin(outlook, next)?;
            }
            self.progress = self.refusal.is_none().then_some(0.0);
        }

        self.runs().try_for_each(|run| run.catch_up(outlook))?;
        let is_new = self.show_if_ready(outlook, wide)?;
        if is_new || self.runs().any(|run| run.is_behind(outlook)) {
            self.due_in = Some(Duration::ZERO);
        }
        self.progress = match &self.coming {
            Some(coming) => Some(coming.progress(outlook)),
            None => self.progress.filter(|_| !is_new || next != last),
        };
        self.is_on_view = self.shown.as_ref().is_some_and(|shown| shown.coverage(outlook) >= LEAST_COVERAGE);
        Ok(was_completed || is_new || self.is_on_view != was_on_view)
    }

    /// Whether `settings` can be run with nothing to compile. Otherwise it has that done, on another queue.
    fn has_kernels(&mut self, outlook: &Outlook<'_>, settings: Settings) -> Result<bool> {
        let key = (RunKind::of(outlook, &settings), settings.framing.fft_size, settings.framing.remove_dc);
        if let Some((key, job)) = self.compiling.take_if(|(_, job)| job.is_finished()) {
            let failure =
                job.wait().map_or(Some("it crashed".into()), |built| built.err().map(|error| error.to_string()));
            self.compiled.push((key, failure));
        }
        if let Some((_, failure)) = self.compiled.iter().find(|(known, _)| *known == key) {
            self.refusal = failure.as_ref().map(|reason| format!("the view cannot be sharpened: {reason}"));
            return Ok(failure.is_none());
        }
        if self.compiling.is_none() {
            let (compute, signal, block) =
                (Compute::new(outlook.compute.context())?, outlook.signal(), outlook.block_room);
            // Some drivers finish compiling a kernel only when it is first launched.
            let rehearse = move || {
                ZoomedAnalyzer::new(&compute, signal, settings, block, 0)?.snapshot_with(
                    None,
                    4096,
                    Placing::ByOffset,
                )?;
                compute.queue.finish()
            };
            self.compiling = Some((key, Background::start(Arc::new(|| ()), rehearse)));
        }
        self.due_in = Some(COMPILER_POLL);
        Ok(false)
    }

    fn begin(&mut self, outlook: &Outlook<'_>, settings: Settings) -> Result<()> {
        // A stream may have no sample yet.
        if samples_for(outlook, settings.whole_framing().fft_size).is_empty() {
            return Ok(());
        }
        let analyzer = self.coming.insert(ZoomRun::start(outlook, settings)?).zoomed_mut().analyzer_mut();
        self.range.map(|range| analyzer.cover(range)).transpose()?;
        let earlier = self.shown.as_ref().filter(|_| std::mem::take(&mut self.keeps_traces));
        Ok(earlier.map_or(Ok(()), |earlier| analyzer.inherit_traces(earlier.analyzer()))?)
    }

    fn show_if_ready(&mut self, outlook: &Outlook<'_>, wide: &Analyzer) -> Result<bool> {
        let Some(mut run) = self.coming.take_if(|coming| coming.is_ready(outlook)) else { return Ok(false) };
        // Rows outlive their samples, and those stay as sharp as they were.
        if outlook.has_history || (outlook.source.kind != Kind::File && run.first_sample() > outlook.source.first()) {
            let earlier = self.shown.as_ref().filter(|shown| !shown.is_outdated() && shown.coverage(outlook) > 0.99);
            for old in earlier.map(ZoomRun::analyzer).into_iter().chain([wide]) {
                if run.zoomed_mut().analyzer_mut().inherit_rows(old)? {
                    break;
                }
            }
        }
        self.shown = Some(run);
        Ok(true)
    }

    fn joined(&mut self) -> impl Iterator<Item = &mut ZoomedAnalyzer> {
        self.runs().filter(|run| run.is_joined()).map(ZoomRun::zoomed_mut)
    }
}

/// It needs no old samples in the stream's buffer, so it may move to another stream between two blocks.
impl Consumer for Sharpener {
    fn needs(&self) -> Needs {
        // The whole span's analyser asks for the same channels.
        Needs::default()
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> gpu::Result<()> {
        self.joined().try_for_each(|zoomed| zoomed.process(block))
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> gpu::Result<()> {
        if let Discontinuity::NewRate { .. } = discontinuity {
            (self.shown, self.coming) = (None, None);
        }
        self.joined().try_for_each(|zoomed| zoomed.resume_at(end, origin, discontinuity))
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> gpu::Result<()> {
        self.joined().try_for_each(|zoomed| zoomed.finish(end))
    }
}
