//! Schrödinger's equation by the split-step method: half a step in the potential, a step of free
//! flight on the spectrum, and half a step in the potential.

mod detector;
mod theory;

use std::f64::consts::{PI, TAU};

use anyhow::Result;
use num_complex::{Complex32, Complex64};

use self::detector::{Detector, Obstacle};
use self::theory::Scattering;
use super::controls::Preset;
use super::grid::{GridProgram, PlaneFft};
use super::observe::FieldInspector;
use super::simulation::{BuiltIn, gain_for};
use super::{
    Axis, Chart, Description, FieldLegend, FieldLevel, Pane, Parameter, Phase, Shading, Simulation, Stroke, Values,
};
use crate::fft::{Compute, Direction};
use crate::gpu::opencl::Buffer;
use crate::kernel_file;

pub(super) const QUANTUM: BuiltIn =
    BuiltIn { name: "quantum", sides: [384, 1024], bytes_per_cell: 24, describe, build };

const PACKET_TOOL: usize = 0;
/// The radius of the packets' orbit in the harmonic well.
const ORBIT: f64 = 1.6;
/// The place, the heading and the widths of the packet in each of the first two presets.
const SCATTERED: [[[f64; 2]; 3]; 2] =
    [[[1.3, PI], [1.0, 0.0], [0.3, 0.42]], [[1.6, PI + 0.5], [0.98, -0.2], [0.3, 0.3]]];
/// A change of one of these makes another experiment, so the detector starts afresh.
const SCATTERING_KEYS: [&str; 4] = ["potential", "height", "momentum", "edges"];

fn describe(side: usize) -> Description {
    // Twelve cells to a wavelength, or more on a large grid, keep the colours of the phase clear.
    let momentum = (side as f64 / 12.0).min(36.0).ceil();
    let dt = 0.3 / momentum.powi(2) * (12.0 * momentum / side as f64).min(1.0);
    let scattering = |name, potential, height| Preset {
        name,
        values: vec![("potential", potential), ("height", height), ("edges", 1.0)],
    };
    Description {
        parameters: vec![
            Parameter::scale("dt", dt, 10.0, "The time of a step"),
            Parameter::speed(TAU / (momentum * dt) / 6.0),
            Parameter::choice("potential", &["none", "double-slit", "barrier", "harmonic"], "V in the equation"),
            Parameter::number("height", 6.0, [0.0, 10.0], "Of the slits' wall or the barrier, in a packet's energies"),
            Parameter::scale("omega", momentum / ORBIT, 3.0, "The harmonic well's angular frequency"),
            Parameter::scale("momentum", momentum, 3.0, "Of new packets. Slits and barriers are sized to match"),
            Parameter::choice("edges", &["periodic", "absorbing"], "Whether what leaves one side enters the other"),
        ],
        presets: vec![
            scattering("double-slit", 1.0, 6.0),
            scattering("tunnelling", 2.0, 1.1),
            Preset { name: "harmonic", values: vec![("potential", 3.0)] },
            Preset { name: "free", values: Vec::new() },
        ],
        tools: &[("Packet", "Drag and let go to throw a packet"), ("Wall", "Draw a wall; the right button erases")],
        drawn_on: Pane::Field,
        title: "Wave function, phase as hue",
        is_complex: true,
        spectrum_range: 55.0,
    }
}

struct Quantum {
    program: GridProgram,
    fft: PlaneFft,
    values: Values,
    psi: Buffer<Complex32>,
    kicks: Buffer<Complex32>,
    drifts: Buffer<Complex32>,
    drawn: Buffer<f32>,
    shade: Buffer<f32>,
    has_drawn: bool,
    inspector: FieldInspector,
    /// There is one behind the slits or the barrier.
    detector: Option<Detector>,
}

