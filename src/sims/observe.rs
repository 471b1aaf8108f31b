//! Measures and colours the field of any simulation. The kernels are in `kernels/sims/observe.cl`.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::grid::{GridProgram, PlaneFft};
use super::keys::{RAMP_STEPS, RAMPS, REACH, spectrum_colour};
use super::legend::Reading;
use super::simulation::{FieldLevel, OwnSpectrum, gain_for};
use crate::dsp::level::decibels;
use crate::fft::{Compute, Direction, Shape};
use crate::gpu::opencl::Buffer;
use crate::kernel_file;

/// How many partial results are read back to the host.
const READ_BACK: usize = 16;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Shading {
    zoom: f32,
    top: f32,
    range: f32,
    has_gains: i32,
}

pub(super) struct FieldInspector {
    program: GridProgram,
    partials: [Buffer<Complex32>; 2],
    palette: Buffer<[u8; 4]>,
    /// The plan and its output, which are made when a spectrum is first asked for.
    transform: Option<(PlaneFft, Buffer<Complex32>)>,
    /// The spectrum that was last coloured, and the magnitude of its strongest bin.
    shown: Option<(OwnSpectrum, f32)>,
    ramps: Vec<[u8; 4]>,
}

impl FieldInspector {
    pub fn new(compute: &Compute, size: [usize; 2]) -> Result<Self> {
        let colour = |index: u8| {
            let [red, green, blue] = spectrum_colour(index);
            [red, green, blue, u8::MAX]
        };
        let items = if compute.target.shape == Shape::Groups { 1 << 14 } else { 1 << 9 };
        Ok(Self {
            program: GridProgram::new(compute, size, kernel_file!("sims/observe.cl"))?,
            partials: [compute.buffer(items)?, compute.buffer(READ_BACK)?],
            palette: compute.table(&(0..=u8::MAX).map(colour).collect::<Vec<_>>())?,
            transform: None,
            shown: None,
            ramps: Vec::new(),
        })
    }

    /// Finds the peak and the RMS of `values`. It waits for the device, and reads back 128 bytes.
    pub fn measure(&self, values: &Buffer<Complex32>) -> Result<FieldLevel> {
        let [first, second] = &self.partials;
        for (from, to, merging) in [(values, first, 0), (first, second, 1)] {
            let (items, per_item) = (to.len(), from.len().div_ceil(to.len()));
            // A GPU is fastest when neighbouring work-items read neighbouring values, and a CPU when each work-item
            // reads a contiguous run.
            let strides = if self.program.compute.target.shape == Shape::Groups { [1, items] } else { [per_item, 1] };
            let plan = [from.len(), items, strides[0], strides[1], per_item, merging].map(|number| number as u32);
            self.program.run_on([items, 1], "survey", |launch| launch.scalars(plan).arg(from).arg(to))?;
        }
        let results = self.program.compute.queue.read_all(second)?;
        let squares: f64 = results.iter().map(|result| f64::from(result.im)).sum();
        Ok(FieldLevel {
            peak: results.iter().map(|result| result.re).fold(0.0, f32::max).into(),
            rms: (squares / values.len() as f64).sqrt(),
        })
    }

    pub fn spectrum_of(&mut self, field: &Buffer<Complex32>) -> Result<OwnSpectrum> {
        let (fft, bins) = match &self.transform {
            Some(transform) => transform,
            None => {
                self.transform.insert((PlaneFft::new(&self.program.compute, self.program.size)?, self.program.plane()?))
            }
        };
        fft.run(field, bins, Direction::Forward)?;
        Ok(OwnSpectrum { bins: bins.clone(), gains: None })
    }

    /// The colours run `range` decibels down from the strongest bin.
    pub fn colour_spectrum(
        &mut self,
        spectrum: OwnSpectrum,
        zoom: f64,
        range: f64,
        pixels: &Buffer<u32>,
    ) -> Result<()> {
        let top = self.measure(&spectrum.bins)?.peak.clamp(1e-30, 1e30) as f32;
        let shading =
            Shading { zoom: zoom as f32, top, range: range as f32, has_gains: spectrum.gains.is_some().into() };
        let gains = spectrum.gains.clone().unwrap_or_else(|| spectrum.bins.cast());
        self.program.run("colour_spectrum", |launch| {
            launch.scalars(shading).arg(&spectrum.bins).arg(&gains).arg(&self.palette).arg(pixels)
        })?;
        self.shown = Some((spectrum, top));
        Ok(())
    }

    /// A bin of the spectrum that was last coloured, in decibels from the strongest, and a filter's gain there.
    pub fn read_bin(&self, bin: usize) -> Result<Reading> {
        let (Some((spectrum, top)), queue) = (&self.shown, &self.program.compute.queue) else { return Ok(Vec::new()) };
        let share = f64::from(queue.read(&spectrum.bins, bin..bin + 1)?[0].norm()) / f64::from(*top);
        let gain = spectrum.gains.as_ref().map(|gains| queue.read(gains, bin..bin + 1)).transpose()?;
        let level = ("dB".into(), decibels(share * share));
        Ok([level].into_iter().chain(gain.map(|gain| ("gain".into(), gain[0].into()))).collect())
    }

    /// The colours of every `Ramp`, one after another. They are read back once.
    pub fn ramps(&mut self) -> Result<&[[u8; 4]]> {
        if self.ramps.is_empty() {
            let colours = self.program.compute.buffer(RAMPS * RAMP_STEPS)?;
            self.program.run_on([RAMP_STEPS, RAMPS], "colour_ramps", |launch| {
                launch.scalars(RAMP_STEPS as i32).scalars(REACH).arg(&colours)
            })?;
            self.ramps = self.program.compute.queue.read_all(&colours)?;
        }
        Ok(&self.ramps)
    }

    pub fn colour_field(
        &self,
        field: &Buffer<Complex32>,
        level: FieldLevel,
        is_complex: bool,
        pixels: &Buffer<u32>,
    ) -> Result<()> {
        let tint = [gain_for(level.peak).to_bits(), u32::from(!is_complex)];
        self.program.run("colour_field", |launch| launch.scalars(tint).arg(field).arg(pixels))
    }
}
