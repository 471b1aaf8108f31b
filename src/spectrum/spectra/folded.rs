//! One kernel, for a GPU's complex frames of two or four tiles: each work-group folds the frame down to its own bins.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::fft::{Compute, Seating, Shape, Tile, residue_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;

/// A work-group takes two layers. Their totals and the next frame's samples need the registers of two more.
const LAYERS_OF_REGISTERS: usize = 4;
/// Work-groups for each compute unit.
const WAVES: usize = 2;

/// The tile of one part. Every two parts need a work-group that reads the whole frame, so with more than four the split
/// method is as fast.
pub(super) fn plan(spec: &MethodSpec<'_>) -> Option<Tile> {
    let target = &spec.compute.target;
    if target.shape != Shape::Groups || !spec.format.complex || Tile::most_layers(target) < LAYERS_OF_REGISTERS {
        return None;
    }
    let part = |parts: usize| spec.size.is_multiple_of(parts).then_some(spec.size / parts);
    let whole = |length| Tile::whole(length, Seating::ALONG, target);
    let halves = part(2).and_then(|length| whole(length).or_else(|| Tile::oversized(length, target)));
    let quarters = || part(4).and_then(whole).filter(|tile| tile.points_per_item() <= target.points_per_item);
    halves.or_else(quarters).map(|tile| Tile { lines: 1, ..tile })
}

pub(super) struct Folded {
    batch_limits: BatchLimits,
    kernel: Kernel,
    groups_per_run: usize,
    group_size: usize,
    twiddles: Buffer<Complex32>,
}

impl Folded {
    pub fn new(spec: &MethodSpec<'_>, tile: Tile) -> Result<Self> {
        let (compute, parts) = (spec.compute, spec.size / tile.length);
        let groups_per_run = parts / 2;
        let runs = WAVES * compute.target.limits.compute_units / groups_per_run;
        let source = spec.specialise(compute.tile_source(&tile))?.file(kernel_file!("spectrum/folded_groups.cl"));
        Ok(Self {
            batch_limits: spec.batch_limits(compute.target.points_per_launch(), runs, 2),
            kernel: compute.build(&source)?.kernel("analyse_folded")?,
            groups_per_run,
            group_size: tile.group_size(Shape::Groups),
            twiddles: compute.table(&residue_twiddles(&tile, parts))?,
        })
    }
}

impl SpectrumMethod for Folded {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let grid = Grid::groups(pass.batch.runs() * self.groups_per_run, self.group_size);
        compute.queue.run(pass.with_results(pass.on_samples(&self.kernel, grid).arg(&self.twiddles)))
    }
}
