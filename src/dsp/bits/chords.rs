//! Tells data from a few steady tones. Their beats slice into bits that look random, but they can be foretold.

use num_complex::{Complex32, Complex64};

use super::wave::Sums;
use super::{Packet, Symbols};
use crate::dsp::fourier::quantile;

/// The predictor looks back this many symbols, and is fitted to blocks of the second number, as notes change.
const ORDER: usize = 10;
const BLOCK: usize = 64;
const MOST_BLOCKS: usize = 64;

/// Whether the signal, or what was detected of it, is far easier to foretell than its bits. Data is a surprise in each.
pub(super) fn is_chord(packet: &Packet, symbols: &Symbols, samples: &[Complex64]) -> bool {
    let (count, period) = (symbols.soft.len(), symbols.period);
    // Wide FSK's tones would cancel within a symbol, so one of them is taken.
    let sums = Sums::mixed(samples, packet.frequency + (packet.width - 1.0 / period) / 2.0);
    let length = count.min(BLOCK);
    let shares = (0..=count - length).step_by((BLOCK / 2).max(count / MOST_BLOCKS)).filter_map(|first| {
        let block = || first..first + length;
        let level = |index: usize| f64::from(symbols.soft[index].re);
        let bits = surprise(block().map(|index| level(index).signum().into()));
        // FSK may come to the same phase at one point of every symbol.
        let signal = [-0.12, 0.12].map(|part| {
            surprise(block().map(|index| sums.mean(symbols.instants[index] + part * period, 0.4 * period)))
        });
        let detected = surprise(block().map(|index| level(index).into()));
        (bits > 0.02).then(|| (detected / bits, signal[0].max(signal[1]) / bits))
    });
    let (detected, signal): (Vec<_>, Vec<_>) = shares.unzip();
    length >= 3 * ORDER && !signal.is_empty() && (quantile(detected, 0.6) < 0.5 || quantile(signal, 0.6) < 0.2)
}

/// Whether the bits themselves are mostly easy to foretell.
pub(super) fn is_foretold(symbols: &Symbols) -> bool {
    let of = |block: &[Complex32]| surprise(block.iter().map(|soft| f64::from(soft.re.signum()).into()));
    quantile(symbols.soft.windows(BLOCK.min(symbols.soft.len())).step_by(BLOCK / 2).map(of), 0.6) < 0.4
}

/// The share of the power of `values` that a linear predictor leaves, by Burg's method.
fn surprise(values: impl Iterator<Item = Complex64>) -> f64 {
    let mut errors: Vec<_> = values.map(|value| (value, value)).collect();
    let mut share = 1.0;
    for _ in 0..ORDER {
        let pairs = || errors.windows(2).map(|pair| (pair[1].0, pair[0].1));
        let power: f64 = pairs().map(|(ahead, behind)| ahead.norm_sqr() + behind.norm_sqr()).sum();
        let turn = 2.0 * pairs().map(|(ahead, behind)| ahead * behind.conj()).sum::<Complex64>() / (power + 1e-300);
        errors = pairs().map(|(ahead, behind)| (ahead - turn * behind, behind - turn.conj() * ahead)).collect();
        share *= 1.0 - turn.norm_sqr();
    }
    share
}
