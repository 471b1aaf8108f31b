//! Measures and colours the field of any simulation. The kernels are in `kernels/sims/observe.cl`.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::grid::{GridProgram, PlaneFft};
use super::simulation::{FieldLevel, OwnSpectrum, gain_for};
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
}

impl FieldInspector {
    pub fn new(compute: &Compute, size: [usize; 2]) -> Result<Self> {
        let colour = |index: u8| {
            let [red, green, blue] = colorous::INFERNO.eval_rational(index.into(), 256).into_array();
            [red, green, blue, u8::MAX]
        };
        let items = if compute.target.shape == Shape::Groups { 1 << 14 } else { 1 << 9 };
        Ok(Self {
            program: GridProgram::new(compute, size, kernel_file!("sims/observe.cl"))?,
            partials: [compute.buffer(items)?, compute.buffer(READ_BACK)?],
            palette: compute.table(&(0..=u8::MAX).map(colour).collect::<Vec<_>>())?,
            transform: None,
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
    pub fn colour_spectrum(&self, spectrum: &OwnSpectrum, zoom: f64, range: f64, pixels: &Buffer<u32>) -> Result<()> {
        let top = self.measure(&spectrum.bins)?.peak.clamp(1e-30, 1e30) as f32;
        let shading =
            Shading { zoom: zoom as f32, top, range: range as f32, has_gains: spectrum.gains.is_some().into() };
        let gains = spectrum.gains.clone().unwrap_or_else(|| spectrum.bins.cast());
        self.program.run("colour_spectrum", |launch| {
            launch.scalars(shading).arg(&spectrum.bins).arg(&gains).arg(&self.palette).arg(pixels)
        })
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
