//! Any length, as a convolution with a chirp done by power-of-two transforms.

use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::stages::Stages;
use super::{Compute, Direction, tables};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel, View};
use crate::kernel_file;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct ModulateScalars {
    from: [u32; 3],
    to: [u32; 3],
    from_points: u32,
    to_points: u32,
    factors: [f32; 3],
}

pub(super) struct Bluestein {
    compute: Compute,
    stages: Stages,
    modulate: Kernel,
    chirp: Buffer<Complex32>,
    filter_spectrum: Buffer<Complex32>,
    padded: Buffer<Complex32>,
}

impl Bluestein {
    pub(super) fn new(compute: &Compute, length: usize, most_lines: usize, stages: Stages) -> Result<Self> {
        let padded = compute.buffer(stages.length.saturating_mul(most_lines))?;
        let chirp = tables::chirp(length);
        let mut filter = vec![Complex32::ZERO; stages.length];
        for (n, value) in chirp.iter().enumerate() {
            filter[n] = value.conj();
            filter[(stages.length - n) % stages.length] = value.conj();
        }
        let filter_spectrum = compute.table(&filter)?;
        let line = View::packed(&filter_spectrum, 1, stages.length)?;
        stages.run(&line, &line, Direction::Forward)?;
        let modulate =
            compute.build(&compute.scalar_source().file(kernel_file!("fft/pointwise.cl")))?.kernel("modulate")?;
        Ok(Self { compute: compute.clone(), stages, modulate, chirp: compute.table(&chirp)?, filter_spectrum, padded })
    }

    pub(super) fn run(&self, from: &View<Complex32>, to: &View<Complex32>, direction: Direction) -> Result<()> {
        let [from_im, to_re, to_im] = direction.factors(self.chirp.len());
        let padded = View::packed(&self.padded, from.lines().len, self.stages.length)?;
        self.modulate(from, &padded, &self.chirp, [from_im, 1.0, 1.0])?;
        self.stages.run(&padded, &padded, Direction::Forward)?;
        self.modulate(&padded, &padded, &self.filter_spectrum, [1.0; 3])?;
        self.stages.run(&padded, &padded, Direction::Inverse)?;
        self.modulate(&padded, to, &self.chirp, [1.0, to_re, to_im])
    }

    fn modulate(
        &self,
        from: &View<Complex32>,
        to: &View<Complex32>,
        table: &Buffer<Complex32>,
        factors: [f32; 3],
    ) -> Result<()> {
        let scalars = ModulateScalars {
            from: from.addressing(),
            to: to.addressing(),
            from_points: from.points().len as u32,
            to_points: to.points().len as u32,
            factors,
        };
        let launch = self.modulate.launch(self.compute.grid(to.points().len, to.lines().len));
        self.compute.queue.run(launch.scalars(scalars).arg(from.buffer()).arg(to.buffer()).arg(table))
    }
}
