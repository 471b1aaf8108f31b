//! How many samples a packet gives, for containers that do not say.

use std::collections::HashMap;

use anyhow::Result;
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::packet::Packet;

use super::codecs::{self, guarded};
use super::excerpt::big_endian;
use super::frame::CodecFrame;
use super::opus;
use super::reader::Reader;

pub(super) struct Lengths {
    name: &'static str,
    codec: Box<dyn AudioDecoder>,
    /// Packets with the same `shape` have the same length, so only the first of each is decoded to learn it.
    known: HashMap<u64, u64>,
}

impl Lengths {
    pub fn new(reader: &Reader) -> Result<Self> {
        Ok(Self { name: reader.survey.codec, codec: codecs::decoder(&reader.parameters)?, known: HashMap::new() })
    }

    /// Returns a packet's own length, and the samples that it gives after a packet whose own length was `last_own`.
    pub fn after(&mut self, last_own: Option<u64>, packet: &Packet) -> (u64, u64) {
        let own = self.own_length(packet).or(last_own).unwrap_or(0);
        // Vorbis gives the samples between the middles of two blocks.
        (own, if self.name == "vorbis" { last_own.map_or(0, |last| (last + own) / 2) } else { own })
    }

    /// The bits of a packet that determine its length, or `None` if only decoding can tell.
    fn shape(&self, data: &[u8]) -> Option<u64> {
        match self.name {
            "aac" => Some(0),
            "mp1" | "mp2" | "mp3" => CodecFrame::parse(data).map(|frame| frame.format.samples),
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
        if self.name == "opus" {
            return opus::packet_samples(&packet.data);
        }
        let shape = self.shape(&packet.data);
        if let Some(&length) = shape.and_then(|shape| self.known.get(&shape)) {
            return Some(length);
        }
        let mut decode = || guarded(|| self.codec.decode(packet)).ok().map(|audio| audio.frames() as u64);
        let length = decode().and_then(|_| decode())?;
        self.known.extend(shape.map(|shape| (shape, length)));
        Some(length)
    }
}
