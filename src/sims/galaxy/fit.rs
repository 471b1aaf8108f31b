//! The box for a user's particles, and whether its mesh is fine enough for them.

use anyhow::{Result, ensure};

use super::Particle;
use super::mesh::cell_side;
use crate::dsp::fourier::quantile;
use crate::dsp::units::significant;

/// With fewer, each is a body that matters, and none is a stray.
const FEWEST_IN_CROWD: usize = 100;
/// The particles whose potential is tried, and the most that are taken to make it.
const TRIED: usize = 64;
const MOST_SOURCES: usize = 1 << 16;
/// A mesh is too coarse if a quarter of the particles lose this share of their potential to its softening.
const MOST_LOSS: f64 = 0.25;

fn distance(a: &Particle, b: &Particle) -> f64 {
    (0..3).map(|axis| f64::from(a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

/// A box that leaves half as much again round all but the strays or a thin halo, who would cost the rest their detail.
pub(super) fn fitting_box(particles: &[Particle]) -> f64 {
    let reaches = || particles.iter().map(|particle| distance(particle, &[0.0; 7]));
    let reach = if particles.len() < FEWEST_IN_CROWD {
        reaches().fold(0.0, f64::max)
    } else {
        let [most, nearly_all] = [0.9, 0.98].map(|share| quantile(reaches(), share));
        if nearly_all > 1.7 * most && most > 0.0 { 1.3 * most } else { nearly_all }
    };
    if reach > 0.0 { 3.0 * reach } else { 1.0 }
}

/// Fails if a mesh of `side` over `extent` would soften much of the particles' gravity away.
pub(super) fn check_resolved(particles: &[Particle], extent: f64, side: usize) -> Result<()> {
    let (cell, some) =
        (cell_side(extent, side), |count: usize| particles.iter().step_by(particles.len().div_ceil(count)));
    let loss = |one: &Particle| {
        let others = some(MOST_SOURCES).map(|other| (f64::from(other[6]), distance(one, other)));
        let (exact, soft) =
            others.filter(|(_, apart)| *apart > 0.0).fold((0.0, 0.0), |(exact, soft), (mass, apart)| {
                (exact + mass / apart, soft + mass / apart.hypot(0.8 * cell))
            });
        if exact > 0.0 { 1.0 - soft / exact } else { 0.0 }
    };
    let mut losses: Vec<_> = some(TRIED).map(loss).collect();
    losses.sort_by(|a, b| b.total_cmp(a));
    let loss = losses[losses.len() / 4];
    ensure!(
        loss < MOST_LOSS,
        "the box about the origin that holds these particles has cells of {}, which would soften {:.0}% of their gravity away. \
         Move them to the origin, raise --size, or choose with --set box",
        significant(cell, 3),
        100.0 * loss
    );
    Ok(())
}
