//! Writes the transmissions of the receivers that record. Each has a thread, so that a slow disk is not heard.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use jiff::civil::DateTime;

use super::{ReceiverStrip, SharedReport};
use crate::dsp::demod::Heard;
use crate::export::TransmissionFolder;

/// The pieces of sound that may wait for the disk, each of about 10 kB. Beyond that, the receivers wait.
const BACKLOG: usize = 8192;

struct StripRecording {
    id: u64,
    folder: PathBuf,
    sounds: SyncSender<Heard>,
}

/// Dropping it waits until every file is complete.
pub(super) struct StripRecordings {
    running: Vec<StripRecording>,
    threads: Vec<JoinHandle<()>>,
    report: SharedReport,
}

impl StripRecordings {
    pub fn new(report: SharedReport) -> Self {
        Self { running: Vec::new(), threads: Vec::new(), report }
    }

    /// Starts and ends recordings to match `strips`. `origin_time` is that of the source's sample 0.
    pub fn set(&mut self, strips: &[ReceiverStrip], origin_time: Option<DateTime>) {
        let wanted: Vec<_> = strips.iter().filter_map(|strip| Some((strip.id, strip.recording.as_ref()?))).collect();
        self.running.retain(|recording| wanted.contains(&(recording.id, &recording.folder)));
        self.threads.retain(|thread| !thread.is_finished());
        for (id, folder) in wanted {
            if self.running.iter().all(|recording| recording.id != id) {
                let ((sounds, inbox), report) = (mpsc::sync_channel(BACKLOG), self.report.clone());
                let folder = folder.clone();
                self.running.push(StripRecording { id, folder: folder.clone(), sounds });
                self.threads.push(thread::spawn(move || {
                    let count = |files| *report.lock().files.entry(id).or_default() += files;
                    let outcome = write(TransmissionFolder::new(&folder, origin_time), &inbox, count);
                    let outcome = outcome.with_context(|| format!("The recording to {} has stopped", folder.display()));
                    report.lock().failed_recordings.extend(outcome.err().map(|error| (id, format!("{error:#}"))));
                }));
            }
        }
    }

    /// `id` is the strip's that a sound is from. An ending has none, and goes to all.
    pub fn write(&self, id: Option<u64>, heard: &Heard) {
        for recording in self.running.iter().filter(|recording| id.is_none_or(|id| id == recording.id)) {
            // One that has failed has reported that.
            let _ = recording.sounds.send(heard.clone());
        }
    }
}

fn write(folder: Result<TransmissionFolder>, inbox: &Receiver<Heard>, count: impl Fn(usize)) -> Result<()> {
    let mut folder = folder?;
    for heard in inbox {
        folder.write(&heard)?.inspect(|_| count(1));
    }
    folder.finish().map(|files| count(files.len()))
}

impl Drop for StripRecordings {
    fn drop(&mut self) {
        self.running.clear();
        self.threads.drain(..).for_each(|thread| _ = thread.join());
    }
}
