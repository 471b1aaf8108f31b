//! Everything around and over the spectrum and the waterfall.

mod frame;
mod layout;
mod marks;
mod painter;
mod readout;
mod surface;
mod titles;

use std::ops::Range;

use egui::{Align2, FontId, Painter, Rangef, Rect, Role, Ui};

pub use layout::{PaneChoice, PlotLayout, Turn, viewport};
pub use painter::{PlotPainter, tag};
pub use readout::{Reading, one_line, readout_box};
pub use surface::place_in;
pub use titles::{AxisFacts, title_margins};

use super::Units;
use super::names::read_out;
use super::theme::DIM;
use crate::dsp::axis::Band;
use crate::render::{Look, RowWindow};
use crate::source::Segment;
use crate::spectrum::{Legend, Placing, Trace};

/// Every x and y here is in the plot's own coordinates, which `layout.rs` describes.
pub struct Plot<'a> {
    pub layout: &'a PlotLayout,
    pub legend: &'a Legend,
    pub look: &'a Look,
    pub units: Units,
    /// Those in view. With none, `units` holds throughout.
    pub segments: &'a [Segment],
    /// The analysed channel, from 0.
    pub channel: usize,
}

impl Plot<'_> {
    fn shown_traces(&self) -> impl Iterator<Item = Trace> {
        Trace::ALL.into_iter().filter(|&trace| self.look.style.traces[trace as usize])
    }

    fn segment_at(&self, sample: f64) -> Option<&Segment> {
        self.segments.get(self.segments.partition_point(|segment| segment.start as f64 <= sample).saturating_sub(1))
    }

    pub fn units_at(&self, sample: f64) -> Units {
        let has_clocks = self.segments.iter().take(2).any(|segment| segment.time.is_some()) || self.segments.len() > 1;
        let segment = self.segment_at(sample).filter(|_| has_clocks);
        segment.map_or(self.units, |segment| Units { start_time: segment.origin_time(), ..self.units })
    }

    /// What a frequency on the axis gains in the row of `sample`, which may be from before a retune.
    fn retuned_by(&self, sample: f64) -> f64 {
        if self.legend.placing == Placing::ByOffset { self.center_offset(sample) } else { 0.0 }
    }

    /// How far the centre at `sample` lay above that of the axis.
    fn center_offset(&self, sample: f64) -> f64 {
        let center = |segment: &Segment| segment.rate.and(segment.center).unwrap_or(0.0);
        self.segment_at(sample).map_or(0.0, |segment| center(segment) - self.legend.bins.center)
    }

    /// A painter that draws only inside the spectrum.
    pub fn on_spectrum(&self, painter: &Painter) -> PlotPainter {
        self.painter(painter).with_clip_rect(self.layout.spectrum)
    }

    pub fn on_waterfall(&self, painter: &Painter) -> PlotPainter {
        self.painter(painter).with_clip_rect(self.layout.waterfall)
    }

    /// A painter that takes the plot's coordinates.
    pub fn painter(&self, screen: &Painter) -> PlotPainter {
        PlotPainter::new(screen, self.layout.time)
    }

    pub fn row_window(&self) -> RowWindow {
        self.layout.row_window(self.legend, self.look)
    }

    /// From the waterfall's oldest edge to its newest.
    pub fn samples_shown(&self) -> Range<f64> {
        self.layout.samples_shown(self.legend, self.look)
    }

    pub fn sample_at(&self, y: f32) -> f64 {
        self.row_window().sample_at(self.layout.depth_at(y))
    }

    pub fn y_of(&self, sample: f64) -> f32 {
        let (pane, shown) = (self.layout.waterfall, self.samples_shown());
        pane.top() + ((shown.end - sample) / (shown.end - shown.start)).clamp(-10.0, 10.0) as f32 * pane.height()
    }

    pub fn frequency_at(&self, x: f32) -> f64 {
        self.legend.axis.frequency_at(self.layout.fraction_at(x))
    }

    /// The hertz in one pixel there.
    pub fn resolution_at(&self, x: f32) -> f64 {
        self.frequency_at(x + 1.0 / self.layout.pixels_per_point) - self.frequency_at(x)
    }

    pub fn x_of(&self, frequency: f64) -> f32 {
        // Below 0 Hz a log axis has no place, which `max` turns into far to the left.
        let fraction = self.legend.axis.fraction_of(frequency).max(-10.0);
        self.layout.spectrum.left() + fraction.min(10.0) as f32 * self.layout.spectrum.width()
    }

    pub fn x_range(&self, band: Band) -> Rangef {
        Rangef::new(self.x_of(band.low), self.x_of(band.high))
    }

    /// In the look's own unit.
    pub fn level_at(&self, y: f32) -> f64 {
        let pane = self.layout.spectrum;
        self.look.range.low + f64::from((pane.bottom() - y) / pane.height()) * self.look.range.width()
    }

    pub fn y_of_level(&self, level: f64) -> f32 {
        let (pane, range) = (self.layout.spectrum, self.look.range);
        pane.bottom() - ((level - range.low) / range.width()).clamp(-1.0, 2.0) as f32 * pane.height()
    }

    /// What a level in dBFS gains on screen at `frequency`.
    pub fn offset_at(&self, frequency: f64) -> f64 {
        let levels = self.look.levels;
        levels.level(levels.weighting.gain(frequency), self.legend.noise_bandwidth)
    }
}

/// Stands in for a picture that is not there yet.
pub fn placeholder(ui: &Ui, area: Rect, text: &str) {
    let lines = ui.painter().layout(text.into(), FontId::proportional(16.0), DIM.get(), area.width() - 16.0);
    let place = Align2::CENTER_CENTER.anchor_size(area.center(), lines.size());
    ui.painter().galley(place.min, lines, DIM.get());
    read_out(ui, place, Role::Status, text);
}
