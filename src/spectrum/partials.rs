//! The partial results of a launch, and merging them until one work-item can finish the job.

use super::Settings;
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel, Program, ProgramSource};
use crate::kernel_file;

const FAN_IN: usize = 32;

/// Lines of bins are padded to whole vectors.
pub(super) fn pitch_for(bins: usize) -> usize {
    bins.next_multiple_of(16)
}

/// The floats in one partial result.
pub(super) fn run_floats(settings: &Settings, bins: usize) -> usize {
    pitch_for(bins) * (2 + usize::from(settings.traces.track_minimum))
}

pub(super) fn with_batch(source: ProgramSource, settings: &Settings) -> ProgramSource {
    source.file(kernel_file!("spectrum/batch.cl")).flag("TRACK_MINIMUM", settings.traces.track_minimum)
}

pub(super) struct Partials {
    compute: Compute,
    program: Program,
    merge_runs: Kernel,
    halve_bin: Kernel,
    pitch: usize,
    run_floats: usize,
    /// The first holds a launch's results. Merges alternate between the other two.
    buffers: [Buffer<f32>; 3],
    current: usize,
    /// The most runs that one work-item folds.
    pub fan_in: usize,
}

impl Partials {
    pub fn new(compute: &Compute, settings: &Settings, bins: usize) -> Result<Self> {
        let program =
            compute.build(&with_batch(compute.source(), settings).file(kernel_file!("spectrum/accumulate.cl")))?;
        let (pitch, empty) = (pitch_for(bins), compute.buffer(0)?);
        Ok(Self {
            compute: compute.clone(),
            merge_runs: program.kernel("merge_runs")?,
            halve_bin: program.kernel("halve_bin")?,
            program,
            pitch,
            run_floats: run_floats(settings, bins),
            buffers: [empty.clone(), empty.clone(), empty],
            current: 0,
            fan_in: FAN_IN,
        })
    }

    /// Returns the kernel `name` of `accumulate.cl`, which reads partial results.
    pub fn reader(&self, name: &str) -> Result<Kernel> {
        self.program.kernel(name)
    }

    pub fn pitch(&self) -> usize {
        self.pitch
    }

    /// Returns the buffer for the next launch, grown if need be to hold `runs`.
    pub fn room_for(&mut self, runs: usize) -> Result<Buffer<f32>> {
        self.switch_to(0, runs)?;
        Ok(self.current().clone())
    }

    /// The runs as they stand after the merges so far.
    pub fn current(&self) -> &Buffer<f32> {
        &self.buffers[self.current]
    }

    /// Merges within each of `rows` until few runs are left in it, and returns how many.
    pub fn merge(&mut self, rows: usize, mut runs_per_row: usize) -> Result<usize> {
        while runs_per_row > self.fan_in {
            let (from, merged) = (self.current().clone(), runs_per_row.div_ceil(self.fan_in));
            self.switch_to(if self.current == 1 { 2 } else { 1 }, rows * merged)?;
            let scalars = [self.pitch, runs_per_row, merged, self.fan_in].map(|number| number as u32);
            let launch = self.merge_runs.launch(self.compute.lane_grid(self.pitch, rows * merged));
            self.compute.queue.run(launch.scalars(scalars).arg(&from).arg(self.current()))?;
            runs_per_row = merged;
        }
        Ok(runs_per_row)
    }

    /// Halves the power of `bin` in the first `runs` as they stand.
    pub fn halve(&self, bin: usize, runs: usize) -> Result<()> {
        let launch = self.halve_bin.launch(self.compute.grid(self.run_floats / self.pitch, runs));
        self.compute.queue.run(launch.scalars([self.pitch as u32, bin as u32]).arg(self.current()))
    }

    fn switch_to(&mut self, index: usize, runs: usize) -> Result<()> {
        if self.buffers[index].len() < runs * self.run_floats {
            self.buffers[index] = self.compute.queue.zeros((runs + runs / 4) * self.run_floats)?;
        }
        self.current = index;
        Ok(())
    }
}
