//! The rules that decide whether two tracks are one transmission.

use super::FrameGrid;
use super::carriers::MODULATION_LIMIT;
use super::clusters::MARGINAL;
use super::fsk::FskJoins;
use super::sets::{TrackSet, TrackSets};
use super::track::Track;

/// Within this factor of its highest power a track is fully on. Below that, a frame only caught its edge.
const FULLY_ON: f32 = 10.0;
/// The tones of one transmitter are within this factor of each other.
const SIMILAR: f32 = 4.0;

fn are_within(factor: f32, a: &Track, b: &Track) -> bool {
    a.max_power < factor * b.max_power && b.max_power < factor * a.max_power
}

/// Two signals that have each lasted by themselves stay separate, even if they touch.
fn join_unless_established(sets: &mut TrackSets, a: &Track, b: &Track) {
    if !(sets.of(a.member).is_established && sets.of(b.member).is_established) {
        sets.join(a.member, b.member);
    }
}

/// The core of one track ran into that of another in the next frame.
pub(super) struct Contact {
    pub at: u64,
    pub tracks: [usize; 2],
    /// The power of each at that moment.
    pub powers: [f32; 2],
}

impl Contact {
    pub fn judge(&self, sets: &mut TrackSets, tracks: [&Track; 2]) {
        let strong = usize::from(tracks[1].max_power > tracks[0].max_power);
        let weak = tracks[1 - strong];
        let is_edge_only = FULLY_ON * self.powers[0].min(self.powers[1]) < weak.max_power
            || (weak.stands_alone && FULLY_ON * self.powers[strong] < tracks[strong].max_power);
        if !is_edge_only {
            join_unless_established(sets, tracks[0], tracks[1]);
        }
    }
}

/// Measures whether two tracks' powers move in opposite directions. What one tone of FSK loses from frame to frame the
/// other gains, whereas two signals vary independently.
#[derive(Clone, Copy, Default)]
pub(super) struct Anticorrelation {
    counted: Steps,
    /// The steps since both began to fall. They are not counted yet, as they may be the end of both.
    pending: Steps,
    total_power: f64,
    skipped_frames: u8,
}

#[derive(Clone, Copy, Default, derive_more::Add)]
struct Steps {
    count: f64,
    /// The squares of the steps in each track's power, and of those in their sum.
    of_each: f64,
    of_sum: f64,
}

impl Anticorrelation {
    /// Ignores the steps into and out of this frame, in which the two tracks could not be told apart.
    pub fn skip_frame(&mut self) {
        self.skipped_frames = 2;
    }

    pub fn add(&mut self, grid: &FrameGrid, start: u64, pair: [&Track; 2]) {
        let [a, b] = pair.map(|track| f64::from(track.power[0]) - f64::from(track.power[1]));
        let is_common_start = start - pair[0].began.max(pair[1].began) <= grid.length && a * b >= 0.0;
        if self.skipped_frames == 0 && !is_common_start {
            self.total_power = self.total_power.max(f64::from(pair[0].power[0] + pair[1].power[0]));
            // One large step, as when two clusters merge for a frame, must not outweigh the rest.
            let weight = ((0.15 * self.total_power).powi(2) / (a * a + b * b)).min(1.0);
            let step = Steps { count: 1.0, of_each: weight * (a * a + b * b), of_sum: weight * (a + b).powi(2) };
            self.pending = self.pending + step;
            if a > 0.0 || b > 0.0 {
                self.counted = self.counted + std::mem::take(&mut self.pending);
            }
        }
        self.skipped_frames = self.skipped_frames.saturating_sub(1);
    }

    pub fn judge(&self, grid: &FrameGrid, sets: &mut TrackSets, fsk: &mut FskJoins, pair: [&Track; 2]) {
        let Steps { count, of_each, of_sum } = self.counted;
        let is_keyed = of_each > count * (0.02 * self.total_power).powi(2);
        // A few steps may cancel by chance, so they must cancel better.
        if count >= 3.0
            && is_keyed
            && of_sum < (0.04 * count).min(0.4) * of_each
            && pair[0].margin.max(pair[1].margin) > 2.0
        {
            fsk.propose(grid, sets, pair, self.total_power as f32);
        }
    }
}

