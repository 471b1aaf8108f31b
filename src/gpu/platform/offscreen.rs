//! An OpenGL context with no visible window.

use super::context::{Attempt, find_config, first_that_works};
use super::{Binding, BindingChoice, NativeContext};
use crate::gpu::{Error, Result};

pub(in crate::gpu) fn open_offscreen(choice: BindingChoice) -> Result<NativeContext> {
    first_that_works(choice, open_with)
}

pub fn has_display() -> bool {
    !cfg!(all(unix, not(target_os = "macos"))) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

pub(in crate::gpu) fn open_binding(binding: Binding) -> Result<NativeContext> {
    super::libraries::expose_gl();
    open_with(binding).map_err(|reason| Error::OpenGl(reason.to_string()))
}

/// Only EGL has such a context apart from its usual one, and only on Linux and its like.
pub(in crate::gpu) fn open_on_desktop(_binding: Binding) -> Option<NativeContext> {
    #[cfg(all(unix, not(target_os = "macos")))]
    if _binding == Binding::Egl {
        super::libraries::expose_gl();
        return open_desktop_egl().ok();
    }
    None
}

#[cfg(all(unix, not(target_os = "macos")))]
fn open_desktop_egl() -> Attempt<NativeContext> {
    use glutin::config::{ConfigSurfaceTypes, ConfigTemplateBuilder};
    use glutin::display::{Display, DisplayApiPreference};
    use raw_window_handle::HasDisplayHandle;

    let wayland = is_set("WAYLAND_DISPLAY").then(|| super::event_loop::<()>(false).ok()).flatten();
    let handle = match wayland {
        Some(event_loop) => Box::leak(Box::new(event_loop)).display_handle()?.as_raw(),
        None => super::x11::display_handle()?,
    };
    // SAFETY: no window is involved, and neither connection is ever closed.
    unsafe {
        let display = Display::new(handle, DisplayApiPreference::Egl)?;
        let config = find_config(&display, ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::WINDOW))?;
        Ok(NativeContext::new(&config, None, super::context::Drawable::Surfaceless, Box::new(()))?)
    }
}

#[cfg(all(unix, not(target_os = "macos")))]
fn open_with(binding: Binding) -> Attempt<NativeContext> {
    use std::num::NonZeroU32;

    use glutin::api::egl;
    use glutin::config::{ConfigSurfaceTypes, ConfigTemplateBuilder};
    use glutin::display::Display;
    use glutin::prelude::*;
    use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};

    use super::context::Drawable;

    let template = |types| ConfigTemplateBuilder::new().with_surface_type(types);
    if binding == Binding::Glx {
        let display = super::x11::glx_display()?;
        let smallest = SurfaceAttributesBuilder::<PbufferSurface>::new().build(NonZeroU32::MIN, NonZeroU32::MIN);
        // SAFETY: no window is involved, and the X connection is never closed.
        return unsafe {
            let config = find_config(&display, template(ConfigSurfaceTypes::PBUFFER))?;
            let surface = display.create_pbuffer_surface(&config, &smallest)?;
            Ok(NativeContext::new(&config, None, Drawable::Pbuffer(surface), Box::new(()))?)
        };
    }

    let mut devices: Vec<_> = egl::device::Device::query_devices()?.collect();
    devices.sort_by_key(|device| device.extensions().contains("EGL_MESA_device_software"));
    let mut outcome = Err("there is no EGL device".into());
    for device in devices {
        // SAFETY: no window and no native display are involved.
        outcome = unsafe {
            egl::display::Display::with_device(&device, None).and_then(|display| {
                let config = find_config(&Display::Egl(display), template(ConfigSurfaceTypes::empty()))?;
                NativeContext::new(&config, None, Drawable::Surfaceless, Box::new(()))
            })
        }
        .map_err(Into::into);
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// Windows and macOS always have a desktop, so a window that is never shown will do.
#[cfg(not(all(unix, not(target_os = "macos"))))]
fn open_with(binding: Binding) -> Attempt<NativeContext> {
    use std::cell::LazyCell;
    use std::rc::Rc;

    use raw_window_handle::{HasDisplayHandle, HasWindowHandle};
    use winit::{error::EventLoopError, event_loop::EventLoop, window::Window};

    thread_local! {
        // winit makes only one event loop in a process.
        static EVENT_LOOP: LazyCell<Result<EventLoop<()>, EventLoopError>> = LazyCell::new(EventLoop::new);
    }
    let window = EVENT_LOOP.with(|event_loop| -> Attempt<Window> {
        #[allow(deprecated, reason = "the replacement needs a running event loop")]
        Ok(event_loop
            .as_ref()
            .map_err(ToString::to_string)?
            .create_window(Window::default_attributes().with_visible(false))?)
    })?;
    let window = Rc::new(window);
    let handle = window.window_handle()?.as_raw();
    let preference = super::window::preference(binding, Some(handle))?;
    // SAFETY: the context keeps the window, and the event loop lasts as long as the thread.
    unsafe {
        let display = glutin::display::Display::new(window.display_handle()?.as_raw(), preference)?;
        let config =
            find_config(&display, glutin::config::ConfigTemplateBuilder::new().compatible_with_native_window(handle))?;
        super::window::attach(&display, &config, &window, Box::new(window.clone()))
    }
}
