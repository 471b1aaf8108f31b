//! Saves the samples around each burst, on a thread of its own.

mod folder;
mod recording;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use self::folder::Folder;
use crate::dsp::bursts::Burst;
use crate::dsp::sample::SampleFormat;
use crate::formats::sigmf::Annotation;
use crate::source::Handle;

/// Bursts are gathered for this long, so that those of one recording are written together.
const GATHERING: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq)]
pub struct Saving {
    pub folder: PathBuf,
    /// In seconds around each burst.
    pub before: f64,
    pub after: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Bursts, each counted once.
    pub saved: u64,
    pub missed: u64,
    /// Why the last was missed.
    pub fault: Option<String>,
    pub is_writing: bool,
}

/// Clones share one count.
#[derive(Clone, Default)]
pub struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A burst to be saved.
struct Order {
    /// As it lies in the stored samples.
    burst: Burst,
    channel: usize,
    /// With the time before and after it.
    samples: Range<u64>,
    rate: Option<f64>,
    folder: PathBuf,
}

/// Dropping it waits for the bursts that it has been given, with the samples that have come so far.
pub struct Saver {
    handle: Handle,
    orders: Option<Sender<Order>>,
    thread: Option<JoinHandle<()>>,
}

impl Saver {
    pub fn start(handle: Handle, tally: SharedTally) -> Self {
        let ((orders, inbox), read) = (mpsc::channel(), handle.clone());
        Self { handle, orders: Some(orders), thread: Some(thread::spawn(move || work(&read, &inbox, &tally))) }
    }

    /// `view` is the channel and the order of I and Q in which they were found. It never waits.
    pub fn offer<'a>(&self, bursts: impl IntoIterator<Item = &'a Burst>, view: SampleFormat, saving: &Saving) {
        let handle = self.handle.with_view(view);
        for burst in bursts {
            let Range { start, end } = burst.samples;
            let chapter = handle.chapters.at(start);
            let rate = handle.info.during(&chapter).playback_rate();
            let [band, core] = [burst.band, burst.core].map(|band| {
                let shown = Annotation { samples: start..end, band: Some(band), label: String::new() };
                handle.unswapped(shown).band.unwrap_or(band)
            });
            let order = Order {
                burst: Burst { band, core, ..burst.clone() },
                channel: view.channel,
                samples: start.saturating_sub((saving.before * rate) as u64)..end + (saving.after * rate) as u64,
                rate: chapter.rate,
                folder: saving.folder.clone(),
            };
            // The thread listens for as long as there is a sender.
            let _ = self.orders.as_ref().map(|orders| orders.send(order));
        }
    }
}

impl Drop for Saver {
    fn drop(&mut self) {
        self.orders = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

fn work(handle: &Handle, inbox: &Receiver<Order>, tally: &SharedTally) {
    let (mut waiting, mut folder, mut is_closing) = (Vec::new(), None::<Folder>, false);
    while !is_closing {
        if waiting.is_empty() {
            waiting.extend(inbox.recv().ok());
        }
        let until = Instant::now() + GATHERING;
        while let Some(left) = until.checked_duration_since(Instant::now()).filter(|_| !is_closing) {
            match inbox.recv_timeout(left) {
                Ok(order) => waiting.push(order),
                Err(error) => is_closing = error == RecvTimeoutError::Disconnected,
            }
        }
        waiting.extend(inbox.try_iter());
        let arrived = if is_closing || !handle.is_growing() { u64::MAX } else { handle.extent().end };
        let mut ready: Vec<_> = waiting.extract_if(.., |order| order.samples.end <= arrived).collect();
        tally.lock().is_writing = !ready.is_empty();
        for orders in ready.chunk_by_mut(|a, b| a.folder == b.folder && a.rate == b.rate) {
            folder.take_if(|folder| folder.path != orders[0].folder);
            let folder = folder.get_or_insert_with(|| Folder::open(handle, &orders[0].folder));
            save(handle, folder, orders, tally);
        }
        tally.lock().is_writing = false;
    }
}

/// Saves each run of orders whose samples overlap or touch as one.
fn save(handle: &Handle, folder: &mut Folder, orders: &mut [Order], tally: &SharedTally) {
    orders.sort_by_key(|order| order.samples.start);
    // A stream moves on while the disk works.
    let (handle, mut rest) = (handle.frozen(), &*orders);
    while let Some(first) = rest.first() {
        let mut samples = first.samples.clone();
        let joins = |order: &&Order| {
            let touches = order.samples.start <= samples.end;
            samples.end = if touches { samples.end.max(order.samples.end) } else { samples.end };
            touches
        };
        let (run, later) = rest.split_at(rest.iter().take_while(joins).count());
        let outcome = folder.save(&handle, samples, run);
        let mut tally = tally.lock();
        let (missed, fault) = match outcome {
            Ok((new, held)) => {
                tally.saved += new as u64;
                let cut = run.iter().filter(|order| order.burst.samples.start < held.start);
                (cut.count(), "its start was no longer kept".into())
            }
            Err(error) => (run.len(), format!("{error:#}")),
        };
        if missed > 0 {
            (tally.missed, tally.fault) = (tally.missed + missed as u64, Some(fault));
        }
        rest = later;
    }
}
