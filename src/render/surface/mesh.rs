//! Which cells of the waterfall each point of the surface stands for, and the kernels that write its vertices.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::BOX;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::interop::{Acquired, AcquiredVertices, Frame};
use crate::gpu::opencl::{Arg, Buffer, Image, Kernel, Launch};
use crate::kernel_file;
use crate::render::{Look, RowWindow};
use crate::spectrum::Legend;

/// The most points along frequency and along time, and the pixels that are drawn across each one that is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detail {
    pub points: [usize; 2],
    pub oversampling: usize,
}

impl Detail {
    /// For a window that a processor draws.
    pub const COARSE: Self = Self { points: [240, 80], oversampling: 1 };
    pub const FINE: Self = Self { points: [2048, 1024], oversampling: 1 };
    /// For a figure.
    pub const FINEST: Self = Self { oversampling: 2, ..Self::FINE };
}

/// A grid of points over the waterfall's cells. Each takes the highest of its own.
#[derive(Clone, Copy, Debug)]
pub struct Mesh {
    /// The points along frequency and along time.
    pub size: [usize; 2],
    /// It has a pixel for each row of points.
    pub window: RowWindow,
    /// What the heights were made for.
    pub look: Look,
    /// The waterfall's columns.
    pub(super) width: usize,
}

impl Mesh {
    pub(super) fn new(legend: &Legend, width: usize, look: &Look, detail: Detail) -> Self {
        let timeline = legend.timeline;
        let rows = look.span.map_or(timeline.rows() as f64, |span| span / timeline.samples_per_row);
        let size = [width.min(detail.points[0]), (rows.round() as usize).clamp(2, detail.points[1])];
        Self { size, window: RowWindow::new(timeline, look.span, look.top, size[1]), look: *look, width }
    }

    /// Whether a surface for `look` would have the same vertices.
    pub fn suits(&self, look: &Look) -> bool {
        self.look == Look { style: self.look.style, ..*look }
    }

    /// From the oldest edge to the newest.
    pub fn samples(&self) -> Range<f64> {
        self.window.sample_at(self.size[1] as f64)..self.window.sample_at(0.0)
    }

    /// Every point folds as many, or noise would show stripes.
    fn columns_folded(&self) -> usize {
        self.width.div_ceil(self.size[0])
    }

    pub(super) fn columns_of(&self, point: usize) -> Range<usize> {
        let left = point * self.width / self.size[0];
        left..(left + self.columns_folded()).min(self.width)
    }

    /// With the ring that closes the sides.
    pub(super) fn vertices(&self) -> [usize; 2] {
        self.size.map(|points| points + 2)
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct MeshScalars {
    size: [u32; 2],
    width: u32,
    slots: u32,
    newest_slot: u32,
    columns_folded: u32,
    height_per_doubling: f32,
    extent: [f32; 3],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct MeshRow {
    first: u32,
    count: u32,
    offset: f32,
}

/// All that the kernels need to write one surface, on the device.
pub(in crate::render) struct Shaping {
    scalars: MeshScalars,
    rows: Buffer<MeshRow>,
    lifts: Buffer<f32>,
    pub(super) heights: Buffer<f32>,
}

impl Shaping {
    /// `bandwidth_at` gives the noise bandwidth of the row of an age. `heights` is the last surface's, to use again.
    pub(super) fn new(
        compute: &Compute,
        mesh: &Mesh,
        legend: &Legend,
        bandwidth_at: impl Fn(u64) -> f64,
        heights: Option<Buffer<f32>>,
    ) -> Result<Self> {
        let (Look { range, levels, .. }, timeline) = (mesh.look, legend.timeline);
        let row = |row: usize| {
            let ages = mesh.window.ages(row);
            let offset = (levels.offset(bandwidth_at(ages.start)) - range.low) / range.width();
            let count = ages.end.saturating_sub(ages.start) as u32;
            MeshRow { first: ages.start.min(ages.end) as u32, count, offset: offset as f32 }
        };
        let lift = |column: usize| {
            let frequency = legend.axis.frequency_at((column as f64 + 0.5) / mesh.width as f64);
            levels.weighting.gain(frequency).log2().max(-100.0) as f32
        };
        let count = mesh.size[0] * mesh.size[1];
        Ok(Self {
            scalars: MeshScalars {
                size: mesh.size.map(|points| points as u32),
                width: mesh.width as u32,
                slots: timeline.slots as u32,
                newest_slot: timeline.slot(timeline.end_row - 1) as u32,
                columns_folded: mesh.columns_folded() as u32,
                height_per_doubling: (10.0 * 2_f64.log10() / range.width()) as f32,
                extent: BOX,
            },
            rows: compute.table(&(0..mesh.size[1]).map(row).collect::<Vec<_>>())?,
            lifts: compute.table(&(0..mesh.width).map(lift).collect::<Vec<_>>())?,
            heights: heights.filter(|old| old.len() == count).map_or_else(|| compute.buffer(count), Ok)?,
        })
    }
}

pub(in crate::render) struct SurfaceKernels {
    compute: Compute,
    heights: Kernel,
    vertices: Kernel,
}

impl SurfaceKernels {
    pub fn new(compute: &Compute) -> Result<Self> {
        let program = compute.build(&compute.scalar_source().file(kernel_file!("surface.cl")))?;
        let (heights, vertices) = (program.kernel("surface_heights")?, program.kernel("surface_vertices")?);
        Ok(Self { compute: compute.clone(), heights, vertices })
    }

    /// Launches each kernel once, as some drivers compile only then.
    pub fn warm_up(&self, waterfall: &Image) -> Result<()> {
        let (queue, scalars) = (&self.compute.queue, MeshScalars { size: [1, 1], ..Zeroable::zeroed() });
        let shaping = Shaping { scalars, rows: queue.zeros(1)?, lifts: queue.zeros(1)?, heights: queue.zeros(1)? };
        queue.run(self.heights(&shaping, waterfall))?;
        queue.run(self.vertices(&shaping, &queue.zeros::<[f32; 4]>(9)?))
    }

    fn heights<'a>(&self, shaping: &Shaping, waterfall: &impl Arg<'a>) -> Launch<'a> {
        let [columns, rows] = shaping.scalars.size.map(|points| points as usize);
        let launch = self.heights.launch(self.compute.grid(columns, rows)).scalars(shaping.scalars);
        launch.arg(waterfall).arg(&shaping.rows).arg(&shaping.lifts).arg(&shaping.heights)
    }

    fn vertices<'a>(&self, shaping: &Shaping, target: &impl Arg<'a>) -> Launch<'a> {
        let [columns, rows] = shaping.scalars.size.map(|points| points as usize + 2);
        let launch = self.vertices.launch(self.compute.grid(columns, rows)).scalars(shaping.scalars);
        launch.arg(&shaping.heights).arg(target)
    }

    pub fn paint<'a>(
        &self,
        frame: &Frame<'a>,
        shaping: &Shaping,
        waterfall: &Acquired<'a>,
        target: &AcquiredVertices<'a>,
    ) -> Result<()> {
        frame.run(self.heights(shaping, waterfall))?;
        frame.run(self.vertices(shaping, target))
    }
}
