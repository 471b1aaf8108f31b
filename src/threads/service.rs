//! A thread that takes commands and sends reports.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};

pub struct Service<Command, Report, Outcome> {
    commands: Option<Sender<Command>>,
    is_closing: Arc<AtomicBool>,
    /// `None` says that the thread has failed.
    reports: Receiver<Option<Report>>,
    handle: Option<JoinHandle<Result<Outcome>>>,
}

impl<Command: Send + 'static, Report: Send + 'static, Outcome: Send + 'static> Service<Command, Report, Outcome> {
    /// `work` runs until its inbox closes, which also sets its flag. `wake` is called after each report.
    pub fn start(
        wake: impl Fn() + Send + 'static,
        work: impl FnOnce(&Receiver<Command>, &dyn Fn(Report), &AtomicBool) -> Result<Outcome> + Send + 'static,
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

impl<Command: Send + 'static> Service<Command, (), ()> {
    pub fn without_reports(work: impl FnOnce(&Receiver<Command>) + Send + 'static) -> Self {
        Self::start(
            || {},
            |inbox, _, _| {
                work(inbox);
                Ok(())
            },
        )
    }
}

impl<Command, Report, Outcome> Service<Command, Report, Outcome> {
    pub fn is_open(&self) -> bool {
        self.commands.is_some()
    }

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

    /// Lets the thread finish what it has taken in, and returns what it ended with.
    pub fn stop(&mut self) -> Result<Outcome> {
        self.close();
        let handle = self.handle.take().ok_or_else(|| anyhow!("the work has stopped"))?;
        handle.join().map_err(|_| anyhow!("a working thread crashed"))?
    }
}

impl<Command, Report, Outcome> Drop for Service<Command, Report, Outcome> {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
