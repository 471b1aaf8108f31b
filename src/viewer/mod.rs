//! The signal screen: a session, its plots, and the tools that work on them.

mod annotating;
mod calibration;
mod dial;
mod figure;
mod files;
mod gestures;
mod motion;
mod period;
mod plots;
mod session;
mod status;
mod still;
mod surface;
mod sweeping;
mod tools;
mod view_figure;

use std::any::Any;
use std::path::PathBuf;

use anyhow::Result;
use egui::{Button, CentralPanel, Ui};

pub use self::figure::FigureChoices;
use self::gestures::Mouse;
use self::session::Session;
use self::status::StatusFigures;
pub use self::still::{RenderJob, render};
use self::sweeping::Destination;
pub use self::sweeping::can_sweep;
pub use self::tools::measure::{MOST_MARKERS, MarkerPlace, MarkerRequest};
pub use self::tools::receivers::MOST_STRIPS;
use self::tools::time::TimeTool;
use self::tools::trigger::TriggerTool;
pub use self::tools::{KeyHelp, export_keys, keys_of_tools};
use self::tools::{Tool, start_tools};
use crate::gpu::opengl::is_software;
use crate::playback::{Controls, Pace, Playback, ReceiverStrip, ResolutionChoice, SoundTransport, Tempo};
use crate::render::{Detail, Painter, TimeDirection, paint_together};
use crate::screen::{Chrome, Devices, Screen, ScreenRequest, warn};
use crate::settings::{Preferences, ViewerSettings};
use crate::source::{Handle, Info, Source};
use crate::spectrum::Framing;
use crate::stream::Counts;
use crate::threads::Waker;
use crate::waveform::Picture;
use crate::widgets::rows::side_panel_under;
use crate::widgets::{bars, describe_source};

pub struct Viewer {
    session: Session,
    tools: Vec<Box<dyn Tool>>,
    mouse: Mouse,
    status: StatusFigures,
    /// The settings as they were when they were last remembered.
    remembered: ViewerSettings,
    /// The controls as they were before this frame's input.
    laid_out_with: Controls,
}

impl Viewer {
    /// Starts the source and its analysis. A radio is swept if the zoom is wider than it. Fails if the device or the shaders do.
    pub fn start(
        devices: &Devices,
        source: Source,
        settings: ViewerSettings,
        tempo: Tempo,
        wake: Waker,
    ) -> Result<Self> {
        let pace = Pace { blocks_per_second: devices.frames_per_second(), tempo };
        source.handle.start();
        source.handle.keep_recording();
        let (mut controls, bins) = (settings.controls, settings.controls.signal(&source.info).bins(2));
        let swept = controls.picture.zoom.take_if(|zoom| can_sweep(&source.handle) && zoom.width() > 1.001 * bins.rate);
        let playback = Playback::start(devices.interop.context(), source, controls, pace, wake.clone())?;
        let mut session = Session::new(devices.interop.gl(), playback, settings.style, wake)?;
        if let Some(band) = swept.map(|zoom| zoom.shifted(bins.center)) {
            session.sweeping.request.band = band;
            if let ResolutionChoice::Bandwidth(hertz) = controls.resolution {
                session.sweeping.request.rbw = Some(hertz);
            }
            session.sweeping.go(Destination::Sweep(band));
        }
        Ok(Self {
            tools: start_tools(&session),
            session,
            mouse: Mouse::default(),
            status: StatusFigures::default(),
            remembered: settings,
            laid_out_with: settings.controls,
        })
    }

    /// Starts `strips`, and opens their page.
    pub fn add_receivers(&mut self, strips: Vec<ReceiverStrip>) -> Result<()> {
        if strips.is_empty() {
            return Ok(());
        }
        (self.session.playback.listening.strips, self.session.page) = (strips, tools::receivers::PAGE);
        self.session.playback.sound.iter_mut().for_each(SoundTransport::play);
        self.session.playback.send(None)
    }

    pub fn counts(&self) -> Counts {
        self.session.playback.counts
    }

    /// What the time view shows, if it is open.
    pub fn time_picture(&self) -> Option<&Picture> {
        self.tools.iter().find_map(|tool| (tool.as_ref() as &dyn Any).downcast_ref()).and_then(TimeTool::shown_picture)
    }

