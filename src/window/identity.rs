//! How a desktop recognises the window.

use winit::window::{Icon, WindowAttributes};

pub(super) fn identified(attributes: WindowAttributes) -> WindowAttributes {
    // Both X11's WM_CLASS and Wayland's app id. It names the desktop entry, where Wayland finds the icon.
    #[cfg(all(unix, not(target_os = "macos")))]
    let attributes = winit::platform::x11::WindowAttributesExtX11::with_name(attributes, "wavefall", "wavefall");
    #[cfg(windows)]
    let attributes = winit::platform::windows::WindowAttributesExtWindows::with_taskbar_icon(attributes, icon());
    attributes.with_window_icon(icon())
}

/// The picture is `rsvg-convert --width 128 assets/wavefall.svg`.
fn icon() -> Option<Icon> {
    let picture = image::load_from_memory(include_bytes!("../../assets/wavefall.png")).ok()?.into_rgba8();
    let (width, height) = picture.dimensions();
    Icon::from_rgba(picture.into_raw(), width, height).ok()
}
