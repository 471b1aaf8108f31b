//! One zoomed analysis. It first reads the kept samples by itself, and then joins the player's stream.

use std::ops::Range;

use anyhow::Result;

use super::sharpener::Outlook;
use crate::dsp::axis::Band;
use crate::dsp::sample::SampleFormat;
use crate::source::{Handle, Kind, Source};
use crate::spectrum::{Analysis, Analyzer, Framing, PictureSettings, Settings, ZoomedAnalyzer};
use crate::stream::{DeviceStream, Signal};

/// A block of old samples is no longer than this, unless new ones come faster, so that it never holds those up for long.
const BLOCK_SAMPLES: u64 = 1 << 19;
/// A run reads at least this many times as much as the player does meanwhile.
const OUTRUN: u64 = 4;
/// The demo's past has to be generated again, so only this many seconds of it are while it plays.
const LONGEST_GENERATED: f64 = 20.0;

enum RunState {
    Reading(Box<Source>),
    Joined,
    /// It has seen all that there is to see.
    Complete,
    /// The player has gone elsewhere. The picture stays until there is another.
    Outdated,
}

/// All that a run cannot change, but for its band.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RunKind {
    framings: [Framing; 2],
    format: SampleFormat,
    rate: f64,
    extras: [bool; 2],
}

impl RunKind {
    pub fn of(outlook: &Outlook<'_>, settings: &Settings) -> Self {
        let Signal { format, rate, .. } = outlook.signal();
        let framings = [outlook.controls.framing, Framing { remove_dc: false, ..settings.whole_framing() }];
        Self { framings, format, rate, extras: [settings.traces.track_minimum, settings.traces.all_channels] }
    }
}

pub(super) struct ZoomRun {
    /// Its buffers are used only until the run has joined.
    stream: DeviceStream<ZoomedAnalyzer>,
    state: RunState,
    kind: RunKind,
    /// It reads at least these, even if the player has not come as far.
    samples: Range<u64>,
    /// What it had to reach when it last read.
    last_target: u64,
}

/// The samples that fill the view with frames of `size`, and make one frame at least if the source has it.
pub(super) fn samples_for(outlook: &Outlook<'_>, size: usize) -> Range<u64> {
    let (source, kept, frame) = (outlook.source, outlook.kept(), size as u64);
    let mut span = outlook.controls.span_samples(&source.info);
    if source.kind == Kind::Generated && !outlook.is_exploring {
        span = span.min(LONGEST_GENERATED * source.info.playback_rate());
    }
    // A frame stands for its middle, and the down-converter needs a little more on each side.
    let half = frame / 2 + frame / 32;
    let end = outlook.goal + if outlook.is_exploring { half } else { 0 };
    let start = end.saturating_sub(span as u64 + 2 * half);
    let least = with_delay(frame);
    if !source.kind.can_seek() {
        return start.min(end.saturating_sub(least)).max(kept.start).min(end)..end;
    }
    let start = start.min(kept.end.saturating_sub(least)).max(kept.start);
    start..end.max(start + least).min(kept.end)
}

/// The samples after which a first frame has come out of the down-converter.
pub(super) fn with_delay(frame: u64) -> u64 {
    frame + frame / 4
}

impl ZoomRun {
    pub fn start(outlook: &Outlook<'_>, settings: Settings) -> Result<Self> {
        let samples = samples_for(outlook, settings.whole_framing().fft_size);
        let reader = outlook.source.handle.excerpt(samples.start..u64::MAX)?;
        // A retune may lie between there and the player.
        let signal = outlook.controls.signal(&reader.info);
        let picture = settings.picture.map(|picture| PictureSettings { band: outlook.band_about(&signal), ..picture });
        let (origin, block) = (reader.position() as i64, most_in_block(outlook) as usize);
        let zoomed =
            ZoomedAnalyzer::new(outlook.compute, signal, Settings { picture, ..settings }, outlook.block_room, origin)?;
        Ok(Self {
            stream: DeviceStream::new(outlook.compute, signal, block, origin, zoomed)?,
            samples: reader.position()..samples.end,
            last_target: samples.end,
            state: RunState::Reading(Box::new(reader)),
            kind: RunKind::of(outlook, &settings),
        })
    }

    pub fn zoomed(&self) -> &ZoomedAnalyzer {
        &self.stream.consumer
    }

    pub fn zoomed_mut(&mut self) -> &mut ZoomedAnalyzer {
        &mut self.stream.consumer
    }

    pub fn analyzer(&self) -> &Analyzer {
        self.zoomed().analyzer()
    }

    pub fn size(&self) -> usize {
        self.analyzer().settings().whole_framing().fft_size
    }

    pub fn first_sample(&self) -> u64 {
        self.samples.start
    }

    pub fn is_joined(&self) -> bool {
        matches!(self.state, RunState::Joined)
    }

    pub fn is_outdated(&self) -> bool {
        matches!(self.state, RunState::Outdated)
    }

    pub fn outdate(&mut self) {
        self.state = RunState::Outdated;
    }

