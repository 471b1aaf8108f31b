//! An analyser behind a down-converter, as one consumer of the wide stream.

use std::iter::once;

use super::zoom::FrameGrid;
use super::{Analysis, Analyzer, Placing, Settings, Snapshot};
use crate::channels::Narrowed;
use crate::fft::Compute;
use crate::gpu::{Error, Result};
use crate::stream::{Consumer, DeviceBlock, Discontinuity, Needs, Signal};

/// Its band keeps its distance from the centre over a retune. It must not be given a new rate.
pub struct ZoomedAnalyzer {
    own: Narrowed<Analyzer>,
    /// For the other channels, which keep only traces.
    overlaid: Vec<Narrowed<Analyzer>>,
}

impl ZoomedAnalyzer {
    /// Takes the arguments of `Analyzer::new`, and fails as that does. `settings` must come from `Settings::zoomed`.
    pub fn new(
        compute: &Compute,
        signal: Signal,
        settings: Settings,
        block_samples: usize,
        origin: i64,
    ) -> Result<Self> {
        let zoom = settings.zoom.ok_or_else(|| Error::OutOfBounds("these settings have no zoom".into()))?;
        let band = FrameGrid::new(&signal, &settings).passband(zoom);
        let narrowed = |signal: Signal, settings: Settings| {
            // As offsets, the band's edges lose no digits to a high centre.
            Narrowed::new(compute, Signal { center: 0.0, ..signal }, band, block_samples, origin, |_, block, origin| {
                Analyzer::new(compute, signal, settings, block, origin)
            })
        };
        let overlaid = settings.overlaid(&signal).map(|other| narrowed(other, settings.traces_only()));
        Ok(Self { own: narrowed(signal, settings)?, overlaid: overlaid.collect::<Result<_>>()? })
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Narrowed<Analyzer>> {
        once(&mut self.own).chain(&mut self.overlaid)
    }

    /// As `Analyzer::adjust`.
    pub fn adjust(&mut self, settings: Settings) -> Result<bool> {
        let is_adjusted = self.analyzer_mut().adjust(settings)?;
        for other in self.overlaid.iter_mut().filter(|_| is_adjusted) {
            other.stream.consumer.adjust(settings.traces_only())?;
        }
        Ok(is_adjusted)
    }

    pub fn reset_traces(&mut self) -> Result<()> {
        self.each().try_for_each(|narrowed| narrowed.stream.consumer.reset_traces())
    }

    /// As `Analyzer::snapshot_with`.
    pub fn snapshot_with(&self, previous: Option<Snapshot>, width: usize, placing: Placing) -> Result<Snapshot> {
        let overlaid: Vec<_> = self.overlaid.iter().map(|other| &other.stream.consumer).collect();
        self.analyzer().snapshot_over(&overlaid, previous, width, placing)
    }
}

impl Analysis for ZoomedAnalyzer {
    fn analyzer(&self) -> &Analyzer {
        &self.own.stream.consumer
    }

    fn analyzer_mut(&mut self) -> &mut Analyzer {
        &mut self.own.stream.consumer
    }

    fn into_analyzer(self) -> Analyzer {
        self.own.stream.consumer
    }
}

impl Consumer for ZoomedAnalyzer {
    fn needs(&self) -> Needs {
        let other_channels = self.overlaid.iter().map(|other| other.stream.consumer.signal().format.channel).collect();
        Needs { other_channels, ..self.own.needs() }
    }

    fn process(&mut self, block: &DeviceBlock<'_>) -> Result<()> {
        self.each().try_for_each(|narrowed| narrowed.process(block))
    }

    fn resume_at(&mut self, end: &DeviceBlock<'_>, origin: u64, discontinuity: Discontinuity) -> Result<()> {
        self.each().try_for_each(|narrowed| {
            narrowed.resume_at(end, origin, Discontinuity::Gap)?;
            match discontinuity {
                Discontinuity::Gap => Ok(()),
                Discontinuity::Retune { center } => narrowed.stream.consumer.retune(center),
                Discontinuity::NewRate { .. } => Err(Error::OutOfBounds("a zoom cannot change its rate".into())),
            }
        })
    }

    fn finish(&mut self, end: &DeviceBlock<'_>) -> Result<()> {
        self.each().try_for_each(|narrowed| narrowed.finish(end))
    }
}
