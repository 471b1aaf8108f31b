//! A sound file's playhead: its button, its line, and the view that follows it.

use std::time::Duration;

use anyhow::anyhow;
use egui::{Key, Rect, Stroke, Ui, pos2, vec2};

use crate::playback::SoundTransport;
use crate::viewer::motion::{show_time, wanted_samples};
use crate::viewer::session::Session;
use crate::widgets::names::name_area;
use crate::widgets::plot::Plot;
use crate::widgets::{bars, theme};

pub fn play_button(ui: &mut Ui, sound: &mut SoundTransport) {
    let hint = "Plays the selection aloud, or else from the playhead (Space)";
    let is_clicked = bars::button(ui, if sound.is_playing() { "Pause" } else { "Play" }, hint, true);
    if is_clicked | bars::shortcut(ui, Key::Space) | bars::shortcut(ui, Key::S) {
        if sound.is_playing() { sound.pause() } else { sound.play() }
    }
}

/// The line goes on through any strips above the waterfall.
pub fn draw(ui: &Ui, plot: &Plot<'_>, sample: f64) {
    let (layout, y) = (plot.layout, plot.y_of(sample));
    if !layout.waterfall.y_range().expand(1.0).contains(y) {
        return;
    }
    let pane = layout.strips.map_or(layout.waterfall, |strips| layout.waterfall.union(layout.turn(strips)));
    let (painter, tip) = (plot.painter(ui.painter()), pos2(pane.right() - 7.0, y));
    // The dark edge sets it off from the brightest colours.
    painter.hline(pane.x_range(), y, Stroke::new(3.5, theme::BACKGROUND.on_waterfall().gamma_multiply(0.6)));
    painter.hline(pane.x_range(), y, Stroke::new(1.5, theme::GOOD.on_waterfall()));
    painter.triangle([tip, tip + vec2(7.0, -5.0), tip + vec2(7.0, 5.0)], theme::GOOD.on_waterfall(), Stroke::NONE);
    name_area(ui, layout.turn(Rect::from_x_y_ranges(pane.x_range(), y - 1.0..=y + 1.0)), "Playhead");
}

#[derive(Default)]
pub struct Follower {
    /// Where the playhead was in the last frame, while it plays.
    last_place: Option<f64>,
    has_told_of_silence: bool,
}

impl Follower {
    /// Confines the sound to the selection. Turns the page when the playhead leaves the view, unless the user has gone
    /// to look elsewhere.
    pub fn act(&mut self, session: &mut Session) {
        if let Some(sound) = &mut session.playback.sound {
            let clip = session.selection.as_ref().and_then(|selection| selection.clip.as_ref());
            sound.confine_to(clip.map(|clip| clip.samples.clone()));
        }
        let (view, start) = (wanted_samples(session), session.playback.extent().start as f64);
        // A longer span, chosen on the View page, must not reach before the start.
        if view.start < start - 1.0 {
            show_time(session, start..start + (view.end - view.start));
        }
        let view = wanted_samples(session);
        let Some(sound) = session.playback.sound.as_mut().filter(|sound| sound.is_playing()) else {
            return *self = Self::default();
        };
        let (place, is_on_view) = (sound.place(), |place: f64| (view.start - 1.0..=view.end + 1.0).contains(&place));
        let is_followed = self.last_place.replace(place).is_none_or(|last| is_on_view(last) || place < last);
        if is_followed && !is_on_view(place) && !session.plots.is_held {
            sound.has_turned_page = true;
            show_time(session, place..place + (view.end - view.start));
        }
        session.repaint_within(Duration::ZERO);
        let report = session.playback.listening.report();
        let fault = report.refusal.clone().or(report.silence.as_ref().map(|why| format!("Nothing is heard: {why}")));
        drop(report);
        if let Some(fault) = fault.filter(|_| !self.has_told_of_silence) {
            self.has_told_of_silence = true;
            session.announce(Err(anyhow!(fault)));
        }
    }
}
