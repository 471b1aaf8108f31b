//! Bluestein's method: a transform of any length, as a convolution with a chirp by power-of-two transforms.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::stages::Stages;
use super::{Compute, Direction, Plan, Shape, Target, Tile, tables};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel, View};
use crate::kernel_file;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Scalars {
    from: [u32; 3],
    to: [u32; 3],
    /// For `convolve` the lines and their points, and for `modulate` the points of `from` and of `to`.
    counts: [u32; 2],
    factors: [f32; 3],
}

pub(super) struct Bluestein {
    compute: Compute,
    chirp: Buffer<Complex32>,
    filter_spectrum: Buffer<Complex32>,
    /// `convolve` if one kernel does everything, and otherwise `modulate`.
    kernel: Kernel,
    transforms: Transforms,
}

enum Transforms {
    Fused { tile: Tile, twiddles: Buffer<Complex32> },
    Separate { stages: Stages, padded: Buffer<Complex32> },
}

/// Whether a work-group can hold the padded line through both transforms.
pub(super) fn is_one_kernel(plan: &Plan, target: &Target) -> bool {
    target.shape == Shape::Groups && matches!(plan.stages.as_slice(), [tile] if tile.depth == 1)
}

impl Bluestein {
    pub(super) fn new(compute: &Compute, length: usize, most_lines: usize, plan: &Plan) -> Result<Self> {
        let stages = Stages::new(compute, plan, most_lines)?;
        let chirp = tables::chirp(length);
        let filter_spectrum = compute.table(&tables::chirp_filter(&chirp, stages.length))?;
        let line = View::packed(&filter_spectrum, 1, stages.length)?;
        stages.run(&line, &line, Direction::Forward)?;

        let (kernel, transforms) = if is_one_kernel(plan, &compute.target) {
            let tile = plan.stages[0].clone();
            let source = compute.tile_source(&tile).file(kernel_file!("fft/convolution_groups.cl"));
            let source = source.file(kernel_file!("fft/bluestein_groups.cl"));
            let twiddles = compute.table(&tables::tile_twiddles(&tile))?;
            (compute.build(&source)?.kernel("convolve")?, Transforms::Fused { tile, twiddles })
        } else {
            let source = compute.scalar_source().file(kernel_file!("fft/pointwise.cl"));
            let padded = compute.buffer(stages.length.saturating_mul(most_lines))?;
            (compute.build(&source)?.kernel("modulate")?, Transforms::Separate { stages, padded })
        };
        Ok(Self { compute: compute.clone(), chirp: compute.table(&chirp)?, filter_spectrum, kernel, transforms })
    }

    pub(super) fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        let (lines, factors) = (from.lines().len, direction.factors(self.chirp.len()));
        match &self.transforms {
            Transforms::Fused { tile, twiddles } => {
                let counts = [lines, self.chirp.len()].map(|count| count as u32);
                let scalars = Scalars { from: from.addressing(), to: to.addressing(), counts, factors };
                let grid = Grid::groups(lines.div_ceil(tile.lines), tile.group_size(Shape::Groups));
                let launch = self.kernel.launch(grid).scalars(scalars).arg(from.buffer()).arg(to.buffer());
                self.compute.queue.run(launch.arg(twiddles).arg(&self.chirp).arg(&self.filter_spectrum))
            }
            Transforms::Separate { stages, padded } => {
                let [from_im, to_re, to_im] = factors;
                let padded = View::packed(padded, lines, stages.length)?;
                self.modulate(from, &padded, &self.chirp, [from_im, 1.0, 1.0])?;
                stages.run(&padded, &padded, Direction::Forward)?;
                self.modulate(&padded, &padded, &self.filter_spectrum, [1.0; 3])?;
                stages.run(&padded, &padded, Direction::Inverse)?;
                self.modulate(&padded, to, &self.chirp, [1.0, to_re, to_im])
            }
        }
    }

    fn modulate(
        &self,
        from: &View<Complex32>,
        to: &View<Complex32>,
        table: &Buffer<Complex32>,
        factors: [f32; 3],
    ) -> Result<()> {
        let scalars = Scalars {
            from: from.addressing(),
            to: to.addressing(),
            counts: [from, to].map(|view| view.points().len as u32),
            factors,
        };
        let launch = self.kernel.launch(self.compute.grid(to.points().len, to.lines().len));
        self.compute.queue.run(launch.scalars(scalars).arg(from.buffer()).arg(to.buffer()).arg(table))
    }
}
