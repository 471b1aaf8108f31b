//! A galaxy's picture, drawn off screen with the window's own code.

use anyhow::Result;

use crate::fft::Compute;
use crate::formats::raster::Raster;
use crate::gpu::opengl::{Framebuffer, Gl, Viewport};
use crate::render::{CanvasView, Painter, SkyLook};
use crate::screen::Devices;
use crate::sims::{Model, Pane, Run, Setup, Values};

const SIZE: [usize; 2] = [1024; 2];

/// The fields drop in order: what is shared before its contexts.
pub struct SkyCamera {
    view: CanvasView,
    painter: Painter,
    /// A run must be built on this to be photographed.
    pub compute: Compute,
    devices: Devices,
}

impl SkyCamera {
    pub fn new(devices: Devices) -> Result<Self> {
        let compute = Compute::new(devices.interop.context())?;
        Ok(Self { view: CanvasView::new(devices.interop.gl())?, painter: Painter::new(&compute)?, compute, devices })
    }

    pub fn photograph(&mut self, run: &mut Run) -> Result<Raster> {
        let (interop, canvas) = (&self.devices.interop, run.draw(&[Pane::Particles, Pane::Field], None)?);
        self.view.paint(interop, &self.painter, &canvas, SIZE[0], None)?;
        photograph(&mut self.view, interop.gl(), run.values())
    }
}

/// The particles that were last painted in `view`, through the camera of `values`.
pub fn photograph(view: &mut CanvasView, gl: &Gl, values: &Values) -> Result<Raster> {
    let draw = || view.draw_sky(Viewport { origin: [0; 2], size: SIZE }, &SkyLook::of(values));
    Ok(Raster::opaque(SIZE, &Framebuffer::capture(gl, SIZE, draw)?))
}

/// The size of a saved picture or frame.
pub fn picture_size(setup: &Setup) -> [usize; 2] {
    if matches!(setup.model, Model::Galaxy) { SIZE } else { setup.size }
}
