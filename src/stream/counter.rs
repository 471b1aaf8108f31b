//! Kernels that go over samples as they arrive, and count those of some kind.

use std::ops::Range;

use super::decode::with_decoder;
use crate::dsp::decode::clipping_level;
use crate::dsp::sample::SampleFormat;
use crate::fft::{Compute, Shape};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel};
use crate::kernel_file;

pub(super) struct SampleCounter {
    compute: Compute,
    kernel: Kernel,
    samples_per_item: usize,
    count: Buffer<u64>,
}

impl SampleCounter {
    /// Counts float samples that are NaN, infinite or absurd, and zeroes them.
    pub fn of_bad(compute: &Compute, format: &SampleFormat) -> Result<Self> {
        let source = with_decoder(compute.scalar_source(), format)?.file(kernel_file!("stream/scrub.cl"));
        Self::new(compute, compute.build(&source)?.kernel("scrub")?, 16 / format.components())
    }

    /// Counts samples that reach full scale.
    pub fn of_clipped(compute: &Compute, format: &SampleFormat) -> Result<Self> {
        let span = if compute.target.shape == Shape::Lanes { 64 } else { 4 };
        let source = with_decoder(compute.scalar_source(), format)?
            .file(kernel_file!("stream/clipping.cl"))
            .define("SPAN", span)
            .define("CLIPPED", format!("{:e}f", clipping_level(format.encoding) * format.encoding.full_scale()));
        Self::new(compute, compute.build(&source)?.kernel("count_clipped")?, span * 16 / format.components())
    }

    fn new(compute: &Compute, kernel: Kernel, samples_per_item: usize) -> Result<Self> {
        Ok(Self { compute: compute.clone(), kernel, samples_per_item, count: compute.queue.zeros(1)? })
    }

    pub fn run(&self, buffer: &Buffer<u8>, samples: Range<usize>) -> Result<()> {
        let launch = self.kernel.launch(self.compute.grid(samples.len().div_ceil(self.samples_per_item), 1));
        self.compute
            .queue
            .run(launch.scalars([samples.start as u32, samples.len() as u32]).arg(buffer).arg(&self.count))
    }

    pub fn read(&self) -> Result<u64> {
        Ok(self.compute.queue.read_all(&self.count)?[0])
    }
}
