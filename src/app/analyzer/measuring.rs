//! The Measure tool: markers, cursors and the reference on the latest readings, and the figures and band bars.

use std::ops::Range;

use egui::{Key, Painter, Ui};

use super::figures::{Answering, PEAKS_LISTED};
use super::period::{Period, Scope};
use crate::dsp::audio::{Octaves, Weighting};
use crate::dsp::axis::{Band, FrequencyAxis};
use crate::dsp::level::{Calibration, Datum, Levels};
use crate::dsp::measure::{Peak, Spectrum};
use crate::measure::{BandPower, Measurement};
use crate::source::Gain;
use crate::spectrum::{Detector, Readings, Trace};
use crate::ui::analyzer_panel::measure::{Action, Choices, Facts, Numbers};
use crate::ui::bars;
use crate::ui::plot::{Cursors, Plot};

const MOST_MARKERS: usize = 6;
/// How far down Next can go.
const PEAKS_SEARCHED: usize = 200;

struct Reference {
    readings: Readings,
    trace: Trace,
    /// The gain that it was taken at, and the latest calibration of that gain. They are set when it is drawn.
    calibration: Option<(Gain, Calibration)>,
    /// Its powers as they were last folded to the plot.
    pixels: Option<((FrequencyAxis, Detector), Vec<f64>)>,
}

pub(super) struct Measuring {
    pub choices: Choices,
    pub cursors: Cursors,
    pub octaves: Option<Octaves>,
    pub figures: Answering<Measurement>,
    pub bands: Answering<Vec<BandPower>>,
    /// The trace is of other times than a selection's, so that has its own.
    pub selected_peaks: Answering<Vec<Peak>>,
    /// As they came.
    plain: Option<Readings>,
    weighted: Option<(Weighting, Readings)>,
    /// The frequency of each.
    markers: Vec<f64>,
    marker_readings: Vec<Option<Peak>>,
    /// The highest, and the trace and the band that they are of.
    peaks: Option<((Trace, Band), Vec<Peak>)>,
    reference: Option<Reference>,
    /// They wait for readings.
    pending: Vec<Action>,
}

impl Measuring {
    pub fn new() -> Self {
        Self {
            choices: Choices { trace: Trace::Average, active_marker: 0, is_delta: false },
            cursors: Cursors::default(),
            octaves: None,
            plain: None,
            weighted: None,
            markers: Vec::new(),
            marker_readings: Vec::new(),
            peaks: None,
            figures: Answering::figures(),
            bands: Answering::bands(),
            selected_peaks: Answering::peaks(),
            reference: None,
            pending: Vec::new(),
        }
    }

    /// `None` says that the last are out of date.
    pub fn set_readings(&mut self, readings: Option<Readings>) {
        (self.plain, self.weighted, self.peaks) = (readings, None, None);
    }

    pub fn readings(&self) -> Option<&Readings> {
        self.weighted.as_ref().map(|(_, readings)| readings)
    }

    pub fn needs_readings(&self) -> bool {
        !self.markers.is_empty() || !self.pending.is_empty()
    }

    /// Gives up its work. Says whether that has let go of the device.
    pub fn wind_down(&mut self) -> bool {
        self.figures.wind_down() & self.bands.wind_down() & self.selected_peaks.wind_down()
    }

    pub fn follow_keys(&mut self, ui: &Ui) {
        self.choices.is_delta ^= bars::shortcut(ui, Key::D);
        let keys = [
            (Key::P, Action::HighestPeak),
            (Key::N, Action::NextPeak),
            (Key::M, Action::AddMarker),
            (Key::Delete, Action::ClearMarkers),
            (Key::F, Action::ToggleFrequencyCursors),
            (Key::T, Action::ToggleTimeCursors),
        ];
        self.request(keys.into_iter().filter(|(key, _)| bars::shortcut(ui, *key)).map(|(_, action)| action));
    }

    pub fn request(&mut self, actions: impl IntoIterator<Item = Action>) {
        self.pending.extend(actions);
    }

    /// `axis` and `samples` are on view, and `band` is where peaks are sought.
    pub fn update(
        &mut self,
        axis: &FrequencyAxis,
        samples: &Range<f64>,
        band: Band,
        weighting: Weighting,
        wants_peaks: bool,
    ) {
        if self.weighted.as_ref().is_none_or(|(applied, _)| *applied != weighting) {
            (self.weighted, self.peaks) =
                (self.plain.clone().map(|plain| (weighting, plain.weighted(weighting))), None);
        }
        let readings = self.readings().cloned();
        let spectrum = readings.as_ref().and_then(|readings| readings.spectrum(self.choices.trace));
        for action in std::mem::take(&mut self.pending) {
            let thirds = |at: &dyn Fn(f64) -> f64| [at(1.0 / 3.0), at(2.0 / 3.0)];
            match (action, &spectrum) {
                (Action::ClearMarkers, _) => {
                    (self.markers, self.pending, self.choices.active_marker) = (Vec::new(), Vec::new(), 0)
                }
                (Action::ClearReference, _) => self.reference = None,
                (Action::ToggleFrequencyCursors, _) => {
                    self.cursors.frequency =
                        self.cursors.frequency.xor(Some(thirds(&|share| axis.frequency_at(share))));
                }
                (Action::ToggleTimeCursors, _) => {
                    self.cursors.time = self
                        .cursors
                        .time
                        .xor(Some(thirds(&|share| samples.start + share * (samples.end - samples.start))));
                }
                (_, None) => self.pending.push(action),
                (Action::StoreReference, _) => {
                    self.reference = self.plain.clone().map(|readings| Reference {
                        readings,
                        trace: self.choices.trace,
                        calibration: None,
                        pixels: None,
                    });
                }
                (_, Some(spectrum)) => self.move_marker(action, spectrum, band),
            }
        }

        self.marker_readings = self.markers.iter().map(|&frequency| spectrum.as_ref()?.reading_at(frequency)).collect();
        let of = (self.choices.trace, band);
        self.peaks.take_if(|(found_of, _)| *found_of != of);
        if let Some(spectrum) = spectrum.filter(|_| wants_peaks) {
            self.peaks.get_or_insert_with(|| (of, spectrum.peaks(band, PEAKS_LISTED)));
        }
    }

