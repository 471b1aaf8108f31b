//! A user's kernels take their first step in a child process, where a crash or a hang harms nothing.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::user::{Compiled, KernelReport, Script};
use super::{Model, Pane, Phase, Setup, SignalInput, Stroke, Values};
use crate::dsp::units::duration_text;
use crate::fft::Compute;
use crate::gpu::Choice;
use crate::gpu::opencl::Device;
use crate::process::{Ending, OutputCapture, Supervisor, TimeLimit, exit_with_parent, own_command};

/// Display drivers reset a GPU that is busy for about two seconds, and it stutters long before.
const LONGEST_KERNEL_SECONDS: f64 = 0.5;
const TIME_TO_COMPILE: Duration = Duration::from_secs(120);
/// PoCL compiles each kernel again when it first runs, so this is more than the steps need.
const TIME_TO_STEP: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Request {
    name: String,
    text: String,
    size: [usize; 2],
    init: Option<PathBuf>,
    values: Values,
    clock: (u64, f64),
    device: usize,
    /// Whether the source is complex, its rate, and the FFT size that the user has chosen.
    signal: Option<(bool, f64, Option<usize>)>,
}

/// The lines that the child prints.
#[derive(Serialize, Deserialize)]
enum TrialMessage {
    /// It is about to run the next kernels.
    Progress,
    Passed(Vec<KernelReport>),
    Failed(String),
}

/// Runs the script of `setup`, if it has one, and fails if that is wrong or slow, crashes or hangs. `clock` is the
/// step and time at which it would take over. Setting `cancel` ends the trial early.
pub fn try_out(setup: &Setup, device: &Device, clock: (u64, f64), cancel: &AtomicBool) -> Result<Vec<KernelReport>> {
    let Model::User(script) = &setup.model else { return Ok(Vec::new()) };
    let request = Request {
        name: setup.model.name(),
        text: script.text.clone(),
        size: setup.size,
        init: setup.init.clone(),
        values: setup.values.clone(),
        clock,
        device: device.index,
        signal: setup.signal.as_ref().map(|SignalInput { handle, fft_size, .. }| {
            (handle.info.format.complex, handle.info.playback_rate(), *fft_size)
        }),
    };
    let reports = run_child(&request, cancel)?;
    let slow = reports
        .iter()
        .find_map(|report| Some((&report.name, report.seconds.filter(|&seconds| seconds > LONGEST_KERNEL_SECONDS)?)));
    if let Some((kernel, seconds)) = slow {
        bail!(
            "{} was refused: kernel {kernel} took {}, and over {} could trip the display's watchdog. Split its work over several steps",
            request.name,
            duration_text(seconds),
            duration_text(LONGEST_KERNEL_SECONDS)
        );
    }
    Ok(reports)
}

fn run_child(request: &Request, cancel: &AtomicBool) -> Result<Vec<KernelReport>> {
    let (mut command, mut limit) = (own_command()?, TIME_TO_COMPILE);
    // NVIDIA's driver says nothing of registers when its own cache has the program.
    command.arg("trial").env("CUDA_CACHE_DISABLE", "1");
    let mut child = Supervisor::start(command, OutputCapture::Stdout, TimeLimit::Fixed(limit))
        .context("cannot start the trial process")?;
    child.send(&serde_json::to_string(request)?);
    loop {
        match child.next_line(cancel).map(|line| serde_json::from_str(&line).ok()) {
            Ok(Some(TrialMessage::Progress)) => {
                limit = TIME_TO_STEP;
                child.restart_clock(TimeLimit::Fixed(limit));
            }
            Ok(Some(TrialMessage::Passed(reports))) => return Ok(reports),
            Ok(Some(TrialMessage::Failed(reason))) => bail!(reason.replace('\n', "\n  ")),
            // Other lines come from a kernel's printf.
            Ok(None) => {}
            Err(Ending::Cancelled) => bail!("the trial was cancelled"),
            Err(Ending::Exited(status)) => {
                bail!(
                    "{} was refused: its trial step crashed ({status}). Look for an index out of bounds",
                    request.name
                )
            }
            Err(Ending::Hung(_)) => bail!(
                "the kernels were refused: their trial hung for {} s. Look for a loop that never ends",
                limit.as_secs()
            ),
        }
    }
}

