//! Deciding what samples are. An option wins over the file's metadata, and that over its name.

use anyhow::{Result, ensure};
use jiff::civil::DateTime;

use super::{BadOption, Info};
use crate::dsp::sample::{MOST_CHANNELS, SampleFormat};
use crate::formats::names::NameFacts;
use crate::formats::wav::Wav;

#[derive(Clone, Copy, Debug, Default)]
pub struct InputOptions {
    pub format: Option<SampleFormat>,
    pub rate: Option<f64>,
    pub center: Option<f64>,
    /// From 0.
    pub channel: usize,
    /// Otherwise the first channel gives way to one that is 40 dB louder.
    pub is_channel_fixed: bool,
    /// `Some(true)` for `--iq`, and `Some(false)` for `--audio`.
    pub complex: Option<bool>,
    pub swap_iq: bool,
    pub start: Option<f64>,
    pub duration: Option<f64>,
    /// Of a radio, in dB. `None` is automatic.
    pub gain: Option<f64>,
    pub ppm: f64,
    pub bias_tee: bool,
    /// A window opens before a stream says anything, keeps its past, and never gives up on it.
    pub is_for_window: bool,
    /// Is told of a live source's faults as they happen.
    pub warn: Option<fn(&str)>,
}

#[derive(Debug, thiserror::Error)]
#[error("its sample type is unknown. Name it with --format, for example --format cu8, ci16 or cf32")]
pub struct UnknownType;

/// What a header, metadata or a device says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stated {
    pub format: Option<SampleFormat>,
    pub rate: Option<f64>,
    pub center: Option<f64>,
    pub start_time: Option<DateTime>,
    pub is_utc: bool,
    /// Two real channels are I and Q if the file's name is a radio program's.
    pub may_be_iq: bool,
    /// That holds whatever the name, and the centre then applies only to IQ.
    pub is_from_radio: bool,
}

impl Stated {
    pub fn by_wav(wav: &Wav) -> Self {
        Self {
            format: Some(wav.format),
            rate: Some(wav.rate.into()).filter(|&rate| rate > 0.0),
            center: wav.radio.and_then(|radio| radio.center),
            start_time: wav.radio.and_then(|radio| radio.start),
            is_utc: false,
            may_be_iq: true,
            is_from_radio: wav.radio.is_some(),
        }
    }
}

/// `named` is the type that the source's name gives.
pub(super) fn describe(
    options: &InputOptions,
    stated: Stated,
    named: Option<SampleFormat>,
    name: NameFacts,
) -> Result<Info> {
    let format = match (options.format, stated.format) {
        (Some(given), Some(own)) if own.complex => SampleFormat { channels: own.channels, ..given },
        (Some(given), Some(own)) => SampleFormat { channels: (own.channels / given.components()).max(1), ..given },
        (Some(given), None) => given,
        (None, Some(own))
            if own.channels == 2 && stated.may_be_iq && (stated.is_from_radio || name.from_iq_recorder) =>
        {
            regroup(own, true, true)?
        }
        (None, own) => own.or(named).ok_or(UnknownType)?,
    };
    let format = regroup(format, options.complex.unwrap_or(format.complex), stated.format.is_some())?;
    ensure!(format.channels <= MOST_CHANNELS, "it has {} channels, and the limit is {MOST_CHANNELS}", format.channels);
    ensure!(
        options.channel < format.channels,
        "it has {} channel{}, so --channel {} does not exist",
        format.channels,
        if format.channels == 1 { "" } else { "s" },
        options.channel + 1
    );
    if options.swap_iq && !format.complex {
        return Err(BadOption(
            "it is not IQ, so --swap-iq does not apply. If its channels are I and Q, add --iq".into(),
        )
        .into());
    }

    // Only IQ takes facts from its name: tone_1000Hz.wav has no centre.
    let name = if format.complex { name } else { NameFacts { start: name.start, ..NameFacts::default() } };
    let is_heeded = format.complex || !stated.is_from_radio;
    let own_time = stated.start_time.filter(|_| is_heeded);
    Ok(Info {
        format: SampleFormat { channel: options.channel, swap_iq: options.swap_iq, ..format },
        rate: options.rate.or(stated.rate).or(name.rate),
        center: options.center.or(stated.center.filter(|_| is_heeded)).or(name.center),
        samples: None,
        start_time: own_time.or(name.start),
        is_utc: stated.is_utc && (own_time.is_some() || name.start.is_none()),
    })
}

/// Pairs channels into I and Q, or splits them. Raw real samples have no stated channels, and pair up in turn.
fn regroup(format: SampleFormat, complex: bool, channels_are_stated: bool) -> Result<SampleFormat> {
    let values = format.channels * format.components();
    ensure!(
        !complex || values.is_multiple_of(2) || !channels_are_stated,
        "--iq needs pairs of channels, but it has {values}"
    );
    Ok(SampleFormat { complex, channels: if complex { values.div_ceil(2) } else { values }, ..format })
}
