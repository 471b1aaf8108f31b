//! A thread that takes commands and sends reports.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

use super::Counts;

pub struct Thread<Command, Report> {
    commands: Option<Sender<Command>>,
    /// `None` says that the thread has failed.
    reports: Receiver<Option<Report>>,
    handle: Option<JoinHandle<Result<Counts>>>,
}

impl<Command: Send + 'static, Report: Send + 'static> Thread<Command, Report> {
    /// `work` runs until its inbox closes. `wake` is called after each report.
    pub(super) fn start(
        wake: impl Fn() + Send + 'static,
        work: impl FnOnce(&Receiver<Command>, &dyn Fn(Report)) -> Result<Counts> + Send + 'static,
    ) -> Self {
        let ((commands, inbox), (outbox, reports)) = (mpsc::channel(), mpsc::channel());
        let handle = thread::spawn(move || {
            let send = |report| {
                // Nobody listens once the window has closed.
                let _ = outbox.send(report);
                wake();
            };
            work(&inbox, &|report| send(Some(report))).inspect_err(|_| send(None))
        });
        Self { commands: Some(commands), reports, handle: Some(handle) }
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

    /// Lets the thread finish what it has taken in, and returns its final counts.
    pub fn stop(&mut self) -> Result<Counts> {
        self.commands = None;
        let handle = self.handle.take().ok_or_else(|| anyhow!("the work has stopped"))?;
        handle.join().map_err(|_| anyhow!("a working thread crashed"))?
    }
}

impl<Command, Report> Drop for Thread<Command, Report> {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
