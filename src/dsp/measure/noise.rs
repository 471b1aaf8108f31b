//! The density of the noise between signals, in time as well as in frequency.

use std::ops::Range;

use num_complex::Complex32;

use super::frames::{CORRELATED_BINS, Framer, noise_reach, widened};
use super::lines::SPUR;
use super::plateau::{Averaged, Floor};
use super::{CLEAN_WINDOW, Distribution, Figure};
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::{mean, quantile};
use crate::dsp::spans::Centers;

/// This many equal samples in a row are digital silence.
const SILENT_RUN: usize = 64;
/// Short frames fit between bursts, and long ones between lines. These are the bins that each gives the band.
const BINS_IN_BAND: [f64; 4] = [64.0, 256.0, 4096.0, 65536.0];
/// A bin's median over this many frames shows when a signal visits it.
const FEWEST_FOR_MEDIAN: usize = 24;
/// The frames, and the bins, that a passing signal spoils on each side.
const SPOILED: [usize; 2] = [2, 4];
/// A floor is uncertain by at most this share, which is 0.15 dB.
const MOST_ERROR: f64 = 0.035;
/// A level is no floor if other frames find this share of it at the same frequencies.
const UNDERCUT: f64 = 0.5;

/// The power in one hertz of `band`. `pieces` are unbroken parts of a signal, of whose `bins` the size is ignored.
/// `of_all` is the spectrum of all of it, which is the more exact if the pieces hold too little of a narrow band.
pub fn noise_density(pieces: &[Vec<Complex32>], bins: Bins, band: Band, of_all: Option<&Averaged>) -> Figure<f64> {
    let sounding: Vec<_> = pieces.iter().flat_map(|piece| without_silence(piece)).collect();
    let has_silence = sounding.iter().map(|part| part.len()).sum::<usize>() < pieces.iter().map(Vec::len).sum();
    let longest = sounding.iter().map(|part| part.len()).max().unwrap_or(0);
    if has_silence && longest == 0 {
        return Err("there is no noise floor: the samples are digital silence".into());
    }
    let size = |(wanted, most): (f64, usize)| {
        Some(1 << ((wanted * bins.rate / band.width()) as usize).min(most).checked_ilog2()?).filter(|&size| size >= 16)
    };
    let mut sizes: Vec<_> =
        BINS_IN_BAND.into_iter().zip([longest / 16, longest / 8, longest / 4, longest]).filter_map(size).collect();
    sizes.dedup();
    let of_size = |fft_size: usize| Spectrogram::new(&sounding, Bins { fft_size, ..bins }, band).quietest();
    let spectra: Vec<_> = sizes.into_iter().map(of_size).collect();
    let with_floor = |spectrum| Some((spectrum, Averaged::floor(spectrum, band)?));
    let mut floors: Vec<_> = spectra.iter().filter_map(with_floor).collect();
    // The mean of everything may hold a little silence that the pieces missed, or some bursts.
    let of_all = of_all.filter(|_| !has_silence).and_then(with_floor);
    floors.extend(of_all.map(|(all, floor)| (all, Floor { error: floor.error.hypot(0.02), ..floor })));
    // Long frames spread a burst, or its splatter, over time. That can fill a stop band and pass for a floor.
    floors.retain(|(own, floor)| spectra.iter().all(|other| !undercuts(other, own.powers.bins, floor)));
    let mut floors: Vec<_> = floors.into_iter().map(|(_, floor)| floor).collect();

    // Signals can only raise an estimate, so the most exact one stands unless another is clearly lower.
    floors.sort_by(|a, b| a.error.total_cmp(&b.error));
    let lower = |best: Floor, other: Floor| {
        let is_lower = other.density < best.density * (-0.01 - 3.5 * best.error.hypot(other.error)).exp();
        if is_lower { other } else { best }
    };
    let floor = floors.into_iter().reduce(lower).filter(|floor| floor.error <= MOST_ERROR);
    let fault = "too little of the band is free of signals to give a noise floor. Take a wider band, or more samples";
    floor.map(|floor| floor.density).ok_or_else(|| fault.into())
}

/// Whether `spectrum` is far under `floor` at the frequencies that it was read from, which are among `bins`.
fn undercuts(spectrum: &Averaged, bins: Bins, floor: &Floor) -> bool {
    let Distribution { bins: own, values } = &spectrum.powers;
    let nearest = |&bin: &usize| own.count_below(bins.frequency(bin) - own.spacing() / 2.0).min(values.len() - 1);
    // Bins outside the band are empty.
    let mut places: Vec<_> = floor.bins.iter().map(nearest).filter(|&bin| values[bin] > 0.0).collect();
    places.dedup();
    let chance = noise_reach(spectrum.independent_values(places.len()), -4.0);
    let density = mean(places.iter().map(|&bin| values[bin])) / own.spacing();
    !places.is_empty() && density < UNDERCUT.min(chance) * floor.density
}

