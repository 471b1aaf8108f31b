//! Zooming, panning and tuning, by mouse and by key.

use egui::{Align2, Key, Stroke, Ui, Vec2, pos2};

use super::{Registration, Tool};
use crate::viewer::gestures::Gesture;
use crate::viewer::motion::{fit, move_band, move_time, wanted_samples};
use crate::viewer::session::Session;
use crate::widgets::bars;
use crate::widgets::plot::{Plot, PlotLayout};
use crate::widgets::theme::ACCENT;

pub const TOOL: Registration = Registration {
    start: |_| Box::new(Navigation { coming_center: None }),
    keys: &[
        ["Explore", "Wheel", "Zoom about the pointer"],
        ["Explore", "Ctrl+wheel, Shift+wheel", "Only in time, only in frequency"],
        ["Explore", "Drag, arrow keys", "Pan. Along frequency, a drag tunes a radio"],
        ["Explore", "+, -, 0", "Zoom in, out, and out to everything"],
        ["Explore", "Double-click", "Tune a radio just beside that signal"],
    ],
    files: &[],
};

/// In points. A shorter drag is a slip, and must not cost the traces.
const SHORTEST_RETUNE: f32 = 8.0;
/// What a key does to the view.
const KEY_ZOOM: f64 = 0.5;
const KEY_SHIFT: f64 = 0.25;

struct Navigation {
    /// Where a radio that is being dragged will be tuned.
    coming_center: Option<f64>,
}

impl Navigation {
    /// Unless it is zoomed in, a running radio is tuned by a sideways drag.
    fn pan(&mut self, session: &mut Session, layout: &PlotLayout, [step, total]: [Vec2; 2], is_done: bool) {
        let across = |points: f32| -f64::from(points / layout.spectrum.width());
        let can_tune = session.playback.controls.picture.zoom.is_none() && !session.transport().is_still();
        match session.tuning().filter(|_| can_tune && total.y == 0.0) {
            Some(tuning) => {
                let center = session.rounded(tuning.center + across(total.x) * tuning.rate);
                self.coming_center = Some(center).filter(|_| total.x.abs() >= SHORTEST_RETUNE);
            }
            None => {
                self.coming_center = None;
                move_band(session, 0.0, 1.0, across(step.x));
            }
        }
        if let Some(center) = self.coming_center.take_if(|_| is_done) {
            session.retune(|tuning| tuning.center = center.max(0.0));
        }
        if step.y != 0.0 {
            move_time(session, 0.0, 1.0, f64::from(step.y / layout.waterfall.height()));
        }
    }
}

impl Tool for Navigation {
    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        let is_pressed = |key| bars::shortcut(ui, key);
        for (key, factor) in [(Key::Plus, KEY_ZOOM), (Key::Equals, KEY_ZOOM), (Key::Minus, 1.0 / KEY_ZOOM)] {
            if is_pressed(key) {
                if session.playback.sound.is_none() {
                    move_band(session, 0.5, factor, 0.0);
                }
                let (view, place) =
                    (wanted_samples(session), session.playback.sound.as_ref().map(|sound| sound.place()));
                let about = place
                    .filter(|place| view.contains(place))
                    .map(|place| (place - view.start) / (view.end - view.start));
                move_time(session, about.unwrap_or(0.5), factor, 0.0);
            }
        }
        for (keys, shift) in
            [([Key::ArrowLeft, Key::ArrowDown], -KEY_SHIFT), ([Key::ArrowRight, Key::ArrowUp], KEY_SHIFT)]
        {
            let [across, along] = session.plots.look.style.direction().order(keys);
            if is_pressed(across) {
                move_band(session, 0.0, 1.0, shift);
            }
            if is_pressed(along) {
                move_time(session, 0.0, 1.0, shift);
            }
        }
        if is_pressed(Key::Num0) {
            fit(session);
        }
    }

    fn follow_gesture(&mut self, gesture: Gesture, plot: &Plot<'_>, session: &mut Session) -> bool {
        let layout = plot.layout;
        match gesture {
            Gesture::Zoom { about, factor, in_frequency, in_time } => {
                // A sound is looked through in time, with all of its frequencies in view.
                if in_frequency && !(in_time && session.playback.sound.is_some()) {
                    move_band(session, layout.fraction_at(about.x), factor, 0.0);
                }
                if in_time {
                    let height = (layout.waterfall.bottom() - about.y) / layout.waterfall.height();
                    move_time(session, height.into(), factor, 0.0);
                }
            }
            Gesture::Pan { step, total, is_done } => self.pan(session, layout, [step, total], is_done),
            Gesture::DoubleClick(at) if session.tuning().is_some() => {
                session.tune_beside(session.rounded(plot.frequency_at(at.x)))
            }
            _ => return false,
        }
        true
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, _session: &mut Session) {
        let Some(center) = self.coming_center else { return };
        let (pane, waterfall, x) = (plot.layout.spectrum, plot.layout.waterfall, plot.x_of(center));
        let waterfall = if plot.layout.surface.is_some() { pane } else { waterfall };
        plot.painter(ui.painter()).with_clip_rect(pane.union(waterfall)).vline(
            x,
            pane.top()..=waterfall.bottom(),
            Stroke::new(1.5, ACCENT),
        );
        let text = format!("Tune to {}", plot.units.frequency(center, plot.resolution_at(pane.center().x)));
        let place = pos2(pane.x_range().clamp(x) + 6.0, pane.top() + 6.0);
        plot.on_spectrum(ui.painter()).tag(place, Align2::LEFT_TOP, text, ACCENT);
    }
}
