//! One signal as it is followed in time: where it is expected, and what is known of it so far.

use super::Grid;
use super::carriers::{Carrier, MORE, Ride};
use super::clusters::{Cluster, MARGINAL};
use super::duration::OnTime;
use super::families::Families;
use super::interval::Interval;
use super::kinship::Seesaw;

/// In frame lengths: how long a weak burst may stay just under the threshold and still go on.
const LONGEST_HOLD: u64 = 64;

/// A track as it was before it became an even tone.
#[derive(Clone, Copy, Default)]
struct Before {
    seen: u64,
    on_time: OnTime,
    /// The power that it lately had outside its highest line.
    spread: f32,
}

/// Times are the first samples of frames, and frequencies are in bins.
pub(super) struct Track {
    /// Its name in `Families`.
    pub member: usize,
    pub born: u64,
    /// When it last had a cluster, and when that was last over the threshold.
    pub seen: u64,
    over_at: u64,
    /// Later than `seen` while another signal hides it.
    pub alive: u64,
    pub alone_since: u64,
    /// For how many frames it has been one strong tone.
    pub tone_frames: u64,
    /// For how many frames it has been one tone of an even level, and no sideband.
    even_frames: u64,
    /// How it stood before those frames.
    before: Before,
    pub carrier: Option<Carrier>,
    /// In samples: the last stretch in which it was a carrier that kept its level.
    steady: Interval,
    /// What it has to do with the first carrier that it met.
    pub ride: Option<Ride>,
    /// The samples ended before it did.
    pub is_cut_off: bool,
    /// It has lasted by itself, and so is a signal and no fragment.
    pub stands_alone: bool,
    pub latest: Cluster,
    /// Its power in this frame and the one before, which is 0 where it had no cluster.
    pub power: [f32; 2],
    /// Where its peak first was, and where it has been.
    pub first_bin: f64,
    pub peak_bins: Interval,
    /// How many times its core has moved down, and up.
    moves: [u32; 2],
    /// Its highest power, the peak's bin then, and its highest margin.
    pub most: f32,
    pub main_bin: f64,
    pub margin: f32,
    pub widest_reach: f64,
    /// The logarithms of its reach in the frames between its edges, as a sum and a count: in all those frames, and in
    /// the ones in which it had skirts.
    reaches: [(f64, u32); 2],
    /// Weighted by power: the sums of 1, of the core's middle, and of the logarithm of its width.
    cores: [f64; 3],
    pub on_time: OnTime,
    /// With the next track up in frequency.
    pub seesaw: Option<(usize, Seesaw)>,
}

impl Track {
    pub fn new(member: usize, start: u64, cluster: Cluster) -> Self {
        Self {
            member,
            born: start,
            seen: start,
            over_at: start,
            alive: start,
            alone_since: start,
            tone_frames: 0,
            even_frames: 0,
            before: Before::default(),
            carrier: None,
            steady: Interval::EMPTY,
            ride: None,
            is_cut_off: false,
            stands_alone: false,
            latest: cluster,
            power: [0.0; 2],
            first_bin: cluster.peak_bin,
            peak_bins: Interval::EMPTY,
            moves: [0; 2],
            most: 0.0,
            main_bin: cluster.peak_bin,
            margin: 0.0,
            widest_reach: 0.0,
            reaches: [(0.0, 0); 2],
            cores: [0.0; 3],
            on_time: OnTime::default(),
            seesaw: None,
        }
    }

    /// How far its skirts reach in the middle of its life, if it is long enough to have one. Pauses in its modulation
    /// do not count.
    pub fn usual_reach(&self, grid: &Grid) -> Option<f64> {
        let (sum, count) = self.reaches[usize::from(self.is_modulated(grid))];
        (count > 0).then(|| (sum / f64::from(count)).exp())
    }

    /// Whether it has had skirts for longer than the edges of a plain tone give them.
    pub fn is_modulated(&self, grid: &Grid) -> bool {
        let [(_, all), (_, with_skirts)] = self.reaches;
        2 * with_skirts > all || u64::from(with_skirts) * grid.hop >= grid.settling()
    }

    pub fn usual_core(&self) -> Interval {
        let [weight, middle, width] = self.cores;
        Interval::around(middle / weight, (width / weight).exp() / 2.0)
    }

    /// Where a cluster must touch to carry it on. A wide signal may be a sweep, or show only specks.
    pub fn expected(&self, grid: &Grid) -> Interval {
        let core = self.latest.core;
        let may_jump = 2 * grid.hop > grid.length || self.latest.margin < 4.0;
        let share = if may_jump { 0.5 } else { 0.1 };
        core.widened(if core.width() > 4.0 * grid.tone_width { share * core.width() } else { 0.0 })
    }

    /// The bins in which a sweep that has run into `carrier` may come out again.
    pub fn crossing(&self, grid: &Grid, start: u64, carrier: &Carrier) -> Option<Interval> {
        let (core, travel) = (self.latest.core, (self.latest.core.middle() - self.first_bin).abs());
        let [down, up] = self.moves;
        if down.max(up) < 3 * (down.min(up) + 1) || travel <= core.width() {
            return None;
        }
        let speed = travel / (self.seen - self.born) as f64;
        let step = speed * grid.hop as f64 + grid.tone_width;
        let bins = core.hull(carrier.usual.bins).widened(step);
        (carrier.is_under(core.widened(step)) && speed * (start - self.seen) as f64 <= bins.width()).then_some(bins)
    }

    /// Whether one was a steady carrier while the other was on, so that they cannot be two tones of one transmitter.
    pub fn is_on_with(&self, grid: &Grid, other: &Self) -> bool {
        let length = grid.length as f64;
        [(self, other), (other, self)].into_iter().any(|(carrier, other)| {
            let life = Interval::new(other.born as f64, other.seen as f64);
            carrier.steady.overlap(life) > 2.0 * length || carrier.steady.holds(life.widened(length))
        })
    }

