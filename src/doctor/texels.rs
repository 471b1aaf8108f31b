//! Test patterns in any format, as OpenGL's bytes and as the numbers that kernels see.

use half::f16;

use crate::gpu::interop::probe::{TexelEncoding, TexelFormat};

/// Packed texels. Layers follow one another, as further rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texels {
    pub format: TexelFormat,
    pub size: [usize; 3],
    pub bytes: Vec<u8>,
}

impl Texels {
    /// Noise over bands that run a different way in each channel. Every seed moves every band, so two
    /// frames in a row have no texel in common. The `stamp` kernel draws the same.
    pub fn pattern(format: TexelFormat, size: [usize; 3], seed: u32) -> Self {
        let (width, bits) = (size[0] as u32, format.channel_bytes as u32 * 8);
        let mut bytes = Vec::with_capacity(size.iter().product::<usize>() * format.bytes());
        for y in 0..(size[1] * size[2]) as u32 {
            for x in 0..width {
                let places = [x, y, x + y, x.wrapping_sub(y)];
                for (channel, place) in (0..format.channels as u32).zip(places) {
                    let band = (place / 16).wrapping_add(seed);
                    let code = (band << 30 | noise((y * width + x) * 4 + channel, seed) >> 2) >> (32 - bits);
                    push(&mut bytes, format, portable(format, code));
                }
            }
        }
        Self { format, size, bytes }
    }

    /// Takes the bytes that OpenGL has read, and rounds each depth to its nearest code.
    pub fn from_bytes(format: TexelFormat, size: [usize; 3], bytes: Vec<u8>) -> Self {
        let read = Self { format, size, bytes };
        if format.is_depth() { Self::from_numbers(format, size, &read.numbers()) } else { read }
    }

    /// Takes the numbers that a kernel has read, and rounds each to its nearest code.
    pub fn from_numbers(format: TexelFormat, size: [usize; 3], numbers: &[[u32; 4]]) -> Self {
        let mut bytes = Vec::with_capacity(numbers.len() * format.bytes());
        for texel in numbers {
            for (channel, &number) in texel[..format.channels].iter().enumerate() {
                push(&mut bytes, format, encode(format, channel, number));
            }
        }
        Self { format, size, bytes }
    }

    /// What a kernel must write: the bits of floats, or integers.
    pub fn numbers(&self) -> Vec<[u32; 4]> {
        let numbers = |index| {
            let mut texel = [0; 4];
            for (channel, number) in texel[..self.format.channels].iter_mut().enumerate() {
                *number = decode(self.format, self.code(index, channel));
            }
            texel
        };
        (0..self.count()).map(numbers).collect()
    }

    pub fn count(&self) -> usize {
        self.size.iter().product()
    }

    pub fn texel(&self, index: usize) -> &[u8] {
        &self.bytes[index * self.format.bytes()..][..self.format.bytes()]
    }

    pub fn code(&self, index: usize, channel: usize) -> u32 {
        let (bytes, at) = (&self.bytes, (index * self.format.channels + channel) * self.format.channel_bytes);
        match self.format.channel_bytes {
            1 => bytes[at].into(),
            2 => u16::from_ne_bytes([bytes[at], bytes[at + 1]]).into(),
            _ => u32::from_ne_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]),
        }
    }

    /// The top eight bits of each channel.
    pub fn rgba(&self) -> Vec<u8> {
        let shift = (self.format.channel_bytes - 1) * 8;
        let byte = |index, channel| if channel < self.format.channels { self.code(index, channel) >> shift } else { 0 };
        (0..self.count()).flat_map(|index| [0, 1, 2, 3].map(|channel| byte(index, channel) as u8)).collect()
    }
}

fn push(bytes: &mut Vec<u8>, format: TexelFormat, code: u32) {
    match format.channel_bytes {
        1 => bytes.push(code as u8),
        2 => bytes.extend((code as u16).to_ne_bytes()),
        _ => bytes.extend(code.to_ne_bytes()),
    }
}

fn noise(index: u32, seed: u32) -> u32 {
    let mixed = (index + 1).wrapping_mul(0x9E37_79B1).wrapping_add(seed.wrapping_mul(0x7FEB_352D));
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B);
    (mixed ^ mixed >> 13).wrapping_mul(0xC2B2_AE35)
}

