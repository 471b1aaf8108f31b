//! The bars and the side panel around the plots.

use egui::{Key, Ui};

use super::AnalyzerScreen;
use super::exports::Purpose;
use crate::app::{Request, Wish};
use crate::dsp::units::with_prefix;
use crate::formats::sigmf::Annotation;
use crate::playback::{Activity, HIGHEST_CLIP_CHECK_RATE, Listener};
use crate::source::{Gain, Kind};
use crate::ui::analyzer_panel::measure::{self, Numbers};
use crate::ui::analyzer_panel::view::{self, SourceTraits};
use crate::ui::analyzer_panel::{self, Page, source, trigger};
use crate::ui::transport::{self, Action, Transport};
use crate::ui::{Units, bars};

/// How long the clipping light stays on, in seconds of signal.
const CLIP_HOLD: f64 = 1.5;

impl AnalyzerScreen {
    pub(super) fn side_panel(&mut self, ui: &mut Ui) {
        let mut page = self.page;
        analyzer_panel::show(ui, &mut page, |ui, shown| match shown {
            Page::Source => self.source_page(ui),
            Page::View => {
                let traits = SourceTraits { length: self.length(), is_audio: self.deck.info().is_audio() };
                if view::show(ui, &mut self.controls, &mut self.look, &mut self.measuring.octaves, &traits) {
                    self.deck.reset_traces();
                }
            }
            Page::Measure => {
                let (gain, period) = (self.shown_gain(), self.period());
                let start = period.samples.start;
                let measured = Numbers { units: self.units_at(start), levels: self.levels_at(start), ..self.numbers() };
                let (choices, facts) =
                    self.measuring.for_panel(self.numbers(), self.selection.is_some(), &period, measured);
                let actions = measure::show(ui, choices, &mut self.controls, &facts, gain);
                self.measuring.request(actions);
            }
            Page::Trigger => self.trigger_page(ui),
        });
        self.page = page;
    }

    /// The gain at which the picture's newest samples were taken.
    pub(super) fn shown_gain(&self) -> Gain {
        let position = self.deck.progress.as_ref().map_or(0, |progress| progress.position);
        // The analysis of a paused stream cannot go back as far as its rows do.
        let older_top = self.deck.top.map(|top| top as u64).filter(|&top| top < self.deck.extent().start);
        self.deck.handle.chapters.at(older_top.unwrap_or(position)).gain
    }

    fn source_page(&mut self, ui: &mut Ui) {
        let (handle, info) = (self.deck.handle.clone(), self.deck.info().clone());
        let radio = handle.remote.as_ref().and_then(|remote| Some((remote, remote.status().radio?)));
        if let (Some((remote, radio)), Some(before)) = (&radio, self.tuning()) {
            let mut tuning = before;
            source::radio(ui, radio, &mut tuning);
            if tuning != before {
                remote.tune(tuning);
            }
        }
        let can_describe = radio.is_none() && matches!(handle.kind, Kind::File | Kind::Live);
        if source::samples(ui, &mut self.controls, &info, can_describe) {
            self.request =
                Some(Request::Describe(Box::new(Wish { spec: handle.spec.clone(), options: handle.options }), info));
        }
        let units_at = |sample| Units { start_time: None, ..self.units_at(sample) };
        let chosen =
            self.annotations.as_ref().and_then(|all| all.get(source::annotations(ui, all, units_at)?)).cloned();
        chosen.inspect(|annotation| self.visit(annotation));
    }

    fn trigger_page(&mut self, ui: &mut Ui) {
        let (units, was_off) = (self.units(), self.triggering.choices.mode == trigger::Mode::Off);
        let (events, deck) = (&self.triggering.events, &self.deck);
        let facts = trigger::Facts {
            events: &events.bursts,
            units_of: &|burst| events.chapter_of(burst).map_or(units, |chapter| deck.units_during(&chapter)),
            growing: self.triggering.unfinished().count(),
            tally: self.triggering.tally_of_list(),
            framing: self.controls.framing,
            dropped: events.dropped,
            units,
        };
        match trigger::show(ui, &mut self.triggering.choices, &facts) {
            Some(trigger::Action::Clear) => self.triggering.clear(),
            Some(trigger::Action::Show(index)) => {
                let burst = &self.triggering.events.bursts[index];
                self.visit(&Annotation {
                    samples: burst.samples.clone(),
                    band: Some(burst.band),
                    label: String::new(),
                });
            }
            None => {}
        }
        if was_off && self.triggering.choices.level == 0.0 && self.triggering.choices.mode == trigger::Mode::Level {
            // Well clear of the noise, and on screen.
            let range = self.look.range.shifted(-self.offset_of(self.controls.levels));
            self.triggering.choices.level = (range.low + 0.6 * range.width()).round();
        }
    }

