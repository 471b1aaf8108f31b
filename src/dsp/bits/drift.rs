//! Takes a steady drift out of the carrier of PSK, so that what is left is slow enough to follow.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::Complex64;

use super::Modulation;
use super::baseband::Spectrum;
use super::psk::{phases, stripped};
use super::wave::Sums;

/// The carrier is cut down to this many points, on which each drift is tried.
const POINTS: f64 = 256.0;
/// A drift must raise the carrier's line by this ratio of powers.
const LEAST_GAIN: f64 = 1.5;

/// `samples` with their carrier held at the frequency that it has in the middle of `times`, or `None` if it stays there
/// anyway. The signal is about `width` wide, and its middle is at `center`.
pub(super) fn undrifted(
    samples: &[Complex64],
    times: &Range<f64>,
    (center, width): (f64, f64),
    modulation: Modulation,
) -> Option<Vec<Complex64>> {
    let filtered = Sums::mixed(samples, center).filtered(0.6 / width).part(times.clone());
    let line = filtered.map(|value| stripped(value, modulation)).values;
    let length = (line.len() as f64 / POINTS).max(1.0);
    let points =
        Sums::mixed(&line, Spectrum::of(&line).peak(0.6 * width * filtered.step).0).filtered_every(length, length);
    // `sweep` is how far the line moves over the packet, in cycles a packet.
    let turn = |sweep: f64, part: f64| Complex64::cis(-PI * sweep * (part - 0.5).powi(2));
    let height = |sweep: f64| {
        let turned = points.map_timed(|time, point| point * turn(sweep, time / line.len() as f64));
        Spectrum::of(&turned.values).peak(0.5).1
    };
    let duration = times.end - times.start;
    let most = (0.08 * phases(modulation) * width * duration).min(POINTS / 2.0) as i32 / 2;
    let tries = (-most..=most).map(|step| f64::from(2 * step)).map(|sweep| (height(sweep), sweep));
    let (_, sweep) = tries.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > LEAST_GAIN * height(0.0))?;
    let turns = (0..).map(|index| turn(sweep / phases(modulation), (f64::from(index) - times.start) / duration));
    Some(samples.iter().zip(turns).map(|(sample, turn)| sample * turn).collect())
}
