//! Groups the hits of one spectrum into clusters, each a peak with its own skirts, sidelobes and sidebands.
//!
//! The strongest unassigned hit is the seed of a cluster, which grows outwards on both sides until it meets a gap or
//! the spectrum rises to another signal.

use super::carriers::{self, Carrier};
use super::interval::Interval;
use super::{FrameGrid, Hit, PIECE};

/// A hit that is this many times stronger than the valley before it is another signal.
const PROMINENCE: f32 = 10.0;
/// A core holds the hits that come within this factor of the peak.
const CORE_DEPTH: f32 = 10.0;
/// Under this margin a signal is so near the threshold that only scattered hits of it may show.
pub(super) const MARGINAL: f32 = 8.0;
/// A line with more than this share of the seed's power may be another carrier, and not a sideband.
const SIDEBAND_LIMIT: f32 = 0.8;
/// A gap of up to this many bins is a null within one signal.
pub(super) const WIDEST_NULL: f64 = 3.0;
/// How many hits of other clusters a growing cluster may step over.
const MOST_SKIPPED: i64 = 2;
const FREE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub(super) struct Cluster {
    pub peak_bin: f64,
    pub peak: f32,
    pub margin: f32,
    pub sum: f32,
    pub roughness: f32,
    /// The first and last bins that are over the threshold, if any are.
    pub over: Interval,
    /// The bins that hold most of its power. They may reach past the ends of the spectrum.
    pub core: Interval,
    /// From the first bin of its hits to the last. It too may reach past the ends.
    pub bins: Interval,
    /// The number of bins from the peak to the farther end.
    pub reach: f64,
    /// It is one narrow line and nothing else.
    pub is_tone: bool,
}

impl Cluster {
    pub fn of(hit: &Hit, grid: &FrameGrid) -> Self {
        let peak_bin = hit.peak_bin.into();
        Self {
            peak_bin,
            peak: hit.peak,
            margin: hit.margin,
            sum: hit.sum,
            roughness: hit.roughness,
            over: over(hit),
            core: Interval::around(peak_bin, hit.width()),
            bins: hit.bins(),
            reach: f64::from(hit.end_bin - 1 - hit.peak_bin).max(f64::from(hit.peak_bin - hit.first_bin)),
            is_tone: hit.width() < grid.tone_width,
        }
    }

    pub fn shift(&mut self, by: f64) {
        self.peak_bin += by;
        [self.over, self.core, self.bins] = [self.over, self.core, self.bins].map(|bins| bins.shifted(by));
    }

    fn add(&mut self, sum: f32, roughness: f32, over: Interval) {
        (self.sum, self.roughness, self.over) = (self.sum + sum, self.roughness + roughness, self.over.hull(over));
        self.is_tone = false;
    }
}

fn over(hit: &Hit) -> Interval {
    if hit.first_over == hit.end_over { Interval::EMPTY } else { Interval::new(hit.first_over, hit.end_over - 1) }
}

/// Returns the stronger hit, with the power of both.
fn joined(a: &Hit, b: &Hit) -> Hit {
    let both = over(a).hull(over(b));
    let (first_over, end_over) = if both.is_empty() { (0, 0) } else { (both.low as u32, both.high as u32 + 1) };
    let (sum, roughness) = (a.sum + b.sum, a.roughness + b.roughness);
    Hit { first_over, end_over, sum, roughness, ..if b.peak > a.peak { *b } else { *a } }
}

/// Copies `hits` to `whole`, merging each two that touch and for which `are_one` holds.
fn rejoin(hits: &[Hit], whole: &mut Vec<Hit>, are_one: impl Fn(&Hit, &Hit) -> bool) {
    whole.clear();
    for hit in hits {
        match whole.last_mut() {
            Some(last) if last.end_bin == hit.first_bin && are_one(last, hit) => {
                *last = Hit { first_bin: last.first_bin, end_bin: hit.end_bin, ..joined(last, hit) };
            }
            _ => whole.push(*hit),
        }
    }
}

/// Whether `hit` starts where one of the kernel's pieces does. Two hits that touch anywhere else are a narrow line and
/// the wider signal under it.
fn starts_a_piece(hit: &Hit) -> bool {
    (hit.first_bin as usize).is_multiple_of(PIECE)
}

