//! When the next block of a source is due.

use std::time::{Duration, Instant};

use super::playback_rate;
use crate::source::{Kind, Source};

/// After a longer hold-up the clock is reset: the source is slowed, never rushed or dropped.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(500);
/// A piped file still plays, and a radio whose clock runs fast is never held back.
const PIPE_HEADROOM: f64 = 1.05;

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub blocks_per_second: f64,
    /// Otherwise the source is read as fast as it can be analysed.
    pub real_time: bool,
}

pub(super) struct Pacer {
    /// In samples a second. `None` never waits.
    speed: Option<f64>,
    due: Instant,
}

impl Pacer {
    pub fn new(source: &Source, pace: Pace) -> Self {
        let speed = match source.kind {
            Kind::Pipe => source.info.rate.map(|rate| rate * PIPE_HEADROOM),
            Kind::File | Kind::Generated => Some(playback_rate(&source.info)),
        };
        Self { speed: speed.filter(|_| pace.real_time), due: Instant::now() }
    }

    pub fn restart(&mut self) {
        self.due = Instant::now();
    }

    pub fn advance(&mut self, samples: usize) {
        let played = self.speed.map_or(0.0, |speed| samples as f64 / speed);
        let earliest = Instant::now().checked_sub(LONGEST_CATCH_UP).unwrap_or(self.due);
        self.due = self.due.max(earliest) + Duration::from_secs_f64(played);
    }

    pub fn time_until_due(&self) -> Duration {
        self.due.saturating_duration_since(Instant::now())
    }
}
