//! The thread on which a simulation runs for the window.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::reload::{POLL_INTERVAL, Reloader};
use super::user::KernelReport;
use super::{
    BlowUp, Canvas, Census, Chart, Description, Export, Pane, PaneLegend, Pointer, ProbeAnalysis, Reading, Run, Setup,
    SignalInput, Stroke, Values, trial,
};
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::formats::output::{Output, Staged};
use crate::formats::raster::Raster;
use crate::spectrum::{Framing, Snapshot};
use crate::stream::Counts;
use crate::threads::Service;

/// How often a user's kernels are timed, and the probe's range is reviewed.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);

pub enum SimCommand {
    Set(Values),
    Pause(bool),
    Step,
    Reset,
    Stroke(Stroke),
    /// Sets what the next frames hold.
    Show(FrameOptions),
    /// Asks for the next frame, and hands back the last one's buffers for reuse.
    NextFrame(Option<Box<SimFrame>>),
    /// Says where to read values from now on.
    Point(Option<Pointer>),
    /// Writes a file from the run, or with `None` the probe's spectrum.
    Export(Option<Export>, Output),
    /// Starts or stops a recording, whose frames are this many steps apart.
    Record(Option<u64>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FrameOptions {
    pub panes: Vec<Pane>,
    /// The width of the probe's plot, in pixels.
    pub probe_width: usize,
}

/// All that the window needs to show one moment of a run.
pub struct SimFrame {
    pub canvas: Canvas,
    pub probe: Option<(Snapshot, ProbeView)>,
    pub status: SimStatus,
    pub shot: Option<Shot>,
}

/// A frame of a recording.
pub enum Shot {
    Pixels(Raster),
    /// Only OpenGL can draw them, so the window takes this one.
    Particles,
}

#[derive(Clone, Copy, Debug)]
pub struct ProbeView {
    pub framing: Framing,
    pub rate: f64,
    pub span: f64,
    pub range: LevelRange,
}

#[derive(Clone, Debug, Default)]
pub struct SimStatus {
    /// The steps and the simulated time since the last reset.
    pub steps: u64,
    pub time: f64,
    pub total_steps: u64,
    pub legends: Vec<PaneLegend>,
    pub chart: Option<Chart>,
    /// The name of the source that a user's kernels read, and how many seconds a file has played.
    pub source: Option<(String, Option<f64>)>,
    pub source_cautions: Vec<String>,
    pub census: Option<Census>,
    pub kernels: Vec<KernelReport>,
    /// Why the run has stopped. It stays stopped until it is reset.
    pub blow_up: Option<String>,
    pub is_reloading: bool,
    /// Why the last saved version of a user's file was refused.
    pub refusal: Option<String>,
}

pub enum SimReport {
    Frame(Box<SimFrame>),
    /// A new version of a user's file has taken over.
    Reloaded(Box<Description>, Values),
    Reading(Pane, Reading),
    /// What to tell the user of an export.
    Exported(Result<String>),
}

pub type SimThread = Service<SimCommand, SimReport, Counts>;

/// Builds and resets a run. A user's kernels must first pass a trial in a child process.
pub fn start_run(compute: &Compute, setup: &Setup) -> Result<Run> {
    start_unless(compute, setup, &AtomicBool::new(false))
}

fn start_unless(compute: &Compute, setup: &Setup, cancel: &AtomicBool) -> Result<Run> {
    let reports = trial::try_out(setup, compute.context().device(), (0, 0.0), cancel)?;
    let mut run = setup.build(compute)?;
    if let Some(user) = run.simulation.as_user() {
        *user.reports() = reports;
    }
    run.reset()?;
    Ok(run)
}

/// Starts the run on a thread of its own, which calls `wake` whenever it has a report.
pub fn start(
    compute: Compute,
    setup: Setup,
    probe_fft: Option<usize>,
    frames_per_second: f64,
    wake: impl Fn() + Send + 'static,
) -> SimThread {
    Service::start(wake, move |inbox, report, is_closing| {
        let run = match start_unless(&compute, &setup, is_closing) {
            Err(_) if is_closing.load(Ordering::Relaxed) => return Ok(Counts::default()),
            run => run?,
        };
        let sim_loop = SimLoop {
            run,
            reloader: Reloader::of(&setup),
            report,
            probe: None,
            probe_fft,
            probe_range: LevelRange::INITIAL,
            tick: Duration::from_secs_f64(1.0 / frames_per_second),
            next_tick: Instant::now(),
            due_steps: 0.0,
            most_steps: 1,
            last_review: Instant::now(),
            paused: false,
            options: None,
            request: None,
            has_changed: true,
            pointer: None,
            owes_reading: false,
            recording: None,
            status: SimStatus::default(),
            counts: Counts::default(),
        };
        sim_loop.serve(inbox)
    })
}

struct SimLoop<'a> {
    run: Run,
    reloader: Option<Reloader>,
    report: &'a dyn Fn(SimReport),
    probe: Option<ProbeAnalysis>,
    probe_fft: Option<usize>,
    probe_range: LevelRange,
    tick: Duration,
    next_tick: Instant,
    due_steps: f64,
    /// The most steps that the device can take in one tick. More would make the window wait.
    most_steps: u64,
    last_review: Instant,
    paused: bool,
    options: Option<FrameOptions>,
    /// Set while the window waits for a frame. It holds the last frame, if that was handed back.
    request: Option<Option<Box<SimFrame>>>,
    has_changed: bool,
    pointer: Option<Pointer>,
    owes_reading: bool,
    /// The steps between a recording's frames, and those left until its next. At 0 the run waits for the window.
    recording: Option<(u64, u64)>,
    status: SimStatus,
    counts: Counts,
}

impl SimLoop<'_> {
    fn serve(mut self, inbox: &Receiver<SimCommand>) -> Result<Counts> {
        self.restart_probe()?;
        self.keep_up_with_signal()?;
        loop {
            let idle = if self.reloader.is_some() { POLL_INTERVAL } else { Duration::MAX };
            let is_stepping = self.is_running() && !self.owes_shot();
            let wait = if is_stepping { self.next_tick.saturating_duration_since(Instant::now()) } else { idle };
            match inbox.recv_timeout(wait) {
                Ok(first) => self.apply_all([first].into_iter().chain(inbox.try_iter()).collect())?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            self.take_new_version()?;
            self.keep_up_with_signal()?;
            if self.is_running() && !self.owes_shot() && self.next_tick <= Instant::now() {
                self.run_tick()?;
            }
            self.send_frame()?;
            self.send_reading()?;
        }
        self.finish_probe()?;
        Ok(self.counts)
    }

    fn owes_shot(&self) -> bool {
        matches!(self.recording, Some((_, 0)))
    }

    fn signal(&mut self) -> Option<SignalInput> {
        self.run.simulation.as_user()?.signal().cloned()
    }

    /// While recording, a file keeps step with the frames and not with the clock.
    fn keep_up_with_signal(&mut self) -> Result<()> {
        let Some(signal) = self.signal() else { return Ok(()) };
        let mut newest = signal.newest();
        newest.keep_up(self.is_running() && self.recording.is_none())?;
        let cautions = newest.cautions();
        self.has_changed |= cautions != self.status.source_cautions;
        self.status.source_cautions = cautions;
        Ok(())
    }

    /// A reading must be of the frame on show, so it waits while there is a newer state.
    fn send_reading(&mut self) -> Result<()> {
        if let Some(pointer) = self.pointer.filter(|_| self.owes_reading && !self.has_changed) {
            self.owes_reading = false;
            (self.report)(SimReport::Reading(pointer.pane, self.run.read_at(pointer)?));
        }
        Ok(())
    }

    fn export(&mut self, export: Option<Export>, output: &Output) -> Result<String> {
        let staged = match export {
            Some(export) => self.run.stage(export, output),
            None => self.probe.as_ref().context("there is no probe").and_then(|probe| probe.stage(output)),
        };
        staged.and_then(Staged::commit).context("Not exported")?;
        Ok(format!("Saved {}", output.name().display()))
    }

    fn is_running(&self) -> bool {
        !self.paused && self.status.blow_up.is_none() && self.run.description.has_steps()
    }

    /// New values can be slow to take up, so a dragged slider's are skipped if newer ones wait with no export between.
    fn apply_all(&mut self, commands: Vec<SimCommand>) -> Result<()> {
        let mut commands = commands.into_iter();
        while let Some(command) = commands.next() {
            let next =
                commands.as_slice().iter().find(|next| matches!(next, SimCommand::Set(_) | SimCommand::Export(..)));
            if !matches!((&command, next), (SimCommand::Set(_), Some(SimCommand::Set(_)))) {
                self.apply(command)?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, command: SimCommand) -> Result<()> {
        match command {
            SimCommand::NextFrame(previous) => {
                self.request = Some(previous);
                return Ok(());
            }
            SimCommand::Point(pointer) => {
                (self.pointer, self.owes_reading) = (pointer, true);
                return Ok(());
            }
            SimCommand::Export(export, output) => (self.report)(SimReport::Exported(self.export(export, &output))),
            SimCommand::Record(every) => self.recording = every.map(|every| (every, 0)),
            SimCommand::Set(values) => {
                let of_probe =
                    |values: &Values| (values.preset, values.get("dt").copied(), values.get("probe_band").copied());
                let (before, after) = (of_probe(self.run.values()), of_probe(&values));
                self.run.set(values)?;
                self.status.blow_up.take_if(|_| before.0 != after.0);
                if before != after {
                    self.restart_probe()?;
                }
            }
            SimCommand::Pause(paused) => self.paused = paused,
            SimCommand::Step => self.advance(1)?,
            SimCommand::Reset => {
                self.run.reset()?;
                self.status.blow_up = None;
                self.restart_probe()?;
            }
            SimCommand::Stroke(stroke) => self.run.stroke(&stroke)?,
            SimCommand::Show(options) => self.options = Some(options),
        }
        self.has_changed = true;
        Ok(())
    }

    fn run_tick(&mut self) -> Result<()> {
        let (started, tick) = (Instant::now(), self.tick.as_secs_f64());
        self.next_tick = (self.next_tick + self.tick).max(started);
        self.due_steps = (self.due_steps + self.run.values()["speed"] * tick).min(self.most_steps as f64);
        let count = self.due_steps as u64;
        self.due_steps -= count as f64;
        if count > 0 {
            self.advance(count)?;
            self.run.compute.queue.finish()?;
            let fitting = (count as f64 * 0.8 * tick / started.elapsed().as_secs_f64()) as u64;
            self.most_steps = fitting.clamp(1, 2 * self.most_steps);
        }
        Ok(())
    }

    fn advance(&mut self, mut count: u64) -> Result<()> {
        if let Some((_, left)) = &mut self.recording {
            self.due_steps += count.saturating_sub(*left) as f64;
            count = count.min(*left);
            *left -= count;
        }
        self.counts.steps += count;
        self.has_changed = true;
        self.run.advance(count, |samples, count| {
            self.counts.samples_in += count as u64;
            self.probe.as_mut().map_or(Ok(()), |probe| probe.feed(samples, count))
        })
    }

    fn finish_probe(&mut self) -> Result<()> {
        self.counts.samples_analysed += self.probe.take().map_or(Ok(0), |mut probe| probe.finish())?;
        Ok(())
    }

    fn restart_probe(&mut self) -> Result<()> {
        self.finish_probe()?;
        let (run, values) = (&self.run, self.run.values());
        let live =
            |_| ProbeAnalysis::live(&run.compute, values["dt"], values["probe_band"], self.probe_fft, run.clock().0);
        self.probe = run.simulation.probe().map(live).transpose()?;
        Ok(())
    }

    fn take_new_version(&mut self) -> Result<()> {
        let Some(reloader) = &mut self.reloader else { return Ok(()) };
        let outcome = reloader.poll(&self.run);
        self.has_changed |= outcome.is_some() || self.status.is_reloading != reloader.is_busy();
        self.status.is_reloading = reloader.is_busy();
        match outcome {
            Some(Ok(version)) => {
                let values = version.description.carry_over(&self.run.description, self.run.values());
                if let Some(user) = self.run.simulation.as_user() {
                    user.replace(version.compiled, &values)?;
                }
                self.run.description = version.description.clone();
                self.run.set(values.clone())?;
                self.status.refusal = None;
                if self.status.blow_up.take().is_some() {
                    self.run.reset()?;
                }
                (self.report)(SimReport::Reloaded(Box::new(version.description), values));
            }
            Some(Err(error)) => {
                self.status.refusal = Some(format!("{error:#}\nThe last good version is still running."))
            }
            None => {}
        }
        Ok(())
    }

    fn send_frame(&mut self) -> Result<()> {
        let Some(options) = self.options.clone().filter(|_| self.has_changed) else { return Ok(()) };
        let Some(previous) = self.request.take() else { return Ok(()) };
        let (canvas, snapshot) =
            previous.map_or((None, None), |previous| (Some(previous.canvas), previous.probe.map(|probe| probe.0)));
        (self.has_changed, self.owes_reading) = (false, true);
        match self.run.check() {
            Ok(found) if self.is_running() => {
                self.run.scale_colours(found, true);
                self.run.restart_if_faded(found)?;
            }
            Ok(found) => self.run.scale_colours(found, false),
            Err(error) => self.status.blow_up = Some(format!("{}. Then reset", error.downcast::<BlowUp>()?)),
        }
        let is_review = self.last_review.elapsed() >= REVIEW_INTERVAL;
        if is_review {
            self.last_review = Instant::now();
        }
        let probe = self.probe_snapshot(snapshot, options.probe_width, is_review)?;
        if let Some(user) = self.run.simulation.as_user() {
            // Timing waits for each kernel, so it is on only for one frame and the steps that follow it.
            user.is_timing = is_review;
            self.status.kernels = user.reports().clone();
        }
        (self.status.steps, self.status.time) = self.run.clock();
        self.status.total_steps = self.counts.steps;
        self.status.chart = self.run.simulation.chart()?;
        self.status.source = self.signal().map(|signal| signal.newest().place());
        let flat = options.panes.iter().filter(|&&pane| pane != Pane::Particles);
        self.status.legends = flat.map(|&pane| self.run.legend(pane)).collect::<Result<_>>()?;
        let shot = self.take_shot()?;
        // This waits for the queue, and so for the probe's snapshot too.
        let canvas = self.run.draw(&options.panes, canvas)?;
        self.status.census = canvas.sky.as_ref().map(|sky| sky.census);
        (self.report)(SimReport::Frame(Box::new(SimFrame { canvas, probe, status: self.status.clone(), shot })));
        Ok(())
    }

    fn take_shot(&mut self) -> Result<Option<Shot>> {
        let Some((every, 0)) = self.recording.filter(|_| self.status.blow_up.is_none()) else { return Ok(None) };
        self.recording = Some((every, every));
        let has_particles = self.run.description.drawn_on == Pane::Particles;
        Ok(Some(if has_particles { Shot::Particles } else { Shot::Pixels(self.run.read_frame()?) }))
    }

    fn probe_snapshot(
        &mut self,
        previous: Option<Snapshot>,
        width: usize,
        is_review: bool,
    ) -> Result<Option<(Snapshot, ProbeView)>> {
        let Some(probe) = &mut self.probe else { return Ok(None) };
        let (span, analyzer) = (probe.span(), &mut probe.stream.consumer);
        if is_review {
            // A simulation has no noise, so there is no floor to find.
            let high = analyzer.fitting_range()?.high.max(-40.0);
            self.probe_range = self.probe_range.following(LevelRange { low: high - 80.0, high });
        }
        let view = ProbeView {
            framing: analyzer.settings().framing,
            rate: analyzer.bins().rate,
            span,
            range: self.probe_range,
        };
        Ok(Some((analyzer.snapshot(previous, width)?, view)))
    }
}
