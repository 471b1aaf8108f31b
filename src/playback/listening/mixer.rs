//! Adds the receivers' sounds together, each at its own volume.

use std::collections::VecDeque;

use super::ReceiverStrip;
use crate::dsp::demod::entry_gains;

/// What a gain makes up of its error in one frame: a volume settles in 10 ms, and the limiter lets go in half a second.
const VOLUME_STEP: f32 = 1.0 / 480.0;
const RELEASE_STEP: f32 = 1.0 / 24_000.0;

/// The sum of one strip's channels, from the mixer's next frame on.
struct MixerTrack {
    id: u64,
    frames: VecDeque<[f32; 2]>,
    gain: f32,
    wanted_gain: f32,
}

#[derive(Default)]
pub(super) struct Mixer {
    /// The number of the next frame to be taken.
    pub next: i64,
    tracks: Vec<MixerTrack>,
    /// How far the limiter has turned the sum down, from 0 to 1. Many channels may speak at once.
    reduction: f32,
}

impl Mixer {
    /// Gives each strip a track, in order. A new one fades in.
    pub fn set(&mut self, strips: &[ReceiverStrip]) {
        let mut old = std::mem::take(&mut self.tracks);
        for strip in strips {
            let kept = old.iter().position(|track| track.id == strip.id).map(|place| old.swap_remove(place));
            let (frames, gain) = kept.map_or_else(Default::default, |track| (track.frames, track.gain));
            self.tracks.push(MixerTrack { id: strip.id, frames, gain, wanted_gain: strip.gain() });
        }
    }

    /// Forgets what has not been taken.
    pub fn start_at(&mut self, frame: i64) {
        self.next = frame;
        self.tracks.iter_mut().for_each(|track| track.frames.clear());
    }

    /// Adds frames from number `first` on, except those whose time has passed.
    pub fn add(&mut self, track: usize, first: i64, frames: &[[f32; 2]]) {
        let (late, start) = ((self.next - first).max(0) as usize, (first - self.next).max(0) as usize);
        let (frames, sums) = (frames.get(late..).unwrap_or_default(), &mut self.tracks[track].frames);
        sums.resize(sums.len().max(start + frames.len()), [0.0; 2]);
        for ((sum, frame), gain) in sums.range_mut(start..).zip(frames).zip(entry_gains(late > 0)) {
            *sum = [sum[0] + frame[0] * gain, sum[1] + frame[1] * gain];
        }
    }

    /// The mix of the frames before number `end`, within ±1.
    pub fn take(&mut self, end: i64) -> Vec<[f32; 2]> {
        let mut mix = vec![[0.0_f32; 2]; (end - self.next).max(0) as usize];
        self.next += mix.len() as i64;
        for MixerTrack { frames, gain, wanted_gain, .. } in &mut self.tracks {
            for sum in &mut mix {
                *gain += (*wanted_gain - *gain).clamp(-VOLUME_STEP, VOLUME_STEP);
                let [left, right] = frames.pop_front().unwrap_or_default();
                *sum = [sum[0] + left * *gain, sum[1] + right * *gain];
            }
        }
        for sum in &mut mix {
            let needed = 1.0 - sum[0].abs().max(sum[1].abs()).max(1.0).recip();
            self.reduction = (self.reduction - RELEASE_STEP).max(needed);
            *sum = sum.map(|value| value * (1.0 - self.reduction));
        }
        mix
    }
}
