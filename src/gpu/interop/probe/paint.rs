//! Filling objects by drawing, which is the only way into a renderbuffer or a multisample texture.

use gl::types::{GLenum, GLuint};

use super::{GlObject, ObjectKind, TexelEncoding, TexelFormat};
use crate::gpu::Result;
use crate::gpu::opengl::{Blend, Gl, Shader, Uniform, Viewport};

const CORNERS: &str = "void main() { gl_Position = vec4(2 * (gl_VertexID & 1) - 1, (gl_VertexID & 2) - 1, 0, 1); }";

/// A shader that copies texels of one format unchanged.
pub struct CopyShader(Shader);

impl CopyShader {
    pub fn new(gl: &Gl, format: TexelFormat) -> Result<Self> {
        let prefix = match format.encoding {
            TexelEncoding::Signed => "i",
            TexelEncoding::Unsigned => "u",
            _ => "",
        };
        let keep = if format.is_depth() { "gl_FragDepth = texel.x" } else { "colour = texel" };
        let fragment = format!(
            "uniform {prefix}sampler2D source;
            uniform int first_row;
            out {prefix}vec4 colour;
            void main() {{
                {prefix}vec4 texel = texelFetch(source, ivec2(gl_FragCoord.xy) + ivec2(0, first_row), 0);
                {keep};
            }}"
        );
        Shader::new(gl, &[CORNERS], &[&fragment]).map(Self)
    }

    /// Draws the flat texture `source` into `target`, and does not wait. It holds each layer or sample as further rows.
    pub fn draw(&self, source: &GlObject, target: &GlObject) -> Result<()> {
        source.bind()?;
        let switches = [
            (gl::DITHER, false),
            (gl::SAMPLE_MASK, target.kind().is_multisample()),
            // Without the test, no depth is written.
            (gl::DEPTH_TEST, target.format().is_depth()),
        ];
        // SAFETY: the context is current, and only values are passed.
        let set = |switch, is_on| unsafe { if is_on { gl::Enable(switch) } else { gl::Disable(switch) } };
        switches.iter().for_each(|&(switch, is_on)| set(switch, is_on));
        let ([width, height, planes], samples) = (target.size(), target.kind().samples());
        let drawn = (0..planes).try_for_each(|plane| {
            let _attached = Attached::new(gl::DRAW_FRAMEBUFFER, target, plane / samples)?;
            // SAFETY: as above.
            unsafe {
                gl::DepthFunc(gl::ALWAYS);
                gl::SampleMaski(0, 1 << (plane % samples));
            }
            let first_row = (c"first_row", Uniform::Int((plane * height) as i32));
            self.0.draw(Viewport { origin: [0, 0], size: [width, height] }, 1, Blend::Replace, &[first_row])
        });
        switches.iter().for_each(|&(switch, _)| set(switch, false));
        drawn
    }
}

/// Copies one flat colour object to another of its size.
pub(super) fn blit(from: &GlObject, to: &GlObject) -> Result<()> {
    let _attached = [Attached::new(gl::READ_FRAMEBUFFER, from, 0)?, Attached::new(gl::DRAW_FRAMEBUFFER, to, 0)?];
    let [width, height, _] = from.size().map(|side| side as i32);
    // SAFETY: the context is current, and no pixels are passed.
    unsafe { gl::BlitFramebuffer(0, 0, width, height, 0, 0, width, height, gl::COLOR_BUFFER_BIT, gl::NEAREST) };
    from.gl.check("copying a renderbuffer")
}

/// A bound framebuffer that holds one layer of an object.
struct Attached<'a>(GLuint, &'a Gl);

impl<'a> Attached<'a> {
    fn new(side: GLenum, object: &'a GlObject, layer: usize) -> Result<Self> {
        object.gl.bind()?;
        let (mut framebuffer, name) = (0, object.name);
        let point = if object.format().is_depth() { gl::DEPTH_ATTACHMENT } else { gl::COLOR_ATTACHMENT0 };
        // SAFETY: the context is current, one name is asked for, and no pixels are passed.
        unsafe {
            gl::GenFramebuffers(1, &mut framebuffer);
            gl::BindFramebuffer(side, framebuffer);
            match object.kind() {
                ObjectKind::Renderbuffer => gl::FramebufferRenderbuffer(side, point, gl::RENDERBUFFER, name),
                kind if kind.has_layers() => gl::FramebufferTextureLayer(side, point, name, 0, layer as i32),
                kind => gl::FramebufferTexture2D(side, point, kind.part().0, name, kind.part().1),
            }
            // Before OpenGL 4.1, a framebuffer that names a colour buffer and lacks it is incomplete.
            if object.format().is_depth() {
                gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
                gl::DrawBuffer(gl::NONE);
                gl::ReadBuffer(gl::NONE);
            }
        }
        Ok(Self(framebuffer, &object.gl))
    }
}

impl Drop for Attached<'_> {
    fn drop(&mut self) {
        if self.1.bind().is_ok() {
            // SAFETY: the context is current, and the name is this value's own.
            unsafe { gl::DeleteFramebuffers(1, &self.0) };
        }
    }
}
