//! The analyser's side panel, one file a page.

mod calibration;
pub mod measure;
pub mod source;
pub mod trigger;
pub mod view;

use egui::Ui;

use super::widgets::side_panel_under;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    Source,
    View,
    Measure,
    Trigger,
}

/// `contents` fills the chosen page.
pub fn show(ui: &mut Ui, page: &mut Page, contents: impl FnOnce(&mut Ui, Page)) {
    let shown = *page;
    let tabs = |ui: &mut Ui| {
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (1.0, 6.0);
            for choice in [Page::Source, Page::View, Page::Measure, Page::Trigger] {
                ui.selectable_value(page, choice, format!("{choice:?}"));
            }
        });
    };
    side_panel_under(ui, tabs, |ui| _ = ui.push_id(shown as usize, |ui| contents(ui, shown)));
}
