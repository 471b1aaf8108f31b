//! The few shapes from which the side panels are made.

use clap::ValueEnum;
use egui::text::CCursorRange;
use egui::{Button, ComboBox, Grid, Key, Margin, Panel, RichText, ScrollArea, TextEdit, Ui};

use super::names::name_controls_after;
use super::theme;

pub const CONTROL_WIDTH: f32 = 132.0;

pub fn side_panel(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    side_panel_under(ui, |_| (), contents);
}

/// `header` stays while `contents` scroll.
pub fn side_panel_under(ui: &mut Ui, header: impl FnOnce(&mut Ui), contents: impl FnOnce(&mut Ui)) {
    let frame = theme::bar_frame().inner_margin(Margin::symmetric(14, 4));
    Panel::right("controls").resizable(false).exact_size(248.0).frame(frame).show(ui, |ui| {
        header(ui);
        ScrollArea::vertical().auto_shrink(false).show(ui, contents);
    });
}

/// Three buttons fill the panel's width, and with the usual spacing they would widen it.
pub fn button_row(ui: &mut Ui, buttons: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        buttons(ui);
    });
}

pub fn hint(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).size(12.0).color(theme::DIM));
}

pub fn warning(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).size(12.0).color(theme::WARNING));
}

/// A field that shows `shown`, and gives a value once one has been typed and left.
pub fn typed<T>(ui: &mut Ui, name: &str, shown: &str, parse: impl Fn(&str) -> Result<T, String>) -> Option<T> {
    let id = ui.scope_id().with(name);
    let mut text = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(|| shown.into());
    let colour = if parse(&text).is_ok() { theme::TEXT } else { theme::WARNING };
    let mut field =
        TextEdit::singleline(&mut text).id(id).text_color(colour.get()).desired_width(CONTROL_WIDTH - 8.0).show(ui);
    if field.response.gained_focus() {
        field.state.cursor.set_char_range(Some(CCursorRange::select_all(&field.galley)));
        field.state.store(ui.ctx(), id);
    }
    let is_given = field.response.lost_focus() && text != shown && !ui.input(|input| input.key_pressed(Key::Escape));
    let value = is_given.then(|| parse(&text).ok()).flatten();
    if field.response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, text));
    }
    value
}

/// Any number of lines, of which only those in sight are made. Returns the one that was clicked.
pub fn list(ui: &mut Ui, count: usize, line: impl Fn(usize) -> String) -> Option<usize> {
    const LINE_HEIGHT: f32 = 18.0;
    let shown = ui.scope(|ui| {
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (0.0, LINE_HEIGHT);
        ui.spacing_mut().button_padding = egui::vec2(2.0, 0.0);
        let area = ScrollArea::vertical().id_salt("list").min_scrolled_height(160.0).auto_shrink([false, true]);
        let entry = |ui: &mut Ui, index: usize| {
            let text = RichText::new(line(index)).monospace().size(11.0);
            ui.add(Button::selectable(false, text).truncate()).clicked()
        };
        area.show_rows(ui, LINE_HEIGHT, count, |ui, lines| {
            lines.filter(|&index| entry(ui, index)).fold(None, |_, index| Some(index))
        })
        .inner
    });
    shown.inner
}

pub fn heading(ui: &mut Ui, text: &str) {
    ui.add_space(10.0);
    title(ui, text);
}

/// A heading with no space before it.
pub fn title(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text.to_uppercase()).size(11.0).extra_letter_spacing(1.2).color(theme::ACCENT));
}

/// A heading over rows of labelled controls.
pub fn section(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    heading(ui, title);
    rows(ui, title, contents);
}

/// Rows of labelled controls. No two sets of them on a page may have the same `name`.
pub fn rows(ui: &mut Ui, name: &str, contents: impl FnOnce(&mut Ui)) {
    Grid::new(name).num_columns(2).min_col_width(80.0).spacing([8.0, 6.0]).show(ui, contents);
}

/// The controls are named after `label`.
pub fn row<R>(ui: &mut Ui, label: &str, hint: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    named_row(ui, label, label, hint, control)
}

/// A row that shows no label, as it belongs to the one above. A control with text of its own needs no `name`.
pub fn unlabelled_row<R>(ui: &mut Ui, name: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    named_row(ui, "", name, "", control)
}

fn named_row<R>(ui: &mut Ui, label: &str, name: &str, hint: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    let label = ui.label(RichText::new(label).color(theme::DIM)).on_hover_text(hint);
    let result = ui.horizontal(control).inner;
    name_controls_after(ui, label.id, name, hint);
    ui.end_row();
    result
}

/// A row with a list to choose from. The present value need not be in the list.
pub fn choice<T: PartialEq + Clone>(
    ui: &mut Ui,
    label: &str,
    hint: &str,
    value: &mut T,
    options: impl IntoIterator<Item = T>,
    text: impl Fn(&T) -> String,
) {
    row(ui, label, hint, |ui| {
        ComboBox::from_id_salt(label).width(CONTROL_WIDTH).truncate().selected_text(text(value)).show_ui(ui, |ui| {
            for option in options {
                ui.selectable_value(value, option.clone(), text(&option));
            }
        })
    });
}

fn name_of(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

/// A choice among the values of a command-line option, under the same names.
pub fn named_choice<T: ValueEnum + PartialEq>(ui: &mut Ui, label: &str, hint: &str, value: &mut T) {
    choice(ui, label, hint, value, T::value_variants().iter().cloned(), name_of);
}

/// Like `named_choice`, with a button for each of a few values.
pub fn named_buttons<T: ValueEnum + PartialEq>(ui: &mut Ui, label: &str, hint: &str, value: &mut T) {
    row(ui, label, hint, |ui| {
        for option in T::value_variants() {
            ui.selectable_value(value, option.clone(), name_of(option));
        }
    });
}
