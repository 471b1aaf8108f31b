//! The kinds of OpenGL object that can be shared, and what each is to the two APIs.

use cl_sys::*;
use gl::types::GLenum;

/// The samples in each texel of a multisample texture.
pub const SAMPLES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Texture1d,
    Array1d,
    BufferTexture,
    Texture2d,
    Rectangle,
    Array,
    Texture3d,
    /// One face of a cube map, from 0 to 5.
    CubeFace(u8),
    /// The last level of a two-dimensional texture that has this many above it.
    MipLevel(u8),
    /// Each sample counts as a layer of the object's size and of its texels.
    Multisample,
    /// As `Multisample`, with the samples of one layer before those of the next.
    MultisampleArray,
    /// A two-dimensional texture whose filter wants mipmaps that it lacks.
    Incomplete,
    Renderbuffer,
    VertexBuffer,
}

impl ObjectKind {
    /// What the object is bound to.
    pub(super) fn binding(self) -> GLenum {
        match self {
            Self::Texture1d => gl::TEXTURE_1D,
            Self::Array1d => gl::TEXTURE_1D_ARRAY,
            Self::BufferTexture => gl::TEXTURE_BUFFER,
            Self::Texture2d | Self::MipLevel(_) | Self::Incomplete => gl::TEXTURE_2D,
            Self::Rectangle => gl::TEXTURE_RECTANGLE,
            Self::Array => gl::TEXTURE_2D_ARRAY,
            Self::Texture3d => gl::TEXTURE_3D,
            Self::CubeFace(_) => gl::TEXTURE_CUBE_MAP,
            Self::Multisample => gl::TEXTURE_2D_MULTISAMPLE,
            Self::MultisampleArray => gl::TEXTURE_2D_MULTISAMPLE_ARRAY,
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

    /// What `clGetGLObjectInfo` must call it. The specification has no type for multisample textures.
    pub(super) fn object_type(self) -> Option<cl_gl_object_type> {
        Some(match self {
            Self::Multisample | Self::MultisampleArray => return None,
            Self::Texture1d => CL_GL_OBJECT_TEXTURE1D,
            Self::Array1d => CL_GL_OBJECT_TEXTURE1D_ARRAY,
            Self::BufferTexture => CL_GL_OBJECT_TEXTURE_BUFFER,
            Self::Array => CL_GL_OBJECT_TEXTURE2D_ARRAY,
            Self::Texture3d => CL_GL_OBJECT_TEXTURE3D,
            Self::Renderbuffer => CL_GL_OBJECT_RENDERBUFFER,
            Self::VertexBuffer => CL_GL_OBJECT_BUFFER,
            _ => CL_GL_OBJECT_TEXTURE2D,
        })
    }

    pub fn has_rows(self) -> bool {
        !matches!(self, Self::Texture1d | Self::Array1d | Self::BufferTexture)
    }

    pub fn has_layers(self) -> bool {
        matches!(self, Self::Array1d | Self::Array | Self::Texture3d | Self::MultisampleArray)
    }

    pub fn is_multisample(self) -> bool {
        matches!(self, Self::Multisample | Self::MultisampleArray)
    }

    pub fn samples(self) -> usize {
        if self.is_multisample() { SAMPLES } else { 1 }
    }

    pub(super) fn can_have(self, size @ [_, height, planes]: [usize; 3]) -> bool {
        !size.contains(&0)
            && (self.has_rows() || height == 1)
            && planes.is_multiple_of(self.samples())
            && (self.has_layers() || planes == self.samples())
    }
}
