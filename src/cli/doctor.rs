//! `wavefall doctor`: whether OpenCL and OpenGL share correctly, what is broken, and what to do.

mod progress;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};

use self::progress::ProgressLine;
use super::stdout::{ReaderGone, print, write_result};
use super::{Usage, interrupt};
use crate::doctor::report::Report;
use crate::doctor::{self, CheckFilter, Options};
use crate::formats::file_type::FileType;
use crate::formats::output::Output;
use crate::gpu::DeviceFilter;
use crate::gpu::platform::BindingChoice;

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 some pairing of device and binding shares, 1 a check failed, \
    2 bad usage, 3 nothing shares")]
pub struct Arguments {
    /// Examine only this device: a number from `wavefall devices`, or part of a name
    #[arg(long)]
    device: Option<DeviceFilter>,
    /// Examine only this binding of OpenGL to the window system
    #[arg(long, value_enum, default_value_t)]
    gl: BindingChoice,
    /// Run only these checks: names, groups, or patterns with *
    #[arg(long, value_name = "CHECKS", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out these checks
    #[arg(long, value_name = "CHECKS", value_delimiter = ',')]
    skip: Vec<String>,
    /// Name the checks, and run none
    #[arg(long, conflicts_with_all = ["junit", "baseline", "artifacts"])]
    list: bool,
    /// Count a check as hung after this long, or ten times as long while it keeps the processor busy
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, default_value_t = Options::TIME_LIMIT.as_secs_f64())]
    timeout: f64,
    /// Run every check this many times, and report its worst result
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Run the checks in this process, for a debugger. A driver can then crash or hang it
    #[arg(long, conflicts_with = "timeout")]
    in_process: bool,
    /// Count a warning, which is a crash on deliberate misuse, as a failure
    #[arg(long)]
    strict: bool,
    /// Show every check, and the lists of extensions
    #[arg(long, short)]
    verbose: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write JUnit XML here
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show what has changed since this output of --json, and fail only on a regression
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Save each failing check's calls and kernels, and pictures of wrong pixels, in this folder
    #[arg(long, value_name = "DIR")]
    artifacts: Option<PathBuf>,
    /// Be a child process of the doctor or the viewer
    #[arg(long, hide = true, exclusive = true)]
    worker: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.worker {
        return doctor::serve().map(|()| ExitCode::SUCCESS);
    }
    let selection = CheckFilter::new(&arguments.only, &arguments.skip)?;
    if arguments.list {
        let names = selection.names();
        print(if arguments.json { serde_json::to_string_pretty(&names)? } else { names.join("\n") })?;
        return Ok(ExitCode::SUCCESS);
    }
    // Status 1 is kept for what the checks find, so a bad file is bad usage.
    let usage = |error: anyhow::Error| Usage(format!("{error:#}"));
    let baseline = arguments.baseline.as_deref().map(Report::open).transpose().map_err(usage)?;
    let [junit] = Output::each([(&arguments.junit, &[FileType::Xml])], arguments.baseline.as_slice()).map_err(usage)?;
    arguments.artifacts.as_deref().map(prepare_folder).transpose().map_err(usage)?;
    let options = Options {
        device: arguments.device.clone(),
        gl: arguments.gl,
        selection,
        time_limit: (!arguments.in_process).then(|| Duration::from_secs_f64(arguments.timeout)),
        repeat: arguments.repeat,
        strict: arguments.strict,
        artifacts: arguments.artifacts.clone(),
        interrupt: Arc::default(),
    };

    // Watching takes a thread, and drivers in this process can be given their folders only while there is none.
    if !arguments.in_process {
        interrupt::watch()?;
        let flag = Arc::clone(&options.interrupt);
        interrupt::wind_down_by(Box::new(move || flag.store(true, Ordering::Relaxed)));
    }
    let progress = ProgressLine::new();
    let examined = doctor::examine(&options, &|step| progress.show(step));
    drop(progress);
    let mut report = examined?;
    if let Some(baseline) = &baseline {
        report.compare_with(baseline, &options);
    }
    let printed = if arguments.json {
        print(serde_json::to_string_pretty(&report)?)
    } else {
        write_result(|_| write!(anstream::stdout(), "{}", report.text(arguments.verbose)))
    };
    if let Some(junit) = junit {
        junit.write(|file| Ok(report.write_junit(file)?))?;
    }
    interrupt::pass_on();
    match printed {
        // A reader that stops early must not turn a failure into a success.
        Err(error) if !error.is::<ReaderGone>() => Err(error),
        _ => Ok(report.exit_status().into()),
    }
}

fn prepare_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    Output::new(&folder.join("picture.png"), &[]).map(drop)
}

fn parse_timeout(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.ok_or_else(|| "expected a number of seconds from 0.001 to 1000000".into())
}
