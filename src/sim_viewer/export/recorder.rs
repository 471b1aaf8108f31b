//! Writes a recording's frames on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result};

use crate::formats::animation::Animation;
use crate::formats::raster::Raster;
use crate::threads::{Background, Waker};

/// With this many frames unwritten the run waits, so memory does not grow and no frame is dropped.
const MOST_WAITING: usize = 2;

/// Dropping it ends the recording, which the job then puts in its place.
pub struct Recorder {
    pub frames: usize,
    sender: Sender<Raster>,
    taken: Arc<AtomicUsize>,
}

impl Recorder {
    /// Also returns the job, whose outcome is what to tell the user. Frames are `interval` seconds apart.
    pub fn start(animation: Animation, interval: f64, wake: Waker) -> (Self, Background<Result<String>>) {
        let ((sender, frames), taken) = (mpsc::channel(), Arc::new(AtomicUsize::new(0)));
        let count = taken.clone();
        let job = Background::start(wake.clone(), move || {
            let note_taken = |_: &Raster| {
                count.fetch_add(1, Ordering::Relaxed);
                wake();
            };
            let staged = animation.stage(interval, frames.into_iter().inspect(note_taken).map(Ok));
            let caution = staged.and_then(|staged| staged.commit()).context("Not recorded")?;
            let place = if matches!(animation, Animation::Gif(_)) { "in" } else { "from" };
            let saved =
                format!("Saved {} frames {place} {}", count.load(Ordering::Relaxed), animation.first_file().display());
            Ok([saved].into_iter().chain(caution).collect::<Vec<_>>().join(". "))
        });
        (Self { frames: 0, sender, taken }, job)
    }

    /// Returns false if the job has failed.
    pub fn add(&mut self, frame: Raster) -> bool {
        self.frames += 1;
        self.sender.send(frame).is_ok()
    }

    pub fn is_full(&self) -> bool {
        self.frames - self.taken.load(Ordering::Relaxed) >= MOST_WAITING
    }
}
