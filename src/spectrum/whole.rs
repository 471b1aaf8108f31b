//! Analysing a whole source as fast as the device allows.

use anyhow::{Result, ensure};

use super::{Analyzer, Settings, Timing};
use crate::dsp::bursts::{Burst, Grouping};
use crate::dsp::level::LevelRange;
use crate::dsp::mask::Mask;
use crate::fft::Compute;
use crate::source::Source;
use crate::stream::{DeviceStream, Monitor, Signal};

/// More than this are noise, and would fill the memory.
const MOST_BURSTS: usize = 5_000_000;

/// Returns the finished analyser, and notes for the user. `progress` is told the samples so far.
/// A waterfall keeps the whole source: if the length is unknown, its rows grow as it fills.
/// Persistence covers `range` (dBFS), or else the usual levels. Fails if no samples come, or the rate changes.
pub fn analyse_to_end(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    range: Option<LevelRange>,
    progress: impl Fn(u64),
) -> Result<(Analyzer, Vec<String>)> {
    let mut stream = new_stream(compute, source, settings, u64::MAX)?;
    if let Some(range) = range {
        stream.consumer.cover(range)?;
    }
    let origin = (source.info.samples.is_none() || !source.kind.can_seek()).then(|| source.position());
    let notes = feed_with_notes(&mut stream, source, &mut GrowingRows { origin, progress })?;
    Ok((stream.consumer, notes))
}

/// Returns the bursts in order, and notes for the user. Fails as `analyse_to_end` does, or with too many bursts.
pub fn detect_to_end(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    mask: &Mask,
    grouping: Grouping,
    progress: impl Fn(u64),
) -> Result<(Vec<Burst>, Vec<String>)> {
    let mut stream = new_stream(compute, source, Settings { keep_powers: true, ..settings }, u64::MAX)?;
    stream.consumer.trigger.as_mut().map_or(Ok(()), |trigger| trigger.watch(mask, grouping))?;
    let mut bursts = Vec::new();
    let notes = feed_with_notes(&mut stream, source, &mut |analyzer: &mut Analyzer, samples| {
        progress(samples);
        bursts.extend(analyzer.trigger.iter_mut().flat_map(|trigger| trigger.bursts.take_ended()));
        ensure!(
            bursts.len() <= MOST_BURSTS,
            "there are more than the limit of {MOST_BURSTS} bursts. Set --above over the noise"
        );
        Ok(())
    })?;
    bursts.sort_by(Burst::order);
    Ok((bursts, notes))
}

/// Chooses the source's channel, and makes a stream whose blocks suit the device and hold at most `most_samples`.
pub(crate) fn new_stream(
    compute: &Compute,
    source: &mut Source,
    settings: Settings,
    most_samples: u64,
) -> Result<DeviceStream<Analyzer>> {
    source.choose_channel();
    let signal = Signal::of(&source.info);
    // A CPU does best on blocks that stay in its cache, and a GPU on few transfers.
    let block_bytes = if compute.target.is_cpu { 4 << 20 } else { 32 << 20 };
    let length = source.info.samples.filter(|_| source.kind.can_seek()).unwrap_or(u64::MAX);
    let block = length.min(most_samples).min((block_bytes / signal.format.stride_bytes()).max(1) as u64);
    Ok(Analyzer::stream(compute, signal, settings, block as usize, source.position() as i64)?)
}

/// Like [`DeviceStream::feed_to_end`], but returns notes for the user.
pub(crate) fn feed_with_notes(
    stream: &mut DeviceStream<Analyzer>,
    source: &mut Source,
    monitor: &mut impl Monitor<Analyzer>,
) -> Result<Vec<String>> {
    let dropped = stream.feed_to_end(source, monitor)?;
    Ok([source.take_warnings(), sample_notes(stream, source)?, stream.loss_note(dropped).into_iter().collect()]
        .concat())
}

/// Lengthens the waterfall's rows whenever it is full, so that it keeps the whole source.
struct GrowingRows<F> {
    /// The first sample, or `None` if the length was known and the rows already fit it.
    origin: Option<u64>,
    progress: F,
}

impl<F: Fn(u64)> Monitor<Analyzer> for GrowingRows<F> {
    fn make_room(&mut self, analyzer: &mut Analyzer, next: u64) -> Result<u64> {
        let mut settings = *analyzer.settings();
        while let (Some(picture), Some(origin)) = (&mut settings.picture, self.origin) {
            let Timing { frames_per_row, slots } = picture.timing;
            let end = origin + frames_per_row * (slots as u64 - 2) * settings.framing.hop() as u64;
            if next < end {
                return Ok(end - next);
            }
            picture.timing.frames_per_row *= 2;
            analyzer.adjust(settings)?;
        }
        Ok(u64::MAX)
    }

    fn after_block(&mut self, _: &mut Analyzer, samples: u64) -> Result<()> {
        (self.progress)(samples);
        Ok(())
    }
}

/// What the user should know about the samples that a stream was given.
pub fn sample_notes(stream: &DeviceStream<Analyzer>, source: &Source) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let (samples, size) = (source.position() - source.first(), stream.consumer.bins().fft_size);
    if source.has_ended() && samples < size as u64 && !stream.consumer.takes_whole_frames_only {
        notes.push(match samples {
            0 => "no samples arrived".into(),
            _ => {
                format!("the input has only {samples} samples, so it was windowed at that length and padded to {size}")
            }
        });
    }
    notes.extend(stream.bad_sample_note()?);
    Ok(notes)
}
