//! Samples in memory, repeated without end.

use std::io;
use std::time::Duration;

use super::file::fill_in_parallel;
use super::{Bytes, Filled};

pub(super) struct Loop(pub Vec<u8>);

impl Bytes for Loop {
    fn read(
        &mut self,
        offset: u64,
        room: &mut [u8],
        _stride: usize,
        _patience: Option<Duration>,
    ) -> io::Result<Filled> {
        let read_at =
            |offset, room: &mut [u8]| io::Read::read(&mut &self.0[(offset % self.0.len() as u64) as usize..], room);
        Ok(Filled { bytes: fill_in_parallel(offset, room, read_at)?, ended: false })
    }
}
