//! The stages and filters of a down-converter. Plain data: nothing here runs.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

use crate::dsp::fourier::transform;
use crate::dsp::window::Window;

/// The bins that a channel takes of each spectrum, and so its samples in a frame, margins included.
pub(super) const SLICE: usize = 512;
/// A band fills at most this share of its output's rate. The rest is for the filter's slopes.
const WIDEST: f64 = 0.8;
/// The stop band starts this share of the band's width beyond each edge.
const SLOPE: f64 = 0.125;
/// Narrower bands are widened to 2^-40 of the rate, far below what any recording resolves.
const MOST_DECIMATION_BITS: f64 = 40.0;
/// The most that one stage decimates. Its frames are then 2,097,152 samples.
const MOST_AT_ONCE: u64 = 4096;
/// A stage with one channel decimates by this, which keeps its frames in one tile.
const FOR_ONE_CHANNEL: u64 = 8;

/// No output depends on input that is more than this many outputs away, however many stages there are.
pub const REACH: u64 = 80;

/// The input samples for each output, for a band `width` cycles a sample wide. It is a power of two, and leaves a
/// rate of 1.25 to 2.5 times the width.
pub fn decimation(width: f64) -> u64 {
    1 << (WIDEST / width).log2().clamp(0.0, MOST_DECIMATION_BITS) as u32
}

/// `offset / rate` in 2^-64 cycles a sample, with the digits that one division would lose.
pub(super) fn phase_step(offset: f64, rate: f64) -> u64 {
    let quotient = offset / rate;
    let rest = (-quotient).mul_add(rate, offset) / rate;
    [quotient, rest].map(|part| (part * 2_f64.powi(64)).round() as i128).iter().sum::<i128>() as u64
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StagePlan {
    pub decimation: u64,
    /// Only the last stage has a sharp filter. The others just keep the band clean for it.
    pub is_last: bool,
}

impl StagePlan {
    /// The stages for `channels` channels. The more share the first, the longer are its frames, so that its slices
    /// together cost little beside the forward transform.
    pub fn cascade(mut decimation: u64, channels: usize) -> Vec<Self> {
        let mut most = (FOR_ONE_CHANNEL * (channels as u64).next_power_of_two()).min(MOST_AT_ONCE);
        let mut stages = Vec::new();
        while decimation > most {
            stages.push(Self { decimation: most, is_last: false });
            (decimation, most) = (decimation / most, FOR_ONE_CHANNEL);
        }
        stages.push(Self { decimation, is_last: true });
        stages
    }

    pub fn frame_length(self) -> usize {
        SLICE * self.decimation as usize
    }

    /// The outputs at each end of a frame that are discarded, as the filter wraps round there.
    pub fn margin(self) -> usize {
        if self.is_last { 64 } else { 16 }
    }

    /// The outputs that are kept of each frame.
    pub fn hop(self) -> usize {
        SLICE - 2 * self.margin()
    }

    /// The gain at each bin of a slice, for a band `width` cycles an output sample wide. It has no delay, is flat
    /// within 0.001 dB, and stops at least 93 dB. A band too wide for any slope is not filtered.
    pub fn filter(self, width: f64) -> Vec<f64> {
        if width > WIDEST * (1.0 + 1e-9) {
            return vec![1.0; SLICE];
        }
        let width = if self.is_last { width.max(WIDEST / 2.0) } else { width };
        // A slice is centred on the nearest bin, so the band may lie half a bin to either side.
        let slack = 0.5 / SLICE as f64;
        let (pass, stop) = (width / 2.0 + slack, if self.is_last { width * (0.5 + SLOPE) } else { 0.5 } - slack);
        // The discriminator needs one good sample before those that are kept.
        let half = self.margin() - 1;
        // Kaiser's formulas give the most attenuation that this length allows. Floats cannot use more than 130 dB.
        let attenuation = (8.0 + 2.285 * TAU * (stop - pass) * (2 * half) as f64).min(130.0);
        let window = Window::Kaiser(0.1102 * (attenuation - 8.7)).values(2 * half);
        let tap = |place: usize| match place.min(SLICE - place) {
            0 => pass + stop,
            n if n <= half => window[half - n] * (PI * (pass + stop) * n as f64).sin() / (PI * n as f64),
            _ => 0.0,
        };
        transform((0..SLICE).map(|place| Complex64::from(tap(place))), SLICE).iter().map(|gain| gain.re).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_gets_a_flat_band_and_a_deep_stop() {
        for thousandths in (400..=800).step_by(5) {
            let width = f64::from(thousandths) / 1000.0;
            for (is_last, width) in [(true, width), (false, width / 2.0), (false, width / 1e6)] {
                let stop = if is_last { width * 0.625 } else { 0.5 };
                for (bin, gain) in (StagePlan { decimation: 8, is_last }).filter(width).into_iter().enumerate() {
                    let distance = |slack: f64| (bin.min(SLICE - bin) as f64 + slack) / SLICE as f64;
                    assert!(distance(-0.5) > width / 2.0 || (gain - 1.0).abs() < 1e-4, "{width} at {bin}: {gain}");
                    assert!(distance(0.5) < stop || gain.abs() < 10_f64.powf(-93.0 / 20.0), "{width} at {bin}: {gain}");
                }
            }
        }
    }

    #[test]
    fn the_phase_is_exact_after_a_day() {
        // 33,333,333 Hz makes whole cycles in each second.
        let phase = phase_step(-33_333_333.0, 1e8).wrapping_mul(86_400 * 100_000_000);
        assert!((phase as i64 as f64 / 2_f64.powi(64)).abs() < 5e-7);
    }

    #[test]
    fn narrow_bands_take_several_stages() {
        let factors = |width, channels| -> Vec<_> {
            StagePlan::cascade(decimation(width), channels).iter().map(|stage| stage.decimation).collect()
        };
        assert_eq!(factors(1.0, 1), [1]);
        assert_eq!(factors(0.1, 1), [8]);
        assert_eq!(factors(12.5e3 / 30e6, 1), [8, 8, 8, 2]);
        assert_eq!(factors(12.5e3 / 30e6, 622), [1024]);
        assert_eq!(factors(500.0 / 100e6, 1000), [4096, 8, 4]);
    }
}