    pub fn accepts(&self, grid: &Grid, start: u64, cluster: &Cluster) -> bool {
        if cluster.over.is_empty() {
            // A strong burst must end even if a spur lies just under the threshold.
            return self.margin < MARGINAL && start - self.over_at <= LONGEST_HOLD * grid.length;
        }
        let is_click = cluster.core.width() > 4.0 * self.latest.core.width() && cluster.sum > 4.0 * self.latest.sum;
        !(self.stands_alone && is_click)
    }

    /// Adds what this frame says of a carrier nearby. A sideband must not become a carrier itself.
    pub fn ride_on(&mut self, sign: Ride) {
        if sign.as_modulation > 0.0 {
            self.even_frames = 0;
        }
        match &mut self.ride {
            Some(ride) if ride.carrier == sign.carrier => {
                (ride.as_modulation, ride.is_on_top) =
                    (ride.as_modulation + sign.as_modulation, ride.is_on_top || sign.is_on_top);
            }
            Some(_) => {}
            None => self.ride = Some(Ride { energy: self.on_time.energy() - f64::from(self.latest.sum), ..sign }),
        }
    }

    /// Whether it has been one even tone for a frame's length.
    pub fn is_even(&self, grid: &Grid) -> bool {
        self.even_frames >= 3 && (self.even_frames - 1) * grid.hop >= grid.length
    }

    /// Its tone may be only what a stronger and wider signal has left behind. If so, this track ends where that signal
    /// did, and a new one for the tone is returned.
    pub fn leave_tone(&mut self, grid: &Grid, families: &mut Families) -> Option<Self> {
        let Before { seen, on_time, spread } = self.before;
        let is_fresh = seen >= self.born + grid.length && self.seen <= seen + grid.settling();
        if !(self.stands_alone && is_fresh && spread > MORE * self.latest.sum) {
            return None;
        }
        // A line that was its peak from the start has been there all along.
        let was_there = [self.first_bin, self.main_bin].iter().any(|bin| (bin - self.latest.peak_bin).abs() <= 1.0);
        let born = if was_there { families.of(self.member).first_sample } else { seen };
        let mut tone = Self::new(families.found(), born, self.latest);
        for start in [tone.born, self.seen] {
            tone.carry_on(grid, start, &self.latest, families);
        }
        (tone.even_frames, tone.steady) = (self.even_frames, Interval::new(tone.born as f64, self.seen as f64));
        (self.seen, self.alive, self.on_time) = (seen, seen, on_time);
        (self.even_frames, self.ride) = (0, None);
        families.of(self.member).end_sample = self.seen + grid.length;
        Some(tone)
    }

    /// Takes its share of the frame as a carrier, and stays one for as long as the carrier is there.
    pub fn follow(&mut self, grid: &Grid, start: u64, mut carrier: Carrier, families: &mut Families) {
        if let Some(cluster) = carrier.now.filter(|now| !now.over.is_empty() || self.accepts(grid, start, now)) {
            self.carry_on(grid, start, &cluster, families);
        }
        self.carrier = carrier.follow(grid, start).then_some(carrier);
        if self.carrier.is_none() {
            self.even_frames = 0;
        } else if carrier.cover > 0.0 {
            self.alive = start;
        }
        if carrier.is_steady() {
            let (now, goes_on) = (start as f64, self.steady.high + grid.hop as f64 >= start as f64);
            self.steady = Interval::new(if goes_on { self.steady.low } else { now }, now);
            *families.steady(self.member) = self.steady;
        }
    }

    pub fn carry_on(&mut self, grid: &Grid, start: u64, cluster: &Cluster, families: &mut Families) {
        if !cluster.over.is_empty() {
            let family = families.of(self.member);
            (family.first_sample, family.end_sample) = (family.first_sample.min(start), start + grid.length);
            (family.over, family.peak) = (family.over.hull(cluster.over), family.peak.max(cluster.peak));
            (family.most, self.over_at) = (family.most.max(cluster.sum), start);
        }
        if self.seen - self.born >= grid.length {
            let (reach, has_skirts) = ((self.latest.reach + 1.0).ln(), self.latest.reach > 3.0 * grid.tone_width);
            for (sum, count) in &mut self.reaches[..=usize::from(has_skirts)] {
                (*sum, *count) = (*sum + reach, *count + 1);
            }
        }
        let is_same_tone = (cluster.peak_bin - self.latest.peak_bin).abs() <= 1.0;
        let is_strong_tone = cluster.is_tone && cluster.margin > MARGINAL;
        self.tone_frames = u64::from(is_strong_tone) * (1 + u64::from(is_same_tone) * self.tone_frames);
        let is_even = is_same_tone && (0.5..2.0).contains(&(cluster.peak / self.latest.peak));
        self.even_frames =
            u64::from(cluster.is_tone && cluster.margin > 1.0) * (1 + u64::from(is_even) * self.even_frames);
        if self.even_frames <= 1 {
            let spread = self.latest.sum - self.latest.peak * grid.tone_width as f32;
            self.before.spread = spread.max(0.8 * self.before.spread);
        }
        if self.even_frames == 1 {
            (self.before.seen, self.before.on_time) = (self.seen, self.on_time);
        }
        if cluster.sum > self.most {
            (self.most, self.main_bin) = (cluster.sum, cluster.peak_bin);
        }
        let moved = cluster.core.middle() - self.latest.core.middle();
        self.moves[usize::from(moved > 0.0)] += u32::from(moved.abs() > 0.5);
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
