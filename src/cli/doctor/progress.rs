//! Which check the doctor is at: one changing line on a terminal, and a line now and then in a log.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::doctor::CheckStart;

const TICK: Duration = Duration::from_millis(200);
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// Dropping it clears the line.
pub struct ProgressLine {
    bar: ProgressBar,
    /// The thread that shows it starts with the first step, as the doctor must first set its drivers' variables.
    /// It ends when this is dropped.
    thread: OnceLock<Sender<()>>,
}

impl ProgressLine {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {prefix}{wide_msg}");
        let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Self { bar, thread: OnceLock::new() }
    }

    pub fn show(&self, step: CheckStart) {
        self.bar.set_prefix(step.count.map_or(String::new(), |[number, total]| format!("check {number} of {total}: ")));
        self.bar.set_message(step.name.replace(char::is_control, " "));
        self.thread.get_or_init(|| {
            let (bar, (sender, receiver)) = (self.bar.clone(), mpsc::channel());
            let interval = if bar.is_hidden() { LOG_INTERVAL } else { TICK };
            thread::spawn(move || {
                while receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    if bar.is_hidden() {
                        let seconds = bar.elapsed().as_secs();
                        let _ = writeln!(io::stderr(), "after {seconds} s, at {}{}", bar.prefix(), bar.message());
                    }
                    bar.tick();
                }
            });
            sender
        });
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
