//! Particle-mesh gravity in three dimensions, by leapfrog steps. The kernels are in `kernels/sims/galaxy.cl`.

mod description;
mod fit;
mod mesh;
mod models;

use std::any::Any;
use std::path::Path;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

pub(super) use self::description::resolve;
use self::mesh::{Mesh, TALLIES, cell_side};
pub use self::models::Particle;
use self::models::Particles;
use super::simulation::gain_for;
use super::{Axis, FieldLegend, FieldLevel, Pane, Shading, Simulation, Stroke, Values};
use crate::fft::Compute;
use crate::gpu::opencl::Buffer;
use crate::gpu::opengl::Vertex;

/// The tallies are merged to this many, and then to one.
const MERGED: usize = 128;
/// A run has gone wrong once its energy has changed by this share of the sum of its two parts' sizes.
const MOST_DRIFT: f64 = 0.05;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct System {
    count: u32,
    half_box: f32,
    cell: f32,
    mass: f32,
    centre: [f32; 3],
    kick: f32,
    drift: f32,
}

/// What the particles amount to at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Census {
    pub count: usize,
    pub kinetic_energy: f64,
    pub potential_energy: f64,
    /// The sum of those two when the run began, or when its box last changed.
    pub first_energy: f64,
    pub deepest_potential: f64,
    /// The share of the mass that is outside the box.
    pub outside: f64,
}

impl Census {
    pub fn energy(&self) -> f64 {
        self.kinetic_energy + self.potential_energy
    }

    /// What the user should know if much of the mass has left the mesh. Two bodies are right wherever they are.
    pub fn caution(&self) -> Option<String> {
        let percent = 100.0 * self.outside;
        (self.count > 2 && percent >= 20.0).then(|| {
            format!("{percent:.0}% of the mass is outside the box, where it feels the rest as one point. Raise box to follow it")
        })
    }
}

/// The particles as they are to be drawn.
pub struct Sky {
    /// See `shade` in the kernels.
    pub vertices: Buffer<Vertex>,
    pub census: Census,
}

pub struct Galaxy {
    mesh: Mesh,
    values: Values,
    start: Option<Vec<Particle>>,
    bodies: Buffer<[f32; 4]>,
    motions: Buffer<[f32; 4]>,
    stars: usize,
    mass: f64,
    /// The centre of mass and its velocity, which nothing changes.
    centre: [[f64; 3]; 2],
    first_energy: f64,
    tallies: [Buffer<[f32; 4]>; 2],
    pull: Buffer<[f32; 4]>,
    energies: Buffer<[f32; 4]>,
    density: Buffer<Complex32>,
}

pub(super) fn build(compute: &Compute, side: usize, init: Option<&Path>) -> Result<Box<dyn Simulation>> {
    let mesh = Mesh::new(compute, side)?;
    Ok(Box::new(Galaxy {
        values: Values::default(),
        start: init.map(description::read_particles).transpose()?,
        bodies: compute.buffer(0)?,
        motions: compute.buffer(0)?,
        stars: 0,
        mass: 0.0,
        centre: [[0.0; 3]; 2],
        first_energy: 0.0,
        tallies: [compute.buffer(TALLIES)?, compute.buffer(MERGED)?],
        pull: compute.buffer(1)?,
        energies: compute.buffer(1)?,
        density: compute.buffer(side * side)?,
        mesh,
    }))
}

impl Galaxy {
    fn cell(&self) -> f64 {
        cell_side(self.values["box"], self.mesh.side)
    }

    fn system(&self, kick: f64, drift: f64) -> System {
        System {
            count: self.bodies.len() as u32,
            half_box: (self.values["box"] / 2.0) as f32,
            cell: self.cell() as f32,
            mass: self.mass as f32,
            centre: self.centre[0].map(|part| part as f32),
            kick: kick as f32,
            drift: drift as f32,
        }
    }

    fn first_particles(&self) -> Particles {
        let (count, cell) = (self.values["particles"].round().max(1.0) as usize, self.cell());
        match (self.values.preset, &self.start) {
            (None, Some(start)) => Particles { all: start.clone(), stars: start.len() },
            (Some(1), _) => models::collision(count, cell),
            (Some(2), _) => models::cluster(count, cell),
            _ => models::disc(count, cell),
        }
    }

