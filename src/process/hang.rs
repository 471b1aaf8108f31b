//! When a child that has not answered counts as hung.

use std::time::Duration;

/// A busy child may work for this many times the limit.
const BUSY_FACTOR: u32 = 10;
/// Below this share of one core, a process is only polling. A compiler on a crowded machine gets more.
const BUSY_SHARE: f64 = 0.03;

#[derive(Clone, Copy)]
pub enum TimeLimit {
    Fixed(Duration),
    /// Past this limit a child is killed only once it is idle, as a driver may compile for minutes in any call.
    /// A driver that spins looks the same as one that compiles, so it meets a limit `BUSY_FACTOR` times as long.
    UnlessBusy(Duration),
}

pub(super) struct HangDetector {
    limit: TimeLimit,
    /// Long enough for the system's coarse clock, and to pass over a pause for the disk.
    window: Duration,
    /// The elapsed time and the processor time at the start of this window.
    sample: Option<(Duration, Option<Duration>)>,
    /// Time in which the child ran. Waiting for a core on a crowded machine is not held against it.
    worked: Duration,
}

impl From<TimeLimit> for HangDetector {
    fn from(limit: TimeLimit) -> Self {
        let (TimeLimit::Fixed(time) | TimeLimit::UnlessBusy(time)) = limit;
        let window = (time / 4).clamp(Duration::from_secs(1), Duration::from_secs(5));
        Self { limit, window, sample: None, worked: time.saturating_sub(window) }
    }
}

impl HangDetector {
    /// Once it is time to give up, says how the driver hung. `processor_time` is asked only near and past the limit.
    pub fn verdict(&mut self, elapsed: Duration, processor_time: impl FnOnce() -> Option<Duration>) -> Option<String> {
        let limit = match self.limit {
            TimeLimit::Fixed(limit) => {
                return (elapsed >= limit).then(|| format!("hung for {} s", limit.as_secs_f64()));
            }
            TimeLimit::UnlessBusy(limit) => limit,
        };
        let next_sample = self.sample.map_or(limit.saturating_sub(self.window), |(last, _)| last + self.window);
        if elapsed < next_sample {
            return None;
        }
        let used = processor_time();
        let (since, used_before) = self.sample.replace((elapsed, used))?;
        let seconds = elapsed.as_secs();
        let Some((used, used_before)) = used.zip(used_before) else {
            return Some(format!("hung, and was killed after {seconds} s"));
        };
        let (work, window) = (used.saturating_sub(used_before), elapsed - since);
        if work < window.mul_f64(BUSY_SHARE) {
            return Some(format!("hung with the processor idle, and was killed after {seconds} s"));
        }
        self.worked += work.min(window);
        (self.worked >= limit.saturating_mul(BUSY_FACTOR)).then(|| {
            format!("hung with the processor busy, in an endless loop or compile, and was killed after {seconds} s")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With a limit of 30 s. `used` gives the processor's seconds by each second.
    fn verdict(used: impl Fn(f64) -> Option<f64>) -> String {
        let mut detector = HangDetector::from(TimeLimit::UnlessBusy(Duration::from_secs(30)));
        let at = |second: u32| {
            detector.verdict(Duration::from_secs(second.into()), || used(second.into()).map(Duration::from_secs_f64))
        };
        (0..1000).find_map(at).unwrap()
    }

    #[test]
    fn only_a_busy_child_gets_more_time_and_not_for_ever() {
        let idle = |seconds| format!("hung with the processor idle, and was killed after {seconds} s");
        assert_eq!(verdict(|now| Some(now.min(20.0))), idle(30));
        assert_eq!(verdict(|now| Some(now * 0.01)), idle(30), "polling is not work");
        assert_eq!(verdict(|now| Some(now.min(100.0) * 0.1)), idle(105), "a compile on a crowded machine, then a hang");
        for (cores, ending) in [(1.0, "after 300 s"), (8.0, "after 300 s"), (0.5, "after 575 s")] {
            let spinning = verdict(|now| Some(now * cores));
            assert!(spinning.contains("busy") && spinning.ends_with(ending), "{spinning}");
        }
        assert_eq!(verdict(|_| None), "hung, and was killed after 30 s");
    }
}
