//! The power in the bands on each side of a channel, over the channel's own.

use std::ops::Range;

use anyhow::Result;

use super::MeasureOptions;
use super::search::ToneSearch;
use super::survey::Survey;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::level::decibels;
use crate::dsp::measure::{Distribution, Energies, Figure, Piece};
use crate::spectrum::FFT_SIZES;

/// A stretch fades in and out over this many samples, times the band's width in cycles a sample.
/// It is at most the second number's share of the stretch. The longer fades are for a signal close to the band's edge.
const FADES_BY_WIDTH: [(f64, f64); 3] = [(64.0, 0.25), (192.0, 0.4), (576.0, 0.5)];
/// A stretch shorter than this, in the same measure, spreads the channel over its neighbours.
const SHORTEST_BY_WIDTH: f64 = 40.0;
/// The shares of a side's power that may be leakage: before longer frames are tried, and at all.
const MOST_LEAKAGE: [f64; 2] = [0.01, 0.1];
/// With this much leakage a signal reaches a band's edge, so samples past the ends would ring into the band.
const LEAKAGE_AT_EDGE: f64 = 5e-4;
/// The most of a side's energy that the predictions may then hold. They add in amplitude, and so count several times.
const MOST_DOUBT: f64 = 0.02;
/// A prediction's error before an end is at most this many times that beyond it.
const MOST_IMBALANCE: f64 = 3.0;
/// The predictions past the ends may hold this share of a side's energy. It is 0.13 dB.
const MOST_PREDICTED: f64 = 0.03;

/// The energy of a channel and its neighbours. An abrupt end would spread the channel over them, so each stretch is
/// extended by prediction. Where that is not exact enough it fades in and out, which takes the same from all three.
pub(super) struct AdjacentEnergies {
    /// For each band, the energy of the samples and that of the predictions.
    extended: [[f64; 2]; 3],
    faded: [Energies; 3],
}

pub(super) struct AdjacentPowers {
    bands: Vec<Band>,
    powers: Vec<f64>,
    /// For each band, the energy that is predicted past the ends, as a share of its own.
    predicted: [f64; 3],
    /// In bins no finer than the samples resolve.
    spectrum: Distribution,
}

/// The channel, and the bands below and above it.
fn bands(band: Band, spacing: f64) -> [Band; 3] {
    [0.0, -spacing, spacing].map(|by| band.shifted(by))
}

impl AdjacentEnergies {
    pub fn new(bins: Bins, band: Band, options: &MeasureOptions) -> Option<Self> {
        let bands = bands(band, options.adjacent?);
        let faded = FADES_BY_WIDTH.map(|_| Energies::new(bins, bands.to_vec(), options.weighting, options.remove_dc));
        Some(Self { extended: [[0.0; 2]; 3], faded })
    }

    pub fn add_frames(&mut self, frames: &Distribution) {
        self.faded.iter_mut().for_each(|energies| energies.add_frames(frames));
        self.extended.iter_mut().zip(&self.faded[0].bands).for_each(|(sums, &band)| sums[0] += frames.sum_in(band));
    }

    /// `length` is that of the piece's whole stretch.
    pub fn add_piece(&mut self, piece: Piece<'_>, length: u64) {
        let (bins, band) = (self.faded[0].bins, self.faded[0].bands[0]);
        let width = band.width() / bins.rate;
        if length as f64 * width < SHORTEST_BY_WIDTH {
            return;
        }
        for (sums, [inside, beyond]) in self.extended.iter_mut().zip(self.faded[0].up_to_ends(piece)) {
            *sums = [sums[0] + inside, sums[1] + beyond];
        }
        for (energies, (by_width, most)) in self.faded.iter_mut().zip(FADES_BY_WIDTH) {
            let fade = ((by_width / width).min(length as f64 * most) as usize).min(bins.fft_size / 2);
            energies.add_piece(Piece { fades: piece.fades.map(|own| if own == 0 { fade } else { own }), ..piece });
        }
    }

