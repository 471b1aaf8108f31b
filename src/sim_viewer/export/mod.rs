//! Saving from a simulation's tab: its menu, its question, and the files that are being written.

mod dialog;
mod menu;
mod recorder;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use egui::{Rect, Ui};

use self::dialog::Question;
pub use self::menu::Contents;
use self::menu::{Entry, MenuChoice, Product};
use self::recorder::Recorder;
use super::still;
use crate::formats::animation::Animation;
use crate::formats::file_type::{FileType, PICTURES};
use crate::formats::output::Output;
use crate::formats::picture::PictureFile;
use crate::formats::raster::{Raster, picture_type};
use crate::screen::ScreenRequest;
use crate::sims::thread::SimCommand;
use crate::sims::{Description, Export, Model, Pane, Setup, Values};
use crate::threads::{Background, Waker};
use crate::widgets::bars;
use crate::widgets::dialog::Answer;
use crate::widgets::file_dialog::expand_home;

const TOAST: Duration = Duration::from_secs(4);
/// The dialog takes this many frames to leave the view.
const VIEW_DELAY: u8 = 3;

pub struct Exports {
    /// What the run's thread has yet to be told.
    pub commands: Vec<SimCommand>,
    /// Where a galaxy's picture goes, once the next frame has drawn it.
    pub waiting_particles: Option<Output>,
    /// Where the view goes, and the frames that it waits for the dialog to be gone.
    waiting_view: Option<(PathBuf, u8)>,
    /// It must drop before its job, which waits for that.
    recorder: Option<Recorder>,
    recording_job: Option<Background<Result<String>>>,
    jobs: Vec<Background<Result<String>>>,
    question: Option<Question>,
    /// Where the last file went.
    folder: PathBuf,
    toast: Option<(String, bool, Instant)>,
    wake: Waker,
}

impl Exports {
    pub fn new(wake: Waker) -> Self {
        Self {
            commands: Vec::new(),
            waiting_particles: None,
            waiting_view: None,
            recorder: None,
            recording_job: None,
            jobs: Vec::new(),
            question: None,
            folder: std::path::absolute(".").unwrap_or_default(),
            toast: None,
            wake,
        }
    }

    /// The menu, and while there is a recording the button that ends it.
    pub fn controls(
        &mut self,
        ui: &mut Ui,
        contents: Contents,
        setup: &Setup,
        description: &Description,
        values: &Values,
    ) {
        match menu::show(ui, &contents.entries(), self.recorder.is_some()) {
            Some(MenuChoice::File(entry)) if entry.product == Product::Recording && self.recorder.is_some() => {
                self.end_recording()
            }
            Some(MenuChoice::File(entry)) => {
                let every = (entry.product == Product::Recording).then(|| values.steps_a_frame());
                self.question = Some(Question::new(entry, self.free_name(setup, entry).display().to_string(), every));
            }
            Some(MenuChoice::CopySettings) => {
                ui.ctx().copy_text(options_for(setup, description, values));
                self.announce(Ok("Copied the settings".into()));
            }
            None => {}
        }
        if self.recorder.is_some() && bars::button(ui, "End recording", "Ctrl+R", true) {
            self.end_recording();
        }
    }

    /// A path in the current folder that no file has.
    fn free_name(&self, setup: &Setup, entry: &Entry) -> PathBuf {
        let name = setup.model.name();
        let stem = Path::new(&name).file_stem().unwrap_or_default().to_string_lossy().replace(' ', "_");
        let numbered = |number: u32| if number > 1 { format!("{stem}-{number}") } else { stem.clone() };
        (1..)
            .map(|number| self.folder.join(numbered(number) + entry.ending))
            .find(|path| !path.exists())
            .unwrap_or_default()
    }

    /// Shows the question and the last outcome, over `area`.
    pub fn show(&mut self, ui: &Ui, area: Rect, setup: &Setup, values: &Values) {
        if let Some(mut question) = self.question.take() {
            match question.show(ui, &self.wake) {
                Answer::Given(()) => {
                    if let Err(error) = self.begin(&mut question, setup, values) {
                        question.object(format!("{error:#}"));
                        self.question = Some(question);
                    }
                    ui.ctx().request_repaint();
                }
                Answer::Cancelled => ui.ctx().request_repaint(),
                Answer::Pending | Answer::Browse => self.question = Some(question),
            }
        }
        self.take_outcomes();
        self.toast.take_if(|(.., until)| *until <= Instant::now() || self.waiting_view.is_some());
        if let Some((text, is_fault, until)) = &self.toast {
            bars::toast(ui, area, text, *is_fault);
            ui.ctx().request_repaint_after(until.saturating_duration_since(Instant::now()));
        }
    }

