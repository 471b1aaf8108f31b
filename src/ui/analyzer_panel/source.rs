//! The Source page: the radio, the channel, and a file's annotations.

use egui::{Checkbox, DragValue, Slider, Ui};

use crate::dsp::ticks::round_step;
use crate::dsp::units::{parse_frequency, parse_rate, significant, with_prefix};
use crate::engine::Controls;
use crate::formats::raw::format_name;
use crate::source::live::{Branch, Radio, Tuning, parse_offset};
use crate::source::{Annotations, Info, Provenance};
use crate::ui::labels::center_text;
use crate::ui::plot::one_line;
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
        row(ui, "", "", |ui| {
            ui.spacing_mut().slider_width = CONTROL_WIDTH - 74.0;
            let slider = Slider::new(&mut gain, radio.gains.clone()).clamping(egui::SliderClamping::Edits);
            ui.add_enabled(
                !is_automatic && has_tuner,
                slider.fixed_decimals(1).suffix(" dB").update_while_editing(false),
            );
        });
        tuning.gain = (!is_automatic).then_some(gain);
        row(ui, "Correction", "The crystal's error", |ui| {
            let ppm = DragValue::new(&mut tuning.ppm).range(-1000.0..=1000.0).speed(0.1).max_decimals(1).suffix(" ppm");
            ui.add_sized([CONTROL_WIDTH, 22.0], ppm.update_while_editing(false));
        });
        row(ui, "Bias tee", "Puts power on the antenna's cable", |ui| {
            ui.add(Checkbox::without_text(&mut tuning.bias_tee))
        });
        path_rows(ui, radio, tuning);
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

/// Says whether the user wants to restate the type, the rate or the centre.
pub fn samples(ui: &mut Ui, controls: &mut Controls, info: &Info, can_describe: bool) -> bool {
    section(ui, "Samples", |ui| {
        row(ui, "Type", "As SigMF names it", |ui| ui.label(format_name(&info.format)));
        if can_describe {
            let Provenance { codec, bits, format, rate, center } = info.provenance;
            let depth = bits.map_or(String::new(), |bits| format!(", {bits} bits"));
            row(ui, "Stored as", "The codec and its depth", |ui| ui.label(format!("{codec}{depth}")));
            let origins = [("Type", format), ("rate", rate), ("centre", center)];
            let known = origins.iter().filter_map(|(fact, origin)| Some(format!("{fact} from the {}", (*origin)?)));
            hint(ui, &format!("{}.", known.collect::<Vec<_>>().join(", ")));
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
pub fn annotations(ui: &mut Ui, annotations: &Annotations, units: &Units) -> Option<usize> {
    heading(ui, &format!("Annotations ({})", annotations.count()));
    if annotations.count() == 0 {
        hint(ui, "Shift-drag on the waterfall to add one.");
    }
    list(ui, annotations.count(), |index| {
        let annotation =
            annotations.get(index).map(|found| (units.moment(found.samples.start), one_line(&found.label, 18)));
        annotation.map_or(String::new(), |(time, label)| format!("{time} {label}"))
    })
}
