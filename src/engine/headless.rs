//! Analysing a whole source as fast as the device allows.

use anyhow::{Result, ensure};

use super::{sample_notes, signal_of};
use crate::analyzer::{Settings, StreamAnalyzer, Timing};
use crate::dsp::level::LevelRange;
use crate::fft::{Compute, Shape};
use crate::source::Source;

/// Returns the finished stream, and notes for the user. `progress` is told the samples so far.
/// A waterfall keeps the whole source: if the length is unknown, its rows grow as it fills.
/// Persistence covers `range` (dBFS), or else the usual levels.
pub fn analyse_to_end(
    compute: &Compute,
    source: &mut Source,
    mut settings: Settings,
    range: Option<LevelRange>,
    progress: impl Fn(u64),
) -> Result<(StreamAnalyzer, Vec<String>)> {
    let signal = signal_of(source);
    // A CPU does best on blocks that stay in its cache, and a GPU on few transfers.
    let block_bytes = if compute.target.shape == Shape::Lanes { 4 << 20 } else { 32 << 20 };
    let block = source.info.samples.unwrap_or(u64::MAX).min((block_bytes / signal.format.stride_bytes()).max(1) as u64);
    let mut stream = StreamAnalyzer::new(compute, signal, settings, block as usize, source.position() as i64)?;
    if let Some(range) = range {
        stream.analyzer.cover(range)?;
    }

    while !source.has_ended() {
        let mut room = block;
        if let Some(picture) = settings.picture.as_mut().filter(|_| source.info.samples.is_none()) {
            let Timing { frames_per_row, slots } = picture.timing;
            let capacity = frames_per_row * (slots as u64 - 2) * settings.framing.hop() as u64;
            if stream.samples() >= capacity {
                picture.timing.frames_per_row *= 2;
                stream.analyzer.adjust(settings)?;
                continue;
            }
            room = room.min(capacity - stream.samples());
        }
        stream.feed(|block| source.read(&mut block[..room as usize * signal.format.stride_bytes()], None))?;
        progress(stream.samples());
    }
    ensure!(stream.samples() > 0, "{} gave no samples. Check the program that writes it, and --start", source.name);
    stream.finish()?;
    let notes = [source.take_warnings(), sample_notes(&stream, source)?].concat();
    Ok((stream, notes))
}
