//! The OpenCL entry points, found at run time so that the program starts without a driver.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::OnceLock;

use bytemuck::Pod;
use cl_sys::*;
use libloading::Library;

use super::Code;
use crate::gpu::{Error, Result, platform, trace};

pub type ContextCallback = Option<extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;
pub type BuildCallback = Option<extern "C" fn(cl_program, *mut c_void)>;

macro_rules! entry_points {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        #[cfg_attr(not(test), allow(dead_code, reason = "only tests make user events"))]
        pub struct Api {
            $(pub $name: unsafe extern "system" fn($($parameter),*) -> $result,)*
            library: Library,
        }

        // Holds each signature against cl-sys without linking to it.
        $(const _: unsafe extern "system" fn($($parameter),*) -> $result = cl_sys::$name;)*

        impl Api {
            fn resolve(library: Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: the type is the one cl-sys declares, and `library` keeps it loaded.
                    $($name: unsafe { *library.get(stringify!($name).as_bytes())? },)*
                    library,
                })
            }
        }
    };
}

entry_points! {
    clGetPlatformIDs(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
    clGetPlatformInfo(cl_platform_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, *mut cl_device_id, *mut cl_uint) -> cl_int;
    clGetDeviceInfo(cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetExtensionFunctionAddressForPlatform(cl_platform_id, *const c_char) -> *mut c_void;
    clCreateContext(*const cl_context_properties, cl_uint, *const cl_device_id, ContextCallback,
        *mut c_void, *mut cl_int) -> cl_context;
    clGetContextInfo(cl_context, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clReleaseContext(cl_context) -> cl_int;
    clCreateCommandQueue(cl_context, cl_device_id, cl_bitfield, *mut cl_int) -> cl_command_queue;
    clReleaseCommandQueue(cl_command_queue) -> cl_int;
    clFlush(cl_command_queue) -> cl_int;
    clFinish(cl_command_queue) -> cl_int;
    clCreateBuffer(cl_context, cl_mem_flags, usize, *mut c_void, *mut cl_int) -> cl_mem;
    clCreateImage(cl_context, cl_mem_flags, *const cl_image_format, *const cl_image_desc, *mut c_void,
        *mut cl_int) -> cl_mem;
    clCreateFromGLTexture(cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint, *mut cl_int) -> cl_mem;
    clCreateFromGLRenderbuffer(cl_context, cl_mem_flags, cl_GLuint, *mut cl_int) -> cl_mem;
    clCreateFromGLBuffer(cl_context, cl_mem_flags, cl_GLuint, *mut cl_int) -> cl_mem;
    clGetGLObjectInfo(cl_mem, *mut cl_uint, *mut cl_GLuint) -> cl_int;
    clGetGLTextureInfo(cl_mem, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetImageInfo(cl_mem, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clCreateSubBuffer(cl_mem, cl_mem_flags, cl_uint, *const c_void, *mut cl_int) -> cl_mem;
    clReleaseMemObject(cl_mem) -> cl_int;
    clCreateProgramWithSource(cl_context, cl_uint, *const *const c_char, *const usize, *mut cl_int) -> cl_program;
    clCreateProgramWithBinary(cl_context, cl_uint, *const cl_device_id, *const usize, *const *const u8,
        *mut cl_int, *mut cl_int) -> cl_program;
    clBuildProgram(cl_program, cl_uint, *const cl_device_id, *const c_char, BuildCallback, *mut c_void) -> cl_int;
    clGetProgramInfo(cl_program, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clReleaseProgram(cl_program) -> cl_int;
    clCreateKernel(cl_program, *const c_char, *mut cl_int) -> cl_kernel;
    clCreateKernelsInProgram(cl_program, cl_uint, *mut cl_kernel, *mut cl_uint) -> cl_int;
    clGetKernelInfo(cl_kernel, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetKernelArgInfo(cl_kernel, cl_uint, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clSetKernelArg(cl_kernel, cl_uint, usize, *const c_void) -> cl_int;
    clReleaseKernel(cl_kernel) -> cl_int;
    clWaitForEvents(cl_uint, *const cl_event) -> cl_int;
    clGetEventInfo(cl_event, cl_uint, usize, *mut c_void, *mut usize) -> cl_int;
    clReleaseEvent(cl_event) -> cl_int;
    clCreateUserEvent(cl_context, *mut cl_int) -> cl_event;
    clSetUserEventStatus(cl_event, cl_int) -> cl_int;
    clEnqueueMarkerWithWaitList(cl_command_queue, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, *const usize, *const usize, *const usize,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReadBuffer(cl_command_queue, cl_mem, cl_bool, usize, usize, *mut c_void,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_bool, usize, usize, *const c_void,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyBuffer(cl_command_queue, cl_mem, cl_mem, usize, usize, usize,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueFillBuffer(cl_command_queue, cl_mem, *const c_void, usize, usize, usize,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReadImage(cl_command_queue, cl_mem, cl_bool, *const usize, *const usize, usize, usize,
        *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueCopyImage(cl_command_queue, cl_mem, cl_mem, *const usize, *const usize, *const usize,
        cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueMapBuffer(cl_command_queue, cl_mem, cl_bool, cl_map_flags, usize, usize,
        cl_uint, *const cl_event, *mut cl_event, *mut cl_int) -> *mut c_void;
    clEnqueueUnmapMemObject(cl_command_queue, cl_mem, *mut c_void, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueAcquireGLObjects(cl_command_queue, cl_uint, *const cl_mem, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
    clEnqueueReleaseGLObjects(cl_command_queue, cl_uint, *const cl_mem, cl_uint, *const cl_event, *mut cl_event) -> cl_int;
}

impl Api {
    /// Loads OpenCL on first use. It then stays loaded, as drivers do not survive unloading.
    pub fn get() -> Result<&'static Self> {
        static API: OnceLock<Result<Api, String>> = OnceLock::new();
        let loaded = API.get_or_init(|| {
            let library = platform::load_opencl().map_err(|error| error.to_string())?;
            Self::resolve(library).map(trace::opencl::traced).map_err(|error| format!("version 1.2 is needed: {error}"))
        });
        loaded.as_ref().map_err(|reason| Error::NoLibrary(reason.clone()))
    }

    /// The address of a function that only some systems' libraries export.
    pub fn symbol(&self, name: &str) -> Option<*mut c_void> {
        // SAFETY: the symbol is taken only as an address.
        unsafe { self.library.get(name.as_bytes()).ok().map(|address| *address) }
    }
}

pub fn check(call: &str, status: cl_int) -> Result<()> {
    match status {
        CL_SUCCESS => Ok(()),
        code => Err(Error::Call { call: call.to_owned(), code: Code(code) }),
    }
}

/// Runs a call that returns a handle and reports through its last parameter.
pub fn create(call: &str, make: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void> {
    let mut status = CL_SUCCESS;
    let handle = make(&mut status);
    check(call, status)?;
    if handle.is_null() {
        return Err(Error::NoAnswer { call: call.to_owned(), answer: "a null handle" });
    }
    Ok(handle)
}

/// Reads a fixed-size answer. `get` is given a size and a pointer valid for that many bytes.
pub fn query<T: Pod>(call: &str, get: impl FnOnce(usize, *mut c_void, *mut usize) -> cl_int) -> Result<T> {
    let (mut value, mut used) = (T::zeroed(), size_of::<T>());
    check(call, get(size_of::<T>(), (&raw mut value).cast(), &mut used))?;
    if used == 0 && bytemuck::bytes_of(&value).iter().all(|&byte| byte == 0) {
        return Err(Error::NoAnswer { call: call.to_owned(), answer: "an empty answer" });
    }
    Ok(value)
}

/// Reads an answer of any length. `get` is given a size and a pointer valid for that many bytes.
pub fn query_list<T: Pod>(call: &str, get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>> {
    let mut bytes = 0;
    check(call, get(0, ptr::null_mut(), &mut bytes))?;
    let mut items = vec![T::zeroed(); bytes.div_ceil(size_of::<T>())];
    if bytes > 0 {
        check(call, get(bytes, items.as_mut_ptr().cast(), ptr::null_mut()))?;
    }
    Ok(items)
}

pub fn query_text(call: &str, get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<String> {
    Ok(String::from_utf8_lossy(&query_list(call, get)?).trim_end_matches('\0').trim().to_owned())
}

type Release = unsafe extern "system" fn(*mut c_void) -> cl_int;

/// One reference to an OpenCL object, given up on drop.
pub struct ObjectReference {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL calls are thread-safe but for `clSetKernelArg`, which `Kernel` puts behind a lock.
unsafe impl Send for ObjectReference {}
// SAFETY: as for `Send`.
unsafe impl Sync for ObjectReference {}

impl ObjectReference {
    /// # Safety
    /// The caller owns a reference to `raw`, and `release` is the call for its kind of object.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Self {
        Self { raw, release }
    }

    /// # Safety
    /// `make` returns a new object of the kind that `release` is for, or reports a failure through its argument.
    pub unsafe fn create(call: &str, release: Release, make: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<Self> {
        Ok(Self { raw: create(call, make)?, release })
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for ObjectReference {
    fn drop(&mut self) {
        // SAFETY: `new` took over this reference, and nothing else releases it.
        unsafe { (self.release)(self.raw) };
    }
}
