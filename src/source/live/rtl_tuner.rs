//! What each of the RTL-SDR's tuner chips can do. `rtl_tcp` never reports a failure, so the client must know.

use std::ops::RangeInclusive;

use super::Tuning;
use crate::dsp::units::with_prefix;
use crate::source::BadOption;

/// For a centre that is too low for the tuner.
pub(super) const DIRECT_ADVICE: &str = "For short waves, try --direct-sampling q, or --offset with an up-converter";

pub(super) struct Tuner {
    name: &'static str,
    /// In hertz.
    bands: &'static [RangeInclusive<f64>],
    /// In tenths of a dB.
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

    /// In dB.
    pub fn gains(&self) -> RangeInclusive<f64> {
        f64::from(*self.gains.start()) / 10.0..=f64::from(*self.gains.end()) / 10.0
    }

    /// Fails if the centre or the gain is out of this chip's reach.
    pub fn check(&self, tuning: &Tuning) -> Result<(), BadOption> {
        let refuse = |what: String| Err(BadOption(format!("the radio's {} tuner takes {what}", self.name)));
        if tuning.direct_sampling.is_none() && !self.bands.iter().any(|band| band.contains(&tuning.center_at_radio())) {
            let hertz = |edge: &f64| with_prefix(*edge, "Hz", 4);
            let bands: Vec<_> = self
                .bands
                .iter()
                .map(|band| format!("from {} to {}", hertz(band.start()), hertz(band.end())))
                .collect();
            let advice = if tuning.could_sample_directly() { format!(". {DIRECT_ADVICE}") } else { String::new() };
            return refuse(format!("a --center {}{}{advice}", bands.join(" or "), tuning.offset_note()));
        }
        if tuning.gain.is_some_and(|gain| !self.gains.contains(&tenths(gain))) {
            let (least, most) = self.gains().into_inner();
            return refuse(format!("a --gain from {least} to {most} dB"));
        }
        Ok(())
    }

    /// The gain to send for `wanted`. Both are in tenths of a dB.
    pub fn step_for(&self, wanted: i32) -> i32 {
        self.steps.iter().copied().min_by_key(|step| step.abs_diff(wanted)).unwrap_or(wanted)
    }
}
