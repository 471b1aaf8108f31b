//! From the stretches of bins that cross a threshold to bursts, one for each transmission.
//!
//! The steady `carriers` are taken out of a spectrum, and its other hits make `clusters`: a peak with its sidelobes
//! and sidebands. Both are followed in time as `tracks`. `kinship` says which tracks are one transmission, `shifts`
//! has the last word on the tones of FSK, and `families` holds those together. `packets` applies the user's gap and
//! least duration.

mod carriers;
mod clusters;
mod duration;
mod families;
mod interval;
mod kinship;
mod list;
mod packets;
mod shifts;
mod track;
mod tracks;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use self::interval::Interval;
pub use self::list::add_once;
use self::packets::Packets;
use self::tracks::Tracks;
use super::axis::{Band, Bins};
use super::window::{Window, noise_bandwidth};

/// The share of the threshold's power down to which a hit reaches, and a weak burst goes on.
pub const HOLD: f32 = 0.25;
/// The kernel searches this many bins at a time, and no hit reaches from one such piece into the next.
pub const PIECE: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Burst {
    /// From the start of its first frame to the end of its last.
    pub samples: Range<u64>,
    /// Between the outer edges of its bins that are over the threshold.
    pub band: Band,
    /// Where most of its power lies. A strong burst's `band` may hold other signals, but this does not.
    pub core: Band,
    pub peak_power: f32,
}

impl Burst {
    pub fn absorb(&mut self, other: &Self) {
        let hull = |a: Band, b: Band| Band { low: a.low.min(b.low), high: a.high.max(b.high) };
        self.samples = self.samples.start.min(other.samples.start)..self.samples.end.max(other.samples.end);
        (self.band, self.core) = (hull(self.band, other.band), hull(self.core, other.core));
        self.peak_power = self.peak_power.max(other.peak_power);
    }

    /// By time, and then by frequency.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.samples.start.cmp(&other.samples.start).then(self.band.low.total_cmp(&other.band.low))
    }

    /// Whether two searches have found the same transmission. Either may have seen only a part of it.
    pub fn is_same(&self, other: &Self) -> bool {
        let length = |burst: &Self| burst.samples.end - burst.samples.start;
        let (short, long) = if length(self) < length(other) { (self, other) } else { (other, self) };
        let shared =
            short.samples.end.min(long.samples.end).saturating_sub(short.samples.start.max(long.samples.start));
        // A click is wider than the carrier that it passes over, which no part of that carrier is.
        2 * shared > length(short)
            && (0.1..10.0).contains(&(short.peak_power / long.peak_power))
            && short.core.overlap(long.core).is_some()
            && short.core.width() < 4.0 * long.core.width()
    }
}

/// Neighbouring bins of one spectrum that are over `HOLD` times the threshold, as the kernel lists them.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Hit {
    pub frame: u32,
    first_bin: u32,
    end_bin: u32,
    /// Those over the threshold itself lie within these, which are equal if there are none.
    first_over: u32,
    end_over: u32,
    peak_bin: u32,
    peak: f32,
    /// The peak over the threshold.
    margin: f32,
    sum: f32,
    /// The sum of the squared steps in amplitude from bin to bin.
    roughness: f32,
}

impl Hit {
    /// Sorts by frame, and then by frequency.
    pub fn place(&self) -> u64 {
        u64::from(self.frame) << 32 | u64::from(self.first_bin)
    }

    /// In bins: how wide it would be if it were as high as its peak throughout.
    fn width(&self) -> f64 {
        (self.sum / self.peak).into()
    }

    /// From its first bin to its last.
    fn bins(&self) -> Interval {
        Interval::new(self.first_bin, self.end_bin - 1)
    }

    fn lower_peak(&mut self, most: f32) {
        let peak = self.peak.min(most);
        (self.peak, self.margin) = (peak, self.margin * peak / self.peak);
    }
}

/// What the user counts as one event. In seconds, or in samples where there is no rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grouping {
    /// Bursts at one frequency with no more silence than this between them are one.
    pub gap: f64,
    /// What is still shorter after that is left out.
    pub min_duration: f64,
}

