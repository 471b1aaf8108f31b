//! The loader's table of entry points: those that we replace, and those that we call beneath us.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;

use cl_sys::*;

use crate::gate::Role::{Enqueues, Frees, Makes, Maps, Other};
use crate::{compiler, contexts, gate, objects, ownership, trouble};

pub type Object = *mut c_void;

static NEXT: OnceLock<Vec<usize>> = OnceLock::new();

/// Each line gives a function's place in `cl_icd_dispatch`, then its replacement and its role at the gate, if it has them.
macro_rules! entry_points {
    ($($slot:literal $name:ident($($parameter:ident: $type:ty),*) -> $result:ty $(= $ours:path)? $(, $role:expr)?;)*) => {
        /// The driver's own functions. Each is as unsafe as the OpenCL call that it is named after.
        #[allow(clippy::too_many_arguments, dead_code)]
        pub mod next {
            use super::*;
            $(pub unsafe fn $name($($parameter: $type),*) -> $result {
                let address = NEXT.get().expect("the layer is installed")[$slot];
                // SAFETY: this slot of the table has this signature, and the caller vouches for the arguments.
                unsafe { std::mem::transmute::<usize, unsafe extern "system" fn($($type),*) -> $result>(address)($($parameter),*) }
            })*
        }

        pub fn install(beneath: &[usize]) -> &'static [usize] {
            let table = NEXT.get_or_init(|| beneath.to_vec()).clone().leak();
            $({
                #[allow(unused_variables)]
                unsafe extern "system" fn entry($($parameter: $type),*) -> $result {
                    let (call, role) = (next::$name, Other);
                    $(let call = $ours;)?
                    $(let role = $role;)?
                    // SAFETY: the caller's arguments are passed on.
                    unsafe { gate::pass(stringify!($name), role, || call($($parameter),*)) }
                }
                table[$slot] = entry as *const () as usize;
            })*
            table
        }
    };
}

