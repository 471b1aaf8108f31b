//! Two-dimensional Navier-Stokes flow, by the pseudo-spectral method.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::controls::Preset;
use super::grid::{GridProgram, PlaneFft};
use super::simulation::{BuiltIn, gain_for};
use super::{
    Axis, Chart, ChartKind, Description, FieldLegend, FieldLevel, OwnSpectrum, Pane, Parameter, Phase, Shading,
    Simulation, Stroke, Values,
};
use crate::fft::{Compute, Direction};
use crate::gpu::opencl::Buffer;
use crate::kernel_file;

pub(super) const TURBULENCE: BuiltIn =
    BuiltIn { name: "turbulence", sides: [256, 1024], bytes_per_cell: 52, describe, build };

/// It must match the period in `kernels/sims/turbulence.cl`.
const STIR_PERIOD: f64 = 64.0;
const STIR_TOOL: usize = 0;
/// The vorticity whose colour is full, as a multiple of the RMS.
const COLOUR_UNIT: f64 = 2.2;
const MOST_SHELLS: usize = 128;
/// The kernel's scene for each preset.
const SCENES: [i32; 4] = [VORTICES, 2, VORTICES, 3];
const VORTICES: i32 = 1;

/// How many of the initial eddies fit across the square.
fn eddy_cycles(side: usize) -> f64 {
    ((side as f64).sqrt() * 0.45).round().min(side as f64 / 6.0)
}

