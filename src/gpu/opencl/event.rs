//! Waiting for commands, and noticing those that failed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cl_sys::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int};

use super::Context;
use super::api::{ObjectReference, check, query};
use crate::gpu::Result;

pub(super) struct Event {
    pub(super) handle: ObjectReference,
    pub(super) context: Context,
    /// The call or kernel that an error names.
    pub(super) command: Arc<str>,
    /// The address of its queue's handle.
    pub(super) queue: usize,
    /// Whether `is_complete` has seen it succeed.
    pub(super) has_succeeded: AtomicBool,
}

impl Event {
    /// A command that ended abnormally, such as one cut off by a watchdog, is an error.
    pub(super) fn is_complete(&self) -> Result<bool> {
        // SAFETY: the event is alive, and `query` passes `size` writable bytes.
        let status: cl_int = query("clGetEventInfo", |size, out, used| unsafe {
            (self.context.api().clGetEventInfo)(self.handle.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS, size, out, used)
        })?;
        check(&self.command, status.min(0))?;
        self.has_succeeded.fetch_or(status == CL_COMPLETE, Ordering::Release);
        Ok(status == CL_COMPLETE)
    }

    /// Waits unless the command is on `queue`, which is in order, or is known to have succeeded.
    pub(super) fn wait_from(&self, queue: usize) -> Result<()> {
        if self.queue == queue || self.has_succeeded.load(Ordering::Acquire) { Ok(()) } else { self.wait() }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the list holds one live event.
        let status = unsafe { (self.context.api().clWaitForEvents)(1, &self.handle.raw()) };
        // The event's own status says more than the wait's does.
        self.is_complete()?;
        check(&self.command, status)
    }
}

/// The commands that were in a queue at one moment. It may be waited for on any thread.
pub struct Fence(pub(super) Vec<Arc<Event>>);

impl Fence {
    pub fn is_complete(&self) -> Result<bool> {
        for event in &self.0 {
            if !event.is_complete()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn wait(&self) -> Result<()> {
        // The queue is in order, so one sleep on the last command covers the rest.
        let last = self.0.last().map_or(Ok(()), |event| event.wait());
        self.is_complete()?;
        last
    }
}
