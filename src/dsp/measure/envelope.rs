//! A tone's amplitude and phase against time: where it is steady, and how it drifts.

use std::f64::consts::{LN_2, TAU};
use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::beats::resolving_window;
use super::runs::{runs, steadiest_run};
use crate::dsp::fourier::{parabolic_offset, quantile, transform, widen};
use crate::dsp::window::Window;

const MOST_CELLS: usize = 16_384;
const FEWEST_CELLS: usize = 128;
/// A cell is filtered from this many steps of samples, which keeps out what lies half a cell rate away by 90 dB.
const FILTER_STEPS: usize = 8;
const FILTER: Window = Window::Kaiser(12.0);
/// A run with no silence around it must hold this share of the energy at its frequency. A smaller one is a chance
/// plateau in a signal that varies.
const LEAST_SHARE: f64 = 0.2;
/// Beeps of fewer cells than this count as modulation.
const SHORTEST_BEEP: usize = 32;
/// Drift is followed in frames whose length is the number of cells divided by this.
const DRIFT_FRAMES: usize = 16;

/// The samples near one frequency, moved to 0 Hz and decimated to *cells*.
pub(super) struct Envelope {
    cells: Vec<Complex64>,
    /// Samples from one cell to the next.
    pub step: usize,
    length: usize,
}

/// A stretch that is steady once the cells are smoothed over `scale` of them.
struct Plateau {
    cells: Range<usize>,
    scale: usize,
    /// Its mean power, and its share of the energy near the tone.
    power: f64,
    share: f64,
    /// Its energy, by which plateaus of different scales are compared.
    energy: f64,
}

impl Envelope {
    /// Down-converts `samples` at `frequency`, and filters out what lies further than `clearance` away if their length
    /// allows. Both are in cycles a sample.
    pub fn of(samples: &[Complex32], frequency: f64, clearance: f64) -> Self {
        let wanted = (samples.len() / MOST_CELLS).max((0.5 / clearance) as usize);
        let step = wanted.min(samples.len() / FEWEST_CELLS).max(1);
        let turn = |n: usize| Complex64::cis(-TAU * (frequency * n as f64).fract());
        let window = FILTER.values(FILTER_STEPS * step);
        let gain: f64 = window.iter().sum();
        let taps: Vec<_> = window.iter().enumerate().map(|(n, weight)| turn(n) * (weight / gain)).collect();
        let mean = samples.iter().copied().map(widen).sum::<Complex64>() / samples.len() as f64;
        let of_dc = mean * taps.iter().sum::<Complex64>();
        let cell = |(index, under): (usize, &[Complex32])| {
            let sum: Complex64 = under.iter().zip(&taps).map(|(&sample, tap)| widen(sample) * tap).sum();
            (sum - of_dc) * turn(index * step)
        };
        Self {
            cells: samples.windows(taps.len()).step_by(step).enumerate().map(cell).collect(),
            step,
            length: samples.len(),
        }
    }

    /// The samples in which the tone is steadiest and has the most energy. `None` if it is never steady.
    pub fn steady_stretch(&self) -> Option<Range<usize>> {
        let (count, noise) = (self.cells.len(), self.noise_density());
        let scales = (2..).map(|power| 1 << power).take_while(|&scale| scale <= count / 4);
        // A short scale follows drift and finds the ends exactly. A long one lifts a weak tone out of the noise, and
        // separates two that beat.
        let mut plateaus: Vec<_> =
            [1].into_iter().chain(scales).filter_map(|scale| self.plateau(scale, noise)).collect();
        plateaus.sort_by(|a, b| a.energy.total_cmp(&b.energy));
        let Some(most) = plateaus.last() else { return Some(0..self.length) };
        // But a long scale also merges the beeps of a keyed tone into a carrier that was never there.
        let is_beep = |part: &&Plateau| {
            part.scale < most.scale
                && part.cells.len() >= SHORTEST_BEEP
                && most.cells.contains(&part.cells.start.midpoint(part.cells.end))
                && self.is_burst(part, most.power, noise)
        };
        let best = plateaus.iter().rfind(is_beep).unwrap_or(most);
        let is_whole = best.cells.len() == count;
        if is_whole || self.is_burst(best, best.power, noise) || (best.share >= LEAST_SHARE && !self.sweeps_away(best))
        {
            let Range { start, end } = self.longest_unbroken(best);
            let middle = |cell: usize| (cell + FILTER_STEPS / 2) * self.step;
            let first = if start == 0 { 0 } else { middle(start) };
            return Some(first..if end == count { self.length } else { middle(end - 1) + 1 });
        }
        // One that fades or is modulated still counts if it is there throughout.
        let levels = self.amplitudes((count / 4).max(1));
        (3.0 * quantile(levels.iter().copied(), 0.0) > quantile(levels, 1.0)).then_some(0..self.length)
    }

