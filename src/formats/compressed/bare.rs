//! The packets of MP3, MP2, MP1 and AAC files that have no container.

use anyhow::{Context, Result, ensure};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration, Timestamp};

use super::excerpt::FileExcerpt;
use super::frame::{self, CodecFrame, FrameFormat};
use super::runs::Index;
use super::stream::{Length, Packets, Timed};
use super::{CONVERT, FileSurvey, codecs};

pub(super) struct Bare {
    file: FileExcerpt,
    index: Index,
    /// The next frame: its run, and the bytes and samples before it in that run.
    next: (usize, u64, i64),
}

impl Bare {
    pub fn new(file: FileExcerpt, index: Index) -> Result<(Self, AudioCodecParameters, FileSurvey)> {
        let FrameFormat { codec, rate, channels, samples } = index.format;
        ensure!(samples <= 1152, "it is AAC with several blocks in a frame, which Wavefall does not read. {CONVERT}");
        let mut parameters = AudioCodecParameters::new();
        parameters.for_codec(codec).with_sample_rate(rate);
        parameters.channels = (channels > 0).then_some(Channels::Discrete(channels as u16));
        let (mut bare, mut decoder) = (Self { file, index, next: (0, 0, 0) }, codecs::decoder(&parameters)?);
        // Frames that the decoder cannot use at all must not pass for a silent recording.
        loop {
            let timed = bare.next()?.with_context(|| format!("it holds no samples that can be decoded. {CONVERT}"))?;
            if codecs::guarded(|| decoder.decode(&timed.packet)).is_ok() {
                break;
            }
        }
        bare.next = (0, 0, 0);
        Ok((bare, parameters, codecs::survey(codec, rate, channels, None)))
    }
}

impl Packets for Bare {
    fn next(&mut self) -> Result<Option<Timed>> {
        let (number, bytes_before, samples_before) = self.next;
        let Some(run) = self.index.runs.get(number) else { return Ok(None) };
        let offset = run.bytes.start + bytes_before;
        // These fail only if the file has changed since it was scanned.
        let Some(frame) = CodecFrame::parse(self.file.at(offset, frame::HEADER_BYTES)?) else { return Ok(None) };
        let Some(data) = self.file.at(offset, frame.bytes as usize)?.get(frame.prefix_bytes..) else { return Ok(None) };

        let samples = self.index.format.samples as i64;
        let first = run.start + samples_before;
        let [start, end] = [first, first + samples].map(|sample| sample.clamp(run.kept.start, run.kept.end));
        let (length, trimmed) = (end - start, (start - first).clamp(0, samples));
        let mut packet = Packet::new(0, Timestamp::new(first), Duration::new(length as u64), data);
        packet.trim_start = Duration::new(trimmed as u64);
        packet.trim_end = Duration::new((samples - trimmed - length) as u64);
        self.next = match offset + frame.bytes < run.bytes.end {
            true => (number, bytes_before + frame.bytes, samples_before + samples),
            false => (number + 1, 0, 0),
        };
        Ok(Some(Timed { packet, start, length: length as u64, needs_reset: run.needs_reset && bytes_before == 0 }))
    }

    fn seek(&mut self, sample: i64) -> Result<()> {
        let after = self.index.runs.partition_point(|run| run.start.clamp(run.kept.start, run.kept.end) < sample);
        self.next = (after.saturating_sub(1), 0, 0);
        Ok(())
    }

    fn length(&mut self) -> Result<Length> {
        Ok(Length { samples: self.index.samples, is_cut: false, may_be_padded: false })
    }
}
