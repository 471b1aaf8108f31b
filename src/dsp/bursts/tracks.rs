//! Following clusters from frame to frame.
//!
//! A track takes one cluster a frame, so the splatter of an edge, which touches everything, joins nothing by
//! itself. Whether tracks belong together is decided a few frames later, when it is known which of them lasted.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::clusters::{Cluster, MARGINAL, Spectrum};
use super::duration::OnTime;
use super::families::{Body, Families};
use super::interval::Interval;
use super::kinship::{self, Contact, Seesaw};
use super::{Grid, Hit};

/// In frame lengths: how long a weak burst may stay just under the threshold and still go on.
const LONGEST_HOLD: u64 = 64;
/// A track that has ended is compared with this many of the strongest around it, so the cost stays linear.
const MOST_ANCHORS: usize = 64;
/// How many tracks may lie between the two tones of FSK.
const MOST_BETWEEN: usize = 3;
const NONE: u32 = u32::MAX;

/// Times are the first samples of frames, and frequencies are in bins.
pub(super) struct Track {
    /// Its name in `Families`.
    pub member: usize,
    pub born: u64,
    /// When it last had a cluster, and when that was last over the threshold.
    pub seen: u64,
    over_at: u64,
    /// Later than `seen` while another signal hides it.
    alive: u64,
    alone_since: u64,
    /// For how many frames it has been one strong tone.
    tone_frames: u64,
    /// The bin at which it was lately a steady tone, and when. Another signal's edge may pull its peak away.
    home: Option<(f64, u64)>,
    /// It has lasted by itself, and so is a signal and no fragment.
    pub stands_alone: bool,
    pub latest: Cluster,
    /// Its power in this frame and the one before, which is 0 where it had no cluster.
    pub power: [f32; 2],
    /// Where its peak first was, and where it has been.
    pub first_bin: f64,
    pub peak_bins: Interval,
    /// Its highest power, the peak's bin then, and its highest margin.
    pub most: f32,
    pub main_bin: f64,
    pub margin: f32,
    pub widest_reach: f64,
    /// The logarithms of its reach in the frames between its edges: their sum and count.
    reaches: (f64, u32),
    /// Weighted by power: the sums of 1, of the core's middle, and of the logarithm of its width.
    cores: [f64; 3],
    on_time: OnTime,
    /// With the next track up in frequency.
    seesaw: Option<(usize, Seesaw)>,
}

impl Track {
    fn new(member: usize, start: u64, cluster: Cluster) -> Self {
        Self {
            member,
            born: start,
            seen: start,
            over_at: start,
            alive: start,
            alone_since: start,
            tone_frames: 0,
            home: None,
            stands_alone: false,
            latest: cluster,
            power: [0.0; 2],
            first_bin: cluster.peak_bin,
            peak_bins: Interval::EMPTY,
            most: 0.0,
            main_bin: cluster.peak_bin,
            margin: 0.0,
            widest_reach: 0.0,
            reaches: (0.0, 0),
            cores: [0.0; 3],
            on_time: OnTime::default(),
            seesaw: None,
        }
    }

    /// How far its skirts reach in the middle of its life, if it is long enough to have one.
    pub fn usual_reach(&self) -> Option<f64> {
        (self.reaches.1 > 0).then(|| (self.reaches.0 / f64::from(self.reaches.1)).exp())
    }

    pub fn usual_core(&self) -> Interval {
        let [weight, middle, width] = self.cores;
        Interval::around(middle / weight, (width / weight).exp() / 2.0)
    }

    /// Where a cluster must touch to carry it on. A wide signal may be a sweep, or show only specks.
    fn expected(&self, grid: &Grid) -> Interval {
        let core = self.latest.core;
        let may_jump = 2 * grid.hop > grid.length || self.latest.margin < 4.0;
        let share = if may_jump { 0.5 } else { 0.1 };
        let near = core.widened(if core.width() > 4.0 * grid.tone_width { share * core.width() } else { 0.0 });
        let home = self.home.filter(|(home, _)| (home - core.middle()).abs() <= grid.reach());
        home.map_or(near, |(home, _)| near.hull(Interval::around(home, 0.0)))
    }

