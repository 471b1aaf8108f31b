//! The thread that runs a link onto a tape: it retries, retunes, and marks each seam.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::{Endpoint, Flow, Link, POLL, Remote, Tuning, time_before_now};
use crate::source::open::Cut;
use crate::source::tape::Tape;
use crate::source::{Chapter, Chapters, InputOptions, Seam};

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// A command has nobody watching it, so after this long with no peer it ends with what it has.
const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// Samples from before a retune are still on their way for about this long.
const SETTLING: Duration = Duration::from_millis(200);
/// Time for a radio to be closed properly. A stuck driver or name server gets no more.
const CLOSING: Duration = Duration::from_secs(1);

/// Dropping it closes the tape, and finishes any recording.
pub(in crate::source) struct Feeder {
    tape: Tape,
    /// Disconnects when the thread has ended.
    thread: Option<Receiver<()>>,
}

impl Feeder {
    /// For a pipe, whose intake fills the tape.
    pub fn by_intake(tape: Tape) -> Self {
        Self { tape, thread: None }
    }

    pub fn by_link(
        endpoint: Endpoint,
        tape: Tape,
        chapters: Chapters,
        cut: Cut,
        options: &InputOptions,
    ) -> (Self, Remote) {
        let (remote, (alive, thread)) = (Remote::default(), mpsc::channel());
        remote.state().radio = endpoint.radio.clone();
        if let Some(radio) = &endpoint.radio {
            chapters.push(Chapter { gain: radio.tuning.rounded_gain(), ..chapters.at(0) });
        }
        let run = Run {
            chapter: chapters.at(0),
            endpoint,
            tape: tape.clone(),
            chapters,
            remote: remote.clone(),
            options: *options,
            position: cut.first,
            to_skip: cut.first,
            to_take: cut.count.unwrap_or(u64::MAX),
            pending: Vec::new(),
            seam: Some(Seam::Smooth),
            last_taken: None,
            settled_at: Instant::now(),
            lost_at: None,
            has_told_of_loss: false,
        };
        thread::spawn(move || {
            let _alive = alive;
            run.feed();
        });
        (Self { tape, thread: Some(thread) }, remote)
    }
}

impl Drop for Feeder {
    fn drop(&mut self) {
        self.tape.abandon();
        self.tape.finish_recorder();
        if let Some(thread) = &self.thread {
            let _ = thread.recv_timeout(CLOSING);
        }
    }
}

struct Run {
    endpoint: Endpoint,
    tape: Tape,
    chapters: Chapters,
    chapter: Chapter,
    remote: Remote,
    options: InputOptions,
    position: u64,
    to_skip: u64,
    to_take: u64,
    /// Between reads, the start of a sample whose rest is still to come.
    pending: Vec<u8>,
    /// What the next sample will come after.
    seam: Option<Seam>,
    last_taken: Option<Instant>,
    settled_at: Instant,
    lost_at: Option<Instant>,
    has_told_of_loss: bool,
}

impl Run {
    fn feed(mut self) {
        self.tape.wait_for_start();
        while !self.tape.is_closed() {
            let link = self.endpoint.link.take().map_or_else(|| self.connect(), Ok);
            if let Err(error) = link.and_then(|mut link| self.listen(&mut *link)) {
                self.lose(&error);
            }
        }
    }

    fn connect(&mut self) -> Result<Box<dyn Link>> {
        let wanted = self.remote.state().wanted;
        // With no peer to ask, a request simply becomes what the next connection starts with.
        if let Some(wanted) = wanted.filter(|_| self.lost_at.is_some()) {
            self.adopt(wanted, wanted, None);
        }
        self.endpoint.open_link()
    }

    fn listen(&mut self, link: &mut dyn Link) -> Result<()> {
        let (connected_at, mut heard_at) = (Instant::now(), Instant::now());
        while !self.tape.is_closed() {
            self.retune(link)?;
            let before = self.pending.len();
            if let Flow::AfterLoss = link.receive(&mut self.pending)? {
                self.pending.drain(..before);
                if self.seam.is_none() && !std::mem::replace(&mut self.has_told_of_loss, true) {
                    self.warn(&format!("{} lost samples on the way. Each loss is marked as a gap", self.endpoint.name));
                }
                self.mark(Seam::Gap);
            } else if self.pending.len() == before {
                match link.longest_silence() {
                    Some(limit) if heard_at.elapsed() > limit => bail!("it sent nothing for {} s", limit.as_secs()),
                    // A peer that hangs up at once has not come back, but one that stays has.
                    None if connected_at.elapsed() > RETRY_INTERVAL => self.recover(),
                    _ => {}
                }
                continue;
            }
            heard_at = Instant::now();
            self.recover();
            self.take();
        }
        Ok(())
    }

