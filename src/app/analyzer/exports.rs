//! Asking where a file should go, and writing it off the window's thread.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use egui::Ui;

use super::AnalyzerScreen;
use crate::app::browse::{Browsing, NO_DIALOG, expand_home};
use crate::app::{Request, tell, warn};
use crate::dsp::level::decibels;
use crate::export::{axes_path, export_band, export_spectrogram};
use crate::fft::Compute;
use crate::formats::csv::{Event, write_events, write_spectra};
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::output::Output;
use crate::formats::sigmf::{Annotation, DATA, META, with_ending};
use crate::render::TraceStyle;
use crate::source::live::time_before_now;
use crate::spectrum::{Readings, Trace};
use crate::threads::{Background, JobProgress};
use crate::ui::dialogs::{Answer, SaveAs};
use crate::ui::menus::Export;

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
    fn files(self, named: &Path) -> Result<Vec<PathBuf>> {
        let offered = match self {
            Self::Export(Export::Selection) | Self::Record => {
                return Ok(vec![with_ending(named, META), with_ending(named, DATA)]);
            }
            Self::Export(Export::Picture) => PICTURES,
            Self::Export(Export::Spectrogram) => &[FileType::Npy],
            Self::Export(Export::Traces | Export::Events) => &[FileType::Csv],
        };
        let has_type = FileType::named_by(named, offered)?.is_some();
        let named = if has_type { named.to_owned() } else { named.with_added_extension(self.words()[3]) };
        let axes = (self == Self::Export(Export::Spectrogram)).then(|| axes_path(&named));
        Ok([named].into_iter().chain(axes).collect())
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
    /// While the window is closing nobody sees a message, so failures are left for the exit status.
    is_closing: bool,
    have_events_failed: bool,
}

struct Job {
    effort: JobProgress,
    outcome: Background<Result<String>>,
    work: Work,
}

enum Work {
    OnHost,
    OnDevice,
    /// Its device has failed, and may never let go of it.
    CutOff,
    /// With the list's version.
    Events(u64),
    /// It is shown once it is saved, and is never given up. The flag is whether I and Q were swapped for it.
    Annotation(Annotation, bool),
}

