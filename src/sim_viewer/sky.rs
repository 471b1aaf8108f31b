//! What is drawn over a galaxy's particles: axes, a colour key and a readout. The mouse moves the camera.

use egui::{Align2, Color32, CursorIcon, Painter, Pos2, Rect, Role, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::panes;
use crate::dsp::units::significant;
use crate::render::{Camera, SkyLook, star_colour};
use crate::sims::{Census, Values};
use crate::widgets::{theme, ticks};

/// The sky is dark in any theme, so these are its own.
const FAINT: Color32 = Color32::from_rgba_premultiplied(22, 26, 36, 30);
const LETTERING: Color32 = Color32::from_rgb(128, 138, 160);
const DARK_MATTER: Color32 = Color32::from_rgb(84, 64, 160);
/// The one preset that has no dark matter.
const CLUSTER: usize = 2;
const DEGREES_A_POINT: f64 = 0.35;
const KEY_STEPS: usize = 32;

pub fn show(ui: &Ui, pane: Rect, time: f64, census: &Census, values: &mut Values) {
    let response = ui.interact(pane, ui.scope_id().with("sky"), Sense::drag()).on_hover_cursor(CursorIcon::Grab);
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Particles"));
    if response.dragged() {
        let [across, down] = <[f32; 2]>::from(response.drag_delta()).map(|points| f64::from(points) * DEGREES_A_POINT);
        values.set("azimuth", (values["azimuth"] - across + 180.0).rem_euclid(360.0) - 180.0);
        values.set("elevation", (values["elevation"] + down).clamp(-90.0, 90.0));
    }
    let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta.y / 300.0).exp());
    if response.hovered() && factor != 1.0 {
        values.set("zoom", (values["zoom"] * f64::from(factor)).clamp(0.05, 100.0));
    }

    let (camera, half_box, painter) = (SkyLook::of(values).camera, values["box"] / 2.0, ui.painter_at(pane));
    draw_axes(&painter, pane, &camera, half_box);
    draw_key(&painter, pane, census.deepest_potential, values.preset.is_some_and(|preset| preset != CLUSTER));
    let place = |pointer: Pos2| (2.0 * (pointer - pane.center()) / pane.size() * vec2(1.0, -1.0)).into();
    if let Some(point) = response.hover_pos().and_then(|pointer| camera.on_floor(place(pointer))) {
        let [x, y] = point.map(|part| significant(f64::from(part) * half_box, 3));
        write(&painter, pane.left_top() + vec2(10.0, 8.0), Align2::LEFT_TOP, format!("x {x}   y {y}   z 0"));
    }
    let mut detail = format!("t = {}  ·  energy {}", significant(time, 3), significant(census.energy(), 4));
    if census.first_energy != 0.0 {
        detail += &format!(", {:+.2}%", 100.0 * (census.energy() - census.first_energy) / census.first_energy.abs());
    }
    panes::frame(ui.painter(), pane, &format!("{} particles", census.count), &detail);
}

fn write(painter: &Painter, at: Pos2, anchor: Align2, text: impl ToString) {
    painter.text(at, anchor, text, theme::axis_font(), LETTERING);
}

/// The box's square in the plane z = 0, and the three axes. They leave the middle clear.
fn draw_axes(painter: &Painter, pane: Rect, camera: &Camera, half_box: f64) {
    let seen = |point| camera.project(point).map(|[x, y]| pane.center() + vec2(x, -y) * pane.size() / 2.0);
    let line = |from, to| {
        if let Some((from, to)) = seen(from).zip(seen(to)) {
            painter.line_segment([from, to], Stroke::new(1.0, FAINT));
        }
    };
    for side in [-1.0, 1.0] {
        line([side, -1.0, 0.0], [side, 1.0, 0.0]);
        line([-1.0, side, 0.0], [1.0, side, 0.0]);
    }
    let reach = (0.85 / f64::from(camera.zoom)).min(1.0);
    let marks = ticks::multiples(0.45 * reach * half_box, reach * half_box, ticks::round_step(reach * half_box / 4.0));
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let along =
            |length: f64| std::array::from_fn(|part| if part == axis { (length / half_box) as f32 } else { 0.0 });
        // An axis that points at the eye has no room for its labels.
        if seen(along(reach * half_box)).is_none_or(|end| end.distance(pane.center()) < 0.12 * pane.width()) {
            continue;
        }
        line(along(0.4 * reach * half_box), along(half_box));
        for (index, &mark) in marks.iter().enumerate() {
            let Some(at) = seen(along(mark)) else { continue };
            painter.circle_filled(at, 1.2, LETTERING);
            let number = significant(mark, 3);
            let text = if index + 1 == marks.len() { format!("{name} = {number}") } else { number };
            write(painter, at + vec2(-3.0, 4.0), Align2::RIGHT_TOP, text);
        }
    }
}

fn draw_key(painter: &Painter, pane: Rect, deepest: f64, has_dark_matter: bool) {
    let bar = Rect::from_min_size(pane.left_bottom() + vec2(12.0, -30.0), vec2(130.0, 6.0));
    let ground = bar.expand2(vec2(6.0, 20.0)).with_max_x(bar.right() + if has_dark_matter { 100.0 } else { 6.0 });
    painter.rect_filled(ground, 4.0, Color32::from_black_alpha(200));
    for step in 0..KEY_STEPS {
        let [from, to] = [step, step + 1].map(|edge| bar.left() + bar.width() * edge as f32 / KEY_STEPS as f32);
        let colour = theme::rgb(star_colour((step as f64 + 0.5) / KEY_STEPS as f64));
        painter.rect_filled(Rect::from_x_y_ranges(from..=to, bar.y_range()), 0.0, colour);
    }
    write(painter, bar.left_top() - vec2(0.0, 3.0), Align2::LEFT_BOTTOM, "potential");
    write(painter, pos2(bar.left(), bar.bottom() + 3.0), Align2::LEFT_TOP, "0");
    write(painter, pos2(bar.right(), bar.bottom() + 3.0), Align2::RIGHT_TOP, significant(deepest, 2));
    if has_dark_matter {
        let swatch = Rect::from_min_size(bar.right_top() + vec2(18.0, 0.0), vec2(14.0, bar.height()));
        painter.rect_filled(swatch, 0.0, DARK_MATTER);
        write(painter, swatch.left_top() - vec2(0.0, 3.0), Align2::LEFT_BOTTOM, "dark matter");
    }
}
