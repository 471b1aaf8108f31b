//! The spectrum viewer. This file holds its state, and the order of a frame.

mod calibration;
mod completion;
mod deck;
mod event_list;
mod exports;
mod figures;
mod line;
mod measuring;
mod navigation;
mod overview;
mod panels;
mod period;
mod plots;
mod selection;
mod triggering;

use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{CentralPanel, Key, Rect, Ui};

use self::calibration::Calibrations;
use self::deck::Deck;
use self::exports::{Exports, Purpose};
use self::figures::{Question, Run};
use self::measuring::Measuring;
use self::overview::Overview;
use self::period::{Period, Scope};
use self::selection::Selection;
use self::triggering::Triggering;
use super::meter::Meter;
use super::{Chrome, Devices, Preferences, Request, Screen};
use crate::dsp::level::{LevelRange, Levels};
use crate::fft::Compute;
use crate::measure::MeasureOptions;
use crate::playback::{Activity, Cue, Listener, Pace, Tempo};
use crate::render::{Look, Painter, SpectrumView};
use crate::settings::Controls;
use crate::source::{Annotations, Handle, Info, Kind, Source};
use crate::spectrum::{Framing, Trace};
use crate::stream::Counts;
use crate::threads::Waker;
use crate::ui::analyzer_panel::Page;
use crate::ui::analyzer_panel::measure::Numbers;
use crate::ui::plot::PlotLayout;
use crate::ui::plot::gestures::Mouse;
use crate::ui::{Units, bars, describe_source, menus};

/// How long good news stays up. A fault stays three times as long.
const TOAST: Duration = Duration::from_secs(4);

pub struct AnalyzerScreen {
    deck: Deck,
    view: SpectrumView,
    overview: Option<Overview>,
    wake: Waker,
    controls: Controls,
    look: Look,
    /// As they were when they were last remembered.
    remembered: (Controls, Look),
    calibrations: Calibrations,
    page: Page,
    mouse: Mouse,
    layout: Option<PlotLayout>,
    plot_area: Rect,
    /// From the waterfall's bottom edge to its top.
    shown: Range<f64>,
    /// Where this frame's input has moved the top edge.
    wanted_top: Option<f64>,
    /// While a radio is being dragged.
    coming_center: Option<f64>,
    annotations: Option<Annotations>,
    selection: Option<Selection>,
    measuring: Measuring,
    triggering: Triggering,
    exports: Exports,
    is_listening: bool,
    listener: Option<Listener>,
    request: Option<Request>,
    refusal: Option<String>,
    /// Its text, whether it is a fault, and when it goes.
    toast: Option<(String, bool, Instant)>,
    samples: Meter,
}

impl AnalyzerScreen {
    pub fn start(
        devices: &Devices,
        source: Source,
        controls: Controls,
        look: Look,
        real_time: bool,
        wake: Waker,
    ) -> Result<Self> {
        let pace = Pace {
            blocks_per_second: devices.frames_per_second(),
            tempo: if real_time { Tempo::RealTime } else { Tempo::FlatOut },
        };
        let handle = source.handle.clone();
        let beside = handle.annotations.as_ref().and_then(|annotations| annotations.home().parent());
        let folder = std::path::absolute(Path::new(".").join(beside.unwrap_or(Path::new("")))).unwrap_or_default();
        let is_radio = handle.remote.as_ref().is_some_and(|remote| remote.status().radio.is_some());
        handle.start();
        handle.keep_recording();
        Ok(Self {
            view: SpectrumView::new(devices.interop.gl())?,
            deck: Deck::start(devices.interop.context(), source, controls, pace, wake.clone())?,
            overview: None,
            wake,
            controls,
            look,
            remembered: (controls, look),
            calibrations: Calibrations::new(handle.chapters.at(0).gain),
            page: if is_radio { Page::Source } else { Page::View },
            mouse: Mouse::default(),
            layout: None,
            plot_area: Rect::ZERO,
            shown: 0.0..0.0,
            wanted_top: None,
            coming_center: None,
            annotations: handle.annotations,
            selection: None,
            measuring: Measuring::new(),
            triggering: Triggering::new(&folder),
            exports: Exports::new(folder),
            is_listening: false,
            listener: None,
            request: None,
            refusal: None,
            toast: None,
            samples: Meter::default(),
        })
    }

    pub fn counts(&self) -> Counts {
        self.deck.counts
    }

    fn is_still(&self) -> bool {
        self.deck.is_paused || self.deck.activity() == Activity::Ended
    }

    fn has_overview(&self) -> bool {
        self.deck.handle.kind == Kind::File
    }

