//! The trigger's finished bursts, and the clocks that say when they were.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::dsp::axis::Bins;
use crate::dsp::bursts::{Burst, add_once};
use crate::dsp::level::decibels;
use crate::formats::csv::{EventRow, write_events};
use crate::formats::output::Output;
use crate::playback::MOST_EVENTS;
use crate::source::{Annotations, Segment, Segments};

#[derive(Clone, Default)]
pub(super) struct EventList {
    /// In order.
    pub bursts: Vec<Burst>,
    /// How many there was no room for.
    pub dropped: usize,
    /// The segments that hold a burst, by their start. Only they turn its samples into times, and a stream forgets its old ones.
    segments: BTreeMap<u64, Segment>,
}

impl EventList {
    /// Takes no notice of the list's limit. Returns how many were new.
    pub fn add_all(&mut self, bursts: Vec<Burst>, segments: &Segments) -> usize {
        let holding = bursts.iter().map(|burst| segments.at(burst.samples.start));
        self.segments.extend(holding.map(|segment| (segment.start, segment)));
        add_once(&mut self.bursts, bursts)
    }

    /// The oldest leave a list that is full. Returns how many were new.
    pub fn add(&mut self, bursts: Vec<Burst>, segments: &Segments) -> usize {
        let added = self.add_all(bursts, segments);
        self.dropped += self.bursts.drain(..self.bursts.len().saturating_sub(MOST_EVENTS)).len();
        if let Some(oldest) = self.bursts.first().and_then(|oldest| self.segment_of(oldest)) {
            self.segments = self.segments.split_off(&oldest.start);
        }
        added
    }

    /// Writes the bursts and the `annotations` as CSV, in order of time.
    pub fn write(
        &self,
        annotations: Option<&Annotations>,
        segments: &Segments,
        bins: &Bins,
        has_rate: bool,
        path: &Path,
    ) -> Result<()> {
        let bursts = self.bursts.iter().map(|burst| EventRow {
            times: self
                .segment_of(burst)
                .unwrap_or_else(|| segments.at(burst.samples.start))
                .seconds_of(&burst.samples),
            band: Some(burst.band),
            peak: Some(decibels(burst.peak_power.into())),
            label: "",
        });
        let labelled =
            annotations.into_iter().flat_map(|annotations| annotations.during(0..u64::MAX)).map(|note| EventRow {
                times: segments.at(note.samples.start).seconds_of(&note.samples),
                band: note.band,
                peak: None,
                label: &note.label,
            });
        let mut events: Vec<_> = bursts.chain(labelled).collect();
        events.sort_by(|a, b| a.times.start.total_cmp(&b.times.start));
        Output::new(path, &[])?.write(|mut file| Ok(write_events(&mut file, bins, has_rate, true, events.into_iter())?))
    }

    /// The segment that holds `burst`, which must be in the list.
    pub fn segment_of(&self, burst: &Burst) -> Option<Segment> {
        self.segments.range(..=burst.samples.start).next_back().map(|(_, segment)| *segment)
    }
}
