//! What the viewer's tools share: the playback, the plots, the selection, and the files being written.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Pos2, Rect, Ui};

use super::annotating::Annotating;
use super::calibration::{Calibrations, shown_gain};
use super::dial::{Dial, DialHistory};
use super::files::Files;
use super::sweeping::Sweeping;
use crate::dsp::audio::Octaves;
use crate::dsp::axis::Band;
use crate::dsp::demod::Mode;
use crate::dsp::level::{LevelRange, Levels};
use crate::dsp::sample::SampleFormat;
use crate::export::Clip;
use crate::formats::sigmf::Annotation;
use crate::gpu::opengl::Gl;
use crate::playback::{Activity, Playback, Transport};
use crate::render::{Look, SpectrumView, Style};
use crate::screen::ScreenRequest;
use crate::source::live::Tuning;
use crate::source::{Annotations, Gain, Info, Kind, Segment};
use crate::spectrum::{Framing, Legend};
use crate::threads::Waker;
use crate::widgets::plot::{Plot, PlotLayout};
use crate::widgets::ticks::round_step;
use crate::widgets::{Units, bars};

/// How long good news stays up. A fault stays three times as long.
const TOAST: Duration = Duration::from_secs(4);

pub struct Session {
    /// Of the source that is on view, which may be the sweeps of the one that was opened.
    pub playback: Playback,
    pub sweeping: Sweeping,
    pub plots: PlotState,
    /// The title of the page that is open.
    pub page: &'static str,
    pub selection: Option<Selection>,
    pub has_time_view: bool,
    /// The time view is to open on the selection.
    pub wants_close_look: bool,
    /// A pair of samples, to read the time between.
    pub time_cursors: Option<[f64; 2]>,
    /// The chosen receiver. The tool that owns the receivers keeps it up to date, and follows what `tune` makes of it.
    pub dial: Option<Dial>,
    /// The mode of the chosen range of channels, which is kept and followed as `dial` is.
    pub range_mode: Option<Mode>,
    pub dial_history: DialHistory,
    /// Only a file has them.
    pub annotations: Option<Annotations>,
    pub annotating: Annotating,
    pub calibrations: Calibrations,
    pub files: Files,
    /// Why something that was asked for is not shown. It stays in the status bar until a control changes.
    pub refusal: Option<String>,
    /// For the window to carry out after this frame.
    pub request: Option<ScreenRequest>,
    pub wake: Waker,
    /// Its text, whether it is a fault, and when it goes.
    toast: Option<(String, bool, Instant)>,
    repaint_delay: Option<Duration>,
}

/// The spectrum and the waterfall, as they were last laid out.
pub struct PlotState {
    pub view: SpectrumView,
    /// Only its style is the user's to change. The rest follows the controls and the transport.
    pub look: Look,
    /// Time runs right only because the time view is open, which is no choice to remember.
    pub is_turned: bool,
    /// The bars of octave bands that are drawn over the spectrum.
    pub octaves: Option<Octaves>,
    pub layout: Option<PlotLayout>,
    /// Both panes, with their axes.
    pub area: Rect,
    /// That, with any strips of the time view that lie over it.
    pub picture_area: Rect,
    /// The samples from the waterfall's oldest edge to its newest. `motion::show_time` changes them.
    pub shown: Range<f64>,
    /// Whether the mouse is down on a pane, which must then not move.
    pub is_held: bool,
}

impl PlotState {
    /// The pixels along the frequency axis.
    pub fn width(&self) -> Option<usize> {
        self.layout.map(|layout| layout.pixels()[0])
    }

    pub fn samples_in_view(&self) -> Range<u64> {
        self.shown.start as u64..self.shown.end.ceil() as u64
    }

    pub fn draw(&mut self, height: usize) -> Result<()> {
        Ok(self.layout.map_or(Ok(()), |layout| self.view.draw(&self.look, &layout.panes(height)))?)
    }
}

pub struct Selection {
    /// In absolute hertz.
    pub band: Band,
    /// `None` where only a band was selected, on the spectrum.
    pub samples: Option<Range<u64>>,
    pub label: String,
    /// Set once a drag over `samples` has ended. It holds a stream's samples, which would otherwise be pushed out.
    pub clip: Option<Clip>,
}

