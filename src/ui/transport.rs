//! The bar under the plots: playing, listening and recording.

use egui::{Align, Button, Color32, ComboBox, Label, Layout, Panel, RichText, Ui, vec2};

use super::{bars, theme};
use crate::dsp::units::{significant, with_prefix};
use crate::settings::Controls;
use crate::source::{Kind, Recording};

const SPEEDS: [f64; 11] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 30.0, 100.0];

pub enum Action {
    TogglePause,
    Replay,
    ToggleRecording,
    Fit,
    CancelExports,
}

pub struct Transport<'a> {
    pub kind: Kind,
    /// What the first button says, if it can be pressed.
    pub play_label: Option<&'static str>,
    pub position: String,
    /// `None` where there is nothing to hear.
    pub is_listening: Option<&'a mut bool>,
    pub recording: &'a Recording,
    /// `None` where nobody looks for it.
    pub is_clipping: Option<bool>,
    /// How far the slowest has got, in percent.
    pub export: Option<u32>,
}

pub fn show(ui: &mut Ui, transport: Transport<'_>, controls: &mut Controls) -> Option<Action> {
    let mut action = None;
    let mut on = |is_clicked: bool, then: Action| action = is_clicked.then_some(then).or(action.take());
    let toggle = |ui: &mut Ui, text: &str, hint: &str, value: &mut bool| {
        *value ^= ui.add(Button::new(text).selected(*value)).on_hover_text(hint).clicked();
    };
    Panel::bottom("transport").frame(theme::bar_frame().inner_margin(egui::Margin::symmetric(12, 4))).show(ui, |ui| {
        ui.horizontal(|ui| {
            on(
                bars::button(ui, transport.play_label.unwrap_or("Pause"), "Space", transport.play_label.is_some()),
                Action::TogglePause,
            );
            if transport.kind == Kind::File {
                on(ui.button("Replay").on_hover_text("From the start (Home)").clicked(), Action::Replay);
                toggle(ui, "Loop", "Starts again at the end (L)", &mut controls.is_looping);
                let text = |speed: f64| format!("{}×", significant(speed, 3));
                let speeds = ComboBox::from_id_salt("speed").width(64.0).selected_text(text(controls.speed));
                let list = speeds
                    .show_ui(ui, |ui| SPEEDS.map(|speed| ui.selectable_value(&mut controls.speed, speed, text(speed))));
                list.response.on_hover_text("Playback speed");
            }
            if let Some(is_listening) = transport.is_listening {
                toggle(ui, "Listen", "Plays the channel's sound (S)", is_listening);
            }
            if !transport.kind.can_seek() {
                let (text, fill) = match transport.recording {
                    Recording { is_running: true, bytes, .. } => {
                        (format!("Stop  {}", with_prefix(*bytes as f64, "B", 3)), Color32::from_rgb(150, 36, 44))
                    }
                    _ => ("Record…".into(), theme::CONTROL),
                };
                let button = ui.add(Button::new(text).fill(fill).min_size(vec2(104.0, 22.0)));
                on(button.on_hover_text("To SigMF, bit for bit (Ctrl+R)").clicked(), Action::ToggleRecording);
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if let Some(is_clipping) = transport.is_clipping {
                    let (ink, fill) =
                        if is_clipping { (Color32::WHITE, theme::CLIP) } else { (theme::LINE, theme::PANEL) };
                    ui.label(RichText::new(" CLIP ").monospace().color(ink).background_color(fill))
                        .on_hover_text("Lights when samples reach full scale");
                }
                on(ui.button("Fit").on_hover_text("Zooms out to everything (0)").clicked(), Action::Fit);
                if let Some(percent) = transport.export {
                    on(ui.button(format!("Cancel export ({percent}%)")).clicked(), Action::CancelExports);
                }
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(RichText::new(transport.position).monospace().color(theme::DIM)).truncate());
                });
            });
        });
    });
    action
}
