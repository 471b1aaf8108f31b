//! Decoding the multiplex of an FM broadcast: stereo as in ITU-R BS.450, and RDS as in IEC 62106.
//!
//! The multiplex holds the sum of left and right up to 15 kHz, a pilot at 19 kHz, their difference about 38 kHz, and
//! RDS about 57 kHz. Each part has a filter of its own, which is worked out only at the instants that it is needed.

mod band_filter;
pub mod blocks;
mod pilot;
mod rds;
mod station;

use std::f64::consts::TAU;

use num_complex::Complex64;

use self::band_filter::{BandFilter, Multiplex};
pub use self::pilot::PILOT_HZ;
use self::pilot::Pilot;
pub use self::rds::BIT_RATE;
use self::rds::Rds;

/// The sound's filters are flat to 15 kHz, and have fallen away by the pilot.
const SOUND_CUTOFF_HZ: f64 = 16_900.0;
/// Leaves a resampler room above the sound.
const LOWEST_OUTPUT_RATE: f64 = 47_500.0;
/// How far the sound's filters reach to each side, in seconds.
const REACH: f64 = 0.7e-3;
/// Takes out the steady offset of a receiver that is tuned a little beside the station.
const HIGH_PASS_HZ: f64 = 3.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BroadcastStatus {
    pub is_stereo: bool,
    /// RDS's programme service name, once all of it is certain.
    pub name: Option<String>,
    /// RDS's radio text, likewise.
    pub text: Option<String>,
}

/// Takes an FM discriminator's output, and gives left and right. A weak station fades to mono.
pub struct BroadcastDecoder {
    multiplex: Multiplex,
    decimation: usize,
    /// In output frames.
    delay: usize,
    /// The output frames so far.
    frames: i64,
    sum: BandFilter,
    difference: BandFilter,
    pilot: Pilot,
    rds: Rds,
    /// The share of its input that the de-emphasis takes in each frame, and its state.
    deemphasis: (f32, [f32; 2]),
    /// The same for the offset.
    offset: (f32, [f32; 2]),
}

impl BroadcastDecoder {
    /// `input_rate` must be over 120 kS/s for the whole multiplex to fit. Under that the sound is mono.
    pub fn new(input_rate: f64, deemphasis_seconds: Option<f64>) -> Self {
        let decimation = ((input_rate / LOWEST_OUTPUT_RATE) as usize).max(1);
        let output_rate = input_rate / decimation as f64;
        let delay = (REACH * output_rate).ceil() as usize;
        let half = delay * decimation;

        // One pole at the output rate strays from the analogue curve in the treble, so the filters make up the rest.
        let seconds = deemphasis_seconds.unwrap_or(0.0).max(0.0);
        let pole = (-1.0 / (seconds * output_rate)).exp();
        let rest = |hertz: f64| {
            (1.0 - pole * Complex64::cis(-TAU * hertz / output_rate))
                / ((1.0 - pole) * Complex64::new(1.0, TAU * hertz * seconds))
        };
        let cutoff = SOUND_CUTOFF_HZ.min(0.445 * input_rate);
        Self {
            multiplex: Multiplex::new(input_rate, (2 * half).max(Rds::reach(input_rate))),
            decimation,
            delay,
            frames: 0,
            sum: BandFilter::new(input_rate, half, 0.0, cutoff, rest),
            difference: BandFilter::new(input_rate, half, 2.0 * PILOT_HZ, cutoff, rest),
            pilot: Pilot::new(input_rate, half, output_rate),
            rds: Rds::new(input_rate),
            deemphasis: ((1.0 - pole) as f32, [0.0; 2]),
            offset: ((TAU * HIGH_PASS_HZ / output_rate) as f32, [0.0; 2]),
        }
    }

    /// The input's rate over a whole number. It is at least 47.5 kS/s if the input's is.
    pub fn output_rate(&self) -> f64 {
        self.multiplex.rate / self.decimation as f64
    }

    /// The output frame that stands for the first input sample.
    pub fn delay(&self) -> usize {
        self.delay
    }

    pub fn status(&self) -> BroadcastStatus {
        let station = self.rds.station();
        BroadcastStatus { is_stereo: self.pilot.is_stereo(), name: station.name(), text: station.text() }
    }

    /// `multiplex` is the phase step between neighbouring samples, scaled so that 1 is 75 kHz. A frame's left is the
    /// sum plus the difference on that scale, so a fully modulated station peaks at 0.9.
    pub fn feed(&mut self, multiplex: &[f32], stereo_out: &mut Vec<[f32; 2]>) {
        self.multiplex.extend(multiplex);
        while self.frames * (self.decimation as i64) < self.multiplex.end() {
            let at = (self.frames - self.delay as i64) * self.decimation as i64;
            let sum = self.sum.real_at(&self.multiplex, at);
            let difference = self.pilot.subcarrier_at(&self.multiplex, at).map_or(0.0, |subcarrier| {
                2.0 * (self.difference.baseband_at(&self.multiplex, at) * subcarrier.conj()).re
            });
            let sound = smooth(&mut self.deemphasis, [sum + difference, sum - difference]);
            let offset = smooth(&mut self.offset, sound);
            stereo_out.push([sound[0] - offset[0], sound[1] - offset[1]]);
            self.frames += 1;
        }
        self.rds.follow(&self.multiplex);
    }
}

/// One step of a one-pole low-pass filter.
fn smooth((share, state): &mut (f32, [f32; 2]), frame: [f32; 2]) -> [f32; 2] {
    *state = [0, 1].map(|side| state[side] + *share * (frame[side] - state[side]));
    *state
}
