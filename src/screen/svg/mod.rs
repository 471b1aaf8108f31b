//! A drawing as SVG 1.1: embedded pictures, curves over them, and then all that egui has painted.

mod document;
mod shapes;

use std::io::Write;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use egui::epaint::ClippedShape;
use egui::{Color32, Pos2, Rect, Stroke, pos2, vec2};

use self::document::{Document, fill, outline, path_through, place};
use crate::formats::raster::Raster;

/// Programs that read XML with libxml2 refuse an attribute of over 10 MB, so a larger picture is cut into bands.
const MOST_PIXELS: usize = 2_000_000;

/// A line of data, which has a name in the file.
pub struct Curve {
    pub name: String,
    /// It is broken between two runs.
    pub runs: Vec<Vec<Pos2>>,
    pub stroke: Stroke,
    pub clip: Rect,
}

/// Places are in points.
pub struct Drawing {
    pub title: String,
    pub background: Color32,
    /// In 8-bit RGB, and as large as the whole drawing. Only what lies within `pictures` is written.
    pub pixels: Raster,
    pub pixels_per_point: f32,
    pub pictures: Vec<Rect>,
    pub curves: Vec<Curve>,
    pub shapes: Vec<ClippedShape>,
}

impl Drawing {
    pub fn write(&self, file: &mut dyn Write) -> Result<()> {
        let [width, height] = self.pixels.size.map(|side| side as f32);
        let page = Rect::from_min_size(Pos2::ZERO, vec2(width, height) / self.pixels_per_point);
        let mut document = Document::begin(file, self.pixels.size, page)?;
        document.text("title", Vec::new(), &self.title)?;
        document.empty("rect", [place(page), fill(self.background)].concat())?;
        for &area in &self.pictures {
            self.write_picture(&mut document, area.intersect(page))?;
        }
        for Curve { name, runs, stroke, clip } in &self.curves {
            let path = runs.iter().map(|run| path_through(run)).collect();
            let own = vec![("id", name.clone()), ("d", path), ("stroke-linejoin", "round".into())];
            document.clip_to(Some(*clip))?;
            document.empty("path", [own, fill(Color32::TRANSPARENT), outline(*stroke)].concat())?;
        }
        for ClippedShape { clip_rect, shape, .. } in &self.shapes {
            shapes::write(&mut document, shape, clip_rect.intersect(page))?;
        }
        document.end()
    }

    fn write_picture(&self, document: &mut Document<'_>, area: Rect) -> Result<()> {
        let [left, top, right, bottom] = [area.left(), area.top(), area.right(), area.bottom()]
            .map(|edge| (edge * self.pixels_per_point).round() as usize);
        if left >= right {
            return Ok(());
        }
        let (band, stride) = (MOST_PIXELS / (right - left), 3 * self.pixels.size[0]);
        for start in (top..bottom).step_by(band) {
            // Bands overlap, or a seam would show between them once they are scaled.
            let end = (start + band + 4).min(bottom);
            let rows = self.pixels.bytes[start * stride..end * stride].chunks(stride);
            let bytes = rows.flat_map(|row| &row[3 * left..3 * right]).copied().collect();
            let png = Raster { size: [right - left, end - start], color: self.pixels.color, bytes, profile: None }
                .to_png()?;
            let corners = [(left, start), (right, end)].map(|(x, y)| pos2(x as f32, y as f32) / self.pixels_per_point);
            let data = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png));
            let own = vec![("preserveAspectRatio", "none".into()), ("xlink:href", data)];
            document.empty("image", [place(Rect::from_points(&corners)), own].concat())?;
            document.let_readers_catch_up()?;
        }
        Ok(())
    }
}
