//! The viewer's controls that bear on the analysis.

use crate::analyzer::{Detector, Framing, Picture, Settings, Timing};
use crate::dsp::axis::{Band, Scale};
use crate::dsp::level::{LevelRange, Unit};
use crate::source::Info;

/// About one for each pixel of a tall waterfall.
const ROWS_IN_SPAN: usize = 1024;
const DEFAULT_SPAN_SECONDS: f64 = 10.0;

/// Samples a second. A source of unknown rate has to play at some speed, and gets a million.
pub fn playback_rate(info: &Info) -> f64 {
    info.rate.unwrap_or(1e6)
}

/// Times are in seconds of playback.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    pub framing: Framing,
    pub detector: Detector,
    /// `None` never forgets.
    pub averaging_time: Option<f64>,
    pub persistence_time: Option<f64>,
    pub span: f64,
    pub band: Option<Band>,
    pub scale: Scale,
    pub track_minimum: bool,
    pub unit: Unit,
    /// In `unit`. `None` is automatic.
    pub range: Option<LevelRange>,
}

impl Controls {
    /// A short recording fills the waterfall, and a slow one still averages several spectra.
    pub fn suited_to(info: &Info, framing: Framing) -> Self {
        let rate = playback_rate(info);
        let frames = |count: f64| count * framing.hop() as f64 / rate;
        let fitting = |least: f64| [0.5, 1.0, 2.0, 5.0, 10.0].into_iter().find(|&seconds| seconds >= least);
        let span = DEFAULT_SPAN_SECONDS.max(frames(200.0));
        Self {
            framing,
            detector: Detector::Peak,
            averaging_time: fitting(frames(10.0)),
            persistence_time: fitting(frames(40.0)),
            span: info.samples.map_or(span, |samples| span.min(samples as f64 / rate)),
            band: None,
            scale: Scale::Linear,
            track_minimum: false,
            unit: Unit::Dbfs,
            range: None,
        }
    }

    pub fn span_samples(&self, info: &Info) -> f64 {
        self.span * playback_rate(info)
    }

    pub(super) fn settings(&self, info: &Info) -> Settings {
        let signal_time = |seconds: f64| seconds * playback_rate(info) / info.rate.unwrap_or(1.0);
        let timing = Timing::fitting(self.span_samples(info) as u64 / self.framing.hop() as u64, ROWS_IN_SPAN);
        Settings {
            framing: self.framing,
            detector: self.detector,
            averaging_time: self.averaging_time.map(signal_time),
            persistence_time: self.persistence_time.map(signal_time),
            track_minimum: self.track_minimum,
            keep_powers: false,
            picture: Some(Picture { band: self.band, scale: self.scale, timing, persistence: true }),
        }
    }
}
