//! Asking where a file should go, and writing it off the window's thread.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use egui::Ui;

use super::AnalyzerScreen;
use crate::analyzer::Trace;
use crate::app::Request;
use crate::app::background::Background;
use crate::app::browse::{Browsing, NO_DIALOG, expand_home};
use crate::dsp::level::decibels;
use crate::engine::export::{axes_path, export_band, export_spectrogram};
use crate::engine::{Effort, Readings};
use crate::fft::Compute;
use crate::formats::csv::{Event, write_events, write_spectra};
use crate::formats::output::Output;
use crate::formats::sigmf::{DATA, META, with_ending};
use crate::source::live::time_before_now;
use crate::ui::dialogs::{Answer, SaveAs};
use crate::ui::menus::Export;
use crate::views::TraceStyle;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Export(Export),
    Record,
}

impl Purpose {
    /// The dialog's title, what it says, the end of a suggested name, and the extension.
    fn words(self) -> [&'static str; 4] {
        match self {
            Self::Export(Export::Picture) => ["Export the view", "The plots as they are on screen.", "", "png"],
            Self::Export(Export::Traces) => {
                ["Export the traces", "Every bin of each trace that is shown.", "_traces", "csv"]
            }
            Self::Export(Export::Spectrogram) => [
                "Export the spectrogram",
                "The levels on view, a row for each time. The axes go beside it, as JSON.",
                "",
                "npy",
            ],
            Self::Export(Export::Selection) => {
                ["Export the selection", "Shifted to 0 Hz, filtered and decimated to its band, as cf32.", "_cut", META]
            }
            Self::Export(Export::Events) => {
                ["Export the events", "The trigger's bursts and the annotations.", "_events", "csv"]
            }
            Self::Record => ["Record", "Every sample from now on, bit for bit, as SigMF.", "", META],
        }
    }

    /// All that it writes, with the one that the user named first.
    fn files(self, named: &Path) -> Vec<PathBuf> {
        let extension = self.words()[3];
        let has_it = named.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension));
        let named = if has_it || extension == META { named.to_owned() } else { named.with_added_extension(extension) };
        match self {
            Self::Export(Export::Selection) | Self::Record => {
                vec![with_ending(&named, META), with_ending(&named, DATA)]
            }
            Self::Export(Export::Spectrogram) => vec![named.clone(), axes_path(&named)],
            Self::Export(_) => vec![named],
        }
    }
}

pub(super) struct Exports {
    /// Where the last file went.
    pub folder: PathBuf,
    question: Option<(Purpose, SaveAs)>,
    browsing: Option<Browsing>,
    /// It waits for readings.
    traces: Option<PathBuf>,
    /// It waits this many frames for the dialog to be gone.
    picture: Option<(PathBuf, u8)>,
    jobs: Vec<Job>,
    /// One that was waiting has been given up, and the user has yet to hear of it.
    was_cut_off: bool,
}

struct Job {
    effort: Effort,
    outcome: Background<Result<String>>,
    uses_device: bool,
}

impl Exports {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            question: None,
            browsing: None,
            traces: None,
            picture: None,
            jobs: Vec::new(),
            was_cut_off: false,
        }
    }

    pub fn is_taking_picture(&self) -> bool {
        self.picture.is_some()
    }

    pub fn awaits_readings(&self) -> bool {
        self.traces.is_some()
    }

    /// How far the slowest job has got.
    pub fn percent(&self) -> Option<u32> {
        self.jobs.iter().map(|job| job.effort.percent()).min()
    }

    pub fn cancel(&self) {
        self.jobs.iter().for_each(|job| job.effort.cancel());
    }

    /// Gives up those that need the device. Says whether they have let go of it.
    pub fn suspend(&mut self) -> bool {
        self.was_cut_off |= self.traces.take().is_some() | self.picture.take().is_some();
        let on_device = self.jobs.iter().filter(|job| job.uses_device && !job.outcome.is_finished());
        on_device.inspect(|job| job.effort.cancel()).count() == 0
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.iter().all(|job| job.outcome.is_finished())
    }

    /// Waits for every job, and fails if the user has yet to hear of one that wrote nothing.
    pub fn finish(&mut self) -> Result<()> {
        let wanted = self.jobs.drain(..).filter(|job| !job.effort.is_cancelled());
        let outcomes: Vec<_> = wanted.filter_map(|job| job.outcome.wait()).collect();
        if let Some(path) = self.traces.take().or(self.picture.take().map(|(path, _)| path)) {
            bail!("Not exported: the source was closed before {} could be begun", path.display());
        }
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}

