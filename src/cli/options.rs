//! The groups of options that several commands share.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::{Usage, interrupt, warn};
use crate::doctor::drivers_left_out;
use crate::dsp::audio::Weighting;
use crate::dsp::axis::{Band, FrequencyAxis, Scale};
use crate::dsp::level::{Calibration, LevelRange, Levels, Unit};
use crate::dsp::measure::CLEAN_WINDOW;
use crate::dsp::units::{parse_frequency, significant};
use crate::dsp::window::Window;
use crate::fft::Compute;
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::output::Output;
use crate::gpu::interop::InteropChoice;
use crate::gpu::platform::BindingChoice;
use crate::gpu::{Choice, DeviceFilter, retire_device};
use crate::measure::MeasureOptions;
use crate::playback::ResolutionChoice;
use crate::render::{Camera, Colormap, Look, Style, Theme, TimeDirection, View};
use crate::screen::DeviceOptions;
use crate::source::{Info, Source};
use crate::spectrum::{
    Detector, FFT_SIZES, Framing, LONGEST_ZOOMED_FRAME, Settings, Trace, TraceSettings, require_length,
};
use crate::stream::Signal;
use crate::window::WindowOptions;

/// How far a rounded edge of `--band` may lie outside the signal, as a share of the signal's width.
const EDGE_ROUNDING: f64 = 1e-5;

#[derive(Args)]
#[command(next_help_heading = "Analysis")]
pub struct AnalysisArguments {
    /// Points in each transform, from 16 to 4194304 [default: 4096; for `measure`, what the length allows]
    #[arg(long, value_name = "N", value_parser = parse_fft_size)]
    pub fft: Option<usize>,
    /// In place of --fft: the noise bandwidth is at most this, and at least half of it
    #[arg(long, value_name = "HZ", value_parser = parse_rbw, conflicts_with = "fft", allow_hyphen_values = true)]
    rbw: Option<f64>,
    /// rect, hann, hamming, blackman, blackman-harris, flat-top or kaiser:BETA [default: hann; kaiser:20 for `measure`]
    #[arg(long, value_name = "NAME")]
    pub window: Option<Window>,
    /// How much of each frame the next one repeats
    #[arg(long, value_name = "PERCENT", default_value_t = Framing::default().overlap, value_parser = parse_overlap, allow_hyphen_values = true)]
    overlap: f64,
    /// The trace that `spectrum` prints and `measure` and markers read. In a picture, min adds the minimum
    #[arg(long, value_enum, default_value_t)]
    pub trace: Trace,
    /// Levels relative to full scale, in a bin or in one hertz
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    unit: Unit,
    /// What full scale reads, as in -12.5dBm or 120dBSPL, or what a sample of 1.0 stands for, as in 1V, 20Pa or 9.81m/s2
    #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
    calibration: Option<Calibration>,
    /// Of sound
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    weighting: Weighting,
    /// Subtract each frame's mean
    #[arg(long)]
    remove_dc: bool,
}

impl AnalysisArguments {
    pub fn settings(&self) -> Settings {
        let framing = Framing {
            fft_size: self.fft.unwrap_or(Framing::default().fft_size),
            window: self.window.unwrap_or(Framing::default().window),
            overlap: self.overlap,
            remove_dc: self.remove_dc,
        };
        let traces = TraceSettings { track_minimum: self.trace == Trace::Min, ..TraceSettings::default() };
        Settings { framing, traces, is_density: self.unit == Unit::DbfsPerHz, ..Settings::default() }
    }

    /// `settings` with the frames that `--rbw` calls for, which may cover only `band`. Fails if it cannot be had.
    pub fn resolved(&self, settings: Settings, source: &Source, band: Option<Band>) -> Result<Settings> {
        if let Some(grid) = source.info.sweep {
            self.refuse_framing()?;
            return Ok(Settings { framing: Framing::of_sweeps(&grid), ..settings });
        }
        let Some(length) = self.window_length(settings.framing.window, &source.info)? else { return Ok(settings) };
        let framing = Framing { fft_size: length.next_power_of_two(), ..settings.framing };
        let settings = Settings { framing, shortest_window: length, ..settings };
        require_length(source, &settings)?;
        let settings = settings
            .suited_to_band(&Signal::of(&source.info), band)
            .map_err(|error| Usage(format!("{error}. Give a --band that narrow, or a wider --rbw")))?;
        require_length(source, &settings).map(|()| settings)
    }

