//! The eye diagram and the constellation: the texture that holds them, and drawing it.

use std::rc::Rc;

use super::colormap::Phosphor;
use super::{Painting, shader_file};
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedTexture};
use crate::gpu::opengl::{Blend, Gl, Shader, Uniform, Viewport};
use crate::waveform::{DIAGRAM_SIDE, Diagram, EYE_WIDTH};

/// A texel burns white with this share of the symbols, but not with fewer than this many.
const SHARE_FOR_WHITE: f32 = 0.2;
const FEWEST_FOR_WHITE: f32 = 6.0;

pub struct DiagramView {
    shader: Shader,
    phosphor: Phosphor,
    texture: Option<Rc<SharedTexture>>,
    symbols: f32,
}

impl DiagramView {
    pub fn new(gl: &Gl) -> Result<Self> {
        let fragment = [shader_file!("levels.glsl"), shader_file!("diagram.frag")];
        let shader = Shader::new(gl, &[shader_file!("pane.vert")], &fragment)?;
        Ok(Self { shader, phosphor: Phosphor::alone(gl)?, texture: None, symbols: 0.0 })
    }

    /// Takes up `diagram`. The result must be painted before the next draw.
    pub fn painting(&mut self, interop: &Interop, diagram: &Diagram) -> Result<Painting> {
        self.symbols = diagram.symbols;
        Painting::new(interop, &mut self.texture, &diagram.counts, EYE_WIDTH + DIAGRAM_SIDE)
    }

    pub fn draw(&self, eye: Viewport, constellation: Viewport) -> Result<()> {
        let Some(texture) = &self.texture else { return Ok(()) };
        [(eye, [0, EYE_WIDTH]), (constellation, [EYE_WIDTH, DIAGRAM_SIDE])].into_iter().try_for_each(
            |(pane, columns)| {
                let uniforms = [
                    (c"counts", Uniform::Texture(texture.gl())),
                    (c"palette", Uniform::Texture(self.phosphor.texture())),
                    (c"columns", Uniform::Vec2(columns.map(|texels| texels as f32))),
                    (c"brightest", Uniform::Float((SHARE_FOR_WHITE * self.symbols).max(FEWEST_FOR_WHITE))),
                ];
                self.shader.draw(pane, 1, Blend::Replace, &uniforms)
            },
        )
    }
}
