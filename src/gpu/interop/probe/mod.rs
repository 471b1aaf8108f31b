//! The whole of sharing, for the doctor: every format, object and way to synchronise, and deliberate misuse.
//!
//! Nothing here is proven first, so a driver may crash under it. It belongs in a process that can be lost.

mod fence;
mod format;
mod object;

use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cl_sys::*;
pub use fence::CREATE_EVENT_FROM_FENCE;
pub use format::{Encoding, TexelFormat};
pub use object::{GlObject, ObjectKind};

use self::fence::FenceEvent;
use super::frame::Hold;
use super::{Frame, Interop, Path};
use crate::gpu::opencl::api::{check, query};
use crate::gpu::opencl::{Arg, Context, Device, Launch, Memory, Queue, Value};
use crate::gpu::opengl::Gl;
use crate::gpu::{Error, Result};

/// What keeps the two sides of a hand-over in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Synchrony {
    /// `glFinish` before, and `clFinish` after.
    Finish,
    /// Neither, as `cl_khr_gl_event` allows.
    Implicit,
    /// The acquire waits for an OpenGL fence, and `clFinish` comes after.
    Fence,
}

/// A context made with OpenGL's properties.
pub struct Probe(Interop);

/// OpenCL's side of an object. It borrows the object, so that it is released first.
pub struct SharedObject<'a> {
    memory: Arc<Memory>,
    object: &'a GlObject,
    queue: Queue,
}

/// A shared object while it is acquired.
pub struct Held<'scope> {
    memory: Arc<Memory>,
    size: [usize; 3],
    scope: PhantomData<&'scope ()>,
}

impl<'scope> Arg<'scope> for Held<'scope> {
    fn value(&self) -> Value {
        Value(self.memory.clone())
    }
}

impl Probe {
    pub fn open(gl: &Gl, device: &Device) -> Result<Self> {
        Interop::open_unproven(gl, device).map(Self)
    }

    pub fn context(&self) -> &Context {
        self.0.context()
    }

    pub fn gl(&self) -> &Gl {
        self.0.gl()
    }

    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// The viewer's own code on this context. Its textures must not outlive the borrow.
    pub fn viewer_path(&mut self, path: Path) -> &Interop {
        self.0.path = path;
        &self.0
    }

    pub fn share<'a>(&self, object: &'a GlObject) -> Result<SharedObject<'a>> {
        Self::share_into(self.queue(), object)
    }

    /// A mistake, unless `queue` is in a probe's context.
    pub fn share_into<'a>(queue: &Queue, object: &'a GlObject) -> Result<SharedObject<'a>> {
        object.gl.finish()?;
        let (context, name, (target, level)) = (queue.context(), object.name, object.kind().part());
        let (api, raw, access) = (context.api(), context.raw(), CL_MEM_READ_WRITE);
        // SAFETY: the object exists and outlives the memory. The specification has drivers refuse the rest.
        let memory = unsafe {
            match object.kind() {
                ObjectKind::VertexBuffer => Memory::create(context, "clCreateFromGLBuffer", |status| {
                    (api.clCreateFromGLBuffer)(raw, access, name, status)
                }),
                ObjectKind::Renderbuffer => Memory::create(context, "clCreateFromGLRenderbuffer", |status| {
                    (api.clCreateFromGLRenderbuffer)(raw, access, name, status)
                }),
                _ => Memory::create(context, "clCreateFromGLTexture", |status| {
                    (api.clCreateFromGLTexture)(raw, access, target, level, name, status)
                }),
            }
        }?;
        Ok(SharedObject { memory, object, queue: queue.clone() })
    }

    /// Acquires `objects`, lets `work` run kernels on them, and releases them whatever happens.
    pub fn hand_over<const N: usize>(
        &self,
        objects: [&SharedObject<'_>; N],
        synchrony: Synchrony,
        work: impl for<'scope> FnOnce(&Frame<'scope>, &[Held<'scope>; N]) -> Result<()>,
    ) -> Result<()> {
        for shared in objects {
            self.context().check_owns("a shared object", &shared.memory.context)?;
        }
        let fence = match synchrony {
            Synchrony::Finish => self.gl().finish().map(|()| None),
            Synchrony::Implicit => self.gl().bind().map(|_| None),
            Synchrony::Fence => FenceEvent::new(self.gl(), self.context()).map(Some),
        }?;
        let raw = objects.map(|shared| shared.memory.raw()).to_vec();
        let mut hold = Hold::acquire(self.queue(), raw, fence.as_ref().map(FenceEvent::raw))?;
        let worked = work(&Frame { queue: self.queue() }, &objects.map(SharedObject::held));
        worked.and(if synchrony == Synchrony::Implicit { hold.release_without_waiting() } else { hold.release() })
    }

    /// A mistake: runs a kernel on an object that OpenGL still holds, on a queue that is then thrown away.
    pub fn run_unacquired(
        &self,
        shared: &SharedObject<'_>,
        launch: impl for<'scope> FnOnce(&Held<'scope>) -> Launch<'scope>,
    ) -> Result<()> {
        let queue = Queue::new(self.context())?;
        launch(&shared.held()).enqueue(&queue)?;
        queue.finish()
    }
}

