//! Draws what egui laid out.

use std::sync::Arc;

use egui_glow::{Painter, glow};

use super::Gl;
use crate::gpu::{Error, Result};

pub struct GuiPainter {
    painter: Painter,
    gl: Gl,
}

impl GuiPainter {
    pub fn new(gl: &Gl) -> Result<Self> {
        let native = gl.bind()?;
        // SAFETY: the context is current, and the loader is its own.
        let functions = unsafe { glow::Context::from_loader_function_cstr(|name| native.proc_address(name)) };
        let painter =
            Painter::new(Arc::new(functions), "", None, false).map_err(|error| Error::OpenGl(error.to_string()))?;
        Ok(Self { painter, gl: gl.clone() })
    }

    pub fn paint(
        &mut self,
        size: [usize; 2],
        pixels_per_point: f32,
        primitives: &[egui::ClippedPrimitive],
        textures: &mut egui::TexturesDelta,
    ) -> Result<()> {
        self.gl.bind()?;
        self.painter.paint_and_update_textures(size.map(|side| side as u32), pixels_per_point, primitives, textures);
        Ok(())
    }
}

impl Drop for GuiPainter {
    fn drop(&mut self) {
        if self.gl.bind().is_ok() {
            self.painter.destroy();
        }
    }
}
