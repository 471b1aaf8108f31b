//! The Simulations menu, the way back from it, and their keys.

use egui::{Button, Key, Ui};

use super::opening::{ANALYZER, TABS};
use crate::widgets::bars;

const TAB_KEYS: [Key; TABS.len()] = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6];

/// Returns the tab that is wanted, of the first `count`.
pub fn show(ui: &mut Ui, count: usize, shown: usize) -> usize {
    let mut chosen = TAB_KEYS[..count].iter().position(|&key| bars::shortcut(ui, key)).unwrap_or(shown);
    ui.menu_button("Simulations", |ui| {
        for tab in (0..count).filter(|&tab| tab != ANALYZER) {
            if ui.add(Button::new(TABS[tab]).selected(tab == shown).shortcut_text(TAB_KEYS[tab].name())).clicked() {
                chosen = tab;
            }
        }
    });
    if shown != ANALYZER && ui.button(TABS[ANALYZER]).on_hover_text("Back to the signal (1)").clicked() {
        chosen = ANALYZER;
    }
    chosen
}
