//! How far a long job has got, and asking it to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use anyhow::{Result, ensure};

#[derive(Debug, thiserror::Error)]
#[error("it was cancelled")]
struct Cancelled;

/// Clones share one state.
#[derive(Clone, Default)]
pub struct JobProgress(Arc<(AtomicU32, AtomicBool)>);

impl JobProgress {
    /// Fails once the job has been cancelled.
    pub fn reach(&self, done: u64, total: u64) -> Result<()> {
        self.0.0.store((100.0 * done as f64 / total.max(1) as f64) as u32, Ordering::Relaxed);
        ensure!(!self.is_cancelled(), Cancelled);
        Ok(())
    }

    /// Whether `error` is only that a job was cancelled.
    pub fn explains(error: &anyhow::Error) -> bool {
        error.is::<Cancelled>()
    }

    pub fn percent(&self) -> u32 {
        self.0.0.load(Ordering::Relaxed).min(100)
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.1.load(Ordering::Relaxed)
    }

    pub fn cancel(&self) {
        self.0.1.store(true, Ordering::Relaxed);
    }
}