/// Evenly spaced frames, in the source's own sample numbers.
pub struct Frames {
    pub first_sample: u64,
    pub hop: u64,
    pub length: u64,
    pub count: usize,
}

/// The sizes that the rules are measured in.
#[derive(Clone, Copy)]
struct Grid {
    bins: Bins,
    /// In bins: a steady tone is narrower than this, wherever it falls between two.
    tone_width: f64,
    /// In samples.
    hop: u64,
    length: u64,
}

impl Grid {
    /// In samples: what stands alone for this long is more than the click of another signal's edge.
    fn settling(&self) -> u64 {
        (2 * self.length).max(3 * self.hop)
    }

    /// In bins: the farthest that a sideband, or the other tone of FSK, is looked for.
    fn reach(&self) -> f64 {
        self.bins.fft_size as f64 / 8.0
    }

    /// In bins. The two ends of a complex spectrum are neighbours.
    fn distance(&self, a: f64, b: f64) -> f64 {
        let straight = (a - b).abs();
        if self.bins.complex { straight.min((self.bins.fft_size as f64 - straight).abs()) } else { straight }
    }
}

pub struct BurstTracker {
    grid: Grid,
    /// The window's noise bandwidth, in bins.
    window_width: f64,
    tracks: Tracks,
    packets: Packets,
}

impl BurstTracker {
    pub fn new(bins: Bins, window: Window) -> Self {
        const POINTS: usize = 256;
        Self {
            grid: Grid { bins, tone_width: 0.0, hop: 1, length: 1 },
            window_width: noise_bandwidth(&window.values(POINTS)) * POINTS as f64,
            tracks: Tracks::new(bins.count()),
            packets: Packets::default(),
        }
    }

    /// The same bins now stand for other frequencies.
    pub fn retune(&mut self, bins: Bins) {
        self.end_all();
        self.grid.bins = bins;
    }

    pub fn set_grouping(&mut self, grouping: Grouping) {
        self.end_all();
        self.packets.grouping = grouping;
    }

    /// `hits` are all those of the frames numbered `numbers`, sorted by `Hit::place`. Frames must come in order.
    pub fn add(&mut self, frames: &Frames, numbers: Range<usize>, mut hits: &[Hit]) {
        let padding = self.grid.bins.fft_size as f64 / frames.length as f64;
        let tone_width = (1.5 * self.window_width).max(2.6) * padding;
        self.grid = Grid { tone_width, hop: frames.hop, length: frames.length, ..self.grid };
        let mut number = numbers.start;
        while number < numbers.end {
            if self.tracks.is_idle() {
                let Some(next) = hits.first() else { break };
                number = next.frame as usize;
            }
            let (these, later) = hits.split_at(hits.iter().take_while(|hit| hit.frame as usize == number).count());
            self.tracks.add_frame(&self.grid, frames.first_sample + number as u64 * frames.hop, these);
            self.pass_on_closed();
            (hits, number) = (later, number + 1);
        }
        let now = frames.first_sample + numbers.end.saturating_sub(1) as u64 * frames.hop;
        self.packets.release(&self.grid, now, self.tracks.families.open());
    }

    fn pass_on_closed(&mut self) {
        let settled_until = self.tracks.settled_until(&self.grid);
        self.packets.add(&self.grid, self.tracks.families.take_closed(), settled_until);
    }

    /// At a seam, or the end.
    pub fn end_all(&mut self) {
        self.tracks.end_all(&self.grid);
        self.pass_on_closed();
        self.packets.release(&self.grid, u64::MAX, std::iter::empty());
    }

    /// In no order.
    pub fn take_ended(&mut self) -> Vec<Burst> {
        std::mem::take(&mut self.packets.ended)
    }

    /// Those that are going on, or that something may yet be joined to.
    pub fn growing(&self) -> Vec<Burst> {
        self.packets.unfinished(&self.grid, self.tracks.families.open())
    }
}
