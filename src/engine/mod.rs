//! Wires a source to the analyser: to its end for a command, or on a thread for the viewer.

mod controls;
mod headless;
mod pacer;
mod worker;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use jiff::civil::DateTime;

pub use controls::{Controls, playback_rate};
pub use headless::analyse_to_end;
pub use pacer::Pace;

use crate::analyzer::{Signal, Snapshot, StreamAnalyzer};
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::source::Source;

/// How the analyser sees a source. Without a rate, a centre in hertz means nothing.
pub fn signal_of(source: &Source) -> Signal {
    let info = &source.info;
    Signal {
        format: source.delivered_format(),
        rate: info.rate.unwrap_or(1.0),
        center: info.rate.and(info.center).unwrap_or(0.0),
    }
}

/// What the user should know about the samples that a stream was given.
fn sample_notes(stream: &StreamAnalyzer, has_ended: bool) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if has_ended && stream.is_short() {
        let (samples, size) = (stream.samples(), stream.analyzer.bins().fft_size);
        notes.push(match samples {
            0 => "no samples arrived".into(),
            _ => {
                format!("the input has only {samples} samples, so it was windowed at that length and padded to {size}")
            }
        });
    }
    match stream.bad_samples()? {
        0 => {}
        1 => notes.push("1 sample was NaN, infinite or beyond 1e9, and counted as zero".into()),
        count => {
            notes.push(format!("{count} samples were NaN, infinite or beyond 1e9, and counted as zero. Check --format"))
        }
    }
    Ok(notes)
}

pub enum Command {
    Apply(Controls),
    Pause(bool),
    ResetTraces,
    /// Plays the source again from its start.
    Restart,
    /// Asks for the next picture, and hands back the last one's buffers.
    Want {
        previous: Option<Box<Snapshot>>,
        width: usize,
    },
    /// Changes the width of a picture that is still wanted.
    Resize(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Activity {
    #[default]
    Playing,
    Paused,
    Ended,
    /// Going over what is on screen again, with new settings.
    Reanalysing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub samples_in: u64,
    pub samples_analysed: u64,
    /// In, but not yet a whole frame.
    pub samples_waiting: u64,
}

impl Counts {
    pub fn samples_dropped(&self) -> u64 {
        self.samples_in - self.samples_analysed - self.samples_waiting
    }
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub activity: Activity,
    pub counts: Counts,
    /// The next sample of the source.
    pub position: u64,
    /// In dBFS.
    pub automatic_range: LevelRange,
    /// When sample 0 was taken, if that is known.
    pub start_time: Option<DateTime>,
    pub notes: Vec<String>,
}

pub enum Report {
    /// The snapshot's buffers are finished.
    Picture(Box<Snapshot>, Progress),
    /// New settings could not be had, so these stay.
    Refused { reason: String, kept: Controls },
    /// The thread has stopped, and `Engine::stop` says why.
    Failed,
}

/// The analysis thread. It never waits for the display.
pub struct Engine {
    commands: Option<Sender<Command>>,
    reports: Receiver<Report>,
    thread: Option<JoinHandle<Result<Counts>>>,
}

impl Engine {
    /// `wake` is called after each report.
    pub fn start(
        compute: Compute,
        source: Source,
        controls: Controls,
        pace: Pace,
        wake: impl Fn() + Send + 'static,
    ) -> Self {
        let ((commands, inbox), (outbox, reports)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            let report = |report| {
                // Nobody listens once the window has closed.
                let _ = outbox.send(report);
                wake();
            };
            worker::run(compute, source, controls, pace, &inbox, &report).inspect_err(|_| report(Report::Failed))
        });
        Self { commands: Some(commands), reports, thread: Some(thread) }
    }

    pub fn send(&self, command: Command) {
        if let Some(commands) = &self.commands {
            // A thread that has stopped has already reported that.
            let _ = commands.send(command);
        }
    }

    pub fn poll(&self) -> Option<Report> {
        self.reports.try_recv().ok()
    }

    /// Analyses what has been read, and returns the final counts or the reason for a failure.
    pub fn stop(&mut self) -> Result<Counts> {
        self.commands = None;
        let thread = self.thread.take().ok_or_else(|| anyhow!("the analysis has stopped"))?;
        thread.join().map_err(|_| anyhow!("the analysis thread crashed"))?
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
