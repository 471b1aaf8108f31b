//! The Help menu, and the windows that it opens.

use egui::{Align2, Button, Event, Grid, Key, Label, RichText, ScrollArea, Ui, Window};

use crate::viewer::{KeyHelp, export_keys, keys_of_tools};
use crate::widgets::rows::heading;
use crate::widgets::{bars, theme};

/// The order of the list's headings. One that only a tool names comes after them.
const HEADINGS: [&str; 6] = ["Explore", "Play", "Mouse", "Measure", "Export", "Window"];
const FILE_KEYS: KeyHelp = ["Window", "Ctrl+O, Ctrl+L", "Open a file, choose a source"];
const WINDOW_KEYS: [KeyHelp; 3] = [
    ["Window", "Ctrl+Q", "Quit"],
    ["Window", "1 to 7", "Analyser, simulations, image, your kernels, galaxy"],
    ["Window", "F11, F2, ?", "Full screen, diagnostics, this list"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Keys,
    Diagnostics,
}

pub fn menu(ui: &mut Ui) -> Option<Topic> {
    let item = |ui: &mut Ui, text: &str, key: &str, topic| {
        ui.add(Button::new(text).shortcut_text(key)).clicked().then_some(topic)
    };
    let chosen = ui.menu_button("Help", |ui| {
        item(ui, "Keys", "?", Topic::Keys).or(item(ui, "Diagnostics", "F2", Topic::Diagnostics))
    });
    // Which key gives a question mark depends on the layout.
    let is_asked = !bars::is_typing(ui) && ui.input(|input| input.events.contains(&Event::Text("?".into())));
    let by_key = (is_asked || bars::shortcut(ui, Key::F1)).then_some(Topic::Keys);
    chosen.inner.flatten().or(by_key).or(bars::shortcut(ui, Key::F2).then_some(Topic::Diagnostics))
}

/// `of_simulation` are the lines of the tab that is open, unless that is the analyser.
pub fn keys(ui: &Ui, is_open: &mut bool, of_simulation: Option<Vec<[String; 3]>>) {
    let window = Window::new("Keys").collapsible(false).resizable(false).anchor(Align2::CENTER_CENTER, [0.0; 2]);
    window.default_height(ui.ctx().content_rect().height() - 100.0).open(is_open).show(ui.ctx(), |ui| {
        ScrollArea::vertical().show(ui, |ui| {
            let [keys, effect] = export_keys();
            let mut all: Vec<[&str; 3]> = vec![FILE_KEYS];
            match &of_simulation {
                Some(lines) => all.extend(lines.iter().map(|line| line.each_ref().map(String::as_str))),
                None => all.append(
                    &mut [["Window", &keys, &effect]].into_iter().chain(Vec::from_iter(keys_of_tools())).collect(),
                ),
            }
            all.extend(WINDOW_KEYS);
            all.sort_by_key(|&[title, ..]| {
                (HEADINGS.iter().position(|&known| known == title).unwrap_or(usize::MAX), title)
            });
            for keys in all.chunk_by(|a, b| a[0] == b[0]) {
                let title = keys[0][0];
                heading(ui, title);
                Grid::new(title).min_col_width(180.0).min_row_height(16.0).spacing([12.0, 2.0]).show(ui, |ui| {
                    for [_, key, effect] in keys {
                        ui.label(*key);
                        ui.label(RichText::new(*effect).color(theme::DIM));
                        ui.end_row();
                    }
                });
            }
        });
    });
    *is_open &= !bars::shortcut(ui, Key::Escape);
}

pub enum DiagnosticsAction {
    Stay,
    Close,
    RunAgain,
}

/// `report` is `None` while the checks run.
pub fn diagnostics(ui: &Ui, report: Option<&str>) -> DiagnosticsAction {
    let (mut is_open, mut answer, screen) = (true, DiagnosticsAction::Stay, ui.ctx().content_rect());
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
                answer = DiagnosticsAction::RunAgain;
            }
        });
        ScrollArea::vertical().show(ui, |ui| ui.add(Label::new(RichText::new(report).monospace()).selectable(true)));
    });
    if is_open && !bars::shortcut(ui, Key::Escape) { answer } else { DiagnosticsAction::Close }
}
