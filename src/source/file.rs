//! Samples in a regular file, read straight into the caller's block.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use super::{Bytes, Filled};

pub(super) struct FileBytes {
    pub file: File,
    pub data_start: u64,
}

impl Bytes for FileBytes {
    fn read(
        &mut self,
        offset: u64,
        room: &mut [u8],
        _stride: usize,
        _patience: Option<Duration>,
    ) -> io::Result<Filled> {
        self.file.seek(SeekFrom::Start(self.data_start + offset))?;
        let mut bytes = 0;
        while bytes < room.len() {
            match self.file.read(&mut room[bytes..]) {
                Ok(0) => break,
                Ok(count) => bytes += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Filled { bytes, ended: bytes < room.len() })
    }
}
