//! The third-order products of two tones.
//!
//! The longest frame lifts them furthest out of the noise. Shorter ones follow tones that drift or are keyed, and weigh
//! the samples more evenly, which makes a weak product more exact.

use super::frames::Framer;
use super::lines::{FLOOR_REACHES, SPUR, noise_floor};
use super::{CLEAN_WINDOW, Excerpt, Figure, Line, Spectrum, ToneShape};
use crate::dsp::audio::Weighting;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::{mean, quantile};
use crate::dsp::level::decibels;

/// The second tone is at most this many decibels under the first.
pub const WEAKEST_SECOND_TONE: f64 = 25.0;
/// Both tones have at least this many times the power of any other line.
const OVER_OTHERS: f64 = 4.0;
const SHORTEST_FRAME: usize = 256;
const MOST_FRAMES: usize = 64;
/// The deviation that noise gives a product, in decibels: one that needs no better, the most for a figure, and the most
/// for a rough value in its place.
const NEGLIGIBLE_DEVIATION: f64 = 0.03;
const MOST_DEVIATION: f64 = 0.15;
const ROUGH_DEVIATION: f64 = 1.5;

/// Two tones in one frame, the lower first, and the product beside each.
struct TwoTones {
    spacing: f64,
    tones: [f64; 2],
    products: [Product; 2],
}

#[derive(Clone, Copy)]
struct Product {
    /// Less the noise under it.
    power: f64,
    /// The noise in the resolution bandwidth.
    noise: f64,
    /// It falls on DC or on a tone, which it cannot be told from.
    is_hidden: bool,
}

impl Product {
    /// In decibels. Noise beats with a product, so this falls only as the root of their ratio.
    fn deviation(&self) -> f64 {
        4.34 * (2.0 * self.noise / self.power.max(f64::MIN_POSITIVE)).sqrt()
    }

    /// The product must be relative to the tone.
    fn figure(self) -> Figure<f64> {
        const NOISE: &str = "too near the noise to measure. More samples may do";
        if self.deviation() > ROUGH_DEVIATION {
            let bound = decibels(4.0 * self.noise * (4.34 / ROUGH_DEVIATION).powi(2)).ceil();
            Err(format!("the third-order products are under {bound} dB, {NOISE}"))
        } else if self.is_hidden {
            Err("a third-order product falls on DC or on a tone, or the tones are too close for so few samples".into())
        } else if self.deviation() > MOST_DEVIATION {
            Err(format!("the larger third-order product is about {} dB, {NOISE}", decibels(self.power).round()))
        } else {
            Ok(decibels(self.power))
        }
    }
}

impl Excerpt<'_> {
    /// The larger third-order product over the stronger tone, in decibels. `None` unless there are two tones.
    pub fn intermodulation(&self) -> Option<Figure<f64>> {
        let count = self.samples.len();
        let lengths = std::iter::successors(Some(count), |length| Some(length / 4).filter(|&at| at >= SHORTEST_FRAME));
        let mut best: Option<Product> = None;
        for length in lengths.take_while(|&length| length >= super::SHORTEST_TONE) {
            let framer = Framer::new(CLEAN_WINDOW, length);
            let (bins, shape) =
                (Bins { fft_size: framer.size, ..self.bins }, ToneShape::new(CLEAN_WINDOW, length, framer.size));
            let (mut found, mut has_two_peaks) = (Vec::new(), false);
            let starts: Vec<_> = framer.starts(count, MOST_FRAMES).collect();
            for &start in &starts {
                let powers = framer.powers(&self.samples[start..], bins.complex);
                let spectrum =
                    Spectrum { bins, whole: None, shape: &shape, powers: &powers, weighting: Weighting::None };
                let Some(lines) = spectrum.two_peaks(self.band) else { continue };
                has_two_peaks = true;
                found.extend(spectrum.two_tones(self.band, &lines));
            }
            // Frames that overlap share some of their noise. This is the window's correlation with the next one.
            let shared = starts.get(1).map_or(0.0, |&hop| (-20.0 * (hop as f64 / length as f64).powi(2)).exp());
            let product = larger_product(found, if length == count { 1 } else { 2 })
                .map(|product| Product { noise: product.noise * (1.0 + 2.0 * shared), ..product });
            let is_clear = |product: &Product| !product.is_hidden && product.deviation() <= 2.0 * MOST_DEVIATION;
            let is_better = |product: &Product| {
                best.is_none_or(|best| is_clear(product) && (!is_clear(&best) || product.noise < best.noise))
            };
            best = product.filter(is_better).or(best);
            if !has_two_peaks || best.is_some_and(|best| is_clear(&best) && best.deviation() < NEGLIGIBLE_DEVIATION) {
                break;
            }
        }
        best.map(Product::figure)
    }
}

