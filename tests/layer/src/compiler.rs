//! Faults of a driver's compiler: slowness, wrong code, and kernels that fit only small work-groups.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use cl_sys::*;

use crate::dispatch::{Object, next};
use crate::faults::{has_fault, reach};
use crate::{answer, violation};

const SLOW_BUILD: Duration = Duration::from_secs(3);
const SMALL_GROUP: usize = 64;

pub unsafe extern "system" fn build_program(
    program: Object,
    count: cl_uint,
    devices: *const Object,
    options: *const c_char,
    notify: *const c_void,
    data: *mut c_void,
) -> cl_int {
    reach("clBuildProgram");
    let started = Instant::now();
    while has_fault("slow-compiler") && started.elapsed() < SLOW_BUILD {
        std::hint::spin_loop();
    }
    // SAFETY: the caller's arguments are passed on.
    unsafe { next::build_program(program, count, devices, options, notify, data) }
}

pub unsafe extern "system" fn create_program(
    context: Object,
    count: cl_uint,
    texts: *const *const c_char,
    lengths: *const usize,
    status: *mut cl_int,
) -> Object {
    // SAFETY: there are `count` texts, each of its stated length or ending in zero, and the driver copies ours.
    unsafe {
        let part = |index| match lengths.as_ref().map_or(0, |_| *lengths.add(index)) {
            0 => CStr::from_ptr(*texts.add(index)).to_bytes(),
            length => std::slice::from_raw_parts((*texts.add(index)).cast(), length),
        };
        let mut device = 0_usize;
        next::get_context_info(context, CL_CONTEXT_DEVICES, size_of::<usize>(), (&raw mut device).cast(), null_mut());
        let text =
            miscompiled(device, &String::from_utf8_lossy(&(0..count as usize).map(part).collect::<Vec<_>>().concat()));
        let text = crate::rewrite::rewritten(&text);
        next::create_program(context, 1, &text.as_ptr().cast(), &text.len(), status)
    }
}

/// As in Mesa 25.0, a swap through a held value loses one of the two. `wrong-lanes` spares programs of one lane,
/// and `wrong-first` every device but the first that a process compiles for.
fn miscompiled(device: usize, text: &str) -> String {
    static FIRST: OnceLock<usize> = OnceLock::new();
    let is_first = *FIRST.get_or_init(|| device) == device;
    match (has_fault("wrong-swap") || (has_fault("wrong-first") && is_first), has_fault("wrong-lanes")) {
        (true, _) => text.replace("= held;", "= *a;"),
        (_, true) => text.replace("= held;", "= LANES > 1 ? *a : held;"),
        _ => text.to_owned(),
    }
}

pub unsafe extern "system" fn get_work_group_info(
    kernel: Object,
    device: Object,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    // SAFETY: the caller's arguments are passed on.
    unsafe {
        if has_fault("small-groups") && name == CL_KERNEL_WORK_GROUP_SIZE {
            return answer(&SMALL_GROUP.to_ne_bytes(), size, value, used);
        }
        next::get_work_group_info(kernel, device, name, size, value, used)
    }
}

/// Why a launch with this work-group is refused, if it is. `group` is null or has `dimensions` sizes.
pub unsafe fn group_refusal(dimensions: cl_uint, group: *const usize) -> Option<cl_int> {
    // SAFETY: passed on from the caller.
    let items = || unsafe { std::slice::from_raw_parts(group, dimensions as usize) }.iter().product::<usize>();
    (has_fault("small-groups") && !group.is_null() && items() > SMALL_GROUP)
        .then(|| violation("a work-group was larger than its kernel allows", CL_INVALID_WORK_GROUP_SIZE))
}
