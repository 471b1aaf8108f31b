//! A running simulation: its clock, its check for a blow-up, and its pictures.

use anyhow::Result;
use num_complex::Complex32;

use super::observe::FieldInspector;
use super::{Description, FieldLevel, MOST_STEPS_AT_ONCE, OwnSpectrum, Pane, Simulation, Sky, Stroke, Values};
use crate::fft::Compute;
use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;

/// The weight of the old level when the colour scale is smoothed, which keeps the colours from flickering.
const LEVEL_MEMORY: f64 = 0.96;

#[derive(Debug, thiserror::Error)]
#[error("{fault} by step {step}. {remedy}")]
pub struct BlowUp {
    fault: &'static str,
    step: u64,
    remedy: String,
}

/// The finished panes. They go to the window's thread, which hands the buffers back for reuse.
pub struct Canvas {
    pub size: [usize; 2],
    /// RGBA bytes, row by row from the top.
    pub panes: Vec<(Pane, Buffer<u32>)>,
    /// For `Pane::Particles`, which is not among those.
    pub sky: Option<Sky>,
}

pub struct Run {
    pub compute: Compute,
    pub simulation: Box<dyn Simulation>,
    pub description: Description,
    pub size: [usize; 2],
    values: Values,
    start: Option<Buffer<Complex32>>,
    pub(super) inspector: FieldInspector,
    first: FieldLevel,
    pub(super) level: FieldLevel,
    steps: u64,
    time: f64,
}

impl Run {
    pub(super) fn new(
        compute: &Compute,
        mut simulation: Box<dyn Simulation>,
        description: Description,
        size: [usize; 2],
        values: Values,
        start: Option<Buffer<Complex32>>,
    ) -> Result<Self> {
        simulation.configure(&values)?;
        Ok(Self {
            compute: compute.clone(),
            simulation,
            description,
            size,
            values,
            start,
            inspector: FieldInspector::new(compute, size)?,
            first: FieldLevel::default(),
            level: FieldLevel::default(),
            steps: 0,
            time: 0.0,
        })
    }

    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Steps since the last reset, and the time that they stand for.
    pub fn clock(&self) -> (u64, f64) {
        (self.steps, self.time)
    }

    /// Applies `values`, and resets the run if the preset has changed.
    pub fn set(&mut self, values: Values) -> Result<()> {
        let is_new_preset = values.preset != self.values.preset;
        self.simulation.configure(&values)?;
        self.values = values;
        if is_new_preset || self.simulation.needs_reset() { self.reset() } else { Ok(()) }
    }

    pub fn reset(&mut self) -> Result<()> {
        self.simulation.reset(self.start.as_ref().filter(|_| self.values.preset.is_none()))?;
        self.first = self.measure()?;
        (self.level, self.steps, self.time) = (self.first, 0, 0.0);
        Ok(())
    }

    /// Takes `count` steps. After each batch, `on_probe` is given the probe's samples on the device, and their number.
    pub fn advance(
        &mut self,
        mut count: u64,
        mut on_probe: impl FnMut(&Buffer<f32>, usize) -> Result<()>,
    ) -> Result<()> {
        while count > 0 {
            let steps = count.min(MOST_STEPS_AT_ONCE as u64);
            self.simulation.step(steps as usize)?;
            if let Some(samples) = self.simulation.probe() {
                on_probe(samples, steps as usize)?;
            }
            self.steps += steps;
            self.time += steps as f64 * self.values.get("dt").unwrap_or(&1.0);
            count -= steps;
        }
        Ok(())
    }

