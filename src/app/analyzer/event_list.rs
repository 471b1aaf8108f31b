//! The trigger's finished bursts, and the clocks that say when they were.

use std::collections::BTreeMap;

use crate::dsp::bursts::{Burst, add_once};
use crate::playback::MOST_EVENTS;
use crate::source::{Chapter, Chapters};

#[derive(Clone, Default)]
pub(super) struct EventList {
    /// In order.
    pub bursts: Vec<Burst>,
    /// How many there was no room for.
    pub dropped: usize,
    /// Those that hold a burst, by their start. Only they turn its samples into times, and a stream forgets its old ones.
    chapters: BTreeMap<u64, Chapter>,
}

impl EventList {
    /// Takes no notice of the list's limit. Returns how many were new.
    pub fn add_all(&mut self, bursts: Vec<Burst>, chapters: &Chapters) -> usize {
        let holding = bursts.iter().map(|burst| chapters.at(burst.samples.start));
        self.chapters.extend(holding.map(|chapter| (chapter.start, chapter)));
        add_once(&mut self.bursts, bursts)
    }

    /// The oldest leave a list that is full. Returns how many were new.
    pub fn add(&mut self, bursts: Vec<Burst>, chapters: &Chapters) -> usize {
        let added = self.add_all(bursts, chapters);
        self.dropped += self.bursts.drain(..self.bursts.len().saturating_sub(MOST_EVENTS)).len();
        if let Some(oldest) = self.bursts.first().and_then(|oldest| self.chapter_of(oldest)) {
            self.chapters = self.chapters.split_off(&oldest.start);
        }
        added
    }

    /// For a burst of the list.
    pub fn chapter_of(&self, burst: &Burst) -> Option<Chapter> {
        self.chapters.range(..=burst.samples.start).next_back().map(|(_, chapter)| *chapter)
    }
}