fn describe(side: usize) -> Description {
    let (dt, cycles) = (1.2 / side as f64, eddy_cycles(side));
    let viscosity = 14.0 / (side as f64).powf(1.75);
    // The whole stirred ring must lie among the modes that are kept.
    let highest_forced = ((side - 1) / 3 - 1).min(2000) as f64;
    let plain = |name| Preset { name, values: Vec::new() };
    Description {
        parameters: vec![
            Parameter::scale("dt", dt, 8.0, "The time of a step"),
            Parameter::speed(0.6 / dt),
            Parameter::scale("viscosity", viscosity, 30.0, "Lower gives finer filaments").allowing([0.0, f64::MAX]),
            Parameter::number("forcing", 0.0, [0.0, 2.0 * cycles], "The strength of random stirring. 0 is none"),
            Parameter::number(
                "forced_k",
                highest_forced.min(2.0 * cycles),
                [1.0, 5.0 * cycles],
                "The wavenumber that is stirred",
            )
            .allowing([1.0, highest_forced]),
            Parameter::number("drag", 0.0, [0.0, 0.5], "Friction, which stops stirred flow from growing for ever"),
        ],
        presets: vec![
            plain("vortices"),
            plain("shear"),
            Preset { name: "forced", values: vec![("forcing", cycles), ("drag", 0.1)] },
            plain("taylor-green"),
        ],
        tools: &[
            ("Stir", "Drag to push the fluid"),
            ("Vortex", "Click to add a vortex; the right button turns it the other way"),
        ],
        drawn_on: Pane::Field,
        title: "Vorticity",
        is_complex: false,
        spectrum_range: 75.0,
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RungeKuttaStage {
    number: i32,
    dt: f32,
    clock: f32,
    forcing: f32,
    forced_cycles: f32,
}

struct Turbulence {
    program: GridProgram,
    fft: PlaneFft,
    values: Values,
    state: Buffer<Complex32>,
    carried: Buffer<Complex32>,
    change: Buffer<Complex32>,
    velocity: Buffer<Complex32>,
    gradient: Buffer<Complex32>,
    decays: Buffer<f32>,
    field: Buffer<Complex32>,
    field_is_stale: bool,
    shells: Vec<i32>,
    shell_table: Buffer<i32>,
    energies: Buffer<f32>,
    time: f64,
    /// The most vorticity that forcing and the mouse can have added anywhere.
    added: f64,
}

fn build(compute: &Compute, side: usize) -> Result<Box<dyn Simulation>> {
    let program = GridProgram::new(compute, [side; 2], kernel_file!("sims/turbulence.cl"))?;
    let highest = ((side - 1) / 3) as f64;
    let mut shells: Vec<_> =
        (0..MOST_SHELLS).map(|index| highest.powf(index as f64 / (MOST_SHELLS - 1) as f64).round() as i32).collect();
    shells.dedup();
    Ok(Box::new(Turbulence {
        fft: PlaneFft::new(compute, [side; 2])?,
        values: Values::default(),
        state: program.plane()?,
        carried: program.plane()?,
        change: program.plane()?,
        velocity: program.plane()?,
        gradient: program.plane()?,
        decays: program.plane()?,
        field: program.plane()?,
        field_is_stale: false,
        shell_table: compute.table(&shells)?,
        energies: compute.buffer(shells.len())?,
        shells,
        time: 0.0,
        added: 0.0,
        program,
    }))
}

impl Turbulence {
    fn take_field(&mut self) -> Result<()> {
        self.field_is_stale = false;
        self.program.compute.queue.clear(&self.carried)?;
        self.fft.run(&self.field, &self.state, Direction::Forward)
    }
}

impl Simulation for Turbulence {
    fn configure(&mut self, values: &Values) -> Result<()> {
        self.values = values.clone();
        let damping = ["dt", "viscosity", "drag"].map(|key| values[key] as f32);
        self.program.run("build_decays", |launch| launch.scalars(damping).arg(&self.decays))
    }

    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        (self.time, self.added) = (0.0, 0.0);
        let scene = self.values.preset.map_or(0, |preset| SCENES[preset]);
        match start {
            Some(start) => self.program.copy(start, &self.field)?,
            None => self.program.run("seed_field", |launch| launch.scalars(scene).arg(&self.field))?,
        }
        self.take_field()?;
        if scene == VORTICES {
            self.field_is_stale = true;
            self.program.run("shape_noise", |launch| {
                launch.scalars(eddy_cycles(self.program.size[0]) as f32).arg(&self.state)
            })?;
        }
        Ok(())
    }

    fn step(&mut self, count: usize) -> Result<()> {
        let (program, velocity, gradient) = (&self.program, &self.velocity, &self.gradient);
        let [dt, forcing, forced_cycles] = ["dt", "forcing", "forced_k"].map(|key| self.values[key]);
        program.run("begin", |launch| launch.arg(&self.state).arg(velocity).arg(gradient))?;
        for _ in 0..count {
            for (number, lead) in (0..).zip([0.0, 0.5, 0.5, 1.0]) {
                self.fft.run(velocity, velocity, Direction::Inverse)?;
                self.fft.run(gradient, gradient, Direction::Inverse)?;
                program.run("advect", |launch| launch.arg(velocity).arg(gradient))?;
                self.fft.run(velocity, velocity, Direction::Forward)?;
                let clock = ((self.time + lead * dt) % STIR_PERIOD) as f32;
                let stage = RungeKuttaStage {
                    number,
                    dt: dt as f32,
                    clock,
                    forcing: forcing as f32,
                    forced_cycles: forced_cycles as f32,
                };
                program.run("finish_stage", |launch| {
                    launch
                        .scalars(stage)
                        .arg(&self.state)
                        .arg(&self.carried)
                        .arg(&self.change)
                        .arg(&self.decays)
                        .arg(velocity)
                        .arg(gradient)
                })?;
            }
            self.time += dt;
            self.added += 5.0 * forcing * dt;
        }
        self.field_is_stale = true;
        Ok(())
    }

    fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        let stroke = Stroke { secondary: stroke.secondary && stroke.tool != STIR_TOOL, ..*stroke };
        if stroke.phase != if stroke.tool == STIR_TOOL { Phase::Moved } else { Phase::Pressed } {
            return Ok(());
        }
        let (field, radius) = (self.field()?, f32::max(0.025, 3.0 / self.program.size[0] as f32));
        self.added += f64::from(1.0 / radius);
        self.program.run("draw", |launch| launch.scalars(stroke.scalars(radius)).arg(&field))?;
        self.take_field()
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        if std::mem::take(&mut self.field_is_stale) {
            self.fft.run(&self.state, &self.field, Direction::Inverse)?;
        }
        Ok(self.field.clone())
    }

    fn colour(&mut self, _: Pane, level: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        let (field, gain) = (self.field()?, gain_for(COLOUR_UNIT * level.rms));
        self.program.run("colour", |launch| launch.scalars(gain).arg(&field).arg(pixels))?;
        Ok(true)
    }

    fn legend(&mut self, _: Pane, level: FieldLevel) -> Result<FieldLegend> {
        let axes = Axis::of_periodic_square(self.program.size[0]);
        Ok(FieldLegend { axes, quantity: "vorticity", shading: Shading::Signed(COLOUR_UNIT * level.rms) })
    }

    /// Exact vorticity never exceeds its first peak plus what was added. The factor allows for the overshoot that
    /// cutting off modes causes.
    fn blow_up_limit(&self, first_peak: f64) -> f64 {
        30.0 * (first_peak + self.added)
    }

    fn remedy(&self) -> String {
        format!(
            "dt is {}, too long for a flow this fast: lower it with --set dt, or raise viscosity",
            self.values["dt"]
        )
    }

    fn own_spectrum(&self) -> Option<OwnSpectrum> {
        Some(OwnSpectrum { bins: self.state.clone(), gains: None })
    }

    fn spectrum_zoom(&self) -> f64 {
        1.5
    }

    fn chart(&self) -> Result<Option<Chart>> {
        let count = self.shells.len();
        self.program.run_on([count, 1], "shell_energies", |launch| {
            launch.scalars(count as i32).arg(&self.state).arg(&self.shell_table).arg(&self.energies)
        })?;
        let energies = self.program.compute.queue.read_all(&self.energies)?;
        let points = self.shells.iter().zip(energies).map(|(&shell, energy)| [shell.into(), energy.into()]).collect();
        Ok(Some(Chart { kind: ChartKind::Energy, points, theory: Err("it gives only a slope") }))
    }
}
