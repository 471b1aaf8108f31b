//! One kernel, for a CPU's powers of two: the lanes work inside one transform, which stays in the cache.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::fft::{Compute, Shape, pass_twiddles, real_turns, roots};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;
use crate::spectrum::partials::run_floats;

/// Both sides of the table must fill the widest vector.
const FEWEST_POINTS: usize = 16 * 16;

pub(super) fn suits(spec: &MethodSpec<'_>) -> bool {
    spec.compute.target.shape == Shape::Lanes && spec.size.is_power_of_two() && spec.points() >= FEWEST_POINTS
}

pub(super) struct Table {
    batch_limits: BatchLimits,
    kernel: Kernel,
    roots: Buffer<Complex32>,
    turns: Buffer<f32>,
    scratch: Buffer<Complex32>,
}

impl Table {
    pub fn new(spec: &MethodSpec<'_>) -> Result<Self> {
        let (compute, points, limits) = (spec.compute, spec.points(), &spec.compute.target.limits);
        let lanes = if limits.vector_floats >= 16 { 16 } else { 8 };
        let height = 1 << (points.ilog2() / 2);
        let width = points / height;
        let longest_line = width.max(height);
        // A line, the table, a run's totals, and for real input the packed spectrum with one more vector.
        let totals = (run_floats(spec.settings, spec.bins) / 2).next_multiple_of(lanes);
        let spectrum = if spec.format.complex { 0 } else { points + lanes };
        let scratch_vectors = longest_line + (points + totals + spectrum) / lanes;

        // Launches are long, as a CPU has no display watchdog and its threads are slow to wake.
        let batch_limits = spec.batch_limits(4 * compute.target.points_per_launch(), 4 * limits.compute_units, 1);
        let source = compute.vector_source(lanes).file(kernel_file!("fft/butterflies.cl"));
        let source = spec
            .specialise(source.file(kernel_file!("fft/vectors.cl")).file(kernel_file!("fft/line_lanes.cl")))?
            .file(kernel_file!("spectrum/table_lanes.cl"))
            .define("HEIGHT", height)
            .define("WIDTH", width)
            .define("LONGEST_LINE", longest_line)
            .define("SCRATCH_VECTORS", scratch_vectors);

        let by_row: Vec<_> = pass_twiddles(height, width).collect();
        let by_column =
            (0..width).step_by(lanes).flat_map(|column| by_row.chunks(width).map(move |row| &row[column..]));
        let untangling = if spec.format.complex { Vec::new() } else { real_turns(spec.size) };
        let turns = by_column.chain(untangling.chunks_exact(lanes)).flat_map(|turns| in_lanes(&turns[..lanes]));
        Ok(Self {
            batch_limits,
            kernel: compute.build(&source)?.kernel("analyse")?,
            roots: compute.table(&roots(longest_line))?,
            turns: compute.table(&turns.collect::<Vec<_>>())?,
            scratch: compute.buffer(batch_limits.workers.min(batch_limits.most_frames) * scratch_vectors * lanes)?,
        })
    }
}

/// The real parts and then the imaginary ones, as a kernel's `cplx` holds them.
fn in_lanes(values: &[Complex32]) -> impl Iterator<Item = f32> {
    values.iter().map(|z| z.re).chain(values.iter().map(|z| z.im))
}

impl SpectrumMethod for Table {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let grid = Grid::groups(pass.batch.runs().div_ceil(pass.batch.runs_per_item as usize), 1);
        let launch = pass.on_samples(&self.kernel, grid).arg(&self.roots).arg(&self.turns).arg(&self.scratch);
        compute.queue.run(pass.with_results(launch))
    }
}
