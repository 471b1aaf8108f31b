//! Every kind of OpenGL object that can be shared, with its texels as plain bytes.

use gl::types::{GLenum, GLuint};

use super::TexelFormat;
use crate::gpu::opengl::Gl;
use crate::gpu::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Texture2d,
    Rectangle,
    Array,
    Texture3d,
    /// One face of a cube map, from 0 to 5.
    CubeFace(u8),
    /// The last level of a two-dimensional texture that has this many above it.
    MipLevel(u8),
    /// A two-dimensional texture whose filter wants mipmaps that it lacks.
    Incomplete,
    Renderbuffer,
    VertexBuffer,
}

impl ObjectKind {
    /// What the object is bound to.
    fn binding(self) -> GLenum {
        match self {
            Self::Texture2d | Self::MipLevel(_) | Self::Incomplete => gl::TEXTURE_2D,
            Self::Rectangle => gl::TEXTURE_RECTANGLE,
            Self::Array => gl::TEXTURE_2D_ARRAY,
            Self::Texture3d => gl::TEXTURE_3D,
            Self::CubeFace(_) => gl::TEXTURE_CUBE_MAP,
            Self::Renderbuffer => gl::RENDERBUFFER,
            Self::VertexBuffer => gl::ARRAY_BUFFER,
        }
    }

    /// The target and level of the part that is shared.
    pub(super) fn part(self) -> (GLenum, i32) {
        match self {
            Self::CubeFace(face) => (gl::TEXTURE_CUBE_MAP_POSITIVE_X + GLenum::from(face), 0),
            Self::MipLevel(level) => (gl::TEXTURE_2D, level.into()),
            _ => (self.binding(), 0),
        }
    }

    fn has_layers(self) -> bool {
        matches!(self, Self::Array | Self::Texture3d)
    }
}

pub struct GlObject {
    pub(super) gl: Gl,
    pub(super) name: GLuint,
    kind: ObjectKind,
    format: TexelFormat,
    size: [usize; 3],
}

impl GlObject {
    /// `size` is that of the shared part: width, height and layers.
    pub fn new(gl: &Gl, kind: ObjectKind, format: TexelFormat, size: [usize; 3]) -> Result<Self> {
        gl.bind()?;
        let mut name = 0;
        // SAFETY: the context is current, and one name is asked for.
        unsafe {
            match kind {
                ObjectKind::Renderbuffer => gl::GenRenderbuffers(1, &mut name),
                ObjectKind::VertexBuffer => gl::GenBuffers(1, &mut name),
                _ => gl::GenTextures(1, &mut name),
            }
        }
        let mut object = Self { gl: gl.clone(), name, kind, format, size };
        object.resize(size)?;
        Ok(object)
    }

    pub fn kind(&self) -> ObjectKind {
        self.kind
    }

    pub fn format(&self) -> TexelFormat {
        self.format
    }

    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    pub fn bytes(&self) -> usize {
        self.size.iter().product::<usize>() * self.format.bytes()
    }

    /// Gives the same name new storage, whose contents are arbitrary.
    pub fn resize(&mut self, size: [usize; 3]) -> Result<()> {
        if size.contains(&0) || (size[2] > 1 && !self.kind.has_layers()) {
            return Err(Error::OutOfBounds(format!("a {:?} cannot have the size {size:?}", self.kind)));
        }
        self.gl.check_size([size[0].max(size[2]), size[1]])?;
        self.size = size;
        self.bind()?;
        let ([width, height, _], binding) = (size.map(|side| side as i32), self.kind.binding());
        // SAFETY: the object is bound in the current context, and no data is passed.
        unsafe {
            match self.kind {
                ObjectKind::Renderbuffer => gl::RenderbufferStorage(binding, self.format.sized, width, height),
                ObjectKind::VertexBuffer => {
                    gl::BufferData(binding, self.bytes() as isize, std::ptr::null(), gl::DYNAMIC_DRAW)
                }
                _ => self.allocate_texture(),
            }
        }
        self.gl.check("making an object to share")
    }

    /// # Safety
    /// The object is a texture, and is bound in the current context.
    unsafe fn allocate_texture(&self) {
        let ([width, height, layers], (channels, kind)) = (self.size.map(|side| side as i32), self.format.transfer());
        let (binding, sized, last_level) = (self.kind.binding(), self.format.sized as i32, self.kind.part().1);
        let targets = match self.kind {
            ObjectKind::CubeFace(_) => gl::TEXTURE_CUBE_MAP_POSITIVE_X..=gl::TEXTURE_CUBE_MAP_NEGATIVE_Z,
            _ => binding..=binding,
        };
        let wants_mipmaps = matches!(self.kind, ObjectKind::MipLevel(_) | ObjectKind::Incomplete);
        let filter = if wants_mipmaps { gl::NEAREST_MIPMAP_NEAREST } else { gl::NEAREST };
        // SAFETY: passed on from the caller, and no pixels are passed.
        unsafe {
            for (target, level) in targets.flat_map(|target| (0..=last_level).map(move |level| (target, level))) {
                let [width, height] = [width, height].map(|side| side << (last_level - level));
                if self.kind.has_layers() {
                    gl::TexImage3D(target, level, sized, width, height, layers, 0, channels, kind, std::ptr::null());
                } else {
                    gl::TexImage2D(target, level, sized, width, height, 0, channels, kind, std::ptr::null());
                }
            }
            gl::TexParameteri(binding, gl::TEXTURE_MIN_FILTER, filter as i32);
            gl::TexParameteri(binding, gl::TEXTURE_MAG_FILTER, gl::NEAREST as i32);
            if !matches!(self.kind, ObjectKind::Incomplete | ObjectKind::Rectangle) {
                gl::TexParameteri(binding, gl::TEXTURE_MAX_LEVEL, last_level);
            }
        }
    }

