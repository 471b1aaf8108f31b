//! Decodes one stream from any sample on, with silence where packets are missing or damaged.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::packet::Packet;

use super::bare::Bare;
use super::codecs::{self, guarded};
use super::container::Container;
use super::excerpt::FileExcerpt;
use super::matroska::Matroska;
use super::ogg::Ogg;
use super::reader::Reader;
use super::runs::Index;
use super::{ContainerKind, FileSurvey, MOST_SAMPLES, tags};

/// A lossy packet depends on those before it, so decoding starts this many samples early.
const PRE_ROLL: i64 = 32_768;
/// No encoder pads a stream by more samples.
const MOST_PADDING: u64 = 8192;
/// Decoding this far ahead is no slower than seeking.
const NEAR: i64 = 4 * PRE_ROLL;

/// The fewest samples between two marks, which are the places from which a count of packets can resume.
pub(super) const MARK_SAMPLES: i64 = 1 << 16;
/// A timestamp that jumps further than this counts as damaged.
pub(super) const MOST_GAP_SECONDS: i64 = 3600;
/// An Opus packet's length is a multiple of this, so a smaller difference is a timestamp's rounding.
const OPUS_STEP: u64 = 120;

/// A packet and its place in the stream.
pub(super) struct Timed {
    pub packet: Packet,
    /// The number of its first sample. An encoder's priming comes before 0.
    pub start: i64,
    pub length: u64,
    /// Whether the decoder must be reset, as this packet does not continue the one before.
    pub needs_reset: bool,
}

impl Timed {
    pub fn end(&self) -> i64 {
        self.start + self.length as i64
    }
}

pub(super) struct Length {
    pub samples: u64,
    pub is_cut: bool,
    /// Whether the last packet may have been counted as full although it is not.
    pub may_be_padded: bool,
}

pub(super) trait Packets: Send {
    fn next(&mut self) -> Result<Option<Timed>>;

    /// Goes to a packet that starts at or before `sample`, the nearer the better.
    fn seek(&mut self, sample: i64) -> Result<()>;

    /// Measures the stream. It must be called at the start, and may use up the packets.
    fn length(&mut self) -> Result<Length>;
}

pub(super) struct Stream {
    packets: Box<dyn Packets>,
    pub parameters: AudioCodecParameters,
    codec: Box<dyn AudioDecoder>,
    /// The stream's format. [`Self::measure`] adds its length.
    pub survey: FileSurvey,
    /// The last packet, and the number of its first sample.
    decoded: Vec<f32>,
    decoded_start: i64,
    /// There are no packets from this sample up to `decoded_start`.
    gap_start: i64,
    /// Whether nothing but silence has been decoded since the start or the last seek.
    has_jumped: bool,
    has_decoded: bool,
    /// Whether some packet was missing or could not be decoded, and was read as silence.
    pub was_damaged: bool,
}

impl Stream {
    /// Opens the stream that lies in `bytes` of a file.
    pub fn open(path: &Path, bytes: Range<u64>) -> Result<Self> {
        let mut file = FileExcerpt::open(path, bytes)?;
        let start = tags::skip_leading(&mut file)?;
        file.narrow(start..file.len());
        let kind = ContainerKind::of(file.at(0, 12)?);
        if matches!(kind, Some(ContainerKind::Flac) | None) {
            tags::trim_trailing(&mut file)?;
        }
        let index = if kind.is_none() { Index::scan(&mut file)? } else { None };
        let (packets, parameters, survey): (Box<dyn Packets>, _, _) = if let Some(index) = index {
            let (bare, parameters, survey) = Bare::new(file, index)?;
            (Box::new(bare), parameters, survey)
        } else {
            let reader = Reader::open(file.clone(), kind)?;
            let (parameters, survey) = (reader.parameters.clone(), reader.survey);
            match kind {
                Some(ContainerKind::Matroska) => (Box::new(Matroska::new(reader)?), parameters, survey),
                Some(ContainerKind::Ogg) => (Box::new(Ogg::new(file, &reader)?), parameters, survey),
                _ => (Box::new(Container::new(reader, kind)?), parameters, survey),
            }
        };
        Ok(Self {
            packets,
            codec: codecs::decoder(&parameters)?,
            parameters,
            survey,
            decoded: Vec::new(),
            decoded_start: 0,
            gap_start: 0,
            has_jumped: true,
            has_decoded: false,
            was_damaged: false,
        })
    }

