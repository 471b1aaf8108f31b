//! Analysing a whole source as fast as the device allows.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{Settings, StreamAnalyzer, Timing};
use crate::dsp::bursts::{Burst, Grouping};
use crate::dsp::level::LevelRange;
use crate::dsp::mask::Mask;
use crate::fft::Compute;
use crate::source::{Seam, Source};
use crate::stream::Signal;

/// How soon a silent stream notices that it has been told to stop.
const PATIENCE: Duration = Duration::from_millis(100);
/// More are noise, and would fill the memory.
const MOST_BURSTS: usize = 5_000_000;

/// Returns the finished stream, and notes for the user. `progress` is told the samples so far.
/// A waterfall keeps the whole source: if the length is unknown, its rows grow as it fills.
/// Persistence covers `range` (dBFS), or else the usual levels.
pub fn analyse_to_end(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    range: Option<LevelRange>,
    progress: impl Fn(u64),
) -> Result<(StreamAnalyzer, Vec<String>)> {
    let mut stream = new_stream(compute, source, settings, u64::MAX)?;
    if let Some(range) = range {
        stream.analyzer.cover(range)?;
    }
    let notes = feed_to_end(&mut stream, source, &mut |stream: &mut StreamAnalyzer| {
        progress(stream.samples());
        Ok(())
    })?;
    Ok((stream, notes))
}

/// Returns the bursts in order, and notes for the user.
pub fn detect_to_end(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    mask: &Mask,
    grouping: Grouping,
    progress: impl Fn(u64),
) -> Result<(Vec<Burst>, Vec<String>)> {
    let mut stream = new_stream(compute, source, Settings { keep_powers: true, ..settings }, u64::MAX)?;
    stream.analyzer.trigger.as_mut().map_or(Ok(()), |trigger| trigger.watch(mask, grouping))?;
    let mut bursts = Vec::new();
    let notes = feed_to_end(&mut stream, source, &mut |stream: &mut StreamAnalyzer| {
        progress(stream.samples());
        bursts.extend(stream.analyzer.trigger.iter_mut().flat_map(|trigger| trigger.bursts.take_ended()));
        ensure!(
            bursts.len() <= MOST_BURSTS,
            "there are more than the limit of {MOST_BURSTS} bursts. Set --above over the noise"
        );
        Ok(())
    })?;
    bursts.sort_by(Burst::order);
    Ok((bursts, notes))
}

/// Its blocks hold at most `most_samples`.
pub(crate) fn new_stream(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    most_samples: u64,
) -> Result<StreamAnalyzer> {
    source.choose_channel();
    let signal = Signal::of(&source.info);
    // A CPU does best on blocks that stay in its cache, and a GPU on few transfers.
    let block_bytes = if compute.target.is_cpu { 4 << 20 } else { 32 << 20 };
    let block = source
        .info
        .samples
        .filter(|_| source.kind.can_seek())
        .unwrap_or(u64::MAX)
        .min(most_samples)
        .min((block_bytes / signal.format.stride_bytes()).max(1) as u64);
    Ok(StreamAnalyzer::new(compute, signal, settings, block as usize, source.position() as i64)?)
}

/// Follows a stream as it is fed. A closure is one that has only `after_block`.
pub(crate) trait Observer {
    /// Is given each block before the device is. `first` is the number of its first sample.
    fn take_samples(&mut self, _first: u64, _bytes: &[u8]) {}

    /// Is also called once the stream is finished.
    fn after_block(&mut self, stream: &mut StreamAnalyzer) -> Result<()>;

    /// Is called at each gap or retune, and at the end.
    fn end_stretch(&mut self, _stream: &mut StreamAnalyzer) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(&mut StreamAnalyzer) -> Result<()>> Observer for F {
    fn after_block(&mut self, stream: &mut StreamAnalyzer) -> Result<()> {
        self(stream)
    }
}

/// Returns notes for the user.
pub(crate) fn feed_to_end(
    stream: &mut StreamAnalyzer,
    source: &mut Source,
    observer: &mut impl Observer,
) -> Result<Vec<String>> {
    let (stride, origin, mut dropped) = (source.info.delivered_format().stride_bytes(), source.position(), 0);
    while !source.has_ended() {
        let crossing = source.cross().filter(|crossing| crossing.seam != Seam::Smooth);
        let room = if source.info.samples.is_none() || !source.kind.can_seek() {
            make_room(stream, source.position() - origin)?
        } else {
            u64::MAX
        };
        if let Some(crossing) = crossing {
            dropped += crossing.dropped;
            observer.end_stretch(stream)?;
            stream.resume_at(source.position())?;
            if crossing.seam == Seam::Retune {
                stream.analyzer.retune(Signal::of(&source.info).center)?;
            }
        }
        stream.feed(|block| {
            let bytes = room.min((block.len() / stride) as u64) as usize * stride;
            let (first, count) = (source.position(), source.read(&mut block[..bytes], Some(PATIENCE))?);
            observer.take_samples(first, &block[..count * stride]);
            anyhow::Ok(count)
        })?;
        observer.after_block(stream)?;
    }
    if stream.samples() == 0 {
        match source.handle.remote.as_ref().and_then(|remote| remote.status().fault) {
            Some(fault) => bail!("no samples came from {fault}"),
            None => bail!("{} gave no samples. Check what sends them, and --start", source.name),
        }
    }
    observer.end_stretch(stream)?;
    stream.finish()?;
    observer.after_block(stream)?;
    let share = 100.0 * dropped as f64 / (dropped + stream.samples()) as f64;
    let why = "they were lost on the way, or came faster than they could be analysed";
    let loss = (dropped > 0).then(|| format!("{dropped} samples ({share:.1}%) were dropped: {why}"));
    Ok([source.take_warnings(), sample_notes(stream, source)?, loss.into_iter().collect()].concat())
}

/// Lengthens the waterfall's rows until it holds more than `samples`, and says how many more.
fn make_room(stream: &mut StreamAnalyzer, samples: u64) -> Result<u64> {
    let mut settings = *stream.analyzer.settings();
    while let Some(picture) = &mut settings.picture {
        let Timing { frames_per_row, slots } = picture.timing;
        let capacity = frames_per_row * (slots as u64 - 2) * settings.framing.hop() as u64;
        if samples < capacity {
            return Ok(capacity - samples);
        }
        picture.timing.frames_per_row *= 2;
        stream.analyzer.adjust(settings)?;
    }
    Ok(u64::MAX)
}

/// What the user should know about the samples that a stream was given.
pub fn sample_notes(stream: &StreamAnalyzer, source: &Source) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let (samples, size) = (source.position() - source.first(), stream.analyzer.bins().fft_size);
    if source.has_ended() && samples < size as u64 && stream.covers_the_rest {
        notes.push(match samples {
            0 => "no samples arrived".into(),
            _ => {
                format!("the input has only {samples} samples, so it was windowed at that length and padded to {size}")
            }
        });
    }
    match stream.bad_samples()? {
        0 => {}
        1 => notes.push("1 sample was NaN, infinite or beyond 1e9, and counted as zero".into()),
        count => {
            notes.push(format!("{count} samples were NaN, infinite or beyond 1e9, and counted as zero. Check --format"))
        }
    }
    Ok(notes)
}
