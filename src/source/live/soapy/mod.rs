//! Radios that SoapySDR drives.

mod advice;
mod binding;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use self::binding::{Device, Read, Soapy};
use super::remote::Extras;
use super::{Endpoint, Flow, Link, Offer, POLL, Radio, Tuning};
use crate::dsp::sample::{Encoding, RATES, SampleFormat};
use crate::dsp::units::with_prefix;
use crate::source::describe::Stated;
use crate::source::{BadOption, InputOptions};

const USUAL_RATES: [f64; 14] =
    [250e3, 500e3, 1e6, 1.024e6, 2e6, 2.048e6, 2.4e6, 3.2e6, 5e6, 8e6, 10e6, 20e6, 40e6, 56e6];
const READ_WORDS: usize = 1 << 15;

struct SoapyLink {
    device: Device,
    format: &'static str,
    room: Vec<u64>,
    /// What was asked for last, and what came of it.
    applied: Option<(Tuning, Tuning)>,
    extras: Extras,
}

/// A radio's own type, unless its full scale is not that type's. Floats always have full scale at 1.
fn choose_format(device: &Device) -> (&'static str, Encoding) {
    let (native, full_scale) = device.native_format();
    let own = [("CS8", Encoding::I8), ("CU8", Encoding::U8), ("CS16", Encoding::I16)];
    let fits =
        |(name, encoding): &(&str, Encoding)| *name == native && (full_scale - encoding.full_scale()).abs() <= 1.0;
    own.into_iter().find(fits).unwrap_or(("CF32", Encoding::F32))
}

fn open(arguments: &str) -> Result<Device> {
    let soapy = Soapy::get()?;
    soapy.open(arguments).map_err(|said| {
        anyhow!(advice::explain(arguments, &said.to_string(), &soapy.modules(), &advice::plugged_radios()))
    })
}

fn nearest_rate(ranges: &[RangeInclusive<f64>], wanted: f64) -> f64 {
    let candidates = ranges.iter().map(|range| wanted.max(*range.start()).min(*range.end()));
    candidates.min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs())).unwrap_or(wanted)
}

impl SoapyLink {
    fn new(device: Device, format: &'static str, extras: Extras) -> Self {
        Self { device, format, room: vec![0; READ_WORDS], applied: None, extras }
    }

    fn set_rate(&mut self, wanted: f64) -> Result<f64> {
        let nearest = nearest_rate(&self.device.rates(), wanted);
        if (nearest - wanted).abs() > 1e-3 * wanted {
            let nearest = with_prefix(nearest, "S/s", 7);
            return Err(BadOption(format!("the radio cannot do that --rate. The nearest is {nearest}")).into());
        }
        // Many drivers cannot change it while they stream.
        self.device.stop();
        Ok(Some(self.device.set_rate(wanted)?).filter(|rate| RATES.contains(rate)).unwrap_or(wanted))
    }

    /// Returns the true centre. Where the driver cannot correct its crystal, it is tuned off by as much.
    fn set_center(&self, wanted: &Tuning, has_new_ppm: bool) -> Result<f64> {
        let error = if self.device.can_correct() { 1.0 } else { 1.0 + wanted.ppm * 1e-6 };
        if self.device.can_correct() && has_new_ppm {
            self.device.set_correction(wanted.ppm)?;
        }
        let center = self.device.set_frequency(wanted.center / error)? * error;
        Ok(if center > 0.0 && center.is_finite() { (center * 1e3).round() / 1e3 } else { wanted.center })
    }
}

