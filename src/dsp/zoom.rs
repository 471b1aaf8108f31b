//! Moving a view along one axis, within its bounds.

use std::ops::Range;

use super::axis::{Band, FrequencyAxis};

/// Zooms `view` by `factor` around the point `about` of the way along it, then pans it by `shift` of its length. The
/// result stays inside `bounds`, and is no shorter than `least` if they allow.
pub fn moved(view: &Range<f64>, about: f64, factor: f64, shift: f64, least: f64, bounds: &Range<f64>) -> Range<f64> {
    let old = view.end - view.start;
    let length = (old * factor).max(least).min(bounds.end - bounds.start);
    let start = (view.start + about * (old - length) + shift * length).min(bounds.end - length).max(bounds.start);
    start..start + length
}

/// As `moved`, along a frequency axis of any scale. A band of `None` stands for all of `whole`.
pub fn moved_band(
    whole: &FrequencyAxis,
    band: Option<Band>,
    about: f64,
    factor: f64,
    shift: f64,
    least: f64,
) -> Option<Band> {
    let band = band.and_then(|band| band.overlap(whole.band)).unwrap_or(whole.band);
    let view = whole.fraction_of(band.low)..whole.fraction_of(band.high);
    let view =
        moved(&view, about, factor, shift, (view.end - view.start) * (least / band.width()).min(1.0), &(0.0..1.0));
    (view.end - view.start < 1.0 - 1e-9)
        .then(|| Band { low: whole.frequency_at(view.start), high: whole.frequency_at(view.end) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsp::axis::Scale;

    #[test]
    fn the_point_under_the_pointer_stays_until_a_bound_is_met() {
        let bounds = 0.0..100.0;
        assert_eq!(moved(&(20.0..60.0), 0.25, 0.5, 0.0, 1.0, &bounds), 25.0..45.0);
        assert_eq!(moved(&(20.0..60.0), 0.25, 0.001, 0.0, 4.0, &bounds), 29.0..33.0);
        assert_eq!(moved(&(20.0..60.0), 1.0, 2.0, 0.0, 1.0, &bounds), 0.0..80.0);
        assert_eq!(moved(&(20.0..60.0), 0.0, 1.0, 9.0, 1.0, &bounds), 60.0..100.0);
        assert_eq!(moved(&(20.0..60.0), 0.5, 9.0, 0.0, 500.0, &bounds), bounds);
    }

    #[test]
    fn a_log_axis_zooms_in_its_own_measure() {
        let whole = FrequencyAxis { band: Band { low: 10.0, high: 100_000.0 }, scale: Scale::Log };
        let band = moved_band(&whole, None, 0.5, 0.5, 0.0, 1.0).unwrap();
        assert!((band.low - 100.0).abs() < 1e-9 && (band.high - 10_000.0).abs() < 1e-7, "{band:?}");
        assert_eq!(moved_band(&whole, Some(band), 0.1, 3.0, 0.0, 1.0), None);
    }
}
