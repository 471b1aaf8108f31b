//! Samples on the device to traces, a waterfall and a persistence histogram, all on the device.
//!
//! `docs/levels.md` defines every number. `StreamAnalyzer` feeds an `Analyzer` from the host.

mod batch;
mod decode;
mod history;
mod partials;
mod persistence;
mod pictures;
mod proof;
mod range;
mod readings;
mod resample;
mod row_centers;
mod row_settings;
mod settings;
mod snapshot;
mod spectra;
mod stream;
mod tally;
mod traces;
mod trigger;
mod waterfall;
pub(crate) mod whole;
mod whole_rows;

pub use history::History;
pub use persistence::LEVELS;
pub use readings::Readings;
pub use row_settings::RowSettings;
pub use settings::{Detector, FFT_SIZES, Framing, MOST_OVERLAID, Picture, Settings};
pub use snapshot::{LINES, Legend, Placing, Snapshot, Spectrogram};
pub use stream::StreamAnalyzer;
pub use traces::Trace;
pub use trigger::Trigger;
pub use waterfall::{Timeline, Timing};
pub use whole::{analyse_to_end, detect_to_end, sample_notes};

use self::batch::Batch;
use self::partials::Partials;
use self::persistence::Persistence;
use self::pictures::Pictures;
use self::spectra::Spectra;
use self::traces::{Aperture, Arrival, Traces};
use crate::dsp::axis::Bins;
use crate::dsp::bursts::Frames;
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::gpu::opencl::Buffer;
use crate::gpu::{Error, Result};
use crate::stream::Signal;

/// Kernels read whole vectors, and so a little past the last sample.
const SLACK_SAMPLES: usize = 32;

pub struct Analyzer {
    compute: Compute,
    signal: Signal,
    settings: Settings,
    spectra: Spectra,
    partials: Partials,
    traces: Traces,
    pictures: Option<Pictures>,
    /// With `Settings::keep_powers`.
    pub trigger: Option<Trigger>,
    /// The other channels, which keep only traces.
    overlaid: Vec<Analyzer>,
    frames: u64,
    /// The number in the source of the sample at the start of the buffer being analysed.
    buffer_origin: i64,
    /// Less than the transform's size while a short input is padded.
    window_length: usize,
    /// While samples that the traces have already seen go by again, for the pictures' sake.
    pub traces_are_frozen: bool,
}

/// Whether frames count in full, or only where missing them could hide a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Whole,
    /// The extra frame that ends on the last sample. If it is less than half a hop past the frame
    /// before, it shares that frame's place in the waterfall.
    Last {
        is_mostly_repeat: bool,
    },
}

impl Analyzer {
    /// `block_samples` is the most that one call will bring. `origin` is the first sample's number.
    /// It fails if the driver gives a wrong answer in every shape.
    pub fn new(
        compute: &Compute,
        signal: Signal,
        settings: Settings,
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let analyzer = compute.proven(
            &format!("an analysis of {} points", settings.framing.fft_size),
            |compute| Self::unproven(compute, signal, settings, block_samples, origin),
            |_, analyzer| analyzer.gives_known_answer(block_samples),
        )?;
        let others = settings
            .overlaid(&signal)
            .map(|other| Self::new(compute, other, settings.traces_only(), block_samples, origin));
        Ok(Self { overlaid: others.collect::<Result<_>>()?, ..analyzer })
    }

    fn unproven(
        compute: &Compute,
        signal: Signal,
        settings: Settings,
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let bins = signal.bins(settings.framing.fft_size);
        let spectra = Spectra::new(compute, &signal, &settings, block_samples)?;
        let partials = Partials::new(compute, &settings, bins.count())?;
        let pictures = settings.picture.map(|picture| {
            Pictures::new(compute, (&bins, &settings.framing), &picture, &partials, spectra.most_frames(), origin)
        });
        Ok(Self {
            compute: compute.clone(),
            traces: Traces::new(compute, &partials, bins.count())?,
            pictures: pictures.transpose()?,
            trigger: settings.keep_powers.then(|| Trigger::new(compute, bins, settings.framing.window)).transpose()?,
            overlaid: Vec::new(),
            signal,
            settings,
            spectra,
            partials,
            frames: 0,
            buffer_origin: origin,
            window_length: settings.framing.fft_size,
            traces_are_frozen: false,
        })
    }

    /// How long a buffer must be to hold `samples` for `analyse`.
    pub fn buffer_bytes(signal: &Signal, samples: usize) -> usize {
        (samples + SLACK_SAMPLES) * signal.format.stride_bytes()
    }

    /// Analyses `frames` frames of `samples`, the first of which starts at `first_sample`.
    pub fn analyse(&mut self, samples: &Buffer<u8>, first_sample: usize, frames: usize) -> Result<()> {
        self.analyse_as(Role::Whole, samples, first_sample, frames)
    }

