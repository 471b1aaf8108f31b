//! Wires a source or a probe to the analyser, and runs simulations: to the end for a command, or on
//! a thread for the window.

mod baseband;
mod controls;
mod effort;
pub mod export;
mod headless;
mod lifeline;
mod listener;
pub mod measure;
mod pacer;
mod parts;
mod player;
mod probe;
mod readings;
mod reload;
mod saver;
pub mod simulation;
mod thread;
pub mod trial;
mod watch;
mod worker;

use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender};

use anyhow::Result;

pub use baseband::{Clip, Detail};
pub use controls::{Controls, playback_rate};
pub use effort::Effort;
pub use headless::{analyse_to_end, detect_to_end};
pub use listener::{Cue, Listener};
pub use pacer::{Pace, Tempo};
pub use parts::{Findings, Parts, Search};
pub use player::HIGHEST_CLIP_CHECK_RATE;
pub use probe::Probe;
pub use readings::Readings;
pub use saver::{Saving, SharedTally, Tally};
pub use thread::Thread;
pub use watch::{Hits, MOST_EVENTS};

use crate::analyzer::{History, Signal, Snapshot, StreamAnalyzer, Trace};
use crate::dsp::bursts::Grouping;
use crate::dsp::level::LevelRange;
use crate::dsp::mask::Mask;
use crate::fft::Compute;
use crate::source::{Info, Source};

/// How the analyser sees a source. Without a rate, a centre in hertz means nothing.
pub fn signal_of(info: &Info) -> Signal {
    Signal {
        format: info.delivered_format(),
        rate: info.rate.unwrap_or(1.0),
        center: info.rate.and(info.center).unwrap_or(0.0),
    }
}

/// What the user should know about the samples that a stream was given.
fn sample_notes(stream: &StreamAnalyzer, source: &Source) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let (samples, size) = (source.position() - source.first(), stream.analyzer.bins().fft_size);
    if source.has_ended() && samples < size as u64 && stream.covers_the_rest {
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

/// A stream's waterfall and its automatic range, as they were when the view was paused.
pub type Past = (History, Option<LevelRange>);

pub enum Command {
    Apply(Controls),
    Pause(bool),
    ResetTraces,
    /// Plays the source again from its start.
    Restart,
    /// Shows the span whose newest sample is this one, if the source can go there.
    Seek(u64),
    /// Asks for a copy of the waterfall, whose rows may be older than any sample that is kept.
    KeepPast(Sender<Past>),
    /// Waits for such a copy from another analysis, and shows it before the source's first sample.
    Recall(Receiver<Past>),
    /// Sets what the trigger tests against, and what counts as one event.
    Watch(Mask, Grouping),
    /// Starts or stops saving the samples around each burst.
    Save(Option<Saving>, SharedTally),
    /// Asks for what the trigger finds, once there is something.
    WantHits,
    /// Asks for this trace and the average, once they differ from those last sent.
    Follow(Trace),
    /// Asks for every trace now.
    ReadAll,
    /// Asks for the next picture, and hands back the last one's buffers.
    Want {
        previous: Option<Box<Snapshot>>,
        width: usize,
    },
    /// Changes the width of a picture that is still wanted.
    Resize(usize),
    /// Lets go of the device, and keeps the source and any recording. Answered by `Report::Suspended`.
    Suspend,
    /// After a failure or `Suspend`, analyses afresh from the source's next sample.
    Resume(Box<(Compute, Controls)>),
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
    /// Of a simulation.
    pub steps: u64,
}

impl Counts {
    pub fn plus(self, other: Self) -> Self {
        Self {
            samples_in: self.samples_in + other.samples_in,
            samples_analysed: self.samples_analysed + other.samples_analysed,
            samples_waiting: self.samples_waiting + other.samples_waiting,
            steps: self.steps + other.steps,
        }
    }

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
    /// The share of the stretch on screen that has been analysed again.
    pub reviewed: f64,
    /// The traces are of that whole stretch, and of nothing else.
    pub is_explored: bool,
    /// In dBFS.
    pub automatic_range: LevelRange,
    /// As it stands at `position`.
    pub info: Info,
    /// The latest samples that arrived and could not be analysed.
    pub drops: Vec<Range<u64>>,
    /// Where the latest block that clipped ended.
    pub clipped_at: Option<u64>,
    pub notes: Vec<String>,
}

pub enum Report {
    Readings(Readings),
    Hits(Hits),
    /// The snapshot's buffers are finished.
    Picture(Box<Snapshot>, Box<Progress>),
    /// New settings could not be had, so these stay.
    Refused {
        reason: String,
        kept: Controls,
    },
    /// The analysis has stopped, and the thread waits as after `Command::Suspend`.
    Failed(anyhow::Error),
    Suspended,
}

/// The analysis thread. It never waits for the display.
pub type Engine = Thread<Command, Report>;

/// `wake` is called after each report.
pub fn start_engine(
    compute: Compute,
    source: Source,
    controls: Controls,
    pace: Pace,
    wake: impl Fn() + Send + 'static,
) -> Engine {
    Thread::start(wake, move |inbox, report, _| lifeline::run(compute, source, controls, pace, inbox, report))
}
