//! Palettes.

use super::{Ink, Theme};
use crate::gpu::Result;
use crate::gpu::opencl::PixelFormat;
use crate::gpu::opengl::{Gl, Texture};

pub const PANE_BACKGROUND: Ink = Ink::new([5, 7, 12], [255, 255, 255]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Colormap {
    #[default]
    Inferno,
    Magma,
    Plasma,
    Viridis,
    Cividis,
    Turbo,
    #[value(alias = "grey")]
    Gray,
}

impl Colormap {
    /// `fraction` runs from 0 to 1.
    pub fn colour(self, fraction: f64) -> [u8; 3] {
        let gradient = match self {
            Self::Inferno => colorous::INFERNO,
            Self::Magma => colorous::MAGMA,
            Self::Plasma => colorous::PLASMA,
            Self::Viridis => colorous::VIRIDIS,
            Self::Cividis => colorous::CIVIDIS,
            Self::Turbo => colorous::TURBO,
            Self::Gray => return [(fraction * 255.0).round() as u8; 3],
        };
        gradient.eval_continuous(fraction).into_array()
    }
}

/// The persistence palettes, from the pane's background on. They have only cool colours, so that the warm traces stand
/// out against them. The light one stays pale for the same reason.
const DARK_PHOSPHOR: [[u8; 3]; 7] =
    [[5, 7, 12], [14, 22, 70], [18, 52, 140], [10, 110, 190], [16, 180, 205], [120, 240, 215], [245, 255, 250]];
const PALE_PHOSPHOR: [[u8; 3]; 5] =
    [[255, 255, 255], [228, 238, 251], [194, 219, 246], [146, 195, 238], [84, 158, 224]];
/// For a light diagram, which has no trace over it.
const DEEP_PHOSPHOR: [[u8; 3]; 5] = [[255, 255, 255], [176, 208, 242], [76, 146, 218], [20, 84, 176], [6, 24, 84]];

/// A palette for each theme.
pub(super) struct Phosphor([Texture; 2]);

impl Phosphor {
    pub fn under_traces(gl: &Gl) -> Result<Self> {
        Self::with_light(gl, &PALE_PHOSPHOR)
    }

    pub fn alone(gl: &Gl) -> Result<Self> {
        Self::with_light(gl, &DEEP_PHOSPHOR)
    }

    fn with_light(gl: &Gl, light: &[[u8; 3]]) -> Result<Self> {
        let texture = |stops: &[[u8; 3]]| palette_texture(gl, |fraction| blend(stops, fraction));
        Ok(Self([texture(&DARK_PHOSPHOR)?, texture(light)?]))
    }

    pub fn texture(&self) -> &Texture {
        Theme::current().pick(&self.0[0], &self.0[1])
    }
}

/// Interpolates between evenly spaced `stops`.
pub(super) fn blend(stops: &[[u8; 3]], fraction: f64) -> [u8; 3] {
    let position = fraction * (stops.len() - 1) as f64;
    let index = (position as usize).min(stops.len() - 2);
    let part = position - index as f64;
    [0, 1, 2].map(|channel| {
        (f64::from(stops[index][channel]) * (1.0 - part) + f64::from(stops[index + 1][channel]) * part).round() as u8
    })
}

/// The 256 texels that `from_palette` in `shaders/levels.glsl` reads.
pub(super) fn palette_texture(gl: &Gl, colour: impl Fn(f64) -> [u8; 3]) -> Result<Texture> {
    let texels: Vec<u8> =
        (0..=255).flat_map(|index| colour(f64::from(index) / 255.0).into_iter().chain([255])).collect();
    let texture = Texture::new(gl, PixelFormat::Rgba8, [256, 1])?;
    texture.write_rows(0..1, &texels)?;
    Ok(texture)
}

/// The texture of whichever colour map is chosen.
pub(super) struct Palette {
    gl: Gl,
    colormap: Colormap,
    texture: Texture,
}

impl Palette {
    pub fn new(gl: &Gl) -> Result<Self> {
        Self::of(gl, Colormap::default())
    }

    fn of(gl: &Gl, colormap: Colormap) -> Result<Self> {
        Ok(Self { gl: gl.clone(), colormap, texture: palette_texture(gl, |fraction| colormap.colour(fraction))? })
    }

    pub fn set(&mut self, colormap: Colormap) -> Result<()> {
        if colormap != self.colormap {
            *self = Self::of(&self.gl, colormap)?;
        }
        Ok(())
    }

    pub fn texture(&self) -> &Texture {
        &self.texture
    }
}
