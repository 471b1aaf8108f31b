//! Steady carriers, which are subtracted from each spectrum before the rest is clustered.
//!
//! One spectrum cannot tell a carrier's own modulation from another signal on top of it. So whatever appears around a
//! carrier gets a track of its own, whose `CarrierLink` collects the evidence that the two belong together.

use std::ops::Range;

use super::clusters::{Cluster, WIDEST_NULL};
use super::interval::Interval;
use super::{FrameGrid, Hit};

/// How many bins a carrier's peak and edges may move from one frame to the next.
const MOST_DRIFT: f64 = 2.0;
/// Under these shares of its usual peak, a carrier counts as weakened and as absent.
const WEAKENED: f32 = 0.7;
const ABSENT: f32 = 0.25;
/// A carrier's own modulation never has this many times the carrier's power.
pub(super) const MODULATION_LIMIT: f32 = 1.5;

/// A tone that has been steady by itself, and its state in this frame.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    /// Its cluster when it was last undisturbed.
    pub usual: Cluster,
    /// Its cluster in this frame, if it has one.
    pub now: Option<Cluster>,
    /// The power of the clusters that overlap it. During `take`, this is still the last frame's.
    pub overlap_power: f32,
    /// Its peak over the last two frame lengths or so, as a share of the usual one.
    level: f32,
    /// The start of the last frame in which it was present.
    present_at: u64,
}

impl Carrier {
    pub fn new(usual: Cluster, now: u64) -> Self {
        Self { usual, now: Some(usual), overlap_power: 0.0, level: 1.0, present_at: now }
    }

    /// Subtracts the carrier from `hit`, which holds its bin. Returns true if the hit was nothing but the carrier.
    fn take(&mut self, grid: &FrameGrid, hit: &mut Hit) -> bool {
        let (usual, whole) = (self.usual, Cluster::of(hit, grid));
        let has_the_peak = (whole.peak_bin - usual.peak_bin).abs() <= MOST_DRIFT;
        let may_have_grown =
            self.overlap_power < MODULATION_LIMIT * usual.sum && usual.over.widened(MOST_DRIFT).holds(whole.over);
        if has_the_peak && hit.sum < usual.sum * if may_have_grown { 10.0 } else { MODULATION_LIMIT } {
            self.now = Some(whole);
            return true;
        }
        // If the hit is strong enough to hide the carrier, assume that the carrier is unchanged.
        if hit.sum >= MODULATION_LIMIT * usual.sum && hit.peak > ABSENT * usual.peak {
            self.now = Some(usual);
            if has_the_peak && ABSENT * hit.peak < usual.peak {
                // The two add in amplitude. The other signal's peak is unknown, but noise peaks at four times its mean.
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
        self.level > WEAKENED
    }

    pub fn is_under(&self, bins: Interval) -> bool {
        bins.widened(WIDEST_NULL).overlap(self.now.map_or(self.usual.bins, |now| now.bins)) >= 0.0
    }

    /// Follows its drift and fading. Returns whether it is still there.
    pub fn follow(&mut self, grid: &FrameGrid, start: u64) -> bool {
        let share = self.share();
        if let Some(now) = self.now.filter(|_| share > ABSENT) {
            self.present_at = start;
            let is_undisturbed = self.overlap_power == 0.0 && !now.over.is_empty();
            if now.is_tone && is_undisturbed && share > WEAKENED {
                self.usual = now;
            } else {
                self.usual.shift(now.peak_bin - self.usual.peak_bin);
            }
        }
        // A stronger signal may cancel it for a while.
        if self.overlap_power > MODULATION_LIMIT * self.usual.sum {
            self.present_at = start;
        } else {
            self.level += (share.min(2.0) - self.level) * grid.hop as f32 / grid.settling() as f32;
        }
        start - self.present_at < grid.length.max(2 * grid.hop)
    }
}

/// The indices of the nearest carriers below and above `bin`.
pub(super) fn beside(carriers: &[(usize, Carrier)], bin: f64) -> Range<usize> {
    let above = carriers.partition_point(|(_, carrier)| carrier.usual.peak_bin < bin);
    above.saturating_sub(1)..carriers.len().min(above + 1)
}

/// Subtracts each carrier from `hits`, and closes the hole if it lay within a signal. Both lists rise in frequency.
pub(super) fn subtract(grid: &FrameGrid, hits: &mut Vec<Hit>, carriers: &mut [(usize, Carrier)]) {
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
        let is_near = |other: &Hit| other.bins().widened(WIDEST_NULL + 1.0).overlap(hit.bins()) >= 0.0;
        if hits[..kept].last().is_some_and(is_near) && hits.get(place + 1).is_some_and(is_near) {
            hits[kept - 1].end_bin = hits[kept - 1].end_bin.max(hit.end_bin - 1);
        }
    }
    hits.truncate(kept);
}

/// The evidence that a track is the modulation of a nearby carrier.
#[derive(Clone, Copy)]
pub(super) struct CarrierLink {
    /// The index of the carrier's track.
    pub carrier: usize,
    /// The track's power summed over its frames with the carrier, and over those in which it looked like modulation.
    pub energy: f64,
    pub as_modulation: f64,
    /// The carrier lay within its core.
    pub is_on_top: bool,
}

impl CarrierLink {
    /// The evidence from `cluster` in this frame, or `None` if it has nothing to do with the carrier. `lobes` are the
    /// hits that remain once the carriers are subtracted.
    pub fn of(grid: &FrameGrid, lobes: &[Hit], cluster: &Cluster, (id, carrier): &(usize, Carrier)) -> Option<Self> {
        let usual = &carrier.usual;
        let is_mirrored = cluster.peak < usual.peak && is_mirrored(grid, lobes, cluster, usual.peak_bin);
        let is_on_top = carrier.is_under(cluster.core);
        let total = carrier.overlap_power + carrier.now.map_or(0.0, |now| now.sum);
        let has_its_power = carrier.share() < WEAKENED && (is_on_top || total > WEAKENED * usual.sum);
        // Amplitude modulation has mirrored sidebands, and any other kind takes their power from the carrier.
        let is_modulation =
            carrier.overlap_power.max(cluster.sum) < MODULATION_LIMIT * usual.sum && (is_mirrored || has_its_power);
        (is_mirrored || carrier.is_under(cluster.bins)).then_some(Self {
            carrier: *id,
            energy: 0.0,
            as_modulation: if is_modulation { cluster.sum.into() } else { 0.0 },
            is_on_top,
        })
    }
}

/// Whether a peak of similar power mirrors the cluster's on the other side of `bin`.
fn is_mirrored(grid: &FrameGrid, lobes: &[Hit], cluster: &Cluster, bin: f64) -> bool {
    let mirror = 2.0 * bin - cluster.peak_bin;
    let first = lobes.partition_point(|lobe| f64::from(lobe.peak_bin) < mirror - 1.0);
    (MOST_DRIFT..=2.0 * grid.reach()).contains(&(cluster.peak_bin - bin).abs())
        && lobes.get(first).is_some_and(|image| {
            f64::from(image.peak_bin) <= mirror + 1.0 && (0.5..2.0).contains(&(image.peak / cluster.peak))
        })
}
