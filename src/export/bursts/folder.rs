//! The recordings that one source has in a folder. No two of them overlap or touch.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::SaveRequest;
use super::recording::BurstFile;
use crate::dsp::units::significant;
use crate::formats::raw::format_name;
use crate::formats::sigmf::{DATA, META, with_ending};
use crate::source::Handle;

pub(super) struct Folder {
    pub path: PathBuf,
    /// The prefix of the recordings' names.
    stem: String,
    /// Identifies the source file and its version, so that only its own recordings are extended.
    description: String,
    /// The key is the number of the recording's first sample in the source.
    recordings: BTreeMap<u64, BurstFile>,
}

impl Folder {
    /// Finds the recordings that were saved from the same file before, so that they can be extended.
    pub fn open(handle: &Handle, path: &Path) -> Self {
        let file = handle.files.first();
        let stem = file.and_then(|file| file.file_stem()).map_or("burst".into(), |stem| stem.to_string_lossy());
        let description = file.and_then(|file| describe(handle, file));
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let candidates = entries.filter(|entry| {
            let name = entry.file_name();
            name.to_string_lossy().starts_with(&*stem) && name.to_string_lossy().ends_with(META)
        });
        let earlier = candidates.filter_map(|entry| BurstFile::open(handle, &entry.path(), description.as_ref()?));
        Self {
            path: path.to_owned(),
            recordings: earlier.map(|recording| (recording.samples.start, recording)).collect(),
            description: description.unwrap_or_else(|| format!("Bursts from {}", handle.name)),
            stem: stem.into_owned(),
        }
    }

    /// Saves `samples` and the bursts of `requests`, merging every recording that they touch into one. Returns how many
    /// bursts were new, and the samples that this recording holds.
    pub fn save(
        &mut self,
        handle: &Handle,
        samples: Range<u64>,
        requests: &[SaveRequest],
    ) -> Result<(usize, Range<u64>)> {
        let (kept, first) = (handle.extent(), &requests[0]);
        let samples = samples.start.max(kept.start)..samples.end.min(kept.end);
        ensure!(first.burst.samples.start < samples.end && !samples.is_empty(), "its samples were no longer kept");
        let before = self.recordings.range(..=samples.end).rev();
        let touching = before.take_while(|(_, old)| old.samples.end >= samples.start);
        let mut starts: Vec<_> = touching.filter(|(_, old)| old.rate == first.rate).map(|(&start, _)| start).collect();
        // The user may have moved or deleted one.
        for start in starts.extract_if(.., |start| !self.recordings[start].is_intact()).collect::<Vec<_>>() {
            self.recordings.remove(&start);
        }

        let earliest = starts.pop_if(|start| *start <= samples.start).and_then(|start| self.recordings.remove(&start));
        let mut recording = match earliest {
            Some(recording) => recording,
            None => {
                fs::create_dir_all(&self.path).with_context(|| format!("cannot make {}", self.path.display()))?;
                let end = starts.last().copied().unwrap_or(samples.end);
                BurstFile::create(handle, samples.start..end, first, self.free_name(handle, first), &self.description)?
            }
        };
        let mut complete = || {
            while let Some(start) = starts.pop() {
                recording.extend_to(handle, start)?;
                recording.absorb(&self.recordings[&start])?;
                self.recordings.remove(&start).map_or(Ok(()), BurstFile::delete)?;
            }
            recording.extend_to(handle, samples.end)?;
            recording.annotate(requests)
        };
        let outcome = complete().map(|new| (new, recording.samples.clone()));
        self.recordings.insert(recording.samples.start, recording);
        outcome
    }

    fn free_name(&self, handle: &Handle, SaveRequest { burst, .. }: &SaveRequest) -> PathBuf {
        let segment = handle.segments.at(burst.samples.start);
        let when = segment.time_of(burst.samples.start).map_or_else(
            || format!("{:.6}s", burst.samples.start as f64 / handle.info.during(&segment).playback_rate()),
            |time| time.strftime("%Y%m%d_%H%M%S%.6f").to_string(),
        );
        let name = format!("{}_{when}_at_{}", self.stem, significant(burst.core.middle(), 10));
        let (mut path, mut number) = (self.path.join(format!("{name}.{META}")), 1);
        while path.exists() || with_ending(&path, DATA).exists() {
            number += 1;
            path = self.path.join(format!("{name}-{number}.{META}"));
        }
        path
    }
}

fn describe(handle: &Handle, file: &Path) -> Option<String> {
    let (found, info) = (file.metadata().ok()?, &handle.info);
    let changed = jiff::Timestamp::try_from(found.modified().ok()?).ok()?;
    let tuning =
        info.rate.map(|rate| format!(" at {rate} S/s around {} Hz", handle.segments.at(0).center.unwrap_or(0.0)));
    Some(format!(
        "Bursts from {} ({} bytes, last changed {changed}), read as {}{}",
        file.file_name()?.display(),
        found.len(),
        format_name(&info.format),
        tuning.unwrap_or_default()
    ))
}
