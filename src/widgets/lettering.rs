//! The words over and under a figure's plots: its title, its caption, and a table of its markers.

use std::sync::Arc;

use egui::epaint::MarginF32;
use egui::text::{LayoutJob, TextWrapping};
use egui::{Align, Align2, FontId, Galley, Painter, Vec2, pos2};

use super::theme::{DIM, Ink, TEXT};

/// In points: the room at the figure's edges, and between the title and the caption.
const EDGE: f32 = 12.0;
const GAP: f32 = 4.0;
/// The height of a marker's line, and the room between two columns of them.
pub const MARKER_LINE: f32 = 17.0;
const GUTTER: f32 = 36.0;
const MARKER_FONT: f32 = 12.0;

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
        let heading: f32 = self.heading(painter, width).map(|lines| lines.size().y + GAP).sum();
        let rows = self.markers.len().div_ceil(self.table(painter, width).columns);
        let bottom = if rows > 0 { rows as f32 * MARKER_LINE + EDGE } else { 0.0 };
        MarginF32 { left: 0.0, right: 0.0, top: (EDGE + heading - 2.0 * GAP).round(), bottom }
    }

    /// Whether the title has more lines than there is room for, and so ends in an ellipsis.
    pub fn is_title_cut(&self, painter: &Painter, width: f32) -> bool {
        self.title_lines(painter, width).is_some_and(|lines| lines.elided)
    }

    /// `size` is the whole figure's.
    pub fn paint(&self, painter: &Painter, size: Vec2) {
        let mut top = EDGE;
        for lines in self.heading(painter, size.x) {
            let place = pos2((size.x / 2.0).round(), top);
            top += lines.size().y + GAP;
            painter.galley(place, lines, TEXT.get());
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

    fn title_lines(&self, painter: &Painter, width: f32) -> Option<Arc<Galley>> {
        let rows = (self.height / 100.0) as usize;
        centred(painter, &self.title, FontId::proportional(18.0), TEXT, (width, rows))
    }

    fn heading(&self, painter: &Painter, width: f32) -> impl Iterator<Item = Arc<Galley>> {
        let rows = (self.height / 120.0) as usize;
        let caption = centred(painter, &self.caption, FontId::proportional(12.5), DIM, (width, rows));
        self.title_lines(painter, width).into_iter().chain(caption)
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

/// `text` wrapped to at most `rows` within a figure's `width`, unless it is blank. Control characters become spaces,
/// except for line breaks.
fn centred(painter: &Painter, text: &str, font: FontId, ink: Ink, (width, rows): (f32, usize)) -> Option<Arc<Galley>> {
    let text = text.replace(|letter: char| letter.is_control() && letter != '\n', " ");
    // The fonts of a program that shows an SVG may be wider.
    let wrap = TextWrapping { max_width: 0.9 * width, max_rows: rows.max(1), ..TextWrapping::default() };
    let job =
        LayoutJob { wrap, halign: Align::Center, ..LayoutJob::simple(text.trim().into(), font, ink.get(), width) };
    (!job.text.is_empty()).then(|| painter.layout_job(job))
}