    /// The survey with the stream's length.
    pub fn measure(mut self) -> Result<FileSurvey> {
        let Length { mut samples, is_cut, may_be_padded } = self.packets.length()?;
        if may_be_padded {
            let tail_start = samples.saturating_sub(MOST_PADDING);
            let mut tail = vec![0.0; (samples - tail_start) as usize * self.survey.channels];
            if let count @ 1.. = self.read(tail_start, &mut tail)? {
                samples = tail_start + (count / self.survey.channels) as u64;
            }
        }
        Ok(FileSurvey { samples: samples.min(MOST_SAMPLES), is_cut, ..self.survey })
    }

    /// Fills `buffer`, which holds whole samples, from sample `position` on. Returns the number of values.
    pub fn read(&mut self, position: u64, buffer: &mut [f32]) -> Result<usize> {
        let (mut position, channels) = (position as i64, self.survey.channels);
        if position < self.gap_start || position > self.decoded_end() + NEAR {
            self.packets.seek(position - PRE_ROLL)?;
            self.codec.reset();
            self.decoded.clear();
            (self.decoded_start, self.gap_start, self.has_jumped) = (position, position, true);
        }
        let mut filled = 0;
        while filled < buffer.len() {
            if position >= self.decoded_end() {
                let Some(timed) = self.packets.next()? else { break };
                // A seek may land far too early.
                if !self.has_jumped || timed.end() > position - PRE_ROLL {
                    self.decode(&timed, position)?;
                }
                continue;
            }
            let rest = &mut buffer[filled..];
            let count = if position >= self.decoded_start {
                let values = &self.decoded[(position - self.decoded_start) as usize * channels..];
                let count = values.len().min(rest.len());
                rest[..count].copy_from_slice(&values[..count]);
                count
            } else {
                let count = (self.decoded_start - position).min((rest.len() / channels) as i64) as usize * channels;
                rest[..count].fill(0.0);
                self.was_damaged = true;
                count
            };
            filled += count;
            position += (count / channels) as i64;
        }
        if filled < buffer.len() {
            // Packets may have been passed over, so an earlier sample needs a seek.
            self.gap_start = self.gap_start.max(position);
        }
        Ok(filled)
    }

    /// Decodes the next packet on the way to sample `wanted`.
    fn decode(&mut self, timed: &Timed, wanted: i64) -> Result<()> {
        let expected = self.decoded_end();
        if timed.needs_reset {
            self.codec.reset();
        }
        let is_blank = match (self.survey.codec, timed.packet.data.first()) {
            // For a packet that starts with the mark for its end, the AAC decoder would repeat the one before.
            ("aac", first) => first.is_none_or(|byte| byte >> 5 == 7),
            // Zeroed bytes pass for 10 ms of Opus.
            ("opus", Some(0)) => timed.length > 5 * OPUS_STEP || timed.packet.data.starts_with(&[0; 8]),
            _ => false,
        };
        match guarded(|| self.codec.decode(&timed.packet)) {
            Ok(audio) if audio.num_planes() == self.survey.channels && !is_blank => {
                audio.copy_to_vec_interleaved(&mut self.decoded);
                self.has_decoded = true;
                // A damaged Opus packet may claim any length, which must not move the sound after it.
                if self.survey.codec == "opus" && timed.length.abs_diff(audio.frames() as u64) >= OPUS_STEP {
                    self.decoded.resize(timed.length.min(PRE_ROLL as u64) as usize * self.survey.channels, 0.0);
                }
            }
            _ => {
                self.decoded = vec![0.0; timed.length.min(PRE_ROLL as u64) as usize * self.survey.channels];
                // The pre-roll after a seek is expected to fail.
                self.was_damaged |= timed.end() > wanted;
                if !self.has_decoded {
                    // Decoders keep the layout of the first packet that they see, even if it is damaged.
                    self.codec = codecs::decoder(&self.parameters)?;
                }
            }
        }
        // Timestamps may be coarser than samples, so they count only where the stream has jumped.
        let has_skipped = timed.start > expected + 1 + timed.length as i64 / 2;
        self.decoded_start = if self.has_jumped || has_skipped || timed.needs_reset { timed.start } else { expected };
        self.gap_start = if self.has_jumped { wanted } else { expected }.min(self.decoded_start);
        self.has_jumped &= self.decoded.iter().all(|&value| value == 0.0);
        Ok(())
    }

    fn decoded_end(&self) -> i64 {
        self.decoded_start + (self.decoded.len() / self.survey.channels) as i64
    }
}
