//! Where to write a file.

use egui::{Response, Ui};

use crate::viewer::figure::FigureChoices;
use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::rows::{hint, named_buttons, row, rows};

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
    /// It also offers the choices of a `figure`.
    pub fn show(&mut self, ui: &Ui, figure: Option<&mut FigureChoices>) -> Answer<()> {
        dialog(ui, self.title, |ui| {
            hint(ui, self.explanation);
            let path = field(ui, &mut self.path, "a file name", f32::INFINITY, &mut self.takes_focus)
                .accessible_name("File name");
            if path.changed() {
                (self.objection, self.may_replace) = (None, false);
            }
            let title = figure.and_then(|figure| figure_rows(ui, figure));
            let is_done = [&path].into_iter().chain(&title).any(|field| is_entered(ui, field));
            fault(ui, self.objection.as_deref());
            let buttons = ui.horizontal(|ui| {
                let is_named = !self.path.trim().is_empty();
                let save = bars::button(ui, if self.may_replace { "Replace" } else { "Save" }, "Enter", is_named);
                match [
                    save || (is_named && is_done),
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

/// Returns the title's field.
fn figure_rows(ui: &mut Ui, figure: &mut FigureChoices) -> Option<Response> {
    let (mut title, width) = (None, ui.available_width() - 100.0);
    rows(ui, "figure", |ui| {
        title = Some(row(ui, "Title", "Stands over the figure", |ui| {
            field(ui, &mut figure.title, "none", width, &mut false)
        }));
        named_buttons(ui, "Panes", "Which plots the figure has", &mut figure.panes);
        named_buttons(ui, "Theme", "The figure's colours", &mut figure.theme);
    });
    title
}
