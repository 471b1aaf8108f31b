//! Samples on the device to traces, a waterfall and a persistence histogram, all on the device.
//!
//! `docs/levels.md` defines every number. An `Analyzer` is usually fed as the consumer of a `DeviceStream`.

mod batch;
mod consumer;
mod full_rows;
mod history;
mod occupancy;
mod partials;
mod persistence;
mod plots;
mod proof;
mod range;
mod readings;
mod resample;
mod row_centers;
mod row_settings;
mod search;
mod settings;
mod snapshot;
mod spectra;
mod stitch;
mod traces;
mod trigger;
mod waterfall;
pub(crate) mod whole;
mod zoom;
mod zoomed;

pub use consumer::Analysis;
pub use history::History;
pub use occupancy::count_occupancy;
pub use persistence::LEVELS;
pub use readings::Readings;
pub use row_settings::RowSettings;
pub use search::{BurstList, SearchReport, Threshold, detect_to_end, search_to_end};
pub use settings::{Detector, FFT_SIZES, Framing, MOST_OVERLAID, PictureSettings, Settings, TraceSettings};
pub use snapshot::{LINES, Legend, Placing, Snapshot, Spectrogram};
pub use stitch::Stitcher;
pub use traces::Trace;
pub use trigger::Trigger;
pub use waterfall::{Timeline, Timing};
pub use whole::{analyse_to_end, require_length, sample_notes};
pub use zoom::{BandTooWide, LONGEST_ZOOMED_FRAME, Zoom};
pub use zoomed::ZoomedAnalyzer;

use self::batch::Batch;
use self::consumer::FramePosition;
use self::occupancy::OccupancyCounter;
use self::partials::Partials;
use self::persistence::Persistence;
use self::plots::Plots;
use self::spectra::Spectra;
use self::traces::{FrameWindow, NewFrames, Traces};
use self::zoom::FrameGrid;
use crate::dsp::axis::{Band, Bins};
use crate::dsp::bursts::Frames;
use crate::dsp::level::LevelRange;
use crate::fft::Compute;
use crate::gpu::opencl::Buffer;
use crate::gpu::{Error, Result};
use crate::stream::Signal;

pub struct Analyzer {
    compute: Compute,
    /// The source's, even if a zoom gives the analyser other samples.
    signal: Signal,
    settings: Settings,
    spectra: Spectra,
    partials: Partials,
    traces: Traces,
    plots: Option<Plots>,
    /// Exists only with `Settings::keep_powers`.
    pub trigger: Option<Trigger>,
    occupancy: Option<OccupancyCounter>,
    /// The analysers of the other channels, which keep only traces.
    overlaid: Vec<Analyzer>,
    frames: u64,
    samples_left_out: u64,
    position: FramePosition,
    /// The number in the source of the sample at the start of the buffer being analysed.
    buffer_origin: i64,
    /// The FFT size, or less while an input shorter than a frame is padded.
    window_length: usize,
    /// Set while samples that the traces already hold are analysed again, to redraw the plots.
    pub traces_are_frozen: bool,
    /// Leaves the samples after a stretch's last whole frame to the caller, so that each frame counts once.
    pub takes_whole_frames_only: bool,
}

/// Whether frames count in the average, or only where leaving them out could hide a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FrameRole {
    Regular,
    /// The extra frame that ends on the last sample. If it is less than half a hop past the frame
    /// before, it shares that frame's place in the waterfall.
    Last {
        is_mostly_repeat: bool,
    },
}