    fn retune(&mut self, link: &mut dyn Link) -> Result<()> {
        let wanted = self.remote.state().wanted;
        let (Some(wanted), Some(old)) = (wanted, self.endpoint.radio.as_ref().map(|radio| radio.tuning)) else {
            return Ok(());
        };
        match link.tune(&wanted) {
            Ok(tuning) => self.adopt(wanted, tuning, None),
            Err(error) => self.adopt(wanted, link.tune(&old)?, Some(format!("{error:#}"))),
        }
        self.settled_at = Instant::now() + SETTLING;
        Ok(())
    }

    fn adopt(&mut self, wanted: Tuning, tuning: Tuning, refusal: Option<String>) {
        self.mark(Seam::Retune);
        self.endpoint.radio.iter_mut().for_each(|radio| radio.tuning = tuning);
        let mut status = self.remote.state();
        (status.radio, status.refusal) = (self.endpoint.radio.clone(), refusal);
        status.wanted.take_if(|latest| *latest == wanted);
    }

    fn mark(&mut self, seam: Seam) {
        self.seam = self.seam.max(Some(seam));
    }

    /// Moves the whole samples of `pending` to the tape.
    fn take(&mut self) {
        let stride = self.tape.stride();
        let arrived = (self.pending.len() / stride) as u64;
        let unwanted = if Instant::now() < self.settled_at { arrived } else { arrived.min(self.to_skip) };
        self.to_skip = self.to_skip.saturating_sub(unwanted);
        let count = (arrived - unwanted).min(self.to_take);
        if count > 0 {
            if let Some(seam) = self.seam.take() {
                self.open_chapter(seam, count);
            }
            let bytes = &self.pending[unwanted as usize * stride..][..count as usize * stride];
            self.tape.append(self.position, bytes, &self.chapter);
            (self.position, self.to_take, self.last_taken) =
                (self.position + count, self.to_take - count, Some(Instant::now()));
        }
        self.pending.drain(..arrived as usize * stride);
        if self.to_take == 0 {
            self.tape.close();
        }
    }

    /// `count` samples have just arrived.
    fn open_chapter(&mut self, seam: Seam, count: u64) {
        let tuning = self.endpoint.radio.as_ref().map(|radio| radio.tuning);
        let center = tuning.map(|tuning| tuning.center).or(self.chapter.center);
        let rate = tuning.map(|tuning| tuning.rate).or(self.chapter.rate);
        let gain = tuning.map_or(self.chapter.gain, |tuning| tuning.rounded_gain());
        // Sample numbers skip the time that was lost, so that they go on telling the time.
        let missed = |since: Instant| (since.elapsed().as_secs_f64() * rate.unwrap_or(0.0)).min(1e15) as u64;
        // Even before the first sample, a retune needs a seam for the reader to notice.
        let gap =
            self.last_taken.map_or((seam == Seam::Retune).into(), |since| missed(since).saturating_sub(count).max(1));
        let seam = if self.last_taken.is_none() && seam == Seam::Gap { Seam::Smooth } else { seam };
        self.position += gap;
        self.chapter =
            Chapter { start: self.position, gap, seam, center, rate, gain, time: Some(time_before_now(count, rate)) };
        self.chapters.push(self.chapter);
    }

    fn lose(&mut self, error: &anyhow::Error) {
        self.pending.clear();
        self.mark(Seam::Gap);
        let fault = format!("{}: {error:#}", self.endpoint.name);
        if self.lost_at.is_none() {
            self.warn(&format!("{fault}. Trying again"));
        }
        self.remote.state().fault = Some(fault);
        if self.lost_at.get_or_insert_with(Instant::now).elapsed() > COMMAND_PATIENCE && !self.options.is_for_window {
            self.warn(&format!("gave up on {} after {} s", self.endpoint.name, COMMAND_PATIENCE.as_secs()));
            self.tape.close();
        }
        let retry_at = Instant::now() + RETRY_INTERVAL;
        while Instant::now() < retry_at && !self.tape.is_closed() {
            thread::sleep(POLL);
        }
    }

    fn recover(&mut self) {
        if self.lost_at.take().is_some() {
            self.remote.state().fault = None;
            self.warn(&format!("{} is back", self.endpoint.name));
        }
    }

    fn warn(&self, text: &str) {
        self.options.warn.inspect(|warn| warn(text));
    }
}
