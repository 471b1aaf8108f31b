//! Every spectrum against a mask, on the device. Only the hits come back.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::partials::pitch_for;
use crate::dsp::axis::Bins;
use crate::dsp::bursts::BurstTracker;
use crate::dsp::mask::Mask;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel};
use crate::kernel_file;

/// As in the kernel.
const PIECE: usize = 64;
const ROOM: usize = 1 << 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Hit {
    frame: u32,
    first_bin: u32,
    end_bin: u32,
    peak: f32,
}

/// The frames of one launch, in the source's own sample numbers.
pub(super) struct Frames {
    pub first_sample: u64,
    pub hop: u64,
    pub length: u64,
    pub count: usize,
}

pub struct Trigger {
    compute: Compute,
    kernel: Kernel,
    mask: Mask,
    bins: Bins,
    thresholds: Buffer<f32>,
    hits: Buffer<Hit>,
    count: Buffer<u32>,
    pub bursts: BurstTracker,
}

impl Trigger {
    /// It starts with a mask that nothing exceeds.
    pub(super) fn new(compute: &Compute, bins: Bins) -> Result<Self> {
        let mut trigger = Self {
            compute: compute.clone(),
            kernel: compute
                .build(&compute.scalar_source().file(kernel_file!("analyzer/trigger.cl")))?
                .kernel("find_hits")?,
            mask: Mask::default(),
            bins,
            thresholds: compute.buffer(pitch_for(bins.count()))?,
            hits: compute.buffer(ROOM)?,
            count: compute.queue.zeros(1)?,
            bursts: BurstTracker::new(bins.count()),
        };
        trigger.set_mask(&Mask::default()).map(|()| trigger)
    }

    pub fn set_mask(&mut self, mask: &Mask) -> Result<()> {
        self.mask = mask.clone();
        self.retune(self.bins)
    }

    pub(super) fn retune(&mut self, bins: Bins) -> Result<()> {
        self.bins = bins;
        let mut thresholds: Vec<_> = self.mask.thresholds(&bins).collect();
        thresholds.resize(self.thresholds.len(), f32::INFINITY);
        self.compute.queue.write(&self.thresholds, 0, &thresholds)
    }

    pub(super) fn search(&mut self, powers: &Buffer<f32>, frames: &Frames) -> Result<()> {
        let pieces = frames.count * self.thresholds.len().div_ceil(PIECE);
        if !self.search_pieces(powers, frames, 0..pieces)? {
            // So few cannot overflow, as at most every other bin starts a hit.
            let safe = ROOM / (PIECE / 2);
            for first in (0..pieces).step_by(safe) {
                self.search_pieces(powers, frames, first..pieces.min(first + safe))?;
            }
        }
        // The extra frame at the end may start just after the last whole one.
        self.bursts.advance(frames.first_sample + (frames.count as u64 - 1) * frames.hop);
        Ok(())
    }

    /// Says whether there was room for the hits. If not, none of them has been taken.
    fn search_pieces(&mut self, powers: &Buffer<f32>, frames: &Frames, pieces: Range<usize>) -> Result<bool> {
        let (queue, pitch) = (&self.compute.queue, self.thresholds.len());
        let scalars = [pitch, pitch.div_ceil(PIECE), pieces.start, pieces.len(), ROOM].map(|number| number as u32);
        let launch = self.kernel.launch(self.compute.grid(pieces.len(), 1)).scalars(scalars);
        queue.run(launch.arg(powers).arg(&self.thresholds).arg(&self.hits).arg(&self.count))?;
        let count = queue.read_all(&self.count)?[0] as usize;
        if count > 0 {
            queue.clear(&self.count)?;
        }
        if (1..=ROOM).contains(&count) {
            let mut hits = queue.read(&self.hits, 0..count)?;
            hits.sort_unstable_by_key(|hit| (hit.frame, hit.first_bin));
            for hit in hits {
                let start = frames.first_sample + u64::from(hit.frame) * frames.hop;
                self.bursts.add(
                    &self.bins,
                    start..start + frames.length,
                    hit.first_bin as usize..hit.end_bin as usize,
                    hit.peak,
                );
            }
        }
        Ok(count <= ROOM)
    }
}