impl Held<'_> {
    /// Copies a whole image with no kernel, for those that kernels cannot write.
    pub fn copy_to(&self, frame: &Frame<'_>, target: &Self) -> Result<()> {
        if self.size != target.size {
            return Err(Error::OutOfBounds("images of different sizes cannot be copied".into()));
        }
        let (copy, origin) = (frame.queue.context().api().clEnqueueCopyImage, [0; 3]);
        let (from, to, origin) = (self.memory.raw(), target.memory.raw(), origin.as_ptr());
        // SAFETY: both are acquired and have this size, and the driver copies the three lists.
        let status =
            unsafe { copy(frame.queue.raw(), from, to, origin, origin, self.size.as_ptr(), 0, null(), null_mut()) };
        check("clEnqueueCopyImage", status)
    }
}

/// One thing that a driver says of a shared object, beside the truth.
pub struct Answer {
    pub question: &'static str,
    pub given: u32,
    pub right: u32,
}

impl SharedObject<'_> {
    pub fn object(&self) -> &GlObject {
        self.object
    }

    fn held<'scope>(&self) -> Held<'scope> {
        Held { memory: self.memory.clone(), size: self.object.size(), scope: PhantomData }
    }

    /// Whether the driver presents an sRGB texture as plain bytes, which kernels read undecoded.
    pub fn ignores_srgb(&self) -> Result<bool> {
        if self.object.format().encoding != Encoding::Srgb {
            return Ok(false);
        }
        // SAFETY: the image is alive, and `query` passes `size` writable bytes.
        let [order, channel_type]: [cl_uint; 2] = query("clGetImageInfo", |size, out, used| unsafe {
            (self.memory.context.api().clGetImageInfo)(self.memory.raw(), CL_IMAGE_FORMAT, size, out, used)
        })?;
        Ok([CL_RGBA, CL_BGRA].contains(&order) && channel_type == CL_UNORM_INT8)
    }

    /// What `clGetGLObjectInfo` says.
    pub fn object_info(&self) -> Result<[Answer; 2]> {
        let (get, mut kind, mut name) = (self.memory.context.api().clGetGLObjectInfo, 0, 0);
        // SAFETY: the memory is alive, and each answer is one integer.
        check("clGetGLObjectInfo", unsafe { get(self.memory.raw(), &mut kind, &mut name) })?;
        let right = match self.object.kind() {
            ObjectKind::VertexBuffer => CL_GL_OBJECT_BUFFER,
            ObjectKind::Renderbuffer => CL_GL_OBJECT_RENDERBUFFER,
            ObjectKind::Array => CL_GL_OBJECT_TEXTURE2D_ARRAY,
            ObjectKind::Texture3d => CL_GL_OBJECT_TEXTURE3D,
            _ => CL_GL_OBJECT_TEXTURE2D,
        };
        Ok([
            Answer { question: "type", given: kind, right },
            Answer { question: "name", given: name, right: self.object.name },
        ])
    }

    /// What `clGetGLTextureInfo` says.
    pub fn texture_info(&self) -> Result<[Answer; 2]> {
        let (get, (target, level)) = (self.memory.context.api().clGetGLTextureInfo, self.object.kind().part());
        let ask = |name| {
            // SAFETY: the memory is alive, and `query` passes `size` writable bytes.
            query("clGetGLTextureInfo", |size, out, used| unsafe { get(self.memory.raw(), name, size, out, used) })
        };
        Ok([
            Answer { question: "target", given: ask(CL_GL_TEXTURE_TARGET)?, right: target },
            Answer { question: "level", given: ask(CL_GL_MIPMAP_LEVEL)?, right: level as u32 },
        ])
    }
}

impl Drop for SharedObject<'_> {
    fn drop(&mut self) {
        // After an implicit hand-over, OpenCL may still be using the object.
        let _ = self.queue.finish();
    }
}
