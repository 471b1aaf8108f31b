//! Deciding what samples are. An option wins over the file's metadata, and that over its name.

use anyhow::{Result, bail, ensure};

use super::Info;
use crate::dsp::sample::SampleFormat;
use crate::formats::names::NameFacts;
use crate::formats::wav::Wav;

#[derive(Clone, Copy, Debug, Default)]
pub struct InputOptions {
    pub format: Option<SampleFormat>,
    pub rate: Option<f64>,
    pub center: Option<f64>,
    /// From 0.
    pub channel: usize,
    /// `Some(true)` for `--iq`, and `Some(false)` for `--audio`.
    pub complex: Option<bool>,
    pub start: Option<f64>,
    pub duration: Option<f64>,
    /// How long a pipe of known type is given to show a WAV header. `None` waits for its first bytes.
    pub header_patience: Option<std::time::Duration>,
}

/// `format` is the type that the source's name gives.
pub(super) fn describe(
    options: &InputOptions,
    wav: Option<&Wav>,
    format: Option<SampleFormat>,
    name: NameFacts,
) -> Result<Info> {
    let radio = wav.and_then(|wav| wav.radio);
    let stated = match (options.format, wav) {
        (Some(given), Some(wav)) => {
            SampleFormat { channels: (wav.format.channels / given.components()).max(1), ..given }
        }
        (Some(given), None) => given,
        (None, Some(wav)) if wav.format.channels == 2 && (radio.is_some() || name.from_iq_recorder) => {
            regroup(wav.format, true, true)?
        }
        (None, Some(wav)) => wav.format,
        (None, None) => match format {
            Some(format) => format,
            None => bail!("its sample type is unknown. Name it with --format, for example --format cu8, ci16 or cf32"),
        },
    };
    let format = regroup(stated, options.complex.unwrap_or(stated.complex), wav.is_some())?;
    ensure!(
        options.channel < format.channels,
        "it has {} channel{}, so --channel {} does not exist",
        format.channels,
        if format.channels == 1 { "" } else { "s" },
        options.channel + 1
    );

    // Only IQ takes facts from its name: tone_1000Hz.wav has no centre.
    let (name, radio) =
        if format.complex { (name, radio) } else { (NameFacts { start: name.start, ..NameFacts::default() }, None) };
    Ok(Info {
        format: SampleFormat { channel: options.channel, ..format },
        rate: options.rate.or(wav.map(|wav| wav.rate.into()).filter(|&rate| rate > 0.0)).or(name.rate),
        center: options.center.or(radio.and_then(|radio| radio.center)).or(name.center),
        samples: None,
        start_time: radio.and_then(|radio| radio.start).or(name.start),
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
