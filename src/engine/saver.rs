//! Saves the samples around each burst, on a thread of its own.

use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};

use super::export::export_samples;
use super::{Effort, playback_rate};
use crate::dsp::bursts::Burst;
use crate::dsp::level::decibels;
use crate::dsp::units::significant;
use crate::formats::sigmf::{Annotation, META};
use crate::source::Handle;

const MOST_WAITING: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    pub folder: PathBuf,
    /// In seconds around each burst.
    pub before: f64,
    pub after: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub saved: u64,
    pub missed: u64,
    /// Why the last was missed.
    pub fault: Option<String>,
}

/// Clones share one count.
#[derive(Clone, Default)]
pub struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, outcome: Result<bool>) {
        let mut tally = self.lock();
        match outcome {
            Ok(is_new) => tally.saved += u64::from(is_new),
            Err(error) => (tally.missed, tally.fault) = (tally.missed + 1, Some(format!("{error:#}"))),
        }
    }
}

/// Dropping it waits for the bursts that it has been given, with the samples that have come so far.
pub(super) struct Saver {
    bursts: Option<SyncSender<(Burst, Saving)>>,
    tally: SharedTally,
    closing: Effort,
    thread: Option<JoinHandle<()>>,
}

impl Saver {
    pub fn start(handle: Handle, tally: SharedTally) -> Self {
        let ((bursts, inbox), closing) = (mpsc::sync_channel::<(Burst, Saving)>(MOST_WAITING), Effort::default());
        let (counted, waiting) = (tally.clone(), closing.clone());
        let thread = thread::spawn(move || {
            inbox.into_iter().for_each(|(burst, saving)| counted.count(save(&handle, &burst, &saving, &waiting)));
        });
        Self { bursts: Some(bursts), tally, closing, thread: Some(thread) }
    }

    /// Never waits.
    pub fn offer(&self, burst: &Burst, saving: &Saving) {
        if self.bursts.as_ref().is_some_and(|bursts| bursts.try_send((burst.clone(), saving.clone())).is_err()) {
            self.tally.count(Err(anyhow::anyhow!("bursts come faster than they can be saved")));
        }
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.bursts = None;
        self.closing.cancel();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Says whether it was new.
fn save(handle: &Handle, burst: &Burst, saving: &Saving, waiting: &Effort) -> Result<bool> {
    let chapter = handle.chapters.at(burst.samples.start);
    let rate = playback_rate(&handle.info.during(&chapter));
    let samples = burst.samples.start.saturating_sub((saving.before * rate) as u64)
        ..burst.samples.end + (saving.after * rate) as u64;
    while handle.is_growing() && handle.extent().end < samples.end && waiting.reach(0, 0).is_ok() {
        thread::sleep(Duration::from_millis(20));
    }
    let when = chapter.time_of(burst.samples.start).map_or_else(
        || format!("{:.6}s", burst.samples.start as f64 / rate),
        |time| time.strftime("%Y%m%d_%H%M%S%.6f").to_string(),
    );
    let of_file = handle.files.first().and_then(|file| file.file_stem()).map(|stem| stem.to_string_lossy());
    let path = saving.folder.join(format!(
        "{}_{when}_at_{}.{META}",
        of_file.unwrap_or("burst".into()),
        significant(burst.band.middle(), 10)
    ));
    // A replay or a loop comes upon the same burst again.
    if path.exists() {
        return Ok(false);
    }
    std::fs::create_dir_all(&saving.folder).with_context(|| format!("cannot make {}", saving.folder.display()))?;
    let label = format!("{:.1} dBFS", decibels(burst.peak_power.into()));
    let note = Annotation { samples: burst.samples.clone(), band: chapter.rate.map(|_| burst.band), label };
    export_samples(handle, samples, note, &path, &Effort::default()).map(|()| true)
}