/// Finds the two tracks between which the most power passed in this frame, if one gained what the others lost or lost
/// what they gained. `Anticorrelation` misses that in FSK of many tones, where each step is to a different tone.
pub(super) fn power_transfer<'a>(
    grid: &FrameGrid,
    tracks: impl Iterator<Item = &'a Track> + Clone,
) -> Option<[&'a Track; 2]> {
    let step = |track: &Track| track.power[0] - track.power[1];
    let by_step = |a: &&Track, b: &&Track| step(a).total_cmp(&step(b));
    let (falling, rising) = (tracks.clone().min_by(by_step)?, tracks.clone().max_by(by_step)?);
    let (net, moved) = tracks.map(step).fold((0.0, 0.0), |(net, moved), step| (net + step, moved + step.abs()));
    let (small, large) = (step(rising).min(-step(falling)), step(rising).max(-step(falling)));
    let is_even = f32::abs(net) < 0.15 * large && 2.3 * large > moved && small > 0.4 * large;
    // Across a silence, the end of one and the start of the other may match too, but at less than full power.
    let max_power = falling.max_power.max(rising.max_power);
    let is_full = (0..2).any(|frame| falling.power[frame] + rising.power[frame] > 0.8 * max_power);
    // Long tracks have many steps, some of which match by chance, so they are left to `Anticorrelation`.
    let is_brief = [falling, rising].iter().any(|track| track.seen - track.began <= grid.settling());
    let is_clear = large > 0.3 * max_power && falling.margin.min(rising.margin) > MARGINAL;
    let is_near = grid.distance(falling.latest.peak_bin, rising.latest.peak_bin) <= grid.reach();
    (is_even && is_full && is_brief && is_clear && is_near).then_some([falling, rising])
}

/// Whether the track is more than a stray hit of noise.
pub(super) fn is_significant(grid: &FrameGrid, track: &Track) -> bool {
    track.stands_alone || track.margin > 4.0 || track.widest_reach > 3.0 * grid.tone_width
}

/// Joins `track`, which has ended, to those of `others` that are the same transmission.
pub(super) fn judge<'a>(
    grid: &FrameGrid,
    sets: &mut TrackSets,
    fsk: &mut FskJoins,
    track: &Track,
    others: impl Iterator<Item = &'a Track>,
) {
    let mut parent: Option<&Track> = None;
    for other in
        others.filter(|other| other.began <= track.seen + grid.length && track.began <= other.seen + grid.length)
    {
        if are_within(FULLY_ON, track, other) && other.member != track.member && !track.is_on_with(grid, other) {
            let tones = sets.of(other.member).tones.widened(3.0 * grid.tone_width);
            let is_one_of_its_tones = tones.contains(track.main_bin) || tones.contains(track.usual_core().middle());
            if share_a_band(grid, track, other) {
                sets.join(track.member, other.member);
            } else if is_handover(grid, track, other)
                || (is_one_of_its_tones && track.max_power < SIMILAR * other.max_power)
            {
                fsk.propose(grid, sets, [track, other], 0.0);
            }
        }
        // A steady carrier has no fragment that is nearly as strong as itself.
        if other.max_power > parent.unwrap_or(track).max_power
            && is_fragment(grid, track, other, sets.of(other.member))
            && (FULLY_ON * sets.of(track.member).max_power < other.max_power || !track.is_on_with(grid, other))
            && !sets.are_joined(track.member, other.member)
        {
            parent = Some(other);
        }
    }
    // A far sidelobe may stay just over the threshold for long, but it drifts, or lies beside a modulated signal.
    let is_sidelobe = sets.of(track.member).max_power < SIMILAR * track.max_power
        && track.margin < 4.0
        && (track.peak_bins.width() > 2.0 * grid.tone_width
            || parent.is_some_and(|parent| parent.is_modulated(grid) && !track.is_on_with(grid, parent)));
    if let Some(parent) = parent.filter(|_| is_sidelobe || !sets.of(track.member).is_established) {
        sets.join(track.member, parent.member);
    }
}

