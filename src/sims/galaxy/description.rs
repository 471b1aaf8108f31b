//! The galaxy's keys and presets, and the checks of what the user asked for.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::fit::{check_resolved, fitting_box};
use super::mesh::{BYTES_PER_NODE, PADDED_BYTES_PER_NODE};
use super::models::Particle;
use crate::fft::Target;
use crate::formats::npy::ArrayFile;
use crate::formats::usage::Usage;
use crate::sims::controls::Preset;
use crate::sims::memory::check_memory;
use crate::sims::{Description, Pane, Parameter, Values};

const SMALLEST_SIDE: usize = 8;
const LARGEST_SIDE: usize = 512;
const MOST_PARTICLES: usize = 1 << 26;
/// With fewer, a preset's galaxy would lack a part.
const FEWEST_IN_PRESET: f64 = 100.0;
/// Its body and its motion, a vertex on its way to the window, and the vertex that is drawn.
const BYTES_PER_PARTICLE: u64 = 4 * 16;
/// The default mesh and number of particles, on a CPU and on a GPU.
const DEFAULTS: [(usize, usize); 2] = [(48, 40_000), (128, 1_000_000)];

fn describe(particles: usize, extent: f64, fewest: f64) -> Description {
    let count = particles as f64;
    let preset = |name, extent, zoom, elevation| Preset {
        name,
        values: vec![("box", extent), ("zoom", zoom), ("elevation", elevation)],
    };
    Description {
        parameters: vec![
            Parameter::scale("dt", 0.03, 10.0, "The time of a step"),
            Parameter::speed(60.0),
            Parameter::scale("particles", count.max(fewest), 8.0, "How many. A change starts afresh")
                .allowing([fewest, MOST_PARTICLES as f64]),
            Parameter::scale("box", extent, 4.0, "The side of the cube, about the origin, that the mesh covers"),
            Parameter::number("azimuth", 0.0, [-180.0, 180.0], "Degrees round the z axis").allowing([-360.0, 360.0]),
            Parameter::number("elevation", 60.0, [-90.0, 90.0], "Degrees above the x-y plane").allowing([-90.0, 90.0]),
            Parameter::scale("zoom", 1.0, 8.0, "At 1 the box fills the picture").allowing([0.05, 100.0]),
            Parameter::scale("brightness", 1.0, 20.0, "Of the particles").allowing([1e-3, 1e3]),
        ],
        presets: vec![
            preset("disc", 16.0, 1.45, 48.0),
            preset("collision", 22.0, 1.15, 62.0),
            preset("cluster", 16.0, 1.6, 25.0),
        ],
        tools: &[("Orbit", "Drag to go round, and turn the wheel to zoom")],
        drawn_on: Pane::Particles,
        title: "Mass per area, down z",
        is_complex: false,
        spectrum_range: 60.0,
    }
}

/// Reads N x 7 numbers: position, velocity and mass.
pub(super) fn read_particles(path: &Path) -> Result<Vec<Particle>> {
    let array = ArrayFile::open(path)?;
    let read = || {
        let [columns, rows] = array.size;
        ensure!(
            columns == 7 && !array.is_complex,
            "a galaxy needs real rows of x, y, z, vx, vy, vz and mass, so N x 7, but this is {rows} x {columns}{}",
            if array.is_complex {
                " and complex"
            } else if rows == 7 {
                ". Save its transpose"
            } else {
                ""
            }
        );
        ensure!(rows <= MOST_PARTICLES, "it has {rows} particles, and the limit is {MOST_PARTICLES}");
        let particles: Vec<Particle> = array.read()?.as_chunks::<7>().0.iter().map(|row| row.map(|z| z.re)).collect();
        if let Some(row) = particles.iter().position(|particle| particle[6] < 0.0) {
            bail!("the mass in row {row} is negative. The columns are x, y, z, vx, vy, vz and mass");
        }
        Ok(particles)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// Checks the user's choices, and gives the mesh's size, the keys and their values. It reads the whole of `init`.
pub(in crate::sims) fn resolve(
    size: Option<[usize; 2]>,
    init: Option<&Path>,
    settings: &[(String, String)],
    target: Option<&Target>,
) -> Result<([usize; 2], Description, Values)> {
    let (usual_side, usual_count) = DEFAULTS[usize::from(target.is_none_or(|target| !target.is_cpu))];
    let [side, other] = size.unwrap_or([usual_side; 2]);
    ensure!(
        side == other && (SMALLEST_SIDE..=LARGEST_SIDE).contains(&side),
        Usage(format!(
            "--size: a galaxy's mesh is a cube of {SMALLEST_SIDE} to {LARGEST_SIDE} a side, given as one number"
        ))
    );
    let start = init.map(read_particles).transpose()?;
    let description = match &start {
        Some(particles) => describe(particles.len(), fitting_box(particles), 1.0),
        None => describe(usual_count, 16.0, FEWEST_IN_PRESET),
    };
    let values = description.resolve(settings, start.is_some()).map_err(Usage)?;
    if let Some(particles) = start.as_ref().filter(|_| settings.iter().all(|(key, _)| key != "box")) {
        check_resolved(particles, values["box"], side)?;
    }
    let count = values["particles"];
    ensure!(count.fract() == 0.0, Usage("--set particles: it is a whole number".into()));
    if let Some(rows) = start.map(|particles| particles.len()).filter(|&rows| rows as f64 != count) {
        bail!(Usage(format!("--set particles is {count}, but --init has {rows}. Leave it out")));
    }
    let (nodes, count) = ((side as u64).pow(3), count as u64);
    check_memory(
        &format!("a mesh of {side} with {count} particles cannot fit"),
        nodes * BYTES_PER_NODE + count * BYTES_PER_PARTICLE,
        (nodes * PADDED_BYTES_PER_NODE).max(count * 16),
        target,
    )?;
    Ok(([side; 2], description, values))
}
