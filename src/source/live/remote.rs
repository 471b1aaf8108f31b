//! How a live source is doing, and tuning it from another thread.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::source::InputOptions;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub center: f64,
    pub rate: f64,
    /// In dB. `None` is automatic.
    pub gain: Option<f64>,
    pub ppm: f64,
    pub bias_tee: bool,
}

impl Tuning {
    /// By default, the FM band, where any antenna finds something.
    pub(super) fn asked_by(options: &InputOptions) -> Self {
        Self {
            center: options.center.unwrap_or(100e6),
            rate: options.rate.unwrap_or(2.048e6),
            gain: options.gain,
            ppm: options.ppm,
            bias_tee: options.bias_tee,
        }
    }
}

/// The correction and the bias tee stay as the radio has them until the user first asks. From then
/// on each new link must set them, as they may have been changed while there was none. Clones share this.
#[derive(Clone, Default)]
pub(super) struct Extras(Arc<[AtomicBool; 2]>);

impl Extras {
    /// Whether each of the two must be sent, on a link that was last given `applied`.
    pub fn to_send(&self, applied: Option<&Tuning>, wanted: &Tuning) -> [bool; 2] {
        let is_asked = [wanted.ppm != 0.0, wanted.bias_tee];
        let ever = [0, 1].map(|index| self.0[index].fetch_or(is_asked[index], Ordering::Relaxed) || is_asked[index]);
        applied.map_or(ever, |old| [old.ppm != wanted.ppm, old.bias_tee != wanted.bias_tee])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Radio {
    pub tuning: Tuning,
    /// In dB.
    pub gains: RangeInclusive<f64>,
    /// Some that it can do.
    pub rates: Vec<f64>,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bias_tee_that_was_switched_off_between_links_is_switched_off_on_the_next() {
        let (extras, off) = (Extras::default(), Tuning::asked_by(&InputOptions::default()));
        let on = Tuning { bias_tee: true, ..off };
        assert_eq!(extras.to_send(None, &off), [false, false]);
        assert_eq!(extras.to_send(Some(&off), &on), [false, true]);
        assert_eq!(extras.to_send(Some(&on), &on), [false, false]);
        assert_eq!(extras.clone().to_send(None, &off), [false, true]);
    }
}