impl Job {
    fn is_export(&self) -> bool {
        !matches!(self.work, Work::Annotation(..))
    }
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
            is_closing: false,
            have_events_failed: false,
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
        self.jobs.iter().filter(|job| job.is_export()).map(|job| job.effort.percent()).min()
    }

    pub fn cancel(&self) {
        self.jobs.iter().for_each(|job| job.effort.cancel());
    }

    /// Gives up those that need the device. Says whether they have let go of it.
    pub fn suspend(&mut self) -> bool {
        self.was_cut_off |= self.traces.take().is_some() | self.picture.take().is_some();
        let on_device = self.jobs.iter_mut().filter(|job| matches!(job.work, Work::OnDevice | Work::CutOff));
        let mut is_done = true;
        for job in on_device.filter(|job| !job.outcome.is_finished()) {
            job.effort.cancel();
            (job.work, is_done) = (Work::CutOff, false);
        }
        is_done
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.iter().all(|job| job.outcome.is_finished())
    }

    /// Waits for every job, and fails if the user has yet to hear of one that wrote nothing.
    pub fn finish(&mut self) -> Result<()> {
        let mut outcomes: Vec<_> = self.jobs.drain(..).filter_map(|job| job.outcome.wait()).collect();
        let cancelled = outcomes.extract_if(.., |outcome| outcome.as_ref().is_err_and(JobProgress::explains));
        cancelled.filter_map(Result::err).for_each(|error| warn(format_args!("{error:#}")));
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
        let [title, explanation, ..] = purpose.words();
        let path = self.free_name(purpose).display().to_string();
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

    fn free_name(&self, purpose: Purpose) -> PathBuf {
        let [_, _, suffix, extension] = purpose.words();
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
        (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default()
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
        if std::mem::take(&mut self.exports.was_cut_off) {
            self.announce_outcome(Err(anyhow::anyhow!("Not exported: the device failed")));
        }
        self.take_outcomes();
        if !self.exports.jobs.is_empty() {
            ui.ctx().request_repaint_after_secs(0.25);
        }
    }

    fn take_outcomes(&mut self) {
        for job in std::mem::take(&mut self.exports.jobs) {
            let Some(outcome) = (!self.exports.is_closing).then(|| job.outcome.take()).flatten() else {
                self.exports.jobs.push(job);
                continue;
            };
            match (job.work, &outcome) {
                (Work::Events(version), Ok(_)) => self.triggering.settle(version),
                (Work::Events(_), Err(_)) => self.exports.have_events_failed = true,
                (Work::Annotation(annotation, was_swapped), Ok(_)) => self.show_annotation(annotation, was_swapped),
                _ => {}
            }
            self.announce_outcome(outcome);
        }
    }

    /// Where the events go if the user names no file.
    pub fn events_path(&self) -> PathBuf {
        self.free_name(Purpose::Export(Export::Events))
    }

    /// `None` while they are being written.
    pub fn have_events_been_saved(&mut self) -> Option<bool> {
        self.take_outcomes();
        let is_writing = self.exports.jobs.iter().any(|job| matches!(job.work, Work::Events(_)));
        (!is_writing).then_some(!self.exports.have_events_failed)
    }

    /// For a window that closes with nobody to ask: writes the events that would be lost, and says where.
    pub fn rescue_events(&mut self) -> Result<()> {
        // The analysis gives its last bursts as it ends, and how it ended has been told.
        let _ = self.deck.check();
        self.take_hits();
        let mut outcome = self.wait_for_events();
        // A recording's own folder may be read-only.
        let folders = [Some(self.exports.folder.clone()), std::env::current_dir().ok(), Some(std::env::temp_dir())];
        for folder in folders.into_iter().flatten() {
            if self.unsaved_events() > 0 {
                self.exports.folder = folder;
                self.export_events(self.events_path());
                outcome = self.wait_for_events();
            }
        }
        outcome
    }

    fn wait_for_events(&mut self) -> Result<()> {
        let jobs: Vec<_> = self.exports.jobs.extract_if(.., |job| matches!(job.work, Work::Events(_))).collect();
        let mut outcome = Ok(());
        for job in jobs {
            let (Work::Events(version), Some(written)) = (job.work, job.outcome.wait()) else { continue };
            outcome = written.map(|news| {
                self.triggering.settle(version);
                tell(format_args!("{news}, with the trigger's events"));
            });
        }
        outcome
    }

    /// Says whether all is written, so that closing would not wait. `is_overdue` gives up the exports.
    pub fn prepare_to_close(&mut self, is_overdue: bool) -> bool {
        self.exports.is_closing = true;
        if is_overdue {
            self.exports.cancel();
        }
        let is_written =
            self.exports.jobs.iter().all(|job| job.outcome.is_finished() || matches!(job.work, Work::CutOff));
        // A stream may bring bursts for ever, and closing it ends them.
        is_written && !(self.deck.handle.kind.can_seek() && self.triggering.tally.lock().is_writing)
    }

    pub fn stay_open(&mut self) {
        self.exports.is_closing = false;
    }

    pub fn export_percent(&self) -> Option<u32> {
        self.exports.percent()
    }

    pub fn cancel_exports(&self) {
        self.exports.cancel();
    }

    /// Once the frame that has just been laid out is fit to be exported.
    pub(super) fn take_picture_request(&mut self) -> Option<Request> {
        let (path, _) = self.exports.picture.take_if(|(_, frames)| *frames == 0)?;
        Some(Request::Picture { path, area: self.plot_area })
    }

    fn begin(&mut self, purpose: Purpose, dialog: &mut SaveAs, compute: &dyn Fn() -> Result<Compute>) -> Result<()> {
        let files = purpose.files(&self.exports.folder.join(expand_home(dialog.path.trim())))?;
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
                self.start_job(Work::OnDevice, path, move |path, effort| {
                    export_spectrogram(&compute, &clip, &controls, path, effort)
                });
            }
            Purpose::Export(Export::Selection) => {
                let selection = self.selection.as_ref().context("nothing is selected")?;
                let (clip, label) = (
                    selection.clip().cloned().unwrap_or_else(|| self.clip(shown, selection.band)),
                    selection.label.clone(),
                );
                self.start_job(Work::OnHost, path, move |path, effort| export_band(clip, label.trim(), path, effort));
            }
            Purpose::Export(Export::Events) => self.export_events(path),
        }
        Ok(())
    }

    pub fn export_events(&mut self, path: PathBuf) {
        self.exports.have_events_failed = false;
        let bins = self.controls.signal(self.deck.info()).bins(self.controls.framing.fft_size);
        let (chapters, annotations) = (self.deck.handle.chapters.clone(), self.annotations.clone());
        let (list, has_rate) = (self.triggering.all(&chapters), self.deck.info().rate.is_some());
        self.start_job(Work::Events(self.triggering.version()), path, move |path, _| {
            let bursts = list.bursts.iter().map(|burst| Event {
                times: list
                    .chapter_of(burst)
                    .unwrap_or_else(|| chapters.at(burst.samples.start))
                    .seconds_of(&burst.samples),
                band: Some(burst.band),
                peak: Some(decibels(burst.peak_power.into())),
                label: "",
            });
            let annotations = annotations.iter().flat_map(|annotations| annotations.during(0..u64::MAX));
            let labelled = annotations.map(|note| Event {
                times: chapters.at(note.samples.start).seconds_of(&note.samples),
                band: note.band,
                peak: None,
                label: &note.label,
            });
            let mut events: Vec<_> = bursts.chain(labelled).collect();
            events.sort_by(|a, b| a.times.start.total_cmp(&b.times.start));
            Output::new(path, &[])?
                .write(|mut file| Ok(write_events(&mut file, &bins, has_rate, true, events.into_iter())?))
        });
    }

    fn write_traces(&mut self, readings: Readings, path: PathBuf) {
        let (levels, shown, has_rate) = (self.controls.levels, self.look.traces, self.deck.info().rate.is_some());
        self.start_job(Work::OnHost, path, move |path, _| {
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

    /// Adds to the file's metadata, which may be long enough to take seconds.
    pub(super) fn save_annotation(&mut self, home: PathBuf, annotation: Annotation) {
        let handle = self.deck.handle.with_view(self.controls.pick(self.deck.info().format));
        let work = Work::Annotation(annotation.clone(), self.controls.swap_iq);
        let job =
            move || handle.annotate(&home, [annotation]).map(|()| format!("Annotation saved in {}", home.display()));
        let outcome = Background::start(self.wake.clone(), move || job().context("Not annotated"));
        self.exports.jobs.push(Job { effort: JobProgress::default(), outcome, work });
    }

    fn start_job(
        &mut self,
        work: Work,
        path: PathBuf,
        write: impl FnOnce(&Path, &JobProgress) -> Result<()> + Send + 'static,
    ) {
        let effort = JobProgress::default();
        let watched = effort.clone();
        let job = move || {
            let outcome = write(&path, &watched).map(|()| format!("Saved {}", path.display()));
            let name = path.file_name().unwrap_or_default().display();
            outcome.with_context(|| format!("Not exported as {name}"))
        };
        self.exports.jobs.push(Job { effort, outcome: Background::start(self.wake.clone(), job), work });
    }
}
