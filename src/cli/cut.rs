//! `wavefall cut`: one band of a source, as a SigMF recording.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use super::input::{InputArguments, source_help};
use super::options::{DeviceArguments, check_band};
use super::progress::progress_bar;
use super::warn;
use crate::dsp::axis::Band;
use crate::export::{Clip, check_sigmf_path, export_band, export_stream_band, filter_reach};
use crate::source::{Handle, InputOptions, Source};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = source_help())]
    source: OsString,
    /// The frequencies to keep, in absolute Hz
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    band: Band,
    /// The recording to write. Its samples go beside it, as cf32 with the band's middle at 0 Hz
    #[arg(short, long, value_name = "F.sigmf-meta")]
    output: PathBuf,
    /// For the recording's annotation
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    label: String,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (Arguments { output, label, .. }, band) = (arguments, arguments.band);
    let mut source = arguments.input.open_finite(&arguments.source)?;
    source.handle.require_one_center()?;
    check_band(&source.info, Some(band))?;
    check_sigmf_path(output, &source.handle)?;
    source.handle.start();
    source.choose_channel();
    warn(source.take_warnings());
    let clip = source.kind.can_seek().then(|| Clip {
        handle: widened(&source, band).unwrap_or_else(|| source.handle.clone()),
        format: source.info.format,
        samples: source.handle.extent(),
        band,
    });
    let notes = arguments.device.analyse(&mut source, |compute, source| {
        let bar = progress_bar(source.info.samples, "samples");
        let progress = &|done| {
            bar(done);
            Ok(())
        };
        match &clip {
            Some(clip) => export_band(compute, clip, label.trim(), output, progress),
            None => export_stream_band(compute, source, band, label.trim(), output, progress),
        }
    })?;
    warn(notes);
    source.handle.check_losses()
}

/// The file again, with the samples that the filter needs beyond `--start` and `--duration`, if it can be so opened.
fn widened(source: &Source, band: Band) -> Option<Handle> {
    let (options, reach) = (source.handle.options, filter_reach(band));
    options.start.or(options.duration)?;
    let start = options.start.map(|start| (start - reach).max(0.0));
    let duration = options.duration.map(|duration| duration + 2.0 * reach);
    let wider = Source::open(&source.handle.spec, &InputOptions { start, duration, warn: None, ..options }).ok()?;
    (wider.info.rate == source.info.rate).then(|| wider.handle.clone())
}
