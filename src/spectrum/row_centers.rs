//! The centre frequency at which each row of a waterfall was taken.

use crate::dsp::spans::{Centers, Columns, Span};

/// The lowest and the highest centre of a row's spectra. They differ where a retune falls within it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RowCenters {
    low: f64,
    high: f64,
}

impl RowCenters {
    /// For a row with no spectra.
    pub const NONE: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    pub fn at(center: f64) -> Self {
        Self { low: center, high: center }
    }

    pub fn joined(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn only(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }

    /// The offset, in columns, at which the row holds the frequencies that `columns` stand for now.
    /// If its centres differ by more than both a column and `tolerance` hertz, the offset leaves the row blank.
    pub fn shift(self, columns: &Columns, tolerance: f64) -> i32 {
        let (center, width) = (columns.tuning, columns.mean_bins() * columns.bins().spacing());
        if self == Self::NONE || self == Self::at(center) {
            return 0;
        }
        let shift = ((center - f64::midpoint(self.low, self.high)) / width).round();
        let has_place = self.high - self.low <= tolerance.max(width) && !columns.are_warped();
        if has_place && shift.abs() < columns.count() as f64 { shift as i32 } else { Span::NOWHERE.first as i32 }
    }
}
