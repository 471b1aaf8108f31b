//! Runs a user's passes over a grid of complex numbers.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::script::{MOST_PARAMETERS, ScriptPass};
use super::signature::Signature;
use super::{KernelReport, Script};
use crate::fft::{Compute, Direction};
use crate::gpu::opencl::{Arg, Buffer, Grid, Kernel, Program, ProgramSource};
use crate::kernel_file;
use crate::sims::grid::PlaneFft;
use crate::sims::signal::SignalFeed;
use crate::sims::{Axis, FieldLegend, FieldLevel, Pane, Phase, Shading, SignalInput, Simulation, Stroke, Values};

/// The layout must match `Sim` in `kernels/sims/user.cl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Sim {
    size: [i32; 2],
    step: u32,
    time: f32,
    mouse: [f32; 2],
    mouse_motion: [f32; 2],
    mouse_button: i32,
    parameters: [f32; MOST_PARAMETERS],
}

/// One version of a file, ready to run.
pub struct Compiled {
    script: Script,
    source: ProgramSource,
    kernels: BTreeMap<String, Kernel>,
    fft: Option<PlaneFft>,
    extra: Buffer<Complex32>,
    pub reports: Vec<KernelReport>,
}

impl Compiled {
    /// Fails if the file does not compile, or names a kernel that it does not define.
    pub fn new(compute: &Compute, size: [usize; 2], script: &Script) -> Result<Self> {
        let declared = script.parameters.iter().map(|parameter| parameter.key.clone());
        let spare = (script.parameters.len()..MOST_PARAMETERS).map(|index| format!("wavefall_unused_{index}"));
        let fields: String = declared.chain(spare).map(|name| format!(" float {name};")).collect();
        let signal = u8::from(script.signal.is_some());
        let mut source = ProgramSource::default()
            .file((
                "the param lines",
                &format!("#define WAVEFALL_PARAMETERS{fields}\n#define WAVEFALL_SIGNAL {signal}"),
            ))
            .file(kernel_file!("sims/complex.cl"))
            .file(kernel_file!("sims/user.cl"))
            .file((&script.file_name(), &script.code));
        if compute.context().device().claims("cl_nv_compiler_options") {
            source = source.option("-cl-nv-verbose");
        }
        // Skip the cache: every save would add to it, and its binaries may not describe their arguments.
        let program = Program::compile(compute.context(), &source)?;
        let kernels = program.kernels()?;

        let passes = || script.init.iter().chain(&script.step);
        if let Some(missing) = script.pass_kernels().chain(&script.show).find(|name| !kernels.contains_key(*name)) {
            return Err(anyhow!("{} names a kernel {missing}, but does not define one", script.file_name()));
        }
        let log = program.log()?;
        let report = |(name, kernel): (&String, &Kernel)| Ok(KernelReport::new(name, kernel.resources()?, &log));
        Ok(Self {
            script: script.clone(),
            source,
            reports: kernels.iter().map(report).collect::<Result<_>>()?,
            kernels,
            fft: passes()
                .any(|pass| !matches!(pass, ScriptPass::Kernel(_)))
                .then(|| PlaneFft::new(compute, size))
                .transpose()?,
            extra: compute.queue.zeros(script.extra_planes * size[0] * size[1])?,
        })
    }

    fn signature(&self, is_for_show: bool) -> Signature {
        Signature { is_for_show, has_extra: !self.extra.is_empty(), has_signal: self.script.signal.is_some() }
    }

    /// Fails if a kernel's arguments are not the convention's. Returns the passes that could write to `in`.
    pub fn check_signatures(&self, compute: &Compute) -> Result<BTreeSet<String>> {
        let passes = self.script.pass_kernels().map(|name| (name, false));
        let uses: BTreeSet<_> = passes.chain(self.script.show.iter().map(|name| (name, true))).collect();
        let mut non_const = BTreeSet::new();
        for (name, is_for_show) in uses {
            let signature = self.signature(is_for_show);
            if signature.check(compute.context(), &self.source, name, &self.kernels[name])? && !is_for_show {
                non_const.insert(name.clone());
            }
        }
        Ok(non_const)
    }

    /// Launches the FFT once, because some drivers compile again at the first launch.
    pub fn warm_up(&self, compute: &Compute, size: [usize; 2]) -> Result<()> {
        if let Some(fft) = &self.fft {
            let plane = compute.queue.zeros(size[0] * size[1])?;
            fft.run(&plane, &plane, Direction::Forward)?;
        }
        Ok(compute.queue.finish()?)
    }
}

