//! From the user's wish to an open source, off the window's thread, asking for whatever is missing.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use egui::Ui;

use super::browse::{Browsing, NO_DIALOG, expand_home};
use crate::source::live::{Offer, offers};
use crate::source::{Info, InputOptions, Kind, Source, UnknownType};
use crate::threads::{Background, Waker};
use crate::ui::dialogs::{Answer, Description, Picker};

/// A source, and what the user has said of it.
#[derive(Clone)]
pub struct Wish {
    pub spec: OsString,
    pub options: InputOptions,
}

impl Wish {
    pub fn of(spec: impl Into<OsString>) -> Self {
        Self { spec: spec.into(), options: InputOptions::default() }
    }
}

/// Who made a wish, and so hears if it fails.
pub(super) enum Asker {
    Nobody,
    Picker,
    Description(Box<Description>),
}

pub(super) enum Outcome {
    /// To be passed to `open`, once nothing stands in its way.
    Wished(Box<Wish>, Asker),
    Opened(Box<Source>),
    Failed(String),
}

enum Dialog {
    Picker(Picker, Background<[Result<Vec<Offer>>; 2]>),
    Description(Box<Description>, OsString),
}

pub(super) struct Opener {
    wake: Waker,
    dialog: Option<Dialog>,
    browsing: Option<Browsing>,
    opening: Option<(Wish, Asker, Background<Result<Source>>)>,
}

impl Opener {
    pub fn new(wake: Waker) -> Self {
        Self { wake, dialog: None, browsing: None, opening: None }
    }

    pub fn browse(&mut self, folder: Option<PathBuf>) {
        self.browsing.get_or_insert_with(|| Browsing::to_open(&self.wake, folder));
    }

    pub fn pick(&mut self, spec: String, objection: Option<String>) {
        let picker = Picker { spec, offers: None, objection, takes_focus: true };
        self.dialog = Some(Dialog::Picker(picker, Background::detached(self.wake.clone(), offers)));
    }

    pub fn describe(&mut self, wish: Wish, info: Option<&Info>) {
        let description = Description::new(wish.spec.display().to_string(), wish.options, info);
        self.dialog = Some(Dialog::Description(Box::new(description), wish.spec));
    }

    pub fn open(&mut self, wish: Wish, asker: Asker) {
        let (spec, options) = (wish.spec.clone(), InputOptions { is_for_window: true, ..wish.options });
        self.dialog = None;
        let open = move || {
            let mut source = Source::open(&spec, &options)?;
            source.choose_channel();
            Ok(source)
        };
        self.opening = Some((wish, asker, Background::detached(self.wake.clone(), open)));
    }

    pub fn dismiss(&mut self) {
        self.dialog = None;
    }

    /// What is being opened just now.
    pub fn busy_with(&self) -> Option<String> {
        self.opening.as_ref().map(|(wish, ..)| wish.spec.display().to_string())
    }

    pub fn show(&mut self, ui: &Ui) -> Option<Outcome> {
        if let Some(chosen) = self.browsing.as_ref().and_then(Browsing::take) {
            self.browsing = None;
            match chosen {
                Ok(path) => return path.map(|path| Outcome::Wished(Wish::of(path).into(), Asker::Nobody)),
                Err(()) => self.pick(String::new(), Some(NO_DIALOG.into())),
            }
        }
        if let Some(opened) = self.opening.as_ref().and_then(|(.., opening)| opening.take())
            && let Some((wish, asker, _)) = self.opening.take()
            && let Some(outcome) = self.judge(wish, asker, opened)
        {
            return Some(outcome);
        }
        self.ask(ui)
    }

    fn judge(&mut self, wish: Wish, asker: Asker, opened: Result<Source>) -> Option<Outcome> {
        match (opened, asker) {
            (Ok(source), Asker::Nobody | Asker::Picker) if source.info.rate.is_none() && source.kind != Kind::Pipe => {
                self.describe(wish, Some(&source.info));
            }
            (Ok(source), _) => return Some(Outcome::Opened(Box::new(source))),
            (Err(error), Asker::Description(mut description)) => {
                description.objection = Some(format!("{error:#}"));
                self.dialog = Some(Dialog::Description(description, wish.spec));
            }
            (Err(error), _) if error.is::<UnknownType>() => self.describe(wish, None),
            (Err(error), Asker::Picker) => self.pick(wish.spec.display().to_string(), Some(format!("{error:#}"))),
            (Err(error), Asker::Nobody) => return Some(Outcome::Failed(format!("{error:#}"))),
        }
        None
    }

    fn ask(&mut self, ui: &Ui) -> Option<Outcome> {
        match self.dialog.take()? {
            Dialog::Picker(mut picker, search) => {
                let found = search.take().map(|lists| lists.map(|list| list.map_err(|error| format!("{error:#}"))));
                picker.offers = picker.offers.or(found);
                match picker.show(ui) {
                    Answer::Given(spec) => {
                        return Some(Outcome::Wished(Wish::of(expand_home(&spec)).into(), Asker::Picker));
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
                    return Some(Outcome::Wished(Wish { spec, options }.into(), Asker::Description(description)));
                }
                Answer::Cancelled => {}
                Answer::Pending | Answer::Browse => self.dialog = Some(Dialog::Description(description, spec)),
            },
        }
        None
    }
}
