//! The persistence histogram: the share of spectra that met each column at each level.

use bytemuck::{Pod, Zeroable};

use super::partials::pitch_for;
use crate::dsp::level::LevelRange;
use crate::dsp::spans::{Centers, Columns};
use crate::fft::{Compute, Shape, is_rounding};
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Grid, Kernel};
use crate::kernel_file;

/// The histogram's levels. The first and the last also count everything beyond them.
pub const LEVELS: usize = 256;

/// Wider than any usual view, so that a change of range seldom restarts the histogram.
const USUAL_RANGE: LevelRange = LevelRange { low: -148.0, high: 12.0 };
/// Keeps a view clear of the two levels that count what is out of range.
const MARGIN_DB: f64 = 2.0;
/// A bin this far over those around it is seldom noise.
const TONE_DB: f64 = 15.0;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct CountScalars {
    pitch: u32,
    frames: u32,
    slice_frames: u32,
    keep: f32,
}

pub(super) struct Persistence {
    compute: Compute,
    pub range: LevelRange,
    pub histogram: Buffer<f32>,
    pub pitch: usize,
    /// Spectra in the histogram, each faded as much as its hits.
    pub weight: f64,
    levels: Buffer<u8>,
    pool: Option<LevelPooling>,
    count_levels: Kernel,
    group_counting: Option<GroupCounting>,
}

/// Reduces the levels of bins to those of columns, where a column is several bins wide.
struct LevelPooling {
    kernel: Kernel,
    scalars: [u32; 4],
    is_warped: bool,
    edges: Buffer<u32>,
    pooled: Buffer<u8>,
}

/// A GPU counts in whole numbers with atomics, and adds them to the histogram afterwards.
struct GroupCounting {
    items: usize,
    columns_per_group: usize,
    hits: Buffer<u32>,
    fade_and_add: Kernel,
}

impl Persistence {
    pub fn new(compute: &Compute, columns: &Columns, bin_pitch: usize, most_frames: usize) -> Result<Self> {
        let (target, pitch) = (&compute.target, pitch_for(columns.count()));
        let items = 1 << target.limits.work_group_size.min(256).ilog2();
        let pairs = (1 << (target.usable_local_bytes() / (4 * LEVELS)).max(1).ilog2()).min(32).min(items);
        let source = compute.source().define("COUNT_ITEMS", items).define("PAIRS", pairs);
        let program = compute.build(&source.file(kernel_file!("spectrum/persistence.cl")))?;
        let pool = || -> Result<LevelPooling> {
            Ok(LevelPooling {
                kernel: program.kernel("pool_levels")?,
                scalars: [columns.bins().count(), bin_pitch, columns.count(), pitch].map(|number| number as u32),
                is_warped: columns.are_warped(),
                edges: compute.table(&columns.edges)?,
                pooled: compute.queue.zeros(pitch * most_frames)?,
            })
        };
        let group_counting = || -> Result<GroupCounting> {
            let hits = compute.queue.zeros(LEVELS * pitch)?;
            Ok(GroupCounting {
                items,
                columns_per_group: 2 * pairs,
                hits,
                fade_and_add: program.kernel("fade_and_add")?,
            })
        };
        Ok(Self {
            compute: compute.clone(),
            range: USUAL_RANGE,
            histogram: compute.queue.zeros(LEVELS * pitch)?,
            pitch,
            weight: 0.0,
            levels: compute.queue.zeros(bin_pitch * most_frames)?,
            pool: (!columns.are_bins()).then(pool).transpose()?,
            count_levels: program.kernel("count_levels")?,
            group_counting: (target.shape == Shape::Groups).then(group_counting).transpose()?,
        })
    }

    /// The buffer in which the analysis leaves a level for each bin of each frame.
    pub fn levels(&self) -> &Buffer<u8> {
        &self.levels
    }

    pub fn level_map(&self) -> [f32; 2] {
        let levels_per_db = LEVELS as f64 / self.range.width();
        [(10.0 * 2_f64.log10() * levels_per_db) as f32, (-self.range.low * levels_per_db) as f32]
    }

    pub fn cover(&mut self, view: LevelRange) -> Result<bool> {
        let needed = LevelRange { low: view.low - MARGIN_DB, high: view.high + MARGIN_DB };
        let width = needed.width().max(USUAL_RANGE.width());
        if self.range.contains(needed) && self.range.width() < 1.25 * width {
            return Ok(false);
        }
        let spare = (width - needed.width()) / 2.0;
        self.range = LevelRange { low: needed.low - spare, high: needed.high + spare };
        self.reset().map(|()| true)
    }

    /// Copies the histogram of `old`, which must have the same columns.
    pub fn inherit(&mut self, old: &Self) -> Result<()> {
        (self.range, self.weight) = (old.range, old.weight);
        self.compute.queue.copy(&old.histogram, 0..old.histogram.len(), &self.histogram, 0)
    }

    /// Whether each of the first `columns` has counted every spectrum once.
    pub fn counts_every_spectrum(&self, columns: usize) -> Result<bool> {
        let cells = self.compute.queue.read_all(&self.histogram)?;
        let total = |column: usize| cells[column..].iter().step_by(self.pitch).copied().map(f64::from).sum::<f64>();
        Ok(is_rounding((0..columns).map(|column| total(column) - self.weight), self.weight.powi(2)))
    }

    pub fn reset(&mut self) -> Result<()> {
        self.weight = 0.0;
        self.compute.queue.clear(&self.histogram)
    }

    /// Fades the histogram by `keep`, and adds the levels of the last launch.
    pub fn count(&mut self, frames: u32, keep: f32) -> Result<()> {
        self.weight = self.weight * f64::from(keep) + f64::from(frames);
        let (compute, queue) = (&self.compute, &self.compute.queue);
        let mut levels = &self.levels;
        if let Some(pool) = &self.pool {
            let [bins, bin_pitch, columns, pitch] = pool.scalars;
            let tone_levels = if pool.is_warped { (TONE_DB * LEVELS as f64 / self.range.width()) as u32 } else { 0 };
            let scalars = [bins, bin_pitch, columns, pitch, tone_levels];
            let launch = pool.kernel.launch(compute.grid(self.pitch, frames as usize)).scalars(scalars);
            queue.run(launch.arg(levels).arg(&pool.edges).arg(&pool.pooled))?;
            levels = &pool.pooled;
        }
        let mut scalars = CountScalars { pitch: self.pitch as u32, frames, slice_frames: u16::MAX.into(), keep };
        let Some(counting) = &self.group_counting else {
            return queue.run(
                self.count_levels
                    .launch(Grid::groups(self.pitch / 16, 1))
                    .scalars(scalars)
                    .arg(levels)
                    .arg(&self.histogram),
            );
        };
        let strips = self.pitch.div_ceil(counting.columns_per_group);
        let wanted_slices = (6 * compute.target.limits.compute_units / strips).max(1);
        scalars.slice_frames = frames.div_ceil(wanted_slices as u32).clamp(256, u16::MAX.into());
        let grid = Grid::covering(
            [strips * counting.items, frames.div_ceil(scalars.slice_frames) as usize],
            [counting.items, 1],
        );
        queue.run(self.count_levels.launch(grid).scalars(scalars).arg(levels).arg(&counting.hits))?;
        let fade = counting.fade_and_add.launch(compute.grid(self.histogram.len(), 1));
        queue.run(fade.scalars(scalars).arg(&counting.hits).arg(&self.histogram))
    }
}
