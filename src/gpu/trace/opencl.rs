//! How each OpenCL call is traced.
//!
//! The unsafe methods of `Raw` here have the safety conditions that `shim.rs` states.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::Ordering;

use cl_sys::{cl_context, cl_context_properties, cl_event, cl_int, cl_platform_id, cl_uint};

use super::programs::PROGRAMS;
use super::shim::{Raw, Word, constant_name, shim};
use crate::gpu::opencl::Code;
use crate::gpu::opencl::api::{Api, BuildCallback, ContextCallback};

/// More of a text answer is cut short. A compiler's log needs the room.
const LONGEST_TEXT: usize = 4096;

macro_rules! functions {
    ($($name:ident $parameters:tt $(=> |$result:pat_param| $after:expr)?;)*) => {
        fn swap_for_shims(api: &mut Api) {
            $({
                shim!(stringify!($name), show_result, $parameters $(=> |$result| $after)?);
                REAL.store(api.$name as usize, Ordering::Relaxed);
                api.$name = shim;
            })*
        }
    };
}

functions! {
    clGetPlatformIDs(room, platforms, count) => |code| code.or_nothing(|| count.numbers::<u32>(1));
    clGetPlatformInfo(platform, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clGetDeviceIDs(platform, kind: hex(), room, devices, count) => |code| code.or_nothing(|| count.numbers::<u32>(1));
    clGetDeviceInfo(device, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clGetExtensionFunctionAddressForPlatform(platform, name: quoted());
    clCreateContext(properties: properties(), count, devices: handles(count), notify, data, status) => |_| status.status();
    clGetContextInfo(context, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clReleaseContext(context);
    clCreateCommandQueue(context, device, properties: hex(), status) => |_| status.status();
    clReleaseCommandQueue(queue);
    clFlush(queue);
    clFinish(queue);
    clCreateBuffer(context, flags: memory_flags(), size, host, status) => |_| status.status();
    clCreateImage(context, flags: memory_flags(), format: image_format(), description: image_size(), host, status)
        => |_| status.status();
    clCreateFromGLTexture(context, flags: memory_flags(), target: gl_enum(), level, texture, status) => |_| status.status();
    clCreateFromGLRenderbuffer(context, flags: memory_flags(), renderbuffer, status) => |_| status.status();
    clCreateFromGLBuffer(context, flags: memory_flags(), buffer, status) => |_| status.status();
    clGetGLObjectInfo(memory, kind, name)
        => |code| code.or_nothing(|| format!("{} {}", kind.list::<u32>(1, Raw::cl_enum), name.numbers::<u32>(1)));
    clGetGLTextureInfo(memory, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clGetImageInfo(image, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clCreateSubBuffer(buffer, flags: memory_flags(), kind: hex(), region: sizes(2), status) => |_| status.status();
    clReleaseMemObject(memory);
    clCreateProgramWithSource(context, count, strings, lengths, status)
        => |program| format!("{}, {}", status.status(), PROGRAMS.lock().add(program, strings.source::<usize>(count, lengths)));
    clCreateProgramWithBinary(context, count, devices: handles(count), lengths: sizes(count.number()), binaries,
        statuses, status) => |_| status.status();
    clBuildProgram(program: built_with(options), count, devices: handles(count), options: quoted(), notify, data);
    clGetProgramInfo(program: with_source(), name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clGetProgramBuildInfo(program: with_source(), device, name: cl_enum(), size, value, used)
        => |code| value.info(code, size, used);
    clReleaseProgram(program: released());
    clCreateKernel(program: with_source(), name: quoted(), status) => |kernel| {
        PROGRAMS.lock().add_kernel(kernel, name.text(None), program);
        status.status()
    };
    clCreateKernelsInProgram(program: with_source(), room, kernels, count)
        => |code| code.or_nothing(|| count.numbers::<u32>(1));
    clGetKernelInfo(kernel: with_source(), name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clGetKernelArgInfo(kernel: with_source(), index, name: cl_enum(), size, value, used)
        => |code| value.info(code, size, used);
    clGetKernelWorkGroupInfo(kernel: with_source(), device, name: cl_enum(), size, value, used)
        => |code| value.info(code, size, used);
    clSetKernelArg(kernel: with_source(), index, size, value: bytes(size.number()));
    clReleaseKernel(kernel: released());
    clWaitForEvents(count, events: handles(count));
    clGetEventInfo(event, name: cl_enum(), size, value, used) => |code| value.info(code, size, used);
    clReleaseEvent(event);
    clCreateUserEvent(context, status) => |_| status.status();
    clSetUserEventStatus(event, status);
    clEnqueueMarkerWithWaitList(queue, waits, wait_list: handles(waits), event) => |code| event.event(code);
    clEnqueueNDRangeKernel(queue, kernel: with_source(), dimensions, offset: sizes(dimensions.number()),
        global: sizes(dimensions.number()), local: sizes(dimensions.number()), waits, wait_list: handles(waits), event)
        => |code| event.event(code);
    clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, waits, wait_list: handles(waits), event)
        => |code| event.event(code);
    clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, waits, wait_list: handles(waits), event)
        => |code| event.event(code);
    clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, waits, wait_list: handles(waits), event)
        => |code| event.event(code);
    clEnqueueFillBuffer(queue, buffer, pattern: bytes(pattern_size.number()), pattern_size, offset, size,
        waits, wait_list: handles(waits), event) => |code| event.event(code);
    clEnqueueReadImage(queue, image, blocking, origin: sizes(3), region: sizes(3), row_pitch, slice_pitch, host,
        waits, wait_list: handles(waits), event) => |code| event.event(code);
    clEnqueueCopyImage(queue, from, to, from_origin: sizes(3), to_origin: sizes(3), region: sizes(3),
        waits, wait_list: handles(waits), event) => |code| event.event(code);
    clEnqueueMapBuffer(queue, buffer, blocking, flags: hex(), offset, size, waits, wait_list: handles(waits), event,
        status) => |_| status.status();
    clEnqueueUnmapMemObject(queue, memory, host, waits, wait_list: handles(waits), event) => |code| event.event(code);
    clEnqueueAcquireGLObjects(queue, count, objects: handles(count), waits, wait_list: handles(waits), event)
        => |code| event.event(code);
    clEnqueueReleaseGLObjects(queue, count, objects: handles(count), waits, wait_list: handles(waits), event)
        => |code| event.event(code);
}

type FindExtension = unsafe extern "system" fn(cl_platform_id, *const c_char) -> *mut c_void;
static FIND_EXTENSION: std::sync::OnceLock<FindExtension> = std::sync::OnceLock::new();

pub fn traced(mut api: Api) -> Api {
    if super::is_enabled() {
        swap_for_shims(&mut api);
        FIND_EXTENSION.get_or_init(|| api.clGetExtensionFunctionAddressForPlatform);
        api.clGetExtensionFunctionAddressForPlatform = find_traced_extension;
    }
    api
}

/// A shim calls the address that was last found. The doctor looks one up before each call.
unsafe extern "system" fn find_traced_extension(platform: cl_platform_id, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's arguments are passed on, and the name ends in zero.
    let (real, name) = unsafe { (FIND_EXTENSION.wait()(platform, name), CStr::from_ptr(name).to_bytes()) };
    match name {
        _ if real.is_null() => real,
        b"clGetGLContextInfoKHR" => {
            shim!("clGetGLContextInfoKHR", show_result,
                (properties: properties(), name: cl_enum(), size, value, used) => |code| value.info(code, size, used));
            REAL.store(real as usize, Ordering::Relaxed);
            shim::<*const cl_context_properties, cl_uint, usize, *mut c_void, *mut usize, cl_int> as *mut c_void
        }
        b"clCreateEventFromGLsyncKHR" => {
            shim!("clCreateEventFromGLsyncKHR", show_result, (context, sync, status) => |_| status.status());
            REAL.store(real as usize, Ordering::Relaxed);
            shim::<cl_context, *const c_void, *mut cl_int, cl_event> as *mut c_void
        }
        _ => real,
    }
}

impl Word for ContextCallback {
    fn raw(self) -> Raw {
        Raw::Pointer(self.map_or(0, |function| function as usize))
    }
}

impl Word for BuildCallback {
    fn raw(self) -> Raw {
        Raw::Pointer(self.map_or(0, |function| function as usize))
    }
}

fn show_result(result: Raw) -> String {
    match result {
        Raw::Signed(0) => "CL_SUCCESS".into(),
        Raw::Signed(code) => Code(code as cl_int).to_string(),
        handle => handle.to_string(),
    }
}

impl Raw {
    fn cl_enum(self) -> String {
        constant_name! { self, "", cl_sys;
            CL_PLATFORM_NAME CL_PLATFORM_VERSION CL_PLATFORM_EXTENSIONS CL_DEVICE_NAME CL_DEVICE_TYPE CL_DEVICE_VERSION
            CL_DRIVER_VERSION CL_DEVICE_EXTENSIONS CL_DEVICE_MEM_BASE_ADDR_ALIGN
            CL_CONTEXT_PLATFORM CL_CONTEXT_PROPERTIES CL_CONTEXT_DEVICES
            CL_GL_CONTEXT_KHR CL_GLX_DISPLAY_KHR CL_EGL_DISPLAY_KHR CL_WGL_HDC_KHR
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR CL_DEVICES_FOR_GL_CONTEXT_KHR
            CL_GL_TEXTURE_TARGET CL_GL_MIPMAP_LEVEL CL_GL_NUM_SAMPLES
            CL_GL_OBJECT_BUFFER CL_GL_OBJECT_RENDERBUFFER CL_GL_OBJECT_TEXTURE1D CL_GL_OBJECT_TEXTURE1D_ARRAY
            CL_GL_OBJECT_TEXTURE2D CL_GL_OBJECT_TEXTURE2D_ARRAY CL_GL_OBJECT_TEXTURE3D CL_GL_OBJECT_TEXTURE_BUFFER
            CL_IMAGE_FORMAT CL_IMAGE_WIDTH CL_IMAGE_HEIGHT CL_IMAGE_DEPTH CL_IMAGE_ARRAY_SIZE
            CL_R CL_RG CL_RGBA CL_BGRA CL_UNORM_INT8 CL_HALF_FLOAT CL_FLOAT
            CL_PROGRAM_BUILD_LOG CL_PROGRAM_KERNEL_NAMES CL_KERNEL_FUNCTION_NAME CL_KERNEL_NUM_ARGS
            CL_KERNEL_WORK_GROUP_SIZE CL_KERNEL_LOCAL_MEM_SIZE CL_KERNEL_PRIVATE_MEM_SIZE
            CL_EVENT_COMMAND_EXECUTION_STATUS
        }
    }

    fn memory_flags(self) -> String {
        let flags =
            (0..usize::BITS).map(|bit| Raw::Pointer(self.number() & 1 << bit)).filter(|flag| flag.number() != 0);
        let name = |flag: Raw| {
            constant_name! { flag, "", cl_sys;
                CL_MEM_READ_WRITE CL_MEM_WRITE_ONLY CL_MEM_READ_ONLY
                CL_MEM_USE_HOST_PTR CL_MEM_ALLOC_HOST_PTR CL_MEM_COPY_HOST_PTR
            }
        };
        flags.map(name).reduce(|all, flag| format!("{all}|{flag}")).unwrap_or("0".into())
    }

    fn with_source(self) -> String {
        PROGRAMS.lock().show(self)
    }

    fn released(self) -> Raw {
        PROGRAMS.lock().release(self)
    }

    /// Outputs hold nothing after a failure.
    fn or_nothing(self, show: impl FnOnce() -> String) -> String {
        if self == Raw::Signed(0) { show() } else { String::new() }
    }

    unsafe fn built_with(self, options: Raw) -> String {
        // SAFETY: passed on from the caller.
        PROGRAMS.lock().add_options(self, &unsafe { options.text(None) });
        self.with_source()
    }

    unsafe fn status(self) -> String {
        // SAFETY: passed on from the caller.
        unsafe { self.item::<cl_int>(0) }.map(show_result).unwrap_or_default()
    }

    unsafe fn event(self, code: Raw) -> String {
        code.or_nothing(|| {
            // SAFETY: passed on from the caller.
            unsafe { self.item::<cl_event>(0) }.map(|event| format!("event {event}")).unwrap_or_default()
        })
    }

    unsafe fn handles(self, count: Raw) -> String {
        // SAFETY: passed on from the caller.
        unsafe { self.numbers::<*const c_void>(count.number()) }
    }

    unsafe fn sizes(self, count: usize) -> String {
        // SAFETY: passed on from the caller.
        unsafe { self.numbers::<usize>(count) }
    }

    unsafe fn image_format(self) -> String {
        // SAFETY: passed on from the caller. A format is two constants.
        unsafe { self.list::<u32>(2, Raw::cl_enum) }
    }

    unsafe fn image_size(self) -> String {
        // SAFETY: passed on from the caller. Width, height and depth follow the type, which is padded to a size.
        unsafe { Raw::Pointer(self.number() + size_of::<usize>()).sizes(3) }
    }

    unsafe fn properties(self) -> String {
        // SAFETY: passed on from the caller. The list is pairs, and ends in zero.
        let word = |index| unsafe { self.item::<cl_context_properties>(index) };
        let pair = |index: usize| {
            let key = word(2 * index).filter(|key| key.number() != 0)?;
            Some(format!("{}: {}", key.cl_enum(), word(2 * index + 1)?.hex()))
        };
        format!("{{{}}}", (0..).map_while(pair).collect::<Vec<_>>().join(", "))
    }

    /// A value of unknown type. Eight bytes may be a handle, so they are shown as one number.
    unsafe fn bytes(self, size: usize) -> String {
        // SAFETY: passed on from the caller, and no more than `size` bytes are read.
        unsafe {
            match size {
                8 => self.list::<u64>(1, Raw::hex),
                _ if size.is_multiple_of(4) => self.list::<u32>(size / 4, Raw::hex),
                _ => self.list::<u8>(size, Raw::hex),
            }
        }
    }

    /// The answer of a `clGet...Info` call that had room for `size` bytes here.
    unsafe fn info(self, code: Raw, size: Raw, used: Raw) -> String {
        // SAFETY: passed on from the caller, and no more than `size` bytes are read.
        code.or_nothing(|| unsafe {
            let used = used.item::<usize>(0).map_or(size.number(), Raw::number);
            let length = used.min(size.number());
            let text = self.text(Some(length.min(LONGEST_TEXT)));
            let words = text.strip_suffix('\0').unwrap_or(&text);
            // A number has at most eight bytes, or else zeros among them.
            match (self.number(), length > 8 && !words.contains(['\0', '\u{fffd}'])) {
                (0, _) => format!("{used} bytes"),
                (_, true) => format!("{words:?}"),
                (_, false) => format!("{used} bytes {}", self.bytes(length)),
            }
        })
    }
}
