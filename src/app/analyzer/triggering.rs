//! The trigger as the window has it: its settings, and the list of events.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::AnalyzerScreen;
use super::completion::Completion;
use super::deck::Deck;
use super::event_list::EventList;
use crate::app::browse::expand_home;
use crate::dsp::bursts::{Burst, Grouping};
use crate::dsp::mask::Mask;
use crate::export::bursts::{SaveStatus, Saving, SharedSaveStatus};
use crate::fft::Compute;
use crate::playback::{Activity, Command, Hits, Search};
use crate::settings::Controls;
use crate::source::{Chapters, Kind};
use crate::ui::analyzer_panel::trigger::{Choices, Mode};

pub(super) struct Triggering {
    pub choices: Choices,
    pub events: EventList,
    growing: Vec<Burst>,
    /// Otherwise they are where the search of a still view ends.
    is_growing_in_play: bool,
    pub completion: Completion,
    pub tally: SharedSaveStatus,
    /// As it was when the list was last emptied.
    earlier_tally: SaveStatus,
    /// How many events have been listed without their samples being saved, and how many of those are safe or given up.
    listed: u64,
    settled: u64,
    /// What the events were found with.
    watched: Option<Search>,
    saving: Option<Saving>,
}

impl Triggering {
    pub fn new(folder: &Path) -> Self {
        Self {
            choices: Choices {
                mode: Mode::Off,
                level: 0.0,
                mask: Mask::default(),
                grouping: Grouping::default(),
                pauses: false,
                saves: false,
                before: 0.1,
                after: 0.1,
                folder: folder.join("bursts").display().to_string(),
            },
            events: EventList::default(),
            completion: Completion::default(),
            growing: Vec::new(),
            is_growing_in_play: true,
            tally: SharedSaveStatus::default(),
            earlier_tally: SaveStatus::default(),
            listed: 0,
            settled: 0,
            watched: None,
            saving: None,
        }
    }

    pub fn mask(&self) -> Option<Mask> {
        match self.choices.mode {
            Mode::Off => None,
            Mode::Level => Some(Mask::level(self.choices.level, None)),
            Mode::Mask => Some(self.choices.mask.clone()),
        }
    }

