//! Making the plain image or buffer behind a shared object, moving its contents, and answering for it.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl_sys::*;

use crate::dispatch::{Object, next};
use crate::faults::{has_fault, reach};
use crate::gl_object::GlObject;
use crate::{answer, contexts, ownership, violation};

const ORIGIN: [usize; 3] = [0; 3];

pub unsafe extern "system" fn create_from_texture(
    context: Object,
    flags: cl_mem_flags,
    target: u32,
    level: i32,
    name: u32,
    status: *mut cl_int,
) -> Object {
    reach("clCreateFromGLTexture");
    // SAFETY: the caller's arguments are passed on.
    unsafe { share(context, flags, target, level, name, status) }
}

pub unsafe extern "system" fn create_from_renderbuffer(
    context: Object,
    flags: cl_mem_flags,
    name: u32,
    status: *mut cl_int,
) -> Object {
    reach("clCreateFromGLRenderbuffer");
    // SAFETY: the caller's arguments are passed on.
    unsafe { share(context, flags, gl::RENDERBUFFER, 0, name, status) }
}

pub unsafe extern "system" fn create_from_buffer(
    context: Object,
    flags: cl_mem_flags,
    name: u32,
    status: *mut cl_int,
) -> Object {
    reach("clCreateFromGLBuffer");
    // SAFETY: the caller's arguments are passed on.
    unsafe { share(context, flags, gl::ARRAY_BUFFER, 0, name, status) }
}

fn admit(context: Object, target: u32, level: i32, name: u32) -> Result<GlObject, cl_int> {
    contexts::refusal(context).map_or(Ok(()), Err)?;
    let object = GlObject::inspect(target, level, name).map_err(|code| violation("a bad texture was shared", code))?;
    if has_fault("2d-only") && target != gl::TEXTURE_2D {
        return Err(CL_INVALID_VALUE);
    }
    if has_fault("no-half") && object.backing.cl_type == CL_HALF_FLOAT {
        return Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    }
    Ok(object)
}

unsafe fn share(
    context: Object,
    flags: cl_mem_flags,
    target: u32,
    level: i32,
    name: u32,
    status: *mut cl_int,
) -> Object {
    // SAFETY: `status` is null or writable, the descriptions outlive the call, and all zeros is a valid one.
    unsafe {
        let object = match admit(context, target, level, name) {
            Ok(object) => object,
            Err(code) => {
                if let Some(status) = status.as_mut() {
                    *status = code;
                }
                return null_mut();
            }
        };
        let [image_width, image_height, layers] = object.size;
        let flat = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width, image_height, ..std::mem::zeroed() };
        let description = match target {
            gl::TEXTURE_3D => cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE3D, image_depth: layers, ..flat },
            gl::TEXTURE_2D_ARRAY => {
                cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D_ARRAY, image_array_size: layers, ..flat }
            }
            _ => flat,
        };
        let memory = match target {
            gl::ARRAY_BUFFER => next::create_buffer(context, flags, object.bytes(), null_mut(), status),
            _ => next::create_image(context, flags, &object.backing.cl_format(), &description, null_mut(), status),
        };
        if !memory.is_null() {
            ownership::register(memory, object);
        }
        memory
    }
}

/// Fills `memory`, which backs `object`, from OpenGL.
pub unsafe fn upload(queue: Object, memory: Object, object: &GlObject) {
    let pixels = object.read();
    let (host, origin, region) = (pixels.as_ptr().cast(), ORIGIN.as_ptr(), object.size.as_ptr());
    // SAFETY: the blocking write reads a whole object's pixels.
    unsafe {
        match object.target {
            gl::ARRAY_BUFFER => {
                next::write_buffer(queue, memory, CL_TRUE, 0, pixels.len(), host, 0, null(), null_mut())
            }
            _ => next::write_image(queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, null(), null_mut()),
        }
    };
}

/// The contents of `memory`, which backs `object`.
pub unsafe fn download(queue: Object, memory: Object, object: &GlObject) -> Vec<u8> {
    let mut pixels = vec![0_u8; object.bytes()];
    let (host, origin, region) = (pixels.as_mut_ptr().cast(), ORIGIN.as_ptr(), object.size.as_ptr());
    // SAFETY: the blocking read fills a whole object's pixels.
    unsafe {
        match object.target {
            gl::ARRAY_BUFFER => next::read_buffer(queue, memory, CL_TRUE, 0, pixels.len(), host, 0, null(), null_mut()),
            _ => next::read_image(queue, memory, CL_TRUE, origin, region, 0, 0, host, 0, null(), null_mut()),
        }
    };
    pixels
}

pub unsafe extern "system" fn get_object_info(memory: Object, kind: *mut cl_uint, name: *mut cl_uint) -> cl_int {
    reach("clGetGLObjectInfo");
    let Some(object) = ownership::find(memory) else { return CL_INVALID_GL_OBJECT };
    let object_type = match object.target {
        gl::ARRAY_BUFFER => CL_GL_OBJECT_BUFFER,
        gl::RENDERBUFFER => CL_GL_OBJECT_RENDERBUFFER,
        gl::TEXTURE_3D => CL_GL_OBJECT_TEXTURE3D,
        gl::TEXTURE_2D_ARRAY => CL_GL_OBJECT_TEXTURE2D_ARRAY,
        _ => CL_GL_OBJECT_TEXTURE2D,
    };
    for (target, value) in [(kind, object_type), (name, object.name)] {
        // SAFETY: each is null or writable.
        if let Some(target) = unsafe { target.as_mut() } {
            *target = value;
        }
    }
    CL_SUCCESS
}

pub unsafe extern "system" fn get_texture_info(
    memory: Object,
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    let Some(object) = ownership::find(memory) else { return CL_INVALID_GL_OBJECT };
    let number = match query {
        CL_GL_TEXTURE_TARGET => object.target,
        CL_GL_MIPMAP_LEVEL if has_fault("wrong-level") => 0,
        CL_GL_MIPMAP_LEVEL => object.level as u32,
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the caller's arguments are passed on.
    unsafe { answer(&number.to_ne_bytes(), size, value, used) }
}

pub unsafe extern "system" fn create_sub_buffer(
    parent: Object,
    flags: cl_mem_flags,
    kind: cl_uint,
    region: *const cl_buffer_region,
    status: *mut cl_int,
) -> Object {
    // SAFETY: the caller's arguments are passed on, and a region from the start is in bounds if theirs is.
    unsafe {
        let from_start = has_fault("ignore-origin").then(|| cl_buffer_region { origin: 0, size: (*region).size });
        next::create_sub_buffer(parent, flags, kind, from_start.as_ref().map_or(region, |moved| moved), status)
    }
}
