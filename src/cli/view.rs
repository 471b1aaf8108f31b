//! `wavefall [SOURCE]`: the viewer.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::options::{AnalysisArguments, DeviceArguments, InputArguments, PictureArguments, WindowArguments};
use crate::app::{Opening, run_window};
use crate::dsp::units::parse_seconds;
use crate::engine::Controls;

#[derive(clap::Args)]
pub struct Arguments {
    /// A WAV or raw file, - for standard input, or demo
    #[arg(default_value = "demo")]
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

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { analysis, picture, .. } = &arguments;
    let source = arguments.input.open_promptly(&arguments.source)?;
    super::warn(source.warnings());
    let look = picture.look(&source, analysis, true)?;
    let settings = analysis.settings();
    let suited = Controls::suited_to(&source.info, settings.framing);
    let controls = Controls {
        detector: picture.detector,
        span: arguments.span.unwrap_or(suited.span),
        band: picture.band,
        scale: picture.scale,
        track_minimum: settings.track_minimum,
        unit: analysis.unit,
        range: picture.range,
        ..suited
    };
    let options = arguments.window.options(&arguments.device, &[Path::new(&arguments.source)])?;
    run_window(options, Opening::Analyzer(Box::new((source, controls, look))))
}

fn parse_span(text: &str) -> Result<f64, String> {
    Some(parse_seconds(text)?)
        .filter(|seconds| (1e-6..=1e6).contains(seconds))
        .ok_or_else(|| "a span is from 1e-6 to 1e6 seconds".into())
}
