//! A down-converter: a cascade of stages that takes any number of bands to one lower rate.

use super::plan::{StagePlan, phase_step};
use super::stage::{ConverterStage, SampleLines, Slice, StageSpec};
use super::{Channel, Detector};
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::stream::{DeviceBlock, Signal};

/// What becomes of the outputs near a stretch's ends, for which the filter lacks samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StretchEnds {
    /// Zeros stand in for the missing samples.
    Padded,
    /// They are left out.
    Trimmed,
}

/// Is given outputs, with a line of `Complex32` for each channel. They last until it returns.
pub type TakeOutputs<'a> = &'a mut dyn FnMut(&SampleLines) -> Result<()>;

/// Output number `k` is at input sample `k * decimation`, and each band is rotated by its phase since sample 0.
pub struct DownConverter {
    stages: Vec<ConverterStage>,
    decimation: u64,
    ends: StretchEnds,
    /// The number of the stretch's first sample.
    origin: i64,
}

impl DownConverter {
    /// Compiles and proves the kernels for up to `most_channels` bands of this `decimation`. Call `tune` and `begin` next.
    pub fn new(
        compute: &Compute,
        format: SampleFormat,
        decimation: u64,
        most_channels: usize,
        block_samples: usize,
        ends: StretchEnds,
    ) -> Result<Self> {
        let mut stages: Vec<ConverterStage> = Vec::new();
        for plan in StagePlan::cascade(decimation, most_channels) {
            let (format, block_samples) = match stages.last() {
                Some(earlier) => (SampleFormat::complex(Encoding::F32), earlier.most_outputs()),
                None => (format, block_samples),
            };
            let spec = StageSpec { plan, format, most_channels, has_lines: !stages.is_empty(), block_samples };
            stages.push(ConverterStage::proven(compute, spec)?);
        }
        Ok(Self { stages, decimation, ends, origin: 0 })
    }

    pub fn decimation(&self) -> u64 {
        self.decimation
    }

    /// The most outputs of each channel that are given at once.
    pub fn most_outputs(&self) -> usize {
        self.stages.last().map_or(0, ConverterStage::most_outputs)
    }

    /// The input samples on each side of an output that it depends on.
    pub fn reach(&self) -> u64 {
        self.stages
            .iter()
            .rfold(0, |later, stage| (later + stage.spec.plan.margin() as u64) * stage.spec.plan.decimation)
    }

    /// Sets the bands of `signal`, which must suit the decimation. Those that stay the same go on unbroken.
    pub fn tune(&mut self, signal: &Signal, channels: &[Channel]) -> Result<()> {
        let mut rate = signal.rate;
        for stage in &mut self.stages {
            let StageSpec { plan, has_lines, .. } = stage.spec;
            rate /= plan.decimation as f64;
            let slice = |channel: &Channel| Slice {
                phase_step: if has_lines { 0 } else { phase_step(channel.band.middle() - signal.center, signal.rate) },
                width: channel.band.width() / rate,
                detector: if plan.is_last { channel.detector } else { Detector::Baseband },
            };
            stage.tune(&channels.iter().map(slice).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Drops what the later stages hold of a channel's old band.
    pub fn forget(&self, channel: usize) -> Result<()> {
        self.stages[1..].iter().try_for_each(|stage| stage.forget(channel))
    }

    /// Starts a stretch at sample `origin`, and returns the number of its first output.
    pub fn begin(&mut self, origin: i64) -> Result<i64> {
        self.origin = origin;
        let (first, mut reached) = (self.outputs_before(origin + self.trim()), origin);
        for stage in &mut self.stages {
            let plan = stage.spec.plan;
            reached = if plan.is_last { first } else { divide_up(reached, plan.decimation) - plan.margin() as i64 };
            stage.begin(reached)?;
        }
        Ok(first)
    }

    /// Converts the frames that `block` completes.
    pub fn process(&mut self, block: &DeviceBlock<'_>, take: TakeOutputs<'_>) -> Result<()> {
        feed(&mut self.stages, &lines_of(block), take)
    }

    /// Gives the rest of the stretch that ends at the empty block `end`. A second call gives nothing.
    pub fn finish(&mut self, end: &DeviceBlock<'_>, take: TakeOutputs<'_>) -> Result<()> {
        let mut input = lines_of(end);
        if input.first == self.origin {
            return Ok(());
        }
        let last = self.outputs_before(input.first - self.trim());
        let mut stages = &mut self.stages[..];
        // An early stage's ringing may complete a frame of the last that reaches past the stretch.
        let take = &mut |lines: &SampleLines| match (last - lines.first).min(lines.count as i64) {
            count @ 1.. => take(&SampleLines { count: count as usize, ..lines.clone() }),
            _ => Ok(()),
        };
        while let Some((stage, later)) = stages.split_first_mut() {
            let plan = stage.spec.plan;
            let end = if plan.is_last { last } else { divide_up(input.first, plan.decimation) + plan.margin() as i64 };
            while let Some(outputs) = stage.convert(&input, Some(end))? {
                feed(later, &outputs, take)?;
            }
            (input.first, stages) = (end, later);
        }
        Ok(())
    }

    fn trim(&self) -> i64 {
        if self.ends == StretchEnds::Trimmed { self.reach() as i64 } else { 0 }
    }

    fn outputs_before(&self, sample: i64) -> i64 {
        divide_up(sample, self.decimation)
    }
}

fn divide_up(value: i64, by: u64) -> i64 {
    -(-value).div_euclid(by as i64)
}

fn lines_of(block: &DeviceBlock<'_>) -> SampleLines {
    let (start, count) = (block.samples.start, block.samples.len());
    SampleLines { buffer: block.buffer.clone(), start, pitch: 0, count, first: block.buffer_origin + start as i64 }
}

fn feed(stages: &mut [ConverterStage], input: &SampleLines, take: TakeOutputs<'_>) -> Result<()> {
    let Some((stage, later)) = stages.split_first_mut() else { return take(input) };
    while let Some(outputs) = stage.convert(input, None)? {
        feed(later, &outputs, take)?;
    }
    stage.keep(input)
}