    /// Sweeps have been transformed already.
    fn refuse_framing(&self) -> Result<()> {
        let given = [
            ("--fft", self.fft.is_some()),
            ("--rbw", self.rbw.is_some()),
            ("--window", self.window.is_some()),
            ("--overlap", self.overlap != Framing::default().overlap),
            ("--remove-dc", self.remove_dc),
            ("--unit dbfs/hz", self.unit == Unit::DbfsPerHz),
        ];
        let Some((option, _)) = given.into_iter().find(|(_, is_given)| *is_given) else { return Ok(()) };
        bail!(Usage(format!("the source holds sweeps and no samples, so {option} does not apply")))
    }

    /// The fewest samples under `window` that give the bandwidth of `--rbw`.
    fn window_length(&self, window: Window, info: &Info) -> Result<Option<usize>> {
        let Some(rbw) = self.rbw else { return Ok(None) };
        let length = window.length_for(rbw / Signal::of(info).rate);
        let unit = if info.rate.is_some() { "Hz" } else { "cycles a sample, as it has no --rate" };
        let bandwidth_of =
            |size: usize| significant(window.length_for(1e-9) * 1e-9 * Signal::of(info).rate / size as f64, 3);
        ensure!(
            (*FFT_SIZES.start() as f64 / 2.0 + 1.0..=LONGEST_ZOOMED_FRAME as f64).contains(&length),
            Usage(format!(
                "for this source --rbw must be from about {} to {} {unit}",
                bandwidth_of(LONGEST_ZOOMED_FRAME),
                bandwidth_of(*FFT_SIZES.start())
            ))
        );
        Ok(Some(length as usize))
    }

    /// What the window's resolution is to follow.
    pub fn resolution(&self, info: &Info) -> Result<ResolutionChoice> {
        info.sweep.map_or(Ok(()), |_| self.refuse_framing())?;
        self.window_length(self.settings().framing.window, info)?;
        let unless_chosen = if self.fft.is_some() { ResolutionChoice::Fft } else { ResolutionChoice::Zoom };
        Ok(self.rbw.map_or(unless_chosen, ResolutionChoice::Bandwidth))
    }

    /// Fails as `resolved` does.
    pub fn measure_options(&self, source: &Source, band: Option<Band>) -> Result<MeasureOptions> {
        let Self { fft, window, overlap, trace, weighting, remove_dc, .. } = *self;
        let framing = Framing { window: window.unwrap_or(CLEAN_WINDOW), ..self.settings().framing };
        let settings = self.resolved(Settings { framing, ..Settings::default() }, source, band)?;
        let fft_size = self.rbw.map(|_| settings.whole_framing().fft_size).or(fft);
        let shortest_window = settings.shortest_window;
        Ok(MeasureOptions {
            band,
            weighting,
            remove_dc,
            fft_size,
            shortest_window,
            window,
            overlap,
            trace,
            ..MeasureOptions::default()
        })
    }

    /// Refuses any other unit, for a command whose thresholds are in dBFS.
    pub fn require_dbfs(&self, source: &Source) -> Result<()> {
        let fault = "this command's levels are in dBFS, so --unit, --calibration and --weighting do not apply";
        ensure!(self.levels(source)? == Levels::default(), Usage(fault.into()));
        Ok(())
    }

    /// As `resolved`, for a command that needs every bin of the span.
    pub fn resolved_whole(&self, source: &Source, band: Option<Band>) -> Result<Settings> {
        let settings = self.resolved(self.settings(), source, band)?;
        let fault = "this --rbw needs a longer FFT than this command has. Give a wider one";
        ensure!(settings.zoom.is_none(), Usage(fault.into()));
        Ok(settings)
    }

    /// Whether the user has chosen the length of the frames.
    pub fn has_resolution(&self) -> bool {
        self.fft.is_some() || self.rbw.is_some()
    }

    pub fn levels(&self, source: &Source) -> Result<Levels> {
        let info = &source.info;
        if self.weighting != Weighting::None && !info.is_audio() {
            return Err(Usage("--weighting is for sound: real samples with a known rate and no centre".into()).into());
        }
        let calibration = self.calibration.unwrap_or_default();
        refuse_second_scaling(source, calibration)?;
        let is_real = calibration.datum.quantity().is_some() && !info.format.complex && info.sweep.is_none();
        Ok(Levels { unit: self.unit, calibration, is_real, is_unscaled: info.is_unscaled(), weighting: self.weighting })
    }
}

