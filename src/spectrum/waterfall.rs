//! The waterfall's history: a ring of rows, each folding the same number of frames.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::{Pod, Zeroable};

use super::batch::{Batch, RowPosition};
use super::full_rows::FullRows;
use super::history::Rows;
use super::partials::Partials;
use super::resample::{InheritScalars, Resampler};
use super::row_centers::RowCenters;
use super::row_settings::{RowSettings, SettingsLog};
use super::{Detector, FrameRole};
use crate::dsp::axis::Scale;
use crate::dsp::spans::{Centers, Columns};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub frames_per_row: u64,
    /// Rows in the ring.
    pub slots: usize,
}

impl Timing {
    /// Fits `frames` into about `rows` rows, and always into the ring.
    pub fn fitting(frames: u64, rows: usize) -> Self {
        let exact = frames as f64 / rows as f64;
        // Rounding up would cost a short span up to half of its rows.
        let frames_per_row = if exact < 4.0 { exact.floor().max(1.0) } else { exact.ceil() };
        Self { frames_per_row: frames_per_row as u64, slots: 2 * rows + 2 }
    }
}

/// Which rows exist, and when they were. Row `r` is in slot `r % slots`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeline {
    pub oldest_row: u64,
    /// One past the newest row, which may still be filling.
    pub end_row: u64,
    pub slots: usize,
    pub samples_per_row: f64,
    row_zero_start: f64,
}

impl Timeline {
    pub fn rows(&self) -> u64 {
        self.end_row - self.oldest_row
    }

    /// The sample at which a row, or a place within one, starts.
    pub fn sample_at(&self, row: f64) -> f64 {
        self.row_zero_start + row * self.samples_per_row
    }

    pub fn slot(&self, row: u64) -> usize {
        (row % self.slots as u64) as usize
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct RowUpdate {
    batch: Batch,
    pitch: u32,
    runs_per_row: u32,
    columns: u32,
    first_slot: u32,
    slots: u32,
    peak_detector: u32,
    earlier_frames: f32,
}

pub(super) struct Waterfall {
    compute: Compute,
    /// Changes whenever the rows in a snapshot become stale.
    pub id: u64,
    pub columns: Columns,
    pub cells: Buffer<f32>,
    /// The centre frequency of each slot. Cells are kept as offsets from it, so a retune loses none.
    centers: Vec<RowCenters>,
    pub settings: SettingsLog,
    edges: Buffer<u32>,
    full_rows: Option<FullRows>,
    update: Kernel,
    timing: Timing,
    hop: usize,
    first_row_start: f64,
    frames: u64,
    /// The row that was written last, and the frames in it, without those that a gap skipped.
    filling: (u64, u64),
    /// Rows taken from an earlier waterfall. New rows are numbered from `slots`, so that these fit before them.
    inherited_rows: u64,
}

fn fresh_id() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    MADE.fetch_add(1, Ordering::Relaxed)
}

impl Waterfall {
    pub fn new(
        compute: &Compute,
        update: Kernel,
        columns: Columns,
        full_rows: Option<FullRows>,
        timing: Timing,
        hop: usize,
        first_row_start: f64,
    ) -> Result<Self> {
        Ok(Self {
            compute: compute.clone(),
            id: fresh_id(),
            cells: compute.buffer(timing.slots * columns.count())?,
            centers: vec![RowCenters::NONE; timing.slots],
            settings: SettingsLog::default(),
            edges: compute.table(&columns.edges)?,
            full_rows,
            columns,
            update,
            timing,
            hop,
            first_row_start,
            frames: 0,
            filling: (0, 0),
            inherited_rows: 0,
        })
    }

    /// An empty waterfall that starts where this one ends.
    pub fn continuation(&self, timing: Timing) -> Result<Self> {
        let (update, columns) = (self.update.clone(), self.columns.clone());
        Self::new(&self.compute, update, columns, self.full_rows.clone(), timing, self.hop, self.end())
    }

    /// The sample at which the next frame's hop starts.
    fn end(&self) -> f64 {
        self.first_row_start + self.frames as f64 * self.hop as f64
    }

    /// Forgets every row, and begins again at `first_row_start`.
    pub fn restart(&mut self, timing: Timing, hop: usize, first_row_start: f64) -> Result<()> {
        if timing.slots != self.timing.slots {
            self.cells = self.compute.buffer(timing.slots * self.columns.count())?;
            self.centers.resize(timing.slots, RowCenters::NONE);
        }
        (self.id, self.timing, self.hop, self.first_row_start) = (fresh_id(), timing, hop, first_row_start);
        (self.frames, self.filling, self.inherited_rows) = (0, (0, 0), 0);
        self.settings = SettingsLog::default();
        Ok(())
    }

