//! Before a source is closed: events that would be lost, and files that are still being written.

use std::path::Path;

use egui::{Key, Ui};

use crate::widgets::bars;
use crate::widgets::dialog::{Answer, dialog};
use crate::widgets::rows::hint;

/// Asks whether to save `count` events at `path`. `verb` is what happens next, as in "quit".
pub fn unsaved_events(ui: &Ui, count: usize, path: &Path, verb: &str) -> Answer<bool> {
    dialog(ui, "Save the events?", |ui| {
        ui.label(match count {
            1 => "The trigger's one event is not saved.".into(),
            _ => format!("The trigger's list of {count} events is not saved."),
        });
        hint(ui, &format!("Saving writes {}", path.display()));
        ui.add_space(4.0);
        let is_pressed = |ui: &Ui, key| !ui.is_sizing_pass() && ui.input(|input| input.key_pressed(key));
        let buttons = ui.horizontal(|ui| {
            let save = bars::button(ui, &format!("Save and {verb}"), "Enter", true);
            let discard = bars::button(ui, "Don't save", "D", true) || is_pressed(ui, Key::D);
            match [bars::button(ui, "Cancel", "Escape", true), discard, save || is_pressed(ui, Key::Enter)] {
                [true, ..] => Answer::Cancelled,
                [_, true, _] => Answer::Given(false),
                [.., true] => Answer::Given(true),
                _ => Answer::Pending,
            }
        });
        buttons.inner
    })
}

/// `percent` is of the exports that can be given up, if there are any. The answer is to give them up.
pub fn still_writing(ui: &Ui, percent: Option<u32>) -> Answer<()> {
    dialog(ui, "Finishing", |ui| {
        ui.label(match percent {
            Some(percent) => format!("An export is at {percent}%. The window closes once it is written."),
            None => "The window closes once the files are written.".into(),
        });
        ui.add_space(4.0);
        let buttons = ui.horizontal(|ui| {
            let gives_up = bars::button(ui, "Give up the export", "It leaves no file", percent.is_some());
            match [gives_up, bars::button(ui, "Stay", "Escape", true)] {
                [true, _] => Answer::Given(()),
                [_, true] => Answer::Cancelled,
                _ => Answer::Pending,
            }
        });
        buttons.inner
    })
}
