//! Starts a child process, passes lines to and from it, and kills it if it hangs.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use super::hang::{HangDetector, TimeLimit};
use super::system::processor_time;
use crate::gpu::platform::loader_variables;

/// Longer lines arrive in pieces.
const LONGEST_LINE: u64 = 1 << 20;
/// The longest wait for a killed child, which may be stuck in the kernel, and then for its last lines.
const GRACE: Duration = Duration::from_secs(2);
/// How often a wait looks at the cancel flag and the time limit. A line or an exit ends the wait at once.
const CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// A command that runs this program again, with every driver and layer that this process was given.
pub fn own_command() -> io::Result<Command> {
    // On Linux this still works after an upgrade has replaced the program's file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new::<PathBuf>(program);
    command.envs(loader_variables());
    Ok(command)
}

/// The child's side: returns the lines that the parent sends. When the parent has gone, this process ends at once,
/// so that a driver or a kernel that hangs does not live on.
pub fn exit_with_parent() -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| _ = sender.send(line));
        // On Windows only an abort skips the drivers' exit handlers.
        if cfg!(unix) { super::exit_at_once(1) } else { std::process::abort() }
    });
    lines
}

/// Which of the child's output is read. The rest is discarded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputCapture {
    /// The supervisor then starts no thread.
    Nothing,
    Stdout,
    /// Both go through one pipe, which keeps them in order.
    StdoutAndStderr,
}

/// Why a child has no more lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// It was killed at its time limit. The text says how it hung, and follows a subject: "hung for 5 s".
    Hung(String),
    Cancelled,
}

/// A child process. Dropping it kills the child.
pub struct Supervisor {
    child: Child,
    /// It is kept apart from `child`, as waiting for that would close it.
    input: Option<ChildStdin>,
    lines: Receiver<String>,
    clock: (Instant, HangDetector),
    ending: Option<(Ending, Instant)>,
}

impl Supervisor {
    pub fn start(mut command: Command, capture: OutputCapture, limit: TimeLimit) -> io::Result<Self> {
        let (sender, lines) = mpsc::sync_channel(64);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        if capture != OutputCapture::Nothing {
            let (reader, writer) = io::pipe()?;
            if capture == OutputCapture::StdoutAndStderr {
                command.stderr(writer.try_clone()?);
            }
            command.stdout(writer);
            thread::spawn(move || forward_lines(reader, &sender));
        }
        let mut child = command.spawn()?;
        Ok(Self { input: child.stdin.take(), child, lines, clock: (Instant::now(), limit.into()), ending: None })
    }

    /// Replaces the time limit, and counts it from now.
    pub fn restart_clock(&mut self, limit: TimeLimit) {
        self.clock = (Instant::now(), limit.into());
    }

    /// Sends one line. If the child is dead, `next_line` says how it ended.
    pub fn send(&mut self, line: &str) {
        if let Some(input) = &mut self.input {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }

    /// Waits for a line, and returns it with its line ending. It kills the child at the time limit, or once `cancel`
    /// is set. The lines that a child printed before its end are all returned before the `Ending`.
    pub fn next_line(&mut self, cancel: &AtomicBool) -> Result<String, Ending> {
        loop {
            if let Some((ending, time)) = &self.ending {
                let line = GRACE.checked_sub(time.elapsed()).and_then(|left| self.lines.recv_timeout(left).ok());
                return line.ok_or_else(|| ending.clone());
            }
            let (started, detector) = &mut self.clock;
            let ending = if cancel.load(Ordering::Relaxed) {
                Some(Ending::Cancelled)
            } else if let Some(hang) = detector.verdict(started.elapsed(), || processor_time(&self.child)) {
                Some(self.child.try_wait().ok().flatten().map_or(Ending::Hung(hang), Ending::Exited))
            } else {
                let status = match self.lines.recv_timeout(CHECK_INTERVAL) {
                    Ok(line) => return Ok(line),
                    // A process that a driver started can hold the pipe open after the child's end.
                    Err(RecvTimeoutError::Timeout) => self.child.try_wait(),
                    Err(RecvTimeoutError::Disconnected) => self.child.wait_timeout(CHECK_INTERVAL),
                };
                status.ok().flatten().map(Ending::Exited)
            };
            if let Some(ending) = ending {
                self.kill();
                self.ending = Some((ending, Instant::now()));
            }
        }
    }

    /// Whether the child is known to have ended, though some of its lines may be unread.
    pub fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    fn kill(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait_timeout(GRACE));
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.kill();
    }
}

fn forward_lines(pipe: PipeReader, sender: &SyncSender<String>) {
    let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
    while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
        && sender.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
    {
        line.clear();
    }
}
