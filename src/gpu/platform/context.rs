//! An OpenGL 3.3 core context together with whatever it draws to.

use std::any::Any;
use std::ffi::{CStr, c_void};
use std::num::NonZeroU32;

use glutin::config::{Config, ConfigTemplateBuilder};
use glutin::context::{
    AsRawContext, ContextApi, ContextAttributesBuilder, GlProfile, PossiblyCurrentContext, RawContext, Version,
};
use glutin::display::{Display, GetGlDisplay};
use glutin::error::ErrorKind;
use glutin::prelude::*;
use glutin::surface::{Surface, SwapInterval, WindowSurface};
use raw_window_handle::RawWindowHandle;

use super::{Binding, BindingChoice, GlHandles};
use crate::gpu::{Error, Result};

pub(super) enum Drawable {
    Window(Surface<WindowSurface>),
    #[cfg(all(unix, not(target_os = "macos")))]
    Pbuffer(Surface<glutin::surface::PbufferSurface>),
    #[cfg(all(unix, not(target_os = "macos")))]
    Surfaceless,
}

/// The fields drop in order: the context, its surface, then the window behind them.
pub struct NativeContext {
    context: PossiblyCurrentContext,
    drawable: Drawable,
    _window: Box<dyn Any>,
}

impl NativeContext {
    /// # Safety
    /// `handle`, if any, and `drawable` stay valid as long as `window` is kept.
    pub(super) unsafe fn new(
        config: &Config,
        handle: Option<RawWindowHandle>,
        drawable: Drawable,
        window: Box<dyn Any>,
    ) -> glutin::error::Result<Self> {
        let attributes = ContextAttributesBuilder::new()
            .with_context_api(ContextApi::OpenGl(Some(Version::new(3, 3))))
            .with_profile(GlProfile::Core)
            .build(handle);
        // SAFETY: the caller vouches for the window handle.
        let context = unsafe { config.display().create_context(config, &attributes) }?.treat_as_possibly_current();
        let native = Self { context, drawable, _window: window };
        native.make_current()?;
        if let Some(surface) = native.window_surface() {
            // On Wayland a swap would wait for as long as the window is hidden, so there winit does the waiting.
            let is_wayland = matches!(handle, Some(RawWindowHandle::Wayland(_)));
            let interval = if is_wayland { SwapInterval::DontWait } else { SwapInterval::Wait(NonZeroU32::MIN) };
            // Without vertical sync the frame limiter still paces the window.
            let _ = surface.set_swap_interval(&native.context, interval);
        }
        Ok(native)
    }

    pub fn make_current(&self) -> glutin::error::Result<()> {
        match &self.drawable {
            Drawable::Window(surface) => self.context.make_current(surface),
            #[cfg(all(unix, not(target_os = "macos")))]
            Drawable::Pbuffer(surface) => self.context.make_current(surface),
            #[cfg(all(unix, not(target_os = "macos")))]
            Drawable::Surfaceless => match &self.context {
                PossiblyCurrentContext::Egl(context) => context.make_current_surfaceless(),
                PossiblyCurrentContext::Glx(_) => Err(ErrorKind::BadMatch.into()),
            },
        }
    }

    pub fn proc_address(&self, name: &CStr) -> *const c_void {
        self.context.display().get_proc_address(name)
    }

    fn window_surface(&self) -> Option<&Surface<WindowSurface>> {
        match &self.drawable {
            Drawable::Window(surface) => Some(surface),
            #[cfg(all(unix, not(target_os = "macos")))]
            _ => None,
        }
    }

    pub fn resize(&self, [width, height]: [u32; 2]) {
        if let (Some(surface), Some(width), Some(height)) =
            (self.window_surface(), NonZeroU32::new(width), NonZeroU32::new(height))
        {
            surface.resize(&self.context, width, height);
        }
    }

    pub fn swap(&self) -> glutin::error::Result<()> {
        self.window_surface().map_or(Ok(()), |surface| surface.swap_buffers(&self.context))
    }

    /// The context must be current.
    pub fn handles(&self) -> GlHandles {
        let (binding, context, display) = match self.context.raw_context() {
            #[cfg(not(target_os = "macos"))]
            RawContext::Egl(context) => (Binding::Egl, context, self.raw_display()),
            #[cfg(all(unix, not(target_os = "macos")))]
            RawContext::Glx(context) => (Binding::Glx, context, self.raw_display()),
            #[cfg(windows)]
            RawContext::Wgl(context) => {
                #[link(name = "opengl32")]
                unsafe extern "system" {
                    safe fn wglGetCurrentDC() -> *const c_void;
                }
                (Binding::Wgl, context, wglGetCurrentDC())
            }
            #[cfg(target_os = "macos")]
            RawContext::Cgl(_) => {
                #[link(name = "OpenGL", kind = "framework")]
                unsafe extern "C" {
                    safe fn CGLGetCurrentContext() -> *const c_void;
                    fn CGLGetShareGroup(context: *const c_void) -> *const c_void;
                }
                // glutin's handle is the NSOpenGLContext, not the CGL context inside it.
                let context = CGLGetCurrentContext();
                // SAFETY: the current context is ours, and alive.
                (Binding::Cgl, context, unsafe { CGLGetShareGroup(context) })
            }
        };
        GlHandles { binding, context: context as usize, display: display as usize }
    }

    #[cfg(not(target_os = "macos"))]
    fn raw_display(&self) -> *const c_void {
        use glutin::display::{AsRawDisplay, RawDisplay};
        match self.context.display().raw_display() {
            RawDisplay::Egl(display) => display,
            #[cfg(unix)]
            RawDisplay::Glx(display) => display,
            #[cfg(windows)]
            RawDisplay::Wgl => std::ptr::null(),
        }
    }
}

impl Drop for NativeContext {
    fn drop(&mut self) {
        // A current context is not destroyed until it stops being current.
        if self.context.is_current() {
            let _ = self.context.make_not_current_in_place();
        }
    }
}

/// The plainest configuration: we need no depth, stencil or multisampling.
///
/// # Safety
/// Any native window in `template` is alive.
pub(super) unsafe fn find_config(display: &Display, template: ConfigTemplateBuilder) -> glutin::error::Result<Config> {
    let template =
        template.with_api(glutin::config::Api::OPENGL).with_alpha_size(0).with_depth_size(0).with_stencil_size(0);
    // SAFETY: passed on from the caller.
    let configs = unsafe { display.find_configs(template.build()) }?;
    configs
        .min_by_key(|config| {
            (!config.hardware_accelerated(), config.num_samples(), config.alpha_size(), config.depth_size())
        })
        .ok_or_else(|| ErrorKind::BadConfig.into())
}

pub(super) type Attempt<T> = Result<T, Box<dyn std::error::Error>>;

/// Tries each binding in turn. If none works, the error gives every reason.
pub(super) fn first_that_works<T>(choice: BindingChoice, mut open: impl FnMut(Binding) -> Attempt<T>) -> Result<T> {
    super::libraries::expose_gl();
    let mut reasons = Vec::new();
    for &binding in choice.candidates() {
        match open(binding) {
            Ok(opened) => return Ok(opened),
            Err(reason) => reasons.push(format!("{binding}: {reason}")),
        }
    }
    Err(Error::NoGlContext(reasons.join("; ")))
}
