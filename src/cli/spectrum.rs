//! `wavefall spectrum`: one trace of a whole source, as CSV.

use std::ffi::OsString;
use std::io::{self, BufWriter};

use anyhow::Result;

use super::options::{AnalysisArguments, DeviceArguments, InputArguments};
use super::progress::progress_bar;
use super::warn;
use crate::engine::analyse_to_end;
use crate::formats::csv::write_spectrum;

#[derive(clap::Args)]
pub struct Arguments {
    /// A WAV or raw file, - for standard input, or demo
    source: OsString,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut source = arguments.input.open_finite(&arguments.source)?;
    let compute = arguments.device.compute()?;
    let progress = progress_bar(source.info.samples, "samples");
    let (stream, notes) = analyse_to_end(&compute, &mut source, arguments.analysis.settings(), None, progress)?;
    warn(notes);

    let (analyzer, unit) = (&stream.analyzer, arguments.analysis.unit);
    let levels = analyzer
        .read_trace(arguments.analysis.trace)?
        .into_iter()
        .map(|power| unit.level(power, analyzer.noise_bandwidth()));
    Ok(write_spectrum(
        &mut BufWriter::new(io::stdout().lock()),
        &analyzer.bins(),
        source.info.rate.is_some(),
        unit,
        levels,
    )?)
}
