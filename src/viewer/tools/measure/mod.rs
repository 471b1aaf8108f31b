//! The Measure tool: markers, cursors and the reference on the latest readings, and the figures and band bars.

mod calibration;
mod charts;
mod figures;
mod markers;
mod overlay;
mod page;
mod reference;
mod results;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use egui::{Key, Rect, Ui};

use self::charts::{Chart, ChartSignal, Points};
use self::figures::{Answering, MEASURING, NewestRun, PEAKS_LISTED, Question, Results};
use self::markers::PEAKS_SEARCHED;
pub use self::markers::{MarkerPlace, MarkerRequest};
pub use self::page::{MOST_MARKERS, Numbers};
use self::page::{MeasureAction, MeasureChoices, MeasureFacts};
use self::reference::{HostTrace, Reference};
use super::{Registration, Tool};
use crate::dsp::audio::Weighting;
use crate::dsp::axis::Band;
use crate::dsp::measure::{Peak, Spectrum};
use crate::formats::csv::{write_ccdf, write_phase_noise};
use crate::formats::output::Output;
use crate::measure::{BandPower, MeasureOptions};
use crate::render;
use crate::screen::Devices;
use crate::spectrum::{Framing, Readings, Trace};
use crate::viewer::files::{FileFormat, FileKind, JobKind, ask_where};
use crate::viewer::gestures::{Gesture, Grip, Grips};
use crate::viewer::period::{Period, Scope};
use crate::viewer::session::Session;
use crate::widgets::bars;
use crate::widgets::plot::{Plot, PlotLayout};

pub const TOOL: Registration = Registration {
    start: |_| Box::new(MeasureTool::new()),
    keys: &[
        [PAGE, "Click on the spectrum", "Place a marker"],
        [PAGE, "P, N", "Marker to the highest peak, to the next"],
        [PAGE, "M, D, Delete", "Add a marker, delta, clear them"],
        [PAGE, "F, T", "Frequency cursors, time cursors"],
        [PAGE, "R", "Reset the traces"],
    ],
    files: &[RELATIVE, CCDF, PHASE_NOISE],
};

const RELATIVE: FileKind = FileKind {
    menu: None,
    title: "Save the relative trace",
    explanation: "Every bin of the measured trace, in decibels from the reference.",
    suffix: "_relative",
    format: FileFormat::Csv,
};
const CCDF: FileKind = FileKind {
    menu: None,
    title: "Save the CCDF",
    explanation: "The share of the samples above each level, in decibels over the mean power.",
    suffix: "_ccdf",
    format: FileFormat::Csv,
};
const PHASE_NOISE: FileKind = FileKind {
    menu: None,
    title: "Save the phase noise",
    explanation: "L(f) in dBc/Hz, at every tenth of a decade.",
    suffix: "_phase_noise",
    format: FileFormat::Csv,
};
const PAGE: &str = "Measure";
const FREQUENCY_CURSOR: &str = "frequency cursor";
const TIME_CURSOR: &str = "time cursor";
/// How far from a click, in points, a marker looks for a peak.
const SNAP: f32 = 7.0;

struct MeasureTool {
    choices: MeasureChoices,
    /// A pair of lines, in absolute hertz.
    frequency_cursors: Option<[f64; 2]>,
    /// The rate at which the time cursors were placed.
    rate: Option<f64>,
    figures: Answering<Results>,
    bands: Answering<Vec<BandPower>>,
    /// The trace is of other times than a selection's, so that has its own.
    selected_peaks: Answering<Vec<Peak>>,
    /// The latest readings under the weighting, with the number and the weighting that they were made from.
    weighted: Option<((u64, Weighting), Readings)>,
    /// The frequency of each marker.
    markers: Vec<f64>,
    marker_readings: Vec<Option<Peak>>,
    /// The highest peaks, and the trace and the band that they are of.
    peaks: Option<((Trace, Band), Vec<Peak>)>,
    reference: Option<Reference>,
    /// The measured trace, while it is shown relative to the reference, with the number of its readings.
    compared: Option<((u64, Trace), HostTrace)>,
    /// Each marker's decibels from the reference, likewise.
    marker_differences: Vec<Option<f64>>,
    /// Actions that wait for readings.
    pending: Vec<MeasureAction>,
}

