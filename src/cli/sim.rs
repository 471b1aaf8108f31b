//! `wavefall sim`: a simulation, in a window or for a number of steps.

mod headless;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::input::InputArguments;
use super::options::{DeviceArguments, WindowArguments, parse_fft_size};
use super::{Usage, interrupt};
use crate::dsp::window::Window;
use crate::settings::Preferences;
use crate::sims::user::Script;
use crate::sims::{BUILT_IN, Model, Recipe, Setup, SignalInput};
use crate::source::InputOptions;
use crate::spectrum::Framing;
use crate::window::{Opening, run_window};

#[derive(clap::Args)]
#[command(mut_group("InputArguments", |group| group.requires("source")))]
pub struct Arguments {
    /// ripple, quantum, turbulence, galaxy, or a kernel file of your own
    #[arg(value_name = "NAME|FILE.cl")]
    model: PathBuf,
    /// Take this many steps with no window
    #[arg(long, value_name = "N", conflicts_with_all = ["frames", "screenshot", "stats"])]
    steps: Option<u64>,
    /// Cells along a side of the grid or mesh. Your own kernels also take WxH [default: to suit the device]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    size: Option<[usize; 2]>,
    /// Set a key, such as dt or preset. A wrong key lists the right ones
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_setting)]
    settings: Vec<(String, String)>,
    /// Start with no preset from this array, exactly as it is, or from this picture's brightness
    #[arg(long, value_name = "F.npy|F.png")]
    init: Option<PathBuf>,
    /// Write the last state here
    #[arg(long, value_name = "F.npy", requires = "steps")]
    dump: Option<PathBuf>,
    /// Write a picture of the last state here, a pixel for each cell or a galaxy's particles: PNG, JPEG, or an animation
    #[arg(short, long, value_name = "F.png", requires = "steps")]
    output: Option<PathBuf>,
    /// Take a frame every N steps, for -o F.gif or -o frame-%04d.png [default: 25 frames a second, in a GIF]
    #[arg(long, value_name = "N", requires = "output", value_parser = clap::value_parser!(u64).range(1..))]
    every: Option<u64>,
    /// Write the chart here: turbulence's energy spectrum, the slits' pattern, or the share that has tunnelled
    #[arg(long, value_name = "F.csv", requires = "steps")]
    chart: Option<PathBuf>,
    /// Write the average spectrum of ripple's probe here
    #[arg(long, value_name = "F.csv", requires = "steps")]
    probe: Option<PathBuf>,
    /// Points in each transform of the probe, or of the signal
    #[arg(long, value_name = "N", value_parser = parse_fft_size)]
    fft: Option<usize>,
    /// The signal that your kernels read: any source that the viewer takes [default: demo]
    #[arg(long, value_name = "SOURCE")]
    source: Option<OsString>,
    /// The window of its spectrum, as for `spectrum` [default: hann]
    #[arg(long = "window", value_name = "NAME")]
    fft_window: Option<Window>,
    #[command(flatten)]
    input: InputArguments,
    #[command(flatten)]
    device: DeviceArguments,
    #[command(flatten)]
    window: WindowArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let model = find_model(&arguments.model)?;
    let (size, init, settings) = (arguments.size, arguments.init.clone(), arguments.settings.clone());
    let mut recipe = Recipe { size, init, settings, ..Recipe::of(model) };
    let unfitted = recipe.resolve(None)?;
    let has_probe = matches!(recipe.model, Model::BuiltIn(_)) && unfitted.values.get("probe_x").is_some();
    let reads_signal = matches!(&recipe.model, Model::User(script) if script.signal.is_some());
    ensure!(has_probe || arguments.probe.is_none(), Usage("--probe is for ripple, which has a probe".into()));
    ensure!(
        has_probe || reads_signal || arguments.fft.is_none(),
        Usage("--fft is for ripple, which has a probe, and for a kernel file that reads a signal".into())
    );
    ensure!(
        reads_signal || (arguments.source.is_none() && arguments.fft_window.is_none()),
        Usage("--source and --window are for a kernel file with the line `#pragma wavefall signal`".into())
    );
    if reads_signal {
        recipe.signal = Some(open_signal(arguments)?);
    }
    let inputs = Setup { signal: recipe.signal.clone(), ..unfitted }.inputs();
    let Some(steps) = arguments.steps else {
        let options = arguments.window.options(&arguments.device, &inputs)?;
        recipe.signal.iter().for_each(|signal| signal.handle.start());
        return run_window(options, Preferences::load(), Opening::Simulation { recipe, probe_fft: arguments.fft });
    };
    // Numbered frames wait in a scratch folder, which an interrupt must remove.
    arguments.every.map_or(Ok(()), |_| interrupt::watch())?;
    headless::run(arguments, &recipe, steps, &inputs)?;
    recipe.signal.map_or(Ok(()), |signal| {
        signal.handle.finish_recording();
        signal.handle.check_losses()
    })
}

fn open_signal(arguments: &Arguments) -> Result<SignalInput> {
    let options = InputOptions { is_for_window: arguments.steps.is_none(), ..arguments.input.options() };
    let source = arguments.input.open_with(arguments.source.as_deref().unwrap_or("demo".as_ref()), &options)?;
    // The first Ctrl+C ends a recording in good order, and the steps that are left have silence.
    if arguments.steps.is_some() && arguments.input.record.is_some() {
        let stop_signal = source.stop_signal();
        interrupt::end_input_by(Box::new(move || stop_signal.stop()));
    }
    SignalInput::new(source, arguments.fft, arguments.fft_window.unwrap_or(Framing::default().window))
}

fn find_model(name: &Path) -> Result<Model> {
    if let Some(kind) = BUILT_IN.iter().find(|kind| name.as_os_str().eq_ignore_ascii_case(kind.name)) {
        return Ok(Model::BuiltIn(kind));
    }
    if name.as_os_str().eq_ignore_ascii_case("galaxy") {
        return Ok(Model::Galaxy);
    }
    let names = BUILT_IN.each_ref().map(|kind| kind.name).join(", ");
    ensure!(
        name.extension().is_some() || name.exists(),
        Usage(format!("there is no simulation {}. Choose from {names}, galaxy, or name a .cl file", name.display()))
    );
    Ok(Model::User(Box::new(Script::open(name)?)))
}

fn parse_size(text: &str) -> Result<[usize; 2], String> {
    let (width, height) = text.split_once(['x', 'X']).unwrap_or((text, text));
    match [width, height].map(str::parse) {
        [Ok(width @ 1..), Ok(height @ 1..)] => Ok([width, height]),
        _ => Err("expected N or WxH, in whole numbers from 1".into()),
    }
}

pub(super) fn parse_setting(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(key, value)| (key.trim().into(), value.trim().into()))
        .ok_or("expected KEY=VALUE, as in dt=0.001".into())
}
