//! Everything around and over the spectrum and the waterfall: axes, legend and the pointer's readout.

use egui::emath::GuiRounding;
use egui::{Align2, Color32, CursorIcon, FontId, Painter, Pos2, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::theme::{self, DIM, TEXT};
use super::{Units, axes};
use crate::analyzer::{Legend, Trace};
use crate::gpu::opengl::Viewport;
use crate::views::{Look, Panes, RowWindow, TraceStyle};

/// The spectrum's share of the height.
pub const DEFAULT_SPLIT: f32 = 0.42;

/// In points, on whole pixels.
#[derive(Clone, Copy, Debug)]
pub struct PlotLayout {
    pub spectrum: Rect,
    pub waterfall: Rect,
    pixels_per_point: f32,
}

impl PlotLayout {
    pub fn new(area: Rect, split: f32, pixels_per_point: f32, units: &Units) -> Self {
        const BETWEEN: f32 = 28.0;
        let left = if units.start_time.is_some() { 92.0 } else { 68.0 };
        let corner = area.min + vec2(left, 28.0);
        let size = (area.max - vec2(62.0, 12.0 + BETWEEN) - corner).max(vec2(16.0, 32.0));
        let spectrum = Rect::from_min_size(corner, vec2(size.x, (size.y * split).max(8.0)));
        let waterfall = Rect::from_min_size(
            spectrum.left_bottom() + vec2(0.0, BETWEEN),
            vec2(size.x, (size.y - spectrum.height()).max(8.0)),
        );
        Self {
            spectrum: spectrum.round_to_pixels(pixels_per_point),
            waterfall: waterfall.round_to_pixels(pixels_per_point),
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
        RowWindow::new(legend.timeline, look.span, self.panes(0).waterfall.size[1])
    }

    /// Lets the strip between the panes be dragged.
    pub fn drag_split(&self, ui: &Ui, split: &mut f32) {
        let strip = Rect::from_min_max(self.spectrum.left_bottom(), self.waterfall.right_top());
        let response =
            ui.interact(strip, ui.scope_id().with("split"), Sense::drag()).on_hover_cursor(CursorIcon::ResizeVertical);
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

pub struct Plot<'a> {
    pub layout: &'a PlotLayout,
    pub legend: &'a Legend,
    pub look: &'a Look,
    pub units: Units,
}

/// What is under the pointer.
pub enum Reading {
    /// The power of each `Trace`.
    Traces([f32; 4]),
    Waterfall(f32),
}

impl Plot<'_> {
    /// `caption` goes above the spectrum, if there is room.
    pub fn decorate(&self, painter: &Painter, caption: &str) {
        let PlotLayout { spectrum, waterfall, .. } = *self.layout;
        axes::frequency_axis(painter, spectrum, waterfall, &self.legend.axis, &self.units);
        axes::level_axis(painter, spectrum, self.look.range);
        axes::time_axis(painter, waterfall, &self.layout.row_window(self.legend, self.look), &self.units);
        let bar = Rect::from_min_size(waterfall.right_top() + vec2(10.0, 0.0), vec2(11.0, waterfall.height()));
        axes::colour_bar(painter, bar, self.look.range, self.look.colormap);
        axes::outline(painter, spectrum);
        axes::outline(painter, waterfall);

        let line = spectrum.top() - 13.0;
        painter.text(
            pos2(spectrum.left() - 8.0, line),
            Align2::RIGHT_CENTER,
            self.look.unit.label(),
            theme::axis_font(),
            TEXT,
        );
        let caption = painter.layout_no_wrap(caption.into(), FontId::proportional(12.5), DIM);
        let caption_end = spectrum.left() + caption.size().x;
        painter.galley(pos2(spectrum.left(), line - caption.size().y / 2.0), caption, DIM);
        let mut right = spectrum.right();
        for style in self.shown_traces().rev().map(TraceStyle::of) {
            if right - 90.0 > caption_end {
                let text =
                    painter.text(pos2(right, line), Align2::RIGHT_CENTER, style.name, FontId::proportional(12.5), DIM);
                painter.hline(text.left() - 19.0..=text.left() - 5.0, line, Stroke::new(2.0, theme::rgb(style.colour)));
                right = text.left() - 34.0;
            }
        }
    }

    fn shown_traces(&self) -> impl DoubleEndedIterator<Item = Trace> {
        Trace::ALL.into_iter().filter(|&trace| self.look.traces[trace as usize])
    }

    /// How far across the panes `pointer` is.
    pub fn fraction_at(&self, pointer: Pos2) -> f64 {
        f64::from((pointer.x - self.layout.spectrum.left()) / self.layout.spectrum.width())
    }

    /// How many pixels below the waterfall's top `pointer` is.
    pub fn depth_at(&self, pointer: Pos2) -> f64 {
        f64::from((pointer.y - self.layout.waterfall.top()) * self.layout.pixels_per_point)
    }

    pub fn show_readout(&self, painter: &Painter, pointer: Pos2, reading: Option<Reading>) {
        let PlotLayout { spectrum, waterfall, pixels_per_point } = *self.layout;
        let (axis, unit) = (self.legend.axis, self.look.unit);
        let pane = if spectrum.contains(pointer) { spectrum } else { waterfall };
        let hair = Stroke::new(1.0, Color32::from_white_alpha(70));
        painter.vline(pointer.x, spectrum.y_range(), hair);
        painter.vline(pointer.x, waterfall.y_range(), hair);
        painter.hline(pane.x_range(), pointer.y, hair);

        let (fraction, pixel) = (self.fraction_at(pointer), f64::from(1.0 / (spectrum.width() * pixels_per_point)));
        let frequency = axis.frequency_at(fraction);
        let mut lines = vec![(self.units.frequency(frequency, axis.frequency_at(fraction + pixel) - frequency), TEXT)];
        let level = |name: &str, level: f64| format!("{name:<9}{level:>7.1} {}", unit.label());
        let power = |name: &str, power: f32| level(name, unit.level(power.into(), self.legend.noise_bandwidth));
        if pane == spectrum {
            let height = f64::from((spectrum.bottom() - pointer.y) / spectrum.height());
            lines.push((level("Pointer", self.look.range.low + height * self.look.range.width()), DIM));
        }
        match reading {
            Some(Reading::Traces(powers)) => lines.extend(self.shown_traces().map(|trace| {
                let style = TraceStyle::of(trace);
                (power(style.name, powers[trace as usize]), theme::rgb(style.colour))
            })),
            Some(Reading::Waterfall(value)) => {
                let (window, depth) = (self.layout.row_window(self.legend, self.look), self.depth_at(pointer));
                let sample = window.sample_at(depth);
                lines.push((
                    self.units.time(sample, sample - window.sample_at(depth + 1.0), window.sample_at(0.0)),
                    DIM,
                ));
                lines.push((power("Level", value), theme::ACCENT));
            }
            None => {}
        }
        readout_box(painter, pointer, spectrum.union(waterfall), lines);
    }
}

/// Lines of text beside the pointer, on whichever side keeps them within `bounds`.
pub fn readout_box(painter: &Painter, pointer: Pos2, bounds: Rect, lines: Vec<(String, Color32)>) {
    const LINE_HEIGHT: f32 = 16.0;
    const GAP: f32 = 14.0;
    let galleys: Vec<_> =
        lines.into_iter().map(|(text, colour)| painter.layout_no_wrap(text, FontId::monospace(12.0), colour)).collect();
    let size = vec2(
        galleys.iter().map(|galley| galley.size().x).fold(0.0, f32::max) + 16.0,
        galleys.len() as f32 * LINE_HEIGHT + 10.0,
    );
    let place = |at: f32, size: f32, limit: f32| if at + GAP + size <= limit { at + GAP } else { at - GAP - size };
    let area = Rect::from_min_size(
        pos2(place(pointer.x, size.x, bounds.right()), place(pointer.y, size.y, bounds.bottom())),
        size,
    );
    painter.rect_filled(area, 4.0, theme::PANEL.gamma_multiply(0.94));
    painter.rect_stroke(area, 4.0, Stroke::new(1.0, theme::LINE), egui::StrokeKind::Inside);
    for (index, galley) in galleys.into_iter().enumerate() {
        painter.galley(area.min + vec2(8.0, 6.0 + index as f32 * LINE_HEIGHT), galley, TEXT);
    }
}

/// Stands in for a picture that is not there yet.
pub fn placeholder(ui: &Ui, area: Rect, text: &str) {
    ui.painter().text(area.center(), Align2::CENTER_CENTER, text, FontId::proportional(16.0), DIM);
}
