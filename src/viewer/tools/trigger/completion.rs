//! Follows the bursts that the view's edges have cut to their true ends, off the window's thread.

use anyhow::Result;

use crate::dsp::bursts::Burst;
use crate::playback::{BurstSearch, Findings, Parts, Playback};
use crate::threads::{Background, JobProgress, Waker};

#[derive(Default)]
pub(super) struct Completion {
    pub parts: Parts,
    running: Option<RunningCompletion>,
}

struct RunningCompletion {
    part: Burst,
    progress: JobProgress,
    findings: Background<Result<Findings>>,
}

impl Drop for RunningCompletion {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl Completion {
    /// Call it every frame. It returns the bursts that are now whole.
    pub fn follow(&mut self, search: &BurstSearch, playback: &Playback, wake: &Waker) -> Vec<Burst> {
        let mut whole = Vec::new();
        if let Some(running) = &self.running {
            match running.findings.take() {
                None => return whole,
                Some(_) if running.progress.is_cancelled() => {}
                Some(Ok(findings)) => whole = self.parts.take(&findings),
                Some(Err(_)) => whole = self.parts.give_up(&running.part),
            }
        }
        self.running = self.parts.next_to_search().cloned().map(|part| {
            let (handle, all, compute) = (playback.shown_handle().frozen(), playback.extent(), playback.compute());
            let (search, progress) = (search.clone(), JobProgress::default());
            let (around, watched) = (part.clone(), progress.clone());
            let findings =
                Background::start(wake.clone(), move || search.around(&compute?, (&handle, all), around, &watched));
            RunningCompletion { part, progress, findings }
        });
        whole
    }

    pub fn clear(&mut self) {
        self.parts = Parts::default();
        self.wind_down();
    }

    /// Gives up the search, and keeps the parts. Says whether it has let go of the device.
    pub fn wind_down(&mut self) -> bool {
        self.running.as_ref().inspect(|running| running.progress.cancel());
        self.running.take_if(|running| running.findings.is_finished());
        self.running.is_none()
    }
}
