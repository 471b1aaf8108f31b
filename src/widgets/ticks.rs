//! Round numbers to mark on an axis.

use crate::dsp::axis::{FrequencyAxis, Scale};

/// The smallest of 1, 2 or 5 times a power of ten that is at least `least`.
pub fn round_step(least: f64) -> f64 {
    let decade = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * decade).find(|&step| step >= least).unwrap_or(10.0 * decade)
}

/// Like `round_step`, in the seconds, minutes and hours of a clock.
pub fn clock_step(least: f64) -> f64 {
    let steps = [10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0, 1800.0, 3600.0, 7200.0, 10800.0, 21600.0, 43200.0];
    if least <= 5.0 {
        return round_step(least);
    }
    steps.into_iter().find(|&step| step >= least).unwrap_or_else(|| round_step(least / 86400.0).max(1.0) * 86400.0)
}

/// The multiples of `step` from `low` to `high`.
pub fn multiples(low: f64, high: f64, step: f64) -> Vec<f64> {
    // The cap guards against a step lost in the rounding of a huge offset.
    ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64)
        .take(1000)
        .map(|index| index as f64 * step)
        .collect()
}

/// Frequencies at least `gap` of the axis apart, and the finest step between them.
pub fn frequency_ticks(axis: &FrequencyAxis, gap: f64) -> (Vec<f64>, f64) {
    let band = axis.band;
    if axis.scale == Scale::Linear || band.high < 4.0 * band.low {
        let step = round_step(band.high - axis.frequency_at(1.0 - gap));
        return (multiples(band.low, band.high, step), step);
    }
    let decades = band.low.max(band.high * 1e-9).log10().floor() as i32..=band.high.log10().floor() as i32;
    let mut ticks: Vec<f64> = Vec::new();
    for factor in [1.0, 2.0, 5.0, 3.0, 7.0] {
        for tick in decades.clone().rev().map(|decade| factor * 10_f64.powi(decade)) {
            let clear = ticks.iter().all(|&other| (axis.fraction_of(other) - axis.fraction_of(tick)).abs() >= gap);
            if clear && (band.low..=band.high).contains(&tick) {
                ticks.push(tick);
            }
        }
    }
    ticks.sort_by(f64::total_cmp);
    let finest = ticks.first().copied().unwrap_or(band.high);
    (ticks, finest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::axis::Band;

    #[test]
    fn steps_are_round() {
        assert_eq!([0.7, 1.0, 13.0, 260.0].map(round_step), [1.0, 1.0, 20.0, 500.0]);
        assert_eq!([0.3, 11.0, 100.0, 2000.0].map(clock_step), [0.5, 15.0, 120.0, 3600.0]);
        assert_eq!(multiples(-15.0, 20.0, 10.0), [-10.0, 0.0, 10.0, 20.0]);
    }

    #[test]
    fn a_log_axis_marks_decades_first() {
        let axis = FrequencyAxis { band: Band { low: 10.0, high: 20e3 }, scale: Scale::Log };
        assert_eq!(frequency_ticks(&axis, 0.2).0, [10.0, 100.0, 1e3, 1e4]);
        assert!(frequency_ticks(&axis, 0.05).0.contains(&500.0));
    }
}
