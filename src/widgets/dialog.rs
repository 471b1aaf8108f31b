//! Questions that stop the window until they are answered. Each can be answered from the keyboard.

use egui::accesskit::Live;
use egui::text::{CCursor, CCursorRange};
use egui::{Id, Key, Modal, RichText, TextEdit, Ui};

use super::theme;

pub enum Answer<T> {
    Pending,
    Cancelled,
    /// The user wants the system's own file dialog.
    Browse,
    Given(T),
}

pub fn dialog<T>(ui: &Ui, title: &str, contents: impl FnOnce(&mut Ui) -> Answer<T>) -> Answer<T> {
    let width = (ui.ctx().content_rect().width() - 60.0).min(540.0);
    let frame = egui::Frame::popup(ui.style()).inner_margin(16);
    let id = Id::unique(title);
    let shown = Modal::new(id).area(Modal::default_area(id).accessible_name(title)).frame(frame).show(ui.ctx(), |ui| {
        ui.set_width(width);
        ui.label(RichText::new(title).size(16.0).color(theme::ACCENT));
        ui.add_space(4.0);
        contents(ui)
    });
    let is_dismissed = shown.should_close();
    match shown.inner {
        Answer::Pending if is_dismissed => Answer::Cancelled,
        answer => answer,
    }
}

/// With `takes_focus`, the field gets the keyboard and all of its text is selected.
pub fn field(ui: &mut Ui, text: &mut String, hint: &str, width: f32, takes_focus: &mut bool) -> egui::Response {
    let mut shown = TextEdit::singleline(text).hint_text(hint).desired_width(width).show(ui);
    // A dialog's first pass only measures it.
    if !ui.is_sizing_pass() && std::mem::take(takes_focus) {
        shown.response.request_focus();
        shown.state.cursor.set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(text.chars().count()))));
        shown.state.store(ui.ctx(), shown.response.id);
    }
    shown.response.response
}

pub fn is_entered(ui: &Ui, field: &egui::Response) -> bool {
    field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter))
}

pub fn fault(ui: &mut Ui, text: Option<&str>) {
    if let Some(text) = text {
        // The keyboard stays in the field, so a screen reader would not come upon it.
        let label = ui.label(RichText::new(text).color(theme::WARNING));
        ui.ctx().accesskit_node_builder(label.id, |node| node.set_live(Live::Polite));
    }
}
