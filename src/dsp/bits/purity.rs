//! How much a signal does besides what a reading's bits say. Each of its samples has at most the power `noise`.

use num_complex::Complex64;

use super::baseband::Spectrum;
use super::wave::Sums;
use super::{Modulation, PAUSE, Packet, Symbols};
use crate::dsp::fourier::{mean, quantile};

/// The share of the carrier's power that may be left while it is off.
pub(super) const MOST_LEAK: f64 = 0.015;

/// Each is beyond what the noise explains, and the powers are shares of the carrier's.
#[derive(Debug)]
pub(super) struct Impurity {
    /// The power in OOK's gaps.
    pub leak: f64,
    /// The power at other frequencies than the carrier's, within a symbol.
    pub ripple: f64,
    /// The power of the carrier's changes in amplitude from one symbol to the next.
    pub scatter: f64,
    /// The usual change in frequency from the start of one pulse to that of the next, in symbol rates. A transmitter
    /// may chirp or drift, but starts each pulse much as it did the last.
    pub hop: f64,
}

impl Impurity {
    pub fn of(packet: &Packet, symbols: &Symbols, samples: &[Complex64], noise: f64) -> Self {
        let (period, is_ook) = (symbols.period, symbols.modulation == Modulation::Ook);
        // The floor is too high where a signal is nearly always on.
        let floor = pauses(packet, period, samples).map(|pause| 2.0 * power(pause)).fold(1.3 * noise, f64::min);
        let (mut gaps, mut ripples, mut sizes, mut starts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (&time, soft)) in symbols.instants.iter().zip(&symbols.soft).enumerate() {
            let about = |reach: f64| {
                let reach = (reach * period).max(0.5);
                during(samples, time + 1.0 - reach, time + 1.0 + reach)
            };
            if is_ook && soft.re <= 0.0 {
                gaps.push(power(about(0.15)));
                continue;
            }
            let tone = tones(packet, period)[usize::from(soft.re > 0.0)];
            let frequency = if is_ook { Spectrum::of(about(0.4)).peak(0.5).0 } else { tone };
            let size = Sums::mixed(about(0.2), frequency).mean(0.0, f64::INFINITY).norm();
            ripples.push(power(about(0.2)) - size * size);
            sizes.push(size);
            starts.extend((is_ook && (index == 0 || !symbols.bits[index - 1])).then_some(frequency * period));
        }
        // The symbols of shaped PSK are even only after a matched filter.
        let steps = sizes.windows(2).filter(|_| !symbols.modulation.is_psk()).map(|pair| pair[1] - pair[0]);
        Self {
            leak: (mean(gaps) - floor) / packet.power,
            ripple: (mean(ripples) - floor) / packet.power,
            scatter: (mean(steps.map(|step| step * step / 2.0)) - 2.0 * floor / period) / packet.power,
            hop: quantile(starts.windows(2).map(|pair| (pair[1] - pair[0]).abs()), 0.6),
        }
    }
}

/// Whether there is silence on each side of `packet`, as there is not about a few cycles of a voice or one note of a tune.
pub(super) fn has_pauses(packet: &Packet, period: f64, samples: &[Complex64], noise: f64) -> bool {
    pauses(packet, period, samples).all(|pause| {
        // This holds even where the floor is too high.
        let is_off = |&tone: &f64| power(&Sums::mixed(pause, tone).filtered(period).values) < packet.power / 8.0;
        power(pause) < 1.3 * noise + MOST_LEAK * packet.power && tones(packet, period).iter().all(is_off)
    })
}

/// Whether the pulses of `packet` are dips of a carrier that was taken from `original` to leave `samples`.
pub(super) fn is_inverted(packet: &Packet, samples: &[Complex64], original: &[Complex64]) -> bool {
    packet.symbols.iter().filter(|symbols| symbols.modulation == Modulation::Ook).any(|symbols| {
        let (mut left, mut taken, reach) = (0.0, 0.0, (0.3 * symbols.period).max(0.5));
        for time in symbols.high_middles() {
            let [cleaned, whole] =
                [samples, original].map(|samples| during(samples, time + 1.0 - reach, time + 1.0 + reach));
            left += power(whole);
            taken += mean(whole.iter().zip(cleaned).map(|(whole, cleaned)| (whole - cleaned).norm_sqr()));
        }
        left < taken / 3.0
    })
}

/// Whether the power is gone for a quarter of a symbol now and then.
pub(super) fn has_gaps(packet: &Packet, samples: &[Complex64]) -> bool {
    let own = during(samples, packet.start, packet.end);
    let quarter = packet.symbols.as_ref().map_or(1, |symbols| (symbols.period / 4.0).ceil() as usize);
    quantile(own.chunks_exact(quarter).map(power), 0.05) < 0.25 * power(own)
}

/// The samples before and after `packet`, unless they start or end with it.
fn pauses<'a>(packet: &Packet, period: f64, samples: &'a [Complex64]) -> impl Iterator<Item = &'a [Complex64]> {
    let starts = [packet.start - (PAUSE - 1.0) * period, packet.end + period];
    let pauses = starts.map(|start| during(samples, start, start + (PAUSE - 2.0) * period));
    pauses.into_iter().filter(move |pause| pause.len() as f64 > period)
}

pub(super) fn during(samples: &[Complex64], start: f64, end: f64) -> &[Complex64] {
    let index = |time: f64| (time as usize).min(samples.len());
    &samples[index(start)..index(end)]
}

pub(super) fn power(samples: &[Complex64]) -> f64 {
    mean(samples.iter().map(Complex64::norm_sqr))
}

/// FSK's two tones. Both are the carrier of any other kind.
pub(super) fn tones(packet: &Packet, period: f64) -> [f64; 2] {
    [-0.5, 0.5].map(|side| packet.frequency + side * (packet.width - 1.0 / period))
}
