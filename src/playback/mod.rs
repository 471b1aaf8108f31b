//! The analysis thread, which plays a source for the window.

mod listener;
mod pacer;
mod parts;
mod player;
mod source_owner;
mod thread;
mod watch;

use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender};

pub use listener::{Cue, Listener};
pub use pacer::{Pace, Tempo};
pub use parts::{Findings, Parts, Search};
pub use player::HIGHEST_CLIP_CHECK_RATE;
pub use watch::{Hits, MOST_EVENTS};

use crate::dsp::bursts::Grouping;
use crate::dsp::level::LevelRange;
use crate::dsp::mask::Mask;
use crate::export::bursts::{Saving, SharedSaveStatus};
use crate::fft::Compute;
use crate::settings::Controls;
use crate::source::{Info, Source};
use crate::spectrum::Readings;
use crate::spectrum::{History, Snapshot, Trace};
use crate::stream::Counts;
use crate::threads::Service;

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
    Save(Option<Saving>, SharedSaveStatus),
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
pub type Engine = Service<Command, Report, Counts>;

/// `wake` is called after each report.
pub fn start_engine(
    compute: Compute,
    source: Source,
    controls: Controls,
    pace: Pace,
    wake: impl Fn() + Send + 'static,
) -> Engine {
    Service::start(wake, move |inbox, report, _| source_owner::run(compute, source, controls, pace, inbox, report))
}
