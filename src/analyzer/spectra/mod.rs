//! Samples to partial results: one fused kernel where a frame fits local memory, else several.

use num_complex::Complex32;

use super::batch::{Appetite, Batch};
use super::decode::with_decoder;
use super::partials::{pitch_for, with_batch};
use super::{Settings, Signal};
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::{Window, noise_bandwidth};
use crate::fft::{Compute, Direction, Fft, Layout, RealFft, Shape, Tile, real_turns, tile_twiddles};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel, ProgramSource, View};
use crate::kernel_file;

/// Bounds the partial results of a launch whose rows are single frames.
const MOST_ROW_BINS: usize = 1 << 23;
const MOST_KEPT_POWERS: usize = 1 << 24;

pub(super) struct Spectra {
    compute: Compute,
    format: SampleFormat,
    appetite: Appetite,
    method: Method,
    window: WindowTable,
    frame_means: Option<(Kernel, usize)>,
    means: Buffer<Complex32>,
    powers: Buffer<f32>,
    no_levels: Buffer<u8>,
}

enum Method {
    Fused(Fused),
    Staged(Box<Staged>),
}

impl Spectra {
    pub fn new(compute: &Compute, signal: &Signal, settings: &Settings, block_samples: usize) -> Result<Self> {
        let (format, framing, target) = (signal.format, settings.framing, &compute.target);
        let size = framing.fft_size;
        let bins = signal.bins(size).count();
        let packs = !format.complex && size.is_multiple_of(2);
        let points = if packs { size / 2 } else { size };
        let tile = Tile::whole(points, target).filter(|_| format.complex || packs);

        let units = target.limits.compute_units;
        let most_points = match tile {
            Some(_) => target.points_per_launch(),
            // These spectra do pass through global memory, so fewer go at once.
            None => target.points_per_launch() / 8,
        };
        let (runs, shortest_run) = match (&tile, target.shape) {
            (Some(tile), Shape::Groups) => (units * 6 * tile.lines, 4),
            (Some(_), Shape::Lanes) => ((4 * units).max(16384 / size), 16),
            (None, Shape::Groups) => ((units * 2048).div_ceil(bins), 1),
            (None, Shape::Lanes) => (16384_usize.div_ceil(bins), 1),
        };
        let most_kept = if settings.keep_powers { MOST_KEPT_POWERS / pitch_for(bins) } else { usize::MAX };
        let most_frames = (most_points / size).min(most_kept).clamp(1, block_samples / framing.hop() + 1);
        let appetite =
            Appetite { most_frames, most_rows: MOST_ROW_BINS.div_ceil(bins), runs, shortest_run, workers: 4 * units };

        let specialise = |source: ProgramSource| -> Result<ProgramSource> {
            Ok(with_batch(with_decoder(source, &format)?, settings)
                .define("PITCH", pitch_for(bins))
                .flag("KEEP_POWERS", settings.keep_powers)
                .flag("REMOVE_DC", framing.remove_dc)
                .flag("PERSISTENCE", settings.picture.is_some_and(|picture| picture.persistence)))
        };
        let method = match tile {
            Some(tile) => Method::Fused(Fused::new(compute, specialise(compute.tile_source(&tile))?, tile)?),
            None => Method::Staged(Box::new(Staged::new(
                compute,
                specialise(compute.source())?,
                [size, points, bins],
                most_frames,
            )?)),
        };
        Ok(Self {
            compute: compute.clone(),
            format,
            appetite,
            method,
            window: WindowTable::new(compute, &format, framing.window, size, size)?,
            frame_means: framing.remove_dc.then(|| means_kernel(compute, &format)).transpose()?,
            means: compute.buffer(if framing.remove_dc { most_frames } else { 0 })?,
            powers: compute.queue.zeros(if settings.keep_powers { most_frames * pitch_for(bins) } else { 0 })?,
            no_levels: compute.buffer(0)?,
        })
    }

    pub fn appetite(&self) -> Appetite {
        self.appetite
    }

    pub fn most_frames(&self) -> usize {
        self.appetite.most_frames
    }

    /// With `keep_powers`, the last run's powers as `[frame][pitch]`. A line's padding is arbitrary.
    pub fn powers(&self) -> &Buffer<f32> {
        &self.powers
    }

    /// In cycles a sample.
    pub fn noise_bandwidth(&self) -> f64 {
        self.window.noise_bandwidth
    }

    /// For input shorter than a frame: windows only its first `length` samples, and pads the rest.
    pub fn shorten_window(&mut self, window: Window, length: usize) -> Result<()> {
        self.window = WindowTable::new(&self.compute, &self.format, window, length, self.window.values.len())?;
        Ok(())
    }

