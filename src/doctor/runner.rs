//! Which checks run where, and what becomes of their answers.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::artifacts::CallRecorder;
use super::catalogue::{self, Check, Role};
use super::client::{Response, WorkerClient};
use super::driver_caches::empty_caches;
use super::report::{
    CheckResult, Death, DeathKind, DeviceInfo, GlInfo, Pairing, Report, SCHEMA_VERSION, Verdict, advise, machine,
};
use super::screening::sort_out;
use super::selection::CheckFilter;
use super::worker::{CheckRequest, Checked, DeviceSurvey, WorkerRequest};
use crate::formats::usage::Usage;
use crate::gpu::platform::drivers::Driver;
use crate::gpu::platform::{Binding, BindingChoice, has_display};
use crate::gpu::{DeviceFilter, trace};
use crate::process::set_variables;

pub struct Options {
    pub device: Option<DeviceFilter>,
    pub gl: BindingChoice,
    pub selection: CheckFilter,
    /// The time limit of each check. With none, checks run in this process.
    pub time_limit: Option<Duration>,
    pub repeat: u32,
    /// Whether a warning is a failure.
    pub strict: bool,
    /// An existing folder for the evidence of each failure.
    pub artifacts: Option<PathBuf>,
    /// Set it to end the run, and get the report so far.
    pub interrupt: Arc<AtomicBool>,
}

impl Options {
    pub const TIME_LIMIT: Duration = Duration::from_secs(30);
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: None,
            gl: BindingChoice::Auto,
            selection: CheckFilter::default(),
            time_limit: Some(Self::TIME_LIMIT),
            repeat: 1,
            strict: false,
            artifacts: None,
            interrupt: Arc::default(),
        }
    }
}

/// A check that is starting.
pub struct CheckStart {
    pub name: String,
    /// Its number from 1, and how many there are, once the devices are listed.
    pub count: Option<[usize; 2]>,
}

/// Runs the checks. `progress` is told of each as it starts.
pub fn examine(options: &Options, progress: &(dyn Fn(CheckStart) + Sync)) -> Result<Report> {
    let (date, started, (_caches, variables)) = (Timestamp::now(), Instant::now(), empty_caches());
    let mut runner =
        Runner { options, variables, progress, begun: AtomicUsize::new(0), total: 0, has_left_out_drivers: false };
    if options.time_limit.is_none() {
        set_variables(&runner.variables);
        if options.artifacts.is_some() {
            trace::enable();
        }
    }
    let (mut survey, mut platforms) = runner.survey()?;
    // One driver that cannot be listed fails that check, and the others are examined without it.
    let time_limit = options.time_limit.filter(|_| platforms.death.is_some());
    let screening = time_limit.map(|limit| sort_out(&Driver::installed(), limit)).transpose()?;
    if let Some(screening) = screening.as_ref().filter(|screening| screening.has_drivers) {
        runner.variables.extend(screening.variables.iter().cloned());
        survey = runner.survey()?.0;
        runner.has_left_out_drivers = true;
    }
    if let Some(screening) = screening.as_ref().filter(|screening| !screening.left_out.is_empty()) {
        platforms.detail = screening.left_out.join("; ");
    }
    survey.load_errors.drain(..).for_each(|error| platforms.add_note(error));
    let gl = runner.check_filters(&survey, &platforms)?;
    let devices: Vec<_> = survey.devices.iter().filter(|device| survey.selected.contains(&device.index)).collect();
    let rounds = devices.len() * options.gl.candidates().len() * options.repeat as usize;
    runner.total = rounds * runner.wanted_checks().count();
    let mut report = Report {
        schema_version: SCHEMA_VERSION,
        wavefall_version: env!("CARGO_PKG_VERSION").into(),
        system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        date: Some(format!("{date:.0}")),
        os: machine::operating_system(),
        kernel: machine::kernel(),
        pairings: runner.pair_all(&devices)?,
        interrupted: runner.is_interrupted(),
        seconds: started.elapsed().as_millis() as f64 / 1e3,
        platforms,
        devices: survey.devices,
        empty_platforms: survey.empty_platforms,
        ..Report::default()
    };
    report.advice = advise(&report, gl.as_ref(), has_display());
    Ok(report)
}

struct Runner<'a> {
    options: &'a Options,
    variables: Vec<(&'static str, OsString)>,
    progress: &'a (dyn Fn(CheckStart) + Sync),
    /// The checks that have been started or skipped, of `total`.
    begun: AtomicUsize,
    total: usize,
    has_left_out_drivers: bool,
}

