//! The trigger as the window has it: its settings, and the list of events.

use std::ops::Range;
use std::path::Path;

use super::deck::Deck;
use crate::analyzer::Framing;
use crate::dsp::bursts::Burst;
use crate::dsp::mask::Mask;
use crate::engine::{Command, Controls, Hits, MOST_EVENTS, Saving, SharedTally};
use crate::formats::output::expand_home;
use crate::ui::analyzer_panel::trigger::{Choices, Mode};

/// How many neighbours in the list a burst that is found again is compared with.
const NEIGHBOURS: usize = 64;

pub(super) struct Triggering {
    pub choices: Choices,
    /// In order.
    pub events: Vec<Burst>,
    pub growing: Vec<Burst>,
    pub tally: SharedTally,
    /// What the events were found with.
    watched: Option<(Mask, Framing, usize, bool)>,
    saving: Option<Saving>,
}

fn holds(outer: &Burst, inner: &Burst) -> bool {
    let (time, band) = (&outer.samples, outer.band);
    time.start <= inner.samples.start
        && inner.samples.end <= time.end
        && band.contains(inner.band.low)
        && band.contains(inner.band.high)
}

impl Triggering {
    pub fn new(folder: &Path) -> Self {
        Self {
            choices: Choices {
                mode: Mode::Off,
                level: 0.0,
                mask: Mask::default(),
                pauses: false,
                saves: false,
                before: 0.1,
                after: 0.1,
                folder: folder.join("bursts").display().to_string(),
            },
            events: Vec::new(),
            growing: Vec::new(),
            tally: SharedTally::default(),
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

    /// Call it once the user has let go. Events found with other settings are forgotten.
    pub fn send_changes(&mut self, deck: &mut Deck, controls: &mut Controls) {
        let Choices { saves, before, after, .. } = self.choices;
        let saving = saves.then(|| Saving { folder: expand_home(&self.choices.folder), before, after });
        if saving != self.saving {
            self.saving.clone_from(&saving);
            deck.send_to_main(Command::Save(saving, self.tally.clone()));
        }
        controls.has_trigger = self.choices.mode != Mode::Off;
        self.growing.retain(|_| controls.has_trigger);
        let wanted = self.mask().map(|mask| (mask, controls.framing, controls.channel, controls.swap_iq));
        if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != self.watched.as_ref()) {
            deck.watch(wanted.0.clone());
            (self.watched, self.events, self.growing) = (Some(wanted), Vec::new(), Vec::new());
        }
    }

    /// Returns the samples of a burst that should pause the view.
    pub fn take(&mut self, hits: Hits) -> Option<Range<u64>> {
        // One that was already going on has had its pause.
        let fresh =
            hits.new.iter().chain(&hits.growing).filter(|burst| !self.growing.iter().any(|known| holds(burst, known)));
        let first = fresh.min_by(|a, b| a.order(b)).map(|burst| burst.samples.clone()).filter(|_| self.choices.pauses);

        // A stretch that is analysed again cuts the bursts at its ends short.
        let mut found_again = hits.found_again;
        found_again.retain(|burst| {
            let place = self.events.partition_point(|event| event.order(burst).is_lt());
            let near = place.saturating_sub(NEIGHBOURS)..(place + NEIGHBOURS).min(self.events.len());
            let known = self.events[near].iter_mut().find(|event| holds(event, burst) || holds(burst, event));
            known.map(|event| event.absorb(burst)).is_none()
        });
        self.events.extend(hits.new.into_iter().chain(found_again));
        self.events.sort_by(Burst::order);
        self.events.dedup_by(|later, earlier| {
            later.order(earlier).is_eq() && {
                earlier.absorb(later);
                true
            }
        });
        self.events.drain(..self.events.len().saturating_sub(MOST_EVENTS));
        self.growing = hits.growing;
        first
    }

    pub fn during(&self, samples: Range<u64>) -> impl Iterator<Item = &Burst> {
        let begun = &self.events[..self.events.partition_point(|event| event.samples.start <= samples.end)];
        begun.iter().chain(&self.growing).filter(move |event| event.samples.end >= samples.start)
    }
}
