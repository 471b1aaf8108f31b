//! The transform of real input, at the cost of a complex one of half the length.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::{Compute, Direction, Fft, Layout, real_turns};
use crate::gpu::opencl::{Buffer, Kernel, View};
use crate::gpu::{Error, Result};
use crate::kernel_file;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct UntangleScalars {
    from: [u32; 3],
    to: [u32; 3],
    half_length: u32,
}

pub struct RealFft {
    compute: Compute,
    half: Fft,
    untangle: Kernel,
    turns: Buffer<Complex32>,
}

impl RealFft {
    /// Plans up to `most_lines` transforms of `length` real samples. Fails if `length` is odd, or as `Fft::new` does.
    pub fn new(compute: &Compute, length: usize, most_lines: usize) -> Result<Self> {
        if !length.is_multiple_of(2) {
            return Err(Error::OutOfBounds(format!("a real FFT needs an even length, not {length}")));
        }
        Ok(Self {
            compute: compute.clone(),
            half: Fft::new(compute, length / 2, most_lines, Layout::Rows)?,
            untangle: compute
                .build(&compute.scalar_source().file(kernel_file!("fft/pointwise.cl")))?
                .kernel("untangle_real")?,
            turns: compute.table(&real_turns(length))?,
        })
    }

    /// Transforms `pairs`, which holds the real samples two to a point and is overwritten. Fails unless `bins` has
    /// `length / 2 + 1` points for each of its lines.
    pub fn run(&self, pairs: &View<Complex32>, bins: &View<Complex32>) -> Result<()> {
        let (lines, count) = (pairs.lines().len, self.turns.len());
        if (bins.lines().len, bins.points().len) != (lines, count) {
            return Err(Error::OutOfBounds(format!("a real FFT needs room for {lines} lines of {count} bins")));
        }
        self.half.run(pairs, pairs, Direction::Forward)?;
        let scalars =
            UntangleScalars { from: pairs.addressing(), to: bins.addressing(), half_length: count as u32 - 1 };
        let launch = self.untangle.launch(self.compute.grid(count, lines)).scalars(scalars);
        self.compute.queue.run(launch.arg(pairs.buffer()).arg(bins.buffer()).arg(&self.turns))
    }
}
