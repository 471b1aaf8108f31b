//! One kernel, for a GPU's short frames of any length: Bluestein's method within a tile.

use num_complex::Complex32;

use super::{BatchLimits, MethodSpec, Pass, SpectrumMethod};
use crate::dsp::fourier::{transform, widen};
use crate::fft::{Compute, Seating, Shape, Tile, chirp, chirp_filter, tile_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;

/// The tile of the padded frame.
pub(super) fn plan(spec: &MethodSpec<'_>) -> Option<Tile> {
    let target = &spec.compute.target;
    Tile::whole((2 * spec.size - 1).next_power_of_two(), Seating::ALONG, target)
        .filter(|_| target.shape == Shape::Groups)
}

pub(super) struct Chirped {
    batch_limits: BatchLimits,
    tile: Tile,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    chirp: Buffer<Complex32>,
    filter_spectrum: Buffer<Complex32>,
}

impl Chirped {
    pub fn new(spec: &MethodSpec<'_>, tile: Tile) -> Result<Self> {
        let (compute, target, chirp) = (spec.compute, &spec.compute.target, chirp(spec.size));
        let spectrum = transform(chirp_filter(&chirp, tile.length).into_iter().map(widen), tile.length);
        let spectrum: Vec<_> = spectrum.iter().map(|bin| Complex32::new(bin.re as f32, bin.im as f32)).collect();
        let source = spec.specialise(compute.tile_source(&tile).file(kernel_file!("fft/convolution_groups.cl")))?;
        // Each sample takes four to eight points through a transform, so launches take fewer.
        let (most_points, runs) = (target.points_per_launch() / 4, target.limits.compute_units * 6 * tile.lines);
        Ok(Self {
            batch_limits: spec.batch_limits(most_points, runs, 4),
            kernel: compute
                .build(&source.file(kernel_file!("spectrum/chirped_groups.cl")))?
                .kernel("analyse_chirped")?,
            twiddles: compute.table(&tile_twiddles(&tile))?,
            chirp: compute.table(&chirp)?,
            filter_spectrum: compute.table(&spectrum)?,
            tile,
        })
    }
}

impl SpectrumMethod for Chirped {
    fn batch_limits(&self) -> BatchLimits {
        self.batch_limits
    }

    fn run(&mut self, compute: &Compute, pass: &Pass<'_>) -> Result<()> {
        let grid = Grid::groups(pass.batch.runs().div_ceil(self.tile.lines), self.tile.group_size(Shape::Groups));
        let launch = pass.on_samples(&self.kernel, grid).arg(&self.twiddles);
        compute.queue.run(pass.with_results(launch.arg(&self.chirp).arg(&self.filter_spectrum)))
    }
}
