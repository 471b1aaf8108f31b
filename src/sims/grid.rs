//! A program whose kernels run one work-item for each cell. Their shared code is in `kernels/sims/grid.cl`.

use std::collections::BTreeMap;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::Stroke;
use crate::fft::{Compute, Direction, Fft2d};
use crate::gpu::opencl::{Buffer, Kernel, Launch, ProgramSource, View};
use crate::kernel_file;

pub(super) struct GridProgram {
    pub compute: Compute,
    pub size: [usize; 2],
    kernels: BTreeMap<String, Kernel>,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct StrokeScalars {
    from: [f32; 2],
    to: [f32; 2],
    radius: f32,
    tool: i32,
}

impl Stroke {
    pub(super) fn scalars(&self, radius: f32) -> StrokeScalars {
        StrokeScalars { from: self.from, to: self.to, radius, tool: if self.secondary { -1 } else { self.tool as i32 } }
    }
}

impl GridProgram {
    pub fn new(compute: &Compute, size: [usize; 2], file: (&str, &str)) -> Result<Self> {
        let source = ProgramSource::default()
            .file(kernel_file!("sims/complex.cl"))
            .file(kernel_file!("sims/grid.cl"))
            .file(file);
        let program = compute.build(
            &source.define("WIDTH", size[0]).define("HEIGHT", size[1]).define("GROUP_WIDTH", compute.group_width()),
        )?;
        Ok(Self { compute: compute.clone(), size, kernels: program.kernels()? })
    }

    /// Allocates one zeroed value for each cell.
    pub fn plane<T: Pod>(&self) -> Result<Buffer<T>> {
        Ok(self.compute.queue.zeros(self.size[0] * self.size[1])?)
    }

    /// Runs a kernel on every cell, with the arguments that `with` gives it.
    pub fn run(&self, kernel: &str, with: impl FnOnce(Launch<'static>) -> Launch<'static>) -> Result<()> {
        self.run_on(self.size, kernel, with)
    }

    pub fn run_on(
        &self,
        [width, height]: [usize; 2],
        kernel: &str,
        with: impl FnOnce(Launch<'static>) -> Launch<'static>,
    ) -> Result<()> {
        Ok(self.compute.queue.run(with(self.kernels[kernel].launch(self.compute.grid(width, height))))?)
    }

    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        Ok(self.compute.queue.copy(from, 0..from.len(), to, 0)?)
    }
}

/// The 2-D FFT of whole planes.
pub(super) struct PlaneFft {
    fft: Fft2d,
    size: [usize; 2],
}

impl PlaneFft {
    pub fn new(compute: &Compute, size: [usize; 2]) -> Result<Self> {
        Ok(Self { fft: Fft2d::new(compute, size)?, size })
    }

    /// `from` and `to` may be the same.
    pub fn run(&self, from: &Buffer<Complex32>, to: &Buffer<Complex32>, direction: Direction) -> Result<()> {
        let [width, height] = self.size;
        Ok(self.fft.run(&View::packed(from, height, width)?, &View::packed(to, height, width)?, direction)?)
    }
}
