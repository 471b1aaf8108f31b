//! A worker in a child process, which may crash, exit or hang without harming this one.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::report::{Death, DeathKind};
use super::worker::{REPLY_MARK, Request};
use crate::gpu::platform::children::{GRACE, kill, own_command};

const LONGEST_LINE: u64 = 1 << 20;
/// Only the end of a flood is kept.
const KEPT_BYTES: usize = 8 << 10;
const POLL: Duration = Duration::from_millis(20);

pub struct Child {
    process: process::Child,
    lines: Receiver<String>,
    output: String,
}

impl Child {
    pub fn start(variables: &[(&str, OsString)]) -> io::Result<Self> {
        // One pipe for both streams keeps a driver's messages in order with the replies.
        let (reader, writer) = io::pipe()?;
        let process = own_command()?
            .args(["doctor", "--worker"])
            .envs(variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let (sender, lines) = mpsc::sync_channel(64);
        thread::spawn(move || {
            let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
            while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
                && sender.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
            {
                line.clear();
            }
        });
        Ok(Self { process, lines, output: String::new() })
    }

    /// After a `Death` the process is gone.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request, limit: Duration) -> Result<T, Death> {
        self.send(request);
        self.listen(limit).map_err(|status| death(status, limit))
    }

    /// Lets the process end by itself, as drivers also crash in their exit handlers.
    pub fn finish(&mut self, limit: Duration) -> Result<(), Death> {
        self.send(&Request::Exit);
        match self.listen::<()>(limit) {
            Err(status) if !status.is_some_and(|status| status.success()) => Err(death(status, limit)),
            _ => Ok(()),
        }
    }

    /// What the process has printed since this was last called.
    pub fn take_output(&mut self) -> String {
        std::mem::take(&mut self.output).trim().to_owned()
    }

    fn send(&mut self, request: &Request) {
        if let (Some(input), Ok(line)) = (&mut self.process.stdin, serde_json::to_string(request)) {
            // If the process is dead, listening finds out how.
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// The next reply, or else how the process ended, which is `None` if it had to be killed.
    fn listen<T: DeserializeOwned>(&mut self, limit: Duration) -> Result<T, Option<ExitStatus>> {
        let started = Instant::now();
        let status = loop {
            match self.lines.recv_timeout(POLL) {
                Ok(line) => {
                    let (printed, reply) = line.split_once(REPLY_MARK).unwrap_or((&line, ""));
                    self.keep(printed);
                    match serde_json::from_str(reply) {
                        Ok(reply) => return Ok(reply),
                        Err(_) => self.keep(reply),
                    }
                }
                Err(quiet) => {
                    // A process that the driver started can hold the pipe open after the worker's end.
                    if let Ok(Some(status)) = self.process.try_wait() {
                        break Some(status);
                    }
                    if quiet == RecvTimeoutError::Disconnected {
                        thread::sleep(POLL / 10);
                    }
                }
            }
            if started.elapsed() > limit {
                break self.process.try_wait().ok().flatten();
            }
        };
        kill(&mut self.process);
        let ended = Instant::now();
        while let Some(line) = GRACE.checked_sub(ended.elapsed()).and_then(|left| self.lines.recv_timeout(left).ok()) {
            self.keep(line.split_once(REPLY_MARK).map_or(&line, |(printed, _)| printed));
        }
        Err(status)
    }

    fn keep(&mut self, printed: &str) {
        self.output.push_str(printed);
        let excess = self.output.ceil_char_boundary(self.output.len().saturating_sub(KEPT_BYTES));
        self.output.drain(..excess);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        kill(&mut self.process);
    }
}

fn death(status: Option<ExitStatus>, limit: Duration) -> Death {
    let Some(status) = status else {
        let description = format!("hung, and was killed after {} s", limit.as_secs_f64());
        return Death { kind: DeathKind::Hang, signal: None, exit_code: None, description };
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
    Death { kind, signal, exit_code: status.code(), description }
}
