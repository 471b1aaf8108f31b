//! Making the plain image or buffer behind a shared object, moving its contents, and answering for it.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl_sys::*;

use crate::dispatch::{Object, next};
use crate::faults::{has_fault, reach};
use crate::gl_format::DEPTH_STENCILS;
use crate::gl_object::GlObject;
use crate::samples::SAMPLES;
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

fn admit(context: Object, flags: cl_mem_flags, target: u32, level: i32, name: u32) -> Result<GlObject, cl_int> {
    contexts::refusal(context).map_or(Ok(()), Err)?;
    let object = GlObject::inspect(target, level, name).map_err(|code| violation("a bad texture was shared", code))?;
    if has_fault("2d-only") && target != gl::TEXTURE_2D {
        return Err(CL_INVALID_VALUE);
    }
    if (object.is_multisample() || DEPTH_STENCILS.contains(&object.format)) && flags != CL_MEM_READ_ONLY {
        return Err(violation("a texture that can only be read was shared for writing", CL_INVALID_VALUE));
    }
    if has_fault("no-depth") && (object.is_multisample() || object.backing.is_depth) {
        return Err(violation("an extension was used that is not claimed", CL_INVALID_VALUE));
    }
    if (has_fault("no-half") && object.backing.cl_type == CL_HALF_FLOAT)
        || (has_fault("no-r32f") && object.format == gl::R32F)
        || (has_fault("srgb-read-only") && object.format == gl::SRGB8_ALPHA8 && flags != CL_MEM_READ_ONLY)
    {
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
        let object = match admit(context, flags, target, level, name) {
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
        let line = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE1D, image_height: 0, ..flat };
        let description = match target {
            gl::TEXTURE_1D | gl::TEXTURE_BUFFER => line,
            gl::TEXTURE_1D_ARRAY => {
                cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE1D_ARRAY, image_array_size: image_height, ..line }
            }
            gl::TEXTURE_3D | gl::TEXTURE_2D_MULTISAMPLE | gl::TEXTURE_2D_MULTISAMPLE_ARRAY => {
                cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE3D, image_depth: layers, ..flat }
            }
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
            ownership::register(memory, object, flags);
        }
        memory
    }
}

/// Fills `memory`, which backs `object`, with all of its pixels.
pub unsafe fn upload(queue: Object, memory: Object, object: &GlObject, pixels: &[u8]) {
    assert_eq!(pixels.len(), object.bytes());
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
        gl::TEXTURE_1D => CL_GL_OBJECT_TEXTURE1D,
        gl::TEXTURE_1D_ARRAY => CL_GL_OBJECT_TEXTURE1D_ARRAY,
        gl::TEXTURE_BUFFER => CL_GL_OBJECT_TEXTURE_BUFFER,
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
        CL_GL_NUM_SAMPLES if object.is_multisample() && !has_fault("one-sample") => SAMPLES as u32,
        CL_GL_NUM_SAMPLES => 1,
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the caller's arguments are passed on.
    unsafe { answer(&number.to_ne_bytes(), size, value, used) }
}

pub unsafe extern "system" fn get_image_info(
    memory: Object,
    query: cl_uint,
    size: usize,
    value: *mut c_void,
    used: *mut usize,
) -> cl_int {
    // SAFETY: the caller's arguments are passed on.
    unsafe {
        match ownership::find(memory).filter(|object| object.target == gl::TEXTURE_2D_MULTISAMPLE_ARRAY) {
            Some(object) if query == CL_IMAGE_ARRAY_SIZE => {
                answer(&(object.size[2] / SAMPLES).to_ne_bytes(), size, value, used)
            }
            _ => next::get_image_info(memory, query, size, value, used),
        }
    }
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