entry_points! {
    2 get_device_ids(platform: Object, kind: cl_device_type, room: cl_uint, ids: *mut Object, count: *mut cl_uint) -> cl_int
        = contexts::get_device_ids;
    3 get_device_info(device: Object, name: cl_uint, size: usize, value: *mut c_void, used: *mut usize) -> cl_int
        = contexts::get_device_info;
    4 create_context(properties: *const isize, count: cl_uint, devices: *const Object, notify: *const c_void,
        data: *mut c_void, status: *mut cl_int) -> Object = contexts::create_context, Makes("cl_contexts", null_mut(), 0, status);
    7 release_context(context: Object) -> cl_int, Frees(context);
    8 get_context_info(context: Object, name: cl_uint, size: usize, value: *mut c_void, used: *mut usize) -> cl_int
        = contexts::get_context_info;
    9 create_queue(context: Object, device: Object, properties: cl_bitfield, status: *mut cl_int) -> Object,
        Makes("cl_queues", context, 0, status);
    11 release_queue(queue: Object) -> cl_int, Frees(queue);
    14 create_buffer(context: Object, flags: cl_mem_flags, size: usize, host: *mut c_void, status: *mut cl_int) -> Object,
        Makes("cl_buffers", context, size, status);
    18 release_mem_object(memory: Object) -> cl_int = ownership::release_mem_object, Frees(memory);
    21 get_image_info(image: Object, name: cl_uint, size: usize, value: *mut c_void, used: *mut usize) -> cl_int
        = objects::get_image_info;
    26 create_program(context: Object, count: cl_uint, texts: *const *const c_char, lengths: *const usize,
        status: *mut cl_int) -> Object = compiler::create_program, Makes("cl_programs", context, 0, status);
    27 load_program(context: Object, count: cl_uint, devices: *const Object, lengths: *const usize, binaries: *const *const u8,
        statuses: *mut cl_int, status: *mut cl_int) -> Object, Makes("cl_programs", context, 0, status);
    29 release_program(program: Object) -> cl_int, Frees(program);
    30 build_program(program: Object, count: cl_uint, devices: *const Object, options: *const c_char, notify: *const c_void,
        data: *mut c_void) -> cl_int = compiler::build_program;
    34 create_kernel(program: Object, name: *const c_char, status: *mut cl_int) -> Object,
        Makes("cl_kernels", program, 0, status);
    37 release_kernel(kernel: Object) -> cl_int = ownership::release_kernel, Frees(kernel);
    38 set_kernel_arg(kernel: Object, index: cl_uint, size: usize, value: *const c_void) -> cl_int = ownership::set_kernel_arg;
    40 get_work_group_info(kernel: Object, device: Object, name: cl_uint, size: usize, value: *mut c_void, used: *mut usize)
        -> cl_int = compiler::get_work_group_info;
    42 get_event_info(event: Object, name: cl_uint, size: usize, value: *mut c_void, used: *mut usize) -> cl_int
        = trouble::get_event_info;
    44 release_event(event: Object) -> cl_int, Frees(event);
    47 finish(queue: Object) -> cl_int = ownership::finish;
    48 read_buffer(queue: Object, buffer: Object, blocking: cl_bool, start: usize, size: usize, host: *mut c_void,
        waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int, Enqueues(queue, event);
    49 write_buffer(queue: Object, buffer: Object, blocking: cl_bool, start: usize, size: usize, host: *const c_void,
        waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int, Enqueues(queue, event);
    50 copy_buffer(queue: Object, from: Object, to: Object, from_start: usize, to_start: usize, size: usize,
        waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int, Enqueues(queue, event);
    51 read_image(queue: Object, image: Object, blocking: cl_bool, origin: *const usize, region: *const usize, row_pitch: usize,
        slice_pitch: usize, host: *mut c_void, waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int,
        Enqueues(queue, event);
    52 write_image(queue: Object, image: Object, blocking: cl_bool, origin: *const usize, region: *const usize, row_pitch: usize,
        slice_pitch: usize, host: *const c_void, waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int;
    56 map_buffer(queue: Object, buffer: Object, blocking: cl_bool, flags: cl_map_flags, start: usize, size: usize,
        waits: cl_uint, wait_list: *const Object, event: *mut Object, status: *mut cl_int) -> Object, Maps(queue, status);
    59 enqueue_kernel(queue: Object, kernel: Object, dimensions: cl_uint, offset: *const usize, items: *const usize,
        group: *const usize, waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int = ownership::enqueue_kernel,
        Enqueues(queue, event);
    66 create_from_buffer(context: Object, flags: cl_mem_flags, name: u32, status: *mut cl_int) -> Object
        = objects::create_from_buffer;
    69 create_from_renderbuffer(context: Object, flags: cl_mem_flags, name: u32, status: *mut cl_int) -> Object
        = objects::create_from_renderbuffer;
    70 get_object_info(memory: Object, kind: *mut cl_uint, name: *mut cl_uint) -> cl_int = objects::get_object_info;
    71 get_texture_info(memory: Object, query: cl_uint, size: usize, value: *mut c_void, used: *mut usize) -> cl_int
        = objects::get_texture_info;
    72 acquire(queue: Object, count: cl_uint, objects: *const Object, waits: cl_uint, wait_list: *const Object,
        event: *mut Object) -> cl_int = ownership::acquire, Enqueues(queue, event);
    73 release(queue: Object, count: cl_uint, objects: *const Object, waits: cl_uint, wait_list: *const Object,
        event: *mut Object) -> cl_int = ownership::release;
    82 create_sub_buffer(parent: Object, flags: cl_mem_flags, kind: cl_uint, region: *const cl_buffer_region,
        status: *mut cl_int) -> Object = objects::create_sub_buffer;
    84 create_user_event(context: Object, status: *mut cl_int) -> Object;
    85 set_user_event_status(event: Object, status: cl_int) -> cl_int;
    96 create_image(context: Object, flags: cl_mem_flags, format: *const cl_image_format, description: *const cl_image_desc,
        host: *mut c_void, status: *mut cl_int) -> Object, Makes("cl_images", context, 0, status);
    102 fill_buffer(queue: Object, buffer: Object, pattern: *const c_void, pattern_size: usize, start: usize, size: usize,
        waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int, Enqueues(queue, event);
    105 enqueue_marker(queue: Object, waits: cl_uint, wait_list: *const Object, event: *mut Object) -> cl_int;
    107 find_extension(platform: Object, name: *const c_char) -> *mut c_void = contexts::find_extension;
    108 create_from_texture(context: Object, flags: cl_mem_flags, target: u32, level: i32, texture: u32,
        status: *mut cl_int) -> Object = objects::create_from_texture, Makes("cl_shared_textures", context, 0, status);
}
