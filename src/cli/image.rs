//! `wavefall image`: a picture's 2-D spectrum, and the picture filtered.

use std::path::PathBuf;

use anyhow::Result;

use super::options::{DeviceArguments, WindowArguments};
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::npy::stage_array;
use crate::formats::output::{Output, Staged};
use crate::formats::picture::PictureFile;
use crate::formats::raster::picture_type;
use crate::settings::Preferences;
use crate::sims::thread::start_run;
use crate::sims::{Model, Recipe};
use crate::window::{Opening, run_window};

const WINDOW_OPTIONS: [&str; 3] = ["frames", "screenshot", "stats"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A PNG, JPEG or .npy file
    file: PathBuf,
    /// low:F, high:F or band:LO:HI, in cycles a pixel
    #[arg(long, value_parser = parse_filter)]
    filter: Option<FilterArguments>,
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
    let settings = arguments.filter.clone().map(|filter| filter.0).unwrap_or_default();
    let recipe = Recipe { settings, ..Recipe::of(Model::Image(Some(arguments.file.clone()))) };
    recipe.resolve(None)?;
    let inputs = [arguments.file.clone()];
    let file = PictureFile::open(&arguments.file)?;
    let (results, is_complex) = match &file {
        PictureFile::Array(array) => (&[FileType::Png, FileType::Jpeg, FileType::Npy][..], array.is_complex),
        PictureFile::Image(..) => (PICTURES, false),
    };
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
    if let Some(output) = &dump {
        staged.push(stage_array(output, run.size, &run.read_spectrum()?, true)?);
    }
    if let Some(output) = &picture {
        run.check()?;
        staged.push(if wants_values {
            stage_array(output, run.size, &run.read_field()?, is_complex)?
        } else {
            run.read_raster()?.stage(output)?
        });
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
