//! The Source page's rows for a radio.

use std::ops::RangeInclusive;

use egui::{Checkbox, DragValue, Slider, Ui};

use crate::dsp::units::{parse_frequency, parse_rate, significant, with_prefix};
use crate::source::live::{Branch, FrontEnd, GainStage, Radio, StageGains, Tuning, parse_offset};
use crate::widgets::labels::center_text;
use crate::widgets::rows::{CONTROL_WIDTH, choice, hint, row, section, typed, unlabelled_row};
use crate::widgets::ticks::round_step;

/// People think of a radio's frequencies in MHz.
fn in_megahertz_if_bare(text: &str) -> String {
    match text.trim().parse::<f64>() {
        Ok(bare) if bare.abs() < 1e4 => format!("{bare}M"),
        _ => text.into(),
    }
}

/// Edits `tuning`, within what `radio` offers.
pub fn show(ui: &mut Ui, radio: &Radio, tuning: &mut Tuning) {
    section(ui, "Radio", |ui| {
        row(ui, "Centre", "Type it, as in 433.92M. A bare number under 10,000 is in MHz", |ui| {
            let in_hertz = |text: &str| parse_frequency(&in_megahertz_if_bare(text));
            tuning.center = typed(ui, "frequency", &center_text(tuning.center), in_hertz)
                .map_or(tuning.center, |center| center.max(0.0));
        });
        row(ui, "Step", "Half of the band, or a twentieth", |ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            for (text, share) in [("«", -0.5), ("‹", -0.05), ("›", 0.05), ("»", 0.5)] {
                let step = round_step(f64::abs(share) * tuning.rate * 0.9).copysign(share);
                if ui
                    .add_sized([30.0, 22.0], egui::Button::new(text))
                    .accessible_name(with_prefix(step, "Hz", 3))
                    .on_hover_text(with_prefix(step, "Hz", 3))
                    .clicked()
                {
                    tuning.center = (tuning.center + step).max(0.0);
                }
            }
        });
        choice(ui, "Rate", "The width of the band", &mut tuning.rate, radio.rates.iter().copied(), |&rate| {
            with_prefix(rate, "S/s", 7)
        });
        unlabelled_row(ui, "Exact rate", |ui| {
            tuning.rate = typed(ui, "rate", &significant(tuning.rate, 12), parse_rate).unwrap_or(tuning.rate)
        });

        row(ui, "Correction", "The crystal's error", |ui| {
            let ppm = DragValue::new(&mut tuning.settings.ppm)
                .range(-1000.0..=1000.0)
                .speed(0.1)
                .max_decimals(1)
                .suffix(" ppm");
            ui.add_sized([CONTROL_WIDTH, 22.0], ppm.update_while_editing(false));
        });
        row(ui, "Bias tee", "Puts power on the antenna's cable", |ui| {
            ui.add(Checkbox::without_text(&mut tuning.settings.bias_tee))
        });
        path_rows(ui, radio, tuning);
        front_end_rows(ui, &radio.front_end, tuning);
    });
    hint(ui, "Drag the plot sideways to tune, or double-click a signal.");
}

/// The way from the antenna to the tuner, or round it.
fn path_rows(ui: &mut Ui, radio: &Radio, tuning: &mut Tuning) {
    let help = "What a converter adds, as in 125M or -9.75G. Frequencies are then those at the antenna";
    row(ui, "Offset", help, |ui| {
        let in_hertz = |text: &str| parse_offset(&in_megahertz_if_bare(text));
        if let Some(offset) = typed(ui, "offset", &center_text(tuning.settings.offset), in_hertz) {
            *tuning = tuning.with_offset(offset);
        }
    });
    if radio.can_sample_directly {
        let mut branch = tuning.settings.direct_sampling;
        let help = "Direct sampling bypasses the tuner, for 0 to 28.8 MHz. Most dongles that can are wired to Q";
        choice(ui, "Sampling", help, &mut branch, [None, Some(Branch::I), Some(Branch::Q)], |branch| {
            branch.map_or("by the tuner".into(), |branch| format!("direct, {branch}"))
        });
        if branch != tuning.settings.direct_sampling {
            *tuning = tuning.with_direct_sampling(branch);
        }
    }
}

/// Only what the radio has a choice of is shown.
fn front_end_rows(ui: &mut Ui, front_end: &FrontEnd, tuning: &mut Tuning) {
    if front_end.channels > 1 {
        let (before, channels) = (tuning.channel, 0..front_end.channels.min(256));
        choice(ui, "Channel", "Which of the radio's receivers", &mut tuning.channel, channels, |channel| {
            (channel + 1).to_string()
        });
        // The new channel may have other antennas.
        tuning.settings.antenna.take_if(|_| tuning.channel != before);
    }
    if front_end.antennas.len() > 1 {
        let usual = front_end.usual_antenna;
        let antennas = front_end.antennas.iter().map(|&name| (name != usual).then_some(name));
        choice(ui, "Antenna", "The port to listen on", &mut tuning.settings.antenna, antennas, |name| {
            name.unwrap_or(usual).into()
        });
    }
    if !front_end.bandwidths.is_empty() {
        let bandwidths = [None].into_iter().chain(front_end.bandwidths.iter().copied().map(Some));
        choice(
            ui,
            "Bandwidth",
            "The width of the analogue filter",
            &mut tuning.settings.bandwidth,
            bandwidths,
            |hertz| hertz.map_or("to suit the rate".into(), |hertz| with_prefix(hertz, "Hz", 4)),
        );
    }
    for stage in front_end.stages.iter().filter(|_| front_end.stages.len() > 1) {
        let gains = tuning.settings.stages;
        let gain_of = |stage: &GainStage| gains.get(stage.name).unwrap_or(stage.gain);
        let (mut gain, is_fixed) = (gain_of(stage), tuning.settings.gain.is_some());
        let help = "One amplifier's part of the gain. It can be set once the gain is not automatic";
        if row(ui, stage.name, help, |ui| gain_slider(ui, &mut gain, stage.range.clone(), is_fixed)) {
            let new_gain = |other: &GainStage| if other.name == stage.name { gain } else { gain_of(other) };
            tuning.settings.stages = StageGains::of(front_end.stages.iter().map(|other| (other.name, new_gain(other))));
        }
    }
}

/// Says whether it was moved.
fn gain_slider(ui: &mut Ui, gain: &mut f64, range: RangeInclusive<f64>, is_enabled: bool) -> bool {
    ui.spacing_mut().slider_width = CONTROL_WIDTH - 74.0;
    let slider = Slider::new(gain, range).clamping(egui::SliderClamping::Edits);
    ui.add_enabled(is_enabled, slider.fixed_decimals(1).suffix(" dB").update_while_editing(false)).changed()
}
