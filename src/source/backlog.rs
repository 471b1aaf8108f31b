//! How much of a live stream may wait for the analysis, and for the disk.

use super::Info;

/// Long enough for a window to open and compile its kernels.
const SECONDS: f64 = 4.0;
pub(super) const LEAST_BYTES: usize = 256 << 20;
const MOST_BYTES: u64 = 4 << 30;

/// The memory is taken only while something is behind.
pub(super) fn backlog_bytes(info: &Info) -> usize {
    let wanted = (SECONDS * info.rate.unwrap_or(0.0) * info.format.stride_bytes() as f64) as u64;
    let allowed = memory_bytes().map_or(MOST_BYTES / 4, |memory| (memory / 8).min(MOST_BYTES));
    (wanted.min(allowed).min(usize::MAX as u64 / 8) as usize).max(LEAST_BYTES)
}

#[cfg(target_os = "linux")]
fn memory_bytes() -> Option<u64> {
    Some(nix::sys::sysinfo::sysinfo().ok()?.ram_total())
}

#[cfg(not(target_os = "linux"))]
fn memory_bytes() -> Option<u64> {
    None
}
