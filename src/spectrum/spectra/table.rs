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
/// From here on, a frame overflows the megabyte or so of cache that a core has to itself.
const LONG_FRAME_POINTS: usize = 1 << 18;

pub(super) fn suits(spec: &MethodSpec<'_>) -> bool {
    spec.compute.target.shape == Shape::Lanes && spec.size.is_power_of_two() && spec.points() >= FEWEST_POINTS
}

pub(super) struct Table {
    batch_limits: BatchLimits,
    kernel: Kernel,
    /// The samples in a row of the table, and in one vector of it.
    row_samples: usize,
    vector_samples: usize,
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
        let (longest_line, is_long) = (width.max(height), points >= LONG_FRAME_POINTS);
        let band_pitch = width + 1;
        // A line, the table, a run's totals, and for real input the packed spectrum with one more vector.
        let totals = (run_floats(spec.settings, spec.bins) / 2).next_multiple_of(lanes);
        let spectrum = if spec.format.complex { 0 } else { points + lanes };
        let scratch_vectors = longest_line + height / lanes * band_pitch + (totals + spectrum) / lanes;

        // Launches are long, as a CPU has no display watchdog and its threads are slow to wake.
        let mut batch_limits = spec.batch_limits(4 * compute.target.points_per_launch(), 4 * limits.compute_units, 1);
        if is_long {
            // Each worker has scratch of its own, which must first be brought to the cache.
            batch_limits.workers = limits.compute_units;
        }
        let source = compute.vector_source(lanes).file(kernel_file!("fft/butterflies.cl"));
        let source = spec
            .specialise(source.file(kernel_file!("fft/vectors.cl")).file(kernel_file!("fft/line_lanes.cl")))?
            .file(kernel_file!("spectrum/table_lanes.cl"))
            .define("HEIGHT", height)
            .define("WIDTH", width)
            .define("BAND_PITCH", band_pitch)
            .flag("LONG_FRAME", is_long)
            .define("LONGEST_LINE", longest_line)
            .define("SCRATCH_VECTORS", scratch_vectors);

        let by_row: Vec<_> = pass_twiddles(height, width).collect();
        let vectors = by_column(&by_row, width, lanes);
        let mut turns: Vec<_> = if is_long {
            let of_lanes: Vec<_> = vectors.clone().take(height).flat_map(in_lanes).collect();
            of_lanes.into_iter().chain(vectors.flat_map(|vector| [vector[0].re, vector[0].im])).collect()
        } else {
            vectors.flat_map(in_lanes).collect()
        };
        if !spec.format.complex {
            turns.extend(real_turns(spec.size).chunks_exact(lanes).flat_map(in_lanes));
        }
        Ok(Self {
            batch_limits,
            kernel: compute.build(&source)?.kernel("analyse")?,
            row_samples: spec.size / height,
            vector_samples: spec.size / points * lanes,
            roots: compute.table(&roots(longest_line))?,
            turns: compute.table(&turns)?,
            scratch: compute.buffer(batch_limits.workers.min(batch_limits.most_frames) * scratch_vectors * lanes)?,
        })
    }
}

/// The pieces of `piece` values that make up rows of `width`, down each column of pieces in turn.
fn by_column<T>(rows: &[T], width: usize, piece: usize) -> impl Iterator<Item = &[T]> + Clone {
    (0..width).step_by(piece).flat_map(move |column| rows.chunks(width).map(move |row| &row[column..][..piece]))
}

/// The real parts and then the imaginary ones, as a kernel's `cplx` holds them.
fn in_lanes(values: &[Complex32]) -> impl Iterator<Item = f32> {
    values.iter().map(|z| z.re).chain(values.iter().map(|z| z.im))
}

impl SpectrumMethod for Table {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn arrange_window(&self, weights: Vec<f32>) -> Vec<f32> {
        by_column(&weights, self.row_samples, self.vector_samples).flatten().copied().collect()
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let grid = Grid::groups(pass.batch.runs().div_ceil(pass.batch.runs_per_item as usize), 1);
        let launch = pass.on_samples(&self.kernel, grid).arg(&self.roots).arg(&self.turns).arg(&self.scratch);
        compute.queue.run(pass.with_results(launch))
    }
}
