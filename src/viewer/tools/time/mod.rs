//! The time view: strips of a selection, a receiver or the whole source, on the waterfall's time axis.

mod bar;
mod bits;
mod pointer;
mod running;
mod strips;

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};
use egui::{Align2, CursorIcon, FontId, Key, Pos2, Rect, Role, Sense, Shape, Stroke, Ui, WidgetInfo, pos2, vec2};

use self::bar::{BarAction, BarFacts, Choices, Target};
use self::bits::Bits;
use self::pointer::Pointer;
use self::running::Running;
use self::strips::{Strip, Strips, TIME_LABELS};
use super::{Registration, Tool};
use crate::dsp::axis::Band;
use crate::dsp::units::with_prefix;
use crate::export::{check_waveform, export_waveform};
use crate::gpu::interop::Interop;
use crate::render::{Painter, Painting, TimeDirection};
use crate::screen::Devices;
use crate::settings::Preferences;
use crate::viewer::files::{FileFormat, FileKind, JobKind, ask_where};
use crate::viewer::motion::{go_to, wanted_samples};
use crate::viewer::session::Session;
use crate::waveform::{Columns, Picture, Subject, Viewing, WaveformLink};
use crate::widgets::names::{name_area, read_out};
use crate::widgets::plot::{Plot, placeholder, readout_box, tag};
use crate::widgets::{bars, theme};

pub const TOOL: Registration = Registration {
    start: |session| Box::new(TimeTool { was_open: session.has_time_view, ..TimeTool::default() }),
    keys: &[["Explore", "Y", "Open or close the time view"]],
    files: &[SAMPLES, bits::PACKETS, bits::SYMBOLS],
};

const SAMPLES: FileKind = FileKind {
    menu: None,
    title: "Save the samples",
    explanation: "Every sample on view in the time view, with its amplitude, phase and frequency.",
    suffix: "_samples",
    format: FileFormat::Csv,
};
const TABLE: &str = "time_view";
/// The share of the plots' height that one strip takes at first, and that each further one adds.
const FIRST_SHARE: f32 = 0.22;
const FURTHER_SHARE: f32 = 0.11;
const MOST_SHARE: f32 = 0.66;
/// In points: the room over the first strip, and the grip under the last.
const HEADROOM: f32 = 8.0;

#[derive(Default)]
pub struct TimeTool {
    choices: Choices,
    /// The choices as they are stored, once they have been read.
    remembered: Option<Choices>,
    /// The user's choice, which holds until a selection or a receiver comes or goes. It has those that there were.
    chosen: Option<(Target, Vec<Target>)>,
    /// The last band that was selected, which stays while another is being drawn.
    selected: Option<Band>,
    was_open: bool,
    running: Option<Running>,
    /// Threads that are no longer wanted. One may be compiling, and the window must not wait for that.
    closing: Vec<WaveformLink>,
    /// What the user has added to the strips' share of the height.
    extra_share: f32,
    /// The strips' room while time runs down, when the plots have none for them.
    room: Option<Rect>,
    strips: Option<Strips>,
    pointer: Pointer,
    bits: Bits,
}

impl TimeTool {
    /// Those that there are, with the most particular first.
    fn targets(&self, session: &Session) -> Vec<Target> {
        let has = [
            (Target::Selection, self.selected.is_some()),
            (Target::Receiver, session.dial.is_some()),
            (Target::Source, true),
        ];
        has.into_iter().filter_map(|(target, is_there)| is_there.then_some(target)).collect()
    }

    fn target(&self, session: &Session) -> Target {
        let targets = self.targets(session);
        // A sound's waveform stays while parts of it are selected.
        let usual = if session.info().is_audio() { Target::Source } else { targets[0] };
        self.chosen.as_ref().filter(|(_, among)| *among == targets).map_or(usual, |(target, _)| *target)
    }

    fn subject(&self, session: &Session) -> Subject {
        let band = match self.target(session) {
            Target::Selection => self.selected.filter(|&band| band != session.whole_band()),
            Target::Receiver => session.dial.map(|dial| dial.band()),
            Target::Source => None,
        };
        Subject { format: session.format(), rate: session.info().rate.unwrap_or(1.0), band }
    }

    /// The picture on screen, unless it is of something else.
    fn picture(&self, subject: Subject) -> Option<&Picture> {
        self.running.as_ref()?.picture(subject)
    }

