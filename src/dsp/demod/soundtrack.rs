//! Laying the receivers' sounds on one line of time.

use super::receiver::FADE;

/// The gains for a sound's frames, which fade it in if it `is_late` and so has lost its own start.
pub fn entry_gains(is_late: bool) -> impl Iterator<Item = f32> {
    (0..).map(move |frame: usize| if is_late { (frame as f32 / FADE as f32).min(1.0) } else { 1.0 })
}

/// Gives the sum of the sounds that it has been given, with silence wherever there is none.
pub struct Soundtrack {
    next: i64,
    /// Each with its first frame. They stay apart, as hours of silence may lie between two.
    sounds: Vec<(i64, Vec<[f32; 2]>)>,
}

impl Soundtrack {
    pub fn new(first: i64) -> Self {
        Self { next: first, sounds: Vec::new() }
    }

    /// Any part before what has already been taken is dropped.
    pub fn add(&mut self, first: i64, mut frames: Vec<[f32; 2]>) {
        let late = (self.next - first).max(0) as usize;
        for (frame, gain) in frames.iter_mut().skip(late).zip(entry_gains(late > 0)) {
            *frame = frame.map(|sample| sample * gain);
        }
        self.sounds.push((first, frames));
    }

    /// The next frames before `until`, at most a second of them, or `None` if all have been taken.
    pub fn take(&mut self, until: i64) -> Option<Vec<[f32; 2]>> {
        let (start, end) = (self.next, until.min(self.next + super::SOUND_RATE as i64));
        let mut sum = vec![[0.0; 2]; usize::try_from(end.saturating_sub(start)).ok().filter(|&count| count > 0)?];
        self.sounds.retain(|(first, frames)| {
            let from = start.max(*first);
            let sums = sum.iter_mut().skip((from - start) as usize);
            for (sum, frame) in sums.zip(frames.iter().skip((from - first) as usize)) {
                *sum = [sum[0] + frame[0], sum[1] + frame[1]];
            }
            first + frames.len() as i64 > end
        });
        self.next = end;
        Some(sum)
    }
}
