//! The window's end of one analysis thread.

use anyhow::Result;

use super::hits::Hits;
use super::listening::Playhead;
use super::mailbox::{AnalysisRequest, DeviceCustody, Mailbox, Past, Reply};
use super::pacer::Pace;
use super::source_owner;
use super::thread::Connection;
use crate::dsp::bursts::Burst;
use crate::dsp::sample::SampleFormat;
use crate::export::bursts::SharedSaveStatus;
use crate::fft::Compute;
use crate::source::Source;
use crate::spectrum::Snapshot;
use crate::stream::Counts;
use crate::threads::{Service, Waker};

/// The thread never waits for the window.
pub struct AnalysisLink {
    /// What `send` will ask for.
    pub request: AnalysisRequest,
    /// What has become of the bursts that were to be saved.
    pub save_status: SharedSaveStatus,
    mailbox: Mailbox,
    /// Its messages say only that the mailbox has changed.
    thread: Service<(), (), Counts>,
    /// The last snapshot, painted and ready to go back.
    spent: Option<Box<Snapshot>>,
    is_picture_owed: bool,
    /// The picture that is owed builds on one that has since been painted over.
    is_picture_stale: bool,
}

impl AnalysisLink {
    /// `past` is shown before the source's first sample. `wake` is called whenever there is something to take.
    pub fn start(
        compute: Compute,
        source: Source,
        request: AnalysisRequest,
        pace: Pace,
        past: Option<Past>,
        wake: &Waker,
    ) -> Self {
        let (mailbox, save_status, wake) =
            (Mailbox::new(compute, request.clone()), SharedSaveStatus::default(), wake.clone());
        let (shared, shared_status, served) =
            (mailbox.clone(), save_status.clone(), AnalysisRequest::new(request.controls));
        let thread = Service::start(
            move || wake(),
            move |doorbell, notify, _| {
                let connection =
                    Connection { mailbox: shared, doorbell, notify, save_status: shared_status, served, past };
                source_owner::run(source, pace, connection)
            },
        );
        Self { request, save_status, mailbox, thread, spent: None, is_picture_owed: false, is_picture_stale: false }
    }

    /// Leaves the request for the thread. With a `width`, it also asks for a picture, unless one is owed.
    pub fn send(&mut self, width: Option<usize>) {
        self.request.width = width.unwrap_or(self.request.width);
        let mut contents = self.mailbox.open();
        let wants_picture = width.is_some() && !self.is_picture_owed;
        if wants_picture {
            (contents.spare, self.is_picture_owed) = (Some(self.spent.take()), true);
        }
        if wants_picture || contents.request != self.request {
            contents.request.clone_from(&self.request);
            self.thread.send(());
        }
    }

    /// Sound that sets it paces the analysis.
    pub(super) fn playhead(&self) -> Playhead {
        self.mailbox.open().playhead.clone()
    }

    /// Fails if the analysis has. The thread then keeps its source, and waits for `revive`.
    pub fn check(&mut self) -> Result<()> {
        while self.thread.poll()?.is_some() {}
        self.mailbox.open().failure.take().map_or(Ok(()), Err)
    }

    /// Empties the reply. Pass its snapshot to `recycle` once that is painted. Fails as `check` does.
    pub fn take(&mut self) -> Result<Reply> {
        self.check()?;
        let mut reply = std::mem::take(&mut self.mailbox.open().reply);
        if reply.readings.is_some() {
            self.thread.send(());
        }
        if reply.picture.is_some() {
            self.is_picture_owed = false;
            reply.picture.take_if(|_| std::mem::take(&mut self.is_picture_stale));
        }
        Ok(reply)
    }

    /// What the trigger has found since the last call.
    pub fn take_hits(&mut self) -> Vec<Hits> {
        let hits = std::mem::take(&mut self.mailbox.open().hits);
        if !hits.is_empty() {
            self.thread.send(());
        }
        hits
    }

    /// Has `bursts` saved, if the request says to save any. `view` is what they were found in.
    pub fn save_bursts(&mut self, bursts: Vec<Burst>, view: SampleFormat) {
        self.mailbox.open().completed.push((bursts, view));
        self.thread.send(());
    }

    /// The next picture will reuse these buffers, and hold only the rows that are newer.
    pub fn recycle(&mut self, painted: Box<Snapshot>) {
        self.spent = Some(painted);
    }

    /// The textures no longer hold the last picture, so the next must be whole.
    pub fn forget_picture(&mut self) {
        (self.spent, self.is_picture_stale) = (None, self.is_picture_owed);
    }

    /// Has the thread let go of the device, and keep its source. Says whether both sides have let go.
    pub fn suspend(&mut self) -> bool {
        let mut contents = self.mailbox.open();
        let is_released = matches!(contents.device, DeviceCustody::Released | DeviceCustody::Offered(_));
        let device = std::mem::replace(
            &mut contents.device,
            if is_released { DeviceCustody::Released } else { DeviceCustody::Recalled },
        );
        // A failure has been told already, and any other follows from it.
        contents.failure = None;
        let on_device = (device, contents.spare.take(), std::mem::take(&mut contents.reply), self.spent.take());
        drop(contents);
        drop(on_device);
        (self.is_picture_owed, self.is_picture_stale) = (false, false);
        self.thread.send(());
        is_released || self.thread.has_ended()
    }

    /// After `suspend`, analyses afresh from the source's next sample.
    pub fn revive(&mut self, compute: Compute) {
        self.send(None);
        self.mailbox.open().device = DeviceCustody::Offered(Box::new(compute));
        self.thread.send(());
    }

    /// Tells the thread to end, without waiting for it. Says whether it has.
    pub fn close(&mut self) -> bool {
        self.thread.close()
    }

    /// Lets the thread finish what it has taken in. Fails if the analysis did, and was not suspended afterwards.
    pub fn stop(&mut self) -> Result<Counts> {
        self.thread.stop()
    }
}
