//! `wavefall info`: what a source holds. It needs no driver.

use std::ffi::OsString;

use anyhow::Result;
use serde_json::{Value, json};

use super::options::InputArguments;
use super::{print, warn};
use crate::formats::raw::format_name;

#[derive(clap::Args)]
pub struct Arguments {
    /// A WAV or raw file, - for standard input, or demo
    source: OsString,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let source = arguments.input.open(&arguments.source)?;
    warn(source.warnings());
    let info = &source.info;
    // 48000, not 48000.0.
    let number =
        |value: f64| if value.fract() == 0.0 && value.abs() < 1e15 { json!(value as i64) } else { json!(value) };
    let facts = [
        ("sample_rate", json!(info.rate.map(number))),
        ("center_frequency", json!(info.center.map(number))),
        ("channels", json!(info.format.channels)),
        ("complex", json!(info.format.complex)),
        ("samples", json!(info.samples)),
        ("duration", json!(info.samples.zip(info.rate).map(|(samples, rate)| number(samples as f64 / rate)))),
        ("format", json!(format_name(&info.format))),
        ("start_time", json!(info.start_time.map(|time| time.to_string()))),
    ];
    if arguments.json {
        return print(format_args!("{:#}", Value::from_iter(facts)));
    }
    facts.into_iter().try_for_each(|(name, value)| match value {
        Value::Null => print(format_args!("{name:<18}unknown")),
        Value::String(text) => print(format_args!("{name:<18}{text}")),
        value => print(format_args!("{name:<18}{value}")),
    })
}
