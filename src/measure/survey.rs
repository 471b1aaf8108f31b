//! One pass over a source in which every sample weighs the same. The device takes the whole frames, and the host the
//! ends of each unbroken stretch.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;

use super::{MeasureOptions, OnProgress};
use crate::dsp::axis::Band;
use crate::dsp::decode::decode;
use crate::dsp::measure::{BandPeak, CoarseSpectrogram, Distribution, Energies, Piece, SHORTEST_TONE};
use crate::dsp::sample::SampleFormat;
use crate::dsp::window::Window;
use crate::fft::Compute;
use crate::source::Source;
use crate::spectrum::whole::{feed_with_notes, new_stream};
use crate::spectrum::{Analyzer, FFT_SIZES, Framing, Settings, Trace};
use crate::stream::{Monitor, Signal};

/// The usual size, and the largest that a processor transforms at nearly full speed.
pub(super) const SURVEY_SIZE: usize = 1 << 16;

pub(super) struct Survey {
    /// The mean power in each of the bands that were asked for.
    pub powers: Vec<f64>,
    /// The mean power at each frequency.
    pub spectrum: Distribution,
    /// The unbroken stretch whose highest peak has the most energy.
    pub best: Stretch,
    /// The samples in the longest stretch.
    pub longest: u64,
    pub clipped_samples: u64,
    pub notes: Vec<String>,
}

pub(super) struct Stretch {
    pub samples: Range<u64>,
    /// The highest peak of its energy.
    pub summit: BandPeak,
    pub history: CoarseSpectrogram,
}

impl Survey {
    /// The size that gives at least `bins` across the sample rate, as far as the limit allows.
    pub fn size_for(bins: f64) -> usize {
        // Every size has kernels of its own to compile, so there are few.
        [SURVEY_SIZE, 1 << 18, 1 << 20].into_iter().find(|&size| size as f64 >= bins).unwrap_or(*FFT_SIZES.end())
    }

    pub fn of(
        compute: &Compute,
        source: &mut Source,
        fft_size: usize,
        bands: Vec<Band>,
        options: &MeasureOptions,
        progress: OnProgress<'_>,
    ) -> Result<Self> {
        Self::with_tap(compute, source, fft_size, bands, options, progress, &mut |_| Ok(()))
    }

    /// `tap` is also given each block of samples, and `None` at the end of each stretch.
    pub fn with_tap(
        compute: &Compute,
        source: &mut Source,
        fft_size: usize,
        bands: Vec<Band>,
        options: &MeasureOptions,
        progress: OnProgress<'_>,
        tap: &mut dyn FnMut(Option<&[u8]>) -> Result<()>,
    ) -> Result<Self> {
        let framing = Framing { fft_size, window: Window::Complementary, overlap: 50.0, remove_dc: options.remove_dc };
        let expected = source.info.samples.filter(|_| source.kind.can_seek());
        let history = CoarseSpectrogram::new(expected);
        let mut stream = new_stream(compute, source, Settings { framing, ..Settings::default() }, history.row_length)?;
        stream.count_clipping()?;
        stream.consumer.takes_whole_frames_only = true;
        let signal = Signal::of(&source.info);
        let mut surveyor = Surveyor {
            format: signal.format,
            energies: Energies::new(signal.bins(fft_size), bands, options.weighting, options.remove_dc),
            expected,
            progress,
            tap,
            samples: 0..0,
            head: Vec::new(),
            tail: VecDeque::new(),
            frames: [0; 2],
            framed: None,
            history,
            best: None,
            longest: 0,
        };
        let notes = feed_with_notes(&mut stream, source, &mut surveyor)?;
        let Surveyor { energies, best, longest, history, .. } = surveyor;
        let (powers, spectrum) = energies.into_powers(stream.samples());
        Ok(Self {
            powers,
            spectrum,
            best: best.unwrap_or(Stretch { samples: 0..0, summit: BandPeak::default(), history }),
            longest,
            clipped_samples: stream.clipped_samples()?,
            notes,
        })
    }
}

struct Surveyor<'a> {
    format: SampleFormat,
    energies: Energies,
    expected: Option<u64>,
    progress: OnProgress<'a>,
    tap: &'a mut dyn FnMut(Option<&[u8]>) -> Result<()>,
    /// The present stretch so far, its first half frame, and its last frame.
    samples: Range<u64>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The analyser's count of frames when the stretch began, and when the last row ended.
    frames: [u64; 2],
    /// The energy of the stretch's rows so far.
    framed: Option<Distribution>,
    history: CoarseSpectrogram,
    best: Option<Stretch>,
    longest: u64,
}

