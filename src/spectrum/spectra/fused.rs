//! One kernel, for frames that fit a tile.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::fft::{Compute, Seating, Shape, Tile, real_turns, tile_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;

pub(super) fn plan(spec: &MethodSpec<'_>) -> Option<Tile> {
    Tile::whole(spec.points(), Seating::ALONG, &spec.compute.target).filter(|_| spec.has_paired_points())
}

pub(super) struct Fused {
    batch_limits: BatchLimits,
    tile: Tile,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    turns: Buffer<Complex32>,
}

impl Fused {
    pub fn new(spec: &MethodSpec<'_>, tile: Tile) -> Result<Self> {
        let (compute, units) = (spec.compute, spec.compute.target.limits.compute_units);
        let (file, runs, shortest_run) = match compute.target.shape {
            Shape::Groups => (kernel_file!("spectrum/fused_groups.cl"), units * 6 * tile.lines, 4),
            Shape::Lanes => (kernel_file!("spectrum/fused_lanes.cl"), (4 * units).max(16384 / spec.size), 16),
        };
        Ok(Self {
            batch_limits: spec.batch_limits(compute.target.points_per_launch(), runs, shortest_run),
            kernel: compute.build(&spec.specialise(compute.tile_source(&tile))?.file(file))?.kernel("analyse")?,
            twiddles: compute.table(&tile_twiddles(&tile))?,
            turns: compute.table(&real_turns(2 * tile.length))?,
            tile,
        })
    }
}

impl SpectrumMethod for Fused {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let shape = compute.target.shape;
        let runs_per_group = if shape == Shape::Lanes { pass.batch.runs_per_item as usize } else { self.tile.lines };
        let grid = Grid::groups(pass.batch.runs().div_ceil(runs_per_group), self.tile.group_size(shape));
        compute.queue.run(pass.with_results(pass.on_samples(&self.kernel, grid).arg(&self.twiddles).arg(&self.turns)))
    }
}