    /// The picture that the strips show.
    pub fn shown_picture(&self) -> Option<&Picture> {
        self.picture(self.strips.as_ref()?.subject)
    }

    fn stop(&mut self) {
        self.closing.extend(self.running.take().map(|running| running.link));
        self.closing.retain_mut(|link| !link.close());
    }

    fn show_bar(&mut self, ui: &mut Ui, session: &mut Session) {
        let (subject, targets, units) = (self.subject(session), self.targets(session), session.units());
        let band = subject.band.map(|band| {
            let [width, middle] =
                [band.width(), band.middle()].map(|hertz| units.frequency(hertz, band.width() / 100.0));
            format!("{width} at {middle}")
        });
        let rate = units.rate.filter(|_| band.is_some()).map(|_| with_prefix(subject.own_rate(), "S/s", 4));
        let facts = BarFacts {
            target: self.target(session),
            targets: &targets,
            is_real: subject.is_real(),
            has_bits: self.bits.is_on,
            has_cursors: session.time_cursors.is_some(),
            summary: band.into_iter().chain(rate).collect::<Vec<_>>().join("  ·  "),
        };
        match bar::show(ui, &facts, &mut self.choices) {
            Some(BarAction::Show(target)) => self.chosen = Some((target, targets)),
            Some(BarAction::ToggleCursors) => session.toggle_time_cursors(),
            Some(BarAction::ToggleBits) => {
                (self.bits.is_on, self.bits.wants_visit) = (!self.bits.is_on, true);
                session.page = if self.bits.is_on { bits::PAGE } else { session.page };
            }
            Some(BarAction::Save) => ask_where(session, &SAMPLES),
            Some(BarAction::Close) => session.has_time_view = false,
            None => {}
        }
    }

    fn lay_out_strips(&self, area: Rect, plot: &Plot<'_>, session: &Session) -> Strips {
        let subject = self.subject(session);
        let picture = self.picture(subject);
        let extremes = picture.map(|picture| picture.extremes).unwrap_or_default();
        let strips = self.chosen_strips(session).into_iter();
        let strips: Vec<_> = strips.map(|strip| (strip, strip.scale(&extremes, self.choices.decibels))).collect();
        // A short view that is playing has moved right on by the time that its picture comes.
        let shown = session.plots.shown.clone();
        let left_behind = picture.map(|picture| picture.columns).filter(|columns| columns.samples().end < shown.end);
        let shown = left_behind.filter(|_| !session.transport().is_still()).map_or(shown, |columns| columns.view());
        Strips::new(area, &strips, shown, subject, plot.layout.pixels_per_point)
    }

    fn chosen_strips(&self, session: &Session) -> Vec<Strip> {
        let curves = self.choices.strips(self.subject(session).is_real());
        curves.into_iter().chain(self.bits.is_on.then_some(Strip::Slicer)).collect()
    }

    fn share(&self, session: &Session) -> f32 {
        (usual_share(self.chosen_strips(session).len()) + self.extra_share).clamp(0.1, MOST_SHARE)
    }

    /// Turns time to the right as the view opens, so that the strips line up with the waterfall, and back as it closes.
    fn follow_opening(&mut self, session: &mut Session) {
        let has_changed = std::mem::replace(&mut self.was_open, session.has_time_view) != session.has_time_view;
        let may_turn = !session.plots.look.style.is_time_chosen;
        let (time, is_turned) = (&mut session.plots.look.style.time, &mut session.plots.is_turned);
        *is_turned &= may_turn;
        if has_changed && self.was_open {
            *is_turned = may_turn && std::mem::replace(time, TimeDirection::Right) == TimeDirection::Down;
            session.wants_close_look = true;
        } else if has_changed && std::mem::take(is_turned) {
            *time = TimeDirection::Down;
        }
        if let Some(selection) = session.selection.as_ref().filter(|_| session.wants_close_look && self.was_open) {
            self.chosen = Some((Target::Selection, self.targets(session)));
            let samples = selection.samples.clone();
            go_to(session, samples.as_ref(), None, 1.1);
        }
        session.wants_close_look = false;
    }

