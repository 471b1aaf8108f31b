//! A figure's axes, each with a title that names its quantity and its unit.

use std::f32::consts::FRAC_PI_2;

use egui::epaint::{MarginF32, TextShape};
use egui::text::LayoutJob;
use egui::{Align, FontId, Painter, Pos2, Vec2, pos2};

use super::{PaneChoice, Plot};
use crate::dsp::level::Unit;
use crate::render::TimeDirection;
use crate::widgets::axes::{self, LABEL_DROP};
use crate::widgets::theme::TEXT;

/// In points: the room that a title takes, and how far its middle lies from the labels' edge.
const TITLE: f32 = 22.0;
const CLEARANCE: f32 = 13.0;

/// What the titles say that a plot does not know.
#[derive(Clone, Copy)]
pub struct AxisFacts {
    pub is_utc: bool,
    /// Frequencies are counted from a centre that changes.
    pub is_offset: bool,
}

/// The room that titles need round the area of a `PlotLayout`.
pub fn title_margins(time: TimeDirection, shown: PaneChoice) -> MarginF32 {
    // On screen, nothing lies under a waterfall whose time runs down.
    let labels = if time == TimeDirection::Down { 16.0 } else { 0.0 };
    MarginF32 { left: TITLE, right: if shown.has_waterfall() { TITLE } else { 0.0 }, top: 0.0, bottom: TITLE + labels }
}

impl Plot<'_> {
    /// Like `decorate`, for a figure, whose caption stands elsewhere.
    pub fn decorate_figure(&self, painter: &Painter, facts: AxisFacts) {
        let (layout, axis, range) = (self.layout, &self.legend.axis, self.look.range);
        let [spectrum, waterfall] = [layout.spectrum, layout.waterfall].map(|pane| layout.turn(pane));
        let bounds = layout.bounds();
        let under = |x: f32, text: String| title(painter, pos2(x, bounds.bottom() + LABEL_DROP + 19.0), 0.0, text);
        let beside = |x: f32, y: f32, text: String| title(painter, pos2(x, y), -FRAC_PI_2, text);
        let left_of = |labels: f32| bounds.left() - 8.0 - labels.min(layout.margin - 8.0) - CLEARANCE;
        let frequency =
            |unit: String| format!("{} ({unit})", if facts.is_offset { "Offset from the centre" } else { "Frequency" });
        let (time, time_unit) = self.time_title(facts);
        let time_labels = self.time_axis(painter, &format!(" {time_unit}"));
        match layout.time {
            TimeDirection::Down => {
                axes::frequency_labels_under(painter, spectrum, true, axis, &self.units);
                let unit = axes::frequency_labels_under(painter, waterfall, false, axis, &self.units);
                // A surface titles its own axes.
                let foot = if layout.surface.is_some() { spectrum } else { bounds };
                title(painter, pos2(foot.center().x, foot.bottom() + LABEL_DROP + 19.0), 0.0, frequency(unit));
                axes::level_axis(painter, spectrum, range);
                let time_labels = if layout.shown.has_waterfall() { time_labels } else { 0.0 };
                let x = left_of(time_labels.max(axes::widest_level_label(spectrum, range)));
                beside(x, spectrum.center().y, self.level_title());
                beside(x, waterfall.center().y, time);
            }
            TimeDirection::Right => {
                let (unit, labels) =
                    axes::upright_frequency_labels(painter, [waterfall, spectrum], -1.0, axis, &self.units);
                beside(left_of(labels), waterfall.center().y, frequency(unit));
                axes::lying_level_axis(painter, spectrum, range);
                under(spectrum.center().x, self.level_title());
                under(waterfall.center().x, time);
            }
        }
        let bar = self.colour_bar();
        axes::colour_bar(painter, bar, range, self.look.style.colormap);
        beside(
            bar.right() + 7.0 + axes::widest_level_label(bar, range) + CLEARANCE,
            bar.center().y,
            self.level_title(),
        );
        axes::outline(painter, spectrum);
        axes::outline(painter, waterfall);
        if layout.shown.has_spectrum() {
            self.show_key(painter, 0.0);
        }
    }

    pub(super) fn level_title(&self) -> String {
        let levels = self.look.levels;
        format!("{} ({})", if levels.unit == Unit::DbfsPerHz { "Spectral density" } else { "Level" }, levels.label())
    }

    /// With the unit that it names.
    pub(super) fn time_title(&self, facts: AxisFacts) -> (String, &'static str) {
        let latest = self.samples_shown().end;
        let units = self.units_at(latest);
        let (unit, has_clock) = (units.time_unit(latest), units.clock().is_some());
        let quantity = match (has_clock, facts.is_utc) {
            (true, true) => "Time, UTC",
            (true, false) => "Time of day",
            (false, _) => "Time",
        };
        (format!("{quantity} ({unit})"), unit)
    }
}

/// `angle` is clockwise, about the text's `middle`.
fn title(painter: &Painter, middle: Pos2, angle: f32, text: String) {
    let job = LayoutJob::simple_singleline(text, FontId::proportional(13.5), TEXT.get());
    let galley = painter.layout_job(LayoutJob { halign: Align::Center, ..job });
    let up = Vec2::angled(angle).rot90() * galley.size().y / 2.0;
    painter.add(TextShape::new(middle + up, galley, TEXT.get()).with_angle(angle));
}