/// A column in mV is already in volts, so `1mV` would apply its prefix again.
fn refuse_second_scaling(source: &Source, calibration: Calibration) -> Result<()> {
    let (base, given) = (calibration.datum.symbol(), calibration.full_scale);
    let mut units = source.handle.units.iter().flatten();
    ensure!(
        !units.any(|unit| unit.base == base && unit.scale != 1.0 && (given / unit.scale - 1.0).abs() < 1e-9),
        Usage(format!(
            "the table names its unit, and its values are already scaled to {base}. Give --calibration 1{base}"
        ))
    );
    Ok(())
}

/// Refuses a band that the source does not wholly cover.
pub fn check_band(info: &Info, band: Option<Band>) -> Result<()> {
    let Some(band) = band else { return Ok(()) };
    let span = Signal::of(info).bins(Framing::default().fft_size).span();
    let (slack, covered) = (EDGE_ROUNDING * span.width(), band.overlap(span));
    if covered.is_some() && band.low >= span.low - slack && band.high <= span.high + slack {
        return Ok(());
    }
    let place = if covered.is_some() { "reaches beyond" } else { "lies outside" };
    let unit = if info.rate.is_some() { "Hz" } else { "cycles a sample, as it has no --rate" };
    let Band { low, high } = covered.unwrap_or(span);
    bail!(Usage(format!(
        "--band {place} the signal, which covers {} to {} {unit}. --band={low}:{high} would do",
        span.low, span.high
    )))
}

/// Refuses a band with a part that the recording covers at none of its centres.
pub fn check_band_of_any_capture(source: &Source, band: Option<Band>) -> Result<()> {
    let Some(band) = band.filter(|_| source.handle.has_mixed_centers()) else { return check_band(&source.info, band) };
    let mut spans: Vec<_> = source.handle.tunings().iter().map(|info| Signal::of(info).bins(2).span()).collect();
    spans.sort_by(|a, b| a.low.total_cmp(&b.low));
    let reached = spans.iter().fold(band.low, |reached, span| if span.contains(reached) { span.high } else { reached });
    anyhow::ensure!(
        reached >= band.high,
        Usage(format!("--band reaches beyond the signal: no capture covers it above {reached} Hz"))
    );
    Ok(())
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
    /// Which way time runs [default: down, but right for a sound file in the window]
    #[arg(long, value_enum, value_name = "DIRECTION")]
    pub time: Option<TimeDirection>,
    /// How the waterfall is shown
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    view: View,
    /// From where --view 3d is seen: degrees round from the front, and above the floor [default: 18:32]
    #[arg(long, value_name = "AZ:EL[:ZOOM]", allow_hyphen_values = true, value_parser = parse_camera)]
    camera: Option<Camera>,
    /// How spectra fold into a row, and bins into a pixel
    #[arg(long, value_enum, default_value_t)]
    detector: Detector,
}

fn parse_camera(text: &str) -> Result<Camera, String> {
    let numbers: Result<Vec<f32>, _> = text.split(':').map(|number| number.trim().parse()).collect();
    match numbers.map(|numbers| [numbers, vec![1.0]].concat()).as_deref() {
        Ok(
            &[azimuth @ -360.0..=360.0, elevation @ 0.0..=90.0, zoom @ 0.5..=4.0]
            | &[azimuth @ -360.0..=360.0, elevation @ 0.0..=90.0, zoom @ 0.5..=4.0, _],
        ) => Ok(Camera { azimuth, elevation, zoom }),
        _ => Err(
            "expected an azimuth within 360, an elevation from 0 to 90, and perhaps a zoom from 0.5 to 4, as in 18:32"
                .into(),
        ),
    }
}

impl PictureArguments {
    /// Those of `analysis`, with the detector.
    pub fn settings(&self, analysis: &AnalysisArguments) -> Settings {
        let settings = analysis.settings();
        Settings { traces: TraceSettings { detector: self.detector, ..settings.traces }, ..settings }
    }