    pub fn run(
        &self,
        batch: &Batch,
        samples: &Buffer<u8>,
        partials: &Buffer<f32>,
        levels: Option<&Buffer<u8>>,
    ) -> Result<()> {
        let (compute, queue) = (&self.compute, &self.compute.queue);
        let (frames, levels) = (batch.frames as usize, levels.unwrap_or(&self.no_levels));
        if let Some((kernel, items)) = &self.frame_means {
            let scalars = [batch.first_sample, batch.hop, self.window.length as u32];
            queue.run(kernel.launch(Grid::groups(frames, *items)).scalars(scalars).arg(samples).arg(&self.means))?;
        }
        let on_samples = |kernel: &Kernel, grid| {
            kernel.launch(grid).scalars(*batch).arg(samples).arg(&self.window.values).arg(&self.means)
        };
        match &self.method {
            Method::Fused(Fused { tile, kernel, twiddles, turns }) => {
                let shape = compute.target.shape;
                let runs_per_group = if shape == Shape::Lanes { batch.runs_per_item as usize } else { tile.lines };
                let grid = Grid::groups(batch.runs().div_ceil(runs_per_group), tile.group_size(shape));
                queue.run(on_samples(kernel, grid).arg(twiddles).arg(turns).arg(partials).arg(levels).arg(&self.powers))
            }
            Method::Staged(staged) => {
                queue.run(
                    on_samples(&staged.window_frames, compute.grid(staged.point_count, frames)).arg(&staged.points),
                )?;
                let spectra = staged.transform(frames)?;
                let detect = staged.detect.launch(compute.lane_grid(staged.bins, batch.runs()));
                queue.run(detect.scalars(*batch).arg(spectra).arg(partials).arg(levels).arg(&self.powers))
            }
        }
    }
}

struct Fused {
    tile: Tile,
    kernel: Kernel,
    twiddles: Buffer<Complex32>,
    turns: Buffer<Complex32>,
}

impl Fused {
    fn new(compute: &Compute, source: ProgramSource, tile: Tile) -> Result<Self> {
        let file = match compute.target.shape {
            Shape::Groups => kernel_file!("analyzer/fused_groups.cl"),
            Shape::Lanes => kernel_file!("analyzer/fused_lanes.cl"),
        };
        Ok(Self {
            kernel: compute.build(&source.file(file))?.kernel("analyse")?,
            twiddles: compute.table(&tile_twiddles(&tile))?,
            turns: compute.table(&real_turns(2 * tile.length))?,
            tile,
        })
    }
}

struct Staged {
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

impl Staged {
    fn new(
        compute: &Compute,
        source: ProgramSource,
        [size, point_count, bins]: [usize; 3],
        most_frames: usize,
    ) -> Result<Self> {
        let source = source.define("FFT_SIZE", size).define("POINT_COUNT", point_count).define("BINS", bins);
        let program = compute.build(&source.file(kernel_file!("analyzer/staged.cl")))?;
        let transform = if point_count < size {
            Transform::Real(RealFft::new(compute, size, most_frames)?, compute.buffer(bins * most_frames)?)
        } else {
            Transform::InPlace(Fft::new(compute, size, most_frames, Layout::Rows)?)
        };
        Ok(Self {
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

/// The window, scaled so that a full-scale tone comes out with a power of 1.
struct WindowTable {
    values: Buffer<f32>,
    length: usize,
    noise_bandwidth: f64,
}

impl WindowTable {
    fn new(compute: &Compute, format: &SampleFormat, window: Window, length: usize, padded: usize) -> Result<Self> {
        let exact = window.values(length);
        // A real sine puts half of its amplitude at the negative frequency, which is not shown.
        let sides = if format.complex { 1.0 } else { 2.0 };
        let scale = sides / (exact.iter().sum::<f64>() * format.encoding.full_scale());
        let mut values: Vec<_> = exact.iter().map(|value| (value * scale) as f32).collect();
        values.resize(padded, 0.0);
        Ok(Self { values: compute.table(&values)?, length, noise_bandwidth: noise_bandwidth(&exact) })
    }
}

/// The kernel, and its work-items for each frame.
fn means_kernel(compute: &Compute, format: &SampleFormat) -> Result<(Kernel, usize)> {
    let items = match compute.target.shape {
        Shape::Groups => 1 << compute.target.limits.work_group_size.min(64).ilog2(),
        Shape::Lanes => 1,
    };
    let source = with_decoder(compute.scalar_source(), format)?.define("MEAN_ITEMS", items);
    Ok((compute.build(&source.file(kernel_file!("analyzer/means.cl")))?.kernel("frame_means")?, items))
}
