//! The signs that two tracks are one transmission.

use super::Grid;
use super::carriers::MORE;
use super::clusters::MARGINAL;
use super::families::{Families, Family};
use super::shifts::Shifts;
use super::track::Track;

/// A track in a frame is its real self, and not the faint smear of an edge, within this factor of its best.
const FULL: f32 = 10.0;
/// The tones of one transmitter are within this factor of each other.
const LIKE: f32 = 4.0;

fn are_within(factor: f32, a: &Track, b: &Track) -> bool {
    a.most < factor * b.most && b.most < factor * a.most
}

/// Signals that have each stood alone stay two, whatever has touched them.
fn join_unless_established(families: &mut Families, a: &Track, b: &Track) {
    if !(families.of(a.member).is_established && families.of(b.member).is_established) {
        families.join(a.member, b.member);
    }
}

/// The core of one track ran into that of another in the next frame.
pub(super) struct Contact {
    pub at: u64,
    pub tracks: [usize; 2],
    /// What each had then.
    pub powers: [f32; 2],
}

impl Contact {
    pub fn judge(&self, families: &mut Families, tracks: [&Track; 2]) {
        let strong = usize::from(tracks[1].most > tracks[0].most);
        let weak = tracks[1 - strong];
        let is_smear = FULL * self.powers[0].min(self.powers[1]) < weak.most
            || (weak.stands_alone && FULL * self.powers[strong] < tracks[strong].most);
        if !is_smear {
            join_unless_established(families, tracks[0], tracks[1]);
        }
    }
}

/// What one tone of FSK loses from frame to frame, the other gains. Two signals vary independently.
#[derive(Clone, Copy, Default)]
pub(super) struct Seesaw {
    counted: Steps,
    /// Those since both began to fall, which may be their common end.
    pending: Steps,
    total_power: f64,
    blind_frames: u8,
}

#[derive(Clone, Copy, Default)]
struct Steps {
    count: f64,
    /// The squares of the steps in each track's power, and of those in their sum.
    of_each: f64,
    of_sum: f64,
}

impl Steps {
    fn plus(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            of_each: self.of_each + other.of_each,
            of_sum: self.of_sum + other.of_sum,
        }
    }
}

impl Seesaw {
    /// The two could not be told apart in this frame, so the steps into it and out of it mean nothing.
    pub fn blind(&mut self) {
        self.blind_frames = 2;
    }

    pub fn add(&mut self, grid: &Grid, start: u64, pair: [&Track; 2]) {
        let [a, b] = pair.map(|track| f64::from(track.power[0]) - f64::from(track.power[1]));
        let is_common_start = start - pair[0].born.max(pair[1].born) <= grid.length && a * b >= 0.0;
        if self.blind_frames == 0 && !is_common_start {
            self.total_power = self.total_power.max(f64::from(pair[0].power[0] + pair[1].power[0]));
            // One large step, such as a frame in which one cluster swallows the other, must not outvote the rest.
            let weight = ((0.15 * self.total_power).powi(2) / (a * a + b * b)).min(1.0);
            let step = Steps { count: 1.0, of_each: weight * (a * a + b * b), of_sum: weight * (a + b).powi(2) };
            self.pending = self.pending.plus(step);
            if a > 0.0 || b > 0.0 {
                self.counted = self.counted.plus(std::mem::take(&mut self.pending));
            }
        }
        self.blind_frames = self.blind_frames.saturating_sub(1);
    }

    pub fn judge(&self, grid: &Grid, families: &mut Families, shifts: &mut Shifts, pair: [&Track; 2]) {
        let Steps { count, of_each, of_sum } = self.counted;
        let is_keyed = of_each > count * (0.02 * self.total_power).powi(2);
        // A few steps may cancel by chance, so they must cancel better.
        if count >= 3.0
            && is_keyed
            && of_sum < (0.04 * count).min(0.4) * of_each
            && pair[0].margin.max(pair[1].margin) > 2.0
        {
            shifts.propose(grid, families, pair, self.total_power as f32);
        }
    }
}

