//! Finding the OpenCL library, and making OpenGL visible to it.

use std::ffi::OsString;
use std::path::PathBuf;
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

pub fn load_opencl() -> Result<Library, libloading::Error> {
    LISTS_AT_LOAD.get_or_init(present_lists);
    expose_gl();
    // SAFETY: these are the system's OpenCL loader, whose initialisers may run at any time.
    let open = |name: &&str| unsafe { Library::new(name) };
    let names = opencl_names(std::env::consts::OS);
    open(&names[0]).or_else(|error| names[1..].iter().find_map(|name| open(name).ok()).ok_or(error))
}

/// Runs `load` with standard output going to standard error. Some drivers print a banner, which would spoil a result.
pub fn with_output_diverted<T>(load: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    if let Ok(output) = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned() {
        // SAFETY: both descriptors are open, and standard output stays open throughout. A null stream flushes them all.
        let divert = |to: i32| unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::dup2(to, libc::STDOUT_FILENO);
        };
        divert(libc::STDERR_FILENO);
        let loaded = load();
        divert(std::os::fd::AsRawFd::as_raw_fd(&output));
        return loaded;
    }
    load()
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

/// The file of the loaded library that holds this address, with links resolved.
#[cfg(unix)]
pub fn library_at(address: usize) -> Option<PathBuf> {
    // SAFETY: the address is only looked up, and the name that comes back ends in zero.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as _, &mut found) != 0 && !found.dli_fname.is_null();
        is_found.then(|| std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())?
    };
    Some(std::fs::canonicalize(&name).unwrap_or(name.into()))
}

/// The file of the loaded library that holds this address.
#[cfg(windows)]
pub fn library_at(address: usize) -> Option<PathBuf> {
    use std::ffi::c_void;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: &mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, room: u32) -> u32;
    }
    const FROM_ADDRESS_UNCHANGED_REFCOUNT: u32 = 4 | 2;
    let (mut module, mut name) = (std::ptr::null_mut(), [0_u16; 1024]);
    // SAFETY: the address is only looked up, and `name` has the room that is stated.
    let length = unsafe {
        (GetModuleHandleExW(FROM_ADDRESS_UNCHANGED_REFCOUNT, address as _, &mut module) != 0)
            .then(|| GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))?
    };
    (length > 0).then(|| String::from_utf16_lossy(&name[..length as usize]).into())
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
