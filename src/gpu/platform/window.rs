//! A window with an OpenGL context.

use std::sync::Arc;

use glutin::config::ConfigTemplateBuilder;
use glutin::display::{Display, DisplayApiPreference};
use glutin::prelude::*;
use glutin_winit::GlWindow;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawWindowHandle};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowAttributes};

use super::context::{Attempt, Drawable, find_config, first_that_works};
use super::{Binding, BindingChoice, NativeContext};
use crate::gpu::Result;

/// `prefer_x11` picks XWayland on a Wayland desktop, and means nothing elsewhere.
pub fn event_loop<T>(prefer_x11: bool) -> Result<EventLoop<T>, winit::error::EventLoopError> {
    let mut builder = EventLoop::with_user_event();
    if prefer_x11 {
        #[cfg(all(unix, not(target_os = "macos")))]
        winit::platform::x11::EventLoopBuilderExtX11::with_x11(&mut builder);
    }
    builder.build()
}

pub(in crate::gpu) fn open_window(
    event_loop: &ActiveEventLoop,
    attributes: &WindowAttributes,
    choice: BindingChoice,
) -> Result<(Arc<Window>, NativeContext)> {
    first_that_works(choice, |binding| open_with(event_loop, attributes, binding))
}

fn open_with(
    event_loop: &ActiveEventLoop,
    attributes: &WindowAttributes,
    binding: Binding,
) -> Attempt<(Arc<Window>, NativeContext)> {
    // WGL needs a window before it can list formats. X11 needs the format before the window.
    let early = cfg!(windows).then(|| event_loop.create_window(attributes.clone())).transpose()?;
    let early_handle = early.as_ref().map(|window| window.window_handle().map(|handle| handle.as_raw())).transpose()?;
    // SAFETY: the event loop's display outlives its windows, and the context keeps the window.
    let display = unsafe { Display::new(event_loop.display_handle()?.as_raw(), preference(binding, early_handle)?) }?;
    let template = ConfigTemplateBuilder::new();
    let template = early_handle.map_or(template.clone(), |handle| template.compatible_with_native_window(handle));
    // SAFETY: the only window named is `early`, which is alive.
    let config = unsafe { find_config(&display, template) }?;
    let window = Arc::new(match early {
        Some(window) => window,
        None => glutin_winit::finalize_window(event_loop, attributes.clone(), &config)?,
    });
    // SAFETY: the context keeps the window, and drops its surface first.
    let native = unsafe { attach(&display, &config, &window, Box::new(window.clone())) }?;
    Ok((window, native))
}

/// # Safety
/// `owner` keeps `window` alive.
pub(super) unsafe fn attach(
    display: &Display,
    config: &glutin::config::Config,
    window: &Window,
    owner: Box<dyn std::any::Any>,
) -> Attempt<NativeContext> {
    let surface_attributes = window.build_surface_attributes(Default::default())?;
    // SAFETY: passed on from the caller.
    unsafe {
        let surface = display.create_window_surface(config, &surface_attributes)?;
        Ok(NativeContext::new(config, Some(window.window_handle()?.as_raw()), Drawable::Window(surface), owner)?)
    }
}

pub(super) fn preference(binding: Binding, _window: Option<RawWindowHandle>) -> Attempt<DisplayApiPreference> {
    match binding {
        #[cfg(all(unix, not(target_os = "macos")))]
        Binding::Glx => Ok(DisplayApiPreference::Glx(Box::new(winit::platform::x11::register_xlib_error_hook))),
        #[cfg(not(target_os = "macos"))]
        Binding::Egl => Ok(DisplayApiPreference::Egl),
        #[cfg(windows)]
        Binding::Wgl => Ok(DisplayApiPreference::Wgl(_window)),
        #[cfg(target_os = "macos")]
        Binding::Cgl => Ok(DisplayApiPreference::Cgl),
        _ => Err("this system does not have it".into()),
    }
}
