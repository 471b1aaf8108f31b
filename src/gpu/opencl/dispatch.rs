//! A driver's own table of functions, which the loader jumps through.
//!
//! Loaders answer a look-up of a Khronos extension's function with a stub of their own, whatever the driver has.
//! Only this table shows that a function is missing. `cl_khr_icd` fixes its layout.

use std::ffi::c_void;
use std::path::PathBuf;

use cl_sys::{CL_DEVICE_EXTENSIONS, cl_device_id, cl_int, cl_uint};

use super::Device;
use super::api::query_text;
use crate::gpu::platform::library_at;

const GET_DEVICE_INFO: usize = 3;
/// Version 2 of `cl_khr_icd` puts this in the first entry, and the loader then builds a table of its own.
const VERSION_2_TAG: usize = if usize::BITS == 64 { 0x4f50_454e_434c_3331_u64 as usize } else { 0x434c_3331 };

/// Each extension's functions, with their places in the table.
const FUNCTIONS: [(&str, &str, usize); 9] = [
    ("cl_khr_gl_sharing", "clGetGLContextInfoKHR", 74),
    ("cl_khr_gl_sharing", "clCreateFromGLBuffer", 66),
    ("cl_khr_gl_sharing", "clCreateFromGLTexture", 108),
    ("cl_khr_gl_sharing", "clCreateFromGLRenderbuffer", 69),
    ("cl_khr_gl_sharing", "clGetGLObjectInfo", 70),
    ("cl_khr_gl_sharing", "clGetGLTextureInfo", 71),
    ("cl_khr_gl_sharing", "clEnqueueAcquireGLObjects", 72),
    ("cl_khr_gl_sharing", "clEnqueueReleaseGLObjects", 73),
    ("cl_khr_gl_event", "clCreateEventFromGLsyncKHR", 92),
];

/// The entries of OpenCL 1.2, copied. A zero is a null entry.
pub struct DispatchTable<'a> {
    entries: [usize; 109],
    device: &'a Device,
}

impl<'a> DispatchTable<'a> {
    /// There is none without `cl_khr_icd`, as on macOS, or before OpenCL 1.2.
    pub fn of(device: &'a Device) -> Option<Self> {
        let is_older = ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| device.platform_version.starts_with(old));
        if is_older || !device.platform_extensions().iter().any(|name| name == "cl_khr_icd") {
            return None;
        }
        // SAFETY: under `cl_khr_icd` a platform starts with a pointer to its table, which in 1.2 has these entries.
        let entries = unsafe {
            let table = (device.platform_id.0 as *const *const [usize; 109]).read();
            (!table.is_null() && table.cast::<usize>().read() != VERSION_2_TAG).then(|| table.read())?
        };
        Some(Self { entries, device })
    }

    /// The driver's file.
    pub fn library(&self) -> Option<PathBuf> {
        library_at(self.entries[GET_DEVICE_INFO])
    }

    /// Whether a call of this function that reaches the driver would jump to null.
    pub fn lacks(&self, function: &str) -> bool {
        FUNCTIONS.iter().any(|&(_, name, place)| name == function && self.entries[place] == 0)
    }

    /// The null entries of an extension that the driver itself lists. A layer answers for what it adds.
    pub fn claimed_but_null(&self, extension: &str) -> Vec<&'static str> {
        let is_claimed =
            self.own_extensions().is_some_and(|list| list.split_whitespace().any(|name| name == extension));
        let functions =
            FUNCTIONS.iter().filter(|(owner, name, _)| is_claimed && *owner == extension && self.lacks(name));
        functions.map(|&(_, name, _)| name).collect()
    }

    fn own_extensions(&self) -> Option<String> {
        type GetInfo = unsafe extern "system" fn(cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
        // SAFETY: this entry is null or `clGetDeviceInfo`, which has this signature.
        let get = unsafe { std::mem::transmute::<usize, Option<GetInfo>>(self.entries[GET_DEVICE_INFO]) }?;
        // SAFETY: the device is this driver's, and `query_text` passes `size` writable bytes.
        query_text("clGetDeviceInfo", |size, out, used| unsafe {
            get(self.device.raw(), CL_DEVICE_EXTENSIONS, size, out, used)
        })
        .ok()
    }
}
