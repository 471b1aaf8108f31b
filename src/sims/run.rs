//! A simulation under way: its clock, its health and its pictures.

use anyhow::Result;
use num_complex::Complex32;

use super::observe::Observer;
use super::{Description, MOST_STEPS_AT_ONCE, OwnSpectrum, Pane, Simulation, Stroke, Survey, Values};
use crate::fft::Compute;
use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;

/// How much of a past size the colours remember at each picture, so that they do not flicker.
const LEVEL_MEMORY: f64 = 0.96;

#[derive(Debug, thiserror::Error)]
#[error("the run blew up by step {step}. {remedy}")]
pub struct BlowUp {
    step: u64,
    remedy: String,
}

/// Finished pictures, which travel to the window's thread and back.
pub struct Canvas {
    pub size: [usize; 2],
    /// RGBA bytes, row by row from the top.
    pub panes: Vec<(Pane, Buffer<u32>)>,
}

pub struct Run {
    pub compute: Compute,
    pub simulation: Box<dyn Simulation>,
    pub description: Description,
    pub size: [usize; 2],
    values: Values,
    start: Option<Buffer<Complex32>>,
    observer: Observer,
    first: Survey,
    level: Survey,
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
        let (observer, first, level) = (Observer::new(compute, size)?, Survey::default(), Survey::default());
        Ok(Self {
            compute: compute.clone(),
            simulation,
            description,
            size,
            values,
            start,
            observer,
            first,
            level,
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

    /// A new preset also resets.
    pub fn set(&mut self, values: Values) -> Result<()> {
        let is_new_preset = values.preset != self.values.preset;
        self.simulation.configure(&values)?;
        self.values = values;
        if is_new_preset { self.reset() } else { Ok(()) }
    }

    pub fn reset(&mut self) -> Result<()> {
        self.simulation.reset(self.start.as_ref().filter(|_| self.values.preset.is_none()))?;
        self.first = self.survey()?;
        (self.level, self.steps, self.time) = (self.first, 0, 0.0);
        Ok(())
    }

    /// `on_probe` is given the probe's samples, still on the device, and how many there are.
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

    fn survey(&mut self) -> Result<Survey> {
        self.observer.survey(&self.simulation.field()?)
    }

    /// Fails with `BlowUp` if the field has.
    pub fn check(&mut self) -> Result<Survey> {
        let survey = self.survey()?;
        if survey.peak > self.simulation.largest_sane(self.first.peak) {
            return Err(BlowUp { step: self.steps, remedy: self.simulation.remedy() }.into());
        }
        Ok(survey)
    }

    /// Sets the colours' scale: slowly for a moving picture, and at once for a still one.
    pub fn follow(&mut self, survey: Survey, is_moving: bool) -> Result<()> {
        let memory = if is_moving { LEVEL_MEMORY } else { 0.0 };
        let follow = |old: f64, new: f64| new.max(old * memory + new * (1.0 - memory));
        self.level = Survey { peak: follow(self.level.peak, survey.peak), rms: follow(self.level.rms, survey.rms) };
        if is_moving { self.simulation.keep_lively(survey.rms / self.first.rms) } else { Ok(()) }
    }

    /// Draws `panes`, in the buffers of `previous` where it has them, and waits until they are done.
    pub fn draw(&mut self, panes: &[Pane], previous: Option<Canvas>) -> Result<Canvas> {
        let mut spare = previous.map(|canvas| canvas.panes).unwrap_or_default();
        let mut canvas = Canvas { size: self.size, panes: Vec::new() };
        for &pane in panes {
            let pixels = spare
                .pop()
                .map_or_else(|| self.compute.queue.zeros(self.size[0] * self.size[1]), |(_, pixels)| Ok(pixels))?;
            if pane == Pane::Spectrum {
                let spectrum = self.spectrum()?;
                self.observer.colour_spectrum(
                    &spectrum,
                    self.simulation.spectrum_zoom(),
                    self.description.spectrum_range,
                    &pixels,
                )?;
            } else if !self.simulation.colour(pane, self.level, &pixels)? {
                self.observer.colour_field(
                    &self.simulation.field()?,
                    self.level,
                    self.description.is_complex,
                    &pixels,
                )?;
            }
            canvas.panes.push((pane, pixels));
        }
        self.compute.queue.finish()?;
        Ok(canvas)
    }

    fn spectrum(&mut self) -> Result<OwnSpectrum> {
        match self.simulation.own_spectrum() {
            Some(spectrum) => Ok(spectrum),
            None => self.observer.spectrum_of(&self.simulation.field()?),
        }
    }

    pub fn read_field(&mut self) -> Result<Vec<Complex32>> {
        Ok(self.compute.queue.read_all(&self.simulation.field()?)?)
    }

    pub fn read_spectrum(&mut self) -> Result<Vec<Complex32>> {
        let bins = self.spectrum()?.bins;
        Ok(self.compute.queue.read_all(&bins)?)
    }

    /// The field's picture as it goes into a file.
    pub fn read_raster(&mut self) -> Result<Raster> {
        match self.simulation.stored_result()? {
            Some(raster) => Ok(raster),
            None => Ok(Raster::opaque(self.size, &self.read_picture()?)),
        }
    }

    /// The field's picture as RGBA bytes, a pixel for each cell.
    pub fn read_picture(&mut self) -> Result<Vec<u8>> {
        let survey = self.check()?;
        self.follow(survey, false)?;
        let canvas = self.draw(&[Pane::Field], None)?;
        Ok(self.compute.queue.read_all(&canvas.panes[0].1.cast())?)
    }
}
