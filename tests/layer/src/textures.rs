//! Shared textures: each is backed by a plain image, and the rules for handing it over are enforced.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use cl_sys::*;

use crate::dispatch::{Object, next};
use crate::gl_texture::GlTexture;
use crate::{contexts, log, violation};

/// Queues are known by their addresses.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Gl,
    Acquired(usize),
    /// OpenGL gets the pixels only once the program has waited for this queue.
    Released(usize),
}

static TEXTURES: Mutex<BTreeMap<usize, (GlTexture, Owner)>> = Mutex::new(BTreeMap::new());
/// By kernel and index, the arguments that are shared textures.
static ARGUMENTS: Mutex<BTreeMap<(usize, cl_uint), usize>> = Mutex::new(BTreeMap::new());

const ORIGIN: [usize; 3] = [0; 3];

pub unsafe extern "system" fn create_from_texture(
    context: Object,
    flags: cl_mem_flags,
    _target: u32,
    _level: i32,
    name: u32,
    status: *mut cl_int,
) -> Object {
    let inspected = contexts::refusal(context)
        .map_or_else(|| GlTexture::inspect(name).map_err(|code| violation("a bad texture was shared", code)), Err);
    // SAFETY: `status` is null or writable, the descriptions outlive the call, and all zeros is a valid one.
    unsafe {
        let texture = match inspected {
            Ok(texture) => texture,
            Err(code) => {
                if let Some(status) = status.as_mut() {
                    *status = code;
                }
                return null_mut();
            }
        };
        let format =
            cl_image_format { image_channel_order: texture.order, image_channel_data_type: texture.channel_type };
        let [image_width, image_height] = texture.size;
        let description =
            cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width, image_height, ..std::mem::zeroed() };
        let image = next::create_image(context, flags, &format, &description, null_mut(), status);
        TEXTURES.lock().unwrap().insert(image as usize, (texture, Owner::Gl));
        image
    }
}

pub unsafe extern "system" fn release_mem_object(memory: Object) -> cl_int {
    let removed = TEXTURES.lock().unwrap().remove(&(memory as usize));
    if removed.is_some_and(|(texture, owner)| owner != Owner::Gl || !texture.exists()) {
        violation("an image was freed while acquired, or after its texture", CL_SUCCESS);
    }
    // SAFETY: the caller's argument is passed on.
    unsafe { next::release_mem_object(memory) }
}

pub unsafe extern "system" fn set_kernel_arg(
    kernel: Object,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    // SAFETY: `value` is null or readable for `size` bytes, and the caller's arguments are passed on.
    unsafe {
        let memory = (size == size_of::<usize>() && !value.is_null()).then(|| value.cast::<usize>().read_unaligned());
        match memory.filter(|memory| TEXTURES.lock().unwrap().contains_key(memory)) {
            Some(memory) => ARGUMENTS.lock().unwrap().insert((kernel as usize, index), memory),
            None => ARGUMENTS.lock().unwrap().remove(&(kernel as usize, index)),
        };
        next::set_kernel_arg(kernel, index, size, value)
    }
}

pub unsafe extern "system" fn release_kernel(kernel: Object) -> cl_int {
    ARGUMENTS.lock().unwrap().retain(|&(owner, _), _| owner != kernel as usize);
    // SAFETY: the caller's argument is passed on.
    unsafe { next::release_kernel(kernel) }
}

pub unsafe extern "system" fn enqueue_kernel(
    queue: Object,
    kernel: Object,
    dimensions: cl_uint,
    offset: *const usize,
    items: *const usize,
    group: *const usize,
    waits: cl_uint,
    wait_list: *const Object,
    event: *mut Object,
) -> cl_int {
    let shared: Vec<usize> = ARGUMENTS
        .lock()
        .unwrap()
        .range((kernel as usize, 0)..=(kernel as usize, cl_uint::MAX))
        .map(|(_, &memory)| memory)
        .collect();
    let is_held = |memory| {
        TEXTURES.lock().unwrap().get(memory).is_some_and(|(_, owner)| *owner == Owner::Acquired(queue as usize))
    };
    if !shared.iter().all(is_held) {
        return violation(
            "a kernel used a texture that its queue had not acquired",
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
        );
    }
    // SAFETY: the caller's arguments are passed on.
    unsafe { next::enqueue_kernel(queue, kernel, dimensions, offset, items, group, waits, wait_list, event) }
}

/// Passes each object from one owner to the next, and returns their textures.
unsafe fn hand_over(
    count: cl_uint,
    objects: *const Object,
    from: Owner,
    to: Owner,
) -> Option<Vec<(Object, GlTexture)>> {
    let mut textures = TEXTURES.lock().unwrap();
    // SAFETY: the caller's list has `count` entries.
    let objects = unsafe { std::slice::from_raw_parts(objects, count as usize) };
    let pass = |&object: &Object| {
        let (texture, owner) = textures.get_mut(&(object as usize)).filter(|(_, owner)| *owner == from)?;
        *owner = to;
        Some((object, *texture))
    };
    objects.iter().map(pass).collect()
}

pub unsafe extern "system" fn acquire(
    queue: Object,
    count: cl_uint,
    objects: *const Object,
    waits: cl_uint,
    wait_list: *const Object,
    event: *mut Object,
) -> cl_int {
    log(&format!("acquire {count}"));
    // SAFETY: the caller's arguments are passed on, and each blocking write reads a whole texture's pixels.
    unsafe {
        let Some(textures) = hand_over(count, objects, Owner::Gl, Owner::Acquired(queue as usize)) else {
            return violation("a texture was acquired before it was released and waited for", CL_INVALID_GL_OBJECT);
        };
        for (image, texture) in textures {
            let (pixels, region) = (texture.read(), [texture.size[0], texture.size[1], 1]);
            next::write_image(
                queue,
                image,
                CL_TRUE,
                ORIGIN.as_ptr(),
                region.as_ptr(),
                0,
                0,
                pixels.as_ptr().cast(),
                0,
                null(),
                null_mut(),
            );
        }
        next::enqueue_marker(queue, waits, wait_list, event)
    }
}

pub unsafe extern "system" fn release(
    queue: Object,
    count: cl_uint,
    objects: *const Object,
    waits: cl_uint,
    wait_list: *const Object,
    event: *mut Object,
) -> cl_int {
    log(&format!("release {count}"));
    // SAFETY: the caller's arguments are passed on.
    unsafe {
        match hand_over(count, objects, Owner::Acquired(queue as usize), Owner::Released(queue as usize)) {
            Some(_) => next::enqueue_marker(queue, waits, wait_list, event),
            None => violation("a texture was released that was not acquired", CL_INVALID_GL_OBJECT),
        }
    }
}

pub unsafe extern "system" fn finish(queue: Object) -> cl_int {
    // SAFETY: the caller's argument is passed on, and each blocking read fills a whole texture's pixels.
    unsafe {
        let status = next::finish(queue);
        for (&image, (texture, owner)) in
            TEXTURES.lock().unwrap().iter_mut().filter(|(_, (_, owner))| *owner == Owner::Released(queue as usize))
        {
            let (mut pixels, region) = (vec![0_u8; texture.bytes()], [texture.size[0], texture.size[1], 1]);
            next::read_image(
                queue,
                image as Object,
                CL_TRUE,
                ORIGIN.as_ptr(),
                region.as_ptr(),
                0,
                0,
                pixels.as_mut_ptr().cast(),
                0,
                null(),
                null_mut(),
            );
            texture.write(&pixels);
            *owner = Owner::Gl;
        }
        status
    }
}
