//! The ways to get a context.

use std::sync::Arc;

use winit::event_loop::ActiveEventLoop;
use winit::window::{Window, WindowAttributes};

use super::Gl;
use crate::gpu::platform::{self, Binding, BindingChoice};
use crate::gpu::{Error, Result};

pub fn open_window(
    event_loop: &ActiveEventLoop,
    attributes: &WindowAttributes,
    choice: BindingChoice,
) -> Result<(Arc<Window>, Gl)> {
    platform::open_window(event_loop, attributes, choice).map(|(window, native)| (window, Gl::new(native)))
}

/// Under EGL this needs no display at all.
pub fn open_offscreen(choice: BindingChoice) -> Result<Gl> {
    platform::open_offscreen(choice).map(Gl::new)
}

/// A context as near to a window's as can be had without one, on `renderer` if that is given.
/// EGL is tried on the desktop's display and then with none. The flag says that it has none.
pub fn open_binding(binding: Binding, renderer: Option<&str>) -> Result<(Gl, bool)> {
    let is_wanted = |gl: &Gl| renderer.is_none_or(|renderer| renderer == gl.renderer());
    if let Some(gl) = platform::open_on_desktop(binding).map(Gl::new).filter(is_wanted) {
        return Ok((gl, false));
    }
    let gl = Gl::new(platform::open_binding(binding)?);
    if !is_wanted(&gl) {
        return Err(Error::OpenGl(format!("without a window it runs on {}", gl.renderer())));
    }
    Ok((gl, binding == Binding::Egl && cfg!(unix)))
}
