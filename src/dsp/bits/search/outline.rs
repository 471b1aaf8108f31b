//! Where a signal lies in the spectrogram: its seeds, its bins and its pulses.

use std::ops::Range;

use super::{Search, Seed};
use crate::dsp::bits::PAUSE;
use crate::dsp::fourier::quantile;

/// The rows and bins over which powers are averaged to find signals that are slow, or short and wide.
const TILES: [(usize, usize); 7] = [(1, 1), (4, 1), (16, 1), (64, 1), (1, 8), (4, 4), (1, 32)];
/// A signal's band reaches down to this share of its peak.
const BAND_DEPTH: f32 = 1.0 / 300.0;
/// A hump of the spectrum may be part of a signal if it has this share of its power.
const PARTNER: f32 = 1.0 / 25.0;

/// The factor by which a mean of `count` powers of noise exceeds its floor about once in `exp(rarity)` tries.
fn chance(count: usize, rarity: f32) -> f32 {
    let independent = (count as f32 * 0.55).max(1.0);
    1.15 + (2.0 * rarity / independent).sqrt() + rarity / independent
}

impl Search<'_> {
    /// Whether `bins` are only a part of something wider. FM that sweeps through them would pass for pulses.
    pub(super) fn is_slice(&self, pulses: &[Range<usize>], bins: &Range<usize>) -> bool {
        const FLANK: usize = 9;
        let mean = self.spectrogram.mean(pulses.iter().cloned().flatten());
        let noise = 4.0 * quantile(self.floor.iter().map(|&floor| floor.into()), 0.25);
        let own = f64::from(mean[bins.clone()].iter().sum::<f32>());
        let flanks = [
            bins.start.saturating_sub(FLANK).max(self.allowed.start)..bins.start,
            bins.end..(bins.end + FLANK).min(self.allowed.end),
        ];
        let level = |flank: Range<usize>| quantile(mean[flank].iter().map(|&power| power.into()), 0.3);
        flanks.into_iter().filter(|flank| flank.len() == FLANK).any(|flank| level(flank) > noise + own / 50.0)
    }

    /// The tiles that noise cannot account for, with the strongest first.
    pub(super) fn seeds(&self, steady: Option<&[bool]>) -> Vec<Seed> {
        let (spectrogram, mut seeds) = (self.spectrogram, Vec::new());
        for (height, width) in TILES.into_iter().filter(|(height, _)| steady.is_none() || *height > 1) {
            let height = height.min(spectrogram.rows());
            let limit = chance(height * width * spectrogram.frames, 18.0).max(1.8);
            let start = (spectrogram.searched / spectrogram.hop()).min(spectrogram.rows() - height);
            for first in (start..=spectrogram.rows() - height).step_by(height) {
                let mean = spectrogram.mean(first..first + height);
                let tiles =
                    mean[self.allowed.clone()].chunks_exact(width).zip(self.floor[self.allowed.clone()].chunks(width));
                for (index, (powers, floors)) in tiles.enumerate() {
                    let (power, floor) = (powers.iter().sum::<f32>(), floors.iter().sum::<f32>());
                    let bin = self.allowed.start + index * width;
                    if power > limit * floor && steady.is_none_or(|steady| steady[bin]) {
                        // Of two tiles of one signal, the larger gives the surer band.
                        let excess = (power - limit * floor) / width as f32 * ((height * width) as f32).powf(0.2);
                        seeds.push(Seed { rows: first..first + height, bins: bin..bin + width, excess });
                    }
                }
            }
        }
        seeds.sort_unstable_by(|a, b| b.excess.total_cmp(&a.excess));
        seeds
    }

    pub(super) fn is_explained(&self, seed: &Seed) -> bool {
        let (mut power, mut floor, bins) = (0.0, 0.0, self.spectrogram.bins);
        for (row, bin) in seed.rows.clone().flat_map(|row| seed.bins.clone().map(move |bin| (row, bin))) {
            let cell = row * bins + bin;
            (power, floor) =
                (power + (self.spectrogram.powers[cell] - self.explained[cell]).max(0.0), floor + self.floor[bin]);
        }
        power <= floor * chance(seed.rows.len() * seed.bins.len() * self.spectrogram.frames, 18.0).max(1.8)
    }

    /// The mean power over the floor in each bin, with nothing where it may be noise.
    pub(super) fn excess(&self, rows: impl Iterator<Item = usize> + Clone) -> Vec<f32> {
        let (frames, mean) = (rows.clone().count() * self.spectrogram.frames, self.spectrogram.mean(rows));
        let excess = |bin: usize| {
            let over = |reach: usize| {
                let near = bin.saturating_sub(reach).max(self.allowed.start)..(bin + reach + 1).min(self.allowed.end);
                let (power, floor) =
                    (mean[near.clone()].iter().sum::<f32>(), self.floor[near.clone()].iter().sum::<f32>());
                (power > chance(frames * near.len(), 4.0).max(1.6) * floor).then(|| (power - floor) / near.len() as f32)
            };
            // Few frames leave holes in a wide signal's spectrum, so more bins are averaged.
            self.allowed.contains(&bin).then(|| over((12 / frames.max(1)).min(2))).flatten().unwrap_or(0.0)
        };
        (0..self.spectrogram.bins).map(excess).collect()
    }

    /// The bin that holds `frequency`, or its alias.
    pub(super) fn bin_of(&self, frequency: f64) -> usize {
        ((frequency + 0.5) * self.spectrogram.bins as f64).round().rem_euclid(self.spectrogram.bins as f64) as usize
    }

    /// The sum of `powers` within `reach` of `frequency`, and in one more bin to each side.
    pub(super) fn power_about(&self, powers: &[f32], frequency: f64, reach: f64) -> f32 {
        let (count, reach) = (powers.len(), (reach * powers.len() as f64).round() as usize + 1);
        let first = self.bin_of(frequency) + count - reach % count;
        (first..=first + 2 * reach).map(|bin| powers[bin % count]).sum()
    }

    /// The bins about `start` that belong to one hump of `excess`.
    pub(super) fn hump(&self, excess: &[f32], start: Range<usize>) -> Range<usize> {
        let mut peak = start.clone().max_by(|&a, &b| excess[a].total_cmp(&excess[b])).unwrap_or(start.start);
        while let Some(higher) =
            [peak.wrapping_sub(1), peak + 1].into_iter().find(|&bin| excess.get(bin) > Some(&excess[peak]))
        {
            peak = higher;
        }
        let walk = |bins: &mut dyn Iterator<Item = usize>| {
            let (mut last, mut valley) = (peak, peak);
            for bin in bins {
                // A deep valley and then a climb is another signal.
                if excess[bin] > 10.0 * excess[valley].max(BAND_DEPTH * excess[peak])
                    && excess[valley] < excess[peak] / 30.0
                {
                    return if valley.abs_diff(peak) < last.abs_diff(peak) { valley } else { last };
                }
                valley = if excess[bin] < excess[valley] { bin } else { valley };
                if excess[bin] > BAND_DEPTH * excess[peak] {
                    last = bin;
                } else if bin.abs_diff(last) > 1 + last.abs_diff(peak) / 4 {
                    break;
                }
            }
            last
        };
        walk(&mut (self.allowed.start..peak).rev())..walk(&mut (peak + 1..self.allowed.end)) + 1
    }

    /// `hump` and the other humps that are strong while its `pulses` last, and not long before or after.
    pub(super) fn with_partners(&self, hump: &Range<usize>, pulses: &[Range<usize>]) -> Range<usize> {
        let rows = pulses[0].start..pulses[pulses.len() - 1].end;
        let mut excess = self.excess(rows.clone());
        let explained = &self.explained[rows.start.midpoint(rows.end) * excess.len()..];
        for (bin, excess) in excess.iter_mut().enumerate().filter(|(bin, _)| !hump.contains(bin)) {
            *excess = (*excess - explained[bin]).max(0.0);
        }
        let own: f32 = excess[hump.clone()].iter().sum();
        excess[hump.clone()].fill(0.0);
        let mut whole = hump.clone();
        for _ in 0..4 {
            let Some(peak) = self.allowed.clone().max_by(|&a, &b| excess[a].total_cmp(&excess[b])) else { break };
            let other = self.hump(&excess, peak..peak + 1);
            let share = excess[other.clone()].iter().sum::<f32>() / own;
            if share <= PARTNER {
                break;
            }
            // What is far stronger has been read already, as a signal of its own.
            if share < 6.0 {
                whole = whole.start.min(other.start)..whole.end.max(other.end);
            }
            excess[other].fill(0.0);
        }
        whole
    }

    /// The runs of rows in which `bins` are on, and that may be one packet with the rows of the `seed`.
    pub(super) fn pulses(&self, bins: &Range<usize>, seed: &Range<usize>) -> Vec<Range<usize>> {
        let (spectrogram, Range { start: first, end: rows }) = (self.spectrogram, self.rows.clone());
        let floor: f32 = self.floor[bins.clone()].iter().sum();
        let power = |row: usize| self.power(row, bins);
        let level = seed.clone().map(power).sum::<f32>() / seed.len() as f32 - floor;
        // A weak signal is averaged over enough rows to stand clear of the noise.
        let limit = |reach: usize| chance((2 * reach + 1) * bins.len() * spectrogram.frames, 9.0) * floor;
        let reach = [0, 1, 2, 4, 8, 16, 32].into_iter().find(|&reach| limit(reach) < floor + level / 3.0).unwrap_or(64);
        let least = limit(reach);
        let is_on = |row: usize, level: f32| {
            let near = row.saturating_sub(reach).max(first)..(row + reach + 1).min(rows);
            near.clone().map(power).sum::<f32>() > least.max(floor + level / 30.0) * near.len() as f32
        };
        let start = seed.clone().max_by(|&a, &b| power(a).total_cmp(&power(b))).unwrap_or(seed.start);
        let given = self.hints.period.map_or(0.0, |period| period / spectrogram.hop() as f64);
        let mut on = vec![start];
        let mut longest = 1 + (start + 1..rows).take_while(|&row| is_on(row, level)).count();
        for side in [&mut (first..start).rev() as &mut dyn Iterator<Item = usize>, &mut (start + 1..rows)] {
            let (mut last, mut length, mut faded, mut count) = (start, 1, level, 0.0);
            for row in side {
                if is_on(row, faded) {
                    // The level follows a fade, but not the few rows of an edge.
                    count += 1.0;
                    faded += ((power(row) - floor).min(level) - faded) / (2.0 + count / 16.0);
                    length = if row.abs_diff(last) == 1 { length + 1 } else { 1 };
                    (last, longest) = (row, longest.max(length));
                    on.push(row);
                } else if row.abs_diff(last) as f64 > (PAUSE + 1.0) * (longest as f64).max(given) {
                    break;
                }
            }
        }
        on.sort_unstable();
        on.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }
}