    fn accepts(&self, grid: &Grid, start: u64, cluster: &Cluster) -> bool {
        if cluster.over.is_empty() {
            // A strong burst must end even if a spur lies just under the threshold.
            return self.margin < MARGINAL && start - self.over_at <= LONGEST_HOLD * grid.length;
        }
        let is_click = cluster.core.width() > 4.0 * self.latest.core.width() && cluster.sum > 4.0 * self.latest.sum;
        !(self.stands_alone && is_click)
    }

    fn carry_on(&mut self, grid: &Grid, start: u64, cluster: &Cluster) {
        if self.seen - self.born >= grid.length {
            self.reaches = (self.reaches.0 + (self.latest.reach + 1.0).ln(), self.reaches.1 + 1);
        }
        let is_same_tone = (cluster.peak_bin - self.latest.peak_bin).abs() <= 1.0;
        let is_strong_tone = cluster.is_tone && cluster.margin > MARGINAL;
        self.tone_frames = u64::from(is_strong_tone) * (1 + u64::from(is_same_tone) * self.tone_frames);
        if cluster.sum > self.most {
            (self.most, self.main_bin) = (cluster.sum, cluster.peak_bin);
        }
        let weight = f64::from(cluster.sum);
        for (sum, term) in self.cores.iter_mut().zip([1.0, cluster.core.middle(), cluster.core.width().ln()]) {
            *sum += weight * term;
        }
        self.peak_bins = self.peak_bins.hull(Interval::around(cluster.peak_bin, 0.0));
        self.on_time.add(grid, start, cluster);
        (self.margin, self.widest_reach) = (self.margin.max(cluster.margin), self.widest_reach.max(cluster.reach));
        (self.seen, self.alive, self.latest, self.power[0]) = (start, start, *cluster, cluster.sum);
    }
}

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
            spectra: Default::default(),
            cluster_at: vec![NONE; bins],
            takers: Vec::new(),
            touches: Vec::new(),
            anchors: Vec::new(),
        }
    }

    /// A frame without hits would change nothing.
    pub fn is_idle(&self) -> bool {
        self.all.len() == self.free.len()
    }

    pub fn add_frame(&mut self, grid: &Grid, start: u64, hits: &[Hit]) {
        self.end_tracks(grid, start, |track| track.alive + grid.length < start);
        let matters = !self.live.is_empty() || hits.iter().any(|hit| hit.margin > 1.0);
        self.spectra.swap(0, 1);
        self.spectra[0].sort(grid, if matters { hits } else { &[] });
        if matters {
            self.match_clusters(grid, start);
            self.take_clusters(grid, start);
            self.weigh_neighbours(grid, start);
        }
        self.judge(grid, start);
    }

    pub fn end_all(&mut self, grid: &Grid) {
        self.end_tracks(grid, 0, |_| true);
        self.judge(grid, u64::MAX);
        self.spectra[0].sort(grid, &[]);
    }

    /// Gives each track the strongest free cluster that it touches. Those that stand alone choose first, by age.
    fn match_clusters(&mut self, grid: &Grid, start: u64) {
        let Self { all, live, spectra: [spectrum, _], cluster_at, takers, touches, .. } = self;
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
            for bins in track.expected(grid).bins(count, wraps) {
                let found = cluster_at[bins].chunk_by(|a, b| a == b).map(|run| run[0]).filter(|&index| index != NONE);
                let accepted = found.filter(|&index| track.accepts(grid, start, &clusters[index as usize]));
                touches.extend(accepted.map(|index| (id, index, track.latest.sum)));
            }
            let touched = touches[first..].iter().map(|&(_, index, _)| index as usize);
            let is_away = |index: usize| track.home.is_some_and(|(home, _)| !clusters[index].core.contains(home));
            match touched.filter(|&index| takers[index] == NONE).min_by_key(|&index| (is_away(index), index)) {
                Some(index) => takers[index] = id as u32,
                None => {
                    track.alone_since = start;
                    if track.stands_alone && touches.len() == first && spectrum.hides(track.latest.peak_bin) {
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
        for (cluster, taker) in self.spectra[0].clusters.iter().zip(&mut self.takers) {
            if *taker == NONE && !cluster.over.is_empty() {
                let (track, id) = (Track::new(self.families.found(), start, *cluster), self.free.pop());
                *taker = id.unwrap_or(self.all.len()) as u32;
                match id {
                    Some(id) => self.all[id] = track,
                    None => self.all.push(track),
                }
                self.live.push(*taker as usize);
            }
            let Some(track) = self.all.get_mut(*taker as usize) else { continue };
            track.carry_on(grid, start, cluster);
            if !cluster.over.is_empty() {
                let family = self.families.of(track.member);
                (family.first_sample, family.end_sample) = (family.first_sample.min(start), start + grid.length);
                (family.over, family.peak) = (family.over.hull(cluster.over), family.peak.max(cluster.peak));
                track.over_at = start;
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
        for &id in &self.live {
            let track = &mut self.all[id];
            let is_steady = track.tone_frames >= 2 && 2 * (track.tone_frames - 1) * grid.hop >= grid.length;
            track.home = track.home.filter(|(_, at)| start - at <= grid.settling());
            track.home = is_steady.then_some((track.latest.peak_bin, start)).or(track.home);
            if !track.stands_alone && (is_steady || start - track.alone_since >= grid.settling()) {
                (track.stands_alone, self.families.of(track.member).is_established) = (true, true);
            }
        }
    }

    /// Watches whether each track trades power with its neighbour, as the tones of FSK do.
    fn weigh_neighbours(&mut self, grid: &Grid, start: u64) {
        let Self { all, live, families, spectra: [now, before], .. } = self;
        live.sort_unstable_by_key(|&id| all[id].latest.peak_bin as u32);
        for (place, &id) in live.iter().enumerate() {
            let track = &all[id];
            let is_present = |track: &Track| track.seen + grid.hop >= start;
            let mut above = live[place + 1..].iter().copied().take(1 + MOST_BETWEEN);
            let partner =
                above.find(|&other| is_present(&all[other]) && 10.0 * all[other].most > track.most).filter(|&other| {
                    is_present(track) && all[other].latest.peak_bin - track.latest.peak_bin <= grid.reach()
                });
            if let Some((other, seesaw)) = all[id].seesaw.take_if(|(other, _)| Some(*other) != partner) {
                seesaw.judge(families, [&all[id], &all[other]]);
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
        let Self { all, live, families, ended, .. } = self;
        live.retain(|&id| {
            let track = &all[id];
            if !has_ended(track) {
                return true;
            }
            track.seesaw.inspect(|(other, seesaw)| seesaw.judge(families, [track, &all[*other]]));
            let body = Body { power: track.most, core: track.usual_core(), on: track.on_time.interval(grid) };
            let family = families.of(track.member);
            family.body = family.body.with(body);
            ended.push_back((now, id));
            false
        });
    }

    /// Decides what is old enough to be decided, and forgets the tracks that nothing can be compared with any more.
    fn judge(&mut self, grid: &Grid, now: u64) {
        let Self { all, families, live, ended, judged, contacts, anchors, free, .. } = self;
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
            kinship::judge(grid, families, &all[id], anchors.iter().map(|&anchor| &all[anchor]));
            judged.push_back((since, id));
        }
        while let Some((_, id)) = judged.pop_front_if(|(since, _)| is_due(*since, 3)) {
            families.leave(all[id].member);
            free.push(id);
        }
    }
}
