//! The command line. `docs/commands.md` is its contract.

mod bench;
mod bits;
mod calibration;
mod cut;
mod demod;
mod detect;
mod devices;
mod doctor;
mod facts;
mod generate;
mod image;
mod info;
mod input;
mod interrupt;
mod measure;
mod occupancy;
mod options;
mod progress;
mod receivers;
mod render;
mod sim;
mod sources;
mod spectrum;
mod stdout;
mod sweep;
mod view;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::stdout::{ReaderGone, print};
use crate::formats::scratch;
use crate::formats::usage::Usage;
use crate::gpu;
use crate::settings::Preferences;
use crate::window::{Opening, WindowOptions, run_window};

/// A live spectrum viewer whose OpenCL kernels write straight into OpenGL textures
#[derive(Parser)]
#[command(name = "wavefall", version, args_conflicts_with_subcommands = true)]
pub struct CommandLine {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: view::Arguments,
    #[command(flatten)]
    generate: generate::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Say what a source holds
    Info(info::Arguments),
    /// Print a source's spectrum as CSV
    Spectrum(spectrum::Arguments),
    /// Step a radio over a wide band, and print rtl_power's CSV
    Sweep(sweep::Arguments),
    /// Draw a whole recording to a PNG, JPEG or SVG file
    Render(render::Arguments),
    /// Measure a source's peak, power, bandwidth and distortion
    Measure(measure::Arguments),
    /// List every burst above a level or a mask, as CSV
    Detect(detect::Arguments),
    /// Give the share of the time in which each channel is in use, as CSV
    Occupancy(occupancy::Arguments),
    /// Demodulate a signal, or record every transmission on many channels
    Demod(demod::Arguments),
    /// Find each packet of OOK, FSK or PSK, and print its bits
    Bits(bits::Arguments),
    /// Save one band of a source as a SigMF recording
    Cut(cut::Arguments),
    /// List the sound cards and radios
    Sources(sources::Arguments),
    /// Run a simulation: ripple, quantum, turbulence, galaxy, or a kernel file of your own
    Sim(sim::Arguments),
    /// Show a picture's 2-D spectrum, and filter it
    Image(image::Arguments),
    /// The child process in which a user's kernels take their first step
    #[command(hide = true)]
    Trial,
    /// The child process in which the drivers are first listed
    #[command(hide = true)]
    Listing,
    /// Test whether OpenCL and OpenGL share correctly
    Doctor(doctor::Arguments),
    /// List the OpenCL devices, and which one drives OpenGL
    Devices(devices::Arguments),
    /// Time the analysis on this machine
    Bench(bench::Arguments),
}

pub fn definition() -> clap::Command {
    CommandLine::command()
}

/// Opens the source that the command line names, and hands it to `show`, which is the window or a test.
pub fn view_with(
    matches: &ArgMatches,
    show: impl FnOnce(WindowOptions, Preferences, Opening) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let is_typed = |name: &&str| matches.value_source(name) == Some(ValueSource::CommandLine);
    let typed: Vec<_> = matches.ids().map(|id| id.as_str()).filter(is_typed).collect();
    view::run(&view::Arguments::from_arg_matches(matches)?, &typed, show)
}

pub fn main() -> ExitCode {
    gpu::set_advice(crate::doctor::error_advice);
    let matches = definition().get_matches();
    let arguments = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // How a child ends is evidence for its parent.
    let is_watched = matches!(arguments.command, Some(Command::Doctor(_) | Command::Trial | Command::Listing));
    let _guard = (!is_watched).then(crate::process::ExitGuard::start);
    let mut screened = None;
    let outcome = match arguments.command {
        _ if let Err(refusal) = calibration::require_fixed_gain(&matches) => Err(refusal.into()),
        None if let Some(outcome) = generate::run(&arguments.generate, definition) => outcome,
        _ if let Err(error) = screen_drivers(arguments.command.as_ref()).map(|kept| screened = kept) => Err(error),
        None => view_with(&matches, run_window),
        Some(Command::Info(arguments)) => info::run(&arguments),
        Some(Command::Spectrum(arguments)) => spectrum::run(&arguments),
        Some(Command::Sweep(arguments)) => sweep::run(&arguments),
        Some(Command::Render(arguments)) => render::run(&arguments),
        Some(Command::Measure(arguments)) => measure::run(&arguments),
        Some(Command::Detect(arguments)) => detect::run(&arguments),
        Some(Command::Occupancy(arguments)) => occupancy::run(&arguments),
        Some(Command::Demod(arguments)) => demod::run(&arguments),
        Some(Command::Bits(arguments)) => bits::run(&arguments),
        Some(Command::Cut(arguments)) => cut::run(&arguments),
        Some(Command::Sources(arguments)) => sources::run(&arguments),
        Some(Command::Sim(arguments)) => sim::run(&arguments),
        Some(Command::Image(arguments)) => image::run(&arguments),
        Some(Command::Trial) => crate::sims::trial::serve(),
        Some(Command::Listing) => crate::doctor::list_devices(),
        Some(Command::Doctor(arguments)) => match doctor::run(&arguments) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
        Some(Command::Devices(arguments)) => devices::run(&arguments),
        Some(Command::Bench(arguments)) => bench::run(&arguments),
    };
    drop(screened);
    scratch::remove_all();
    let Some(error) = outcome.err().filter(|error| !error.is::<ReaderGone>()) else {
        interrupt::pass_on();
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {error:#}");
    let is_usage = error.is::<Usage>()
        || error.is::<crate::source::BadOption>()
        || matches!(error.downcast_ref(), Some(gpu::Error::NoSuchDevice { .. }));
    ExitCode::from(if is_usage { 2 } else { 1 })
}

/// Call this before any thread starts. Commands that scripts run often reuse a recent result.
fn screen_drivers(command: Option<&Command>) -> anyhow::Result<Option<scratch::ScratchFolder>> {
    match command {
        Some(Command::Info(_) | Command::Sources(_) | Command::Doctor(_) | Command::Trial | Command::Listing) => {
            Ok(None)
        }
        None | Some(Command::Devices(_)) => crate::doctor::screen_drivers(false),
        Some(_) => crate::doctor::screen_drivers(true),
    }
}

fn warn(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    for warning in warnings {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_options_are_consistent() {
        <super::CommandLine as clap::CommandFactory>::command().debug_assert();
    }
}
