//! The window-system handles from which a shared OpenCL context is made.

use cl_sys::{
    CL_CONTEXT_PLATFORM, CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE, CL_EGL_DISPLAY_KHR, CL_GL_CONTEXT_KHR,
    CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, cl_context_properties,
};
use derive_more::Display;

/// What ties OpenGL to the window system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "lowercase")]
pub enum Binding {
    Glx,
    Egl,
    Wgl,
    Cgl,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BindingChoice {
    #[default]
    Auto,
    Glx,
    Egl,
}

impl BindingChoice {
    /// GLX comes before EGL because NVIDIA's driver shares only under GLX.
    pub fn candidates(self) -> &'static [Binding] {
        self.candidates_on(std::env::consts::OS)
    }

    fn candidates_on(self, os: &str) -> &'static [Binding] {
        match (self, os) {
            (Self::Glx, _) => &[Binding::Glx],
            (Self::Egl, _) => &[Binding::Egl],
            (Self::Auto, "windows") => &[Binding::Wgl, Binding::Egl],
            (Self::Auto, "macos") => &[Binding::Cgl],
            (Self::Auto, _) => &[Binding::Glx, Binding::Egl],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct GlHandles {
    pub binding: Binding,
    pub(in crate::gpu) context: usize,
    /// The X or EGL display, WGL's device context, or CGL's share group.
    pub(in crate::gpu) display: usize,
}

impl GlHandles {
    /// The list for `clCreateContext`, ending in zero.
    pub(in crate::gpu) fn properties(&self, platform: usize) -> Vec<cl_context_properties> {
        let (context, display) = (self.context as _, self.display as _);
        let display_key = match self.binding {
            Binding::Glx => CL_GLX_DISPLAY_KHR,
            Binding::Egl => CL_EGL_DISPLAY_KHR,
            Binding::Wgl => CL_WGL_HDC_KHR,
            Binding::Cgl => return vec![CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE as _, display, 0],
        };
        vec![CL_GL_CONTEXT_KHR, context, display_key, display, CL_CONTEXT_PLATFORM as _, platform as _, 0]
    }
}

/// The devices to name beside `properties`. Apple's share group brings its own GPUs, and none may be named.
pub(in crate::gpu) fn devices_to_name<'a, T>(properties: &[cl_context_properties], device: &'a T) -> &'a [T] {
    let has_share_group = properties.iter().step_by(2).any(|&key| key == CL_CONTEXT_PROPERTY_USE_CGL_SHAREGROUP_APPLE);
    if has_share_group { &[] } else { std::slice::from_ref(device) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_binding_has_its_own_property_list() {
        let list = |binding| GlHandles { binding, context: 1, display: 2 }.properties(3);
        assert_eq!(list(Binding::Glx), [0x2008, 1, 0x200A, 2, 0x1084, 3, 0]);
        assert_eq!(list(Binding::Egl), [0x2008, 1, 0x2009, 2, 0x1084, 3, 0]);
        assert_eq!(list(Binding::Wgl), [0x2008, 1, 0x200B, 2, 0x1084, 3, 0]);
        assert_eq!(list(Binding::Cgl), [0x1000_0000, 2, 0]);
    }

    #[test]
    fn only_a_share_group_goes_without_a_device() {
        // A handle may have the value of Apple's key.
        let list = |binding| GlHandles { binding, context: 0x1000_0000, display: 2 }.properties(3);
        let counts =
            [Binding::Glx, Binding::Wgl, Binding::Cgl].map(|binding| devices_to_name(&list(binding), &7).len());
        assert_eq!(counts, [1, 1, 0]);
    }

    #[test]
    fn each_system_tries_its_own_binding_first() {
        let first = ["linux", "windows", "macos"].map(|os| BindingChoice::Auto.candidates_on(os)[0]);
        assert_eq!(first, [Binding::Glx, Binding::Wgl, Binding::Cgl]);
    }
}
