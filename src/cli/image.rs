//! `wavefall image`: a picture's 2-D spectrum, and the picture filtered.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{DeviceArguments, WindowArguments};
use super::sim::parse_setting;
use crate::formats::file_type::FileType;
use crate::formats::output::{Output, Staged};
use crate::formats::picture::PictureFile;
use crate::formats::raster::picture_type;
use crate::settings::Preferences;
use crate::sims::thread::start_run;
use crate::sims::{Export, Model, Recipe};
use crate::window::{Opening, run_window};

const WINDOW_OPTIONS: [&str; 3] = ["frames", "screenshot", "stats"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A PNG, JPEG or .npy file
    file: PathBuf,
    /// low:F, high:F or band:LO:HI, in cycles a pixel
    #[arg(long, value_parser = parse_filter)]
    filter: Option<FilterArguments>,
    /// Set a key, as a slider does: filter, cutoff, upper, softness or brush
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, String)>,
    /// Take out the frequencies that this array marks, as the window exports it
    #[arg(long, value_name = "F.npy")]
    notches: Option<PathBuf>,
    /// Write the filtered picture here, with no window: PNG, JPEG, or .npy for an array's values
    #[arg(short, long, value_name = "F.png", conflicts_with_all = WINDOW_OPTIONS)]
    output: Option<PathBuf>,
    /// Write the unfiltered spectrum here as numpy.fft.fft2 gives it, with no window
    #[arg(long, value_name = "F.npy", conflicts_with_all = WINDOW_OPTIONS)]
    dump: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArguments,
    #[command(flatten)]
    window: WindowArguments,
}

/// `--filter` as settings of the image simulation.
#[derive(Clone)]
struct FilterArguments(Vec<(String, String)>);

pub fn run(arguments: &Arguments) -> Result<()> {
    let of_filter = arguments.filter.iter().flat_map(|filter| &filter.0);
    let (settings, init) = (of_filter.chain(&arguments.settings).cloned().collect(), arguments.notches.clone());
    let recipe = Recipe { settings, init, ..Recipe::of(Model::Image(Some(arguments.file.clone()))) };
    let inputs = recipe.resolve(None)?.inputs();
    let file = PictureFile::open(&arguments.file)?;
    let results = Export::Picture.file_types(matches!(file, PictureFile::Array(_)));
    let [picture, dump] = Output::each([(&arguments.output, results), (&arguments.dump, &[FileType::Npy])], &inputs)?;
    let wants_values = picture.as_ref().map(|output| output.file_type(results)).transpose()? == Some(FileType::Npy);
    if let Some(output) = picture.as_ref().filter(|_| !wants_values) {
        picture_type(output, file.size(), file.color())?;
    }
    drop(file);
    if picture.is_none() && dump.is_none() {
        let options = arguments.window.options(&arguments.device, &inputs)?;
        return run_window(options, Preferences::load(), Opening::Simulation { recipe, probe_fft: None });
    }

    let mut run = arguments.device.run(|compute| start_run(compute, &recipe.resolve(Some(&compute.target))?))?;
    let mut staged = Vec::new();
    for (export, output) in [(Export::Spectrum, &dump), (Export::Picture, &picture)] {
        staged.extend(output.as_ref().map(|output| run.stage(export, output)).transpose()?);
    }
    staged.into_iter().try_for_each(Staged::commit)
}

fn parse_filter(text: &str) -> Result<FilterArguments, String> {
    let parts: Vec<_> = text.split(':').collect();
    let edges: Option<Vec<f64>> =
        parts[1..].iter().map(|edge| edge.parse().ok().filter(|edge| (0.0..=1.0).contains(edge))).collect();
    let is_valid = match (parts[0], edges.as_deref()) {
        ("low" | "high", Some([_])) => true,
        ("band", Some([low, high])) => low < high,
        _ => false,
    };
    let settings =
        ["filter", "cutoff", "upper"].into_iter().zip(parts).map(|(key, value)| (key.into(), value.into())).collect();
    is_valid.then_some(FilterArguments(settings)).ok_or(
        "expected low:F, high:F or band:LO:HI with LO below HI, in cycles a pixel from 0 to 1, as in low:0.1".into(),
    )
}
