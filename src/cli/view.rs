//! `wavefall [SOURCE]`: the viewer.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::input::{InputArguments, SOURCE_HELP};
use super::options::{AnalysisArguments, DeviceArguments, PictureArguments, WindowArguments};
use crate::app::{Opening, Preferences, Wish, run_window};
use crate::dsp::units::parse_seconds;
use crate::engine::{Controls, signal_of};
use crate::source::{InputOptions, UnknownType};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = "demo", help = SOURCE_HELP)]
    source: OsString,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    picture: PictureArguments,
    /// The time that the waterfall shows [default: 10 s, or all of a shorter file]
    #[arg(long, value_name = "SECONDS", value_parser = parse_span, help_heading = "Picture")]
    span: Option<f64>,
    #[command(flatten)]
    device: DeviceArguments,
    #[command(flatten)]
    window: WindowArguments,
}

/// `is_given` says whether an option was typed, and so wins over what is remembered.
pub fn run(arguments: &Arguments, is_given: &dyn Fn(&str) -> bool) -> Result<()> {
    let Arguments { analysis, picture, .. } = arguments;
    let input = InputOptions { is_for_window: true, ..arguments.input.options() };
    let source = match arguments.input.open_with(&arguments.source, &input) {
        Err(error) if error.is::<UnknownType>() && arguments.source != "-" && arguments.window.frames.is_none() => {
            let options = arguments.window.options(&arguments.device, &[Path::new(&arguments.source)])?;
            let question = Opening::Question(Wish { spec: arguments.source.clone(), options: input });
            // With no window in which to ask, what is missing is the better message.
            return run_window(options, Preferences::load(), question).map_err(|_| error);
        }
        opened => opened?,
    };
    super::warn(source.warnings());
    let options = arguments.window.options(&arguments.device, &source.handle.inputs())?;
    let (mut preferences, settings, info) = (Preferences::load(), analysis.settings(), &source.info);
    let mut look = picture.look(info, analysis, true)?;
    let suited = Controls::suited_to(info, preferences.framing(settings.framing, is_given));
    let mut controls = Controls {
        detector: picture.detector,
        span: arguments.span.unwrap_or(suited.span),
        zoom: picture.band.map(|band| band.shifted(-signal_of(info).center)),
        scale: picture.scale,
        track_minimum: settings.track_minimum,
        levels: look.levels,
        range: picture.range,
        ..suited
    };
    preferences.recall(&source.handle, &mut controls, &mut look, is_given);
    let handle = source.handle.clone();
    run_window(options, preferences, Opening::Analyzer(Box::new((source, controls, look))))?;
    handle.check_recording()
}

fn parse_span(text: &str) -> Result<f64, String> {
    Some(parse_seconds(text)?)
        .filter(|seconds| (1e-6..=1e6).contains(seconds))
        .ok_or_else(|| "a span is from 1e-6 to 1e6 seconds".into())
}
