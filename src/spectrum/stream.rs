//! Turns a stream that arrives in blocks of any size into frames for the analyser.

use super::tally::Tally;
use super::{Analyzer, FrameRole, Settings};
use crate::dsp::sample::Encoding;
use crate::fft::Compute;
use crate::gpu::opencl::{Buffer, Uploader};
use crate::gpu::{Error, Result};
use crate::stream::Signal;

pub struct StreamAnalyzer {
    pub analyzer: Analyzer,
    uploader: Uploader,
    block_samples: usize,
    /// Blocks are added to the first until it is full. Its last frame then moves to the other.
    buffers: [Buffer<u8>; 2],
    capacity: usize,
    filled: usize,
    next_frame: usize,
    samples: u64,
    /// In, and in no frame yet.
    waiting: usize,
    /// For float samples, one for each channel.
    scrubs: Vec<Tally>,
    clipping: Option<Tally>,
    /// Otherwise only whole frames are analysed, each counting once, and the ends of a stretch are the caller's.
    pub covers_the_rest: bool,
}

impl StreamAnalyzer {
    /// `origin` is the number of the first sample that will arrive.
    pub fn new(
        compute: &Compute,
        signal: Signal,
        settings: Settings,
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let capacity = 2 * settings.framing.fft_size + block_samples;
        // Zeros, because a short input is padded with whatever follows it times zero.
        let buffer = || compute.queue.zeros(Analyzer::buffer_bytes(&signal, capacity));
        let floats = [signal]
            .into_iter()
            .chain(settings.overlaid(&signal))
            .filter(|signal| signal.format.encoding == Encoding::F32);
        Ok(Self {
            buffers: [buffer()?, buffer()?],
            analyzer: Analyzer::new(compute, signal, settings, block_samples, origin)?,
            uploader: Uploader::new(&compute.queue, block_samples * signal.format.stride_bytes())?,
            block_samples,
            capacity,
            filled: 0,
            next_frame: 0,
            samples: 0,
            waiting: 0,
            scrubs: floats.map(|signal| Tally::of_bad(compute, &signal.format)).collect::<Result<_>>()?,
            clipping: None,
            covers_the_rest: true,
        })
    }

    /// Lets `fill` write whole samples into a pinned block and say how many, then analyses them.
    pub fn feed<E: From<Error>>(&mut self, fill: impl FnOnce(&mut [u8]) -> Result<usize, E>) -> Result<usize, E> {
        self.make_room()?;
        let stride = self.stride();
        let bytes = self
            .uploader
            .upload(&self.buffers[0], self.filled * stride, |block| fill(block).map(|samples| samples * stride))?;
        self.take(bytes / stride)?;
        Ok(bytes / stride)
    }

    /// Analyses samples that are already on the device, with no trip through the host.
    pub fn feed_from_device(&mut self, source: &Buffer<u8>, samples: usize) -> Result<()> {
        let stride = self.stride();
        for first in (0..samples).step_by(self.block_samples) {
            let end = (first + self.block_samples).min(samples);
            self.make_room()?;
            self.analyzer.compute.queue.copy(
                source,
                first * stride..end * stride,
                &self.buffers[0],
                self.filled * stride,
            )?;
            self.take(end - first)?;
        }
        Ok(())
    }

    /// Covers the samples after the last whole frame. Only `resume_at` or `restart` may follow.
    pub fn finish(&mut self) -> Result<()> {
        let lead = self.analyzer.settings.framing.lead();
        if let Some(plots) = &mut self.analyzer.plots
            && (1..self.analyzer.settings.framing.fft_size).contains(&self.filled)
        {
            plots.waterfall.shorten(lead, self.filled);
        }
        self.cover_the_rest()?;
        self.analyzer.compute.queue.finish()
    }

    /// Goes on at sample `origin`, after a seam that no frame may cross.
    pub fn resume_at(&mut self, origin: u64) -> Result<()> {
        self.cover_the_rest()?;
        let start = origin as f64 + self.analyzer.settings.framing.lead();
        let settings = self.analyzer.row_settings();
        self.analyzer.plots.as_mut().map_or(Ok(()), |plots| plots.waterfall.skip_to(start, settings))?;
        self.begin_at(origin)
    }

