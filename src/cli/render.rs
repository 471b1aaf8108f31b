//! `wavefall render`: a whole recording as a figure.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::input::{InputArguments, source_help};
use super::options::{AnalysisArguments, DeviceArguments, PictureArguments};
use super::progress::progress_bar;
use super::{Usage, warn};
use crate::dsp::axis::Band;
use crate::formats::file_type::FIGURES;
use crate::formats::output::Output;
use crate::render::Theme;
use crate::screen::Offscreen;
use crate::source::Source;
use crate::spectrum::Framing;
use crate::stream::Signal;
use crate::viewer::{FigureChoices, MOST_MARKERS, MarkerPlace, MarkerRequest, RenderJob, render};
use crate::widgets::plot::PaneChoice;

/// Room for the axes and something between them.
const SMALLEST: [usize; 2] = [160, 120];
const LARGEST_SIDE: usize = 16384;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = source_help())]
    source: OsString,
    /// The figure to write: PNG, or JPEG or SVG if it is so named
    #[arg(short, long, value_name = "F.png")]
    output: PathBuf,
    /// Of the whole picture, in pixels
    #[arg(long, value_name = "WxH", default_value = "1600x1000", value_parser = parse_size)]
    size: [usize; 2],
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    analysis: AnalysisArguments,
    #[command(flatten)]
    picture: PictureArguments,
    #[command(flatten)]
    figure: FigureArguments,
    #[command(flatten)]
    device: DeviceArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Figure")]
struct FigureArguments {
    /// Stands over the figure
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// Which plots it has
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    panes: PaneChoice,
    /// Its colours
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    theme: Theme,
    /// A marker: at HZ, at HZ:density for the noise in one hertz, or on the highest unmarked `peak`. Up to six
    #[arg(long, value_name = "HZ|peak", allow_hyphen_values = true)]
    marker: Vec<MarkerPlace>,
    /// Markers read against the first
    #[arg(long, requires = "marker")]
    marker_delta: bool,
}

impl FigureArguments {
    /// Refuses markers that the figure could not show.
    fn check_markers(&self, source: &Source, band: Option<Band>) -> Result<()> {
        ensure!(
            self.marker.len() <= MOST_MARKERS,
            Usage(format!("a figure takes --marker up to {MOST_MARKERS} times"))
        );
        let shown = band.unwrap_or_else(|| Signal::of(&source.info).bins(Framing::default().fft_size).span());
        let unit = if source.info.rate.is_some() { "Hz" } else { "cycles a sample, as it has no --rate" };
        for place in &self.marker {
            source.handle.require_one_center()?;
            let &MarkerPlace::At { frequency, .. } = place else { continue };
            let Band { low, high } = shown;
            let fault = format!("--marker {frequency} lies outside the figure, which covers {low} to {high} {unit}");
            ensure!((low..=high).contains(&frequency), Usage(fault));
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { analysis, picture, figure, size, .. } = arguments;
    let mut source = arguments.input.open_finite_for_spectra(&arguments.source, arguments.input.options())?;
    let output = Output::new(&arguments.output, &source.handle.inputs())?;
    let file_type = output.file_type(FIGURES)?;
    if picture.band.is_some() {
        source.handle.require_one_center()?;
    }
    let look = picture.look(&source, picture.band, analysis, false)?;
    figure.check_markers(&source, picture.band)?;
    let job = RenderJob {
        size: *size,
        file_type,
        settings: analysis.resolved(picture.settings(analysis), &source, picture.band)?,
        band: picture.band,
        scale: picture.scale,
        range: picture.range,
        look,
        figure: FigureChoices {
            title: figure.title.clone().unwrap_or_default(),
            panes: figure.panes,
            theme: figure.theme,
        },
        markers: MarkerRequest { places: figure.marker.clone(), trace: analysis.trace, is_delta: figure.marker_delta },
    };
    source.handle.start();
    // Only the first analysis can give a wrong answer, and that before it reads a sample.
    let (drawn, notes) = loop {
        let mut offscreen = Offscreen::open(&arguments.device.options())?;
        warn(&offscreen.devices.notes);
        let progress = progress_bar(source.info.samples, "samples");
        let outcome = render(&mut offscreen, &mut source, &job, progress);
        warn(offscreen.devices.interop.context().caution());
        if !arguments.device.gives_way(&outcome) {
            break outcome?;
        }
    };
    warn(notes);
    drawn.write(&output)?;
    source.handle.check_losses()
}

fn parse_size(text: &str) -> Result<[usize; 2], String> {
    let side = |text: &str, least| text.parse().ok().filter(|side| (least..=LARGEST_SIDE).contains(side));
    let size = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some([side(width, SMALLEST[0])?, side(height, SMALLEST[1])?]));
    size.ok_or_else(|| format!("expected WxH, from {}x{} to {LARGEST_SIDE}x{LARGEST_SIDE}", SMALLEST[0], SMALLEST[1]))
}
