//! Tells keying from a carrier that is modulated by tones, which slices into clean symbols too.

use num_complex::Complex64;

use super::edges::find_edges;
use super::eye::SURE;
use super::grid::{runs, shortest};
use super::wave::{Sums, Wave};
use super::{Modulation, Packet, Symbols, fsk, ook};
use crate::dsp::fourier::{mean, quantile};

/// An edge is measured this share of a run to each side. A sine has 0.45 of its swing there.
const EDGE_REACH: f64 = 0.15;
const LEAST_STEEPNESS: f64 = 0.72;
/// Fewer edges say too little of how their steepness varies.
const FEWEST_EDGES: usize = 16;

/// Whether `packet` glides between its levels as a tone does.
pub(super) fn glides(packet: &Packet, symbols: &Symbols, samples: &[Complex64]) -> bool {
    let Some(wave) = detected(packet, samples, EDGE_REACH * symbols.period) else { return true };
    let sliced = symbols.trace.map(|value| f64::from(value.re));
    let (mut near, mut far) = (0.0, 0.0);
    for edges in find_edges(&sliced).windows(3) {
        let (time, sign) = (edges[1].time, if edges[1].is_rising { 1.0 } else { -1.0 });
        let (before, after) = (time - edges[0].time, edges[2].time - time);
        let swing = |share: f64| sign * (wave.at(time + share * after) - wave.at(time - share * before));
        (near, far) = (near + swing(EDGE_REACH), far + swing(0.5));
    }
    far <= 0.0 || near < LEAST_STEEPNESS * far
}

/// Whether the edges of `packet` are the less steep the longer its runs, as those of a tone are when its pitch changes.
/// Keying takes the same time over each edge.
pub(super) fn has_notes(packet: &Packet, samples: &[Complex64]) -> bool {
    let Some(symbols) = &packet.symbols else { return false };
    let edges = find_edges(&symbols.trace.map(|value| f64::from(value.re)));
    let reach = 0.2 * shortest(runs(&edges).map(|run| run.length));
    // A pulse that chirps leaves a narrow filter slowly, and the more slowly the longer it is.
    let amplitudes = || Sums::new(samples.iter().map(|sample| sample.norm_sqr().sqrt())).filtered(reach);
    let wave =
        if symbols.modulation == Modulation::Ook { Some(amplitudes()) } else { detected(packet, samples, reach) };
    let Some(wave) = wave else { return false };
    // Rising edges may overshoot, so each direction is fitted about its own means.
    let (mut xx, mut xy, mut yy) = (0.0, 0.0, 0.0);
    for is_rising in [false, true] {
        let alike = edges.windows(3).filter(|three| three[1].is_rising == is_rising);
        let step = |time: f64| wave.at(time + reach) - wave.at(time - reach);
        let points: Vec<_> = alike.map(|three| ((three[2].time - three[0].time).ln(), step(three[1].time))).collect();
        let (length, swing) = (mean(points.iter().map(|point| point.0)), mean(points.iter().map(|point| point.1)));
        for (x, y) in points.iter().map(|point| (point.0 - length, point.1 / swing - 1.0)) {
            (xx, xy, yy) = (xx + x * x, xy + x * y, yy + y * y);
        }
    }
    // A sine has a slope of -1.
    let (slope, variance) = (xy / xx, (yy - xy * xy / xx) / (edges.len() as f64 - 5.0) / xx);
    edges.len() >= FEWEST_EDGES && slope < -0.5 && slope < -4.5 * variance.sqrt()
}

/// The amplitude of OOK or the frequency of FSK, averaged over no more than `scale`.
fn detected(packet: &Packet, samples: &[Complex64], scale: f64) -> Option<Wave<f64>> {
    let sums = Sums::mixed(samples, packet.frequency);
    match packet.modulation()? {
        Modulation::Ook => Some(ook::envelope(&sums, scale)),
        Modulation::Fsk => Some(fsk::discriminate(&sums, scale.min(0.5 / packet.width))),
        Modulation::Bpsk | Modulation::Qpsk => None,
    }
}

/// Whether the pulses of `packet` are only a slight turn of the carrier that was taken from `original` to leave
/// `samples`. They then keep a right angle to it.
pub(super) fn is_phase_code(packet: &Packet, samples: &[Complex64], original: &[Complex64]) -> bool {
    let times = packet.start as usize..(packet.end as usize).min(samples.len());
    let (mut product, mut own, mut taken) = (Complex64::ZERO, 0.0, 0.0);
    for (left, whole) in samples[times.clone()].iter().zip(&original[times]) {
        let carrier = whole - left;
        (product, own, taken) = (product + left * carrier.conj(), own + left.norm_sqr(), taken + carrier.norm_sqr());
    }
    packet.modulation() == Some(Modulation::Ook)
        && taken > 2.0 * own
        && product.im.powi(2) > (4.0 * product.re.powi(2)).max(0.05 * own * taken)
}

/// Whether `packet` is a carrier that speech takes out of the filter now and then. It is on for long stretches, and its
/// dips keep badly to the grid.
pub(super) fn is_speech(packet: &Packet) -> bool {
    const LONG: usize = 24;
    packet.symbols.iter().filter(|symbols| symbols.modulation == Modulation::Ook).any(|symbols| {
        let runs = || symbols.bits.chunk_by(|a, b| a == b);
        let held = || runs().filter(|run| run[0] && run.len() > LONG);
        let share = held().map(<[_]>::len).sum::<usize>() as f64 / symbols.bits.len() as f64;
        share > 0.25 && held().count() > 1 && symbols.score < 2.8 * runs().count() as f64
            || share > 0.8 && symbols.score < SURE
    })
}

/// Whether the power stays while `packet` is off. FM that swings through a filter makes pulses too.
pub(super) fn is_swing(packet: &Packet, samples: &[Complex64]) -> bool {
    packet.symbols.iter().filter(|symbols| symbols.modulation == Modulation::Ook).any(|symbols| {
        let powers = Sums::new(samples.iter().map(Complex64::norm_sqr));
        let [off, on] = [false, true].map(|level| {
            let instants = symbols.instants.iter().zip(&symbols.bits).filter(|(_, bit)| **bit == level);
            quantile(instants.map(|(&time, _)| powers.mean(time, 0.6 * symbols.period)), 0.5)
        });
        on - off < 0.45 * packet.power
    })
}
