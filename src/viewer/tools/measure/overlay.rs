//! What the Measure tool draws on the plots: markers, cursors and the band bars.

use egui::{Align2, Painter, Pos2, Rect, Stroke, pos2, vec2};

use crate::dsp::axis::Band;
use crate::dsp::level::Unit;
use crate::source::Segments;
use crate::widgets::plot::Plot;
use crate::widgets::theme::{self, GOOD, TEXT, Theme};

/// `y` is the height of its level. With no spectrum to stand on, it points at the waterfall's newest edge.
pub fn draw_marker(
    plot: &Plot<'_>,
    painter: &Painter,
    (number, is_lit): (usize, bool),
    frequency: f64,
    y: f32,
    text: Option<String>,
) {
    let (pane, y) = match plot.layout.shown.has_spectrum() {
        true => (plot.layout.spectrum, y),
        false => (plot.layout.history(), f32::NEG_INFINITY),
    };
    let painter = &plot.painter(painter).with_clip_rect(pane);
    let tip = pos2(plot.x_of(frequency), y.min(pane.bottom()).max(pane.top() + 12.0) - 2.0);
    if !pane.x_range().contains(tip.x) {
        return;
    }
    let tip = match plot.layout.surface.filter(|_| !plot.layout.shown.has_spectrum()) {
        Some(pane) => plot.on_surface(pane, [plot.layout.fraction_at(tip.x) as f32, 1.0, 0.0]),
        None => tip,
    };
    let colour = if is_lit { GOOD } else { TEXT };
    let corners = [tip, tip + vec2(-5.0, -9.0), tip + vec2(5.0, -9.0)];
    painter.triangle(corners, colour, Stroke::new(1.0, theme::BACKGROUND));
    let text = text.map_or(number.to_string(), |text| format!("{number}   {text}"));
    let has_room = pane.right() - tip.x > painter.room_for(vec2(7.0 * text.len() as f32, 24.0)).x;
    let (side, anchor) = if has_room { (8.0, Align2::LEFT_CENTER) } else { (-8.0, Align2::RIGHT_CENTER) };
    painter.tag(tip + vec2(side, -2.0), anchor, text, colour);
}

/// Pairs of lines, in absolute hertz and in samples, with the distance between.
pub fn draw_cursors(
    plot: &Plot<'_>,
    painter: &Painter,
    frequency: Option<[f64; 2]>,
    time: Option<[f64; 2]>,
    segments: &Segments,
) {
    let (spectrum, waterfall) = (plot.layout.spectrum, plot.layout.waterfall);
    let line = |pane: Rect, ends: [Pos2; 2]| {
        let (painter, mut colour) = (plot.painter(painter).with_clip_rect(pane), theme::CURSOR.get());
        // A light theme's waterfall is dark where it has rows and white where it has none, so the line has both shades.
        if pane == waterfall && Theme::current() == Theme::Light {
            painter.line(ends.into(), Stroke::new(1.0, colour));
            colour = theme::CURSOR.on_waterfall();
        }
        painter.dashed_line(ends, Stroke::new(1.0, colour));
    };
    if let Some(pair) = frequency {
        let [left, right] = [pair[0].min(pair[1]), pair[0].max(pair[1])].map(|frequency| plot.x_of(frequency));
        for (pane, x) in [spectrum, waterfall].into_iter().flat_map(|pane| [(pane, left), (pane, right)]) {
            line(pane, [pos2(x, pane.top()), pos2(x, pane.bottom())]);
        }
        let text = format!(
            "Δf {}",
            plot.units.frequency((pair[1] - pair[0]).abs(), plot.resolution_at(left.max(spectrum.left())))
        );
        let pane = if plot.layout.shown.has_spectrum() { spectrum } else { waterfall };
        let place = pos2(pane.x_range().clamp(f32::midpoint(left, right)), pane.bottom() - 4.0);
        plot.painter(painter).with_clip_rect(pane).tag(place, Align2::CENTER_BOTTOM, text, theme::CURSOR);
    }
    if let Some(pair) = time {
        let (painter, rows) = (plot.on_waterfall(painter), pair.map(|sample| plot.y_of(sample)));
        for y in rows {
            line(waterfall, [pos2(waterfall.left(), y), pos2(waterfall.right(), y)]);
        }
        let text = plot.units.difference(segments.elapsed(pair));
        let place = pos2(
            waterfall.left() + 6.0,
            f32::midpoint(rows[0], rows[1]).min(waterfall.bottom() - 10.0).max(waterfall.top() + 10.0),
        );
        // Strips carry the label themselves.
        if plot.layout.strips.is_none() {
            painter.tag(place, Align2::LEFT_CENTER, text, theme::CURSOR);
        }
    }
}

/// Shades the adjacent bands, and labels each with its ratio in decibels.
pub fn draw_adjacent(plot: &Plot<'_>, painter: &Painter, sides: [(Band, Option<f64>); 2]) {
    let (pane, painter) = (plot.layout.spectrum, plot.on_spectrum(painter));
    for (band, ratio) in sides {
        let area = Rect::from_x_y_ranges(plot.x_range(band), pane.y_range());
        painter.rect_filled(area, 0.0, theme::BANDS.gamma_multiply(0.14));
        if let Some(ratio) = ratio {
            painter.tag(area.center_top() + vec2(0.0, 4.0), Align2::CENTER_TOP, format!("{ratio:.1} dB"), TEXT);
        }
    }
}

/// Each band's whole power, which is never per hertz.
pub fn draw_bands(plot: &Plot<'_>, painter: &Painter, bands: &[(Band, f64)]) {
    let (pane, painter) = (plot.layout.spectrum, plot.on_spectrum(painter));
    for &(band, power) in bands {
        let top = plot.y_of_level(plot.look.levels.total().level(power, 1.0));
        let bar = Rect::from_x_y_ranges(plot.x_range(band).shrink(0.5), top..=pane.bottom().max(top));
        painter.rect_filled(bar, 0.0, theme::BANDS.gamma_multiply(0.2));
        painter.hline(bar.x_range(), top, Stroke::new(2.0, theme::BANDS));
    }
    if plot.look.levels.unit == Unit::DbfsPerHz && !bands.is_empty() {
        let text = format!("Bands in {}", plot.look.levels.total().label());
        painter.tag(pane.left_top() + vec2(4.0, 4.0), Align2::LEFT_TOP, text, theme::BANDS);
    }
}
