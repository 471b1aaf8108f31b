//! Launches of `kernels/analyzer/resample.cl`.

use bytemuck::{Pod, Zeroable};

use super::Detector;
use crate::dsp::spans::Span;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel};
use crate::kernel_file;

#[derive(Clone, Copy)]
pub(super) enum Fold {
    Highest,
    Mean,
    Lowest,
}

pub(super) fn fold_for(detector: Detector) -> Fold {
    match detector {
        Detector::Peak => Fold::Highest,
        Detector::Average => Fold::Mean,
    }
}

/// Lines to fold, and how.
pub(super) struct Lines<'a> {
    pub from: &'a Buffer<f32>,
    pub pitch: usize,
    pub first: usize,
    pub count: usize,
    /// How many lines further on they go.
    pub shift: usize,
    pub fold: Fold,
    /// Interpolate as decibels would, as befits powers.
    pub in_decibels: bool,
    pub scale: f64,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FoldScalars {
    from_pitch: u32,
    first_line: u32,
    lines_in_ring: u32,
    line_shift: u32,
    width: u32,
    fold: u32,
    in_decibels: u32,
    scale: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct Inherit {
    pub old_columns: u32,
    pub old_slots: u32,
    pub old_newest_slot: u32,
    pub old_rows: u32,
    pub columns: u32,
    pub slots: u32,
    pub fold: u32,
    pub first_age: f32,
    pub ages_per_row: f32,
}

pub(super) struct Resampler {
    compute: Compute,
    fold_lines: Kernel,
    inherit_rows: Kernel,
}

impl Resampler {
    pub fn new(compute: &Compute) -> Result<Self> {
        let program = compute.build(&compute.scalar_source().file(kernel_file!("analyzer/resample.cl")))?;
        Ok(Self {
            compute: compute.clone(),
            fold_lines: program.kernel("fold_lines")?,
            inherit_rows: program.kernel("inherit_rows")?,
        })
    }

    /// Lines wrap as in a ring that is as long as `to`.
    pub fn fold(&self, lines: Lines<'_>, spans: &Buffer<Span>, to: &Buffer<f32>) -> Result<()> {
        let width = spans.len();
        let scalars = FoldScalars {
            from_pitch: lines.pitch as u32,
            first_line: lines.first as u32,
            lines_in_ring: (to.len() / width) as u32,
            line_shift: lines.shift as u32,
            width: width as u32,
            fold: lines.fold as u32,
            in_decibels: lines.in_decibels.into(),
            scale: lines.scale as f32,
        };
        let launch = self.fold_lines.launch(self.compute.grid(width, lines.count));
        self.compute.queue.run(launch.scalars(scalars).arg(lines.from).arg(spans).arg(to))
    }

    pub fn inherit(
        &self,
        scalars: Inherit,
        rows: usize,
        old: &Buffer<f32>,
        spans: &Buffer<Span>,
        to: &Buffer<f32>,
    ) -> Result<()> {
        let launch = self.inherit_rows.launch(self.compute.grid(spans.len(), rows));
        self.compute.queue.run(launch.scalars(scalars).arg(old).arg(spans).arg(to))
    }
}
