//! A shader program. It draws a vertex buffer as points or as a grid, or quads whose corners it makes from `gl_VertexID`.

use std::ffi::CStr;

use gl::types::{GLchar, GLenum, GLint, GLsizei, GLuint};

use super::{Gl, Texture, VertexBuffer, VertexGrid};
use crate::gpu::{Error, Result};

#[derive(Clone, Copy)]
pub enum Uniform<'a> {
    Int(i32),
    Float(f32),
    Vec2([f32; 2]),
    Vec4([f32; 4]),
    Texture(&'a Texture),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blend {
    Replace,
    /// The shader's colour is already multiplied by its alpha. With an alpha of 0 it is added, as light is.
    Over,
}

/// A rectangle in pixels, from the bottom left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    pub origin: [i32; 2],
    pub size: [usize; 2],
}

pub struct Shader {
    gl: Gl,
    program: GLuint,
    /// The core profile draws nothing without one, even an empty one.
    vertex_array: GLuint,
}

impl Shader {
    /// Each stage is made of several files, joined in order.
    pub fn new(gl: &Gl, vertex: &[&str], fragment: &[&str]) -> Result<Self> {
        gl.bind()?;
        let mut vertex_array = 0;
        // SAFETY: the context is current, and one name is asked for.
        let program = unsafe {
            gl::GenVertexArrays(1, &mut vertex_array);
            gl::CreateProgram()
        };
        let shader = Self { gl: gl.clone(), program, vertex_array };
        let logs = [shader.add_stage(gl::VERTEX_SHADER, vertex), shader.add_stage(gl::FRAGMENT_SHADER, fragment)];
        let mut linked = 0;
        // SAFETY: the context is current, and the answer is one integer.
        unsafe {
            gl::LinkProgram(program);
            gl::GetProgramiv(program, gl::LINK_STATUS, &mut linked);
        }
        if linked == 0 {
            let log = info_log(program, gl::GetProgramInfoLog);
            return Err(Error::OpenGl(format!("a shader does not compile: {}{log}", logs.concat())));
        }
        Ok(shader)
    }

    /// Returns the compiler's log.
    fn add_stage(&self, kind: GLenum, files: &[&str]) -> String {
        let text = format!("#version 330 core\n{}", files.concat());
        // SAFETY: `new` made the context current, and the driver copies one string of this length.
        unsafe {
            let stage = gl::CreateShader(kind);
            gl::ShaderSource(stage, 1, &text.as_ptr().cast(), &(text.len() as GLint));
            gl::CompileShader(stage);
            gl::AttachShader(self.program, stage);
            let log = info_log(stage, gl::GetShaderInfoLog);
            gl::DeleteShader(stage);
            log
        }
    }