    /// Finds the gravity of the particles where they are now.
    fn find_gravity(&self) -> Result<()> {
        let (mesh, system) = (&self.mesh, self.system(0.0, 0.0));
        mesh.compute.queue.clear(&mesh.masses)?;
        mesh.run("deposit", self.bodies.len(), |launch| launch.scalars(system).arg(&self.bodies).arg(&mesh.masses))?;
        mesh.solve()?;
        mesh.run("tally_pull", self.tally_count(), |launch| {
            launch.scalars(system).arg(&self.bodies).arg(&self.tallies[0])
        })?;
        self.merge_tallies(false, &self.pull)
    }

    fn tally_count(&self) -> usize {
        self.bodies.len().min(TALLIES)
    }

    fn merge_tallies(&self, ends_in_maximum: bool, result: &Buffer<[f32; 4]>) -> Result<()> {
        let [tallies, merged] = &self.tallies;
        [(tallies, self.tally_count(), merged), (merged, MERGED, result)].into_iter().try_for_each(
            |(from, count, to)| {
                let plan = [count as u32, to.len() as u32, ends_in_maximum.into()];
                self.mesh.run("merge", to.len(), |launch| launch.scalars(plan).arg(from).arg(to))
            },
        )
    }

    fn advance(&self, kick: f64, drift: f64) -> Result<()> {
        self.mesh.run("advance", self.bodies.len(), |launch| {
            launch
                .scalars(self.system(kick, drift))
                .arg(&self.mesh.field)
                .arg(&self.pull)
                .arg(&self.bodies)
                .arg(&self.motions)
        })
    }

    /// Takes up new particles or a new box.
    fn settle(&mut self) -> Result<()> {
        self.find_gravity()?;
        self.advance(0.0, 0.0)?;
        self.first_energy = self.census()?.energy();
        Ok(())
    }

    /// It waits for the device, and reads back 32 bytes.
    pub fn census(&self) -> Result<Census> {
        self.mesh.run("tally_energy", self.tally_count(), |launch| {
            launch
                .scalars(self.system(0.0, 0.0))
                .arg(&self.pull)
                .arg(&self.bodies)
                .arg(&self.motions)
                .arg(&self.tallies[0])
        })?;
        self.merge_tallies(true, &self.energies)?;
        let read = |buffer| anyhow::Ok(self.mesh.compute.queue.read_all::<[f32; 4]>(buffer)?[0].map(f64::from));
        let ([kinetic_energy, potential_energy, _, depth], [.., outside]) = (read(&self.energies)?, read(&self.pull)?);
        Ok(Census {
            count: self.bodies.len(),
            kinetic_energy,
            potential_energy,
            first_energy: self.first_energy,
            deepest_potential: -depth,
            outside: if self.mass > 0.0 { outside / self.mass } else { 0.0 },
        })
    }

    /// Uses the buffer of `previous` if that fits.
    pub(super) fn sky(&self, previous: Option<Sky>) -> Result<Sky> {
        let (census, count) = (self.census()?, self.bodies.len());
        let kept = previous.map(|sky| sky.vertices).filter(|vertices| vertices.len() == count);
        let vertices = kept.map_or_else(|| self.mesh.compute.buffer(count), Ok)?;
        let scales = [self.values["box"] / 2.0, (-census.deepest_potential).max(1e-30)].map(|scale| scale as f32);
        self.mesh.run("shade", count, |launch| {
            launch
                .scalars([count as u32, self.stars as u32])
                .scalars(scales)
                .arg(&self.bodies)
                .arg(&self.motions)
                .arg(&vertices)
        })?;
        Ok(Sky { vertices, census })
    }

    /// In the order in which they began.
    pub fn read_particles(&self) -> Result<Vec<Particle>> {
        let queue = &self.mesh.compute.queue;
        let both = queue.read_all(&self.bodies)?.into_iter().zip(queue.read_all(&self.motions)?);
        Ok(both.map(|([x, y, z, mass], [u, v, w, _])| [x, y, z, u, v, w, mass]).collect())
    }
}

