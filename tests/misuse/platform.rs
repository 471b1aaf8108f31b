//! `gpu::platform` without the window system, whose libraries would double the time of the check. No case opens a
//! context, so its type has no values.

#[path = "../../src/gpu/platform/handles.rs"]
mod handles;
#[path = "../../src/gpu/platform/libraries.rs"]
mod libraries;

use std::ffi::{CStr, c_void};

pub(super) use handles::devices_to_name;
pub use handles::{Binding, GlHandles};
pub(super) use libraries::{library_at, load_opencl, with_output_diverted};

pub enum NativeContext {}

impl NativeContext {
    pub fn make_current(&self) -> std::io::Result<()> {
        match *self {}
    }

    pub fn proc_address(&self, _: &CStr) -> *const c_void {
        match *self {}
    }

    pub fn resize(&self, _: [u32; 2]) {
        match *self {}
    }

    pub fn swap(&self) -> std::io::Result<()> {
        match *self {}
    }

    pub fn handles(&self) -> GlHandles {
        match *self {}
    }
}
