//! A user's kernels take their first step in a child process, where a crash or a hang harms nothing.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::user::{Compiled, KernelReport, Script};
use super::{Model, Pane, Phase, Setup, Stroke, Values};
use crate::dsp::units::duration_text;
use crate::fft::Compute;
use crate::gpu::Choice;
use crate::gpu::opencl::Device;
use crate::gpu::platform::children::{die_at_once, kill, own_command};

/// Display drivers reset a GPU that is busy for about two seconds, and it stutters long before.
const LONGEST_KERNEL_SECONDS: f64 = 0.5;
const TIME_TO_COMPILE: Duration = Duration::from_secs(120);
/// PoCL compiles each kernel again when it first runs, so this is more than the steps need.
const TIME_TO_STEP: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct Request {
    name: String,
    text: String,
    size: [usize; 2],
    init: Option<PathBuf>,
    values: Values,
    clock: (u64, f64),
    device: usize,
}

/// The lines that the child prints.
#[derive(Serialize, Deserialize)]
enum News {
    /// It is still getting on.
    Progress,
    Passed(Vec<KernelReport>),
    Failed(String),
}

/// Tries the script of `setup`, if it has one. `clock` is the step and time at which it would take over.
/// Setting `cancel` ends the trial early.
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
    };
    let line = serde_json::to_string(&request)?;
    let mut command = own_command()?;
    // NVIDIA's driver says nothing of registers when its own cache has the program.
    command.arg("trial").env("CUDA_CACHE_DISABLE", "1");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start the trial process")?;
    let outcome = supervise(&mut child, &line, cancel);
    let status = kill(&mut child).map_or("it is stuck".into(), |status| status.to_string());
    let reports = outcome?.ok_or_else(|| {
        anyhow!("{} was refused: its trial step crashed ({status}). Look for an index out of bounds", request.name)
    })?;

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

/// `None` if the child ended without a verdict.
fn supervise(child: &mut Child, request: &str, cancel: &AtomicBool) -> Result<Option<Vec<KernelReport>>> {
    let (Some(stdin), Some(stdout)) = (&mut child.stdin, child.stdout.take()) else {
        bail!("the trial process has no pipes")
    };
    writeln!(stdin, "{request}").map_err(|error| anyhow!("cannot reach the trial process: {error}"))?;
    let (sender, news) = mpsc::channel();
    // Other lines are a kernel's printf.
    let lines = BufReader::new(stdout).split(b'\n').map_while(io::Result::ok);
    thread::spawn(move || {
        lines.filter_map(|line| serde_json::from_slice::<News>(&line).ok()).try_for_each(|item| sender.send(item))
    });

    let (mut limit, mut since) = (TIME_TO_COMPILE, Instant::now());
    loop {
        match news.recv_timeout(POLL) {
            Ok(News::Progress) => (limit, since) = (TIME_TO_STEP, Instant::now()),
            Ok(News::Passed(reports)) => return Ok(Some(reports)),
            Ok(News::Failed(reason)) => bail!(reason.replace('\n', "\n  ")),
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) if cancel.load(Ordering::Relaxed) => bail!("the trial was cancelled"),
            Err(RecvTimeoutError::Timeout) if since.elapsed() > limit => {
                bail!(
                    "the kernels were refused: their trial hung for {} s. Look for a loop that never ends",
                    limit.as_secs()
                )
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

/// The child's side.
pub fn serve() -> Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    thread::spawn(|| {
        // If the parent dies, a kernel that never ends must not live on.
        let _ = io::stdin().read(&mut [0]);
        die_at_once();
    });
    let verdict = take_steps(request).map_or_else(|error| News::Failed(format!("{error:#}")), News::Passed);
    tell(&verdict)
}

fn tell(news: &News) -> Result<()> {
    Ok(writeln!(io::stdout(), "\n{}", serde_json::to_string(news)?)?)
}

enum Act {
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
    };
    // Everything of ours is built and launched first, so that only the user's kernels are on the clock.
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
        (false, &[Act::Reset, Act::Step, Act::Draw][..]),
        (true, &[Act::Reset, Act::Step, Act::Step, Act::LiveStep, Act::Draw]),
    ];
    for (is_timed, act) in rounds.into_iter().flat_map(|(is_timed, acts)| acts.iter().map(move |act| (is_timed, act))) {
        tell(&News::Progress)?;
        let user = run.simulation.as_user().context("a trial is of a user's file")?;
        user.is_timing = is_timed;
        user.watched = if is_timed { BTreeSet::new() } else { doubtful.clone() };
        let outcome = match act {
            Act::Reset => run.reset(),
            Act::Step => run.advance(1, |_, _| Ok(())),
            Act::LiveStep => {
                user.skip_ahead_to(request.clock);
                run.stroke(&click).and_then(|()| run.advance(1, |_, _| Ok(())))
            }
            Act::Draw => run.draw(&[Pane::Field], None).map(drop),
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
