//! The stored reference, and the measured trace relative to it.

use std::path::Path;

use anyhow::{Result, ensure};
use egui::{Align2, Painter, Rangef, Stroke, Ui, pos2};

use crate::dsp::axis::FrequencyAxis;
use crate::dsp::level::{Calibration, Datum, LevelRange, Levels, SILENCE_DB};
use crate::dsp::spans::Centers;
use crate::formats::csv::write_relative;
use crate::formats::output::Output;
use crate::render::{PANE_BACKGROUND, TraceStyle};
use crate::source::Gain;
use crate::spectrum::{Detector, Readings, Trace};
use crate::widgets::names::name_area;
use crate::widgets::plot::{Plot, tag};
use crate::widgets::theme;

/// How much of the absolute traces shows through the relative one.
const VEIL: f32 = 0.86;

/// A trace on the host, with its powers as they were last folded to the plot. They are not weighted.
#[derive(Clone)]
pub struct HostTrace {
    readings: Readings,
    trace: Trace,
    pixels: Option<((FrequencyAxis, Detector), Vec<f64>)>,
}

impl HostTrace {
    pub fn has_power(&self) -> bool {
        self.readings.spectrum(self.trace).is_some_and(|spectrum| spectrum.powers.iter().any(|&power| power > 0.0))
    }

    pub fn new(readings: Readings, trace: Trace) -> Self {
        Self { readings, trace, pixels: None }
    }

    /// Its level in each of the plot's columns that it covers, folded as the device does.
    fn columns(&mut self, plot: &Plot<'_>, levels: Levels) -> Vec<Option<f64>> {
        let Some(spectrum) = self.readings.spectrum(self.trace) else { return Vec::new() };
        let (axis, detector, width) = (plot.legend.axis, plot.legend.detector, plot.layout.pixels()[0]);
        let fold = |span| self.trace.fold(detector, axis.scale).of(spectrum.powers, span);
        self.pixels.take_if(|(of, powers)| *of != (axis, detector) || powers.len() != width);
        let folded = || ((axis, detector), spectrum.bins.pixel_spans(&axis, width).into_iter().map(fold).collect());
        let level = |(column, power): (usize, &f64)| {
            let frequency = axis.frequency_at((column as f64 + 0.5) / width as f64);
            let level = levels.level(power * levels.weighting.gain(frequency), self.readings.noise_bandwidth);
            spectrum.bins.span().contains(frequency).then_some(level)
        };
        self.pixels.get_or_insert_with(folded).1.iter().enumerate().map(level).collect()
    }

    /// The level of the bin nearest to `frequency`, unless it has none or is silent there.
    fn level_at(&self, frequency: f64, levels: Levels) -> Option<f64> {
        let spectrum =
            self.readings.spectrum(self.trace).filter(|spectrum| spectrum.bins.span().contains(frequency))?;
        let bin = spectrum.bins.count_below(frequency - spectrum.bins.spacing() / 2.0).min(spectrum.powers.len() - 1);
        Some(levels.level(spectrum.powers[bin], self.readings.noise_bandwidth)).filter(|&level| level > SILENCE_DB)
    }
}

#[derive(Clone)]
pub struct Reference {
    stored: HostTrace,
    /// The gain that it was taken at, and the latest calibration of that gain.
    calibration: Option<(Gain, Calibration)>,
    /// The axis of the relative trace.
    range: Option<LevelRange>,
}

impl Reference {
    pub fn new(stored: HostTrace) -> Self {
        Self { stored, calibration: None, range: None }
    }

    /// The levels in which it compares with those `shown` at `gain`. From another gain, it has a place on a calibrated
    /// axis only by a calibration of its own.
    pub fn levels(&mut self, shown: Levels, gain: Gain) -> Option<Levels> {
        let known = self.calibration.filter(|(of, _)| *of != gain);
        let (_, own) = *self.calibration.insert(known.unwrap_or((gain, shown.calibration)));
        match shown.calibration.datum {
            Datum::FullScale => Some(shown),
            datum => (own.datum == datum).then_some(Levels { calibration: own, ..shown }),
        }
    }

