//! A ring buffer of a stream's newest samples. It is the queue between the stream and the analysis, and the past that a
//! paused viewer scrolls through.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::chapters::FEWEST_KEPT;
use super::recorder::Recorder;
use super::{Bytes, Chapter, Filled};

/// Small arrivals are gathered into blocks of up to this size. Only whole blocks are dropped.
const BLOCK_BYTES: usize = 1 << 18;

#[derive(Clone)]
struct Block {
    start: u64,
    /// Whether a seam lies just before it.
    opens_chapter: bool,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Reel {
    blocks: VecDeque<Arc<Block>>,
    bytes: usize,
    /// One past the newest sample.
    end: u64,
    /// One past the newest sample that has been dropped.
    dropped_until: u64,
    /// The samples that a pipe's reader takes next. Nothing from there on is dropped, or counts as past.
    reserved: Option<Range<u64>>,
    has_started: bool,
    /// Whether the work that the samples are for has begun.
    is_in_use: bool,
    is_closed: bool,
    /// Why the stream was refused. The reader learns of it after the last sample.
    failure: Option<String>,
    /// The position and the size of each loss in transit that the reader has not yet been told of.
    losses: VecDeque<(u64, u64)>,
    recorder: Option<Recorder>,
    /// One past the last sample of the last recording.
    recorded_until: u64,
}

impl Reel {
    fn first_unread(&self) -> u64 {
        self.reserved.as_ref().map_or(self.end, |reserved| reserved.start)
    }

    fn stop_recorder(&mut self) {
        if let Some(recorder) = self.recorder.as_mut().filter(|recorder| recorder.is_taking()) {
            recorder.stop();
            self.recorded_until = self.end;
        }
    }
}

/// Clones share one buffer.
#[derive(Clone)]
pub(super) struct Tape {
    shared: Arc<(Mutex<Reel>, Condvar)>,
    stride: usize,
    capacity: usize,
}

impl Tape {
    /// `capacity` is in bytes. `first` is the number of the first sample to come.
    pub fn new(stride: usize, capacity: usize, first: u64) -> Self {
        Self {
            shared: Arc::new((Mutex::new(Reel { end: first, ..Reel::default() }), Condvar::new())),
            stride,
            capacity,
        }
    }

    fn reel(&self) -> MutexGuard<'_, Reel> {
        self.shared.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds whole samples, the first of which is number `start`. A recorder gets them before any can be dropped.
    pub fn append(&self, start: u64, bytes: &[u8], chapter: &Chapter) {
        let mut reel = self.reel();
        if bytes.is_empty() || reel.is_closed {
            return;
        }
        match &reel.recorder {
            // A pipe has already waited for the disk.
            Some(recorder) if reel.reserved.is_some() => recorder.take(start, bytes, chapter),
            Some(recorder) => recorder.offer(start, bytes, chapter),
            None => {}
        }
        let opens_chapter = start == chapter.start;
        reel.end = start + (bytes.len() / self.stride) as u64;
        match reel
            .blocks
            .back_mut()
            .filter(|last| !opens_chapter && last.bytes.len() + bytes.len() <= last.bytes.capacity())
        {
            Some(last) => Arc::make_mut(last).bytes.extend_from_slice(bytes),
            None => {
                let mut block = Block { start, opens_chapter, bytes: Vec::new() };
                block.bytes.reserve_exact(if bytes.len() < BLOCK_BYTES / 8 { BLOCK_BYTES } else { bytes.len() });
                block.bytes.extend_from_slice(bytes);
                reel.blocks.push_back(Arc::new(block));
            }
        }
        reel.bytes += bytes.len();
        let reserved_bytes = reel.end.saturating_sub(reel.first_unread()) as usize * self.stride;
        // Each chapter opens a block, and no block may outlive its chapter.
        while (reel.bytes > self.capacity + reserved_bytes || reel.blocks.len() >= FEWEST_KEPT)
            && reel.blocks.get(1).is_some_and(|second| second.start <= reel.first_unread())
            && let Some(oldest) = reel.blocks.pop_front()
        {
            reel.bytes -= oldest.bytes.len();
            reel.dropped_until = oldest.start + (oldest.bytes.len() / self.stride) as u64;
        }
        self.shared.1.notify_all();
    }

