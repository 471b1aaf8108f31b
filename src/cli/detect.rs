//! `wavefall detect`: every burst above a level, as CSV.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::input::{InputArguments, source_help};
use super::options::{AnalysisArguments, DeviceArguments, check_band};
use super::progress::progress_bar;
use super::stdout::write_result;
use super::{Usage, warn};
use crate::dsp::axis::Band;
use crate::dsp::bursts::Grouping;
use crate::dsp::level::{LevelRange, Levels, decibels};
use crate::dsp::mask::Mask;
use crate::dsp::units::parse_seconds;
use crate::formats::csv::{EventRow, write_events};
use crate::formats::file_type::FileType;
use crate::formats::sigmf::{Annotation, META, with_ending};
use crate::source::Source;
use crate::spectrum::detect_to_end;
use crate::stream::Signal;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = source_help())]
    source: OsString,
    /// The level that a bin must exceed, in dBFS
    #[arg(long, value_name = "DB", value_parser = parse_level, allow_hyphen_values = true)]
    above: f64,
    /// The frequencies to watch, in absolute Hz [default: all]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    band: Option<Band>,
    /// Join bursts at one frequency that have no more silence than this between them, such as 20ms
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_seconds, allow_hyphen_values = true)]
    gap: f64,
    /// Leave out bursts that are on for less than this, once they have been joined
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = parse_seconds, allow_hyphen_values = true)]
    min_duration: f64,
    /// Also write the bursts as annotations in this SigMF metadata. What it already holds is kept
    #[arg(long, value_name = "FILE")]
    sigmf: Option<PathBuf>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut source = arguments.input.open_finite(&arguments.source)?;
    if arguments.analysis.levels(&source)? != Levels::default() {
        return Err(Usage("--above is in dBFS, so --unit, --calibration and --weighting do not apply".into()).into());
    }
    match arguments.band {
        Some(band) if source.handle.has_mixed_centers() => check_band_of_any_capture(&source, band)?,
        band => check_band(&source.info, band)?,
    }
    let meta = arguments.sigmf.as_deref().map(|path| checked_meta(path, &source)).transpose()?;
    let settings = arguments.analysis.resolved(arguments.analysis.settings(), &source, arguments.band)?;
    ensure!(settings.zoom.is_none(), Usage("this --rbw needs a longer FFT than `detect` has. Give a wider one".into()));
    let bins = Signal::of(&source.info).bins(settings.framing.fft_size);
    // A band that is narrower than a bin still has one to watch.
    let widened = |band: Band| Band {
        low: band.low.min(band.middle() - bins.spacing() / 2.0),
        high: band.high.max(band.middle() + bins.spacing() / 2.0),
    };
    let mask = Mask::level(arguments.above, arguments.band.map(widened));
    let grouping = Grouping { gap: arguments.gap, min_duration: arguments.min_duration };
    source.handle.start();
    let (bursts, notes) = arguments.device.analyse(&mut source, |compute, source| {
        detect_to_end(compute, source, settings, &mask, grouping, progress_bar(source.info.samples, "samples"))
    })?;
    warn(notes);

    let has_rate = source.info.rate.is_some();
    let annotated = meta.map_or(Ok(()), |meta| {
        let annotations = bursts.iter().map(|burst| Annotation {
            samples: burst.samples.clone(),
            band: has_rate.then_some(burst.band),
            label: format!("{:.1} dBFS", decibels(burst.peak_power.into())),
        });
        source.handle.annotate(&meta, annotations)
    });
    let events = bursts.iter().map(|burst| EventRow {
        times: source.handle.segments.at(burst.samples.start).seconds_of(&burst.samples),
        band: Some(burst.band),
        peak: Some(decibels(burst.peak_power.into())),
        label: "",
    });
    let written = write_result(|out| write_events(out, &bins, has_rate, false, events));
    source.handle.check_losses().and(annotated).and(written)
}

/// Checks before the analysis that the metadata can be written. A name with no extension gets SigMF's.
fn checked_meta(path: &Path, source: &Source) -> Result<PathBuf> {
    let meta = if path.extension().is_none() && !path.exists() { with_ending(path, META) } else { path.to_owned() };
    source.handle.check_annotations_path(&meta)?;
    FileType::named_by(&meta, &[FileType::SigmfMeta])?;
    Ok(meta)
}

/// Refuses a band with a part that the recording covers at none of its centres.
fn check_band_of_any_capture(source: &Source, band: Band) -> Result<()> {
    let segments = source.handle.segments.during(source.handle.extent());
    let mut spans: Vec<_> =
        segments.iter().map(|segment| Signal::of(&source.info.during(segment)).bins(2).span()).collect();
    spans.sort_by(|a, b| a.low.total_cmp(&b.low));
    let reached = spans.iter().fold(band.low, |reached, span| if span.contains(reached) { span.high } else { reached });
    ensure!(
        reached >= band.high,
        Usage(format!("--band reaches beyond the signal: no capture covers it above {reached} Hz"))
    );
    Ok(())
}

fn parse_level(text: &str) -> Result<f64, String> {
    let lower = text.to_lowercase();
    let level = lower.trim_end_matches("fs").trim_end_matches("db").trim().parse().ok();
    level
        .filter(|level: &f64| level.abs() <= LevelRange::LIMIT)
        .ok_or_else(|| "expected a level in dBFS, as in --above=-40".into())
}