    fn visit(&mut self, place: &Annotation) {
        let kept = self.deck.extent();
        if place.samples.end < kept.start || place.samples.start > kept.end {
            return self.announce_outcome(Err(anyhow::anyhow!("Those samples are outside what is kept")));
        }
        self.go_to(Some(&place.samples), place.band, 6.0);
        self.select_annotation(place);
    }

    pub(super) fn transport(&mut self, ui: &mut Ui) {
        let (kind, info, activity) = (self.deck.handle.kind, self.deck.info().clone(), self.deck.activity());
        let play_label = match activity {
            Activity::Ended => kind.can_seek().then_some("Play"),
            _ => Some(if self.deck.is_paused { "Resume" } else { "Pause" }),
        };
        let (can_listen, recording) = (Listener::suits(kind, &info), self.deck.handle.recording());
        let is_clipping = self.deck.progress.as_ref().is_some_and(|progress| {
            progress
                .clipped_at
                .is_some_and(|at| progress.position.abs_diff(at) as f64 <= CLIP_HOLD * info.playback_rate())
        });
        let units = Units { start_time: None, ..self.units() };
        let position = match kind {
            Kind::File => {
                // The last row ends a little short of the last sample.
                let is_at_end = activity == Activity::Ended && self.deck.top.is_none();
                let length = self.deck.extent().end as f64;
                let sample = if is_at_end { length } else { self.shown.end.min(length) };
                units.position(sample, length, self.controls.span_samples(&info))
            }
            _ if self.deck.is_paused && !kind.can_seek() => {
                format!("the last {} are kept", units.length(self.deck.extent().end - self.deck.extent().start))
            }
            _ => String::new(),
        };
        let transport = Transport {
            kind,
            play_label,
            position,
            is_listening: can_listen.then_some(&mut self.is_listening),
            recording: &recording,
            is_clipping: (info.playback_rate() <= HIGHEST_CLIP_CHECK_RATE && !info.provenance.is_unbounded)
                .then_some(is_clipping),
            export: self.exports.percent(),
        };
        let clicked = transport::show(ui, transport, &mut self.controls);
        self.controls.is_looping ^= kind == Kind::File && bars::shortcut(ui, Key::L);
        self.is_listening ^= can_listen && bars::shortcut(ui, Key::S);
        let keys = [
            (play_label.is_some() && bars::shortcut(ui, Key::Space), Action::TogglePause),
            (kind == Kind::File && bars::shortcut(ui, Key::Home), Action::Replay),
            (!kind.can_seek() && bars::command(ui, Key::R), Action::ToggleRecording),
        ];
        match clicked.or(keys.into_iter().find_map(|(is_pressed, action)| is_pressed.then_some(action))) {
            Some(Action::TogglePause) if activity == Activity::Ended => self.deck.replay(&mut self.controls),
            Some(Action::TogglePause) if self.deck.is_paused => self.deck.resume(&mut self.controls),
            Some(Action::TogglePause) => self.deck.pause(),
            Some(Action::Replay) => self.deck.replay(&mut self.controls),
            Some(Action::ToggleRecording) if recording.is_running => {
                self.deck.handle.stop_recording();
                self.announce_outcome(Ok(format!("Recorded {}", recording.path.display())));
            }
            Some(Action::ToggleRecording) => self.ask_where(Purpose::Record),
            Some(Action::Fit) => self.fit(),
            Some(Action::CancelExports) => self.exports.cancel(),
            None => {}
        }
    }

    /// For the status bar. Those marked true need attention.
    pub(super) fn figures(&self, is_connected: bool) -> Vec<(String, bool)> {
        let (counts, speed, kind) = (self.deck.counts, self.samples.per_second(), self.deck.handle.kind);
        let share_of_real_time = speed / (self.deck.info().playback_rate() * self.controls.speed);
        let state = match self.deck.activity() {
            Activity::Playing if !is_connected => ("not connected".into(), true),
            Activity::Playing if kind.can_seek() && self.samples.has_settled() && share_of_real_time < 0.9 => {
                (format!("{}, slowed to {:.0}%", with_prefix(speed, "S/s", 3), 100.0 * share_of_real_time), true)
            }
            Activity::Playing if speed == 0.0 => ("waiting for samples".into(), false),
            Activity::Playing => (format!("{:>9}", with_prefix(speed, "S/s", 3)), false),
            Activity::Paused if kind.can_seek() => ("paused".into(), true),
            Activity::Paused => ("paused, still capturing".into(), true),
            Activity::Ended => ("ended".into(), false),
            Activity::Reanalysing => (
                format!(
                    "analysing again, {:.0}%",
                    100.0 * self.deck.progress.as_ref().map_or(0.0, |progress| progress.reviewed)
                ),
                false,
            ),
        };
        let dropped = counts.samples_dropped() as f64 / counts.samples_in.max(1) as f64;
        vec![state, (format!("{:.0}% analysed", (100.0 * (1.0 - dropped)).floor()), dropped > 0.0)]
    }
}
