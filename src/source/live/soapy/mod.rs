//! Radios that SoapySDR drives.

mod advice;
mod binding;
mod front_end;
mod gain;
mod quirks;

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use self::binding::{Device, Read, Soapy};
use self::quirks::Quirks;
use super::rtl_tuner::{DIRECT_ADVICE, Tuner};
use super::tuning::Extras;
use super::{Branch, Endpoint, Flow, FrontEnd, Link, Offer, POLL, Radio, Tuning};
use crate::dsp::sample::{Encoding, RATES, SampleFormat};
use crate::dsp::units::with_prefix;
use crate::source::describe::Stated;
use crate::source::{BadOption, InputOptions};

const USUAL_RATES: [f64; 14] =
    [250e3, 500e3, 1e6, 1.024e6, 2e6, 2.048e6, 2.4e6, 3.2e6, 5e6, 8e6, 10e6, 20e6, 40e6, 56e6];
/// Rates that differ by less than this share are the same.
const RATE_TOLERANCE: f64 = 1e-3;
const READ_WORDS: usize = 1 << 15;

struct SoapyLink {
    device: Device,
    quirks: Quirks,
    /// The tuner chip, if the radio is an RTL-SDR with one that we know.
    tuner: Option<&'static Tuner>,
    /// The type that the module is asked for.
    format: &'static str,
    /// The type that the link delivers.
    encoding: Encoding,
    room: Vec<u64>,
    /// The last tuning that was asked for, and the one that resulted.
    applied: Option<(Tuning, Tuning)>,
    gains: RangeInclusive<f64>,
    front_end: FrontEnd,
    /// This and `direct_sampling` are the radio's actual state, even after a refusal.
    antenna: Option<&'static str>,
    direct_sampling: Option<Branch>,
    has_set_bandwidth: bool,
    extras: Extras,
}

/// Picks the radio's native type if its full scale is the type's, and otherwise floats, whose full scale is always 1.
fn choose_format(device: &Device, quirks: Quirks) -> (&'static str, Encoding) {
    let (native, full_scale) = device.native_format();
    let bytes = if quirks.has_offset_bytes { Encoding::U8 } else { Encoding::I8 };
    let own = [("CS8", bytes), ("CU8", Encoding::U8), ("CS16", Encoding::I16)];
    let fits =
        |(name, encoding): &(&str, Encoding)| *name == native && (full_scale - encoding.full_scale()).abs() <= 1.0;
    own.into_iter().find(fits).unwrap_or(("CF32", Encoding::F32))
}

fn open(arguments: &str) -> Result<Device> {
    let soapy = Soapy::get()?;
    Device::open(soapy, arguments).map_err(|said| {
        anyhow!(advice::explain(arguments, &said.to_string(), &soapy.modules(), &advice::plugged_radios()))
    })
}

fn nearest_in(ranges: &[RangeInclusive<f64>], wanted: f64) -> f64 {
    let candidates = ranges.iter().map(|range| wanted.max(*range.start()).min(*range.end()));
    candidates.min_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs())).unwrap_or(wanted)
}

/// The last result of a setting, if `wanted` repeats the last request or asks for that result.
fn kept<T: PartialEq>(applied: Option<(Tuning, Tuning)>, wanted: &Tuning, of: impl Fn(&Tuning) -> T) -> Option<T> {
    applied.filter(|(asked, got)| [of(asked), of(got)].contains(&of(wanted))).map(|(_, got)| of(&got))
}

impl SoapyLink {
    fn new(device: Device, extras: Extras) -> Self {
        let quirks = Quirks::of(&device.driver());
        let (format, encoding) = choose_format(&device, quirks);
        Self {
            tuner: Tuner::named(&device.hardware()).filter(|_| quirks.can_sample_directly),
            gains: device.gains(),
            front_end: front_end::survey(&device),
            device,
            quirks,
            format,
            encoding,
            room: vec![0; READ_WORDS],
            applied: None,
            antenna: None,
            direct_sampling: None,
            has_set_bandwidth: false,
            extras,
        }
    }

    /// The rates that it can do with its clock as it is now.
    fn rates(&self) -> Vec<RangeInclusive<f64>> {
        let mut rates = self.device.rates();
        let highest = rates.iter().map(|range| *range.end()).fold(0.0, f64::max);
        rates.extend(self.quirks.any_rate_from.filter(|&least| least < highest).map(|least| least..=highest));
        rates
    }

