//! What theory expects of the presets' packets. The shapes must match `potential_at` in `kernels/sims/quantum.cl`.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

/// The middle of the slits' wall.
const WALL_X: f64 = PI - 0.7;
/// These are in wavelengths.
const WALL_THICKNESS: f64 = 0.7;
const SLIT_WIDTH: f64 = 0.8;
const SLIT_SPACING: f64 = 3.4;
pub(super) const BARRIER_THICKNESS: f64 = 0.36;
/// Huygens' sources across each slit, and slices of the barrier.
const SOURCES: usize = 12;
const SLICES: usize = 200;

/// A Gaussian packet on its way to a wall.
pub(super) struct Scattering {
    /// The setting, from which the wall has its size, and its `height` in units of `momentum`²/2.
    pub momentum: f64,
    pub height: f64,
    /// The packet's mean momentum along x, and the standard deviation of its density along x.
    pub towards: f64,
    pub length: f64,
}

impl Scattering {
    /// The packet's momenta towards the wall, each with its share.
    fn momenta(&self) -> impl Iterator<Item = (f64, f64)> {
        const STEP: f64 = 0.4;
        let deviations = (-10..=10).map(|index| f64::from(index) * STEP);
        let share = |deviation: f64| STEP * (-0.5 * deviation * deviation).exp() / TAU.sqrt();
        deviations.map(move |by| (self.towards + by / (2.0 * self.length), share(by))).filter(|&(k, _)| k > 0.0)
    }

    /// The flow through a screen at `x`, at each of `heights`, by Huygens' principle and in no unit.
    pub fn pattern(&self, x: f64, heights: &[f64]) -> Result<Vec<f64>, &'static str> {
        let wavelength = TAU / self.momentum;
        if self.height < 3.0 {
            return Err("the wall leaks");
        }
        if (SLIT_SPACING + SLIT_WIDTH) * wavelength > 4.0 {
            return Err("the slits do not fit");
        }
        // A slit passes only its lowest mode, which is a half cosine that reaches a little into the wall.
        let width = SLIT_WIDTH * wavelength + 2.0 / (self.momentum * (self.height - 1.0).sqrt());
        let distance = x - WALL_X - WALL_THICKNESS * wavelength / 2.0;
        let across = |index: usize| ((index / 2) as f64 + 0.5) / SOURCES as f64 - 0.5;
        let middle = |index: usize| PI + ((index % 2) as f64 - 0.5) * SLIT_SPACING * wavelength;
        let flow = |y: f64, k: f64| {
            let (mut wave, mut forwards) = (Complex64::ZERO, Complex64::ZERO);
            for index in 0..2 * SOURCES {
                let path = distance.hypot(y - middle(index) - width * across(index));
                let wavelet = Complex64::from_polar((PI * across(index)).cos() * distance / path.powf(1.5), k * path);
                (wave, forwards) = (wave + wavelet, forwards + wavelet * distance / path);
            }
            (wave.conj() * forwards).re
        };
        Ok(heights.iter().map(|&y| self.momenta().map(|(k, share)| share * flow(y, k)).sum()).collect())
    }

    /// The share that passes a barrier whose faces rise over `blur`. It follows a plane wave back through thin slices.
    pub fn transmission(&self, blur: f64) -> f64 {
        let half = BARRIER_THICKNESS * TAU / self.momentum / 2.0;
        let slice = (2.0 * half + blur) / SLICES as f64;
        let of_plane_wave = |k: f64| {
            let (mut wave, mut slope) = (Complex64::ONE, Complex64::new(0.0, k));
            for index in 0..SLICES {
                let x = (index as f64 + 0.5) * slice - half - blur / 2.0;
                let rise = ((half - x.abs()) / blur + 0.5).clamp(0.0, 1.0);
                let wall = self.height * self.momentum.powi(2) * rise * rise * (3.0 - 2.0 * rise);
                let inside = Complex64::new(k * k - wall, 1e-12).sqrt();
                let (sine, cosine) = ((inside * slice).sin(), (inside * slice).cos());
                (wave, slope) = (wave * cosine - slope * sine / inside, slope * cosine + wave * inside * sine);
            }
            // Behind a huge barrier the wave overflows, and nothing passes.
            Some(4.0 / (wave + slope / Complex64::new(0.0, k)).norm_sqr()).filter(|share| share.is_finite())
        };
        self.momenta().map(|(k, share)| share * of_plane_wave(k).unwrap_or(0.0)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_packet_passes_a_sharp_barrier_as_the_textbook_says() {
        for height in [1.1, 2.0, 5.0_f64] {
            let depth = TAU * BARRIER_THICKNESS * (height - 1.0).sqrt();
            let expected = 1.0 / (1.0 + (height * depth.sinh()).powi(2) / (4.0 * (height - 1.0)));
            let found = Scattering { momentum: 30.0, height, towards: 30.0, length: 1e6 }.transmission(1e-9);
            assert!((found / expected - 1.0).abs() < 1e-3, "{found} for {expected}");
        }
    }
}
