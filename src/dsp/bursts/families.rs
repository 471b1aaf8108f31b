//! Tracks that have been found to be one transmission, as a union-find that frees what it no longer needs.

use super::Burst;
use super::interval::Interval;
use crate::dsp::axis::{Band, Bins};

/// A track that is this many times weaker than another is a by-product of it.
pub(super) const BY_PRODUCT: f32 = 10.0;

/// The main part of a transmission, without its splatter.
#[derive(Clone, Copy)]
pub(super) struct Body {
    pub power: f32,
    /// In bins.
    pub core: Interval,
    /// In samples.
    pub on: Interval,
}

impl Body {
    pub fn with(self, other: Self) -> Self {
        let (weak, strong) = if self.power < other.power { (self, other) } else { (other, self) };
        if weak.power * BY_PRODUCT < strong.power {
            return strong;
        }
        Self { core: strong.core.hull(weak.core), on: strong.on.hull(weak.on), ..strong }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Family {
    /// Of the frames and the bins that were over the threshold.
    pub first_sample: u64,
    pub end_sample: u64,
    pub over: Interval,
    pub peak: f32,
    /// The highest power that any of its tracks has had.
    pub most: f32,
    /// Of the tracks that have ended.
    pub body: Body,
    /// One of its tracks has stood alone, so it is no mere part of another signal.
    pub is_established: bool,
    /// In bins: the tones between which it has been seen to shift.
    pub tones: Interval,
}

impl Family {
    const EMPTY: Self = Self {
        first_sample: u64::MAX,
        end_sample: 0,
        over: Interval::EMPTY,
        peak: 0.0,
        most: 0.0,
        body: Body { power: 0.0, core: Interval::EMPTY, on: Interval::EMPTY },
        is_established: false,
        tones: Interval::EMPTY,
    };

    pub fn with(&self, other: &Self) -> Self {
        Self {
            first_sample: self.first_sample.min(other.first_sample),
            end_sample: self.end_sample.max(other.end_sample),
            over: self.over.hull(other.over),
            peak: self.peak.max(other.peak),
            most: self.most.max(other.most),
            body: self.body.with(other.body),
            is_established: self.is_established || other.is_established,
            tones: self.tones.hull(other.tones),
        }
    }

    pub fn core(&self) -> Interval {
        if self.body.core.is_empty() { self.over } else { self.body.core }
    }

    pub fn burst(&self, bins: &Bins) -> Burst {
        let band = |within: Interval| Band {
            low: bins.frequency(within.low as usize) - bins.spacing() / 2.0,
            high: bins.frequency((within.high as usize).min(bins.count() - 1)) + bins.spacing() / 2.0,
        };
        let (samples, peak_power) = (self.first_sample..self.end_sample, self.peak);
        Burst { samples, band: band(self.over), core: band(self.core()), peak_power }
    }
}

struct Node {
    /// Itself, at a root.
    parent: usize,
    /// Its track, each `hold`, and the nodes whose parent it is. At 0 it is free.
    holders: u32,
    rank: u8,
    /// A copy of its track's `steady`, for what is decided after that track is gone.
    steady: Interval,
    family: Family,
}

#[derive(Default)]
pub(super) struct Families {
    nodes: Vec<Node>,
    free: Vec<usize>,
    closed: Vec<Family>,
}

impl Families {
    /// A family of one, which stays open at least until `leave` is called.
    pub fn found(&mut self) -> usize {
        let member = self.free.pop().unwrap_or(self.nodes.len());
        let node = Node { parent: member, holders: 1, rank: 0, steady: Interval::EMPTY, family: Family::EMPTY };
        match self.nodes.get_mut(member) {
            Some(old) => *old = node,
            None => self.nodes.push(node),
        }
        member
    }

    fn root(&self, mut member: usize) -> usize {
        while self.nodes[member].parent != member {
            member = self.nodes[member].parent;
        }
        member
    }

    pub fn are_one(&self, a: usize, b: usize) -> bool {
        self.root(a) == self.root(b)
    }

    pub fn of(&mut self, member: usize) -> &mut Family {
        let root = self.root(member);
        &mut self.nodes[root].family
    }

    pub fn steady(&mut self, member: usize) -> &mut Interval {
        &mut self.nodes[member].steady
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        if a == b {
            return;
        }
        let (child, root) = if self.nodes[a].rank < self.nodes[b].rank { (a, b) } else { (b, a) };
        let Node { rank, family, .. } = self.nodes[child];
        self.nodes[child].parent = root;
        let root = &mut self.nodes[root];
        (root.holders, root.rank, root.family) = (root.holders + 1, root.rank.max(rank + 1), root.family.with(&family));
    }

    /// Keeps `member`, and so its family, until `leave` is called once more.
    pub fn hold(&mut self, member: usize) {
        self.nodes[member].holders += 1;
    }

    /// A family closes when its last member has left.
    pub fn leave(&mut self, mut member: usize) {
        loop {
            let node = &mut self.nodes[member];
            node.holders -= 1;
            if node.holders > 0 {
                return;
            }
            self.free.push(member);
            if node.parent == member {
                return self.closed.push(node.family);
            }
            member = node.parent;
        }
    }

    pub fn take_closed(&mut self) -> impl Iterator<Item = Family> {
        self.closed.drain(..)
    }

    pub fn open(&self) -> impl Iterator<Item = &Family> {
        let roots = self.nodes.iter().enumerate().filter(|(member, node)| node.holders > 0 && node.parent == *member);
        roots.map(|(_, node)| &node.family)
    }
}