    pub fn draw(&mut self, plot: &Plot<'_>, painter: &Painter, own: Levels) {
        draw_line(plot, painter, &self.stored.columns(plot, own), |level| plot.y_of_level(level));
    }

    /// How many decibels `trace` lies above it at `frequency`. `levels` are the trace's, and then its own.
    pub fn difference_at(&self, trace: &HostTrace, frequency: f64, levels: [Levels; 2]) -> Option<f64> {
        Some(trace.level_at(frequency, levels[0])? - self.stored.level_at(frequency, levels[1])?)
    }

    /// Draws `trace` less the reference over the whole pane, with its axis on the right.
    pub fn draw_relative(&mut self, ui: &Ui, plot: &Plot<'_>, trace: &mut HostTrace, levels: [Levels; 2]) {
        let (pane, painter) = (plot.layout.spectrum, ui.painter());
        let pairs = trace.columns(plot, levels[0]).into_iter().zip(self.stored.columns(plot, levels[1]));
        let heard = |level: Option<f64>| level.filter(|&level| level > SILENCE_DB);
        let differences: Vec<_> = pairs.map(|(level, stored)| Some(heard(level)? - heard(stored)?)).collect();
        let (low, high) = differences.iter().flatten().fold((0.0, 0.0), |(low, high), &at| (at.min(low), at.max(high)));
        let wanted = LevelRange { low: (low / 5.0).floor() * 5.0 - 5.0, high: (high / 5.0).ceil() * 5.0 + 5.0 };
        // The axis stays for as long as it holds the trace, and is not far too wide.
        let serves =
            |range: &LevelRange| range.contains(LevelRange { low, high }) && range.width() <= 2.0 * wanted.width();
        let range = self.range.filter(serves).unwrap_or(wanted);
        self.range = Some(range);
        let y_of = |level: f64| self.y_of(plot, level);

        plot.painter(painter).rect_filled(pane, 0.0, PANE_BACKGROUND.gamma_multiply(VEIL));
        plot.second_level_axis(painter, range, theme::REFERENCE.get());
        plot.painter(painter).hline(Rangef::new(pane.left(), pane.right()), y_of(0.0), Stroke::new(1.0, theme::DIM));
        draw_line(plot, painter, &differences, y_of);
        let title = format!("{} relative to the reference, dB", TraceStyle::of(trace.trace).name);
        let corner = plot.layout.turn(pane).right_top() + egui::vec2(-4.0, 4.0);
        name_area(ui, tag(painter, corner, Align2::RIGHT_TOP, title.clone(), theme::REFERENCE), &title);
    }

    /// The height of `difference` on the relative trace's axis.
    pub fn y_of(&self, plot: &Plot<'_>, difference: f64) -> f32 {
        let (pane, range) = (plot.layout.spectrum, self.range.unwrap_or(LevelRange::INITIAL));
        pane.bottom() - ((difference - range.low) / range.width()) as f32 * pane.height()
    }

    /// Writes a row for each bin of `trace` that the reference covers.
    pub fn write_relative(&self, trace: &HostTrace, levels: [Levels; 2], has_rate: bool, path: &Path) -> Result<()> {
        let bins = trace.readings.bins;
        let row = |bin| Some((bins.frequency(bin), self.difference_at(trace, bins.frequency(bin), levels)?));
        let rows: Vec<_> = (0..bins.count()).filter_map(row).collect();
        ensure!(!rows.is_empty(), "the reference is of other frequencies");
        Output::new(path, &[])?.write(|mut file| Ok(write_relative(&mut file, &bins, has_rate, &rows)?))
    }
}

/// The line breaks where a column has no level.
fn draw_line(plot: &Plot<'_>, painter: &Painter, columns: &[Option<f64>], y_of: impl Fn(f64) -> f32) {
    let x_of = |column: usize| plot.layout.spectrum.left() + (column as f32 + 0.5) / plot.layout.pixels_per_point;
    let points: Vec<_> = columns.iter().enumerate().map(|(x, level)| level.map(|at| pos2(x_of(x), y_of(at)))).collect();
    for run in points.split(Option::is_none).filter(|run| run.len() > 1) {
        plot.on_spectrum(painter).line(run.iter().flatten().copied().collect(), Stroke::new(1.0, theme::REFERENCE));
    }
}
