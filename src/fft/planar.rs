//! The two-dimensional transform: along the rows, then down the columns.

use num_complex::Complex32;

use super::{Compute, Direction, Fft, Layout};
use crate::gpu::Result;
use crate::gpu::opencl::View;

pub struct Fft2d {
    rows: Fft,
    columns: Fft,
}

impl Fft2d {
    pub fn new(compute: &Compute, [width, height]: [usize; 2]) -> Result<Self> {
        Ok(Self {
            rows: Fft::new(compute, width, height, Layout::Rows)?,
            columns: Fft::new(compute, height, width, Layout::Columns)?,
        })
    }

    /// Transforms `from` into `to`, whose lines are the rows. They must be the same view or have no element in common.
    pub fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        self.rows.run(from, to, direction)?;
        let columns = to.transposed();
        self.columns.run(&columns, &columns, direction)
    }
}