    /// The share of the energy near the tone that lies in `samples`, noise apart.
    pub fn share_in(&self, samples: Range<usize>) -> f64 {
        let noise = noise_power(self.noise_density(), 1);
        let energy = |cells: &[Complex64]| cells.iter().map(|cell| cell.norm_sqr() - noise).sum::<f64>();
        let [first, last] = [samples.start, samples.end]
            .map(|sample| (sample / self.step).saturating_sub(FILTER_STEPS / 2).min(self.cells.len()));
        energy(&self.cells[first..last]) / energy(&self.cells).max(f64::MIN_POSITIVE)
    }

    /// The lowest, the mean and the highest offset of a tone that keeps its level and drifts smoothly, in cycles a sample.
    pub fn drift(&self) -> Option<[f64; 3]> {
        let length = (self.cells.len() / DRIFT_FRAMES).max(16);
        let (window, size) = (Window::Hann.values(length), length as i64);
        let follow = |frame: &[Complex64]| {
            let spectrum = transform(frame.iter().zip(&window).map(|(cell, weight)| cell * weight), length);
            let at = |bin: i64| spectrum[bin.rem_euclid(size) as usize].norm_sqr();
            let top = (-size / 4..=size / 4).max_by(|&a, &b| at(a).total_cmp(&at(b)))?;
            let (lobe, ring) =
                ((top - 4..=top + 4).map(at).sum::<f64>(), (5..=32.min(size / 2)).flat_map(|by| [top - by, top + by]));
            let is_line = at(top) > 0.3 * lobe && at(top) > 20.0 * quantile(ring.map(at), 0.5);
            is_line.then(|| (top as f64 + parabolic_offset([top - 1, top, top + 1].map(at)), lobe))
        };
        let track: Vec<_> = self.cells.windows(length).step_by(length / 2).map(follow).collect::<Option<_>>()?;
        let (offsets, powers): (Vec<_>, Vec<_>) = track.into_iter().unzip();
        let largest_step = offsets.windows(2).map(|pair| (pair[1] - pair[0]).abs()).reduce(f64::max)?;
        let extreme = |values: &[f64], share: f64| quantile(values.iter().copied(), share);
        let mean = offsets.iter().sum::<f64>() / offsets.len() as f64;
        // It goes on drifting beyond the middles of the outer frames.
        let found = [extreme(&offsets, 0.0) - largest_step, mean, extreme(&offsets, 1.0) + largest_step];
        (largest_step <= 4.0 && extreme(&powers, 1.0) < 10.0 * extreme(&powers, 0.0))
            .then(|| found.map(|bins| bins / (length * self.step) as f64))
    }

    /// Whether, to within the noise, it is one tone with nothing close beside it and no drift.
    pub fn is_pure(&self) -> bool {
        let scale = (self.cells.len() / 8).max(1);
        let (frames, noise) = (self.frames(scale), noise_power(self.noise_density(), scale));
        let is_straight = |three: [Complex64; 3]| {
            (three[0] * three[2] - three[1].powi(2)).norm_sqr() <= 60.0 * noise * three[1].norm_sqr()
        };
        // A beat that one lag misses shows at the other.
        [3, 8]
            .into_iter()
            .all(|lag| frames.windows(2 * lag + 1).all(|near| is_straight([near[0], near[lag], near[2 * lag]])))
    }

    /// The window with the least leakage that resolves the tone from steady ones too close for the usual window.
    pub fn resolving_window(&self) -> Option<Window> {
        let scale = (self.cells.len() / 64).max(1);
        resolving_window(&self.frames(scale), noise_power(self.noise_density(), scale))
    }

    /// The power that a cell would have if the noise near the tone were white.
    fn noise_density(&self) -> f64 {
        let (count, window) = (self.cells.len(), Window::Hann.values(self.cells.len()));
        let size = count.next_power_of_two();
        let spectrum = transform(self.cells.iter().zip(&window).map(|(cell, weight)| cell * weight), size);
        let near = spectrum[..size / 8].iter().chain(&spectrum[size - size / 8..]);
        quantile(near.map(Complex64::norm_sqr), 0.5) / LN_2 / (0.375 * count as f64)
    }

    /// The cells, smoothed in frames of `scale` that overlap by three quarters.
    fn frames(&self, scale: usize) -> Vec<Complex64> {
        let window = Window::Hann.values(scale);
        let gain: f64 = window.iter().sum();
        let mean = |frame: &[Complex64]| frame.iter().zip(&window).map(|(a, b)| a * b).sum::<Complex64>() / gain;
        self.cells.windows(scale).step_by(hop(scale)).map(mean).collect()
    }

    fn amplitudes(&self, scale: usize) -> Vec<f64> {
        self.frames(scale).into_iter().map(Complex64::norm).collect()
    }

