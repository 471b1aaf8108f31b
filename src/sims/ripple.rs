//! A ripple tank: the wave equation on a square of side 1, in which waves travel at 1.

use std::f64::consts::TAU;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::controls::Preset;
use super::grid::GridProgram;
use super::simulation::{BuiltIn, gain_for};
use super::{
    Axis, Description, FieldLegend, FieldLevel, MOST_STEPS_AT_ONCE, Pane, Parameter, Phase, Shading, Simulation,
    Stroke, Values,
};
use crate::fft::Compute;
use crate::gpu::opencl::Buffer;
use crate::kernel_file;

pub(super) const RIPPLE: BuiltIn = BuiltIn { name: "ripple", sides: [384, 1024], bytes_per_cell: 28, describe, build };

/// The largest stable step of the nine-point Laplacian, in cells.
const STABLE_COURANT: f64 = 0.866;
/// The absorbing border's loss: enough that little comes back from the edge, but too little to reflect by itself.
const BORDER_LOSS: f64 = 75.0;
const DROP_TOOL: usize = 0;
/// The preset that has no sources, and starts with a drop.
const BOX: usize = 3;

fn describe(side: usize) -> Description {
    let dt = 0.5 / side as f64;
    let frequency = (side as f64 / 16.0).min(32.0);
    let open = |name, probe_x| Preset { name, values: vec![("edges", 1.0), ("probe_x", probe_x), ("probe_y", 0.5)] };
    Description {
        parameters: vec![
            Parameter::scale("dt", dt, 1.7, "The time of a step. The probe's rate is 1/dt"),
            Parameter::speed(0.22 / dt),
            Parameter::number("frequency", frequency, [frequency / 8.0, frequency * 2.0], "Of the sources"),
            Parameter::number("amplitude", 1.0, [0.0, 2.0], "Of the sources"),
            Parameter::number("damping", 0.0, [0.0, 3.0], "The rate at which waves fade everywhere"),
            Parameter::choice("edges", &["closed", "absorbing"], "Whether waves come back from the sides"),
            Parameter::number("probe_x", 0.72, [0.0, 1.0], "The probe can also be dragged").allowing([0.0, 1.0]),
            Parameter::number("probe_y", 0.86, [0.0, 1.0], "From the top").allowing([0.0, 1.0]),
            Parameter::scale("probe_band", 2.5 * frequency, 20.0, "The highest frequency in the probe's spectrum"),
        ],
        presets: vec![
            open("double-slit", 0.75),
            open("lens", 0.74),
            open("twin-sources", 0.8),
            Preset { name: "box", values: vec![("probe_band", 6.0), ("speed", (3.0 / dt).round())] },
        ],
        tools: &[
            ("Drop", "Click or drag to disturb the water"),
            ("Wall", "Draw a wall; the right button erases"),
            ("Glass", "Draw slow water, as in a lens"),
        ],
        drawn_on: Pane::Field,
        title: "Height",
        is_complex: false,
        spectrum_range: 60.0,
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RippleStep {
    courant_squared: f32,
    drive: f32,
    probe_cell: i32,
    probe_slot: i32,
    from_rest: i32,
}

struct Ripple {
    program: GridProgram,
    values: Values,
    /// The heights now and one step ago.
    heights: [Buffer<f32>; 2],
    speeds: Buffer<f32>,
    sources: Buffer<f32>,
    losses: Buffer<f32>,
    field: Buffer<Complex32>,
    probe: Buffer<f32>,
    /// The cycles that the sources have made.
    cycles: f64,
    is_at_rest: bool,
}

fn build(compute: &Compute, side: usize) -> Result<Box<dyn Simulation>> {
    let program = GridProgram::new(compute, [side; 2], kernel_file!("sims/ripple.cl"))?;
    Ok(Box::new(Ripple {
        values: Values::default(),
        heights: [program.plane()?, program.plane()?],
        speeds: program.plane()?,
        sources: program.plane()?,
        losses: program.plane()?,
        field: program.plane()?,
        probe: compute.queue.zeros(MOST_STEPS_AT_ONCE)?,
        cycles: 0.0,
        is_at_rest: true,
        program,
    }))
}

impl Ripple {
    fn side(&self) -> f64 {
        self.program.size[0] as f64
    }

    /// Driven waves are about 1 high. Others are scaled to whatever they are.
    fn colour_unit(&self, level: FieldLevel) -> f64 {
        if self.values.preset.is_some_and(|preset| preset != BOX) { 0.6 } else { 1.6 * level.rms }
    }
}

impl Simulation for Ripple {
    fn configure(&mut self, values: &Values) -> Result<()> {
        self.values = values.clone();
        let losses = [values["dt"], values["damping"], values["edges"] * BORDER_LOSS].map(|value| value as f32);
        self.program.run("build_losses", |launch| launch.scalars(losses).arg(&self.losses))
    }

    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        (self.cycles, self.is_at_rest) = (0.0, true);
        let scene = self.values.preset.filter(|&preset| preset != BOX).map_or(0, |preset| preset as i32 + 1);
        self.program.run("build_scene", |launch| launch.scalars(scene).arg(&self.speeds).arg(&self.sources))?;
        self.program.compute.queue.clear(&self.field)?;
        let [now, before] = &self.heights;
        self.program.run("take_heights", |launch| launch.arg(start.unwrap_or(&self.field)).arg(now).arg(before))?;
        if self.values.preset == Some(BOX) {
            let place = [0.22, 0.19];
            let drop = Stroke {
                tool: DROP_TOOL,
                secondary: false,
                phase: Phase::Pressed,
                origin: place,
                from: place,
                to: place,
            };
            self.program
                .run("draw", |launch| launch.scalars(drop.scalars(0.07)).arg(now).arg(before).arg(&self.speeds))?;
        }
        Ok(())
    }

    fn step(&mut self, count: usize) -> Result<()> {
        let (dt, frequency, side) = (self.values["dt"], self.values["frequency"], self.side());
        let [column, row] = ["probe_x", "probe_y"].map(|key| (self.values[key] * side).min(side - 1.0) as i32);
        for slot in 0..count {
            // The sources fade in, as a sudden start would splash at every frequency.
            let strength = self.values["amplitude"] * (self.cycles / 2.0).min(1.0) * TAU * frequency;
            let step = RippleStep {
                courant_squared: (dt * side).powi(2) as f32,
                drive: (dt * dt * strength * (TAU * self.cycles).sin()) as f32,
                probe_cell: row * side as i32 + column,
                probe_slot: slot as i32,
                from_rest: std::mem::take(&mut self.is_at_rest).into(),
            };
            let [now, other] = &self.heights;
            self.program.run("advance", |launch| {
                launch
                    .scalars(step)
                    .arg(now)
                    .arg(other)
                    .arg(&self.speeds)
                    .arg(&self.sources)
                    .arg(&self.losses)
                    .arg(&self.probe)
            })?;
            self.heights.swap(0, 1);
            self.cycles += frequency * dt;
        }
        Ok(())
    }

    fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        let radius = match (stroke.secondary, stroke.tool) {
            _ if stroke.phase == Phase::Released => return Ok(()),
            (true, _) => 0.03,
            (_, DROP_TOOL) => 0.012,
            (_, 1) => 0.007,
            _ => 0.035,
        };
        let (scalars, [now, before]) = (stroke.scalars(f64::max(radius, 1.5 / self.side()) as f32), &self.heights);
        self.program.run("draw", |launch| launch.scalars(scalars).arg(now).arg(before).arg(&self.speeds))
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        self.program.run("give_heights", |launch| launch.arg(&self.heights[0]).arg(&self.field))?;
        Ok(self.field.clone())
    }

    fn colour(&mut self, _: Pane, level: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        let gain = gain_for(self.colour_unit(level));
        self.program
            .run("colour", |launch| launch.scalars(gain).arg(&self.heights[0]).arg(&self.speeds).arg(pixels))?;
        Ok(true)
    }

    fn legend(&mut self, _: Pane, level: FieldLevel) -> Result<FieldLegend> {
        let axes = ["x", "y"].map(|name| Axis { name, ends: [0.0, 1.0] });
        Ok(FieldLegend { axes, quantity: "height", shading: Shading::Water(self.colour_unit(level)) })
    }

    /// Past the stability limit the finest ripples grow at every step, so any step counts as a blow-up.
    fn blow_up_limit(&self, _: f64) -> f64 {
        let is_stable = self.values["dt"] * self.side() <= STABLE_COURANT;
        if is_stable || self.is_at_rest { f64::MAX } else { f64::MIN }
    }

    fn remedy(&self) -> String {
        format!(
            "dt is {}, and this grid needs it below {:.3e}: lower it with --set dt",
            self.values["dt"],
            STABLE_COURANT / self.side()
        )
    }

    fn spectrum_zoom(&self) -> f64 {
        (self.side() / 2.0 / (2.0 * self.values["frequency"]).max(8.0)).max(1.0)
    }

    fn probe(&self) -> Option<&Buffer<f32>> {
        Some(&self.probe)
    }
}
