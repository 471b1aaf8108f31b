//! The line that a spectrum must cross to set off the trigger.

use super::axis::{Band, Bins};

/// Straight segments between points of (hertz, dBFS), in rising frequency. Nothing is tested beyond its ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mask {
    pub points: Vec<(f64, f64)>,
}

impl Mask {
    /// A flat mask over `band`, or without one over every frequency.
    pub fn level(level: f64, band: Option<Band>) -> Self {
        let Band { low, high } = band.unwrap_or(Band { low: -1e300, high: 1e300 });
        Self { points: vec![(low, level), (high, level)] }
    }

    /// Adds a segment, which replaces whatever lay between its ends.
    pub fn draw(&mut self, from: (f64, f64), to: (f64, f64)) {
        let swept = Band { low: from.0.min(to.0), high: from.0.max(to.0) };
        self.points.retain(|point| !swept.contains(point.0));
        self.points.extend([to].into_iter().chain((from.0 != to.0).then_some(from)));
        self.points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }

    pub fn level_at(&self, frequency: f64) -> Option<f64> {
        let next = self.points.partition_point(|point| point.0 < frequency);
        let after = *self.points.get(next)?;
        let Some(&before) = self.points[..next].last() else { return (after.0 == frequency).then_some(after.1) };
        Some(before.1 + (after.1 - before.1) * ((frequency - before.0) / (after.0 - before.0)))
    }

    /// The power that each bin must exceed.
    pub fn thresholds(&self, bins: &Bins) -> impl Iterator<Item = f32> {
        let power = |level: f64| 10_f64.powf(level / 10.0) as f32;
        (0..bins.count()).map(move |bin| self.level_at(bins.frequency(bin)).map_or(f32::INFINITY, power))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stroke_replaces_what_it_passes_over() {
        let mut mask = Mask::default();
        mask.draw((10.0, -20.0), (20.0, -40.0));
        mask.draw((20.0, -40.0), (30.0, -40.0));
        assert_eq!(
            [9.0, 10.0, 15.0, 30.0, 31.0].map(|at| mask.level_at(at)),
            [None, Some(-20.0), Some(-30.0), Some(-40.0), None]
        );
        mask.draw((25.0, 0.0), (15.0, 0.0));
        assert_eq!(mask.points, [(10.0, -20.0), (15.0, 0.0), (25.0, 0.0), (30.0, -40.0)]);
        assert_eq!(Mask::level(-3.0, None).level_at(6e9), Some(-3.0));
    }
}
