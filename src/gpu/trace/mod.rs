//! A record of OpenCL and OpenGL calls, for a driver's maker.
//!
//! It works by swapping each function pointer for a shim as it is loaded, so it costs nothing unless enabled.
//! A call is on disk before the driver sees it, and so outlasts a crash or a hang.

mod log;
pub(super) mod opencl;
pub(super) mod opengl;
mod programs;
mod shim;

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub use log::CallRecording;
use log::Log;
use parking_lot::Mutex;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Turns tracing on. It has an effect only if neither OpenCL nor OpenGL has been loaded yet.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

fn is_enabled() -> bool {
    IS_ENABLED.load(Ordering::Relaxed)
}

/// Calls from now on go to this empty folder, from which `CallRecording::read` takes them.
pub fn record_into(folder: &Path) {
    LOG.lock().move_to(folder);
}

/// Function pointers belong to the whole process, so this does too. It is never held during a call.
static LOG: LazyLock<Mutex<Log>> = LazyLock::new(Mutex::default);
