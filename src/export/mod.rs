//! Parts of a source as new files. Each appears whole or not at all.

mod baseband;
pub mod bursts;

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use self::baseband::Baseband;
pub use self::baseband::{Clip, Detail};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::formats::npy::stage_values;
use crate::formats::output::{Output, Staged};
use crate::formats::sigmf::{Annotation, Capture, DATA, Document, META, with_ending};
use crate::settings::Controls;
use crate::source::{Handle, Source};
use crate::spectrum::{Picture, Settings, Timing, analyse_to_end};
use crate::threads::JobProgress;

const BLOCK_BYTES: usize = 1 << 20;
/// A spectrogram keeps each frame up to twice this many, and then folds them.
const SPECTROGRAM_ROWS: usize = 2048;

/// The samples' file and the metadata's.
fn sigmf_outputs(path: &Path, source: &Handle) -> Result<[Output; 2]> {
    Ok([
        Output::new(&with_ending(path, DATA), &source.inputs())?,
        Output::new(&with_ending(path, META), &source.inputs())?,
    ])
}

fn require_all_read(source: &Source) -> Result<()> {
    ensure!(!source.is_cut_short(), "{} got shorter while it was open", source.name);
    Ok(())
}

/// Writes the clip shifted to 0 Hz, filtered and decimated, as cf32 with the same levels.
pub fn export_band(clip: Clip, label: &str, path: &Path, job: &JobProgress) -> Result<()> {
    let [data, meta] = sigmf_outputs(path, &clip.handle)?;
    let baseband = Baseband::new(clip)?;
    let (Clip { handle, samples, band, .. }, info) = (baseband.clip(), &baseband.info);
    let rate = info.rate.map(|rate| rate / baseband.factor() as f64);
    let mut document = Document::new(&SampleFormat::complex(Encoding::F32), rate);
    document.set_global("core:description", format!("Samples {} to {} of {}", samples.start, samples.end, handle.name));
    let time = handle.chapters.at(samples.start).time_of(samples.start).filter(|_| info.is_utc);
    document.add_capture(&Capture { center: rate.map(|_| band.middle()), time, ..Capture::default() });
    document.annotate([Annotation { samples: 0..baseband.count(), band: rate.map(|_| *band), label: label.into() }])?;
    let data = data.stage(|file| {
        baseband.run(job, |samples| {
            let values = samples.iter().flat_map(|sample| [sample.re, sample.im]);
            Ok(file.write_all(&values.flat_map(f32::to_le_bytes).collect::<Vec<_>>())?)
        })
    })?;
    [data, document.stage(&meta)?].into_iter().try_for_each(Staged::commit)
}

/// Which of a source's samples a file holds. Gaps are closed up.
#[derive(Clone, Default)]
struct Contents {
    /// Each has the number of its first sample in the source.
    pub captures: Vec<Capture>,
    pub count: u64,
}

impl Contents {
    /// From the first sample to the end of the last.
    pub fn in_source(&self) -> Range<u64> {
        let first = self.captures.first().and_then(|first| first.stream_index).unwrap_or(0);
        let end = self.captures.last().and_then(|last| Some(last.stream_index? + self.count.checked_sub(last.start)?));
        first..end.unwrap_or(first)
    }

    /// `note` with the source's sample numbers turned into the file's.
    pub fn placed(&self, note: Annotation) -> Annotation {
        let place = |sample: u64| {
            let next = self.captures.partition_point(|capture| capture.stream_index <= Some(sample));
            let end = self.captures.get(next).map_or(self.count, |next| next.start);
            let within = |capture: &Capture| capture.start + sample - capture.stream_index.unwrap_or(0);
            self.captures[..next].last().map_or(0, within).min(end)
        };
        Annotation { samples: place(note.samples.start)..place(note.samples.end), ..note }
    }

    /// Adds `count` samples. They need no capture of their own if they only carry the last one on.
    fn add(&mut self, capture: Capture, count: u64, is_seam: bool) {
        let carries_on = self.captures.last().is_some_and(|last| last.center == capture.center)
            && capture.stream_index == Some(self.in_source().end);
        if count > 0 && (is_seam || !carries_on) {
            self.captures.push(Capture { start: self.count, ..capture });
        }
        self.count += count;
    }

    pub fn append(&mut self, next: &Self) {
        let ends = next.captures.iter().skip(1).map(|capture| capture.start).chain([next.count]);
        for (capture, end) in next.captures.iter().zip(ends) {
            self.add(*capture, end.saturating_sub(capture.start), capture.start > 0);
        }
    }
}

