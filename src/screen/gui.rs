//! egui on an OpenGL context. It needs no OpenCL, so it can still speak when the device has failed.

use anyhow::Result;
use egui::epaint::ClippedShape;
use egui::{ClippedPrimitive, FullOutput, PlatformOutput, RawInput, TexturesDelta, Ui, ViewportId};

use crate::gpu::opengl::{Framebuffer, Gl, GuiPainter};
use crate::widgets::theme;

pub struct Gui {
    pub egui: egui::Context,
    painter: GuiPainter,
    shapes: Vec<ClippedPrimitive>,
    textures: TexturesDelta,
    pub gl: Gl,
}

impl Gui {
    pub fn new(gl: &Gl) -> Result<Self> {
        let (egui, painter) = (egui::Context::default(), GuiPainter::new(gl)?);
        theme::apply(&egui);
        Ok(Self { egui, painter, shapes: Vec::new(), textures: TexturesDelta::default(), gl: gl.clone() })
    }

    /// What egui is told of a target that has no window.
    pub fn offscreen_input(size: [usize; 2]) -> RawInput {
        RawInput {
            screen_rect: Some(egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(size[0] as f32, size[1] as f32))),
            ..RawInput::default()
        }
    }

    /// Runs egui. Returns what it asks of the window, and how soon it wants to run again.
    pub fn lay_out(
        &mut self,
        input: RawInput,
        contents: impl FnMut(&mut Ui) -> Result<()>,
    ) -> Result<(PlatformOutput, std::time::Duration)> {
        let (output, outcome) = self.run(input, contents);
        self.shapes = self.egui.tessellate(output.shapes, output.pixels_per_point);
        let delay = output
            .viewport_output
            .get(&ViewportId::ROOT)
            .map_or(std::time::Duration::MAX, |viewport| viewport.repaint_delay);
        outcome.map(|()| (output.platform_output, delay))
    }

    /// Runs egui, and returns its shapes. They are drawn only if they are given to `set_shapes`.
    pub fn shapes_of(
        &mut self,
        input: RawInput,
        contents: impl FnMut(&mut Ui) -> Result<()>,
    ) -> Result<Vec<ClippedShape>> {
        let (output, outcome) = self.run(input, contents);
        outcome.map(|()| output.shapes)
    }

    pub fn set_shapes(&mut self, shapes: Vec<ClippedShape>) {
        self.shapes = self.egui.tessellate(shapes, self.egui.pixels_per_point());
    }

    fn run(&mut self, input: RawInput, mut contents: impl FnMut(&mut Ui) -> Result<()>) -> (FullOutput, Result<()>) {
        theme::follow(&self.egui);
        let mut outcome = Ok(());
        let mut output = self.egui.run_ui(input, |ui| outcome = contents(ui));
        self.textures.append(std::mem::take(&mut output.textures_delta));
        (output, outcome)
    }

    /// Draws `plots`, and the last layout over them.
    pub fn draw(&mut self, size: [usize; 2], plots: impl FnOnce() -> Result<()>) -> Result<()> {
        self.gl.clear(theme::BACKGROUND.get().to_normalized_gamma_f32())?;
        plots()?;
        Ok(self.painter.paint(size, self.egui.pixels_per_point(), &self.shapes, &mut self.textures)?)
    }

    /// Like `draw`, but returns the picture as RGBA rows from the top.
    pub fn capture(&mut self, size: [usize; 2], plots: impl FnOnce() -> Result<()>) -> Result<Vec<u8>> {
        Framebuffer::capture(&self.gl.clone(), size, || self.draw(size, plots))
    }
}

impl Drop for Gui {
    fn drop(&mut self) {
        // egui insists that texture changes are dealt with, and an error may have left some undrawn.
        self.textures.clear();
    }
}
