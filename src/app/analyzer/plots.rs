//! The middle of the screen: the plots, what lies over them, and the mouse on them.

use std::ops::Range;

use anyhow::{Result, anyhow};
use egui::{Pos2, Rect, Ui};

use super::AnalyzerScreen;
use super::period::Scope;
use super::selection::Selection;
use crate::dsp::axis::{Band, Scale};
use crate::dsp::bursts::Burst;
use crate::formats::sigmf::Annotation;
use crate::playback::Activity;
use crate::source::{Chapter, Kind};
use crate::spectrum::{Legend, RowSettings};
use crate::ui::analyzer_panel::Page;
use crate::ui::analyzer_panel::measure::Action;
use crate::ui::analyzer_panel::trigger::Mode;
use crate::ui::plot::gestures::{Gesture, Grip, Mouse};
use crate::ui::plot::{Plot, PlotLayout, Reading, placeholder};
use crate::ui::{describe_analysis, strip, theme};

/// How far from a click, in points, a marker looks for a peak.
const SNAP: f32 = 7.0;
/// A drag that comes this near to the waterfall's top or bottom, in points, has reached it.
const EDGE: f32 = 1.0;

impl AnalyzerScreen {
    pub(super) fn plots(&mut self, ui: &mut Ui) -> Result<()> {
        let mut area = ui.max_rect();
        let strip = self.has_overview().then(|| strip::take_place(&mut area, ui.pixels_per_point()));
        // A bar of notes may come or go during a gesture, and must not move the plot under the pointer.
        if !self.mouse.is_down() {
            self.plot_area = area;
        }
        let has_clock = self.deck.info().start_time.is_some() || self.deck.handle.kind == Kind::Live;
        let layout =
            *self.layout.insert(PlotLayout::new(self.plot_area, self.look.split, ui.pixels_per_point(), has_clock));
        let Some(legend) = self.view.legend().copied() else {
            placeholder(ui, ui.max_rect(), "Compiling kernels…");
            return Ok(());
        };
        layout.drag_split(ui, &mut self.look.split);
        self.shown = layout.samples_shown(&legend, &self.look);
        let (look, chapters) = (self.look, self.deck.handle.chapters.during(self.samples_in_view()));
        // Rows from before a change of rate are gone, and so are their marks.
        let chapters = &chapters
            [chapters.iter().rposition(|chapter| chapter.rate != self.deck.info().rate).map_or(0, |last| last + 1)..];
        let plot = Plot {
            layout: &layout,
            legend: &legend,
            look: &look,
            units: self.units(),
            chapters,
            channel: self.controls.channel,
        };

        let is_drawing = self.page == Page::Trigger && self.triggering.choices.mode == Mode::Mask;
        let grips = self.grips(&plot);
        for gesture in self.mouse.follow(ui, &layout, &grips, is_drawing) {
            self.obey(gesture, &plot);
            ui.ctx().request_repaint();
        }
        self.measure();
        self.decorate(ui, &plot);
        if let Some((place, overview)) = strip.zip(self.overview.as_mut()) {
            overview.lay_out(ui, place, &look);
            if let Some(sample) = strip::show(ui, place, self.deck.extent(), self.shown.clone(), overview.done) {
                self.centre_on(sample);
            }
        }
        match Mouse::hover(ui, &layout).filter(|_| !self.exports.is_taking_picture()) {
            Some(pointer) => self.readout(ui, &plot, pointer),
            None => Ok(()),
        }
    }

    pub(super) fn measure(&mut self) {
        let Some(axis) = self.view.legend().map(|legend| legend.axis) else { return };
        let band = self.selection.as_ref().map_or(axis.band, |selection| selection.band);
        self.measuring.update(&axis, &self.shown, band, self.look.levels.weighting, self.page == Page::Measure);
    }

    fn samples_in_view(&self) -> Range<u64> {
        self.shown.start as u64..self.shown.end.ceil() as u64
    }

    /// Tells whether samples have a place on the time axis. Those of an earlier rate have none, and their rows are gone.
    fn placing_test(&self) -> impl Fn(&Range<u64>) -> bool {
        let chapters = &self.deck.handle.chapters;
        let count_at = |sample| {
            let Chapter { rate, time_offset, .. } = chapters.at(sample);
            (rate, time_offset)
        };
        let shown = count_at(self.deck.progress.as_ref().map_or(0, |progress| progress.position));
        move |samples| count_at(samples.start) == shown
    }

    fn bursts_in_view(&self) -> impl Iterator<Item = &Burst> {
        let has_place = self.placing_test();
        self.triggering.during(self.samples_in_view()).filter(move |burst| has_place(&burst.samples))
    }

