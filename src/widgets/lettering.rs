//! The words over and under a figure's plots: its title, its caption, and a table of its markers.

use egui::epaint::MarginF32;
use egui::text::LayoutJob;
use egui::{Align, Align2, FontId, Painter, Vec2, pos2};

use super::lines::{words_in_visual_order, wrap};
use super::theme::{DIM, Ink, TEXT};

/// In points: the room at the figure's edges, and over its markers.
const EDGE: f32 = 12.0;
const GAP: f32 = 4.0;
/// The height of a marker's line, and the room between two columns of them.
pub const MARKER_LINE: f32 = 17.0;
const GUTTER: f32 = 36.0;
const MARKER_FONT: f32 = 12.0;
const TITLE_FONT: f32 = 18.0;
const CAPTION_FONT: f32 = 12.5;
/// As a multiple of the type's size.
const LINE_PITCH: f32 = 1.4;
/// The title and the caption may each have a line for this much of the figure's height.
const HEIGHT_FOR_A_LINE: f32 = 110.0;

#[derive(Clone, Default)]
pub struct Lettering {
    pub title: String,
    pub caption: String,
    /// A line for each.
    pub markers: Vec<String>,
    /// The height that the figure has, or would have without these words. It limits their lines.
    pub height: f32,
}

/// Where the markers' lines go.
struct Table {
    font: FontId,
    columns: usize,
    column_width: f32,
}

impl Lettering {
    /// The room that it takes in a figure of this `width`.
    pub fn margins(&self, painter: &Painter, width: f32) -> MarginF32 {
        let heading: f32 = self.heading(painter, width).iter().map(|(_, size, _)| LINE_PITCH * size).sum();
        let rows = self.markers.len().div_ceil(self.table(painter, width).columns);
        let bottom = if rows > 0 { rows as f32 * MARKER_LINE + EDGE } else { 0.0 };
        MarginF32 { left: 0.0, right: 0.0, top: (EDGE + heading - 2.0 * GAP).round(), bottom }
    }

    /// Whether the title has more lines than there is room for, and so ends in an ellipsis.
    pub fn is_title_cut(&self, painter: &Painter, width: f32) -> bool {
        self.lines_of(painter, &self.title, TITLE_FONT, width).1
    }

    /// `size` is the whole figure's. Whatever shows a drawing that `is_vector` puts its words in order itself.
    pub fn paint(&self, painter: &Painter, size: Vec2, is_vector: bool) {
        let mut top = EDGE;
        for (line, font, ink) in self.heading(painter, size.x) {
            let line = if is_vector { line } else { words_in_visual_order(&line) };
            let job = LayoutJob::simple_singleline(line, FontId::proportional(font), ink.get());
            let galley = painter.layout_job(LayoutJob { halign: Align::Center, ..job });
            painter.galley(pos2(size.x / 2.0, top).round(), galley, ink.get());
            top += LINE_PITCH * font;
        }
        let Table { font, columns, column_width } = self.table(painter, size.x);
        let left = (size.x - columns as f32 * column_width + GUTTER) / 2.0;
        let top = size.y - self.margins(painter, size.x).bottom + GAP;
        for (index, line) in self.markers.iter().enumerate() {
            let place =
                pos2(left + (index % columns) as f32 * column_width, top + (index / columns) as f32 * MARKER_LINE);
            painter.text(place, Align2::LEFT_TOP, line, font.clone(), TEXT.get());
        }
    }

    /// The lines of the title and of the caption, each with the size of its type.
    fn heading(&self, painter: &Painter, width: f32) -> Vec<(String, f32, Ink)> {
        let parts = [(&self.title, TITLE_FONT, TEXT), (&self.caption, CAPTION_FONT, DIM)];
        let lines = |(text, font, ink): (&String, f32, Ink)| {
            self.lines_of(painter, text, font, width).0.into_iter().map(move |line| (line, font, ink))
        };
        parts.into_iter().flat_map(lines).collect()
    }

    fn lines_of(&self, painter: &Painter, text: &str, font: f32, width: f32) -> (Vec<String>, bool) {
        let width_of =
            |line: &str| painter.layout_no_wrap(line.into(), FontId::proportional(font), TEXT.get()).size().x;
        // The fonts of a program that shows an SVG may be wider.
        wrap(text, ((self.height / HEIGHT_FOR_A_LINE) as usize).max(1), |line| width_of(line) <= 0.88 * width)
    }

    /// A value is never cut short, so the type shrinks if one column is too wide.
    fn table(&self, painter: &Painter, width: f32) -> Table {
        let width_of =
            |line: &String| painter.layout_no_wrap(line.clone(), FontId::monospace(MARKER_FONT), TEXT.get()).size().x;
        let (widest, room) = (self.markers.iter().map(width_of).fold(1.0, f32::max), (width - 2.0 * EDGE).max(1.0));
        let scale = (room / widest).min(1.0);
        let column_width = scale * widest + GUTTER;
        let most = (((room + GUTTER) / column_width) as usize).max(1);
        // Rows are of even length.
        let columns = self.markers.len().div_ceil(self.markers.len().div_ceil(most).max(1)).max(1);
        Table { font: FontId::monospace(scale * MARKER_FONT), columns, column_width }
    }
}
