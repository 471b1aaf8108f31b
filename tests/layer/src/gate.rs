//! What every call passes through: trouble may refuse it, and the census notes what it makes and frees.

use std::ptr::null_mut;

use cl_sys::{CL_SUCCESS, cl_int};

use crate::dispatch::Object;
use crate::{census, trouble};

#[derive(Clone, Copy)]
pub enum Role {
    Other,
    /// The kind, what it is made from, its bytes, and where the status goes.
    Makes(&'static str, Object, usize, *mut cl_int),
    /// The queue, and where an event goes.
    Enqueues(Object, *mut Object),
    /// The queue, and where the status goes.
    Maps(Object, *mut cl_int),
    Frees(Object),
}

/// What a call returns: a status, or a pointer with its status elsewhere.
pub trait Outcome: Copy {
    fn refused(code: cl_int) -> Self;
    fn made(self) -> Option<Object>;
    fn has_succeeded(self) -> bool;
}

impl Outcome for cl_int {
    fn refused(code: cl_int) -> Self {
        code
    }

    fn made(self) -> Option<Object> {
        None
    }

    fn has_succeeded(self) -> bool {
        self == CL_SUCCESS
    }
}

impl Outcome for Object {
    fn refused(_code: cl_int) -> Self {
        null_mut()
    }

    fn made(self) -> Option<Object> {
        Some(self).filter(|object| !object.is_null())
    }

    fn has_succeeded(self) -> bool {
        !self.is_null()
    }
}

/// # Safety
/// The pointers in `role` are null or writable, and `call` is what fills them.
pub unsafe fn pass<T: Outcome>(name: &str, role: Role, call: impl FnOnce() -> T) -> T {
    let (subject, status) = match role {
        Role::Makes(_, subject, _, status) | Role::Maps(subject, status) => (subject, status),
        Role::Enqueues(queue, _) => (queue, null_mut()),
        Role::Other => return call(),
        Role::Frees(object) => {
            // First, as another thread may then be given the same address.
            census::remove(object);
            return call();
        }
    };
    if let Some(code) = trouble::refusal(name, subject) {
        // SAFETY: passed on from the caller.
        if let Some(status) = unsafe { status.as_mut() } {
            *status = code;
        }
        return T::refused(code);
    }
    let outcome = call();
    match (role, outcome.made()) {
        (Role::Makes(kind, owner, bytes, _), Some(object)) => census::add(object, kind, owner, bytes),
        (Role::Enqueues(queue, event), _) if outcome.has_succeeded() && !event.is_null() => {
            // SAFETY: the call has just filled it.
            census::add(unsafe { *event }, "cl_events", queue, 0);
        }
        _ => {}
    }
    outcome
}
