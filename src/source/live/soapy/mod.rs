//! Radios that SoapySDR drives.

mod advice;
mod binding;
mod capabilities;
mod front_end;
mod gain;
mod quirks;
mod state;

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use self::binding::{Read, Soapy, SoapyDevice};
use self::capabilities::{nearest_in, usual_rates_in};
use self::state::SoapyLink;
use super::flow::{Flow, POLL};
use super::link::{Endpoint, Link};
use super::tuning::EverRequested;
use super::{AttachedSource, Radio, Tuning};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::recording::Stated;
use crate::source::{BadOption, InputOptions, RadioSettings};

fn open(arguments: &str) -> Result<SoapyDevice> {
    let soapy = Soapy::get()?;
    SoapyDevice::open(soapy, arguments).map_err(|said| {
        anyhow!(advice::explain(arguments, &said.to_string(), &soapy.modules(), &advice::plugged_radios()))
    })
}

/// The last result of a setting, if `wanted` repeats the last request or asks for that result.
fn kept<T: PartialEq>(applied: Option<(Tuning, Tuning)>, wanted: &Tuning, of: impl Fn(&Tuning) -> T) -> Option<T> {
    applied.filter(|(asked, got)| [of(asked), of(got)].contains(&of(wanted))).map(|(_, got)| of(&got))
}

impl Link for SoapyLink {
    fn receive(&mut self, bytes: &mut Vec<u8>) -> Result<Flow> {
        if !self.device.is_streaming() {
            self.start()?;
        }
        let Read::Bytes(count) = self.device.read(&mut self.buffer, POLL)? else { return Ok(Flow::AfterLoss) };
        let read: &[u8] = &bytemuck::cast_slice(&self.buffer)[..count];
        if (self.format, self.encoding) == ("CS8", Encoding::U8) {
            // This gives back the converter's own codes.
            bytes.extend(read.iter().map(|byte| byte.wrapping_add(128)));
        } else {
            bytes.extend_from_slice(read);
        }
        Ok(Flow::Unbroken)
    }

    fn tune(&mut self, wanted: &Tuning) -> Result<Tuning> {
        let ppm = if self.quirks.has_whole_ppm { wanted.settings.ppm.round() } else { wanted.settings.ppm };
        let wanted = &Tuning { settings: RadioSettings { ppm, ..wanted.settings }, ..*wanted };
        // After a refusal part-way, everything is set again.
        let applied = self.applied.take();
        // The same goes for a change of path, which resets an RTL-SDR's tuner and may change what gains a radio has.
        let changes = [
            self.set_channel(wanted.channel)?,
            self.set_antenna(wanted.settings.antenna)?,
            self.set_direct_sampling(wanted.settings.direct_sampling)?,
        ];
        let applied = applied.filter(|_| !changes.contains(&true));
        self.check_center(wanted)?;
        let [sends_ppm, sends_bias] = self.ever_requested.to_send(applied.as_ref().map(|(asked, _)| asked), wanted);

        let kept_rate = kept(applied, wanted, |tuning| tuning.rate);
        let rate = kept_rate.map_or_else(|| self.set_rate(wanted.rate), Ok)?;
        // Many modules choose a filter anew with each rate.
        let bandwidth = kept_rate.and(kept(applied, wanted, |tuning| tuning.settings.bandwidth));
        let bandwidth = bandwidth.map_or_else(|| self.set_bandwidth(wanted.settings.bandwidth, rate), Ok)?;
        let center = self.set_center(wanted, sends_ppm)?;
        let kept_gain = kept(applied, wanted, |tuning| (tuning.settings.gain, tuning.settings.stages));
        let (gain, stages) = kept_gain.map_or_else(|| self.set_gain(wanted), Ok)?;
        if sends_bias {
            self.set_bias_tee(wanted.settings.bias_tee)?;
        }
        let settings = RadioSettings { gain, stages, bandwidth, antenna: self.antenna, ..wanted.settings };
        let got = Tuning { center, rate, settings, ..*wanted };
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

pub(super) fn endpoint(arguments: &str, options: &InputOptions) -> Result<Endpoint> {
    if options.format.is_some() {
        return Err(BadOption("a radio gives its own type, so --format does not apply".into()).into());
    }
    let ever_requested = EverRequested::default();
    let mut link = SoapyLink::new(open(arguments)?, ever_requested.clone());
    let (encoding, ranges) = (link.encoding, link.rates());
    // With --audio, the channels are I and Q.
    let channel = if options.complex == Some(false) { 0 } else { options.channel };
    let mut wanted = Tuning { channel, ..Tuning::asked_by(options) };
    if options.rate.is_none() {
        wanted.rate = nearest_in(&ranges, wanted.rate);
    }
    let tuning = link.tune(&wanted)?;
    let warning = link.gain_warning(&wanted, &tuning);

    let format_of_samples = SampleFormat { big_endian: cfg!(target_endian = "big"), ..SampleFormat::complex(encoding) };
    let stated = Stated { format: Some(format_of_samples), ..Stated::default() };
    let (name, arguments) = (format!("soapy:{arguments}"), arguments.to_owned());
    let connect = move || -> Result<Box<dyn Link>> {
        let link = SoapyLink::new(open(&arguments)?, ever_requested.clone());
        ensure!(link.encoding == encoding, "another kind of radio has taken its place");
        Ok(Box::new(link))
    };
    Ok(Endpoint {
        radio: Some(Radio {
            tuning,
            gains: link.gains.clone(),
            rates: usual_rates_in(&ranges),
            can_sample_directly: link.quirks.can_sample_directly,
            front_end: link.front_end.clone(),
        }),
        link: Some(Box::new(link)),
        warnings: warning.into_iter().collect(),
        ..Endpoint::new(name, stated, connect)
    })
}

pub(super) fn offers() -> Result<Vec<AttachedSource>> {
    let soapy = Soapy::get()?;
    let offer = |radio: Vec<(String, String)>| {
        let value = |key: &str| radio.iter().find(|(other, _)| other == key).map(|(_, value)| value.clone());
        // Sound cards are listed on their own.
        let driver = value("driver").filter(|driver| driver != "audio")?;
        let naming = ["driver", "serial", "remote", "uri"].into_iter();
        let pairs: Vec<_> =
            naming.filter_map(|key| Some(format!("{key}={}", value(key).filter(|text| !text.is_empty())?))).collect();
        Some(AttachedSource { spec: format!("soapy:{}", pairs.join(",")), label: value("label").unwrap_or(driver) })
    };
    let offers: Vec<_> = soapy.radios().into_iter().filter_map(offer).collect();
    if offers.is_empty()
        && let Some(obstacle) = advice::obstacle(None, &soapy.modules(), &advice::plugged_radios())
    {
        bail!(obstacle);
    }
    Ok(offers)
}
