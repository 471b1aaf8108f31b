//! Any size at all: a kernel to window, the plain FFT, and a kernel to detect.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::fft::{Compute, Direction, Fft, Layout, RealFft, Shape};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel, View};
use crate::kernel_file;

pub(super) struct StagedSpectra {
    batch_limits: BatchLimits,
    window_frames: Kernel,
    detect: Kernel,
    point_count: usize,
    bins: usize,
    points: Buffer<Complex32>,
    transform: Transform,
}

enum Transform {
    InPlace(Fft),
    Real(RealFft, Buffer<Complex32>),
}

impl StagedSpectra {
    pub fn new(spec: &MethodSpec<'_>) -> Result<Self> {
        let (&MethodSpec { compute, size, bins, .. }, point_count) = (spec, spec.points());
        let busy_bins = match compute.target.shape {
            Shape::Groups => compute.target.limits.compute_units * 2048,
            Shape::Lanes => 16384,
        };
        // These spectra pass through global memory several times, so fewer go at once.
        let batch_limits = spec.batch_limits(compute.target.points_per_launch() / 8, busy_bins.div_ceil(bins), 1);
        let most_frames = batch_limits.most_frames;
        let source = spec.specialise(compute.source())?.define("POINT_COUNT", point_count);
        let program = compute.build(&source.file(kernel_file!("spectrum/staged.cl")))?;
        let transform = if point_count < size {
            Transform::Real(RealFft::new(compute, size, most_frames)?, compute.buffer(bins * most_frames)?)
        } else {
            Transform::InPlace(Fft::new(compute, size, most_frames, Layout::Rows)?)
        };
        Ok(Self {
            batch_limits,
            window_frames: program.kernel("window_frames")?,
            detect: program.kernel("detect")?,
            point_count,
            bins,
            points: compute.buffer(point_count * most_frames)?,
            transform,
        })
    }

    /// Returns the buffer that holds the spectra.
    fn transform(&self, frames: usize) -> Result<&Buffer<Complex32>> {
        let points = View::packed(&self.points, frames, self.point_count)?;
        match &self.transform {
            Transform::InPlace(fft) => fft.run(&points, &points, Direction::Forward).map(|()| &self.points),
            Transform::Real(fft, spectra) => {
                fft.run(&points, &View::packed(spectra, frames, self.bins)?).map(|()| spectra)
            }
        }
    }
}

impl SpectrumMethod for StagedSpectra {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let frames = pass.batch.frames as usize;
        let window = pass.on_samples(&self.window_frames, compute.grid(self.point_count, frames));
        compute.queue.run(window.arg(&self.points))?;
        let spectra = self.transform(frames)?;
        let detect = self.detect.launch(compute.lane_grid(self.bins, pass.batch.runs()));
        compute.queue.run(pass.with_results(detect.scalars(*pass.batch).arg(spectra)))
    }
}
