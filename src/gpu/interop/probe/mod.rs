//! Every format, object and way to synchronise that sharing has, for a test of the driver.
//!
//! Nothing here is proven first, so a driver may crash under it. It belongs in a child process.
//! The calls that break OpenCL's rules on purpose are `unsafe`.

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
pub use format::{TexelEncoding, TexelFormat};
pub use info::{GlDevices, QueryAnswer};
pub use kind::{ObjectKind, SAMPLES};
pub use object::GlObject;
pub use paint::CopyShader;

use self::fence::FenceEvent;
use super::frame::Acquisition;
use super::{Frame, Interop, Path};
use crate::gpu::opencl::api::{ObjectReference, check};
use crate::gpu::opencl::{Arg, ArgumentKind, Context, Device, Launch, Memory, MemoryArgument, Queue};
use crate::gpu::opengl::Gl;
use crate::gpu::{Error, Result};

/// What keeps the two sides of a hand-over in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMethod {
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
pub struct AcquiredObject<'scope> {
    memory: Arc<Memory>,
    kind: ArgumentKind,
    size: [usize; 3],
    scope: PhantomData<&'scope ()>,
}

impl<'scope> Arg<'scope> for AcquiredObject<'scope> {
    fn value(&self) -> MemoryArgument {
        MemoryArgument(self.memory.clone(), self.kind)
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

    /// This context as an `Interop` that takes `path`.
    pub fn as_interop(&mut self, path: Path) -> &Interop {
        self.0.path = path;
        &self.0
    }

    pub fn share<'a>(&self, object: &'a GlObject) -> Result<SharedObject<'a>> {
        self.share_for(Access::ReadWrite, object)
    }

    /// Fails if the object is incomplete or of another OpenGL context, or if the driver refuses it.
    pub fn share_for<'a>(&self, access: Access, object: &'a GlObject) -> Result<SharedObject<'a>> {
        if object.kind() == ObjectKind::Incomplete || object.gl.handles().context != self.gl().handles().context {
            return Err(Error::Misuse("only a complete object of the probe's own OpenGL context can be shared"));
        }
        // SAFETY: the queue's context was made from the object's, and the object is complete.
        unsafe { SharedObject::new(self.queue(), access, object) }
    }

    /// Acquires `objects`, lets `work` run kernels on them, and releases them whatever happens.
    /// Any method but `Finish` fails unless the device claims `cl_khr_gl_event`.
    pub fn hand_over<const N: usize>(
        &self,
        objects: [&SharedObject<'_>; N],
        method: SyncMethod,
        work: impl for<'scope> FnOnce(&Frame<'scope>, &[AcquiredObject<'scope>; N]) -> Result<()> + Send,
    ) -> Result<()> {
        for shared in objects {
            self.context().check_owns("a shared object", &shared.memory.context)?;
        }
        if method != SyncMethod::Finish && !self.context().device().claims("cl_khr_gl_event") {
            return Err(Error::Misuse("without cl_khr_gl_event, only glFinish and clFinish order a hand-over"));
        }
        let fence = match method {
            SyncMethod::Finish => self.gl().finish().map(|()| None),
            SyncMethod::Implicit => self.gl().bind().map(|_| None),
            SyncMethod::Fence | SyncMethod::FenceAcrossThreads => FenceEvent::new(self.gl(), self.context()).map(Some),
        }?;
        let (queue, acquired, event) =
            (self.queue(), objects.map(SharedObject::acquired), fence.as_ref().map(FenceEvent::event));
        let _lock = self.gl().lock()?;
        let enqueue = || {
            let raw = acquired.iter().map(|acquired| acquired.memory.raw()).collect();
            let mut acquisition = Acquisition::acquire(queue, raw, event.map(ObjectReference::raw))?;
            let worked = work(&Frame { queue }, &acquired);
            worked.and(acquisition.release_without_waiting())
        };
        let enqueued = match method {
            SyncMethod::Implicit => return enqueue(),
            SyncMethod::Finish | SyncMethod::Fence => enqueue(),
            SyncMethod::FenceAcrossThreads => {
                thread::scope(|scope| scope.spawn(enqueue).join()).unwrap_or_else(|panic| panic::resume_unwind(panic))
            }
        };
        enqueued.and(queue.finish())
    }

    /// Runs a kernel on an object that OpenGL still holds, on a queue that is then thrown away.
    ///
    /// # Safety
    /// OpenCL leaves the result undefined. The caller accepts that the driver may crash, hang or corrupt this process.
    pub unsafe fn run_unacquired(
        &self,
        shared: &SharedObject<'_>,
        launch: impl for<'scope> FnOnce(&AcquiredObject<'scope>) -> Launch<'scope>,
    ) -> Result<()> {
        let queue = Queue::new(self.context())?;
        launch(&shared.acquired()).enqueue(&queue)?;
        queue.finish()
    }
}

impl AcquiredObject<'_> {
    /// Copies a whole image with no kernel, for those that kernels cannot write.
    pub fn copy_to(&self, frame: &Frame<'_>, target: &Self) -> Result<()> {
        if self.size != target.size || [self.kind, target.kind] != [ArgumentKind::Image; 2] {
            return Err(Error::OutOfBounds("only images of one size can be copied".into()));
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
    /// Shares `object` into the context of `queue`, with no check. `Probe::share` is the safe way.
    ///
    /// # Safety
    /// The object is complete, and that context was made from its OpenGL context. Otherwise the driver should refuse,
    /// but the caller accepts that it may crash, hang or corrupt this process.
    pub unsafe fn new(queue: &Queue, access: Access, object: &'a GlObject) -> Result<Self> {
        object.gl.finish()?;
        let (context, name, (target, level)) = (queue.context(), object.name, object.kind().part());
        let (api, raw) = (context.api(), context.raw());
        let access = match access {
            Access::ReadWrite => CL_MEM_READ_WRITE,
            Access::ReadOnly => CL_MEM_READ_ONLY,
            Access::WriteOnly => CL_MEM_WRITE_ONLY,
        };
        // SAFETY: the object exists and outlives the memory, and the caller vouches for the rest.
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

    fn acquired<'scope>(&self) -> AcquiredObject<'scope> {
        let is_buffer = self.object.kind() == ObjectKind::VertexBuffer;
        let kind = if is_buffer { ArgumentKind::Buffer } else { ArgumentKind::Image };
        AcquiredObject { memory: self.memory.clone(), kind, size: self.object.size(), scope: PhantomData }
    }
}

impl Drop for SharedObject<'_> {
    fn drop(&mut self) {
        // After an implicit hand-over, OpenCL may still be using the object.
        let _ = self.queue.finish();
    }
}
