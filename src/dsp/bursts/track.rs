//! One signal as it is followed in time: where it is expected, and what is known of it so far.

use super::FrameGrid;
use super::association::Anticorrelation;
use super::carriers::{Carrier, CarrierLink, MODULATION_LIMIT};
use super::clusters::{Cluster, MARGINAL};
use super::duration::OnTime;
use super::interval::Interval;
use super::sets::TrackSets;

/// For how many frame lengths a weak burst may stay just under the threshold without ending.
const LONGEST_HOLD: u64 = 64;

/// A track's state before it became a constant tone.
#[derive(Clone, Copy, Default)]
struct Before {
    seen: u64,
    on_time: OnTime,
    /// The power that it lately had outside its highest line.
    spread: f32,
}

/// Times are the first samples of frames, and frequencies are in bins.
#[derive(Default)]
pub(super) struct Track {
    /// Its node in `TrackSets`.
    pub member: usize,
    pub began: u64,
    /// When it last had a cluster, and when it last had one over the threshold.
    pub seen: u64,
    over_at: u64,
    /// When it was last believed to be on. That is later than `seen` while another signal hides it.
    pub active_at: u64,
    pub alone_since: u64,
    /// For how many frames it has been one strong tone.
    pub tone_frames: u64,
    /// For how many frames it has been one tone of constant level, and not a sideband.
    constant_frames: u64,
    /// Its state before those frames.
    before: Before,
    pub carrier: Option<Carrier>,
    /// The last stretch of samples in which it was a carrier that kept its level.
    steady: Interval,
    /// Its link to the first carrier that it met.
    pub link: Option<CarrierLink>,
    /// The samples ended before it did.
    pub is_cut_off: bool,
    /// It has lasted by itself, so it is a signal and not a fragment of one.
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
    pub max_power: f32,
    pub main_bin: f64,
    pub margin: f32,
    pub widest_reach: f64,
    /// The logarithms of its reach in the frames between its edges, as a sum and a count: in all those frames, and in
    /// the ones in which it had skirts.
    reaches: [(f64, u32); 2],
    /// Weighted by power: the sums of 1, of the core's middle, and of the logarithm of its width.
    cores: [f64; 3],
    pub on_time: OnTime,
    /// The index of the next track up in frequency, and how their powers move against each other.
    pub exchange: Option<(usize, Anticorrelation)>,
}

impl Track {
    pub fn new(member: usize, start: u64, cluster: Cluster) -> Self {
        Self {
            member,
            began: start,
            seen: start,
            over_at: start,
            active_at: start,
            alone_since: start,
            latest: cluster,
            first_bin: cluster.peak_bin,
            main_bin: cluster.peak_bin,
            ..Self::default()
        }
    }

    /// How far its skirts reach in the middle of its life, if it is long enough to have one. Pauses in its modulation
    /// do not count.
    pub fn usual_reach(&self, grid: &FrameGrid) -> Option<f64> {
        let (sum, count) = self.reaches[usize::from(self.is_modulated(grid))];
        (count > 0).then(|| (sum / f64::from(count)).exp())
    }

    /// Whether it has had skirts for longer than the edges of a plain tone give them.
    pub fn is_modulated(&self, grid: &FrameGrid) -> bool {
        let [(_, all), (_, with_skirts)] = self.reaches;
        2 * with_skirts > all || u64::from(with_skirts) * grid.hop >= grid.settling()
    }

    pub fn usual_core(&self) -> Interval {
        let [weight, middle, width] = self.cores;
        Interval::around(middle / weight, (width / weight).exp() / 2.0)
    }

    /// The bins that a cluster must touch to continue it. A wide signal gets more room, as it may be a sweep or show
    /// only in scattered hits.
    pub fn expected(&self, grid: &FrameGrid) -> Interval {
        let core = self.latest.core;
        let may_jump = 2 * grid.hop > grid.length || self.latest.margin < 4.0;
        let share = if may_jump { 0.5 } else { 0.1 };
        core.widened(if core.width() > 4.0 * grid.tone_width { share * core.width() } else { 0.0 })
    }

    /// The bins in which a sweep that has run into `carrier` may come out again.
    pub fn crossing(&self, grid: &FrameGrid, start: u64, carrier: &Carrier) -> Option<Interval> {
        let (core, travel) = (self.latest.core, (self.latest.core.middle() - self.first_bin).abs());
        let [down, up] = self.moves;
        if down.max(up) < 3 * (down.min(up) + 1) || travel <= core.width() {
            return None;
        }
        let speed = travel / (self.seen - self.began) as f64;
        let step = speed * grid.hop as f64 + grid.tone_width;
        let bins = core.hull(carrier.usual.bins).widened(step);
        (carrier.is_under(core.widened(step)) && speed * (start - self.seen) as f64 <= bins.width()).then_some(bins)
    }

    /// Whether one was a steady carrier while the other was on, so that they cannot be two tones of one transmitter.
    pub fn is_on_with(&self, grid: &FrameGrid, other: &Self) -> bool {
        let length = grid.length as f64;
        [(self, other), (other, self)].into_iter().any(|(carrier, other)| {
            let life = Interval::new(other.began as f64, other.seen as f64);
            carrier.steady.overlap(life) > 2.0 * length || carrier.steady.holds(life.widened(length))
        })
    }

