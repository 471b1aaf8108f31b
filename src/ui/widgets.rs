//! The few shapes from which the side panels are made.

use clap::ValueEnum;
use egui::{ComboBox, Grid, Margin, Panel, RichText, ScrollArea, Ui};

use super::theme;

pub const CONTROL_WIDTH: f32 = 132.0;

pub fn side_panel(ui: &mut Ui, contents: impl FnOnce(&mut Ui)) {
    let frame = theme::bar_frame().inner_margin(Margin::symmetric(14, 4));
    Panel::right("controls")
        .resizable(false)
        .exact_size(248.0)
        .frame(frame)
        .show(ui, |ui| ScrollArea::vertical().show(ui, contents));
}

pub fn heading(ui: &mut Ui, title: &str) {
    ui.add_space(10.0);
    ui.label(RichText::new(title.to_uppercase()).size(11.0).extra_letter_spacing(1.2).color(theme::ACCENT));
}

/// A heading over rows of labelled controls.
pub fn section(ui: &mut Ui, title: &str, rows: impl FnOnce(&mut Ui)) {
    heading(ui, title);
    Grid::new(title).num_columns(2).min_col_width(80.0).spacing([8.0, 6.0]).show(ui, rows);
}

pub fn row<R>(ui: &mut Ui, label: &str, hint: &str, control: impl FnOnce(&mut Ui) -> R) -> R {
    ui.label(RichText::new(label).color(theme::DIM)).on_hover_text(hint);
    let result = ui.horizontal(control).inner;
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

/// A choice among the values of a command-line option, under the same names.
pub fn named_choice<T: ValueEnum + PartialEq>(ui: &mut Ui, label: &str, hint: &str, value: &mut T) {
    let name = |value: &T| value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
    choice(ui, label, hint, value, T::value_variants().iter().cloned(), name);
}
