//! What differs between operating systems: library names, and how an OpenGL context is made.

mod context;
pub mod drivers;
mod handles;
mod libraries;
mod offscreen;
mod window;
#[cfg(all(unix, not(target_os = "macos")))]
mod x11;

pub(super) use context::NativeContext;
pub(super) use handles::devices_to_name;
pub use handles::{Binding, BindingChoice, GlHandles};
pub use libraries::loader_variables;
pub(super) use libraries::{library_at, load_opencl, with_output_diverted};
pub use offscreen::has_display;
pub(super) use offscreen::{open_binding, open_offscreen, open_on_desktop};
pub use window::event_loop;
pub(super) use window::open_window;
