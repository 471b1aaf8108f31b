//! Following clusters from frame to frame.
//!
//! A track takes one cluster a frame, so the splatter of an edge, which touches everything, joins nothing by
//! itself. Whether tracks belong together is decided a few frames later, when it is known which of them lasted.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::carriers::{self, Carrier, Ride};
use super::clusters::Spectrum;
use super::families::{Body, Families};
use super::interval::Interval;
use super::kinship::{self, Contact};
use super::shifts::Shifts;
use super::track::Track;
use super::{Grid, Hit};

/// A track that has ended is compared with this many of the strongest around it, so the cost stays linear.
const MOST_ANCHORS: usize = 64;
/// How many tracks may lie between the two tones of FSK.
const MOST_BETWEEN: usize = 3;
const NONE: u32 = u32::MAX;

pub(super) struct Tracks {
    pub families: Families,
    /// The lists below name places in this.
    all: Vec<Track>,
    free: Vec<usize>,
    live: Vec<usize>,
    /// Each with the time at which it ended. They wait to be judged, and then stay for others to be judged by.
    ended: VecDeque<(u64, usize)>,
    judged: VecDeque<(u64, usize)>,
    contacts: VecDeque<Contact>,
    shifts: Shifts,
    /// The tracks that are steady carriers, in rising frequency.
    carriers: Vec<(usize, Carrier)>,
    /// Of this frame, and of the one before.
    spectra: [Spectrum; 2],
    /// Within a frame: each bin's cluster, each cluster's track, and which tracks touched which clusters.
    cluster_at: Vec<u32>,
    takers: Vec<u32>,
    touches: Vec<(usize, u32, f32)>,
    anchors: Vec<usize>,
}

impl Tracks {
    pub fn new(bins: usize) -> Self {
        Self {
            families: Families::default(),
            all: Vec::new(),
            free: Vec::new(),
            live: Vec::new(),
            ended: VecDeque::new(),
            judged: VecDeque::new(),
            contacts: VecDeque::new(),
            shifts: Shifts::default(),
            carriers: Vec::new(),
            spectra: Default::default(),
            cluster_at: vec![NONE; bins],
            takers: Vec::new(),
            touches: Vec::new(),
            anchors: Vec::new(),
        }
    }

    /// A frame without hits would change nothing.
    pub fn is_idle(&self) -> bool {
        self.all.len() == self.free.len() && self.shifts.oldest().is_none()
    }

    /// No family that ends before this is still kept open to be joined to another tone.
    pub fn settled_until(&self, grid: &Grid) -> u64 {
        self.shifts.oldest().map_or(u64::MAX, |at| at.saturating_sub(3 * grid.settling()))
    }

    pub fn add_frame(&mut self, grid: &Grid, start: u64, hits: &[Hit]) {
        self.end_tracks(grid, start, |track| track.alive + grid.length < start);
        let matters = !self.live.is_empty() || hits.iter().any(|hit| hit.margin > 1.0);
        self.spectra.swap(0, 1);
        self.carriers.clear();
        self.carriers.extend(self.live.iter().filter_map(|&id| Some((id, self.all[id].carrier?))));
        self.carriers.sort_unstable_by_key(|(id, carrier)| (carrier.usual.peak_bin as u32, *id));
        self.spectra[0].sort(grid, if matters { hits } else { &[] }, &mut self.carriers);
        if matters {
            self.match_clusters(grid, start);
            self.take_clusters(grid, start);
            self.follow_carriers(grid, start);
            self.establish(grid, start);
            self.weigh_neighbours(grid, start);
        }
        self.judge(grid, start);
    }

    pub fn end_all(&mut self, grid: &Grid) {
        for &id in &self.live {
            self.all[id].is_cut_off = self.all[id].power[0] > 0.0;
        }
        self.end_tracks(grid, 0, |_| true);
        self.judge(grid, u64::MAX);
        self.spectra[0].sort(grid, &[], &mut []);
    }