    /// Call it once the user has let go. A file's events are then forgotten, as they can be found again.
    pub fn send_changes(&mut self, deck: &mut Deck, controls: &mut Controls) -> Result<()> {
        let Choices { saves, before, after, .. } = self.choices;
        let saving = saves.then(|| Saving { folder: expand_home(&self.choices.folder), before, after });
        if saving != self.saving {
            // A file that stands still is searched again, so that what is on view is saved too.
            self.watched.take_if(|_| saves && deck.handle.kind.can_seek() && deck.activity() != Activity::Playing);
            self.saving.clone_from(&saving);
            deck.send_to_main(Command::Save(saving, self.tally.clone()));
        }
        controls.has_trigger = self.choices.mode != Mode::Off;
        if !controls.has_trigger {
            self.growing.clear();
            self.completion.clear();
        }
        let (grouping, framing, format) =
            (self.choices.grouping, controls.framing, controls.pick(deck.handle.info.format));
        let wanted = self.mask().map(|mask| Search { mask, grouping, framing, format });
        if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != self.watched.as_ref()) {
            if deck.handle.kind.can_seek() {
                self.clear();
            }
            self.completion.clear();
            (self.watched, self.growing) = (Some(wanted.clone()), Vec::new());
            deck.watch(wanted.mask, grouping)?;
        }
        Ok(())
    }

    /// An analysis that has started afresh knows nothing of what to save.
    pub fn forget_what_was_sent(&mut self) {
        (self.saving, self.growing) = (None, Vec::new());
    }

    /// Returns the samples of a burst that should pause the view.
    fn take(&mut self, hits: Hits, chapters: &Chapters) -> Option<Range<u64>> {
        // One that was already going on has had its pause.
        let is_known = |burst: &Burst| {
            let begun = &self.growing[..self.growing.partition_point(|known| known.samples.start < burst.samples.end)];
            begun
                .iter()
                .any(|known| burst.samples.start <= known.samples.start && known.band.overlap(burst.band).is_some())
        };
        let in_play = hits.new.iter().chain(hits.growing.iter().filter(|_| hits.is_playing));
        let fresh = in_play.filter(|burst| self.choices.pauses && !is_known(burst));
        let first = fresh.min_by(|a, b| a.order(b)).map(|burst| burst.samples.clone());

        let mut ended = [hits.new, hits.found_again].concat();
        ended.retain(|burst| !hits.parts.contains(burst));
        self.list(ended, chapters);
        self.completion.parts.add(hits.parts, &self.events.bursts);
        self.events.dropped += hits.dropped;
        (self.growing, self.is_growing_in_play) = (hits.growing, hits.is_playing);
        self.growing.sort_by(Burst::order);
        first
    }

    fn list(&mut self, bursts: Vec<Burst>, chapters: &Chapters) {
        let added = self.events.add(bursts, chapters);
        self.listed += if self.saving.is_some() { 0 } else { added as u64 };
    }

    /// Those that are going on, or whose ends are still being sought.
    pub fn unfinished(&self) -> impl Iterator<Item = &Burst> {
        self.growing.iter().chain(self.completion.parts.as_slice())
    }

    /// With the unfinished ones, as far as they have got.
    pub fn all(&self, chapters: &Chapters) -> EventList {
        let mut all = self.events.clone();
        all.add_all(self.unfinished().cloned().collect(), chapters);
        all
    }

    pub fn clear(&mut self) {
        (self.events, self.earlier_tally) = (EventList::default(), self.tally.lock().clone());
        self.completion.clear();
        self.settle(self.version());
    }

    /// What has been saved since the list was last emptied.
    pub fn tally_of_list(&self) -> SaveStatus {
        let (now, earlier) = (self.tally.lock().clone(), &self.earlier_tally);
        let (saved, missed) = (now.saved - earlier.saved, now.missed - earlier.missed);
        SaveStatus { saved, missed, fault: now.fault.filter(|_| missed > 0), ..now }
    }

    /// It grows with each event that is in no file.
    pub fn version(&self) -> u64 {
        self.listed + self.tally.lock().missed
    }

    /// The list as it was at `version` may now be lost.
    pub fn settle(&mut self, version: u64) {
        self.settled = self.settled.max(version);
    }

    pub fn during(&self, samples: Range<u64>) -> impl Iterator<Item = &Burst> {
        let events = &self.events.bursts;
        let begun = &events[..events.partition_point(|event| event.samples.start <= samples.end)];
        begun.iter().chain(self.unfinished()).filter(move |event| event.samples.end >= samples.start)
    }
}

impl AnalyzerScreen {
    /// Takes in what the trigger has found, whether or not this screen is on show.
    pub(super) fn take_hits(&mut self) {
        for hits in self.deck.take_hits() {
            if let Some(burst) = self.triggering.take(hits, &self.deck.handle.chapters).filter(|_| !self.deck.is_paused)
            {
                self.deck.pause();
                // With a short span it may already have scrolled off.
                let span = self.controls.span_samples(self.deck.info());
                let is_out_of_sight = self.shown.end - burst.start as f64 > span / 2.0
                    || span < self.deck.info().playback_rate() * self.controls.speed;
                if is_out_of_sight && !self.mouse.is_down() {
                    self.centre_on(burst.start as f64);
                }
            }
        }
    }

    /// Lists the bursts that the view's edges have cut, once their true ends are found.
    pub(super) fn complete_bursts(&mut self, compute: &dyn Fn() -> Result<Compute>) {
        let (triggering, deck) = (&mut self.triggering, &self.deck);
        if deck.handle.kind == Kind::File && deck.activity() == Activity::Paused && !triggering.is_growing_in_play {
            triggering.completion.parts.add(std::mem::take(&mut triggering.growing), &triggering.events.bursts);
        }
        if let Some(search) = &triggering.watched {
            let whole = triggering.completion.follow(search, (deck.shown_handle(), deck.extent()), compute, &self.wake);
            triggering.list(whole, &deck.handle.chapters);
        }
    }

    /// The length of the list, if closing would lose any of it, or else 0.
    pub fn unsaved_events(&self) -> usize {
        if self.triggering.version() > self.triggering.settled { self.triggering.events.bursts.len() } else { 0 }
    }

    pub fn give_up_events(&mut self) {
        self.triggering.settle(self.triggering.version());
    }
}
