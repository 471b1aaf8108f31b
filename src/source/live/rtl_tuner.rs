//! What each of the RTL-SDR's tuner chips can do.
//!
//! `rtl_tcp` never reports a failure, and librtlsdr reports none when an R820T does not lock, so the client must know.

use std::ops::RangeInclusive;

use super::Tuning;
use crate::source::BadOption;

/// Advice for a centre that is too low for the tuner.
pub(super) const DIRECT_ADVICE: &str = "For short waves, try --direct-sampling q, or --offset with an up-converter";

pub(super) struct Tuner {
    name: &'static str,
    /// The frequencies that it can tune to, in hertz.
    bands: &'static [RangeInclusive<f64>],
    /// Its range of gains, in tenths of a dB.
    gains: RangeInclusive<i32>,
    /// The only gains that librtlsdr understands for this chip. It is empty where the library finds a step itself.
    steps: &'static [i32],
}

/// In the order of their numbers in the greeting, from 1.
static TUNERS: [Tuner; 6] = [
    Tuner {
        name: "E4000",
        bands: &[52e6..=2200e6],
        gains: -10..=420,
        steps: &[-10, 15, 40, 65, 90, 115, 140, 165, 190, 215, 240, 290, 340, 420],
    },
    Tuner { name: "FC0012", bands: &[22e6..=948.6e6], gains: -99..=192, steps: &[-99, -40, 71, 179, 192] },
    Tuner { name: "FC0013", bands: &[22e6..=1100e6], gains: -99..=197, steps: &[] },
    Tuner { name: "FC2580", bands: &[146e6..=308e6, 438e6..=924e6], gains: 0..=0, steps: &[] },
    Tuner { name: "R820T", bands: &[24e6..=1766e6], gains: 0..=496, steps: &[] },
    // The RTL-SDR Blog V4 has this chip behind a converter for the frequencies under 28.8 MHz.
    Tuner { name: "R828D", bands: &[0.0..=1766e6], gains: 0..=496, steps: &[] },
];

pub(super) fn tenths(gain: f64) -> i32 {
    (gain * 10.0).round() as i32
}

impl Tuner {
    pub fn numbered(number: u32) -> Option<&'static Self> {
        TUNERS.get(number.checked_sub(1)? as usize)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        TUNERS.iter().find(|tuner| tuner.name == name)
    }

    /// Its range of gains, in dB.
    pub fn gains(&self) -> RangeInclusive<f64> {
        f64::from(*self.gains.start()) / 10.0..=f64::from(*self.gains.end()) / 10.0
    }

    pub fn check_center(&self, tuning: &Tuning) -> Result<(), BadOption> {
        let Some(reach) = tuning.missed_bands(self.bands).filter(|_| tuning.settings.direct_sampling.is_none()) else {
            return Ok(());
        };
        let advice = if tuning.could_sample_directly() { format!(". {DIRECT_ADVICE}") } else { String::new() };
        Err(BadOption(format!("the radio's {} tuner takes {reach}{advice}", self.name)))
    }

    pub fn check_gain(&self, tuning: &Tuning) -> Result<(), BadOption> {
        if tuning.settings.gain.is_some_and(|gain| !self.gains.contains(&tenths(gain))) {
            let (least, most) = self.gains().into_inner();
            return Err(BadOption(format!("the radio's {} tuner takes a --gain from {least} to {most} dB", self.name)));
        }
        Ok(())
    }

    /// The gain to send for `wanted`. Both are in tenths of a dB.
    pub fn step_for(&self, wanted: i32) -> i32 {
        self.steps.iter().copied().min_by_key(|step| step.abs_diff(wanted)).unwrap_or(wanted)
    }

    /// Like `step_for`, but in dB and for SoapySDR's module, which truncates gains to whole dB. An FC0012 still takes
    /// its truncated highest gain as the highest.
    pub fn whole_step_for(&self, wanted: f64) -> f64 {
        let steps = self.steps.iter().filter(|&step| step % 10 == 0 || step == self.gains.end());
        steps.min_by_key(|step| step.abs_diff(tenths(wanted))).map_or(wanted, |&step| f64::from(step) / 10.0)
    }
}
