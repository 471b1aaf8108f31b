//! Follows the bursts that the view's edges have cut to their true ends, off the window's thread.

use std::ops::Range;

use anyhow::Result;

use crate::dsp::bursts::Burst;
use crate::fft::Compute;
use crate::playback::{Findings, Parts, Search};
use crate::source::Handle;
use crate::threads::{Background, JobProgress, Waker};

#[derive(Default)]
pub(super) struct Completion {
    pub parts: Parts,
    running: Option<Running>,
}

struct Running {
    part: Burst,
    effort: JobProgress,
    findings: Background<Result<Findings>>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.effort.cancel();
    }
}

impl Completion {
    /// Call it every frame. It searches `all` of `handle` at most, and returns the bursts that are now whole.
    pub fn follow(
        &mut self,
        search: &Search,
        (handle, all): (&Handle, Range<u64>),
        compute: &dyn Fn() -> Result<Compute>,
        wake: &Waker,
    ) -> Vec<Burst> {
        let mut whole = Vec::new();
        if let Some(running) = &self.running {
            match running.findings.take() {
                None => return whole,
                Some(_) if running.effort.is_cancelled() => {}
                Some(Ok(findings)) => whole = self.parts.take(&findings),
                Some(Err(_)) => whole = self.parts.give_up(&running.part),
            }
        }
        self.running = self.parts.next_to_search().cloned().map(|part| {
            let (search, handle, compute, effort) =
                (search.clone(), handle.frozen(), compute(), JobProgress::default());
            let (around, watched) = (part.clone(), effort.clone());
            let findings =
                Background::start(wake.clone(), move || search.around(&compute?, (&handle, all), around, &watched));
            Running { part, effort, findings }
        });
        whole
    }

    pub fn clear(&mut self) {
        self.parts = Parts::default();
        self.wind_down();
    }

    /// Gives up the search, and keeps the parts. Says whether it has let go of the device.
    pub fn wind_down(&mut self) -> bool {
        self.running.as_ref().inspect(|running| running.effort.cancel());
        self.running.take_if(|running| running.findings.is_finished());
        self.running.is_none()
    }
}