/// Whether IQ samples have too even a power to be noise, as PSK, FSK and 16-QAM do.
pub fn is_keyed(pieces: &[Vec<Complex32>]) -> bool {
    /// The mean square of the power over the square of its mean is 2 for Gaussian noise, 1.4 for uniform and 1.32 for 16-QAM.
    const MOST_KURTOSIS: f64 = 1.35;
    let sounding = || pieces.iter().flat_map(|piece| without_silence(piece)).flatten();
    let moment = |order: i32| mean(sounding().map(|sample| f64::from(sample.norm_sqr()).powi(order)));
    moment(2) < MOST_KURTOSIS * moment(1).powi(2)
}

fn without_silence(samples: &[Complex32]) -> Vec<&[Complex32]> {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    for run in samples.chunk_by(|a, b| a == b) {
        if run.len() >= SILENT_RUN {
            parts.push(&samples[start..at]);
            start = at + run.len();
        }
        at += run.len();
    }
    parts.push(&samples[start..]);
    parts
}

/// The powers of a band, with a row for each frame.
struct Spectrogram {
    bins: Bins,
    band: Band,
    columns: Range<usize>,
    rows: Vec<Vec<f64>>,
    /// Where a passing signal, such as a sweep or a hop, stands over its bin's usual level.
    is_visited: Vec<Vec<bool>>,
}

impl Spectrogram {
    fn new(parts: &[&[Complex32]], bins: Bins, band: Band) -> Self {
        let (framer, columns) = (Framer::new(CLEAN_WINDOW, bins.fft_size), super::distribution::bins_in(&bins, band));
        let frames = parts.iter().flat_map(|part| framer.starts(part.len(), usize::MAX).map(|start| &part[start..]));
        let rows: Vec<_> = frames.map(|frame| framer.powers(frame, bins.complex)[columns.clone()].to_vec()).collect();
        let mut is_visited = vec![vec![false; columns.len()]; rows.len()];
        if rows.len() >= FEWEST_FOR_MEDIAN {
            let some = || rows.iter().step_by(rows.len().div_ceil(255));
            let most: Vec<_> = (0..columns.len()).map(|at| SPUR * quantile(some().map(|row| row[at]), 0.5)).collect();
            for (frame, row) in rows.iter().enumerate() {
                let is_over: Vec<_> = row.iter().zip(&most).map(|(power, most)| power > most).collect();
                if is_over.contains(&true) {
                    let is_near = widened(&is_over, SPOILED[1]);
                    for flags in
                        &mut is_visited[frame.saturating_sub(SPOILED[0])..=(frame + SPOILED[0]).min(rows.len() - 1)]
                    {
                        flags.iter_mut().zip(&is_near).for_each(|(flag, is_near)| *flag |= is_near);
                    }
                }
            }
        }
        Self { bins, band, columns, rows, is_visited }
    }

    /// The mean of the frames in which the floor is at its lowest.
    fn quietest(&self) -> Averaged {
        let all = self.average(&vec![false; self.rows.len()]);
        let Some(rough) = all.floor(self.band) else { return all };
        let power_in = |(row, is_visited): (&Vec<f64>, &Vec<bool>)| {
            let places = || rough.bins.iter().map(|bin| bin - self.columns.start);
            let is_mostly_free = 2 * places().filter(|&at| is_visited[at]).count() < rough.bins.len();
            mean(places().filter(|&at| !(is_mostly_free && is_visited[at])).map(|at| row[at]))
        };
        let powers: Vec<_> = self.rows.iter().zip(&self.is_visited).map(power_in).collect();
        let reach = noise_reach((rough.bins.len() as f64 / CORRELATED_BINS).max(1.0), 4.0).max(1.05);
        let quiet = |level: f64, _| mean(powers.iter().copied().filter(|&power| power <= reach * level));
        let level = (0..8).fold(quantile(powers.iter().copied(), 0.03), quiet);
        let is_loud: Vec<_> = powers.iter().map(|&power| power > reach * level).collect();
        // A frame beside a loud one holds a little of the burst, but a short pause has no others.
        let choices = [widened(&is_loud, 1), is_loud];
        choices
            .iter()
            .find(|flags| flags.contains(&true) && flags.contains(&false))
            .map_or(all, |out| self.average(out))
    }

    fn average(&self, is_left_out: &[bool]) -> Averaged {
        let (mut sums, mut frames) = (vec![[0.0; 3]; self.columns.len()], 0.0);
        for ((row, is_visited), _) in self.rows.iter().zip(&self.is_visited).zip(is_left_out).filter(|(_, out)| !**out)
        {
            for ((sum, power), &is_visited) in sums.iter_mut().zip(row).zip(is_visited) {
                let weight = f64::from(u8::from(!is_visited));
                *sum = [sum[0] + power, sum[1] + weight * power, sum[2] + weight];
            }
            frames += 1.0;
        }
        let mut powers = Distribution::empty(self.bins);
        for (value, &[all, free, count]) in powers.values[self.columns.clone()].iter_mut().zip(&sums) {
            *value = if 8.0 * count > frames { free / count } else { all / f64::max(frames, 1.0) };
        }
        Averaged { powers, frames: mean(sums.iter().map(|sum| sum[2])).max(1.0), correlated_bins: CORRELATED_BINS }
    }
}