    fn plateau(&self, scale: usize, noise: f64) -> Option<Plateau> {
        let (amplitudes, hop) = (self.amplitudes(scale), hop(scale));
        let run = steadiest_run(&amplitudes, (noise_power(noise, scale) / 2.0).sqrt())?;
        // Frames that overlap agree by chance.
        let Range { start, end } = Some(run.places).filter(|frames| scale == 1 || frames.len() > scale / hop)?;
        let middle = |frame: usize| frame * hop + scale / 2;
        // Smoothing takes out most of a data signal, and leaves its longest run of one symbol.
        let excess = |cell: &Complex64| cell.norm_sqr() - 1.5 * noise_power(noise, 1);
        let over_noise = self.cells.iter().map(excess).sum::<f64>() / hop as f64;
        let first = if start == 0 { 0 } else { middle(start) };
        Some(Plateau {
            cells: first..if end == amplitudes.len() { self.cells.len() } else { middle(end - 1) + 1 },
            scale,
            power: run.energy / (end - start) as f64,
            share: run.energy / over_noise.max(amplitudes.iter().map(|value| value * value).sum()),
            energy: run.energy * hop as f64,
        })
    }

    /// Whether the tone is far under `power` on both sides, either at once or after a short fade.
    fn is_burst(&self, plateau: &Plateau, power: f64, noise: f64) -> bool {
        let (Range { start, end }, length) = (plateau.cells.clone(), plateau.cells.len());
        let (edge, fade) = (FILTER_STEPS / 2 + plateau.scale, length / 8);
        let distances = [edge..edge + 16, edge + fade..edge + fade + (length / 5).max(16)];
        let is_quiet = |side: Range<usize>| {
            let cells = &self.cells[side.start.min(self.cells.len())..side.end.min(self.cells.len())];
            let energy: f64 = cells.iter().map(Complex64::norm_sqr).sum();
            energy <= (0.1 * power + 1.5 * noise_power(noise, 1)) * cells.len() as f64
        };
        // Narrow-band noise has peaks between quiet moments too, but spends far longer on the way to them.
        let amplitudes = self.amplitudes(plateau.scale);
        let over = |share: f64| amplitudes.iter().filter(|value| value.powi(2) > share * plateau.power).count();
        (plateau.share >= LEAST_SHARE || over(0.15) <= 5 * over(0.7))
            && distances.iter().any(|by| is_quiet(start.saturating_sub(by.end)..start.saturating_sub(by.start)))
            && distances.iter().any(|by| is_quiet(end + by.start..end + by.end))
    }

    /// Whether the plateau is only the time that a sweep takes to cross the filter.
    fn sweeps_away(&self, plateau: &Plateau) -> bool {
        let (cells, lag) = (&self.cells[plateau.cells.clone()], hop(plateau.scale));
        let frequency = |part: &[Complex64]| {
            let turns: Complex64 = part.iter().zip(part.iter().skip(lag)).map(|(a, b)| b * a.conj()).sum();
            turns.arg() / TAU / lag as f64
        };
        let quarter = (cells.len() / 4).max(2 * lag).min(cells.len());
        let moved = frequency(&cells[cells.len() - quarter..]) - frequency(&cells[..quarter]);
        moved.abs() * plateau.scale.max(FILTER_STEPS) as f64 > 0.25
    }

    /// The longest part of the plateau with no dropout in it, and no jump in phase, level or frequency.
    fn longest_unbroken(&self, plateau: &Plateau) -> Range<usize> {
        let cells = &self.cells[plateau.cells.clone()];
        // This is zero for any one steady tone, whatever its frequency.
        let curvature = |at: usize, lag: usize| {
            Some((cells.get(at + lag)? * cells[at.checked_sub(lag)?] - cells[at].powi(2)).norm())
        };
        let curvatures: Vec<_> = (0..cells.len()).map(|at| curvature(at, 1).unwrap_or(0.0)).collect();
        let usual = (5.0 * quantile(curvatures.iter().copied(), 0.9)).max(1e-5 * plateau.power);
        let near = |at: usize| at.saturating_sub(FILTER_STEPS / 2)..(at + FILTER_STEPS / 2 + 1).min(cells.len());
        let mut is_steady = vec![true; cells.len()];
        for disturbance in
            runs((0..cells.len()).map(|at| curvatures[near(at)].iter().any(|&curvature| curvature > usual)))
        {
            // After a click the tone continues in phase, so a click counts as noise and not as a break.
            let largest = quantile(curvatures[disturbance.clone()].iter().copied(), 1.0);
            let goes_on = curvature(disturbance.start, disturbance.len()).is_some_and(|mismatch| mismatch < largest)
                && cells[disturbance.clone()].iter().all(|cell| cell.norm_sqr() > 0.5 * plateau.power);
            is_steady[disturbance].fill(goes_on);
        }
        // Frequent breaks are the signal's modulation, so short parts are ignored.
        let parts = runs(is_steady.into_iter()).into_iter().filter(|part| 8 * part.len() >= cells.len());
        let energy = |part: &Range<usize>| cells[part.clone()].iter().map(Complex64::norm_sqr).sum::<f64>();
        let part = parts.max_by(|a, b| energy(a).total_cmp(&energy(b))).unwrap_or(0..cells.len());
        plateau.cells.start + part.start..plateau.cells.start + part.end
    }
}

fn hop(scale: usize) -> usize {
    (scale / 4).max(1)
}

/// The power of the noise in a frame of `scale` cells. A single cell has the bandwidth of its filter.
fn noise_power(density: f64, scale: usize) -> f64 {
    density * (1.5 / scale as f64).min(2.0 / FILTER_STEPS as f64)
}
