//! Giving freed memory back to the system.

/// Workaround: drivers that run on the processor take their buffers from the heap. glibc keeps what
/// they free, in an arena for each thread, so a window that changes sizes would only ever grow.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes the allocator's own locks, and touches only memory that is free.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}