    pub fn invalidate_snapshots(&mut self) {
        self.id = fresh_id();
    }

    /// Leaves the rows empty up to the frame that stands for the hop from `start` on.
    pub fn skip_to(&mut self, start: f64, settings: RowSettings) -> Result<()> {
        self.note_settings(settings);
        let frames_per_row = self.timing.frames_per_row;
        let frames = (((start - self.first_row_start) / self.hop as f64).round() as u64).max(self.frames);
        for cells in self.cells_of(self.frames.div_ceil(frames_per_row)..frames.div_ceil(frames_per_row)) {
            self.centers[cells.start / self.columns.count()..cells.end / self.columns.count()].fill(RowCenters::NONE);
            self.compute.queue.fill(&self.cells, cells, 0.0)?;
        }
        self.frames = frames;
        Ok(())
    }

    /// Every row that there is, oldest first.
    pub fn read(&self) -> Result<Vec<f32>> {
        let read = |cells| self.compute.queue.read(&self.cells, cells);
        Ok(self.cells_in_use().map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The rows as they stand. Their cells are shared, not copied.
    pub fn rows(&self) -> Rows {
        let (columns, centers) = (self.columns.clone(), self.centers.clone());
        Rows { columns, timeline: self.timeline(), cells: self.cells.clone(), centers, settings: self.settings.clone() }
    }

    /// The offset that brings each of `rows` to its true frequencies. See `RowCenters::shift`.
    pub fn shifts(&self, rows: Range<u64>, tolerance: f64) -> Vec<i32> {
        let timeline = self.timeline();
        rows.map(|row| self.centers[timeline.slot(row)].shift(&self.columns, tolerance)).collect()
    }

    /// The ranges of `cells` that hold rows, oldest first.
    pub fn cells_in_use(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let timeline = self.timeline();
        self.cells_of(timeline.oldest_row..timeline.end_row)
    }

    /// Where `rows` are in the ring: in two stretches if they wrap.
    fn cells_of(&self, rows: Range<u64>) -> impl Iterator<Item = Range<usize>> + use<> {
        let (slots, width) = (self.timing.slots, self.columns.count());
        let first = (rows.start % slots as u64) as usize;
        let end = first + (rows.end - rows.start).min(slots as u64) as usize;
        let parts = [first..end.min(slots), 0..end.saturating_sub(slots)];
        parts.into_iter().filter(|part| !part.is_empty()).map(move |part| part.start * width..part.end * width)
    }

    /// For input shorter than a frame: its one row stands for just those samples.
    pub fn shorten(&mut self, lead: f64, samples: usize) {
        if self.inherited_rows == 0 && self.frames == 0 {
            (self.first_row_start, self.hop, self.timing.frames_per_row) = (self.first_row_start - lead, samples, 1);
        }
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    pub fn timeline(&self) -> Timeline {
        let Timing { frames_per_row, slots } = self.timing;
        let samples_per_row = frames_per_row as f64 * self.hop as f64;
        let own_rows = self.frames.div_ceil(frames_per_row);
        Timeline {
            oldest_row: (slots as u64 - self.inherited_rows).max(own_rows),
            end_row: slots as u64 + own_rows,
            slots,
            samples_per_row,
            row_zero_start: self.first_row_start - slots as f64 * samples_per_row,
        }
    }

    pub fn row_position(&self) -> RowPosition {
        let Timing { frames_per_row, slots } = self.timing;
        let slots = self.full_rows.as_ref().map_or(slots, |whole| whole.slots.min(slots));
        RowPosition { left_in_row: frames_per_row - self.frames % frames_per_row, frames_per_row, slots }
    }

    pub fn update(
        &mut self,
        partials: &Partials,
        batch: &Batch,
        runs_per_row: usize,
        settings: RowSettings,
        role: FrameRole,
    ) -> Result<()> {
        self.note_settings(settings);
        let frame = match self.frames.checked_sub(1) {
            Some(previous) if role == (FrameRole::Last { is_mostly_repeat: true }) => previous,
            _ => {
                let first = self.frames;
                self.frames += u64::from(batch.frames);
                first
            }
        };
        let row = frame / self.timing.frames_per_row;
        let earlier_frames = self.note_rows(row, batch);
        let (cells, edges, slots) = match &self.full_rows {
            Some(whole) => (&whole.cells, &whole.edges, whole.slots),
            None => (&self.cells, &self.edges, self.timing.slots),
        };
        let (columns, rows, first_slot) = (edges.len() - 1, batch.rows as usize, (row % slots as u64) as usize);
        let scalars = RowUpdate {
            batch: *batch,
            pitch: partials.pitch() as u32,
            runs_per_row: runs_per_row as u32,
            columns: columns as u32,
            first_slot: first_slot as u32,
            slots: slots as u32,
            peak_detector: u32::from(settings.detector == Detector::Peak),
            earlier_frames: earlier_frames as f32,
        };
        let launch = self.update.launch(self.compute.grid(columns, rows));
        self.compute.queue.run(launch.scalars(scalars).arg(partials.current()).arg(edges).arg(cells))?;
        let target = self.timeline().slot(row);
        self.full_rows.as_ref().map_or(Ok(()), |whole| whole.fold(first_slot, rows, &self.cells, target))
    }

    /// Logs the settings of the rows that follow. Call it before writing any row that is not inherited.
    fn note_settings(&mut self, settings: RowSettings) {
        let timeline = self.timeline();
        self.settings.note(self.end(), settings, timeline.sample_at(timeline.oldest_row as f64));
    }

    /// Notes that `batch` goes into the rows from `first` on, and says how many frames that one held.
    fn note_rows(&mut self, first: u64, batch: &Batch) -> u64 {
        let earlier = if self.filling.0 == first { self.filling.1 } else { 0 };
        let (timeline, here) = (self.timeline(), RowCenters::at(self.columns.tuning));
        let last = first + u64::from(batch.rows) - 1;
        for row in first..=last {
            let centers = &mut self.centers[timeline.slot(row)];
            *centers = if row == first && earlier > 0 { centers.joined(here) } else { here };
        }
        let frames = match batch.rows {
            1 => earlier + u64::from(batch.frames),
            rows => (batch.frames - batch.first_row_frames - (rows - 2) * batch.row_frames).into(),
        };
        self.filling = (last, frames);
        earlier
    }

    /// Whether the rows of `old` reach to within one of the first row here.
    pub fn follows(&self, old: &Self) -> bool {
        let slack = old.timeline().samples_per_row.max(self.timeline().samples_per_row);
        old.timeline().rows() > 0 && old.end() + slack >= self.first_row_start
    }

    /// Fills the time before the first row from `old`, as far as the ring has room.
    pub fn inherit(&mut self, old: &Self, resampler: &Resampler) -> Result<()> {
        self.inherit_rows(&old.rows(), resampler)
    }

    /// Like `inherit`, from a copy of the rows.
    pub fn inherit_rows(&mut self, old: &Rows, resampler: &Resampler) -> Result<()> {
        let past = old.timeline;
        let first_age = ((past.sample_at(past.end_row as f64) - self.first_row_start) / past.samples_per_row).max(0.0);
        let ages_per_row = self.timeline().samples_per_row / past.samples_per_row;
        // Ages count the old rows back from the newest. Rounding must not bring in a neighbour.
        let age = |row: usize, nudge: f64| first_age + (row as f64 + nudge) * ages_per_row;
        let ages_of = |row| [age(row, 1e-6).floor(), age(row + 1, -1e-6).ceil().min(past.rows() as f64)];
        let room = self.timing.slots.saturating_sub(self.frames.div_ceil(self.timing.frames_per_row) as usize);
        let ages = (0..room).map(ages_of).take_while(|[first, end]| first < end);
        let ages: Vec<_> = ages.map(|pair| pair.map(|age| age as u32)).collect();
        self.inherited_rows = ages.len() as u64;
        if ages.is_empty() {
            return Ok(());
        }
        for (centers, &[first, end]) in self.centers.iter_mut().rev().zip(&ages) {
            let parts = (first..end).map(|age| old.centers[past.slot(past.end_row - 1 - u64::from(age))]);
            *centers = parts.fold(RowCenters::NONE, RowCenters::joined);
        }
        self.settings = old.settings.before(self.first_row_start).followed_by(&self.settings);
        self.invalidate_snapshots();
        let (slots, spans) = (self.timing.slots as u64, self.columns.spans_in(&old.columns));
        // Each run folds by its own detector, so that a peak stays a peak and a mean a mean.
        for (rows, RowSettings { detector, .. }) in
            self.settings.runs(&self.timeline(), slots - self.inherited_rows..slots)
        {
            let scalars = InheritScalars {
                old_columns: old.columns.count() as u32,
                old_slots: past.slots as u32,
                old_newest_slot: past.slot(past.end_row - 1) as u32,
                columns: self.columns.count() as u32,
                end_slot: rows.end as u32,
                fold: detector.fold(if self.columns.are_warped() { Scale::Log } else { Scale::Linear }) as u32,
                peak_detector: u32::from(detector == Detector::Peak),
            };
            let ages = &ages[(slots - rows.end) as usize..(slots - rows.start) as usize];
            resampler.inherit(scalars, &old.cells, &spans, ages, &self.cells)?;
        }
        Ok(())
    }
}
