//! Drawing in a plot's coordinates. Shapes turn with the direction of time, and text stays upright.

use egui::{Align2, Color32, FontId, Mesh, Painter, Pos2, Rangef, Rect, Shape, Stroke, StrokeKind, Vec2, pos2, vec2};

use super::Turn;
use crate::render::TimeDirection;
use crate::widgets::theme;

/// Text on a plain ground, so that it reads over any colour. Returns where it went. All is on screen.
pub fn tag(painter: &Painter, at: Pos2, anchor: Align2, text: String, colour: impl Into<Color32>) -> Rect {
    PlotPainter::new(painter, TimeDirection::Down).tag(at, anchor, text, colour)
}

/// Its methods are those of egui's painter.
#[derive(Clone)]
pub struct PlotPainter {
    pub screen: Painter,
    time: TimeDirection,
}

impl PlotPainter {
    pub fn new(screen: &Painter, time: TimeDirection) -> Self {
        Self { screen: screen.clone(), time }
    }

    pub fn turn<T: Turn>(&self, place: T) -> T {
        place.turned(self.time)
    }

    /// The room that something upright of `size` takes in the plot's coordinates.
    pub fn room_for(&self, size: Vec2) -> Vec2 {
        self.turn(size).abs()
    }

    pub fn with_clip_rect(&self, area: Rect) -> Self {
        Self { screen: self.screen.with_clip_rect(self.turn(area)), time: self.time }
    }

    /// A line at one frequency.
    pub fn vline(&self, x: f32, y: impl Into<Rangef>, stroke: Stroke) {
        let y = y.into();
        self.screen.line_segment([y.min, y.max].map(|y| self.turn(pos2(x, y))), stroke);
    }

    /// A line at one time or level.
    pub fn hline(&self, x: impl Into<Rangef>, y: f32, stroke: Stroke) {
        let x = x.into();
        self.screen.line_segment([x.min, x.max].map(|x| self.turn(pos2(x, y))), stroke);
    }

    pub fn line(&self, points: Vec<Pos2>, stroke: Stroke) {
        self.screen.line(points.into_iter().map(|point| self.turn(point)).collect(), stroke);
    }

    pub fn dashed_line(&self, ends: [Pos2; 2], stroke: Stroke) {
        self.screen.add(Shape::dashed_line(&ends.map(|end| self.turn(end)), stroke, 6.0, 3.0));
    }

    pub fn triangle(&self, corners: [Pos2; 3], fill: impl Into<Color32>, stroke: Stroke) {
        let mut corners = corners.map(|corner| self.turn(corner)).to_vec();
        // A turn is a reflection, and egui feathers by the winding.
        if self.time == TimeDirection::Right {
            corners.reverse();
        }
        self.screen.add(Shape::convex_polygon(corners, fill, stroke));
    }

    pub fn rect_filled(&self, area: Rect, rounding: f32, fill: impl Into<Color32>) {
        self.screen.rect_filled(self.turn(area), rounding, fill);
    }

    pub fn rect_stroke(&self, area: Rect, rounding: f32, stroke: Stroke, kind: StrokeKind) {
        self.screen.rect_stroke(self.turn(area), rounding, stroke, kind);
    }

    pub fn rect(&self, area: Rect, rounding: f32, fill: impl Into<Color32>, stroke: Stroke, kind: StrokeKind) {
        self.screen.rect(self.turn(area), rounding, fill, stroke, kind);
    }

    pub fn circle_filled(&self, center: Pos2, radius: f32, fill: impl Into<Color32>) {
        self.screen.circle_filled(self.turn(center), radius, fill);
    }

    pub fn mesh(&self, mut mesh: Mesh) {
        mesh.vertices.iter_mut().for_each(|vertex| vertex.pos = self.turn(vertex.pos));
        self.screen.add(mesh);
    }

    /// Text on a plain ground, so that it reads over any colour. Returns where it went.
    pub fn tag(&self, at: Pos2, anchor: Align2, text: String, colour: impl Into<Color32>) -> Rect {
        let (painter, clip, at) = (&self.screen, self.screen.clip_rect(), self.turn(at));
        let colour = colour.into();
        let galley = painter.layout_no_wrap(text, FontId::proportional(12.0), colour);
        let area = self.turn(anchor).anchor_size(at, galley.size() + vec2(8.0, 2.0));
        let mut shift = vec2((clip.right() - area.right()).min(0.0), 0.0);
        let mut painter = painter.clone();
        // Beside the waterfall a pane may be narrower than the text, which then reaches out to the left.
        if self.time == TimeDirection::Right {
            if !clip.expand(8.0).contains(at) {
                return self.turn(area);
            }
            shift.x += (clip.left() - area.left()).min(clip.right() - area.right()).max(0.0);
            shift.y = (clip.top() - area.top()).max(0.0) + (clip.bottom() - area.bottom()).min(0.0);
            painter.set_clip_rect(clip.union(area.translate(shift)));
        }
        let area = area.translate(shift);
        painter.rect_filled(area, 2.0, theme::BACKGROUND.gamma_multiply(0.85));
        painter.galley(area.min + vec2(4.0, 1.0), galley, colour);
        self.turn(area)
    }
}
