//! Finding the stretch in which a level is steady.

use std::ops::Range;

/// The share of its amplitude by which a steady tone may stray to either side. It is half a decibel.
const TOLERANCE: f64 = 0.06;
/// Noise may add this many of its deviations to that.
const DEVIATIONS: f64 = 4.5;
/// Each level that is tried is this share of the last, down to a hundredth of the highest.
const STEP: f64 = 0.97;
const LEVELS: i32 = 150;

pub(super) struct SteadyRun {
    pub places: Range<usize>,
    /// The sum of its squares.
    pub energy: f64,
}

/// The run of `amplitudes` that stays near one level and holds the most energy. `deviation` is the standard deviation
/// of their noise. Returns `None` if no amplitude is ten times that.
pub(super) fn steadiest_run(amplitudes: &[f64], deviation: f64) -> Option<SteadyRun> {
    let highest = amplitudes.iter().copied().fold(0.0, f64::max);
    // Most levels of a steady tone have no amplitude near them.
    let lowest = amplitudes.iter().copied().fold(highest, f64::min) * STEP;
    let levels =
        (0..LEVELS).map(|step| highest * STEP.powi(step)).take_while(|&level| level > lowest.max(10.0 * deviation));
    let best_at = |level: f64| {
        runs(amplitudes.iter().map(|amplitude| (amplitude - level).abs() <= TOLERANCE * level + DEVIATIONS * deviation))
            .into_iter()
            .map(|places| SteadyRun {
                energy: amplitudes[places.clone()].iter().map(|value| value * value).sum(),
                places,
            })
    };
    levels.flat_map(best_at).max_by(|a, b| a.energy.total_cmp(&b.energy))
}

/// The index range of each unbroken run of `true`.
pub(super) fn runs(flags: impl Iterator<Item = bool>) -> Vec<Range<usize>> {
    let mut found = Vec::<Range<usize>>::new();
    for (place, _) in flags.enumerate().filter(|(_, is_set)| *is_set) {
        match found.last_mut().filter(|last| last.end == place) {
            Some(last) => last.end += 1,
            None => found.push(place..place + 1),
        }
    }
    found
}