impl AnalyzerScreen {
    pub(super) fn ask_where(&mut self, purpose: Purpose) {
        if purpose == Purpose::Export(Export::Selection) && self.selection.is_none() {
            return self
                .announce_outcome(Err(anyhow::anyhow!("Nothing is selected. Shift-drag on the waterfall first")));
        }
        let [title, explanation, suffix, extension] = purpose.words();
        let of_file =
            self.deck.handle.files.first().and_then(|file| file.file_stem()).filter(|_| self.annotations.is_some());
        let stem = of_file.map_or_else(
            || time_before_now(0, None).strftime("wavefall_%Y%m%d_%H%M%SZ").to_string(),
            |stem| stem.to_string_lossy().into_owned(),
        );
        let numbered = |number: u32| {
            let number = if number > 1 { format!("-{number}") } else { String::new() };
            self.exports.folder.join(format!("{stem}{suffix}{number}.{extension}"))
        };
        let path =
            (1..1000).map(numbered).find(|path| !path.exists()).unwrap_or_else(|| numbered(1)).display().to_string();
        let dialog = SaveAs {
            title,
            explanation: explanation.into(),
            path,
            objection: None,
            may_replace: false,
            takes_focus: true,
        };
        self.exports.question = Some((purpose, dialog));
    }

    pub(super) fn carry_on_exports(&mut self, ui: &Ui, compute: &dyn Fn() -> Result<Compute>) {
        if let Some((purpose, mut dialog)) = self.exports.question.take() {
            if let Some(chosen) = self.exports.browsing.as_ref().and_then(Browsing::take) {
                self.exports.browsing = None;
                match chosen {
                    Ok(Some(path)) => (dialog.path, dialog.takes_focus) = (path.display().to_string(), true),
                    Ok(None) => {}
                    Err(()) => (dialog.objection, dialog.takes_focus) = (Some(NO_DIALOG.into()), true),
                }
            }
            let stays = match dialog.show(ui) {
                Answer::Pending => true,
                Answer::Cancelled => false,
                Answer::Browse => {
                    self.exports
                        .browsing
                        .get_or_insert_with(|| Browsing::to_save(&self.wake, expand_home(&dialog.path)));
                    true
                }
                Answer::Given(()) => {
                    let outcome = self.begin(purpose, &mut dialog, compute);
                    (dialog.objection, dialog.takes_focus) = (outcome.err().map(|error| format!("{error:#}")), true);
                    dialog.objection.is_some()
                }
            };
            self.exports.question = stays.then_some((purpose, dialog));
            ui.ctx().request_repaint_after_secs(if stays { 1.0 } else { 0.0 });
        }

        if let Some(readings) = self.measuring.readings().filter(|readings| readings.is_complete).cloned()
            && let Some(path) = self.exports.traces.take()
        {
            self.write_traces(readings, path);
        }
        if let Some((_, frames)) = &mut self.exports.picture {
            *frames = frames.saturating_sub(1);
            ui.ctx().request_repaint();
        }
        let cut_off = std::mem::take(&mut self.exports.was_cut_off);
        let mut outcomes = Vec::from_iter(cut_off.then(|| Err(anyhow::anyhow!("Not exported: the device failed"))));
        self.exports.jobs.retain(|job| job.outcome.take().map(|outcome| outcomes.push(outcome)).is_none());
        outcomes.into_iter().for_each(|outcome| self.announce_outcome(outcome));
        if !self.exports.jobs.is_empty() {
            ui.ctx().request_repaint_after_secs(0.25);
        }
    }

    /// Once the frame that has just been laid out is fit to be exported.
    pub(super) fn take_picture_request(&mut self) -> Option<Request> {
        let (path, _) = self.exports.picture.take_if(|(_, frames)| *frames == 0)?;
        Some(Request::Picture { path, area: self.plot_area })
    }

