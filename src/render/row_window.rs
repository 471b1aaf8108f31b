//! Which waterfall rows each pixel shows. `shaders/waterfall.frag` does the same arithmetic.

use std::ops::Range;

use crate::spectrum::Timeline;

#[derive(Clone, Copy, Debug)]
pub struct RowWindow {
    pub(super) timeline: Timeline,
    /// How many rows the top edge lies behind the newest row's end.
    pub(super) top_age: f64,
    pub(super) rows_per_pixel: f64,
}

impl RowWindow {
    /// Shows `span` samples down from `top`, or from the newest. With no span, it shows every row that there is.
    pub fn new(timeline: Timeline, span: Option<f64>, top: Option<f64>, height: usize) -> Self {
        let rows = span.map_or(timeline.rows().max(1) as f64, |span| span / timeline.samples_per_row);
        let rows_per_pixel = rows / height as f64;
        // Scrolling by whole pixels keeps the same rows together, so noise does not shimmer.
        let end = timeline.end_row as f64;
        let scrolls = span.is_some() && rows_per_pixel > 1.0;
        let top_age = if scrolls { end - (end / rows_per_pixel).ceil() * rows_per_pixel } else { 0.0 };
        let top_age = top.map_or(top_age, |top| (timeline.sample_at(end) - top) / timeline.samples_per_row);
        Self { timeline, top_age, rows_per_pixel }
    }

    /// The sample that lies `down` pixels below the top edge.
    pub fn sample_at(&self, down: f64) -> f64 {
        self.timeline.sample_at(self.timeline.end_row as f64 - self.top_age - down * self.rows_per_pixel)
    }

    pub(super) fn rows_folded(&self) -> u64 {
        self.rows_per_pixel.ceil() as u64
    }

    /// The rows that pixel line `down` shows, counted back from the newest.
    pub(super) fn ages(&self, down: usize) -> Range<u64> {
        let age = |down: usize| (self.top_age + down as f64 * self.rows_per_pixel) as u64;
        let is_ahead = self.top_age + (down + 1) as f64 * self.rows_per_pixel <= 0.0;
        let end = age(down + 1).max(age(down).saturating_add(self.rows_folded())).min(self.timeline.rows());
        age(down)..if is_ahead { 0 } else { end }
    }
}
