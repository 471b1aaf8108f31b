//! The kernels that write shared textures and vertices.

use std::ops::Range;

use super::surface::SurfaceKernels;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::interop::{Acquired, AcquiredVertices, Frame};
use crate::gpu::opencl::{Arg, Buffer, Image, Kernel, Launch, PixelFormat};
use crate::gpu::opengl::Vertex;
use crate::kernel_file;
use crate::sims::{Canvas, Pane};
use crate::spectrum::{LEVELS, LINES, Snapshot};

pub struct Painter {
    pub(super) compute: Compute,
    pub(super) surface: SurfaceKernels,
    rows: Kernel,
    pixels: Kernel,
    vertices: Kernel,
}

impl Painter {
    /// Compiles the kernels, and launches each one for textures. That is slow, so call it off the window's thread.
    pub fn new(compute: &Compute) -> Result<Self> {
        let program = compute.build(&compute.scalar_source().file(kernel_file!("paint.cl")))?;
        let painter = Self {
            compute: compute.clone(),
            surface: SurfaceKernels::new(compute)?,
            rows: program.kernel("paint_rows")?,
            pixels: program.kernel("paint_pixels")?,
            vertices: program.kernel("paint_vertices")?,
        };
        let (trial, zero) = (Image::new(compute.context(), PixelFormat::R32F, [1, 1])?, compute.queue.zeros::<f32>(1)?);
        compute.queue.run(painter.rows(&zero, &trial, [1, 1], 0..1))?;
        compute
            .queue
            .run(painter.pixels.launch(compute.grid(1, 1)).scalars([1_u32, 1, 1, 0, 0]).arg(&zero).arg(&trial))?;
        painter.surface.warm_up(&trial)?;
        compute.queue.finish().map(|()| painter)
    }

    /// The launch that copies `rows` of `values` into `target`. Past the last row they wrap to the first.
    fn rows<'a>(
        &self,
        values: &Buffer<f32>,
        target: &impl Arg<'a>,
        [width, height]: [usize; 2],
        rows: Range<usize>,
    ) -> Launch<'a> {
        let scalars = [width, height, rows.start].map(|number| number as u32);
        self.rows.launch(self.compute.grid(width, rows.len())).scalars(scalars).arg(values).arg(target)
    }

    pub(super) fn paint_values<'a>(
        &self,
        frame: &Frame<'a>,
        target: &Acquired<'a>,
        values: &Buffer<f32>,
    ) -> Result<()> {
        frame.run(self.rows(values, target, target.size(), 0..target.size()[1]))
    }

    pub(super) fn paint_vertices<'a>(
        &self,
        frame: &Frame<'a>,
        target: &AcquiredVertices<'a>,
        values: &Buffer<Vertex>,
    ) -> Result<()> {
        let count = values.len().min(target.count());
        frame.run(self.vertices.launch(self.compute.grid(count, 1)).scalars(count as u32).arg(values).arg(target))
    }

    pub(super) fn paint_snapshot<'a>(
        &self,
        frame: &Frame<'a>,
        [traces, persistence, rows]: [&Acquired<'a>; 3],
        snapshot: &Snapshot,
    ) -> Result<()> {
        let timeline = snapshot.legend.timeline;
        let first = timeline.slot(snapshot.fresh_rows.start);
        let fresh = first..first + (snapshot.fresh_rows.end - snapshot.fresh_rows.start) as usize;
        rows.limit_to_rows(vec![
            fresh.start..fresh.end.min(timeline.slots),
            0..fresh.end.saturating_sub(timeline.slots),
        ]);
        frame.run(self.rows(&snapshot.traces, traces, traces.size(), 0..LINES))?;
        frame.run(self.rows(&snapshot.persistence, persistence, persistence.size(), 0..LEVELS))?;
        frame.run(self.rows(&snapshot.rows, rows, rows.size(), fresh))
    }

    /// Puts the panes one below the other, each `factor` times smaller.
    pub(super) fn paint_canvas<'a>(
        &self,
        frame: &Frame<'a>,
        target: &Acquired<'a>,
        canvas: &Canvas,
        factor: usize,
    ) -> Result<()> {
        let [width, height] = canvas.size.map(|side| side.div_ceil(factor));
        canvas.panes.iter().enumerate().try_for_each(|(index, (pane, pixels))| {
            let shrink = [canvas.size[0], canvas.size[1], factor, index * height, usize::from(*pane == Pane::Spectrum)];
            frame.run(
                self.pixels
                    .launch(self.compute.grid(width, height))
                    .scalars(shrink.map(|number| number as u32))
                    .arg(pixels)
                    .arg(target),
            )
        })
    }
}