    /// In seconds of playback.
    fn length(&self) -> Option<f64> {
        let info = &self.deck.handle.info;
        info.samples.map(|samples| samples as f64 / info.playback_rate())
    }

    fn units(&self) -> Units {
        // What is open of a file has one rate, and its end may be where the next begins.
        let progress = self.deck.progress.as_ref().filter(|_| !self.deck.handle.kind.can_seek());
        let sample = progress.map_or_else(|| self.deck.handle.extent().start, |progress| progress.position);
        let time_offset = self.deck.handle.chapters.at(sample).time_offset;
        Units { rate: self.deck.info().rate, start_time: self.deck.info().start_time, time_offset }
    }

    /// Those at which `sample` was taken.
    fn units_at(&self, sample: u64) -> Units {
        self.deck.units_during(&self.deck.handle.chapters.at(sample))
    }

    fn numbers(&self) -> Numbers {
        let (noise_bandwidth, bin_spacing) =
            self.view.legend().map_or((1.0, 1.0), |legend| (legend.noise_bandwidth, legend.bins.spacing()));
        Numbers { units: self.units(), levels: self.controls.levels, noise_bandwidth, bin_spacing }
    }

    fn offset_of(&self, levels: Levels) -> f64 {
        levels.offset(self.numbers().noise_bandwidth)
    }

    fn update_look(&mut self) {
        // A change of unit relabels the axis, and leaves the picture where it is.
        let shift = self.offset_of(self.controls.levels) - self.offset_of(self.look.levels);
        self.controls.range = self.controls.range.map(|range| range.shifted(shift));
        let automatic = self.deck.progress.as_ref().map_or(LevelRange::INITIAL, |progress| progress.automatic_range);
        // A line that is being drawn or dragged must stay under the pointer.
        if !self.mouse.is_down() {
            self.look.range = self.controls.range.unwrap_or(automatic.shifted(self.offset_of(self.controls.levels)));
        }
        self.look.levels = self.controls.levels;
        self.look.top = self.wanted_top.filter(|_| self.deck.is_paused).or(self.deck.top);
        // A file that has ended inside the span is fitted exactly, so that its first row is not cut off.
        let shows_all = self.deck.activity() == Activity::Ended
            && Some(self.controls.span) == self.length()
            && self.look.top.is_none();
        self.look.span = (!shows_all).then(|| self.controls.span_samples(self.deck.info()));
    }

    fn announce_outcome(&mut self, outcome: Result<String>) {
        let until = Instant::now() + if outcome.is_ok() { TOAST } else { 3 * TOAST };
        self.toast =
            Some(outcome.map_or_else(|error| (format!("{error:#}"), true, until), |text| (text, false, until)));
        (self.wake)();
    }

    fn show_toast(&mut self, ui: &Ui) {
        self.toast.take_if(|(.., until)| *until <= Instant::now() || self.exports.is_taking_picture());
        if let Some((text, is_fault, until)) = &self.toast {
            bars::toast(ui, self.plot_area, text, *is_fault);
            ui.ctx().request_repaint_after(until.saturating_duration_since(Instant::now()));
        }
    }

    fn keep_sound_in_step(&mut self) {
        if !self.is_listening || self.is_still() {
            self.listener = None;
        } else if let Some(progress) =
            self.deck.progress.as_ref().filter(|progress| progress.activity == Activity::Playing)
        {
            let cue = Cue {
                position: progress.position,
                speed: self.controls.speed,
                format: self.controls.pick(progress.info.format),
            };
            if let Err(error) =
                self.listener.get_or_insert_with(|| Listener::start(self.deck.handle.clone())).follow(cue)
            {
                self.is_listening = false;
                self.announce_outcome(Err(error));
            }
        }
    }

    /// Without it the viewer is still of use, so its failure is only news.
    fn paint_overview(&mut self, devices: &Devices, painter: &Painter) {
        let wanted = (self.controls.channel, self.controls.swap_iq);
        self.overview.take_if(|overview| overview.of != wanted && overview.wind_down());
        let outcome = match &mut self.overview {
            Some(overview) if overview.of != wanted => {
                (self.wake)();
                Ok(())
            }
            Some(overview) => overview.paint(devices, painter).inspect_err(|_| overview.done = 1.0),
            None => Overview::start(devices, &self.deck.handle, &self.controls, &self.wake)
                .map(|overview| self.overview = Some(overview)),
        };
        if let Err(error) = outcome {
            self.refusal = Some(format!("there is no overview: {error:#}"));
        }
    }

