//! When a squelch opens and shuts. Times are numbers of a channel's samples.

use std::ops::Range;

use super::Mode;
use super::meter::{ChannelMeter, Presence};

/// A signal that was faint before it became clear is heard from its start, if that is at most this many seconds back.
pub const LOOK_BACK: f64 = 0.5;
/// A signal may be missing for this many ticks beyond the tail before the squelch shuts.
const PATIENCE: i64 = 3;
/// Noise reads as mixed in about one tick of a hundred, and never in this many. Any other tick takes back two.
const MIXED_TICKS: usize = 8;

/// What a tick has changed.
pub enum GateChange {
    Opens { from: i64 },
    Shuts { at: i64 },
}

#[derive(Default)]
pub struct Gate {
    /// From before the first sign of a signal to the latest.
    signs: Option<Range<i64>>,
    clear_ticks: usize,
    mixed_ticks: usize,
    is_open: bool,
}

/// The lengths by which a `Gate` goes.
#[derive(Clone, Copy)]
pub struct GateTimes {
    tick: i64,
    /// A click lasts no longer than a reading and a tick, so this many clear readings in a row are a signal.
    needed_ticks: usize,
    /// How long before the end of its first reading a signal may have begun.
    pub lead: i64,
    /// How long the squelch stays open after a signal.
    tail: i64,
    look_back: i64,
}

impl GateTimes {
    pub fn new(mode: Mode, meter: &ChannelMeter, rate: f64) -> Self {
        let tick = meter.tick as i64;
        Self {
            tick,
            needed_ticks: meter.ticks + 2,
            // FM is only seen in the first tick that it fills, and the sound must have faded in before it.
            lead: meter.length() as i64 + tick * 3 / 2,
            tail: if has_carrier(mode) { tick } else { (0.3 * rate) as i64 },
            look_back: (LOOK_BACK * rate) as i64 - tick,
        }
    }

    /// The time by which the gate's decisions on a clear signal trail its readings.
    pub fn lag(self) -> i64 {
        self.needed_ticks as i64 * self.tick + self.tick / 2
    }
}

fn has_carrier(mode: Mode) -> bool {
    mode.is_fm() || mode == Mode::Am
}

/// The seconds of silence that end a transmission. A carrier only fades, but speech and Morse have pauses.
pub fn hang(mode: Mode) -> f64 {
    if has_carrier(mode) { 0.2 } else { 1.2 }
}

impl Gate {
    /// As if a signal had lasted until `now`.
    pub fn opened(now: i64) -> Self {
        Self { signs: Some(now..now), is_open: true, ..Self::default() }
    }

    /// Takes the reading that ends at `now`.
    pub fn step(&mut self, times: GateTimes, now: i64, presence: Presence) -> Option<GateChange> {
        self.clear_ticks = if presence == Presence::Clear { self.clear_ticks + 1 } else { 0 };
        self.mixed_ticks = match presence {
            Presence::Mixed => (self.mixed_ticks + 1).min(MIXED_TICKS),
            Presence::Clear => self.mixed_ticks,
            _ => self.mixed_ticks.saturating_sub(2),
        };
        if presence > Presence::Absent {
            let start = self.earliest_start(times, now - times.tick).max(now - times.look_back);
            self.signs = Some(start..now);
            if !self.is_open && (self.clear_ticks >= times.needed_ticks || self.mixed_ticks == MIXED_TICKS) {
                self.is_open = true;
                return Some(GateChange::Opens { from: start });
            }
        }
        let over = self.signs.take_if(|signs| now - signs.end >= times.tail + PATIENCE * times.tick)?;
        std::mem::take(&mut self.is_open).then_some(GateChange::Shuts { at: over.end + times.tail })
    }

    /// The time up to which it is sure to stay open, if it is open.
    pub fn open_until(&self, times: GateTimes) -> Option<i64> {
        self.signs.as_ref().filter(|_| self.is_open).map(|signs| signs.end + times.tail)
    }

    /// The earliest time from which it could yet open, when its latest reading ended at `now`.
    pub fn earliest_start(&self, times: GateTimes, now: i64) -> i64 {
        self.signs.as_ref().map_or(now + times.tick - times.lead, |signs| signs.start)
    }
}
