//! The powers over time and frequency in which packets are looked for, and their noise floor.

use num_complex::Complex32;

use crate::dsp::fourier::{bin_powers, quantile, transform, widen};
use crate::dsp::window::Window;

/// Frames are averaged so that there are at most about this many powers.
const MOST_CELLS: usize = 1 << 20;
/// The floor is taken from means over at least this many frames.
const FLOOR_FRAMES: usize = 16;

/// Each row is the mean of `frames` Hann frames of `bins` samples, which overlap by half.
pub struct Spectrogram {
    pub bins: usize,
    pub frames: usize,
    /// The samples that it covers. The last few may be in no row.
    pub samples: usize,
    /// The samples at its start in which no packet need be looked for, though one may reach back into them.
    pub searched: usize,
    /// Row after row, each from -1/2 cycle a sample upwards.
    pub powers: Vec<f32>,
}

impl Spectrogram {
    /// An empty one whose frames suit this many samples.
    pub fn planned(samples: usize) -> Self {
        let bins = match samples {
            0..4096 => 32,
            4096..131_072 => 128,
            _ => 512,
        };
        Self { bins, frames: (2 * samples).div_ceil(MOST_CELLS).max(1), samples, searched: 0, powers: Vec::new() }
    }

    /// The most rows that one with these bins has, whatever its samples.
    pub fn most_rows(&self) -> usize {
        MOST_CELLS / self.bins
    }

    pub(super) fn of(samples: &[Complex32]) -> Self {
        let mut whole = Self::planned(samples.len());
        let (bins, window) = (whole.bins, Window::Hann.values(whole.bins));
        let scale = 4.0 / (bins * bins * whole.frames) as f64;
        let frames: Vec<_> = samples.windows(bins).step_by(bins / 2).collect();
        for row in frames.chunks_exact(whole.frames) {
            let mut sums = vec![0.0; bins];
            for frame in row {
                let spectrum =
                    transform(frame.iter().zip(&window).map(|(&sample, weight)| widen(sample) * weight), bins);
                sums.iter_mut().zip(bin_powers(&spectrum, true, scale)).for_each(|(sum, power)| *sum += power as f32);
            }
            whole.powers.extend(sums);
        }
        whole
    }

    pub(super) fn rows(&self) -> usize {
        self.powers.len() / self.bins
    }

    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.powers[row * self.bins..][..self.bins]
    }

    /// The samples from one row to the next.
    pub(super) fn hop(&self) -> usize {
        self.frames * self.bins / 2
    }

    /// The frequency at the middle of a bin.
    pub(super) fn frequency(&self, bin: f64) -> f64 {
        bin / self.bins as f64 - 0.5
    }

    /// The mean power of each bin over `rows`.
    pub(super) fn mean(&self, rows: impl Iterator<Item = usize>) -> Vec<f32> {
        let (mut sums, mut count) = (vec![0.0; self.bins], 0.0_f32);
        for row in rows {
            sums.iter_mut().zip(self.row(row)).for_each(|(sum, power)| *sum += power);
            count += 1.0;
        }
        sums.iter().map(|sum| sum / count.max(1.0)).collect()
    }

    /// The power of each bin at its quieter times, which includes any signal that is always on.
    pub(super) fn quiet_powers(&self) -> Vec<f32> {
        let length = FLOOR_FRAMES.div_ceil(self.frames).max(self.rows() / 128).min(self.rows());
        // The blocks reach both ends, which may be all the quiet that a short recording has.
        let count = self.rows().div_ceil(length);
        let starts = (0..count).map(|index| index * (self.rows() - length) / (count - 1).max(1));
        let means: Vec<_> = starts.map(|start| self.mean(start..start + length)).collect();
        // Rounding is the only noise of a made-up signal, and nothing that far down is a packet.
        let least = self.powers.iter().copied().fold(1e-25, f32::max) * 1e-8;
        let spread = 1.0 + 2.5 / ((length * self.frames) as f64).sqrt();
        let quiet = |bin: usize| {
            let powers = || means.iter().map(|mean| f64::from(mean[bin]));
            let limit = quantile(powers(), 0.15) * spread * spread;
            (quantile(powers().filter(|&power| power <= limit), 0.5) as f32).max(least)
        };
        (0..self.bins).map(quiet).collect()
    }
}
