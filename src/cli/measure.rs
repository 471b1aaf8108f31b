//! `wavefall measure`: the peak, the power, the bandwidth and the distortion of a whole source.

use std::ffi::OsString;

use anyhow::{Context, Result};
use serde_json::json;

use super::facts::print_facts;
use super::input::{InputArguments, SOURCE_HELP};
use super::options::{AnalysisArguments, DeviceArguments, check_band};
use super::progress::progress_bar;
use super::warn;
use crate::dsp::audio::Weighting;
use crate::dsp::axis::Band;
use crate::dsp::level::{Datum, decibels};
use crate::dsp::measure::CLEAN_WINDOW;
use crate::engine::{Readings, analyse_to_end};

/// Unless `--fft` is given, a file whose figures need it is measured again with a transform this much longer.
const LONGER: usize = 8;
const LONGEST: usize = 1 << 18;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = SOURCE_HELP)]
    source: OsString,
    /// The frequencies that every figure covers, in absolute Hz [default: all]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    band: Option<Band>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { analysis, band, .. } = arguments;
    let mut source = arguments.input.open_finite(&arguments.source)?;
    source.handle.require_one_center()?;
    check_band(&source.info, *band)?;
    let (levels, mut settings) = (analysis.levels(&source.info)?.total(), analysis.settings());
    settings.framing.window = analysis.window.unwrap_or(CLEAN_WINDOW);
    source.handle.start();
    let (compute, progress) = (arguments.device.compute()?, progress_bar(source.info.samples, "samples"));
    let longest = source
        .info
        .samples
        .filter(|_| source.kind.can_seek() && analysis.fft.is_none())
        .map_or(0, |samples| 1 << samples.ilog2());
    let (readings, figures) = loop {
        let (stream, notes) = analyse_to_end(&compute, &mut source, settings, None, &progress)?;
        let readings = Readings::of(&stream.analyzer, &[analysis.trace], None)?.weighted(levels.weighting);
        let figures = readings.spectrum(analysis.trace).context("there is no spectrum to measure")?.figures(*band);
        let longer = (LONGER * settings.framing.fft_size).min(LONGEST).min(longest);
        if !figures.is_crowded || longer <= settings.framing.fft_size {
            warn(notes);
            break (readings, figures);
        }
        settings.framing.fft_size = longer;
        source.seek(0);
    };
    let (peak, distortion) = (figures.peak, figures.distortion);
    warn(match (peak, distortion) {
        (None, _) => Some("there is no peak: the band is silent, or narrower than a bin"),
        _ if figures.is_crowded => Some(
            "the tone, its harmonics, DC and the band's edges lie too close together to be told apart. That takes a larger --fft, and the samples to fill it",
        ),
        (_, None) => Some("there is no tone but DC, so there is no distortion to measure"),
        _ => None,
    });
    // Adding zero turns a rounded -0.0 into 0.0.
    let rounded = |level: f64| (level * 1e4).round() / 1e4 + 0.0;
    let mut facts = vec![
        ("peak_frequency_hz", json!(peak.map(|peak| peak.frequency))),
        ("peak_dbfs", json!(peak.map(|peak| rounded(decibels(peak.power))))),
        ("channel_power_dbfs", json!(rounded(decibels(figures.channel_power)))),
        ("occupied_bandwidth_hz", json!(figures.occupied.map(Band::width))),
        ("snr_db", json!(distortion.and_then(|distortion| distortion.snr).map(rounded))),
        ("thd_db", json!(distortion.and_then(|distortion| distortion.thd).map(rounded))),
        ("sinad_db", json!(distortion.and_then(|distortion| distortion.sinad).map(rounded))),
        ("sfdr_db", json!(distortion.and_then(|distortion| distortion.sfdr).map(rounded))),
        ("fundamental_hz", json!(distortion.map(|distortion| distortion.fundamental.frequency))),
        ("fft", json!(settings.framing.fft_size)),
        ("rbw_hz", json!(readings.noise_bandwidth)),
        ("window", json!(settings.framing.window.to_string())),
    ];
    if levels.calibration.datum != Datum::FullScale || levels.weighting != Weighting::None {
        facts.extend([
            ("unit", json!(levels.label())),
            ("peak_level", json!(peak.map(|peak| rounded(levels.level(peak.power, 1.0))))),
            ("channel_power", json!(rounded(levels.level(figures.channel_power, 1.0)))),
        ]);
    }
    let written = print_facts(facts, arguments.json);
    source.handle.check_losses().and(written)
}