impl Session {
    pub fn new(gl: &Gl, playback: Playback, style: Style, wake: Waker) -> Result<Self> {
        let (handle, levels) = (&playback.handle, playback.controls.axis.levels);
        let is_radio = handle.remote.as_ref().is_some_and(|remote| remote.status().radio.is_some());
        Ok(Self {
            plots: PlotState {
                view: SpectrumView::new(gl)?,
                look: Look { style, levels, ..Look::default() },
                is_turned: false,
                octaves: None,
                layout: None,
                area: Rect::ZERO,
                picture_area: Rect::ZERO,
                shown: 0.0..0.0,
                is_held: false,
            },
            page: if is_radio { "Source" } else { "View" },
            selection: None,
            has_time_view: playback.sound.is_some(),
            wants_close_look: false,
            time_cursors: None,
            dial: None,
            range_mode: None,
            dial_history: DialHistory::default(),
            annotations: handle.annotations.clone(),
            annotating: Annotating::default(),
            calibrations: Calibrations::new(handle.segments.at(0).gain),
            files: Files::new(handle, wake.clone()),
            refusal: None,
            request: None,
            wake,
            toast: None,
            repaint_delay: None,
            sweeping: Sweeping::new(&playback),
            playback,
        })
    }

    pub fn transport(&self) -> &Transport {
        self.playback.transport()
    }

    pub fn kind(&self) -> Kind {
        self.playback.handle.kind
    }

    /// The source, as it stands in the picture.
    pub fn info(&self) -> &Info {
        self.playback.info()
    }

    /// The source's format, with the chosen channel and order of I and Q.
    pub fn format(&self) -> SampleFormat {
        self.playback.controls.pick(self.info().format)
    }

    /// What the picture on screen shows. `None` until there is one.
    pub fn legend(&self) -> Option<&Legend> {
        self.plots.view.legend()
    }

    /// The frames of the picture on screen, which a zoom may have made longer than the controls say.
    pub fn framing(&self) -> Framing {
        let (framing, zoomed) = (self.playback.controls.framing, self.legend().filter(|legend| legend.is_zoomed));
        zoomed.map_or(framing, |legend| legend.framing)
    }

    /// All that the source holds, in absolute hertz.
    pub fn whole_band(&self) -> Band {
        self.playback.controls.signal(self.info()).bins(2).span()
    }

    /// Removes the time cursors, or puts them a third of the way in from each end of the view.
    pub fn toggle_time_cursors(&mut self) {
        let Range { start, end } = self.plots.shown;
        self.time_cursors =
            self.time_cursors.xor(Some([1.0, 2.0].map(|thirds| (start + thirds * (end - start) / 3.0).round())));
    }

    /// The source's length in seconds of playback, if it has one.
    pub fn length(&self) -> Option<f64> {
        let info = &self.playback.handle.info;
        info.samples.map(|samples| samples as f64 / info.playback_rate())
    }

    /// For writing the picture's frequencies and times.
    pub fn units(&self) -> Units {
        // What is open of a file has one rate, and its end may be where the next begins.
        let position = self.playback.position().filter(|_| !self.kind().can_seek());
        let sample = position.unwrap_or_else(|| self.playback.handle.extent().start);
        let time_offset = self.playback.handle.segments.at(sample).time_offset;
        Units { rate: self.info().rate, start_time: self.info().start_time, time_offset }
    }

    /// The units at which `sample` was taken, which may not be the picture's.
    pub fn units_at(&self, sample: u64) -> Units {
        let segments = &self.playback.handle.segments;
        Units::during(&segments.corrected(segments.at(sample), sample))
    }

    /// The levels of `sample`, which may be from before the gain was changed.
    pub fn levels_at(&self, sample: u64) -> Levels {
        self.calibrations.levels_at(self.playback.handle.segments.at(sample).gain, self.plots.look.levels)
    }

    pub fn shown_gain(&self) -> Gain {
        shown_gain(&self.playback)
    }

    /// What a level in dBFS gains in the unit of `levels`.
    pub fn offset_of(&self, levels: Levels) -> f64 {
        levels.offset(self.legend().map_or(1.0, |legend| legend.noise_bandwidth))
    }

    /// Whether `samples` have a place on the time axis. Those of an earlier rate have none, as their rows are gone.
    pub fn has_place(&self, samples: &Range<u64>) -> bool {
        let clock_at = |sample| {
            let Segment { rate, time_offset, .. } = self.playback.handle.segments.at(sample);
            (rate, time_offset)
        };
        clock_at(samples.start) == clock_at(self.playback.position().unwrap_or(0))
    }

    /// The samples that can be read again and have such a place.
    pub fn placed_samples(&self) -> Range<u64> {
        let (kept, last) = (self.playback.extent(), self.playback.position().unwrap_or(0).saturating_sub(1));
        // What is open of a file has one rate.
        if self.kind().can_seek() { kept } else { self.playback.shown_handle().segments.at_one_rate(kept, last) }
    }

    /// A radio's tuning: the one that is wanted, or else the one in force.
    pub fn tuning(&self) -> Option<Tuning> {
        let status = self.playback.handle.remote.as_ref()?.status();
        status.wanted.or(status.radio.map(|radio| radio.tuning))
    }

