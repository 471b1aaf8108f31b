//! Finding the OpenCL library, and making OpenGL visible to it.

use std::ffi::OsString;
use std::sync::OnceLock;

use libloading::Library;

fn opencl_names(os: &str) -> &'static [&'static str] {
    match os {
        "windows" => &["OpenCL.dll"],
        "macos" => &["/System/Library/Frameworks/OpenCL.framework/OpenCL"],
        _ => &["libOpenCL.so.1", "libOpenCL.so"],
    }
}

type Variables = Vec<(&'static str, OsString)>;

static LISTS_AT_LOAD: OnceLock<Variables> = OnceLock::new();

/// The loader's lists as they were before it loaded. It cuts each at its first separator, in place,
/// so a child process must be given these to see every driver and layer.
pub fn loader_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    LISTS_AT_LOAD.get().cloned().unwrap_or_else(present_lists).into_iter()
}

fn present_lists() -> Variables {
    ["OCL_ICD_FILENAMES", "OPENCL_LAYERS"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)))
        .collect()
}

/// Sets variables for drivers that are yet to load. It does nothing unless that is known to be safe.
pub fn set_variables(variables: &[(&str, OsString)]) {
    let is_only_thread = std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() == 1);
    if cfg!(windows) || is_only_thread {
        for (name, value) in variables {
            // SAFETY: no other thread can be reading the environment, and Windows locks it.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

pub fn load_opencl() -> Result<Library, libloading::Error> {
    LISTS_AT_LOAD.get_or_init(present_lists);
    expose_gl();
    // SAFETY: these are the system's OpenCL loader, whose initialisers may run at any time.
    let open = |name: &&str| unsafe { Library::new(name) };
    let names = opencl_names(std::env::consts::OS);
    open(&names[0]).or_else(|error| names[1..].iter().find_map(|name| open(name).ok()).ok_or(error))
}

/// Intel's, AMD's and Mesa's OpenCL drivers look for OpenGL's symbols in the process, but glutin
/// loads them privately. The libraries then stay loaded, as the `gl` crate keeps pointers into them.
pub(super) fn expose_gl() {
    #[cfg(all(unix, not(target_os = "macos")))]
    {
        use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| {
            for name in ["libGL.so.1", "libEGL.so.1"] {
                // SAFETY: the system's GL loaders may be initialised at any time. Either may be absent.
                std::mem::forget(unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL) });
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_names_its_own_library() {
        assert_eq!(opencl_names("windows"), ["OpenCL.dll"]);
        assert!(opencl_names("macos")[0].ends_with("OpenCL.framework/OpenCL"));
        assert_eq!(opencl_names("linux")[0], "libOpenCL.so.1");
    }
}
