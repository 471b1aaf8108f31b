//! Asking the user where a file should go. The tool that offers the file then writes it.

mod dialog;
mod jobs;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use egui::{Key, Ui};

use self::dialog::SaveAs;
use self::jobs::Jobs;
pub use self::jobs::{JobId, JobKind};
use super::figure::FigureChoices;
use super::session::Session;
use super::tools::{Tool, files_of_tools};
use crate::export::axes_path;
use crate::formats::file_type::{FIGURES, FileType};
use crate::formats::output::Output;
use crate::formats::sigmf::{DATA, META, with_ending};
use crate::render::Theme;
use crate::source::Handle;
use crate::source::live::time_before_now;
use crate::threads::Waker;
use crate::widgets::bars;
use crate::widgets::dialog::Answer;
use crate::widgets::file_dialog::{NO_DIALOG, SystemDialog, expand_home};

/// A file that a tool can write.
#[derive(PartialEq)]
pub struct FileKind {
    /// Its entry in the Export menu, with the key that does the same under Ctrl.
    pub menu: Option<(&'static str, Key)>,
    /// The dialog's title, whose last word names the file in Help > Keys, and the line under it.
    pub title: &'static str,
    pub explanation: &'static str,
    /// What a suggested name has after the source's.
    pub suffix: &'static str,
    pub format: FileFormat,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    /// PNG, JPEG or SVG, with the choices in `Files::figure`.
    Figure,
    Csv,
    /// An array, with its axes in JSON beside it.
    Npy,
    /// SigMF of the selection, of which there must be one.
    Selection,
    /// SigMF that never replaces an earlier recording.
    Recording,
    /// It is made if it is not there, and added to if it is.
    Folder,
}

impl FileFormat {
    fn extension(self) -> &'static str {
        match self {
            Self::Figure => "png",
            Self::Csv => "csv",
            Self::Npy => "npy",
            Self::Selection | Self::Recording => META,
            Self::Folder => "",
        }
    }

    /// All that is written, with the file that the user `named` first. Fails if the name is another format's.
    fn files(self, named: &Path) -> Result<Vec<PathBuf>> {
        let offered = match self {
            Self::Selection | Self::Recording => return Ok(vec![with_ending(named, META), with_ending(named, DATA)]),
            Self::Folder => return Ok(vec![named.to_owned()]),
            Self::Figure => FIGURES,
            Self::Npy => &[FileType::Npy],
            Self::Csv => &[FileType::Csv],
        };
        let has_type = FileType::named_by(named, offered)?.is_some();
        let named = if has_type { named.to_owned() } else { named.with_added_extension(self.extension()) };
        let axes = (self == Self::Npy).then(|| axes_path(&named));
        Ok([named].into_iter().chain(axes).collect())
    }
}