pub struct UserSimulation {
    compute: Compute,
    size: [usize; 2],
    program: Compiled,
    /// The state, and where the next kernel writes.
    states: [Buffer<Complex32>; 2],
    sim: Sim,
    /// What the user named, or else the demo once a version has asked for a signal.
    input: Option<SignalInput>,
    /// There is one while the file has the `signal` directive.
    feed: Option<SignalFeed>,
    /// The seconds of signal in a step.
    step_seconds: f64,
    dt: f64,
    time: f64,
    /// The button has been released, but stays down for the kernels until a step has seen the click.
    is_released: bool,
    /// While set, each kernel is waited for and timed.
    pub is_timing: bool,
    /// The passes that a trial checks for writes to `in`. The check corrupts the state.
    pub watched: BTreeSet<String>,
}

impl UserSimulation {
    pub fn new(compute: &Compute, size: [usize; 2], script: &Script, input: Option<SignalInput>) -> Result<Self> {
        let plane = || compute.queue.zeros(size[0] * size[1]);
        let mut simulation = Self {
            compute: compute.clone(),
            size,
            program: Compiled::new(compute, size, script)?,
            states: [plane()?, plane()?],
            sim: Sim { size: size.map(|side| side as i32), ..Sim::zeroed() },
            input,
            feed: None,
            step_seconds: 0.0,
            dt: 1.0,
            time: 0.0,
            is_released: false,
            is_timing: false,
            watched: BTreeSet::new(),
        };
        simulation.fit_feed().map(|()| simulation)
    }

    /// Makes the feed that this version of the file asks for, unless it has that already.
    fn fit_feed(&mut self) -> Result<()> {
        let fft_size = self.program.script.fft_size(self.input.as_ref());
        self.feed.take_if(|feed| Some(feed.fft_size) != fft_size);
        if let (Some(fft_size), None) = (fft_size, &self.feed) {
            let input = self.input.take().map_or_else(SignalInput::demo, Ok)?;
            self.feed = Some(SignalFeed::new(&self.compute, self.input.insert(input), fft_size)?);
        }
        Ok(())
    }

    pub fn signal(&self) -> Option<&SignalInput> {
        self.input.as_ref()
    }

    /// Carries on from the same state with a new version. Its `init` passes set any planes that it adds.
    pub fn replace(&mut self, program: Compiled, values: &Values) -> Result<()> {
        let old = std::mem::replace(&mut self.program, program).extra;
        self.fit_feed()?;
        self.configure(values)?;
        let kept = old.len().min(self.program.extra.len());
        if kept < self.program.extra.len() {
            let state = self.states[0].clone();
            self.states[0] = self.compute.queue.zeros(state.len())?;
            let (sim, time) = (self.sim, self.time);
            self.initialise(Some(&state))?;
            (self.sim, self.time) = (sim, time);
        }
        if kept > 0 {
            self.compute.queue.copy(&old, 0..kept, &self.program.extra, 0)?;
        }
        Ok(())
    }

    fn initialise(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        (self.sim.step, self.sim.time, self.time) = (0, 0.0, 0.0);
        for buffer in [&self.states[0], &self.program.extra] {
            self.compute.queue.clear(buffer)?;
        }
        // The `init` passes run even with a given start, because they also set the extra planes.
        self.run_passes(&self.program.script.init.clone())?;
        if let Some(start) = start {
            self.compute.queue.copy(start, 0..start.len(), &self.states[0], 0)?;
        }
        Ok(())
    }

    /// Sets the step and the time that kernels see, unless that step has already passed.
    pub fn skip_ahead_to(&mut self, (step, time): (u64, f64)) {
        if step > self.sim.step.into() {
            (self.sim.step, self.sim.time, self.time) = (step as u32, time as f32, time);
        }
    }

    pub fn reports(&mut self) -> &mut Vec<KernelReport> {
        &mut self.program.reports
    }

    fn run_passes(&mut self, passes: &[ScriptPass]) -> Result<()> {
        for pass in passes {
            let [state, next] = self.states.clone();
            match (pass, &self.program.fft) {
                (ScriptPass::Kernel(name), _) => {
                    if self.watched.contains(name) {
                        self.run_watched(name)?;
                    } else {
                        // A cell that the pass leaves out, as at a border, keeps its value.
                        self.compute.queue.copy(&state, 0..state.len(), &next, 0)?;
                        self.run_kernel(name, &next)?;
                    }
                    self.states.swap(0, 1);
                }
                (_, fft) => {
                    let direction = if *pass == ScriptPass::Forward { Direction::Forward } else { Direction::Inverse };
                    fft.as_ref().context("a program with an FFT pass has a plan")?.run(&state, &state, direction)?;
                }
            }
        }
        Ok(())
    }