    /// The share of the view's band that it analyses.
    pub fn coverage(&self, outlook: &Outlook<'_>) -> f64 {
        let view = outlook.band_about(self.analyzer().signal());
        view.and_then(|view| Some(view.overlap(self.analyzer().band()).map(Band::width)? / view.width())).unwrap_or(0.0)
    }

    /// Whether a new run with `settings` would do no better.
    pub fn serves(&self, outlook: &Outlook<'_>, settings: &Settings) -> bool {
        !self.is_outdated() && self.kind == RunKind::of(outlook, settings) && self.coverage(outlook) > 1.0 - 1e-6
    }

    /// Takes up the axis, and as many of the other controls as it can.
    pub fn follow(&mut self, outlook: &Outlook<'_>) -> Result<()> {
        let own = *self.analyzer().settings();
        let fresh = outlook.settings_at(self.size()).filter(|fresh| self.serves(outlook, fresh));
        let mut settings = fresh.map_or(own, |fresh| Settings { framing: own.framing, zoom: own.zoom, ..fresh });
        if let Some(picture) = &mut settings.picture {
            (picture.band, picture.scale) =
                (outlook.band_about(self.analyzer().signal()), outlook.controls.picture.scale);
        }
        if settings != own && self.coverage(outlook) > 0.0 && !self.stream.consumer.adjust(settings)? {
            self.outdate();
        }
        Ok(())
    }

    fn target(&self, outlook: &Outlook<'_>) -> u64 {
        if outlook.is_exploring { self.samples.end } else { self.samples.end.max(outlook.source.position()) }
    }

    /// Whether there are old samples left to read.
    pub fn is_behind(&self, outlook: &Outlook<'_>) -> bool {
        matches!(&self.state, RunState::Reading(reader) if reader.position() < self.target(outlook))
    }

    /// Whether its picture is up to date, and as sharp as it is meant to be.
    pub fn is_ready(&self, outlook: &Outlook<'_>) -> bool {
        let has_frames = self.analyzer().has_spectra()
            && (outlook.source.kind.can_seek() || self.analyzer().window_length() == self.size());
        let is_over = matches!(self.state, RunState::Complete) || (self.is_joined() && outlook.source.has_ended());
        is_over || (has_frames && !self.is_behind(outlook))
    }

    /// The share that it has seen of the samples that it needs.
    pub fn progress(&self, outlook: &Outlook<'_>) -> f64 {
        let reached = if let RunState::Reading(reader) = &self.state { reader.position() } else { outlook.goal };
        let needed = (self.target(outlook) - self.samples.start).max(with_delay(self.size() as u64));
        (reached.saturating_sub(self.samples.start) as f64 / needed as f64).min(0.99)
    }

    /// Reads some of the samples that the player is past, and joins it once they are level.
    pub fn catch_up(&mut self, outlook: &Outlook<'_>) -> Result<()> {
        let (target, player) = (self.target(outlook), outlook.source);
        let RunState::Reading(reader) = &mut self.state else { return Ok(()) };
        let gained = target.saturating_sub(std::mem::replace(&mut self.last_target, target));
        let (stride, least) = (reader.info.delivered_format().stride_bytes(), OUTRUN * outlook.usual_block.max(gained));
        // Blocks shrink towards the present, so that recent spectra fade as they would have in play.
        let left = target.saturating_sub(reader.position());
        let share = if outlook.is_exploring { left } else { left / 8 };
        let stop = target.min(reader.position() + share.clamp(least, least.max(BLOCK_SAMPLES)));
        while reader.position() < stop && !(reader.has_ended() && player.kind.can_seek()) {
            if reader.has_ended() {
                let Some(next) = reopened(&player.handle, reader.position()) else {
                    self.state = RunState::Outdated;
                    return Ok(());
                };
                **reader = next;
            }
            self.stream.cross(reader, |_, _| anyhow::Ok(()))?;
            self.stream.feed(|block| {
                let bytes = (stop.saturating_sub(reader.position()) as usize * stride).min(block.len());
                anyhow::Ok(reader.read_or_end(&mut block[..bytes], None))
            })?;
        }

        let (reached, can_seek) = (reader.position(), player.kind.can_seek());
        let is_level = reached == player.position() && reached >= target;
        if (outlook.is_exploring && reached >= target)
            || (can_seek && reader.has_ended())
            || (is_level && player.has_ended())
        {
            self.state = RunState::Complete;
            self.stream.finish()?;
        } else if is_level && reader.segment().start == player.segment().start {
            self.state = RunState::Joined;
        }
        Ok(())
    }
}

/// A reader of what a stream has gained from `position` on, as each has only what was there when it was opened.
/// `None` if there is nothing, or some of it is already gone.
fn reopened(stream: &Handle, position: u64) -> Option<Source> {
    // It starts a sample early, so that it meets a transition just there.
    let mut reader = stream.excerpt(position - 1..u64::MAX).ok().filter(|reader| reader.first() < position)?;
    reader.read_or_end(&mut vec![0; reader.info.delivered_format().stride_bytes()], None);
    (!reader.has_ended()).then_some(reader)
}

fn most_in_block(outlook: &Outlook<'_>) -> u64 {
    (OUTRUN * outlook.usual_block).max(BLOCK_SAMPLES).min(outlook.block_room as u64)
}
