//! Where the two panes lie.

use std::ops::Range;

use egui::emath::GuiRounding;
use egui::{CursorIcon, Rect, Role, Sense, Ui, WidgetInfo, vec2};

use crate::gpu::opengl::Viewport;
use crate::render::{Look, Panes, RowWindow};
use crate::spectrum::Legend;

/// In points, on whole pixels.
#[derive(Clone, Copy, Debug)]
pub struct PlotLayout {
    pub spectrum: Rect,
    pub waterfall: Rect,
    /// The room for labels to their left.
    pub margin: f32,
    pub pixels_per_point: f32,
}

impl PlotLayout {
    /// `split` is the spectrum's share of the height. Times of day need a wider margin.
    pub fn new(area: Rect, split: f32, pixels_per_point: f32, has_clock: bool) -> Self {
        const BETWEEN: f32 = 28.0;
        let margin = if has_clock { 108.0 } else { 68.0 };
        let corner = area.min + vec2(margin, 28.0);
        let size = (area.max - vec2(62.0, 12.0 + BETWEEN) - corner).max(vec2(16.0, 32.0));
        let spectrum = Rect::from_min_size(corner, vec2(size.x, (size.y * split).max(8.0)));
        let waterfall = Rect::from_min_size(
            spectrum.left_bottom() + vec2(0.0, BETWEEN),
            vec2(size.x, (size.y - spectrum.height()).max(8.0)),
        );
        Self {
            spectrum: spectrum.round_to_pixels(pixels_per_point),
            waterfall: waterfall.round_to_pixels(pixels_per_point),
            margin,
            pixels_per_point,
        }
    }

    /// `height` is the whole target's, in pixels.
    pub fn panes(&self, height: usize) -> Panes {
        let viewport = |pane| viewport(pane, self.pixels_per_point, height);
        Panes {
            spectrum: viewport(self.spectrum),
            waterfall: viewport(self.waterfall),
            pixels_per_point: self.pixels_per_point,
        }
    }

    pub fn row_window(&self, legend: &Legend, look: &Look) -> RowWindow {
        RowWindow::new(legend.timeline, look.span, look.top, self.panes(0).waterfall.size[1])
    }

    /// From the waterfall's bottom edge to its top.
    pub fn samples_shown(&self, legend: &Legend, look: &Look) -> Range<f64> {
        let window = self.row_window(legend, look);
        window.sample_at(self.depth_at(self.waterfall.bottom()))..window.sample_at(0.0)
    }

    /// How far across the panes `x` is.
    pub fn fraction_at(&self, x: f32) -> f64 {
        f64::from((x - self.spectrum.left()) / self.spectrum.width())
    }

    /// How many pixels below the waterfall's top `y` is.
    pub fn depth_at(&self, y: f32) -> f64 {
        f64::from((y - self.waterfall.top()) * self.pixels_per_point)
    }

    /// The strip between the panes, which holds the frequency labels.
    pub fn between(&self) -> Rect {
        Rect::from_min_max(self.spectrum.left_bottom(), self.waterfall.right_top())
    }

    pub fn drag_split(&self, ui: &Ui, split: &mut f32) {
        let response = ui
            .interact(self.between(), ui.scope_id().with("split"), Sense::drag())
            .on_hover_cursor(CursorIcon::ResizeVertical);
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, "Height of the spectrum"));
        *split =
            (*split + response.drag_delta().y / (self.spectrum.height() + self.waterfall.height())).clamp(0.1, 0.9);
    }
}

/// Where OpenGL draws `pane`, in a target that is `height` pixels high.
pub fn viewport(pane: Rect, pixels_per_point: f32, height: usize) -> Viewport {
    let pixels = |points: f32| (points * pixels_per_point).round() as i32;
    let size = [pixels(pane.width()), pixels(pane.height())].map(|side| side.max(1) as usize);
    Viewport { origin: [pixels(pane.left()), height as i32 - pixels(pane.bottom())], size }
}
