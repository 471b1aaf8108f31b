//! The sound card, as something that may be missing, fail and come back. The receivers go on without it.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::audio::{Pacing, Speaker};

const RETRY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct OptionalSpeaker {
    speaker: Option<Speaker>,
    /// Why there is none, and when that was found.
    fault: Option<(String, Instant)>,
    /// Those of speakers that have been closed.
    past_dropouts: u64,
}

impl OptionalSpeaker {
    /// Gets ready for `rate` frames a second, unless that has failed a moment ago.
    pub fn open(&mut self, rate: f64) {
        if self.speaker.is_none() && self.fault.as_ref().is_none_or(|(_, time)| time.elapsed() >= RETRY) {
            match Speaker::open() {
                Ok(speaker) => (self.speaker, self.fault) = (Some(speaker), None),
                Err(error) => self.fault = Some((error.to_string(), Instant::now())),
            }
        }
        self.with(|speaker| speaker.set_rate(rate));
    }

    /// Plays what is queued, and lets go of the card.
    pub fn close(&mut self) {
        self.with(Speaker::drain);
        self.let_go();
    }

    fn let_go(&mut self) {
        self.past_dropouts += self.speaker.take().map_or(0, |speaker| speaker.dropouts());
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Speaker) -> Result<T>) -> Option<T> {
        let outcome = work(self.speaker.as_mut()?);
        if let Err(error) = &outcome {
            self.fault = Some((error.to_string(), Instant::now()));
            self.let_go();
        }
        outcome.ok()
    }

    pub fn set_spare_cushion(&mut self, seconds: f64) {
        self.with(|speaker| speaker.set_spare_cushion(seconds));
    }

    pub fn play(&mut self, frames: &[[f32; 2]], pacing: Pacing) {
        self.with(|speaker| speaker.play(frames, pacing));
    }

    pub fn end_stretch(&mut self) {
        self.with(Speaker::end_stretch);
    }

    /// The seconds of sound that the card has yet to take, if there is a card.
    pub fn waiting(&mut self) -> Option<f64> {
        self.with(|speaker| speaker.waiting())
    }

    pub fn fault(&self) -> Option<&str> {
        self.fault.as_ref().map(|(fault, _)| fault.as_str())
    }

    pub fn dropouts(&self) -> u64 {
        self.past_dropouts + self.speaker.as_ref().map_or(0, Speaker::dropouts)
    }
}
