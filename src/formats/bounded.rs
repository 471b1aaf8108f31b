//! Reading what may be far larger than it should be.

use std::io::{self, Read, Seek, SeekFrom, Take};

/// Everything, or `None` if that is more than `most_bytes`.
pub fn read_up_to(reader: impl Read, most_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(most_bytes + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= most_bytes).then_some(bytes))
}

/// Ends once so many bytes have been read. Unlike with a plain `Take`, those that a seek passes over are free.
pub struct Rationed<R>(pub Take<R>);

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.read(room)
    }
}

impl<R: Seek> Seek for Rationed<R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.0.get_mut().seek(target)
    }
}