/// Whether two hits that touch are one lobe, which was cut where two of the kernel's pieces meet.
fn is_cut_by_a_piece(below: &Hit, above: &Hit) -> bool {
    let is_falling_to_it = below.peak_bin + 2 >= below.end_bin;
    let is_its_flank = above.peak_bin <= above.first_bin + 1 && above.end_bin - above.first_bin < 32;
    starts_a_piece(above) && (is_falling_to_it || is_its_flank)
}

/// How far a cluster has grown on one side. Distances are in bins from its peak.
struct Side {
    /// 1 towards higher frequencies, and -1 towards lower.
    direction: i64,
    /// The index of its outermost hit. It counts on past the ends of the list, as the spectrum wraps round.
    index: i64,
    edge: f64,
    last_peak: f64,
    /// The level of the recent peaks, and the lowest that this has been.
    envelope: f32,
    valley: f32,
}

/// A hit, with its distances measured along one side.
#[derive(Clone, Copy)]
struct Neighbour {
    index: i64,
    place: usize,
    gap: f64,
    peak_at: f64,
    far_edge: f64,
}

#[derive(Default)]
pub(super) struct Clustering {
    /// The kernel's hits without the carriers, in rising frequency. A line is separate from the signal under it.
    pub lobes: Vec<Hit>,
    /// The same hits, with each line merged into the signal under it.
    hits: Vec<Hit>,
    /// For each hit, its cluster and the valley that lay before it.
    owners: Vec<(u32, f32)>,
    by_strength: Vec<u64>,
    members: Vec<usize>,
    /// The strongest comes first.
    pub clusters: Vec<Cluster>,
}

impl Clustering {
    /// Clusters one frame's hits, and sets each carrier's `now`. A carrier is paired with the index of its track.
    pub fn cluster(&mut self, grid: &FrameGrid, hits: &[Hit], carriers: &mut [(usize, Carrier)]) {
        rejoin(hits, &mut self.lobes, is_cut_by_a_piece);
        self.rejoin_ends(grid);
        carriers::subtract(grid, &mut self.lobes, carriers);
        rejoin(&self.lobes, &mut self.hits, |_, above| !starts_a_piece(above));
        self.clusters.clear();
        self.owners.clear();
        self.owners.resize(self.hits.len(), (FREE, 0.0));
        self.by_strength.clear();
        // Positive floats sort as their bits do.
        self.by_strength.extend((0..).zip(&self.hits).map(|(place, hit)| u64::from(!hit.peak.to_bits()) << 32 | place));
        self.by_strength.sort_unstable();
        for rank in 0..self.hits.len() {
            let seed = self.by_strength[rank] as u32 as usize;
            if self.owners[seed].0 == FREE {
                self.grow(grid, seed);
            }
        }
    }

    /// Whether `bin` lies under a signal that is wide enough to hide another.
    pub fn hides(&self, bin: f64) -> bool {
        let place = self.hits.partition_point(|hit| f64::from(hit.end_bin) <= bin);
        self.hits.get(place).is_some_and(|hit| f64::from(hit.first_bin) <= bin)
            && !self.clusters[self.owners[place].0 as usize].is_tone
    }

    /// Merges the two parts of a line that wraps round the ends of a complex spectrum.
    fn rejoin_ends(&mut self, grid: &FrameGrid) {
        let [first, .., last] = self.lobes[..] else { return };
        let (flank, place) = if last.peak > first.peak { (first, 0) } else { (last, self.lobes.len() - 1) };
        let is_narrow = f64::from(flank.end_bin - flank.first_bin) <= grid.tone_width;
        if grid.bins.complex && first.first_bin == 0 && last.end_bin as usize == grid.bins.count() && is_narrow {
            let line = self.lobes.len() - 1 - place;
            self.lobes[line] = joined(&first, &last);
            self.lobes.remove(place);
        }
    }

