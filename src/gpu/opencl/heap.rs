//! Workaround: drivers that run on the processor take their buffers from the heap. glibc keeps what
//! they free, in an arena for each thread, so a window that changes sizes would only ever grow.

use std::time::{Duration, Instant};

use super::{Device, DeviceKind};

/// Drivers free their buffers some time after they are told to, so there is no one moment for it.
const INTERVAL: Duration = Duration::from_secs(3);

pub struct HeapTrimmer {
    due: Option<Instant>,
}

impl HeapTrimmer {
    /// A trim leaves the free end of each thread's arena, which glibc lets grow to 64 MiB. This bounds those.
    pub fn start() -> Self {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            use nix::libc::{M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, mallopt};
            /// Larger blocks go back to the system as they are freed. What a frame needs is smaller.
            const LARGEST_IN_AN_ARENA: i32 = 4 << 20;
            // SAFETY: it sets two of the allocator's limits, which glibc itself moves while threads run.
            unsafe {
                mallopt(M_MMAP_THRESHOLD, LARGEST_IN_AN_ARENA);
                mallopt(M_TRIM_THRESHOLD, LARGEST_IN_AN_ARENA);
            }
        }
        Self { due: None }
    }

    /// Now and then, gives free memory back to the system. A GPU's buffers are not on the heap.
    pub fn tend(&mut self, device: &Device) {
        let started = Instant::now();
        if device.kind == DeviceKind::Cpu && started >= *self.due.get_or_insert(started + INTERVAL) {
            #[cfg(all(target_os = "linux", target_env = "gnu"))]
            // SAFETY: it takes the allocator's own locks, and touches only memory that is free.
            unsafe {
                nix::libc::malloc_trim(0);
            }
            // Wherever it is slow, it takes no more than a hundredth of the time.
            self.due = Some(Instant::now() + INTERVAL.max(100 * started.elapsed()));
        }
    }
}
