//! The time that the Measure page's figures cover, and what the page says of it.

use std::ops::Range;

use super::session::Session;
use crate::source::Transition;
use crate::widgets::Units;

/// The seconds of a moving picture that are measured, at least. The lowest third-octave band needs 1.8.
const SHORTEST_MEASURED: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Selection,
    /// The newest samples, which keep moving on.
    Newest,
    View,
    /// The view has this many samples' worth of rows, of which the oldest have outlived their samples.
    PartOfView(u64),
}

pub struct Period {
    pub samples: Range<u64>,
    pub scope: Scope,
}

impl Period {
    /// The selected time, or else what is on view, or while that moves the newest samples.
    pub fn measured(session: &Session) -> Self {
        if let Some(samples) = session.selection.as_ref().and_then(|selection| selection.samples.clone()) {
            return Period { samples, scope: Scope::Selection };
        }
        if session.transport().is_still() {
            return Self::on_view(session);
        }
        let (extent, info) = (session.playback.extent(), session.info());
        let end = session.playback.position().unwrap_or(extent.start);
        let seconds = session.playback.controls.traces.averaging_time.unwrap_or(0.0).max(SHORTEST_MEASURED);
        let start = end.saturating_sub((seconds * info.playback_rate()) as u64).max(extent.start);
        let retune = session
            .playback
            .handle
            .segments
            .during(start..end)
            .into_iter()
            .rfind(|segment| segment.transition == Transition::Retune);
        let start = retune.map_or(start, |segment| segment.start.max(start));
        Period { samples: start..end.max(start), scope: Scope::Newest }
    }

    pub fn on_view(session: &Session) -> Period {
        let (kept, size) = (session.playback.extent(), session.framing().fft_size as f64);
        // A zoom's frames may be much of the view, and they overlap so far that its rows miss little over half of one.
        let frame = if session.legend().is_some_and(|legend| legend.is_zoomed) { 0.625 * size } else { size };
        let timeline = session.legend().map(|legend| legend.timeline).filter(|_| !session.kind().can_seek());
        // The oldest row may reach a little before the first sample that it holds.
        let outlives =
            timeline.filter(|timeline| timeline.sample_at(timeline.oldest_row as f64 + 1.0) < kept.start as f64);
        Self::of_view(&session.plots.shown, outlives.map(|rows| rows.sample_at(rows.oldest_row as f64)), &kept, frame)
    }

    /// `shown` runs from the waterfall's bottom edge to its top, and its rows start at `oldest_row`.
    fn of_view(shown: &Range<f64>, oldest_row: Option<f64>, kept: &Range<u64>, frame: f64) -> Self {
        // Rows stop short of a recording's ends by up to a frame.
        let start = if shown.start <= kept.start as f64 + frame { kept.start } else { shown.start as u64 };
        let end = if shown.end + frame >= kept.end as f64 { kept.end } else { shown.end as u64 };
        let older =
            oldest_row.map(|oldest| oldest.max(shown.start).max(0.0) as u64).filter(|&first| first < kept.start);
        let scope = older.map_or(Scope::View, |first| Scope::PartOfView(end.saturating_sub(first)));
        Self { samples: start..end.max(start), scope }
    }

    /// A sentence that says what is measured, or else why nothing is.
    pub fn in_words(&self, units: &Units) -> Result<String, &'static str> {
        let length = units.length(self.samples.end - self.samples.start);
        match (self.scope, self.samples.is_empty()) {
            (Scope::Selection, false) => Ok(format!("Of the {length} selected.")),
            (Scope::Newest, false) => Ok(format!("Of the last {length}.")),
            (Scope::View, false) => Ok(format!("Of the {length} on view.")),
            (Scope::PartOfView(all), false) => Ok(format!(
                "Of the newest {length} of the {} on view. Older samples are no longer kept.",
                units.length(all)
            )),
            (Scope::Selection, true) => Err("the selection has no samples"),
            (Scope::Newest, true) => Err("no samples have come yet"),
            (Scope::View, true) => Err("there are no samples on view"),
            (Scope::PartOfView(_), true) => Err("only the waterfall is kept from this time, and not its samples"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_says_how_much_of_it_can_be_measured() {
        let words = |shown: Range<f64>, oldest_row, kept| {
            Period::of_view(&shown, oldest_row, &kept, 100.0).in_words(&Units::at_rate(None))
        };
        assert_eq!(words(25.0..8950.0, None, 0..9000).unwrap(), "Of the 9000 samples on view.");
        assert_eq!(words(7000.0..8000.0, Some(0.0), 6000..9000).unwrap(), "Of the 1000 samples on view.");
        assert_eq!(
            words(-500.0..9000.0, Some(1000.0), 6000..9000).unwrap(),
            "Of the newest 3000 samples of the 8000 samples on view. Older samples are no longer kept."
        );
        assert!(words(2000.0..3000.0, Some(1000.0), 6000..9000).unwrap_err().starts_with("only the waterfall"));
        assert_eq!(words(0.0..3000.0, None, 0..0), Err("there are no samples on view"));
    }
}
