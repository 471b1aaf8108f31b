//! A weighting as a texture: one gain for each column of a picture.

use std::ffi::CStr;

use crate::dsp::audio::Weighting;
use crate::dsp::axis::FrequencyAxis;
use crate::gpu::Result;
use crate::gpu::opencl::PixelFormat;
use crate::gpu::opengl::{Gl, Texture, Uniform};

pub(super) struct Weights {
    gl: Gl,
    texture: Texture,
    /// The weighting, axis and width that the texture was made for, or `None` if there is no weighting.
    of: Option<(Weighting, FrequencyAxis, usize)>,
}

impl Weights {
    pub fn new(gl: &Gl) -> Result<Self> {
        Ok(Self { gl: gl.clone(), texture: Texture::new(gl, PixelFormat::R32F, [1, 1])?, of: None })
    }

    pub fn set(&mut self, weighting: Weighting, axis: &FrequencyAxis, width: usize) -> Result<()> {
        let wanted = (weighting != Weighting::None).then_some((weighting, *axis, width));
        if std::mem::replace(&mut self.of, wanted) != wanted && wanted.is_some() {
            let gain = |column: usize| weighting.gain(axis.frequency_at((column as f64 + 0.5) / width as f64));
            let doublings: Vec<_> = (0..width).map(|column| gain(column).log2().max(-100.0) as f32).collect();
            self.texture = Texture::new(&self.gl, PixelFormat::R32F, [width, 1])?;
            self.texture.write_rows(0..1, bytemuck::cast_slice(&doublings))?;
        }
        Ok(())
    }

    /// This and `switch` give the uniforms that `shaders/levels.glsl` reads.
    pub fn texture(&self) -> (&'static CStr, Uniform<'_>) {
        (c"weights", Uniform::Texture(&self.texture))
    }

    pub fn switch(&self) -> (&'static CStr, Uniform<'static>) {
        (c"is_weighted", Uniform::Int(self.of.is_some().into()))
    }
}
