//! How fast a count is rising.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub const WINDOW: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Meter {
    readings: VecDeque<(Instant, u64)>,
}

impl Meter {
    pub fn record(&mut self, count: u64) {
        let now = Instant::now();
        self.readings.push_back((now, count));
        while self.readings.len() > 2 && now - self.readings[0].0 > WINDOW {
            self.readings.pop_front();
        }
    }

    pub fn clear(&mut self) {
        self.readings.clear();
    }

    /// Over the last two seconds. A count that has not been recorded in that time reads 0.
    pub fn per_second(&self) -> f64 {
        match (self.readings.iter().find(|(time, _)| time.elapsed() <= WINDOW), self.readings.back()) {
            (Some((start, first)), Some((end, last))) if end > start => {
                last.saturating_sub(*first) as f64 / (*end - *start).as_secs_f64()
            }
            _ => 0.0,
        }
    }

    /// Whether it has watched for long enough to be believed.
    pub fn has_settled(&self) -> bool {
        self.readings.front().is_some_and(|(start, _)| start.elapsed() > WINDOW * 3 / 4)
    }
}
