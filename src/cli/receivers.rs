//! The options that ask for receivers.

use std::ffi::OsStr;

use super::Usage;
use crate::dsp::axis::Band;
use crate::dsp::demod::{ChannelRange, MOST_RECEIVERS, Mode, ReceiverSettings, Squelch};
use crate::dsp::units::{parse_frequency, parse_seconds, with_prefix};
use crate::source::live::{Address, Tuning};
use crate::source::{InputOptions, Source};
use crate::stream::Signal;

#[derive(clap::Args)]
#[command(next_help_heading = "Receivers")]
pub struct ReceiverArguments {
    /// The frequency in absolute Hz, or a range of channels as LO:HI:STEP. It may be given several times
    #[arg(long, value_name = "HZ", requires = "mode", allow_hyphen_values = true)]
    pub at: Vec<ChannelRange>,
    /// How the signal is modulated
    #[arg(long, value_enum, requires = "at", ignore_case = true)]
    mode: Option<Mode>,
    /// Of the passband [default: wfm 200k, nfm 12.5k, am 10k, usb and lsb 2.7k, cw 500, or a smaller STEP]
    #[arg(long, value_name = "HZ", requires = "at", value_parser = parse_frequency, allow_hyphen_values = true)]
    width: Option<f64>,
    /// auto, off, or a level in dBFS [default: auto for several channels or a folder, otherwise off]
    #[arg(long, value_name = "LEVEL", requires = "at", allow_hyphen_values = true)]
    squelch: Option<Squelch>,
    /// A time constant such as 75us, or off [default: 50us for wfm, otherwise off]
    #[arg(long, value_name = "TIME", requires = "at", value_parser = parse_deemphasis, allow_hyphen_values = true)]
    deemphasis: Option<f64>,
    /// For am, usb, lsb and cw. With it off, the sound keeps the signal's level [default: on]
    #[arg(long, value_enum, requires = "at", ignore_case = true, num_args = 0..=1, default_missing_value = "on")]
    agc: Option<AgcChoice>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum AgcChoice {
    On,
    Off,
}

impl ReceiverArguments {
    /// Each `--at`, with the settings of its first channel. `squelch` applies unless `--squelch` was given.
    pub fn ranges(&self, squelch: Squelch) -> Result<Vec<(ChannelRange, ReceiverSettings)>, Usage> {
        let mode = self.mode.unwrap_or_default();
        let (least, most) = mode.widths().into_inner();
        if self.width.is_some_and(|width| !mode.widths().contains(&width)) {
            let [least, most] = [least, most].map(|width| with_prefix(width, "Hz", 3));
            return Err(Usage(format!("--width is limited to between {least} and {most} in {}", mode.label())));
        }
        if self.at.iter().map(|range| range.count).sum::<usize>() > MOST_RECEIVERS {
            return Err(Usage(format!("--at gives more than the limit of {MOST_RECEIVERS} channels")));
        }
        let with_settings = |&range: &ChannelRange| {
            let usual = ReceiverSettings::new(range.first, mode);
            let width = self.width.unwrap_or(range.step.unwrap_or(most).clamp(least, mode.usual_width()));
            let settings = ReceiverSettings {
                passband: mode.passband(width),
                squelch: self.squelch.unwrap_or(squelch),
                agc: self.agc != Some(AgcChoice::Off),
                deemphasis: self.deemphasis.or(usual.deemphasis).filter(|&seconds| seconds > 0.0),
                ..usual
            };
            (range, settings)
        };
        Ok(self.at.iter().map(with_settings).collect())
    }

    /// The settings of every channel of `ranges`, once each and in rising frequency.
    pub fn channels(&self, squelch: Squelch) -> Result<Vec<ReceiverSettings>, Usage> {
        let mut all = Vec::new();
        for (range, settings) in self.ranges(squelch)? {
            all.extend(range.frequencies().map(|frequency| ReceiverSettings { frequency, ..settings }));
        }
        all.sort_by(|a, b| a.frequency.total_cmp(&b.frequency));
        all.dedup_by(|later, earlier| later.frequency - earlier.frequency < 1e-3);
        Ok(all)
    }
}

/// Gives a radio with no `--center` one that keeps its DC spike out of the channels, which are in rising frequency.
pub fn input_options(spec: &OsStr, options: InputOptions, channels: &[ReceiverSettings]) -> InputOptions {
    let is_radio = spec.to_str().and_then(Address::parse).is_some_and(|address| address.is_radio());
    let (Some(first), Some(last), true) = (channels.first(), channels.last(), is_radio) else { return options };
    let (all, rate) =
        (Band { low: first.band().low, high: last.band().high }, options.rate.unwrap_or(Tuning::USUAL_RATE));
    // With no room above them all, it goes as near to their middle as it can without being in one.
    let within = channels.iter().map(ReceiverSettings::band).find(|band| band.contains(all.middle()));
    let center = if all.width() <= 0.375 * rate {
        all.high + 0.025 * rate
    } else {
        within.map_or(all.middle(), |band| band.high)
    };
    InputOptions { center: options.center.or(Some(center.round())), ..options }
}

/// Refuses channels that the source covers at none of its centres.
pub fn check_reach(source: &Source, channels: &[ReceiverSettings]) -> Result<(), Usage> {
    let Some(mode) = channels.first().map(|channel| channel.mode) else { return Ok(()) };
    if source.info.rate.is_none() {
        return Err(Usage(format!("the sample rate of {} is unknown. Give it with --rate", source.name)));
    }
    let span_of = |info: &_| Signal::of(info).bins(2).span();
    let (span, least) = (span_of(&source.info), *mode.widths().start());
    if span.width() < least {
        let [least, width] = [least, span.width()].map(|width| with_prefix(width, "Hz", 3));
        return Err(Usage(format!("{} needs a signal {least} wide, and this one has {width}", mode.label())));
    }
    let segments = source.handle.segments.during(source.handle.extent());
    let mut spans: Vec<_> =
        segments.iter().map(|segment| span_of(&source.info.during(segment))).chain([span]).collect();
    spans.dedup();
    let is_covered = |channel: &&ReceiverSettings| spans.iter().any(|span| span.contains(channel.band().middle()));
    let Some(outside) = channels.iter().find(|channel| !is_covered(channel)) else { return Ok(()) };
    let advice = if source.info.center.is_none() { ". Its centre is unknown: give --center" } else { "" };
    let (frequency, Band { low, high }) = (outside.frequency, span);
    Err(Usage(format!("--at {frequency} lies outside the signal, which covers {low} to {high} Hz{advice}")))
}

/// Gives seconds, or 0 for none. A bare number of 1 or more is microseconds, as that is how people speak of it.
fn parse_deemphasis(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase();
    let microseconds = text.parse::<f64>().ok().filter(|&number| number >= 1.0).map(|number| number * 1e-6);
    let seconds =
        if ["off", "none"].contains(&&*text) { Some(0.0) } else { microseconds.or(parse_seconds(&text).ok()) };
    seconds.filter(|&seconds| seconds <= 0.01).ok_or_else(|| "expected off, or up to 10ms, such as 50us or 75us".into())
}
