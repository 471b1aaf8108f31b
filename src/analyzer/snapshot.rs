//! A copy of the analyser's state at the width of a plot, for another thread to paint.
//!
//! One snapshot travels back and forth. Whoever holds it owns its buffers, so two queues never
//! touch the same memory, and it only ever needs the waterfall rows that are new since its last trip.

use std::ops::Range;

use super::persistence::LEVELS;
use super::resample::{Fold, Lines, fold_for};
use super::{Analyzer, Detector, MOST_OVERLAID, Pictures, Timeline, Trace};
use crate::dsp::axis::{Bins, FrequencyAxis, Scale};
use crate::dsp::level::LevelRange;
use crate::dsp::spans::{Centers, Span};
use crate::gpu::opencl::Buffer;
use crate::gpu::{Error, Result};

/// The parts into which the band is cut to judge its levels.
const LEVEL_SLICES: usize = 64;

/// A line for each `Trace`, then for the average of each overlaid channel.
pub const LINES: usize = Trace::ALL.len() + MOST_OVERLAID;

/// The waterfall's own cells, on the host.
pub struct Spectrogram {
    /// The middle of each column, in hertz.
    pub frequencies: Vec<f64>,
    pub timeline: Timeline,
    /// Row by row, oldest first.
    pub powers: Vec<f32>,
}

/// What the numbers of a snapshot mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Legend {
    pub axis: FrequencyAxis,
    pub timeline: Timeline,
    pub detector: Detector,
    /// What the histogram's levels cover, in dBFS.
    pub persistence_range: Option<LevelRange>,
    pub noise_bandwidth: f64,
    pub has_spectra: bool,
    pub bins: Bins,
    /// The channels whose lines follow the traces.
    pub overlaid: usize,
}

/// Each buffer is lines of `width` powers or shares.
pub struct Snapshot {
    pub width: usize,
    pub legend: Legend,
    /// It has `LINES`.
    pub traces: Buffer<f32>,
    /// A line for each level.
    pub persistence: Buffer<f32>,
    /// A line for each slot of the waterfall's ring.
    pub rows: Buffer<f32>,
    /// The rows that changed since the last trip.
    pub fresh_rows: Range<u64>,
    waterfall_id: u64,
    bin_spans: Buffer<Span>,
    column_spans: Buffer<Span>,
}

impl Analyzer {
    /// Starts bringing `previous`, which has been painted, up to date. It is ready at the queue's next fence.
    pub fn snapshot(&self, previous: Option<Snapshot>, width: usize) -> Result<Snapshot> {
        let pictures = self.pictures()?;
        let Pictures { axis, resampler, waterfall, persistence } = pictures;
        let (timeline, detector) = (waterfall.timeline(), self.settings.detector);
        let legend = Legend {
            axis: *axis,
            timeline,
            detector,
            persistence_range: persistence.as_ref().map(|persistence| persistence.range),
            noise_bandwidth: self.noise_bandwidth(),
            has_spectra: self.has_spectra(),
            bins: self.bins(),
            overlaid: self.overlaid.len(),
        };
        let snapshot = match previous.filter(|old| (old.width, old.waterfall_id) == (width, waterfall.id)) {
            // The newest row of the last trip may have been filling still.
            Some(old) => Snapshot {
                legend,
                fresh_rows: (old.fresh_rows.end - 1).max(timeline.oldest_row)..timeline.end_row,
                ..old
            },
            None => Snapshot {
                width,
                legend,
                traces: self.compute.queue.zeros(LINES * width)?,
                persistence: self.compute.queue.zeros(LEVELS * width)?,
                rows: self.compute.buffer(timeline.slots * width)?,
                fresh_rows: timeline.oldest_row..timeline.end_row,
                waterfall_id: waterfall.id,
                bin_spans: self.compute.table(&self.bins().pixel_spans(axis, width))?,
                column_spans: self.compute.table(&waterfall.columns.pixel_spans(axis, width))?,
            },
        };

        for trace in Trace::ALL {
            let fold = match trace {
                Trace::Max => Fold::Highest,
                Trace::Min => Fold::Lowest,
                Trace::Live | Trace::Average => fold_for(detector),
            };
            resampler.fold(self.trace_line(trace, fold), &snapshot.bin_spans, &snapshot.traces)?;
        }
        for (line, other) in (Trace::ALL.len()..).zip(&self.overlaid) {
            let average =
                Lines { shift: line - Trace::Average as usize, ..other.trace_line(Trace::Average, fold_for(detector)) };
            resampler.fold(average, &snapshot.bin_spans, &snapshot.traces)?;
        }
        if let Some(persistence) = persistence {
            let scale = 1.0 / persistence.weight.max(1.0);
            let shares = Lines {
                from: &persistence.histogram,
                pitch: persistence.pitch,
                first: 0,
                count: LEVELS,
                shift: 0,
                fold: Fold::Highest,
                in_decibels: false,
                scale,
            };
            resampler.fold(shares, &snapshot.column_spans, &snapshot.persistence)?;
        }
        let rows = Lines {
            from: &waterfall.cells,
            pitch: waterfall.columns.count(),
            first: timeline.slot(snapshot.fresh_rows.start),
            count: (snapshot.fresh_rows.end - snapshot.fresh_rows.start) as usize,
            shift: 0,
            fold: fold_for(detector),
            in_decibels: true,
            scale: 1.0,
        };
        resampler.fold(rows, &snapshot.column_spans, &snapshot.rows)?;
        Ok(snapshot)
    }