    fn grow(&mut self, grid: &FrameGrid, place: usize) {
        let seed = self.hits[place];
        let mut sides =
            [(-1, seed.peak_bin - seed.first_bin), (1, seed.end_bin - 1 - seed.peak_bin)].map(|(direction, edge)| {
                Side {
                    direction,
                    index: place as i64,
                    edge: edge.into(),
                    last_peak: 0.0,
                    envelope: seed.peak,
                    valley: seed.peak,
                }
            });
        self.owners[place] = (self.clusters.len() as u32, seed.peak);
        self.members.clear();
        self.members.push(place);
        let (mut cluster, mut spacing) = (Cluster::of(&seed, grid), None);
        loop {
            let (width, count) = (sides[0].edge + sides[1].edge + 1.0, self.members.len());
            let next = sides.each_ref().map(|side| self.next_free(grid, &seed, side));
            let was_tone = cluster.is_tone;
            for (side, next) in sides.iter_mut().zip(next) {
                let Some(next) = next.filter(|next| self.owners[next.place].0 == FREE) else { continue };
                let is_near = next.gap <= if was_tone { 0.0 } else { WIDEST_NULL.max(width / 8.0) };
                // A line's own leakage falls at least with the square of the distance, however it is windowed or keyed.
                let is_beside_line = side.last_peak == 0.0 && seed.width() < grid.tone_width && next.gap <= WIDEST_NULL;
                let leakage = if is_beside_line { (seed.width() / next.peak_at).powi(2).min(1.0) } else { 1.0 };
                let is_skirt = is_near && self.hits[next.place].peak < PROMINENCE * side.valley * leakage as f32;
                let is_weak_hit = !was_tone && seed.margin < MARGINAL && next.gap <= width / 2.0;
                let is_next_line = spacing.is_some_and(|spacing: f64| {
                    [1.0, 2.0]
                        .iter()
                        .any(|lines| (next.peak_at - side.last_peak - lines * spacing).abs() <= 1.5 * lines)
                });
                if is_skirt || is_weak_hit || is_next_line || self.is_sideband(grid, &seed, side, &next) {
                    self.take(grid, &seed, &mut cluster, side, &next);
                }
            }
            if self.members.len() > count {
                continue;
            }
            let ([Some(below), Some(above)], None) = (next, spacing) else { break };
            spacing = self.comb_spacing(grid, &seed, [below, above]);
            if spacing.is_none() {
                break;
            }
            for (side, next) in sides.iter_mut().zip([below, above]) {
                self.take(grid, &seed, &mut cluster, side, &next);
            }
        }
        cluster.reach = sides[0].edge.max(sides[1].edge);
        cluster.bins = Interval::new(cluster.peak_bin - sides[0].edge, cluster.peak_bin + sides[1].edge);
        match sides.iter().find_map(|side| self.parent_cluster(grid, &seed, side)) {
            Some(parent) => {
                self.clusters[parent as usize].add(cluster.sum, cluster.roughness, cluster.over);
                self.members.iter().for_each(|&member| self.owners[member].0 = parent);
            }
            None => self.clusters.push(cluster),
        }
    }

    fn neighbour(&self, grid: &FrameGrid, seed: &Hit, side: &Side, steps: i64) -> Option<Neighbour> {
        let (index, count) = (side.index + steps * side.direction, self.hits.len() as i64);
        let turns = i64::from(index >= count) - i64::from(index < 0);
        let place = (index - turns * count) as usize;
        let hit = self.hits.get(place).filter(|_| turns == 0 || grid.bins.complex)?;
        let origin = i64::from(seed.peak_bin) - turns * grid.bins.fft_size as i64;
        let [first, last, peak_at] =
            [hit.first_bin, hit.end_bin - 1, hit.peak_bin].map(|bin| (i64::from(bin) - origin) * side.direction);
        let (gap, far_edge) = (first.min(last) as f64 - side.edge - 1.0, first.max(last) as f64);
        let is_ours = self.owners[place].0 == self.clusters.len() as u32;
        (!is_ours).then_some(Neighbour { index, place, gap, peak_at: peak_at as f64, far_edge })
    }

    fn next_free(&self, grid: &FrameGrid, seed: &Hit, side: &Side) -> Option<Neighbour> {
        let mut outwards = (1..=1 + MOST_SKIPPED).map_while(|steps| self.neighbour(grid, seed, side, steps));
        outwards.find(|next| self.owners[next.place].0 == FREE)
    }

