//! One kernel, for frames that fit a tile.

use num_complex::Complex32;

use super::{Appetite, Job, Method, Pass};
use crate::fft::{Compute, Seating, Shape, Tile, real_turns, tile_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;

pub(super) fn plan(job: &Job<'_>) -> Option<Tile> {
    Tile::whole(job.points(), Seating::ALONG, &job.compute.target).filter(|_| job.has_paired_points())
}

pub(super) struct Fused {
    appetite: Appetite,
    tile: Tile,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    turns: Buffer<Complex32>,
}

impl Fused {
    pub fn new(job: &Job<'_>, tile: Tile) -> Result<Self> {
        let (compute, units) = (job.compute, job.compute.target.limits.compute_units);
        let (file, runs, shortest_run) = match compute.target.shape {
            Shape::Groups => (kernel_file!("analyzer/fused_groups.cl"), units * 6 * tile.lines, 4),
            Shape::Lanes => (kernel_file!("analyzer/fused_lanes.cl"), (4 * units).max(16384 / job.size), 16),
        };
        Ok(Self {
            appetite: job.appetite(compute.target.points_per_launch(), runs, shortest_run),
            kernel: compute.build(&job.specialise(compute.tile_source(&tile))?.file(file))?.kernel("analyse")?,
            twiddles: compute.table(&tile_twiddles(&tile))?,
            turns: compute.table(&real_turns(2 * tile.length))?,
            tile,
        })
    }
}

impl Method for Fused {
    fn appetite(&self) -> Appetite {
        self.appetite
    }

    fn run(&self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let shape = compute.target.shape;
        let runs_per_group = if shape == Shape::Lanes { pass.batch.runs_per_item as usize } else { self.tile.lines };
        let grid = Grid::groups(pass.batch.runs().div_ceil(runs_per_group), self.tile.group_size(shape));
        compute.queue.run(pass.with_results(pass.on_samples(&self.kernel, grid).arg(&self.twiddles).arg(&self.turns)))
    }
}
