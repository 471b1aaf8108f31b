//! An OpenCL loader layer that gives any driver OpenGL sharing, by copying at acquire and release.
//!
//! Name it in `OPENCL_LAYERS`, and Wavefall runs its real shared path with no GPU. The layer is
//! stricter than a driver, but it cannot show a missing `glFinish` or a true race.
//!
//! - `WAVEFALL_LAYER_FAULT` names ways to misbehave: see `faults`.
//! - `WAVEFALL_LAYER_TROUBLE` names a file that makes the device fail for a while: see `trouble`.
//! - `WAVEFALL_LAYER_CENSUS` names a file that gets the counts of objects: see `census`.
//! - `WAVEFALL_LAYER_LOG` names a file that gets a line for each acquire, release and violation.

mod census;
mod compiler;
mod contexts;
mod dispatch;
mod faults;
mod gate;
mod gl_format;
mod gl_object;
mod objects;
mod ownership;
mod rewrite;
mod samples;
mod trouble;

use std::ffi::c_void;
use std::io::Write;

use cl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int, cl_uint};

const CL_LAYER_API_VERSION: cl_uint = 0x4240;
const CL_LAYER_API_VERSION_100: cl_uint = 100;

/// # Safety
/// Called by the loader, with `value` null or writable for `size` bytes, and `used` null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    match name {
        // SAFETY: passed on from the caller.
        CL_LAYER_API_VERSION => unsafe { answer(&CL_LAYER_API_VERSION_100.to_ne_bytes(), size, value, used) },
        _ => CL_INVALID_VALUE,
    }
}

/// # Safety
/// Called once by the loader, with `count` entries at `next` and both outputs writable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    count: cl_uint,
    next: *const usize,
    our_count: *mut cl_uint,
    ours: *mut *const usize,
) -> cl_int {
    faults::watch_exit();
    // SAFETY: passed on from the caller. The table that we return is never freed.
    unsafe {
        *ours = dispatch::install(std::slice::from_raw_parts(next, count as usize)).as_ptr();
        *our_count = count;
    }
    CL_SUCCESS
}

/// Answers a query in OpenCL's usual way.
///
/// # Safety
/// `value` is null or writable for `size` bytes, and `used` is null or writable.
unsafe fn answer(bytes: &[u8], size: usize, value: *mut c_void, used: *mut usize) -> cl_int {
    if !value.is_null() && size < bytes.len() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: passed on from the caller, and the size was checked above.
    unsafe {
        if !value.is_null() {
            value.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        }
        if let Some(used) = used.as_mut() {
            *used = bytes.len();
        }
    }
    CL_SUCCESS
}

fn log(line: &str) {
    if let Some(path) = std::env::var_os("WAVEFALL_LAYER_LOG") {
        let mut file = std::fs::File::options().create(true).append(true).open(path).expect("the log can be opened");
        writeln!(file, "{line}").expect("the log can be written");
    }
}

/// Records a broken rule, and returns the code with which a driver might refuse it.
fn violation(rule: &str, code: cl_int) -> cl_int {
    log(&format!("violation: {rule}"));
    code
}
