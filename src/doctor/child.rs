//! A worker in a child process, which may crash, exit or hang without harming this one.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::patience::Patience;
use super::report::{Death, DeathKind};
use super::worker::{MISTAKE_MARK, REPLY_MARK, Request};
use crate::gpu::platform::children::{GRACE, kill, own_command};
use crate::gpu::platform::process::processor_time;

const LONGEST_LINE: u64 = 1 << 20;
/// Only the end of a flood is kept.
const KEPT_BYTES: usize = 8 << 10;
const POLL: Duration = Duration::from_millis(20);

pub struct Child {
    process: process::Child,
    lines: Receiver<String>,
    output: String,
    has_made_mistake: bool,
    interrupt: Arc<AtomicBool>,
}

/// Why there is no reply.
pub(super) enum Silence {
    Ended(ExitStatus),
    /// It was killed, for the reason given.
    Killed(String),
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
        Ok(Self { process, lines, output: String::new(), has_made_mistake: false, interrupt: Arc::default() })
    }

    /// Once `interrupt` is set, a wait for an answer ends with the process killed.
    pub fn interrupted_by(mut self, interrupt: &Arc<AtomicBool>) -> Self {
        self.interrupt = Arc::clone(interrupt);
        self
    }

    /// A process that is busy, as when it compiles, is given longer than `limit`. After a `Death` it is gone.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request, limit: Duration) -> Result<T, Death> {
        self.send(request);
        self.listen(limit).map_err(death)
    }

    /// Lets the process end by itself, as drivers also crash in their exit handlers.
    pub fn finish(&mut self, limit: Duration) -> Result<(), Death> {
        self.send(&Request::Exit);
        match self.listen::<()>(limit) {
            Err(Silence::Ended(status)) if status.success() => Ok(()),
            ending => ending.map_err(death),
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

    fn listen<T: DeserializeOwned>(&mut self, limit: Duration) -> Result<T, Silence> {
        let (started, mut patience) = (Instant::now(), Patience::new(limit));
        let silence = loop {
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
                        break Silence::Ended(status);
                    }
                    if quiet == RecvTimeoutError::Disconnected {
                        thread::sleep(POLL / 10);
                    }
                }
            }
            if self.interrupt.load(Ordering::Relaxed) {
                break Silence::Killed("was interrupted".into());
            }
            if let Some(hang) = patience.verdict(started.elapsed(), || processor_time(&self.process)) {
                break self.process.try_wait().ok().flatten().map_or(Silence::Killed(hang), Silence::Ended);
            }
        };
        kill(&mut self.process);
        let ended = Instant::now();
        while let Some(line) = GRACE.checked_sub(ended.elapsed()).and_then(|left| self.lines.recv_timeout(left).ok()) {
            self.keep(line.split_once(REPLY_MARK).map_or(&line, |(printed, _)| printed));
        }
        Err(silence)
    }

    /// Whether the worker has reached a deliberate mistake.
    pub fn has_made_mistake(&self) -> bool {
        self.has_made_mistake
    }

    fn keep(&mut self, line: &str) {
        let (printed, mark) = line.split_once(MISTAKE_MARK).map_or((line, false), |(printed, _)| (printed, true));
        self.has_made_mistake |= mark;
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

pub(super) fn death(silence: Silence) -> Death {
    let status = match silence {
        Silence::Ended(status) => status,
        Silence::Killed(description) => {
            return Death { kind: DeathKind::Hang, signal: None, exit_code: None, description };
        }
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
