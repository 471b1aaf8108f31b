//! Where a source's samples lie in a file that was made from it.

use std::ops::Range;

use crate::formats::sigmf::{Annotation, Capture};

/// Which of a source's samples a file holds. The file leaves no room for the source's gaps.
#[derive(Clone, Default)]
pub(super) struct SampleMap {
    /// Each capture's `stream_index` is the number of its first sample in the source.
    pub captures: Vec<Capture>,
    pub count: u64,
}

impl SampleMap {
    /// The range from the file's first sample to the end of its last, in the source's numbering.
    pub fn in_source(&self) -> Range<u64> {
        let first = self.captures.first().and_then(|first| first.stream_index).unwrap_or(0);
        let end = self.captures.last().and_then(|last| Some(last.stream_index? + self.count.checked_sub(last.start)?));
        first..end.unwrap_or(first)
    }

    /// Turns the source's sample numbers in `note` into the file's.
    pub fn placed(&self, note: Annotation) -> Annotation {
        let place = |sample: u64| {
            let next = self.captures.partition_point(|capture| capture.stream_index <= Some(sample));
            let end = self.captures.get(next).map_or(self.count, |next| next.start);
            let within = |capture: &Capture| capture.start + sample - capture.stream_index.unwrap_or(0);
            self.captures[..next].last().map_or(0, within).min(end)
        };
        Annotation { samples: place(note.samples.start)..place(note.samples.end), ..note }
    }

    /// Adds `count` samples. They get a capture of their own unless they continue the last one.
    pub fn add(&mut self, capture: Capture, count: u64, is_transition: bool) {
        let carries_on = self.captures.last().is_some_and(|last| last.center == capture.center)
            && capture.stream_index == Some(self.in_source().end);
        if count > 0 && (is_transition || !carries_on) {
            self.captures.push(Capture { start: self.count, ..capture });
        }
        self.count += count;
    }

    pub fn append(&mut self, next: &Self) {
        let ends = next.captures.iter().skip(1).map(|capture| capture.start).chain([next.count]);
        for (capture, end) in next.captures.iter().zip(ends) {
            self.add(*capture, end.saturating_sub(capture.start), capture.start > 0);
        }
    }
}
