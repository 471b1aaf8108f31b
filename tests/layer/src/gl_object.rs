//! Reading and writing a texture, renderbuffer or buffer of the calling thread's OpenGL context.

use std::ffi::c_void;
use std::sync::Once;

use cl_sys::*;
use gl::types::{GLenum, GLuint};
use libloading::os::unix::Library;

use crate::gl_format::{Backing, linear_to_srgb, srgb_to_linear};
use crate::samples::{self, SAMPLES};

#[derive(Clone, Copy)]
pub struct GlObject {
    pub name: GLuint,
    /// A texture's target, `RENDERBUFFER` or `ARRAY_BUFFER`.
    pub target: GLenum,
    pub level: i32,
    /// A buffer is one row of bytes, the layers of a 1-D array are rows, and samples are layers.
    pub size: [usize; 3],
    pub format: GLenum,
    pub backing: Backing,
    /// The buffer that holds the texels, of a buffer or a buffer texture.
    pub store: Option<GLuint>,
}

impl GlObject {
    /// Fails as a driver would, for an object that is empty, incomplete or has no OpenCL format.
    pub fn inspect(target: GLenum, level: i32, name: GLuint) -> Result<Self, cl_int> {
        // Like real drivers, we look for OpenGL in the process and do not load it ourselves.
        static LOAD: Once = Once::new();
        LOAD.call_once(|| {
            let process = Library::this();
            gl::load_with(|name| {
                // SAFETY: the symbol is only taken as an address.
                unsafe { process.get::<*const c_void>(name.as_bytes()) }.map_or(std::ptr::null(), |symbol| *symbol)
            });
        });
        if !gl::IsTexture::is_loaded() || !exists(target, name) {
            return Err(CL_INVALID_GL_OBJECT);
        }
        let (mut size, mut format, mut is_complete) = ([1; 3], gl::R8 as i32, true);
        let (mut samples, mut store) = (0, if target == gl::ARRAY_BUFFER { name as i32 } else { 0 });
        // SAFETY: the object exists, so a context is current, and each answer is one integer.
        with_bound(target, name, || unsafe {
            match target {
                gl::ARRAY_BUFFER => gl::GetBufferParameteriv(target, gl::BUFFER_SIZE, &mut size[0]),
                gl::RENDERBUFFER => {
                    gl::GetRenderbufferParameteriv(target, gl::RENDERBUFFER_WIDTH, &mut size[0]);
                    gl::GetRenderbufferParameteriv(target, gl::RENDERBUFFER_HEIGHT, &mut size[1]);
                    gl::GetRenderbufferParameteriv(target, gl::RENDERBUFFER_INTERNAL_FORMAT, &mut format);
                }
                _ => {
                    for (side, query) in size.iter_mut().zip([gl::TEXTURE_WIDTH, gl::TEXTURE_HEIGHT, gl::TEXTURE_DEPTH])
                    {
                        gl::GetTexLevelParameteriv(target, level, query, side);
                    }
                    gl::GetTexLevelParameteriv(target, level, gl::TEXTURE_INTERNAL_FORMAT, &mut format);
                    gl::GetTexLevelParameteriv(target, level, gl::TEXTURE_SAMPLES, &mut samples);
                    if target == gl::TEXTURE_BUFFER {
                        gl::GetTexLevelParameteriv(target, level, gl::TEXTURE_BUFFER_DATA_STORE_BINDING, &mut store);
                    }
                    if samples > 0 || target == gl::TEXTURE_BUFFER {
                        return;
                    }
                    let [mut filter, mut last_level, mut last_width] = [0; 3];
                    gl::GetTexParameteriv(binding(target).0, gl::TEXTURE_MIN_FILTER, &mut filter);
                    if ![gl::NEAREST, gl::LINEAR].contains(&(filter as GLenum)) {
                        gl::GetTexParameteriv(binding(target).0, gl::TEXTURE_MAX_LEVEL, &mut last_level);
                        let smallest = level + size[0].max(size[1]).max(1).ilog2() as i32;
                        gl::GetTexLevelParameteriv(
                            target,
                            last_level.min(smallest),
                            gl::TEXTURE_WIDTH,
                            &mut last_width,
                        );
                        is_complete = last_width > 0;
                    }
                }
            }
        });
        if size.contains(&0) || !is_complete {
            return Err(CL_INVALID_GL_OBJECT);
        }
        let format = format as GLenum;
        let mut backing = Backing::of(format).ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
        if samples > 0 {
            (backing, size[2]) = (backing.widened(), size[2] * samples);
        }
        let store = (store != 0).then_some(store as GLuint);
        let object = Self { name, target, level, size: size.map(|side| side as usize), format, backing, store };
        // A buffer's bytes are copied as they are, so they must be the backing's.
        let is_emulated = [0, SAMPLES].contains(&(samples as usize))
            && store.is_none_or(|store| buffer_bytes(store) == object.bytes());
        if is_emulated { Ok(object) } else { Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR) }
    }

    pub fn is_multisample(&self) -> bool {
        [gl::TEXTURE_2D_MULTISAMPLE, gl::TEXTURE_2D_MULTISAMPLE_ARRAY].contains(&self.target)
    }

    /// Where the texels are: the target and name of the buffer that holds them, or the object's own.
    fn home(&self) -> (GLenum, GLuint) {
        self.store.map_or((self.target, self.name), |store| (gl::ARRAY_BUFFER, store))
    }

    pub fn exists(&self) -> bool {
        exists(self.target, self.name)
    }

    pub fn channels(&self) -> usize {
        self.backing.channels
    }

    pub fn texel_bytes(&self) -> usize {
        self.backing.channels * self.backing.channel_bytes
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().product::<usize>() * self.texel_bytes()
    }

    pub fn read(&self) -> Vec<u8> {
        let (mut pixels, layout, kind) = (vec![0_u8; self.bytes()], self.backing.gl_layout(), self.backing.gl_type);
        let (data, [width, height, _]) = (pixels.as_mut_ptr().cast(), self.size.map(|side| side as i32));
        let (target, name) = self.home();
        // SAFETY: `pixels` holds the whole object, with no padding.
        with_bound(target, name, || unsafe {
            match target {
                _ if self.is_multisample() => pixels = samples::read(self),
                gl::ARRAY_BUFFER => gl::GetBufferSubData(target, 0, self.bytes() as isize, data),
                gl::RENDERBUFFER => with_framebuffer(gl::READ_FRAMEBUFFER, || {
                    gl::FramebufferRenderbuffer(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, self.target, self.name);
                    gl::ReadPixels(0, 0, width, height, layout, kind, data);
                }),
                _ => gl::GetTexImage(self.target, self.level, layout, kind, data),
            }
        });
        if self.format == gl::SRGB8_ALPHA8 {
            srgb_to_linear(&mut pixels);
        }
        pixels
    }

    /// A depth-stencil texture as if its depth were the low 24 bits of each word, where the stencil is.
    pub fn read_with_stencil(&self) -> Vec<u8> {
        let mut words = vec![0_u32; self.size.iter().product()];
        // SAFETY: there is a word for each texel.
        with_bound(self.target, self.name, || unsafe {
            gl::GetTexImage(
                self.target,
                self.level,
                gl::DEPTH_STENCIL,
                gl::UNSIGNED_INT_24_8,
                words.as_mut_ptr().cast(),
            )
        });
        words.into_iter().flat_map(|word| ((word << 8) as f32 / u32::MAX as f32).to_ne_bytes()).collect()
    }

    pub fn write(&self, mut pixels: Vec<u8>) {
        assert_eq!(pixels.len(), self.bytes());
        if self.format == gl::SRGB8_ALPHA8 {
            linear_to_srgb(&mut pixels);
        }
        let (layout, kind, (target, name), level) =
            (self.backing.gl_layout(), self.backing.gl_type, self.home(), self.level);
        let (data, [width, height, depth]) = (pixels.as_ptr().cast(), self.size.map(|side| side as i32));
        // SAFETY: `pixels` holds the whole object, with no padding.
        with_bound(target, name, || unsafe {
            match target {
                gl::ARRAY_BUFFER => gl::BufferSubData(target, 0, self.bytes() as isize, data),
                gl::TEXTURE_1D => gl::TexSubImage1D(target, level, 0, width, layout, kind, data),
                gl::RENDERBUFFER => self.draw(&pixels),
                gl::TEXTURE_3D | gl::TEXTURE_2D_ARRAY => {
                    gl::TexSubImage3D(target, level, 0, 0, 0, width, height, depth, layout, kind, data)
                }
                _ => gl::TexSubImage2D(target, level, 0, 0, width, height, layout, kind, data),
            }
        });
    }

    /// Fills a renderbuffer from a texture.
    fn draw(&self, pixels: &[u8]) {
        let (mut texture, [width, height, _]) = (0, self.size.map(|side| side as i32));
        let (layout, kind, data) = (self.backing.gl_layout(), self.backing.gl_type, pixels.as_ptr().cast());
        // SAFETY: `pixels` holds the whole object, and the texture's name is our own.
        unsafe {
            gl::GenTextures(1, &mut texture);
            with_bound(gl::TEXTURE_2D, texture, || {
                gl::TexImage2D(gl::TEXTURE_2D, 0, self.format as i32, width, height, 0, layout, kind, data)
            });
            with_framebuffer(gl::READ_FRAMEBUFFER, || {
                gl::FramebufferTexture2D(gl::READ_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, texture, 0);
                with_framebuffer(gl::DRAW_FRAMEBUFFER, || {
                    gl::FramebufferRenderbuffer(gl::DRAW_FRAMEBUFFER, gl::COLOR_ATTACHMENT0, self.target, self.name);
                    gl::BlitFramebuffer(0, 0, width, height, 0, 0, width, height, gl::COLOR_BUFFER_BIT, gl::NEAREST);
                })
            });
            gl::DeleteTextures(1, &texture);
        }
    }
}

