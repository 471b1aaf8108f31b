//! Puts requests to a worker, and starts a new one whenever the last is lost.

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::child::WorkerProcess;
use super::report::Death;
use super::worker::{Request, Worker};

pub struct Examiner<'a> {
    /// With no time limit, the worker is in this process, where a debugger can see it.
    limit: Option<Duration>,
    variables: &'a [(&'static str, OsString)],
    interrupt: &'a AtomicBool,
    child: Option<WorkerProcess<'a>>,
    worker: Worker,
    /// Whether the worker that was last asked had reached a deliberate mistake.
    pub has_made_mistake: bool,
}

pub struct Heard<T> {
    pub reply: Result<T, Death>,
    /// What the process printed meanwhile.
    pub output: String,
}

impl<'a> Examiner<'a> {
    pub fn new(
        limit: Option<Duration>,
        variables: &'a [(&'static str, OsString)],
        interrupt: &'a AtomicBool,
    ) -> Self {
        Self { limit, variables, interrupt, has_made_mistake: false, child: None, worker: Worker::default() }
    }

    /// An error here is the doctor's own, and not a driver's.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<Heard<T>> {
        let Some(limit) = self.limit else {
            let reply = serde_json::from_value(self.worker.answer(request)?.unwrap_or_default())?;
            return Ok(Heard { reply: Ok(reply), output: String::new() });
        };
        let child = self.child.take().map_or_else(|| WorkerProcess::start(self.variables, limit, self.interrupt), Ok);
        let mut child = child.context("cannot start a child process for the checks. Try `--in-process`")?;
        let heard = Heard { reply: child.ask(request), output: child.take_output() };
        self.has_made_mistake = child.has_made_mistake;
        self.child = heard.reply.is_ok().then_some(child);
        Ok(heard)
    }

    /// Ends the worker in good order.
    pub fn finish(&mut self) -> Heard<()> {
        self.worker = Worker::default();
        match self.child.take() {
            Some(mut child) => Heard { reply: child.finish(), output: child.take_output() },
            None => Heard { reply: Ok(()), output: String::new() },
        }
    }

    /// Drops a worker whose driver may be in a bad state.
    pub fn discard(&mut self) {
        (self.child, self.worker) = (None, Worker::default());
    }
}
