//! Failures that come and go in the middle of a run, by what the file that `WAVEFALL_LAYER_TROUBLE`
//! names holds at each call. `docs/test-layer.md` lists them.

use std::ffi::{OsString, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use cl_sys::*;

use crate::census;
use crate::dispatch::{Object, next};

fn present() -> String {
    static PATH: LazyLock<Option<OsString>> = LazyLock::new(|| env::var_os("WAVEFALL_LAYER_TROUBLE"));
    PATH.as_ref().and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default().trim().to_owned()
}

/// The code with which `call` on `subject` fails just now, if it does.
pub fn refusal(call: &str, subject: Object) -> Option<cl_int> {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    let trouble = present();
    let (kind, number) = trouble.split_once(':').map_or((&*trouble, 0), |(kind, text)| (kind, text.parse().unwrap()));
    if matches!(kind, "reset" | "stuck") {
        census::lose_everything();
    }
    match (kind, call) {
        ("reset", "create_context") => Some(CL_DEVICE_NOT_AVAILABLE),
        _ if census::is_lost(subject) => Some(CL_OUT_OF_RESOURCES),
        ("no-memory", "create_buffer" | "create_image" | "create_from_texture") => {
            Some(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        }
        // A driver that allocates at first use finds out only then.
        ("memory-over", "enqueue_kernel") if census::buffer_bytes() as u64 > number => {
            Some(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        }
        ("no-acquire", "acquire") => Some(CL_INVALID_GL_OBJECT),
        ("call", _) if CALLS.fetch_add(1, Ordering::Relaxed) + 1 == number => {
            eprintln!("layer: refused {call}");
            Some(CL_OUT_OF_RESOURCES)
        }
        _ => None,
    }
}

/// Under `stuck`, only the main thread ever comes back from `clFinish`.
pub fn hold_if_stuck() {
    while present() == "stuck" && !is_first_thread() {
        std::thread::park();
    }
}

fn is_first_thread() -> bool {
    fs::read_link("/proc/thread-self").is_ok_and(|path| path.ends_with(std::process::id().to_string()))
}

/// # Safety
/// As for `clGetEventInfo`.
pub unsafe extern "system" fn get_event_info(
    event: Object,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    // SAFETY: the caller's arguments are passed on, and on success a status is one integer.
    unsafe {
        let outcome = next::get_event_info(event, name, size, value, used);
        if outcome == CL_SUCCESS
            && name == CL_EVENT_COMMAND_EXECUTION_STATUS
            && let Some(status) = value.cast::<cl_int>().as_mut().filter(|status| **status == CL_COMPLETE as cl_int)
            && (present() == "watchdog" || census::is_lost(event))
        {
            *status = CL_OUT_OF_RESOURCES;
        }
        outcome
    }
}
