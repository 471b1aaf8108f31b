//! The Receivers page: the list, and the meter and the controls of the one that is chosen.

use egui::{
    Align2, Button, DragValue, FontId, Label, Rect, RichText, Role, Sense, Slider, Stroke, Ui, WidgetInfo, vec2,
};

use super::overlay::colour;
use super::{ReceiverAction, set_mode};
use crate::dsp::axis::Band;
use crate::dsp::demod::{Mode, ReceiverSettings, ReceiverStatus, Squelch};
use crate::dsp::units::{parse_frequency, with_prefix};
use crate::playback::{Listening, ReceiverStrip};
use crate::widgets::labels::center_text;
use crate::widgets::plot::one_line;
use crate::widgets::rows::{CONTROL_WIDTH, choice, heading, hint, list, row, section, typed, unlabelled_row};
use crate::widgets::theme;

/// In dBFS: what the meter spans.
const METER: std::ops::Range<f64> = -120.0..0.0;
/// In decibels: how far over the present level a new squelch level starts.
const SQUELCH_HEADROOM: f64 = 6.0;

pub fn warning(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).size(12.0).color(theme::WARNING));
}

/// Every receiver, and the buttons that add and remove them.
pub fn show_list(ui: &mut Ui, listening: &Listening, chosen: Option<u64>) -> Option<ReceiverAction> {
    let mut action = None;
    ui.add_space(6.0);
    for strip in &listening.strips {
        let text = match strip.step {
            None => format!("{}  {}", center_text(strip.settings.frequency), strip.settings.mode.label()),
            Some(_) => format!(
                "{} × {} from {}",
                strip.count,
                strip.settings.mode.label(),
                center_text(strip.settings.frequency)
            ),
        };
        let entry = ui.horizontal(|ui| {
            let (lamp, _) = ui.allocate_exact_size(vec2(10.0, 22.0), Sense::hover());
            let colour = colour(strip, listening.statuses(strip));
            ui.painter().circle_filled(lamp.center(), 4.0, if colour == theme::GOOD { colour } else { theme::LINE });
            if strip.recording.is_some() {
                ui.painter().circle_stroke(lamp.center(), 5.5, Stroke::new(1.5, theme::CLIP));
            }
            let text = RichText::new(text).color(if strip.is_muted { theme::DIM } else { theme::TEXT });
            ui.add(Button::selectable(chosen == Some(strip.id), text).truncate())
        });
        action = action.or(entry.inner.clicked().then_some(ReceiverAction::Choose(strip.id)));
    }
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        for (text, help, is_enabled, meaning) in [
            ("Add", "Another receiver (A)", true, ReceiverAction::Add),
            ("Add a range", "Every channel of the selection, or else of the view", true, ReceiverAction::AddRange),
            ("Remove", "The chosen receiver (X)", chosen.is_some(), ReceiverAction::Remove),
        ] {
            if ui.add_enabled(is_enabled, Button::new(text)).on_hover_text(help).clicked() {
                action = Some(meaning);
            }
        }
    });
    action
}

/// What one frequency's receiver hears.
pub fn show_status(ui: &mut Ui, settings: &ReceiverSettings, status: &ReceiverStatus) {
    ui.add_space(6.0);
    meter(ui, settings.squelch, status);
    ui.horizontal(|ui| {
        let badge = |ui: &mut Ui, text: &str| ui.label(RichText::new(text).size(12.0).color(theme::ACCENT));
        // The line is always there, so that the controls below it stay still.
        ui.set_min_height(22.0);
        if let Some(station) = &status.station {
            ui.label(RichText::new(one_line(station.trim(), 16)).size(17.0).color(theme::GOOD));
        }
        if status.is_stereo {
            badge(ui, "Stereo");
        }
        if let Some(tone) = status.ctcss {
            badge(ui, &format!("CTCSS {tone:.1} Hz"));
        }
    });
    if settings.mode == Mode::Wfm {
        ui.scope(|ui| {
            ui.set_min_height(30.0);
            status
                .text
                .as_ref()
                .inspect(|text| _ = ui.add(Label::new(RichText::new(one_line(text.trim(), 64)).size(12.0))));
        });
    }
}