pub struct Files {
    /// Where the last file went.
    pub folder: PathBuf,
    pub jobs: Jobs,
    /// As they were last chosen.
    pub figure: FigureChoices,
    /// The window's theme when the last figure was asked for.
    window_theme: Theme,
    question: Option<(&'static FileKind, SaveAs)>,
    /// The user has answered the question in this frame.
    is_answered: bool,
    system_dialog: Option<SystemDialog>,
}

impl Files {
    pub fn new(source: &Handle, wake: Waker) -> Self {
        let beside = source.annotations.as_ref().and_then(|annotations| annotations.home().parent());
        let folder = std::path::absolute(Path::new(".").join(beside.unwrap_or(Path::new("")))).unwrap_or_default();
        Self {
            folder,
            jobs: Jobs::new(wake),
            figure: FigureChoices::default(),
            window_theme: Theme::default(),
            question: None,
            is_answered: false,
            system_dialog: None,
        }
    }
}

/// Shows the Export menu, and reads its keys.
pub fn export_menu(ui: &mut Ui, session: &mut Session) {
    let entries = || files_of_tools().filter_map(|(_, kind)| Some((kind, kind.menu?)));
    let menu = ui.menu_button("Export", |ui| {
        let is_enabled = |kind: &FileKind| kind.format != FileFormat::Selection || session.selection.is_some();
        entries().filter(|&(kind, (text, key))| bars::menu_item(ui, text, key, is_enabled(kind))).last()
    });
    if let Some((kind, _)) = menu.inner.flatten().or_else(|| entries().find(|(_, (_, key))| bars::command(ui, *key))) {
        ask_where(session, kind);
    }
}

/// Opens the dialog that names a file of this kind.
pub fn ask_where(session: &mut Session, kind: &'static FileKind) {
    if kind.format == FileFormat::Selection && session.selection.is_none() {
        return session.announce(Err(anyhow!("Nothing is selected. Shift-drag on the waterfall first")));
    }
    let (FileKind { title, explanation, .. }, path) = (kind, free_name(session, kind).display().to_string());
    let dialog = SaveAs { title, explanation, path, objection: None, may_replace: false, takes_focus: true };
    let files = &mut session.files;
    // A figure has the window's theme, unless another has been chosen since that last changed.
    if std::mem::replace(&mut files.window_theme, Theme::current()) != Theme::current() {
        files.figure.theme = Theme::current();
    }
    files.question = Some((kind, dialog));
}

/// A path in the current folder that no file has, named after the source or else the time.
pub fn free_name(session: &Session, kind: &FileKind) -> PathBuf {
    let of_file = session.playback.handle.files.first().and_then(|file| file.file_stem());
    let stem = of_file.filter(|_| session.annotations.is_some()).map_or_else(
        || time_before_now(0, None).strftime("wavefall_%Y%m%d_%H%M%SZ").to_string(),
        |stem| stem.to_string_lossy().into_owned(),
    );
    let numbered = |number: u32| {
        let number = if number > 1 { format!("-{number}") } else { String::new() };
        session
            .files
            .folder
            .join(format!("{stem}{}{number}", kind.suffix))
            .with_added_extension(kind.format.extension())
    };
    (1..).map(numbered).find(|path| !path.exists()).unwrap_or_default()
}

pub fn show_dialog(ui: &Ui, session: &mut Session) {
    let files = &mut session.files;
    let Some((kind, dialog)) = &mut files.question else { return };
    if let Some(chosen) = files.system_dialog.as_ref().and_then(SystemDialog::take) {
        files.system_dialog = None;
        match chosen {
            Ok(Some(path)) => (dialog.path, dialog.takes_focus) = (path.display().to_string(), true),
            Ok(None) => {}
            Err(()) => (dialog.objection, dialog.takes_focus) = (Some(NO_DIALOG.into()), true),
        }
    }
    match dialog.show(ui, (kind.format == FileFormat::Figure).then_some(&mut files.figure)) {
        Answer::Pending => return ui.ctx().request_repaint_after_secs(1.0),
        Answer::Cancelled => files.question = None,
        Answer::Browse => {
            files.system_dialog.get_or_insert_with(|| SystemDialog::to_save(&session.wake, expand_home(&dialog.path)));
        }
        Answer::Given(()) => files.is_answered = true,
    }
    ui.ctx().request_repaint();
}

/// Has the file that the user has just named begun. If it cannot be, the dialog stays and says why.
pub fn begin_chosen(session: &mut Session, tools: &mut [Box<dyn Tool>]) {
    let is_answered = std::mem::take(&mut session.files.is_answered);
    if let Some((kind, mut dialog)) = session.files.question.take_if(|_| is_answered)
        && let Err(error) = begin(session, tools, kind, &mut dialog)
    {
        (dialog.objection, dialog.takes_focus) = (Some(format!("{error:#}")), true);
        session.files.question = Some((kind, dialog));
    }
    if session.files.jobs.percent().is_some() {
        session.repaint_within(Duration::from_millis(250));
    }
}

fn begin(session: &mut Session, tools: &mut [Box<dyn Tool>], kind: &FileKind, dialog: &mut SaveAs) -> Result<()> {
    let files = kind.format.files(&session.files.folder.join(expand_home(dialog.path.trim())))?;
    if kind.format != FileFormat::Folder {
        files.iter().try_for_each(|file| Output::new(file, &session.playback.handle.inputs()).map(drop))?;
    }
    let must_ask = !dialog.may_replace && !matches!(kind.format, FileFormat::Recording | FileFormat::Folder);
    if let Some(taken) = files.iter().find(|file| must_ask && file.exists()) {
        dialog.may_replace = true;
        bail!("{} is already there.", taken.display());
    }
    ensure!(session.legend().is_some(), "there is no picture yet");
    session.files.folder = files[0].parent().map_or_else(PathBuf::new, Path::to_owned);
    let tool = files_of_tools().find(|(_, other)| *other == kind).map(|(place, _)| &mut tools[place]);
    tool.map_or(Ok(()), |tool| tool.begin_file(kind, files[0].clone(), session))
}
