//! The bar under the plots: playing, listening and recording.

mod channels;
mod playhead;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use egui::{Align, Button, Color32, ComboBox, Key, Label, Layout, Margin, Panel, RichText, Role, Ui, WidgetInfo, vec2};

use self::playhead::Follower;
use super::{Registration, Tool};
use crate::dsp::units::{significant, with_prefix};
use crate::playback::{Activity, HIGHEST_CLIP_CHECK_RATE, Speed, Transport};
use crate::source::{HIGHEST_SOUND_RATE, Kind};
use crate::viewer::files::{FileFormat, FileKind, ask_where};
use crate::viewer::gestures::Gesture;
use crate::viewer::motion::fit;
use crate::viewer::session::Session;
use crate::widgets::plot::Plot;
use crate::widgets::{Units, bars, theme};

pub const TOOL: Registration = Registration {
    start: |_| Box::new(TransportBar::default()),
    keys: &[
        ["Play", "Space", "Pause or go on"],
        ["Play", "Home", "Replay a file"],
        ["Play", "Click", "Put a sound file's playhead there"],
        ["Play", "L, S", "Loop, listen"],
        ["Play", "Ctrl+R", "Record"],
    ],
    files: &[RECORDING],
};

const RECORDING: FileKind = FileKind {
    menu: None,
    title: "Record",
    explanation: "Every sample from now on, bit for bit, as SigMF.",
    suffix: "",
    format: FileFormat::Recording,
};
const SPEEDS: [f64; 11] = [0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 30.0, 100.0];
/// How long the clipping light stays on, in seconds of signal.
const CLIP_HOLD: f64 = 1.5;

#[derive(Default)]
struct TransportBar {
    stops_recording: bool,
    follower: Follower,
}

impl Tool for TransportBar {
    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        Panel::bottom("transport").frame(theme::bar_frame().inner_margin(Margin::symmetric(12, 4))).show(ui, |ui| {
            ui.horizontal(|ui| {
                match &mut session.playback.sound {
                    Some(sound) => playhead::play_button(ui, sound),
                    None => play_button(ui, session),
                }
                if session.kind() == Kind::File {
                    file_buttons(ui, session);
                }
                if can_be_heard(session) && session.playback.sound.is_none() {
                    toggle(
                        ui,
                        "Listen",
                        "Plays the channel's sound (S)",
                        Key::S,
                        &mut session.playback.listening.plays_samples,
                    );
                }
                if session.info().is_audio() {
                    let count = session.info().format.channels;
                    channels::show(ui, count, &mut session.playback.controls.input.channel);
                    if let Some(sound) = session.playback.sound.as_mut().filter(|_| count == 2) {
                        let solo = ui.add(Button::new("Solo").selected(sound.is_solo));
                        sound.is_solo ^= solo.on_hover_text("Plays only the channel that is shown").clicked();
                    }
                }
                if !session.kind().can_seek() && session.info().sweep.is_none() {
                    self.record_button(ui, session);
                }
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| right_side(ui, session));
            });
        });
    }

    /// The click goes on to the other tools, as it also ends a selection.
    fn follow_gesture(&mut self, gesture: Gesture, plot: &Plot<'_>, session: &mut Session) -> bool {
        if let (Gesture::Click(at), Some(sound)) = (gesture, &mut session.playback.sound)
            && plot.layout.waterfall.contains(at)
        {
            sound.move_to(plot.sample_at(at.y));
        }
        false
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, session: &mut Session) {
        if let Some(sound) = session.playback.sound.as_ref().filter(|_| !session.files.jobs.is_taking_picture()) {
            playhead::draw(ui, plot, sound.place());
        }
    }

    fn begin_file(&mut self, _kind: &FileKind, path: PathBuf, session: &mut Session) -> Result<()> {
        session.playback.handle.record(&path)?;
        session.announce(Ok(format!("Recording to {}", path.display())));
        Ok(())
    }

    fn act(&mut self, session: &mut Session) {
        let playback = &session.playback;
        if std::mem::take(&mut self.stops_recording) {
            let news = format!("Recorded {}", playback.handle.recording().path.display());
            playback.handle.stop_recording();
            session.announce(Ok(news));
        }
        if session.playback.sound.is_some() {
            return self.follower.act(session);
        }
        let listening = &mut session.playback.listening;
        let silence = listening.report().silence.clone().filter(|_| listening.plays_samples);
        if let Some(reason) = silence {
            listening.plays_samples = false;
            session.announce(Err(anyhow!("cannot listen: {reason}")));
        }
    }
}

/// Whether the samples are themselves a sound that can be played.
fn can_be_heard(session: &Session) -> bool {
    let info = session.info();
    let is_real = !info.format.complex && info.sweep.is_none();
    session.kind() == Kind::File && is_real && info.rate.is_some_and(|rate| rate <= HIGHEST_SOUND_RATE)
}

