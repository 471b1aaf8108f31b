//! Samples that lie in pieces, with a header before each.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use super::bytes::{Bytes, Filled};
use super::file::FileBytes;
use crate::formats::recording::DataPiece;

pub(super) struct Extents {
    pub file: FileBytes,
    /// Sorted by offset.
    pub pieces: Arc<[DataPiece]>,
}

impl Bytes for Extents {
    fn read(&mut self, offset: u64, buffer: &mut [u8], stride: usize, timeout: Option<Duration>) -> io::Result<Filled> {
        let mut bytes = 0;
        while bytes < buffer.len() {
            let at = offset + bytes as u64;
            let next = self.pieces.partition_point(|piece| piece.offset <= at);
            let skipped = self.pieces[..next].last().map_or(0, |piece| piece.skipped);
            let left = self.pieces.get(next).map_or(u64::MAX, |piece| piece.offset - at);
            let count = left.min((buffer.len() - bytes) as u64) as usize;
            let filled = self.file.read(at + skipped, &mut buffer[bytes..bytes + count], stride, timeout)?;
            bytes += filled.bytes;
            if filled.ended {
                return Ok(Filled { bytes, ended: true });
            }
        }
        Ok(Filled { bytes, ended: false })
    }
}
