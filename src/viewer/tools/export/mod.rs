//! Exports of what is on view: the picture, the traces and the spectrogram.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use egui::Key;

use super::{Registration, Tool};
use crate::dsp::level::Levels;
use crate::export::export_spectrogram;
use crate::formats::csv::write_spectra;
use crate::formats::output::Output;
use crate::source::Info;
use crate::spectrum::{Readings, Trace};
use crate::viewer::files::{FileFormat, FileKind, JobKind};
use crate::viewer::session::Session;

pub const TOOL: Registration =
    Registration { start: |_| Box::new(ExportTool), keys: &[], files: &[PICTURE, TRACES, SPECTROGRAM] };

const PICTURE: FileKind = FileKind {
    menu: Some(("The view, as PNG, JPEG or SVG…", Key::P)),
    title: "Export the view",
    explanation: "What is on screen, as a figure. End the name in .png, .jpg or .svg.",
    suffix: "",
    format: FileFormat::Figure,
};
const TRACES: FileKind = FileKind {
    menu: Some(("Traces, as CSV…", Key::T)),
    title: "Export the traces",
    explanation: "Every bin of each trace that is shown.",
    suffix: "_traces",
    format: FileFormat::Csv,
};
const SPECTROGRAM: FileKind = FileKind {
    menu: Some(("Spectrogram, as .npy…", Key::G)),
    title: "Export the spectrogram",
    explanation: "The levels on view, a row for each time. The axes go beside it, as JSON.",
    suffix: "",
    format: FileFormat::Npy,
};

struct ExportTool;

impl Tool for ExportTool {
    fn begin_file(&mut self, kind: &FileKind, path: PathBuf, session: &mut Session) -> Result<()> {
        if *kind == PICTURE {
            session.files.jobs.waiting_picture = Some((path, session.files.figure.clone()));
            session.repaint_within(Duration::ZERO);
        } else if *kind == TRACES {
            session.playback.read_all_traces();
            session.files.jobs.waiting_traces = Some(path);
        } else {
            let legend = session.legend().context("there is no picture yet")?;
            let (controls, shown) = (session.playback.controls, session.plots.samples_in_view());
            let zoomed = legend.is_zoomed.then_some(legend.framing.fft_size);
            // A row stands for the middle of a frame, which for a zoom may be much of the view.
            let reach = zoomed.map_or(0, |size| (size / 2 + size / 32) as u64);
            let clip = session.clip(shown.start.saturating_sub(reach)..shown.end + reach, legend.axis.band);
            let settings_for = move |info: &Info| {
                let wide = controls.settings(info);
                zoomed.and_then(|size| controls.zoomed_settings(wide, info, size)).unwrap_or(wide)
            };
            let compute = session.playback.compute()?;
            session.files.jobs.export(JobKind::OnDevice, path, move |path, job| {
                export_spectrogram(&compute, &clip, settings_for, controls.axis.levels, path, job)
            });
        }
        Ok(())
    }

    fn act(&mut self, session: &mut Session) {
        if let Some(readings) = session.playback.readings().1.filter(|readings| readings.is_complete).cloned()
            && let Some(path) = session.files.jobs.waiting_traces.take()
        {
            let (levels, shown) = (session.playback.controls.axis.levels, session.plots.look.style.traces);
            let has_rate = session.info().rate.is_some();
            let write = move |path: &Path, _: &_| write_traces(readings, levels, shown, has_rate, path);
            session.files.jobs.export(JobKind::OnHost, path, write);
        }
    }
}

/// The average comes first, as in `wavefall spectrum`, even if it is not `shown`.
fn write_traces(readings: Readings, levels: Levels, shown: [bool; 4], has_rate: bool, path: &Path) -> Result<()> {
    let readings = readings.weighted(levels.weighting);
    let traces = [(Trace::Average, "average"), (Trace::Max, "max"), (Trace::Min, "min"), (Trace::Live, "live")];
    let wanted = traces.into_iter().filter(|&(trace, _)| trace == Trace::Average || shown[trace as usize]);
    let level = |&power: &f64| levels.level(power, readings.noise_bandwidth);
    let columns: Vec<_> = wanted
        .filter_map(|(trace, name)| Some((name, readings.spectrum(trace)?.powers.iter().map(level).collect())))
        .collect();
    ensure!(!columns.is_empty(), "there are no spectra yet");
    Output::new(path, &[])?.write(|mut file| Ok(write_spectra(&mut file, &readings.bins, has_rate, levels, &columns)?))
}
