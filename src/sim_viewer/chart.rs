//! The energy spectrum, on logarithmic axes.

use egui::{Align2, Painter, Pos2, Rect, Shape, Stroke, pos2, vec2};

use crate::render::PANE_BACKGROUND;
use crate::widgets::{axes, theme};

const DECADES: i32 = 10;

/// `points` are wavenumbers, rising from 1, each with its energy.
pub fn energy_spectrum(painter: &Painter, area: Rect, points: &[[f64; 2]]) {
    let pane = Rect::from_min_max(area.min + vec2(44.0, 0.0), area.max - vec2(0.0, 20.0));
    let (Some(&[highest, _]), Some(&[peak_k, peak])) =
        (points.last(), points.iter().max_by(|a, b| a[1].total_cmp(&b[1])))
    else {
        return;
    };
    if !(pane.is_positive() && peak.is_finite()) {
        return;
    }
    let top = peak.max(1e-20).log10().ceil() as i32;
    let place = |k: f64, energy: f64| -> Pos2 {
        let down = (f64::from(top) - energy.max(1e-45).log10()) / f64::from(DECADES);
        pane.lerp_inside(vec2((k.ln() / highest.ln()) as f32, down as f32))
    };
    painter.rect_filled(pane, 0.0, theme::rgb(PANE_BACKGROUND));
    for power in (top - DECADES..=top).step_by(2) {
        let y = place(1.0, 10_f64.powi(power)).y;
        painter.hline(pane.x_range(), y, Stroke::new(1.0, theme::GRID));
        axes::label(painter, pos2(pane.left() - 6.0, y), Align2::RIGHT_CENTER, format!("1e{power}"));
    }
    for k in
        (0..5).flat_map(|decade| [1, 3].map(|factor| factor * 10_u32.pow(decade))).filter(|&k| f64::from(k) < highest)
    {
        let x = place(k.into(), 1.0).x;
        painter.vline(x, pane.y_range(), Stroke::new(1.0, theme::GRID));
        axes::label(painter, pos2(x, pane.bottom() + 11.0), Align2::CENTER_CENTER, k);
    }

    let inside = painter.with_clip_rect(pane);
    // The slope of the enstrophy cascade, to compare with.
    let guide = |k: f64| place(k, 3.0 * peak * (k / peak_k).powi(-3));
    inside.add(Shape::dashed_line(&[guide(peak_k), guide(highest)], Stroke::new(1.0, theme::DIM), 5.0, 4.0));
    axes::label(&inside, guide((peak_k * highest).sqrt()) + vec2(6.0, -4.0), Align2::LEFT_BOTTOM, "slope -3");
    inside.line(points.iter().map(|&[k, energy]| place(k, energy)).collect(), Stroke::new(1.6, theme::ACCENT));
    axes::outline(painter, pane);
}
