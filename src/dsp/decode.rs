//! Decodes stored samples on the host, for the work that the device does not do: listening, exporting a band, following
//! a tone and the clipping light.

use num_complex::Complex32;

use super::sample::{Encoding, SampleFormat};

/// A float beyond this counts as corrupt and reads as zero, as it does on the device.
pub const LARGEST_VALUE: f64 = 1e9;

/// The chosen channel of `bytes`, with full scale at 1. Real samples have no imaginary part.
pub fn decode<'a>(bytes: &'a [u8], format: &SampleFormat) -> impl Iterator<Item = Complex32> + use<'a> {
    let (format, size) = (*format, format.encoding.bytes());
    let (zero, scale) = (format.zero(), 1.0 / format.encoding.full_scale());
    let first = format.channel * format.components() * size;
    bytes.chunks_exact(format.stride_bytes()).map(move |sample| {
        let value = |part: usize| (stored_value(&sample[first + part * size..][..size], &format) - zero) * scale;
        let (re, im) = (value(0), if format.complex { value(1) } else { 0.0 });
        let (re, im) = if format.complex && format.swap_iq { (im, re) } else { (re, im) };
        if re.abs() <= LARGEST_VALUE && im.abs() <= LARGEST_VALUE {
            Complex32::new(re as f32, im as f32)
        } else {
            Complex32::ZERO
        }
    })
}

fn stored_value(bytes: &[u8], format: &SampleFormat) -> f64 {
    let append = |word: u64, byte: &u8| word << 8 | u64::from(*byte);
    let word = if format.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
    match format.encoding {
        Encoding::U8 | Encoding::U16 | Encoding::U32 => word as f64,
        Encoding::I8 | Encoding::I16 | Encoding::I24 | Encoding::I32 | Encoding::Q11 | Encoding::Q23 => {
            let spare = 64 - 8 * bytes.len();
            ((word << spare) as i64 >> spare) as f64
        }
        Encoding::F32 => f32::from_bits(word as u32).into(),
        Encoding::F64 => f64::from_bits(word),
        Encoding::MuLaw => {
            let code = !word as i32;
            let size = (((code & 15) * 8 + 132) << (code >> 4 & 7)) - 132;
            (if code & 128 != 0 { -size } else { size }).into()
        }
        Encoding::ALaw => {
            let code = word as i32 ^ 0x55;
            let (segment, step) = (code >> 4 & 7, (code & 15) * 16 + 8);
            let size = if segment == 0 { step } else { (step + 256) << (segment - 1) };
            (if code & 128 != 0 { size } else { -size }).into()
        }
    }
}

/// The share of full scale from which a sample counts as clipped. It is the largest value of the type, except that
/// wider types use the limit of 16 bits, because they often carry 16-bit data.
pub fn clipping_level(encoding: Encoding) -> f64 {
    match encoding {
        Encoding::MuLaw | Encoding::ALaw => 0.98,
        Encoding::U8 | Encoding::I8 => 127.0 / 128.0,
        Encoding::Q11 => 2047.0 / 2048.0,
        _ => 32767.0 / 32768.0,
    }
}

pub fn is_clipped(bytes: &[u8], format: &SampleFormat) -> bool {
    let largest = clipping_level(format.encoding) as f32;
    decode(bytes, format).any(|sample| sample.re.abs() >= largest || sample.im.abs() >= largest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(bytes: &[u8], format: SampleFormat) -> (f32, f32) {
        decode(bytes, &format).map(|sample| (sample.re, sample.im)).next().unwrap()
    }

    #[test]
    fn values_follow_the_levels() {
        let (real, complex) = (SampleFormat::real, SampleFormat::complex);
        assert_eq!(first(&[255, 127], complex(Encoding::U8)), (127.5 / 128.0, -0.5 / 128.0));
        assert_eq!(first(&[192], real(Encoding::U8)), (0.5, 0.0));
        assert_eq!(first(&[0, 0, 0xc0], real(Encoding::I24)), (-0.5, 0.0));
        let second =
            SampleFormat { big_endian: true, channels: 2, channel: 1, swap_iq: true, ..complex(Encoding::I16) };
        assert_eq!(first(&[0, 0, 0, 0, 0x40, 0, 0x80, 0], second), (-1.0, 0.5));
        assert_eq!(first(&f32::NAN.to_le_bytes(), real(Encoding::F32)), (0.0, 0.0));
        assert_eq!(first(&[0x4a], real(Encoding::MuLaw)).0 * 32768.0, -1244.0);
        assert_eq!(first(&[0xaa], real(Encoding::ALaw)).0 * 32768.0, 32256.0);
    }

    #[test]
    fn only_the_last_codes_clip() {
        let clips = |value: i16| is_clipped(&value.to_le_bytes(), &SampleFormat::real(Encoding::I16));
        assert_eq!([32767, -32768, 32766, 0].map(clips), [true, true, false, false]);
        let clips = |value: u8| is_clipped(&[128, value], &SampleFormat::complex(Encoding::U8));
        assert_eq!([255, 0, 254, 1].map(clips), [true, true, false, false]);
    }
}