    /// The points of the waterfall's surface along frequency and time, if it has one.
    pub fn surface_points(&self) -> Option<[usize; 2]> {
        self.session.plots.view.surface_mesh().map(|mesh| mesh.size)
    }

    fn each_tool(&mut self, mut call: impl FnMut(&mut dyn Tool, &mut Session)) {
        self.tools.iter_mut().for_each(|tool| call(tool.as_mut(), &mut self.session));
    }

    fn side_panel(&mut self, ui: &mut Ui) {
        let (shown, pages): (_, Vec<_>) =
            (self.session.page, self.tools.iter().filter_map(|tool| tool.page()).collect());
        let mut chosen = shown;
        let tabs = |ui: &mut Ui| {
            ui.add_space(4.0);
            let spacing = ui.spacing().clone();
            (ui.spacing_mut().button_padding.x, ui.spacing_mut().item_spacing.y) = (2.0, 2.0);
            let size = egui::vec2((ui.available_width() - 4.0) / 3.0, 22.0);
            for row in pages.chunks(3) {
                ui.horizontal(|ui| {
                    ui.spacing_mut().item_spacing.x = 2.0;
                    for &page in row {
                        let tab = Button::selectable(page == shown, page).frame_when_inactive(true);
                        chosen = if ui.add_sized(size, tab).clicked() { page } else { chosen };
                    }
                });
            }
            *ui.spacing_mut() = spacing;
        };
        side_panel_under(ui, tabs, |ui| {
            let tool = self.tools.iter_mut().find(|tool| tool.page() == Some(shown));
            ui.push_id(shown, |ui| tool.map(|tool| tool.show_page(ui, &mut self.session)));
        });
        self.session.page = chosen;
    }

    /// Starts the work that the last layout has asked for, and tells the analysis what is wanted.
    pub fn carry_out(&mut self, egui: &egui::Context) {
        files::begin_chosen(&mut self.session, &mut self.tools);
        self.take_ended_jobs();
        self.each_tool(|tool, session| tool.act(session));
        if let Some(Err(error)) = self.session.due_destination().map(|destination| self.go_to(destination)) {
            self.session.announce(Err(error));
        }
        let (info, session) = (self.session.info().clone(), &mut self.session);
        if let Some(layout) = session.plots.layout {
            session
                .playback
                .controls
                .picture
                .fit_rows(layout.surface.map_or(layout.pixels()[1], |_| Detail::FINE.points[1]));
        }
        session.playback.controls.fit_fft_size(&info);
        if session.playback.controls != self.laid_out_with {
            session.refusal = None;
            egui.request_repaint();
        }
        if let Err(error) = session.playback.send(session.plots.width()) {
            session.announce(Err(error));
        }
        session.take_repaint_delay().inspect(|&delay| egui.request_repaint_after(delay));
    }

    /// The trigger's events are in the old playback's sample numbers, so they are saved and then forgotten.
    fn go_to(&mut self, destination: Destination) -> Result<()> {
        self.session.check_leaving()?;
        if self.unsaved_events() > 0 {
            self.save_events();
        }
        let outcome = self.session.go_to(destination);
        let (trigger, session) = self.trigger();
        if session.legend().is_none() {
            trigger.clear(session);
        }
        // Another source's own settings are no change of the user's.
        (self.remembered.controls, self.status) = (self.session.playback.controls, StatusFigures::default());
        if matches!(destination, Destination::Sweep(_)) && self.session.page == "Source" {
            self.session.page = tools::sweep::PAGE;
        }
        (self.session.wake)();
        outcome
    }

    fn take_ended_jobs(&mut self) {
        for (job, outcome) in self.session.files.jobs.take_ended() {
            self.session.note_annotated(job, outcome.is_ok());
            self.each_tool(|tool, session| tool.note_ended_job(job, outcome.is_ok(), session));
            self.session.announce(outcome);
        }
    }

    /// Takes up the calibration of a gain that has just come into view, which is no change of the user's.
    fn follow_gain(&mut self, preferences: Option<&mut Preferences>) {
        let Session { calibrations, playback, .. } = &mut self.session;
        if let Some(calibration) = calibrations.follow(playback, preferences) {
            playback.controls.axis.levels.calibration = calibration;
            self.remembered.controls.axis.levels.calibration = calibration;
            (self.session.wake)();
        }
    }

