//! The 37 sized OpenGL formats that the specification maps to OpenCL's, and the four of `cl_khr_gl_depth_images`.

use gl::types::GLenum;

/// How a channel's bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TexelEncoding {
    Unorm,
    Snorm,
    Srgb,
    Float,
    Signed,
    Unsigned,
    /// A fraction of 2^32 with this many bits, few enough that no permitted rounding changes them.
    Depth(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    pub channels: usize,
    pub channel_bytes: usize,
    pub encoding: TexelEncoding,
    pub(super) sized: GLenum,
}

/// Each row is an encoding, a channel's bytes, and its R, RG and RGBA formats.
const FAMILIES: [(TexelEncoding, usize, [GLenum; 3]); 12] = [
    (TexelEncoding::Unorm, 1, [gl::R8, gl::RG8, gl::RGBA8]),
    (TexelEncoding::Unorm, 2, [gl::R16, gl::RG16, gl::RGBA16]),
    (TexelEncoding::Snorm, 1, [gl::R8_SNORM, gl::RG8_SNORM, gl::RGBA8_SNORM]),
    (TexelEncoding::Snorm, 2, [gl::R16_SNORM, gl::RG16_SNORM, gl::RGBA16_SNORM]),
    (TexelEncoding::Float, 2, [gl::R16F, gl::RG16F, gl::RGBA16F]),
    (TexelEncoding::Float, 4, [gl::R32F, gl::RG32F, gl::RGBA32F]),
    (TexelEncoding::Signed, 1, [gl::R8I, gl::RG8I, gl::RGBA8I]),
    (TexelEncoding::Signed, 2, [gl::R16I, gl::RG16I, gl::RGBA16I]),
    (TexelEncoding::Signed, 4, [gl::R32I, gl::RG32I, gl::RGBA32I]),
    (TexelEncoding::Unsigned, 1, [gl::R8UI, gl::RG8UI, gl::RGBA8UI]),
    (TexelEncoding::Unsigned, 2, [gl::R16UI, gl::RG16UI, gl::RGBA16UI]),
    (TexelEncoding::Unsigned, 4, [gl::R32UI, gl::RG32UI, gl::RGBA32UI]),
];

impl TexelFormat {
    pub const RGBA8: Self = Self { channels: 4, channel_bytes: 1, encoding: TexelEncoding::Unorm, sized: gl::RGBA8 };
    /// The last two have a stencil.
    pub const DEPTHS: [Self; 4] = [
        Self::depth(gl::DEPTH_COMPONENT16, 14),
        Self::depth(gl::DEPTH_COMPONENT32F, 20),
        Self::depth(gl::DEPTH24_STENCIL8, 20),
        Self::depth(gl::DEPTH32F_STENCIL8, 20),
    ];

    const fn depth(sized: GLenum, bits: u8) -> Self {
        Self { channels: 1, channel_bytes: 4, encoding: TexelEncoding::Depth(bits), sized }
    }

    /// The colour formats.
    pub fn all() -> impl Iterator<Item = Self> {
        let family = |(encoding, channel_bytes, formats): (_, _, [GLenum; 3])| {
            [1, 2, 4].into_iter().zip(formats).map(move |(channels, sized)| Self {
                channels,
                channel_bytes,
                encoding,
                sized,
            })
        };
        let srgb = Self { encoding: TexelEncoding::Srgb, sized: gl::SRGB8_ALPHA8, ..Self::RGBA8 };
        FAMILIES.into_iter().flat_map(family).chain([srgb])
    }

    /// OpenGL's name, in lower case.
    pub fn name(self) -> String {
        let suffix = match self.encoding {
            TexelEncoding::Srgb => return "srgb8_alpha8".into(),
            TexelEncoding::Depth(_) => {
                return match self.sized {
                    gl::DEPTH_COMPONENT16 => "depth_component16",
                    gl::DEPTH_COMPONENT32F => "depth_component32f",
                    gl::DEPTH24_STENCIL8 => "depth24_stencil8",
                    _ => "depth32f_stencil8",
                }
                .into();
            }
            TexelEncoding::Unorm => "",
            TexelEncoding::Snorm => "_snorm",
            TexelEncoding::Float => "f",
            TexelEncoding::Signed => "i",
            TexelEncoding::Unsigned => "ui",
        };
        format!("{}{}{suffix}", &"rgba"[..self.channels], self.channel_bytes * 8)
    }

    pub fn bytes(self) -> usize {
        self.channels * self.channel_bytes
    }

    pub fn is_depth(self) -> bool {
        matches!(self.encoding, TexelEncoding::Depth(_))
    }

    pub fn has_stencil(self) -> bool {
        Self::DEPTHS[2..].contains(&self)
    }

    /// Whether OpenCL 1.2 demands it of every device with images, or the viewer shares it.
    pub fn is_required(self) -> bool {
        self.sized == gl::R32F
            || (self.channels == 4 && !matches!(self.encoding, TexelEncoding::Snorm | TexelEncoding::Srgb))
    }

    /// The channels and the type with which OpenGL passes the bits unchanged.
    pub(super) fn transfer(self) -> (GLenum, GLenum) {
        let layouts = match self.encoding {
            TexelEncoding::Depth(_) if self.has_stencil() => return (gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8),
            TexelEncoding::Depth(_) => return (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT),
            TexelEncoding::Signed | TexelEncoding::Unsigned => [gl::RED_INTEGER, gl::RG_INTEGER, gl::RGBA_INTEGER],
            _ => [gl::RED, gl::RG, gl::RGBA],
        };
        let types = match self.encoding {
            TexelEncoding::Float => [gl::NONE, gl::HALF_FLOAT, gl::FLOAT],
            TexelEncoding::Snorm | TexelEncoding::Signed => [gl::BYTE, gl::SHORT, gl::INT],
            _ => [gl::UNSIGNED_BYTE, gl::UNSIGNED_SHORT, gl::UNSIGNED_INT],
        };
        (layouts[self.channels / 2], types[self.channel_bytes / 2])
    }
}