    fn drag_height(&mut self, ui: &Ui, strips: &Strips, height: f32) {
        let grip = Rect::from_min_size(strips.area.left_bottom(), vec2(strips.area.width(), HEADROOM));
        let response = ui.interact(grip, ui.scope_id().with("time split"), Sense::drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Splitter, true, "Height of the time view"));
        let moved = response.on_hover_cursor(CursorIcon::ResizeVertical).drag_delta().y / height;
        let usual = usual_share(strips.panes.len());
        self.extra_share = (usual + self.extra_share + moved).clamp(0.1, MOST_SHARE) - usual;
    }

    fn show_state(&self, ui: &Ui, strips: &Strips, session: &Session) {
        let (failure, band) = (self.running.as_ref().and_then(|running| running.failure.as_ref()), strips.subject.band);
        match (failure, self.picture(strips.subject)) {
            (Some((reason, _)), _) => placeholder(ui, strips.area, reason),
            (_, None) => placeholder(ui, strips.area, "Reading…"),
            (_, Some(picture)) if picture.done < if session.transport().is_still() { 1.0 } else { 0.9 } => {
                let (text, place) =
                    (format!("Reading… {:.0}%", (100.0 * picture.done).floor()), strips.area.right_top());
                let place = tag(ui.painter(), place + vec2(-4.0, 2.0), Align2::RIGHT_TOP, text.clone(), theme::ACCENT);
                read_out(ui, place, Role::Status, &text);
            }
            (_, Some(picture)) if picture.extremes.amplitude > 0.0 => {}
            _ if band.is_some_and(|band| !session.whole_band().contains(band.middle())) => {
                placeholder(ui, strips.area, "The band lies outside the signal");
            }
            _ if strips.shown.end <= session.playback.extent().start as f64 && !session.kind().can_seek() => {
                placeholder(ui, strips.area, "Only the waterfall is kept from this time");
            }
            _ => {}
        }
    }

    fn show_readout(&self, ui: &Ui, strips: &Strips, plot: &Plot<'_>, pointer: Pos2) -> Result<()> {
        // A column of the picture is drawn at the pixel whose middle it holds.
        let sample = strips.sample_at(((pointer.x * strips.pixels_per_point).floor() + 0.5) / strips.pixels_per_point);
        ui.painter().vline(pointer.x, strips.area.y_range(), Stroke::new(1.0, theme::HAIR));
        let Some((running, picture)) = self.running.as_ref().zip(self.picture(strips.subject)) else { return Ok(()) };
        if let Some(reading) = running.curves.reading_at(sample)? {
            let lines = strips.readout(picture, &reading, sample, &plot.units_at(sample));
            let words: Vec<_> = lines.iter().map(|(text, _)| text.as_str()).collect();
            name_area(ui, Rect::from_pos(pointer), &words.join("\n"));
            let painter = ui.painter().clone().with_layer_id(egui::LayerId::new(egui::Order::Tooltip, ui.scope_id()));
            // Under the strips, it hides none of what it reads.
            readout_box(
                &painter,
                pos2(pointer.x, strips.area.bottom()),
                strips.area.union(plot.layout.turn(plot.layout.waterfall)),
                lines,
            );
        }
        Ok(())
    }
}

/// A figure of the spectrum alone has no time in it.
fn has_strips(session: &Session) -> bool {
    let figure = session.files.jobs.waiting_picture.as_ref();
    session.has_time_view && figure.is_none_or(|(_, choices)| choices.panes.has_waterfall())
}

fn usual_share(strips: usize) -> f32 {
    FIRST_SHARE + FURTHER_SHARE * (strips - 1) as f32
}

/// Writes at the right of the first strip's title.
fn heading(ui: &Ui, strips: &Strips, text: &str, colour: theme::Ink) -> Rect {
    let place = strips.area.right_top() - vec2(0.0, 1.0);
    ui.painter().text(place, Align2::RIGHT_BOTTOM, text, FontId::proportional(12.0), colour.get())
}

