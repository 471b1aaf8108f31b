//! Where to write a file.

use egui::Ui;

use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::rows::hint;

pub struct SaveAs {
    pub title: &'static str,
    pub explanation: &'static str,
    pub path: String,
    /// What was wrong with the last answer.
    pub objection: Option<String>,
    /// The objection is only that the file exists, so the same answer again replaces it.
    pub may_replace: bool,
    pub takes_focus: bool,
}

impl SaveAs {
    pub fn show(&mut self, ui: &Ui) -> Answer<()> {
        dialog(ui, self.title, |ui| {
            hint(ui, self.explanation);
            let path = field(ui, &mut self.path, "a file name", f32::INFINITY, &mut self.takes_focus)
                .accessible_name("File name");
            if path.changed() {
                (self.objection, self.may_replace) = (None, false);
            }
            fault(ui, self.objection.as_deref());
            let buttons = ui.horizontal(|ui| {
                let is_named = !self.path.trim().is_empty();
                let save = bars::button(ui, if self.may_replace { "Replace" } else { "Save" }, "Enter", is_named);
                match [
                    save || (is_named && is_entered(ui, &path)),
                    bars::button(ui, "Browse…", "The system's dialog", true),
                    bars::button(ui, "Cancel", "Escape", true),
                ] {
                    [true, ..] => Answer::Given(()),
                    [_, true, _] => Answer::Browse,
                    [.., true] => Answer::Cancelled,
                    _ => Answer::Pending,
                }
            });
            buttons.inner
        })
    }
}
