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
    pub front_end: FrontEnd,
}

/// What there is to choose from, on the channel in use. The default offers no choice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FrontEnd {
    pub channels: usize,
    pub antennas: Vec<&'static str>,
    /// The one that the radio starts with.
    pub usual_antenna: &'static str,
    pub stages: Vec<Stage>,
    /// Some that its filter has, in hertz.
    pub bandwidths: Vec<f64>,
}

/// One amplifier, in dB.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub name: &'static str,
    pub gain: f64,
    pub range: RangeInclusive<f64>,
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