    fn trigger(&mut self) -> (&mut TriggerTool, &mut Session) {
        let trigger = self.tools.iter_mut().find_map(|tool| (tool.as_mut() as &mut dyn Any).downcast_mut());
        (trigger.expect("the trigger is registered"), &mut self.session)
    }

    /// The length of the trigger's list, if closing would lose any of it, or else 0.
    pub fn unsaved_events(&mut self) -> usize {
        let (trigger, session) = self.trigger();
        trigger.unsaved_events(session)
    }

    /// Where the events go if the user names no file.
    pub fn events_path(&self) -> PathBuf {
        files::free_name(&self.session, &tools::trigger::EVENTS)
    }

    /// Starts writing the events to `events_path`.
    pub fn save_events(&mut self) {
        let (path, (trigger, session)) = (self.events_path(), self.trigger());
        trigger.save_events(path, session);
    }

    /// `None` while they are being written.
    pub fn have_events_been_saved(&mut self) -> Option<bool> {
        self.take_ended_jobs();
        self.trigger().0.have_events_been_saved()
    }

    pub fn give_up_events(&mut self) {
        let (trigger, session) = self.trigger();
        trigger.give_up_events(session);
    }

    /// For a window that closes with nobody to ask: writes the events that would be lost, and says where.
    pub fn rescue_events(&mut self) -> Result<()> {
        let (trigger, session) = self.trigger();
        trigger.rescue_events(session)
    }

    /// Says whether all is written, so that closing would not wait. `is_overdue` gives up the exports.
    pub fn prepare_to_close(&mut self, is_overdue: bool) -> bool {
        let Session { files, playback, .. } = &mut self.session;
        files.jobs.is_closing = true;
        if is_overdue {
            files.jobs.cancel();
        }
        // A stream may bring bursts for ever, and closing it ends them.
        files.jobs.are_written() && !(playback.handle.kind.can_seek() && playback.saved_bursts().lock().is_writing)
    }

    /// Undoes `prepare_to_close`.
    pub fn stay_open(&mut self) {
        self.session.files.jobs.is_closing = false;
    }

    pub fn export_percent(&self) -> Option<u32> {
        self.session.files.jobs.percent()
    }

    pub fn cancel_exports(&self) {
        self.session.files.jobs.cancel();
    }

    /// Calls `release` on every tool, and says whether they are all done.
    fn release_tools(&mut self, release: fn(&mut dyn Tool) -> bool) -> bool {
        self.tools.iter_mut().map(|tool| release(tool.as_mut())).filter(|is_done| !is_done).count() == 0
    }
}

impl Screen for Viewer {
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool> {
        let (session, mut has_painted) = (&mut self.session, false);
        let (interop, mut paintings) = (&devices.interop, Vec::new());
        for tool in &mut self.tools {
            paintings.extend(tool.take_pictures(session, interop)?);
        }
        let detail = if is_software(interop.gl().renderer()) { Detail::COARSE } else { Detail::FINE };
        session.plots.view.want_surface(&session.plots.look, detail);
        let refusal = session.playback.receive(|snapshot| {
            has_painted = true;
            Ok(paint_together(interop, painter, &paintings, &mut session.plots.view, Some(snapshot))?)
        })?;
        if !has_painted {
            paint_together(interop, painter, &paintings, &mut session.plots.view, None)?;
        }
        session.refusal = refusal.or(session.refusal.take());
        self.status.note_frame(&session.playback, has_painted);
        self.each_tool(|tool, session| tool.receive(session));
        self.follow_gain(None);
        self.session.update_look();
        self.each_tool(|tool, session| tool.prepare(session, devices, painter));
        view_figure::export_waiting(devices.interop.gl(), &mut self.session, &mut self.tools);
        Ok(self.session.legend().is_some())
    }

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()> {
        let session = &mut self.session;
        self.laid_out_with = session.playback.controls;
        let name = session.playback.handle.name.clone();
        let described = describe_source(&Info { format: session.format(), ..*session.info() });
        bars::top_bar(ui, chrome.menus, &name, &described, |ui| files::export_menu(ui, session));
        self.status.show(ui, chrome, session);
        session.update_look();
        self.side_panel(ui);
        let swap_iq = self.session.playback.controls.input.swap_iq;
        self.session.annotations.iter_mut().for_each(|annotations| annotations.set_swap_iq(swap_iq));
        self.each_tool(|tool, session| tool.show_bars(ui, session));
        let session = &mut self.session;
        session.update_look();
        CentralPanel::no_frame().show(ui, |ui| plots::show(ui, session, &mut self.tools, &mut self.mouse)).inner?;
        files::show_dialog(ui, session);
        session.show_toast(ui);
        Ok(())
    }

