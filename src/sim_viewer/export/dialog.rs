//! Asks where a file should go, and for a recording how often to take a frame.

use egui::{DragValue, Ui};

use super::menu::Entry;
use crate::threads::Waker;
use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::file_dialog::{NO_DIALOG, SystemDialog, expand_home};
use crate::widgets::rows::{hint, row, rows};

pub struct Question {
    pub entry: &'static Entry,
    pub path: String,
    /// For a recording, the steps between its frames.
    pub every: Option<u64>,
    /// The objection is only that the file exists, so the same answer again replaces it.
    pub may_replace: bool,
    objection: Option<String>,
    takes_focus: bool,
    system_dialog: Option<SystemDialog>,
}

impl Question {
    pub fn new(entry: &'static Entry, path: String, every: Option<u64>) -> Self {
        Self { entry, path, every, may_replace: false, objection: None, takes_focus: true, system_dialog: None }
    }

    pub fn object(&mut self, reason: String) {
        (self.objection, self.takes_focus) = (Some(reason), true);
    }

    pub fn show(&mut self, ui: &Ui, wake: &Waker) -> Answer<()> {
        if let Some(chosen) = self.system_dialog.as_ref().and_then(SystemDialog::take) {
            self.system_dialog = None;
            match chosen {
                Ok(Some(path)) => {
                    (self.path, self.takes_focus, self.may_replace) = (path.display().to_string(), true, false)
                }
                Ok(None) => {}
                Err(()) => self.object(NO_DIALOG.into()),
            }
        }
        dialog(ui, self.entry.title, |ui| {
            hint(ui, self.entry.explanation);
            let name = field(ui, &mut self.path, "a file name", f32::INFINITY, &mut self.takes_focus)
                .accessible_name("File name");
            if name.changed() {
                (self.objection, self.may_replace) = (None, false);
            }
            if let Some(every) = &mut self.every {
                let steps = DragValue::new(every).range(1..=u32::MAX).suffix(" steps");
                rows(ui, "recording", |ui| row(ui, "A frame every", "As --every", |ui| drop(ui.add(steps))));
            }
            fault(ui, self.objection.as_deref());
            ui.horizontal(|ui| {
                let is_named = !self.path.trim().is_empty();
                let verb = if self.every.is_some() { "Record" } else { "Save" };
                let is_given = bars::button(ui, if self.may_replace { "Replace" } else { verb }, "Enter", is_named);
                if bars::button(ui, "Browse…", "The system's dialog", true) {
                    self.system_dialog.get_or_insert_with(|| SystemDialog::to_save(wake, expand_home(&self.path)));
                }
                match (bars::button(ui, "Cancel", "Escape", true), is_given || (is_named && is_entered(ui, &name))) {
                    (true, _) => Answer::Cancelled,
                    (_, true) => Answer::Given(()),
                    _ => Answer::Pending,
                }
            })
            .inner
        })
    }
}
