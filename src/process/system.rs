//! The calls to the operating system that the standard library lacks, or marks unsafe.

#![allow(unsafe_code)]

use std::ffi::OsString;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Sets variables for drivers that are yet to load. On Unix it does nothing if another thread is running.
pub fn set_variables(variables: &[(&str, OsString)]) {
    if cfg!(windows) || num_threads::is_single_threaded() == Some(true) {
        for (name, value) in variables {
            // SAFETY: no other thread can be reading the environment, and Windows locks it.
            unsafe { std::env::set_var(name, value) };
        }
    }
}

/// Ends this process. Where the system allows, it skips the exit handlers, in which a driver waits for its kernels.
pub fn exit_at_once(status: i32) -> ! {
    #[cfg(unix)]
    signal_hook::low_level::exit(status);
    #[cfg(not(unix))]
    std::process::exit(status);
}

/// While it lives, a library that calls `exit` gives status 1 and a message, whatever status it asked for.
pub struct ExitGuard(());

static IS_GUARDED: AtomicBool = AtomicBool::new(false);

impl ExitGuard {
    pub fn start() -> Self {
        #[cfg(unix)]
        {
            extern "C" fn on_exit() {
                if IS_GUARDED.load(Ordering::Relaxed) {
                    let text = b"error: a driver or library ended the program. `wavefall doctor` may say which\n";
                    // SAFETY: the text is that long. Rust's own stream needs thread-local state, which may have gone.
                    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
                    exit_at_once(1);
                }
            }
            // SAFETY: the function lives as long as the process.
            unsafe { libc::atexit(on_exit) };
        }
        IS_GUARDED.store(true, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        IS_GUARDED.store(false, Ordering::Relaxed);
    }
}

/// Whether this process ignores `signal`, as it does SIGHUP under `nohup`.
#[cfg(unix)]
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes glibc give large blocks back to the system as they are freed. Left alone, it keeps up to 64 MiB in each
/// thread's arena, so a window that changes sizes would only ever grow.
///
/// A driver that runs on the processor takes its buffers from the heap, so `holds_device_buffers` lowers the limit.
/// Otherwise the limit is above what a frame allocates.
pub fn limit_heap(holds_device_buffers: bool) {
    const MOST_KEPT: i32 = 4 << 20;
    let _largest_block = if holds_device_buffers { 128 << 10 } else { MOST_KEPT };
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it sets two of the allocator's limits, which glibc itself moves while threads run.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, _largest_block);
        libc::mallopt(libc::M_TRIM_THRESHOLD, MOST_KEPT);
    }
}

/// The processor time of a child and of its descendants, as a driver may run its compiler in a process of its own.
/// A process's own clock, from `clock_getcpuclockid`, would leave those out.
#[cfg(target_os = "linux")]
pub(super) fn processor_time(child: &Child) -> Option<Duration> {
    fn ticks(id: u32) -> Option<u64> {
        let process = procfs::process::Process::new(id as i32).ok()?;
        let stat = process.stat().ok()?;
        let threads = process.tasks().into_iter().flatten().flatten();
        let living: u64 = threads.flat_map(|thread| thread.children().unwrap_or_default()).filter_map(ticks).sum();
        Some(stat.utime + stat.stime + (stat.cutime + stat.cstime) as u64 + living)
    }
    (ticks(child.id())? * 1000).checked_div(procfs::ticks_per_second()).map(Duration::from_millis)
}

#[cfg(all(unix, not(target_os = "linux")))]
pub(super) fn processor_time(_: &Child) -> Option<Duration> {
    None
}

/// The processor time of all the threads of a child.
#[cfg(windows)]
pub(super) fn processor_time(child: &Child) -> Option<Duration> {
    use std::os::windows::io::{AsRawHandle, RawHandle};

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetProcessTimes(
            process: RawHandle,
            made: &mut u64,
            ended: &mut u64,
            kernel: &mut u64,
            user: &mut u64,
        ) -> i32;
    }
    let [mut made, mut ended, mut kernel, mut user] = [0; 4];
    // SAFETY: the handle is open while `child` lives, and each answer is a 64-bit count of 100 ns.
    let status = unsafe { GetProcessTimes(child.as_raw_handle(), &mut made, &mut ended, &mut kernel, &mut user) };
    (status != 0).then(|| Duration::from_micros((kernel + user) / 10))
}
