//! The objects that the program holds.
//!
//! Whenever the file that `WAVEFALL_LAYER_CENSUS` names is missing, the next acquire writes their
//! counts to it as JSON, OpenGL's among them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

use gl::types::{GLboolean, GLuint};

use crate::dispatch::Object;

#[derive(Clone, Copy)]
pub struct Entry {
    pub kind: &'static str,
    /// Its address. A context's is its own.
    pub context: usize,
    pub bytes: usize,
    pub is_lost: bool,
}

static LIVE: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

/// `owner` is the object that it was made from, and null for a context.
pub fn add(object: Object, kind: &'static str, owner: Object, bytes: usize) {
    let context = find(owner).map_or(object as usize, |owner| owner.context);
    LIVE.lock().unwrap().insert(object as usize, Entry { kind, context, bytes, is_lost: false });
}

pub fn remove(object: Object) {
    LIVE.lock().unwrap().remove(&(object as usize));
}

pub fn find(object: Object) -> Option<Entry> {
    LIVE.lock().unwrap().get(&(object as usize)).copied()
}

pub fn lose_everything() {
    LIVE.lock().unwrap().values_mut().for_each(|entry| entry.is_lost = true);
}

pub fn is_lost(object: Object) -> bool {
    find(object).and_then(|entry| find(entry.context as Object)).is_some_and(|context| context.is_lost)
}

pub fn buffer_bytes() -> usize {
    LIVE.lock().unwrap().values().map(|entry| entry.bytes).sum()
}

/// # Safety
/// An OpenGL context is current, and its functions are loaded.
pub unsafe fn write_if_wanted() {
    static PATH: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os("WAVEFALL_LAYER_CENSUS").map(Into::into));
    let Some(path) = PATH.as_ref().filter(|path| !path.exists()) else { return };
    // SAFETY: passed on from the caller.
    let mut counts = BTreeMap::from(unsafe { count_gl_objects() });
    counts.insert("cl_buffer_bytes", buffer_bytes());
    #[cfg(target_env = "gnu")]
    {
        // SAFETY: it only reads the allocator's figures, under the allocator's own locks.
        let heap = unsafe { libc::mallinfo2() };
        counts.insert("allocated_mib", (heap.uordblks + heap.hblkhd) >> 20);
    }
    LIVE.lock().unwrap().values().for_each(|entry| *counts.entry(entry.kind).or_default() += 1);
    let unfinished = path.with_added_extension("new");
    // A map of plain names prints as JSON.
    fs::write(&unfinished, format!("{counts:?}")).and_then(|()| fs::rename(unfinished, path)).expect("it is writable");
}

/// Asks OpenGL itself, and so also sees what egui makes.
unsafe fn count_gl_objects() -> [(&'static str, usize); 6] {
    /// Drivers count names up from 1, and some use freed ones again.
    const MARGIN: GLuint = 4096;
    // SAFETY: the caller has a context, each new name is deleted at once, and any number may be asked about.
    unsafe {
        let next_name = |make: unsafe fn(i32, *mut GLuint), delete: unsafe fn(i32, *const GLuint)| {
            let mut name = 0;
            make(1, &mut name);
            delete(1, &name);
            name
        };
        let count = |exists: unsafe fn(GLuint) -> GLboolean, next: GLuint| {
            (1..next + MARGIN).filter(|&name| exists(name) == gl::TRUE).count()
        };
        let program = gl::CreateProgram();
        gl::DeleteProgram(program);
        [
            ("gl_textures", count(gl::IsTexture, next_name(gl::GenTextures, gl::DeleteTextures))),
            ("gl_buffers", count(gl::IsBuffer, next_name(gl::GenBuffers, gl::DeleteBuffers))),
            ("gl_framebuffers", count(gl::IsFramebuffer, next_name(gl::GenFramebuffers, gl::DeleteFramebuffers))),
            ("gl_vertex_arrays", count(gl::IsVertexArray, next_name(gl::GenVertexArrays, gl::DeleteVertexArrays))),
            ("gl_programs", count(gl::IsProgram, program)),
            ("gl_shaders", count(gl::IsShader, program)),
        ]
    }
}
