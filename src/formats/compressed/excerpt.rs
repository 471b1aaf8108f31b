//! A range of a file's bytes, as if it were a whole file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use symphonia::core::io::MediaSource;

/// The fewest bytes that [`FileExcerpt::at`] reads at once.
const BUFFER_BYTES: usize = 64 << 10;

/// Offsets count from the excerpt's start. Clones share the open file, so they must stay on one thread together.
#[derive(Clone)]
pub(super) struct FileExcerpt {
    file: Arc<File>,
    bytes: Range<u64>,
    position: u64,
    buffer: Vec<u8>,
    buffer_start: u64,
    /// Bytes that [`Read`] gives in place of the file's, by their offsets.
    patches: BTreeMap<u64, u8>,
    /// Whether symphonia is told that it can seek. If not, its readers look for no index.
    pub is_seekable: bool,
}

impl FileExcerpt {
    pub fn open(path: &Path, bytes: Range<u64>) -> io::Result<Self> {
        let (file, buffer, patches) = (Arc::new(File::open(path)?), Vec::new(), BTreeMap::new());
        Ok(Self { file, bytes, position: 0, buffer, buffer_start: 0, patches, is_seekable: true })
    }

    pub fn whole(path: &Path) -> io::Result<Self> {
        Self::open(path, 0..path.metadata()?.len())
    }

    /// Where it lies in the file.
    pub fn bytes(&self) -> Range<u64> {
        self.bytes.clone()
    }

    pub fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// Shrinks the excerpt to `kept`, which must lie within it.
    pub fn narrow(&mut self, kept: Range<u64>) {
        self.bytes = self.bytes.start + kept.start..self.bytes.start + kept.end;
        self.buffer.clear();
    }

    /// Makes [`Read`] give `bytes` at `offset`. The file itself is not changed.
    pub fn patch(&mut self, offset: u64, bytes: &[u8]) {
        self.patches.extend((offset..).zip(bytes.iter().copied()));
    }

    /// `count` bytes from `offset` on, or fewer at the end. Calls for bytes nearby cost no further read.
    pub fn at(&mut self, offset: u64, count: usize) -> io::Result<&[u8]> {
        let left = self.len().saturating_sub(offset);
        let count = left.min(count as u64);
        if count == 0 {
            return Ok(&[]);
        }
        if offset < self.buffer_start || offset + count > self.buffer_start + self.buffer.len() as u64 {
            let wanted = count.max(BUFFER_BYTES as u64).min(left);
            self.buffer.clear();
            self.buffer.reserve(wanted as usize);
            self.buffer_start = offset;
            (&*self.file).seek(SeekFrom::Start(self.bytes.start + offset))?;
            (&*self.file).take(wanted).read_to_end(&mut self.buffer)?;
        }
        let rest = &self.buffer[(offset - self.buffer_start) as usize..];
        Ok(&rest[..rest.len().min(count as usize)])
    }

    /// Where `mark` first occurs from `offset` on.
    pub fn find(&mut self, offset: u64, mark: &[u8]) -> io::Result<Option<u64>> {
        // Less than the buffer, so that a mark nearby costs no read.
        const STEP: usize = BUFFER_BYTES / 16;
        for start in (offset..self.len()).step_by(STEP) {
            let block = self.at(start, STEP + mark.len() - 1)?;
            let mut rest = block;
            // This is the standard library's fast search for a byte.
            while rest.skip_until(mark[0])? > 0 {
                if rest.starts_with(&mark[1..]) {
                    return Ok(Some(start + (block.len() - rest.len() - 1) as u64));
                }
            }
        }
        Ok(None)
    }

    /// The big-endian number in the `count` bytes at `offset`.
    pub fn number(&mut self, offset: u64, count: usize) -> io::Result<u64> {
        self.at(offset, count).map(big_endian)
    }
}

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Read for FileExcerpt {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.len().saturating_sub(self.position);
        if left == 0 {
            return Ok(0);
        }
        (&*self.file).seek(SeekFrom::Start(self.bytes.start + self.position))?;
        let count = (&*self.file).take(left).read(buffer)?;
        let read = self.position..self.position + count as u64;
        for (&offset, &byte) in self.patches.range(read.clone()) {
            buffer[(offset - read.start) as usize] = byte;
        }
        self.position = read.end;
        Ok(count)
    }
}

impl Seek for FileExcerpt {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position = match target {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.len().saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

impl MediaSource for FileExcerpt {
    fn is_seekable(&self) -> bool {
        self.is_seekable
    }

    fn byte_len(&self) -> Option<u64> {
        self.is_seekable.then(|| self.len())
    }
}
