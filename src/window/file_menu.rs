//! The File menu, and its keys.

use egui::{Key, Ui};

use crate::widgets::bars;
use crate::widgets::plot::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileChoice {
    Browse,
    Pick,
    Recent(usize),
    Quit,
}

pub fn show(ui: &mut Ui, recent: &[&str]) -> Option<FileChoice> {
    const ITEMS: [(FileChoice, &str, Key); 3] = [
        (FileChoice::Browse, "Open…", Key::O),
        (FileChoice::Pick, "Sources…", Key::L),
        (FileChoice::Quit, "Quit", Key::Q),
    ];
    let item = |ui: &mut Ui, index: usize| {
        let (choice, text, key) = ITEMS[index];
        bars::menu_item(ui, text, key, true).then_some(choice)
    };
    let menu = ui.menu_button("File", |ui| {
        let mut chosen = item(ui, 0).or(item(ui, 1));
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
        chosen.or(item(ui, 2))
    });
    menu.inner.flatten().or_else(|| ITEMS.iter().find(|(.., key)| bars::command(ui, *key)).map(|(choice, ..)| *choice))
}
