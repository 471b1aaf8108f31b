//! Samples in memory, repeated without end.

use std::io;
use std::time::Duration;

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
        let mut bytes = 0;
        while bytes < room.len() {
            let mut rest = &self.0[((offset + bytes as u64) % self.0.len() as u64) as usize..];
            bytes += io::Read::read(&mut rest, &mut room[bytes..])?;
        }
        Ok(Filled { bytes, ended: false })
    }
}