fn buffer_bytes(name: GLuint) -> usize {
    let mut bytes = 0;
    // SAFETY: the answer is one integer.
    with_bound(gl::ARRAY_BUFFER, name, || unsafe {
        gl::GetBufferParameteriv(gl::ARRAY_BUFFER, gl::BUFFER_SIZE, &mut bytes)
    });
    bytes as usize
}

fn exists(target: GLenum, name: GLuint) -> bool {
    // SAFETY: with no context current, the loader's stubs return false.
    let answer = unsafe {
        match target {
            gl::ARRAY_BUFFER => gl::IsBuffer(name),
            gl::RENDERBUFFER => gl::IsRenderbuffer(name),
            _ => gl::IsTexture(name),
        }
    };
    answer == gl::TRUE
}

/// Where an object is bound, and the query for what is bound there.
fn binding(target: GLenum) -> (GLenum, GLenum) {
    match target {
        gl::ARRAY_BUFFER => (target, gl::ARRAY_BUFFER_BINDING),
        gl::RENDERBUFFER => (target, gl::RENDERBUFFER_BINDING),
        gl::TEXTURE_1D => (target, gl::TEXTURE_BINDING_1D),
        gl::TEXTURE_1D_ARRAY => (target, gl::TEXTURE_BINDING_1D_ARRAY),
        gl::TEXTURE_BUFFER => (target, gl::TEXTURE_BINDING_BUFFER),
        gl::TEXTURE_2D_MULTISAMPLE => (target, gl::TEXTURE_BINDING_2D_MULTISAMPLE),
        gl::TEXTURE_2D_MULTISAMPLE_ARRAY => (target, gl::TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY),
        gl::TEXTURE_2D => (target, gl::TEXTURE_BINDING_2D),
        gl::TEXTURE_RECTANGLE => (target, gl::TEXTURE_BINDING_RECTANGLE),
        gl::TEXTURE_2D_ARRAY => (target, gl::TEXTURE_BINDING_2D_ARRAY),
        gl::TEXTURE_3D => (target, gl::TEXTURE_BINDING_3D),
        _ => (gl::TEXTURE_CUBE_MAP, gl::TEXTURE_BINDING_CUBE_MAP),
    }
}

