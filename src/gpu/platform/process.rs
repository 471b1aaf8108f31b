//! What the operating system knows of a process: its processor time, and the libraries in it.

pub use system::{library_at, processor_time};

#[cfg(unix)]
mod system {
    use std::ffi::{CStr, c_void};
    use std::fs;
    use std::path::PathBuf;
    use std::process::Child;
    use std::time::Duration;

    use nix::libc;

    /// Of all its threads, and of the processes that it has started. Only Linux and Windows tell.
    pub fn processor_time(child: &Child) -> Option<Duration> {
        // SAFETY: it only returns a number.
        let ticks_per_second = u64::try_from(unsafe { libc::sysconf(libc::_SC_CLK_TCK) }).ok()?;
        (ticks(child.id())? * 1000).checked_div(ticks_per_second).map(Duration::from_millis)
    }

    fn ticks(process: u32) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        // Fields 14 to 17 are user and system time, its own and its ended children's. Field 2 may hold spaces.
        let times = status.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
        let own: u64 = times.filter_map(|field| field.parse::<u64>().ok()).sum();
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let children: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        Some(own + children.split_whitespace().filter_map(|child| ticks(child.parse().ok()?)).sum::<u64>())
    }

    /// The file of the loaded library that holds this address, with links resolved.
    pub fn library_at(address: usize) -> Option<PathBuf> {
        // SAFETY: the address is only looked up, and the name that comes back ends in zero.
        let name = unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(address as *const c_void, &mut found) != 0 && !found.dli_fname.is_null();
            is_found.then(|| CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())?
        };
        Some(fs::canonicalize(&name).unwrap_or(name.into()))
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::c_void;
    use std::os::windows::io::AsRawHandle;
    use std::path::PathBuf;
    use std::process::Child;
    use std::time::Duration;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetProcessTimes(
            process: *mut c_void,
            made: &mut u64,
            ended: &mut u64,
            kernel: &mut u64,
            user: &mut u64,
        ) -> i32;
        fn GetModuleHandleExW(flags: u32, address: *const u16, module: &mut *mut c_void) -> i32;
        fn GetModuleFileNameW(module: *mut c_void, name: *mut u16, room: u32) -> u32;
    }

    /// Of all its threads.
    pub fn processor_time(child: &Child) -> Option<Duration> {
        let [mut made, mut ended, mut kernel, mut user] = [0; 4];
        // SAFETY: the handle is open while `child` lives, and each answer is a 64-bit count of 100 ns.
        let status = unsafe { GetProcessTimes(child.as_raw_handle(), &mut made, &mut ended, &mut kernel, &mut user) };
        (status != 0).then(|| Duration::from_micros((kernel + user) / 10))
    }

    /// The file of the loaded library that holds this address.
    pub fn library_at(address: usize) -> Option<PathBuf> {
        const FROM_ADDRESS_UNCHANGED_REFCOUNT: u32 = 4 | 2;
        let (mut module, mut name) = (std::ptr::null_mut(), [0_u16; 1024]);
        // SAFETY: the address is only looked up, and `name` has the room that is stated.
        let length = unsafe {
            (GetModuleHandleExW(FROM_ADDRESS_UNCHANGED_REFCOUNT, address as _, &mut module) != 0)
                .then(|| GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))?
        };
        (length > 0).then(|| String::from_utf16_lossy(&name[..length as usize]).into())
    }
}
