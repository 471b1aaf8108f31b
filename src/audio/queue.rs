//! The frames between a source and a sound card, whose clocks differ. It knows no clock itself: time is frames pulled.
//!
//! The *margin* is what is left after the card has taken its fill. The queue keeps the least margin of the last few
//! seconds at its *cushion*, by asking for slightly more or fewer frames. So uneven delivery gets the delay that it
//! needs, and even delivery gets no more.

use std::collections::VecDeque;
use std::iter;

/// In seconds.
const FIRST_CUSHION: f64 = 0.025;
const LARGEST_CUSHION: f64 = 0.5;
/// The factor by which the cushion grows after each dropout.
const CUSHION_GROWTH: f64 = 1.6;
/// For its first seconds a program is busy starting, which says nothing of the cushion that it will need.
const START_UP: f64 = 10.0;
const FADE: f64 = 0.004;
/// An error of the margin is worked off over this many seconds, so clocks 200 ppm apart leave 2 ms of it.
const SETTLING: f64 = 10.0;
/// This changes the pitch by a twentieth of a semitone.
pub(super) const LARGEST_CORRECTION: f64 = 0.003;
/// How many seconds' least margins are kept.
const SECONDS_WATCHED: usize = 5;
/// A live source's margin that exceeds the cushion by this many seconds is skipped, as it would take long to go.
const LARGEST_EXCESS: f64 = 0.05;
/// In seconds: how far beyond the cushion a source that can wait is read ahead.
const READ_AHEAD: f64 = 0.12;
/// In seconds. Only a card that has stopped lets this much gather.
const CAPACITY: f64 = 8.0;

/// Whose clock sets the pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// The source's. It never waits, and sound that has fallen far behind is skipped.
    Live,
    /// The source's if it is a radio behind a pipe, and the card's if it is faster than that. Nothing is skipped.
    Pipe,
    /// The card's. The source waits for room.
    File,
}

pub struct SoundQueue {
    rate: f64,
    frames: VecDeque<[f32; 2]>,
    pacing: Pacing,
    /// What dropouts have shown to be needed, and what the caller can afford in any case.
    needed_cushion: f64,
    spare_cushion: f64,
    /// The frames that have been pushed of the present stretch of sound. Between two stretches it is 0.
    stretch: usize,
    /// Whether the last stretch ended for want of frames.
    has_run_dry: bool,
    dropouts: u64,
    /// The frames that the card took last time, or a guess.
    last_pull: usize,
    /// The seconds that it has taken in all.
    pulled: f64,
    /// The frames pulled in this second, and their least margin.
    second: (usize, usize),
    /// The least margin of each whole second, the newest last.
    margins: VecDeque<usize>,
    correction: f64,
}

