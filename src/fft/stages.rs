//! Runs a plan: one launch, or a few, for each stage.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::tables::{pass_twiddles, tile_twiddles};
use super::{Compute, Direction, Layout, Plan, Shape, Tile};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel, View};
use crate::kernel_file;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct StageScalars {
    from: [u32; 3],
    to: [u32; 3],
    lines: u32,
    parts: u32,
    span: u32,
    interleaved: u32,
    tasks: [u32; 2],
    factors: [f32; 3],
}

struct Stage {
    tile: Tile,
    span: usize,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    turns: Buffer<Complex32>,
}

pub(super) struct Stages {
    compute: Compute,
    pub(super) length: usize,
    layout: Layout,
    stages: Vec<Stage>,
    scratch: Vec<Buffer<Complex32>>,
}

impl Stages {
    pub(super) fn new(compute: &Compute, plan: &Plan, most_lines: usize) -> Result<Self> {
        let length = plan.padded_length();
        let scratch = (0..(plan.stages.len() - 1).min(2))
            .map(|_| compute.buffer(length.saturating_mul(most_lines)))
            .collect::<Result<_>>()?;
        let file = match compute.target.shape {
            Shape::Groups => kernel_file!("fft/stage_groups.cl"),
            Shape::Lanes => kernel_file!("fft/stage_lanes.cl"),
        };
        let mut stages = Vec::new();
        let mut span = 1;
        for tile in &plan.stages {
            let turns: Vec<_> = if span > 1 { pass_twiddles(tile.length, span).collect() } else { Vec::new() };
            stages.push(Stage {
                tile: tile.clone(),
                span,
                kernel: compute
                    .build(&compute.tile_source(tile).file(kernel_file!("fft/stage.cl")).file(file))?
                    .kernel("fft_stage")?,
                twiddles: compute.table(&tile_twiddles(tile))?,
                turns: compute.table(&turns)?,
            });
            span *= tile.length;
        }
        Ok(Self { compute: compute.clone(), length, layout: plan.layout, stages, scratch })
    }

    pub(super) fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        let [from_im, to_re, to_im] = direction.factors(self.length);
        let mut source = from.clone();
        for (index, stage) in self.stages.iter().enumerate() {
            let from_im = if index == 0 { from_im } else { 1.0 };
            if index + 1 == self.stages.len() {
                return self.launch(stage, &source, to, [from_im, to_re, to_im]);
            }
            let (scratch, lines) = (&self.scratch[index % 2], from.lines().len);
            let target = match self.layout {
                Layout::Rows => View::packed(scratch, lines, self.length)?,
                Layout::Columns => View::packed(scratch, self.length, lines)?.transposed(),
            };
            self.launch(stage, &source, &target, [from_im, 1.0, 1.0])?;
            source = target;
        }
        Ok(())
    }

    fn launch(&self, stage: &Stage, from: &View<Complex32>, to: &View<Complex32>, factors: [f32; 3]) -> Result<()> {
        let (tile, target) = (&stage.tile, &self.compute.target);
        let (lines, parts) = (from.lines().len, self.length / tile.length);
        let tasks_per_launch = (target.points_per_launch() / tile.length).next_multiple_of(tile.lines);
        for first in (0..lines * parts).step_by(tasks_per_launch) {
            let end = (first + tasks_per_launch).min(lines * parts);
            let scalars = StageScalars {
                from: from.addressing(),
                to: to.addressing(),
                lines: lines as u32,
                parts: parts as u32,
                span: stage.span as u32,
                interleaved: u32::from(self.layout == Layout::Columns),
                tasks: [first as u32, end as u32],
                factors,
            };
            let grid = Grid::groups((end - first).div_ceil(tile.lines), tile.group_size(target.shape));
            let launch = stage.kernel.launch(grid).scalars(scalars).arg(from.buffer()).arg(to.buffer());
            self.compute.queue.run(launch.arg(&stage.twiddles).arg(&stage.turns))?;
        }
        Ok(())
    }
}