/// The selection and the cursors.
fn mark(ui: &Ui, strips: &Strips, plot: &Plot<'_>, session: &Session) {
    let painter = ui.painter().with_clip_rect(strips.area);
    if let Some(samples) = session.selection.as_ref().and_then(|selection| selection.samples.as_ref()) {
        let (area, edge) = (strips.band_of(samples), Stroke::new(1.0, theme::STARK));
        painter.rect_filled(area, 0.0, theme::STARK.gamma_multiply(0.08));
        [area.left(), area.right()].into_iter().for_each(|x| _ = painter.vline(x, area.y_range(), edge));
    }
    if let Some(pair) = session.time_cursors {
        let places = pair.map(|sample| strips.x_of(sample));
        for x in places {
            let ends = [pos2(x, strips.area.top()), pos2(x, strips.area.bottom())];
            painter.add(Shape::dashed_line(&ends, Stroke::new(1.0, theme::CURSOR), 6.0, 3.0));
        }
        let text = plot.units.difference(session.playback.shown_handle().segments.elapsed(pair));
        name_area(ui, heading(ui, strips, &text, theme::CURSOR), &text);
    }
}

/// The samples on view that can be read.
fn samples_on_view(session: &Session) -> Range<u64> {
    let (shown, kept) = (&session.plots.shown, session.placed_samples());
    let start = (shown.start.round() as u64).max(kept.start);
    start..(shown.end.round() as u64).min(kept.end).max(start)
}

