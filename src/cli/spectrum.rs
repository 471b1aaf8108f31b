//! `wavefall spectrum`: one trace of a whole source, as CSV.

use std::ffi::OsString;

use anyhow::{Context, Result};

use super::input::{InputArguments, source_help};
use super::options::{AnalysisArguments, DeviceArguments};
use super::progress::progress_bar;
use super::stdout::write_result;
use super::{Usage, warn};
use crate::dsp::audio::Octaves;
use crate::dsp::level::Levels;
use crate::dsp::measure::Spectrum;
use crate::formats::csv::{write_bands, write_spectra};
use crate::measure::{BandPower, octave_powers};
use crate::spectrum::{Readings, Settings, Trace, analyse_to_end};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = source_help())]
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
    let (levels, trace) = (arguments.analysis.levels(&source)?, arguments.analysis.trace);
    if arguments.bands.is_some() && !source.info.is_audio() {
        return Err(Usage("--bands is for sound: real samples with a known rate and no centre".into()).into());
    }
    source.handle.start();
    let written = match arguments.bands {
        Some(octaves) if trace == Trace::Average => {
            let options = arguments.analysis.measure_options(None);
            let (bands, notes) = arguments.device.analyse(&mut source, |compute, source| {
                let progress = progress_bar(source.info.samples, "samples");
                octave_powers(compute, source, octaves, &options, &|done| {
                    progress(done);
                    Ok(())
                })
            })?;
            warn(notes);
            print_bands(levels, bands)
        }
        octaves => {
            let settings = arguments.analysis.settings();
            let settings = Settings { is_density: settings.is_density || octaves.is_some(), ..settings };
            let (analyzer, notes) = arguments.device.analyse(&mut source, |compute, source| {
                analyse_to_end(compute, source, settings, None, progress_bar(source.info.samples, "samples"))
            })?;
            warn(notes);
            let readings = Readings::of(&analyzer, &[trace], None)?.weighted(levels.weighting);
            let spectrum = readings.spectrum(trace).context("there is no spectrum")?;
            match octaves {
                Some(octaves) => print_bands(levels, sums_of_bins(&spectrum, octaves)),
                None => write_result(|out| {
                    let column = spectrum.powers.iter().map(|&power| levels.level(power, readings.noise_bandwidth));
                    let has_rate = source.info.rate.is_some();
                    write_spectra(out, &readings.bins, has_rate, levels, &[("level", column.collect())])
                }),
            }
        }
    };
    source.handle.check_losses().and(written)
}

/// Sums the bins of each band. A trace has only its bins, so a band narrower than a tone's lobe is left out.
fn sums_of_bins(spectrum: &Spectrum<'_>, octaves: Octaves) -> Vec<BandPower> {
    let (powers, lobe) = (spectrum.distribution(), 2.0 * spectrum.shape.noise_bins * spectrum.bins.spacing());
    let resolved = octaves.bands(spectrum.bins.span().high).filter(|(_, band)| band.width() >= lobe);
    resolved.map(|(middle, band)| BandPower { middle, band, power: powers.sum_in(band) }).collect()
}

fn print_bands(levels: Levels, bands: Vec<BandPower>) -> Result<()> {
    let rows = bands.into_iter().map(|found| (found.middle, levels.total().level(found.power, 1.0), found.band));
    write_result(|out| write_bands(out, levels.total(), rows))
}
