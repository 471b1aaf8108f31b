//! A picture with a depth for each pixel, in which near things hide far ones.

use gl::types::GLuint;

use super::{Framebuffer, Gl, Texture};
use crate::gpu::opencl::PixelFormat;
use crate::gpu::{Error, Result};

pub struct DepthPicture {
    colours: Texture,
    depths: GLuint,
}

impl DepthPicture {
    pub fn new(gl: &Gl, size: [usize; 2]) -> Result<Self> {
        let mut picture = Self { colours: Texture::new(gl, PixelFormat::Rgba8, size)?, depths: 0 };
        // SAFETY: making the texture left the context current, and checked the size. One name is asked for.
        unsafe {
            gl::GenRenderbuffers(1, &mut picture.depths);
            gl::BindRenderbuffer(gl::RENDERBUFFER, picture.depths);
            gl::RenderbufferStorage(gl::RENDERBUFFER, gl::DEPTH_COMPONENT24, size[0] as i32, size[1] as i32);
        }
        gl.check("making a depth buffer").map(|()| picture)
    }

    pub fn colours(&self) -> &Texture {
        &self.colours
    }

    fn bind(&self) -> Result<Framebuffer<'_>> {
        let framebuffer = Framebuffer::on(&self.colours)?;
        // SAFETY: the context is current, and the framebuffer is bound.
        unsafe { gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, gl::DEPTH_ATTACHMENT, gl::RENDERBUFFER, self.depths) };
        Ok(framebuffer)
    }

    /// Makes it transparent, and runs `draw` on it.
    pub fn redraw(&self, draw: impl FnOnce() -> Result<()>) -> Result<()> {
        let _bound = self.bind()?;
        self.colours.gl.clear([0.0; 4])?;
        // SAFETY: the context is current.
        unsafe {
            gl::Clear(gl::DEPTH_BUFFER_BIT);
            gl::Enable(gl::DEPTH_TEST);
        }
        let drawn = draw();
        self.colours.gl.bind()?;
        // SAFETY: the context is current.
        unsafe { gl::Disable(gl::DEPTH_TEST) };
        drawn
    }

    /// The depth at a pixel, from -1 to 1, or `None` if nothing was drawn there.
    pub fn depth_at(&self, [x, y]: [usize; 2]) -> Result<Option<f32>> {
        if x >= self.colours.size()[0] || y >= self.colours.size()[1] {
            return Err(Error::OutOfBounds(format!("the pixel at {x}, {y} lies outside a picture")));
        }
        let (_bound, mut depth) = (self.bind()?, 1_f32);
        // SAFETY: the context is current, and one pixel is one float.
        unsafe { gl::ReadPixels(x as i32, y as i32, 1, 1, gl::DEPTH_COMPONENT, gl::FLOAT, (&raw mut depth).cast()) };
        self.colours.gl.count_readback(size_of::<f32>());
        self.colours.gl.check("reading a depth").map(|()| (depth < 1.0).then_some(2.0 * depth - 1.0))
    }
}

impl Drop for DepthPicture {
    fn drop(&mut self) {
        if self.colours.gl.bind().is_ok() {
            // SAFETY: the context is current, and the name is this picture's own.
            unsafe { gl::DeleteRenderbuffers(1, &self.depths) };
        }
    }
}
