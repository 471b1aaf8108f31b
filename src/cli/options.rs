//! The groups of options that several commands share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::{Usage, warn};
use crate::analyzer::{Detector, FFT_SIZES, Framing, Settings, Trace};
use crate::app::{StageOptions, WindowOptions};
use crate::dsp::axis::{Band, FrequencyAxis, Scale};
use crate::dsp::level::{LevelRange, Unit};
use crate::dsp::sample::SampleFormat;
use crate::dsp::units::{parse_frequency, parse_seconds};
use crate::dsp::window::Window;
use crate::engine::signal_of;
use crate::fft::Compute;
use crate::formats::output::Output;
use crate::formats::raw::parse_format;
use crate::gpu::interop::InteropChoice;
use crate::gpu::platform::BindingChoice;
use crate::gpu::{Choice, DeviceFilter};
use crate::source::{InputOptions, Source};
use crate::views::{Colormap, Look};

/// How much of the endless demo a command takes when no duration is given.
const DEMO_SECONDS: f64 = 10.0;

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputArguments {
    /// Sample type, such as cu8, ci8, ci16, cf32 or ri16_be
    #[arg(long, value_name = "TYPE", value_parser = parse_format)]
    format: Option<SampleFormat>,
    /// Samples a second, such as 2.4M
    #[arg(long, value_name = "HZ", value_parser = parse_rate, allow_hyphen_values = true)]
    rate: Option<f64>,
    /// Centre frequency, such as 433.92MHz
    #[arg(long, alias = "centre", value_name = "HZ", value_parser = parse_frequency, allow_hyphen_values = true)]
    center: Option<f64>,
    /// The channel to analyse, from 1
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    channel: u16,
    /// Read pairs of channels as I and Q
    #[arg(long, conflicts_with = "audio")]
    iq: bool,
    /// Read each channel as a real signal
    #[arg(long)]
    audio: bool,
    /// Skip this many seconds of samples
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_hyphen_values = true)]
    start: Option<f64>,
    /// Stop after this many seconds of samples
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration, allow_hyphen_values = true)]
    duration: Option<f64>,
}

impl InputArguments {
    fn options(&self) -> InputOptions {
        InputOptions {
            format: self.format,
            rate: self.rate,
            center: self.center,
            channel: usize::from(self.channel) - 1,
            complex: (self.iq || self.audio).then_some(self.iq),
            start: self.start,
            duration: self.duration,
            header_patience: None,
        }
    }

    pub fn open(&self, spec: &OsStr) -> Result<Source> {
        Source::open(spec, &self.options())
    }

    /// For the window, which must open even if a pipe is silent.
    pub fn open_promptly(&self, spec: &OsStr) -> Result<Source> {
        Source::open(spec, &InputOptions { header_patience: Some(Duration::from_secs(1)), ..self.options() })
    }