    fn analyse_as(
        &mut self,
        role: Role,
        samples: &Buffer<u8>,
        mut first_sample: usize,
        mut frames: usize,
    ) -> Result<()> {
        let Framing { fft_size, .. } = self.settings.framing;
        let hop = self.settings.framing.hop();
        let needed = Self::buffer_bytes(&self.signal, first_sample + frames.saturating_sub(1) * hop + fft_size);
        Error::check_limit("the analyser's input", "bytes that a kernel can index", needed as u64, u32::MAX.into())?;
        if frames > 0 && needed > samples.len() {
            return Err(Error::OutOfBounds(format!(
                "{frames} frames need {needed} bytes, but the buffer has {}",
                samples.len()
            )));
        }
        for other in self.overlaid.iter_mut().filter(|_| !self.traces_are_frozen) {
            other.analyse_as(role, samples, first_sample, frames)?;
        }
        while frames > 0 {
            let rows = self.pictures.as_ref().map(|pictures| pictures.waterfall.row_room());
            let mut batch = Batch::plan(first_sample, hop, frames, rows, self.spectra.appetite());
            self.run(role, samples, &mut batch)?;
            first_sample += batch.frames as usize * hop;
            frames -= batch.frames as usize;
        }
        Ok(())
    }

    fn run(&mut self, role: Role, samples: &Buffer<u8>, batch: &mut Batch) -> Result<()> {
        let seconds = f64::from(batch.frames) * f64::from(batch.hop) / self.signal.rate;
        let keep =
            |time: Option<f64>| time.filter(|_| role == Role::Whole).map_or(1.0, |time| (-seconds / time).exp() as f32);
        let persistence = self.pictures.as_mut().and_then(|pictures| pictures.persistence.as_mut());
        if let Some(persistence) = &persistence {
            batch.level_map = persistence.level_map();
        }
        let partials = self.partials.room_for(batch.runs())?;
        self.spectra.run(batch, samples, &partials, persistence.as_ref().map(|persistence| persistence.levels()))?;
        if let Some(persistence) = persistence {
            persistence.count(batch.frames, keep(self.settings.persistence_time))?;
        }

        let by_row = self.partials.merge(batch.rows as usize, batch.runs_per_row as usize)?;
        let row_settings = self.row_settings();
        if let Some(pictures) = &mut self.pictures {
            pictures.waterfall.update(&self.partials, batch, by_row, row_settings, role)?;
        }
        if !self.traces_are_frozen {
            let arrival = Arrival {
                runs: self.partials.merge(1, batch.rows as usize * by_row)?,
                frames: batch.frames,
                aperture: self.aperture(),
                // A stretch shorter than a frame has no other frame to count by.
                is_for_maximum_only: role != Role::Whole && self.window_length == self.settings.framing.fft_size,
                keep: keep(self.settings.averaging_time),
            };
            self.traces.update(&self.partials, &arrival, &self.settings)?;
        }
        if let Some(trigger) = &mut self.trigger {
            let frames = Frames {
                first_sample: (self.buffer_origin + i64::from(batch.first_sample)) as u64,
                hop: batch.hop.into(),
                length: self.window_length as u64,
                count: batch.frames as usize,
            };
            trigger.search(self.spectra.powers(), &frames)?;
        }
        if role == Role::Whole {
            self.frames += u64::from(batch.frames);
        }
        Ok(())
    }

    /// Whether `settings` keep the kernels and the columns, so that they can be taken on in place.
    pub fn can_adjust(&self, settings: &Settings) -> Result<bool> {
        let fixed = |settings: &Settings| {
            (settings.framing, settings.track_minimum, settings.keep_powers, settings.all_channels)
        };
        Ok(fixed(settings) == fixed(&self.settings)
            && match (&self.pictures, &settings.picture) {
                (Some(pictures), Some(picture)) => pictures.can_show(&self.bins(), picture)?,
                (pictures, picture) => pictures.is_none() && picture.is_none(),
            })
    }

    /// Takes on `settings` in place, if it can. Says whether it did.
    pub fn adjust(&mut self, settings: Settings) -> Result<bool> {
        if !self.can_adjust(&settings)? {
            return Ok(false);
        }
        let bins = self.bins();
        if let (Some(pictures), Some(picture)) = (&mut self.pictures, &settings.picture) {
            pictures.set_axis(&bins, picture)?;
            pictures.set_timing(picture)?;
        }
        self.overlaid.iter_mut().for_each(|other| other.settings = settings.traces_only());
        self.settings = settings;
        Ok(true)
    }

    /// Empties the pictures, for samples from `origin` on. `settings` must pass `can_adjust`.
    fn restart(&mut self, settings: Settings, origin: i64) -> Result<()> {
        if let (Some(pictures), Some(picture)) = (&mut self.pictures, &settings.picture) {
            pictures.waterfall.restart(
                picture.timing,
                settings.framing.hop(),
                origin as f64 + settings.framing.lead(),
            )?;
        }
        self.adjust(settings)?;
        self.persistence().map_or(Ok(()), Persistence::reset)
    }

    /// The same samples now stand for other frequencies. The traces start afresh, and the axis follows.
    pub fn retune(&mut self, center: f64) -> Result<()> {
        self.move_center(center)?;
        self.reset_traces()
    }

