//! Steady carriers, which are taken out of each spectrum before the rest is sorted into clusters.
//!
//! One spectrum cannot tell a carrier's own modulation from another signal on top of it. So whatever comes to lie
//! around a carrier is followed as a track of its own, and its `Ride` gathers the signs that the two belong together.

use std::ops::Range;

use super::clusters::{Cluster, NULL};
use super::interval::Interval;
use super::{Grid, Hit};

/// In bins: how far a carrier's peak and edges may move from one frame to the next.
const WANDER: f64 = 2.0;
/// The shares of its usual peak under which a carrier has lost power, and under which it is not there.
const FALLEN: f32 = 0.7;
const GONE: f32 = 0.25;
/// No modulation gives a carrier this many times its power.
pub(super) const MORE: f32 = 1.5;

/// A tone that has been steady by itself, and what has become of it in this frame.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    /// As it was when it was last undisturbed.
    pub usual: Cluster,
    /// Its share of this frame.
    pub now: Option<Cluster>,
    /// The power of the clusters that lie around it. While it takes its share, this is still the last frame's.
    pub cover: f32,
    /// Its peak over the last two frame lengths or so, as a share of the usual one.
    level: f32,
    /// When it last had anything like its usual power.
    present_at: u64,
}

impl Carrier {
    pub fn new(usual: Cluster, now: u64) -> Self {
        Self { usual, now: Some(usual), cover: 0.0, level: 1.0, present_at: now }
    }

    /// Takes its share of `hit`, which holds its bin. Returns whether that was all of it.
    fn take(&mut self, grid: &Grid, hit: &mut Hit) -> bool {
        let (usual, whole) = (self.usual, Cluster::of(hit, grid));
        let has_the_peak = (whole.peak_bin - usual.peak_bin).abs() <= WANDER;
        let may_have_grown = self.cover < MORE * usual.sum && usual.over.widened(WANDER).holds(whole.over);
        if has_the_peak && hit.sum < usual.sum * if may_have_grown { 10.0 } else { MORE } {
            self.now = Some(whole);
            return true;
        }
        // Where there is power enough to hide it, it is taken to go on as before.
        if hit.sum >= MORE * usual.sum && hit.peak > GONE * usual.peak {
            self.now = Some(usual);
            if has_the_peak && GONE * hit.peak < usual.peak {
                // The two add in amplitude. No second peak is known, but noise has one at four times its mean.
                let added = (hit.peak.sqrt() - usual.peak.sqrt()).powi(2).max(0.01 * usual.peak);
                hit.sum = (hit.sum - usual.sum * hit.peak / usual.peak).max(added);
                hit.lower_peak(added.max(4.0 * hit.sum / hit.bins().width().max(4.0) as f32));
            } else {
                hit.sum -= usual.sum;
                hit.lower_peak(hit.sum);
            }
        }
        false
    }

    fn share(&self) -> f32 {
        self.now.map_or(0.0, |now| now.peak / self.usual.peak)
    }

    /// Whether it has kept its level lately, though another signal may make it flicker.
    pub fn is_steady(&self) -> bool {
        self.level > FALLEN
    }

    pub fn is_under(&self, bins: Interval) -> bool {
        bins.widened(NULL).overlap(self.now.map_or(self.usual.bins, |now| now.bins)) >= 0.0
    }

    /// Follows its drift and fading. Returns whether it is still there.
    pub fn follow(&mut self, grid: &Grid, start: u64) -> bool {
        let share = self.share();
        if let Some(now) = self.now.filter(|_| share > GONE) {
            self.present_at = start;
            let is_undisturbed = self.cover == 0.0 && !now.over.is_empty();
            if now.is_tone && is_undisturbed && share > FALLEN {
                self.usual = now;
            } else {
                self.usual.shift(now.peak_bin - self.usual.peak_bin);
            }
        }
        // A stronger signal may cancel it for a while.
        if self.cover > MORE * self.usual.sum {
            self.present_at = start;
        } else {
            self.level += (share.min(2.0) - self.level) * grid.hop as f32 / grid.settling() as f32;
        }
        start - self.present_at < grid.length.max(2 * grid.hop)
    }
}

