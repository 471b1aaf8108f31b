//! Telling steady tones that beat slowly from one tone that fades, drifts or is keyed.

use num_complex::Complex64;

use crate::dsp::fourier::{parabolic_offset, rotations, transform};
use crate::dsp::window::Window;

/// Windows of falling width, each with the faintest neighbouring tone that its leakage lets it measure.
const WINDOWS: [(Window, f64); 2] = [(Window::Kaiser(12.0), 1e-7), (Window::Kaiser(7.0), 1e-3)];
/// With this many cycles of a beat or more, `CLEAN_WINDOW` already resolves the tones.
const MOST_CYCLES: f64 = 7.5;
const PADDING: usize = 16;

/// The window with the least leakage that resolves `envelope`, if that is two or three close steady tones and nothing
/// else. `noise` is the power that noise adds to each of its values.
pub(super) fn resolving_window(envelope: &[Complex64], noise: f64) -> Option<Window> {
    WINDOWS
        .into_iter()
        .find(|&(window, faintest)| resolves(envelope, noise, window, faintest))
        .map(|(window, _)| window)
}

fn resolves(envelope: &[Complex64], noise: f64, window: Window, faintest: f64) -> bool {
    let (weights, size) = (window.values(envelope.len()), PADDING * envelope.len().next_power_of_two());
    let gain: f64 = weights.iter().sum();
    let windowed: Vec<_> = envelope.iter().zip(weights).map(|(value, weight)| value * weight / gain).collect();
    let spectrum = transform(windowed.iter().copied(), size);
    let power = |bin: i64| spectrum[bin.rem_euclid(size as i64) as usize].norm_sqr();
    let reach = (MOST_CYCLES * size as f64 / envelope.len() as f64) as i64;
    let Some(top) = (-reach..=reach).max_by(|&a, &b| power(a).total_cmp(&power(b))) else { return false };
    let neighbour = |side: i64| {
        let at = |distance: i64| power(top + side * distance);
        let valley = (1..reach).find(|&distance| at(distance + 1) > at(distance))?;
        let peak = (valley..=reach).max_by(|&a, &b| at(a).total_cmp(&at(b))).filter(|&peak| peak < reach)?;
        (at(peak) > (faintest * at(0)).max(10.0 * at(valley)).max(4.0 * noise)).then_some(top + side * peak)
    };
    let neighbours: Vec<_> = [-1, 1].into_iter().filter_map(neighbour).collect();
    let Some(strongest) = neighbours.iter().map(|&bin| power(bin)).reduce(f64::max) else { return false };

    // A burst has sidelobes too, but subtracting a few steady tones from it leaves a large residue.
    let mut rest = envelope.to_vec();
    for bin in neighbours.into_iter().chain([top]) {
        let frequency = (bin as f64 + parabolic_offset([bin - 1, bin, bin + 1].map(power))) / size as f64;
        let amplitude = windowed.iter().zip(rotations(Complex64::ONE, -frequency)).map(|(a, b)| a * b).sum();
        rest.iter_mut().zip(rotations(amplitude, frequency)).for_each(|(value, tone)| *value -= tone);
    }
    rest.iter().map(Complex64::norm_sqr).sum::<f64>() / (rest.len() as f64) < 0.05 * strongest + 2.0 * noise
}