impl Tool for TimeTool {
    fn page(&self) -> Option<&'static str> {
        Some(bits::PAGE)
    }

    fn take_pictures(&mut self, session: &mut Session, interop: &Interop) -> Result<Vec<Painting>> {
        let subject = self.subject(session);
        let failed_on = self.running.as_ref().and_then(|running| running.failure.as_ref()).map(|(_, subject)| *subject);
        if !session.has_time_view || failed_on.is_some_and(|failed| failed != subject) {
            self.stop();
        }
        // It waits for the first picture, so as not to hold up that one's kernels.
        if session.has_time_view && self.running.is_none() && session.legend().is_some() {
            self.running = Some(Running::start(session, interop)?);
        }
        self.running.as_mut().map_or(Ok(Vec::new()), |running| running.take_pictures(interop, subject))
    }

    fn prepare(&mut self, session: &mut Session, _devices: &Devices, _painter: &Painter) {
        self.bits.receive(session);
    }

    fn show_page(&mut self, ui: &mut Ui, session: &mut Session) {
        bits::page::show(ui, &mut self.bits, session);
    }

    fn show_bars(&mut self, ui: &mut Ui, session: &mut Session) {
        session.has_time_view = (session.has_time_view ^ bars::shortcut(ui, Key::Y)) || session.wants_close_look;
        if let Some(Err(refusal)) = session.has_time_view.then(|| session.playback.handle.require_samples()) {
            session.has_time_view = false;
            session.announce(Err(anyhow::Error::from(refusal).context("No time view")));
        }
        // Each band costs new kernels, and may bring other strips, which would move the plot under the pointer.
        if !session.plots.is_held && !self.pointer.is_down() {
            self.selected = session.selection.as_ref().map(|selection| selection.band);
        }
        if session.has_time_view {
            self.show_bar(ui, session);
        }
        if session.has_time_view && self.bits.is_on {
            self.bits.show_panel(ui, session);
        }
        if self.was_open != session.has_time_view || session.wants_close_look {
            ui.ctx().request_repaint();
        }
        self.follow_opening(session);
    }

    fn take_room(&mut self, _ui: &Ui, area: &mut Rect, session: &Session) {
        self.strips = None;
        self.room = (has_strips(session) && session.plots.look.style.direction() == TimeDirection::Down).then(|| {
            let height = (self.share(session) * area.height()).max(HEADROOM + TIME_LABELS + 8.0).round();
            let room;
            (room, *area) = area.split_top_bottom_at_y(area.top() + height);
            room
        });
    }

    fn strips_height(&self, area: Rect, session: &Session) -> f32 {
        if has_strips(session) { self.share(session) * area.height() } else { 0.0 }
    }

    fn show_overlay(&mut self, ui: &Ui, plot: &Plot<'_>, session: &mut Session) {
        let mut across = plot.layout.waterfall.x_range();
        across.max -= if self.bits.is_on { (across.span() / 6.0).round() } else { 0.0 };
        let own =
            self.room.map(|room| Rect::from_x_y_ranges(across, room.top() + HEADROOM..=room.bottom() - TIME_LABELS));
        let Some(area) = own.or(plot.layout.strips) else { return };
        let strips = self.lay_out_strips(area, plot, session);
        let is_real = strips.subject.is_real();
        strips
            .panes
            .iter()
            .for_each(|pane| name_area(ui, pane.area, &format!("{} against time", pane.strip.name(is_real))));
        strips.decorate(ui.painter(), plot, own.is_some());
        self.drag_height(ui, &strips, session.plots.picture_area.height());
        let hover = self.pointer.follow(ui, &strips, &mut self.bits, session);
        session.plots.is_held |= self.pointer.is_down();
        if self.bits.is_on {
            let right = self.room.map_or(session.plots.area.right(), |room| room.right()) - 10.0;
            self.bits.show_overlay(ui, &strips, Rect::from_x_y_ranges(area.right() + 12.0..=right, area.y_range()));
        }
        mark(ui, &strips, plot, session);
        // With time running right, the waterfall's own playhead goes on through the strips.
        if let Some(sound) =
            session.playback.sound.as_ref().filter(|_| own.is_some() && !session.files.jobs.is_taking_picture())
        {
            let painter = ui.painter().with_clip_rect(strips.area);
            painter.vline(strips.x_of(sound.place()), strips.area.y_range(), Stroke::new(1.5, theme::GOOD));
        }
        self.show_state(ui, &strips, session);
        if let Some(pointer) = hover.filter(|_| !session.files.jobs.is_taking_picture())
            && let Err(error) = self.show_readout(ui, &strips, plot, pointer)
        {
            session.refusal = Some(format!("there is no readout: {error:#}"));
        }
        self.strips = Some(strips);
    }

    fn picture_places(&self) -> Vec<Rect> {
        let Some(strips) = &self.strips else { return Vec::new() };
        let diagrams = self.bits.diagrams.filter(|_| self.bits.slicer.is_some()).into_iter().flatten();
        strips.panes.iter().map(|pane| pane.area).chain(diagrams).collect()
    }

    fn begin_file(&mut self, kind: &FileKind, path: PathBuf, session: &mut Session) -> Result<()> {
        if *kind != SAMPLES {
            return self.bits.begin_file(kind, path, session);
        }
        let (subject, samples) =
            (self.strips.as_ref().context("the time view is closed")?.subject, samples_on_view(session));
        check_waveform(&subject, &samples)?;
        let (compute, handle) = (session.playback.compute()?, session.playback.shown_handle().frozen());
        session.files.jobs.export(JobKind::OnDevice, path, move |path, job| {
            export_waveform(&compute, &handle, (subject, samples), path, job)
        });
        Ok(())
    }

    fn act(&mut self, session: &mut Session) {
        let is_reading = self.bits.is_on && session.has_time_view && session.legend().is_some();
        let subject = is_reading.then(|| self.subject(session));
        self.bits.act(session, subject);
        let Some((running, strips)) = self.running.as_mut().zip(self.strips.as_ref()) else { return };
        // This frame's gestures have moved the view, and the picture should come in time for the next.
        let shown =
            if session.transport().top().is_some() { wanted_samples(session) } else { session.plots.shown.clone() };
        let viewing = Viewing {
            subject: strips.subject,
            columns: Columns::for_view(&shown, strips.width()),
            extent: session.placed_samples(),
            is_growing: session.playback.handle.is_growing(),
            slicing: self.bits.slicer.as_ref().map(|slicer| slicer.slicing.clone()),
        };
        running.link.send(viewing, session.playback.shown_handle());
    }

    fn remember(&mut self, _session: &mut Session, preferences: &mut Preferences) {
        match self.remembered {
            Some(before) if before != self.choices => preferences.remember_table(TABLE, &before, &self.choices),
            Some(_) => {}
            None => self.choices = preferences.recall_table(TABLE, self.choices, |_| true),
        }
        self.remembered = Some(self.choices);
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        let diagrams = self.bits.diagrams.filter(|_| self.bits.slicer.is_some());
        self.running
            .as_ref()
            .zip(self.strips.as_ref())
            .map_or(Ok(()), |(running, strips)| running.draw(strips, diagrams, height))
    }

    fn wind_down(&mut self) -> bool {
        self.running.as_mut().is_none_or(|running| running.link.close())
            & self.closing.iter_mut().all(WaveformLink::close)
            & self.bits.wind_down()
    }

    fn suspend(&mut self) -> bool {
        self.stop();
        self.bits.wind_down() && self.closing.is_empty()
    }
}