    /// Runs a pass and fails if it writes to `in`. Without `const`, nothing else shows that `in` and `out` are swapped.
    fn run_watched(&mut self, name: &str) -> Result<()> {
        let [state, next] = self.states.clone();
        let before = self.compute.queue.read_all(&state)?;
        // `out` is filled with other values, so a kernel that swaps the two cannot leave `in` unchanged by chance.
        let different: Vec<_> = before.iter().map(|z| z + Complex32::new(0.75, 0.5)).collect();
        self.compute.queue.write(&next, 0, &different)?;
        self.run_kernel(name, &next)?;
        let after = self.compute.queue.read_all(&state)?;
        if bytemuck::cast_slice::<_, u32>(&before) != bytemuck::cast_slice::<_, u32>(&after) {
            let signature = self.program.signature(false);
            return Err(signature.refusal(name, "it writes to argument 2, which is in the place of `in`"));
        }
        Ok(())
    }

    fn run_kernel(&mut self, name: &str, out: &impl Arg<'static>) -> Result<()> {
        let (queue, program) = (&self.compute.queue, &mut self.program);
        let mut launch =
            program.kernels[name].launch(Grid::exact(self.size)).scalars(self.sim).arg(&self.states[0]).arg(out);
        if !program.extra.is_empty() {
            launch = launch.arg(&program.extra);
        }
        if let Some(feed) = &self.feed {
            launch = launch.scalars(feed.scalars).arg(&feed.spectrum).arg(&feed.samples);
        }
        let started = self.is_timing.then(|| queue.finish().map(|()| Instant::now())).transpose()?;
        queue.run(launch)?;
        if let Some(started) = started {
            queue.finish()?;
            for report in program.reports.iter_mut().filter(|report| report.name == name) {
                report.seconds = Some(started.elapsed().as_secs_f64());
            }
        }
        Ok(())
    }
}

impl Simulation for UserSimulation {
    fn configure(&mut self, values: &Values) -> Result<()> {
        for (slot, parameter) in self.sim.parameters.iter_mut().zip(&self.program.script.parameters) {
            *slot = *values.get(&parameter.key).unwrap_or(&parameter.default) as f32;
        }
        self.dt = *values.get("dt").unwrap_or(&1.0);
        self.step_seconds = values.get("speed").map_or(0.0, |speed| speed.recip());
        Ok(())
    }

    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        self.feed.as_mut().map_or(Ok(()), SignalFeed::rewind)?;
        self.initialise(start)
    }

    fn step(&mut self, count: usize) -> Result<()> {
        let passes = self.program.script.step.clone();
        for _ in 0..count {
            self.feed.as_mut().map_or(Ok(()), |feed| feed.advance(self.step_seconds))?;
            self.run_passes(&passes)?;
            self.time += self.dt;
            (self.sim.step, self.sim.time, self.sim.mouse_motion) =
                (self.sim.step.wrapping_add(1), self.time as f32, [0.0; 2]);
            if std::mem::take(&mut self.is_released) {
                self.sim.mouse_button = 0;
            }
        }
        Ok(())
    }

    fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        for axis in 0..2 {
            let cells = self.size[axis] as f32;
            self.sim.mouse[axis] = stroke.to[axis] * cells - 0.5;
            self.sim.mouse_motion[axis] += (stroke.to[axis] - stroke.from[axis]) * cells;
        }
        (self.sim.mouse_button, self.is_released) = (1 + i32::from(stroke.secondary), stroke.phase == Phase::Released);
        Ok(())
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        Ok(self.states[0].clone())
    }

    fn colour(&mut self, _: Pane, _: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        self.program.script.show.clone().map_or(Ok(false), |name| self.run_kernel(&name, pixels).map(|()| true))
    }

    fn legend(&mut self, _: Pane, level: FieldLevel) -> Result<FieldLegend> {
        let shading = match &self.program.script {
            Script { show: Some(_), .. } => Shading::Own,
            Script { is_real: true, .. } => Shading::Signed(level.peak),
            _ => Shading::Phase(level.peak),
        };
        Ok(FieldLegend { axes: Axis::of_cells(self.size, 1.0), quantity: "state", shading })
    }

    fn remedy(&self) -> String {
        let pairs = self.program.script.parameters.iter().zip(self.sim.parameters);
        let values: Vec<_> = pairs.map(|(parameter, value)| format!("{}={value}", parameter.key)).collect();
        let settings =
            if values.is_empty() { String::new() } else { format!(", and the settings {}", values.join(", ")) };
        format!("The state is NaN or huge. Check the kernels of {}{settings}", self.program.script.file_name())
    }
}

impl dyn Simulation {
    /// Returns `None` unless this runs a user's kernels, which can be replaced and timed while they run.
    pub fn as_user(&mut self) -> Option<&mut UserSimulation> {
        (self as &mut dyn Any).downcast_mut()
    }
}