    fn move_marker(&mut self, action: Action, spectrum: &Spectrum<'_>, band: Band) {
        let is_at = |peak: &Peak, frequency: f64| (peak.frequency - frequency).abs() <= spectrum.bins.spacing();
        let here = self.markers.get(self.choices.active_marker).and_then(|&frequency| spectrum.reading_at(frequency));
        let mut peaks =
            spectrum.peaks(band, if matches!(action, Action::Mark(_)) { 0 } else { PEAKS_SEARCHED }).into_iter();
        let found = match (action, here) {
            (Action::Mark(near), _) => spectrum.strongest(near).or_else(|| spectrum.reading_at(near.middle())),
            (Action::AddMarker, _) => peaks
                .find(|peak| !self.markers.iter().any(|&marked| is_at(peak, marked)))
                .or_else(|| spectrum.reading_at(band.middle())),
            (Action::NextPeak, Some(here)) => {
                peaks.find(|peak| peak.power < here.power && !is_at(peak, here.frequency))
            }
            _ => spectrum.strongest(band),
        };
        let Some(found) = found else { return };
        if self.markers.is_empty() || (action == Action::AddMarker && self.markers.len() < MOST_MARKERS) {
            self.choices.active_marker = self.markers.len();
            self.markers.push(found.frequency);
        }
        self.markers[self.choices.active_marker] = found.frequency;
    }

    /// The choices to edit, and the facts to show. `measured_numbers` are those that hold during `period`.
    pub fn for_panel(
        &mut self,
        numbers: Numbers,
        is_of_selection: bool,
        period: &Period,
        measured_numbers: Numbers,
    ) -> (&mut Choices, Facts<'_>) {
        let (words, are_peaks_selected) = (period.in_words(&measured_numbers.units), period.scope == Scope::Selection);
        let peaks = match are_peaks_selected {
            true => self.selected_peaks.answer().and_then(Result::ok),
            false => self.peaks.as_ref().map(|(_, peaks)| peaks),
        };
        let facts = Facts {
            markers: &self.marker_readings,
            measurement: words.as_ref().map_or_else(|&reason| Some(Err(reason)), |_| self.figures.answer()),
            peaks: peaks.map_or(&[], Vec::as_slice),
            are_peaks_selected,
            is_of_selection,
            measured_numbers,
            period: words.unwrap_or_default(),
            has_cursors: [self.cursors.frequency.is_some(), self.cursors.time.is_some()],
            has_reference: self.reference.is_some(),
            numbers,
        };
        (&mut self.choices, facts)
    }

    pub fn draw(&mut self, painter: &Painter, plot: &Plot<'_>, numbers: Numbers, gain: Gain) {
        if let Some(Ok(bands)) = self.bands.answer() {
            plot.draw_bands(painter, &bands.iter().map(|found| (found.band, found.power)).collect::<Vec<_>>());
        }
        if let Some(Reference { readings, trace, calibration, pixels }) = &mut self.reference
            && let Some(spectrum) = readings.spectrum(*trace)
        {
            let shown = numbers.levels.calibration;
            let (_, own) = *calibration.insert(calibration.filter(|(of, _)| *of != gain).unwrap_or((gain, shown)));
            // From another gain, it has a place on a calibrated axis only by a calibration of its own.
            let own =
                if shown.datum == Datum::FullScale { Some(shown) } else { (own.datum == shown.datum).then_some(own) };
            if let Some(calibration) = own {
                let levels = Levels { calibration, ..numbers.levels };
                plot.draw_reference(painter, *trace, &spectrum, readings.noise_bandwidth, levels, pixels);
            }
        }
        plot.draw_cursors(painter, &self.cursors);
        for (index, reading) in
            self.marker_readings.iter().enumerate().filter_map(|(index, reading)| Some((index, (*reading)?)))
        {
            let origin = self.marker_readings[0].filter(|_| self.choices.is_delta && index > 0);
            let unit = if origin.is_some() { String::new() } else { format!(" {}", numbers.levels.label()) };
            let text =
                (index == self.choices.active_marker).then(|| numbers.marker(reading, origin).join("   ") + &unit);
            plot.draw_marker(painter, index + 1, reading, text);
        }
    }
}