impl Surveyor<'_> {
    fn hop(&self) -> usize {
        self.energies.bins.fft_size / 2
    }

    /// Takes the frames that the device has averaged since the last row.
    fn end_row(&mut self, analyzer: &mut Analyzer) -> Result<()> {
        let (hop, frames) = (self.hop() as u64, analyzer.frames());
        // A frame stands for the hop at its middle.
        let place = |frame: u64| self.samples.start + (frame - self.frames[0]) * hop + hop / 2;
        let samples = place(self.frames[1])..place(frames);
        if samples.is_empty() {
            return Ok(());
        }
        let noise_bins = analyzer.noise_bandwidth() / self.energies.bins.spacing();
        let powers = Distribution { bins: self.energies.bins, values: analyzer.read_trace(Trace::Average)? };
        let row = powers.scaled((samples.end - samples.start) as f64 / noise_bins).weighted(self.energies.weighting);
        analyzer.reset_average()?;
        self.frames[1] = frames;
        self.history.push(samples, &row);
        self.framed.get_or_insert_with(|| Distribution::empty(row.bins)).add(&row);
        Ok(())
    }

    /// Adds the samples that frames have not counted in full, and returns the energy of the whole stretch.
    fn add_ends(&mut self, length: u64) -> Distribution {
        let (hop, stride) = (self.hop(), self.format.stride_bytes());
        let (head, tail) = (std::mem::take(&mut self.head), Vec::from(std::mem::take(&mut self.tail)));
        let mut add = |bytes: &[u8], fades: [usize; 2]| {
            self.energies.add_piece(Piece { samples: &decode(bytes, &self.format).collect::<Vec<_>>(), fades })
        };
        let Some(mut total) = self.framed.take() else { return add(&tail, [0, 0]) };
        let unframed = hop + (length % hop as u64) as usize;
        let ends = [add(&head, [0, hop]), add(&tail[tail.len() - unframed * stride..], [hop, 0])];
        self.energies.add_frames(&total);
        ends.iter().for_each(|end| total.add(end));
        total
    }
}

impl Monitor<Analyzer> for Surveyor<'_> {
    fn take_samples(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        let stride = self.format.stride_bytes();
        if self.samples.is_empty() {
            self.samples = first..first;
        }
        self.samples.end += (bytes.len() / stride) as u64;
        let (head, tail) = (self.hop() * stride, 2 * self.hop() * stride);
        self.head.extend(&bytes[..bytes.len().min(head - self.head.len())]);
        let newest = &bytes[bytes.len().saturating_sub(tail)..];
        self.tail.drain(..(self.tail.len() + newest.len()).saturating_sub(tail));
        self.tail.extend(newest);
        (self.tap)(Some(bytes))
    }

    fn after_block(&mut self, analyzer: &mut Analyzer, samples: u64) -> Result<()> {
        // Blocks end a little short of whole rows.
        if (analyzer.frames() - self.frames[1] + 2) * self.hop() as u64 >= self.history.row_length {
            self.end_row(analyzer)?;
        }
        (self.progress)(samples)
    }

    fn end_stretch(&mut self, analyzer: &mut Analyzer) -> Result<()> {
        let length = self.samples.end - self.samples.start;
        if length == 0 {
            return Ok(());
        }
        (self.tap)(None)?;
        self.end_row(analyzer)?;
        let band = self.energies.bands.first().copied().unwrap_or(self.energies.bins.span());
        let summit = self.add_ends(length).band_peak(band, length);
        let history = std::mem::replace(&mut self.history, CoarseSpectrogram::new(self.expected));
        let samples = std::mem::take(&mut self.samples);
        let stretch = Stretch { samples, summit, history };
        let rank = |stretch: &Stretch| {
            (stretch.samples.end - stretch.samples.start >= SHORTEST_TONE as u64, stretch.summit.sum)
        };
        if self.best.as_ref().is_none_or(|best| rank(&stretch) > rank(best)) {
            self.best = Some(stretch);
        }
        (self.frames[0], self.longest) = (self.frames[1], self.longest.max(length));
        Ok(())
    }
}
