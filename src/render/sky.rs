//! Draws a galaxy's particles as glowing points, from a shared vertex buffer.

use super::colormap::{blend, palette_texture};
use super::{Camera, shader_file};
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedVertices};
use crate::gpu::opengl::{Blend, Framebuffer, Gl, Shader, Texture, Uniform, Viewport};
use crate::sims::Values;

/// The glow is blurred at this much less than the picture's size.
const GLOW_SHRINK: usize = 4;
/// The light that all particles would give each pixel, if they were spread evenly over a face of the box.
const MEAN_LIGHT: f32 = 0.55;
/// About how many stars stand out.
const GIANTS: f32 = 4000.0;

/// The light of about this many stars in a pixel is smooth, and more of them add nothing to see.
const CROWD: f32 = 12.0;

/// The colour of a star, from 0 where the potential is 0 to 1 where it is deepest.
pub fn star_colour(depth: f64) -> [u8; 3] {
    blend(&[[96, 120, 255], [92, 140, 255], [120, 176, 255], [226, 206, 236], [255, 196, 140], [255, 208, 140]], depth)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SkyLook {
    pub camera: Camera,
    pub brightness: f32,
}

impl SkyLook {
    /// From a galaxy's keys.
    pub fn of(values: &Values) -> Self {
        let [azimuth, elevation, zoom, brightness] =
            ["azimuth", "elevation", "zoom", "brightness"].map(|key| values[key] as f32);
        Self { camera: Camera { azimuth, elevation, zoom }, brightness }
    }
}

pub(super) struct SkyView {
    gl: Gl,
    stars: Shader,
    glow: Shader,
    sky: Shader,
    palette: Texture,
    vertices: Option<SharedVertices>,
    /// The summed light, and two textures for its glow.
    layers: Option<[Texture; 3]>,
    /// What the layers show, unless the particles have moved since.
    exposed_for: Option<Camera>,
    has_glow: bool,
}

impl SkyView {
    pub fn new(gl: &Gl) -> Result<Self> {
        let on_pane = |fragment| Shader::new(gl, &[shader_file!("pane.vert")], &[fragment]);
        Ok(Self {
            stars: Shader::new(
                gl,
                &[shader_file!("camera.glsl"), shader_file!("stars.vert")],
                &[shader_file!("stars.frag")],
            )?,
            glow: on_pane(shader_file!("glow.frag"))?,
            sky: on_pane(shader_file!("sky.frag"))?,
            palette: palette_texture(gl, star_colour)?,
            gl: gl.clone(),
            vertices: None,
            layers: None,
            exposed_for: None,
            has_glow: false,
        })
    }

    /// The buffer in which `count` particles must be painted before the next draw.
    pub fn vertices_for(&mut self, interop: &Interop, count: usize) -> Result<&SharedVertices> {
        self.exposed_for = None;
        let kept = self.vertices.take().filter(|vertices| vertices.count() == count);
        Ok(self.vertices.insert(kept.map_or_else(|| interop.vertices(count), Ok)?))
    }

    /// `viewport` is square.
    pub fn draw(&mut self, viewport: Viewport, look: &SkyLook) -> Result<()> {
        let (Some(vertices), side @ 1..) = (&self.vertices, viewport.size[0]) else { return Ok(()) };
        let [light, glow, spare] = match self.layers.take().filter(|layers| layers[0].size()[0] == side) {
            Some(layers) => &*self.layers.insert(layers),
            None => {
                (self.exposed_for, self.has_glow) = (None, false);
                let layer = |shrink: usize| Texture::for_light(&self.gl, [side.div_ceil(shrink); 2]);
                self.layers.insert([layer(1)?, layer(GLOW_SHRINK)?, layer(GLOW_SHRINK)?])
            }
        };
        let whole = |texture: &Texture| Viewport { origin: [0; 2], size: texture.size() };
        // The fewer the particles, the larger their spots.
        let (count, box_pixels) = (vertices.count() as f32, side as f32 * look.camera.zoom);
        let spot = (0.65 * box_pixels / count.sqrt()).min(side as f32 / 40.0).min(32.0);
        let (spot, area) = if spot < 2.0 { (1.0, 1.0) } else { (spot.max(3.0), 0.2 * spot.max(3.0).powi(2)) };
        if self.exposed_for.replace(look.camera) != Some(look.camera) {
            let mut uniforms = look.camera.uniforms().to_vec();
            uniforms.push((c"palette", Uniform::Texture(&self.palette)));
            uniforms.push((c"spot", Uniform::Vec2([spot, (GIANTS / count).min(0.02)])));
            let crowd = if std::mem::replace(&mut self.has_glow, true) && spot == 1.0 { CROWD } else { 0.0 };
            uniforms.extend([(c"glow", Uniform::Texture(glow)), (c"crowd", Uniform::Float(crowd))]);
            Framebuffer::redirect(light, || {
                self.gl.clear([0.0; 4])?;
                self.stars.draw_points(whole(light), vertices.gl(), Blend::Over, &uniforms)
            })?;
            for (from, to, direction) in [(light, glow, [0.0; 2]), (glow, spare, [1.0, 0.0]), (spare, glow, [0.0, 1.0])]
            {
                let uniforms = [(c"light", Uniform::Texture(from)), (c"direction", Uniform::Vec2(direction))];
                Framebuffer::redirect(to, || self.glow.draw(whole(to), 1, Blend::Replace, &uniforms))?;
            }
        }
        let gain = look.brightness * (MEAN_LIGHT * box_pixels * box_pixels / (count * area)).min(60.0);
        let uniforms = [
            (c"light", Uniform::Texture(light)),
            (c"glow", Uniform::Texture(glow)),
            (c"gains", Uniform::Vec2([0.6 * gain, 0.6 * gain])),
        ];
        self.sky.draw(viewport, 1, Blend::Replace, &uniforms)
    }
}
