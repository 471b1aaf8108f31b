//! One analysis thread, and what is travelling to and from it.

use std::collections::VecDeque;

use anyhow::Result;

use crate::fft::Compute;
use crate::gpu::opencl::Context;
use crate::playback::{Command, Engine, Hits, Pace, Report, start_engine};
use crate::settings::Controls;
use crate::source::Source;
use crate::spectrum::{Snapshot, Trace};
use crate::threads::Waker;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    Suspending,
    Suspended,
}

pub(super) struct Line {
    pub engine: Engine,
    state: State,
    /// Each was asked for, so there are never many.
    unread: VecDeque<Report>,
    hits: Vec<Hits>,
    /// The last snapshot, painted and ready to go back.
    pub spent: Option<Box<Snapshot>>,
    /// The width that the engine was last asked for, while it still owes an answer.
    pub awaited_width: Option<usize>,
    /// The picture that it owes builds on one that another has painted over.
    pub is_stale: bool,
    pub followed: Option<Trace>,
}

impl Line {
    pub fn start(context: &Context, source: Source, controls: Controls, pace: Pace, wake: &Waker) -> Result<Self> {
        let wake = wake.clone();
        let engine = start_engine(Compute::new(context)?, source, controls, pace, move || wake());
        engine.send(Command::WantHits);
        Ok(Self {
            engine,
            state: State::Running,
            unread: VecDeque::new(),
            hits: Vec::new(),
            spent: None,
            awaited_width: None,
            is_stale: false,
            followed: None,
        })
    }

    pub fn ask_for_picture(&mut self, width: usize) {
        // Only one snapshot may travel, as each holds just the rows that the textures lack.
        match self.awaited_width.replace(width) {
            None => self.engine.send(Command::Want { previous: self.spent.take(), width }),
            Some(awaited) if awaited != width => self.engine.send(Command::Resize(width)),
            Some(_) => {}
        }
    }

    /// Fails if the analysis has.
    pub fn check(&mut self) -> Result<()> {
        while let Some(report) = self.engine.poll()? {
            match report {
                Report::Failed(error) => return Err(error),
                Report::Suspended => self.state = State::Suspended,
                Report::Hits(hits) => self.hits.push(hits),
                report => self.unread.push_back(report),
            }
        }
        Ok(())
    }

    pub fn poll(&mut self) -> Result<Option<Report>> {
        self.check().map(|()| self.unread.pop_front())
    }

    pub fn take_hits(&mut self) -> Vec<Hits> {
        if !self.hits.is_empty() {
            self.engine.send(Command::WantHits);
        }
        std::mem::take(&mut self.hits)
    }

    /// Says whether both sides have let go of the device.
    pub fn suspend(&mut self) -> bool {
        if self.state == State::Running {
            self.state = State::Suspending;
            self.engine.send(Command::Suspend);
        }
        // One failure has been told already, and this is the same.
        let _ = self.check();
        self.unread.clear();
        (self.spent, self.awaited_width, self.is_stale, self.followed) = (None, None, false, None);
        self.state == State::Suspended || self.engine.has_ended()
    }

    pub fn revive(&mut self, context: &Context, controls: Controls) -> Result<()> {
        self.engine.send(Command::Resume(Box::new((Compute::new(context)?, controls))));
        self.engine.send(Command::WantHits);
        self.state = State::Running;
        Ok(())
    }
}
