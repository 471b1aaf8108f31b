//! The rate, the centre and the time of a stream whose sender states them as it goes.

use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::formats::recording::Stated;
use crate::formats::vita::Description;
use crate::source::InputOptions;

pub(super) struct StatedFacts {
    /// The first of each that the sender stated, and what the user has given in their place.
    first: Description,
    given: Description,
    latest: Option<Description>,
    /// Samples that have come since the first that `latest` describes.
    passed: u64,
}

impl StatedFacts {
    pub fn new(stated: &Stated, options: &InputOptions) -> Self {
        let first = Description { rate: stated.rate, center: stated.center, time: None };
        Self {
            first,
            given: Description { rate: options.rate, center: options.center, time: None },
            latest: None,
            passed: 0,
        }
    }

    pub fn adopt(&mut self, description: &Description) {
        self.first.rate = self.first.rate.or(description.rate);
        self.first.center = self.first.center.or(description.center);
        (self.latest, self.passed) = (Some(*description), 0);
    }

    pub fn pass(&mut self, samples: u64) {
        self.passed += samples;
    }

    /// The centre and the rate. As in a file, an option replaces the first value, and later ones move with it.
    pub fn tuning(&self) -> Option<(Option<f64>, Option<f64>)> {
        let Self { first, given, .. } = self;
        let latest = self.latest?;
        let shift = latest.center.zip(first.center).map_or(0.0, |(latest, first)| latest - first);
        let ratio = latest.rate.zip(first.rate).map_or(1.0, |(latest, first)| latest / first);
        Some((
            given.center.map(|center| center + shift).or(latest.center),
            given.rate.map(|rate| rate * ratio).or(latest.rate),
        ))
    }

    /// When the next sample was taken, by the sender's clock.
    pub fn time(&self) -> Option<DateTime> {
        let latest = self.latest?;
        let seconds = if self.passed == 0 { 0.0 } else { self.passed as f64 / latest.rate.or(self.given.rate)? };
        latest.time?.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
    }
}
