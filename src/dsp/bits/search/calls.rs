//! The calls in an FM receiver's sound. They are quieter than the hiss between them, so they stand over no floor.

use std::ops::Range;

use num_complex::Complex64;

use super::{EXCERPT, Region};
use crate::dsp::axis::Band;
use crate::dsp::bits::baseband::Baseband;
use crate::dsp::bits::edges::levels;
use crate::dsp::bits::eye::SURE;
use crate::dsp::bits::wave::{Sums, Wave};
use crate::dsp::bits::{Hints, Packet, Spectrogram};
use crate::dsp::fourier::mean;

/// The rows over which the hiss is averaged.
const SMOOTHING: f64 = 7.0;
const WHOLE: Band = Band { low: -0.5, high: 0.5 };

/// Each call, in every band in which it is worth reading.
pub(super) fn calls<E>(
    spectrogram: &Spectrogram,
    hints: &Hints,
    cut: &mut impl FnMut(&Region) -> Result<Baseband, E>,
) -> Result<Vec<Region>, E> {
    let time = |row: usize| row * spectrogram.hop() + spectrogram.bins / 4;
    let mut edge = |row: usize| {
        if row < 3 || row + 3 > spectrogram.rows() {
            return Ok(time(row));
        }
        let around = Region { samples: time(row - 3)..time(row + 3), band: WHOLE, noise: 0.0 };
        Ok(around.samples.start + change_of_hiss(&cut(&around)?.samples))
    };
    let mut regions = Vec::new();
    for rows in quieted(spectrogram).into_iter().filter(|rows| time(rows.end) > spectrogram.searched) {
        let samples = edge(rows.start)?..edge(rows.end)?;
        let bands = match hints.band.filter(|given| given.low > 0.0) {
            Some(given) => [Some(given), None],
            None => [tones(spectrogram, &rows), Some(WHOLE)],
        };
        regions.extend(bands.into_iter().flatten().map(|band| Region { samples: samples.clone(), band, noise: 0.0 }));
    }
    Ok(regions)
}

/// The sure packets of a call. Speech is known from an excerpt, and would be slow to read in full.
pub(super) fn read_call<E>(
    call: &Region,
    read: &mut impl FnMut(&Region) -> Result<Vec<Packet>, E>,
) -> Result<Vec<Packet>, E> {
    let length = (EXCERPT / call.band.width()) as usize;
    // The start may be all preamble.
    let start = call.samples.start + call.samples.len().saturating_sub(length) * 3 / 4;
    let excerpt = Region { samples: start..call.samples.end.min(start + length), ..*call };
    let is_sure = |packet: &Packet| packet.score() > SURE;
    if excerpt != *call && !read(&excerpt)?.iter().any(is_sure) {
        return Ok(Vec::new());
    }
    Ok(read(call)?.into_iter().filter(is_sure).collect())
}

/// The likeliest sample at which the hiss changes its level. A second difference keeps hiss, and drops tones.
fn change_of_hiss(samples: &[Complex64]) -> usize {
    let bends = Sums::new(samples.windows(3).map(|three| (three[0] - 2.0 * three[1] + three[2]).norm_sqr()));
    let count = bends.count();
    let cost = |part: Range<usize>| {
        let length = part.len() as f64;
        length * bends.mean(part.start as f64 + (length - 1.0) / 2.0, length).max(1e-20).ln()
    };
    let costs = (8..count.saturating_sub(8)).map(|at| (at + 1, cost(0..at) + cost(at..count)));
    costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(samples.len() / 2, |(at, _)| at)
}

/// The rows in which the hiss is far lower than at other times.
fn quieted(spectrogram: &Spectrogram) -> Vec<Range<usize>> {
    // A receiver passes only a part of a sound card's band.
    let usual = spectrogram.mean(0..spectrogram.rows());
    let least = usual.iter().copied().fold(0.0, f32::max) / 1e4;
    let passed = |row: usize| spectrogram.row(row).iter().zip(&usual).filter(|(_, usual)| **usual >= least);
    let level = |row: usize| mean(passed(row).map(|(&power, _)| f64::from(power.max(1e-20).ln())));
    let smooth =
        Wave { first: 0.0, step: 1.0, values: (0..spectrogram.rows()).map(level).collect() }.smoothed(SMOOTHING);
    let [quiet, loud] = levels(&smooth.values);
    let (mut stretches, mut row) = (Vec::new(), 0);
    for run in smooth.values.chunk_by(|a, b| (*a < quiet.midpoint(loud)) == (*b < quiet.midpoint(loud))) {
        if run[0] < quiet.midpoint(loud) && loud - quiet > 0.5 && run.len() as f64 > 2.0 * SMOOTHING {
            stretches.push(row..row + run.len());
        }
        row += run.len();
    }
    stretches
}

/// The band about the strongest frequency in `rows`, if it keeps clear of 0 Hz.
fn tones(spectrogram: &Spectrogram, rows: &Range<usize>) -> Option<Band> {
    // A receiver that is off tune has a steady level in the first two bins.
    let (mean, first) = (spectrogram.mean(rows.clone()), spectrogram.bins / 2 + 2);
    let peak = (first..spectrogram.bins).max_by(|&a, &b| mean[a].total_cmp(&mean[b]))?;
    let frequency = spectrogram.frequency(peak as f64);
    Some(Band { low: 0.2 * frequency, high: (2.6 * frequency).min(0.5) })
}