/// Joins `track` to its linked carrier, if it was that carrier's modulation or the carrier was its preamble.
pub(super) fn judge_link(grid: &FrameGrid, sets: &mut TrackSets, fsk: &mut FskJoins, track: &Track, carrier: &Track) {
    let Some(link) = track.link else { return };
    let max_power = sets.of(track.member).max_power;
    let is_modulation = link.as_modulation > 0.6 * link.energy && max_power < MODULATION_LIMIT * carrier.max_power;
    let end_together = link.is_on_top && !carrier.is_cut_off && carrier.seen.abs_diff(track.seen) <= grid.length;
    // A fragment of some other signal may look like either for a moment.
    let is_other_fragment = !track.stands_alone && max_power > SIMILAR * track.max_power;
    // Sidebands do not go on without their carrier, but the next tone of FSK does.
    let may_be_a_tone = !link.is_on_top && are_within(SIMILAR, track, carrier) && !track.is_on_with(grid, carrier);
    let outlasts = track.seen > carrier.seen + grid.length && !link.is_on_top && !may_be_a_tone;
    if is_other_fragment || outlasts || !(is_modulation || end_together) {
        return;
    }
    if may_be_a_tone {
        fsk.propose(grid, sets, [track, carrier], 0.0);
    } else {
        sets.join(track.member, carrier.member);
    }
}

/// Whether `next` starts nearby, as strong and as wide, just as `track` stops. That is slow FSK, or a hop.
fn is_handover(grid: &FrameGrid, track: &Track, next: &Track) -> bool {
    let (before, after) = (track.on_time.interval(grid), next.on_time.interval(grid));
    let (length, hop) = (grid.length as f64, grid.hop as f64);
    let widths = [track, next].map(|track| track.usual_core().width());
    let (narrow, wide) = (widths[0].min(widths[1]), widths[0].max(widths[1]));
    // An edge is timed less well where frames overlap little, or the tone is shorter than one.
    let share = if before.width().min(after.width()) > length { 0.15 } else { 0.4 };
    (after.low - before.high).abs() <= share * length + (hop - length / 2.0).max(0.0)
        && narrow.max(2.0 * grid.tone_width) > wide / 2.5
        && track.began < next.began
        && track.seen < next.seen
        && track.seen <= next.began + grid.length
        && next.seen - track.began > 2 * grid.length
        && track.margin > MARGINAL
        && are_within(SIMILAR, track, next)
        && grid.distance(track.latest.peak_bin, next.first_bin) <= grid.reach()
}

/// Whether two wide tracks cover the same band. A wide signal that fades in the middle is two tracks for a while.
fn share_a_band(grid: &FrameGrid, a: &Track, b: &Track) -> bool {
    if (a.seen - a.began).max(b.seen - b.began) < grid.settling() {
        return false;
    }
    let (a, b) = (a.usual_core(), b.usual_core());
    let (narrow, wide) = (a.width().min(b.width()), a.width().max(b.width()));
    narrow > 4.0 * grid.tone_width && a.overlap(b) > (narrow / 2.0).max(wide / 2.2)
}

/// Whether `track` lay within reach of the skirts of `parent`, and only while that track's `set` was on.
fn is_fragment(grid: &FrameGrid, track: &Track, parent: &Track, set: &TrackSet) -> bool {
    if set.first_sample > track.began + grid.length || set.end_sample < track.seen {
        return false;
    }
    let distance = grid.distance(track.main_bin, parent.main_bin);
    // Skirts fall slowly, so their weakest hits lie far beyond the bins that are usually over the threshold.
    if distance > 3.0 * (parent.widest_reach + 1.0) {
        return false;
    }
    let is_long = parent.seen - parent.began >= grid.settling() + grid.length;
    let usual = parent.usual_reach(grid).filter(|_| is_long).unwrap_or(0.0);
    let is_weak_hit = track.margin < MARGINAL && (!is_long || is_at_an_edge(grid, track, parent));
    // A modulated signal has edges all along.
    let is_stray = track.margin < 4.0 && distance <= 2.0 * parent.widest_reach && parent.is_modulated(grid);
    is_weak_hit || is_stray || distance <= usual * if track.margin < 4.0 * MARGINAL { 3.0 } else { 1.5 }
}

/// Switching on or off spreads power much farther than a signal's usual skirts.
fn is_at_an_edge(grid: &FrameGrid, track: &Track, parent: &Track) -> bool {
    track.seen <= parent.began + grid.length || track.began + grid.length >= parent.seen
}
