//! What other threads may do with a source while one reads it: read any part again, record it, tune it.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::live::Remote;
use super::recorder::{Recorder, Recording};
use super::tape::Tape;
use super::{Annotations, BadOption, Bytes, Chapters, Info, InputOptions, Kind, Seam, Source};
use crate::dsp::sample::CENTERS;
use crate::formats::recording::Unit;
use crate::formats::sigmf::{DATA, with_ending};

/// Past any sample that the demo will play, and far from overflow.
const ENDLESS: u64 = 1 << 52;

#[derive(Clone)]
pub(super) enum Store {
    /// Opens another reader.
    Seekable(Arc<dyn Fn() -> Result<Box<dyn Bytes>> + Send + Sync>),
    Tape(Tape),
}

#[derive(Clone)]
pub struct Handle {
    pub name: String,
    pub kind: Kind,
    /// As it was at the start.
    pub info: Info,
    pub chapters: Chapters,
    /// What the user asked for.
    pub spec: OsString,
    pub options: InputOptions,
    /// Those that it reads. The samples come first.
    pub files: Vec<PathBuf>,
    /// Only a file has them.
    pub annotations: Option<Annotations>,
    /// Of each channel's values. Only a table names any.
    pub units: Arc<[Option<Unit>]>,
    /// Only a live source has one.
    pub remote: Option<Remote>,
    pub(super) store: Store,
    pub(super) first: u64,
    pub(super) end: Option<u64>,
    pub(super) recording: Arc<Mutex<Recording>>,
    /// The first, where a reader went on in spite of it.
    pub(super) read_failure: Arc<OnceLock<String>>,
}

impl Handle {
    pub(super) fn tape(&self) -> Option<&Tape> {
        match &self.store {
            Store::Tape(tape) => Some(tape),
            Store::Seekable(_) => None,
        }
    }

    /// What no output may replace.
    pub fn inputs(&self) -> Vec<PathBuf> {
        // The shell may have put a file there.
        let piped = (self.spec == "-").then(|| "/dev/stdin".into());
        let recording = Some(self.recording()).filter(|recording| recording.is_running);
        let recorded = recording.into_iter().flat_map(|recording| [with_ending(&recording.path, DATA), recording.path]);
        self.files.iter().cloned().chain(piped).chain(recorded).collect()
    }

    /// The samples that can be read again. For a stream, those that are still kept, at the present rate.
    pub fn extent(&self) -> Range<u64> {
        // An excerpt of a stream shares the whole tape, and has only its own part of it.
        let Some(kept) = self.tape().filter(|_| !self.kind.can_seek()).map(Tape::extent) else {
            return self.first..self.end.unwrap_or(ENDLESS);
        };
        let chapters = self.chapters.during(kept.clone());
        let change = chapters.windows(2).rfind(|pair| pair[0].rate != pair[1].rate);
        change.map_or(kept.start, |pair| pair[1].start)..kept.end
    }

    /// Whether more samples may yet come.
    pub fn is_growing(&self) -> bool {
        self.tape().is_some_and(Tape::is_growing)
    }

    /// For a stream: a handle on what is kept now, which later samples will not push out.
    pub fn frozen(&self) -> Self {
        let Some(tape) = self.tape().map(Tape::frozen) else { return self.clone() };
        Self { chapters: self.chapters.frozen(tape.extent()), store: Store::Tape(tape), ..self.clone() }
    }

    /// A reader of its own over as much of `samples` as there is. It behaves as a file.
    pub fn excerpt(&self, samples: Range<u64>) -> Result<Source> {
        let frozen = self.frozen();
        let extent = frozen.extent();
        let (first, end) = (samples.start.max(extent.start), samples.end.min(extent.end));
        if first >= end {
            bail!("{} has no samples there{}", self.name, if self.kind.can_seek() { "" } else { " any more" });
        }
        let bytes = match &frozen.store {
            Store::Seekable(open) => open()?,
            Store::Tape(tape) => Box::new(tape.clone()),
        };
        let info = Info { samples: Some(end - first), ..self.info };
        Ok(Source::new(Self { kind: Kind::File, info, first, end: Some(end), ..frozen }, bytes))
    }

    /// Whether a retune lies among the samples.
    pub fn has_mixed_centers(&self) -> bool {
        self.chapters.during(self.extent()).iter().skip(1).any(|chapter| chapter.seam == Seam::Retune)
    }

    /// For results that have one frequency axis.
    pub fn require_one_center(&self) -> Result<()> {
        const MOST_LISTED: usize = 8;
        if !self.has_mixed_centers() {
            return Ok(());
        }
        let extent = self.extent();
        let mut chapters = self.chapters.during(extent.clone());
        chapters.dedup_by(|later, _| later.seam != Seam::Retune);
        let fault = format!("{} has {} stretches at different centre frequencies", self.name, chapters.len());
        let rate = self
            .info
            .rate
            .with_context(|| format!("{fault}. Give --rate, then pick one with --start and --duration"))?;
        let ends = chapters.iter().skip(1).map(|next| next.start).chain([extent.end]);
        let lines = chapters.iter().zip(ends).take(MOST_LISTED).map(|(chapter, end)| {
            let start = chapter.start.max(extent.start);
            let center = chapter.center.map_or("centre unknown".into(), |center| format!("at {center} Hz"));
            format!(
                "\n  --start {} --duration {}  ({center})",
                chapter.seconds_to(start as f64),
                (end - start) as f64 / rate
            )
        });
        let more = if chapters.len() > MOST_LISTED { "\n  and so on" } else { "" };
        bail!("{fault}, and no average may cross a retune. Pick one:{}{more}", lines.collect::<String>())
    }

    /// A live source begins to take samples now, and not at the first read.
    pub fn start(&self) {
        self.tape().into_iter().for_each(Tape::start);
    }

    /// The work has begun, so a recording stays even if no sample is ever read.
    pub fn keep_recording(&self) {
        self.tape().into_iter().for_each(Tape::put_to_use);
    }

    /// Starts a SigMF recording at `path`, which may lack its ending. If the source is dropped before it is
    /// read, the work has failed to start, and the recording is removed so that it blocks no second try.
    pub fn record(&self, path: &Path) -> Result<()> {
        let tape = self.tape().ok_or_else(|| BadOption("only a live source or a pipe can be recorded".into()))?;
        self.finish_recording();
        let chapter = self.chapters.at(u64::MAX);
        let is_storable = chapter.center.is_none_or(|center| CENTERS.contains(&center));
        ensure!(is_storable, "cannot record: a recording's centre frequency is limited to ±{:e} Hz", CENTERS.end());
        let recorder = Recorder::start(path, self.info.format, chapter.rate, self.recording.clone());
        tape.start_recorder(recorder.context("cannot record")?, &chapter);
        Ok(())
    }

    /// Returns at once. `recording` says when the last samples are on disk.
    pub fn stop_recording(&self) {
        self.tape().into_iter().for_each(Tape::stop_recorder);
    }

    /// Waits until the last samples are on disk.
    pub fn finish_recording(&self) {
        self.tape().into_iter().for_each(Tape::finish_recorder);
    }

    /// The exit status must tell of a recording that is not whole, or of samples that could not be read.
    pub fn check_losses(&self) -> Result<()> {
        self.recording()
            .fault
            .or(self.read_failure.get().cloned())
            .map_or(Ok(()), |fault| Err(anyhow::Error::msg(fault)))
    }

    /// The recording that is running, or else the last.
    pub fn recording(&self) -> Recording {
        self.recording.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
