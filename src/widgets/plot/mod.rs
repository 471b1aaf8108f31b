//! Everything around and over the spectrum and the waterfall.

mod layout;
mod marks;
mod readout;

use std::ops::Range;

use egui::{Align2, FontId, Painter, Rangef, Rect, Role, Stroke, Ui, pos2, vec2};

pub use layout::{PlotLayout, viewport};
pub use marks::tag;
pub use readout::{Reading, one_line};

use super::labels::describe_detector;
use super::names::read_out;
use super::theme::{self, DIM, TEXT};
use super::{Units, axes};
use crate::dsp::axis::Band;
use crate::render::{Look, RowWindow, TraceStyle};
use crate::source::Segment;
use crate::spectrum::{Legend, MOST_OVERLAID, Placing, Trace};

/// Clocks that agree this well, in seconds, share one run of ticks.
const CLOCK_TOLERANCE: f64 = 0.1;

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
    /// `caption` goes above the spectrum with the name of the detector, if there is room.
    pub fn decorate(&self, painter: &Painter, caption: &str) {
        let PlotLayout { spectrum, waterfall, .. } = *self.layout;
        axes::frequency_axis(painter, spectrum, waterfall, &self.legend.axis, &self.units);
        axes::level_axis(painter, spectrum, self.look.range);
        self.time_axis(painter);
        let bar = Rect::from_min_size(waterfall.right_top() + vec2(10.0, 0.0), vec2(11.0, waterfall.height()));
        axes::colour_bar(painter, bar, self.look.range, self.look.style.colormap);
        axes::outline(painter, spectrum);
        axes::outline(painter, waterfall);

        let line = spectrum.top() - 13.0;
        let unit = painter.layout_no_wrap(self.look.levels.label(), theme::axis_font(), TEXT);
        let unit_start = (spectrum.left() - 8.0 - unit.size().x).max(spectrum.left() - self.layout.margin + 4.0);
        let caption_start = spectrum.left().max(unit_start + unit.size().x + 8.0);
        painter.galley(pos2(unit_start, line - unit.size().y / 2.0), unit, TEXT);
        let detector = describe_detector(self.legend.detector);
        let caption = painter.layout_no_wrap(format!("{caption}  ·  {detector}"), FontId::proportional(12.5), DIM);
        let caption_end = caption_start + caption.size().x;
        painter.with_clip_rect(Rect::everything_left_of(bar.right() + 36.0)).galley(
            pos2(caption_start, line - caption.size().y / 2.0),
            caption,
            DIM,
        );
        let mut right = spectrum.right();
        for (name, style) in self.key().into_iter().rev() {
            if right - 90.0 > caption_end {
                let text = painter.text(pos2(right, line), Align2::RIGHT_CENTER, name, FontId::proportional(12.5), DIM);
                painter.hline(text.left() - 19.0..=text.left() - 5.0, line, Stroke::new(2.0, theme::rgb(style.colour)));
                right = text.left() - 34.0;
            }
        }
    }

    /// Each line of the spectrum, with its name.
    fn key(&self) -> Vec<(String, TraceStyle)> {
        let name = |trace: Trace| match trace {
            Trace::Average if self.legend.overlaid > 0 => format!("Ch {}", self.channel + 1),
            _ => TraceStyle::of(trace).name.into(),
        };
        let others =
            (0..=MOST_OVERLAID).filter(|&channel| channel != self.channel).take(self.legend.overlaid).enumerate();
        let others = others.map(|(index, channel)| (format!("Ch {}", channel + 1), TraceStyle::overlaid(index)));
        self.shown_traces().map(|trace| (name(trace), TraceStyle::of(trace))).chain(others).collect()
    }

    fn shown_traces(&self) -> impl Iterator<Item = Trace> {
        Trace::ALL.into_iter().filter(|&trace| self.look.style.traces[trace as usize])
    }

    /// Each stretch that has its own clock gets its own ticks.
    fn time_axis(&self, painter: &Painter) {
        let (pane, shown) = (self.layout.waterfall, self.samples_shown());
        let mut clocks = vec![(shown.start, self.units_at(shown.start))];
        for segment in self.segments.iter().skip(1) {
            let (units, before) = (self.units_at(segment.start as f64), clocks[clocks.len() - 1].1);
            let step =
                units.start_time.zip(before.start_time).map(|(now, before)| now.duration_since(before).as_secs_f64());
            if step.map_or(units.start_time != before.start_time, |step| step.abs() > CLOCK_TOLERANCE) {
                clocks.push((segment.start as f64, units));
            }
        }
        let (gap, mut lowest_free) = (44.0 * (shown.end - shown.start) / f64::from(pane.height()), f32::INFINITY);
        let ends = clocks.iter().skip(1).map(|(start, _)| *start).chain([shown.end]);
        for (&(start, units), end) in clocks.iter().zip(ends) {
            for (sample, text) in units.time_ticks(start, end, gap) {
                if self.y_of(sample) < lowest_free {
                    axes::left_tick(painter, pane, self.y_of(sample), text);
                    lowest_free = self.y_of(sample) - 14.0;
                }
            }
        }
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
    pub fn on_spectrum(&self, painter: &Painter) -> Painter {
        painter.with_clip_rect(self.layout.spectrum)
    }

    pub fn row_window(&self) -> RowWindow {
        self.layout.row_window(self.legend, self.look)
    }

    /// From the waterfall's bottom edge to its top.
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
    let place = ui.painter().text(area.center(), Align2::CENTER_CENTER, text, FontId::proportional(16.0), DIM);
    read_out(ui, place, Role::Status, text);
}
