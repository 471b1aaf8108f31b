//! A coarse spectrogram of a long stretch, in bounded memory, which tells where to look for a tone.

use std::ops::Range;

use super::runs::{runs, steadiest_run};
use super::{Distribution, UniformPower};
use crate::dsp::axis::{Band, Bins};
use crate::dsp::fourier::quantile;

const COLUMNS: usize = 4096;
/// At twice this many, neighbouring rows are joined.
const FEWEST_ROWS: usize = 64;
const SHORTEST_ROW: u64 = 1 << 19;

struct SpectrogramRow {
    samples: Range<u64>,
    energies: Distribution,
}

impl SpectrogramRow {
    fn power_in(&self, band: Band) -> f64 {
        self.energies.sum_in(band) / (self.samples.end - self.samples.start) as f64
    }
}

pub struct CoarseSpectrogram {
    rows: Vec<SpectrogramRow>,
    /// The samples that the next row should cover.
    pub row_length: u64,
    /// The spacing of the bins that its rows were made from.
    resolution: f64,
}

impl CoarseSpectrogram {
    /// `expected` is the stretch's length in samples, if that is known.
    pub fn new(expected: Option<u64>) -> Self {
        Self {
            rows: Vec::new(),
            row_length: (expected.unwrap_or(0) / FEWEST_ROWS as u64).max(SHORTEST_ROW),
            resolution: 0.0,
        }
    }

    pub fn push(&mut self, samples: Range<u64>, spectrum: &Distribution) {
        let fft_size = (if spectrum.bins.complex { COLUMNS } else { 2 * COLUMNS }).min(spectrum.bins.fft_size);
        let mut energies = Distribution::empty(Bins { fft_size, ..spectrum.bins });
        energies.add(spectrum);
        self.resolution = spectrum.bins.spacing();
        self.rows.push(SpectrogramRow { samples, energies });
        if self.rows.len() == 2 * FEWEST_ROWS {
            let mut rows = std::mem::take(&mut self.rows).into_iter();
            while let Some((mut first, second)) = rows.next().zip(rows.next()) {
                first.samples.end = second.samples.end;
                first.energies.add(&second.energies);
                self.rows.push(first);
            }
            self.row_length *= 2;
        }
    }

    /// The samples of the rows in which a tone at `frequency` is steadiest, split wherever it may have a break.
    /// There are none if it is too weak to show.
    pub fn steady_stretches(&self, frequency: f64) -> Vec<Range<u64>> {
        let Some(column) = self.rows.first().map(|row| row.energies.bins.spacing()) else { return Vec::new() };
        let between = |from: f64, to: f64| Band { low: frequency + from * column, high: frequency + to * column };
        let tone = |row: &SpectrogramRow| row.power_in(between(-2.5, 2.5));
        let beside = |row: &SpectrogramRow| row.power_in(between(-64.5, -4.5)) + row.power_in(between(4.5, 64.5));
        let noise = quantile(self.rows.iter().map(beside), 0.5) * 5.0 / 120.0;
        let amplitudes: Vec<_> = self.rows.iter().map(|row| (tone(row) - noise).max(0.0).sqrt()).collect();
        let Some(run) = steadiest_run(&amplitudes, 0.07 * noise.sqrt()) else { return Vec::new() };
        // A dropout or a jump is too short to change a row's level, but spreads the tone to either side.
        let rows = &self.rows[run.places];
        let usual = 2.0 * quantile(rows.iter().map(beside), 0.5) + 1e-12 * tone(&rows[0]);
        let unbroken = runs(rows.iter().map(|row| beside(row) <= usual)).into_iter();
        unbroken.map(|unbroken| rows[unbroken.start].samples.start..rows[unbroken.end - 1].samples.end).collect()
    }

    /// The mean power of the rows that lie within `samples`.
    pub fn mean_power(&self, samples: &Range<u64>) -> Option<UniformPower> {
        let rows = self.rows.iter().filter(|row| samples.start <= row.samples.start && row.samples.end <= samples.end);
        let (first, last) = (rows.clone().next()?, rows.clone().next_back()?);
        let mut total = Distribution::empty(first.energies.bins);
        rows.for_each(|row| total.add(&row.energies));
        let powers = total.scaled(1.0 / (last.samples.end - first.samples.start) as f64);
        Some(UniformPower { powers, resolution: self.resolution })
    }
}
