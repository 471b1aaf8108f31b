//! Writes a stream to SigMF, bit for bit, on a thread of its own.
//!
//! Metadata is always in place before the samples that it describes, so whatever a kill or a full
//! disk leaves behind is a valid recording.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, ensure};
use jiff::civil::DateTime;

use super::Chapter;
use super::live::time_before_now;
use crate::dsp::sample::SampleFormat;
use crate::formats::output::Output;
use crate::formats::sigmf::{Capture, DATA, Document, META, with_ending};

/// What may wait for the disk. Beyond it samples are lost, and the recording says where.
const BACKLOG_BYTES: usize = 256 << 20;

/// How a recording is going.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Of the metadata.
    pub path: PathBuf,
    pub bytes: u64,
    pub is_running: bool,
    /// Why it stopped, or lost samples.
    pub fault: Option<String>,
}

struct Piece {
    start: u64,
    bytes: Vec<u8>,
    chapter: Chapter,
    time: DateTime,
}

/// Dropping it waits until everything is on disk.
pub(super) struct Recorder {
    pieces: Option<Sender<Piece>>,
    backlog: Arc<AtomicUsize>,
    stride: usize,
    state: Arc<Mutex<Recording>>,
    thread: Option<JoinHandle<()>>,
}

fn update(state: &Mutex<Recording>, change: impl FnOnce(&mut Recording)) {
    change(&mut state.lock().unwrap_or_else(PoisonError::into_inner));
}

impl Recorder {
    pub fn start(path: &Path, format: SampleFormat, rate: Option<f64>, state: Arc<Mutex<Recording>>) -> Result<Self> {
        let mut files = Files::create(with_ending(path, META), format, rate)?;
        update(&state, |state| {
            *state = Recording { path: files.meta.clone(), is_running: true, ..Recording::default() }
        });
        let ((pieces, inbox), backlog) = (mpsc::channel::<Piece>(), Arc::new(AtomicUsize::new(0)));
        let (shared_backlog, shared_state, first_name) =
            (backlog.clone(), state.clone(), files.meta.with_extension(""));
        let thread = thread::spawn(move || {
            let mut write_all = || -> Result<()> {
                while let Ok(first) = inbox.recv() {
                    // All that wait go together, or a stream full of gaps would fall ever further behind.
                    let waiting: Vec<_> = [first].into_iter().chain(inbox.try_iter()).collect();
                    for pieces in waiting.chunk_by(|a, b| a.chapter.rate == b.chapter.rate) {
                        if pieces[0].chapter.rate != files.rate {
                            // A SigMF recording has one rate.
                            files.data.sync_all()?;
                            files = Files::create(free_name(&first_name), format, pieces[0].chapter.rate)?;
                            update(&shared_state, |state| state.path = files.meta.clone());
                        }
                        files.describe(pieces)?;
                        for piece in pieces {
                            files.data.write_all(&Document::stored(&format, &piece.bytes))?;
                            shared_backlog.fetch_sub(piece.bytes.len(), Ordering::Relaxed);
                            update(&shared_state, |state| state.bytes += piece.bytes.len() as u64);
                        }
                    }
                }
                Ok(files.data.sync_all()?)
            };
            let outcome = write_all();
            update(&shared_state, |state| {
                state.is_running = false;
                if let Err(error) = outcome {
                    let path = state.path.display();
                    state.fault = Some(format!("recording stopped: {error:#}. What came before is in {path}"));
                }
            });
        });
        Ok(Self { pieces: Some(pieces), backlog, stride: format.stride_bytes(), state, thread: Some(thread) })
    }

    pub fn is_taking(&self) -> bool {
        self.pieces.is_some() && self.thread.as_ref().is_some_and(|thread| !thread.is_finished())
    }

    pub fn is_behind(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) > BACKLOG_BYTES && self.is_taking()
    }

    /// For a source that cannot wait for the disk.
    pub fn offer(&self, start: u64, bytes: &[u8], chapter: &Chapter) {
        if self.is_behind() {
            let fault = || "the disk is too slow, so the recording has gaps".into();
            return update(&self.state, |state| _ = state.fault.get_or_insert_with(fault));
        }
        self.take(start, bytes, chapter);
    }

    pub fn take(&self, start: u64, bytes: &[u8], chapter: &Chapter) {
        let Some(pieces) = &self.pieces else { return };
        let time = time_before_now((bytes.len() / self.stride) as u64, chapter.rate);
        let piece = Piece { start, bytes: bytes.to_vec(), chapter: *chapter, time };
        self.backlog.fetch_add(bytes.len(), Ordering::Relaxed);
        // A writer that has failed has already said so.
        let _ = pieces.send(piece);
    }

    /// Takes no more, and goes on writing what it has.
    pub fn stop(&mut self) {
        self.pieces = None;
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stop();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// `stem-2.sigmf-meta`, or the next number that is not taken.
fn free_name(stem: &Path) -> PathBuf {
    let numbered = |number: u64| {
        let mut name = stem.as_os_str().to_owned();
        name.push(format!("-{number}.{META}"));
        PathBuf::from(name)
    };
    let is_free = |meta: &PathBuf| !meta.exists() && !with_ending(meta, DATA).exists();
    (2..).map(numbered).find(is_free).unwrap_or_else(|| numbered(2))
}

struct Files {
    meta: PathBuf,
    output: Output,
    document: Document,
    data: File,
    rate: Option<f64>,
    format: SampleFormat,
    samples: u64,
    /// The number that the stream's next sample has if none is missing.
    expected: Option<u64>,
}

impl Files {
    fn create(meta: PathBuf, format: SampleFormat, rate: Option<f64>) -> Result<Self> {
        let (document, data) = (Document::new(&format, rate), with_ending(&meta, DATA));
        ensure!(!meta.exists() && !data.exists(), "{} is already there. Choose another name", meta.display());
        let output = Output::new(&meta, &[])?;
        let data = File::create_new(&data).with_context(|| format!("cannot write {}", data.display()))?;
        document.write(&output)?;
        Ok(Self { meta, output, document, data, rate, format, samples: 0, expected: None })
    }

    /// Puts on disk the captures that begin among `pieces`, which must be written next.
    fn describe(&mut self, pieces: &[Piece]) -> Result<()> {
        let mut has_changed = false;
        for piece in pieces {
            if self.expected != Some(piece.start) || piece.start == piece.chapter.start {
                has_changed = true;
                self.document.add_capture(&Capture {
                    start: self.samples,
                    center: piece.chapter.center,
                    time: Some(piece.time),
                    header_bytes: 0,
                    stream_index: Some(piece.start),
                });
            }
            let count = (piece.bytes.len() / self.format.stride_bytes()) as u64;
            (self.samples, self.expected) = (self.samples + count, Some(piece.start + count));
        }
        if has_changed { self.document.write(&self.output) } else { Ok(()) }
    }
}

impl Drop for Files {
    /// An empty recording is of no use, and would stand in the way of the next try.
    fn drop(&mut self) {
        if self.data.metadata().is_ok_and(|data| data.len() == 0) {
            let _ = [with_ending(&self.meta, DATA), self.meta.clone()].map(std::fs::remove_file);
        }
    }
}
