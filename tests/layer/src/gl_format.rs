//! The plain OpenCL image that stands in for each OpenGL format.
//!
//! PoCL has neither RG nor sRGB images, and its kernels write nothing to an R16F one.
//! RG and R16F are held as RGBA, sRGB as linear floats, and depths as R32F.

use cl_sys::*;
use gl::types::GLenum;

#[derive(Clone, Copy)]
pub struct Backing {
    pub channels: usize,
    pub channel_bytes: usize,
    pub cl_type: cl_channel_type,
    pub gl_type: GLenum,
    pub is_depth: bool,
}

/// The R, RG and RGBA formats, their OpenCL and OpenGL types, and a channel's bytes.
const FAMILIES: [([GLenum; 3], cl_channel_type, GLenum, usize); 13] = [
    ([gl::R8, gl::RG8, gl::RGBA8], CL_UNORM_INT8, gl::UNSIGNED_BYTE, 1),
    ([gl::R16, gl::RG16, gl::RGBA16], CL_UNORM_INT16, gl::UNSIGNED_SHORT, 2),
    ([gl::R8_SNORM, gl::RG8_SNORM, gl::RGBA8_SNORM], CL_SNORM_INT8, gl::BYTE, 1),
    ([gl::R16_SNORM, gl::RG16_SNORM, gl::RGBA16_SNORM], CL_SNORM_INT16, gl::SHORT, 2),
    ([gl::R16F, gl::RG16F, gl::RGBA16F], CL_HALF_FLOAT, gl::HALF_FLOAT, 2),
    ([gl::R32F, gl::RG32F, gl::RGBA32F], CL_FLOAT, gl::FLOAT, 4),
    ([gl::R8I, gl::RG8I, gl::RGBA8I], CL_SIGNED_INT8, gl::BYTE, 1),
    ([gl::R16I, gl::RG16I, gl::RGBA16I], CL_SIGNED_INT16, gl::SHORT, 2),
    ([gl::R32I, gl::RG32I, gl::RGBA32I], CL_SIGNED_INT32, gl::INT, 4),
    ([gl::R8UI, gl::RG8UI, gl::RGBA8UI], CL_UNSIGNED_INT8, gl::UNSIGNED_BYTE, 1),
    ([gl::R16UI, gl::RG16UI, gl::RGBA16UI], CL_UNSIGNED_INT16, gl::UNSIGNED_SHORT, 2),
    ([gl::R32UI, gl::RG32UI, gl::RGBA32UI], CL_UNSIGNED_INT32, gl::UNSIGNED_INT, 4),
    ([gl::NONE, gl::NONE, gl::SRGB8_ALPHA8], CL_FLOAT, gl::FLOAT, 4),
];

pub const DEPTH_STENCILS: [GLenum; 2] = [gl::DEPTH24_STENCIL8, gl::DEPTH32F_STENCIL8];

impl Backing {
    pub fn of(format: GLenum) -> Option<Self> {
        if [gl::DEPTH_COMPONENT16, gl::DEPTH_COMPONENT32F].contains(&format) || DEPTH_STENCILS.contains(&format) {
            return Some(Self { is_depth: true, ..Self::of(gl::R32F)? });
        }
        FAMILIES.iter().find_map(|&(formats, cl_type, gl_type, channel_bytes)| {
            let is_red = formats.iter().position(|&member| member == format)? == 0;
            let channels = if is_red && format != gl::R16F { 1 } else { 4 };
            Some(Self { channels, channel_bytes, cl_type, gl_type, is_depth: false })
        })
    }

    /// The four 32-bit numbers that a shader sees.
    pub fn widened(self) -> Self {
        let cl_type = match self.cl_type {
            CL_SIGNED_INT8..=CL_SIGNED_INT32 => CL_SIGNED_INT32,
            CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => CL_UNSIGNED_INT32,
            _ => CL_FLOAT,
        };
        Self { channels: 4, channel_bytes: 4, cl_type, ..self }
    }

    pub fn cl_format(self) -> cl_image_format {
        let image_channel_order = if self.channels == 1 { CL_R } else { CL_RGBA };
        cl_image_format { image_channel_order, image_channel_data_type: self.cl_type }
    }

    pub fn gl_layout(self) -> GLenum {
        match (self.channels, (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&self.cl_type)) {
            _ if self.is_depth => gl::DEPTH_COMPONENT,
            (1, false) => gl::RED,
            (1, true) => gl::RED_INTEGER,
            (_, false) => gl::RGBA,
            (_, true) => gl::RGBA_INTEGER,
        }
    }
}

pub fn srgb_to_linear(pixels: &mut [u8]) {
    map_colours(pixels, |c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) });
}

pub fn linear_to_srgb(pixels: &mut [u8]) {
    map_colours(pixels, |c| if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 });
}

fn map_colours(pixels: &mut [u8], curve: fn(f32) -> f32) {
    for texel in pixels.as_chunks_mut::<4>().0.chunks_mut(4) {
        texel[..3].iter_mut().for_each(|bytes| *bytes = curve(f32::from_ne_bytes(*bytes)).to_ne_bytes());
    }
}