impl MeasureTool {
    fn new() -> Self {
        Self {
            choices: MeasureChoices { trace: Trace::Average, ..MeasureChoices::default() },
            frequency_cursors: None,
            rate: None,
            weighted: None,
            markers: Vec::new(),
            marker_readings: Vec::new(),
            peaks: None,
            figures: Answering::figures(),
            bands: Answering::bands(),
            selected_peaks: Answering::peaks(),
            reference: None,
            compared: None,
            marker_differences: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// Carries out the pending actions, and reads the markers and the peaks.
    fn update(&mut self, session: &mut Session) {
        let is_toggle = |action: &mut MeasureAction| matches!(action, MeasureAction::ToggleTimeCursors);
        self.pending.extract_if(.., is_toggle).for_each(|_| session.toggle_time_cursors());
        let Some(axis) = session.legend().map(|legend| legend.axis) else { return };
        let band = session.selection.as_ref().map_or(axis.band, |selection| selection.band);
        let ((number, plain), weighting) =
            (session.playback.readings(), session.playback.controls.axis.levels.weighting);
        if self.weighted.as_ref().is_none_or(|(of, _)| *of != (number, weighting)) {
            (self.weighted, self.peaks) =
                (plain.map(|plain| ((number, weighting), plain.clone().weighted(weighting))), None);
        }
        let readings = self.weighted.as_ref().map(|(_, readings)| readings.clone());
        let spectrum = readings.as_ref().and_then(|readings| readings.spectrum(self.choices.trace));
        for action in std::mem::take(&mut self.pending) {
            match (action, &spectrum) {
                (MeasureAction::ClearMarkers, _) => {
                    (self.markers, self.pending, self.choices.active_marker) = (Vec::new(), Vec::new(), 0);
                    self.choices.reads_density.fill(false);
                }
                (MeasureAction::ClearReference, _) => (self.reference, self.choices.is_relative) = (None, false),
                (MeasureAction::ToggleFrequencyCursors, _) => {
                    self.frequency_cursors =
                        self.frequency_cursors.xor(Some([1.0, 2.0].map(|thirds| axis.frequency_at(thirds / 3.0))));
                }
                (MeasureAction::ToggleTimeCursors, _) => {}
                (_, None) => self.pending.push(action),
                (MeasureAction::StoreReference, _) => {
                    self.reference =
                        plain.map(|plain| Reference::new(HostTrace::new(plain.clone(), self.choices.trace)));
                }
                (_, Some(spectrum)) => self.move_marker(action, spectrum, band),
            }
        }

        let read = |(&frequency, is_density): (&f64, bool)| markers::read(spectrum.as_ref()?, frequency, is_density);
        self.marker_readings = self.markers.iter().zip(self.choices.reads_density).map(read).collect();
        let compared = (number, self.choices.trace);
        self.compared.take_if(|(of, _)| *of != compared || !self.choices.is_relative);
        if let Some(plain) = plain.filter(|_| self.choices.is_relative && self.compared.is_none()) {
            self.compared = Some((compared, HostTrace::new(plain.clone(), self.choices.trace)));
        }
        let of = (self.choices.trace, band);
        self.peaks.take_if(|(found_of, _)| *found_of != of);
        if let Some(spectrum) = spectrum.filter(|_| session.page == PAGE) {
            self.peaks.get_or_insert_with(|| (of, spectrum.peaks(band, PEAKS_LISTED)));
        }
    }

    fn move_marker(&mut self, action: MeasureAction, spectrum: &Spectrum<'_>, band: Band) {
        let is_at = |peak: &Peak, frequency: f64| (peak.frequency - frequency).abs() <= spectrum.bins.spacing();
        let here = self.markers.get(self.choices.active_marker).and_then(|&frequency| spectrum.reading_at(frequency));
        let found = match (action, here) {
            (MeasureAction::Mark(near), _) => spectrum.strongest(near).or_else(|| spectrum.reading_at(near.middle())),
            (MeasureAction::AddMarker, _) => {
                markers::unmarked_peak(spectrum, band, &self.markers).or_else(|| spectrum.reading_at(band.middle()))
            }
            (MeasureAction::NextPeak, Some(here)) => {
                let mut peaks = spectrum.peaks(band, PEAKS_SEARCHED).into_iter();
                peaks.find(|peak| peak.power < here.power && !is_at(peak, here.frequency))
            }
            _ => spectrum.strongest(band),
        };
        let Some(found) = found else { return };
        if self.markers.is_empty() || (action == MeasureAction::AddMarker && self.markers.len() < MOST_MARKERS) {
            self.choices.active_marker = self.markers.len();
            self.markers.push(found.frequency);
        }
        self.markers[self.choices.active_marker] = found.frequency;
    }

    /// Keeps the figures, the selection's peaks and the band bars up to date.
    fn follow_figures(&mut self, session: &mut Session) {
        let (Period { samples, scope }, info) = (Period::measured(session), session.info());
        let run = (scope == Scope::Newest).then(|| NewestRun {
            jumps: session.transport().jumps(),
            tuning: (info.center, info.rate, session.shown_gain()),
        });
        let (weighting, remove_dc) =
            (session.playback.controls.axis.levels.weighting, session.playback.controls.framing.remove_dc);
        let options = MeasureOptions { weighting, remove_dc, ..MeasureOptions::default() };
        let whole = Question {
            samples,
            run,
            format: session.format(),
            options,
            octaves: None,
            offsets: Vec::new(),
            with_curve: false,
        };
        let whole = Some(whole).filter(|whole| !whole.samples.is_empty() && session.legend().is_some());
        let band = measured_band(session);
        let of_figures = whole.clone().filter(|_| session.page == PAGE);
        let Framing { fft_size, window, overlap, .. } = session.framing();
        // The live trace is only the last few spectra, which say nothing of a stretch of time.
        let trace = Some(self.choices.trace).filter(|&trace| trace != Trace::Live).unwrap_or(Trace::Average);
        let framed = MeasureOptions { band, fft_size: Some(fft_size), window: Some(window), overlap, trace, ..options };
        let of_peaks = of_figures.clone().filter(|_| scope == Scope::Selection);
        let of_peaks = of_peaks.map(|whole| Question { options: framed, ..whole });
        let (adjacent, [with_ccdf, with_curve]) = (band.and(self.choices.adjacent), self.choices.charts);
        let (options, offsets) =
            (MeasureOptions { band, adjacent, with_ccdf, ..options }, self.choices.offsets.clone());
        let of_figures = of_figures.map(|whole| Question { options, offsets, with_curve, ..whole });
        let octaves = session.plots.octaves.filter(|_| info.is_audio());
        let of_bands = whole.filter(|_| octaves.is_some()).map(|whole| Question { octaves, ..whole });
        let Session { playback, selection, wake, .. } = &*session;
        let clip = selection.as_ref().and_then(|selection| selection.clip.as_ref());
        let handle = clip.map_or(playback.shown_handle(), |clip| &clip.handle);
        let waits = [
            self.figures.follow(of_figures, handle, playback, wake),
            self.selected_peaks.follow(of_peaks, handle, playback, wake),
            self.bands.follow(of_bands, handle, playback, wake),
        ];
        waits.into_iter().flatten().for_each(|wait| session.repaint_within(wait));
    }

    fn points(&self, chart: Chart) -> Points<'_> {
        self.figures.answer().unwrap_or(Err(MEASURING))?.points(chart)
    }

    fn show_charts(&self, ui: &mut Ui, session: &mut Session) {
        let shown = Chart::ALL.into_iter().zip(self.choices.charts).filter(|(_, is_shown)| *is_shown);
        let shown: Vec<_> = shown.map(|(chart, _)| (chart, self.points(chart))).collect();
        if shown.is_empty() || session.page != PAGE || session.info().sweep.is_some() {
            return;
        }
        let signal = ChartSignal { has_rate: session.info().rate.is_some(), is_complex: session.format().complex };
        if let Some(chart) = charts::show(ui, &shown, signal) {
            ask_where(session, if chart == Chart::Ccdf { &CCDF } else { &PHASE_NOISE });
        }
    }

    fn save_chart(&self, chart: Chart, path: PathBuf, session: &mut Session) -> Result<()> {
        let (points, has_rate) =
            (self.points(chart).map_err(|reason| anyhow!("{reason}"))?.to_vec(), session.info().rate.is_some());
        let write = move |path: &std::path::Path, _: &_| {
            Output::new(path, &[])?.write(|mut file| match chart {
                Chart::Ccdf => Ok(write_ccdf(&mut file, &points)?),
                Chart::PhaseNoise => Ok(write_phase_noise(&mut file, has_rate, &points)?),
            })
        };
        session.files.jobs.export(JobKind::OnHost, path, write);
        Ok(())
    }

    fn draw_adjacent(&self, ui: &Ui, plot: &Plot<'_>, session: &Session) {
        let Some((band, spacing)) = measured_band(session).zip(self.choices.adjacent).filter(|_| session.page == PAGE)
        else {
            return;
        };
        let ratios = self.figures.answer().and_then(|results| results.ok()?.measured.adjacent.as_ref());
        let side = |side: usize, by: f64| (band.shifted(by), ratios.and_then(|ratios| ratios[side].clone().ok()));
        overlay::draw_adjacent(plot, ui.painter(), [side(0, -spacing), side(1, spacing)]);
    }

    fn draw_all(&mut self, ui: &Ui, plot: &Plot<'_>, numbers: Numbers, session: &Session) {
        let gain = session.calibrations.gain;
        let painter = ui.painter();
        if let Some(Ok(bands)) = self.bands.answer() {
            overlay::draw_bands(
                plot,
                painter,
                &bands.iter().map(|found| (found.band, found.power)).collect::<Vec<_>>(),
            );
        }
        self.marker_differences.clear();
        if let Some(reference) = &mut self.reference
            && let Some(own) = reference.levels(numbers.levels, gain)
        {
            let levels = [numbers.levels, own];
            match &mut self.compared {
                Some((_, trace)) => {
                    reference.draw_relative(ui, plot, trace, levels);
                    let difference =
                        |reading: &Option<Peak>| reference.difference_at(trace, (*reading)?.frequency, levels);
                    self.marker_differences.extend(self.marker_readings.iter().map(difference));
                }
                None => reference.draw(plot, painter, own),
            }
        }
        overlay::draw_cursors(
            plot,
            painter,
            self.frequency_cursors,
            session.time_cursors,
            &session.playback.shown_handle().segments,
        );
        for (index, reading) in
            self.marker_readings.iter().enumerate().filter_map(|(index, reading)| Some((index, (*reading)?)))
        {
            let words =
                markers::words(numbers, index, (&self.marker_readings, &self.marker_differences), &self.choices);
            let difference = self.marker_differences.get(index).copied().flatten().zip(self.reference.as_ref());
            let y = difference.map_or_else(
                || plot.y_of_level(plot.look.levels.level(reading.power, plot.legend.noise_bandwidth)),
                |(difference, reference)| reference.y_of(plot, difference),
            );
            // A figure has every value in a table, where none can hide another.
            let (is_active, is_figure) = (index == self.choices.active_marker, session.files.jobs.is_taking_picture());
            let text = (is_active && !is_figure).then(|| words.join("   "));
            overlay::draw_marker(plot, painter, (index + 1, is_active || is_figure), reading.frequency, y, text);
        }
    }
}

/// The selection's band, or the one on view. `None` is the whole span.
fn measured_band(session: &Session) -> Option<Band> {
    session.selection.as_ref().map(|selection| selection.band).or(session.playback.controls.band(session.info()))
}

fn numbers(session: &Session) -> Numbers {
    let (noise_bandwidth, bin_spacing) =
        session.legend().map_or((1.0, 1.0), |legend| (legend.noise_bandwidth, legend.bins.spacing()));
    Numbers { units: session.units(), levels: session.playback.controls.axis.levels, noise_bandwidth, bin_spacing }
}

impl Tool for MeasureTool {
    fn page(&self) -> Option<&'static str> {
        Some(PAGE)
    }

