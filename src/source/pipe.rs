//! Standard input or a named pipe. A thread does the blocking reads, so a silent writer holds up nothing else.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::bytes::{Bytes, Filled};
use crate::formats::wav::starts_trailer;

const CHUNK_BYTES: usize = 1 << 16;
const CHUNKS_AHEAD: usize = 32;

pub(super) struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    arrived: VecDeque<u8>,
    /// The offset of the first byte in `arrived`.
    offset: u64,
    closed: bool,
    /// Where a WAV header says that the samples end.
    stated_end: Option<u64>,
    warning: Option<&'static str>,
}

impl Pipe {
    pub fn new(mut reader: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        thread::spawn(move || {
            let mut chunk = vec![0; CHUNK_BYTES];
            loop {
                let outcome = match reader.read(&mut chunk) {
                    Ok(0) => break,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    outcome => outcome.map(|count| chunk[..count].to_vec()),
                };
                let has_failed = outcome.is_err();
                if sender.send(outcome).is_err() || has_failed {
                    break;
                }
            }
        });
        Self { chunks, arrived: VecDeque::new(), offset: 0, closed: false, stated_end: None, warning: None }
    }

    pub fn wait_for_more(&mut self, timeout: Duration) -> io::Result<()> {
        self.gather(self.arrived.len() + 1, Some(Instant::now() + timeout))
    }

    /// Waits for `count` bytes or the end, and leaves them to be read.
    pub fn peek(&mut self, count: usize, timeout: Option<Duration>) -> io::Result<&[u8]> {
        self.gather(count, timeout.map(|timeout| Instant::now() + timeout))?;
        Ok(self.arrived.make_contiguous())
    }

    /// Counts offsets from here, past any header.
    pub fn start_samples_here(&mut self, stated_bytes: Option<u64>) {
        (self.offset, self.stated_end) = (0, stated_bytes);
    }

    /// How many of the next `wanted` bytes are samples. They end where the header says only if a chunk or nothing
    /// follows.
    fn samples_among(&mut self, wanted: usize, deadline: Option<Instant>) -> io::Result<usize> {
        const CHUNK_HEAD: usize = 8;
        let Some(end) = self.stated_end.filter(|&end| end < self.offset + wanted as u64) else { return Ok(wanted) };
        let left = end.saturating_sub(self.offset) as usize;
        let next = left + (end % 2) as usize;
        self.gather(next + CHUNK_HEAD, deadline)?;
        match self.arrived.make_contiguous().get(next..next + CHUNK_HEAD).map(starts_trailer) {
            Some(false) => {
                (self.stated_end, self.warning) =
                    (None, Some("goes on past the length that its header gives; reading on"));
                return Ok(wanted);
            }
            Some(true) => self.closed = true,
            None => {}
        }
        if self.closed {
            self.arrived.truncate(left);
        }
        Ok(left)
    }

    fn gather(&mut self, count: usize, deadline: Option<Instant>) -> io::Result<()> {
        while self.arrived.len() < count && !self.closed {
            let wait = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            match self.chunks.recv_timeout(wait) {
                Ok(chunk) => self.arrived.extend(chunk?),
                Err(RecvTimeoutError::Disconnected) => self.closed = true,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        Ok(())
    }

    fn skip_to(&mut self, offset: u64, deadline: Option<Instant>) -> io::Result<()> {
        while self.offset < offset {
            self.gather(1, deadline)?;
            let count = (offset - self.offset).min(self.arrived.len() as u64);
            if count == 0 {
                break;
            }
            self.arrived.drain(..count as usize);
            self.offset += count;
        }
        Ok(())
    }
}

impl Bytes for Pipe {
    fn read(&mut self, offset: u64, buffer: &mut [u8], stride: usize, timeout: Option<Duration>) -> io::Result<Filled> {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        self.skip_to(offset, deadline)?;
        if self.offset < offset {
            return Ok(Filled { bytes: 0, ended: self.closed });
        }
        let most = self.samples_among(buffer.len(), deadline)?;
        self.gather(most, deadline)?;
        let ended = self.closed && self.arrived.len() < buffer.len();
        let available = self.arrived.len().min(most);
        if ended && self.stated_end.is_some_and(|end| self.offset + (available as u64) < end) {
            self.warning = Some("ended before the length that its header gives");
        }
        // Half a sample waits for its other half, or I and Q would swap.
        let bytes = if ended { available } else { available / stride * stride };
        self.read_exact(&mut buffer[..bytes])?;
        Ok(Filled { bytes, ended })
    }

    fn take_warning(&mut self) -> Option<&'static str> {
        self.warning.take()
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.gather(1, None)?;
        let count = self.arrived.read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for Pipe {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        match target {
            SeekFrom::Start(offset) if offset >= self.offset => self.skip_to(offset, None).map(|()| self.offset),
            _ => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_read_that_ends_inside_a_sample_keeps_the_rest() {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut pipe = Pipe::new(reader);
        let mut buffer = [0; 16];
        writer.write_all(&[1, 2, 3, 4, 5, 6, 7]).unwrap();
        pipe.peek(7, None).unwrap();
        let filled = Bytes::read(&mut pipe, 0, &mut buffer, 4, Some(Duration::ZERO)).unwrap();
        assert_eq!((&buffer[..filled.bytes], filled.ended), (&[1, 2, 3, 4][..], false));

        writer.write_all(&[8, 9]).unwrap();
        drop(writer);
        let filled = Bytes::read(&mut pipe, 4, &mut buffer, 4, None).unwrap();
        assert_eq!((&buffer[..filled.bytes], filled.ended), (&[5, 6, 7, 8, 9][..], true));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_split_gives_the_same_whole_samples(
            pieces in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..20), 0..12),
            stride in 1..9_usize,
            room_samples in 1..6_usize,
        ) {
            let (reader, mut writer) = io::pipe().unwrap();
            let (mut pipe, mut buffer) = (Pipe::new(reader), vec![0; room_samples * stride]);
            let (mut sent, mut received) = (Vec::new(), Vec::new());
            for piece in pieces {
                writer.write_all(&piece).unwrap();
                sent.extend(piece);
                pipe.peek(sent.len() - received.len(), None).unwrap();
                for _ in 0..=sent.len() / buffer.len() {
                    let filled = Bytes::read(&mut pipe, received.len() as u64, &mut buffer, stride, Some(Duration::ZERO));
                    received.extend_from_slice(&buffer[..filled.unwrap().bytes]);
                }
                prop_assert_eq!(&received, &sent[..sent.len() / stride * stride]);
            }
        }
    }
}
