//! One hand-over for all that a frame of the viewer paints.

use std::rc::Rc;

use super::{Painter, SpectrumView};
use crate::gpu::Result;
use crate::gpu::interop::{Interop, SharedTexture};
use crate::gpu::opencl::{Buffer, PixelFormat};
use crate::spectrum::Snapshot;

/// Finished values on the device, and the texture that they are to fill.
pub struct Painting {
    texture: Rc<SharedTexture>,
    values: Buffer<f32>,
}

impl Painting {
    /// `values` are rows of `width`. `kept` is the texture of the last such picture, which is replaced if it does not fit.
    pub(super) fn new(
        interop: &Interop,
        kept: &mut Option<Rc<SharedTexture>>,
        values: &Buffer<f32>,
        width: usize,
    ) -> Result<Self> {
        let size = [width, values.len() / width];
        let fitting = kept.take().filter(|texture| texture.size() == size);
        let texture = fitting.map_or_else(|| interop.texture(PixelFormat::R32F, size).map(Rc::new), Ok)?;
        Ok(Self { texture: kept.insert(texture).clone(), values: values.clone() })
    }
}

/// Paints `paintings`, a snapshot if there is one, and `view`'s surface if it has changed, between one acquire and one
/// release.
pub fn paint_together(
    interop: &Interop,
    painter: &Painter,
    paintings: &[Painting],
    view: &mut SpectrumView,
    snapshot: Option<&Snapshot>,
) -> Result<()> {
    let (mut textures, values): (Vec<_>, Vec<_>) =
        paintings.iter().map(|painting| (&*painting.texture, &painting.values)).unzip();
    snapshot.map(|snapshot| view.textures_for(interop, snapshot)).transpose()?;
    let shaping = view.reshape_surface(interop, &painter.compute)?;
    let (own, vertices) = view.shared_objects();
    textures.extend(own.filter(|_| snapshot.is_some() || shaping.is_some()).into_iter().flatten());
    if textures.is_empty() {
        return Ok(());
    }
    let vertices = Vec::from_iter(vertices.filter(|_| shaping.is_some()));
    interop.frame_with(&textures, &vertices, |frame, targets, vertices| {
        values.iter().zip(targets).try_for_each(|(values, target)| painter.paint_values(frame, target, values))?;
        let own @ [traces, persistence, rows] = &targets[values.len()..] else { return Ok(()) };
        match snapshot {
            Some(snapshot) => painter.paint_snapshot(frame, [traces, persistence, rows], snapshot)?,
            None => own.iter().for_each(|target| target.limit_to_rows(Vec::new())),
        }
        shaping
            .iter()
            .zip(vertices)
            .try_for_each(|(shaping, target)| painter.surface.paint(frame, shaping, rows, target))
    })
}
