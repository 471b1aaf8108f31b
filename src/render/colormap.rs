//! Palettes.

use crate::gpu::Result;
use crate::gpu::opencl::PixelFormat;
use crate::gpu::opengl::{Gl, Texture};

pub const PANE_BACKGROUND: [u8; 3] = [5, 7, 12];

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

/// The persistence palette. It has only cool colours, so that the warm traces stand out against it.
pub(super) fn phosphor(fraction: f64) -> [u8; 3] {
    blend(
        &[
            PANE_BACKGROUND,
            [14, 22, 70],
            [18, 52, 140],
            [10, 110, 190],
            [16, 180, 205],
            [120, 240, 215],
            [245, 255, 250],
        ],
        fraction,
    )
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