    /// For commands that read to the end.
    pub fn open_finite(&self, spec: &OsStr) -> Result<Source> {
        let duration = self.duration.or((spec == "demo").then_some(DEMO_SECONDS));
        let mut source = Source::open(spec, &InputOptions { duration, ..self.options() })?;
        warn(source.take_warnings());
        Ok(source)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisArguments {
    /// Points in each transform, from 16 to 4194304
    #[arg(long, value_name = "N", default_value_t = Framing::default().fft_size, value_parser = parse_fft_size)]
    fft: usize,
    /// rect, hann, hamming, blackman, blackman-harris, flat-top or kaiser:BETA
    #[arg(long, value_name = "NAME", default_value_t = Framing::default().window)]
    window: Window,
    /// How much of each frame the next one repeats
    #[arg(long, value_name = "PERCENT", default_value_t = Framing::default().overlap, value_parser = parse_overlap, allow_hyphen_values = true)]
    overlap: f64,
    /// The trace that `spectrum` prints. In a picture, min adds the minimum
    #[arg(long, value_enum, default_value_t)]
    pub trace: Trace,
    /// Levels relative to full scale, in a bin or in one hertz
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub unit: Unit,
    /// Subtract each frame's mean
    #[arg(long)]
    remove_dc: bool,
}

impl AnalysisArguments {
    pub fn settings(&self) -> Settings {
        let framing =
            Framing { fft_size: self.fft, window: self.window, overlap: self.overlap, remove_dc: self.remove_dc };
        Settings { framing, track_minimum: self.trace == Trace::Min, ..Settings::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Picture")]
pub struct PictureArguments {
    /// The levels shown, in dB [default: automatic]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    pub range: Option<LevelRange>,
    /// The frequencies shown, in absolute Hz [default: all]
    #[arg(long, value_name = "LO:HI", allow_hyphen_values = true)]
    pub band: Option<Band>,
    /// The waterfall's colours
    #[arg(long, alias = "colourmap", value_enum, default_value_t, ignore_case = true)]
    colormap: Colormap,
    /// Of the frequency axis
    #[arg(long, value_enum, default_value_t)]
    pub scale: Scale,
    /// How spectra fold into a row, and bins into a pixel
    #[arg(long, value_enum, default_value_t)]
    pub detector: Detector,
}

impl PictureArguments {
    /// Also checks that the band and the scale suit the source.
    pub fn look(&self, source: &Source, analysis: &AnalysisArguments, live_trace: bool) -> Result<Look> {
        FrequencyAxis::new(&signal_of(source).bins(analysis.fft), self.band, self.scale).map_err(Usage)?;
        Ok(Look {
            range: self.range.unwrap_or(LevelRange::INITIAL),
            unit: analysis.unit,
            colormap: self.colormap,
            traces: [live_trace, true, true, analysis.trace == Trace::Min],
            ..Look::default()
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArguments {
    /// A number from `wavefall devices`, or part of a name
    #[arg(long)]
    device: Option<DeviceFilter>,
    /// How pixels get from OpenCL to OpenGL
    #[arg(long, value_enum, default_value_t)]
    interop: InteropChoice,
    /// What ties OpenGL to the window system
    #[arg(long, value_enum, default_value_t)]
    gl: BindingChoice,
}

impl DeviceArguments {
    pub fn stage(&self) -> StageOptions {
        StageOptions { device: self.device.clone(), interop: self.interop, gl: self.gl }
    }

    /// For work that draws nothing, and so needs no OpenGL.
    pub fn compute(&self) -> Result<Compute> {
        let choice = Choice::without_gl(self.device.as_ref())?;
        warn(choice.passed_over);
        Ok(Compute::new(&choice.opened)?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Window")]
pub struct WindowArguments {
    /// Exit after this many frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Write the last frame here at exit
    #[arg(long, value_name = "F.png")]
    screenshot: Option<PathBuf>,
    /// Write counts of frames, samples and bytes here at exit
    #[arg(long, value_name = "F.json")]
    stats: Option<PathBuf>,
}

impl WindowArguments {
    pub fn options(&self, device: &DeviceArguments, inputs: &[&Path]) -> Result<WindowOptions> {
        Ok(WindowOptions {
            stage: device.stage(),
            frames: self.frames,
            screenshot: optional_output(self.screenshot.as_deref(), inputs)?,
            stats: optional_output(self.stats.as_deref(), inputs)?,
        })
    }
}

pub fn optional_output(path: Option<&Path>, inputs: &[&Path]) -> Result<Option<Output>> {
    path.map(|path| Output::new(path, inputs)).transpose()
}

fn parse_rate(text: &str) -> Result<f64, String> {
    Some(parse_frequency(text)?)
        .filter(|rate| (1e-6..=1e15).contains(rate))
        .ok_or_else(|| "a rate must be above 0, from 1e-6 to 1e15".into())
}

fn parse_duration(text: &str) -> Result<f64, String> {
    Some(parse_seconds(text)?).filter(|&seconds| seconds > 0.0).ok_or_else(|| "a duration must be above 0".into())
}

pub fn parse_fft_size(text: &str) -> Result<usize, String> {
    let size = text.parse().ok().filter(|size| FFT_SIZES.contains(size));
    size.ok_or_else(|| format!("expected a whole number from {} to {}", FFT_SIZES.start(), FFT_SIZES.end()))
}

fn parse_overlap(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..100.0).contains(percent));
    percent.ok_or_else(|| "expected a percentage from 0 to below 100; at 100 the frames would never advance".into())
}
