//! What the window shows while it has no device.

use std::time::Duration;

use egui::{CentralPanel, Key, Label, RichText, Ui};

use crate::dsp::units::with_prefix;
use crate::source::Recording;
use crate::widgets::{bars, theme};

pub enum OutageAction {
    TryNow,
    StopRecording,
    Quit,
}

pub struct OutageFacts<'a> {
    pub reason: &'a str,
    pub recording: Option<Recording>,
    pub next_try: Duration,
}

pub fn show(ui: &mut Ui, facts: &OutageFacts<'_>) -> Option<OutageAction> {
    let mut action = bars::command(ui, Key::Q).then_some(OutageAction::Quit);
    let margin = ((ui.available_width() - 620.0) / 2.0).max(20.0);
    CentralPanel::no_frame().show(ui, |ui| {
        let place = ui.max_rect().shrink2(egui::vec2(margin, 0.0)).with_min_y(0.25 * ui.max_rect().height());
        ui.scope_builder(egui::UiBuilder::new().max_rect(place), |ui| {
            ui.spacing_mut().item_spacing.y = 12.0;
            ui.label(RichText::new("The device has failed").size(22.0).color(theme::WARNING));
            ui.add(Label::new(facts.reason).selectable(true));
            match &facts.recording {
                Some(Recording { fault: Some(fault), .. }) => _ = ui.colored_label(theme::WARNING, fault),
                Some(Recording { is_running: true, bytes, path, .. }) => {
                    let size = with_prefix(*bytes as f64, "B", 3);
                    ui.colored_label(theme::GOOD, format!("Recording goes on: {size} in {}", path.display()));
                }
                _ => {}
            }
            let wait = match facts.next_try.as_secs_f64().ceil() {
                0.0 => "Trying again…".into(),
                seconds => format!("Trying again in {seconds} s."),
            };
            ui.colored_label(theme::DIM, wait);
            ui.horizontal(|ui| {
                let is_recording = facts.recording.as_ref().is_some_and(|recording| recording.is_running);
                if bars::button(ui, "Try now", "Space", true) || bars::shortcut(ui, Key::Space) {
                    action = Some(OutageAction::TryNow);
                }
                if is_recording && bars::button(ui, "Stop recording", "What has been recorded is kept", true) {
                    action = Some(OutageAction::StopRecording);
                }
                if bars::button(ui, "Quit", "Ctrl+Q", true) {
                    action = Some(OutageAction::Quit);
                }
            });
        });
    });
    action
}
