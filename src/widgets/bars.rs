//! The bars along the top and the bottom of the window.

use egui::{
    Align, Align2, Button, Event, FontId, Id, Key, Label, Layout, Panel, Rect, RichText, Role, ScrollArea, Sense,
    Stroke, StrokeKind, Ui, vec2,
};

use super::names::read_out;
use super::theme::{self, DIM, GOOD, TEXT, WARNING};
use crate::gpu::interop::Path;

const TYPING: &str = "typing";

/// `controls` are laid out from the right. `name` and `details` take the room that is left.
pub fn top_bar(ui: &mut Ui, menus: &mut dyn FnMut(&mut Ui), name: &str, details: &str, controls: impl FnOnce(&mut Ui)) {
    Panel::top("top").frame(theme::bar_frame()).show(ui, |ui| {
        ui.horizontal(|ui| {
            if ui.available_width() > 700.0 {
                ui.label(RichText::new("WAVEFALL").size(14.0).extra_letter_spacing(2.5).color(theme::ACCENT));
            }
            menus(ui);
            ui.separator();
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                controls(ui);
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(name).size(15.0).color(TEXT)).truncate());
                    ui.add_space(6.0);
                    if ui.available_width() > 40.0 {
                        ui.add(Label::new(RichText::new(details).color(DIM)).truncate());
                    }
                });
            });
        });
    });
}

pub fn button(ui: &mut Ui, text: &str, hint: &str, enabled: bool) -> bool {
    ui.add_enabled(enabled, Button::new(text).min_size(vec2(72.0, 22.0))).on_hover_text(hint).clicked()
}

/// An entry of a menu, whose shortcut is Ctrl and `key`. Says whether it was clicked.
pub fn menu_item(ui: &mut Ui, text: &str, key: Key, is_enabled: bool) -> bool {
    ui.add_enabled(is_enabled, Button::new(text).shortcut_text(format!("Ctrl+{}", key.name()))).clicked()
}

fn is_pressed(ui: &Ui, wanted: Key, with_command: bool) -> bool {
    if cfg!(debug_assertions) && wanted != Key::Escape {
        let (id, pass) = (Id::unique(("shortcut", wanted, with_command)), ui.ctx().cumulative_pass_nr());
        let last = ui.data_mut(|data| data.get_temp_mut_or_default::<Option<u64>>(id).replace(pass));
        assert_ne!(last, Some(pass), "two shortcuts use the key {wanted:?}");
    }
    let is_in_dialog = ui.ctx().memory(|memory| memory.top_modal_layer().is_some());
    let is_it = |event: &Event| matches!(event, Event::Key { key, pressed: true, modifiers, .. } if *key == wanted && modifiers.command == with_command);
    !is_in_dialog && ui.input(|input| input.events.iter().any(is_it))
}

/// Whether `key` was pressed, and not as typing in a field. A debug build panics if a frame asks about one key twice.
pub fn shortcut(ui: &Ui, key: Key) -> bool {
    !is_typing(ui) && is_pressed(ui, key, false)
}

pub fn is_typing(ui: &Ui) -> bool {
    ui.ctx().egui_wants_keyboard_input() || ui.data(|data| data.get_temp(Id::unique(TYPING)).unwrap_or(false))
}

/// Call it at the end of a frame. The key that leaves a field, and any just before it, still belong to the field.
pub fn note_typing(ui: &Ui) {
    let is_typing = ui.ctx().egui_wants_keyboard_input();
    if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default::<bool>(Id::unique(TYPING)), is_typing))
        != is_typing
    {
        ui.ctx().request_repaint();
    }
}

/// Whether `key` was pressed with Ctrl, or a Mac's Command.
pub fn command(ui: &Ui, key: Key) -> bool {
    is_pressed(ui, key, true)
}

/// A passing message at the top of `area`.
pub fn toast(ui: &Ui, area: Rect, text: &str, is_fault: bool) {
    let colour = if is_fault { WARNING } else { GOOD };
    let galley = ui.painter().layout(text.into(), FontId::proportional(13.5), colour.get(), area.width() * 0.8);
    let place = Align2::CENTER_TOP.anchor_size(area.center_top() + vec2(0.0, 44.0), galley.size());
    ui.painter().rect(place.expand2(vec2(12.0, 7.0)), 5.0, theme::PANEL, Stroke::new(1.0, colour), StrokeKind::Inside);
    ui.painter().galley(place.min, galley, colour.get());
    read_out(ui, place, if is_fault { Role::Alert } else { Role::Status }, text);
}

pub struct StatusBar<'a> {
    pub device: &'a str,
    pub path: &'a Path,
    pub binding: String,
    /// From left to right. Those marked true need attention.
    pub figures: Vec<(String, bool)>,
    pub notes: Vec<&'a str>,
}

pub fn status_bar(ui: &mut Ui, status: &StatusBar<'_>) {
    let small = |text: &str, colour| RichText::new(text).size(12.5).color(colour);
    Panel::bottom("status").frame(theme::bar_frame().inner_margin(egui::Margin::symmetric(12, 2))).show(ui, |ui| {
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                for (figure, alarming) in status.figures.iter().rev() {
                    ui.label(RichText::new(figure).monospace().color(if *alarming { WARNING } else { TEXT }));
                    ui.separator();
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    let (colour, path) = match status.path {
                        Path::Shared => (GOOD, format!("Shared textures ({})", status.binding.to_uppercase())),
                        Path::Copy { reason } => (WARNING, format!("Copy path: {reason}")),
                    };
                    ui.add(Label::new(small(status.device, DIM)).truncate());
                    ui.separator();
                    dot(ui, colour);
                    ui.add(Label::new(small(&path, DIM)).truncate());
                });
            });
        });
    });
    if !status.notes.is_empty() {
        Panel::bottom("notes").frame(theme::bar_frame().fill(theme::NOTES.get())).show(ui, |ui| {
            ScrollArea::vertical().max_height(150.0).auto_shrink([false, true]).show(ui, |ui| {
                for note in &status.notes {
                    // A compiler's log points at columns.
                    let text = small(note, WARNING);
                    ui.add(Label::new(if note.contains('\n') { text.monospace() } else { text }).selectable(true));
                }
            });
        });
    }
}

fn dot(ui: &mut Ui, colour: theme::Ink) {
    let (area, _) = ui.allocate_exact_size(vec2(8.0, 8.0), Sense::hover());
    ui.painter().circle_filled(area.center(), 3.5, colour);
}