/// Writes the rest of `source` as it is stored, and adds that to `contents`. A type that SigMF lacks becomes floats.
fn copy_samples(source: &mut Source, file: &mut dyn Write, contents: &mut Contents, job: &JobProgress) -> Result<()> {
    let stored = source.info.format;
    let mut block = vec![0; BLOCK_BYTES.max(stored.stride_bytes())];
    while !source.has_ended() {
        source.cross();
        let (start, count) = (source.position(), source.read_stored(&mut block, None)?);
        file.write_all(&Document::stored(&stored, &block[..count * stored.stride_bytes()]))?;
        let time = source.chapter().time_of(start).filter(|_| source.info.is_utc);
        let capture = Capture { center: source.info.center, time, stream_index: Some(start), ..Capture::default() };
        contents.add(capture, count as u64, source.chapter().start == start);
        job.reach(source.position() - source.first(), source.info.samples.unwrap_or(0))?;
    }
    require_all_read(source)
}

/// Writes `samples` as they are stored, with `note` on them, which must be true of them as stored.
pub fn export_samples(
    handle: &Handle,
    samples: Range<u64>,
    note: Annotation,
    path: &Path,
    job: &JobProgress,
) -> Result<()> {
    let [data, meta] = sigmf_outputs(path, handle)?;
    let mut source = handle.excerpt(samples)?;
    let (mut document, mut contents) = (Document::new(&source.info.format, source.info.rate), Contents::default());
    let data = data.stage(|file| copy_samples(&mut source, file, &mut contents, job))?;
    contents.captures.iter().for_each(|capture| document.add_capture(capture));
    document.annotate([contents.placed(note)])?;
    [data, document.stage(&meta)?].into_iter().try_for_each(Staged::commit)
}

/// Where a spectrogram's axes go.
pub fn axes_path(array: &Path) -> PathBuf {
    array.with_added_extension("json")
}

/// Analyses the clip afresh, and writes its levels with time down the rows, and their axes beside them.
pub fn export_spectrogram(
    compute: &Compute,
    clip: &Clip,
    controls: &Controls,
    path: &Path,
    job: &JobProgress,
) -> Result<()> {
    let [array, axes] =
        [Output::new(path, &clip.handle.inputs())?, Output::new(&axes_path(path), &clip.handle.inputs())?];
    let mut source = clip.handle.excerpt(clip.samples.clone())?;
    ensure!(!source.handle.has_mixed_centers(), "the view crosses a retune. Zoom in on one side of it");
    source.info.format = clip.format;
    let (length, usual) = (source.info.samples.unwrap_or(0), controls.settings(&source.info));
    let timing = Timing::fitting(controls.framing.frames_in(length), SPECTROGRAM_ROWS);
    let picture = usual.picture.map(|picture| Picture { timing, ..picture });
    let settings = Settings { picture, all_channels: false, ..usual };
    let stopper = source.stopper();
    let watch = |done| _ = job.reach(done, length).inspect_err(|_| stopper.stop());
    let (stream, _) = analyse_to_end(compute, &mut source, settings, None, watch)?;
    job.reach(length, length)?;
    require_all_read(&source)?;

    let (spectrogram, levels, bandwidth) =
        (stream.analyzer.read_spectrogram()?, controls.levels, stream.analyzer.noise_bandwidth());
    let (all, timeline, chapter) = (&spectrogram.frequencies, spectrogram.timeline, source.chapter());
    let shown = all.partition_point(|&at| at < clip.band.low)..all.partition_point(|&at| at <= clip.band.high);
    let frequencies = &all[shown.clone()];
    let gains: Vec<_> = frequencies.iter().map(|&frequency| levels.weighting.gain(frequency)).collect();
    let cells = spectrogram.powers.chunks(all.len()).flat_map(|row| row[shown.clone()].iter().zip(&gains));
    let values = cells.map(|(&power, gain)| levels.level(f64::from(power) * gain, bandwidth) as f32);
    let array = stage_values(&array, [frequencies.len(), timeline.rows() as usize], values)?;
    let times: Vec<_> = (timeline.oldest_row..timeline.end_row)
        .map(|row| chapter.seconds_to(timeline.sample_at(row as f64 + 0.5)))
        .collect();
    let [time, frequency] = if source.info.rate.is_some() {
        ["time_s", "frequency_hz"]
    } else {
        ["time_samples", "frequency_cycles_per_sample"]
    };
    let described = json!({"unit": levels.label(), time: times, frequency: frequencies});
    [array, axes.stage(|file| Ok(writeln!(file, "{described}")?))?].into_iter().try_for_each(Staged::commit)
}
