//! A WAV file for each transmission.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use jiff::civil::DateTime;
use tempfile::NamedTempFile;

use super::wav::GrowingWav;
use crate::dsp::demod::{Heard, SOUND_RATE, Transmission};

/// With more transmissions than this at once, a file is open only while it is being written to.
const MOST_OPEN_FILES: usize = 32;

/// A complete file. The transmission's frames are those that the file holds.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub transmission: Transmission,
    pub path: PathBuf,
}

/// Its files play at every moment, so a kill or a full disk spoils none. It replaces no file.
pub struct TransmissionFolder {
    folder: PathBuf,
    origin_time: Option<DateTime>,
    /// By the transmission's number.
    growing: BTreeMap<u64, (Transmission, GrowingWav)>,
}

impl TransmissionFolder {
    /// Makes the folder, and fails if it cannot be written to. `origin_time` is when frame 0 was, for the files' names.
    pub fn new(folder: &Path, origin_time: Option<DateTime>) -> Result<Self> {
        fs::create_dir_all(folder)
            .and_then(|()| scratch_file(folder))
            .with_context(|| format!("cannot write in {}. Choose a folder that is writable", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), origin_time, growing: BTreeMap::new() })
    }

    /// A live source's time is only known once its samples come.
    pub fn set_origin_time(&mut self, origin_time: Option<DateTime>) {
        self.origin_time = origin_time;
    }

    /// Records a sound, which need not be its transmission's first, or completes a file and returns it.
    pub fn write(&mut self, heard: &Heard) -> Result<Option<Recorded>> {
        let (transmission, first, frames) = match heard {
            Heard::Sound { transmission, first, frames, .. } => (transmission, *first, frames),
            Heard::Ended(ended) => {
                let Some((so_far, wav)) = self.growing.get_mut(&ended.number) else { return Ok(None) };
                so_far.peak = ended.peak;
                wav.flush()?;
                return Ok(self.growing.remove(&ended.number).and_then(recorded));
            }
        };
        let is_crowded = self.growing.len() > MOST_OPEN_FILES;
        let (so_far, wav) = match self.growing.entry(transmission.number) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let transmission = Transmission { frames: first..first, ..transmission.clone() };
                let wav =
                    create(&self.folder, &file_stem(&transmission, self.origin_time), transmission.mode.channels())
                        .with_context(|| format!("cannot write in {}", self.folder.display()))?;
                entry.insert((transmission, wav))
            }
        };
        if first > so_far.frames.end {
            wav.write_silence((first - so_far.frames.end) as u64)?;
        }
        (so_far.frames.end, so_far.peak) = (first + frames.len() as i64, transmission.peak);
        wav.write(frames)?;
        if is_crowded {
            wav.release();
        }
        Ok(None)
    }

    /// Completes every file. It fails if any could not be, and `abandon` then lists them all.
    pub fn finish(&mut self) -> Result<Vec<Recorded>> {
        let mut outcome = Ok(());
        for (_, wav) in self.growing.values_mut() {
            outcome = outcome.and(wav.flush());
            wav.release();
        }
        outcome.map(|()| self.abandon())
    }

    /// Gives the files that are still growing, as they are on disk.
    pub fn abandon(&mut self) -> Vec<Recorded> {
        std::mem::take(&mut self.growing).into_values().filter_map(recorded).collect()
    }
}

impl Drop for TransmissionFolder {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// A file that never had room for any sound is removed.
fn recorded((transmission, wav): (Transmission, GrowingWav)) -> Option<Recorded> {
    let (start, path) = (transmission.frames.start, wav.path().to_owned());
    let frames = start..start + wav.frames() as i64;
    drop(wav);
    if frames.is_empty() {
        let _ = fs::remove_file(path);
        return None;
    }
    Some(Recorded { transmission: Transmission { frames, ..transmission }, path })
}

/// Such as `2026-03-01_120000.250_145500000Hz_nfm`, or with no clock `00012.250s_145500000Hz_nfm`. Names sort by time.
fn file_stem(transmission: &Transmission, origin_time: Option<DateTime>) -> String {
    let seconds = transmission.frames.start as f64 / SOUND_RATE;
    let time = origin_time.and_then(|origin| origin.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok());
    let time = time.map_or(format!("{seconds:09.3}s"), |time| time.strftime("%Y-%m-%d_%H%M%S%.3f").to_string());
    format!("{time}_{:.0}Hz_{}", transmission.frequency, transmission.mode.label().to_lowercase())
}

fn scratch_file(folder: &Path) -> io::Result<NamedTempFile> {
    // Unlike the usual scratch file, it may be read by whoever may read the user's others.
    tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))
}

/// The file has its header before it has its name. A name that is taken gets a number.
fn create(folder: &Path, stem: &str, channels: usize) -> io::Result<GrowingWav> {
    let (mut file, mut path) = (scratch_file(folder)?, folder.join(format!("{stem}.wav")));
    file.as_file().write_all(&GrowingWav::empty(channels))?;
    for number in 2_u64.. {
        match file.persist_noclobber(&path) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
            Err(failure) => return Err(failure.error),
        }
        path = folder.join(format!("{stem}_{number}.wav"));
    }
    Ok(GrowingWav::new(&path, channels))
}
