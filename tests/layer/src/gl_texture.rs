//! Reading and writing a texture of the calling thread's OpenGL context.

use std::ffi::c_void;
use std::sync::Once;

use cl_sys::*;
use gl::types::{GLenum, GLuint};
use libloading::os::unix::Library;

#[derive(Clone, Copy)]
pub struct GlTexture {
    name: GLuint,
    pub size: [usize; 2],
    pub order: cl_channel_order,
    pub channel_type: cl_channel_type,
}

impl GlTexture {
    /// Fails as a driver would, for a texture that is incomplete or has no OpenCL format.
    pub fn inspect(name: GLuint) -> Result<Self, cl_int> {
        // Like real drivers, we look for OpenGL in the process and do not load it ourselves.
        static LOAD: Once = Once::new();
        LOAD.call_once(|| {
            let process = Library::this();
            gl::load_with(|name| {
                // SAFETY: the symbol is only taken as an address.
                unsafe { process.get::<*const c_void>(name.as_bytes()) }.map_or(std::ptr::null(), |symbol| *symbol)
            });
        });
        if !gl::IsTexture::is_loaded() || !exists(name) {
            return Err(CL_INVALID_GL_OBJECT);
        }
        let [mut width, mut height, mut format, mut filter] = [0; 4];
        // SAFETY: the texture exists, so a context is current, and each answer is one integer.
        with_bound(name, || unsafe {
            gl::GetTexLevelParameteriv(gl::TEXTURE_2D, 0, gl::TEXTURE_WIDTH, &mut width);
            gl::GetTexLevelParameteriv(gl::TEXTURE_2D, 0, gl::TEXTURE_HEIGHT, &mut height);
            gl::GetTexLevelParameteriv(gl::TEXTURE_2D, 0, gl::TEXTURE_INTERNAL_FORMAT, &mut format);
            gl::GetTexParameteriv(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, &mut filter);
        });
        if width == 0 || height == 0 || ![gl::NEAREST, gl::LINEAR].contains(&(filter as GLenum)) {
            return Err(CL_INVALID_GL_OBJECT);
        }
        let (order, channel_type) = match format as GLenum {
            gl::R32F => (CL_R, CL_FLOAT),
            gl::RGBA32F => (CL_RGBA, CL_FLOAT),
            gl::RGBA8 => (CL_RGBA, CL_UNORM_INT8),
            _ => return Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        };
        Ok(Self { name, size: [width as usize, height as usize], order, channel_type })
    }

    pub fn exists(&self) -> bool {
        exists(self.name)
    }

    pub fn bytes(&self) -> usize {
        self.size[0]
            * self.size[1]
            * if self.order == CL_R { 1 } else { 4 }
            * if self.channel_type == CL_FLOAT { 4 } else { 1 }
    }

    fn layout(&self) -> (GLenum, GLenum) {
        (
            if self.order == CL_R { gl::RED } else { gl::RGBA },
            if self.channel_type == CL_FLOAT { gl::FLOAT } else { gl::UNSIGNED_BYTE },
        )
    }

    pub fn read(&self) -> Vec<u8> {
        let (mut pixels, (channels, kind)) = (vec![0; self.bytes()], self.layout());
        // SAFETY: `pixels` holds the whole texture.
        with_bound(self.name, || unsafe {
            gl::GetTexImage(gl::TEXTURE_2D, 0, channels, kind, pixels.as_mut_ptr().cast())
        });
        pixels
    }

    pub fn write(&self, pixels: &[u8]) {
        assert_eq!(pixels.len(), self.bytes());
        let ((channels, kind), [width, height]) = (self.layout(), self.size.map(|side| side as i32));
        let channels = if channels == gl::RGBA && crate::has_fault("swap-channels") { gl::BGRA } else { channels };
        // SAFETY: `pixels` holds the whole texture.
        with_bound(self.name, || unsafe {
            gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, width, height, channels, kind, pixels.as_ptr().cast())
        });
    }
}

fn exists(name: GLuint) -> bool {
    // SAFETY: with no context current, the loader's stub returns false.
    unsafe { gl::IsTexture(name) == gl::TRUE }
}

/// Leaves the program's own binding as it was.
fn with_bound(name: GLuint, act: impl FnOnce()) {
    let mut previous = 0;
    // SAFETY: only names and one integer are passed.
    unsafe {
        gl::GetIntegerv(gl::TEXTURE_BINDING_2D, &mut previous);
        gl::BindTexture(gl::TEXTURE_2D, name);
        act();
        gl::BindTexture(gl::TEXTURE_2D, previous as GLuint);
    }
}