    /// Like `retune`, but the traces are the caller's to keep or clear.
    pub fn move_center(&mut self, center: f64) -> Result<()> {
        let shift = center - std::mem::replace(&mut self.signal.center, center);
        let bins = self.bins();
        if shift == 0.0 {
            return Ok(());
        }
        if let (Some(pictures), Some(picture)) = (&mut self.pictures, &mut self.settings.picture) {
            pictures.retune(&bins, shift);
            picture.band = picture.band.map(|band| band.shifted(shift));
        }
        self.trigger.as_mut().map_or(Ok(()), |trigger| trigger.retune(bins))
    }

    fn set_window_length(&mut self, length: usize) -> Result<()> {
        if std::mem::replace(&mut self.window_length, length) != length {
            self.spectra.shorten_window(self.settings.framing.window, length)?;
        }
        self.overlaid.iter_mut().try_for_each(|other| other.set_window_length(length))
    }

    /// Those of the rows that are made now.
    fn row_settings(&self) -> RowSettings {
        let Settings { framing, detector, .. } = self.settings;
        RowSettings { framing, detector, noise_bandwidth: self.spectra.noise_bandwidth() * self.signal.rate }
    }

    fn aperture(&self) -> Aperture {
        Aperture { length: self.window_length, noise_bandwidth: self.spectra.noise_bandwidth() }
    }

    /// Makes the stretch that has ended count by its length. `unframed` of its samples are in no hop of any frame.
    fn end_stretch(&mut self, unframed: usize) -> Result<()> {
        if self.traces_are_frozen {
            return Ok(());
        }
        self.traces.end_stretch(unframed as f64 / self.settings.framing.hop() as f64)?;
        self.overlaid.iter_mut().try_for_each(|other| other.end_stretch(unframed))
    }

    /// The samples under the longest window that the traces have seen.
    pub fn window_length(&self) -> usize {
        self.traces.aperture().unwrap_or(self.aperture()).length
    }

    pub fn signal(&self) -> &Signal {
        &self.signal
    }

    /// Carries on from the analyser that this one replaces, with all that still holds.
    pub fn inherit(&mut self, old: &Self) -> Result<()> {
        self.inherit_traces(old)?;
        let (Some(new), Some(past)) = (&mut self.pictures, &old.pictures) else { return Ok(()) };
        if let (Some(persistence), Some(earlier)) = (&mut new.persistence, &past.persistence)
            && (self.signal, self.settings.framing) == (old.signal, old.settings.framing)
            && new.waterfall.columns == past.waterfall.columns
        {
            persistence.inherit(earlier)?;
        }
        new.waterfall.inherit(&past.waterfall, &new.resampler)
    }

    /// Takes over the traces, unless the signal or the framing differs.
    pub fn inherit_traces(&mut self, old: &Self) -> Result<()> {
        if (self.signal, self.settings.framing) != (old.signal, old.settings.framing) {
            return Ok(());
        }
        self.traces.inherit(&old.traces)?;
        self.overlaid.iter_mut().zip(&old.overlaid).try_for_each(|(new, old)| new.traces.inherit(&old.traces))
    }

    /// Keeps the holds.
    pub fn reset_average(&mut self) -> Result<()> {
        self.traces.reset_average()?;
        self.overlaid.iter_mut().try_for_each(Self::reset_average)
    }

    pub fn has_spectra(&self) -> bool {
        !self.traces.is_empty()
    }

    pub fn reset_traces(&mut self) -> Result<()> {
        self.traces.reset()?;
        self.overlaid.iter_mut().try_for_each(Self::reset_traces)?;
        self.persistence().map_or(Ok(()), Persistence::reset)
    }

    /// Moves the persistence histogram's levels to cover `range` (dBFS). Says whether it had to,
    /// which restarts the histogram.
    pub fn cover(&mut self, range: LevelRange) -> Result<bool> {
        self.persistence().map_or(Ok(false), |persistence| persistence.cover(range))
    }

    pub fn covers(&self, range: LevelRange) -> bool {
        self.pictures
            .as_ref()
            .and_then(|pictures| pictures.persistence.as_ref())
            .is_none_or(|persistence| persistence.range.contains(range))
    }

    fn persistence(&mut self) -> Option<&mut Persistence> {
        self.pictures.as_mut()?.persistence.as_mut()
    }

    /// Every bin of a trace, as power relative to full scale.
    pub fn read_trace(&self, trace: Trace) -> Result<Vec<f64>> {
        self.traces.read(trace)
    }

    /// With `keep_powers`, each frame of the latest launch, in lines padded to 16 bins.
    pub fn latest_powers(&self) -> &Buffer<f32> {
        self.spectra.powers()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn bins(&self) -> Bins {
        self.signal.bins(self.settings.framing.fft_size)
    }

    /// Whole frames so far.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// In hertz. This is the resolution bandwidth.
    pub fn noise_bandwidth(&self) -> f64 {
        self.traces.aperture().unwrap_or(self.aperture()).noise_bandwidth * self.signal.rate
    }
}
