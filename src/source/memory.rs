//! Samples in memory, repeated without end.

use std::io;
use std::time::Duration;

use super::bytes::{Bytes, Filled};
use super::file::fill_in_parallel;

pub(super) struct Loop(pub Vec<u8>);

impl Bytes for Loop {
    fn read(&mut self, offset: u64, buffer: &mut [u8], _: usize, _: Option<Duration>) -> io::Result<Filled> {
        let read_at =
            |offset, buffer: &mut [u8]| io::Read::read(&mut &self.0[(offset % self.0.len() as u64) as usize..], buffer);
        Ok(Filled { bytes: fill_in_parallel(offset, buffer, read_at)?, ended: false })
    }
}