impl Simulation for Galaxy {
    fn configure(&mut self, values: &Values) -> Result<()> {
        let is_new_box = self.values.get("box").is_some_and(|&old| old != values["box"]);
        self.values = values.clone();
        if is_new_box && !self.bodies.is_empty() { self.settle() } else { Ok(()) }
    }

    fn needs_reset(&self) -> bool {
        self.values.preset.is_some() && self.values["particles"].round() != self.bodies.len() as f64
    }

    fn reset(&mut self, _: Option<&Buffer<Complex32>>) -> Result<()> {
        let Particles { all, stars } = self.first_particles();
        let weighted = |part: usize| all.iter().map(|row| f64::from(row[part]) * f64::from(row[6])).sum::<f64>();
        let mass: f64 = all.iter().map(|row| f64::from(row[6])).sum();
        self.centre =
            [[0, 1, 2], [3, 4, 5]].map(|parts| parts.map(|part| weighted(part) / mass.max(f64::MIN_POSITIVE)));
        let table =
            |pick: fn(&Particle) -> [f32; 4]| self.mesh.compute.table(&all.iter().map(pick).collect::<Vec<_>>());
        let (bodies, motions) =
            (table(|&[x, y, z, .., mass]| [x, y, z, mass])?, table(|&[.., u, v, w, _]| [u, v, w, 0.0])?);
        (self.bodies, self.motions, self.stars, self.mass) = (bodies, motions, stars, mass);
        self.settle()
    }

    fn step(&mut self, count: usize) -> Result<()> {
        let dt = self.values["dt"];
        for step in 0..count {
            // The half kicks that end one step and begin the next are done as one.
            self.advance(if step == 0 { dt / 2.0 } else { dt }, dt)?;
            let [place, velocity] = &mut self.centre;
            place.iter_mut().zip(velocity).for_each(|(place, velocity)| *place += *velocity * dt);
            self.find_gravity()?;
        }
        self.advance(dt / 2.0, 0.0)
    }

    fn stroke(&mut self, _: &Stroke) -> Result<()> {
        Ok(())
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        let scale = (self.mass / self.cell().powi(2)) as f32;
        self.mesh.run("project", self.density.len(), |launch| {
            launch.scalars(scale).arg(&self.mesh.masses).arg(&self.density)
        })?;
        Ok(self.density.clone())
    }

    fn colour(&mut self, _: Pane, level: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        let density = self.field()?;
        self.mesh.run("colour_density", density.len(), |launch| {
            launch.scalars(gain_for(level.peak)).arg(&density).arg(pixels)
        })?;
        Ok(true)
    }

    fn legend(&mut self, _: Pane, level: FieldLevel) -> Result<FieldLegend> {
        let reach = self.cell() * self.mesh.side as f64 / 2.0;
        let axes = [Axis { name: "x", ends: [-reach, reach] }, Axis { name: "y", ends: [reach, -reach] }];
        Ok(FieldLegend { axes, quantity: "density", shading: Shading::Decades(level.peak) })
    }

    fn fault(&self) -> Result<Option<&'static str>> {
        let census = self.census()?;
        let of_centre = 0.5 * self.mass * self.centre[1].iter().map(|part| part * part).sum::<f64>();
        // Particles that fly apart too fast for gravity to matter are right anywhere.
        let is_bound = -census.potential_energy > 0.01 * (census.kinetic_energy - of_centre);
        let scale = census.kinetic_energy - of_centre - census.potential_energy;
        // The centre's motion and each particle's own potential add nothing but rounding.
        let rounding = 1e-5 * of_centre + 1e-4 * self.mass.powi(2) / self.cell();
        let has_drifted = (census.energy() - census.first_energy).abs() > MOST_DRIFT * scale + rounding;
        Ok(if !census.energy().is_finite() {
            Some("the energy passed the range of a float")
        } else if census.count > 2 && census.outside > 0.5 && is_bound {
            Some("most of the mass had left the box")
        } else {
            has_drifted.then_some("the energy was no longer kept")
        })
    }

    fn remedy(&self) -> String {
        "Raise box, or lower dt, with --set".into()
    }
}

impl dyn Simulation {
    /// Returns `None` unless the state is particles, and not a grid.
    pub fn as_galaxy(&mut self) -> Option<&mut Galaxy> {
        (self as &mut dyn Any).downcast_mut()
    }
}