    /// A round number that is within a pixel or so of `frequency`.
    pub fn rounded(&self, frequency: f64) -> f64 {
        let step = round_step(self.legend().map_or(1.0, |legend| legend.axis.band.width()) / 2500.0);
        // Dividing by a whole number gives 0.3, where multiplying by 0.1 would not.
        if step < 1.0 { (frequency / step).round() / step.recip().round() } else { (frequency / step).round() * step }
    }

    /// Brings the look up to date with the controls and the transport.
    pub fn update_look(&mut self) {
        let (controls, offset) = (self.playback.controls, self.offset_of(self.playback.controls.axis.levels));
        // A change of unit relabels the axis, and leaves the picture where it is.
        let range = controls.axis.range.map(|range| range.shifted(offset - self.offset_of(self.plots.look.levels)));
        let automatic =
            self.playback.progress.as_ref().map_or(LevelRange::INITIAL, |progress| progress.automatic_range);
        // Rows stop short of a file's ends, and the time view must not.
        let has_ended = self.has_time_view && self.transport().activity() == Activity::Ended;
        let top = self.transport().top().or(has_ended.then(|| self.playback.extent().end as f64));
        // A file that has ended inside the span is fitted exactly, so that its first row is not cut off.
        let shows_all = self.transport().activity() == Activity::Ended && Some(controls.picture.span) == self.length();
        let span = (!shows_all || top.is_some()).then(|| controls.span_samples(self.info()));
        self.playback.controls.axis.range = range;
        let look = &mut self.plots.look;
        let levels_before = look.levels;
        (look.levels, look.top, look.span) = (controls.axis.levels, top, span);
        // A line that is being drawn or dragged must stay under the pointer.
        // Nor do the colours change each time that the view follows a playhead.
        let is_following = range.is_none()
            && levels_before == look.levels
            && self.playback.sound.as_ref().is_some_and(|sound| sound.is_playing() && sound.has_turned_page);
        if !self.plots.is_held && !is_following {
            look.range = range.unwrap_or(automatic.shifted(offset));
        }
    }

    /// Those samples of the chosen channel, kept from being pushed out.
    pub fn clip(&self, samples: Range<u64>, band: Band) -> Clip {
        Clip { handle: self.playback.shown_handle().frozen(), format: self.format(), samples, band }
    }

    pub fn select(&mut self, band: Band, samples: Option<Range<u64>>, label: &str) {
        let clip = samples.clone().map(|samples| self.clip(samples, band));
        self.selection = Some(Selection { band, samples, label: label.into(), clip });
    }

    /// Selects as much of `annotation` as the source has.
    pub fn select_annotation(&mut self, annotation: &Annotation) {
        let Range { start, end } = annotation.samples;
        let info = self.info().during(&self.playback.handle.segments.at(start));
        let whole = self.playback.controls.signal(&info).bins(2).span();
        let band = annotation.band.and_then(|band| band.overlap(whole)).unwrap_or(whole);
        self.select(band, Some(start..end.min(self.playback.extent().end).max(start)), &annotation.label);
    }

    /// The smallest annotation under the pointer.
    pub fn annotation_at(&self, plot: &Plot<'_>, pointer: Pos2) -> Option<&Annotation> {
        let near = plot.sample_at(pointer.y + 3.0) as u64..plot.sample_at(pointer.y - 3.0) as u64;
        let boxed = self.annotations.as_ref()?.during(near).map(|note| (plot.box_of(&note.samples, note.band), note));
        let under = boxed.filter(|(area, _)| area.expand(2.0).contains(pointer));
        under.min_by(|a, b| a.0.area().total_cmp(&b.0.area())).map(|(_, note)| note)
    }

    /// Shows a passing message over the plots.
    pub fn announce(&mut self, outcome: Result<String>) {
        let until = Instant::now() + if outcome.is_ok() { TOAST } else { 3 * TOAST };
        self.toast =
            Some(outcome.map_or_else(|error| (format!("{error:#}"), true, until), |text| (text, false, until)));
        (self.wake)();
    }

    pub fn show_toast(&mut self, ui: &Ui) {
        self.toast.take_if(|(.., until)| *until <= Instant::now());
        if let Some((text, is_fault, until)) = &self.toast {
            bars::toast(ui, self.plots.area, text, *is_fault);
            ui.ctx().request_repaint_after(until.saturating_duration_since(Instant::now()));
        }
    }

    /// Asks for another frame within `delay`, from a hook that has no `Ui`.
    pub fn repaint_within(&mut self, delay: Duration) {
        self.repaint_delay = Some(self.repaint_delay.map_or(delay, |earlier| earlier.min(delay)));
    }

    pub fn take_repaint_delay(&mut self) -> Option<Duration> {
        self.repaint_delay.take()
    }
}
