//! Launches of `kernels/spectrum/resample.cl`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Detector, Timeline, Trace};
use crate::dsp::axis::Scale;
use crate::dsp::fold::Fold;
use crate::dsp::spans::Span;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, DeviceKind, Kernel};
use crate::kernel_file;

/// Persistence is drawn as lines in pixels that hold fewer columns than this.
pub(super) const WIDEST_JOINED: f32 = 2.0;

impl Detector {
    /// How the bins of a spectrum or a row fold into a pixel.
    pub(super) fn fold(self, scale: Scale) -> Fold {
        match (scale, self) {
            (Scale::Linear, Self::Peak) => Fold::Highest,
            (Scale::Linear, Self::Average) => Fold::Mean,
            // A pixel holds more bins the higher it lies, and noise would brighten with their number.
            _ => Fold::SampleOrTone,
        }
    }
}

impl Trace {
    /// How its bins fold into a pixel.
    pub fn fold(self, detector: Detector, scale: Scale) -> Fold {
        match self {
            Self::Live => detector.fold(scale),
            Self::Average => Fold::MeanOrTone,
            Self::Max => Fold::Highest,
            Self::Min => Fold::Lowest,
        }
    }
}

/// Lines to fold, and how. They wrap at the end of either buffer.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    pub from: &'a Buffer<f32>,
    pub pitch: usize,
    /// The bins or columns in a line.
    pub entries: usize,
    pub first: usize,
    pub count: usize,
    /// The output line of the first.
    pub target: usize,
    /// For each line, how many entries further on its spans lie. What falls outside is blank, which is negative.
    pub shifts: Option<&'a Buffer<i32>>,
    pub fold: Fold,
    /// Whether to interpolate in decibels, which suits powers.
    pub in_decibels: bool,
    pub scale: f64,
}

