//! Follows a carrier that is still on its way to its frequency, as a cheap transmitter's is when it starts.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex64;

use super::Packet;
use super::edges::Polyline;
use crate::dsp::fourier::rotations;

/// Tones that are closer, in symbol rates, stay within their filters as they settle.
const LEAST_INDEX: f64 = 3.0;
/// The most that the carrier moves in a symbol, as a share of the spread. A bare carrier between the tones is twice as far.
const MOST_MOVE: f64 = 0.25;
/// The offsets that are tried on each side of the last symbol's.
const MOST_STEPS: f64 = 32.0;
/// A symbol with less than this share of the packet's power is noise.
const LEAST_POWER: f64 = 0.3;

/// `samples` with the tones of FSK moved back to where `packet` has them, and the times for which they last. `None` if
/// they do not go on beyond the packet.
pub(super) fn steadied(samples: &[Complex64], packet: &Packet) -> Option<(Vec<Complex64>, Range<f64>)> {
    let period = packet.symbols.as_ref()?.period;
    let spread = Some(packet.width - 1.0 / period).filter(|spread| spread * period > LEAST_INDEX)?;
    let step = (0.1 / period).max(MOST_MOVE * spread / MOST_STEPS);
    let steps = (MOST_MOVE * spread / step) as i32;
    let follow = |last: &mut f64, middle: f64| {
        let index = |time: f64| (time.round() as usize).min(samples.len());
        let symbol = &samples[index(middle - period / 2.0)..index(middle + period / 2.0)];
        let power = |tone: f64| {
            let turned = symbol.iter().zip(rotations(Complex64::ONE, -packet.frequency - tone));
            (turned.map(|(sample, turn)| sample * turn).sum::<Complex64>() / period).norm_sqr()
        };
        let offsets = (-steps..=steps).map(|count| *last + f64::from(count) * step);
        let powers = offsets.map(|offset| (power(offset - spread / 2.0).max(power(offset + spread / 2.0)), offset));
        *last = powers.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > LEAST_POWER * packet.power)?.1;
        Some((middle, *last))
    };
    // The packet's own outer symbols are a little off already.
    let inner = ((packet.end - packet.start) / period / 3.0).min(16.0).floor();
    let sides = [(packet.start, -period), (packet.end, period)].map(|(edge, outwards)| {
        follow(&mut 0.0, edge + outwards / 2.0)?;
        let middles = (0..).map(|count| edge + (f64::from(count) + 0.5 - inner) * outwards);
        Some([(edge - inner * outwards, 0.0)].into_iter().chain(middles.scan(0.0, follow)).collect::<Vec<_>>())
    });
    let [before, after] = sides.map(Option::unwrap_or_default);
    let points: Vec<_> = before.into_iter().rev().chain(after).collect();
    let times = packet.start.min(points.first()?.0 - period / 2.0)..packet.end.max(points.last()?.0 + period / 2.0);
    let (mut offsets, mut phase) = (Polyline::new(points), 0.0);
    let turned = samples.iter().enumerate().map(|(index, sample)| {
        phase -= TAU * offsets.at(index as f64);
        sample * Complex64::cis(phase)
    });
    Some((turned.collect(), times))
}
