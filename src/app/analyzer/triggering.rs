//! The trigger as the window has it: its settings, and the list of events.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;

use super::deck::Deck;
use crate::analyzer::Framing;
use crate::app::browse::expand_home;
use crate::dsp::bursts::Burst;
use crate::dsp::mask::Mask;
use crate::engine::{Command, Controls, Hits, MOST_EVENTS, Saving, SharedTally};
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

/// Whether `outer` lasts at least as long as `inner`, give or take `slack` samples, at the same frequencies.
fn holds(outer: &Burst, inner: &Burst, slack: u64) -> bool {
    outer.samples.start <= inner.samples.start + slack
        && inner.samples.end <= outer.samples.end + slack
        && outer.samples.start < inner.samples.end
        && inner.samples.start < outer.samples.end
        && outer.band.overlap(inner.band).is_some()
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

    /// Call it once the user has let go. A file's events are then forgotten, as they can be found again.
    pub fn send_changes(&mut self, deck: &mut Deck, controls: &mut Controls) -> Result<()> {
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
            self.events.retain(|_| !deck.handle.kind.can_seek());
            (self.watched, self.growing) = (Some(wanted.clone()), Vec::new());
            deck.watch(wanted.0)?;
        }
        Ok(())
    }

    /// An analysis that has started afresh knows nothing of what to save.
    pub fn forget_what_was_sent(&mut self) {
        (self.saving, self.growing) = (None, Vec::new());
    }

    /// Returns the samples of a burst that should pause the view.
    pub fn take(&mut self, hits: Hits) -> Option<Range<u64>> {
        // One that was already going on has had its pause.
        let fresh = hits
            .new
            .iter()
            .chain(&hits.growing)
            .filter(|burst| !self.growing.iter().any(|known| holds(burst, known, 0)));
        let first = fresh.min_by(|a, b| a.order(b)).map(|burst| burst.samples.clone()).filter(|_| self.choices.pauses);

        // Frames may fall otherwise the second time, and a stretch that is analysed again cuts the bursts at its ends.
        let slack = self.watched.as_ref().map_or(0, |(_, framing, ..)| framing.fft_size as u64);
        let mut is_unknown = |burst: &Burst, may_be_cut: bool| {
            let place = self.events.partition_point(|event| event.order(burst).is_lt());
            let near = place.saturating_sub(NEIGHBOURS)..(place + NEIGHBOURS).min(self.events.len());
            let is_it = |event: &&mut Burst| match [holds(event, burst, slack), holds(burst, event, slack)] {
                [true, true] => true,
                either => may_be_cut && either.contains(&true),
            };
            self.events[near].iter_mut().find(is_it).map(|event| event.absorb(burst)).is_none()
        };
        let all = hits
            .new
            .into_iter()
            .map(|burst| (burst, false))
            .chain(hits.found_again.into_iter().map(|burst| (burst, true)));
        let unknown: Vec<_> = all.filter(|(burst, may_be_cut)| is_unknown(burst, *may_be_cut)).collect();
        self.events.extend(unknown.into_iter().map(|(burst, _)| burst));
        self.events.sort_by(Burst::order);
        self.events.drain(..self.events.len().saturating_sub(MOST_EVENTS));
        self.growing = hits.growing;
        first
    }

    pub fn during(&self, samples: Range<u64>) -> impl Iterator<Item = &Burst> {
        let begun = &self.events[..self.events.partition_point(|event| event.samples.start <= samples.end)];
        begun.iter().chain(&self.growing).filter(move |event| event.samples.end >= samples.start)
    }
}
