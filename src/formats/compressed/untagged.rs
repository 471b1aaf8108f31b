//! A file without the tags at its end, whose cover art a bare stream's reader would take for sound.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use symphonia::core::io::MediaSource;

const ID3V1_BYTES: u64 = 128;
const APE_FOOTER_BYTES: u64 = 32;

pub(super) struct Untagged {
    file: File,
    length: u64,
}

impl Untagged {
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let mut length = file.metadata()?.len();
        let mut last = |length: u64, count: u64| -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(length.saturating_sub(count)))?;
            file.by_ref().take(count.min(length)).read_to_end(&mut bytes).map(|_| bytes)
        };
        let before_id3 =
            if last(length, ID3V1_BYTES)?.starts_with(b"TAG") { length.saturating_sub(ID3V1_BYTES) } else { length };
        if let Some(&[_, size, _, flags, ..]) =
            last(before_id3, APE_FOOTER_BYTES)?.strip_prefix(b"APETAGEX").map(|fields| fields.as_chunks().0)
        {
            // The size leaves out the tag's header, which the top flag says is there.
            let header = APE_FOOTER_BYTES * u64::from(u32::from_le_bytes(flags) >> 31);
            length = before_id3.checked_sub(u64::from(u32::from_le_bytes(size)) + header).unwrap_or(length);
        }
        file.rewind().map(|()| Self { file, length })
    }
}

impl Read for Untagged {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let left = self.length.saturating_sub(self.file.stream_position()?);
        self.file.by_ref().take(left).read(room)
    }
}

impl Seek for Untagged {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        match target {
            SeekFrom::End(offset) => self.file.seek(SeekFrom::Start(self.length.saturating_add_signed(offset))),
            target => self.file.seek(target),
        }
    }
}

impl MediaSource for Untagged {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.length)
    }
}
