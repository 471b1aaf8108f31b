//! `wavefall spectrum`: one trace of a whole source, as CSV.

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::input::{InputArguments, SOURCE_HELP};
use super::options::{AnalysisArguments, DeviceArguments};
use super::progress::progress_bar;
use super::stdout::write_result;
use super::{Usage, warn};
use crate::dsp::audio::Octaves;
use crate::engine::{Readings, analyse_to_end};
use crate::formats::csv::{write_bands, write_spectra};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = SOURCE_HELP)]
    source: OsString,
    /// Print the power in each octave or third-octave band, in place of each bin
    #[arg(long, value_enum)]
    bands: Option<Octaves>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut source = arguments.input.open_finite(&arguments.source)?;
    source.handle.require_one_center()?;
    let (levels, trace) = (arguments.analysis.levels(&source.info)?, arguments.analysis.trace);
    if arguments.bands.is_some() && !source.info.is_audio() {
        return Err(Usage("--bands is for sound: real samples with a known rate and no centre".into()).into());
    }
    source.handle.start();
    let compute = arguments.device.compute()?;
    let progress = progress_bar(source.info.samples, "samples");
    let (stream, notes) = analyse_to_end(&compute, &mut source, arguments.analysis.settings(), None, progress)?;
    warn(notes);

    let readings = Readings::of(&stream.analyzer, &[trace], None)?.weighted(levels.weighting);
    let spectrum = readings.spectrum(trace).context("there is no spectrum")?;
    let written = write_result(|out| {
        if let Some(octaves) = arguments.bands {
            let bands = spectrum
                .octave_powers(octaves)
                .map(|(middle, power, band)| (middle, levels.total().level(power, 1.0), band));
            write_bands(out, levels.total(), bands)
        } else {
            let column = spectrum.powers.iter().map(|&power| levels.level(power, readings.noise_bandwidth)).collect();
            write_spectra(out, &readings.bins, source.info.rate.is_some(), levels, &[("level", column)])
        }
    });
    source.handle.check_losses().and(written)
}
