//! Sound as 16-bit WAV. Beyond WAV's 4 GiB it becomes RF64, as in EBU Tech 3306.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::dsp::demod::SOUND_RATE;

/// What a size reads when it is unknown, or too large and given in the `ds64` chunk.
const NO_SIZE: u32 = u32::MAX;
/// The length of a header with room for that chunk.
const LONG_HEADER: u64 = 80;
/// At most this many seconds wait in memory, and would be lost to a kill.
const MOST_WAITING: f64 = 0.25;

/// The header for `frames` frames, or for a stream of unknown length.
pub fn wav_header(channels: usize, frames: Option<u64>) -> Vec<u8> {
    header(channels, frames.map(|frames| frames * 2 * channels as u64), false)
}

/// With `may_grow`, it has the same length whatever `bytes` is.
fn header(channels: usize, bytes: Option<u64>, may_grow: bool) -> Vec<u8> {
    let (rate, frame_bytes) = (SOUND_RATE as u32, 2 * channels as u16);
    let long = bytes.filter(|bytes| bytes + LONG_HEADER >= NO_SIZE.into());
    let sizes = match long {
        Some(bytes) => {
            let sizes = [bytes + LONG_HEADER - 8, bytes, bytes / u64::from(frame_bytes)].map(u64::to_le_bytes);
            [b"ds64\x1c\0\0\0", sizes.as_flattened(), &[0; 4]].concat()
        }
        None if may_grow => [&b"JUNK\x1c\0\0\0"[..], &[0; 28]].concat(),
        None => Vec::new(),
    };
    let size = |more: usize| bytes.filter(|_| long.is_none()).map_or(NO_SIZE, |bytes| bytes as u32 + more as u32);
    let parts: [&[u8]; 12] = [
        if long.is_some() { b"RF64" } else { b"RIFF" },
        &size(36 + sizes.len()).to_le_bytes(),
        b"WAVE",
        &sizes,
        b"fmt \x10\0\0\0\x01\0",
        &(channels as u16).to_le_bytes(),
        &rate.to_le_bytes(),
        &(rate * u32::from(frame_bytes)).to_le_bytes(),
        &frame_bytes.to_le_bytes(),
        &16_u16.to_le_bytes(),
        b"data",
        &size(0).to_le_bytes(),
    ];
    parts.concat()
}

/// Adds the first `channels` sides of each frame to `bytes`. What lies beyond full scale is clipped.
pub fn encode_sound(frames: &[[f32; 2]], channels: usize, bytes: &mut Vec<u8>) {
    let code = |sample: f32| ((sample * 32768.0 + 0.5_f32.copysign(sample)) as i16).to_le_bytes();
    match channels {
        1 => bytes.extend(frames.iter().flat_map(|frame| code(frame[0]))),
        _ => bytes.extend(frames.as_flattened().iter().flat_map(|&sample| code(sample))),
    }
}

/// A file that plays at every moment while it is written. Call `flush` at its end.
pub struct GrowingWav {
    path: PathBuf,
    /// It is opened whenever it is needed.
    file: Option<File>,
    channels: usize,
    /// The bytes of sound in the file.
    written: u64,
    waiting: Vec<u8>,
}

impl GrowingWav {
    /// What the file must hold to begin with.
    pub fn empty(channels: usize) -> Vec<u8> {
        header(channels, Some(0), true)
    }

    /// Takes over a file that holds `empty`.
    pub fn new(path: &Path, channels: usize) -> Self {
        Self { path: path.to_owned(), file: None, channels, written: 0, waiting: Vec::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The frames that are in the file.
    pub fn frames(&self) -> u64 {
        self.written / (2 * self.channels as u64)
    }

    pub fn write(&mut self, frames: &[[f32; 2]]) -> Result<()> {
        encode_sound(frames, self.channels, &mut self.waiting);
        let is_due = self.waiting.len() >= (MOST_WAITING * SOUND_RATE) as usize * 2 * self.channels;
        if is_due || self.written == 0 { self.flush() } else { Ok(()) }
    }

    /// A long silence takes no time, and on most file systems no room.
    pub fn write_silence(&mut self, frames: u64) -> Result<()> {
        self.flush()?;
        let bytes = frames * 2 * self.channels as u64;
        self.grow(|file, end| file.set_len(end + bytes))
    }

    /// If the disk is full, the file keeps what there was room for.
    pub fn flush(&mut self) -> Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        if waiting.is_empty() {
            return Ok(());
        }
        self.grow(|mut file, end| file.seek(SeekFrom::Start(end)).and_then(|_| file.write_all(&waiting)))
    }

    /// Gives up its file descriptor until it next writes.
    pub fn release(&mut self) {
        self.file = None;
    }

    /// Lets `add` lengthen the file from its end, and only then states the new length.
    fn grow(&mut self, add: impl FnOnce(&File, u64) -> io::Result<()>) -> Result<()> {
        let grow = || {
            let file = self.file.take().map_or_else(|| File::options().write(true).open(&self.path), Ok)?;
            let mut file = &*self.file.insert(file);
            let added = add(file, LONG_HEADER + self.written);
            let bytes = file.metadata()?.len().saturating_sub(LONG_HEADER);
            self.written = bytes - bytes % (2 * self.channels as u64);
            if added.is_err() {
                file.set_len(LONG_HEADER + self.written)?;
            }
            file.rewind()?;
            file.write_all(&header(self.channels, Some(self.written), true)).and(added)
        };
        grow().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
