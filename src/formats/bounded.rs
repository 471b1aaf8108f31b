//! Limits on reading input that may be far larger than it should be.

use std::io::{self, Read, Seek, SeekFrom, Take};

/// Reads to the end, or returns `None` if there are more than `most_bytes`.
pub fn read_up_to(reader: impl Read, most_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(most_bytes + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= most_bytes).then_some(bytes))
}

/// A `Take` that can seek. Bytes that a seek passes over do not count against its limit.
pub struct SeekableTake<R>(pub Take<R>);

impl<R: Read> Read for SeekableTake<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Seek> Seek for SeekableTake<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.0.get_mut().seek(target)
    }
}