/// The places of the nearest carriers below and above `bin`.
pub(super) fn beside(carriers: &[(usize, Carrier)], bin: f64) -> Range<usize> {
    let above = carriers.partition_point(|(_, carrier)| carrier.usual.peak_bin < bin);
    above.saturating_sub(1)..carriers.len().min(above + 1)
}

/// Takes each carrier out of `hits`, and closes the hole if it lay within a signal. Both lists rise in frequency.
pub(super) fn take_out(grid: &Grid, hits: &mut Vec<Hit>, carriers: &mut [(usize, Carrier)]) {
    carriers.iter_mut().for_each(|(_, carrier)| carrier.now = None);
    let (mut carriers, mut kept) = (carriers.iter_mut().map(|(_, carrier)| carrier).peekable(), 0_usize);
    for place in 0..hits.len() {
        let (mut hit, mut is_taken) = (hits[place], false);
        while let Some(carrier) = carriers.next_if(|carrier| carrier.usual.peak_bin < hit.end_bin.into()) {
            is_taken = is_taken || (hit.bins().contains(carrier.usual.peak_bin) && carrier.take(grid, &mut hit));
        }
        if !is_taken {
            (hits[kept], kept) = (hit, kept + 1);
            continue;
        }
        let is_near = |other: &Hit| other.bins().widened(NULL + 1.0).overlap(hit.bins()) >= 0.0;
        if hits[..kept].last().is_some_and(is_near) && hits.get(place + 1).is_some_and(is_near) {
            hits[kept - 1].end_bin = hits[kept - 1].end_bin.max(hit.end_bin - 1);
        }
    }
    hits.truncate(kept);
}

/// How a track has behaved around a carrier.
#[derive(Clone, Copy)]
pub(super) struct Ride {
    /// The place of the carrier's track.
    pub carrier: usize,
    /// The track's power in all its frames while there was a carrier, and in those in which it looked like modulation.
    pub energy: f64,
    pub as_modulation: f64,
    /// The carrier lay within its core.
    pub is_on_top: bool,
}

impl Ride {
    /// What `cluster` says of a carrier in this frame, if anything. `lobes` are the hits that the carriers have left.
    pub fn of(grid: &Grid, lobes: &[Hit], cluster: &Cluster, (id, carrier): &(usize, Carrier)) -> Option<Self> {
        let usual = &carrier.usual;
        let is_mirrored = cluster.peak < usual.peak && is_mirrored(grid, lobes, cluster, usual.peak_bin);
        let is_on_top = carrier.is_under(cluster.core);
        let total = carrier.cover + carrier.now.map_or(0.0, |now| now.sum);
        let has_its_power = carrier.share() < FALLEN && (is_on_top || total > FALLEN * usual.sum);
        // Amplitude modulation has mirrored sidebands, and any other kind takes their power from the carrier.
        let is_modulation = carrier.cover.max(cluster.sum) < MORE * usual.sum && (is_mirrored || has_its_power);
        (is_mirrored || carrier.is_under(cluster.bins)).then_some(Self {
            carrier: *id,
            energy: 0.0,
            as_modulation: if is_modulation { cluster.sum.into() } else { 0.0 },
            is_on_top,
        })
    }
}

/// Whether the cluster's peak has a twin on the other side of `bin`.
fn is_mirrored(grid: &Grid, lobes: &[Hit], cluster: &Cluster, bin: f64) -> bool {
    let mirror = 2.0 * bin - cluster.peak_bin;
    let first = lobes.partition_point(|lobe| f64::from(lobe.peak_bin) < mirror - 1.0);
    (WANDER..=2.0 * grid.reach()).contains(&(cluster.peak_bin - bin).abs())
        && lobes.get(first).is_some_and(|twin| {
            f64::from(twin.peak_bin) <= mirror + 1.0 && (0.5..2.0).contains(&(twin.peak / cluster.peak))
        })
}