fn meter(ui: &mut Ui, squelch: Squelch, status: &ReceiverStatus) {
    let (area, response) = ui.allocate_exact_size(vec2(ui.available_width(), 20.0), Sense::hover());
    let x_of = |level: f64| {
        area.left() + area.width() * ((level - METER.start) / (METER.end - METER.start)).clamp(0.0, 1.0) as f32
    };
    let (painter, fill) = (ui.painter(), if status.is_open { theme::GOOD } else { theme::DIM });
    painter.rect_filled(area, 3.0, theme::BACKGROUND);
    if let Some(level) = status.level {
        painter.rect_filled(area.with_max_x(x_of(level)), 3.0, fill.gamma_multiply(0.45));
    }
    if let Squelch::Level(level) = squelch {
        painter.rect_filled(
            Rect::from_x_y_ranges(x_of(level) - 1.0..=x_of(level) + 1.0, area.y_range()),
            0.0,
            theme::WARNING,
        );
    }
    let level = status.level.map_or("no signal".into(), |level| format!("{level:.0} dBFS"));
    let state = if status.is_open { "open" } else { "shut" };
    painter.text(
        area.right_center() - vec2(6.0, 0.0),
        Align2::RIGHT_CENTER,
        &level,
        FontId::monospace(12.0),
        theme::TEXT.get(),
    );
    if status.level.is_some() && !status.is_open {
        painter.text(
            area.left_center() + vec2(6.0, 0.0),
            Align2::LEFT_CENTER,
            "Squelched",
            FontId::proportional(12.0),
            theme::TEXT.get(),
        );
    }
    response
        .on_hover_text("The power in the passband")
        .widget_info(|| WidgetInfo::labeled(Role::Label, true, format!("Meter: {level}, squelch {state}")));
}

/// `level` is what the meter shows, and `files` are those that have been recorded.
pub fn show_controls(
    ui: &mut Ui,
    strip: &mut ReceiverStrip,
    level: Option<f64>,
    files: usize,
) -> Option<ReceiverAction> {
    let mut action = None;
    section(ui, "Receiver", |ui| {
        action = tuning_rows(ui, strip);
        let (settings, mut mode) = (&mut strip.settings, None);
        let chosen = mode.insert(settings.mode);
        choice(ui, "Mode", "W goes to the next", chosen, Mode::ALL, |mode| mode.label().into());
        set_mode(settings, *chosen);
        let (least, most) = settings.mode.widths().into_inner();
        let help = format!(
            "From {} to {}. Or drag the passband's edges",
            with_prefix(least, "Hz", 3),
            with_prefix(most, "Hz", 3)
        );
        if let Some(width) = hertz_row(ui, "Width", &help, with_prefix(settings.passband.width(), "Hz", 4)) {
            settings.passband = settings.mode.passband(width.clamp(least, most));
        }
        squelch_rows(ui, &mut settings.squelch, level);
        if settings.mode.is_fm() {
            let text = |time: &Option<f64>| time.map_or("off".into(), |time| format!("{:.0} µs", time * 1e6));
            let help = "Broadcasts use 50 µs, or 75 in the Americas. Voice radios use 750, and decoders want none";
            choice(
                ui,
                "De-emphasis",
                help,
                &mut settings.deemphasis,
                [None, Some(50e-6), Some(75e-6), Some(750e-6)],
                text,
            );
        } else {
            row(ui, "AGC", "Keeps weak and strong signals equally loud", |ui| ui.checkbox(&mut settings.agc, "on"));
        }
        row(ui, "Volume", "It does not change what is recorded", |ui| {
            ui.spacing_mut().slider_width = CONTROL_WIDTH;
            ui.add(Slider::new(&mut strip.volume, 0.0..=1.0).show_value(false))
        });
    });
    ui.add_space(2.0);
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        strip.is_muted ^= ui.add(Button::new("Mute").selected(strip.is_muted)).on_hover_text("U").clicked();
        let (button, name) = match strip.recording {
            Some(_) => (Button::new("Stop recording").fill(theme::RECORDING), "Stop recording the sound"),
            None => (Button::new("Record the sound…"), "Record the sound"),
        };
        if ui.add(button).accessible_name(name).on_hover_text("A WAV for each transmission (Ctrl+U)").clicked() {
            action = Some(ReceiverAction::ToggleRecording);
        }
    });
    if let Some(folder) = &strip.recording {
        hint(ui, &format!("Recording to {}. Finished files: {files}", folder.display()));
    }
    action
}