impl Link for SoapyLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        if !self.device.is_streaming() {
            self.device.start(self.format)?;
        }
        match self.device.read(&mut self.room, POLL)? {
            Read::Bytes(count) => bytes.extend_from_slice(&bytemuck::cast_slice(&self.room)[..count]),
            Read::Overflow => return Ok(Flow::AfterLoss),
        }
        Ok(Flow::Unbroken)
    }

    fn tune(&mut self, wanted: &Tuning) -> Result<Tuning> {
        // After a refusal part-way, everything is set again.
        let applied = self.applied.take();
        let kept = |of: fn(&Tuning) -> Option<f64>| {
            applied.filter(|(asked, got)| [of(asked), of(got)].contains(&of(wanted))).map(|(_, got)| got)
        };
        let [sends_ppm, sends_bias] = self.extras.to_send(applied.as_ref().map(|(asked, _)| asked), wanted);
        let rate = kept(|tuning| Some(tuning.rate)).map_or_else(|| self.set_rate(wanted.rate), |old| Ok(old.rate))?;
        let center = self.set_center(wanted, sends_ppm)?;
        let gain = kept(|tuning| tuning.gain).map_or_else(|| self.device.set_gain(wanted.gain), |old| Ok(old.gain))?;
        if sends_bias {
            match self.device.setting_keys().into_iter().find(|key| key.to_lowercase().contains("bias")) {
                Some(key) => self.device.write_setting(&key, if wanted.bias_tee { c"true" } else { c"false" })?,
                None => ensure!(!wanted.bias_tee, "the radio has no bias tee that SoapySDR can switch"),
            }
        }
        Ok(self.applied.insert((*wanted, Tuning { center, rate, gain, ..*wanted })).1)
    }

    fn longest_silence(&self) -> Option<Duration> {
        Some(Duration::from_secs(3))
    }
}

pub(super) fn reach(arguments: &str, options: &InputOptions) -> Result<Endpoint> {
    if options.format.is_some() {
        return Err(BadOption("a radio gives its own type, so --format does not apply".into()).into());
    }
    let device = open(arguments)?;
    let ((format, encoding), ranges, gains) = (choose_format(&device), device.rates(), device.gains());
    let mut wanted = Tuning::asked_by(options);
    if options.rate.is_none() {
        wanted.rate = nearest_rate(&ranges, wanted.rate);
    }
    let extras = Extras::default();
    let mut link = SoapyLink::new(device, format, extras.clone());
    let tuning = link.tune(&wanted)?;

    let mut rates: Vec<_> = USUAL_RATES.into_iter().map(|rate| nearest_rate(&ranges, rate)).collect();
    rates.dedup();
    let format_of_samples = SampleFormat { big_endian: cfg!(target_endian = "big"), ..SampleFormat::complex(encoding) };
    let stated = Stated { format: Some(format_of_samples), ..Stated::default() };
    let (name, arguments) = (format!("soapy:{arguments}"), arguments.to_owned());
    let connect =
        move || -> Result<Box<dyn Link>> { Ok(Box::new(SoapyLink::new(open(&arguments)?, format, extras.clone()))) };
    Ok(Endpoint {
        radio: Some(Radio { tuning, gains, rates }),
        link: Some(Box::new(link)),
        ..Endpoint::new(name, stated, connect)
    })
}

pub(super) fn offers() -> Result<Vec<Offer>> {
    let soapy = Soapy::get()?;
    let offer = |radio: Vec<(String, String)>| {
        let value = |key: &str| radio.iter().find(|(other, _)| other == key).map(|(_, value)| value.clone());
        // Sound cards are listed on their own.
        let driver = value("driver").filter(|driver| driver != "audio")?;
        let naming = ["driver", "serial", "remote", "uri"].into_iter();
        let pairs: Vec<_> =
            naming.filter_map(|key| Some(format!("{key}={}", value(key).filter(|text| !text.is_empty())?))).collect();
        Some(Offer { spec: format!("soapy:{}", pairs.join(",")), label: value("label").unwrap_or(driver) })
    };
    let offers: Vec<_> = soapy.radios().into_iter().filter_map(offer).collect();
    if offers.is_empty()
        && let Some(obstacle) = advice::obstacle(None, &soapy.modules(), &advice::plugged_radios())
    {
        bail!(obstacle);
    }
    Ok(offers)
}