/// Averages the frames that are like most, and have no splatter from a tone's start or end. The result is relative to
/// the stronger tone, and has the noise that is left if the frames are independent.
fn larger_product(mut frames: Vec<TwoTones>, fewest: usize) -> Option<Product> {
    let mut keep_near = |value: fn(&TwoTones) -> f64, share: f64, [least, most]: [f64; 2]| {
        let usual = quantile(frames.iter().map(value), share);
        frames.retain(|frame| (least * usual..=most * usual).contains(&value(frame)));
    };
    keep_near(|frame| frame.spacing, 0.5, [0.8, 1.25]);
    keep_near(|frame| frame.tones[0], 0.5, [0.8, 1.25]);
    keep_near(|frame| frame.tones[1], 0.5, [0.8, 1.25]);
    keep_near(|frame| frame.products[0].noise + frame.products[1].noise, 0.25, [0.0, 3.0]);
    if frames.len() < fewest {
        return None;
    }
    let [lower, upper] = [0, 1].map(|side| Product {
        power: mean(frames.iter().map(|frame| frame.products[side].power)),
        noise: mean(frames.iter().map(|frame| frame.products[side].noise)),
        is_hidden: frames.iter().any(|frame| frame.products[side].is_hidden),
    });
    let tone = [0, 1].map(|side| mean(frames.iter().map(|frame| frame.tones[side]))).into_iter().fold(0.0, f64::max);
    let rank = |product: Product| product.power * if product.is_hidden { 0.96 } else { 1.0 };
    let larger = if rank(lower) > rank(upper) { lower } else { upper };
    Some(Product { power: larger.power / tone, noise: larger.noise / (tone * frames.len() as f64), ..larger })
}

impl Spectrum<'_> {
    /// Whether a few narrow lines hold most of the band's power.
    pub fn is_mostly_lines(&self, band: Band) -> bool {
        let dc = self.dc_bins();
        let powers = || self.bins_in(band).filter(|bin| !dc.contains(bin)).map(|bin| self.powers[bin]);
        let least = SPUR * quantile(powers().step_by(self.bins_in(band).len() / 4096 + 1), 0.9);
        powers().filter(|&power| power > least).sum::<f64>() > 0.5 * powers().sum::<f64>()
    }

    fn highest_beside(&self, band: Band, lines: &[&Line]) -> Option<Line> {
        let mut is_free = vec![true; self.powers.len()];
        is_free[self.dc_bins()].fill(false);
        lines.iter().flat_map(|line| line.lobe.clone()).for_each(|at| is_free[self.fold(at)] = false);
        self.highest(self.bins_in(band).filter(|&bin| is_free[bin])).map(|(top, peak)| self.line_at(top, peak))
    }

    /// The two highest peaks, unless the first is a tone that has only noise, spurs or a harmonic beside it.
    fn two_peaks(&self, band: Band) -> Option<[Line; 2]> {
        let first = self.highest_line(band)?;
        let second = self.highest_beside(band, &[&first])?;
        let is_harmonic = |number: u8| {
            let frequency = self.bins.center + f64::from(number) * (first.peak.frequency - self.bins.center);
            let bin = self.fold(self.position_of(frequency).round() as i64);
            (self.bins.frequency(bin) - second.peak.frequency).abs() <= 2.0 * self.bins.spacing()
        };
        let under = decibels(first.peak.power / second.peak.power);
        let is_alone = first.is_tone && (under > WEAKEST_SECOND_TONE || (under > 3.0 && (2..=6).any(is_harmonic)));
        let floor = quantile(self.bins_in(band).step_by(self.powers.len() / 4096 + 1).map(|bin| self.powers[bin]), 0.5);
        (!is_alone && second.peak.power > 2.0 * SPUR * floor).then_some([first, second])
    }

    fn two_tones(&self, band: Band, [first, second]: &[Line; 2]) -> Option<TwoTones> {
        let is_pair = first.is_tone
            && second.is_tone
            && self
                .highest_beside(band, &[first, second])
                .is_none_or(|third| OVER_OTHERS * third.peak.power < second.peak.power);
        let mut tones = is_pair.then(|| [first, second].map(|line| self.position_of(line.peak.frequency)))?;
        tones.sort_by(f64::total_cmp);
        let (spacing, reach) = (tones[1] - tones[0], self.shape.reach() as i64);
        // These bins hold all but a ten-thousandth of a line.
        let core = (0.6 * reach as f64).ceil() as i64;
        let around = |position: f64, by: i64| (-by..=by).map(move |step| self.fold(position.round() as i64 + step));
        let sum_at = |position: f64| around(position, core).map(|bin| self.powers[bin]).sum::<f64>();
        let taken: Vec<_> = [tones[0], tones[1], self.position_of(self.bins.center)]
            .into_iter()
            .flat_map(|position| around(position, reach - 1))
            .collect();
        let product = |position: f64| {
            let own: Vec<_> = around(position, reach).collect();
            let beside =
                around(position, FLOOR_REACHES * reach).filter(|bin| !taken.contains(bin) && !own.contains(bin));
            let floor = noise_floor(beside.map(|bin| self.powers[bin]).collect()).unwrap_or(0.0);
            let is_mirrored = around(position, core).any(|bin| self.is_edge(bin));
            Product {
                power: sum_at(position) - floor * (2 * core + 1) as f64,
                noise: floor * self.shape.noise_bins,
                is_hidden: is_mirrored || around(position, core).any(|bin| taken.contains(&bin)),
            }
        };
        Some(TwoTones {
            spacing,
            tones: tones.map(sum_at),
            products: [tones[0] - spacing, tones[1] + spacing].map(product),
        })
    }
}
