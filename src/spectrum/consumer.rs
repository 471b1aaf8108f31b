//! The analyser as a stream's consumer: it cuts blocks of any size into frames.

use super::plots::Plots;
use super::{Analyzer, FrameRole, Settings};
use crate::fft::Compute;
use crate::gpu::Result;
use crate::stream::{Consumer, DeviceBlock, DeviceStream, Discontinuity, Needs, Signal};

/// How far the frames have come in the present stretch. Each field counts samples.
#[derive(Clone, Copy, Default)]
pub(super) struct FramePosition {
    /// The length of the stretch, up to the FFT size.
    length: usize,
    /// From the start of the next frame to the end of the stretch.
    next_frame: usize,
    /// At the end of the stretch, and in no frame yet.
    waiting: usize,
}

/// A consumer that has an analyser in it.
pub trait Analysis: Consumer {
    fn analyzer(&self) -> &Analyzer;
    fn analyzer_mut(&mut self) -> &mut Analyzer;
    fn into_analyzer(self) -> Analyzer;
}

impl Analysis for Analyzer {
    fn analyzer(&self) -> &Analyzer {
        self
    }

    fn analyzer_mut(&mut self) -> &mut Analyzer {
        self
    }

    fn into_analyzer(self) -> Analyzer {
        self
    }
}

impl<A: Analysis, B: Consumer> Analysis for (A, B) {
    fn analyzer(&self) -> &Analyzer {
        self.0.analyzer()
    }

    fn analyzer_mut(&mut self) -> &mut Analyzer {
        self.0.analyzer_mut()
    }

    fn into_analyzer(self) -> Analyzer {
        self.0.into_analyzer()
    }
}

impl Consumer for Analyzer {
    fn needs(&self) -> Needs {
        let other_channels = self.overlaid.iter().map(|other| other.signal.format.channel).collect();
        Needs { lookback: self.settings.framing.fft_size, other_channels }
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        let (framing, count, position) = (self.settings.framing, block.samples.len(), &mut self.position);
        let (first, available) = (block.samples.start - position.next_frame, position.next_frame + count);
        position.length = (position.length + count).min(framing.fft_size);
        (position.next_frame, position.waiting) = (available, position.waiting + count);
        self.buffer_origin = block.buffer_origin;
        let frames = framing.frames_in(available as u64) as usize;
        if frames > 0 {
            self.analyse(block.buffer, first, frames)?;
            self.position.next_frame -= frames * framing.hop();
            self.position.waiting = self.position.next_frame + framing.hop() - framing.fft_size;
        }
        Ok(())
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.analyse_rest(end)?;
        let (start, settings) =
            (origin as f64 * self.settings.decimation() as f64 + self.grid().lead, self.row_settings());
        self.plots.as_mut().map_or(Ok(()), |plots| plots.waterfall.skip_to(start, settings))?;
        self.begin_stretch()?;
        match discontinuity {
            Discontinuity::Gap => Ok(()),
            Discontinuity::Retune { center } => self.retune(center),
            Discontinuity::NewRate { rate, center } => self.change_rate(rate, center, origin),
        }
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        let (lead, length) = (self.grid().lead, self.position.length);
        if let Some(plots) = self.plots.as_mut().filter(|_| (1..self.settings.framing.fft_size).contains(&length)) {
            plots.waterfall.shorten(lead, length * self.settings.decimation());
        }
        self.analyse_rest(end)
    }
}

impl Analyzer {
    /// A stream whose only consumer is a new analyser. It takes the arguments of `new`, and fails as that does.
    pub fn stream(
        compute: &Compute,
        signal: Signal,
        settings: Settings,
        block_samples: usize,
        origin: i64,
    ) -> Result<DeviceStream<Self>> {
        let analyzer = Self::new(compute, signal, settings, block_samples, origin)?;
        DeviceStream::new(compute, signal, block_samples, origin, analyzer)
    }

    /// The samples that have come and are in no frame yet.
    pub fn samples_waiting(&self) -> u64 {
        self.position.waiting as u64
    }

    pub(super) fn begin_stretch(&mut self) -> Result<()> {
        self.position = FramePosition::default();
        self.set_window_length(self.settings.framing.fft_size)
    }

    /// Analyses the samples after the last whole frame, in one more frame that ends on the last of them.
    fn analyse_rest(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        let (framing, length) = (self.settings.framing, self.position.length);
        let waiting = std::mem::take(&mut self.position.waiting);
        if self.takes_whole_frames_only {
            return Ok(());
        }
        let is_short = length < framing.fft_size;
        if is_short && length * self.settings.decimation() < self.settings.shortest_window {
            self.samples_left_out += (waiting * self.settings.decimation()) as u64;
            return Ok(());
        }
        if waiting > 0 {
            self.set_window_length(length)?;
            // A short window has a wider bandwidth, so in the plots it may only add to what whole frames show.
            let last = FrameRole::Last { is_mostly_repeat: 2 * waiting < framing.hop() };
            let role = if is_short && !self.has_spectra() { FrameRole::Regular } else { last };
            self.buffer_origin = end.buffer_origin;
            self.analyse_as(role, end.buffer, end.samples.end - length, 1)?;
        }
        self.end_stretch(if is_short { 0 } else { framing.fft_size - framing.hop() + waiting })?;
        self.trigger.iter_mut().for_each(|trigger| trigger.bursts.end_all());
        Ok(())
    }

    /// Clears the traces and starts new plots at sample `origin`, as the old rows would be wrong on both axes.
    fn change_rate(&mut self, rate: f64, center: f64, origin: u64) -> Result<()> {
        self.signal.rate = rate;
        self.overlaid.iter_mut().for_each(|other| other.signal.rate = rate);
        let shift = center - std::mem::replace(&mut self.signal.center, center);
        let (grid, bins, most_frames) = (self.grid(), self.bins(), self.spectra.most_frames());
        if let Some(picture) = &mut self.settings.picture {
            picture.band = picture.band.and_then(|band| band.shifted(shift).overlap(bins.span()));
            let plots =
                Plots::new(&self.compute, &grid, picture, &self.partials, most_frames, origin as f64 + grid.lead);
            self.plots = Some(plots?);
        }
        self.trigger.as_mut().map_or(Ok(()), |trigger| trigger.retune(bins))?;
        self.reset_traces()
    }
}
