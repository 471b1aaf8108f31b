//! The live, average, maximum and minimum traces, with every bin kept.

use bytemuck::{Pod, Zeroable};

use super::partials::Partials;
use super::{Detector, Role};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::gpu::opencl::{Buffer, Kernel};

/// Numbered as the lines of the trace buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Trace {
    /// The latest batch of spectra, through the detector.
    #[value(skip)]
    Live,
    #[default]
    Average,
    Max,
    Min,
}

impl Trace {
    pub const ALL: [Self; 4] = [Self::Live, Self::Average, Self::Max, Self::Min];
}

/// After the traces comes the low half of the average's sum.
const AVERAGE_REST: usize = Trace::ALL.len();

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TraceUpdate {
    pitch: u32,
    runs: u32,
    frames: u32,
    peak_detector: u32,
    hold_only: u32,
    keep: f32,
}

pub(super) struct Traces {
    compute: Compute,
    update: Kernel,
    pub lines: Buffer<f32>,
    pub pitch: usize,
    bins: usize,
    /// Frames in the average, each faded as much as its powers.
    weight: f64,
}

impl Traces {
    pub fn new(compute: &Compute, partials: &Partials, bins: usize) -> Result<Self> {
        let (pitch, update) = (partials.pitch(), partials.reader("update_traces")?);
        let mut traces = Self {
            compute: compute.clone(),
            update,
            lines: compute.buffer((AVERAGE_REST + 1) * pitch)?,
            pitch,
            bins,
            weight: 0.0,
        };
        traces.reset()?;
        Ok(traces)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.weight = 0.0;
        self.compute.queue.clear(&self.lines)?;
        let minimum = Trace::Min as usize * self.pitch;
        self.compute.queue.fill(&self.lines, minimum..minimum + self.pitch, f32::MAX)
    }

    pub fn reset_average(&mut self) -> Result<()> {
        self.weight = 0.0;
        let clear = |line: usize| self.compute.queue.fill(&self.lines, line * self.pitch..(line + 1) * self.pitch, 0.0);
        [Trace::Average as usize, AVERAGE_REST].into_iter().try_for_each(clear)
    }

    pub fn inherit(&mut self, old: &Self) -> Result<()> {
        self.weight = old.weight;
        self.compute.queue.copy(&old.lines, 0..self.lines.len(), &self.lines, 0)
    }

    pub fn update(
        &mut self,
        partials: &Partials,
        runs: usize,
        frames: u32,
        detector: Detector,
        role: Role,
        keep: f32,
    ) -> Result<()> {
        let scalars = TraceUpdate {
            pitch: self.pitch as u32,
            runs: runs as u32,
            frames,
            peak_detector: u32::from(detector == Detector::Peak),
            hold_only: u32::from(role != Role::Whole),
            keep,
        };
        if role == Role::Whole {
            self.weight = self.weight * f64::from(keep) + f64::from(frames);
        }
        let launch = self.update.launch(self.compute.lane_grid(self.pitch, 1));
        self.compute.queue.run(launch.scalars(scalars).arg(partials.current()).arg(&self.lines))
    }

    pub fn is_empty(&self) -> bool {
        self.weight == 0.0
    }

    /// What turns a line of the buffer into powers.
    pub fn scale(&self, trace: Trace) -> f64 {
        match trace {
            _ if self.is_empty() => 0.0,
            Trace::Average => 1.0 / self.weight,
            _ => 1.0,
        }
    }

    pub fn read(&self, trace: Trace) -> Result<Vec<f64>> {
        let start = trace as usize * self.pitch;
        let line = self.compute.queue.read(&self.lines, start..start + self.bins)?;
        Ok(line.into_iter().map(|value| f64::from(value) * self.scale(trace)).collect())
    }
}