fn hertz_row(ui: &mut Ui, label: &str, help: &str, shown: String) -> Option<f64> {
    row(ui, label, help, |ui| typed(ui, label, &shown, parse_frequency))
}

fn tuning_rows(ui: &mut Ui, strip: &ReceiverStrip) -> Option<ReceiverAction> {
    let (first, last) = (strip.settings.frequency, strip.last_channel().frequency);
    let Some(step) = strip.step else {
        let help = "Or click a signal, drag the passband, or press [ and ]";
        return hertz_row(ui, "Tuned to", help, center_text(first)).map(ReceiverAction::Tune);
    };
    let typed = [
        hertz_row(ui, "From", "The first channel", center_text(first)),
        hertz_row(ui, "To", "No channel lies above this", center_text(last)),
        hertz_row(ui, "Step", "From one channel to the next", with_prefix(step, "Hz", 5)),
    ];
    // A first channel beyond the last moves the whole range.
    let last = typed[0].filter(|&new| new > last).map_or(last, |new| new + last - first);
    let [first, last, step] = [typed[0].unwrap_or(first), typed[1].unwrap_or(last), typed[2].unwrap_or(step)];
    typed.iter().any(Option::is_some).then_some(ReceiverAction::SetRange { first, last, step })
}

fn squelch_rows(ui: &mut Ui, squelch: &mut Squelch, level: Option<f64>) {
    let at_level = match *squelch {
        Squelch::Level(_) => *squelch,
        _ => Squelch::Level(
            level.map_or(-60.0, |level| (level + SQUELCH_HEADROOM).round().clamp(METER.start, METER.end)),
        ),
    };
    let text = |squelch: &Squelch| {
        if matches!(squelch, Squelch::Level(_)) { "at a level".into() } else { squelch.to_string() }
    };
    let help = "Keeps it silent until a signal stands out of the noise, or passes a level";
    choice(ui, "Squelch", help, squelch, [Squelch::Auto, at_level, Squelch::Open], text);
    if let Squelch::Level(level) = squelch {
        let value = DragValue::new(level).range(-300.0..=0.0).speed(0.25).max_decimals(1).suffix(" dBFS");
        unlabelled_row(ui, "Squelch level", |ui| {
            ui.add_sized([CONTROL_WIDTH, 22.0], value.update_while_editing(false))
        });
    }
}

/// The channels of a range whose squelch is open. A click gives one a receiver of its own. The source covers `span`.
pub fn show_speaking(
    ui: &mut Ui,
    strip: &ReceiverStrip,
    statuses: &[ReceiverStatus],
    span: Band,
) -> Option<ReceiverAction> {
    let open: Vec<_> = (0..statuses.len()).filter(|&index| statuses[index].is_open).collect();
    heading(ui, &format!("Speaking ({} of {})", open.len(), strip.count));
    let outside = strip.channels().filter(|channel| !span.contains(channel.band().middle())).count();
    if outside > 0 {
        hint(ui, &format!("Outside the source's band: {outside}"));
    }
    let line = |line: usize| {
        let ReceiverStatus { level, ctcss, station, .. } = &statuses[open[line]];
        let more = ctcss.map(|tone| format!("{tone:.1} Hz")).or(station.as_ref().map(|name| one_line(name, 8)));
        let frequency = center_text(strip.channel(open[line]).frequency);
        format!("{frequency:<12} {:>4.0} dBFS {}", level.unwrap_or(METER.start), more.unwrap_or_default())
    };
    list(ui, open.len(), line).map(|line| ReceiverAction::Single(strip.channel(open[line])))
}
