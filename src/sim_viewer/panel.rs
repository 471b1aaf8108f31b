//! The controls of a simulation or an image.

use std::path::PathBuf;

use egui::{DragValue, RichText, Slider, SliderClamping, TextEdit, Ui};

use super::legend;
use crate::dsp::units::duration_text;
use crate::sims::user::KernelReport;
use crate::sims::{Description, Parameter, ParameterRange, Values};
use crate::widgets::dialog::is_entered;
use crate::widgets::rows::{choice, heading, row, section, side_panel};
use crate::widgets::theme;

/// What the panel changes, besides the values.
#[derive(Clone, Debug, PartialEq)]
pub struct SimChoices {
    pub tool: usize,
    pub shows_spectrum: bool,
    /// Whether the spectrum takes the large pane.
    pub spectrum_is_large: bool,
    /// What is typed in the field for a file to open.
    pub path: String,
}

pub struct SimFacts<'a> {
    pub description: &'a Description,
    pub kernels: &'a [KernelReport],
    /// The run started from `--init`, and can go back to it.
    pub has_init: bool,
}

/// Returns a file that the user wants opened.
pub fn show(ui: &mut Ui, facts: &SimFacts<'_>, values: &mut Values, choices: &mut SimChoices) -> Option<PathBuf> {
    let (description, mut opened) = (facts.description, None);
    side_panel(ui, |ui| {
        section(ui, if description.has_steps() { "Model" } else { "Filter" }, |ui| {
            presets(ui, facts, values);
            for (parameter, (_, value)) in description.parameters.iter().zip(&mut values.entries) {
                control(ui, parameter, value);
            }
        });
        heading(ui, "Mouse");
        if description.tools.len() > 1 {
            ui.horizontal(|ui| {
                for (index, (name, _)) in description.tools.iter().enumerate() {
                    ui.selectable_value(&mut choices.tool, index, *name);
                }
            });
        }
        ui.label(RichText::new(description.tools[choices.tool].1).size(12.5).color(theme::DIM));
        heading(ui, "View");
        ui.checkbox(&mut choices.shows_spectrum, "2-D spectrum");
        ui.add_enabled(
            choices.shows_spectrum,
            egui::Checkbox::new(&mut choices.spectrum_is_large, "in the large pane"),
        );
        kernels(ui, facts.kernels);
        opened = open_field(ui, &mut choices.path);
    });
    opened
}

fn presets(ui: &mut Ui, facts: &SimFacts<'_>, values: &mut Values) {
    let (presets, mut preset) = (&facts.description.presets, values.preset);
    if presets.is_empty() {
        return;
    }
    let options = facts.has_init.then_some(None).into_iter().chain((0..presets.len()).map(Some));
    choice(ui, "preset", "Starts afresh", &mut preset, options, |preset| {
        preset.map_or("--init", |index| presets[index].name).into()
    });
    if preset != values.preset {
        *values = facts.description.values_for(preset);
    }
}

fn control(ui: &mut Ui, parameter: &Parameter, value: &mut f64) {
    match parameter.range {
        ParameterRange::Choice(names) => {
            let mut index = *value as usize;
            choice(ui, &parameter.key, parameter.help, &mut index, 0..names.len(), |&index| names[index].into());
            *value = index as f64;
        }
        ParameterRange::Number { slider: [low, high], logarithmic, allowed: [least, most] } => {
            row(ui, &parameter.key, parameter.help, |ui| {
                ui.spacing_mut().slider_width = 68.0;
                ui.spacing_mut().item_spacing.x = 4.0;
                ui.spacing_mut().button_padding.x = 2.0;
                ui.add(
                    Slider::new(value, low.max(least)..=high.min(most))
                        .logarithmic(logarithmic)
                        .clamping(SliderClamping::Never)
                        .show_value(false),
                );
                let speed = if logarithmic { value.abs().max(low) / 100.0 } else { (high - low) / 300.0 };
                let number = DragValue::new(value)
                    .speed(speed)
                    .range(least..=most)
                    .max_decimals(30)
                    .custom_formatter(|value, _| legend::number(value, 3));
                ui.add_sized([60.0, 22.0], number.update_while_editing(false));
            })
        }
    }
}

fn kernels(ui: &mut Ui, reports: &[KernelReport]) {
    if !reports.is_empty() {
        heading(ui, "Kernels");
    }
    for report in reports {
        ui.horizontal(|ui| {
            ui.label(RichText::new(&report.name).monospace());
            ui.label(
                RichText::new(report.seconds.map_or("not run".into(), duration_text)).monospace().color(theme::ACCENT),
            );
        });
        let mut facts = format!(
            "work-groups up to {}\n{} B local, {} B private",
            report.resources.largest_group, report.resources.local_bytes, report.resources.private_bytes
        );
        if let Some(registers) = report.registers {
            facts += &format!("\n{registers} registers, {} B spilled", report.spill_bytes.unwrap_or(0));
        }
        ui.label(RichText::new(facts).size(12.0).color(theme::DIM));
    }
}

fn open_field(ui: &mut Ui, path: &mut String) -> Option<PathBuf> {
    heading(ui, "Open");
    let field = ui
        .add(TextEdit::singleline(path).hint_text("a picture or a .cl file"))
        .accessible_name("File to open")
        .on_hover_text("Type a path and press Enter, or drop a file on the window");
    (is_entered(ui, &field) && !path.trim().is_empty()).then(|| path.trim().into())
}