    fn decorate(&mut self, ui: &Ui, plot: &Plot<'_>) {
        let painter = ui.painter();
        // With no traces, the caption can only be of the rows.
        let of_rows = self.view.older_settings_at(&plot.row_window(), 0).filter(|_| !plot.legend.has_spectra);
        let (framing, legend) = (of_rows.map_or(self.controls.framing, |of| of.framing), legend_of(plot, of_rows));
        Plot { legend: &legend, ..*plot }
            .decorate(painter, &describe_analysis(&framing, legend.noise_bandwidth, &plot.units));
        plot.mark_older_rows(painter, self.view.older_rows());
        if !plot.legend.has_spectra && self.deck.activity() == Activity::Playing {
            placeholder(ui, plot.layout.spectrum, "Waiting for samples…");
        } else if !plot.legend.has_spectra && self.shown.start < self.deck.extent().start as f64 && self.deck.is_paused
        {
            placeholder(ui, plot.layout.spectrum, "Only the waterfall is kept from this time");
        }
        plot.mark_seams(painter, self.deck.progress.as_ref().map_or(&[], |progress| &progress.drops));
        self.annotations
            .as_ref()
            .inspect(|annotations| plot.mark_annotations(painter, annotations.during(self.samples_in_view())));
        let bursts = self.bursts_in_view().map(|burst| (plot.box_of(&burst.samples, Some(burst.band)), ""));
        plot.mark_boxes(painter, bursts, theme::HIT);
        self.triggering.mask().inspect(|mask| plot.draw_mask(painter, mask));
        self.selection.as_ref().inspect(|Selection { band, samples, .. }| {
            plot.draw_selection(painter, *band, samples.as_ref().filter(|samples| self.placing_test()(samples)))
        });
        self.measuring.draw(painter, plot, self.numbers(), self.calibrations.gain);
        self.coming_center.inspect(|&center| plot.draw_retune(painter, center));
    }

    fn readout(&self, ui: &Ui, plot: &Plot<'_>, pointer: Pos2) -> Result<()> {
        let (layout, is_audio) = (plot.layout, self.deck.info().is_audio());
        let (reading, annotation) = if layout.spectrum.contains(pointer) {
            (self.view.traces_at(layout.fraction_at(pointer.x))?.map(Reading::Traces), None)
        } else {
            let power = self.view.waterfall_at(
                &plot.row_window(),
                layout.fraction_at(pointer.x),
                layout.depth_at(pointer.y) as usize,
            )?;
            (power.map(Reading::Waterfall), self.annotation_at(plot, pointer))
        };
        let (mut look, mut legend) = (*plot.look, *plot.legend);
        if layout.waterfall.contains(pointer) {
            look.levels = self.levels_at(plot.sample_at(pointer.y) as u64);
            legend =
                legend_of(plot, self.view.older_settings_at(&plot.row_window(), layout.depth_at(pointer.y) as usize));
        }
        Plot { look: &look, legend: &legend, ..*plot }.show_readout(
            ui.painter(),
            pointer,
            reading,
            is_audio,
            annotation.map(|annotation| annotation.label.as_str()),
        );
        Ok(())
    }

    /// The smallest that lies there.
    fn annotation_at(&self, plot: &Plot<'_>, pointer: Pos2) -> Option<&Annotation> {
        let near = plot.sample_at(pointer.y + 3.0) as u64..plot.sample_at(pointer.y - 3.0) as u64;
        let boxed = self
            .annotations
            .as_ref()?
            .during(near)
            .map(|annotation| (plot.box_of(&annotation.samples, annotation.band), annotation));
        let under = boxed.filter(|(area, _)| area.expand(2.0).contains(pointer));
        under.min_by(|a, b| a.0.area().total_cmp(&b.0.area())).map(|(_, annotation)| annotation)
    }