    fn act(&mut self, egui: &egui::Context, preferences: &mut Preferences) -> Option<ScreenRequest> {
        self.carry_out(egui);
        let Session { playback, plots, calibrations, .. } = &self.session;
        let mut now = ViewerSettings { controls: playback.controls, style: plots.look.style };
        if plots.is_turned {
            now.style.time = TimeDirection::Down;
        }
        // What follows from the bandwidth or the view is no choice of the user's.
        if now.controls.has_fitted_size() {
            now.controls.framing.fft_size = self.remembered.controls.framing.fft_size;
        }
        if now.controls.has_fitted_overlap() {
            now.controls.framing.overlap = self.remembered.controls.framing.overlap;
        }
        let mut before = std::mem::replace(&mut self.remembered, now);
        // A value that is chosen in place of "automatic" is stored, even if it is the one that the file opened with.
        let (was, is) = (before.controls.automatic, now.controls.automatic);
        if was.size && !is.size {
            before.controls.framing.fft_size = 0;
        }
        if was.overlap && !is.overlap {
            before.controls.framing.overlap = 100.0;
        }
        preferences.remember(&playback.handle, calibrations.gain, &before, &now);
        self.follow_gain(Some(preferences));
        self.each_tool(|tool, session| tool.remember(session, preferences));
        self.session.request.take()
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        self.tools.iter_mut().try_for_each(|tool| tool.draw(height))?;
        self.session.plots.draw(height)
    }

    fn set_hidden(&mut self, _is_hidden: bool) {
        self.each_tool(|tool, _| tool.hide());
    }

    fn announce(&mut self, outcome: Result<String>) {
        self.session.announce(outcome);
    }

    fn source(&self) -> Option<&Handle> {
        Some(self.session.opened())
    }

    fn check(&mut self) -> Result<()> {
        self.session.playback.check()?;
        self.session.sweeping.check()?;
        self.each_tool(|tool, session| tool.receive(session));
        Ok(())
    }

    fn suspend(&mut self) -> bool {
        self.session.plots.view.free_textures();
        let is_done = self.session.playback.suspend()
            & self.session.sweeping.suspend()
            & self.release_tools(|tool| tool.suspend())
            & self.session.files.jobs.suspend();
        self.each_tool(|tool, session| tool.receive(session));
        is_done
    }

    fn ask_for_less(&mut self) -> Option<String> {
        let (usual, Controls { framing, resolution, traces, .. }) =
            (Framing::default().fft_size, &mut self.session.playback.controls);
        if framing.fft_size > usual {
            (framing.fft_size, *resolution) = (usual, ResolutionChoice::default());
            return Some(format!("The FFT size is back at {usual}"));
        }
        std::mem::take(&mut traces.all_channels).then(|| "Only one channel is shown".into())
    }

    fn revive(&mut self, devices: &Devices) -> Result<()> {
        (self.session.refusal, self.status) = (None, StatusFigures::default());
        self.session.sweeping.revive(devices.interop.context())?;
        self.session.playback.revive(devices.interop.context())
    }

    fn name(&self) -> &str {
        &self.session.playback.handle.name
    }

    fn wind_down(&mut self) -> bool {
        self.session.playback.wind_down()
            & self.session.sweeping.wind_down()
            & self.release_tools(|tool| tool.wind_down())
            & self.session.files.jobs.are_idle()
    }

    fn finish_exports(&mut self) -> Result<()> {
        let recorded = self.session.playback.listening.finish();
        self.session.playback.listening.report().shortfalls().into_iter().for_each(warn);
        self.session.files.jobs.finish().and(recorded)
    }

    fn stop(&mut self) -> Result<Counts> {
        self.wind_down();
        let others = self.session.sweeping.stop();
        let counts = self.session.playback.stop();
        self.each_tool(|tool, session| tool.close(session));
        Ok(counts?.plus(others?))
    }
}
