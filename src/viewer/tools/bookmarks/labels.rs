//! Bookmarks along the foot of the spectrum, under the noise.

use egui::{Align2, CursorIcon, FontId, Rect, Stroke, Ui, pos2, vec2};

use super::title;
use crate::formats::bookmarks::Bookmark;
use crate::viewer::gestures::Mouse;
use crate::widgets::labels::center_text;
use crate::widgets::names::name_area;
use crate::widgets::plot::{Plot, one_line};
use crate::widgets::theme::{self, BACKGROUND, BOOKMARK};

/// In points.
const ROW_HEIGHT: f32 = 18.0;
const TICK: f32 = 6.0;
const GAP: f32 = 3.0;
const MOST_ROWS: usize = 3;
const LONGEST_LABEL: usize = 18;

/// A bookmark that finds no room gets only its tick. Returns where the labels went.
pub fn show(ui: &Ui, plot: &Plot<'_>, all: &[Bookmark], tuned: Option<f64>) -> Vec<(Rect, Bookmark)> {
    let (pane, painter, band) = (plot.layout.spectrum, plot.on_spectrum(ui.painter()), plot.legend.axis.band);
    if plot.units.rate.is_none() {
        return Vec::new();
    }
    let from = all.partition_point(|bookmark| bookmark.frequency < band.low);
    // For each row, where its last label ends.
    let pitch = painter.room_for(vec2(LONGEST_LABEL as f32 * 7.0, ROW_HEIGHT)).y;
    let mut rows = vec![f32::NEG_INFINITY; ((pane.height() / 3.0 / pitch) as usize).clamp(1, MOST_ROWS)];
    let (mut placed, mut last_tick) = (Vec::new(), f32::NEG_INFINITY);
    for bookmark in all[from..].iter().take_while(|bookmark| bookmark.frequency <= band.high) {
        let (x, mut top) = (plot.x_of(bookmark.frequency), pane.bottom() - TICK);
        if rows.iter().any(|&end| end < x) {
            let text = painter.screen.layout_no_wrap(
                one_line(&title(bookmark), LONGEST_LABEL),
                FontId::proportional(11.5),
                egui::Color32::PLACEHOLDER,
            );
            let size = painter.room_for(text.size() + vec2(8.0, 2.0));
            let left = (x - size.x / 2.0).min(pane.right() - size.x).max(pane.left());
            if let Some(row) = rows.iter().position(|&end| end + GAP < left) {
                top -= row as f32 * pitch;
                rows[row] = left + size.x;
                placed.push((Align2::LEFT_BOTTOM.anchor_size(pos2(left, top), size), text, bookmark));
            }
        }
        if top < pane.bottom() - TICK || x - last_tick >= 3.0 {
            // The dark edge sets it off from the glow of the noise.
            painter.vline(x, top..=pane.bottom(), Stroke::new(3.5, BACKGROUND));
            painter.vline(x, top..=pane.bottom(), Stroke::new(1.5, BOOKMARK));
            last_tick = x;
        }
    }

    let pointer = Mouse::hover(ui, plot.layout);
    let draw = |(area, text, bookmark): (Rect, _, &Bookmark)| {
        let is_hovered = pointer.is_some_and(|pointer| area.contains(pointer));
        let (ground, ink) = match (tuned == Some(bookmark.frequency), is_hovered) {
            (true, _) => (BOOKMARK.get(), BACKGROUND),
            (_, true) => (theme::LINE.get(), BOOKMARK),
            _ => (BACKGROUND.gamma_multiply(0.9), BOOKMARK),
        };
        if is_hovered {
            ui.ctx().set_cursor_icon(CursorIcon::PointingHand);
        }
        painter.rect_filled(area, 3.0, ground);
        painter.screen.galley(painter.turn(area).min + vec2(4.0, 1.0), text, ink.get());
        name_area(
            ui,
            painter.turn(area),
            &format!("Bookmark {} at {}", title(bookmark), center_text(bookmark.frequency)),
        );
        (area, bookmark.clone())
    };
    placed.into_iter().map(draw).collect()
}
