//! The true rate of FSK whose phase jumps, as it does between two oscillators that both keep running.
//!
//! If its tones are about the symbol rate apart, it looks like FSK with no jumps and a symbol for each beat of the tones.
//! Only the jumps tell the difference. Each makes a dip in the filtered amplitude, and they keep to the true grid.

use num_complex::Complex64;

use super::Packet;
use super::baseband::Spectrum;
use super::wave::{Sums, Wave};
use crate::dsp::fourier::{quantile, rotations};

/// The deepest dips must take this share of the power.
const LEAST_DIP: f64 = 0.7;
/// The line of the dips must have this many times the median power about it.
const LEAST_HEIGHT: f64 = 22.0;

/// The samples in a symbol, if the jumps show that `packet` has them wrong.
pub(super) fn true_period(samples: &[Complex64], packet: &Packet) -> Option<f64> {
    let period = packet.symbols.as_ref()?.period;
    if (packet.width * period - 2.0).abs() > 0.2 {
        return None;
    }
    let filtered = Sums::mixed(samples, packet.frequency).filtered(0.3 * period);
    if !has_two_lines(&filtered.part(packet.start..packet.end), period) {
        return None;
    }
    let powers = filtered.map(|value| value.norm_sqr());
    let usual = powers.smoothed(8.0 * period);
    let dips = powers.map_timed(|time, power| 1.0 - power / usual.at(time)).part(packet.start..packet.end);
    if quantile(dips.values.iter().copied(), 0.99) < LEAST_DIP {
        return None;
    }
    let spectrum = Spectrum::of(&dips.map(Complex64::from).values);
    let period_at = |bin: usize| dips.step / spectrum.frequency(bin as f64);
    let near = |period: f64, reach: f64| {
        (0..spectrum.powers.len()).filter(move |&bin| (period / period_at(bin)).ln().abs() < reach)
    };
    let top = near(period, 0.42).max_by(|&a, &b| spectrum.powers[a].total_cmp(&spectrum.powers[b]))?;
    let is_line =
        spectrum.powers[top] > LEAST_HEIGHT * quantile(near(period_at(top), 0.2).map(|bin| spectrum.powers[bin]), 0.5);
    let slip = (packet.end - packet.start) * (1.0 / period_at(top) - 1.0 / period).abs();
    Some(period_at(top)).filter(|_| is_line && slip > 0.7)
}

/// Whether each tone keeps its phase throughout, and they beat about once in a `period`.
fn has_two_lines(wave: &Wave<Complex64>, period: f64) -> bool {
    let (count, beat) = (wave.values.len() as f64, wave.step / period);
    let whole = count * wave.values.iter().map(Complex64::norm_sqr).sum::<f64>();
    let [low, high] = [-0.5, 0.5].map(|side| {
        let turned = wave.values.iter().zip(rotations(Complex64::ONE, -side * beat)).map(|(value, turn)| value * turn);
        Spectrum::of(&turned.collect::<Vec<_>>()).peak(0.25 * beat).1
    });
    // A tone that is on for half the time has a quarter of the power in its line.
    low.min(high) > 0.06 * whole
}
