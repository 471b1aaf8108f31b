//! Saves the samples around each burst, on a thread of its own.

mod folder;
mod recording;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::folder::Folder;
use crate::dsp::bursts::Burst;
use crate::dsp::sample::SampleFormat;
use crate::formats::sigmf::Annotation;
use crate::source::Handle;
use crate::threads::Service;

/// Bursts are collected for this long, so that those of one recording are written together.
const BATCH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    pub folder: PathBuf,
    /// The seconds to save before and after each burst.
    pub before: f64,
    pub after: f64,
}

#[derive(Clone, Debug, Default)]
pub struct SaveStatus {
    /// The bursts that were saved, each counted once.
    pub saved: u64,
    pub missed: u64,
    /// Why the last missed burst could not be saved.
    pub fault: Option<String>,
    pub is_writing: bool,
}

/// Clones share one status.
pub type SharedSaveStatus = Arc<Mutex<SaveStatus>>;

/// A burst to be saved.
struct SaveRequest {
    /// Its frequencies are those of the stored samples, before any swap of I and Q.
    burst: Burst,
    channel: usize,
    /// The burst's samples, with the time before and after it.
    samples: Range<u64>,
    rate: Option<f64>,
    folder: PathBuf,
}

/// Dropping it waits until the queued bursts are saved, with the samples that have arrived so far.
pub struct Saver {
    handle: Handle,
    thread: Service<SaveRequest, (), ()>,
}

impl Saver {
    pub fn start(handle: Handle, status: SharedSaveStatus) -> Self {
        let read = handle.clone();
        Self { handle, thread: Service::without_reports(move |inbox| serve(&read, inbox, &status)) }
    }

    /// Queues `bursts` for saving, and never waits. `view` gives the channel and the I/Q request they were found in.
    pub fn offer<'a>(&self, bursts: impl IntoIterator<Item = &'a Burst>, view: SampleFormat, saving: &Saving) {
        let handle = self.handle.with_view(view);
        for burst in bursts {
            let Range { start, end } = burst.samples;
            let segment = handle.segments.at(start);
            let rate = handle.info.during(&segment).playback_rate();
            let [band, core] = [burst.band, burst.core].map(|band| {
                let shown = Annotation { samples: start..end, band: Some(band), label: String::new() };
                handle.unswapped(shown).band.unwrap_or(band)
            });
            self.thread.send(SaveRequest {
                burst: Burst { band, core, ..burst.clone() },
                channel: view.channel,
                samples: start.saturating_sub((saving.before * rate) as u64)..end + (saving.after * rate) as u64,
                rate: segment.rate,
                folder: saving.folder.clone(),
            });
        }
    }
}

fn serve(handle: &Handle, inbox: &Receiver<SaveRequest>, status: &SharedSaveStatus) {
    let (mut waiting, mut folder, mut is_closing) = (Vec::new(), None::<Folder>, false);
    while !is_closing {
        if waiting.is_empty() {
            waiting.extend(inbox.recv().ok());
        }
        let until = Instant::now() + BATCH_INTERVAL;
        while let Some(left) = until.checked_duration_since(Instant::now()).filter(|_| !is_closing) {
            match inbox.recv_timeout(left) {
                Ok(request) => waiting.push(request),
                Err(error) => is_closing = error == RecvTimeoutError::Disconnected,
            }
        }
        waiting.extend(inbox.try_iter());
        let arrived = if is_closing || !handle.is_growing() { u64::MAX } else { handle.extent().end };
        let mut ready: Vec<_> = waiting.extract_if(.., |request| request.samples.end <= arrived).collect();
        status.lock().is_writing = !ready.is_empty();
        for requests in ready.chunk_by_mut(|a, b| a.folder == b.folder && a.rate == b.rate) {
            folder.take_if(|folder| folder.path != requests[0].folder);
            let folder = folder.get_or_insert_with(|| Folder::open(handle, &requests[0].folder));
            save(handle, folder, requests, status);
        }
        status.lock().is_writing = false;
    }
}

/// Saves each run of requests whose samples overlap or touch as one recording.
fn save(handle: &Handle, folder: &mut Folder, requests: &mut [SaveRequest], status: &SharedSaveStatus) {
    requests.sort_by_key(|request| request.samples.start);
    // A stream keeps moving while the disk is written, so its samples are frozen first.
    let (handle, mut rest) = (handle.frozen(), &*requests);
    while let Some(first) = rest.first() {
        let mut samples = first.samples.clone();
        let joins = |request: &&SaveRequest| {
            let touches = request.samples.start <= samples.end;
            samples.end = if touches { samples.end.max(request.samples.end) } else { samples.end };
            touches
        };
        let (run, later) = rest.split_at(rest.iter().take_while(joins).count());
        let outcome = folder.save(&handle, samples, run);
        let mut status = status.lock();
        let (missed, fault) = match outcome {
            Ok((new, held)) => {
                status.saved += new as u64;
                let cut = run.iter().filter(|request| request.burst.samples.start < held.start);
                (cut.count(), "its start was no longer kept".into())
            }
            Err(error) => (run.len(), format!("{error:#}")),
        };
        if missed > 0 {
            (status.missed, status.fault) = (status.missed + missed as u64, Some(fault));
        }
        rest = later;
    }
}