    fn prepare(&mut self, session: &mut Session, _devices: &Devices, _painter: &render::Painter) {
        // The rows that the time cursors stood on have gone with the old rate.
        if std::mem::replace(&mut self.rate, session.info().rate) != self.rate {
            session.time_cursors = None;
        }
        self.update(session);
        self.follow_figures(session);
    }

    fn show_page(&mut self, ui: &mut Ui, session: &mut Session) {
        let (period, numbers, gain) = (Period::measured(session), numbers(session), session.shown_gain());
        let (units, levels) = (session.units_at(period.samples.start), session.levels_at(period.samples.start));
        let (words, are_peaks_selected) = (period.in_words(&units), period.scope == Scope::Selection);
        let peaks = match are_peaks_selected {
            true => self.selected_peaks.answer().and_then(Result::ok),
            false => self.peaks.as_ref().map(|(_, peaks)| peaks),
        };
        let facts = MeasureFacts {
            markers: &self.marker_readings,
            marker_differences: &self.marker_differences,
            has_samples: session.info().sweep.is_none(),
            is_audio: session.info().is_audio(),
            results: words.as_ref().map_or_else(|&reason| Some(Err(reason)), |_| self.figures.answer()),
            peaks: peaks.map_or(&[], Vec::as_slice),
            are_peaks_selected,
            is_of_selection: session.selection.is_some(),
            measured_numbers: Numbers { units, levels, ..numbers },
            period: words.unwrap_or_default(),
            has_cursors: [self.frequency_cursors.is_some(), session.time_cursors.is_some()],
            has_reference: self.reference.is_some(),
            numbers,
        };
        self.pending.extend(page::show(ui, &mut self.choices, &mut session.playback.controls, &facts, gain));
        if self.pending.extract_if(.., |action| *action == MeasureAction::SaveRelative).count() > 0 {
            ask_where(session, &RELATIVE);
        }
    }

    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        self.show_charts(ui, session);
        self.choices.is_delta ^= bars::shortcut(ui, Key::D);
        let keys = [
            (Key::P, MeasureAction::HighestPeak),
            (Key::N, MeasureAction::NextPeak),
            (Key::M, MeasureAction::AddMarker),
            (Key::Delete, MeasureAction::ClearMarkers),
            (Key::F, MeasureAction::ToggleFrequencyCursors),
            (Key::T, MeasureAction::ToggleTimeCursors),
        ];
        self.pending.extend(keys.into_iter().filter(|(key, _)| bars::shortcut(ui, *key)).map(|(_, action)| action));
        if bars::shortcut(ui, Key::R) {
            session.playback.reset_traces();
        }
    }

    fn add_grips(&self, grips: &mut Grips, plot: &Plot<'_>, session: &Session) {
        let PlotLayout { spectrum, waterfall, .. } = *plot.layout;
        for (index, x) in self.frequency_cursors.into_iter().flatten().map(|at| plot.x_of(at)).enumerate() {
            grips.lines.push((
                Grip(FREQUENCY_CURSOR, index),
                Rect::from_x_y_ranges(x..=x, spectrum.top()..=waterfall.bottom()),
            ));
        }
        for (index, y) in session.time_cursors.into_iter().flatten().map(|at| plot.y_of(at)).enumerate() {
            grips.lines.push((Grip(TIME_CURSOR, index), Rect::from_x_y_ranges(waterfall.x_range(), y..=y)));
        }
    }

    fn follow_gesture(&mut self, gesture: Gesture, plot: &Plot<'_>, session: &mut Session) -> bool {
        match gesture {
            Gesture::Move(Grip(FREQUENCY_CURSOR, index), to) => {
                self.frequency_cursors.iter_mut().for_each(|pair| pair[index] = plot.frequency_at(to.x));
            }
            Gesture::Move(Grip(TIME_CURSOR, index), to) => {
                session.time_cursors.iter_mut().for_each(|pair| pair[index] = plot.sample_at(to.y).round());
            }
            Gesture::Click(at) | Gesture::DoubleClick(at) if plot.layout.spectrum.contains(at) => {
                let [low, high] = [at.x - SNAP, at.x + SNAP].map(|x| plot.frequency_at(x));
                self.pending.push(MeasureAction::Mark(Band { low, high }));
            }
            _ => return false,
        }
        true
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, session: &mut Session) {
        self.update(session);
        self.draw_adjacent(ui, plot, session);
        self.draw_all(ui, plot, numbers(session), session);
    }

    fn marker_lines(&self, session: &Session) -> Vec<String> {
        markers::lines(numbers(session), &self.marker_readings, &self.marker_differences, &self.choices)
    }

    fn begin_file(&mut self, kind: &FileKind, path: PathBuf, session: &mut Session) -> Result<()> {
        if *kind != RELATIVE {
            return self.save_chart(if *kind == CCDF { Chart::Ccdf } else { Chart::PhaseNoise }, path, session);
        }
        // After a reset a sweep's traces are empty until the next one ends.
        let compared = self.compared.clone().filter(|(_, trace)| trace.has_power());
        let (mut reference, (_, trace)) = self.reference.clone().zip(compared).context("there is no trace yet")?;
        let (shown, has_rate) = (session.playback.controls.axis.levels, session.info().rate.is_some());
        let own = reference.levels(shown, session.calibrations.gain).context("the reference has no calibration")?;
        let write = move |path: &std::path::Path, _: &_| reference.write_relative(&trace, [shown, own], has_rate, path);
        session.files.jobs.export(JobKind::OnHost, path, write);
        Ok(())
    }

    fn act(&mut self, session: &mut Session) {
        // A still view keeps its readings, which must then follow it, or they would come back as those of another view.
        let is_still = session.transport().is_still();
        let keeps_readings = is_still && session.playback.readings().1.is_some();
        let is_reading = !self.markers.is_empty() || !self.pending.is_empty() || session.page == PAGE || keeps_readings;
        let is_reading = is_reading || self.choices.is_relative;
        session.playback.followed = is_reading.then_some(self.choices.trace);
        if !is_reading && !is_still {
            session.playback.forget_readings();
        }
        // This frame's input may have changed what is to be measured, and no other frame need follow.
        self.follow_figures(session);
    }

    fn wind_down(&mut self) -> bool {
        self.figures.wind_down() & self.bands.wind_down() & self.selected_peaks.wind_down()
    }
}
