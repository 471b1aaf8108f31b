//! A connection to the X server for OpenGL without a window, and so without winit.

use std::ffi::{c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use glutin::display::{Display, DisplayApiPreference};
use parking_lot::Mutex;
use raw_window_handle::{RawDisplayHandle, XlibDisplayHandle};
use x11_dl::xlib;

use super::context::Attempt;

type ErrorHook = Box<dyn Fn(*mut c_void, *mut c_void) -> bool + Send + Sync>;

static GLUTIN_HOOK: Mutex<Option<ErrorHook>> = Mutex::new(None);

pub(super) fn display_handle() -> Attempt<RawDisplayHandle> {
    // Opened once and never closed: drivers keep using the connection until the process ends.
    static CONNECTION: OnceLock<Result<(usize, c_int), String>> = OnceLock::new();
    let (connection, screen) = CONNECTION.get_or_init(connect).clone()?;
    Ok(XlibDisplayHandle::new(NonNull::new(connection as *mut c_void), screen).into())
}

pub(super) fn glx_display() -> Attempt<Display> {
    let handle = display_handle()?;
    let register = |hook: ErrorHook| *GLUTIN_HOOK.lock() = Some(hook);
    // SAFETY: the connection stays open, and `on_error` passes X errors to the registered hook.
    Ok(unsafe { Display::new(handle, DisplayApiPreference::Glx(Box::new(register))) }?)
}

fn connect() -> Result<(usize, c_int), String> {
    if std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
        return Err("DISPLAY is not set".into());
    }
    let xlib = xlib::Xlib::open().map_err(|error| error.to_string())?;
    // SAFETY: threads are enabled before any other Xlib call, and the connection is checked before use.
    unsafe {
        (xlib.XInitThreads)();
        let connection = (xlib.XOpenDisplay)(ptr::null());
        if connection.is_null() {
            return Err("the X server does not answer".into());
        }
        (xlib.XSetErrorHandler)(Some(on_error));
        Ok((connection as usize, (xlib.XDefaultScreen)(connection)))
    }
}

/// Xlib's own handler would end the process. glutin turns the error into a result instead.
extern "C" fn on_error(connection: *mut xlib::Display, event: *mut xlib::XErrorEvent) -> c_int {
    if let Some(hook) = GLUTIN_HOOK.lock().as_ref() {
        hook(connection.cast(), event.cast());
    }
    0
}