/// The main function of the child process.
pub fn serve() -> Result<()> {
    let request: Request = serde_json::from_str(&exit_with_parent().recv()?)?;
    let verdict =
        take_steps(request).map_or_else(|error| TrialMessage::Failed(format!("{error:#}")), TrialMessage::Passed);
    send(&verdict)
}

fn send(message: &TrialMessage) -> Result<()> {
    Ok(writeln!(io::stdout(), "\n{}", serde_json::to_string(message)?)?)
}

enum TrialAction {
    Reset,
    Step,
    LiveStep,
    Draw,
}

fn take_steps(request: Request) -> Result<Vec<KernelReport>> {
    let script = Script::parse(request.name.as_ref(), request.text)?;
    let compute = Compute::new(&Choice::without_gl(Some(&request.device.to_string().parse()?))?.opened)?;
    let (description, size) = (script.describe(), request.size);
    let setup = Setup {
        model: Model::User(Box::new(script.clone())),
        size,
        init: request.init,
        description,
        values: request.values,
        signal: request
            .signal
            .map(|(is_complex, rate, size)| SignalInput::noise(is_complex, rate, size))
            .transpose()?,
    };
    // Everything of ours is built and launched first, so that only the user's kernels are timed.
    let compiled = Compiled::new(&compute, size, &script)?;
    let doubtful = compiled.check_signatures(&compute).with_context(|| format!("{} was refused", request.name))?;
    compiled.warm_up(&compute, size)?;
    drop(compiled);
    let mut run = setup.build(&compute)?;

    let failed = |error: anyhow::Error| anyhow!("{} was refused: its trial step failed: {error:#}", request.name);
    let (mut slowest, middle) = (Vec::<KernelReport>::new(), [0.5; 2]);
    let click = Stroke { tool: 0, secondary: false, phase: Phase::Released, origin: middle, from: middle, to: middle };
    // The first round is for drivers that compile at a first launch. Kernels often branch on the step
    // or on the mouse, so the second round takes the first two steps and then the live one, with a click.
    let rounds = [
        (false, &[TrialAction::Reset, TrialAction::Step, TrialAction::Draw][..]),
        (true, &[TrialAction::Reset, TrialAction::Step, TrialAction::Step, TrialAction::LiveStep, TrialAction::Draw]),
    ];
    for (is_timed, act) in rounds.into_iter().flat_map(|(is_timed, acts)| acts.iter().map(move |act| (is_timed, act))) {
        send(&TrialMessage::Progress)?;
        let user = run.simulation.as_user().context("a trial is of a user's file")?;
        user.is_timing = is_timed;
        user.watched = if is_timed { BTreeSet::new() } else { doubtful.clone() };
        let outcome = match act {
            TrialAction::Reset => run.reset(),
            TrialAction::Step => run.advance(1, |_, _| Ok(())),
            TrialAction::LiveStep => {
                user.skip_ahead_to(request.clock);
                run.stroke(&click).and_then(|()| run.advance(1, |_, _| Ok(())))
            }
            TrialAction::Draw => run.draw(&[Pane::Field], None).map(drop),
        };
        outcome.and_then(|()| Ok(compute.queue.finish()?)).map_err(failed)?;
        let latest = run.simulation.as_user().map(|user| user.reports().clone()).unwrap_or_default();
        let earlier = std::mem::replace(&mut slowest, latest);
        for (report, earlier) in
            slowest.iter_mut().zip(earlier).filter(|(report, earlier)| earlier.seconds > report.seconds)
        {
            report.seconds = earlier.seconds;
        }
    }
    Ok(slowest)
}
