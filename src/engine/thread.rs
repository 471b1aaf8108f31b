//! A thread that takes commands and sends reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

use super::Counts;

pub struct Thread<Command, Report> {
    commands: Option<Sender<Command>>,
    is_closing: Arc<AtomicBool>,
    /// `None` says that the thread has failed.
    reports: Receiver<Option<Report>>,
    handle: Option<JoinHandle<Result<Counts>>>,
}

impl<Command: Send + 'static, Report: Send + 'static> Thread<Command, Report> {
    /// `work` runs until its inbox closes, which also sets its flag. `wake` is called after each report.
    pub(super) fn start(
        wake: impl Fn() + Send + 'static,
        work: impl FnOnce(&Receiver<Command>, &dyn Fn(Report), &AtomicBool) -> Result<Counts> + Send + 'static,
    ) -> Self {
        let ((commands, inbox), (outbox, reports)) = (mpsc::channel(), mpsc::channel());
        let is_closing = Arc::new(AtomicBool::new(false));
        let flag = is_closing.clone();
        let handle = thread::spawn(move || {
            let send = |report| {
                // Nobody listens once the window has closed.
                let _ = outbox.send(report);
                wake();
            };
            work(&inbox, &|report| send(Some(report)), &flag).inspect_err(|_| send(None))
        });
        Self { commands: Some(commands), is_closing, reports, handle: Some(handle) }
    }
}

impl<Command, Report> Thread<Command, Report> {
    pub fn send(&self, command: Command) {
        if let Some(commands) = &self.commands {
            // A thread that has stopped has already reported that.
            let _ = commands.send(command);
        }
    }

    /// The next report, if there is one, or the error that stopped the thread.
    pub fn poll(&mut self) -> Result<Option<Report>> {
        match self.reports.try_recv() {
            Ok(Some(report)) => Ok(Some(report)),
            Err(mpsc::TryRecvError::Empty) => Ok(None),
            Ok(None) | Err(mpsc::TryRecvError::Disconnected) => self.stop().map(|_| None),
        }
    }

    /// Tells the thread to end, without waiting for it. Says whether it has.
    pub fn close(&mut self) -> bool {
        self.commands = None;
        self.is_closing.store(true, Ordering::Relaxed);
        self.has_ended()
    }

    pub fn has_ended(&self) -> bool {
        self.handle.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Lets the thread finish what it has taken in, and returns its final counts.
    pub fn stop(&mut self) -> Result<Counts> {
        self.close();
        let handle = self.handle.take().ok_or_else(|| anyhow!("the work has stopped"))?;
        handle.join().map_err(|_| anyhow!("a working thread crashed"))?
    }
}

impl<Command, Report> Drop for Thread<Command, Report> {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