impl SoundQueue {
    /// `rate` is the card's, in frames a second.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            frames: VecDeque::new(),
            pacing: Pacing::File,
            needed_cushion: FIRST_CUSHION,
            spare_cushion: 0.0,
            stretch: 0,
            has_run_dry: false,
            dropouts: 0,
            last_pull: (rate / 50.0) as usize,
            pulled: 0.0,
            second: (0, usize::MAX),
            margins: VecDeque::new(),
            correction: 0.0,
        }
    }

    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// Keeps a cushion of at least this many seconds, even where a smaller one has been enough so far.
    pub fn set_spare_cushion(&mut self, seconds: f64) {
        self.spare_cushion = seconds;
    }

    fn cushion(&self) -> f64 {
        self.needed_cushion.max(self.spare_cushion)
    }

    fn frames_in(&self, seconds: f64) -> usize {
        (seconds * self.rate) as usize
    }

    /// The seconds of sound that the card has yet to take.
    pub fn waiting(&self) -> f64 {
        self.frames.len() as f64 / self.rate
    }

    /// The seconds for which a source that can wait should do so before it pushes more.
    pub fn time_until_room(&self, pacing: Pacing) -> f64 {
        match pacing {
            Pacing::Live => 0.0,
            // A radio's pipe may deliver a quarter of a second at once, and must not be held back.
            Pacing::Pipe => (self.waiting() - self.cushion() - 3.0 * READ_AHEAD).max(0.0),
            Pacing::File => (self.waiting() - self.cushion() - READ_AHEAD).max(0.0),
        }
    }

    /// How many frames should be pushed for each one that the source's clock gives. It is close to 1.
    pub fn ratio(&self) -> f64 {
        if self.pacing == Pacing::File { 1.0 } else { 1.0 + self.correction }
    }

    /// How often the sound has run out or been skipped.
    pub fn dropouts(&self) -> u64 {
        self.dropouts
    }

    /// Adds frames at the card's rate. A new stretch is put behind the cushion, and fades in.
    pub fn push(&mut self, frames: &[[f32; 2]], pacing: Pacing) {
        if frames.is_empty() || self.waiting() > CAPACITY {
            return;
        }
        self.pacing = pacing;
        if std::mem::take(&mut self.has_run_dry) {
            self.dropouts += 1;
            if self.pulled > START_UP {
                self.needed_cushion = (CUSHION_GROWTH * self.cushion()).min(LARGEST_CUSHION);
            }
        }
        if self.stretch == 0 {
            let lead = self.frames_in(self.cushion()) + self.last_pull;
            self.frames.resize(self.frames.len().max(lead), [0.0; 2]);
            self.second = (0, usize::MAX);
            self.margins.clear();
        }
        let fade = self.frames_in(FADE);
        let faded = frames.iter().zip(self.stretch..).map(|(frame, place)| frame.map(|x| x * ramp(place, fade)));
        self.frames.extend(faded);
        self.stretch += frames.len();
    }

    /// Fades out what is queued. The silence that may follow, or has just gone before, is no dropout.
    pub fn end_stretch(&mut self) {
        let fade = self.frames_in(FADE).min(std::mem::take(&mut self.stretch));
        for (place, frame) in self.frames.iter_mut().rev().take(fade).enumerate() {
            *frame = frame.map(|x| x * ramp(place, fade));
        }
        self.has_run_dry = false;
    }

    /// Takes exactly `count` frames for the card, with silence where there are none.
    pub fn pull(&mut self, count: usize) -> impl Iterator<Item = [f32; 2]> {
        // The first pull fills all of the sound system's buffers.
        self.last_pull = if self.pulled > 0.0 { count } else { self.last_pull };
        self.pulled += count as f64 / self.rate;
        // Enough is always kept back to fade out with.
        if self.stretch > 0 && self.frames.len() < count + self.frames_in(FADE) {
            self.end_stretch();
            self.has_run_dry = true;
        } else if self.stretch > 0 {
            self.second = (self.second.0 + count, self.second.1.min(self.frames.len() - count));
            if self.second.0 >= self.frames_in(1.0) {
                self.steer();
            }
        }
        self.frames.drain(..count.min(self.frames.len())).chain(iter::repeat([0.0; 2])).take(count)
    }

    fn steer(&mut self) {
        self.margins.push_back(std::mem::replace(&mut self.second, (0, usize::MAX)).1);
        self.margins.drain(..self.margins.len().saturating_sub(SECONDS_WATCHED));
        let mut excess = self.margins.iter().min().map_or(0.0, |&least| least as f64 / self.rate - self.cushion());
        // A stretch's first second starts from the cushion, whatever backlog then arrives.
        if self.margins.len() == SECONDS_WATCHED && self.pacing == Pacing::Live && excess > LARGEST_EXCESS {
            self.skip(self.frames_in(excess));
            excess = 0.0;
        }
        self.correction = (-excess / SETTLING).clamp(-LARGEST_CORRECTION, LARGEST_CORRECTION);
    }

    /// Fades from the next frames into those that lie `count` later.
    fn skip(&mut self, count: usize) {
        let fade = self.frames_in(FADE);
        for place in 0..fade {
            let (old, new, share) = (self.frames[place], self.frames[count + place], ramp(place, fade));
            self.frames[count + place] = [0, 1].map(|side| old[side] + (new[side] - old[side]) * share);
        }
        self.frames.drain(..count);
        self.margins.iter_mut().for_each(|margin| *margin -= count);
        // The backlog of a start or of a dropout is part of that.
        self.dropouts += u64::from(self.stretch > self.frames_in(2.0 * SECONDS_WATCHED as f64) + count);
    }
}

/// Rises from 0 to 1 over `length` frames.
fn ramp(place: usize, length: usize) -> f32 {
    if place < length { place as f32 / length as f32 } else { 1.0 }
}