impl Runner<'_> {
    fn client(&self) -> WorkerClient<'_> {
        WorkerClient::new(self.options.time_limit, &self.variables, &self.options.interrupt)
    }

    fn is_interrupted(&self) -> bool {
        self.options.interrupt.load(Ordering::Relaxed)
    }

    fn wanted_checks(&self) -> impl Iterator<Item = Check> {
        let is_wanted = |check: &Check| check.role == Role::Gate || self.options.selection.includes(&check.name);
        catalogue::checks().into_iter().filter(is_wanted)
    }

    fn survey(&self) -> Result<(DeviceSurvey, CheckResult)> {
        (self.progress)(CheckStart { name: catalogue::PLATFORMS.into(), count: None });
        let (started, filter) = (Instant::now(), self.options.device.as_ref().map(ToString::to_string));
        let Response { reply, output } = self.client().ask::<DeviceSurvey>(&WorkerRequest::Survey { filter })?;
        let (survey, result) = match reply {
            Ok(survey) => {
                let found = (Verdict::Pass, format!("devices found: {}", survey.devices.len()));
                let (verdict, detail) = survey.absence.clone().unwrap_or(found);
                (survey, CheckResult::new(catalogue::PLATFORMS, verdict, detail))
            }
            Err(_) if self.is_interrupted() => {
                (DeviceSurvey::default(), CheckResult::new(catalogue::PLATFORMS, Verdict::Skipped, "interrupted"))
            }
            Err(death) => (DeviceSurvey::default(), CheckResult::died(catalogue::PLATFORMS, death)),
        };
        Ok((survey, with_evidence(result.timed_from(started), output, " --in-process")))
    }

    /// Fails if `--device` or `--gl` matches nothing. Describes OpenGL if `--gl` is given or there is no device.
    fn check_filters(&self, survey: &DeviceSurvey, platforms: &CheckResult) -> Result<Option<GlInfo>> {
        if self.is_interrupted() {
            return Ok(None);
        }
        if let Some(filter) = &self.options.device
            && survey.selected.is_empty()
            && platforms.verdict != Verdict::Fail
        {
            let listed: Vec<_> = survey.devices.iter().map(DeviceInfo::to_string).collect();
            let available = if listed.is_empty() { platforms.detail.clone() } else { listed.join("; ") };
            return Err(Usage(format!("--device {filter} matches none of: {available}")).into());
        }
        let is_narrowed = self.options.gl != BindingChoice::Auto;
        for &binding in self.options.gl.candidates().iter().filter(|_| is_narrowed || survey.devices.is_empty()) {
            // A death is left for the pairings to report.
            match self.client().ask::<Result<GlInfo, String>>(&WorkerRequest::Gl(binding))?.reply {
                Ok(Ok(gl)) => return Ok(Some(gl)),
                Ok(Err(reason)) if is_narrowed => {
                    let remedy = if has_display() { "" } else { ", or run it under `xvfb-run -a`" };
                    let message = format!("--gl {binding} matches nothing here ({reason}). Leave it out{remedy}");
                    return Err(Usage(message).into());
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// Processors are examined at the same time as GPUs. GPUs take turns, as two platforms may drive the same one.
    fn pair_all(&self, devices: &[&DeviceInfo]) -> Result<Vec<Pairing>> {
        let in_turn = |devices: &[&DeviceInfo]| -> Result<Vec<Pairing>> {
            let bindings = self.options.gl.candidates();
            let pairs = devices.iter().flat_map(|device| bindings.iter().map(move |&binding| (device, binding)));
            pairs.take_while(|_| !self.is_interrupted()).map(|(device, binding)| self.pair(device, binding)).collect()
        };
        if self.options.time_limit.is_none() {
            return in_turn(devices);
        }
        let (processors, others): (Vec<_>, Vec<_>) = devices.iter().partition(|device| device.is_processor());
        let (first, second) = thread::scope(|scope| {
            let beside = scope.spawn(|| in_turn(&processors));
            (in_turn(&others), beside.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let mut pairings: Vec<_> = first?.into_iter().chain(second?).collect();
        pairings.sort_by_key(|pairing| pairing.device.index);
        Ok(pairings)
    }

    fn pair(&self, device: &DeviceInfo, binding: Binding) -> Result<Pairing> {
        let mut pairing = self.round(device, binding)?;
        for _ in (1..self.options.repeat).take_while(|_| !self.is_interrupted()) {
            let again = self.round(device, binding)?;
            pairing.unfinished = again.unfinished;
            pairing.checks.iter_mut().zip(again.checks).for_each(|(so_far, result)| so_far.absorb(result));
            if again.shares {
                (pairing.shares, pairing.obstacle) = (true, None);
            }
        }
        pairing.checks.retain(|check| check.verdict == Verdict::Fail || self.options.selection.includes(&check.name));
        Ok(pairing)
    }

    /// Runs each selected check once, starting with a new worker.
    fn round(&self, device: &DeviceInfo, binding: Binding) -> Result<Pairing> {
        let mut client = self.client();
        let mut pairing = Pairing::new(device.clone(), binding);
        for Check { name, role, .. } in self.wanted_checks() {
            let count = Some([self.begun.fetch_add(1, Ordering::Relaxed) + 1, self.total]);
            (self.progress)(CheckStart { name: format!("{name}, on {}", pairing.title()), count });
            let result = match (role, &pairing.obstacle) {
                (Role::Gate | Role::NeedsSharing | Role::Misuse, Some(obstacle)) => {
                    CheckResult::new(&name, Verdict::Skipped, obstacle)
                }
                (Role::NeedsCompiler, _) if !device.compiler => {
                    CheckResult::new(&name, Verdict::Skipped, "the device has no compiler")
                }
                (Role::Misuse, None) => {
                    client.discard();
                    self.run(&mut client, &mut pairing, &name)?
                }
                _ => self.run(&mut client, &mut pairing, &name)?,
            };
            // The interrupt may be what ended the child.
            if self.is_interrupted() {
                pairing.unfinished = Some(name);
                break;
            }
            if role == Role::Gate && pairing.obstacle.is_none() {
                pairing.obstacle = (result.verdict != Verdict::Pass).then(|| format!("{name}: {}", result.detail));
                pairing.shares = name == catalogue::SHARED && result.verdict == Verdict::Pass;
            }
            pairing.checks.push(result);
        }
        Ok(pairing)
    }

    fn run(&self, client: &mut WorkerClient<'_>, pairing: &mut Pairing, name: &str) -> Result<CheckResult> {
        let (started, device, binding) = (Instant::now(), pairing.device.index, pairing.binding);
        let artifacts = self.options.artifacts.clone().map(Into::into);
        let recorder = self.options.artifacts.as_deref().map(CallRecorder::new).transpose()?;
        let calls = recorder.as_ref().map(|recorder| recorder.folder().into());
        let wanted = CheckRequest { name: name.to_owned(), device, binding, shares: pairing.shares, artifacts, calls };
        let stem = wanted.file_stem();
        let Response { mut reply, mut output } = client.ask::<Checked>(&WorkerRequest::Check(wanted))?;
        if name == catalogue::EXIT && reply.is_ok() {
            let ending = client.finish();
            (reply, output) = (ending.reply.and(reply), output + &ending.output);
        }
        let result = match reply {
            Ok(Checked { result, gl }) => {
                pairing.gl = pairing.gl.take().or(gl);
                result
            }
            Err(death) => self.judge_death(name, death, &pairing.device, client.has_made_mistake),
        };
        let mut result = result.timed_from(started);
        if result.death.is_none() && self.options.time_limit.is_some_and(|limit| started.elapsed() > limit) {
            result
                .add_note(format!("{name} took {:.0} s with the processor busy, as in a slow compile", result.seconds));
        }
        if let Some(recorder) = recorder.filter(|_| !self.is_interrupted()) {
            recorder.save(&stem, &mut result);
        }
        // A call that failed may have left the driver in any state. Wrong pixels do not.
        if result.verdict == Verdict::Fail && result.texel.is_none() {
            client.discard();
        }
        let gl =
            if matches!(binding, Binding::Glx | Binding::Egl) { format!(" --gl {binding}") } else { String::new() };
        // A single process would load the drivers that were left out.
        let mode = if self.has_left_out_drivers { "" } else { " --in-process" };
        Ok(with_evidence(result, output, &format!("{mode} --device {device}{gl}")))
    }

    fn judge_death(&self, name: &str, death: Death, device: &DeviceInfo, has_made_mistake: bool) -> CheckResult {
        // Some drivers share without saying so, and so all are asked. The loader then jumps to whatever entry is there.
        if name == catalogue::DEVICE && !device.claims_sharing() && death.kind != DeathKind::Hang {
            let detail = format!(
                "the driver neither lists sharing nor answers clGetGLContextInfoKHR, as is its right (the call {})",
                death.description
            );
            return CheckResult { death: Some(death), ..CheckResult::new(name, Verdict::Unsupported, detail) };
        }
        let failed = CheckResult::died(name, death);
        if has_made_mistake && !self.options.strict {
            return CheckResult { verdict: Verdict::Warning, failures: 0, ..failed };
        }
        failed
    }
}

/// Adds what the worker printed, and a command that repeats a failure.
/// `place` is the options that narrow a run to the check's pairing.
fn with_evidence(result: CheckResult, stderr: String, place: &str) -> CheckResult {
    let rerun = (result.verdict >= Verdict::Warning).then(|| {
        let program = std::env::args_os().next().unwrap_or_default();
        let program =
            shlex::try_quote(&program.to_string_lossy()).map_or("wavefall".into(), |quoted| quoted.into_owned());
        format!("{program} doctor{place} --only {}", result.name)
    });
    CheckResult { stderr, rerun, ..result }
}
