//! The packets of a Matroska or WebM file. Its timestamps are mostly whole milliseconds, so samples are counted.

use std::collections::HashMap;

use anyhow::Result;
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::packet::Packet;

use super::codecs::{self, guarded};
use super::excerpt::big_endian;
use super::frame::Frame;
use super::reader::Reader;
use super::stream::{Length, Packets, Timed};

/// The least samples between two marks.
const MARK_SAMPLES: i64 = 1 << 16;
/// A timestamp that leaps further is not believed.
const MOST_GAP_SECONDS: i64 = 3600;

/// How far the count has got.
#[derive(Clone, Copy, Default)]
struct Count {
    /// The first sample of the next packet.
    position: i64,
    /// The timestamp of the last packet, and the samples that it gives by itself.
    last: Option<(i64, u64)>,
    /// What to take from a timestamp, in samples, for its position. It is set by the first packet with sound.
    origin: Option<i64>,
}

pub(super) struct Matroska {
    reader: Reader,
    count: Count,
    /// Where counting can resume: the count just after a packet that is the first with its timestamp.
    marks: Vec<Count>,
    /// Packets of one shape have one length, so only the first of each is decoded to learn it.
    lengths: HashMap<u64, u64>,
    codec: Box<dyn AudioDecoder>,
}

impl Matroska {
    pub fn new(reader: Reader) -> Result<Self> {
        let codec = codecs::decoder(&reader.parameters)?;
        Ok(Self { reader, count: Count::default(), marks: Vec::new(), lengths: HashMap::new(), codec })
    }

    /// The part of a packet that settles its length, or `None` if only decoding tells.
    fn shape(&self, data: &[u8]) -> Option<u64> {
        match self.reader.survey.codec {
            "aac" => Some(0),
            "mp1" | "mp2" | "mp3" => Frame::parse(data).map(|frame| frame.format.samples),
            // The mode, which chooses the size of the block, is within these bits.
            "vorbis" => data.first().map(|&byte| u64::from(byte & 0x7f)),
            // A flag marks the frames that are shorter than usual.
            "alac" => (data.get(2)? & 0x10 == 0).then_some(0),
            "flac" => {
                // Codes 6 and 7 say that the size is in one or two bytes after the frame's number.
                let (code, number_end) = (data.get(2)? >> 4, 4 + data.get(4)?.leading_ones().max(1) as usize);
                let size_bytes = if matches!(code, 6 | 7) { usize::from(code) - 5 } else { 0 };
                Some(big_endian(data.get(number_end..number_end + size_bytes)?) << 4 | u64::from(code))
            }
            _ => Some(data.len() as u64),
        }
    }

    /// The samples that a packet gives after one like itself, or `None` if it is damaged.
    fn own_length(&mut self, packet: &Packet) -> Option<u64> {
        let shape = self.shape(&packet.data);
        if let Some(&length) = shape.and_then(|shape| self.lengths.get(&shape)) {
            return Some(length);
        }
        let mut decode = || guarded(|| self.codec.decode(packet)).ok().map(|audio| audio.frames() as u64);
        let length = decode().and_then(|_| decode())?;
        self.lengths.extend(shape.map(|shape| (shape, length)));
        Some(length)
    }

    /// Goes to just after the marked packet, and says whether it was found.
    fn resume(&mut self, mark: Count) -> Result<bool> {
        let Some((ticks, _)) = mark.last else { return Ok(false) };
        // Symphonia's reader would give the packets that it has queued even after a seek.
        self.reader.rewind()?;
        self.reader.seek(ticks.saturating_sub(1))?;
        self.count = mark;
        while let Some(packet) = self.reader.next()? {
            if packet.pts.get() >= ticks {
                return Ok(packet.pts.get() == ticks);
            }
        }
        Ok(false)
    }
}

impl Packets for Matroska {
    fn next(&mut self) -> Result<Option<Timed>> {
        let Some(packet) = self.reader.next()? else { return Ok(None) };
        let Count { mut position, last, mut origin } = self.count;
        let last_own = last.map(|(_, own)| own);
        let own = self.own_length(&packet).or(last_own).unwrap_or(0);
        // Vorbis gives the samples between the middles of two blocks.
        let length =
            if self.reader.survey.codec == "vorbis" { last_own.map_or(0, |last| (last + own) / 2) } else { own };
        let (ticks, tick) = (packet.pts.get(), self.reader.tick().ceil().min(1e9) as i64);
        let stated = self.reader.in_samples(ticks);
        match origin {
            Some(origin) => {
                // Packets are missing here, unless it is the timestamp that is damaged.
                let gap = stated - origin - position;
                let is_likely = gap <= MOST_GAP_SECONDS * i64::from(self.reader.survey.rate)
                    && self.reader.duration().is_none_or(|duration| position + gap <= duration);
                if gap > 2 * tick + length.max(1024) as i64 / 2 && is_likely {
                    position += gap;
                }
            }
            None if length > 0 => {
                // What comes before time 0 is the encoder's priming, which is most often just one packet.
                let is_one_packet = (stated + length as i64).abs() <= tick;
                position = if stated >= -tick {
                    0
                } else if is_one_packet {
                    -(length as i64)
                } else {
                    stated
                };
                origin = Some(stated - position);
            }
            None => {}
        }
        self.count = Count { position: position + length as i64, last: Some((ticks, own)), origin };
        let marked = self.marks.last().map_or(0, |mark| mark.position);
        if position >= marked + MARK_SAMPLES && last.is_some_and(|(last_ticks, _)| last_ticks < ticks) {
            self.marks.push(self.count);
        }
        Ok(Some(Timed { packet, start: position, length, is_fresh: false }))
    }

    fn seek(&mut self, sample: i64) -> Result<()> {
        let mark = self.marks[..self.marks.partition_point(|mark| mark.position <= sample)].last().copied();
        if (mark.map_or(i64::MIN, |mark| mark.position)..=sample).contains(&self.count.position) {
            return Ok(());
        }
        if !mark.map_or(Ok(false), |mark| self.resume(mark))? {
            self.count = Count::default();
            self.reader.rewind()?;
        }
        Ok(())
    }

    fn length(&mut self) -> Result<Length> {
        while self.next()?.is_some() {}
        Ok(Length { samples: self.count.position.max(0) as u64, is_cut: self.reader.broke_off, may_be_padded: false })
    }
}
