//! Zooming, panning and tuning, by mouse and by key.

use std::ops::Range;

use anyhow::Result;
use egui::{Key, Ui, Vec2};

use super::AnalyzerScreen;
use crate::dsp::axis::{Band, FrequencyAxis};
use crate::dsp::zoom::{moved, moved_band};
use crate::settings::Controls;
use crate::source::live::Tuning;
use crate::source::{Kind, Seam};
use crate::ui::bars;
use crate::ui::ticks::round_step;

const FEWEST_BINS: f64 = 8.0;
const FEWEST_FRAMES: f64 = 4.0;
/// Of a stream that is still running, in seconds.
const LONGEST_SPAN: f64 = 43_200.0;
/// In points. A shorter drag is a slip, and must not cost the traces.
const SHORTEST_RETUNE: f32 = 8.0;
/// What a key does to the view.
const KEY_ZOOM: f64 = 0.5;
const KEY_SHIFT: f64 = 0.25;

impl AnalyzerScreen {
    /// `about` and `shift` are shares of the width.
    pub(super) fn move_band(&mut self, about: f64, factor: f64, shift: f64) {
        let info = self.deck.info();
        let bins = self.controls.signal(info).bins(self.controls.framing.fft_size);
        if let Ok(whole) = FrequencyAxis::new(&bins, None, self.controls.scale) {
            let band = moved_band(&whole, self.controls.band(info), about, factor, shift, FEWEST_BINS * bins.spacing());
            self.controls.zoom = band.map(|band| band.shifted(-bins.center));
        }
    }

    /// The samples that the user has asked to see, which the picture may not show yet.
    fn wanted_samples(&self) -> Range<f64> {
        let top = self.wanted_top.or(self.deck.top).unwrap_or(self.shown.end);
        top - self.controls.span_samples(self.deck.info())..top
    }

    /// `about` and `shift` are shares of the height, from the bottom.
    pub(super) fn move_time(&mut self, about: f64, factor: f64, shift: f64) {
        let (least, rate) = (FEWEST_FRAMES * self.controls.framing.hop() as f64, self.deck.info().playback_rate());
        if shift == 0.0 && self.deck.handle.kind != Kind::File && !self.is_still() {
            // What is still arriving stays at the top.
            self.controls.span = (self.controls.span * factor).min(LONGEST_SPAN).max(least / rate);
            return;
        }
        self.deck.pause();
        let (extent, view) = (self.deck.viewable(), self.wanted_samples());
        // A view that reaches before the start may stay there, but goes no further.
        let start =
            if shift != 0.0 || factor < 1.0 { view.start.min(extent.start as f64) } else { extent.start as f64 };
        let end = (extent.end as f64).max(start + (view.end - view.start).min(least));
        let next = moved(&view, about, factor, shift, least, &(start..end));
        self.hold_band(self.center_at(view.end) - self.center_at(next.end));
        self.show_samples(next);
    }

    /// The centre of the axis when `top` is at the waterfall's top edge.
    fn center_at(&self, top: f64) -> f64 {
        let last = (top as u64 + self.controls.framing.fft_size as u64).min(self.deck.extent().end).saturating_sub(1);
        self.controls.signal(&self.deck.info().during(&self.deck.handle.chapters.at(last))).center
    }

    /// Keeps a zoom on its frequencies while the centre falls by `fall`, if they are still within the span.
    fn hold_band(&mut self, fall: f64) {
        let bins = self.controls.signal(self.deck.info()).bins(self.controls.framing.fft_size);
        let span = bins.span().shifted(-bins.center);
        let held = self.controls.zoom.map(|zoom| zoom.shifted(fall)).filter(|zoom| span.contains(zoom.middle()));
        self.controls.zoom = held.or(self.controls.zoom);
    }

    fn show_samples(&mut self, view: Range<f64>) {
        let (span, length) = ((view.end - view.start) / self.deck.info().playback_rate(), self.length());
        // Sums in samples come back a hair off, which is no new span.
        let same =
            [Some(self.controls.span), length].into_iter().flatten().find(|known| (known - span).abs() <= 1e-9 * span);
        (self.controls.span, self.wanted_top) = (same.unwrap_or(span), Some(view.end));
    }

    /// Brings `sample` to the middle, and leaves a playing file playing.
    pub(super) fn centre_on(&mut self, sample: f64) {
        if self.is_still() {
            self.deck.pause();
        }
        let (extent, span) = (self.deck.viewable(), self.controls.span_samples(self.deck.info()));
        self.wanted_top = Some((sample + span / 2.0).max(extent.start as f64 + span).min(extent.end as f64));
    }

