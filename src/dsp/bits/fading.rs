//! Follows a carrier whose level changes within a packet.

use std::ops::Range;

use num_complex::Complex64;

use super::wave::{Sums, Wave};

/// The level is the mean over this many lengths of the filter that is tried.
const LEVEL_LENGTHS: f64 = 16.0;
/// A power that changes by less than this ratio is left as it is, since following it would add noise.
const LEAST_FADE: f64 = 2.5;

/// The gain at each time that evens out `powers` during `times`, and keeps their mean. Outside them it holds, so that
/// noise stays faint. `None` if they hardly fade.
pub(super) fn evening_gain(powers: &Wave<f64>, times: &Range<f64>, scale: f64) -> Option<impl Fn(f64) -> f64 + use<>> {
    let Wave { first, step, values } = powers.part(times.clone());
    let (count, sums) = (values.len() as f64, Sums::new(values.into_iter()));
    let (length, mean) = ((LEVEL_LENGTHS * scale / step).min(count / 8.0), sums.mean(count / 2.0, 2.0 * count));
    let power = move |place: f64| sums.mean(place.min(count - length / 2.0).max(length / 2.0) - 0.5, length);
    let places = (2.0 * count / length) as usize;
    let each = || (0..=places).map(|place| power(place as f64 * length / 2.0));
    let fades = each().fold(0.0, f64::max) > LEAST_FADE * each().fold(f64::MAX, f64::min);
    fades.then_some(move |time: f64| (mean / (power((time - first) / step) + 1e-6 * mean)).sqrt())
}

/// `wave` at an even level during `times`.
pub(super) fn unfaded(wave: Wave<Complex64>, times: &Range<f64>, scale: f64) -> Wave<Complex64> {
    match evening_gain(&wave.map(|value| value.norm_sqr()), times, scale) {
        Some(gain) => wave.map_timed(|time, value| value * gain(time)),
        None => wave,
    }
}

/// For each of `powers`, the level of the carrier that it may belong to: `usual`, or less where that has faded. It
/// follows in about `lag` values while `is_on(power, level)`, so a carrier that stops does not take the level with it.
pub(super) fn faded_levels(powers: &[f64], usual: f64, lag: f64, is_on: impl Fn(f64, f64) -> bool) -> Vec<f64> {
    let mut levels = vec![usual; powers.len()];
    for order in [&mut (0..powers.len()) as &mut dyn Iterator<Item = usize>, &mut (0..powers.len()).rev()] {
        let (mut level, mut off) = (usual, 0.0);
        for index in order {
            off = if is_on(powers[index], level) { 0.0 } else { off + 1.0 };
            if off == 0.0 {
                level += (powers[index].min(usual) - level) / lag;
            } else if off > lag {
                level = usual;
            }
            levels[index] = levels[index].min(level);
        }
    }
    levels
}

/// The highest of `wave` within one to two times `reach` of each time.
pub(super) fn nearby_peaks(wave: &Wave<f64>, reach: f64) -> Wave<f64> {
    let size = (reach / wave.step).ceil() as usize;
    let blocks: Vec<_> = wave.values.chunks(size).map(|block| block.iter().copied().fold(0.0, f64::max)).collect();
    let near = |block: usize| &blocks[block.saturating_sub(1)..(block + 2).min(blocks.len())];
    let values = (0..blocks.len()).map(|block| near(block).iter().copied().fold(0.0, f64::max));
    let step = size as f64 * wave.step;
    Wave { first: wave.first + step / 2.0, step, values: values.collect() }
}