    pub fn draw(
        &self,
        viewport: Viewport,
        quads: usize,
        blend: Blend,
        uniforms: &[(&CStr, Uniform<'_>)],
    ) -> Result<()> {
        self.begin(viewport, blend, uniforms)?;
        // SAFETY: the context is current, and the draw reads no vertex memory.
        unsafe { gl::DrawArraysInstanced(gl::TRIANGLE_STRIP, 0, 4, quads as GLsizei) };
        self.gl.check("drawing")
    }

    /// Draws each vertex as a square, whose side the vertex shader gives in `gl_PointSize`.
    pub fn draw_points(
        &self,
        viewport: Viewport,
        points: &VertexBuffer,
        blend: Blend,
        uniforms: &[(&CStr, Uniform<'_>)],
    ) -> Result<()> {
        self.begin(viewport, blend, uniforms)?;
        // SAFETY: the context is current, and the draw reads as many vertices as the buffer has.
        self.reading(points, || unsafe {
            gl::Enable(gl::PROGRAM_POINT_SIZE);
            gl::DrawArraysInstanced(gl::POINTS, 0, points.count() as GLsizei, 1);
        })
    }

    /// Draws `vertices` as the triangles of their grid. Fails unless they fill it.
    /// Drawing the nearest rows first spares the pixels that they hide.
    pub fn draw_grid(
        &self,
        viewport: Viewport,
        (vertices, grid): (&VertexBuffer, &VertexGrid),
        is_last_row_first: bool,
        uniforms: &[(&CStr, Uniform<'_>)],
    ) -> Result<()> {
        if !grid.gl.is(&self.gl) || grid.size().iter().product::<usize>() != vertices.count() {
            return Err(Error::Misuse("a grid belongs to another OpenGL context, or to other vertices"));
        }
        self.begin(viewport, Blend::Replace, uniforms)?;
        // SAFETY: the context is current, and the attribute has as many vertices as the grid.
        self.reading(vertices, || unsafe { grid.draw(is_last_row_first) })
    }

    /// Runs `draw` with `vertices` as the first attribute. Afterwards the shader holds no reference to them.
    fn reading(&self, vertices: &VertexBuffer, draw: impl FnOnce()) -> Result<()> {
        if !vertices.gl.is(&self.gl) {
            return Err(Error::Misuse("a vertex buffer belongs to another OpenGL context"));
        }
        vertices.bind()?;
        // SAFETY: the context is current, and with a buffer bound the pointer is only an offset.
        unsafe {
            gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, std::ptr::null());
            gl::EnableVertexAttribArray(0);
            draw();
            gl::DisableVertexAttribArray(0);
            gl::BindBuffer(gl::ARRAY_BUFFER, 0);
            gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, std::ptr::null());
        }
        self.gl.check("drawing vertices")
    }

    fn begin(&self, viewport: Viewport, blend: Blend, uniforms: &[(&CStr, Uniform<'_>)]) -> Result<()> {
        self.gl.bind()?;
        let Viewport { origin: [x, y], size: [width, height] } = viewport;
        // SAFETY: the context is current, and names end in zero.
        unsafe {
            gl::UseProgram(self.program);
            gl::BindVertexArray(self.vertex_array);
            gl::Viewport(x, y, width as GLsizei, height as GLsizei);
            gl::Disable(gl::SCISSOR_TEST);
            gl::BlendFunc(gl::ONE, gl::ONE_MINUS_SRC_ALPHA);
            (if blend == Blend::Over { gl::Enable } else { gl::Disable })(gl::BLEND);
            let mut unit = 0;
            for (name, value) in uniforms {
                let location = gl::GetUniformLocation(self.program, name.as_ptr());
                match *value {
                    Uniform::Int(value) => gl::Uniform1i(location, value),
                    Uniform::Float(value) => gl::Uniform1f(location, value),
                    Uniform::Vec2([x, y]) => gl::Uniform2f(location, x, y),
                    Uniform::Vec4([x, y, z, w]) => gl::Uniform4f(location, x, y, z, w),
                    Uniform::Texture(texture) => {
                        gl::ActiveTexture(gl::TEXTURE0 + unit);
                        gl::BindTexture(gl::TEXTURE_2D, texture.name());
                        gl::Uniform1i(location, unit as GLint);
                        unit += 1;
                    }
                }
            }
            gl::ActiveTexture(gl::TEXTURE0);
        }
        Ok(())
    }
}

fn info_log(object: GLuint, get: unsafe fn(GLuint, GLsizei, *mut GLsizei, *mut GLchar)) -> String {
    let (mut log, mut length) = ([0_u8; 4096], 0);
    // SAFETY: callers have a context current, and the driver writes at most the stated size.
    unsafe { get(object, log.len() as GLsizei, &mut length, log.as_mut_ptr().cast()) };
    String::from_utf8_lossy(&log[..length as usize]).into_owned()
}

impl Drop for Shader {
    fn drop(&mut self) {
        if self.gl.bind().is_ok() {
            // SAFETY: the context is current, and both names are this shader's own.
            unsafe {
                gl::DeleteProgram(self.program);
                gl::DeleteVertexArrays(1, &self.vertex_array);
            }
        }
    }
}