    /// Shows `samples` with `room` times as much around them, and `band` likewise.
    pub(super) fn go_to(&mut self, samples: Option<&Range<u64>>, band: Option<Band>, room: f64) {
        if let Some(samples) = samples {
            self.deck.pause();
            let (extent, least) = (self.deck.viewable(), 8.0 * room * self.controls.framing.hop() as f64);
            // Past a retune the axis would move on, and leave the band behind.
            let chapters = self.deck.handle.chapters.during(samples.start..extent.end);
            let retune = chapters.iter().skip(1).find(|chapter| chapter.seam == Seam::Retune);
            let frame = self.controls.framing.fft_size as u64;
            let end = retune.map_or(extent.end, |retune| retune.start.saturating_sub(frame));
            let view = samples.start as f64..samples.end.min(end).max(samples.start) as f64;
            let bounds = extent.start as f64..end.max(extent.start + 1) as f64;
            self.show_samples(moved(&view, 0.5, room, 0.0, least, &bounds));
        }
        let chapter = samples.map(|samples| self.deck.handle.chapters.at(samples.start));
        let info = chapter.map_or(self.deck.info().clone(), |chapter| self.deck.info().during(&chapter));
        let bins = self.controls.signal(&info).bins(self.controls.framing.fft_size);
        if let Some(band) = band {
            let half = (band.width() * room).max(FEWEST_BINS * room * bins.spacing()) / 2.0;
            let around = Band { low: band.middle() - half, high: band.middle() + half };
            let shown = around.overlap(bins.span()).filter(|shown| *shown != bins.span());
            self.controls.zoom = shown.map(|shown| shown.shifted(-bins.center));
        }
    }

    pub(super) fn fit(&mut self) {
        self.controls.zoom = None;
        if self.deck.handle.kind == Kind::File || self.is_still() {
            self.deck.pause();
            let extent = self.deck.viewable();
            self.show_samples(extent.start as f64..extent.end.max(extent.start + 1) as f64);
        } else {
            self.controls.span = Controls::suited_to(self.deck.info(), self.controls.framing).span;
        }
    }

    /// Unless it is zoomed in, a running radio is tuned by a sideways drag.
    pub(super) fn pan(&mut self, step: Vec2, total: Vec2, is_done: bool) {
        let Some(layout) = self.layout else { return };
        let across = |points: f32| -f64::from(points / layout.spectrum.width());
        match self.tuning().filter(|_| self.controls.zoom.is_none() && !self.is_still() && total.y == 0.0) {
            Some(tuning) => {
                let center = self.rounded(tuning.center + across(total.x) * tuning.rate);
                self.coming_center = Some(center).filter(|_| total.x.abs() >= SHORTEST_RETUNE);
            }
            None => {
                self.coming_center = None;
                self.move_band(0.0, 1.0, across(step.x));
            }
        }
        if let Some(center) = self.coming_center.take_if(|_| is_done) {
            self.tune_to(center);
        }
        if step.y != 0.0 {
            self.move_time(0.0, 1.0, f64::from(step.y / layout.waterfall.height()));
        }
    }

    /// The one that is wanted, or else in force.
    pub(super) fn tuning(&self) -> Option<Tuning> {
        let status = self.deck.handle.remote.as_ref()?.status();
        status.wanted.or(status.radio.map(|radio| radio.tuning))
    }

    /// To a round number that is within a pixel or so.
    pub(super) fn rounded(&self, frequency: f64) -> f64 {
        let width = self.view.legend().map_or(1.0, |legend| legend.axis.band.width());
        let step = round_step(width / 2500.0);
        // Dividing by a whole number gives 0.3, where multiplying by 0.1 would not.
        if step < 1.0 { (frequency / step).round() / step.recip().round() } else { (frequency / step).round() * step }
    }

    pub(super) fn tune_to(&mut self, center: f64) {
        if let Some((remote, tuning)) = self.deck.handle.remote.as_ref().zip(self.tuning()) {
            remote.tune(Tuning { center: center.max(0.0), ..tuning });
        }
    }

    pub(super) fn follow_keys(&mut self, ui: &Ui) {
        let is_pressed = |key| bars::shortcut(ui, key);
        for (keys, factor) in [([Key::Plus, Key::Equals], KEY_ZOOM), ([Key::Minus; 2], 1.0 / KEY_ZOOM)] {
            if keys.into_iter().any(is_pressed) {
                self.move_band(0.5, factor, 0.0);
                self.move_time(0.5, factor, 0.0);
            }
        }
        for (across, along, shift) in
            [(Key::ArrowLeft, Key::ArrowDown, -KEY_SHIFT), (Key::ArrowRight, Key::ArrowUp, KEY_SHIFT)]
        {
            if is_pressed(across) {
                self.move_band(0.0, 1.0, shift);
            }
            if is_pressed(along) {
                self.move_time(0.0, 1.0, shift);
            }
        }
        if is_pressed(Key::Num0) {
            self.fit();
        }
    }

    /// Tells the analysis of all that this frame has changed.
    pub(super) fn send_changes(&mut self) -> Result<()> {
        self.deck.apply(self.controls)?;
        self.wanted_top.take().filter(|&top| Some(top) != self.deck.top).map_or(Ok(()), |top| self.deck.seek(top))
    }
}