    pub fn into_powers(self, samples: u64, longest: u64) -> AdjacentPowers {
        let (bands, bins) = (self.faded[0].bands.clone(), self.faded[0].bins);
        let [(short, _), (longer, _), (long, fine)] = self.faded.map(|energies| energies.into_powers(samples));
        // A longer fade weighs the samples less evenly, so it is taken only while it removes more than chance would.
        let gain = 1.03 + (samples as f64 * bands[0].width() / bins.rate).powf(-0.5);
        let power = |side: usize| {
            let [first, second, third] = [&short, &longer, &long].map(|of| of[side] * short[0] / of[0]);
            let faded = match (first > gain * second, second > gain * third) {
                (false, _) => first,
                (true, false) => second,
                (true, true) => third,
            };
            let ([inside, beyond], own) = (self.extended[side], self.extended[0][0]);
            // A fade can hide a burst's splatter, so it only chooses within what the predictions leave open.
            let [least, most] = [inside - MOST_IMBALANCE * beyond, inside].map(|energy| energy * short[0] / own);
            if beyond <= MOST_PREDICTED * inside { most } else { faded.max(least).min(most) }
        };
        let predicted = self.extended.map(|[inside, beyond]| beyond / inside);
        let fft_size = (1 << longest.max(16).ilog2()).min(bins.fft_size);
        let mut spectrum = Distribution::empty(Bins { fft_size, ..bins });
        spectrum.add(&fine);
        AdjacentPowers { powers: vec![short[0], power(1), power(2)], predicted, bands, spectrum }
    }
}

impl AdjacentPowers {
    /// As a trace has them.
    pub fn of_trace(spectrum: Distribution, band: Band, spacing: f64) -> Self {
        let bands = bands(band, spacing).to_vec();
        Self { powers: bands.iter().map(|&band| spectrum.sum_in(band)).collect(), predicted: [0.0; 3], bands, spectrum }
    }

    fn is_inside(&self, side: usize, span: Band) -> bool {
        let slack = 1e-4 * self.bands[side].width();
        self.bands[side].low >= span.low - slack && self.bands[side].high <= span.high + slack
    }

    fn leaks(&self, side: usize, share: f64) -> bool {
        [0, side].iter().any(|&at| self.spectrum.edge_leakage(self.bands[at]) > share * self.powers[at])
    }

    /// The lower and the upper ratio, in decibels.
    pub fn ratios(&self) -> [Figure<f64>; 2] {
        [(1, "lower"), (2, "upper")].map(|(side, name)| {
            let fault = if !self.is_inside(side, self.spectrum.bins.span()) {
                "it reaches outside the signal"
            } else if self.powers[0] <= 0.0 {
                "the channel is silent, or too narrow for so few samples"
            } else if self
                .leaks(side, if self.predicted[side] > MOST_DOUBT { LEAKAGE_AT_EDGE } else { MOST_LEAKAGE[1] })
            {
                "a strong signal lies nearer to a band's edge than these samples resolve"
            } else {
                return Ok(decibels(self.powers[side] / self.powers[0]));
            };
            Err(format!("the {name} adjacent band has no ratio, as {fault}"))
        })
    }
}

/// The ratios of `survey`, or of one with longer frames if its window leaks. `kept` are its samples, if they can be
/// read again.
pub(super) fn adjacent_ratios(
    search: &ToneSearch<'_>,
    survey: &mut Survey,
    kept: Option<Range<u64>>,
) -> Result<Option<[Figure<f64>; 2]>> {
    let (mut found, mut size) = (survey.adjacent.take(), survey.spectrum.bins.fft_size);
    while let Some((powers, kept)) = found.as_ref().zip(kept.clone()) {
        let leaks =
            |side: usize| powers.is_inside(side, powers.spectrum.bins.span()) && powers.leaks(side, MOST_LEAKAGE[0]);
        if !(leaks(1) || leaks(2)) || size as u64 >= survey.longest.min(*FFT_SIZES.end() as u64) {
            break;
        }
        size = Survey::size_for(16.0 * size as f64);
        let ToneSearch { compute, band, options, progress, .. } = *search;
        found = Survey::of(compute, &mut search.open(kept)?, size, vec![band], options, progress)?.adjacent;
    }
    Ok(found.map(|powers| powers.ratios()))
}
