//! The receivers on the plots: passbands, and the channels of a range that speak.

use egui::{Align2, Color32, Painter, Rangef, Rect, Stroke, pos2, vec2};

use crate::dsp::demod::ReceiverStatus;
use crate::playback::ReceiverStrip;
use crate::widgets::labels::center_text;
use crate::widgets::plot::{Plot, PlotPainter, one_line};
use crate::widgets::theme::{CLIP, DIM, GOOD, Ink, TEXT};

/// In points: the ruler of a range along the spectrum's top, and the least room for a channel's own mark on it.
const RULER_HEIGHT: f32 = 7.0;
const LEAST_PITCH: f32 = 4.0;
/// How far below the top the names stand.
const NAME_DROP: f32 = 11.0;

/// Green while it is heard.
pub fn colour(strip: &ReceiverStrip, statuses: &[ReceiverStatus]) -> Ink {
    match (strip.is_muted, statuses.iter().any(|status| status.is_open)) {
        (true, _) => DIM,
        (_, true) => GOOD,
        _ => TEXT,
    }
}

/// `taken` holds the places of the names that have been drawn, which later ones keep off.
pub fn draw(
    painter: &Painter,
    plot: &Plot<'_>,
    strip: &ReceiverStrip,
    statuses: &[ReceiverStatus],
    is_chosen: bool,
    taken: &mut Vec<Rect>,
) {
    let (pane, on_spectrum, colour) = (plot.layout.spectrum, plot.on_spectrum(painter), colour(strip, statuses));
    let (columns, strength) = (visible(plot.x_range(strip.band())), if is_chosen { 1.0 } else { 0.55 });
    if !columns.intersects(pane.x_range()) {
        return;
    }
    let mut name = |x: f32, text: &dyn Fn() -> String, colour: Ink| {
        let corner = pos2(x.max(pane.left()) + 3.0, pane.top() + NAME_DROP);
        let room = Align2::LEFT_TOP.anchor_size(corner, on_spectrum.room_for(vec2(90.0, 15.0)));
        if room.intersects(pane) && !taken.iter().any(|other| other.intersects(room)) {
            taken.push(on_spectrum.tag(corner, Align2::LEFT_TOP, text(), colour));
        }
    };
    if strip.step.is_some() {
        draw_ruler(&on_spectrum, plot, strip, TEXT.gamma_multiply(0.5 * strength));
        let mut drawn_until = f32::NEG_INFINITY;
        for channel in (0..statuses.len()).filter(|&index| statuses[index].is_open).map(|index| strip.channel(index)) {
            // Channels that share a pixel are drawn once, so the cost is bounded by the pane's width.
            let lit = visible(plot.x_range(channel.band()));
            if lit.max > drawn_until + 1.0 && lit.intersects(pane.x_range()) {
                let lit = Rangef::new(lit.min.max(drawn_until), lit.max);
                on_spectrum.rect_filled(Rect::from_x_y_ranges(lit, pane.y_range()), 0.0, colour.gamma_multiply(0.28));
                on_spectrum.rect_filled(Rect::from_x_y_ranges(lit, ruler_rows(pane)), 0.0, colour);
                name(lit.max, &|| center_text(channel.frequency), colour);
                drawn_until = lit.max;
            }
        }
    } else {
        let (x, edge) = (plot.x_of(strip.settings.frequency), Stroke::new(1.0, colour.gamma_multiply(0.5 * strength)));
        on_spectrum.rect_filled(
            Rect::from_x_y_ranges(columns, pane.y_range()),
            0.0,
            colour.gamma_multiply(0.14 * strength),
        );
        on_spectrum.vline(x, pane.y_range(), Stroke::new(1.0, colour.gamma_multiply(strength)));
        let (waterfall, on_waterfall) = (plot.layout.waterfall, plot.on_waterfall(painter));
        for side in [columns.min, columns.max] {
            on_spectrum.vline(side, pane.y_range(), edge);
        }
        // Lines down the waterfall would hide a narrow signal.
        let cap = Rect::from_x_y_ranges(columns, waterfall.top()..=waterfall.top() + 3.0);
        on_waterfall.rect_filled(cap, 0.0, colour.on_waterfall().gamma_multiply(strength));
        let station = statuses.first().and_then(|status| status.station.as_deref());
        name(
            columns.max,
            &|| station.map_or(strip.settings.mode.label().into(), |name| one_line(name.trim(), 16)),
            colour,
        );
    }
    if strip.recording.is_some() {
        on_spectrum.circle_filled(pos2(pane.x_range().clamp(columns.center()), pane.top() + 18.0), 4.0, CLIP);
    }
}

fn ruler_rows(pane: Rect) -> Rangef {
    Rangef::new(pane.top(), pane.top() + RULER_HEIGHT)
}

/// A mark for each channel in view, or one bar where they are too close for that.
fn draw_ruler(painter: &PlotPainter, plot: &Plot<'_>, strip: &ReceiverStrip, colour: Color32) {
    let (pane, view, step) = (plot.layout.spectrum, plot.legend.axis.band, strip.step.unwrap_or(1.0));
    let mark = |columns| painter.rect_filled(Rect::from_x_y_ranges(columns, ruler_rows(pane)), 0.0, colour);
    if view.width() / step > f64::from(pane.width() / LEAST_PITCH) {
        mark(visible(plot.x_range(strip.band())));
        return;
    }
    let index_at = |frequency: f64| ((frequency - strip.settings.frequency) / step) as usize;
    for index in index_at(view.low)..(index_at(view.high) + 2).min(strip.count) {
        mark(visible(plot.x_range(strip.channel(index).band()).expand(-0.75)));
    }
}

/// At least two points wide.
pub fn visible(columns: Rangef) -> Rangef {
    columns.expand((2.0 - columns.span()).max(0.0) / 2.0)
}
