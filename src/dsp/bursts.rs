//! Joining hits that touch in time and frequency into bursts.

use std::collections::HashMap;
use std::ops::Range;

use super::axis::{Band, Bins};

#[derive(Clone, Debug, PartialEq)]
pub struct Burst {
    /// From the start of its first frame to the end of its last.
    pub samples: Range<u64>,
    /// Between the outer edges of its bins.
    pub band: Band,
    pub peak_power: f32,
}

impl Burst {
    pub fn absorb(&mut self, other: &Self) {
        self.samples = self.samples.start.min(other.samples.start)..self.samples.end.max(other.samples.end);
        self.band = Band { low: self.band.low.min(other.band.low), high: self.band.high.max(other.band.high) };
        self.peak_power = self.peak_power.max(other.peak_power);
    }

    /// By time, and then by frequency.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.samples.start.cmp(&other.samples.start).then(self.band.low.total_cmp(&other.band.low))
    }
}

enum Node {
    Growing(Burst),
    /// Bins may go on naming it until sample `until`.
    Merged {
        into: u64,
        until: u64,
    },
}

pub struct BurstTracker {
    /// For each bin, the end of the last frame that hit it, and the burst that this belongs to.
    latest: Vec<Option<(u64, u64)>>,
    nodes: HashMap<u64, Node>,
    made: u64,
    ended: Vec<Burst>,
}

impl BurstTracker {
    pub fn new(bins: usize) -> Self {
        Self { latest: vec![None; bins], nodes: HashMap::new(), made: 0, ended: Vec::new() }
    }

    /// `hit` are neighbouring bins of the frame that covers `samples`. Frames must come in order.
    pub fn add(&mut self, bins: &Bins, samples: Range<u64>, hit: Range<usize>, peak_power: f32) {
        let half = bins.spacing() / 2.0;
        let band = Band { low: bins.frequency(hit.start) - half, high: bins.frequency(hit.end - 1) + half };
        let (mut burst, mut owner, mut seen) = (Burst { samples: samples.clone(), band, peak_power }, None, None);
        for bin in hit.start.saturating_sub(1)..(hit.end + 1).min(self.latest.len()) {
            let Some((_, id)) = self.latest[bin].filter(|&(end, id)| end >= samples.start && seen != Some(id)) else {
                continue;
            };
            seen = Some(id);
            let root = self.root(id);
            let into = *owner.get_or_insert(root);
            // The owner is taken out too, and put back below.
            if let Some(Node::Growing(other)) = self.nodes.remove(&root) {
                burst.absorb(&other);
            }
            if root != into {
                self.nodes.insert(root, Node::Merged { into, until: samples.end });
            }
        }
        self.made += 1;
        let id = owner.unwrap_or(self.made);
        self.nodes.insert(id, Node::Growing(burst));
        self.latest[hit].fill(Some((samples.end, id)));
    }

    fn root(&self, mut id: u64) -> u64 {
        while let Some(Node::Merged { into, .. }) = self.nodes.get(&id) {
            id = *into;
        }
        id
    }

    /// Ends the bursts that a frame starting at `sample` can no longer touch.
    pub fn advance(&mut self, sample: u64) {
        let is_past = |_: &u64, node: &mut Node| match node {
            Node::Growing(burst) => burst.samples.end < sample,
            Node::Merged { until, .. } => *until < sample,
        };
        let past = self.nodes.extract_if(is_past);
        self.ended
            .extend(past.filter_map(|(_, node)| if let Node::Growing(burst) = node { Some(burst) } else { None }));
    }

    /// At a seam, or the end.
    pub fn end_all(&mut self) {
        self.advance(u64::MAX);
        self.latest.fill(None);
    }

    /// In no order.
    pub fn take_ended(&mut self) -> Vec<Burst> {
        std::mem::take(&mut self.ended)
    }

    pub fn growing(&self) -> impl Iterator<Item = &Burst> {
        self.nodes.values().filter_map(|node| if let Node::Growing(burst) = node { Some(burst) } else { None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is a frame of 10 samples, with no overlap.
    fn bursts(picture: &[&str]) -> Vec<(Range<u64>, f64, f64)> {
        let bins = Bins { fft_size: 14, complex: false, rate: 14.0, center: 0.0 };
        let mut tracker = BurstTracker::new(bins.count());
        for (frame, line) in (0..).zip(picture) {
            tracker.advance(10 * frame);
            line.match_indices('#')
                .for_each(|(bin, _)| tracker.add(&bins, 10 * frame..10 * frame + 10, bin..bin + 1, 1.0));
        }
        tracker.end_all();
        let mut found = tracker.take_ended();
        found.sort_by(Burst::order);
        found.into_iter().map(|burst| (burst.samples, burst.band.low, burst.band.high)).collect()
    }

    #[test]
    fn what_touches_is_one_burst() {
        assert_eq!(bursts(&["#..#..#.", "#..#..#.", ".#####..", "...#....", "..#.#..."]), [(0..50, -0.5, 6.5)]);
        assert_eq!(
            bursts(&["#.....##", "#.##....", "........", "#......."]),
            [(0..20, -0.5, 0.5), (0..10, 5.5, 7.5), (10..20, 1.5, 3.5), (30..40, -0.5, 0.5)]
        );
    }

    #[test]
    fn it_agrees_with_a_flood_fill() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let mut cells: Vec<Vec<bool>> = (0..30).map(|_| (0..8).map(|_| random.f32() < 0.3).collect()).collect();
            let lines: Vec<String> =
                cells.iter().map(|line| line.iter().map(|&hit| if hit { '#' } else { '.' }).collect()).collect();
            let mut islands = 0;
            for start in (0..30_usize).flat_map(|y| (0..8_usize).map(move |x| (y, x))) {
                islands += usize::from(cells[start.0][start.1]);
                let mut open = vec![start];
                while let Some((y, x)) = open.pop() {
                    if cells.get_mut(y).and_then(|line| line.get_mut(x)).is_some_and(std::mem::take) {
                        open.extend(
                            (0..9).map(|near| ((y + near / 3).wrapping_sub(1), (x + near % 3).wrapping_sub(1))),
                        );
                    }
                }
            }
            assert_eq!(bursts(&lines.iter().map(String::as_str).collect::<Vec<_>>()).len(), islands);
        }
    }
}