    pub fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        self.simulation.stroke(stroke)
    }

    fn measure(&mut self) -> Result<FieldLevel> {
        self.inspector.measure(&self.simulation.field()?)
    }

    /// Measures the field, and fails with `BlowUp` if it has grown too large or is not finite.
    pub fn check(&mut self) -> Result<FieldLevel> {
        let found = self.measure()?;
        let has_grown = found.peak > self.simulation.blow_up_limit(self.first.peak);
        match has_grown.then_some("the run blew up").or(self.simulation.fault()?) {
            Some(fault) => Err(BlowUp { fault, step: self.steps, remedy: self.simulation.remedy() }.into()),
            None => Ok(found),
        }
    }

    /// Sets the colour scale, smoothly if `is_moving` and otherwise at once.
    pub fn scale_colours(&mut self, found: FieldLevel, is_moving: bool) {
        let memory = if is_moving { LEVEL_MEMORY } else { 0.0 };
        let smooth = |old: f64, new: f64| new.max(old * memory + new * (1.0 - memory));
        self.level = FieldLevel { peak: smooth(self.level.peak, found.peak), rms: smooth(self.level.rms, found.rms) };
    }

    /// Lets a run in the window start again, if `found` shows that it has faded.
    pub fn restart_if_faded(&mut self, found: FieldLevel) -> Result<()> {
        self.simulation.restart_if_faded(found.rms / self.first.rms)
    }

    /// Draws `panes`, in the buffers of `previous` where it has them, and waits until they are done.
    pub fn draw(&mut self, panes: &[Pane], previous: Option<Canvas>) -> Result<Canvas> {
        let (mut spare, old_sky) = previous.map(|canvas| (canvas.panes, canvas.sky)).unwrap_or_default();
        let galaxy = self.simulation.as_galaxy().filter(|_| panes.contains(&Pane::Particles));
        let sky = galaxy.map(|galaxy| galaxy.sky(old_sky)).transpose()?;
        let mut canvas = Canvas { size: self.size, panes: Vec::new(), sky };
        for &pane in panes.iter().filter(|&&pane| pane != Pane::Particles) {
            let pixels = spare
                .pop()
                .map_or_else(|| self.compute.queue.zeros(self.size[0] * self.size[1]), |(_, pixels)| Ok(pixels))?;
            if pane == Pane::Spectrum {
                let (spectrum, zoom) = (self.spectrum()?, self.simulation.spectrum_zoom());
                self.inspector.colour_spectrum(spectrum, zoom, self.description.spectrum_range, &pixels)?;
            } else if !self.simulation.colour(pane, self.level, &pixels)? {
                let field = self.simulation.field()?;
                self.inspector.colour_field(&field, self.level, self.description.is_complex, &pixels)?;
            }
            canvas.panes.push((pane, pixels));
        }
        self.compute.queue.finish()?;
        Ok(canvas)
    }

    fn spectrum(&mut self) -> Result<OwnSpectrum> {
        match self.simulation.own_spectrum() {
            Some(spectrum) => Ok(spectrum),
            None => self.inspector.spectrum_of(&self.simulation.field()?),
        }
    }

    pub fn read_field(&mut self) -> Result<Vec<Complex32>> {
        Ok(self.compute.queue.read_all(&self.simulation.field()?)?)
    }

    pub fn read_spectrum(&mut self) -> Result<Vec<Complex32>> {
        let bins = self.spectrum()?.bins;
        Ok(self.compute.queue.read_all(&bins)?)
    }

    /// Reads back the field's picture for writing to a file. A filtered image keeps the depth of its own file.
    pub fn read_raster(&mut self) -> Result<Raster> {
        match self.simulation.stored_result()? {
            Some(raster) => Ok(raster),
            None => Ok(Raster::opaque(self.size, &self.read_picture()?)),
        }
    }

    /// Reads back the field's picture as RGBA bytes, a pixel for each cell. Fails if the run has blown up.
    pub fn read_picture(&mut self) -> Result<Vec<u8>> {
        let found = self.check()?;
        self.scale_colours(found, false);
        self.read_pixels()
    }

    /// Reads back the field's picture as a frame of an animation, with the colour scale as it stands.
    pub fn read_frame(&mut self) -> Result<Raster> {
        Ok(Raster::opaque(self.size, &self.read_pixels()?))
    }

    fn read_pixels(&mut self) -> Result<Vec<u8>> {
        let canvas = self.draw(&[Pane::Field], None)?;
        Ok(self.compute.queue.read_all(&canvas.panes[0].1.cast())?)
    }
}
