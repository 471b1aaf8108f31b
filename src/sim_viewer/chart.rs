//! The chart beside a field: the energy spectrum, the slits' pattern, or the share that has tunnelled.

use std::f64::consts::TAU;

use egui::{Align2, Painter, Pos2, Rect, Shape, Stroke, Ui, pos2, vec2};

use super::{legend, panes};
use crate::dsp::units::significant;
use crate::sims::{Axis, Chart, ChartKind};
use crate::widgets::names::name_area;
use crate::widgets::{axes, theme};

const DECADES: i32 = 10;

pub fn show(ui: &Ui, area: Rect, chart: &Chart, has_readout: bool) {
    let pane = Rect::from_min_max(
        area.min + vec2(legend::LEFT, panes::CAPTION),
        area.max - vec2(legend::RIGHT, legend::BELOW),
    );
    let (Some(&[last, share]), true) = (chart.points.last(), pane.is_positive()) else { return };
    let (painter, percent) = (ui.painter(), |share: f64| format!("{:.1}%", (1000.0 * share).round() / 10.0 + 0.0));
    painter.rect_filled(pane, 0.0, ui.visuals().extreme_bg_color);
    if !chart.points.as_flattened().iter().all(|number| number.is_finite()) {
        return panes::frame(painter, pane, "No chart, as the run has blown up", "");
    }
    let theory = chart.theory.as_ref().map_err(|reason| format!("no theory: {reason}"));
    let (title, notes, places) = match chart.kind {
        ChartKind::Energy => ("Energy spectrum".into(), Vec::new(), energy_spectrum(painter, pane, &chart.points)),
        ChartKind::Pattern { x } => {
            let highest = chart.points.iter().map(|point| point[1]).chain(theory.iter().copied().flatten().copied());
            let ends = [[chart.points[0][0], last], [1.3 * highest.fold(0.01, f64::max), 0.0]];
            let note = theory.map_or_else(|reason| reason, |_| "dashed: theory".into());
            (format!("Pattern at x = {}", significant(x, 2)), vec![note], linear(painter, pane, chart, ends))
        }
        ChartKind::Passed { before, .. } => {
            let lowest = chart.points.iter().map(|point| point[1]).fold(0.0, f64::min);
            let ends = [[0.0, last.max(1e-9)], [1.0, if lowest < -0.01 { -1.0 } else { 0.0 }]];
            let note = theory.map_or_else(|reason| reason, |share| format!("dashed: theory, {}", percent(share[0])));
            let notes = [note].into_iter().chain(before.map(|share| format!("last packet: {}", percent(share))));
            (format!("Share passed: {}", percent(share)), notes.collect(), linear(painter, pane, chart, ends))
        }
    };
    painter.with_clip_rect(pane).line(places.clone(), Stroke::new(1.6, theme::ACCENT));
    for (index, note) in notes.iter().enumerate() {
        let corner = pane.left_top() + vec2(6.0, 4.0 + 14.0 * index as f32);
        axes::label(&painter.with_clip_rect(pane), corner, Align2::LEFT_TOP, note);
        name_area(ui, Rect::from_min_size(corner, vec2(axes::label_width(note), 14.0)), note);
    }
    panes::frame(painter, pane, &title, "");
    name_area(ui, pane, &title);

    let Some(pointer) = panes::pointer_in(ui, pane).filter(|_| has_readout) else { return };
    let distance = |index: &usize| (places[*index].x - pointer.x).abs();
    if let Some(index) = (0..places.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))) {
        painter.with_clip_rect(pane).circle_filled(places[index], 3.0, theme::ACCENT);
        let values = chart.points[index].into_iter().chain(chart.theory.iter().map(|theory| theory[index]));
        let names = chart.headings().into_iter().map(String::from);
        legend::readout(ui, pointer, ui.max_rect(), &names.zip(values).collect());
    }
}

/// Marks the line on the wave function at which `chart` counts what passes.
pub fn mark_detector(ui: &Ui, field: Rect, across: &Axis, chart: &Chart) {
    let (x, [top, bottom]) = match (chart.kind, &chart.points[..]) {
        (ChartKind::Pattern { x }, [[first, _], .., [last, _]]) => (x, [first / TAU, last / TAU]),
        (ChartKind::Passed { x, .. }, _) => (x, [0.0, 1.0]),
        _ => return,
    };
    let ends = [top, bottom].map(|down| field.lerp_inside(vec2(across.share_of(x) as f32, down as f32)));
    ui.painter().add(Shape::dashed_line(&ends, Stroke::new(1.0, theme::ACCENT.on_waterfall()), 3.0, 5.0));
}

/// Draws the axes and theory's line, and returns where the points go.
fn linear(painter: &Painter, pane: Rect, chart: &Chart, [across, down]: [[f64; 2]; 2]) -> Vec<Pos2> {
    let axes = [Axis { name: &chart.headings()[0][..1], ends: across }, Axis { name: "", ends: down }];
    let place = |x: f64, y: f64| pane.lerp_inside(vec2(axes[0].share_of(x) as f32, axes[1].share_of(y) as f32));
    for (share, _) in legend::marks(&axes[1], pane.height(), false) {
        painter.hline(pane.x_range(), pane.top() + share * pane.height(), Stroke::new(1.0, theme::GRID));
    }
    legend::draw_axes(painter, pane, &axes);
    if let Ok(theory) = &chart.theory {
        let line: Vec<_> = chart.points.iter().zip(theory).map(|(&[x, _], &y)| place(x, y)).collect();
        let stroke = Stroke::new(2.4, painter.ctx().global_style().visuals.warn_fg_color);
        if line.iter().all(|point| point.is_finite()) {
            painter.with_clip_rect(pane).add(Shape::dashed_line(&line, stroke, 4.0, 4.0));
        }
    }
    chart.points.iter().map(|&[x, y]| place(x, y)).collect()
}

/// Draws logarithmic axes, and returns where `points` go. They are wavenumbers, rising from 1, each with its energy.
fn energy_spectrum(painter: &Painter, pane: Rect, points: &[[f64; 2]]) -> Vec<Pos2> {
    let strongest = points.iter().max_by(|a, b| a[1].total_cmp(&b[1]));
    let (Some(&[highest, _]), Some(&[peak_k, peak])) = (points.last(), strongest) else { return Vec::new() };
    let top = peak.max(1e-20).log10().ceil() as i32;
    let place = |k: f64, energy: f64| -> Pos2 {
        let down = (f64::from(top) - energy.max(1e-45).log10()) / f64::from(DECADES);
        pane.lerp_inside(vec2((k.ln() / highest.ln()) as f32, down as f32))
    };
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
        axes::bottom_tick(painter, pane, x, k.to_string());
    }
    legend::draw_axes(painter, pane, &["k", "E"].map(|name| Axis { name, ends: [0.0; 2] }));

    let inside = painter.with_clip_rect(pane);
    // The slope of the enstrophy cascade, to compare with.
    let guide = |k: f64| place(k, 3.0 * peak * (k / peak_k).powi(-3));
    inside.add(Shape::dashed_line(&[guide(peak_k), guide(highest)], Stroke::new(1.0, theme::DIM), 5.0, 4.0));
    axes::label(&inside, guide((peak_k * highest).sqrt()) + vec2(6.0, -4.0), Align2::LEFT_BOTTOM, "slope -3");
    points.iter().map(|&[k, energy]| place(k, energy)).collect()
}
