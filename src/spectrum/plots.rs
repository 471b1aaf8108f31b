//! The state that an analyser keeps only for a picture: the axis, the waterfall and the persistence histogram.

use super::full_rows::FullRows;
use super::partials::Partials;
use super::persistence::Persistence;
use super::resample::Resampler;
use super::waterfall::Waterfall;
use super::{Framing, PictureSettings};
use crate::dsp::axis::{Bins, FrequencyAxis, Scale};
use crate::dsp::spans::Columns;
use crate::fft::Compute;
use crate::gpu::{Error, Result};

pub(super) struct Plots {
    pub axis: FrequencyAxis,
    pub resampler: Resampler,
    pub waterfall: Waterfall,
    pub persistence: Option<Persistence>,
}

fn axis_of(bins: &Bins, picture: &PictureSettings) -> Result<FrequencyAxis> {
    FrequencyAxis::new(bins, picture.band, picture.scale).map_err(Error::OutOfBounds)
}

impl Plots {
    /// `origin` is the first sample's number, and `most_frames` what one launch may bring.
    pub fn new(
        compute: &Compute,
        (bins, framing): (&Bins, &Framing),
        picture: &PictureSettings,
        partials: &Partials,
        most_frames: usize,
        origin: i64,
    ) -> Result<Self> {
        let axis = axis_of(bins, picture)?;
        let columns = Columns::new(bins, &axis);
        let persistence =
            picture.persistence.then(|| Persistence::new(compute, &columns, partials.pitch(), most_frames));
        let (update, start) = (partials.reader("update_rows")?, origin as f64 + framing.lead());
        let resampler = Resampler::new(compute)?;
        let full_rows = columns.are_warped().then(|| FullRows::new(compute, &columns, &resampler)).transpose()?;
        Ok(Self {
            axis,
            resampler,
            persistence: persistence.transpose()?,
            waterfall: Waterfall::new(compute, update, columns, full_rows, picture.timing, framing.hop(), start)?,
        })
    }

    /// Whether `picture` needs the same columns and histogram as those kept now.
    pub fn can_show(&self, bins: &Bins, picture: &PictureSettings) -> Result<bool> {
        Ok(picture.persistence == self.persistence.is_some()
            && Columns::new(bins, &axis_of(bins, picture)?) == self.waterfall.columns)
    }

    pub fn set_axis(&mut self, bins: &Bins, picture: &PictureSettings) -> Result<()> {
        let axis = axis_of(bins, picture)?;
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
    pub fn retune(&mut self, bins: &Bins, shift: f64) {
        self.axis.band = self.axis.band.shifted(shift);
        self.waterfall.columns.retune(bins);
        self.waterfall.invalidate_snapshots();
        if self.axis.scale != Scale::Linear {
            // Only a linear axis can reach below 0 Hz.
            self.axis = FrequencyAxis::new(bins, Some(self.axis.band), self.axis.scale)
                .unwrap_or(FrequencyAxis { scale: Scale::Linear, ..self.axis });
        }
    }
}