/// The two tracks between which the most power has passed in this frame, if one has gained what the others have lost
/// or lost what they have gained. A `Seesaw` misses that in FSK of many tones, where each step is to another partner.
pub(super) fn trade<'a>(grid: &Grid, tracks: impl Iterator<Item = &'a Track> + Clone) -> Option<[&'a Track; 2]> {
    let step = |track: &Track| track.power[0] - track.power[1];
    let by_step = |a: &&Track, b: &&Track| step(a).total_cmp(&step(b));
    let (loser, winner) = (tracks.clone().min_by(by_step)?, tracks.clone().max_by(by_step)?);
    let (net, moved) = tracks.map(step).fold((0.0, 0.0), |(net, moved), step| (net + step, moved + step.abs()));
    let (small, large) = (step(winner).min(-step(loser)), step(winner).max(-step(loser)));
    let is_even = f32::abs(net) < 0.15 * large && 2.3 * large > moved && small > 0.4 * large;
    // Across a silence, the end of one and the start of the other may match too, but at less than full power.
    let most = loser.most.max(winner.most);
    let is_full = (0..2).any(|frame| loser.power[frame] + winner.power[frame] > 0.8 * most);
    // Those that last have many steps, of which some match by chance, and are left to the `Seesaw`.
    let is_brief = [loser, winner].iter().any(|track| track.seen - track.born <= grid.settling());
    let is_clear = large > 0.3 * most && loser.margin.min(winner.margin) > MARGINAL;
    let is_near = grid.distance(loser.latest.peak_bin, winner.latest.peak_bin) <= grid.reach();
    (is_even && is_full && is_brief && is_clear && is_near).then_some([loser, winner])
}

/// Whether it is more than a speck of noise.
pub(super) fn may_have_kin(grid: &Grid, track: &Track) -> bool {
    track.stands_alone || track.margin > 4.0 || track.widest_reach > 3.0 * grid.tone_width
}

/// Joins `track`, which has ended, to those of `others` that are the same transmission.
pub(super) fn judge<'a>(
    grid: &Grid,
    families: &mut Families,
    shifts: &mut Shifts,
    track: &Track,
    others: impl Iterator<Item = &'a Track>,
) {
    let mut host: Option<&Track> = None;
    for other in others.filter(|other| other.born <= track.seen + grid.length && track.born <= other.seen + grid.length)
    {
        if are_within(FULL, track, other) && other.member != track.member && !track.is_on_with(grid, other) {
            let tones = families.of(other.member).tones.widened(3.0 * grid.tone_width);
            let is_one_of_its_tones = tones.contains(track.main_bin) || tones.contains(track.usual_core().middle());
            if share_a_band(grid, track, other) {
                families.join(track.member, other.member);
            } else if hands_over(grid, track, other) || (is_one_of_its_tones && track.most < LIKE * other.most) {
                shifts.propose(grid, families, [track, other], 0.0);
            }
        }
        // A steady carrier has no fragment that is nearly as strong as itself.
        if other.most > host.unwrap_or(track).most
            && is_fragment(grid, track, other, families.of(other.member))
            && (FULL * families.of(track.member).most < other.most || !track.is_on_with(grid, other))
            && !families.are_one(track.member, other.member)
        {
            host = Some(other);
        }
    }
    // The top of a far sidelobe may graze the threshold for long, but it wanders, or lies beside modulation.
    let is_sidelobe = families.of(track.member).most < LIKE * track.most
        && track.margin < 4.0
        && (track.peak_bins.width() > 2.0 * grid.tone_width
            || host.is_some_and(|host| host.is_modulated(grid) && !track.is_on_with(grid, host)));
    if let Some(host) = host.filter(|_| is_sidelobe || !families.of(track.member).is_established) {
        families.join(track.member, host.member);
    }
}