    pub fn read_spectrogram(&self) -> Result<Spectrogram> {
        let waterfall = &self.pictures()?.waterfall;
        let frequencies = (0..waterfall.columns.count()).map(|column| waterfall.columns.center(column)).collect();
        Ok(Spectrogram { frequencies, timeline: waterfall.timeline(), powers: waterfall.read()? })
    }

    /// A range in dBFS that suits the signal so far. It reads back less than a kilobyte.
    pub fn fitting_range(&self) -> Result<LevelRange> {
        let Pictures { axis, resampler, .. } = self.pictures()?;
        // On a log axis the loud low end would fill most of the slices.
        let slices_of = |band| {
            self.compute.table(&self.bins().pixel_spans(&FrequencyAxis { band, scale: Scale::Linear }, LEVEL_SLICES))
        };
        // Zoomed in on a wide signal, the floor is still that of the whole span.
        let (whole, shown) = (slices_of(self.bins().span())?, slices_of(axis.band)?);
        let slices = self.compute.buffer(Trace::ALL.len() * LEVEL_SLICES)?;
        for (trace, fold, spans) in [
            (Trace::Live, Fold::Mean, &whole),
            (Trace::Average, Fold::Mean, &whole),
            (Trace::Max, Fold::Highest, &shown),
        ] {
            resampler.fold(self.trace_line(trace, fold), spans, &slices)?;
        }
        let lines = self.compute.queue.read(&slices, 0..Trace::Min as usize * LEVEL_SLICES)?;
        let line = |trace: Trace| &lines[trace as usize * LEVEL_SLICES..][..LEVEL_SLICES];
        // A sweep lingers in the average and would pass for the floor. Digital silence says nothing of the floor.
        let quieter = |(&live, &average): (&f32, &f32)| if live > 0.0 { live.min(average) } else { average };
        let floors: Vec<_> = line(Trace::Live).iter().zip(line(Trace::Average)).map(quieter).collect();
        Ok(LevelRange::fitting(&floors, line(Trace::Max)))
    }

    fn trace_line(&self, trace: Trace, fold: Fold) -> Lines<'_> {
        let traces = &self.traces;
        Lines {
            from: &traces.lines,
            pitch: traces.pitch,
            first: trace as usize,
            count: 1,
            shift: 0,
            fold,
            in_decibels: true,
            scale: traces.scale(trace),
        }
    }

    fn pictures(&self) -> Result<&Pictures> {
        self.pictures.as_ref().ok_or_else(|| Error::OutOfBounds("this analyser keeps no pictures".into()))
    }
}
