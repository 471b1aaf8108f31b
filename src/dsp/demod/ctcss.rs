//! Finding the sub-audible tone that many FM radios send under the voice.

use std::collections::VecDeque;

use super::resample::Decimator;
use crate::dsp::fourier::{parabolic_offset, transform};
use crate::dsp::window::Window;

/// The fifty tones that radios offer, in hertz.
const TONES: [f64; 50] = [
    67.0, 69.3, 71.9, 74.4, 77.0, 79.7, 82.5, 85.4, 88.5, 91.5, 94.8, 97.4, 100.0, 103.5, 107.2, 110.9, 114.8, 118.8,
    123.0, 127.3, 131.8, 136.5, 141.3, 146.2, 151.4, 156.7, 159.8, 162.2, 165.5, 167.9, 171.3, 173.8, 177.3, 179.9,
    183.5, 186.2, 189.9, 192.8, 196.6, 199.5, 203.5, 206.5, 210.7, 218.1, 225.7, 229.1, 233.6, 241.8, 250.3, 254.1,
];
/// The band that is searched, in hertz.
const LOWEST: f64 = 60.0;
const HIGHEST: f64 = 260.0;
/// About half a second, which tells the closest tones apart.
const LENGTH: usize = 512;
/// In hertz. Radios send 250 or more.
const LEAST_DEVIATION: f64 = 80.0;
/// In hertz. The closest tones are 2.3 apart.
const TOLERANCE: f64 = 1.1;

/// Keeps the latest of the band under the voice. It is only searched when someone asks.
pub struct Ctcss {
    filter: Decimator,
    rate: f64,
    latest: VecDeque<f32>,
}

impl Ctcss {
    pub fn new(rate: f64) -> Self {
        let step = (rate / 1000.0).round().max(1.0);
        let filter = Decimator::new(HIGHEST / rate, 1.0 / step - HIGHEST / rate, step as usize);
        Self { filter, rate: rate / step, latest: VecDeque::new() }
    }

    /// `deviations` are in hertz.
    pub fn feed(&mut self, deviations: &[f32]) {
        self.latest.extend(self.filter.feed(deviations.iter().copied()));
        self.latest.drain(..self.latest.len().saturating_sub(LENGTH));
    }

    /// The standard tone that holds most of the band's power, if one does.
    pub fn tone(&self) -> Option<f64> {
        if self.latest.len() < LENGTH {
            return None;
        }
        let windowed = self.latest.iter().zip(Window::Hann.values(LENGTH));
        let spectrum = transform(windowed.map(|(&sample, weight)| (f64::from(sample) * weight).into()), LENGTH);
        let power = |bin: usize| spectrum[bin].norm_sqr();
        let bins = (LOWEST / self.rate * LENGTH as f64) as usize..(HIGHEST / self.rate * LENGTH as f64) as usize;
        let peak = bins.clone().max_by(|&a, &b| power(a).total_cmp(&power(b)))?;
        let lobe = [peak - 1, peak, peak + 1].map(power);
        let deviation = 4.0 * lobe[1].sqrt() / LENGTH as f64;
        let is_clear = deviation > LEAST_DEVIATION && 2.0 * lobe.iter().sum::<f64>() > bins.map(power).sum();
        let frequency = (peak as f64 + parabolic_offset(lobe)) * self.rate / LENGTH as f64;
        TONES.into_iter().find(|tone| is_clear && (tone - frequency).abs() < TOLERANCE)
    }
}
