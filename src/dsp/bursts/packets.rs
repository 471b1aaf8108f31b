//! The user's own rules: bursts with a short silence between them are one, and those too short are none.

use std::collections::VecDeque;

use super::families::Family;
use super::interval::Interval;
use super::{Burst, Grid, Grouping};

#[derive(Default)]
pub(super) struct Packets {
    pub grouping: Grouping,
    /// Closed families by their ends, until all that ended before them have come too.
    arrived: VecDeque<Family>,
    /// Those that a later burst may yet be joined to.
    waiting: Vec<Option<Family>>,
    free: Vec<usize>,
    /// For each bin, the place in `waiting` of the last burst there. Another may have taken that place since.
    latest: Vec<u32>,
    pub ended: Vec<Burst>,
}

/// In bins. The margin allows for a transmitter that drifts.
fn channel(family: &Family) -> Interval {
    family.core().widened(family.core().width() / 4.0 + 1.0)
}

impl Packets {
    /// Takes in `closed` families. Some that end after `settled_until` may still be to come.
    pub fn add(&mut self, grid: &Grid, closed: impl Iterator<Item = Family>, settled_until: u64) {
        for family in closed {
            if self.grouping.gap == 0.0 {
                self.end(grid, &family);
            } else {
                let place = self.arrived.partition_point(|other| other.end_sample <= family.end_sample);
                self.arrived.insert(place, family);
            }
        }
        while let Some(family) = self.arrived.pop_front_if(|family| family.end_sample <= settled_until) {
            self.join(grid, family);
        }
    }

    fn join(&mut self, grid: &Grid, mut family: Family) {
        self.latest.resize(grid.bins.count(), u32::MAX);
        let (gap, bins) = (self.grouping.gap * grid.bins.rate, channel(&family).bins(self.latest.len(), false));
        for run in self.latest[bins[0].clone()].chunk_by(|a, b| a == b) {
            let follows = |earlier: &mut Family| {
                let silence = -earlier.body.on.overlap(family.body.on);
                let is_within = |inner: &Family, outer: &Family| {
                    outer.body.on.widened(-(grid.length as f64)).overlap(inner.body.on) >= inner.body.on.width()
                };
                // Signals that are on at once are not parts of one packet.
                (-(grid.length as f64)..=gap).contains(&silence)
                    && !(is_within(earlier, &family) || is_within(&family, earlier))
                    && channel(earlier).overlap(channel(&family)) >= 0.0
            };
            if let Some(earlier) = self.waiting.get_mut(run[0] as usize).and_then(|place| place.take_if(follows)) {
                let on = earlier.body.on.hull(family.body.on);
                family = family.with(&earlier);
                family.body.on = on;
                self.free.push(run[0] as usize);
            }
        }
        let place = self.free.pop().unwrap_or(self.waiting.len());
        self.waiting.resize(self.waiting.len().max(place + 1), None);
        self.waiting[place] = Some(family);
        let [bins, _] = channel(&family).bins(self.latest.len(), false);
        self.latest[bins].fill(place as u32);
    }

    /// Ends those that neither an `open` family nor a frame after the one at `now` can be joined to.
    pub fn release<'a>(&mut self, grid: &Grid, now: u64, open: impl Iterator<Item = &'a Family>) {
        if self.waiting.len() == self.free.len() {
            return;
        }
        // Until all its tracks have ended, a family's core may be that of a scrap.
        let open = open.map(|family| (family.first_sample as f64, family.over.hull(channel(family)).widened(1.0)));
        let arrived = self.arrived.iter().map(|family| (family.first_sample as f64, channel(family)));
        let mut open: Vec<_> = open.chain(arrived).collect();
        open.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for place in 0..self.waiting.len() {
            let is_over = |family: &mut Family| {
                let (end, gap) = (family.body.on.high, self.grouping.gap * grid.bins.rate);
                let after = &open[open.partition_point(|(start, _)| *start < end - 2.0 * grid.length as f64)..];
                let mut in_time = after.iter().take_while(|(start, _)| *start <= end + gap);
                (now == u64::MAX || now as f64 > end + gap)
                    && !in_time.any(|(_, other)| other.overlap(channel(family)) >= 0.0)
            };
            if let Some(family) = self.waiting[place].take_if(is_over) {
                self.free.push(place);
                self.end(grid, &family);
            }
        }
    }

    fn end(&mut self, grid: &Grid, family: &Family) {
        if family.body.on.width() >= self.grouping.min_duration * grid.bins.rate {
            self.ended.push(family.burst(&grid.bins));
        }
    }

    /// Of those that wait and those that are `open`, the ones that are already long enough.
    pub fn unfinished<'a>(&'a self, grid: &Grid, open: impl Iterator<Item = &'a Family>) -> Vec<Burst> {
        let is_long = |family: &&Family| {
            let surely_on = (family.end_sample - family.first_sample).saturating_sub(2 * grid.length);
            family.body.on.width().max(surely_on as f64) >= self.grouping.min_duration * grid.bins.rate
        };
        self.waiting
            .iter()
            .flatten()
            .chain(&self.arrived)
            .chain(open)
            .filter(is_long)
            .map(|family| family.burst(&grid.bins))
            .collect()
    }
}
