//! The Help menu, and the window that it opens.

use egui::{Align2, Button, Key, Label, RichText, ScrollArea, Ui, Window};

use super::{bars, theme};

/// Says whether Diagnostics was asked for.
pub fn menu(ui: &mut Ui) -> bool {
    let chosen = ui.menu_button("Help", |ui| ui.add(Button::new("Diagnostics").shortcut_text("F2")).clicked());
    chosen.inner == Some(true) || bars::shortcut(ui, Key::F2)
}

pub enum Answer {
    Stay,
    Close,
    RunAgain,
}

/// `report` is `None` while the checks run.
pub fn diagnostics(ui: &Ui, report: Option<&str>) -> Answer {
    let (mut is_open, mut answer, screen) = (true, Answer::Stay, ui.ctx().content_rect());
    let window =
        Window::new("Diagnostics").collapsible(false).anchor(Align2::LEFT_TOP, [24.0, 48.0]).open(&mut is_open);
    window.fixed_size((screen.size() - egui::vec2(72.0, 140.0)).min(egui::vec2(900.0, 560.0))).show(ui.ctx(), |ui| {
        let Some(report) = report else {
            ui.label(RichText::new("Testing every driver. This takes some seconds.").color(theme::DIM));
            return;
        };
        ui.horizontal(|ui| {
            if bars::button(ui, "Copy", "Puts the report on the clipboard", true) {
                ui.ctx().copy_text(report.to_owned());
            }
            if bars::button(ui, "Run again", "The same as `wavefall doctor`", true) {
                answer = Answer::RunAgain;
            }
        });
        ScrollArea::vertical().show(ui, |ui| ui.add(Label::new(RichText::new(report).monospace()).selectable(true)));
    });
    if is_open && !bars::shortcut(ui, Key::Escape) { answer } else { Answer::Close }
}