    fn begin(&mut self, purpose: Purpose, dialog: &mut SaveAs, compute: &dyn Fn() -> Result<Compute>) -> Result<()> {
        let files = purpose.files(&self.exports.folder.join(expand_home(dialog.path.trim())));
        files.iter().try_for_each(|file| Output::new(file, &self.deck.handle.inputs()).map(drop))?;
        if let Some(taken) =
            files.iter().find(|file| file.exists() && !dialog.may_replace && purpose != Purpose::Record)
        {
            dialog.may_replace = true;
            bail!("{} is already there.", taken.display());
        }
        let (path, legend) = (files[0].clone(), *self.view.legend().context("there is no picture yet")?);
        self.exports.folder = path.parent().map_or_else(PathBuf::new, Path::to_owned);
        let shown = self.shown.start.max(0.0) as u64..self.shown.end.ceil() as u64;
        match purpose {
            Purpose::Record => {
                self.deck.handle.record(&path)?;
                self.announce_outcome(Ok(format!("Recording to {}", path.display())));
            }
            Purpose::Export(Export::Picture) => self.exports.picture = Some((path, 3)),
            Purpose::Export(Export::Traces) => {
                if self.deck.read_all() {
                    self.measuring.set_readings(None);
                }
                self.exports.traces = Some(path);
            }
            Purpose::Export(Export::Spectrogram) => {
                let (compute, clip, controls) = (compute()?, self.clip(shown, legend.axis.band), self.controls);
                self.start_job(path, move |path, effort| export_spectrogram(&compute, &clip, &controls, path, effort));
                self.exports.jobs.last_mut().into_iter().for_each(|job| job.uses_device = true);
            }
            Purpose::Export(Export::Selection) => {
                let selection = self.selection.as_ref().context("nothing is selected")?;
                let (clip, label) = (
                    selection.clip().cloned().unwrap_or_else(|| self.clip(shown, selection.band)),
                    selection.label.clone(),
                );
                self.start_job(path, move |path, effort| export_band(clip, label.trim(), path, effort));
            }
            Purpose::Export(Export::Events) => {
                let (bursts, annotations, has_rate) =
                    (self.triggering.events.clone(), self.annotations.clone(), self.deck.info().rate.is_some());
                self.start_job(path, move |path, _| {
                    let bursts = bursts.iter().map(|burst| Event {
                        samples: burst.samples.clone(),
                        band: Some(burst.band),
                        peak: Some(decibels(burst.peak_power.into())),
                        label: "",
                    });
                    let annotations = annotations.iter().flat_map(|annotations| annotations.during(0..u64::MAX));
                    let labelled = annotations.map(|note| Event {
                        samples: note.samples.clone(),
                        band: note.band,
                        peak: None,
                        label: &note.label,
                    });
                    let mut events: Vec<_> = bursts.chain(labelled).collect();
                    events.sort_by_key(|event| event.samples.start);
                    Output::new(path, &[])?.write(|mut file| {
                        Ok(write_events(&mut file, &legend.bins, has_rate, true, events.into_iter())?)
                    })
                });
            }
        }
        Ok(())
    }

    fn write_traces(&mut self, readings: Readings, path: PathBuf) {
        let (levels, shown, has_rate) = (self.controls.levels, self.look.traces, self.deck.info().rate.is_some());
        self.start_job(path, move |path, _| {
            // The average comes first, as in `wavefall spectrum`, and is always there.
            let traces = [Trace::Average, Trace::Max, Trace::Min, Trace::Live].into_iter();
            let wanted = traces.filter(|&trace| trace == Trace::Average || shown[trace as usize]);
            let named: Vec<_> =
                wanted.map(|trace| (trace, TraceStyle::of(trace).name.to_lowercase().replace(" hold", ""))).collect();
            let column = |trace: Trace| {
                Some(
                    readings
                        .spectrum(trace)?
                        .powers
                        .iter()
                        .map(|&power| levels.level(power, readings.noise_bandwidth))
                        .collect(),
                )
            };
            let columns: Vec<_> =
                named.iter().filter_map(|(trace, name)| Some((name.as_str(), column(*trace)?))).collect();
            anyhow::ensure!(!columns.is_empty(), "there are no spectra yet");
            Output::new(path, &[])?
                .write(|mut file| Ok(write_spectra(&mut file, &readings.bins, has_rate, levels, &columns)?))
        });
    }

    fn start_job(&mut self, path: PathBuf, write: impl FnOnce(&Path, &Effort) -> Result<()> + Send + 'static) {
        let effort = Effort::default();
        let watched = effort.clone();
        let job = move || write(&path, &watched).map(|()| format!("Saved {}", path.display())).context("Not exported");
        self.exports.jobs.push(Job { effort, outcome: Background::start(self.wake.clone(), job), uses_device: false });
    }
}
