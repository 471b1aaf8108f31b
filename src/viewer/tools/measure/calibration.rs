//! The rows in which levels are given their unit.

use egui::{DragValue, Label, RichText, Ui};

use crate::dsp::level::{Calibration, Datum};
use crate::source::Gain;
use crate::widgets::rows::{CONTROL_WIDTH, choice, row, typed};
use crate::widgets::theme;

/// Edits `calibration`, which holds only at `gain`.
pub fn rows(ui: &mut Ui, calibration: &mut Calibration, gain: Gain) {
    if gain == Gain::Automatic {
        row(ui, "Levels in", "A calibration needs a fixed gain. Set one on the Source page", |ui| {
            ui.label(RichText::new("dBFS (automatic gain)").size(12.0).color(theme::DIM))
        });
        return;
    }
    let mut datum = calibration.datum;
    choice(ui, "Levels in", "Remembered for this source", &mut datum, Datum::all(), |datum| datum.symbol().into());
    if datum != calibration.datum {
        *calibration = Calibration::plain(datum);
    }
    match datum {
        Datum::FullScale => return,
        Datum::Linear(_) => linear_row(ui, calibration),
        Datum::Milliwatt | Datum::SoundPressure => decibel_row(ui, calibration),
    }
    let (label, words) = match gain {
        Gain::Fixed(gain) => ("At a gain of", format!("{gain} dB")),
        Gain::Described(words) => ("Made at", words.into()),
        Gain::Unknown | Gain::Automatic => return,
    };
    row(ui, label, "Each gain has its own calibration. One that has none reads dBFS", |ui| {
        ui.set_max_width(CONTROL_WIDTH);
        ui.add(Label::new(words).wrap())
    });
}

fn decibel_row(ui: &mut Ui, calibration: &mut Calibration) {
    row(ui, "Full scale", "What 0 dBFS is. Feed in a known level, and adjust this until it reads right", |ui| {
        let value = DragValue::new(&mut calibration.full_scale)
            .range(-Calibration::LIMIT..=Calibration::LIMIT)
            .speed(0.1)
            .max_decimals(2);
        ui.add_sized(
            [CONTROL_WIDTH, 22.0],
            value.suffix(format!(" {}", calibration.datum.label())).update_while_editing(false),
        );
    });
}

fn linear_row(ui: &mut Ui, calibration: &mut Calibration) {
    let datum = calibration.datum;
    let help = "What a sample of 1.0 stands for, in the unit above, as in 0.5 or 500mV. Levels are then RMS";
    row(ui, "Full scale", help, |ui| {
        let parse = |text: &str| {
            let is_bare = text.trim().parse::<f64>().is_ok();
            let typed: Calibration = format!("{text}{}", if is_bare { datum.symbol() } else { "" }).parse()?;
            if typed.datum == datum { Ok(typed.full_scale) } else { Err(format!("expected {}", datum.symbol())) }
        };
        if let Some(full_scale) = typed(ui, "full scale", &calibration.to_string(), parse) {
            calibration.full_scale = full_scale;
        }
    });
}
