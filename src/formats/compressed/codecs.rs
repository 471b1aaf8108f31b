//! Makes decoders, and names codecs.

use anyhow::{Result, anyhow};
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions};
use symphonia::core::errors::Error;

use super::layer2::Layer2;
use super::opus::Opus;
use super::{CONVERT, FileSurvey};
use crate::formats::contained::contained;

/// Calls symphonia or a decoder, and turns a panic into a decoding error.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    contained(call).unwrap_or(Err(Error::DecodeError("it holds values that the decoder cannot use")))
}

/// Makes a decoder. It fails, with the codec's name, if Wavefall does not read that codec.
pub(super) fn decoder(parameters: &AudioCodecParameters) -> Result<Box<dyn AudioDecoder>> {
    let (registry, mut parameters) = (symphonia::default::get_codecs(), parameters.clone());
    if matches!(parameters.codec, CODEC_ID_PCM_ALAW | CODEC_ID_PCM_MULAW) {
        // The CAF reader gives the 8 bits that are stored, and the decoder insists on the 16 that it makes.
        (parameters.bits_per_sample, parameters.bits_per_coded_sample) = (None, None);
    }
    if parameters.codec == CODEC_ID_OPUS {
        return Ok(Box::new(Opus::new(parameters)?));
    }
    let make = || guarded(|| registry.make_audio_decoder(&parameters, &AudioDecoderOptions::default()));
    if parameters.codec == CODEC_ID_MP2 {
        return Ok(Box::new(Layer2::new(make()?, make()?)));
    }
    make().map_err(|error| match (parameters.codec, unsupported_name(parameters.codec), error) {
        (_, Some(name), _) => refusal(name),
        (CODEC_ID_AAC, _, Error::Unsupported(_)) => refusal("AAC other than AAC-LC of one or two channels"),
        (.., error) => anyhow!("it is damaged, or its codec is not one that Wavefall reads ({error}). {CONVERT}"),
    })
}

pub(super) fn refusal(codec: &str) -> anyhow::Error {
    anyhow!("its codec is {codec}, which Wavefall does not read. {CONVERT}")
}

/// Whether symphonia has identified the codec, even if Wavefall does not read it.
pub(super) fn is_known(codec: AudioCodecId) -> bool {
    codec == CODEC_ID_OPUS
        || unsupported_name(codec).is_some()
        || symphonia::default::get_codecs().get_audio_decoder(codec).is_some()
}

fn unsupported_name(codec: AudioCodecId) -> Option<&'static str> {
    Some(match codec {
        CODEC_ID_SPEEX => "Speex",
        CODEC_ID_AC3 => "AC-3",
        CODEC_ID_EAC3 => "E-AC-3",
        CODEC_ID_AC4 => "AC-4",
        CODEC_ID_DCA => "DTS",
        CODEC_ID_TRUEHD => "TrueHD",
        CODEC_ID_WAVPACK => "WavPack",
        CODEC_ID_TTA => "TTA",
        CODEC_ID_MUSEPACK => "Musepack",
        CODEC_ID_WMA => "WMA",
        CODEC_ID_ATRAC1 | CODEC_ID_ATRAC3 => "ATRAC",
        CODEC_ID_RA10 | CODEC_ID_RA20 | CODEC_ID_COOK | CODEC_ID_SIPR | CODEC_ID_RALF => "RealAudio",
        _ => return None,
    })
}

/// The name of the codec that a container identifies by `mark`, or else the mark itself in quotes.
pub(super) fn name_of_mark(mark: &[u8]) -> String {
    match &mark.to_ascii_lowercase()[..] {
        b"opus" => "Opus".into(),
        b"ac-3" => "AC-3".into(),
        b"ec-3" => "E-AC-3".into(),
        b"samr" | b"sawb" => "AMR".into(),
        b"ima4" => "IMA ADPCM".into(),
        b"lpcm" => "PCM".into(),
        b"aach" | b"aacp" => "HE-AAC".into(),
        _ => format!("\"{}\"", mark.trim_ascii().escape_ascii()),
    }
}

/// The survey of a stream that is not yet measured. `stated_bits` is the depth that its header gives.
pub(super) fn survey(codec: AudioCodecId, rate: u32, channels: usize, stated_bits: Option<u32>) -> FileSurvey {
    let pcm = |width: u32| ("pcm", Some(stated_bits.filter(|bits| (1..width).contains(bits)).unwrap_or(width)));
    let (codec, bits) = match codec {
        CODEC_ID_FLAC => ("flac", stated_bits),
        CODEC_ID_ALAC => ("alac", stated_bits),
        CODEC_ID_MP1 => ("mp1", None),
        CODEC_ID_MP2 => ("mp2", None),
        CODEC_ID_MP3 => ("mp3", None),
        CODEC_ID_AAC => ("aac", None),
        CODEC_ID_OPUS => ("opus", None),
        CODEC_ID_VORBIS => ("vorbis", None),
        CODEC_ID_ADPCM_MS | CODEC_ID_ADPCM_IMA_WAV | CODEC_ID_ADPCM_IMA_QT => ("adpcm", None),
        CODEC_ID_PCM_ALAW => ("alaw", None),
        CODEC_ID_PCM_MULAW => ("mulaw", None),
        CODEC_ID_PCM_S8 | CODEC_ID_PCM_U8 => pcm(8),
        CODEC_ID_PCM_S16LE | CODEC_ID_PCM_S16BE | CODEC_ID_PCM_U16LE | CODEC_ID_PCM_U16BE => pcm(16),
        CODEC_ID_PCM_S24LE | CODEC_ID_PCM_S24BE | CODEC_ID_PCM_U24LE | CODEC_ID_PCM_U24BE => pcm(24),
        CODEC_ID_PCM_F64LE | CODEC_ID_PCM_F64BE => pcm(64),
        _ => pcm(32),
    };
    FileSurvey { rate, channels, samples: 0, codec, bits, is_cut: false, only_span_from: None }
}

/// The bit depth that a decoder's parameters give.
pub(super) fn stated_bits(parameters: &AudioCodecParameters) -> Option<u32> {
    match &parameters.extra_data {
        // Only ALAC's own 24 bytes of settings are sure to have it. Atoms of 12 bytes may come before them.
        Some(cookie) if parameters.codec == CODEC_ID_ALAC => {
            let is_atom = |atom: &&[u8]| matches!(atom.get(4..8), Some(b"frma" | b"alac"));
            cookie.get(12 * cookie.chunks(12).take_while(is_atom).count() + 5).map(|&bits| bits.into())
        }
        _ => parameters.bits_per_sample,
    }
}
