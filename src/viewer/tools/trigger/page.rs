//! The Trigger page: what sets it off, what happens then, and the list of events.

use egui::{DragValue, RichText, TextEdit, Ui};

use crate::dsp::bursts::{Burst, Grouping};
use crate::dsp::level::{LevelRange, decibels};
use crate::dsp::mask::Mask;
use crate::dsp::units::{duration_text, parse_seconds, significant};
use crate::export::bursts::SaveStatus;
use crate::spectrum::Framing;
use crate::widgets::rows::{CONTROL_WIDTH, heading, hint, list, row, section, typed};
use crate::widgets::{Units, theme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerMode {
    Off,
    Level,
    Mask,
}

pub struct TriggerChoices {
    pub mode: TriggerMode,
    /// In dBFS.
    pub level: f64,
    pub mask: Mask,
    pub grouping: Grouping,
    pub pauses: bool,
    pub saves: bool,
    /// In seconds.
    pub before: f64,
    pub after: f64,
    pub folder: String,
}

pub struct TriggerFacts<'a> {
    /// Oldest first.
    pub events: &'a [Burst],
    /// The rate and the clock at which an event was taken, which may not be those of now.
    pub units_of: &'a dyn Fn(&Burst) -> Units,
    pub growing: usize,
    /// Since the list was last emptied.
    pub save_status: SaveStatus,
    pub framing: Framing,
    /// Events that the list had no room for.
    pub dropped: usize,
    pub units: Units,
}

pub enum TriggerAction {
    Show(usize),
    Clear,
}

pub fn show(ui: &mut Ui, choices: &mut TriggerChoices, facts: &TriggerFacts<'_>) -> Option<TriggerAction> {
    heading(ui, "Trigger on");
    ui.horizontal(|ui| {
        for mode in [TriggerMode::Off, TriggerMode::Level, TriggerMode::Mask] {
            ui.radio_value(&mut choices.mode, mode, format!("{mode:?}"));
        }
    });
    match choices.mode {
        TriggerMode::Off => {}
        TriggerMode::Level => {
            let level = DragValue::new(&mut choices.level)
                .range(-LevelRange::LIMIT..=LevelRange::LIMIT)
                .speed(0.25)
                .max_decimals(1);
            ui.add_sized([CONTROL_WIDTH, 22.0], level.suffix(" dBFS").update_while_editing(false))
                .accessible_name("Trigger level");
            hint(ui, "Or drag the line on the spectrum.");
        }
        TriggerMode::Mask => {
            hint(ui, "Draw it on the spectrum while this page is open. Beyond its ends nothing is tested.");
            if ui.button("Erase the mask").clicked() {
                choices.mask = Mask::default();
            }
        }
    }
    let samples = facts.framing.shortest_sure_burst();
    let length = facts.units.rate.map_or(format!("{samples} samples"), |rate| duration_text(samples as f64 / rate));
    hint(ui, &format!("Every spectrum is tested. A burst of {length} or more is sure to be caught at full level."));

    section(ui, "On a hit", |ui| {
        row(ui, "Pause", "Stops the view. A live source goes on being analysed", |ui| {
            ui.checkbox(&mut choices.pauses, "the view")
        });
        row(ui, "Save", "As SigMF, bit for bit, one recording for bursts that lie together", |ui| {
            ui.checkbox(&mut choices.saves, "the samples")
        });
        if choices.saves {
            for (label, seconds) in [("Before", &mut choices.before), ("After", &mut choices.after)] {
                let value = DragValue::new(seconds).range(0.0..=60.0).speed(0.01).max_decimals(3).suffix(" s");
                row(ui, label, "As far as a live source's past is kept", |ui| {
                    ui.add_sized([CONTROL_WIDTH, 22.0], value)
                });
            }
            row(ui, "Folder", "It is made if it is not there", |ui| {
                let mut text =
                    ui.data_mut(|data| data.get_temp(ui.scope_id())).unwrap_or_else(|| choices.folder.clone());
                let field = ui
                    .add(TextEdit::singleline(&mut text).desired_width(CONTROL_WIDTH - 8.0))
                    .on_hover_text(&choices.folder);
                // Half a name must not become a folder.
                if field.lost_focus() {
                    choices.folder.clone_from(&text);
                }
                ui.data_mut(|data| _ = data.insert_temp(ui.scope_id(), text));
            });
        }
    });
    if choices.saves {
        hint(ui, &format!("{} newly saved.", facts.save_status.saved));
    }
    if let Some(fault) = &facts.save_status.fault {
        ui.label(
            RichText::new(format!("{} not saved: {fault}", facts.save_status.missed)).size(12.0).color(theme::WARNING),
        );
    }

    section(ui, "One event", |ui| {
        let Grouping { gap, min_duration } = &mut choices.grouping;
        for (label, help, time) in [
            ("Gap", "Joins bursts at one frequency with no more silence than this between them", gap),
            ("Min duration", "Leaves out what is on for less than this, once it has been joined", min_duration),
        ] {
            let shown = match facts.units.rate {
                Some(_) if *time < 1.0 => format!("{} ms", significant(*time * 1e3, 6)),
                Some(_) => format!("{} s", significant(*time, 6)),
                None => format!("{time} samples"),
            };
            let parse = |text: &str| parse_seconds(text.trim().trim_end_matches("samples"));
            *time = row(ui, label, help, |ui| typed(ui, label, &shown, parse)).unwrap_or(*time);
        }
    });

    let going_on = if facts.growing > 0 { format!(", {} going on", facts.growing) } else { String::new() };
    heading(ui, &format!("Events ({}{going_on})", facts.events.len()));
    if facts.dropped > 0 {
        let text = format!("The list is full: {} earlier ones have left it.", facts.dropped);
        ui.label(RichText::new(text).size(12.0).color(theme::WARNING));
    }
    if !facts.events.is_empty() && ui.button("Clear").clicked() {
        return Some(TriggerAction::Clear);
    }
    let newest_first = |line: usize| facts.events.len() - 1 - line;
    let text = |line: usize| {
        let event = &facts.events[newest_first(line)];
        let frequency =
            facts.units.frequency(event.band.middle(), event.band.width().max(event.band.middle().abs() / 2e6));
        format!(
            "{} {frequency} {:.0}",
            (facts.units_of)(event).moment(event.samples.start),
            decibels(event.peak_power.into())
        )
    };
    list(ui, facts.events.len(), text).map(|line| TriggerAction::Show(newest_first(line)))
}
