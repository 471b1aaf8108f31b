//! The File and Export menus, and their keys.

use egui::{Button, Key, Ui};

use super::bars;
use super::plot::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileChoice {
    Browse,
    Pick,
    Recent(usize),
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    Picture,
    Traces,
    Spectrogram,
    Selection,
    Events,
}

fn item<T: Copy>(ui: &mut Ui, &(choice, text, key): &(T, &str, Key), is_enabled: bool) -> Option<T> {
    let button = Button::new(text).shortcut_text(format!("Ctrl+{}", key.name()));
    ui.add_enabled(is_enabled, button).clicked().then_some(choice)
}

fn pressed<T: Copy>(ui: &Ui, items: &[(T, &str, Key)]) -> Option<T> {
    items.iter().find(|(.., key)| bars::command(ui, *key)).map(|(choice, ..)| *choice)
}

pub fn file(ui: &mut Ui, recent: &[&str]) -> Option<FileChoice> {
    const ITEMS: [(FileChoice, &str, Key); 3] = [
        (FileChoice::Browse, "Open…", Key::O),
        (FileChoice::Pick, "Sources…", Key::L),
        (FileChoice::Quit, "Quit", Key::Q),
    ];
    let menu = ui.menu_button("File", |ui| {
        let mut chosen = item(ui, &ITEMS[0], true).or(item(ui, &ITEMS[1], true));
        ui.separator();
        for (index, spec) in recent.iter().enumerate() {
            let name = if spec.contains("://") { spec } else { spec.rsplit(['/', '\\']).next().unwrap_or(spec) };
            chosen = chosen.or(ui
                .button(one_line(name, 56))
                .on_hover_text(*spec)
                .clicked()
                .then_some(FileChoice::Recent(index)));
        }
        if !recent.is_empty() {
            ui.separator();
        }
        chosen.or(item(ui, &ITEMS[2], true))
    });
    menu.inner.flatten().or_else(|| pressed(ui, &ITEMS))
}

pub fn export(ui: &mut Ui, has_selection: bool) -> Option<Export> {
    const ITEMS: [(Export, &str, Key); 5] = [
        (Export::Picture, "The view, as PNG…", Key::P),
        (Export::Traces, "Traces, as CSV…", Key::T),
        (Export::Spectrogram, "Spectrogram, as .npy…", Key::G),
        (Export::Selection, "Selection, as SigMF…", Key::E),
        (Export::Events, "Events and annotations, as CSV…", Key::B),
    ];
    let menu = ui.menu_button("Export", |ui| {
        ITEMS
            .iter()
            .fold(None, |chosen, entry| item(ui, entry, has_selection || entry.0 != Export::Selection).or(chosen))
    });
    menu.inner.flatten().or_else(|| pressed(ui, &ITEMS))
}
