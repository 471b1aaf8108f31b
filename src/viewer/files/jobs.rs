//! The files that are being written off the window's thread, and those that wait to be begun.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use crate::screen::warn;
use crate::threads::{Background, JobProgress, Waker};
use crate::viewer::figure::FigureChoices;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct JobId(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobKind {
    OnHost,
    OnDevice,
    /// Its device has failed, and may never let go of it.
    CutOff,
    /// It has no progress to show, and is never given up.
    Annotation,
}

struct Job {
    id: JobId,
    work: JobKind,
    progress: JobProgress,
    outcome: Background<Result<String>>,
}

pub struct Jobs {
    /// Where the traces go, once they have been read back.
    pub waiting_traces: Option<PathBuf>,
    /// Where a figure of the view goes, and what it is to be like. It stays here until it has been drawn.
    pub waiting_picture: Option<(PathBuf, FigureChoices)>,
    /// While the window is closing nobody sees a message, so failures are left for the exit status.
    pub is_closing: bool,
    running: Vec<Job>,
    started: u64,
    /// One that was waiting has been given up, and the user has yet to hear of it.
    was_cut_off: bool,
    wake: Waker,
}

impl Jobs {
    pub fn new(wake: Waker) -> Self {
        let running = Vec::new();
        Self {
            waiting_traces: None,
            waiting_picture: None,
            is_closing: false,
            running,
            started: 0,
            was_cut_off: false,
            wake,
        }
    }

    /// Starts `job`, which returns what to tell the user.
    pub fn start(&mut self, work: JobKind, job: impl FnOnce(&JobProgress) -> Result<String> + Send + 'static) -> JobId {
        self.started += 1;
        let (id, progress) = (JobId(self.started), JobProgress::default());
        let watched = progress.clone();
        self.running.push(Job {
            id,
            work,
            progress,
            outcome: Background::start(self.wake.clone(), move || job(&watched)),
        });
        id
    }

    /// Starts a job that writes `path`.
    pub fn export(
        &mut self,
        work: JobKind,
        path: PathBuf,
        write: impl FnOnce(&Path, &JobProgress) -> Result<()> + Send + 'static,
    ) -> JobId {
        self.start(work, move |progress| {
            let name = path.file_name().unwrap_or_default().display();
            write(&path, progress).with_context(|| format!("Not exported as {name}"))?;
            Ok(format!("Saved {}", path.display()))
        })
    }

    /// The outcomes that the user has yet to hear of.
    pub fn take_ended(&mut self) -> Vec<(JobId, Result<String>)> {
        let cut_off =
            std::mem::take(&mut self.was_cut_off).then(|| (JobId(0), Err(anyhow!("Not exported: the device failed"))));
        let mut ended = Vec::from_iter(cut_off);
        self.running
            .retain(|job| self.is_closing || job.outcome.take().map(|outcome| ended.push((job.id, outcome))).is_none());
        ended
    }

    /// `None` if its outcome has been taken already.
    pub fn wait_for(&mut self, id: JobId) -> Option<Result<String>> {
        self.running.extract_if(.., |job| job.id == id).next()?.outcome.wait()
    }

    pub fn is_taking_picture(&self) -> bool {
        self.waiting_picture.is_some()
    }

    /// How far the slowest export has got, if any is running.
    pub fn percent(&self) -> Option<u32> {
        self.running.iter().filter(|job| job.work != JobKind::Annotation).map(|job| job.progress.percent()).min()
    }

    pub fn cancel(&self) {
        self.running.iter().for_each(|job| job.progress.cancel());
    }

    /// Gives up those that need the device. Says whether they have let go of it.
    pub fn suspend(&mut self) -> bool {
        self.was_cut_off |= self.waiting_traces.take().is_some() | self.waiting_picture.take().is_some();
        let on_device = self.running.iter_mut().filter(|job| matches!(job.work, JobKind::OnDevice | JobKind::CutOff));
        let mut is_done = true;
        for job in on_device.filter(|job| !job.outcome.is_finished()) {
            job.progress.cancel();
            (job.work, is_done) = (JobKind::CutOff, false);
        }
        is_done
    }

    pub fn are_idle(&self) -> bool {
        self.running.iter().all(|job| job.outcome.is_finished())
    }

    /// Like `are_idle`, but it does not wait for a device that has failed.
    pub fn are_written(&self) -> bool {
        self.running.iter().all(|job| job.outcome.is_finished() || job.work == JobKind::CutOff)
    }

    /// Waits for every job, and fails if the user has yet to hear of one that wrote nothing.
    pub fn finish(&mut self) -> Result<()> {
        let mut outcomes: Vec<_> = self.running.drain(..).filter_map(|job| job.outcome.wait()).collect();
        let cancelled = outcomes.extract_if(.., |outcome| outcome.as_ref().is_err_and(JobProgress::explains));
        cancelled.filter_map(Result::err).for_each(|error| warn(format_args!("{error:#}")));
        if let Some(path) = self.waiting_traces.take().or(self.waiting_picture.take().map(|(path, _)| path)) {
            bail!("Not exported: the source was closed before {} could be begun", path.display());
        }
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}