/// Joins `track` to the carrier that it has met, if it was that carrier's modulation or what the carrier led up to.
pub(super) fn judge_ride(grid: &Grid, families: &mut Families, shifts: &mut Shifts, track: &Track, carrier: &Track) {
    let Some(ride) = track.ride else { return };
    let most = families.of(track.member).most;
    let is_modulation = ride.as_modulation > 0.6 * ride.energy && most < MORE * carrier.most;
    let end_together = ride.is_on_top && !carrier.is_cut_off && carrier.seen.abs_diff(track.seen) <= grid.length;
    // A scrap of some other signal may look like either for a moment.
    let is_scrap = !track.stands_alone && most > LIKE * track.most;
    // Sidebands do not go on without their carrier, but the next tone of FSK does.
    let may_be_a_tone = !ride.is_on_top && are_within(LIKE, track, carrier) && !track.is_on_with(grid, carrier);
    let outlasts = track.seen > carrier.seen + grid.length && !ride.is_on_top && !may_be_a_tone;
    if is_scrap || outlasts || !(is_modulation || end_together) {
        return;
    }
    if may_be_a_tone {
        shifts.propose(grid, families, [track, carrier], 0.0);
    } else {
        families.join(track.member, carrier.member);
    }
}

/// Slow FSK, or a hop: `next` starts nearby, as strong and as wide, just as `track` stops.
fn hands_over(grid: &Grid, track: &Track, next: &Track) -> bool {
    let (before, after) = (track.on_time.interval(grid), next.on_time.interval(grid));
    let (length, hop) = (grid.length as f64, grid.hop as f64);
    let widths = [track, next].map(|track| track.usual_core().width());
    let (narrow, wide) = (widths[0].min(widths[1]), widths[0].max(widths[1]));
    // An edge is timed less well where frames overlap little, or the tone is shorter than one.
    let share = if before.width().min(after.width()) > length { 0.15 } else { 0.4 };
    (after.low - before.high).abs() <= share * length + (hop - length / 2.0).max(0.0)
        && narrow.max(2.0 * grid.tone_width) > wide / 2.5
        && track.born < next.born
        && track.seen < next.seen
        && track.seen <= next.born + grid.length
        && next.seen - track.born > 2 * grid.length
        && track.margin > MARGINAL
        && are_within(LIKE, track, next)
        && grid.distance(track.latest.peak_bin, next.first_bin) <= grid.reach()
}

/// A wide signal may fade in the middle, and be followed as two for a while.
fn share_a_band(grid: &Grid, a: &Track, b: &Track) -> bool {
    if (a.seen - a.born).max(b.seen - b.born) < grid.settling() {
        return false;
    }
    let (a, b) = (a.usual_core(), b.usual_core());
    let (narrow, wide) = (a.width().min(b.width()), a.width().max(b.width()));
    narrow > 4.0 * grid.tone_width && a.overlap(b) > (narrow / 2.0).max(wide / 2.2)
}

/// Whether `track` lay where the skirts of `host` may break through, and only while `host`'s `family` was on.
fn is_fragment(grid: &Grid, track: &Track, host: &Track, family: &Family) -> bool {
    if family.first_sample > track.born + grid.length || family.end_sample < track.seen {
        return false;
    }
    let distance = grid.distance(track.main_bin, host.main_bin);
    // Skirts fall slowly, so their weakest specks lie far beyond what is usually over the threshold.
    if distance > 3.0 * (host.widest_reach + 1.0) {
        return false;
    }
    let is_long = host.seen - host.born >= grid.settling() + grid.length;
    let usual = host.usual_reach(grid).filter(|_| is_long).unwrap_or(0.0);
    let is_speck = track.margin < MARGINAL && (!is_long || is_at_an_edge(grid, track, host));
    // A modulated signal has edges all along.
    let is_stray = track.margin < 4.0 && distance <= 2.0 * host.widest_reach && host.is_modulated(grid);
    is_speck || is_stray || distance <= usual * if track.margin < 4.0 * MARGINAL { 3.0 } else { 1.5 }
}

/// Switching on or off spreads power much farther than a signal's usual skirts.
fn is_at_an_edge(grid: &Grid, track: &Track, host: &Track) -> bool {
    track.seen <= host.born + grid.length || track.born + grid.length >= host.seen
}
