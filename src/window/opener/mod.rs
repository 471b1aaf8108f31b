//! From the user's request to an open source, off the window's thread, asking for whatever is missing.

mod describe;
mod picker;

use crate::settings::OpenRequest;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use egui::Ui;

use self::describe::DescribeDialog;
use self::picker::Picker;
use crate::source::live::{AttachedSource, offers};
use crate::source::{Info, InputOptions, Kind, Source, UnknownType};
use crate::threads::{Background, Waker};
use crate::widgets::dialog::Answer;
use crate::widgets::file_dialog::{NO_DIALOG, SystemDialog, expand_home};

/// Who made a request, and so hears if it fails.
pub(super) enum Asker {
    Nobody,
    Picker,
    Description(Box<DescribeDialog>),
}

pub(super) enum OpenOutcome {
    /// To be passed to `open`, once nothing stands in its way.
    Requested(Box<OpenRequest>, Asker),
    Opened(Box<Source>),
    Failed(String),
}

enum Dialog {
    Picker(Picker, Background<[Result<Vec<AttachedSource>>; 2]>),
    Description(Box<DescribeDialog>, OsString),
}

pub(super) struct Opener {
    wake: Waker,
    dialog: Option<Dialog>,
    browsing: Option<SystemDialog>,
    opening: Option<(OpenRequest, Asker, Background<Result<Source>>)>,
}

impl Opener {
    pub fn new(wake: Waker) -> Self {
        Self { wake, dialog: None, browsing: None, opening: None }
    }

    pub fn browse(&mut self, folder: Option<PathBuf>) {
        self.browsing.get_or_insert_with(|| SystemDialog::to_open(&self.wake, folder));
    }

    pub fn pick(&mut self, spec: String, objection: Option<String>) {
        let picker = Picker { spec, offers: None, objection, takes_focus: true };
        self.dialog = Some(Dialog::Picker(picker, Background::detached(self.wake.clone(), offers)));
    }

    pub fn describe(&mut self, wanted: OpenRequest, info: Option<&Info>) {
        let description = DescribeDialog::new(wanted.spec.display().to_string(), wanted.options, info);
        self.dialog = Some(Dialog::Description(Box::new(description), wanted.spec));
    }

    pub fn open(&mut self, wanted: OpenRequest, asker: Asker) {
        let (spec, options) = (wanted.spec.clone(), InputOptions { is_for_window: true, ..wanted.options });
        self.dialog = None;
        let open = move || {
            let mut source = Source::open(&spec, &options)?;
            source.choose_channel();
            Ok(source)
        };
        self.opening = Some((wanted, asker, Background::detached(self.wake.clone(), open)));
    }

    pub fn dismiss(&mut self) {
        self.dialog = None;
    }

    /// What is being opened just now.
    pub fn busy_with(&self) -> Option<String> {
        self.opening.as_ref().map(|(wanted, ..)| wanted.spec.display().to_string())
    }

    pub fn show(&mut self, ui: &Ui) -> Option<OpenOutcome> {
        if let Some(chosen) = self.browsing.as_ref().and_then(SystemDialog::take) {
            self.browsing = None;
            match chosen {
                Ok(path) => {
                    return path.map(|path| OpenOutcome::Requested(OpenRequest::of(path).into(), Asker::Nobody));
                }
                Err(()) => self.pick(String::new(), Some(NO_DIALOG.into())),
            }
        }
        if let Some(opened) = self.opening.as_ref().and_then(|(.., opening)| opening.take())
            && let Some((wanted, asker, _)) = self.opening.take()
            && let Some(outcome) = self.judge(wanted, asker, opened)
        {
            return Some(outcome);
        }
        self.ask(ui)
    }

    fn judge(&mut self, wanted: OpenRequest, asker: Asker, opened: Result<Source>) -> Option<OpenOutcome> {
        match (opened, asker) {
            (Ok(source), Asker::Nobody | Asker::Picker) if source.info.rate.is_none() && source.kind != Kind::Pipe => {
                self.describe(wanted, Some(&source.info));
            }
            (Ok(source), _) => return Some(OpenOutcome::Opened(Box::new(source))),
            (Err(error), Asker::Description(mut description)) => {
                description.objection = Some(format!("{error:#}"));
                self.dialog = Some(Dialog::Description(description, wanted.spec));
            }
            (Err(error), _) if error.is::<UnknownType>() => self.describe(wanted, None),
            (Err(error), Asker::Picker) => self.pick(wanted.spec.display().to_string(), Some(format!("{error:#}"))),
            (Err(error), Asker::Nobody) => return Some(OpenOutcome::Failed(format!("{error:#}"))),
        }
        None
    }

    fn ask(&mut self, ui: &Ui) -> Option<OpenOutcome> {
        match self.dialog.take()? {
            Dialog::Picker(mut picker, search) => {
                let found = search.take().map(|lists| lists.map(|list| list.map_err(|error| format!("{error:#}"))));
                picker.offers = picker.offers.or(found);
                match picker.show(ui) {
                    Answer::Given(spec) => {
                        return Some(OpenOutcome::Requested(OpenRequest::of(expand_home(&spec)).into(), Asker::Picker));
                    }
                    Answer::Cancelled => return None,
                    Answer::Browse => self
                        .browse(Path::new(&picker.spec).parent().map(Path::to_owned).filter(|folder| folder.is_dir())),
                    Answer::Pending => {}
                }
                self.dialog = Some(Dialog::Picker(picker, search));
            }
            Dialog::Description(mut description, spec) => match description.show(ui) {
                Answer::Given(options) => {
                    return Some(OpenOutcome::Requested(
                        OpenRequest { spec, options }.into(),
                        Asker::Description(description),
                    ));
                }
                Answer::Cancelled => {}
                Answer::Pending | Answer::Browse => self.dialog = Some(Dialog::Description(description, spec)),
            },
        }
        None
    }
}