    fn grips(&self, plot: &Plot<'_>) -> Vec<(Grip, Rect)> {
        let (PlotLayout { spectrum, waterfall, .. }, cursors) = (*plot.layout, &self.measuring.cursors);
        let upright = |x: f32| Rect::from_x_y_ranges(x..=x, spectrum.top()..=waterfall.bottom());
        let level = |pane: Rect, y: f32| Rect::from_x_y_ranges(pane.x_range(), y..=y);
        let across = cursors
            .frequency
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, at)| (Grip::FrequencyCursor(index), upright(plot.x_of(at))));
        let along = cursors
            .time
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, at)| (Grip::TimeCursor(index), level(waterfall, plot.y_of(at))));
        let choices = &self.triggering.choices;
        let trigger = (choices.mode == Mode::Level && self.page == Page::Trigger)
            .then(|| plot.y_of_level(choices.level + plot.offset_at(1000.0)));
        across.chain(along).chain(trigger.map(|y| (Grip::TriggerLevel, level(spectrum, y)))).collect()
    }

    fn obey(&mut self, gesture: Gesture, plot: &Plot<'_>) {
        let layout = plot.layout;
        let in_dbfs =
            |at: Pos2| (plot.frequency_at(at.x), plot.level_at(at.y) - plot.offset_at(plot.frequency_at(at.x)));
        let between = |a: f32, b: f32| Band { low: plot.frequency_at(a.min(b)), high: plot.frequency_at(a.max(b)) };
        match gesture {
            Gesture::Zoom { about, factor, in_frequency, in_time } => {
                if in_frequency {
                    self.move_band(layout.fraction_at(about.x), factor, 0.0);
                }
                if in_time {
                    self.move_time(
                        f64::from((layout.waterfall.bottom() - about.y) / layout.waterfall.height()),
                        factor,
                        0.0,
                    );
                }
            }
            Gesture::Pan { step, total, is_done } => self.pan(step, total, is_done),
            Gesture::Select { from, to, is_done } => self.drag_selection(plot, [from, to], is_done),
            Gesture::Draw { from, to } => self.triggering.choices.mask.draw(in_dbfs(from), in_dbfs(to)),
            Gesture::Move(Grip::TriggerLevel, to) => {
                self.triggering.choices.level = (plot.level_at(to.y) - plot.offset_at(1000.0)).round()
            }
            Gesture::Move(Grip::FrequencyCursor(index), to) => {
                self.measuring.cursors.frequency.iter_mut().for_each(|pair| pair[index] = plot.frequency_at(to.x))
            }
            Gesture::Move(Grip::TimeCursor(index), to) => {
                self.measuring.cursors.time.iter_mut().for_each(|pair| pair[index] = plot.sample_at(to.y))
            }
            Gesture::DoubleClick(at) if self.tuning().is_some() => self.tune_to(self.rounded(plot.frequency_at(at.x))),
            Gesture::Click(at) | Gesture::DoubleClick(at) if layout.spectrum.contains(at) => {
                self.measuring.request([Action::Mark(between(at.x - SNAP, at.x + SNAP))]);
            }
            // The first click may have opened or closed the selection's panel, and so moved the plot.
            Gesture::DoubleClick(_) => {}
            Gesture::Click(at) => {
                let burst = self
                    .bursts_in_view()
                    .find(|burst| plot.box_of(&burst.samples, Some(burst.band)).expand(2.0).contains(at));
                let of_burst = burst.map(|burst| Annotation {
                    samples: burst.samples.clone(),
                    band: Some(burst.band),
                    label: String::new(),
                });
                match self.annotation_at(plot, at).cloned().or(of_burst) {
                    Some(found) => self.select_annotation(&found),
                    None => self.selection = None,
                }
            }
        }
    }

    fn drag_selection(&mut self, plot: &Plot<'_>, [from, to]: [Pos2; 2], is_done: bool) {
        let (pane, kept, on_view) = (plot.layout.waterfall, self.deck.extent(), self.period_on_view());
        // An edge of the pane stands for an end of the samples, which the rows stop a little short of.
        let sample = |y: f32| match y {
            _ if y >= pane.bottom() - EDGE => on_view.samples.start,
            _ if y <= pane.top() + EDGE => on_view.samples.end,
            _ => (plot.sample_at(y) as u64).max(kept.start).min(kept.end),
        };
        let (older, newer) = (from.y.max(to.y), from.y.min(to.y));
        let samples = pane.contains(from).then(|| sample(older)..sample(newer).max(sample(older)));
        let [low, high] = [from.x.min(to.x), from.x.max(to.x)].map(|x| plot.frequency_at(x));
        let round = |edge: f64| if plot.legend.axis.scale == Scale::Linear { self.rounded(edge) } else { edge };
        let selection = Selection::new(Band { low: round(low), high: round(high) }, samples, "");
        if selection.samples.is_some() && !self.is_still() {
            self.deck.pause();
        }
        if !is_done {
            self.selection = Some(selection);
            return;
        }
        let is_empty = selection.samples.as_ref().is_some_and(Range::is_empty);
        let has_older_rows = matches!(on_view.scope, Scope::PartOfView(_));
        if selection.samples.is_some() && has_older_rows && plot.sample_at(older) < kept.start as f64 {
            self.announce_outcome(Err(match is_empty {
                true => anyhow!("Nothing is selected: only the waterfall is kept from that time, and not its samples"),
                false => anyhow!("The selection starts at the oldest sample. Only the waterfall is kept before that"),
            }));
        }
        if is_empty || selection.band.width() <= 0.0 { self.selection = None } else { self.select(selection) }
    }

    pub(super) fn select_annotation(&mut self, annotation: &Annotation) {
        let info = self.deck.info().during(&self.deck.handle.chapters.at(annotation.samples.start));
        let whole = self.controls.signal(&info).bins(2).span();
        let band = annotation.band.and_then(|band| band.overlap(whole)).unwrap_or(whole);
        let samples =
            annotation.samples.start..annotation.samples.end.min(self.deck.extent().end).max(annotation.samples.start);
        self.select(Selection::new(band, Some(samples), &annotation.label));
    }
}

/// The plot's legend as it holds for rows that `older` settings made.
fn legend_of(plot: &Plot<'_>, older: Option<RowSettings>) -> Legend {
    older.map_or(*plot.legend, |RowSettings { detector, noise_bandwidth, .. }| Legend {
        detector,
        noise_bandwidth,
        ..*plot.legend
    })
}
