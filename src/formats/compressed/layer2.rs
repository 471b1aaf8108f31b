//! MP2 at the bit rates that symphonia refuses: 224 kbit/s or more for mono, and 32, 48, 56 or 80 for stereo.
//!
//! MPEG-1 forbids those, but MPEG-2 allows the low ones and ffmpeg writes mono at 384 by default.
//! Each such frame is rewritten as an allowed one that holds the same samples.

use symphonia::core::audio::{
    AsGenericAudioBufferRef, Audio, AudioBuffer, AudioMut, AudioSpec, Channels, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, FinalizeResult};
use symphonia::core::errors::Result;
use symphonia::core::packet::PacketRef;

use super::frame::CodecFrame;

/// The length of a frame at 384 kbit/s and 32 kHz, which is the longest.
const LONGEST_BYTES: usize = 1728;

pub(super) struct Layer2 {
    inner: Box<dyn AudioDecoder>,
    /// Decodes the mono frames that were made into two channels. A decoder keeps to one layout.
    paired: Box<dyn AudioDecoder>,
    mono: AudioBuffer<f32>,
}

impl Layer2 {
    pub fn new(inner: Box<dyn AudioDecoder>, paired: Box<dyn AudioDecoder>) -> Self {
        Self { inner, paired, mono: AudioBuffer::default() }
    }
}

impl AudioDecoder for Layer2 {
    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> Result<GenericAudioBufferRef<'_>> {
        let frame = CodecFrame::parse(packet.data).filter(|frame| frame.bytes == packet.data.len() as u64);
        let Some(format) = frame.map(|frame| frame.format) else { return self.inner.decode_ref(packet) };
        let (is_mpeg1, bit_rate_index) = (format.rate >= 32_000, packet.data[2] >> 4);
        let mut rewritten = *packet;
        match (format.channels, is_mpeg1, bit_rate_index) {
            (2, true, 1..=3 | 5) | (2, false, 4 | 6 | 7 | 9) => {
                let data = at_96_kbits(packet.data, format.rate);
                rewritten.data = &data;
                self.inner.decode_ref(&rewritten)
            }
            // The longest frames leave no room for a second channel.
            (1, true, 11..) if packet.data.len() < LONGEST_BYTES => {
                let data = with_silent_channel(packet.data, format.rate);
                rewritten.data = &data;
                if let GenericAudioBufferRef::F32(both) = self.paired.decode_ref(&rewritten)? {
                    self.mono = AudioBuffer::new(AudioSpec::new(format.rate, Channels::Discrete(1)), both.frames());
                    self.mono.render_uninit(None);
                    if let (Some(buffer), Some(samples)) = (self.mono.plane_mut(0), both.plane(0)) {
                        buffer.copy_from_slice(samples);
                    }
                }
                Ok(self.mono.as_generic_audio_buffer_ref())
            }
            _ => self.inner.decode_ref(packet),
        }
    }

    fn reset(&mut self) {
        self.inner.reset();
        self.paired.reset();
    }

    fn codec_info(&self) -> &CodecInfo {
        self.inner.codec_info()
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        self.inner.codec_params()
    }

    fn finalize(&mut self) -> FinalizeResult {
        self.inner.finalize()
    }

    fn last_decoded(&self) -> GenericAudioBufferRef<'_> {
        if self.mono.is_empty() { self.inner.last_decoded() } else { self.mono.as_generic_audio_buffer_ref() }
    }
}

/// Pads a stereo frame. All bit rates up to 96 kbit/s use one table of allocations.
fn at_96_kbits(frame: &[u8], rate: u32) -> Vec<u8> {
    let mut padded = frame.to_vec();
    padded[2] = (frame[2] & 0x0d) | if rate >= 32_000 { 6 << 4 } else { 10 << 4 };
    padded.resize((144 * 96_000 / rate) as usize, 0);
    padded
}

/// Makes a mono frame into the longest frame of two channels. The second is allocated no bits, so all that follows
/// the allocations stays as it is. The table for 48 kHz is that for the other rates without its last three subbands.
fn with_silent_channel(frame: &[u8], rate: u32) -> Vec<u8> {
    let header_bytes = if frame[1] & 1 == 0 { 6 } else { 4 };
    let mut paired = frame[..header_bytes].to_vec();
    // 384 kbit/s at 32 kHz, and two channels that are coded apart.
    paired[2..4].copy_from_slice(&[0xe8, 0x80]);
    let mut source = frame[header_bytes..].iter().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1));
    let mut bits = Vec::with_capacity(8 * LONGEST_BYTES);
    for subband in 0..30 {
        let width = 2 + usize::from(subband < 23) + usize::from(subband < 11);
        let end = bits.len() + 2 * width;
        bits.extend(source.by_ref().take(if rate == 48_000 && subband >= 27 { 0 } else { width }));
        bits.resize(end, 0);
    }
    bits.extend(source);
    bits.resize(8 * (LONGEST_BYTES - header_bytes), 0);
    paired.extend(bits.chunks(8).map(|byte| byte.iter().fold(0, |byte, bit| byte << 1 | bit)));
    paired
}
