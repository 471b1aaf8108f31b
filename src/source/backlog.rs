//! The memory that a fast live stream needs: room to wait for the analysis and the disk, and blocks that are ready.

use std::thread;
use std::time::Duration;

use super::Info;
use super::ring::{BLOCK_BYTES, RingBuffer};

/// Long enough for a window to open and compile its kernels.
const SECONDS: f64 = 4.0;
const MOST_BYTES: u64 = 4 << 30;
/// The share of the backlog that is kept ready.
const STOCK_SHARE: usize = 8;
const RESTOCK_INTERVAL: Duration = Duration::from_millis(20);

/// Lets `ring` hold seconds of a fast stream while something is behind, and keeps blocks ready until it closes.
pub(super) fn make_room(ring: &RingBuffer, info: &Info) {
    let wanted = (SECONDS * info.rate.unwrap_or(0.0) * info.format.stride_bytes() as f64) as u64;
    let allowed = memory_bytes().map_or(MOST_BYTES / 4, |memory| (memory / 8).min(MOST_BYTES));
    let (bytes, ring) = (wanted.min(allowed).min(usize::MAX as u64 / 8) as usize, ring.clone());
    if bytes <= ring.backlog() {
        return;
    }
    ring.allow_backlog(bytes);
    // New memory is slow to get, above all while a driver starts, and a socket's buffer lasts only milliseconds.
    thread::spawn(move || {
        while !ring.is_closed() {
            if !ring.restock(bytes / STOCK_SHARE / BLOCK_BYTES) {
                thread::sleep(RESTOCK_INTERVAL);
            }
        }
    });
}

#[cfg(target_os = "linux")]
fn memory_bytes() -> Option<u64> {
    Some(nix::sys::sysinfo::sysinfo().ok()?.ram_total())
}

#[cfg(not(target_os = "linux"))]
fn memory_bytes() -> Option<u64> {
    None
}
