//! Choosing a source: what is attached, an address, or a path.

use egui::{RichText, ScrollArea, Ui};

use crate::source::live::{AttachedSource, example_addresses};
use crate::widgets::dialog::{Answer, dialog, fault, field, is_entered};
use crate::widgets::rows::{heading, hint};
use crate::widgets::{bars, theme};

pub struct Picker {
    pub spec: String,
    /// The sound cards and the radios, once they have been looked for.
    pub offers: Option<[Result<Vec<AttachedSource>, String>; 2]>,
    pub objection: Option<String>,
    pub takes_focus: bool,
}

impl Picker {
    pub fn show(&mut self, ui: &Ui) -> Answer<String> {
        let room = ui.ctx().content_rect().height() - 190.0;
        dialog(ui, "Open a source", |ui| {
            let spec = field(ui, &mut self.spec, "a path or an address", f32::INFINITY, &mut self.takes_focus)
                .accessible_name("Path or address");
            fault(ui, self.objection.as_deref());
            let is_named = !self.spec.trim().is_empty();
            let buttons = |ui: &mut Ui| {
                [("Open", "Enter", is_named), ("Browse…", "The system's dialog", true), ("Cancel", "Escape", true)]
                    .map(|(text, help, is_on)| bars::button(ui, text, help, is_on))
            };
            let [open, browse, cancel] = ui.horizontal(buttons).inner;
            let listed = ScrollArea::vertical()
                .max_height(room)
                .min_scrolled_height(room.min(420.0))
                .show(ui, |ui| self.lists(ui))
                .inner;
            match listed {
                Some(spec) => Answer::Given(spec),
                None if open || (is_named && is_entered(ui, &spec)) => Answer::Given(self.spec.trim().into()),
                None if browse => Answer::Browse,
                None if cancel => Answer::Cancelled,
                None => Answer::Pending,
            }
        })
    }

    fn lists(&mut self, ui: &mut Ui) -> Option<String> {
        let entry = |ui: &mut Ui, label: &str, spec: &str| {
            let button = egui::Button::new(label).right_text(RichText::new(spec).size(11.5).color(theme::DIM));
            ui.add(button.truncate().min_size(egui::vec2(ui.available_width(), 22.0))).clicked()
        };
        ui.spacing_mut().item_spacing.y = 3.0;
        let mut chosen = None;
        for (index, title) in ["Sound", "Radios"].into_iter().enumerate() {
            heading(ui, title);
            match self.offers.as_ref().map(|offers| &offers[index]) {
                None => hint(ui, "Looking…"),
                Some(Err(reason)) => hint(ui, reason),
                Some(Ok(offers)) if offers.is_empty() => hint(ui, "None was found."),
                Some(Ok(offers)) => {
                    let clicked = offers.iter().filter(|offer| entry(ui, &offer.label, &offer.spec)).last();
                    chosen = chosen.or(clicked.map(|offer| offer.spec.clone()));
                }
            }
        }
        heading(ui, "Network");
        for (spec, label) in example_addresses() {
            // The address will need editing, so it goes into the field.
            if entry(ui, label, spec) {
                (self.spec, self.takes_focus) = (spec.into(), true);
            }
        }
        heading(ui, "Built in");
        chosen.or(entry(ui, "A radio scene", "demo").then(|| "demo".into()))
    }
}
