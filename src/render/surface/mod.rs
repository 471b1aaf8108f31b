//! The waterfall in three dimensions: kernels write its vertices from the flat one's texture, and a camera goes round it.

mod mesh;
mod projection;

use std::ops::Range;

pub use self::mesh::{Detail, Mesh};
pub(super) use self::mesh::{Shaping, SurfaceKernels};
pub use self::projection::Projection;
use self::projection::{BOX, DEPTH_MAP};
use super::{Colormap, Ink, Look, Theme, shader_file};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedVertices};
use crate::gpu::opencl::Buffer;
use crate::gpu::opengl::{Blend, DepthPicture, Gl, Shader, Texture, Uniform, VertexGrid, Viewport};
use crate::spectrum::Legend;

/// The floor, where nothing was analysed.
const FLOOR: Ink = Ink::new([20, 24, 34], [236, 239, 244]);

struct Geometry {
    mesh: Mesh,
    detail: Detail,
    grid: VertexGrid,
    vertices: SharedVertices,
    heights: Buffer<f32>,
}

pub(super) struct SurfaceView {
    gl: Gl,
    surface: Shader,
    picture: Shader,
    geometry: Option<Geometry>,
    drawn: Option<DepthPicture>,
    /// How `drawn` was drawn, and whether the vertices have changed since.
    drawn_for: Option<(Projection, Colormap, Theme)>,
    is_stale: bool,
}

impl SurfaceView {
    pub fn new(gl: &Gl) -> Result<Self> {
        let vertex = [shader_file!("camera.glsl"), shader_file!("surface.vert")];
        Ok(Self {
            gl: gl.clone(),
            surface: Shader::new(gl, &vertex, &[shader_file!("levels.glsl"), shader_file!("surface.frag")])?,
            picture: Shader::new(gl, &[shader_file!("pane.vert")], &[shader_file!("picture.frag")])?,
            geometry: None,
            drawn: None,
            drawn_for: None,
            is_stale: true,
        })
    }

    pub fn mesh(&self) -> Option<&Mesh> {
        self.geometry.as_ref().map(|geometry| &geometry.mesh)
    }

    pub fn vertices(&self) -> Option<&SharedVertices> {
        self.geometry.as_ref().map(|geometry| &geometry.vertices)
    }

    /// Takes up a waterfall of `width` columns. The result must be painted into `vertices` before the next draw.
    pub fn reshape(
        &mut self,
        (interop, compute): (&Interop, &Compute),
        (legend, width): (&Legend, usize),
        (look, detail): &(Look, Detail),
        bandwidth_at: impl Fn(u64) -> f64,
    ) -> Result<Shaping> {
        let mesh = Mesh::new(legend, width, look, *detail);
        let size = mesh.vertices();
        let (grid, vertices, heights) = match self.geometry.take().filter(|old| old.grid.size() == size) {
            Some(old) => (old.grid, old.vertices, Some(old.heights)),
            None => (VertexGrid::new(&self.gl, size)?, interop.vertices(size[0] * size[1])?, None),
        };
        let shaping = Shaping::new(compute, &mesh, legend, bandwidth_at, heights)?;
        self.geometry = Some(Geometry { mesh, detail: *detail, grid, vertices, heights: shaping.heights.clone() });
        self.is_stale = true;
        Ok(shaping)
    }

    pub fn draw(
        &mut self,
        pane: Viewport,
        projection: Projection,
        (colormap, palette): (Colormap, &Texture),
    ) -> Result<()> {
        let Some(Geometry { detail, grid, vertices, .. }) = &self.geometry else { return Ok(()) };
        let longest = pane.size[0].max(pane.size[1]);
        let size = pane.size.map(|side| side * if longest <= 4096 { detail.oversampling } else { 1 });
        let drawn = match self.drawn.take().filter(|drawn| drawn.colours().size() == size) {
            Some(drawn) => self.drawn.insert(drawn),
            None => {
                self.drawn_for = None;
                self.drawn.insert(DepthPicture::new(&self.gl, size)?)
            }
        };
        let wanted = (projection, colormap, Theme::current());
        if std::mem::take(&mut self.is_stale) | (self.drawn_for.replace(wanted) != Some(wanted)) {
            let Projection { camera, shrink, scale, shift } = projection;
            let mut uniforms = camera.uniforms().to_vec();
            uniforms.extend([
                (c"fit", Uniform::Vec4([scale[0], scale[1], shift[0], shift[1]])),
                (c"depth_map", Uniform::Vec2([DEPTH_MAP[1], DEPTH_MAP[0]])),
                (c"shrink", Uniform::Float(shrink)),
                (c"box_height", Uniform::Float(BOX[2])),
                (c"palette", Uniform::Texture(palette)),
                (c"floor_colour", Uniform::Vec4(FLOOR.get().to_normalized_gamma_f32())),
            ]);
            let is_oldest_nearest = camera.azimuth.to_radians().cos() > 0.0;
            let whole = Viewport { origin: [0; 2], size };
            drawn.redraw(|| self.surface.draw_grid(whole, (vertices.gl(), grid), is_oldest_nearest, &uniforms))?;
        }
        self.picture.draw(pane, 1, Blend::Over, &[(c"picture", Uniform::Texture(drawn.colours()))])
    }

    /// The columns and the ages of the cells whose points are the corners of what was last drawn at `place`.
    pub fn cells_at(&self, place: [f32; 2]) -> Result<Option<(Range<usize>, Range<u64>)>> {
        let (Some(mesh), Some(drawn), Some((projection, ..))) = (self.mesh(), &self.drawn, self.drawn_for) else {
            return Ok(None);
        };
        let size = drawn.colours().size();
        let pixel = [0, 1].map(|axis| (((place[axis] + 1.0) / 2.0 * size[axis] as f32) as usize).min(size[axis] - 1));
        let Some(depth) = drawn.depth_at(pixel)? else { return Ok(None) };
        let middle = [0, 1].map(|axis| (2 * pixel[axis] + 1) as f32 / size[axis] as f32 - 1.0);
        let shares = projection.shares_at(middle, depth);
        // A line's pixel may lie a little beside its point.
        let [[left, right], [newer, older]] = [0, 1].map(|axis| {
            let reach = 0.1 + 2.0 * mesh.size[axis] as f32 / size[axis] as f32;
            let point = shares[axis] * mesh.size[axis] as f32 - 0.5;
            [point - reach, point + reach + 1.0].map(|point| (point as usize).min(mesh.size[axis] - 1))
        });
        let ages = mesh.window.ages(newer).start..mesh.window.ages(older).end;
        Ok(Some((mesh.columns_of(left).start..mesh.columns_of(right).end, ages)))
    }
}
