//! The viewer's controls that bear on the analysis.

use crate::dsp::axis::{Band, Scale};
use crate::dsp::level::{LevelRange, Levels, Unit};
use crate::dsp::sample::SampleFormat;
use crate::source::Info;
use crate::spectrum::{Detector, Framing, PictureSettings, Placing, Settings, Timing};
use crate::stream::Signal;

/// About one for each pixel of a tall waterfall.
const ROWS_IN_SPAN: usize = 1024;
const DEFAULT_SPAN_SECONDS: f64 = 10.0;

/// Times are in seconds of playback at normal speed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    /// From 0.
    pub channel: usize,
    pub all_channels: bool,
    pub swap_iq: bool,
    pub framing: Framing,
    pub detector: Detector,
    /// `None` never forgets.
    pub averaging_time: Option<f64>,
    pub persistence_time: Option<f64>,
    pub span: f64,
    /// From the centre, so that it follows a retune.
    pub zoom: Option<Band>,
    pub scale: Scale,
    pub placing: Placing,
    pub track_minimum: bool,
    pub has_trigger: bool,
    pub levels: Levels,
    /// In `levels`. `None` is automatic.
    pub range: Option<LevelRange>,
    /// Of a file.
    pub speed: f64,
    pub is_looping: bool,
}

impl Controls {
    /// A short recording fills the waterfall, and a slow one still averages several spectra.
    pub fn suited_to(info: &Info, framing: Framing) -> Self {
        let rate = info.playback_rate();
        let frames = |count: f64| count * framing.hop() as f64 / rate;
        let fitting = |least: f64| [0.5, 1.0, 2.0, 5.0, 10.0].into_iter().find(|&seconds| seconds >= least);
        let span = DEFAULT_SPAN_SECONDS.max(frames(200.0));
        Self {
            channel: info.format.channel,
            all_channels: false,
            swap_iq: info.format.swap_iq,
            framing,
            detector: Detector::Peak,
            averaging_time: fitting(frames(10.0)),
            persistence_time: fitting(frames(40.0)),
            span: info.samples.map_or(span, |samples| span.min(samples as f64 / rate)),
            zoom: None,
            scale: Scale::Linear,
            placing: Placing::ByFrequency,
            track_minimum: false,
            has_trigger: false,
            levels: Levels::default(),
            range: None,
            speed: 1.0,
            is_looping: false,
        }
    }

    pub fn span_samples(&self, info: &Info) -> f64 {
        self.span * info.playback_rate()
    }

    /// `format` with the chosen channel and order.
    pub fn pick(&self, format: SampleFormat) -> SampleFormat {
        SampleFormat { channel: self.channel, swap_iq: self.swap_iq, ..format }
    }

    pub fn signal(&self, info: &Info) -> Signal {
        let signal = Signal::of(info);
        Signal { format: self.pick(signal.format), ..signal }
    }

    /// In absolute hertz. A zoom that a new rate has left outside is none.
    pub fn band(&self, info: &Info) -> Option<Band> {
        let bins = Signal::of(info).bins(self.framing.fft_size);
        self.zoom.and_then(|zoom| zoom.shifted(bins.center).overlap(bins.span()))
    }

    pub fn settings(&self, info: &Info) -> Settings {
        let signal_time = |seconds: f64| seconds * info.playback_rate() / info.rate.unwrap_or(1.0);
        let timing = Timing::fitting(self.span_samples(info) as u64 / self.framing.hop() as u64, ROWS_IN_SPAN);
        Settings {
            framing: self.framing,
            detector: self.detector,
            averaging_time: self.averaging_time.map(signal_time),
            persistence_time: self.persistence_time.map(signal_time),
            is_density: self.levels.unit == Unit::DbfsPerHz,
            track_minimum: self.track_minimum,
            keep_powers: self.has_trigger,
            all_channels: self.all_channels,
            picture: Some(PictureSettings { band: self.band(info), scale: self.scale, timing, persistence: true }),
        }
    }
}
