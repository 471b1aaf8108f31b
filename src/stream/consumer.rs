//! What a stream gives to its consumers, and what it tells them.

use std::ops::Range;

use crate::gpu::Result;
use crate::gpu::opencl::Buffer;

/// Takes samples that are already on the device. Its kernels must run on the stream's queue, and only read the samples.
///
/// A *stretch* is a run of samples with no discontinuity. A pair of consumers is a consumer too, and pairs nest.
pub trait Consumer {
    /// The stream asks this once, when it is made.
    fn needs(&self) -> Needs;

    /// Takes the next samples of the stretch. The block may be empty.
    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()>;

    /// Ends the stretch at `end`, which is an empty block. The next stretch starts at sample `origin`.
    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()>;

    /// Ends the stretch at `end`, with no other in sight. It may be called again, and `resume_at` may still follow.
    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()>;
}

/// What a consumer reads besides each block of the stream's own channel.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The samples before a block that must still be in the buffer, as far as the stretch has them.
    /// The buffer is also long enough for this many from the start of a shorter stretch.
    pub lookback: usize,
    /// The other channels, in which bad floats must be zeroed too.
    pub other_channels: Vec<usize>,
}

/// Samples in the stream's format. No float among them is NaN, infinite or beyond 1e9.
pub struct DeviceBlock<'a> {
    pub buffer: &'a Buffer<u8>,
    /// The number in the source of the buffer's first sample.
    pub buffer_origin: i64,
    /// Where the new samples are in the buffer.
    pub samples: Range<usize>,
}

/// What separates two stretches. Frequencies are in hertz.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Discontinuity {
    /// Samples are missing, or the reader has moved to another place.
    Gap,
    /// The radio's centre or its gain has been set, so no average may go on.
    Retune { center: f64 },
    /// The sample rate has changed, and perhaps the centre.
    NewRate { rate: f64, center: f64 },
}

impl<A: Consumer, B: Consumer> Consumer for (A, B) {
    fn needs(&self) -> Needs {
        let (a, b) = (self.0.needs(), self.1.needs());
        Needs { lookback: a.lookback.max(b.lookback), other_channels: [a.other_channels, b.other_channels].concat() }
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        self.0.process(block)?;
        self.1.process(block)
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.0.resume_at(end, origin, discontinuity)?;
        self.1.resume_at(end, origin, discontinuity)
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        self.0.finish(end)?;
        self.1.finish(end)
    }
}