impl TransportBar {
    fn record_button(&mut self, ui: &mut Ui, session: &mut Session) {
        let recording = session.playback.handle.recording();
        let (text, fill) = match recording.is_running {
            true => (format!("Stop  {}", with_prefix(recording.bytes as f64, "B", 3)), theme::RECORDING),
            false => ("Record…".into(), theme::CONTROL),
        };
        let button = ui.add(Button::new(text).fill(fill).min_size(vec2(104.0, 22.0)));
        let is_pressed = button.on_hover_text("To SigMF, bit for bit (Ctrl+R)").clicked() || bars::command(ui, Key::R);
        self.stops_recording = is_pressed && recording.is_running;
        if is_pressed && !recording.is_running {
            ask_where(session, &RECORDING);
        }
    }
}

fn toggle(ui: &mut Ui, text: &str, hint: &str, key: Key, value: &mut bool) {
    *value ^= ui.add(Button::new(text).selected(*value)).on_hover_text(hint).clicked() || bars::shortcut(ui, key);
}

fn play_button(ui: &mut Ui, session: &mut Session) {
    let (label, change): (_, Option<fn(&mut Transport)>) = match session.transport().activity() {
        Activity::Ended if session.kind().can_seek() => ("Play", Some(Transport::replay)),
        Activity::Ended => ("Pause", None),
        _ if session.transport().is_paused() => ("Resume", Some(Transport::resume)),
        _ => ("Pause", Some(Transport::pause)),
    };
    let is_pressed = bars::button(ui, label, "Space", change.is_some()) || bars::shortcut(ui, Key::Space);
    change.filter(|_| is_pressed).inspect(|change| session.playback.steer(change));
}

fn file_buttons(ui: &mut Ui, session: &mut Session) {
    if ui.button("Replay").on_hover_text("From the start (Home)").clicked() || bars::shortcut(ui, Key::Home) {
        match &mut session.playback.sound {
            Some(sound) => {
                sound.move_to(0.0);
                sound.play();
            }
            None => session.playback.steer(Transport::replay),
        }
    }
    let Speed { factor, is_looping } = &mut session.playback.controls.speed;
    toggle(ui, "Loop", "Starts again at the end (L)", Key::L, is_looping);
    let text = |speed: f64| format!("{}×", significant(speed, 3));
    let speeds = ComboBox::from_id_salt("speed").width(64.0).selected_text(text(*factor));
    let list = speeds.show_ui(ui, |ui| SPEEDS.map(|speed| ui.selectable_value(factor, speed, text(speed))));
    list.response.accessible_name("Playback speed").on_hover_text("Playback speed");
}

fn right_side(ui: &mut Ui, session: &mut Session) {
    let (info, progress) = (session.info(), session.playback.progress.as_ref());
    if info.playback_rate() <= HIGHEST_CLIP_CHECK_RATE && !info.provenance.is_unbounded {
        let age = progress.and_then(|progress| Some(progress.position.abs_diff(progress.clipped_at?)));
        // Over a still picture it tells of all that is on view.
        let is_clipping =
            age.is_some_and(|age| session.playback.sound.is_some() || age as f64 <= CLIP_HOLD * info.playback_rate());
        let (ink, fill) = if is_clipping { (Color32::WHITE, theme::CLIP) } else { (theme::LINE.get(), theme::PANEL) };
        ui.label(RichText::new(" CLIP ").monospace().color(ink).background_color(fill))
            .on_hover_text("Lights when samples reach full scale")
            .widget_info(|| {
                WidgetInfo::labeled(Role::Label, true, if is_clipping { "Clipping" } else { "Not clipping" })
            });
    }
    if ui.button("Fit").on_hover_text("Zooms out to everything (0)").clicked() {
        fit(session);
    }
    if session.info().sweep.is_none() {
        let button = ui.add(Button::new("Time view").selected(session.has_time_view));
        session.has_time_view ^= button.on_hover_text("The signal against time, and its bits (Y)").clicked();
    }
    if session.files.jobs.percent().is_some_and(|percent| ui.button(format!("Cancel export ({percent}%)")).clicked()) {
        session.files.jobs.cancel();
    }
    ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
        ui.add(Label::new(RichText::new(position(session)).monospace().color(theme::DIM)).truncate());
    });
}

fn position(session: &Session) -> String {
    let (units, extent, transport) =
        (Units { start_time: None, ..session.units() }, session.playback.extent(), session.transport());
    match session.kind() {
        Kind::File if let Some(sound) = &session.playback.sound => {
            units.position(sound.place(), extent.end as f64, session.playback.controls.span_samples(session.info()))
        }
        Kind::File => {
            // The last row ends a little short of the last sample.
            let (is_at_end, length) =
                (transport.activity() == Activity::Ended && transport.top().is_none(), extent.end as f64);
            // A row stands for the middle of its frame, which in a deep zoom is far from what is playing.
            let playing = session.playback.position().filter(|_| !transport.is_still()).map(|sample| sample as f64);
            let sample = if is_at_end { length } else { playing.unwrap_or(session.plots.shown.end).min(length) };
            units.position(sample, length, session.playback.controls.span_samples(session.info()))
        }
        _ if transport.is_frozen() => format!("the last {} are kept", units.length(extent.end - extent.start)),
        _ => String::new(),
    }
}
