//! The whole of sharing, for the doctor: every format, object and way to synchronise, and deliberate misuse.
//!
//! Nothing here is proven first, so a driver may crash under it. It belongs in a process that can be lost.

mod fence;
mod format;
mod info;
mod kind;
mod object;
mod paint;

use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::{panic, thread};

use cl_sys::*;
pub use fence::CREATE_EVENT_FROM_FENCE;
pub use format::{Encoding, TexelFormat};
pub use info::{Answer, GlDevices};
pub use kind::{ObjectKind, SAMPLES};
pub use object::GlObject;
pub use paint::Painter;

use self::fence::FenceEvent;
use super::frame::Hold;
use super::{Frame, Interop, Path};
use crate::gpu::opencl::api::{Handle, check};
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
    /// As `Fence`, but OpenCL's commands come from a thread that has no OpenGL context.
    FenceAcrossThreads,
}

/// What kernels may do with a shared object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadWrite,
    ReadOnly,
    WriteOnly,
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
        self.share_for(Access::ReadWrite, object)
    }

    pub fn share_for<'a>(&self, access: Access, object: &'a GlObject) -> Result<SharedObject<'a>> {
        SharedObject::new(self.queue(), access, object)
    }

    /// A mistake, unless `queue` is in a probe's context.
    pub fn share_into<'a>(queue: &Queue, object: &'a GlObject) -> Result<SharedObject<'a>> {
        SharedObject::new(queue, Access::ReadWrite, object)
    }

    /// Acquires `objects`, lets `work` run kernels on them, and releases them whatever happens.
    pub fn hand_over<const N: usize>(
        &self,
        objects: [&SharedObject<'_>; N],
        synchrony: Synchrony,
        work: impl for<'scope> FnOnce(&Frame<'scope>, &[Held<'scope>; N]) -> Result<()> + Send,
    ) -> Result<()> {
        for shared in objects {
            self.context().check_owns("a shared object", &shared.memory.context)?;
        }
        let fence = match synchrony {
            Synchrony::Finish => self.gl().finish().map(|()| None),
            Synchrony::Implicit => self.gl().bind().map(|_| None),
            Synchrony::Fence | Synchrony::FenceAcrossThreads => FenceEvent::new(self.gl(), self.context()).map(Some),
        }?;
        let (queue, held, event) =
            (self.queue(), objects.map(SharedObject::held), fence.as_ref().map(FenceEvent::event));
        let enqueue = || {
            let raw = held.iter().map(|held| held.memory.raw()).collect();
            let mut hold = Hold::acquire(queue, raw, event.map(Handle::raw))?;
            let worked = work(&Frame { queue }, &held);
            worked.and(hold.release_without_waiting())
        };
        let enqueued = match synchrony {
            Synchrony::Implicit => return enqueue(),
            Synchrony::Finish | Synchrony::Fence => enqueue(),
            Synchrony::FenceAcrossThreads => {
                thread::scope(|scope| scope.spawn(enqueue).join()).unwrap_or_else(|panic| panic::resume_unwind(panic))
            }
        };
        enqueued.and(queue.finish())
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

impl<'a> SharedObject<'a> {
    fn new(queue: &Queue, access: Access, object: &'a GlObject) -> Result<Self> {
        object.gl.finish()?;
        let (context, name, (target, level)) = (queue.context(), object.name, object.kind().part());
        let (api, raw) = (context.api(), context.raw());
        let access = match access {
            Access::ReadWrite => CL_MEM_READ_WRITE,
            Access::ReadOnly => CL_MEM_READ_ONLY,
            Access::WriteOnly => CL_MEM_WRITE_ONLY,
        };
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
        Ok(Self { memory, object, queue: queue.clone() })
    }

    pub fn object(&self) -> &GlObject {
        self.object
    }

    fn held<'scope>(&self) -> Held<'scope> {
        Held { memory: self.memory.clone(), size: self.object.size(), scope: PhantomData }
    }
}

impl Drop for SharedObject<'_> {
    fn drop(&mut self) {
        // After an implicit hand-over, OpenCL may still be using the object.
        let _ = self.queue.finish();
    }
}
