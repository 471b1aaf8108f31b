//! What the trigger has found, gathered until the window asks for it.

use super::saver::{Saver, Saving, SharedTally};
use crate::dsp::bursts::Burst;
use crate::source::Handle;

/// The window's list holds no more, and a hidden window takes none.
pub const MOST_EVENTS: usize = 100_000;

#[derive(Default)]
pub struct Hits {
    /// Those that have ended in play since the last report.
    pub new: Vec<Burst>,
    /// The same, in stretches that were analysed again.
    pub found_again: Vec<Burst>,
    /// Those that are still going on in play.
    pub growing: Vec<Burst>,
}

#[derive(Default)]
pub(super) struct Watch {
    hits: Hits,
    has_news: bool,
    pub is_wanted: bool,
    saving: Option<Saving>,
    saver: Option<Saver>,
}

impl Watch {
    pub fn set_saving(&mut self, handle: &Handle, saving: Option<Saving>, tally: SharedTally) {
        self.saver.get_or_insert_with(|| Saver::start(handle.clone(), tally));
        self.saving = saving;
    }

    pub fn forget(&mut self) {
        self.hits = Hits::default();
    }

    pub fn note(&mut self, ended: Vec<Burst>, growing: Vec<Burst>, is_playing: bool) {
        if let (Some(saver), Some(saving), true) = (&self.saver, &self.saving, is_playing) {
            ended.iter().for_each(|burst| saver.offer(burst, saving));
        }
        let growing = if is_playing { growing } else { Vec::new() };
        self.has_news |= !ended.is_empty() || growing != self.hits.growing;
        let list = if is_playing { &mut self.hits.new } else { &mut self.hits.found_again };
        list.extend(ended);
        if list.len() > 2 * MOST_EVENTS {
            list.drain(..list.len() - MOST_EVENTS);
        }
        self.hits.growing = growing;
    }

    pub fn take_report(&mut self) -> Option<Hits> {
        if !(self.is_wanted && self.has_news) {
            return None;
        }
        (self.is_wanted, self.has_news) = (false, false);
        let rest = Hits { growing: self.hits.growing.clone(), ..Hits::default() };
        Some(std::mem::replace(&mut self.hits, rest))
    }
}
