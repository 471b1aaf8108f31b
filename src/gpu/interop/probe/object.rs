//! Every kind of OpenGL object that can be shared, with its texels as plain bytes.

use std::ptr::null;

use gl::types::GLuint;

use super::paint::blit;
use super::{CopyShader, ObjectKind, SAMPLES, TexelEncoding, TexelFormat};
use crate::gpu::opengl::Gl;
use crate::gpu::{Error, Result};

pub struct GlObject {
    pub(super) gl: Gl,
    pub(super) name: GLuint,
    kind: ObjectKind,
    format: TexelFormat,
    size: [usize; 3],
    /// The buffer that holds a buffer texture's texels.
    store: Option<Box<GlObject>>,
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
        let mut object = Self { gl: gl.clone(), name, kind, format, size, store: None };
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
        if !self.kind.can_have(size) {
            return Err(Error::OutOfBounds(format!("a {:?} cannot have the size {size:?}", self.kind)));
        }
        self.gl.check_size([size[0].max(size[2]), size[1]])?;
        if self.kind.is_multisample() {
            Error::check_limit("this check", "samples in a texture", SAMPLES as u64, self.most_samples()?)?;
        }
        if self.kind == ObjectKind::BufferTexture {
            self.store = Some(Box::new(Self::new(&self.gl, ObjectKind::VertexBuffer, self.format, size)?));
        }
        self.size = size;
        self.bind()?;
        let ([width, height, planes], binding) = (size.map(|side| side as i32), self.kind.binding());
        let (sized, samples) = (self.format.sized, SAMPLES as i32);
        // SAFETY: the object is bound in the current context, and no data is passed.
        unsafe {
            match (self.kind, &self.store) {
                (_, Some(store)) => gl::TexBuffer(binding, sized, store.name),
                (ObjectKind::Renderbuffer, _) => gl::RenderbufferStorage(binding, sized, width, height),
                (ObjectKind::VertexBuffer, _) => {
                    gl::BufferData(binding, self.bytes() as isize, null(), gl::DYNAMIC_DRAW)
                }
                (ObjectKind::Multisample, _) => {
                    gl::TexImage2DMultisample(binding, samples, sized, width, height, gl::TRUE)
                }
                (ObjectKind::MultisampleArray, _) => {
                    gl::TexImage3DMultisample(binding, samples, sized, width, height, planes / samples, gl::TRUE)
                }
                _ => self.allocate_texture(),
            }
        }
        self.gl.check("making an object to share")
    }

    fn most_samples(&self) -> Result<u64> {
        let limit = match self.format.encoding {
            TexelEncoding::Depth(_) => gl::MAX_DEPTH_TEXTURE_SAMPLES,
            TexelEncoding::Signed | TexelEncoding::Unsigned => gl::MAX_INTEGER_SAMPLES,
            _ => gl::MAX_COLOR_TEXTURE_SAMPLES,
        };
        let mut most = 0;
        self.gl.bind()?;
        // SAFETY: the context is current, and the answer is one integer.
        unsafe { gl::GetIntegerv(limit, &mut most) };
        Ok(most as u64)
    }

    /// The sides as OpenGL takes them, to which the layers of a 1-D array are rows.
    fn sides(&self) -> Vec<i32> {
        let [width, height, layers] = self.size.map(|side| side as i32);
        let sides = [(width, true), (height, self.kind.has_rows()), (layers, self.kind.has_layers())];
        sides.into_iter().filter_map(|(side, is_used)| is_used.then_some(side)).collect()
    }

    /// # Safety
    /// The object is a texture, and is bound in the current context.
    unsafe fn allocate_texture(&self) {
        let (sides, (channels, kind)) = (self.sides(), self.format.transfer());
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
                let side = |index: usize| sides[index] << (last_level - level);
                match sides.len() {
                    1 => gl::TexImage1D(target, level, sized, side(0), 0, channels, kind, null()),
                    2 => gl::TexImage2D(target, level, sized, side(0), side(1), 0, channels, kind, null()),
                    _ => gl::TexImage3D(target, level, sized, side(0), side(1), side(2), 0, channels, kind, null()),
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
        if let Some(store) = &self.store {
            return store.write(texels);
        }
        if self.kind == ObjectKind::Renderbuffer || self.kind.is_multisample() {
            let staged = self.flat_twin()?;
            staged.write(texels)?;
            return match self.kind {
                ObjectKind::Renderbuffer => blit(&staged, self),
                _ => CopyShader::new(&self.gl, self.format)?.draw(&staged, self),
            };
        }
        let stencilled = self.format.has_stencil().then(|| with_stencil(texels));
        let texels = stencilled.as_deref().unwrap_or(texels);
        self.bind()?;
        let ((target, level), (channels, kind)) = (self.kind.part(), self.format.transfer());
        let (sides, data) = (self.sides(), texels.as_ptr().cast());
        // SAFETY: the object is bound, `bind` turned padding off, and `texels` is exactly its size.
        unsafe {
            match sides.len() {
                _ if self.kind == ObjectKind::VertexBuffer => gl::BufferSubData(target, 0, texels.len() as isize, data),
                1 => gl::TexSubImage1D(target, level, 0, sides[0], channels, kind, data),
                2 => gl::TexSubImage2D(target, level, 0, 0, sides[0], sides[1], channels, kind, data),
                _ => gl::TexSubImage3D(target, level, 0, 0, 0, sides[0], sides[1], sides[2], channels, kind, data),
            }
        }
        self.gl.check("writing a shared object")
    }

    /// The shared part as packed texels. OpenGL refuses this for a multisample texture.
    pub fn read(&self) -> Result<Vec<u8>> {
        if let Some(store) = &self.store {
            return store.read();
        }
        if self.kind == ObjectKind::Renderbuffer {
            let staged = self.flat_twin()?;
            blit(self, &staged)?;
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

    /// A plain texture with room for the same texels.
    fn flat_twin(&self) -> Result<Self> {
        let [width, height, planes] = self.size;
        Self::new(&self.gl, ObjectKind::Texture2d, self.format, [width, height * planes, 1])
    }

    pub(super) fn bind(&self) -> Result<()> {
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

/// Gives each depth a stencil value, which a kernel must not see in it.
fn with_stencil(depths: &[u8]) -> Vec<u8> {
    let packed =
        |(index, depth): (usize, &[u8; 4])| (u32::from_ne_bytes(*depth) | u32::from(index as u8)).to_ne_bytes();
    depths.as_chunks().0.iter().enumerate().flat_map(packed).collect()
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