    /// Fails, with nothing written, if the file that the user has named cannot be.
    fn begin(&mut self, question: &mut Question, setup: &Setup, values: &Values) -> Result<()> {
        let (entry, inputs) = (question.entry, setup.inputs());
        let mut path = self.folder.join(expand_home(question.path.trim()));
        if path.extension().is_none() && !path.is_dir() {
            path.set_extension(entry.ending.rsplit('.').next().unwrap_or_default());
        }
        let mut may_write = |file: &Path| match file.exists() && !std::mem::replace(&mut question.may_replace, true) {
            true => bail!("{} is already there.", file.display()),
            false => Ok(()),
        };
        if let Some(every) = question.every {
            let animation = Animation::new(&path, &inputs)?;
            animation.check_size(still::picture_size(setup))?;
            may_write(&animation.first_file())?;
            let (recorder, job) = Recorder::start(animation, every as f64 / values["speed"], self.wake.clone());
            (self.recorder, self.recording_job) = (Some(recorder), Some(job));
            self.commands.push(SimCommand::Record(Some(every)));
        } else {
            let output = Output::new(&path, &inputs)?;
            check_type(&output, entry.product, setup)?;
            may_write(&path)?;
            match entry.product {
                Product::View => self.waiting_view = Some((path.clone(), VIEW_DELAY)),
                Product::Particles => self.waiting_particles = Some(output),
                Product::OfRun(export) => self.commands.push(SimCommand::Export(Some(export), output)),
                Product::Probe | Product::Recording => self.commands.push(SimCommand::Export(None, output)),
            }
        }
        self.folder = path.parent().map_or_else(PathBuf::new, Path::to_owned);
        Ok(())
    }

    /// Call it once a frame. It gives the request when the view is clear to be saved.
    pub fn view_request(&mut self, area: Rect) -> Option<ScreenRequest> {
        let (path, frames) = self.waiting_view.take()?;
        (self.wake)();
        if frames > 1 {
            self.waiting_view = Some((path, frames - 1));
            return None;
        }
        Some(ScreenRequest::Picture { path, area })
    }

    pub fn is_taking_view(&self) -> bool {
        self.waiting_view.is_some()
    }

    pub fn write_picture(&mut self, picture: Raster, output: Output) {
        self.jobs.push(Background::start(self.wake.clone(), move || {
            picture.write(&output).context("Not exported")?;
            Ok(format!("Saved {}", output.name().display()))
        }));
    }

    pub fn recorded_frames(&self) -> Option<usize> {
        self.recorder.as_ref().map(|recorder| recorder.frames)
    }

    pub fn add_frame(&mut self, frame: Raster) {
        if self.recorder.as_mut().is_some_and(|recorder| !recorder.add(frame)) {
            self.end_recording();
        }
    }

    /// Whether the run should wait for the recording's writer.
    pub fn is_behind(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::is_full)
    }

    pub fn end_recording(&mut self) {
        if self.recorder.take().is_some() {
            self.commands.push(SimCommand::Record(None));
            (self.wake)();
        }
        self.jobs.extend(self.recording_job.take());
    }

    pub fn announce(&mut self, outcome: Result<String>) {
        let until = Instant::now() + if outcome.is_ok() { TOAST } else { 3 * TOAST };
        self.toast =
            Some(outcome.map_or_else(|error| (format!("{error:#}"), true, until), |text| (text, false, until)));
        (self.wake)();
    }

    fn take_outcomes(&mut self) {
        let mut ended = Vec::from_iter(self.recording_job.as_ref().and_then(Background::take));
        if !ended.is_empty() {
            self.recording_job = None;
            self.end_recording();
        }
        self.jobs.retain(|job| job.take().map(|outcome| ended.push(outcome)).is_none());
        ended.into_iter().for_each(|outcome| self.announce(outcome));
    }

    /// Ends any recording, and says whether `finish` would return at once.
    pub fn wind_down(&mut self) -> bool {
        self.end_recording();
        self.jobs.iter().all(Background::is_finished)
    }

    /// Waits for every file, and fails if the user has yet to hear of one that was not written.
    pub fn finish(&mut self) -> Result<()> {
        self.end_recording();
        let outcomes: Vec<_> = self.jobs.drain(..).filter_map(Background::wait).collect();
        let waiting = self.waiting_particles.take().map(|output| output.name().to_owned());
        let unbegun = waiting.or(self.waiting_view.take().map(|(path, _)| path));
        let unbegun = unbegun
            .map(|path| Err(anyhow!("Not exported: the tab was closed before {} could be begun", path.display())));
        outcomes.into_iter().chain(unbegun).try_for_each(|outcome| outcome.map(drop))
    }
}

/// Fails if the name of `output` asks for a format that cannot hold `product`.
fn check_type(output: &Output, product: Product, setup: &Setup) -> Result<()> {
    let file = match (product, &setup.model) {
        (Product::OfRun(Export::Picture), Model::Image(Some(path))) => PictureFile::open(path).ok(),
        _ => None,
    };
    let offered = match product {
        Product::OfRun(export) => export.file_types(matches!(file, Some(PictureFile::Array(_)))),
        Product::Probe => &[FileType::Csv],
        Product::View | Product::Particles | Product::Recording => PICTURES,
    };
    match (output.file_type(offered)?, file) {
        (FileType::Jpeg, Some(file)) => picture_type(output, setup.size, file.color()).map(drop),
        _ => Ok(()),
    }
}

/// The options that give a command the tab's size and sliders.
fn options_for(setup: &Setup, description: &Description, values: &Values) -> String {
    let mut values = values.clone();
    if description.drawn_on == Pane::Particles {
        values.set("particles", values["particles"].round());
    }
    let size = match setup.size {
        _ if !description.has_steps() => None,
        [width, height] if width == height => Some(format!("--size {width}")),
        [width, height] => Some(format!("--size {width}x{height}")),
    };
    let settings = description.settings_for(&values).into_iter().map(|setting| format!("--set {setting}"));
    size.into_iter().chain(settings).collect::<Vec<_>>().join(" ")
}
