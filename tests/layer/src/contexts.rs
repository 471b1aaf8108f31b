//! Claims the OpenGL context for a platform's first device, and takes the GL properties out of contexts.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use cl_sys::*;

use crate::answer;
use crate::dispatch::{Object, next};
use crate::faults::{CHOSEN, has_fault, reach};

type Properties = BTreeMap<isize, isize>;

static CONTEXTS: Mutex<BTreeMap<usize, Properties>> = Mutex::new(BTreeMap::new());

/// Why `context` cannot share, if it cannot.
pub fn refusal(context: Object) -> Option<cl_int> {
    let contexts = CONTEXTS.lock().unwrap();
    match contexts.get(&(context as usize)).filter(|properties| names_gl(properties)) {
        None => Some(crate::violation("a texture was shared from a context with no GL properties", CL_INVALID_CONTEXT)),
        Some(properties) => {
            (has_fault("glx-only") && properties.contains_key(&CL_EGL_DISPLAY_KHR)).then_some(CL_INVALID_OPERATION)
        }
    }
}

fn names_gl(properties: &Properties) -> bool {
    let has = |key| properties.get(&key).is_some_and(|&value| value != 0);
    has(CL_GL_CONTEXT_KHR) && has(CL_CONTEXT_PLATFORM as isize) && (has(CL_GLX_DISPLAY_KHR) != has(CL_EGL_DISPLAY_KHR))
}

unsafe fn read_properties(mut list: *const isize) -> Properties {
    let mut properties = Properties::new();
    // SAFETY: the list is null, or pairs that end in a zero.
    unsafe {
        while !list.is_null() && *list != 0 {
            properties.insert(*list, *list.add(1));
            list = list.add(2);
        }
    }
    properties
}

/// The loader ignores a wrong layer path in silence, so tests look for the first of these.
/// It ends in the faults, as a driver that behaves differently is a different driver.
fn added_extensions() -> String {
    let claims = [
        ("cl_khr_gl_sharing ", ["missing-sharing", "other-gpu"].as_slice()),
        ("cl_khr_gl_event ", &["gl-event", "gl-event-stub", "missing-event"]),
    ];
    let images = if has_fault("no-depth") { "" } else { "cl_khr_gl_depth_images cl_khr_gl_msaa_sharing " };
    let claimed = claims.into_iter().filter(|(_, faults)| faults.iter().any(|fault| has_fault(fault)));
    format!("cl_wavefall_test_layer_{} {images}{}", *CHOSEN, claimed.map(|(name, _)| name).collect::<String>())
}

pub unsafe extern "system" fn get_device_ids(
    platform: Object,
    kind: cl_device_type,
    room: cl_uint,
    ids: *mut Object,
    count: *mut cl_uint,
) -> cl_int {
    reach("clGetDeviceIDs");
    // SAFETY: the caller's arguments are passed on.
    unsafe { next::get_device_ids(platform, kind, room, ids, count) }
}

pub unsafe extern "system" fn get_device_info(
    device: Object,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    // SAFETY: the caller's arguments are passed on, and our own buffer has the size that we state.
    unsafe {
        if has_fault("small-memory") && [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE].contains(&name) {
            let mebibytes: u64 = if name == CL_DEVICE_GLOBAL_MEM_SIZE { 256 } else { 128 };
            return answer(&(mebibytes << 20).to_ne_bytes(), size, value, used);
        }
        if name != CL_DEVICE_EXTENSIONS {
            return next::get_device_info(device, name, size, value, used);
        }
        let (mut real, mut length) = (vec![0_u8; 1 << 16], 0);
        match next::get_device_info(device, name, real.len(), real.as_mut_ptr().cast(), &mut length) {
            CL_SUCCESS => answer(&[added_extensions().as_bytes(), &real[..length]].concat(), size, value, used),
            status => status,
        }
    }
}

pub unsafe extern "system" fn find_extension(platform: Object, name: *const c_char) -> *mut c_void {
    // SAFETY: the name ends in zero, and the caller's arguments are passed on.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"clGetGLContextInfoKHR" if has_fault("missing-sharing") => null_mut(),
            b"clGetGLContextInfoKHR" => get_gl_context_info as *mut c_void,
            b"clCreateEventFromGLsyncKHR" if has_fault("missing-event") => null_mut(),
            b"clCreateEventFromGLsyncKHR" => create_event_from_fence as *mut c_void,
            _ => next::find_extension(platform, name),
        }
    }
}

/// An acquire reads through OpenGL, which is already in order with the fence.
unsafe extern "system" fn create_event_from_fence(context: Object, _fence: Object, status: *mut cl_int) -> Object {
    reach("clCreateEventFromGLsyncKHR");
    // SAFETY: the caller's arguments are passed on, `status` is null or writable, and the event is new.
    unsafe {
        if has_fault("null-event") {
            status.as_mut().into_iter().for_each(|status| *status = CL_SUCCESS);
            return null_mut();
        }
        let event = next::create_user_event(context, status);
        next::set_user_event_status(event, CL_COMPLETE as cl_int);
        crate::ownership::note_fence(event);
        event
    }
}

unsafe extern "system" fn get_gl_context_info(
    list: *const isize,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    reach("clGetGLContextInfoKHR");
    // SAFETY: the caller's arguments are passed on, and there is room for the one device asked for.
    unsafe {
        let properties = read_properties(list);
        if !names_gl(&properties) || has_fault("other-gpu") {
            return CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
        }
        if name == CL_DEVICES_FOR_GL_CONTEXT_KHR && has_fault("no-gl-devices") {
            return answer(&[], size, value, used);
        }
        let (platform, mut device) = (properties[&(CL_CONTEXT_PLATFORM as isize)] as Object, null_mut());
        next::get_device_ids(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut());
        answer(&(device as usize).to_ne_bytes(), size, value, used)
    }
}

pub unsafe extern "system" fn get_context_info(
    context: Object,
    name: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    let shared = CONTEXTS.lock().unwrap().get(&(context as usize)).filter(|properties| names_gl(properties)).cloned();
    // SAFETY: the caller's arguments are passed on.
    unsafe {
        match shared.filter(|_| name == CL_CONTEXT_PROPERTIES && !has_fault("lost-properties")) {
            Some(properties) => {
                let list = properties.into_iter().flat_map(|(key, value)| [key, value]).chain([0]);
                answer(&list.flat_map(isize::to_ne_bytes).collect::<Vec<_>>(), size, value, used)
            }
            None => next::get_context_info(context, name, size, value, used),
        }
    }
}

pub unsafe extern "system" fn create_context(
    list: *const isize,
    count: cl_uint,
    devices: *const Object,
    notify: *const c_void,
    data: *mut c_void,
    status: *mut cl_int,
) -> Object {
    // SAFETY: the caller's arguments are passed on, with a shorter list that ends in zero.
    unsafe {
        let properties = read_properties(list);
        if names_gl(&properties) {
            reach("clCreateContext");
        }
        let kept = properties
            .iter()
            .filter(|(key, _)| ![CL_GL_CONTEXT_KHR, CL_GLX_DISPLAY_KHR, CL_EGL_DISPLAY_KHR].contains(key));
        let plain: Vec<isize> = kept.flat_map(|(&key, &value)| [key, value]).chain([0]).collect();
        let context = next::create_context(plain.as_ptr(), count, devices, notify, data, status);
        CONTEXTS.lock().unwrap().insert(context as usize, properties);
        context
    }
}
