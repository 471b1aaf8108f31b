//! The surface that a `SpectrumView` raises from its waterfall.

use super::{SnapshotTextures, SpectrumView};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedTexture, SharedVertices};
use crate::gpu::opengl::Viewport;
use crate::render::surface::{Shaping, SurfaceView};
use crate::render::{Detail, Look, Mesh, Projection, View};

/// A cell of the waterfall, as the surface shows it.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceCell {
    /// How far across the frequencies its middle lies.
    pub fraction: f64,
    /// The middle of its row.
    pub sample: f64,
    pub power: f32,
    pub noise_bandwidth: f64,
}

impl SnapshotTextures {
    fn bandwidth_at(&self, age: u64) -> f64 {
        let row = self.legend.timeline.end_row.saturating_sub(age.saturating_add(1));
        let older = self.older_rows.iter().find(|(rows, _)| rows.contains(&row));
        older.map_or(self.legend.noise_bandwidth, |(_, settings)| settings.noise_bandwidth)
    }
}

impl SpectrumView {
    /// From the next painting on, there is a surface for `look` if its style has one.
    pub fn want_surface(&mut self, look: &Look, detail: Detail) {
        self.wanted_surface = (look.style.view == View::Surface).then_some((*look, detail));
        self.surface.take_if(|_| self.wanted_surface.is_none());
    }

    pub fn surface_mesh(&self) -> Option<&Mesh> {
        self.surface.as_ref()?.mesh()
    }

    pub fn surface_vertices(&self) -> Option<&SharedVertices> {
        self.surface.as_ref()?.vertices()
    }

    /// The textures of the traces, persistence and the rows, and the surface's vertices.
    pub(in crate::render) fn shared_objects(&self) -> (Option<[&SharedTexture; 3]>, Option<&SharedVertices>) {
        (self.textures.as_ref().map(|own| [&own.traces, &own.persistence, &own.rows]), self.surface_vertices())
    }

    /// What must be painted into the surface's vertices, if the rows or the look have changed.
    pub(in crate::render) fn reshape_surface(
        &mut self,
        interop: &Interop,
        compute: &Compute,
    ) -> Result<Option<Shaping>> {
        let (Some(textures), Some(wanted)) = (&self.textures, &self.wanted_surface) else { return Ok(None) };
        let kept = self.surface.take().map_or_else(|| SurfaceView::new(interop.gl()), Ok)?;
        let surface = self.surface.insert(kept);
        if !std::mem::take(&mut self.has_new_rows) && surface.mesh().is_some_and(|mesh| mesh.suits(&wanted.0)) {
            return Ok(None);
        }
        let waterfall = (&textures.legend, textures.rows.size()[0]);
        surface.reshape((interop, compute), waterfall, wanted, |age| textures.bandwidth_at(age)).map(Some)
    }

    pub(super) fn draw_surface(&mut self, look: &Look, pane: Viewport, pixels_per_point: f32) -> Result<()> {
        self.palette.set(look.style.colormap)?;
        let projection = Projection::fitting(look.style.camera, pane.size.map(|side| side as f32 / pixels_per_point));
        let colours = (look.style.colormap, self.palette.texture());
        self.surface.as_mut().map_or(Ok(()), |surface| surface.draw(pane, projection, colours))
    }

    /// The highest cell beside what the surface shows at `place`, which is one of `Projection`'s.
    pub fn surface_at(&self, place: [f32; 2]) -> Result<Option<SurfaceCell>> {
        let (Some(textures), Some(surface)) = (&self.textures, &self.surface) else { return Ok(None) };
        let Some((columns, ages)) = surface.cells_at(place)? else { return Ok(None) };
        let (timeline, width, mut cells) = (textures.legend.timeline, textures.rows.size()[0], Vec::new());
        for age in ages {
            let row = timeline.end_row - 1 - age;
            let texels = textures.rows.gl().read([columns.start, timeline.slot(row)], [columns.len(), 1])?;
            let (sample, noise_bandwidth) = (timeline.sample_at(row as f64 + 0.5), textures.bandwidth_at(age));
            cells.extend(columns.clone().zip(bytemuck::pod_collect_to_vec(&texels)).map(|(column, power)| {
                SurfaceCell { fraction: (column as f64 + 0.5) / width as f64, sample, power, noise_bandwidth }
            }));
        }
        // A bin may be several columns wide, and its frequency is in their middle.
        let highest = cells.iter().map(|cell| cell.power).fold(0.0, f32::max);
        cells.retain(|cell| cell.power == highest);
        Ok(cells.get(cells.len() / 2).copied())
    }
}