impl Analyzer {
    /// Compiles kernels for blocks of up to `block_samples`. `origin` is the first sample's number.
    /// Fails if the device has too little memory, or gives a wrong answer in every kernel shape.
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
            .filter(|_| settings.zoom.is_none())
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
        let grid = FrameGrid::new(&signal, &settings);
        let (bins, start) = (grid.bins, origin as f64 * settings.decimation() as f64 + grid.lead);
        let spectra = Spectra::new(compute, &grid.framed, &settings, block_samples)?;
        let partials = Partials::new(compute, &settings, bins.count())?;
        let plots = settings
            .picture
            .map(|picture| Plots::new(compute, &grid, &picture, &partials, spectra.most_frames(), start));
        Ok(Self {
            compute: compute.clone(),
            traces: Traces::new(compute, &partials, bins.count())?,
            plots: plots.transpose()?,
            trigger: settings.keep_powers.then(|| Trigger::new(compute, bins, settings.framing.window)).transpose()?,
            occupancy: None,
            overlaid: Vec::new(),
            signal,
            settings,
            spectra,
            partials,
            frames: 0,
            samples_left_out: 0,
            position: FramePosition::default(),
            buffer_origin: origin,
            window_length: settings.framing.fft_size,
            traces_are_frozen: false,
            takes_whole_frames_only: false,
        })
    }

    /// Analyses `frames` frames of `samples`, the first of which starts at `first_sample`.
    /// Fails if the buffer is shorter than `Signal::buffer_bytes` asks for.
    pub fn analyse(&mut self, samples: &Buffer<u8>, first_sample: usize, frames: usize) -> Result<()> {
        self.analyse_as(FrameRole::Regular, samples, first_sample, frames)
    }

    fn analyse_as(
        &mut self,
        role: FrameRole,
        samples: &Buffer<u8>,
        mut first_sample: usize,
        mut frames: usize,
    ) -> Result<()> {
        let Framing { fft_size, .. } = self.settings.framing;
        let hop = self.settings.framing.hop();
        let needed = self.grid().framed.buffer_bytes(first_sample + frames.saturating_sub(1) * hop + fft_size);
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
            let rows = self.plots.as_ref().map(|plots| plots.waterfall.row_position());
            let mut batch = Batch::plan(first_sample, hop, frames, rows, self.spectra.batch_limits());
            self.run(role, samples, &mut batch)?;
            first_sample += batch.frames as usize * hop;
            frames -= batch.frames as usize;
        }
        Ok(())
    }

    fn run(&mut self, role: FrameRole, samples: &Buffer<u8>, batch: &mut Batch) -> Result<()> {
        let seconds = f64::from(batch.frames) * f64::from(batch.hop) / self.grid().framed.rate;
        let keep = |time: Option<f64>| {
            time.filter(|_| role == FrameRole::Regular).map_or(1.0, |time| (-seconds / time).exp() as f32)
        };
        let persistence = self.plots.as_mut().and_then(|plots| plots.persistence.as_mut());
        if let Some(persistence) = &persistence {
            batch.level_map = persistence.level_map();
        }
        let partials = self.partials.room_for(batch.runs())?;
        self.spectra.run(batch, samples, &partials, persistence.as_ref().map(|persistence| persistence.levels()))?;
        if let Some(persistence) = persistence {
            persistence.count(batch.frames, keep(self.settings.persistence_time))?;
        }

        let by_row = self.partials.merge(batch.rows as usize, batch.runs_per_row as usize)?;
        for bin in self.grid().unpaired_bins() {
            self.partials.halve(bin, batch.rows as usize * by_row)?;
        }
        let row_settings = self.row_settings();
        if let Some(plots) = &mut self.plots {
            plots.waterfall.update(&self.partials, batch, by_row, row_settings, role)?;
        }
        if !self.traces_are_frozen {
            let new_frames = NewFrames {
                runs: self.partials.merge(1, batch.rows as usize * by_row)?,
                frames: batch.frames,
                frame_window: self.frame_window(),
                // A stretch shorter than a frame has no other frame to count by.
                is_for_maximum_only: role != FrameRole::Regular && self.window_length == self.settings.framing.fft_size,
                keep: keep(self.settings.traces.averaging_time),
            };
            self.traces.update(&self.partials, &new_frames, &self.settings)?;
        }
        let frames = Frames {
            first_sample: (self.buffer_origin + i64::from(batch.first_sample)) as u64,
            hop: batch.hop.into(),
            length: self.window_length as u64,
            count: batch.frames as usize,
        };
        if let Some(trigger) = &mut self.trigger {
            trigger.bursts.set_sweep_rate(self.signal.sweep.map(|_| self.signal.rate));
            trigger.search(self.spectra.powers(), &frames)?;
        }
        let bins = self.bins();
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.count(self.spectra.powers(), &frames, bins, self.spectra.noise_bandwidth())?;
        }
        if role == FrameRole::Regular {
            self.frames += u64::from(batch.frames);
        }
        Ok(())
    }

    /// Whether `settings` need the same kernels and columns, so that `adjust` can apply them.
    pub fn can_adjust(&self, settings: &Settings) -> Result<bool> {
        Ok(settings.compiled_part() == self.settings.compiled_part()
            && match (&self.plots, &settings.picture) {
                (Some(plots), Some(picture)) => plots.can_show(&self.grid(), picture)?,
                (plots, picture) => plots.is_none() && picture.is_none(),
            })
    }

    /// Applies `settings` without a new analyser. Returns false, and changes nothing, if they need one.
    pub fn adjust(&mut self, settings: Settings) -> Result<bool> {
        if !self.can_adjust(&settings)? {
            return Ok(false);
        }
        let grid = self.grid();
        if let (Some(plots), Some(picture)) = (&mut self.plots, &settings.picture) {
            plots.set_axis(&grid, picture)?;
            plots.set_timing(picture)?;
        }
        self.overlaid.iter_mut().for_each(|other| other.settings = settings.traces_only());
        self.settings = settings;
        Ok(true)
    }

    /// Empties the plots for samples from `origin` on, and keeps the traces. `settings` must pass `can_adjust`.
    /// The stream must be finished before, and resumed at `origin` after.
    pub fn restart(&mut self, settings: Settings, origin: u64) -> Result<()> {
        self.begin_stretch()?;
        if let (Some(plots), Some(picture)) = (&mut self.plots, &settings.picture) {
            plots.waterfall.restart(picture.timing, settings.framing.hop(), origin as f64 + settings.framing.lead())?;
        }
        self.adjust(settings)?;
        self.persistence().map_or(Ok(()), Persistence::reset)
    }

    /// Moves the axis to a new centre frequency, and clears the traces.
    pub fn retune(&mut self, center: f64) -> Result<()> {
        self.move_center(center)?;
        self.reset_traces()
    }

    /// Like `retune`, but leaves the traces as they are.
    pub fn move_center(&mut self, center: f64) -> Result<()> {
        let shift = center - std::mem::replace(&mut self.signal.center, center);
        let grid = self.grid();
        if shift == 0.0 {
            return Ok(());
        }
        if let (Some(plots), Some(picture)) = (&mut self.plots, &mut self.settings.picture) {
            plots.retune(&grid, shift);
            picture.band = picture.band.map(|band| band.shifted(shift));
        }
        self.trigger.as_mut().map_or(Ok(()), |trigger| trigger.retune(grid.bins))
    }

    fn set_window_length(&mut self, length: usize) -> Result<()> {
        if std::mem::replace(&mut self.window_length, length) != length {
            self.spectra.shorten_window(self.settings.framing.window, length)?;
        }
        self.overlaid.iter_mut().try_for_each(|other| other.set_window_length(length))
    }

    /// The settings with which rows are made now.
    fn row_settings(&self) -> RowSettings {
        let (framing, detector) = (self.settings.whole_framing(), self.settings.traces.detector);
        RowSettings { framing, detector, noise_bandwidth: self.spectra.noise_bandwidth() * self.bins().rate }
    }

    fn frame_window(&self) -> FrameWindow {
        FrameWindow { length: self.window_length, noise_bandwidth: self.spectra.noise_bandwidth() }
    }

    /// Weights the finished stretch by its length in the average. `unframed` of its samples are in no frame's hop.
    fn end_stretch(&mut self, unframed: usize) -> Result<()> {
        if self.traces_are_frozen {
            return Ok(());
        }
        self.traces.end_stretch(unframed as f64 / self.settings.framing.hop() as f64)?;
        self.overlaid.iter_mut().try_for_each(|other| other.end_stretch(unframed))
    }

    /// The source's samples under the longest window that the traces have seen.
    pub fn window_length(&self) -> usize {
        self.traces.frame_window().unwrap_or(self.frame_window()).length * self.settings.decimation()
    }

    pub fn signal(&self) -> &Signal {
        &self.signal
    }

    /// Takes over the waterfall of `old`, and its traces and persistence if the signal and the framing are the same.
    pub fn inherit(&mut self, old: &Self) -> Result<()> {
        self.inherit_traces(old)?;
        let has_same_spectra = self.has_spectra_like(old);
        let (Some(new), Some(past)) = (&mut self.plots, &old.plots) else { return Ok(()) };
        if let (Some(persistence), Some(earlier)) = (&mut new.persistence, &past.persistence)
            && has_same_spectra
            && new.waterfall.columns == past.waterfall.columns
        {
            persistence.inherit(earlier)?;
        }
        new.waterfall.inherit(&past.waterfall, &new.resampler)
    }

    fn has_spectra_like(&self, other: &Self) -> bool {
        let meaning = |of: &Self| (of.signal, of.settings.framing, of.settings.zoom);
        meaning(self) == meaning(other)
    }

    /// Fills the time before the first row from the waterfall of `old`. Says whether that reaches far enough for it.
    pub fn inherit_rows(&mut self, old: &Self) -> Result<bool> {
        match (&mut self.plots, &old.plots) {
            (Some(new), Some(past)) if new.waterfall.follows(&past.waterfall) => {
                new.waterfall.inherit(&past.waterfall, &new.resampler).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Takes over the traces, unless the signal or the framing differs.
    pub fn inherit_traces(&mut self, old: &Self) -> Result<()> {
        if !self.has_spectra_like(old) {
            return Ok(());
        }
        self.traces.inherit(&old.traces)?;
        self.overlaid.iter_mut().zip(&old.overlaid).try_for_each(|(new, old)| new.traces.inherit(&old.traces))
    }

    /// Clears the average, and keeps the maximum and the minimum.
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

    /// Makes the persistence histogram cover `range` (dBFS). Returns true if its levels had to move, which clears it.
    pub fn cover(&mut self, range: LevelRange) -> Result<bool> {
        self.persistence().map_or(Ok(false), |persistence| persistence.cover(range))
    }

    pub fn covers(&self, range: LevelRange) -> bool {
        self.plots
            .as_ref()
            .and_then(|plots| plots.persistence.as_ref())
            .is_none_or(|persistence| persistence.range.contains(range))
    }

    fn persistence(&mut self) -> Option<&mut Persistence> {
        self.plots.as_mut()?.persistence.as_mut()
    }

    /// Every bin of a trace, as power relative to full scale.
    pub fn read_trace(&self, trace: Trace) -> Result<Vec<f64>> {
        self.traces.read(trace)
    }

    /// Starts with the powers of `Trace::Live`, one for each bin.
    pub fn live_trace(&self) -> &Buffer<f32> {
        &self.traces.lines
    }

    /// With `keep_powers`, each frame of the latest launch, in lines padded to 16 bins.
    pub fn latest_powers(&self) -> &Buffer<f32> {
        self.spectra.powers()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The bins of the traces. With a zoom, only those in `band` are true.
    pub fn bins(&self) -> Bins {
        self.grid().bins
    }

    /// The frequencies that are analysed.
    pub fn band(&self) -> Band {
        self.grid().band()
    }

    fn grid(&self) -> FrameGrid {
        FrameGrid::new(&self.signal, &self.settings)
    }

    /// The source's samples that `Settings::shortest_window` has left out.
    pub fn samples_left_out(&self) -> u64 {
        self.samples_left_out
    }

    /// The frames in the average so far.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The resolution bandwidth, in hertz.
    pub fn noise_bandwidth(&self) -> f64 {
        self.traces.frame_window().unwrap_or(self.frame_window()).noise_bandwidth * self.bins().rate
    }
}