/// Avoids the codes that a correct driver may change: subnormals, infinities, NaNs, the second -1.0, and
/// a depth's lowest bits.
fn portable(format: TexelFormat, code: u32) -> u32 {
    match format.encoding {
        TexelEncoding::Depth(bits) => code & u32::MAX << (32 - bits),
        TexelEncoding::Snorm if code == 1 << (format.channel_bytes * 8 - 1) => code + 1,
        TexelEncoding::Float => {
            let (shift, all_ones) = if format.channel_bytes == 2 { (10, 0x1F) } else { (23, 0xFF) };
            if [0, all_ones].contains(&(code >> shift & all_ones)) { code ^ 1 << shift } else { code }
        }
        _ => code,
    }
}

fn largest(format: TexelFormat) -> u32 {
    u32::MAX >> (32 - format.channel_bytes * 8)
}

/// sRGB is left out, as kernels only read it.
fn decode(format: TexelFormat, code: u32) -> u32 {
    let unused = 32 - format.channel_bytes * 8;
    let signed = (code << unused) as i32 >> unused;
    match format.encoding {
        TexelEncoding::Unorm | TexelEncoding::Srgb | TexelEncoding::Depth(_) => {
            (code as f32 / largest(format) as f32).to_bits()
        }
        TexelEncoding::Snorm => (signed as f32 / (largest(format) / 2) as f32).to_bits(),
        TexelEncoding::Float if format.channel_bytes == 2 => f16::from_bits(code as u16).to_f32().to_bits(),
        TexelEncoding::Signed => signed as u32,
        TexelEncoding::Float | TexelEncoding::Unsigned => code,
    }
}

fn encode(format: TexelFormat, channel: usize, number: u32) -> u32 {
    let (value, most) = (f32::from_bits(number), largest(format));
    let nearest = |value: f32, scale: u32| (value * scale as f32 + 0.5_f32.copysign(value)) as i32;
    let signed = |value: i32| value.clamp(-((most / 2) as i32) - 1, (most / 2) as i32) as u32;
    match format.encoding {
        TexelEncoding::Srgb if channel < 3 => {
            let curved = if value <= 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
            nearest(curved, most).clamp(0, most as i32) as u32
        }
        TexelEncoding::Unorm | TexelEncoding::Srgb => nearest(value, most).clamp(0, most as i32) as u32,
        // What is out of range must not pass for the first or the last code.
        TexelEncoding::Depth(_) if !(0.0..=1.0).contains(&value) => most,
        TexelEncoding::Depth(bits) => ((nearest(value, 1 << bits) as u64) << (32 - bits)).min(most.into()) as u32,
        TexelEncoding::Snorm => signed(nearest(value, most / 2)),
        TexelEncoding::Float if format.channel_bytes == 2 => f16::from_f32(value).to_bits().into(),
        TexelEncoding::Float => number,
        // Cutting off the high bits would hide a missing or a stray sign extension.
        TexelEncoding::Signed => signed(number as i32),
        TexelEncoding::Unsigned => number.min(most),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str) -> TexelFormat {
        TexelFormat::all().find(|format| format.name() == name).unwrap()
    }

    #[test]
    fn every_pattern_survives_the_kernels_numbers_and_changes_with_the_seed() {
        let colours = TexelFormat::all().filter(|format| format.encoding != TexelEncoding::Srgb);
        for format in colours.chain(TexelFormat::DEPTHS) {
            let [first, second] = [1, 2].map(|seed| Texels::pattern(format, [67, 35, 2], seed));
            assert!(Texels::from_numbers(format, first.size, &first.numbers()) == first, "{}", format.name());
            assert!((0..first.count()).all(|index| first.texel(index) != second.texel(index)), "{}", format.name());
        }
    }

    #[test]
    fn numbers_have_the_specifications_codes() {
        assert_eq!(encode(named("r8_snorm"), 0, (-1.0_f32).to_bits()) as u8, 0x81);
        assert_eq!(encode(named("r16f"), 0, 1.0_f32.to_bits()), 0x3C00);
        assert_eq!([0, 3].map(|channel| encode(named("srgb8_alpha8"), channel, 0.5_f32.to_bits())), [188, 128]);
        assert_ne!(encode(named("r8i"), 0, 0xFF) as u8, 0xFF, "-1 without its sign extension");
    }
}
