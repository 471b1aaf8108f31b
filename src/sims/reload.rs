//! Notices when a user's file is saved, and gets the new version ready on another thread.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::trial::try_out;
use super::user::{Compiled, Script};
use super::{Description, Model, Run, Setup, SignalInput};
use crate::fft::Compute;
use crate::formats::initial::InitialState;
use crate::threads::Background;

/// The file's text is polled and compared, which works however an editor saves and on any file system.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(150);

pub(super) struct Version {
    pub description: Description,
    pub compiled: Compiled,
}

/// A new version that is being compiled and tried. Dropping it cancels the trial, and waits for its end.
struct PendingReload {
    cancel: Arc<AtomicBool>,
    version: Background<Result<Version>>,
}

impl Drop for PendingReload {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
    }
}

pub(super) struct Reloader {
    path: PathBuf,
    init: Option<PathBuf>,
    signal: Option<SignalInput>,
    /// The text of the last version that was tried, and the text at the last poll.
    tried: String,
    seen: String,
    last_poll: Instant,
    pending: Option<PendingReload>,
}

impl Reloader {
    pub fn of(setup: &Setup) -> Option<Self> {
        let Model::User(script) = &setup.model else { return None };
        let (path, text) = (script.path.clone(), &script.text);
        Some(Self {
            path,
            init: setup.init.clone(),
            signal: setup.signal.clone(),
            tried: text.clone(),
            seen: text.clone(),
            last_poll: Instant::now(),
            pending: None,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Returns a new version that has passed its trial, or the reason why it failed. It does not wait for one.
    pub fn poll(&mut self, run: &Run) -> Option<Result<Version>> {
        if self.last_poll.elapsed() < POLL_INTERVAL {
            return None;
        }
        self.last_poll = Instant::now();
        // A file may be missing or half written for a moment, so it must read the same twice.
        if let Ok(text) = Script::read_text(&self.path) {
            if text == self.seen && text != self.tried {
                self.pending = Some(self.begin(run, text.clone()));
                self.tried = text.clone();
            }
            self.seen = text;
        }
        let finished = self.pending.take_if(|pending| pending.version.is_finished())?;
        Some(finished.version.take().unwrap_or_else(|| Err(anyhow!("the reload crashed"))))
    }

    fn begin(&self, run: &Run, text: String) -> PendingReload {
        let cancel = Arc::new(AtomicBool::new(false));
        let (path, init, compute, size): (_, _, Compute, _) =
            (self.path.clone(), self.init.clone(), run.compute.clone(), run.size);
        let (old, values, cancelled) = (run.description.clone(), run.values().clone(), cancel.clone());
        let (clock, signal) = (run.clock(), self.signal.clone());
        let version = Background::start(Arc::new(|| ()), move || {
            // The run has its own copy of `--init`, so a later change to that file is no reason to refuse.
            let init = init.filter(|path| InitialState::open(path).is_ok_and(|state| state.suits(size)));
            let script = Script::parse(&path, text)?;
            let description = script.describe();
            let values = description.carry_over(&old, &values);
            let setup = Setup { model: Model::User(Box::new(script.clone())), size, init, description, values, signal };
            let reports = try_out(&setup, compute.context().device(), clock, &cancelled)?;
            let mut compiled = Compiled::new(&compute, size, &script)?;
            compiled.reports = reports;
            Ok(Version { description: setup.description, compiled })
        });
        PendingReload { cancel, version }
    }
}
