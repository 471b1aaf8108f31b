//! An OpenGL fence as an OpenCL event, from `cl_khr_gl_event`.

use std::ffi::{CStr, c_void};

use cl_sys::{cl_context, cl_event, cl_int};
use gl::types::GLsync;

use crate::gpu::opencl::Context;
use crate::gpu::opencl::api::{ObjectReference, create};
use crate::gpu::opengl::Gl;
use crate::gpu::{Error, Result};

pub const CREATE_EVENT_FROM_FENCE: &CStr = c"clCreateEventFromGLsyncKHR";

/// The fields drop in order: the event before the fence under it.
pub(super) struct FenceEvent {
    event: ObjectReference,
    _fence: GlFence,
}

struct GlFence(GLsync, Gl);

impl FenceEvent {
    /// Completes when OpenGL has done all that it has been asked so far.
    pub(super) fn new(gl: &Gl, context: &Context) -> Result<Self> {
        type CreateEvent = unsafe extern "system" fn(cl_context, GLsync, *mut cl_int) -> cl_event;
        let address = context.device().entry_point(CREATE_EVENT_FROM_FENCE);
        let address =
            address.ok_or_else(|| Error::CannotShare("the platform has no clCreateEventFromGLsyncKHR".into()))?;
        gl.bind()?;
        // SAFETY: the context is current, the function of this name has this signature, and the event is new.
        unsafe {
            let fence = GlFence(gl::FenceSync(gl::SYNC_GPU_COMMANDS_COMPLETE, 0), gl.clone());
            gl::Flush();
            gl.check("making a fence")?;
            let create_event = std::mem::transmute::<*mut c_void, CreateEvent>(address);
            let raw = create("clCreateEventFromGLsyncKHR", |status| create_event(context.raw(), fence.0, status))?;
            Ok(Self { event: ObjectReference::new(raw, context.api().clReleaseEvent), _fence: fence })
        }
    }

    pub(super) fn event(&self) -> &ObjectReference {
        &self.event
    }
}

impl Drop for GlFence {
    fn drop(&mut self) {
        if self.1.bind().is_ok() {
            // SAFETY: the context is current, and the fence is this value's own.
            unsafe { gl::DeleteSync(self.0) };
        }
    }
}