    /// Starts new plots at sample `origin`, and keeps the traces. `settings` must pass `can_adjust`.
    pub fn restart(&mut self, settings: Settings, origin: u64) -> Result<()> {
        self.cover_the_rest()?;
        self.analyzer.restart(settings, origin as i64)?;
        self.begin_at(origin)
    }

    fn begin_at(&mut self, origin: u64) -> Result<()> {
        (self.filled, self.next_frame, self.analyzer.buffer_origin) = (0, 0, origin as i64);
        self.analyzer.set_window_length(self.analyzer.settings.framing.fft_size)
    }

    fn cover_the_rest(&mut self) -> Result<()> {
        let (framing, waiting) = (self.analyzer.settings.framing, std::mem::take(&mut self.waiting));
        if !self.covers_the_rest {
            return Ok(());
        }
        let last = FrameRole::Last { is_mostly_repeat: 2 * waiting < framing.hop() };
        if waiting > 0 && self.filled < framing.fft_size {
            self.analyzer.set_window_length(self.filled)?;
            // In the plots it may only add to what whole frames show, as its bandwidth is wider.
            let role = if self.analyzer.has_spectra() { last } else { FrameRole::Regular };
            self.analyzer.analyse_as(role, &self.buffers[0], 0, 1)?;
        } else if waiting > 0 {
            self.analyzer.analyse_as(last, &self.buffers[0], self.filled - framing.fft_size, 1)?;
        }
        let is_framed = self.filled >= framing.fft_size;
        self.analyzer.end_stretch(if is_framed { framing.fft_size - framing.hop() + waiting } else { 0 })?;
        self.analyzer.trigger.iter_mut().for_each(|trigger| trigger.bursts.end_all());
        Ok(())
    }

    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// Samples that have been in at least one frame.
    pub fn samples_analysed(&self) -> u64 {
        self.samples - self.waiting as u64
    }

    /// Samples that were NaN, infinite or beyond 1e9, and so counted as zero.
    pub fn bad_samples(&self) -> Result<u64> {
        self.scrubs.first().map_or(Ok(0), Tally::read)
    }

    /// From now on, counts the samples that reach full scale.
    pub fn count_clipping(&mut self) -> Result<()> {
        self.clipping = Some(Tally::of_clipped(&self.analyzer.compute, &self.analyzer.signal.format)?);
        Ok(())
    }

    pub fn clipped_samples(&self) -> Result<u64> {
        self.clipping.as_ref().map_or(Ok(0), Tally::read)
    }

    fn stride(&self) -> usize {
        self.analyzer.signal.format.stride_bytes()
    }

    fn make_room(&mut self) -> Result<()> {
        if self.filled + self.block_samples > self.capacity {
            let (stride, dropped) = (self.stride(), self.filled - self.analyzer.settings.framing.fft_size);
            let [full, spare] = &self.buffers;
            self.analyzer.compute.queue.copy(full, dropped * stride..self.filled * stride, spare, 0)?;
            self.buffers.swap(0, 1);
            self.filled -= dropped;
            self.next_frame -= dropped;
            self.analyzer.buffer_origin += dropped as i64;
        }
        Ok(())
    }

    fn take(&mut self, samples: usize) -> Result<()> {
        let framing = self.analyzer.settings.framing;
        for tally in self.scrubs.iter().chain(&self.clipping) {
            tally.run(&self.buffers[0], self.filled..self.filled + samples)?;
        }
        self.filled += samples;
        self.samples += samples as u64;
        self.waiting += samples;
        let frames = framing.frames_in((self.filled - self.next_frame) as u64) as usize;
        if frames > 0 {
            self.analyzer.analyse(&self.buffers[0], self.next_frame, frames)?;
            self.next_frame += frames * framing.hop();
            self.waiting = self.filled + framing.hop() - self.next_frame - framing.fft_size;
        }
        self.analyzer.compute.queue.flush()
    }
}
