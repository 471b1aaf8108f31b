//! Opus, through opus-pure, as a decoder for symphonia, which has none.

use anyhow::ensure;
use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};
use symphonia::core::audio::{
    AsGenericAudioBufferRef, AudioBuffer, AudioMut, AudioSpec, Channels, GenericAudioBufferRef,
};
use symphonia::core::codecs::CodecInfo;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder, FinalizeResult};
use symphonia::core::errors::{Error, Result};
use symphonia::core::packet::PacketRef;

use super::codecs;

/// Opus counts its samples at this rate, whatever that of the original was.
const RATE: u32 = 48_000;
/// The name that error messages give to the channel mappings that are not read.
pub(super) const OTHER_MAPPING: &str = "Opus with an unusual channel mapping";
/// For each channel in WAV's order, its place in Opus's (RFC 7845, 5.1.1.2).
const ORDERS: [&[usize]; 8] = [
    &[0],
    &[0, 1],
    &[0, 2, 1],
    &[0, 1, 2, 3],
    &[0, 2, 1, 3, 4],
    &[0, 2, 1, 5, 3, 4],
    &[0, 2, 1, 6, 5, 3, 4],
    &[0, 2, 1, 7, 5, 6, 3, 4],
];

/// The identification header (RFC 7845, 5.1).
struct OpusHead<'a> {
    channels: usize,
    pre_skip: u16,
    /// The output gain, in 256ths of a decibel.
    gain: i16,
    family: u8,
    /// The number of streams and of stereo ones, and the source of each channel.
    mapping: &'a [u8],
}

impl<'a> OpusHead<'a> {
    fn of(parameters: &'a AudioCodecParameters) -> Option<Self> {
        let fields = parameters.extra_data.as_ref().filter(|_| parameters.codec == CODEC_ID_OPUS)?;
        let (&[version, channels, a, b, .., c, d, family], mapping) =
            fields.strip_prefix(b"OpusHead")?.split_first_chunk::<11>()?;
        // Version 0 is MP4's, whose numbers are big-endian.
        let number = if version == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        let (pre_skip, gain) = (number([a, b]), number([c, d]).cast_signed());
        Some(Self { channels: channels.into(), pre_skip, gain, family, mapping })
    }
}

/// The encoder's delay in samples, if the codec is Opus.
pub(super) fn pre_skip(parameters: &AudioCodecParameters) -> Option<u64> {
    OpusHead::of(parameters).map(|head| head.pre_skip.into())
}

pub(super) fn packet_samples(packet: &[u8]) -> Option<u64> {
    opus_pure::packet::samples_48k(packet).ok().map(|samples| samples as u64)
}

pub(super) struct Opus {
    inner: OpusMSDecoder,
    parameters: AudioCodecParameters,
    interleaved: Vec<f32>,
    audio: AudioBuffer<f32>,
}

impl Opus {
    pub fn new(parameters: AudioCodecParameters) -> anyhow::Result<Self> {
        let OpusHead { channels, gain, family, mapping, .. } =
            OpusHead::of(&parameters).ok_or_else(|| codecs::refusal("Opus without its header"))?;
        let mut inner =
            OpusMSDecoder::new(RATE as i32, channels, family).map_err(|_| codecs::refusal(OTHER_MAPPING))?;
        let layout = inner.layout();
        let usual = [&[layout.nb_streams as u8, layout.nb_coupled_streams as u8], &layout.mapping[..]].concat();
        ensure!(family == 0 || mapping.starts_with(&usual), codecs::refusal(OTHER_MAPPING));
        for stream in inner.streams_mut() {
            stream.gain_q8 = gain.into();
        }
        let audio = AudioBuffer::new(AudioSpec::new(RATE, Channels::Discrete(channels as u16)), MAX_PACKET_SAMPLES);
        Ok(Self { inner, parameters, interleaved: vec![0.0; MAX_PACKET_SAMPLES * channels], audio })
    }
}

impl AudioDecoder for Opus {
    fn decode_ref(&mut self, packet: &PacketRef<'_>) -> Result<GenericAudioBufferRef<'_>> {
        self.audio.clear();
        let samples = packet_samples(packet.data)
            .and_then(|samples| self.inner.decode(packet.data, samples as usize, &mut self.interleaved).ok())
            .ok_or(Error::DecodeError("opus: damaged packet"))?;
        self.audio.render_uninit(Some(samples));
        let channels = self.inner.channels();
        for (plane, &source) in self.audio.iter_planes_mut().zip(ORDERS[channels - 1]) {
            for (value, sample) in plane.iter_mut().zip(self.interleaved.chunks_exact(channels)) {
                *value = sample[source];
            }
        }
        Ok(self.last_decoded())
    }

    fn reset(&mut self) {
        self.inner.reset_state().expect("the settings were valid when the decoder was made");
    }

    fn codec_info(&self) -> &CodecInfo {
        &CodecInfo { short_name: "opus", long_name: "Opus", profiles: &[] }
    }

    fn codec_params(&self) -> &AudioCodecParameters {
        &self.parameters
    }

    fn finalize(&mut self) -> FinalizeResult {
        FinalizeResult::default()
    }

    fn last_decoded(&self) -> GenericAudioBufferRef<'_> {
        self.audio.as_generic_audio_buffer_ref()
    }
}