    /// Notes that `count` samples were lost on the way, after the newest.
    pub fn add_loss(&self, count: u64) {
        let mut reel = self.reel();
        let (position, is_crowded) = (reel.end, reel.losses.len() >= FEWEST_KEPT);
        match reel.losses.back_mut().filter(|_| is_crowded) {
            Some((_, last)) => *last += count,
            None => reel.losses.push_back((position, count)),
        }
    }

    /// How many samples were lost on the way before `position`. Each loss is told once.
    pub fn take_losses(&self, position: u64) -> u64 {
        let mut reel = self.reel();
        let reached = reel.losses.partition_point(|(at, _)| *at <= position);
        reel.losses.drain(..reached).map(|(_, count)| count).sum()
    }

    /// Frees the blocks before `position`, for a reader that never looks back.
    pub fn release(&self, position: u64) {
        let mut reel = self.reel();
        while reel.blocks.get(1).is_some_and(|second| second.start <= position)
            && let Some(oldest) = reel.blocks.pop_front()
        {
            reel.bytes -= oldest.bytes.len();
        }
    }

    /// Marks the samples that a pipe's reader takes next, so that they and all later ones are kept.
    pub fn reserve(&self, samples: Range<u64>) {
        self.reel().reserved = Some(samples);
        self.shared.1.notify_all();
    }