fn build(compute: &Compute, side: usize) -> Result<Box<dyn Simulation>> {
    let program = GridProgram::new(compute, [side; 2], kernel_file!("sims/quantum.cl"))?;
    Ok(Box::new(Quantum {
        fft: PlaneFft::new(compute, [side; 2])?,
        values: Values::default(),
        psi: program.plane()?,
        kicks: program.plane()?,
        drifts: compute.buffer(side)?,
        drawn: program.plane()?,
        shade: program.plane()?,
        has_drawn: false,
        inspector: FieldInspector::new(compute, [side; 2])?,
        detector: None,
        program,
    }))
}

impl Quantum {
    fn build_kicks(&self) -> Result<()> {
        let values = &self.values;
        let absorption = values["edges"] * 30.0 * values["momentum"];
        let numbers =
            [values["dt"], values["momentum"], values["height"], values["omega"], absorption].map(|value| value as f32);
        let potential = Potential { shape: values["potential"] as i32, numbers };
        self.program
            .run("build_kicks", |launch| launch.scalars(potential).arg(&self.drawn).arg(&self.kicks).arg(&self.shade))
    }

    /// Adds a Gaussian packet with a norm of 1. `heading` is its momentum as a multiple of the `momentum` setting, and
    /// `widths` are the standard deviations of its density.
    fn add_packet(&self, [x, y]: [f64; 2], heading: [f64; 2], widths: [f64; 2]) -> Result<()> {
        let [along_x, along_y] = heading.map(|part| part * self.values["momentum"]);
        let packet = [x, y, along_x, along_y, widths[0], widths[1], (TAU * widths[0] * widths[1]).powf(-0.5)];
        self.program.run("add_packet", |launch| launch.scalars(packet.map(|value| value as f32)).arg(&self.psi))
    }

    fn add_presets_packets(&self) -> Result<()> {
        match self.values.preset {
            Some(preset @ (0 | 1)) => {
                let [place, heading, widths] = SCATTERED[preset];
                self.add_packet(place, heading, widths)
            }
            Some(2) => {
                // These two packets keep their shape, and cross twice in each orbit.
                let widths = [(2.0 * self.values["omega"]).powf(-0.5) * 1.5; 2];
                self.add_packet([PI - ORBIT, PI], [0.0, 1.0], widths)?;
                self.add_packet([PI + ORBIT, PI], [0.0, 1.0], widths)
            }
            Some(_) => self.add_packet([PI / 2.0, PI], [0.5, 0.25], [0.12, 0.12]),
            None => Ok(()),
        }
    }

    /// Starts the count afresh. `upset` says why theory cannot apply, unless the preset's packet has just been sent.
    fn restart_detector(&mut self, upset: Option<&'static str>) -> Result<()> {
        let (potential, momentum) = (self.values["potential"] as usize, self.values["momentum"]);
        let obstacle = [None, Some(Obstacle::Slits), Some(Obstacle::Barrier), None][potential];
        let expected = match (upset, self.values.preset.filter(|preset| preset + 1 == potential && potential < 3)) {
            (Some(reason), _) => Err(reason),
            _ if self.has_drawn => Err("walls are drawn"),
            _ if self.values["edges"] == 0.0 => Err("the edges are periodic"),
            (_, None) => Err("this is not its preset"),
            (_, Some(preset)) => {
                let [_, [heading, _], [length, _]] = SCATTERED[preset];
                Ok(Scattering { momentum, height: self.values["height"], towards: heading * momentum, length })
            }
        };
        self.detector = obstacle.map(|kind| Detector::new(&self.program, kind, momentum, expected)).transpose()?;
        if let Some(detector) = &mut self.detector {
            detector.sent = (TAU * self.inspector.measure(&self.psi)?.rms).powi(2);
        }
        Ok(())
    }

    /// What passes the slits is far fainter than what comes back from them.
    fn colour_unit(&self, level: FieldLevel) -> f64 {
        level.peak * if self.values["potential"] == 1.0 { 0.45 } else { 0.8 }
    }
}

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Potential {
    shape: i32,
    numbers: [f32; 5],
}

