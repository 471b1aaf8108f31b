//! An open radio's state, and setting its rate, centre and signal path.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};

use super::binding::SoapyDevice;
use super::capabilities::{RATE_TOLERANCE, nearest_in, survey};
use super::quirks::Quirks;
use crate::dsp::sample::{Encoding, RATES};
use crate::dsp::units::with_prefix;
use crate::source::BadOption;
use crate::source::live::rtl_tuner::{DIRECT_ADVICE, Tuner};
use crate::source::live::tuning::EverRequested;
use crate::source::live::{Branch, FrontEnd, Tuning};

const READ_WORDS: usize = 1 << 15;

pub(super) struct SoapyLink {
    pub device: SoapyDevice,
    pub quirks: Quirks,
    /// The tuner chip, if the radio is an RTL-SDR with one that we know.
    pub tuner: Option<&'static Tuner>,
    /// The type that the module is asked for.
    pub format: &'static str,
    /// The type that the link delivers.
    pub encoding: Encoding,
    pub buffer: Vec<u64>,
    /// The last tuning that was asked for, and the one that resulted.
    pub applied: Option<(Tuning, Tuning)>,
    pub gains: RangeInclusive<f64>,
    pub front_end: FrontEnd,
    /// This and `direct_sampling` are the radio's actual state, even after a refusal.
    pub antenna: Option<&'static str>,
    pub direct_sampling: Option<Branch>,
    pub has_set_bandwidth: bool,
    pub ever_requested: EverRequested,
}

/// Picks the radio's native type if its full scale is the type's, and otherwise floats, whose full scale is always 1.
fn choose_format(device: &SoapyDevice, quirks: Quirks) -> (&'static str, Encoding) {
    let (native, full_scale) = device.native_format();
    let bytes = if quirks.has_offset_bytes { Encoding::U8 } else { Encoding::I8 };
    let own = [("CS8", bytes), ("CU8", Encoding::U8), ("CS16", Encoding::I16)];
    let fits =
        |(name, encoding): &(&str, Encoding)| *name == native && (full_scale - encoding.full_scale()).abs() <= 1.0;
    own.into_iter().find(fits).unwrap_or(("CF32", Encoding::F32))
}

impl SoapyLink {
    pub fn new(device: SoapyDevice, ever_requested: EverRequested) -> Self {
        let quirks = Quirks::of(&device.driver());
        let (format, encoding) = choose_format(&device, quirks);
        Self {
            tuner: Tuner::named(&device.hardware()).filter(|_| quirks.can_sample_directly),
            gains: device.gains(),
            front_end: survey(&device),
            device,
            quirks,
            format,
            encoding,
            buffer: vec![0; READ_WORDS],
            applied: None,
            antenna: None,
            direct_sampling: None,
            has_set_bandwidth: false,
            ever_requested,
        }
    }

    /// The rates that it can do with its clock as it is now.
    pub fn rates(&self) -> Vec<RangeInclusive<f64>> {
        let mut rates = self.device.rates();
        let highest = rates.iter().map(|range| *range.end()).fold(0.0, f64::max);
        rates.extend(self.quirks.any_rate_from.filter(|&least| least < highest).map(|least| least..=highest));
        rates
    }

    /// A USRP lists a rate only after it has changed its clock for it, so the rate is set before it is judged.
    /// Reading it back is not enough: an Airspy repeats whatever it was told.
    pub fn set_rate(&mut self, wanted: f64) -> Result<f64> {
        let is_near = |rate: f64| (rate - wanted).abs() <= RATE_TOLERANCE * wanted;
        // Many drivers cannot change it while they stream.
        self.device.stop();
        let chosen = self.device.set_rate(wanted);
        let nearest = nearest_in(&self.rates(), wanted);
        if !is_near(nearest) {
            let nearest = with_prefix(nearest, "S/s", 7);
            return Err(BadOption(format!("the radio cannot do that --rate. The nearest is {nearest}")).into());
        }
        Ok(Some(chosen?).filter(|rate| RATES.contains(rate)).unwrap_or(wanted))
    }

    /// Tunes, and returns the true centre. If the driver cannot correct its crystal, the frequency is offset instead.
    pub fn set_center(&self, wanted: &Tuning, has_new_ppm: bool) -> Result<f64> {
        let error = if self.device.can_correct() { 1.0 } else { 1.0 + wanted.settings.ppm * 1e-6 };
        if self.device.can_correct() && has_new_ppm {
            self.device.set_correction(wanted.settings.ppm)?;
        }
        let center = match self.device.set_frequency(wanted.center_at_radio() / error) {
            Err(fault) if self.quirks.can_sample_directly && wanted.could_sample_directly() => {
                return Err(BadOption(format!("{fault:#}{}. {DIRECT_ADVICE}", wanted.offset_note())).into());
            }
            chosen => chosen? * error,
        };
        if !(center > 0.0 && center.is_finite()) {
            return Ok(wanted.center);
        }
        // Some modules stay where they were, or stop at the end of their range, and report no error.
        if (center - wanted.center_at_radio()).abs() > wanted.rate / 2.0 {
            let (center, note) = (with_prefix(center, "Hz", 7), wanted.offset_note());
            return Err(BadOption(format!("the radio cannot reach that --center. It tuned to {center}{note}")).into());
        }
        Ok(((center - wanted.settings.offset) * 1e3).round() / 1e3)
    }

    /// Refuses an unreachable centre for the radios that would not report one.
    pub fn check_center(&self, wanted: &Tuning) -> Result<(), BadOption> {
        wanted.check_direct_band()?;
        self.tuner.map(|tuner| tuner.check_center(wanted)).transpose()?;
        let missed = self.quirks.repeats_frequency.then(|| wanted.missed_bands(&self.device.frequencies())).flatten();
        missed.map_or(Ok(()), |reach| Err(BadOption(format!("the radio takes {reach}"))))
    }

    /// Switches direct sampling, and returns whether that was a change.
    pub fn set_direct_sampling(&mut self, wanted: Option<Branch>) -> Result<bool> {
        if wanted == self.direct_sampling {
            return Ok(false);
        }
        if !self.quirks.can_sample_directly {
            return Err(BadOption("the radio is no RTL-SDR, so --direct-sampling does not apply".into()).into());
        }
        self.device.write_setting("direct_samp", [c"0", c"1", c"2"][wanted.map_or(0, |branch| branch as usize)])?;
        self.direct_sampling = wanted;
        Ok(true)
    }

    pub fn set_bias_tee(&self, is_on: bool) -> Result<()> {
        match self.device.setting_keys().into_iter().find(|key| self.quirks.is_bias_tee(key)) {
            Some(key) => self.device.write_setting(&key, if is_on { c"true" } else { c"false" })?,
            None => ensure!(!is_on, "the radio has no bias tee that SoapySDR can switch"),
        }
        Ok(())
    }

    pub fn start(&mut self) -> Result<()> {
        self.device.start(self.format)?;
        // A HackRF drops its bias tee whenever its stream stops.
        if self.applied.is_some_and(|(_, tuning)| tuning.settings.bias_tee) {
            self.set_bias_tee(true)?;
        }
        Ok(())
    }
}
