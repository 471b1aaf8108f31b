//! The live, average, maximum and minimum traces, with every bin kept.

use bytemuck::{Pod, Zeroable};

use super::partials::Partials;
use super::{Detector, Settings};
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

/// After the traces come the low half of the average's sum, and the part of that sum since the last gap.
const AVERAGE_REST: usize = Trace::ALL.len();
const STRETCH: usize = AVERAGE_REST + 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TraceUpdate {
    pitch: u32,
    runs: u32,
    frames: u32,
    peak_detector: u32,
    hold_only: u32,
    keep: f32,
    weight: f32,
    gains: [f32; 2],
    carries: [f32; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct StretchEnd {
    pitch: u32,
    extra: f32,
}

/// The window applied to a frame. It is shorter than the frame only for a stretch that is shorter too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct FrameWindow {
    pub length: usize,
    /// In cycles a sample.
    pub noise_bandwidth: f64,
}

/// Frames for the traces, whose powers are in the partial results.
pub(super) struct NewFrames {
    pub runs: usize,
    pub frames: u32,
    pub frame_window: FrameWindow,
    /// Set for a frame that repeats samples which the average already holds.
    pub is_for_maximum_only: bool,
    /// The factor by which the old average fades.
    pub keep: f32,
}

pub(super) struct Traces {
    compute: Compute,
    update: Kernel,
    end_stretch: Kernel,
    pub lines: Buffer<f32>,
    pub pitch: usize,
    bins: usize,
    weights: AverageWeights,
}

#[derive(Clone, Copy, Default)]
struct AverageWeights {
    /// The hops of signal in the average, each faded as much as its powers.
    weight: f64,
    /// The part of that since the last gap, and the same without fading.
    stretch_weight: f64,
    stretch_hops: f64,
    /// The longest window so far, which sets the traces' noise bandwidth.
    frame_window: Option<FrameWindow>,
}

impl Traces {
    pub fn new(compute: &Compute, partials: &Partials, bins: usize) -> Result<Self> {
        let mut traces = Self {
            compute: compute.clone(),
            update: partials.reader("update_traces")?,
            end_stretch: partials.reader("end_stretch")?,
            lines: compute.buffer((STRETCH + 1) * partials.pitch())?,
            pitch: partials.pitch(),
            bins,
            weights: AverageWeights::default(),
        };
        traces.reset()?;
        Ok(traces)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.weights = AverageWeights::default();
        self.compute.queue.clear(&self.lines)?;
        let minimum = Trace::Min as usize * self.pitch;
        self.compute.queue.fill(&self.lines, minimum..minimum + self.pitch, f32::MAX)
    }

    pub fn reset_average(&mut self) -> Result<()> {
        self.weights = AverageWeights { frame_window: self.weights.frame_window, ..AverageWeights::default() };
        let clear = |line: usize| self.compute.queue.fill(&self.lines, line * self.pitch..(line + 1) * self.pitch, 0.0);
        [Trace::Average as usize, AVERAGE_REST, STRETCH].into_iter().try_for_each(clear)
    }

    pub fn inherit(&mut self, old: &Self) -> Result<()> {
        self.weights = old.weights;
        self.compute.queue.copy(&old.lines, 0..self.lines.len(), &self.lines, 0)
    }

    /// A short window keeps a tone's level, and gathers more noise. In a density, and in the maximum, whose floor one
    /// such frame would lift, its powers are scaled to the bandwidth of the longest window.
    pub fn update(&mut self, partials: &Partials, new_frames: &NewFrames, settings: &Settings) -> Result<()> {
        let NewFrames { runs, frames, frame_window, is_for_maximum_only, keep } = *new_frames;
        let before = self.weights.frame_window.unwrap_or(frame_window);
        let longest = if frame_window.length > before.length { frame_window } else { before };
        let factors = |other: FrameWindow| {
            let factor = (longest.noise_bandwidth / other.noise_bandwidth) as f32;
            [if settings.is_density { factor } else { 1.0 }, factor]
        };
        let is_short = frame_window.length < settings.framing.fft_size;
        let weight = if is_short { frame_window.length as f64 / settings.framing.hop() as f64 } else { 1.0 };
        let scalars = TraceUpdate {
            pitch: self.pitch as u32,
            runs: runs as u32,
            frames,
            peak_detector: u32::from(settings.traces.detector == Detector::Peak),
            hold_only: u32::from(is_for_maximum_only),
            keep,
            weight: weight as f32,
            gains: factors(frame_window),
            carries: factors(before),
        };
        let (weights, hops) = (&mut self.weights, weight * f64::from(frames));
        weights.frame_window = Some(longest);
        if !is_for_maximum_only {
            weights.weight = weights.weight * f64::from(keep) + hops;
            weights.stretch_weight = weights.stretch_weight * f64::from(keep) + hops;
            weights.stretch_hops += hops;
        }
        let launch = self.update.launch(self.compute.lane_grid(self.pitch, 1));
        self.compute.queue.run(launch.scalars(scalars).arg(partials.current()).arg(&self.lines))
    }

    /// Weights the finished stretch by its length, which is `spare_hops` more than its frames stand for.
    pub fn end_stretch(&mut self, spare_hops: f64) -> Result<()> {
        let AverageWeights { weight, stretch_weight, stretch_hops, frame_window } = self.weights;
        if stretch_hops == 0.0 {
            return Ok(());
        }
        let extra = (spare_hops / stretch_hops) as f32;
        self.weights = AverageWeights {
            weight: weight + stretch_weight * f64::from(extra),
            frame_window,
            ..AverageWeights::default()
        };
        let launch = self.end_stretch.launch(self.compute.lane_grid(self.pitch, 1));
        self.compute.queue.run(launch.scalars(StretchEnd { pitch: self.pitch as u32, extra }).arg(&self.lines))
    }

    /// The longest window that the traces have seen.
    pub fn frame_window(&self) -> Option<FrameWindow> {
        self.weights.frame_window
    }

    pub fn is_empty(&self) -> bool {
        self.weights.weight == 0.0
    }

    /// The factor that turns a line of the buffer into powers.
    pub fn scale(&self, trace: Trace) -> f64 {
        match trace {
            _ if self.is_empty() => 0.0,
            Trace::Average => 1.0 / self.weights.weight,
            _ => 1.0,
        }
    }

    pub fn read(&self, trace: Trace) -> Result<Vec<f64>> {
        let start = trace as usize * self.pitch;
        let line = self.compute.queue.read(&self.lines, start..start + self.bins)?;
        Ok(line.into_iter().map(|value| f64::from(value) * self.scale(trace)).collect())
    }
}
