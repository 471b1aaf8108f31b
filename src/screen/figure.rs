//! A figure: what egui lays out and OpenGL draws, taken as pixels or as a drawing, to be saved.

use anyhow::Result;
use egui::epaint::ClippedShape;
use egui::{Painter, Pos2, RawInput, Rect, Ui, Vec2, ViewportId, vec2};

use super::Gui;
use super::svg::{Curve, Drawing};
use crate::formats::file_type::FileType;
use crate::formats::output::Output;
use crate::formats::raster::Raster;
use crate::widgets::theme::{self, Theme};

/// What a figure is drawn on.
#[derive(Clone, Copy)]
pub struct Sheet {
    /// In pixels.
    pub size: [usize; 2],
    pub pixels_per_point: f32,
    pub theme: Theme,
    pub file_type: FileType,
}

/// It holds nothing of the device's, so any thread can write it.
pub enum Figure {
    Pixels(Raster),
    Drawing(Drawing),
}

impl Sheet {
    /// Its size in points.
    pub fn points(&self) -> Vec2 {
        vec2(self.size[0] as f32, self.size[1] as f32) / self.pixels_per_point
    }

    /// Whether lines and text stay what they are, and do not become pixels.
    pub fn is_vector(&self) -> bool {
        self.file_type == FileType::Svg
    }

    /// Runs `contents` on the sheet, with no pointer and no keys, and returns what it paints.
    pub fn lay_out(&self, gui: &mut Gui, contents: impl FnMut(&mut Ui) -> Result<()>) -> Result<Vec<ClippedShape>> {
        let mut input =
            RawInput { screen_rect: Some(Rect::from_min_size(Pos2::ZERO, self.points())), ..RawInput::default() };
        input.viewports.entry(ViewportId::ROOT).or_default().native_pixels_per_point = Some(self.pixels_per_point);
        theme::choose(&gui.egui, self.theme);
        gui.shapes_of(input, contents)
    }

    /// Lends `measure` the fonts, which egui has only during a layout.
    pub fn measure<T: Default>(&self, gui: &mut Gui, measure: impl Fn(&Painter) -> T) -> Result<T> {
        let mut measured = T::default();
        self.lay_out(gui, |ui| {
            measured = measure(ui.painter());
            Ok(())
        })?;
        Ok(measured)
    }

    /// The pixels that `draw` makes, with `shapes` over them.
    pub fn to_pixels(
        &self,
        gui: &mut Gui,
        shapes: Vec<ClippedShape>,
        draw: impl FnOnce() -> Result<()>,
    ) -> Result<Raster> {
        gui.set_shapes(shapes);
        Ok(Raster::opaque(self.size, &gui.capture(self.size, draw)?))
    }

    /// From back to front: what `draw` makes within each of `pictures`, the `curves`, and `shapes`.
    pub fn to_drawing(
        &self,
        gui: &mut Gui,
        title: &str,
        (pictures, curves, shapes): (Vec<Rect>, Vec<Curve>, Vec<ClippedShape>),
        draw: impl FnOnce() -> Result<()>,
    ) -> Result<Drawing> {
        let pixels = self.to_pixels(gui, Vec::new(), draw)?;
        let (title, pixels_per_point, background) = (title.into(), self.pixels_per_point, theme::BACKGROUND.get());
        Ok(Drawing { title, background, pixels, pixels_per_point, pictures, curves, shapes })
    }
}

impl Figure {
    pub fn write(&self, output: &Output) -> Result<()> {
        match self {
            Self::Pixels(raster) => raster.write(output),
            Self::Drawing(drawing) => output.write(|file| drawing.write(file)),
        }
    }
}
