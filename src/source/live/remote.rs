//! How a live source is doing, and tuning it from another thread.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Tuning;

#[derive(Clone, Debug, PartialEq)]
pub struct Radio {
    pub tuning: Tuning,
    /// In dB.
    pub gains: RangeInclusive<f64>,
    /// Some that it can do.
    pub rates: Vec<f64>,
    pub can_sample_directly: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Why nothing is arriving. It is being retried.
    pub fault: Option<String>,
    /// Why the last tuning could not be had.
    pub refusal: Option<String>,
    pub radio: Option<Radio>,
    /// Asked for, and not yet applied.
    pub wanted: Option<Tuning>,
}

#[derive(Clone, Default)]
pub struct Remote(Arc<Mutex<Status>>);

impl Remote {
    pub(super) fn state(&self) -> MutexGuard<'_, Status> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn status(&self) -> Status {
        self.state().clone()
    }

    /// Returns at once. Of several requests in a row, only the last is applied.
    pub fn tune(&self, tuning: Tuning) {
        self.state().wanted = Some(tuning);
    }
}
