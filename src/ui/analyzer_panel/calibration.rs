//! The rows in which levels are given their unit.

use egui::{DragValue, Label, RichText, Ui};

use crate::dsp::level::{Calibration, Datum};
use crate::source::Gain;
use crate::ui::theme;
use crate::ui::widgets::{CONTROL_WIDTH, choice, row};

/// Edits `calibration`, which holds only at `gain`.
pub fn rows(ui: &mut Ui, calibration: &mut Calibration, gain: Gain) {
    if gain == Gain::Automatic {
        row(ui, "Levels in", "dBm needs a fixed gain. Set one on the Source page", |ui| {
            ui.label(RichText::new("dBFS (automatic gain)").size(12.0).color(theme::DIM))
        });
        return;
    }
    choice(ui, "Levels in", "Remembered for this source", &mut calibration.datum, Datum::ALL, |datum| {
        datum.label().into()
    });
    if calibration.datum == Datum::FullScale {
        calibration.full_scale = 0.0;
        return;
    }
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
