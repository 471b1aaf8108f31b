//! How samples are stored.

use std::ops::RangeInclusive;

/// As many as a WAV file can have.
pub const MOST_CHANNELS: usize = 65_535;
/// The sample rates that are accepted, in samples a second.
pub const RATES: RangeInclusive<f64> = 1e-6..=1e15;
/// The centre frequencies that are accepted, in hertz. Others are corrupt, and their differences could overflow.
pub const CENTERS: RangeInclusive<f64> = -1e15..=1e15;

/// The type of one stored number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    U8,
    I8,
    U16,
    I16,
    I24,
    U32,
    I32,
    F32,
    F64,
    MuLaw,
    ALaw,
    /// 12 bits at the bottom of 16, as a bladeRF gives them.
    Q11,
    /// 24 bits at the bottom of 32.
    Q23,
}

impl Encoding {
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 | Self::MuLaw | Self::ALaw => 1,
            Self::U16 | Self::I16 | Self::Q11 => 2,
            Self::I24 => 3,
            Self::U32 | Self::I32 | Self::F32 | Self::Q23 => 4,
            Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The decoded value that reads 0 dBFS.
    pub fn full_scale(self) -> f64 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::MuLaw | Self::ALaw => 32768.0,
            _ => f64::from(1_u32 << (self.bits() - 1)),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Q11 => 12,
            Self::Q23 => 24,
            _ => 8 * self.bytes() as u32,
        }
    }
}

/// The interleaved numbers of a stream, and which of them are analysed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleFormat {
    pub encoding: Encoding,
    pub big_endian: bool,
    pub complex: bool,
    /// Q is stored before I. Real samples ignore this.
    pub swap_iq: bool,
    /// An IQ pair is one channel.
    pub channels: usize,
    /// The channel that is analysed, counted from 0.
    pub channel: usize,
}

impl SampleFormat {
    pub const fn complex(encoding: Encoding) -> Self {
        Self { encoding, big_endian: false, complex: true, swap_iq: false, channels: 1, channel: 0 }
    }

    pub const fn real(encoding: Encoding) -> Self {
        Self { complex: false, ..Self::complex(encoding) }
    }

    /// Numbers in one channel's sample.
    pub fn components(&self) -> usize {
        1 + usize::from(self.complex)
    }

    /// Bytes from one sample to the next.
    pub fn stride_bytes(&self) -> usize {
        self.channels * self.components() * self.encoding.bytes()
    }

    /// The stored value that means no signal. Unsigned IQ is centred between two codes.
    pub fn zero(&self) -> f64 {
        match self.encoding {
            Encoding::U8 | Encoding::U16 | Encoding::U32 => {
                self.encoding.full_scale() - if self.complex { 0.5 } else { 0.0 }
            }
            _ => 0.0,
        }
    }
}
