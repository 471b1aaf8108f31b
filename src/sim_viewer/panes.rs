//! Where a simulation's pictures go, their captions, and the mouse on them.

use egui::emath::GuiRounding;
use egui::{
    Align2, Color32, CursorIcon, FontId, Painter, PointerButton, Pos2, Rect, Role, Sense, Stroke as Line, Ui, Vec2,
    WidgetInfo, pos2, vec2,
};

use super::legend::{BELOW, KEYS, LEFT, RIGHT};
use crate::sims::{Pane, Phase, Stroke};
use crate::widgets::{axes, theme};

const GAP: f32 = 14.0;
pub const CAPTION: f32 = 22.0;
const PROBE_RADIUS: f32 = 7.0;

pub struct SimLayout {
    pub panes: Vec<(Pane, Rect)>,
    /// For the probe's spectrum, or the energy spectrum.
    pub chart: Option<Rect>,
}

impl SimLayout {
    /// The first pane is large. The rest, and the chart, share a column beside it.
    pub fn new(area: Rect, size: [usize; 2], panes: &[Pane], has_chart: bool, pixels_per_point: f32) -> Self {
        let (area, shape) = (area.shrink2(vec2(GAP / 2.0, GAP)), vec2(size[0] as f32, size[1] as f32));
        // The particles have their axes and their key inside them.
        let margins = |pane: Pane| match pane {
            Pane::Particles => [vec2(GAP / 2.0, CAPTION), Vec2::ZERO],
            _ => [vec2(LEFT, CAPTION), vec2(RIGHT, BELOW + KEYS)],
        };
        let fit = |pane: Pane, room: Rect| {
            let room = Rect::from_min_max(room.min + margins(pane)[0], room.max - margins(pane)[1]);
            let extent = (shape * (room.size() / shape).min_elem()).max(Vec2::splat(2.0));
            Align2::CENTER_TOP.align_size_within_rect(extent, room).round_to_pixels(pixels_per_point)
        };
        let (large, beside) = (panes[0], panes.len() - 1 + usize::from(has_chart));
        if beside == 0 {
            return Self { panes: vec![(large, fit(large, area))], chart: None };
        }
        let widest = fit(large, area.with_max_x(area.left() + 0.64 * area.width())).width();
        let width = (widest + margins(large)[0].x + margins(large)[1].x).max(0.4 * area.width());
        let mut column = area.with_min_x(area.left() + width);
        let mut placed = vec![(large, fit(large, area.with_max_x(area.left() + width)))];
        for &pane in &panes[1..] {
            let share = if has_chart { 0.48 } else { 1.0 / (panes.len() - placed.len()) as f32 };
            let rect = fit(pane, column.with_max_y(column.top() + share * column.height()));
            column.min.y = rect.bottom() + margins(pane)[1].y + GAP / 2.0;
            placed.push((pane, rect));
        }
        // No taller than the large pane, unless that would squeeze it.
        let bottom = (placed[0].1.bottom() + BELOW).max(column.top() + 300.0).min(column.bottom());
        Self { panes: placed, chart: has_chart.then(|| column.with_max_y(bottom)) }
    }

    pub fn rect_of(&self, pane: Pane) -> Option<Rect> {
        self.panes.iter().find(|(other, _)| *other == pane).map(|(_, rect)| *rect)
    }
}

/// Writes `title` above `pane`, and `detail` at the other end if there is room.
fn caption(painter: &Painter, pane: Rect, title: &str, detail: &str) {
    let font = FontId::proportional(12.5);
    let written =
        painter.text(pane.left_top() - vec2(0.0, 5.0), Align2::LEFT_BOTTOM, title, font.clone(), theme::TEXT.get());
    if written.width() + detail.len() as f32 * 6.5 < pane.width() {
        painter.text(pane.right_top() - vec2(0.0, 5.0), Align2::RIGHT_BOTTOM, detail, font, theme::DIM.get());
    }
}

pub fn frame(painter: &Painter, pane: Rect, title: &str, detail: &str) {
    caption(painter, pane, title, detail);
    axes::outline(painter, pane);
}

/// Where the pointer is, if it is on `pane` and no menu or dialog is in the way.
pub fn pointer_in(ui: &Ui, pane: Rect) -> Option<Pos2> {
    ui.ctx().pointer_hover_pos().filter(|_| ui.rect_contains_pointer(pane))
}

/// Draws the probe at `place` in `pane`, and lets it be dragged. Call it after `follow_mouse`, to lie on top.
pub fn probe_handle(ui: &Ui, pane: Rect, place: &mut [f64; 2]) {
    let centre = pane.lerp_inside(vec2(place[0] as f32, place[1] as f32));
    let area = Rect::from_center_size(centre, Vec2::splat(3.0 * PROBE_RADIUS));
    let response = ui.interact(area, ui.scope_id().with("probe"), Sense::drag()).on_hover_cursor(CursorIcon::Grab);
    response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Probe"));
    if let Some(pointer) = response.interact_pointer_pos().filter(|_| response.dragged()) {
        *place = place_in(pane, pointer).map(f64::from);
    }
    let painter = ui.painter_at(pane);
    painter.circle_stroke(centre, PROBE_RADIUS, Line::new(4.0, Color32::from_black_alpha(160)));
    painter.circle_stroke(centre, PROBE_RADIUS, Line::new(1.8, theme::WARNING.on_waterfall()));
    painter.circle_filled(centre, 1.5, theme::WARNING.on_waterfall());
}

pub fn place_in(pane: Rect, pointer: Pos2) -> [f32; 2] {
    pos2((pointer.x - pane.left()) / pane.width(), (pointer.y - pane.top()) / pane.height())
        .clamp(Pos2::ZERO, pos2(1.0, 1.0))
        .into()
}

/// What the mouse did on `pane` in this frame. `last` remembers a drag from one frame to the next.
pub fn follow_mouse(ui: &Ui, pane: Rect, tool: usize, last: &mut Option<Stroke>) -> Vec<Stroke> {
    let response = ui
        .interact(pane, ui.scope_id().with("drawing"), Sense::click_and_drag())
        .on_hover_cursor(CursorIcon::Crosshair);
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Drawing area"));
    let is_down = response.is_pointer_button_down_on();
    let place = response.interact_pointer_pos().map(|pointer| place_in(pane, pointer));
    let mut strokes = Vec::new();
    // A quick click is down and up within one frame.
    if let (None, Some(place)) =
        (&last, place.filter(|_| is_down || response.clicked() || response.secondary_clicked()))
    {
        let secondary =
            response.secondary_clicked() || ui.input(|input| input.pointer.button_down(PointerButton::Secondary));
        let origin = ui.input(|input| input.pointer.press_origin()).map_or(place, |pointer| place_in(pane, pointer));
        strokes.push(*last.insert(Stroke { tool, secondary, phase: Phase::Pressed, origin, from: origin, to: origin }));
    }
    if let Some(stroke) = last {
        if let Some(to) = place.filter(|&to| to != stroke.to) {
            *stroke = Stroke { phase: Phase::Moved, from: stroke.to, to, ..*stroke };
            strokes.push(*stroke);
        }
        if !is_down {
            strokes.push(Stroke { phase: Phase::Released, from: stroke.to, ..*stroke });
            *last = None;
        }
    }
    strokes
}