    /// Keying and amplitude modulation put the same power at the same distance on each side of a carrier.
    fn is_sideband(&self, grid: &FrameGrid, seed: &Hit, side: &Side, next: &Neighbour) -> bool {
        let hit = &self.hits[next.place];
        if next.gap > grid.reach() || hit.sum > SIDEBAND_LIMIT * seed.sum || seed.margin <= 1.0 {
            return false;
        }
        let mirror = i64::from(seed.peak_bin) - side.direction * next.peak_at as i64;
        let mirror = if grid.bins.complex { mirror.rem_euclid(grid.bins.fft_size as i64) } else { mirror } as f64;
        let first = self.hits.partition_point(|other| f64::from(other.end_bin) <= mirror - 1.0);
        self.hits.iter().enumerate().skip(first).take(2).any(|(place, other)| {
            let is_mirror = (f64::from(other.peak_bin) - mirror).abs() <= 1.0 + hit.width() / 2.0
                && (0.5..2.0).contains(&(other.sum / hit.sum));
            // This close to the carrier, the mirrored sideband may have merged with it.
            let is_merged = next.peak_at <= 3.0 * grid.tone_width
                && (other.first_bin.into()..other.end_bin.into()).contains(&mirror)
                && other.peak > 2.0 * hit.peak;
            place != next.place && (is_mirror || is_merged)
        })
    }

    /// The spacing of the lines, if the seed is one of a comb such as periodic modulation makes. One may be missing.
    fn comb_spacing(&self, grid: &FrameGrid, seed: &Hit, pair: [Neighbour; 2]) -> Option<f64> {
        let [below, above] = pair.map(|next| &self.hits[next.place]);
        let (near, far) = (pair[0].peak_at.min(pair[1].peak_at), pair[0].peak_at.max(pair[1].peak_at));
        let is_comb = pair[0].place != pair[1].place
            && near <= grid.reach() / 4.0
            && (far - near <= 1.0 || (far - 2.0 * near).abs() <= 2.0)
            && below.sum.min(above.sum) < SIDEBAND_LIMIT * seed.sum
            && [seed, below, above].iter().all(|hit| hit.width() < 2.0 * grid.tone_width);
        is_comb.then_some(near)
    }

    fn take(&mut self, grid: &FrameGrid, seed: &Hit, cluster: &mut Cluster, side: &mut Side, next: &Neighbour) {
        let hit = &self.hits[next.place];
        side.envelope = if side.last_peak == 0.0 && seed.width() < grid.tone_width {
            2.0 * hit.peak
        } else {
            // It halves over a sixth of the distance from the peak, which spans the nulls between sidelobes.
            let halvings = (next.peak_at - side.last_peak) / (next.peak_at / 6.0).max(1.0);
            hit.peak.max(side.envelope * (-halvings as f32).exp2())
        };
        side.valley = side.valley.min(side.envelope);
        (side.index, side.edge, side.last_peak) = (next.index, next.far_edge, next.peak_at);
        cluster.add(hit.sum, hit.roughness, over(hit));
        if hit.peak * CORE_DEPTH > seed.peak {
            let at = cluster.peak_bin + side.direction as f64 * next.peak_at;
            cluster.core = cluster.core.hull(Interval::around(at, hit.width()));
        }
        self.owners[next.place] = (self.clusters.len() as u32, side.valley);
        self.members.push(next.place);
    }

    /// The stronger cluster whose skirt this one merely continues, if there is one.
    fn parent_cluster(&self, grid: &FrameGrid, seed: &Hit, side: &Side) -> Option<u32> {
        let next = self.neighbour(grid, seed, side, 1).filter(|next| next.gap <= WIDEST_NULL)?;
        let (owner, valley) = self.owners[next.place];
        let parent = self.clusters.get(owner as usize)?;
        let saddle = self.hits[next.place].peak.min(side.valley).min(PROMINENCE * valley);
        (!parent.is_tone && parent.reach > 3.0 * grid.tone_width && seed.peak < PROMINENCE * saddle).then_some(owner)
    }
}
