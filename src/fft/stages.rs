//! Runs a plan: one launch, or a few, for each stage.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::tables::{pass_twiddles, tile_twiddles};
use super::{Compute, Direction, Layout, Plan, Shape, Tile};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel, Launch, ProgramSource, View};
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

/// Adds a stage's input to its launch.
type AddInput<'a> = &'a dyn Fn(Launch<'static>) -> Launch<'static>;

struct Stage {
    tile: Tile,
    span: usize,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    turns: Buffer<Complex32>,
}

/// The forward or inverse transform of a plan.
pub struct Stages {
    compute: Compute,
    pub(super) length: usize,
    layout: Layout,
    stages: Vec<Stage>,
    scratch: Vec<Buffer<Complex32>>,
}

impl Stages {
    pub(super) fn new(compute: &Compute, plan: &Plan, most_lines: usize) -> Result<Self> {
        Self::build(compute, plan, most_lines, "fft_stage", Ok)
    }

    /// Stages whose first gets its points from the `first_stage` kernel that `reader` adds to the program. The caller must
    /// prove them.
    pub fn with_reader(
        compute: &Compute,
        plan: &Plan,
        most_lines: usize,
        reader: impl Fn(ProgramSource) -> Result<ProgramSource>,
    ) -> Result<Self> {
        Self::build(compute, plan, most_lines, "first_stage", |source| reader(source.define("OWN_READER", 1)))
    }

    fn build(
        compute: &Compute,
        plan: &Plan,
        most_lines: usize,
        first_kernel: &str,
        finish_first: impl Fn(ProgramSource) -> Result<ProgramSource>,
    ) -> Result<Self> {
        let length = plan.padded_length();
        let scratch = (0..(plan.stages.len() - 1).min(2))
            .map(|_| compute.buffer(length.saturating_mul(most_lines)))
            .collect::<Result<_>>()?;
        let mut stages = Vec::new();
        let mut span = 1;
        for tile in &plan.stages {
            let turns: Vec<_> = if span > 1 { pass_twiddles(tile.length, span).collect() } else { Vec::new() };
            let source = compute.tile_source(tile).file(kernel_file!("fft/stage.cl"));
            let source = match compute.target.shape {
                Shape::Groups => source.file(kernel_file!("fft/stage_groups.cl")),
                Shape::Lanes => {
                    source.file(kernel_file!("fft/blocks_lanes.cl")).file(kernel_file!("fft/stage_lanes.cl"))
                }
            };
            let (source, name) = if span == 1 { (finish_first(source)?, first_kernel) } else { (source, "fft_stage") };
            stages.push(Stage {
                tile: tile.clone(),
                span,
                kernel: compute.build(&source)?.kernel(name)?,
                twiddles: compute.table(&tile_twiddles(tile))?,
                turns: compute.table(&turns)?,
            });
            span *= tile.length;
        }
        Ok(Self { compute: compute.clone(), length, layout: plan.layout, stages, scratch })
    }

    pub(super) fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        self.run_from(from.addressing(), &|launch| launch.arg(from.buffer()), to, direction)
    }

    /// Fills `to` with forward transforms. `reader` adds the scalars and the buffers that the first stage reads.
    pub fn run_reader(&self, reader: AddInput<'_>, to: &View<Complex32>) -> Result<()> {
        self.run_from([0, 0, 1], reader, to, Direction::Forward)
    }

    fn run_from(&self, from: [u32; 3], input: AddInput<'_>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        let ([from_im, to_re, to_im], lines) = (direction.factors(self.length), to.lines().len);
        let mut earlier: Option<View<Complex32>> = None;
        for (index, stage) in self.stages.iter().enumerate() {
            let (target, [to_re, to_im]) = match (self.scratch.get(index % 2), self.layout) {
                (Some(scratch), Layout::Rows) if index + 1 < self.stages.len() => {
                    (View::packed(scratch, lines, self.length)?, [1.0; 2])
                }
                (Some(scratch), Layout::Columns) if index + 1 < self.stages.len() => {
                    (View::packed(scratch, self.length, lines)?.transposed(), [1.0; 2])
                }
                _ => (to.clone(), [to_re, to_im]),
            };
            match &earlier {
                None => self.launch(stage, from, input, &target, [from_im, to_re, to_im]),
                Some(from) => self.launch(
                    stage,
                    from.addressing(),
                    &|launch| launch.arg(from.buffer()),
                    &target,
                    [1.0, to_re, to_im],
                ),
            }?;
            earlier = Some(target);
        }
        Ok(())
    }

    fn launch(
        &self,
        stage: &Stage,
        from: [u32; 3],
        input: AddInput<'_>,
        to: &View<Complex32>,
        factors: [f32; 3],
    ) -> Result<()> {
        let (tile, target) = (&stage.tile, &self.compute.target);
        let (lines, parts) = (to.lines().len, self.length / tile.length);
        let tasks_per_launch = (target.points_per_launch() / tile.length).next_multiple_of(tile.lines);
        for first in (0..lines * parts).step_by(tasks_per_launch) {
            let end = (first + tasks_per_launch).min(lines * parts);
            let scalars = StageScalars {
                from,
                to: to.addressing(),
                lines: lines as u32,
                parts: parts as u32,
                span: stage.span as u32,
                interleaved: u32::from(self.layout == Layout::Columns),
                tasks: [first as u32, end as u32],
                factors,
            };
            let grid = Grid::groups((end - first).div_ceil(tile.lines), tile.group_size(target.shape));
            let launch = input(stage.kernel.launch(grid).scalars(scalars)).arg(to.buffer());
            self.compute.queue.run(launch.arg(&stage.twiddles).arg(&stage.turns))?;
        }
        Ok(())
    }
}