    /// A USRP lists a rate only after it has changed its clock for it, so the rate is set before it is judged.
    /// Reading it back is not enough: an Airspy repeats whatever it was told.
    fn set_rate(&mut self, wanted: f64) -> Result<f64> {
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
    fn set_center(&self, wanted: &Tuning, has_new_ppm: bool) -> Result<f64> {
        let error = if self.device.can_correct() { 1.0 } else { 1.0 + wanted.ppm * 1e-6 };
        if self.device.can_correct() && has_new_ppm {
            self.device.set_correction(wanted.ppm)?;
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
        Ok(((center - wanted.offset) * 1e3).round() / 1e3)
    }

    /// Refuses an unreachable centre for the radios that would not report one.
    fn check_center(&self, wanted: &Tuning) -> Result<(), BadOption> {
        wanted.check_direct_band()?;
        self.tuner.map(|tuner| tuner.check_center(wanted)).transpose()?;
        let missed = self.quirks.repeats_frequency.then(|| wanted.missed_bands(&self.device.frequencies())).flatten();
        missed.map_or(Ok(()), |reach| Err(BadOption(format!("the radio takes {reach}"))))
    }

    /// Switches direct sampling, and returns whether that was a change.
    fn set_direct_sampling(&mut self, wanted: Option<Branch>) -> Result<bool> {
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

    fn set_bias_tee(&self, is_on: bool) -> Result<()> {
        match self.device.setting_keys().into_iter().find(|key| self.quirks.is_bias_tee(key)) {
            Some(key) => self.device.write_setting(&key, if is_on { c"true" } else { c"false" })?,
            None => ensure!(!is_on, "the radio has no bias tee that SoapySDR can switch"),
        }
        Ok(())
    }

    fn start(&mut self) -> Result<()> {
        self.device.start(self.format)?;
        // A HackRF drops its bias tee whenever its stream stops.
        if self.applied.is_some_and(|(_, tuning)| tuning.bias_tee) {
            self.set_bias_tee(true)?;
        }
        Ok(())
    }
}

impl Link for SoapyLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        if !self.device.is_streaming() {
            self.start()?;
        }
        let Read::Bytes(count) = self.device.read(&mut self.room, POLL)? else { return Ok(Flow::AfterLoss) };
        let read: &[u8] = &bytemuck::cast_slice(&self.room)[..count];
        if (self.format, self.encoding) == ("CS8", Encoding::U8) {
            // This gives back the converter's own codes.
            bytes.extend(read.iter().map(|byte| byte.wrapping_add(128)));
        } else {
            bytes.extend_from_slice(read);
        }
        Ok(Flow::Unbroken)
    }

    fn tune(&mut self, wanted: &Tuning) -> Result<Tuning> {
        let wanted =
            &Tuning { ppm: if self.quirks.has_whole_ppm { wanted.ppm.round() } else { wanted.ppm }, ..*wanted };
        // After a refusal part-way, everything is set again.
        let applied = self.applied.take();
        // The same goes for a change of path, which resets an RTL-SDR's tuner and may change what gains a radio has.
        let changes = [
            self.set_channel(wanted.channel)?,
            self.set_antenna(wanted.antenna)?,
            self.set_direct_sampling(wanted.direct_sampling)?,
        ];
        let applied = applied.filter(|_| !changes.contains(&true));
        self.check_center(wanted)?;
        let [sends_ppm, sends_bias] = self.extras.to_send(applied.as_ref().map(|(asked, _)| asked), wanted);

        let kept_rate = kept(applied, wanted, |tuning| tuning.rate);
        let rate = kept_rate.map_or_else(|| self.set_rate(wanted.rate), Ok)?;
        // Many modules choose a filter anew with each rate.
        let bandwidth = kept_rate.and(kept(applied, wanted, |tuning| tuning.bandwidth));
        let bandwidth = bandwidth.map_or_else(|| self.set_bandwidth(wanted.bandwidth, rate), Ok)?;
        let center = self.set_center(wanted, sends_ppm)?;
        let kept_gain = kept(applied, wanted, |tuning| (tuning.gain, tuning.stages));
        let (gain, stages) = kept_gain.map_or_else(|| self.set_gain(wanted), Ok)?;
        if sends_bias {
            self.set_bias_tee(wanted.bias_tee)?;
        }
        let got = Tuning { center, rate, gain, stages, bandwidth, antenna: self.antenna, ..*wanted };
        Ok(self.applied.insert((*wanted, got)).1)
    }

    fn report(&self, radio: &mut Radio) {
        (radio.gains, radio.front_end) = (self.gains.clone(), self.front_end.clone());
    }

    fn longest_silence(&self) -> Option<Duration> {
        Some(Duration::from_secs(3))
    }

    /// A stream that was stopped for the retune holds nothing back.
    fn buffered_samples(&self) -> u64 {
        let samples = (self.device.buffer_samples() as u64).max(self.quirks.buffered_samples);
        if self.device.is_streaming() { samples } else { 0 }
    }
}

pub(super) fn reach(arguments: &str, options: &InputOptions) -> Result<Endpoint> {
    if options.format.is_some() {
        return Err(BadOption("a radio gives its own type, so --format does not apply".into()).into());
    }
    let extras = Extras::default();
    let mut link = SoapyLink::new(open(arguments)?, extras.clone());
    let (encoding, ranges) = (link.encoding, link.rates());
    // With --audio, the channels are I and Q.
    let channel = if options.complex == Some(false) { 0 } else { options.channel };
    let mut wanted = Tuning { channel, ..Tuning::asked_by(options) };
    if options.rate.is_none() {
        wanted.rate = nearest_in(&ranges, wanted.rate);
    }
    let tuning = link.tune(&wanted)?;
    let warning = link.gain_warning(&wanted, &tuning);

    let mut rates: Vec<_> = USUAL_RATES.into_iter().map(|rate| nearest_in(&ranges, rate)).collect();
    rates.dedup();
    let format_of_samples = SampleFormat { big_endian: cfg!(target_endian = "big"), ..SampleFormat::complex(encoding) };
    let stated = Stated { format: Some(format_of_samples), ..Stated::default() };
    let (name, arguments) = (format!("soapy:{arguments}"), arguments.to_owned());
    let connect = move || -> Result<Box<dyn Link>> {
        let link = SoapyLink::new(open(&arguments)?, extras.clone());
        ensure!(link.encoding == encoding, "another kind of radio has taken its place");
        Ok(Box::new(link))
    };
    Ok(Endpoint {
        radio: Some(Radio {
            tuning,
            gains: link.gains.clone(),
            rates,
            can_sample_directly: link.quirks.can_sample_directly,
            front_end: link.front_end.clone(),
        }),
        link: Some(Box::new(link)),
        warning,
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