    /// Gives each track the strongest free cluster that it touches. Those that stand alone choose first, by age.
    fn match_clusters(&mut self, grid: &Grid, start: u64) {
        let Self { all, live, spectra: [spectrum, _], cluster_at, takers, touches, carriers, .. } = self;
        let (clusters, count, wraps) = (&spectrum.clusters, cluster_at.len(), grid.bins.complex);
        for (index, cluster) in clusters.iter().enumerate().rev() {
            cluster.core.bins(count, wraps).into_iter().for_each(|bins| cluster_at[bins].fill(index as u32));
        }
        takers.clear();
        takers.resize(clusters.len(), NONE);
        touches.clear();
        live.sort_unstable_by_key(|&id| {
            let Track { stands_alone, born, latest, .. } = &all[id];
            (if *stands_alone { *born } else { u64::MAX }, Reverse(latest.sum.to_bits()), id)
        });
        for &id in live.iter() {
            let (track, first) = (&mut all[id], touches.len());
            track.power = [0.0, track.power[0]];
            if track.carrier.is_some() {
                continue;
            }
            let near = &carriers[carriers::beside(carriers, track.latest.peak_bin)];
            let crossing = near.iter().find_map(|(_, carrier)| track.crossing(grid, start, carrier));
            for bins in track.expected(grid).hull(crossing.unwrap_or(Interval::EMPTY)).bins(count, wraps) {
                let found = cluster_at[bins].chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&index| index != NONE);
                let accepted = found.filter(|&index| track.accepts(grid, start, &clusters[index as usize]));
                touches.extend(accepted.map(|index| (id, index, track.latest.sum)));
            }
            let touched = touches[first..].iter().map(|&(_, index, _)| index as usize);
            match touched.filter(|&index| takers[index] == NONE).min() {
                Some(index) => takers[index] = id as u32,
                None => {
                    track.alone_since = start;
                    let is_hidden = crossing.is_some() || spectrum.hides(track.latest.peak_bin);
                    if track.stands_alone && touches.len() == first && is_hidden {
                        track.alive = start;
                    }
                }
            }
        }
        for cluster in clusters.iter() {
            cluster.core.bins(count, wraps).into_iter().for_each(|bins| cluster_at[bins].fill(NONE));
        }
    }

    fn take_clusters(&mut self, grid: &Grid, start: u64) {
        for index in 0..self.takers.len() {
            let cluster = self.spectra[0].clusters[index];
            if self.takers[index] == NONE && !cluster.over.is_empty() {
                let track = Track::new(self.families.found(), start, cluster);
                self.takers[index] = self.begin(track) as u32;
            }
            if let Some(track) = self.all.get_mut(self.takers[index] as usize) {
                track.carry_on(grid, start, &cluster, &mut self.families);
            }
        }
        for &(id, index, power) in &self.touches {
            let (taker, cluster) = (self.takers[index as usize], &self.spectra[0].clusters[index as usize]);
            if taker != NONE && taker as usize != id {
                let (tracks, powers) = ([id, taker as usize], [power, cluster.sum]);
                self.contacts.push_back(Contact { at: start, tracks, powers });
                for [id, other] in [tracks, [tracks[1], tracks[0]]] {
                    let track = &mut self.all[id];
                    track.alone_since = start;
                    track.seesaw.iter_mut().filter(|(with, _)| *with == other).for_each(|(_, seesaw)| seesaw.blind());
                }
            }
        }
    }

    /// Gives each carrier its share of the frame, and notes how the tracks on each side of it behave.
    fn follow_carriers(&mut self, grid: &Grid, start: u64) {
        let Self { all, families, carriers, takers, spectra: [spectrum, _], .. } = self;
        carriers.iter_mut().for_each(|(_, carrier)| carrier.cover = 0.0);
        for cluster in &spectrum.clusters {
            let beside = carriers::beside(carriers, cluster.peak_bin);
            for (_, carrier) in carriers[beside].iter_mut().filter(|(_, carrier)| carrier.is_under(cluster.bins)) {
                carrier.cover += cluster.sum;
            }
        }
        for (cluster, &taker) in spectrum.clusters.iter().zip(&*takers).filter(|(_, taker)| **taker != NONE) {
            let beside = carriers[carriers::beside(carriers, cluster.peak_bin)].iter();
            for sign in beside.filter_map(|carrier| Ride::of(grid, &spectrum.lobes, cluster, carrier)) {
                all[taker as usize].ride_on(sign);
            }
            let track = &all[taker as usize];
            if let Some(ride) = track.ride.filter(|ride| all[ride.carrier].carrier.is_some()) {
                all[taker as usize].ride = Some(Ride { energy: ride.energy + f64::from(cluster.sum), ..ride });
            }
        }
        carriers.iter().for_each(|&(id, carrier)| all[id].follow(grid, start, carrier, families));
    }

    fn begin(&mut self, track: Track) -> usize {
        let id = self.free.pop().unwrap_or(self.all.len());
        match self.all.get_mut(id) {
            Some(old) => *old = track,
            None => self.all.push(track),
        }
        self.live.push(id);
        id
    }

    /// Finds the tracks that have now lasted by themselves, and those that have become steady carriers.
    fn establish(&mut self, grid: &Grid, start: u64) {
        for place in 0..self.live.len() {
            let mut id = self.live[place];
            if let Some(ride) = self.all[id].ride.filter(|ride| self.all[ride.carrier].alive + grid.settling() < start)
            {
                kinship::judge_ride(grid, &mut self.families, &mut self.shifts, &self.all[id], &self.all[ride.carrier]);
                self.all[id].ride = None;
            }
            let track = &mut self.all[id];
            if track.carrier.is_none() && track.seen == start && track.is_even(grid) {
                id = track.leave_tone(grid, &mut self.families).map_or(id, |tone| self.begin(tone));
                self.all[id].carrier = Some(Carrier::new(self.all[id].latest, start));
            }
            let track = &mut self.all[id];
            let is_steady = track.tone_frames >= 2 && 2 * (track.tone_frames - 1) * grid.hop >= grid.length;
            if !track.stands_alone && (is_steady || start - track.alone_since >= grid.settling()) {
                (track.stands_alone, self.families.of(track.member).is_established) = (true, true);
            }
        }
    }

    /// Watches whether each track trades power with its neighbour, as the tones of FSK do.
    fn weigh_neighbours(&mut self, grid: &Grid, start: u64) {
        let Self { all, live, families, shifts, spectra: [now, before], .. } = self;
        if let Some(pair) = kinship::trade(grid, live.iter().map(|&id| &all[id])) {
            shifts.propose(grid, families, pair, 0.0);
        }
        shifts.watch(grid, start, live.iter().map(|&id| &all[id]));
        live.sort_unstable_by_key(|&id| all[id].latest.peak_bin as u32);
        for (place, &id) in live.iter().enumerate() {
            let track = &all[id];
            let is_present = |track: &Track| track.seen + grid.hop >= start;
            let mut above = live[place + 1..].iter().copied().take(1 + MOST_BETWEEN);
            let partner = above
                .find(|&other| {
                    is_present(&all[other])
                        && 10.0 * all[other].most > track.most
                        && !track.is_on_with(grid, &all[other])
                })
                .filter(|&other| {
                    is_present(track) && all[other].latest.peak_bin - track.latest.peak_bin <= grid.reach()
                });
            if let Some((other, seesaw)) = all[id].seesaw.take_if(|(other, _)| Some(*other) != partner) {
                seesaw.judge(grid, families, shifts, [&all[id], &all[other]]);
            }
            let Some(other) = partner else { continue };
            let (pair, mut seesaw) =
                ([&all[id], &all[other]], all[id].seesaw.map(|(_, seesaw)| seesaw).unwrap_or_default());
            let is_hidden = |track: &&Track| {
                let bin = track.latest.peak_bin;
                (track.seen < start && now.hides(bin)) || (track.born == start && before.hides(bin))
            };
            if pair.iter().any(is_hidden) {
                seesaw.blind();
            }
            seesaw.add(grid, start, pair);
            all[id].seesaw = Some((other, seesaw));
        }
    }

    fn end_tracks(&mut self, grid: &Grid, now: u64, has_ended: impl Fn(&Track) -> bool) {
        let Self { all, live, families, shifts, ended, .. } = self;
        live.retain(|&id| {
            let track = &all[id];
            if !has_ended(track) {
                return true;
            }
            track.seesaw.inspect(|(other, seesaw)| seesaw.judge(grid, families, shifts, [track, &all[*other]]));
            let body = Body { power: track.most, core: track.usual_core(), on: track.on_time.interval(grid) };
            let family = families.of(track.member);
            family.body = family.body.with(body);
            ended.push_back((now, id));
            false
        });
    }

    /// Decides what is old enough to be decided, and forgets the tracks that nothing can be compared with any more.
    fn judge(&mut self, grid: &Grid, now: u64) {
        let Self { all, families, live, ended, judged, contacts, shifts, anchors, free, .. } = self;
        let is_due = |since: u64, settlings: u64| since + settlings * grid.settling() <= now;
        while let Some(contact) = contacts.pop_front_if(|contact| is_due(contact.at, 2)) {
            contact.judge(families, contact.tracks.map(|id| &all[id]));
        }
        if ended.front().is_some_and(|&(since, _)| is_due(since, 2)) {
            anchors.clear();
            let around = live.iter().copied().chain(ended.iter().chain(&*judged).map(|&(_, id)| id));
            anchors.extend(around.filter(|&id| kinship::may_have_kin(grid, &all[id])));
            if anchors.len() > MOST_ANCHORS {
                anchors.select_nth_unstable_by_key(MOST_ANCHORS, |&id| Reverse(all[id].most.to_bits()));
                anchors.truncate(MOST_ANCHORS);
            }
        }
        while let Some((since, id)) = ended.pop_front_if(|(since, _)| is_due(*since, 2)) {
            kinship::judge(grid, families, shifts, &all[id], anchors.iter().map(|&anchor| &all[anchor]));
            all[id].ride.inspect(|ride| kinship::judge_ride(grid, families, shifts, &all[id], &all[ride.carrier]));
            judged.push_back((since, id));
        }
        while let Some((_, id)) = judged.pop_front_if(|(since, _)| is_due(*since, 3)) {
            families.leave(all[id].member);
            free.push(id);
        }
        shifts.settle(grid, families, now);
    }
}