/// Turns row padding off, and leaves that and the program's own binding as they were.
fn with_bound(target: GLenum, name: GLuint, act: impl FnOnce()) {
    let (point, query) = binding(target);
    let bind = match target {
        gl::ARRAY_BUFFER => gl::BindBuffer,
        gl::RENDERBUFFER => gl::BindRenderbuffer,
        _ => gl::BindTexture,
    };
    // SAFETY: only names and single integers are passed.
    unsafe {
        let set = |[bound, pack, unpack]: [i32; 3]| {
            bind(point, bound as GLuint);
            gl::PixelStorei(gl::PACK_ALIGNMENT, pack);
            gl::PixelStorei(gl::UNPACK_ALIGNMENT, unpack);
        };
        let previous = [query, gl::PACK_ALIGNMENT, gl::UNPACK_ALIGNMENT].map(integer);
        set([name as i32, 1, 1]);
        act();
        set(previous);
    }
}

/// Binds a new framebuffer for reading or for drawing, and then the program's own again.
fn with_framebuffer(side: GLenum, act: impl FnOnce()) {
    let query = if side == gl::READ_FRAMEBUFFER { gl::READ_FRAMEBUFFER_BINDING } else { gl::DRAW_FRAMEBUFFER_BINDING };
    let (previous, mut name) = (integer(query), 0);
    // SAFETY: only names are passed.
    unsafe {
        gl::GenFramebuffers(1, &mut name);
        gl::BindFramebuffer(side, name);
        act();
        gl::BindFramebuffer(side, previous as GLuint);
        gl::DeleteFramebuffers(1, &name);
    }
}

pub fn integer(query: GLenum) -> i32 {
    let mut value = 0;
    // SAFETY: each query that we make has one integer for an answer.
    unsafe { gl::GetIntegerv(query, &mut value) };
    value
}