impl<'a> Lines<'a> {
    /// Unpadded lines of powers, each of which goes to the line of the same number.
    pub fn of_powers(from: &'a Buffer<f32>, entries: usize, first: usize, count: usize, fold: Fold) -> Self {
        let (pitch, target) = (entries, first);
        Self { from, pitch, entries, first, count, target, shifts: None, fold, in_decibels: true, scale: 1.0 }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FoldScalars {
    from_pitch: u32,
    entries: u32,
    from_first: u32,
    from_lines: u32,
    width: u32,
    to_first: u32,
    to_lines: u32,
    fold: u32,
    in_decibels: u32,
    has_shifts: u32,
    scale: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(super) struct InheritScalars {
    pub old_columns: u32,
    pub old_slots: u32,
    pub old_newest_slot: u32,
    pub columns: u32,
    pub end_slot: u32,
    pub fold: u32,
    pub peak_detector: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct JoinScalars {
    sizes: [u32; 3],
    scale: f32,
    widest: f32,
}

#[derive(Clone)]
pub(super) struct Resampler {
    compute: Compute,
    fold_lines: Kernel,
    join_levels: Kernel,
    inherit_rows: Kernel,
    row_floors: Kernel,
    no_shifts: Buffer<i32>,
}

impl Resampler {
    pub fn new(compute: &Compute) -> Result<Self> {
        let program = compute.build(&compute.scalar_source().file(kernel_file!("spectrum/resample.cl")))?;
        Ok(Self {
            compute: compute.clone(),
            fold_lines: program.kernel("fold_lines")?,
            join_levels: program.kernel("join_levels")?,
            inherit_rows: program.kernel("inherit_rows")?,
            row_floors: program.kernel("row_floors")?,
            no_shifts: compute.table(&[0])?,
        })
    }

    /// How many lines make a launch of about `cells`. A CPU runs one kernel at a time, whatever its queue, so a whole
    /// waterfall in one launch would hold up the receivers for long enough to be heard.
    fn lines_in_launch(&self, cells: usize, line_length: usize) -> usize {
        let is_cpu = self.compute.context().device().kind == DeviceKind::Cpu;
        if is_cpu { cells.div_ceil(line_length.max(1)) } else { usize::MAX }
    }

    pub fn fold(&self, lines: Lines<'_>, spans: &Buffer<Span>, to: &Buffer<f32>) -> Result<()> {
        // Shifts are numbered from a launch's first line.
        let most = if lines.shifts.is_some() {
            usize::MAX
        } else {
            self.lines_in_launch(1 << 17, lines.entries.max(spans.len()))
        };
        (0..lines.count).step_by(most).try_for_each(|done| {
            let (first, target, count) = (lines.first + done, lines.target + done, most.min(lines.count - done));
            self.fold_at_once(Lines { first, target, count, ..lines }, spans, to)
        })
    }

    fn fold_at_once(&self, lines: Lines<'_>, spans: &Buffer<Span>, to: &Buffer<f32>) -> Result<()> {
        let width = spans.len();
        let scalars = FoldScalars {
            from_pitch: lines.pitch as u32,
            entries: lines.entries as u32,
            from_first: lines.first as u32,
            from_lines: (lines.from.len() / lines.pitch) as u32,
            width: width as u32,
            to_first: lines.target as u32,
            to_lines: (to.len() / width) as u32,
            fold: lines.fold as u32,
            in_decibels: lines.in_decibels.into(),
            has_shifts: lines.shifts.is_some().into(),
            scale: lines.scale as f32,
        };
        let launch = self.fold_lines.launch(self.compute.grid(width, lines.count)).scalars(scalars);
        self.compute.queue.run(launch.arg(lines.from).arg(spans).arg(lines.shifts.unwrap_or(&self.no_shifts)).arg(to))
    }

    /// Draws a persistence histogram's `levels` again in those pixels of `to` that hold few columns.
    pub fn join_levels(&self, levels: Lines<'_>, places: &Buffer<[f32; 2]>, to: &Buffer<f32>) -> Result<()> {
        let sizes = [levels.pitch, levels.entries, places.len()].map(|size| size as u32);
        let launch = self.join_levels.launch(self.compute.grid(places.len(), 1));
        let launch = launch.scalars(JoinScalars { sizes, scale: levels.scale as f32, widest: WIDEST_JOINED });
        self.compute.queue.run(launch.arg(levels.from).arg(places).arg(to))
    }

    /// Fills a row of `to` for each of `ages`, back from the slot before `end_slot`.
    pub fn inherit(
        &self,
        scalars: InheritScalars,
        old: &Buffer<f32>,
        spans: &[Span],
        ages: &[[u32; 2]],
        to: &Buffer<f32>,
    ) -> Result<()> {
        let most = self.lines_in_launch(1 << 14, spans.len().max(scalars.old_columns as usize));
        let (spans, mut end_slot) = (self.compute.table(spans)?, scalars.end_slot);
        for ages in ages.chunks(most) {
            let launch = self.inherit_rows.launch(self.compute.grid(spans.len(), ages.len()));
            let (launch, table) = (launch.scalars(InheritScalars { end_slot, ..scalars }), self.compute.table(ages)?);
            self.compute.queue.run(launch.arg(old).arg(&spans).arg(&table).arg(to))?;
            end_slot -= ages.len() as u32;
        }
        Ok(())
    }

    /// The power under which a fifth of `columns` lie, in each row but the newest, which may still be filling.
    pub fn row_floors(&self, cells: &Buffer<f32>, timeline: &Timeline, columns: Range<usize>) -> Result<Vec<f32>> {
        let (slots, rows) = (timeline.slots, timeline.rows().saturating_sub(1) as usize);
        if rows == 0 {
            return Ok(Vec::new());
        }
        let floors = self.compute.buffer(rows)?;
        let scalars =
            [cells.len() / slots, slots, timeline.slot(timeline.oldest_row), rows, columns.start, columns.len()];
        let launch = self.row_floors.launch(self.compute.grid(rows, 1)).scalars(scalars.map(|number| number as u32));
        self.compute.queue.run(launch.arg(cells).arg(&floors))?;
        self.compute.queue.read_all(&floors)
    }
}
