//! One stage of a down-converter, by overlap-save: a forward transform of each frame, and a slice of it for each channel.

use bytemuck::{Pod, Zeroable};
use indexmap::IndexSet;
use num_complex::Complex32;

use super::Detector;
use super::plan::{SLICE, StagePlan};
use crate::dsp::sample::SampleFormat;
use crate::fft::{Compute, Layout, Plan, Seating, Shape, Stages, Tile, tile_twiddles};
use crate::gpu::opencl::{Buffer, Grid, Kernel, ProgramSource, View};
use crate::gpu::{Error, Result};
use crate::kernel_file;
use crate::stream::with_decoder;

/// Kernels read whole vectors, and so a little past the last sample.
const SLACK_POINTS: usize = 16;

/// Successive samples of one or more signals, on the device.
#[derive(Clone)]
pub struct SampleLines {
    pub buffer: Buffer<u8>,
    /// The first sample's place in the buffer, and the distance from each line to the next, in samples.
    pub start: usize,
    pub pitch: usize,
    pub count: usize,
    /// The number of the first sample.
    pub first: i64,
}

/// What a stage does for one channel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    /// In 2^-64 cycles an input sample.
    pub phase_step: u64,
    /// In cycles an output sample.
    pub width: f64,
    pub detector: Detector,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StageSpec {
    pub plan: StagePlan,
    pub format: SampleFormat,
    pub most_channels: usize,
    /// Whether each channel has its own line of input, as after the first stage.
    pub has_lines: bool,
    /// The usual most samples in a block. Longer ones take more launches.
    pub block_samples: usize,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct InputScalars {
    block: [u32; 3],
    ring: [u32; 2],
    first: i32,
    hop: u32,
    frames: u32,
}

/// Output number `k` is at input sample `k * decimation`.
pub(super) struct ConverterStage {
    compute: Compute,
    pub spec: StageSpec,
    forward: Stages,
    keep: Kernel,
    convert: Kernel,
    tile: Tile,
    twiddles: Buffer<Complex32>,
    most_frames: usize,
    /// For each line, the last frame's length of input, by its number modulo that length.
    ring: Buffer<Complex32>,
    spectra: Buffer<Complex32>,
    outputs: Buffer<Complex32>,
    channels: Buffer<[u32; 4]>,
    filters: Buffer<f32>,
    /// The number of the next output.
    next: i64,
}

impl ConverterStage {
    /// Compiles the kernels, without proving them. It has no channel until `tune`.
    pub fn new(compute: &Compute, spec: StageSpec) -> Result<Self> {
        let (StageSpec { plan, most_channels, .. }, target) = (spec, &compute.target);
        let (length, lines) = (plan.frame_length(), if spec.has_lines { most_channels } else { 1 });
        let affordable = target.scratch_points() / (lines * length).max(most_channels * SLICE);
        let most_frames = affordable.min(spec.block_samples / (plan.hop() * plan.decimation as usize) + 1).max(1);

        let with_input = |source| Ok(with_decoder(source, &spec.format)?.file(kernel_file!("channels/input.cl")));
        let reader = |source| {
            with_input(source).map(|source: ProgramSource| match target.shape {
                Shape::Groups => source.file(kernel_file!("channels/frames_groups.cl")),
                Shape::Lanes => source.file(kernel_file!("channels/frames_lanes.cl")),
            })
        };
        let (tile, source) = slice_source(compute)?;
        let keep = with_input(compute.scalar_source())?.file(kernel_file!("channels/keep.cl"));
        Ok(Self {
            compute: compute.clone(),
            spec,
            forward: Stages::with_reader(
                compute,
                &Plan::new(length, Layout::Rows, target),
                lines * most_frames,
                reader,
            )?,
            keep: compute.build(&keep)?.kernel("keep")?,
            convert: compute.build(&source)?.kernel("convert")?,
            twiddles: compute.table(&tile_twiddles(&tile))?,
            tile,
            most_frames,
            ring: compute.queue.zeros(lines * length)?,
            spectra: compute.buffer(lines * most_frames * length)?,
            outputs: compute.queue.zeros(most_channels * most_frames * plan.hop() + SLACK_POINTS)?,
            channels: compute.buffer(0)?,
            filters: compute.buffer(0)?,
            next: 0,
        })
    }

    /// The most outputs of each channel that one call of `convert` gives.
    pub fn most_outputs(&self) -> usize {
        self.most_frames * self.spec.plan.hop()
    }

    /// Sets the channels, from the next frame on.
    pub fn tune(&mut self, slices: &[Slice]) -> Result<()> {
        Error::check_limit("a down-converter", "channels", slices.len() as u64, self.spec.most_channels as u64)?;
        let mut widths = IndexSet::new();
        let row = |slice: &Slice| {
            let (filter, _) = widths.insert_full(slice.width.to_bits());
            let is_fm = slice.detector == Detector::Frequency;
            [slice.phase_step as u32, (slice.phase_step >> 32) as u32, filter as u32, is_fm.into()]
        };
        self.channels = self.compute.table(&slices.iter().map(row).collect::<Vec<_>>())?;
        let gains = widths.into_iter().flat_map(|width| self.filter(f64::from_bits(width)));
        self.filters = self.compute.table(&gains.map(|gain| gain as f32).collect::<Vec<_>>())?;
        Ok(())
    }

    /// The plan's filter, with the scales of the transform and the format. Real input is doubled, so that a tone keeps
    /// its level.
    pub fn filter(&self, width: f64) -> impl Iterator<Item = f64> + use<> {
        let StageSpec { plan, format, .. } = self.spec;
        let scale =
            if format.complex { 1.0 } else { 2.0 } / (format.encoding.full_scale() * plan.frame_length() as f64);
        plan.filter(width).into_iter().map(move |gain| gain * scale)
    }

    /// Starts at output `next`, with zeros before the input that is to come.
    pub fn begin(&mut self, next: i64) -> Result<()> {
        self.next = next;
        self.compute.queue.clear(&self.ring)
    }

    /// Zeroes what is kept of one channel's own input.
    pub fn forget(&self, channel: usize) -> Result<()> {
        let length = self.spec.plan.frame_length();
        self.compute.queue.fill(&self.ring, channel * length..(channel + 1) * length, Complex32::ZERO)
    }

    /// The next outputs, which last until the next call. Call it until there are none, and then `keep`.
    /// With an `end`, zeros follow the input, and the outputs stop before that number. Otherwise only whole frames count.
    pub fn convert(&mut self, input: &SampleLines, end: Option<i64>) -> Result<Option<SampleLines>> {
        let (plan, channels, start) = (self.spec.plan, self.channels.len(), self.frame_start());
        let (length, hop, decimation) = (plan.frame_length(), plan.hop() as i64, plan.decimation as i64);
        let whole_frames = (input.first + input.count as i64 - start - length as i64).div_euclid(hop * decimation) + 1;
        let count = end.map_or(whole_frames * hop, |end| end - self.next).clamp(0, self.most_outputs() as i64) as usize;
        if count == 0 {
            return Ok(None);
        }
        let frames = count.div_ceil(plan.hop());
        let scalars = InputScalars { frames: frames as u32, ..self.input_scalars(input, start) };
        let spectra = View::packed(&self.spectra, self.lines() * frames, length)?;
        self.forward.run_reader(&|launch| launch.scalars(scalars).arg(&input.buffer).arg(&self.ring), &spectra)?;

        let line_frames = if self.spec.has_lines { frames } else { 0 };
        let sizes = [length.ilog2() as usize, channels, frames, line_frames, plan.margin()].map(|size| size as u32);
        let grid = Grid::groups(
            (channels * frames).div_ceil(self.tile.lines),
            self.tile.group_size(self.compute.target.shape),
        );
        let launch = self.convert.launch(grid).scalars([start as u32, (start >> 32) as u32]).scalars(sizes);
        let launch = launch.arg(&self.spectra).arg(&self.channels).arg(&self.filters).arg(&self.twiddles);
        self.compute.queue.run(launch.arg(&self.outputs))?;

        self.next += count as i64;
        let (pitch, first) = (frames * plan.hop(), self.next - count as i64);
        Ok(Some(SampleLines { buffer: self.outputs.cast(), start: 0, pitch, count, first }))
    }

    /// Keeps the samples of `input` that later frames need.
    pub fn keep(&self, input: &SampleLines) -> Result<()> {
        let first = self.frame_start().clamp(input.first, input.first + input.count as i64);
        let grid = self.compute.grid((input.count - (first - input.first) as usize).div_ceil(8), self.lines());
        let launch = self.keep.launch(grid).scalars(self.input_scalars(input, first));
        self.compute.queue.run(launch.arg(&input.buffer).arg(&self.ring))
    }

    fn lines(&self) -> usize {
        if self.spec.has_lines { self.channels.len() } else { 1 }
    }

    /// The number of the next frame's first input sample.
    fn frame_start(&self) -> i64 {
        (self.next - self.spec.plan.margin() as i64) * self.spec.plan.decimation as i64
    }

    fn input_scalars(&self, input: &SampleLines, first: i64) -> InputScalars {
        let plan = self.spec.plan;
        InputScalars {
            block: [input.start, input.count, input.pitch].map(|size| size as u32),
            ring: [input.first as u32, plan.frame_length() as u32],
            first: (first - input.first) as i32,
            hop: (plan.hop() as u64 * plan.decimation) as u32,
            frames: 1,
        }
    }
}

/// The tile of a slice's inverse transform, and the program that runs it.
fn slice_source(compute: &Compute) -> Result<(Tile, ProgramSource)> {
    let fitting = Tile::whole(SLICE, Seating::ALONG, &compute.target);
    let with_slices = |tile: &Tile| compute.tile_source(tile).file(kernel_file!("channels/slices.cl"));
    if compute.target.shape == Shape::Groups {
        let too_small = || Error::OutOfBounds("the device's work-groups are too small for a down-converter".into());
        let tile = fitting.ok_or_else(too_small)?;
        let source = with_slices(&tile).file(kernel_file!("channels/slices_groups.cl"));
        return Ok((tile, source));
    }
    let space = if fitting.is_some() { "local" } else { "private" };
    let tile = Tile::layered(SLICE, 1, Seating::ALONG, &compute.target);
    let source = with_slices(&tile).define("TILE_SPACE", space).file(kernel_file!("fft/blocks_lanes.cl"));
    Ok((tile, source.file(kernel_file!("channels/slices_lanes.cl"))))
}
