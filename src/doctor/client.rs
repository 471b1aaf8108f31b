//! Puts requests to a worker, and starts a new one whenever the last is lost.

use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::child::WorkerProcess;
use super::report::Death;
use super::worker::{RequestHandler, WorkerRequest};

pub struct WorkerClient<'a> {
    /// With no time limit, the worker is in this process, where a debugger can see it.
    limit: Option<Duration>,
    variables: &'a [(&'static str, OsString)],
    interrupt: &'a AtomicBool,
    child: Option<WorkerProcess<'a>>,
    worker: RequestHandler,
    /// Whether the worker that was last asked had reached a deliberate mistake.
    pub has_made_mistake: bool,
}

pub struct Response<T> {
    pub reply: Result<T, Death>,
    /// What the process printed meanwhile.
    pub output: String,
}

impl<'a> WorkerClient<'a> {
    pub fn new(limit: Option<Duration>, variables: &'a [(&'static str, OsString)], interrupt: &'a AtomicBool) -> Self {
        Self { limit, variables, interrupt, has_made_mistake: false, child: None, worker: RequestHandler::default() }
    }

    /// An error here is the doctor's own, and not a driver's.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &WorkerRequest) -> Result<Response<T>> {
        let Some(limit) = self.limit else {
            let reply = serde_json::from_value(self.worker.answer(request)?.unwrap_or_default())?;
            return Ok(Response { reply: Ok(reply), output: String::new() });
        };
        let child = self.child.take().map_or_else(|| WorkerProcess::start(self.variables, limit, self.interrupt), Ok);
        let mut child = child.context("cannot start a child process for the checks. Try `--in-process`")?;
        let response = Response { reply: child.ask(request), output: child.take_output() };
        self.has_made_mistake = child.has_made_mistake;
        self.child = response.reply.is_ok().then_some(child);
        Ok(response)
    }

    /// Asks the worker to exit, and reports how it did.
    pub fn finish(&mut self) -> Response<()> {
        self.worker = RequestHandler::default();
        match self.child.take() {
            Some(mut child) => Response { reply: child.finish(), output: child.take_output() },
            None => Response { reply: Ok(()), output: String::new() },
        }
    }

    /// Drops a worker whose driver may be in a bad state.
    pub fn discard(&mut self) {
        (self.child, self.worker) = (None, RequestHandler::default());
    }
}