    /// Replaces the shared part with packed texels, and does not wait.
    pub fn write(&self, texels: &[u8]) -> Result<()> {
        if texels.len() != self.bytes() {
            return Err(Error::OutOfBounds(format!(
                "{} bytes do not fill an object of {}",
                texels.len(),
                self.bytes()
            )));
        }
        if self.kind == ObjectKind::Renderbuffer {
            let staged = Self::new(&self.gl, ObjectKind::Texture2d, self.format, self.size)?;
            staged.write(texels)?;
            return staged.blit_to(self);
        }
        self.bind()?;
        let ([width, height, layers], (channels, kind)) = (self.size.map(|side| side as i32), self.format.transfer());
        let ((target, level), data) = (self.kind.part(), texels.as_ptr().cast());
        // SAFETY: the object is bound, `bind` turned padding off, and `texels` is exactly its size.
        unsafe {
            if self.kind == ObjectKind::VertexBuffer {
                gl::BufferSubData(target, 0, texels.len() as isize, data);
            } else if self.kind.has_layers() {
                gl::TexSubImage3D(target, level, 0, 0, 0, width, height, layers, channels, kind, data);
            } else {
                gl::TexSubImage2D(target, level, 0, 0, width, height, channels, kind, data);
            }
        }
        self.gl.check("writing a shared object")
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        if self.kind == ObjectKind::Renderbuffer {
            let staged = Self::new(&self.gl, ObjectKind::Texture2d, self.format, self.size)?;
            self.blit_to(&staged)?;
            return staged.read();
        }
        self.bind()?;
        let (mut texels, (target, level), (channels, kind)) =
            (vec![0_u8; self.bytes()], self.kind.part(), self.format.transfer());
        // SAFETY: the object is bound, `bind` turned padding off, and `texels` is exactly its size.
        unsafe {
            match self.kind {
                ObjectKind::VertexBuffer => {
                    gl::GetBufferSubData(target, 0, texels.len() as isize, texels.as_mut_ptr().cast())
                }
                _ => gl::GetTexImage(target, level, channels, kind, texels.as_mut_ptr().cast()),
            }
        }
        self.gl.check("reading a shared object").map(|()| texels)
    }

    /// A renderbuffer can be reached only by drawing.
    fn blit_to(&self, other: &Self) -> Result<()> {
        self.gl.bind()?;
        let (mut framebuffers, [width, height, _]) = ([0; 2], self.size.map(|side| side as i32));
        // SAFETY: the context is current, two names are asked for, and no pixels are passed.
        unsafe {
            gl::GenFramebuffers(2, framebuffers.as_mut_ptr());
            let sides = [(gl::READ_FRAMEBUFFER, self), (gl::DRAW_FRAMEBUFFER, other)];
            for ((side, object), framebuffer) in sides.into_iter().zip(framebuffers) {
                gl::BindFramebuffer(side, framebuffer);
                if object.kind == ObjectKind::Renderbuffer {
                    gl::FramebufferRenderbuffer(side, gl::COLOR_ATTACHMENT0, gl::RENDERBUFFER, object.name);
                } else {
                    gl::FramebufferTexture2D(side, gl::COLOR_ATTACHMENT0, gl::TEXTURE_2D, object.name, 0);
                }
            }
            gl::BlitFramebuffer(0, 0, width, height, 0, 0, width, height, gl::COLOR_BUFFER_BIT, gl::NEAREST);
            gl::DeleteFramebuffers(2, framebuffers.as_ptr());
        }
        self.gl.check("copying a renderbuffer")
    }

    fn bind(&self) -> Result<()> {
        self.gl.bind()?;
        // SAFETY: the context is current, and the name is this object's own.
        unsafe {
            gl::PixelStorei(gl::PACK_ALIGNMENT, 1);
            gl::PixelStorei(gl::UNPACK_ALIGNMENT, 1);
            match self.kind {
                ObjectKind::Renderbuffer => gl::BindRenderbuffer(gl::RENDERBUFFER, self.name),
                ObjectKind::VertexBuffer => gl::BindBuffer(gl::ARRAY_BUFFER, self.name),
                kind => gl::BindTexture(kind.binding(), self.name),
            }
        }
        Ok(())
    }
}

impl Drop for GlObject {
    fn drop(&mut self) {
        if self.gl.bind().is_ok() {
            // SAFETY: the context is current, and the name is this object's own.
            unsafe {
                match self.kind {
                    ObjectKind::Renderbuffer => gl::DeleteRenderbuffers(1, &self.name),
                    ObjectKind::VertexBuffer => gl::DeleteBuffers(1, &self.name),
                    _ => gl::DeleteTextures(1, &self.name),
                }
            }
        }
    }
}
