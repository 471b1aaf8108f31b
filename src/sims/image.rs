//! A picture, its spectrum, and what a filter leaves of it.

use std::any::Any;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use num_complex::Complex32;

use super::grid::{GridProgram, PlaneFft};
use super::{
    Axis, Description, FieldLegend, FieldLevel, OwnSpectrum, Pane, Parameter, ParameterRange, Phase, Reading, Shading,
    Simulation, Stroke, Values,
};
use crate::fft::{Compute, Direction};
use crate::formats::picture::{ImageData, ImageStorage, Planes};
use crate::formats::raster::Raster;
use crate::gpu::opencl::Buffer;
use crate::kernel_file;

pub(super) const BYTES_PER_CELL: u64 = 66;
/// A little past the corner of the spectrum.
const HIGHEST_FREQUENCY: f64 = 0.71;
/// The `channels` of a complex array, as in the kernels.
const MAGNITUDE: i32 = 2;

pub(super) fn describe(is_test_card: bool) -> Description {
    let frequency = |key, default, help| Parameter {
        range: ParameterRange::Number { slider: [0.002, HIGHEST_FREQUENCY], logarithmic: true, allowed: [0.0, 1.0] },
        ..Parameter::number(key, default, [0.0; 2], help)
    };
    Description {
        parameters: vec![
            Parameter::choice("filter", &["none", "low", "high", "band"], "Which frequencies pass"),
            frequency("cutoff", 0.05, "In cycles a pixel. For a band, its lower edge"),
            frequency("upper", 0.2, "A band's upper edge, in cycles a pixel"),
            Parameter::number("softness", 0.0, [0.0, 1.0], "Of the filter's edge. A hard edge makes the picture ring")
                .allowing([0.0, 1.0]),
            Parameter::scale("brush", 0.012, 6.0, "A notch's radius, in cycles a pixel"),
        ],
        presets: Vec::new(),
        tools: if is_test_card {
            &[("Notch", "Paint over the bright dots in the spectrum, and the stripes go. The right button erases")]
        } else {
            &[("Notch", "Paint on the spectrum to take frequencies out. The right button erases")]
        },
        drawn_on: Pane::Spectrum,
        title: "Filtered",
        is_complex: true,
        spectrum_range: 100.0,
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Filter {
    kind: i32,
    cutoff: f32,
    upper: f32,
    softness: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Tones {
    channels: i32,
    black_and_white: [f32; 2],
    is_filtered: i32,
    has_alpha: i32,
}

struct Plane {
    original: Buffer<Complex32>,
    spectrum: Buffer<Complex32>,
    filtered: Buffer<Complex32>,
}

pub struct FilteredImage {
    program: GridProgram,
    fft: PlaneFft,
    values: Values,
    tones: Tones,
    storage: Option<ImageStorage>,
    /// Alpha is shown but never filtered.
    alpha: Buffer<u16>,
    /// A colour picture has two planes. The gains are real and even, so two real channels can share a plane.
    planes: Vec<Plane>,
    brightness_spectrum: Buffer<Complex32>,
    notches: Buffer<f32>,
    gains: Buffer<f32>,
    is_stale: bool,
}

pub(super) fn build(compute: &Compute, size: [usize; 2], picture: ImageData) -> Result<Box<dyn Simulation>> {
    let (program, fft) =
        (GridProgram::new(compute, size, kernel_file!("sims/image.cl"))?, PlaneFft::new(compute, size)?);
    let (channels, values) = match picture.planes {
        Planes::Grey(values) => (0, vec![values]),
        Planes::Colour(red_green, blue) => (1, vec![red_green, blue]),
        Planes::Complex(values) => (MAGNITUDE, vec![values]),
    };
    let upload = |values: Vec<Complex32>| -> Result<Plane> {
        let plane = Plane { original: compute.table(&values)?, spectrum: program.plane()?, filtered: program.plane()? };
        fft.run(&plane.original, &plane.spectrum, Direction::Forward).map(|()| plane)
    };
    let planes = values.into_iter().map(upload).collect::<Result<Vec<_>>>()?;
    let mut brightness_spectrum = planes[0].spectrum.clone();
    if let [red_green, blue] = planes.as_slice() {
        brightness_spectrum = program.plane()?;
        program.run("take_brightness", |launch| {
            launch.arg(&red_green.original).arg(&blue.original).arg(&brightness_spectrum)
        })?;
        fft.run(&brightness_spectrum, &brightness_spectrum, Direction::Forward)?;
    }
    let alpha = picture.storage.as_ref().map(|storage| storage.alpha.as_slice()).filter(|alpha| !alpha.is_empty());
    Ok(Box::new(FilteredImage {
        values: Values::default(),
        tones: Tones { channels, black_and_white: picture.tones, is_filtered: 0, has_alpha: alpha.is_some().into() },
        alpha: compute.table(alpha.unwrap_or(&[u16::MAX]))?,
        storage: picture.storage,
        notches: program.plane()?,
        gains: program.plane()?,
        is_stale: true,
        planes,
        brightness_spectrum,
        program,
        fft,
    }))
}

impl FilteredImage {
    /// `None` unless it filters an array.
    pub fn array_is_complex(&self) -> Option<bool> {
        self.storage.is_none().then_some(self.tones.channels == MAGNITUDE)
    }

    /// The share of each bin that is taken out, in the order of `numpy.fft.fft2`.
    pub fn read_notches(&self) -> Result<Vec<f32>> {
        Ok(self.program.compute.queue.read_all(&self.notches)?)
    }

    fn shown(&self, pane: Pane) -> impl Iterator<Item = &Buffer<Complex32>> {
        self.planes.iter().map(move |plane| if pane == Pane::Field { &plane.filtered } else { &plane.original })
    }
}

impl dyn Simulation {
    pub fn as_image(&mut self) -> Option<&mut FilteredImage> {
        (self as &mut dyn Any).downcast_mut()
    }
}

impl Simulation for FilteredImage {
    fn configure(&mut self, values: &Values) -> Result<()> {
        (self.values, self.is_stale) = (values.clone(), true);
        Ok(())
    }

    /// An image's state is its notches.
    fn reset(&mut self, start: Option<&Buffer<Complex32>>) -> Result<()> {
        self.is_stale = true;
        match start {
            Some(start) => self.program.run("take_notches", |launch| launch.arg(start).arg(&self.notches)),
            None => Ok(self.program.compute.queue.clear(&self.notches)?),
        }
    }

    /// A picture has no time to step through.
    fn step(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn stroke(&mut self, stroke: &Stroke) -> Result<()> {
        if stroke.phase == Phase::Released {
            return Ok(());
        }
        self.is_stale = true;
        let radius = self.values["brush"] as f32 * if stroke.secondary { 2.0 } else { 1.0 };
        self.program.run("draw", |launch| launch.scalars(stroke.scalars(radius)).arg(&self.notches))
    }

    fn field(&mut self) -> Result<Buffer<Complex32>> {
        if std::mem::take(&mut self.is_stale) {
            let [cutoff, upper, softness] = ["cutoff", "upper", "softness"].map(|key| self.values[key] as f32);
            let filter = Filter { kind: self.values["filter"] as i32, cutoff, upper, softness };
            self.program.run("build_gains", |launch| launch.scalars(filter).arg(&self.notches).arg(&self.gains))?;
            for plane in &self.planes {
                self.program
                    .run("apply_gains", |launch| launch.arg(&plane.spectrum).arg(&self.gains).arg(&plane.filtered))?;
                self.fft.run(&plane.filtered, &plane.filtered, Direction::Inverse)?;
            }
        }
        Ok(self.planes[0].filtered.clone())
    }

    fn colour(&mut self, pane: Pane, _: FieldLevel, pixels: &Buffer<u32>) -> Result<bool> {
        self.field()?;
        let tones = Tones { is_filtered: (pane == Pane::Field).into(), ..self.tones };
        let [first, last] = [&self.planes[0], &self.planes[self.planes.len() - 1]]
            .map(|plane| if pane == Pane::Field { &plane.filtered } else { &plane.original });
        self.program.run("colour", |launch| {
            launch.scalars(tones).arg(first).arg(last).arg(&self.alpha).arg(&self.gains).arg(pixels)
        })?;
        Ok(true)
    }

    fn legend(&mut self, pane: Pane, _: FieldLevel) -> Result<FieldLegend> {
        self.field()?;
        let [black, white] = self.tones.black_and_white.map(f64::from);
        let mut shift = 0.0;
        if pane == Pane::Field && self.tones.channels != MAGNITUDE {
            shift = f64::from(1.0 - self.program.compute.queue.read(&self.gains, 0..1)?[0]) * (black + white) / 2.0;
        }
        Ok(FieldLegend {
            axes: Axis::of_cells(self.program.size, 1.0),
            quantity: ["value", "each channel", "|value|"][self.tones.channels as usize],
            shading: Shading::Grey([black - shift, white - shift]),
        })
    }

    fn values_at(&mut self, pane: Pane, cell: usize) -> Result<Option<Reading>> {
        self.field()?;
        let read = |plane| self.program.compute.queue.read(plane, cell..cell + 1);
        let parts = self.shown(pane).map(read).collect::<Result<Vec<_>, _>>()?.concat();
        let names = [&["value"][..], &["red", "green", "blue"], &["Re", "Im"]][self.tones.channels as usize];
        let values = parts.iter().flat_map(|z| [z.re, z.im]).map(f64::from);
        Ok(Some(names.iter().map(|&name| name.into()).zip(values).collect()))
    }

    fn stored_result(&mut self) -> Result<Option<Raster>> {
        self.field()?;
        let Some(storage) = &self.storage else { return Ok(None) };
        let queue = &self.program.compute.queue;
        let planes = self.planes.iter().map(|plane| queue.read_all(&plane.filtered)).collect::<Result<Vec<_>, _>>()?;
        // A file cannot hold negative values, so a mean that the filter removed is replaced by half of full scale.
        let mean_lost = 1.0 - queue.read(&self.gains, 0..1)?[0];
        Ok(Some(storage.pack(self.program.size, &planes, mean_lost * storage.full_scale() / 2.0)))
    }

    fn remedy(&self) -> String {
        "The picture's values are too large for a float: scale them down".into()
    }

    fn own_spectrum(&self) -> Option<OwnSpectrum> {
        Some(OwnSpectrum { bins: self.brightness_spectrum.clone(), gains: Some(self.gains.clone()) })
    }
}