    /// Waits for a pipe's reader and the disk to catch up, and returns false on a timeout. `most_ahead` gives the bytes
    /// allowed beyond those reserved, and is told whether a recording is running.
    pub fn wait_for_room(&self, most_ahead: impl Fn(bool) -> usize, patience: Duration) -> bool {
        let is_full = |reel: &mut Reel| {
            let ahead = reel.reserved.as_ref().map_or(0, |reserved| reel.end.saturating_sub(reserved.end));
            let recorder = reel.recorder.as_ref().filter(|recorder| recorder.is_taking());
            ahead as usize * self.stride >= most_ahead(recorder.is_some()) || recorder.is_some_and(Recorder::is_behind)
        };
        !self.shared.1.wait_timeout_while(self.reel(), patience, is_full).is_ok_and(|(_, wait)| wait.timed_out())
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Lets the writer begin. Until then a recorder can be set that misses nothing.
    pub fn start(&self) {
        self.reel().has_started = true;
        self.shared.1.notify_all();
    }

    /// Starts the writer, and keeps any recording even if the buffer is then abandoned.
    pub fn put_to_use(&self) {
        self.reel().is_in_use = true;
        self.start();
    }

    pub fn wait_for_start(&self) {
        drop(self.shared.1.wait_while(self.reel(), |reel| !reel.has_started && !reel.is_closed));
    }

    pub fn close(&self) {
        self.reel().is_closed = true;
        self.shared.1.notify_all();
    }

    /// Closes it, so that reading past the last sample fails with `reason`.
    pub fn fail(&self, reason: String) {
        self.reel().failure = Some(reason);
        self.close();
    }

    pub fn is_closed(&self) -> bool {
        self.reel().is_closed
    }

    /// From the oldest sample that is kept to one past the newest.
    pub fn extent(&self) -> Range<u64> {
        let reel = self.reel();
        reel.blocks.front().map_or(reel.end, |oldest| oldest.start)..reel.first_unread()
    }

    pub fn is_growing(&self) -> bool {
        let reel = self.reel();
        !reel.is_closed || reel.first_unread() < reel.end
    }

    /// How many samples are kept from `position` on.
    pub fn count_from(&self, position: u64) -> u64 {
        let unread = |block: &Arc<Block>| {
            ((block.bytes.len() / self.stride) as u64).saturating_sub(position.saturating_sub(block.start))
        };
        self.reel().blocks.iter().map(unread).sum()
    }

    /// Where a reader should resume if `position` has been dropped. That is the newest block, as from the oldest it
    /// would stay a whole buffer behind.
    pub fn catch_up(&self, position: u64) -> Option<u64> {
        let reel = self.reel();
        reel.blocks.back().map(|newest| newest.start).filter(|_| position < reel.dropped_until)
    }

    /// A closed copy that shares the blocks, and so never loses any.
    pub fn frozen(&self) -> Self {
        let reel = self.reel();
        let copy = Reel { blocks: reel.blocks.clone(), end: reel.first_unread(), is_closed: true, ..Reel::default() };
        Self { shared: Arc::new((Mutex::new(copy), Condvar::new())), ..*self }
    }

    /// Attaches a recorder. For a pipe, it first gets the samples of `chapter` that are neither read nor recorded.
    pub fn start_recorder(&self, recorder: Recorder, chapter: &Chapter) {
        let mut reel = self.reel();
        for block in &reel.blocks {
            let start = reel.first_unread().max(reel.recorded_until).max(block.start);
            let unread =
                block.bytes.get((start - block.start) as usize * self.stride..).filter(|rest| !rest.is_empty());
            unread.inspect(|unread| recorder.take(start, unread, chapter));
        }
        reel.recorder = Some(recorder);
    }

    /// Stops the recorder but keeps it, so that whoever closes the buffer waits for its last samples.
    pub fn stop_recorder(&self) {
        self.reel().stop_recorder();
    }

    pub fn discard_recording(&self) {
        self.reel().recorder.iter_mut().for_each(Recorder::discard);
    }

    /// Waits until the last samples are on disk.
    pub fn finish_recorder(&self) {
        self.stop_recorder();
        // The recorder is dropped outside the lock, as the stream goes on meanwhile.
        let recorder = self.reel().recorder.take();
        drop(recorder);
    }

    /// Closes the buffer, and discards a pipe's unread samples. A recording for work that never began is removed.
    pub fn abandon(&self) {
        let mut reel = self.reel();
        (reel.is_closed, reel.end) = (true, reel.first_unread());
        if !reel.is_in_use {
            reel.recorder.iter_mut().for_each(Recorder::discard);
        }
        self.shared.1.notify_all();
    }
}

impl Bytes for Tape {
    /// Stops short at a seam, and gives nothing where samples have been dropped.
    fn read(&mut self, offset: u64, room: &mut [u8], stride: usize, patience: Option<Duration>) -> io::Result<Filled> {
        self.put_to_use();
        let first = offset / stride as u64;
        let end = first + (room.len() / stride) as u64;
        let is_short = |reel: &mut Reel| reel.end < end && !reel.is_closed;
        let waited = self.shared.1.wait_timeout_while(self.reel(), patience.unwrap_or(Duration::MAX), is_short);
        let reel = waited.unwrap_or_else(PoisonError::into_inner).0;
        let ended = reel.is_closed && reel.end <= first && reel.losses.is_empty() && !room.is_empty();
        if let Some(reason) = reel.failure.as_deref().filter(|_| ended) {
            return Err(io::Error::other(reason));
        }
        let blocks = reel.blocks.range(reel.blocks.partition_point(|block| block.start <= first).saturating_sub(1)..);
        let blocks: Vec<_> = blocks.take_while(|block| block.start < end).cloned().collect();
        // The writer must not wait for a long copy.
        drop(reel);

        let mut bytes = 0;
        for block in blocks {
            let skipped = (first + (bytes / stride) as u64).checked_sub(block.start);
            let rest =
                skipped.and_then(|skipped| block.bytes.get(usize::try_from(skipped).ok()?.checked_mul(stride)?..));
            let Some(mut rest) = rest.filter(|_| bytes == 0 || !block.opens_chapter) else { break };
            bytes += io::Read::read(&mut rest, &mut room[bytes..])?;
        }
        Ok(Filled { bytes, ended })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Gain, Seam};

    const CHAPTER: Chapter = Chapter {
        start: 0,
        gap: 0,
        seam: Seam::Smooth,
        center: None,
        rate: None,
        gain: Gain::Unknown,
        time: None,
        time_offset: 0.0,
    };

    #[test]
    fn what_a_pipe_has_read_ahead_is_kept_beside_a_whole_past() {
        let (tape, block) = (Tape::new(1, 2 * BLOCK_BYTES, 0), BLOCK_BYTES as u64);
        tape.reserve(3 * block..3 * block);
        (0..9).for_each(|index| tape.append(index * block, &[0; BLOCK_BYTES], &CHAPTER));
        assert_eq!((tape.extent(), tape.count_from(3 * block)), (block..3 * block, 6 * block));
    }
}
