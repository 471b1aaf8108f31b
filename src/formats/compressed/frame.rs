//! The frame headers of MPEG audio (ISO 11172-3 and 13818-3) and of bare AAC (ADTS, ISO 13818-7).

use symphonia::core::codecs::audio::AudioCodecId;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP1, CODEC_ID_MP2, CODEC_ID_MP3};

use super::excerpt::big_endian;

/// In kbit/s, from index 1 on: layers 1, 2 and 3 of MPEG-1, then layer 1 and the other two of MPEG-2.
const BIT_RATES: [[u32; 14]; 5] = [
    [32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448],
    [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384],
    [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320],
    [32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256],
    [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160],
];
const AAC_RATES: [u32; 13] =
    [96_000, 88_200, 64_000, 48_000, 44_100, 32_000, 24_000, 22_050, 16_000, 12_000, 11_025, 8000, 7350];
/// The samples by which an MP3 decoder's filters delay the sound. LAME's figures leave them out.
const DECODER_DELAY: u64 = 529;
/// Enough bytes for either kind of header.
pub(super) const HEADER_BYTES: usize = 7;

/// What all frames of a stream have in common.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct FrameFormat {
    pub codec: AudioCodecId,
    pub rate: u32,
    /// It is 0 if the header does not say.
    pub channels: usize,
    /// How many samples one channel has in one frame.
    pub samples: u64,
}

#[derive(Clone, Copy)]
pub(super) struct CodecFrame {
    pub format: FrameFormat,
    /// Its size, including the header.
    pub bytes: u64,
    /// How many bytes at the start are not for the decoder.
    pub prefix_bytes: usize,
}

impl CodecFrame {
    /// The frame that `start` begins. MPEG's free bit rate, which gives no length, is not read.
    pub fn parse(start: &[u8]) -> Option<Self> {
        let header = big_endian(start.get(..HEADER_BYTES).filter(|header| header[0] == 0xff)?);
        let field = |first: usize, bits: usize| (header >> (8 * HEADER_BYTES - first - bits)) as usize % (1 << bits);
        if field(0, 12) == 0xfff && field(13, 2) == 0 {
            let (rate, samples) = (*AAC_RATES.get(field(18, 4))?, 1024 * (field(54, 2) as u64 + 1));
            let format = FrameFormat { codec: CODEC_ID_AAC, rate, channels: field(23, 3), samples };
            let (bytes, prefix_bytes) = (field(30, 13), if field(15, 1) == 1 { 7 } else { 9 });
            return (bytes > prefix_bytes).then_some(Self { format, bytes: bytes as u64, prefix_bytes });
        }
        let (version, layer) = (field(11, 2), 4 - field(13, 2));
        if field(0, 11) != 0x7ff || version == 1 || layer == 4 {
            return None;
        }
        let is_mpeg1 = version == 3;
        let rate = [44_100, 48_000, 32_000].get(field(20, 2))? / [4, 0, 2, 1][version];
        let table = if is_mpeg1 { layer - 1 } else { 2 + layer.min(2) };
        let bit_rate = 1000 * u64::from(*BIT_RATES[table].get(field(16, 4).checked_sub(1)?)?);
        let (codec, samples, slot_bytes) = match layer {
            1 => (CODEC_ID_MP1, 384, 4),
            2 => (CODEC_ID_MP2, 1152, 1),
            _ => (CODEC_ID_MP3, if is_mpeg1 { 1152 } else { 576 }, 1),
        };
        let slots = samples * bit_rate / (8 * slot_bytes * u64::from(rate)) + field(22, 1) as u64;
        let format = FrameFormat { codec, rate, channels: if field(24, 2) == 3 { 1 } else { 2 }, samples };
        Some(Self { format, bytes: slots * slot_bytes, prefix_bytes: 0 })
    }
}

/// What an MP3 encoder says of its file, in a first frame that holds no sound.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    /// How many frames follow that first one.
    pub frames: Option<u64>,
    /// The stream's size, including that first frame.
    pub bytes: Option<u64>,
    /// Samples to leave out at the start, and at the end.
    pub delay: u64,
    pub padding: u64,
}

impl Summary {
    /// Reads a whole frame as a Xing, Info or VBRI header.
    pub fn parse(format: FrameFormat, frame: &[u8]) -> Option<Self> {
        if format.codec != CODEC_ID_MP3 {
            return None;
        }
        let side_end = match (format.samples, format.channels) {
            (1152, 2) => 36,
            (576, 1) => 13,
            _ => 21,
        };
        // The two bytes after the header may be a checksum.
        if frame.get(6..side_end)?.iter().any(|&byte| byte != 0) {
            return None;
        }
        let count = |at: usize| frame.get(at..at + 4).map(big_endian).filter(|&count| count > 0);
        if frame.get(36..40) == Some(b"VBRI") {
            return Some(Self { bytes: count(46), frames: count(50), ..Self::default() });
        }
        let (b"Xing" | b"Info", &flags) = (frame.get(side_end..side_end + 4)?, frame.get(side_end + 7)?) else {
            return None;
        };
        // Each flag says that a field is there: frames, bytes, a table for seeking, and quality.
        let mut at = side_end + 8;
        let [frames, bytes, ..] = [(1, 4), (2, 4), (4, 100), (8, 4)].map(|(flag, size)| {
            (flags & flag != 0).then(|| {
                at += size;
                count(at - size)
            })?
        });
        let (delay, padding) = match frame.get(at..at + 24) {
            Some(lame) if matches!(&lame[..4], b"LAME" | b"Lavf" | b"Lavc") => {
                let both = big_endian(&lame[21..]);
                ((both >> 12) + DECODER_DELAY, (both & 0xfff).saturating_sub(DECODER_DELAY))
            }
            _ => (0, 0),
        };
        Some(Self { frames, bytes, delay, padding })
    }
}
