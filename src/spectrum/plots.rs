//! The state that an analyser keeps only for a picture: the axis, the waterfall and the persistence histogram.

use super::PictureSettings;
use super::full_rows::FullRows;
use super::partials::Partials;
use super::persistence::Persistence;
use super::resample::Resampler;
use super::waterfall::Waterfall;
use super::zoom::FrameGrid;
use crate::dsp::axis::{FrequencyAxis, Scale};
use crate::dsp::spans::Columns;
use crate::fft::Compute;
use crate::gpu::{Error, Result};

pub(super) struct Plots {
    pub axis: FrequencyAxis,
    pub resampler: Resampler,
    pub waterfall: Waterfall,
    pub persistence: Option<Persistence>,
}

/// It may reach beyond the band of a zoom.
fn axis_of(grid: &FrameGrid, picture: &PictureSettings) -> Result<FrequencyAxis> {
    FrequencyAxis::new(&grid.whole, picture.band, picture.scale).map_err(Error::OutOfBounds)
}

fn columns_of(grid: &FrameGrid, axis: &FrequencyAxis) -> Columns {
    Columns::within(&grid.bins, grid.valid.clone(), grid.whole.center, axis)
}

impl Plots {
    /// `start` is the sample at which the first row starts, and `most_frames` what one launch may bring.
    pub fn new(
        compute: &Compute,
        grid: &FrameGrid,
        picture: &PictureSettings,
        partials: &Partials,
        most_frames: usize,
        start: f64,
    ) -> Result<Self> {
        let axis = axis_of(grid, picture)?;
        let columns = columns_of(grid, &axis);
        let persistence =
            picture.persistence.then(|| Persistence::new(compute, &columns, partials.pitch(), most_frames));
        let update = partials.reader("update_rows")?;
        let resampler = Resampler::new(compute)?;
        let full_rows = columns.are_warped().then(|| FullRows::new(compute, &columns, &resampler)).transpose()?;
        Ok(Self {
            axis,
            resampler,
            persistence: persistence.transpose()?,
            waterfall: Waterfall::new(compute, update, columns, full_rows, picture.timing, grid.hop, start)?,
        })
    }

    /// Whether `picture` needs the same columns and histogram as those kept now.
    pub fn can_show(&self, grid: &FrameGrid, picture: &PictureSettings) -> Result<bool> {
        Ok(picture.persistence == self.persistence.is_some()
            && columns_of(grid, &axis_of(grid, picture)?) == self.waterfall.columns)
    }

    pub fn set_axis(&mut self, grid: &FrameGrid, picture: &PictureSettings) -> Result<()> {
        let axis = axis_of(grid, picture)?;
        if std::mem::replace(&mut self.axis, axis) != axis {
            self.waterfall.invalidate_snapshots();
        }
        Ok(())
    }

    /// Stretches the old rows onto the new timing.
    pub fn set_timing(&mut self, picture: &PictureSettings) -> Result<()> {
        if picture.timing != self.waterfall.timing() {
            let mut waterfall = self.waterfall.continuation(picture.timing)?;
            waterfall.inherit(&self.waterfall, &self.resampler)?;
            self.waterfall = waterfall;
        }
        Ok(())
    }

    /// Moves the axis by `shift` hertz. Old rows keep their own centres, from which the next snapshot places them.
    pub fn retune(&mut self, grid: &FrameGrid, shift: f64) {
        self.axis.band = self.axis.band.shifted(shift);
        self.waterfall.columns.retune(&grid.bins, grid.whole.center);
        self.waterfall.invalidate_snapshots();
        if self.axis.scale != Scale::Linear {
            // Only a linear axis can reach below 0 Hz.
            self.axis = FrequencyAxis::new(&grid.whole, Some(self.axis.band), self.axis.scale)
                .unwrap_or(FrequencyAxis { scale: Scale::Linear, ..self.axis });
        }
    }
}
