//! Shifts a selected band and time to 0 Hz, for the detail charts or for saving.

use std::iter::repeat_n;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use num_complex::Complex32;

use crate::dsp::axis::Band;
use crate::dsp::decode::decode;
use crate::dsp::filter::Downconverter;
use crate::dsp::sample::SampleFormat;
use crate::source::{Handle, Info, Transition};
use crate::stream::Signal;
use crate::threads::JobProgress;

pub(super) const BLOCK_BYTES: usize = 1 << 20;

/// A stretch of time and a band within a source.
#[derive(Clone)]
pub struct Clip {
    pub handle: Handle,
    /// The source's format, with the chosen channel.
    pub format: SampleFormat,
    pub samples: Range<u64>,
    /// In absolute hertz.
    pub band: Band,
}

/// A clip and the down-converter for it.
pub struct Baseband {
    clip: Clip,
    /// The source's rate and centre during the clip.
    pub info: Info,
    converter: Downconverter,
}

impl Baseband {
    /// Trims the clip to what the source holds. Fails if nothing is left, or if it crosses a gap or a retune.
    pub fn new(mut clip: Clip) -> Result<Self> {
        clip.handle = clip.handle.frozen();
        let kept = clip.handle.extent();
        clip.samples = clip.samples.start.max(kept.start)..clip.samples.end.min(kept.end);
        ensure!(!clip.samples.is_empty(), "{} has no samples there any more", clip.handle.name);
        let segments = clip.handle.segments.during(clip.samples.clone());
        ensure!(
            segments[1..].iter().all(|segment| segment.transition == Transition::Smooth),
            "it crosses a gap or a retune. Select on one side"
        );
        let info = clip.handle.info.during(&segments[0]);
        let bins = Signal::of(&info).bins(2);
        clip.band = clip.band.overlap(bins.span()).context("it lies outside the signal")?;
        let [low, high] = [clip.band.low, clip.band.high].map(|edge| (edge - bins.center) / bins.rate);
        Ok(Self { converter: Downconverter::new(Band { low, high }, info.format.complex), info, clip })
    }

    pub fn clip(&self) -> &Clip {
        &self.clip
    }

    /// The decimation factor: source samples for each output sample.
    pub fn factor(&self) -> usize {
        self.converter.factor
    }

    pub fn count(&self) -> u64 {
        (self.clip.samples.end - self.clip.samples.start).div_ceil(self.factor() as u64)
    }

    /// Gives the output to `take`, block by block. The filter reads past the clip's ends as far as the samples are
    /// unbroken, and takes zeros beyond that.
    pub fn run(mut self, job: &JobProgress, mut take: impl FnMut(&[Complex32]) -> Result<()>) -> Result<()> {
        let (Clip { handle, format, samples, .. }, margin) = (&self.clip, self.converter.margin as u64);
        let segments = handle.segments.during(samples.start.saturating_sub(margin)..samples.start + 1);
        let transition = segments
            .iter()
            .rfind(|segment| segment.transition != Transition::Smooth)
            .map_or(0, |segment| segment.start);
        let mut source = handle.excerpt(samples.start.saturating_sub(margin).max(transition)..samples.end + margin)?;
        let (mut output, mut block) = (Vec::new(), vec![0; BLOCK_BYTES.max(format.stride_bytes())]);
        self.converter.feed(repeat_n(Complex32::ZERO, (source.first() + margin - samples.start) as usize), &mut output);
        let mut reached = source.first();
        while !source.has_ended() && source.cross().is_none_or(|crossing| crossing.transition == Transition::Smooth) {
            let count = source.read_stored(&mut block, None)?;
            self.converter.feed(decode(&block[..count * format.stride_bytes()], format), &mut output);
            take(&output)?;
            output.clear();
            reached += count as u64;
            job.reach(reached.saturating_sub(samples.start), samples.end - samples.start)?;
        }
        ensure!(reached >= samples.end, "it crosses a gap, or the samples end before it does");
        self.converter.feed(repeat_n(Complex32::ZERO, (samples.end + margin - reached) as usize), &mut output);
        take(&output)
    }
}