    fn follow_figures(&mut self, ui: &Ui, compute: &dyn Fn() -> Result<Compute>) {
        let (Period { samples, scope }, info) = (self.period(), self.deck.info());
        let run = (scope == Scope::Newest)
            .then(|| Run { jumps: self.deck.jumps, tuning: (info.center, info.rate, self.shown_gain()) });
        let (weighting, remove_dc) = (self.controls.levels.weighting, self.controls.framing.remove_dc);
        let options = MeasureOptions { weighting, remove_dc, ..MeasureOptions::default() };
        let whole = Question { samples, run, format: self.controls.pick(info.format), options, octaves: None };
        let whole = Some(whole).filter(|whole| !whole.samples.is_empty() && self.view.legend().is_some());
        let band = self.selection.as_ref().map(|selection| selection.band).or(self.controls.band(info));
        let of_figures = whole.clone().filter(|_| self.page == Page::Measure);
        let of_figures = of_figures.map(|whole| Question { options: MeasureOptions { band, ..options }, ..whole });
        let Framing { fft_size, window, overlap, .. } = self.controls.framing;
        // The live trace is only the last few spectra, which say nothing of a stretch of time.
        let trace = Some(self.measuring.choices.trace).filter(|&trace| trace != Trace::Live).unwrap_or(Trace::Average);
        let framed = MeasureOptions { band, fft_size: Some(fft_size), window: Some(window), overlap, trace, ..options };
        let of_peaks = of_figures.clone().filter(|_| scope == Scope::Selection);
        let of_peaks = of_peaks.map(|whole| Question { options: framed, ..whole });
        let octaves = self.measuring.octaves.filter(|_| info.is_audio());
        let of_bands = whole.filter(|_| octaves.is_some()).map(|whole| Question { octaves, ..whole });
        let handle =
            self.selection.as_ref().and_then(Selection::clip).map_or(self.deck.shown_handle(), |clip| &clip.handle);
        let waits = [
            self.measuring.figures.follow(of_figures, handle, compute, &self.wake),
            self.measuring.selected_peaks.follow(of_peaks, handle, compute, &self.wake),
            self.measuring.bands.follow(of_bands, handle, compute, &self.wake),
        ];
        waits.into_iter().flatten().for_each(|wait| ui.ctx().request_repaint_after(wait));
    }

    fn follow_readings(&mut self) {
        // A still view keeps its readings, which must then follow it, or they would come back as those of another view.
        let keeps_readings = self.is_still() && self.measuring.readings().is_some();
        if self.measuring.needs_readings() || self.page == Page::Measure || keeps_readings {
            self.deck.follow(self.measuring.choices.trace);
        } else if !self.is_still() && !self.exports.awaits_readings() {
            self.measuring.set_readings(None);
        }
    }
}

impl Screen for AnalyzerScreen {
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool> {
        let (mut has_painted, rate) = (false, self.deck.info().rate);
        let news = self.deck.poll(|snapshot| {
            has_painted = true;
            Ok(self.view.paint(&devices.interop, painter, snapshot)?)
        })?;
        // The rows that they stood on have gone with the old rate.
        self.measuring.cursors.time.take_if(|_| self.deck.info().rate != rate);
        match self.deck.activity() {
            Activity::Playing if has_painted => self.samples.record(self.deck.counts.samples_in),
            Activity::Playing => {}
            _ => self.samples.clear(),
        }
        if let Some((reason, kept)) = news.refusal {
            (self.refusal, self.controls) = (Some(reason), kept);
        }
        if news.readings.is_some() {
            self.measuring.set_readings(news.readings);
        }
        self.take_hits();
        // It waits for the first picture, which has compiled the kernels that it needs.
        if self.has_overview() && self.view.legend().is_some() && (self.refusal.is_none() || self.overview.is_some()) {
            self.paint_overview(devices, painter);
        }
        Ok(self.view.legend().is_some())
    }

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()> {
        let before = self.controls;
        self.follow_gain();
        let info = Info { format: self.controls.pick(self.deck.info().format), ..*self.deck.info() };
        let mut export = None;
        bars::top_bar(ui, chrome.menus, &self.deck.handle.name, &describe_source(&info), |ui| {
            export = menus::export(ui, self.selection.is_some())
        });
        export.inspect(|&export| self.ask_where(Purpose::Export(export)));

        let status = self.deck.handle.remote.as_ref().map(|remote| remote.status()).unwrap_or_default();
        let fault = status.fault.as_ref().map(|fault| format!("{fault}. Trying again"));
        let faults: Vec<_> =
            [fault, status.refusal, self.deck.handle.recording().fault].into_iter().flatten().collect();
        let notes = self.deck.progress.iter().flat_map(|progress| &progress.notes).chain(&self.refusal).chain(&faults);
        chrome.status_bar(ui, self.figures(status.fault.is_none()), notes);
        if !self.deck.handle.kind.can_seek() && self.deck.activity() != Activity::Ended {
            // Faults and recordings change with no new picture to say so.
            ui.ctx().request_repaint_after_secs(if self.deck.is_paused { 1.0 } else { 0.25 });
        }

        self.update_look();
        self.measure();
        self.complete_bursts(&|| Ok(Compute::new(chrome.devices.interop.context())?));
        self.follow_figures(ui, &|| Ok(Compute::new(chrome.devices.interop.context())?));
        self.side_panel(ui);
        self.annotations.iter_mut().for_each(|annotations| annotations.set_swap_iq(self.controls.swap_iq));
        self.transport(ui);
        self.selection_panel(ui);
        self.follow_keys(ui);
        self.measuring.follow_keys(ui);
        if bars::shortcut(ui, Key::R) {
            self.deck.reset_traces();
        }
        self.update_look();
        CentralPanel::no_frame().show(ui, |ui| self.plots(ui)).inner?;
        self.carry_on_exports(ui, &|| Ok(Compute::new(chrome.devices.interop.context())?));
        self.show_toast(ui);

        if !ui.input(|input| input.pointer.any_down()) {
            self.triggering.send_changes(&mut self.deck, &mut self.controls)?;
        }
        if self.controls != before {
            self.refusal = None;
            ui.ctx().request_repaint();
        }
        if let Err(error) = self.send_changes() {
            self.announce_outcome(Err(error));
        }
        self.keep_sound_in_step();
        self.follow_readings();
        // This frame's input may have changed what is to be measured, and no other frame need follow.
        self.follow_figures(ui, &|| Ok(Compute::new(chrome.devices.interop.context())?));
        self.layout.inspect(|layout| self.deck.ask_for_picture(layout.panes(0).waterfall.size[0]));
        Ok(())
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        self.overview.as_mut().map_or(Ok(()), |overview| overview.draw(height))?;
        Ok(self.layout.map_or(Ok(()), |layout| self.view.draw(&self.look, &layout.panes(height)))?)
    }