impl Simulation for Quantum {
    fn configure(&mut self, values: &Values) -> Result<()> {
        let is_changed = SCATTERING_KEYS.iter().any(|&key| self.values.get(key).is_some_and(|&old| old != values[key]));
        self.values = values.clone();
        if is_changed {
            self.restart_detector(Some("a setting changed in flight"))?;
        }
        // This needs double precision, because the phases of the highest modes are many turns.
        let side = self.drifts.len();
        let drift = |index: usize| Complex64::cis(-0.5 * values["dt"] * (index.min(side - index) as f64).powi(2));
        let drifts: Vec<_> = (0..side).map(drift).map(|z| Complex32::new(z.re as f32, z.im as f32)).collect();
        self.program.compute.queue.write(&self.drifts, 0, &drifts)?;
        self.build_kicks()
    }

    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        self.program.compute.queue.clear(&self.drawn)?;
        self.build_kicks()?;
        self.has_drawn = false;
        match start {
            Some(start) => self.program.copy(start, &self.psi)?,
            None => {
                self.program.compute.queue.clear(&self.psi)?;
                self.add_presets_packets()?;
            }
        }
        self.restart_detector(None)
    }

    fn step(&mut self, count: usize) -> Result<()> {
        let kick = |twice: bool| {
            self.program.run("kick", |launch| launch.scalars(i32::from(twice)).arg(&self.psi).arg(&self.kicks))
        };
        for step in 0..count {
            kick(step > 0)?;
            self.fft.run(&self.psi, &self.psi, Direction::Forward)?;
            self.program.run("drift", |launch| launch.arg(&self.psi).arg(&self.drifts))?;
            self.fft.run(&self.psi, &self.psi, Direction::Inverse)?;
            if let Some(detector) = &mut self.detector {
                detector.count(&self.program, &self.psi, self.values["dt"])?;
            }
        }
        kick(false)
    }

    fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        if stroke.secondary || stroke.tool != PACKET_TOOL {
            let radius = if stroke.secondary { 0.03 } else { 0.008 };
            self.program.run("draw", |launch| launch.scalars(stroke.scalars(radius)).arg(&self.drawn))?;
            self.has_drawn |= !stroke.secondary;
            if self.has_drawn && stroke.phase != Phase::Moved {
                self.restart_detector(None)?;
            }
            return self.build_kicks();
        }
        if stroke.phase != Phase::Released {
            return Ok(());
        }
        // A drag of a fifth of the square gives the full momentum.
        let drag = [0, 1].map(|axis| 5.0 * f64::from(stroke.to[axis] - stroke.origin[axis]));
        let heading = drag.map(|part| part / drag[0].hypot(drag[1]).max(1.0));
        self.add_packet(stroke.origin.map(|part| f64::from(part) * TAU), heading, [0.25; 2])?;
        self.restart_detector(Some("a packet was thrown"))
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        Ok(self.psi.clone())
    }

    fn colour(&mut self, _: Pane, level: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        let gain = gain_for(self.colour_unit(level));
        self.program.run("colour", |launch| launch.scalars(gain).arg(&self.psi).arg(&self.shade).arg(pixels))?;
        Ok(true)
    }

    fn legend(&mut self, _: Pane, level: FieldLevel) -> Result<FieldLegend> {
        let axes = Axis::of_periodic_square(self.drifts.len());
        Ok(FieldLegend { axes, quantity: "ψ", shading: Shading::Phase(self.colour_unit(level)) })
    }

    fn chart(&self) -> Result<Option<Chart>> {
        self.detector.as_ref().map(|detector| detector.chart(&self.program)).transpose()
    }

    fn remedy(&self) -> String {
        "dt times the potential is too large for a float: lower dt, height, omega or momentum with --set".into()
    }

    fn spectrum_zoom(&self) -> f64 {
        (self.drifts.len() as f64 / 2.0 / (2.0 * self.values["momentum"])).max(1.0)
    }

    fn restart_if_faded(&mut self, left: f64) -> Result<()> {
        if left >= 0.08 || left.is_nan() || self.values.preset.is_none() {
            return Ok(());
        }
        self.add_presets_packets()?;
        let old = self.detector.take();
        self.restart_detector(None)?;
        self.detector.as_mut().zip(old).map_or(Ok(()), |(detector, old)| detector.follow(&self.program, old))
    }
}
