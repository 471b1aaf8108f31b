//! The window, FFT size and detector that made each row of a waterfall, as rows outlive a change of them.

use std::ops::Range;

use super::{Detector, Framing, Timeline};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowSettings {
    pub framing: Framing,
    pub detector: Detector,
    /// In hertz.
    pub noise_bandwidth: f64,
}

impl RowSettings {
    /// Whether a signal reads the same level under both. The overlap does not affect that.
    pub(super) fn has_same_levels(&self, other: &Self) -> bool {
        let meaning = |of: &Self| (of.framing.fft_size, of.framing.window, of.detector);
        meaning(self) == meaning(other)
    }
}

/// Each change of settings, with the sample at which it applies. The first also covers all earlier samples.
#[derive(Clone, Default)]
pub(super) struct SettingsLog(Vec<(f64, RowSettings)>);

impl SettingsLog {
    /// Notes the settings from sample `start` on, and forgets those that ended before `oldest`.
    pub fn note(&mut self, start: f64, settings: RowSettings, oldest: f64) {
        if self.0.last().is_none_or(|(_, last)| !last.has_same_levels(&settings)) {
            self.0.drain(..self.0.partition_point(|(start, _)| *start <= oldest).saturating_sub(1));
            self.0.push((start, settings));
        }
    }

    pub fn before(&self, sample: f64) -> Self {
        let count = self.0.partition_point(|(start, _)| *start < sample).max(1);
        Self(self.0.iter().take(count).copied().collect())
    }

    pub fn followed_by(mut self, later: &Self) -> Self {
        self.0.extend(&later.0);
        self
    }

    /// Cuts `rows` into runs of equal settings, oldest first. A row takes the settings at its middle.
    pub fn runs(&self, timeline: &Timeline, rows: Range<u64>) -> Vec<(Range<u64>, RowSettings)> {
        let first_row_from = |sample: f64| {
            let row = ((sample - timeline.sample_at(0.5)) / timeline.samples_per_row).ceil() as u64;
            row.max(rows.start).min(rows.end)
        };
        let changes = self.0.iter().skip(1).map(|(start, _)| first_row_from(*start));
        let edges: Vec<_> = [rows.start].into_iter().chain(changes).chain([rows.end]).collect();
        let runs = edges.windows(2).zip(&self.0).map(|(edges, (_, settings))| (edges[0]..edges[1], *settings));
        runs.filter(|(rows, _)| !rows.is_empty()).collect()
    }
}
