//! Automatic gain control.

use std::collections::VecDeque;

use num_complex::Complex32;

/// The gain comes down over this many seconds before a peak, so nothing overshoots.
const LOOK_AHEAD: f64 = 0.002;
/// The envelope's peaks are found in spans of this many seconds. A click is over within `SPANS` of them.
const SPAN: f64 = 0.01;
const SPANS: usize = 4;
/// After a click, the gain comes back with this time constant in seconds.
const RECOVERY: f64 = 0.02;
/// After a signal that lasted, the gain stays for this many seconds, and then rises with the same time constant.
const HANG: f64 = 0.25;
/// Peaks within this ratio are one level. The gain then stays at the highest's, which leaves a tone undistorted.
const STEADY: f32 = 1.25;
/// Limits the gain to 140 dB.
const FAINTEST: f32 = 1e-7;

/// Brings the envelope's peaks to 1. It does not delay its signal: an output waits for the input after it.
pub struct Agc {
    /// The peaks of the latest whole spans.
    peaks: [f32; SPANS],
    /// The peak of the span under way, and its samples so far.
    growing: (f32, usize),
    span: usize,
    /// The level of the latest signal that lasted, and the spans since it was last reached.
    lasting: (f32, u32),
    /// The envelope that is brought to 1, and what it may fall by in a sample.
    level: f32,
    recovery: f32,
    /// The samples that wait, each with the gain that was wanted when it came.
    ahead: VecDeque<(Complex32, f32)>,
    look_ahead: usize,
}

impl Agc {
    /// `amplitude` is what is known of the signal, so that the noise just before it is not made as loud.
    pub fn new(rate: f64, amplitude: f32) -> Self {
        Self {
            peaks: [0.0; SPANS],
            growing: (0.0, 0),
            span: (SPAN * rate).ceil() as usize,
            lasting: (amplitude.max(FAINTEST), 0),
            level: 0.0,
            recovery: (-1.0 / (RECOVERY * rate)).exp() as f32,
            ahead: VecDeque::new(),
            look_ahead: (LOOK_AHEAD * rate).ceil() as usize,
        }
    }

    pub fn follow(&mut self, sample: Complex32) -> Option<Complex32> {
        self.growing = (self.growing.0.max(sample.norm_sqr().sqrt()), self.growing.1 + 1);
        if self.growing.1 == self.span {
            self.end_span();
        }
        let others = [self.growing.0, self.lasting.0, self.level * self.recovery];
        self.level = self.peaks.into_iter().chain(others).fold(0.0, f32::max);
        self.ahead.push_back((sample, self.level.recip()));
        if self.ahead.len() < self.look_ahead {
            return None;
        }
        let gain = self.ahead.iter().map(|(_, gain)| gain).sum::<f32>() / self.look_ahead as f32;
        self.ahead.pop_front().map(|(sample, _)| sample * gain)
    }

    fn end_span(&mut self) {
        self.peaks.rotate_left(1);
        self.peaks[SPANS - 1] = std::mem::take(&mut self.growing).0;
        let (least, most) =
            (self.peaks.into_iter().fold(f32::MAX, f32::min), self.peaks.into_iter().fold(0.0, f32::max));
        let (reached, (level, age)) = (if most < STEADY * least { most } else { least }, self.lasting);
        self.lasting = if reached * STEADY > level {
            (level.max(reached), 0)
        } else if f64::from(age) * SPAN < HANG {
            (level, age + 1)
        } else {
            ((level * (-SPAN / HANG).exp() as f32).max(FAINTEST), age)
        };
    }
}
