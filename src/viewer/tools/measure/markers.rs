//! Markers in a figure: a line of words for each, and those that a command places.

use std::str::FromStr;

use egui::Painter;

use super::overlay::draw_marker;
use super::page::{MeasureChoices, Numbers};
use crate::dsp::axis::Band;
use crate::dsp::measure::{Peak, Spectrum};
use crate::dsp::units::parse_frequency;
use crate::render::TraceStyle;
use crate::spectrum::{Readings, Trace};
use crate::widgets::plot::Plot;

/// How far down Next, or another marker, can go.
pub const PEAKS_SEARCHED: usize = 200;

/// Where a command puts a marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkerPlace {
    /// On the highest peak that has none yet.
    Peak,
    /// At a frequency in absolute hertz, where it may read the noise in one hertz.
    At { frequency: f64, reads_density: bool },
}

impl FromStr for MarkerPlace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("peak") {
            return Ok(Self::Peak);
        }
        let plain = text.strip_suffix(":density");
        let frequency = parse_frequency(plain.unwrap_or(text)).map_err(|_| "expected peak, HZ or HZ:density")?;
        Ok(Self::At { frequency, reads_density: plain.is_some() })
    }
}

/// The markers that a command asks for. There are at most `MOST_MARKERS`.
#[derive(Clone, Default)]
pub struct MarkerRequest {
    pub places: Vec<MarkerPlace>,
    pub trace: Trace,
    /// They read against the first.
    pub is_delta: bool,
}

/// Those markers, read as the Measure page reads its own.
pub struct PlacedMarkers {
    choices: MeasureChoices,
    readings: Vec<Option<Peak>>,
}

impl MarkerRequest {
    /// `readings` are weighted as the picture is, and peaks are sought in `band`.
    pub fn place(&self, readings: Option<&Readings>, band: Band) -> PlacedMarkers {
        let mut choices = MeasureChoices { trace: self.trace, is_delta: self.is_delta, ..MeasureChoices::default() };
        let (spectrum, mut marked) = (readings.and_then(|readings| readings.spectrum(self.trace)), Vec::new());
        let mut place_one = |(&place, is_density): (&MarkerPlace, &mut bool)| {
            let spectrum = spectrum.as_ref()?;
            let frequency = match place {
                MarkerPlace::Peak if marked.is_empty() => spectrum.strongest(band)?.frequency,
                MarkerPlace::Peak => unmarked_peak(spectrum, band, &marked)?.frequency,
                MarkerPlace::At { frequency, reads_density } => {
                    *is_density = reads_density;
                    frequency
                }
            };
            marked.push(frequency);
            read(spectrum, frequency, *is_density)
        };
        let readings = self.places.iter().zip(&mut choices.reads_density).map(&mut place_one).collect();
        PlacedMarkers { choices, readings }
    }
}

impl PlacedMarkers {
    /// The numbers, from 1, of those that found nothing to read.
    pub fn missing(&self) -> impl Iterator<Item = usize> {
        self.readings.iter().zip(1..).filter(|(reading, _)| reading.is_none()).map(|(_, number)| number)
    }

    pub fn lines(&self, numbers: Numbers) -> Vec<String> {
        lines(numbers, &self.readings, &[], &self.choices)
    }

    pub fn draw(&self, plot: &Plot<'_>, painter: &Painter) {
        for (reading, number) in
            self.readings.iter().zip(1..).filter_map(|(reading, number)| Some(((*reading)?, number)))
        {
            let y = plot.y_of_level(plot.look.levels.level(reading.power, plot.legend.noise_bandwidth));
            draw_marker(plot, painter, (number, true), reading.frequency, y, None);
        }
    }
}

pub fn read(spectrum: &Spectrum<'_>, frequency: f64, is_density: bool) -> Option<Peak> {
    if is_density { spectrum.noise_at(frequency) } else { spectrum.reading_at(frequency) }
}

/// The highest peak in `band` that is at none of the `marked` frequencies.
pub fn unmarked_peak(spectrum: &Spectrum<'_>, band: Band, marked: &[f64]) -> Option<Peak> {
    let is_free = |peak: &Peak| marked.iter().all(|other| (peak.frequency - other).abs() > spectrum.bins.spacing());
    spectrum.peaks(band, PEAKS_SEARCHED).into_iter().find(is_free)
}

/// The frequency of marker `index`, and its level with its unit.
pub fn words(
    numbers: Numbers,
    index: usize,
    (readings, differences): (&[Option<Peak>], &[Option<f64>]),
    choices: &MeasureChoices,
) -> [String; 2] {
    let [frequency, level] = numbers.of_marker(index, readings, differences, choices);
    let levels = if choices.reads_density[index] { numbers.density() } else { numbers.levels };
    // A difference comes with its unit.
    [frequency, if level.is_empty() || level.contains("dB") { level } else { format!("{level} {}", levels.label()) }]
}

/// A line for each marker: its number, what it reads, and on which trace.
pub fn lines(
    numbers: Numbers,
    readings: &[Option<Peak>],
    differences: &[Option<f64>],
    choices: &MeasureChoices,
) -> Vec<String> {
    let trace = TraceStyle::of(choices.trace).name.to_lowercase();
    let line = |index: usize| {
        let [frequency, level] = words(numbers, index, (readings, differences), choices);
        let is_relative = differences.get(index).is_some_and(Option::is_some);
        match readings[index] {
            Some(_) => {
                format!("M{}  {frequency}  {level}  {trace}{}", index + 1, if is_relative { ", relative" } else { "" })
            }
            None => format!("M{}  no reading", index + 1),
        }
    };
    (0..readings.len()).map(line).collect()
}