    fn set_hidden(&mut self, _is_hidden: bool) {
        self.listener = None;
    }

    fn take_request(&mut self) -> Option<Request> {
        self.request.take().or_else(|| self.take_picture_request())
    }

    fn announce(&mut self, outcome: Result<String>) {
        self.announce_outcome(outcome);
    }

    fn remember(&mut self, preferences: &mut Preferences) {
        self.recall_calibration(preferences);
        let now = (self.controls, self.look);
        preferences.remember(
            &self.deck.handle,
            self.calibrations.gain,
            &std::mem::replace(&mut self.remembered, now),
            &now,
        );
    }

    fn as_analyzer(&mut self) -> Option<&mut AnalyzerScreen> {
        Some(self)
    }

    fn source(&self) -> Option<&Handle> {
        Some(&self.deck.handle)
    }

    fn check(&mut self) -> Result<()> {
        self.deck.check().map(|()| self.take_hits())
    }

    fn suspend(&mut self) -> bool {
        self.listener = None;
        self.view.free_textures();
        self.overview.take_if(Overview::wind_down);
        let is_done = self.deck.suspend()
            & self.measuring.wind_down()
            & self.triggering.completion.wind_down()
            & self.exports.suspend()
            & self.overview.is_none();
        self.take_hits();
        is_done
    }

    fn ask_for_less(&mut self) -> Option<String> {
        let (usual, Controls { framing, all_channels, .. }) = (Framing::default().fft_size, &mut self.controls);
        if framing.fft_size > usual {
            framing.fft_size = usual;
            return Some(format!("The FFT size is back at {usual}"));
        }
        std::mem::take(all_channels).then(|| "Only one channel is shown".into())
    }

    fn revive(&mut self, devices: &Devices) -> Result<()> {
        self.refusal = None;
        self.samples.clear();
        self.triggering.forget_what_was_sent();
        self.deck.revive(devices.interop.context(), self.controls)?;
        // It may be hidden, and must still save its bursts.
        self.triggering.send_changes(&mut self.deck, &mut self.controls)
    }

    fn name(&self) -> &str {
        &self.deck.handle.name
    }

    fn wind_down(&mut self) -> bool {
        self.listener = None;
        self.deck.wind_down()
            & self.measuring.wind_down()
            & self.triggering.completion.wind_down()
            & self.overview.as_mut().is_none_or(Overview::wind_down)
            & self.exports.is_idle()
    }

    fn finish_exports(&mut self) -> Result<()> {
        self.exports.finish()
    }

    fn stop(&mut self) -> Result<Counts> {
        self.wind_down();
        self.deck.stop()
    }
}