    pub fn accepts(&self, grid: &FrameGrid, start: u64, cluster: &Cluster) -> bool {
        if cluster.over.is_empty() {
            // A strong burst must end even if a spur lies just under the threshold.
            return self.margin < MARGINAL && start - self.over_at <= LONGEST_HOLD * grid.length;
        }
        let is_click = cluster.core.width() > 4.0 * self.latest.core.width() && cluster.sum > 4.0 * self.latest.sum;
        !(self.stands_alone && is_click)
    }

    /// Adds this frame's evidence about a nearby carrier. It also keeps a sideband from becoming a carrier itself.
    pub fn add_evidence(&mut self, evidence: CarrierLink) {
        if evidence.as_modulation > 0.0 {
            self.constant_frames = 0;
        }
        match &mut self.link {
            Some(link) if link.carrier == evidence.carrier => {
                (link.as_modulation, link.is_on_top) =
                    (link.as_modulation + evidence.as_modulation, link.is_on_top || evidence.is_on_top);
            }
            Some(_) => {}
            None => {
                self.link = Some(CarrierLink { energy: self.on_time.energy() - f64::from(self.latest.sum), ..evidence })
            }
        }
    }

    /// Whether it has been one tone of constant level for a frame's length.
    pub fn is_constant(&self, grid: &FrameGrid) -> bool {
        self.constant_frames >= 3 && (self.constant_frames - 1) * grid.hop >= grid.length
    }

    /// Splits off a tone that remains after a stronger and wider signal has ended. This track then ends where that
    /// signal did, and a new track for the tone is returned.
    pub fn split_tone(&mut self, grid: &FrameGrid, sets: &mut TrackSets) -> Option<Self> {
        let Before { seen, on_time, spread } = self.before;
        let is_fresh = seen >= self.began + grid.length && self.seen <= seen + grid.settling();
        if !(self.stands_alone && is_fresh && spread > MODULATION_LIMIT * self.latest.sum) {
            return None;
        }
        // A line that was its peak from the start has been there all along.
        let was_there = [self.first_bin, self.main_bin].iter().any(|bin| (bin - self.latest.peak_bin).abs() <= 1.0);
        let began = if was_there { sets.of(self.member).first_sample } else { seen };
        let mut tone = Self::new(sets.make_set(), began, self.latest);
        for start in [tone.began, self.seen] {
            tone.carry_on(grid, start, &self.latest, sets);
        }
        (tone.constant_frames, tone.steady) =
            (self.constant_frames, Interval::new(tone.began as f64, self.seen as f64));
        (self.seen, self.active_at, self.on_time) = (seen, seen, on_time);
        (self.constant_frames, self.link) = (0, None);
        sets.of(self.member).end_sample = self.seen + grid.length;
        Some(tone)
    }

    /// Continues the track from its carrier's cluster. It stays a carrier for as long as that is present.
    pub fn follow(&mut self, grid: &FrameGrid, start: u64, mut carrier: Carrier, sets: &mut TrackSets) {
        if let Some(cluster) = carrier.now.filter(|now| !now.over.is_empty() || self.accepts(grid, start, now)) {
            self.carry_on(grid, start, &cluster, sets);
        }
        self.carrier = carrier.follow(grid, start).then_some(carrier);
        if self.carrier.is_none() {
            self.constant_frames = 0;
        } else if carrier.overlap_power > 0.0 {
            self.active_at = start;
        }
        if carrier.is_steady() {
            let (now, goes_on) = (start as f64, self.steady.high + grid.hop as f64 >= start as f64);
            self.steady = Interval::new(if goes_on { self.steady.low } else { now }, now);
            *sets.steady(self.member) = self.steady;
        }
    }

    pub fn carry_on(&mut self, grid: &FrameGrid, start: u64, cluster: &Cluster, sets: &mut TrackSets) {
        if !cluster.over.is_empty() {
            let set = sets.of(self.member);
            (set.first_sample, set.end_sample) = (set.first_sample.min(start), start + grid.length);
            (set.over, set.peak) = (set.over.hull(cluster.over), set.peak.max(cluster.peak));
            (set.max_power, self.over_at) = (set.max_power.max(cluster.sum), start);
        }
        if self.seen - self.began >= grid.length {
            let (reach, has_skirts) = ((self.latest.reach + 1.0).ln(), self.latest.reach > 3.0 * grid.tone_width);
            for (sum, count) in &mut self.reaches[..=usize::from(has_skirts)] {
                (*sum, *count) = (*sum + reach, *count + 1);
            }
        }
        let is_same_tone = (cluster.peak_bin - self.latest.peak_bin).abs() <= 1.0;
        let is_strong_tone = cluster.is_tone && cluster.margin > MARGINAL;
        self.tone_frames = u64::from(is_strong_tone) * (1 + u64::from(is_same_tone) * self.tone_frames);
        let is_constant = is_same_tone && (0.5..2.0).contains(&(cluster.peak / self.latest.peak));
        self.constant_frames =
            u64::from(cluster.is_tone && cluster.margin > 1.0) * (1 + u64::from(is_constant) * self.constant_frames);
        if self.constant_frames <= 1 {
            let spread = self.latest.sum - self.latest.peak * grid.tone_width as f32;
            self.before.spread = spread.max(0.8 * self.before.spread);
        }
        if self.constant_frames == 1 {
            (self.before.seen, self.before.on_time) = (self.seen, self.on_time);
        }
        if cluster.sum > self.max_power {
            (self.max_power, self.main_bin) = (cluster.sum, cluster.peak_bin);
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
        (self.seen, self.active_at, self.latest, self.power[0]) = (start, start, *cluster, cluster.sum);
    }
}
