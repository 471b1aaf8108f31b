//! An FM radio's emphasis, which tilts its sound by 6 dB an octave. One tone of a modem is then louder, and passes for OOK.

use num_complex::Complex64;

use super::eye::SURE;
use super::{Modulation, Packet};
use crate::dsp::fourier::transform;

/// `samples` with each of the two tilts undone, if a modem may have given one of the `packets`. `center` is the sound's
/// frequency at the samples' 0 Hz.
pub(super) fn untilted(samples: &[Complex64], center: f64, packets: &[Packet]) -> Vec<Vec<Complex64>> {
    // Tones that differ so much in level are about an octave apart, so a symbol has only a few cycles.
    let is_loud_tone = |packet: &&Packet| {
        packet.symbols.as_ref().is_some_and(|symbols| {
            let cycles = (packet.frequency + center) * symbols.period;
            symbols.modulation == Modulation::Ook && symbols.score > SURE && (0.4..4.0).contains(&cycles)
        })
    };
    let Some(tone) = packets.iter().filter(is_loud_tone).max_by(|a, b| a.score().total_cmp(&b.score())) else {
        return Vec::new();
    };
    let size = samples.len().next_power_of_two();
    let spectrum = transform(samples.iter().copied(), size);
    let tilted = |exponent: i32| {
        let bins = spectrum.iter().enumerate().map(|(bin, value)| {
            let frequency = (bin as f64 / size as f64 + 0.5).fract() - 0.5;
            let ratio = (frequency + center) / (tone.frequency + center);
            value.conj() * ratio.clamp(1.0 / 3.0, 3.0).powi(exponent) / size as f64
        });
        transform(bins, size).iter().take(samples.len()).map(Complex64::conj).collect()
    };
    [-1, 1].map(tilted).into()
}
