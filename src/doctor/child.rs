//! The parent's side of a worker process, which may crash, exit or hang without harming this one.

use std::ffi::OsString;
use std::io;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::report::{Death, DeathKind};
use super::worker::{MISTAKE_MARK, REPLY_MARK, WorkerRequest};
use crate::process::{Ending, OutputCapture, Supervisor, TimeLimit, own_command};

/// Only the last of a child's output is kept.
const KEPT_BYTES: usize = 8 << 10;

pub struct WorkerProcess<'a> {
    supervisor: Supervisor,
    limit: TimeLimit,
    interrupt: &'a AtomicBool,
    output: String,
    /// Whether the worker has reached a deliberate mistake.
    pub has_made_mistake: bool,
}

impl<'a> WorkerProcess<'a> {
    /// Each request has `limit`, or longer while the worker is busy. Setting `interrupt` kills the worker.
    pub fn start(variables: &[(&str, OsString)], limit: Duration, interrupt: &'a AtomicBool) -> io::Result<Self> {
        let (mut command, limit) = (own_command()?, TimeLimit::UnlessBusy(limit));
        command.args(["doctor", "--worker"]).envs(variables.iter().cloned());
        let supervisor = Supervisor::start(command, OutputCapture::StdoutAndStderr, limit)?;
        Ok(Self { supervisor, limit, interrupt, output: String::new(), has_made_mistake: false })
    }

    /// Sends a request and waits for its reply. After a `Death` the worker is gone.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &WorkerRequest) -> Result<T, Death> {
        self.exchange(request).map_err(Death::from)
    }

    /// Lets the process end by itself, as drivers also crash in their exit handlers.
    pub fn finish(&mut self) -> Result<(), Death> {
        match self.exchange(&WorkerRequest::Exit) {
            Err(Ending::Exited(status)) if status.success() => Ok(()),
            other => other.map_err(Death::from),
        }
    }

    /// What the process has printed since this was last called.
    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output).trim().to_owned()
    }

    fn exchange<T: DeserializeOwned>(&mut self, request: &WorkerRequest) -> Result<T, Ending> {
        self.supervisor.send(&serde_json::to_string(request).unwrap_or_default());
        self.supervisor.restart_clock(self.limit);
        loop {
            let line = self.supervisor.next_line(self.interrupt)?;
            let (printed, reply) = line.split_once(REPLY_MARK).unwrap_or((&line, ""));
            self.keep(printed);
            // A reply from a worker that has ended would leave its death to be blamed on the next check.
            if !self.supervisor.has_ended() {
                match serde_json::from_str(reply) {
                    Ok(reply) => return Ok(reply),
                    Err(_) => self.keep(reply),
                }
            }
        }
    }

    fn keep(&mut self, line: &str) {
        let (printed, mark) = line.split_once(MISTAKE_MARK).map_or((line, false), |(printed, _)| (printed, true));
        self.has_made_mistake |= mark;
        self.output.push_str(printed);
        let excess = self.output.ceil_char_boundary(self.output.len().saturating_sub(KEPT_BYTES));
        self.output.drain(..excess);
    }
}

impl From<Ending> for Death {
    fn from(ending: Ending) -> Self {
        let killed = |description| Self { kind: DeathKind::Hang, signal: None, exit_code: None, description };
        let status = match ending {
            Ending::Exited(status) => status,
            Ending::Hung(description) => return killed(description),
            Ending::Cancelled => return killed("was interrupted".into()),
        };
        #[cfg(unix)]
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        #[cfg(not(unix))]
        let signal = None;
        // Windows reports an exception as a negative status.
        let (kind, description) = match status.code() {
            Some(code) if code >= 0 => (DeathKind::Exit, format!("ended the process with status {code}")),
            _ => (DeathKind::Crash, format!("crashed with {}", status.to_string().replace(':', ""))),
        };
        Self { kind, signal, exit_code: status.code(), description }
    }
}