    /// Fails unless `band` and the scale suit the source.
    pub fn look(
        &self,
        source: &Source,
        band: Option<Band>,
        analysis: &AnalysisArguments,
        live_trace: bool,
    ) -> Result<Look> {
        let info = &source.info;
        check_band(info, band)?;
        ensure!(
            self.scale == Scale::Linear || band.is_none_or(|band| band.low >= 0.0),
            Usage(
                "a log or mel --scale cannot show the part of --band below 0 Hz. Start the band at 0 or above".into()
            )
        );
        FrequencyAxis::new(&Signal::of(info).bins(analysis.settings().framing.fft_size), band, self.scale)
            .map_err(Usage)?;
        Ok(Look {
            range: self.range.unwrap_or(LevelRange::INITIAL),
            levels: analysis.levels(source)?,
            style: Style {
                colormap: self.colormap,
                time: self.time.unwrap_or_default(),
                view: self.view,
                camera: self.camera.unwrap_or(Style::default().camera),
                traces: [live_trace, true, true, analysis.trace == Trace::Min],
                ..Style::default()
            },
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
    pub fn options(&self) -> DeviceOptions {
        DeviceOptions { device: self.device.clone(), interop: self.interop, gl: self.gl }
    }

    /// For work that draws nothing, and so needs no OpenGL.
    pub fn compute(&self) -> Result<Compute> {
        let choice = Choice::without_gl(self.device.as_ref())?;
        warn(drivers_left_out().iter().chain(&choice.passed_over));
        Ok(Compute::new(&choice.opened)?)
    }

    /// Does `work` on the best device that gives right answers. It may be begun more than once.
    pub fn run<T>(&self, mut work: impl FnMut(&Compute) -> Result<T>) -> Result<T> {
        loop {
            let compute = self.compute()?;
            let outcome = work(&compute);
            warn(compute.context().caution());
            if !self.gives_way(&outcome) {
                return outcome;
            }
        }
    }

    /// Like `run`, for work that reads `source`. It is begun again only if no sample is lost by that.
    pub fn analyse<T>(
        &self,
        source: &mut Source,
        mut work: impl FnMut(&Compute, &mut Source) -> Result<T>,
    ) -> Result<T> {
        let start = source.position();
        self.run(|compute| {
            rewind(source, start)?;
            work(compute, source)
        })
    }

    /// Whether `outcome` is a wrong answer, after which the next device is to be tried.
    pub fn gives_way<T>(&self, outcome: &Result<T>) -> bool {
        let error = outcome.as_ref().err().and_then(anyhow::Error::downcast_ref);
        error.is_some_and(|error| retire_device(error, self.device.as_ref()))
    }
}

fn rewind(source: &mut Source, start: u64) -> Result<()> {
    if source.position() != start {
        source.seek(start);
    }
    ensure!(source.position() == start, "the stream cannot be read again on another device. Name that one in --device");
    Ok(())
}

#[derive(Args)]
#[command(next_help_heading = "Window")]
pub struct WindowArguments {
    /// Exit after this many frames
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Write the last frame here at exit: PNG, or JPEG if it is so named
    #[arg(long, value_name = "F.png")]
    screenshot: Option<PathBuf>,
    /// Write counts of frames, samples and bytes here at exit
    #[arg(long, value_name = "F.json")]
    stats: Option<PathBuf>,
    /// The window's colours [default: dark, or as last chosen]
    #[arg(long, value_enum, ignore_case = true)]
    theme: Option<Theme>,
}

impl WindowArguments {
    pub fn options(&self, device: &DeviceArguments, inputs: &[PathBuf]) -> Result<WindowOptions> {
        interrupt::watch()?;
        let [screenshot, stats] =
            Output::each([(&self.screenshot, PICTURES), (&self.stats, &[FileType::Json])], inputs)?;
        Ok(WindowOptions {
            device: device.options(),
            frames: self.frames,
            screenshot,
            stats,
            theme: self.theme,
            on_interrupt: interrupt::wind_down_by,
        })
    }
}

pub fn parse_fft_size(text: &str) -> Result<usize, String> {
    let size = text.parse().ok().filter(|size| FFT_SIZES.contains(size));
    size.ok_or_else(|| format!("expected a whole number from {} to {}", FFT_SIZES.start(), FFT_SIZES.end()))
}

pub fn parse_rbw(text: &str) -> Result<f64, String> {
    // Elsewhere a lower-case m is mega, which nobody means here.
    let millihertz = text.trim().strip_suffix("mHz").map(|digits| parse_frequency(digits).map(|number| number / 1e3));
    Some(millihertz.unwrap_or_else(|| parse_frequency(text))?)
        .filter(|&hertz| hertz > 0.0)
        .ok_or_else(|| "a bandwidth must be above 0".into())
}

fn parse_overlap(text: &str) -> Result<f64, String> {
    let percent = text.trim_end_matches('%').parse().ok().filter(|percent| (0.0..100.0).contains(percent));
    percent.ok_or_else(|| "expected a percentage from 0 to below 100; at 100 the frames would never advance".into())
}
