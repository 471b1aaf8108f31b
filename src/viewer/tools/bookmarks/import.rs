//! Asking which file to import bookmarks from.

use std::path::PathBuf;

use egui::Ui;

use crate::formats::bookmarks::{ImportedBookmarks, files_of_other_programs, import};
use crate::threads::Waker;
use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::file_dialog::{NO_DIALOG, SystemDialog, expand_home};
use crate::widgets::rows::hint;

pub struct ImportDialog {
    path: String,
    /// The programs whose files are in their usual places.
    found: Vec<(&'static str, PathBuf)>,
    objection: Option<String>,
    takes_focus: bool,
    browser: Option<SystemDialog>,
}

impl ImportDialog {
    pub fn new() -> Self {
        Self {
            path: String::new(),
            found: files_of_other_programs(),
            objection: None,
            takes_focus: true,
            browser: None,
        }
    }

    /// Once it has closed: what was read, or `None` if it was cancelled.
    pub fn show(&mut self, ui: &Ui, wake: &Waker) -> Option<Option<ImportedBookmarks>> {
        let mut answer = dialog(ui, "Import bookmarks", |ui| self.contents(ui));
        if let Some(browsed) = self.browser.as_ref().and_then(SystemDialog::take) {
            (self.browser, self.objection) = (None, browsed.is_err().then(|| NO_DIALOG.into()));
            answer = browsed.ok().flatten().map_or(answer, Answer::Given);
            ui.ctx().request_repaint();
        }
        match answer {
            Answer::Pending => {}
            Answer::Cancelled => return Some(None),
            Answer::Browse => self.browser = Some(SystemDialog::to_pick(wake, "Import bookmarks")),
            Answer::Given(path) => match import(&path) {
                Ok(imported) => return Some(Some(imported)),
                Err(error) => {
                    (self.objection, self.takes_focus) = (Some(format!("{error:#}")), true);
                    ui.ctx().request_repaint();
                }
            },
        }
        None
    }

    fn contents(&mut self, ui: &mut Ui) -> Answer<PathBuf> {
        hint(ui, "gqrx's bookmarks.csv, or SDR++'s frequency_manager_config.json or one of its exports.");
        let path = field(ui, &mut self.path, "a file name", f32::INFINITY, &mut self.takes_focus);
        let path = path.accessible_name("File name");
        self.objection.take_if(|_| path.changed());
        fault(ui, self.objection.as_deref());
        let (typed, mut answer) = (self.path.trim(), Answer::Pending);
        ui.horizontal_wrapped(|ui| {
            if bars::button(ui, "Import", "Enter", !typed.is_empty()) || (!typed.is_empty() && is_entered(ui, &path)) {
                answer = Answer::Given(expand_home(typed));
            }
            for (program, file) in &self.found {
                if bars::button(ui, &format!("From {program}"), &file.display().to_string(), true) {
                    answer = Answer::Given(file.clone());
                }
            }
            if bars::button(ui, "Browse…", "The system's dialog", self.browser.is_none()) {
                answer = Answer::Browse;
            }
            if bars::button(ui, "Cancel", "Escape", true) {
                answer = Answer::Cancelled;
            }
        });
        answer
    }
}
