//! `wavefall [SOURCE]`: the viewer.

use std::ffi::OsString;

use anyhow::Result;

use super::input::{InputArguments, source_help};
use super::options::{AnalysisArguments, DeviceArguments, PictureArguments, WindowArguments};
use crate::app::{NoDisplay, Opening, Preferences, Wish, run_window};
use crate::dsp::units::parse_seconds;
use crate::settings::Controls;
use crate::source::{InputOptions, Kind, UnknownType};
use crate::stream::Signal;

/// An answer to the window's question opens the source afresh, and these options would be lost.
const LOST_BY_AN_ANSWER: &str = "frames record channel swap_iq fft window overlap trace unit calibration weighting \
                                 remove_dc range band colormap scale detector span";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = "demo", help = source_help())]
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
    /// Show in the window why SOURCE cannot be opened, as a file manager has no terminal
    #[arg(long, conflicts_with = "frames", help_heading = "Window")]
    from_desktop: bool,
}

/// `is_given` says whether an option was typed, and so wins over what is remembered.
pub fn run(arguments: &Arguments, is_given: &dyn Fn(&str) -> bool) -> Result<()> {
    let Arguments { analysis, picture, .. } = arguments;
    let input = InputOptions { is_for_window: true, ..arguments.input.options() };
    let may_ask = !LOST_BY_AN_ANSWER.split(' ').any(is_given);
    let mut source = match arguments.input.open_with(&arguments.source, &input) {
        Err(error) if error.is::<UnknownType>() && arguments.source != "-" && may_ask => {
            let options = arguments.window.options(&arguments.device, &[arguments.source.clone().into()])?;
            let question = Opening::Question(Wish { spec: arguments.source.clone(), options: input });
            // With no window in which to ask, what is missing is the better message.
            return run_window(options, Preferences::load(), question)
                .map_err(|other| if other.is::<NoDisplay>() { error } else { other });
        }
        Err(error) if arguments.from_desktop => {
            let options = arguments.window.options(&arguments.device, &[arguments.source.clone().into()])?;
            return run_window(options, Preferences::load(), Opening::Refusal(format!("{error:#}")));
        }
        opened => opened?,
    };
    let options = arguments.window.options(&arguments.device, &source.handle.inputs())?;
    let mut look = picture.look(&source, analysis, true)?;
    source.handle.start();
    source.choose_channel();
    super::warn(source.warnings());
    let (mut preferences, settings, info) = (Preferences::load(), analysis.settings(), &source.info);
    let suited = Controls::suited_to(info, preferences.framing(settings.framing, is_given));
    let mut controls = Controls {
        detector: picture.detector,
        span: arguments.span.unwrap_or(suited.span),
        zoom: picture.band.map(|band| band.shifted(-Signal::of(info).center)),
        scale: picture.scale,
        track_minimum: settings.track_minimum,
        levels: look.levels,
        range: picture.range,
        ..suited
    };
    preferences.recall(&source.handle, &mut controls, &mut look, is_given);
    let lacks_rate = info.rate.is_none() && source.kind != Kind::Pipe;
    let analyzer = Box::new((source, controls, look));
    run_window(
        options,
        preferences,
        if lacks_rate && may_ask { Opening::Unsure(analyzer) } else { Opening::Analyzer(analyzer) },
    )
}

fn parse_span(text: &str) -> Result<f64, String> {
    Some(parse_seconds(text)?)
        .filter(|seconds| (1e-6..=1e6).contains(seconds))
        .ok_or_else(|| "a span is from 1e-6 to 1e6 seconds".into())
}
