//! Following the stereo pilot, and judging by it how much stereo the station can bear.

use std::f32::consts::{SQRT_2, TAU};
use std::ops::Range;

use num_complex::{Complex32, Complex64};

use super::band_filter::{BandFilter, Multiplex};

pub const PILOT_HZ: f64 = 19_000.0;
/// The multiplex is empty for 4 kHz on each side of the pilot, so what else this passes is noise.
const CUTOFF_HZ: f64 = 1_500.0;
/// The pilot is looked at once in this many frames.
const FRAMES_BETWEEN: u32 = 16;
const LOOP_HZ: f32 = 15.0;
/// The pilot is sought this far off, which is a clock error of 1,000 ppm.
const FARTHEST_HZ: f32 = 19.0;
/// The time constant of the level and the noise, and the time that a fade takes.
const SECONDS: f32 = 0.04;
/// A pilot is 8 to 10% of the deviation, and half of that reaches the baseband.
const FAINTEST: f32 = 0.01;
/// Stereo fades in as the pilot rises over its noise by these decibels. Its hiss is then about 26 to 34 dB down.
const FADE_DB: Range<f32> = 23.0..31.0;

pub struct Pilot {
    filter: BandFilter,
    /// The seconds from one look to the next.
    period: f32,
    frames_to_wait: u32,
    /// Against a cosine of exactly 19 kHz, in radians and radians a look.
    phase: f32,
    frequency: f32,
    last: Complex32,
    /// The amplitude that is in phase with the loop, and the power of all that is not steady.
    level: f32,
    noise: f32,
    /// From 0 for mono to 1 for full stereo.
    blend: f32,
    is_stereo: bool,
    subcarrier: Complex32,
}

impl Pilot {
    pub fn new(input_rate: f64, half: usize, output_rate: f64) -> Self {
        let fits = if input_rate > 6.0 * PILOT_HZ { Complex64::ONE } else { Complex64::ZERO };
        Self {
            filter: BandFilter::new(input_rate, half, PILOT_HZ, CUTOFF_HZ, |_| fits),
            period: FRAMES_BETWEEN as f32 / output_rate as f32,
            frames_to_wait: 0,
            phase: 0.0,
            frequency: 0.0,
            last: Complex32::ZERO,
            level: 0.0,
            noise: 0.0,
            blend: 0.0,
            is_stereo: false,
            subcarrier: Complex32::ZERO,
        }
    }

    pub fn is_stereo(&self) -> bool {
        self.is_stereo
    }

    /// The 38 kHz subcarrier at baseband, scaled by the share of stereo. `None` is mono. Call it for every frame.
    pub fn subcarrier_at(&mut self, multiplex: &Multiplex, at: i64) -> Option<Complex32> {
        if self.frames_to_wait == 0 {
            self.look(self.filter.baseband_at(multiplex, at));
            self.frames_to_wait = FRAMES_BETWEEN;
        }
        self.frames_to_wait -= 1;
        (self.blend > 0.0).then_some(self.subcarrier)
    }

    fn look(&mut self, pilot: Complex32) {
        let (turned, gain) = (pilot * Complex32::cis(-self.phase), TAU * LOOP_HZ * self.period);
        let farthest = TAU * FARTHEST_HZ * self.period;
        self.frequency = (self.frequency + gain * gain * turned.arg()).clamp(-farthest, farthest);
        self.phase = (self.phase + self.frequency + SQRT_2 * gain * turned.arg()) % TAU;

        let share = (self.period / SECONDS).min(1.0);
        self.level += share * (turned.re - self.level);
        self.noise += share * ((pilot - self.last).norm_sqr() / 2.0 - self.noise);
        self.last = pilot;
        let decibels = 10.0 * (self.level * self.level / self.noise).log10();
        let wanted =
            if self.level > FAINTEST { (decibels - FADE_DB.start) / (FADE_DB.end - FADE_DB.start) } else { 0.0 };
        self.blend += (wanted.clamp(0.0, 1.0) - self.blend).clamp(-share, share);
        self.is_stereo = self.blend > if self.is_stereo { 0.2 } else { 0.7 };

        // Pilot and subcarrier are sines that rise through zero together. As cosines, that leaves a quarter turn.
        self.subcarrier = Complex32::I * Complex32::from_polar(self.blend, 2.0 * self.phase);
    }
}
