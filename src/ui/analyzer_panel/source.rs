//! The Source page: the radio, the channel, and a file's annotations.

use std::ops::RangeInclusive;

use egui::{Checkbox, DragValue, Slider, Ui};

use crate::dsp::units::{parse_frequency, parse_rate, significant, with_prefix};
use crate::formats::raw::format_name;
use crate::settings::Controls;
use crate::source::live::{Branch, FrontEnd, Radio, Stage, StageGains, Tuning, parse_offset};
use crate::source::{Annotations, Info, Provenance};
use crate::ui::labels::center_text;
use crate::ui::plot::one_line;
use crate::ui::ticks::round_step;
use crate::ui::widgets::{CONTROL_WIDTH, choice, heading, hint, list, row, section, typed};
use crate::ui::{Units, bars};

/// People think of a radio's frequencies in MHz.
fn in_megahertz_if_bare(text: &str) -> String {
    match text.trim().parse::<f64>() {
        Ok(bare) if bare.abs() < 1e4 => format!("{bare}M"),
        _ => text.into(),
    }
}

/// Edits `tuning`.
pub fn radio(ui: &mut Ui, radio: &Radio, tuning: &mut Tuning) {
    section(ui, "Radio", |ui| {
        row(ui, "Frequency", "Type it, as in 433.92M. A bare number under 10,000 is in MHz", |ui| {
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
        row(ui, "", "", |ui| {
            tuning.rate = typed(ui, "rate", &significant(tuning.rate, 12), parse_rate).unwrap_or(tuning.rate)
        });

        let (mut is_automatic, has_tuner) = (tuning.gain.is_none(), tuning.direct_sampling.is_none());
        row(ui, "Gain", "Levels can be compared only at a fixed gain", |ui| {
            ui.add_enabled(has_tuner, Checkbox::new(&mut is_automatic, "automatic"))
        });
        let mut gain = tuning.gain.unwrap_or(f64::midpoint(*radio.gains.start(), *radio.gains.end()).round());
        row(ui, "", "", |ui| gain_slider(ui, &mut gain, radio.gains.clone(), !is_automatic && has_tuner));
        let gain = (!is_automatic).then_some(gain);
        if gain != tuning.gain {
            // The radio shares it out among its amplifiers.
            (tuning.gain, tuning.stages) = (gain, StageGains::default());
        }
        row(ui, "Correction", "The crystal's error", |ui| {
            let ppm = DragValue::new(&mut tuning.ppm).range(-1000.0..=1000.0).speed(0.1).max_decimals(1).suffix(" ppm");
            ui.add_sized([CONTROL_WIDTH, 22.0], ppm.update_while_editing(false));
        });
        row(ui, "Bias tee", "Puts power on the antenna's cable", |ui| {
            ui.add(Checkbox::without_text(&mut tuning.bias_tee))
        });
        path_rows(ui, radio, tuning);
        front_end_rows(ui, &radio.front_end, tuning);
    });
    hint(ui, "Drag the plot sideways to tune, or double-click a signal.");
}

/// The way from the antenna to the tuner, or round it.
fn path_rows(ui: &mut Ui, radio: &Radio, tuning: &mut Tuning) {
    let help = "What a converter adds, as in 125M or -9.75G. Frequency is then the one at the antenna";
    row(ui, "Offset", help, |ui| {
        let in_hertz = |text: &str| parse_offset(&in_megahertz_if_bare(text));
        if let Some(offset) = typed(ui, "offset", &center_text(tuning.offset), in_hertz) {
            *tuning = tuning.with_offset(offset);
        }
    });
    if radio.can_sample_directly {
        let mut branch = tuning.direct_sampling;
        let help = "Direct sampling bypasses the tuner, for 0 to 28.8 MHz. Most dongles that can are wired to Q";
        choice(ui, "Sampling", help, &mut branch, [None, Some(Branch::I), Some(Branch::Q)], |branch| {
            branch.map_or("by the tuner".into(), |branch| format!("direct, {}", branch.name().to_uppercase()))
        });
        if branch != tuning.direct_sampling {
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
        tuning.antenna.take_if(|_| tuning.channel != before);
    }
    if front_end.antennas.len() > 1 {
        let usual = front_end.usual_antenna;
        let antennas = front_end.antennas.iter().map(|&name| (name != usual).then_some(name));
        choice(ui, "Antenna", "The port to listen on", &mut tuning.antenna, antennas, |name| {
            name.unwrap_or(usual).into()
        });
    }
    if !front_end.bandwidths.is_empty() {
        let bandwidths = [None].into_iter().chain(front_end.bandwidths.iter().copied().map(Some));
        choice(ui, "Bandwidth", "The width of the analogue filter", &mut tuning.bandwidth, bandwidths, |hertz| {
            hertz.map_or("to suit the rate".into(), |hertz| with_prefix(hertz, "Hz", 4))
        });
    }
    for stage in front_end.stages.iter().filter(|_| front_end.stages.len() > 1) {
        let gains = tuning.stages;
        let gain_of = |stage: &Stage| gains.get(stage.name).unwrap_or(stage.gain);
        let (mut gain, is_fixed) = (gain_of(stage), tuning.gain.is_some());
        let help = "One amplifier's part of the gain. It can be set once the gain is not automatic";
        if row(ui, stage.name, help, |ui| gain_slider(ui, &mut gain, stage.range.clone(), is_fixed)) {
            let new_gain = |other: &Stage| if other.name == stage.name { gain } else { gain_of(other) };
            tuning.stages = StageGains::of(front_end.stages.iter().map(|other| (other.name, new_gain(other))));
        }
    }
}

/// Says whether it was moved.
fn gain_slider(ui: &mut Ui, gain: &mut f64, range: RangeInclusive<f64>, is_enabled: bool) -> bool {
    ui.spacing_mut().slider_width = CONTROL_WIDTH - 74.0;
    let slider = Slider::new(gain, range).clamping(egui::SliderClamping::Edits);
    ui.add_enabled(is_enabled, slider.fixed_decimals(1).suffix(" dB").update_while_editing(false)).changed()
}

/// Says whether the user wants to restate the type, the rate or the centre.
pub fn samples(ui: &mut Ui, controls: &mut Controls, info: &Info, can_describe: bool) -> bool {
    section(ui, "Samples", |ui| {
        row(ui, "Type", "As SigMF names it", |ui| ui.label(format_name(&info.format)));
        if can_describe {
            let Provenance { codec, bits, format, rate, center, .. } = info.provenance;
            let depth = bits.map_or(String::new(), |bits| format!(", {bits} bits"));
            row(ui, "Stored as", "The codec and its depth", |ui| ui.label(format!("{codec}{depth}")));
            for (fact, origin) in [("Type from", format), ("Rate from", rate), ("Centre from", center)] {
                if let Some(origin) = origin {
                    row(ui, fact, "Where that value was found", |ui| ui.label(origin));
                }
            }
        }
        if info.format.channels > 1 {
            let channels = 0..info.format.channels.min(256);
            choice(ui, "Channel", "The one that is analysed", &mut controls.channel, channels, |channel| {
                (channel + 1).to_string()
            });
            row(ui, "Overlay", "Adds the average of up to seven other channels", |ui| {
                ui.checkbox(&mut controls.all_channels, "the others")
            });
        }
        if info.format.complex {
            row(ui, "Swap I and Q", "Mirrors the spectrum", |ui| ui.add(Checkbox::without_text(&mut controls.swap_iq)));
        }
    });
    can_describe && bars::button(ui, "Type, rate and centre…", "Opens the source again as you describe it", true)
}

/// Returns the one that was clicked.
pub fn annotations(ui: &mut Ui, annotations: &Annotations, units_at: impl Fn(u64) -> Units) -> Option<usize> {
    heading(ui, &format!("Annotations ({})", annotations.count()));
    if annotations.count() == 0 {
        hint(ui, "Shift-drag on the waterfall to add one.");
    }
    list(ui, annotations.count(), |index| {
        let annotation = annotations
            .get(index)
            .map(|found| (units_at(found.samples.start).moment(found.samples.start), one_line(&found.label, 18)));
        annotation.map_or(String::new(), |(time, label)| format!("{time} {label}"))
    })
}
