//! Who holds each shared object. The rules for handing it over are enforced here.
//!
//! Each function here is as unsafe as the OpenCL call that it replaces.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::null;
use std::sync::Mutex;
use std::thread::{self, ThreadId};

use cl_sys::*;

use crate::dispatch::{Object, next};
use crate::faults::{damage, fetch, has_fault, reach};
use crate::gl_object::GlObject;
use crate::{census, log, objects, violation};

/// Queues are known by their addresses.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Gl,
    Acquired(usize),
    /// OpenGL gets the pixels only once the program has waited for this queue.
    Released(usize),
}

struct Shared {
    object: GlObject,
    owner: Owner,
    deliveries: u64,
    flags: cl_mem_flags,
    /// The one thread from which OpenGL can be reached.
    gl_thread: ThreadId,
    /// The event of the latest fence, and the pixels at that time.
    fenced: Option<(usize, Vec<u8>)>,
}

static SHARED: Mutex<BTreeMap<usize, Shared>> = Mutex::new(BTreeMap::new());
/// By kernel and index, the arguments that are shared textures.
static ARGUMENTS: Mutex<BTreeMap<(usize, cl_uint), usize>> = Mutex::new(BTreeMap::new());

pub fn register(memory: Object, object: GlObject, flags: cl_mem_flags) {
    let gl_thread = thread::current().id();
    let shared = Shared { object, owner: Owner::Gl, deliveries: 0, flags, gl_thread, fenced: None };
    SHARED.lock().unwrap().insert(memory as usize, shared);
}

impl Shared {
    fn can_reach_gl(&self) -> bool {
        self.gl_thread == thread::current().id()
    }

    /// What an acquire that waits for `events` finds. On another thread, that is only what a fence has covered.
    fn contents(&mut self, events: &[Object]) -> Option<Vec<u8>> {
        if self.can_reach_gl() {
            return Some(fetch(&self.object));
        }
        let is_awaited = |event| events.contains(&(event as Object)) && !has_fault("ignore-fence");
        self.fenced.take().filter(|&(event, _)| is_awaited(event)).map(|(_, pixels)| pixels)
    }
}

/// Keeps what this thread's objects hold, for an acquire on another that waits for `event`.
pub fn note_fence(event: Object) {
    for shared in SHARED.lock().unwrap().values_mut().filter(|shared| shared.can_reach_gl()) {
        shared.fenced = Some((event as usize, fetch(&shared.object)));
    }
}

pub fn find(memory: Object) -> Option<GlObject> {
    SHARED.lock().unwrap().get(&(memory as usize)).map(|shared| shared.object)
}

pub unsafe extern "system" fn release_mem_object(memory: Object) -> cl_int {
    let removed = SHARED.lock().unwrap().remove(&(memory as usize));
    if removed.as_ref().is_some_and(|shared| shared.owner != Owner::Gl || !shared.object.exists()) {
        violation("an image was freed while acquired, or after its texture", CL_SUCCESS);
    }
    if removed.is_some() && has_fault("leak") {
        return CL_SUCCESS;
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
        match memory.filter(|memory| SHARED.lock().unwrap().contains_key(memory)) {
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
        SHARED.lock().unwrap().get(memory).is_some_and(|shared| shared.owner == Owner::Acquired(queue as usize))
    };
    if !shared.iter().all(is_held) {
        reach("unacquired-kernel");
        return violation(
            "a kernel used a texture that its queue had not acquired",
            CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
        );
    }
    // SAFETY: the caller's arguments are passed on.
    if let Some(code) = unsafe { crate::compiler::group_refusal(dimensions, group) } {
        return code;
    }
    let offset = if has_fault("ignore-offset") { null() } else { offset };
    // SAFETY: the caller's arguments are passed on.
    unsafe { next::enqueue_kernel(queue, kernel, dimensions, offset, items, group, waits, wait_list, event) }
}

/// Passes each object from one owner to the next, if all are the first's.
unsafe fn hand_over<'a>(count: cl_uint, objects: *const Object, from: Owner, to: Owner) -> Option<&'a [Object]> {
    let mut textures = SHARED.lock().unwrap();
    // SAFETY: the caller's list has `count` entries.
    let objects = unsafe { std::slice::from_raw_parts(objects, count as usize) };
    let pass = |&object: &Object| {
        let shared = textures.get_mut(&(object as usize)).filter(|shared| shared.owner == from)?;
        shared.owner = to;
        Some(())
    };
    objects.iter().try_for_each(pass).map(|()| objects)
}

pub unsafe extern "system" fn acquire(
    queue: Object,
    count: cl_uint,
    objects: *const Object,
    waits: cl_uint,
    wait_list: *const Object,
    event: *mut Object,
) -> cl_int {
    reach("clEnqueueAcquireGLObjects");
    log(&format!("acquire {count}"));
    // SAFETY: the caller's arguments are passed on, and each memory object backs its texture.
    unsafe {
        let Some(memories) = hand_over(count, objects, Owner::Gl, Owner::Acquired(queue as usize)) else {
            return violation("a texture was acquired before it was released and waited for", CL_INVALID_GL_OBJECT);
        };
        let events = if waits == 0 { &[] } else { std::slice::from_raw_parts(wait_list, waits as usize) };
        for &memory in memories {
            if let Some(shared) = SHARED.lock().unwrap().get_mut(&(memory as usize))
                && let Some(pixels) = shared.contents(events)
            {
                objects::upload(queue, memory, &shared.object, &pixels);
            }
        }
        census::write_if_wanted();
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
        if hand_over(count, objects, Owner::Acquired(queue as usize), Owner::Released(queue as usize)).is_none() {
            return violation("a texture was released that was not acquired", CL_INVALID_GL_OBJECT);
        }
        if has_fault("gl-event") {
            finish(queue);
        }
        next::enqueue_marker(queue, waits, wait_list, event)
    }
}

pub unsafe extern "system" fn finish(queue: Object) -> cl_int {
    crate::trouble::hold_if_stuck();
    // SAFETY: the caller's argument is passed on, and each memory object backs its texture.
    unsafe {
        let (status, mut all) = (next::finish(queue), SHARED.lock().unwrap());
        let is_due = |shared: &Shared| shared.owner == Owner::Released(queue as usize) && shared.can_reach_gl();
        for (&memory, shared) in all.iter_mut().filter(|(_, shared)| is_due(shared)) {
            (shared.owner, shared.deliveries) = (Owner::Gl, shared.deliveries + 1);
            if shared.flags == CL_MEM_READ_ONLY || (shared.flags == CL_MEM_WRITE_ONLY && has_fault("lost-write-only")) {
                continue;
            }
            let pixels = objects::download(queue, memory as Object, &shared.object);
            if let Some(pixels) = damage(&shared.object, pixels, shared.deliveries) {
                shared.object.write(pixels);
            }
        }
        status
    }
}
