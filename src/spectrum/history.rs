//! A waterfall's rows apart from it, to be drawn on another after their samples have gone.

use super::row_centers::RowCenters;
use super::row_settings::SettingsLog;
use super::{Analyzer, Timeline};
use crate::dsp::sample::SampleFormat;
use crate::dsp::spans::Columns;
use crate::gpu::Result;
use crate::gpu::opencl::Buffer;

pub(super) struct Rows {
    pub columns: Columns,
    pub timeline: Timeline,
    pub cells: Buffer<f32>,
    /// By slot.
    pub centers: Vec<RowCenters>,
    pub settings: SettingsLog,
}

impl Rows {
    /// That of the latest row that starts before `sample` and has just one.
    fn center_before(&self, sample: f64) -> Option<f64> {
        let timeline = &self.timeline;
        let rows = (timeline.oldest_row..timeline.end_row).rev();
        rows.filter(|&row| timeline.sample_at(row as f64) < sample)
            .find_map(|row| self.centers[timeline.slot(row)].only())
    }
}

/// A finished copy, which another queue may read.
pub struct History {
    format: SampleFormat,
    rows: Rows,
}

impl Analyzer {
    /// Copies the waterfall on the device, and waits for that.
    pub fn history(&self) -> Result<History> {
        let waterfall = &self.pictures()?.waterfall;
        let cells = self.compute.buffer(waterfall.cells.len())?;
        for part in waterfall.cells_in_use() {
            self.compute.queue.copy(&waterfall.cells, part.clone(), &cells, part.start)?;
        }
        self.compute.queue.finish()?;
        Ok(History { format: self.signal.format, rows: Rows { cells, ..waterfall.rows() } })
    }

    /// Fills the time before the first sample from `history`, unless that is of another channel or rate.
    /// With `end`, the waterfall ends there instead, at the centre that it had then, and no samples may follow.
    pub fn recall(&mut self, history: &History, end: Option<u64>) -> Result<()> {
        let History { format, rows } = history;
        if (*format, rows.columns.bins().rate) != (self.signal.format, self.signal.rate) {
            return Ok(());
        }
        if let Some(center) = end.and_then(|end| rows.center_before(end as f64)) {
            self.move_center(center)?;
        }
        let Some(pictures) = &mut self.pictures else { return Ok(()) };
        if let Some(end) = end {
            pictures.waterfall.restart(pictures.waterfall.timing(), self.settings.framing.hop(), end as f64)?;
        }
        pictures.waterfall.inherit_rows(rows, &pictures.resampler)
    }
}
