//! The user's own tools on the plot: markers, cursors, the mask, the reference, bands and the selection.

use std::ops::Range;

use egui::{Align2, Painter, Rect, Shape, Stroke, StrokeKind, pos2, vec2};

use super::Plot;
use super::marks::tag;
use crate::dsp::axis::{Band, FrequencyAxis};
use crate::dsp::level::{Levels, Unit};
use crate::dsp::mask::Mask;
use crate::dsp::measure::{Peak, Spectrum};
use crate::dsp::spans::Centers;
use crate::dsp::units::{duration_text, with_prefix};
use crate::spectrum::{Detector, Trace};
use crate::ui::theme::{self, ACCENT, GOOD, TEXT};

/// Pairs of lines, to read the distance between.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursors {
    /// In absolute hertz.
    pub frequency: Option<[f64; 2]>,
    /// In samples.
    pub time: Option<[f64; 2]>,
}

impl Plot<'_> {
    fn on_spectrum(&self, painter: &Painter) -> Painter {
        painter.with_clip_rect(self.layout.spectrum)
    }

    /// `reading` is already weighted.
    pub fn draw_marker(&self, painter: &Painter, number: usize, reading: Peak, text: Option<String>) {
        let (pane, painter) = (self.layout.spectrum, &self.on_spectrum(painter));
        let level = self.look.levels.level(reading.power, self.legend.noise_bandwidth);
        let tip =
            pos2(self.x_of(reading.frequency), self.y_of_level(level).min(pane.bottom()).max(pane.top() + 12.0) - 2.0);
        if !pane.x_range().contains(tip.x) {
            return;
        }
        let colour = if text.is_some() { GOOD } else { TEXT };
        let corners = vec![tip, tip + vec2(-5.0, -9.0), tip + vec2(5.0, -9.0)];
        painter.add(Shape::convex_polygon(corners, colour, Stroke::new(1.0, theme::BACKGROUND)));
        let text = text.map_or(number.to_string(), |text| format!("{number}   {text}"));
        let has_room = pane.right() - tip.x > 7.0 * text.len() as f32;
        let (side, anchor) = if has_room { (8.0, Align2::LEFT_CENTER) } else { (-8.0, Align2::RIGHT_CENTER) };
        tag(painter, tip + vec2(side, -2.0), anchor, text, colour);
    }

    pub fn draw_cursors(&self, painter: &Painter, cursors: &Cursors) {
        let (spectrum, waterfall, stroke) =
            (self.layout.spectrum, self.layout.waterfall, Stroke::new(1.0, theme::CURSOR));
        if let Some(pair) = cursors.frequency {
            let [left, right] = [pair[0].min(pair[1]), pair[0].max(pair[1])].map(|frequency| self.x_of(frequency));
            for (pane, x) in [spectrum, waterfall].into_iter().flat_map(|pane| [(pane, left), (pane, right)]) {
                painter.with_clip_rect(pane).add(Shape::dashed_line(
                    &[pos2(x, pane.top()), pos2(x, pane.bottom())],
                    stroke,
                    6.0,
                    3.0,
                ));
            }
            let text = format!(
                "Δf {}",
                self.units.frequency((pair[1] - pair[0]).abs(), self.resolution_at(left.max(spectrum.left())))
            );
            let place = pos2(spectrum.x_range().clamp(f32::midpoint(left, right)), spectrum.bottom() - 4.0);
            tag(&self.on_spectrum(painter), place, Align2::CENTER_BOTTOM, text, theme::CURSOR);
        }
        if let Some(pair) = cursors.time {
            let (painter, rows) = (&painter.with_clip_rect(waterfall), pair.map(|sample| self.y_of(sample)));
            for y in rows {
                painter.add(Shape::dashed_line(
                    &[pos2(waterfall.left(), y), pos2(waterfall.right(), y)],
                    stroke,
                    6.0,
                    3.0,
                ));
            }
            let samples = (pair[1] - pair[0]).abs();
            let text = match self.units.rate.filter(|_| samples > 0.0) {
                Some(rate) => {
                    format!("Δt {}    1/Δt {}", duration_text(samples / rate), with_prefix(rate / samples, "Hz", 4))
                }
                None => format!("Δt {samples:.0} samples"),
            };
            let place = pos2(
                waterfall.left() + 6.0,
                f32::midpoint(rows[0], rows[1]).min(waterfall.bottom() - 10.0).max(waterfall.top() + 10.0),
            );
            tag(painter, place, Align2::LEFT_CENTER, text, theme::CURSOR);
        }
    }

    /// Shades what would set it off.
    pub fn draw_mask(&self, painter: &Painter, mask: &Mask) {
        let (pane, painter) = (self.layout.spectrum, self.on_spectrum(painter));
        let point = |step: usize| {
            let x = pane.left() + 2.0 * step as f32;
            let frequency = self.frequency_at(x);
            Some(pos2(x, self.y_of_level(mask.level_at(frequency)? + self.offset_at(frequency))))
        };
        let points: Vec<_> = (0..=pane.width() as usize / 2).filter_map(point).collect();
        let mut shade = egui::Mesh::default();
        for point in &points {
            shade.add_colored_rect(
                Rect::from_x_y_ranges(point.x - 1.0..=point.x + 1.0, pane.top()..=point.y.max(pane.top())),
                theme::HIT.gamma_multiply(0.1),
            );
        }
        painter.add(shade);
        painter.line(points, Stroke::new(1.3, theme::HIT));
    }

    /// A stored `trace`, folded as the live one is. It may have other bins, and its powers are not yet weighted.
    pub fn draw_reference(
        &self,
        painter: &Painter,
        trace: Trace,
        reference: &Spectrum<'_>,
        noise_bandwidth: f64,
        levels: Levels,
        cache: &mut Option<((FrequencyAxis, Detector), Vec<f64>)>,
    ) {
        let (pane, axis) = (self.layout.spectrum, self.legend.axis);
        let width = self.layout.panes(0).spectrum.size[0];
        let fold = |span| trace.fold(self.legend.detector, axis.scale).of(reference.powers, span);
        let folding = (axis, self.legend.detector);
        cache.take_if(|(of, powers)| *of != folding || powers.len() != width);
        let (_, powers) = cache
            .get_or_insert_with(|| (folding, reference.bins.pixel_spans(&axis, width).into_iter().map(fold).collect()));
        let points = powers.iter().enumerate().filter_map(|(column, power)| {
            let x = pane.left() + (column as f32 + 0.5) / self.layout.pixels_per_point;
            let frequency =
                Some(self.frequency_at(x)).filter(|&frequency| reference.bins.span().contains(frequency))?;
            Some(pos2(x, self.y_of_level(levels.level(power * levels.weighting.gain(frequency), noise_bandwidth))))
        });
        self.on_spectrum(painter).line(points.collect(), Stroke::new(1.0, theme::REFERENCE));
    }

    /// Each band's whole power, which is never per hertz.
    pub fn draw_bands(&self, painter: &Painter, bands: &[(Band, f64)]) {
        let (pane, painter) = (self.layout.spectrum, self.on_spectrum(painter));
        for &(band, power) in bands {
            let top = self.y_of_level(self.look.levels.total().level(power, 1.0));
            let bar = Rect::from_x_y_ranges(self.x_range(band).shrink(0.5), top..=pane.bottom().max(top));
            painter.rect_filled(bar, 0.0, theme::BANDS.gamma_multiply(0.2));
            painter.hline(bar.x_range(), top, Stroke::new(2.0, theme::BANDS));
        }
        if self.look.levels.unit == Unit::DbfsPerHz && !bands.is_empty() {
            let text = format!("Bands in {}", self.look.levels.total().label());
            tag(&painter, pane.left_top() + vec2(4.0, 4.0), Align2::LEFT_TOP, text, theme::BANDS);
        }
    }

    pub fn draw_selection(&self, painter: &Painter, band: Band, samples: Option<&Range<u64>>) {
        let shade = ACCENT.gamma_multiply(0.12);
        self.on_spectrum(painter).rect_filled(
            Rect::from_x_y_ranges(self.x_range(band), self.layout.spectrum.y_range()),
            0.0,
            shade,
        );
        if let Some(samples) = samples {
            let (painter, area) = (painter.with_clip_rect(self.layout.waterfall), self.box_of(samples, Some(band)));
            painter.rect(area, 0.0, shade, Stroke::new(1.5, ACCENT), StrokeKind::Outside);
        }
    }

    /// While the radio is being dragged: where its centre will be.
    pub fn draw_retune(&self, painter: &Painter, center: f64) {
        let (pane, x) = (self.layout.spectrum, self.x_of(center));
        painter.with_clip_rect(pane.union(self.layout.waterfall)).vline(
            x,
            pane.top()..=self.layout.waterfall.bottom(),
            Stroke::new(1.5, ACCENT),
        );
        let text = format!("Tune to {}", self.units.frequency(center, self.resolution_at(pane.center().x)));
        tag(
            &self.on_spectrum(painter),
            pos2(pane.x_range().clamp(x) + 6.0, pane.top() + 6.0),
            Align2::LEFT_TOP,
            text,
            ACCENT,
        );
    }
}
