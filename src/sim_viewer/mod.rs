//! A simulation or an image in the window.

mod chart;
mod export;
mod keys;
mod legend;
mod panel;
mod panes;
mod pictures;
mod sky;
mod still;

use std::path::PathBuf;

use anyhow::Result;
use egui::{CentralPanel, Key, Rect, Ui};

use self::export::{Contents, Exports};
use self::panel::{SimChoices, SimFacts};
pub use self::still::{SkyCamera, picture_size};
use crate::dsp::units::rate_text;
use crate::fft::{Compute, Target};
use crate::render::{CanvasView, Look, Painter, SkyLook, SpectrumView};
use crate::screen::meter::Meter;
use crate::screen::{Chrome, Devices, Screen, ScreenRequest};
use crate::settings::Preferences;
use crate::sims::thread::{self, FrameOptions, ProbeView, Shot, SimCommand, SimFrame, SimReport, SimStatus, SimThread};
use crate::sims::{Description, Model, Pane, Pointer, Reading, Recipe, Setup, Stroke, Values};
use crate::stream::Counts;
use crate::threads::Waker;
use crate::widgets::bars;
use crate::widgets::plot::{PlotLayout, viewport};

/// Until the first layout says otherwise.
const FIRST_PROBE_WIDTH: usize = 256;
/// Grids are shrunk to no less than this many texels for each point of scale, which fills a large window.
const LONGEST_SIDE: f32 = 900.0;

pub struct SimViewer {
    /// `None` from a failure of the device until it is next shown.
    thread: Option<SimThread>,
    /// As it began. Only its values are brought up to date, when it must begin again.
    setup: Setup,
    probe_fft: Option<usize>,
    past_counts: Counts,
    wake: Waker,
    canvas: CanvasView,
    probe: SpectrumView,
    name: String,

    description: Description,
    values: Values,
    has_new_values: bool,
    choices: SimChoices,
    options: FrameOptions,
    paused: bool,
    status: Option<SimStatus>,
    probe_view: Option<ProbeView>,
    steps: Meter,
    last_stroke: Option<Stroke>,
    wanted_file: Option<PathBuf>,
    exports: Exports,
    /// The frame that has been painted. It is kept back, and the run waits, while a recording's writer is behind.
    spent_frame: Option<Box<SimFrame>>,
    pointer: Option<Pointer>,
    reading: Option<(Pane, Reading)>,
    pixels_per_point: f32,
    /// All that lies between the bars and the panel.
    area: Rect,
    placed: Vec<(Pane, Rect)>,
    probe_plot: Option<(PlotLayout, Look)>,
}

impl SimViewer {
    pub fn start(devices: &Devices, recipe: &Recipe, probe_fft: Option<usize>, wake: Waker) -> Result<Self> {
        let gl = devices.interop.gl();
        let setup = recipe.resolve(Some(&Target::of(devices.interop.context().device())))?;
        let reads_signal = matches!(&setup.model, Model::User(script) if script.signal.is_some());
        let mut screen = Self {
            canvas: CanvasView::new(gl)?,
            probe: SpectrumView::new(gl)?,
            name: setup.model.name(),

            description: setup.description.clone(),
            values: setup.values.clone(),
            has_new_values: false,
            choices: SimChoices {
                tool: 0,
                shows_spectrum: setup.description.drawn_on != Pane::Particles && !reads_signal,
                spectrum_is_large: false,
                path: String::new(),
            },
            options: FrameOptions { panes: Vec::new(), probe_width: FIRST_PROBE_WIDTH },
            thread: None,
            setup,
            probe_fft,
            past_counts: Counts::default(),
            exports: Exports::new(wake.clone()),
            wake,
            paused: false,
            status: None,
            probe_view: None,
            steps: Meter::default(),
            last_stroke: None,
            wanted_file: None,
            spent_frame: None,
            pointer: None,
            reading: None,
            pixels_per_point: 1.0,
            area: Rect::NOTHING,
            placed: Vec::new(),
            probe_plot: None,
        };
        screen.start_thread(devices)?;
        Ok(screen)
    }

    fn start_thread(&mut self, devices: &Devices) -> Result<()> {
        let (compute, wake) = (Compute::new(devices.interop.context())?, self.wake.clone());
        let (setup, frames_per_second) = (self.setup.clone(), devices.frames_per_second());
        self.thread = Some(thread::start(compute, setup, self.probe_fft, frames_per_second, move || wake()));
        self.options.panes.clear();
        self.pointer = None;
        self.send_options();
        self.send(SimCommand::Pause(self.paused));
        self.send(SimCommand::NextFrame(None));
        Ok(())
    }

    fn send(&self, command: SimCommand) {
        if let Some(thread) = &self.thread {
            thread.send(command);
        }
    }

    /// The large one first.
    fn panes(&self) -> Vec<Pane> {
        let mut panes = vec![Pane::Field];
        if self.description.drawn_on == Pane::Particles {
            panes.insert(0, Pane::Particles);
        }
        panes.extend((!self.description.has_steps()).then_some(Pane::Original));
        if self.choices.shows_spectrum {
            panes.insert(if self.choices.spectrum_is_large { 0 } else { panes.len() }, Pane::Spectrum);
        }
        panes
    }

    fn send_options(&mut self) {
        let probe_width = self.probe_plot.map_or(self.options.probe_width, |(layout, _)| layout.pixels()[0]);
        let options = FrameOptions { panes: self.panes(), probe_width };
        if options != self.options {
            self.options = options.clone();
            self.send(SimCommand::Show(options));
        }
    }

    fn transport(&mut self, ui: &mut Ui) {
        if self.status.is_some() {
            self.exports.controls(ui, self.contents(), &self.setup, &self.description, &self.values);
        }
        let has_steps = self.description.has_steps();
        let was_paused = self.paused;
        if has_steps {
            self.paused ^= bars::button(ui, if self.paused { "Resume" } else { "Pause" }, "Space", true)
                || bars::shortcut(ui, Key::Space);
            if bars::button(ui, "Step", "Pause, and take one step (S)", true) || bars::shortcut(ui, Key::S) {
                self.paused = true;
                self.send(SimCommand::Step);
            }
        }
        if self.paused != was_paused {
            self.set_hidden(false);
        }
        let reset = if has_steps || self.setup.init.is_some() { "Reset" } else { "Clear notches" };
        if bars::button(ui, reset, "R", true) || bars::shortcut(ui, Key::R) {
            self.send(SimCommand::Reset);
        }
    }

    fn figures(&self) -> Vec<(String, bool)> {
        let Some(status) = self.status.as_ref().filter(|_| self.description.has_steps()) else { return Vec::new() };
        let pace = match (status.blow_up.is_some(), self.paused) {
            (true, _) => ("stopped".into(), true),
            (_, true) => ("paused".into(), true),
            _ => (rate_text(self.steps.per_second(), "steps/s"), false),
        };
        let reloading = status.is_reloading.then(|| ("trying the new version".into(), true));
        let recording = self.exports.recorded_frames().map(|frames| (format!("recording, frame {frames}"), true));
        let played = status.source.as_ref().and_then(|source| source.1).map(|time| (format!("{time:.1} s"), false));
        let clocks = played.into_iter().chain([(format!("step {}", status.steps), false), pace]);
        reloading.into_iter().chain(recording).chain(clocks).collect()
    }

    fn contents(&self) -> Contents {
        Contents {
            has_steps: self.description.has_steps(),
            has_particles: self.description.drawn_on == Pane::Particles,
            has_chart: self.status.as_ref().is_some_and(|status| status.chart.is_some()),
            has_probe: self.probe_view.is_some(),
        }
    }

    /// Its lines for Help > Keys: a heading, the keys and what they do.
    pub fn keys(&self) -> Vec<[String; 3]> {
        keys::list(&self.description, self.contents())
    }

    fn take_frame(&mut self, devices: &Devices, painter: &Painter, mut frame: Box<SimFrame>) -> Result<()> {
        let probe = frame.probe.as_ref().map(|(snapshot, _)| (&mut self.probe, snapshot));
        let longest_side = (LONGEST_SIDE * self.pixels_per_point) as usize;
        self.canvas.paint(&devices.interop, painter, &frame.canvas, longest_side, probe)?;
        self.steps.record(frame.status.total_steps);
        (self.status, self.probe_view) = (Some(frame.status.clone()), frame.probe.as_ref().map(|probe| probe.1));
        match frame.shot.take() {
            Some(Shot::Pixels(raster)) => self.exports.add_frame(raster),
            Some(Shot::Particles) => {
                self.exports.add_frame(still::photograph(&mut self.canvas, devices.interop.gl(), &self.values)?)
            }
            None => {}
        }
        self.spent_frame = Some(frame);
        Ok(())
    }
}

impl Screen for SimViewer {
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool> {
        if self.thread.is_none() {
            self.start_thread(devices)?;
        }
        while let Some(report) = self.thread.as_mut().map_or(Ok(None), SimThread::poll)? {
            match report {
                SimReport::Reloaded(description, values) => (self.description, self.values) = (*description, values),
                SimReport::Reading(pane, reading) => self.reading = Some((pane, reading)),
                SimReport::Exported(outcome) => self.exports.announce(outcome),
                SimReport::Frame(frame) => self.take_frame(devices, painter, frame)?,
            }
        }
        // Asking only now keeps a frame to one hand-over.
        if let Some(frame) = self.spent_frame.take_if(|_| !self.exports.is_behind()) {
            self.send(SimCommand::NextFrame(Some(frame)));
        }
        if let Some(output) = self.exports.waiting_particles.take_if(|_| self.status.is_some()) {
            self.exports
                .write_picture(still::photograph(&mut self.canvas, devices.interop.gl(), &self.values)?, output);
        }
        Ok(self.status.is_some())
    }

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()> {
        let (before, mut details) = (self.values.clone(), format!("{} x {}", self.setup.size[0], self.setup.size[1]));
        let census = self.status.as_ref().and_then(|status| status.census);
        details.extend(census.map(|_| format!(" x {}", self.setup.size[0])));
        let source = self.status.as_ref().and_then(|status| status.source.as_ref());
        details.extend(source.map(|(name, _)| format!("  ·  {name}")));
        bars::top_bar(ui, chrome.menus, &self.name.clone(), &details, |ui| self.transport(ui));
        let notes = self
            .status
            .iter()
            .flat_map(|status| status.blow_up.iter().chain(&status.refusal).chain(&status.source_cautions));
        let caution = census.and_then(|census| census.caution());
        chrome.status_bar(ui, self.figures(), notes.chain(&caution));
        let kernels = self.status.as_ref().map_or(&[][..], |status| &status.kernels);
        let facts = SimFacts { description: &self.description, kernels, has_init: self.setup.init.is_some() };
        self.wanted_file = panel::show(ui, &facts, &mut self.values, &mut self.choices);
        let shown = CentralPanel::no_frame().show(ui, |ui| {
            self.pictures(ui);
            self.exports.show(ui, self.area, &self.setup, &self.values);
            self.read_probe(ui)
        });
        self.has_new_values |= self.values != before;
        shown.inner
    }

    fn act(&mut self, _egui: &egui::Context, _preferences: &mut Preferences) -> Option<ScreenRequest> {
        if std::mem::take(&mut self.has_new_values) {
            self.send(SimCommand::Set(self.values.clone()));
        }
        self.send_options();
        std::mem::take(&mut self.exports.commands).into_iter().for_each(|command| self.send(command));
        self.wanted_file.take().map(ScreenRequest::Open).or_else(|| self.exports.view_request(self.area))
    }

    fn announce(&mut self, outcome: Result<String>) {
        self.exports.announce(outcome);
    }

    fn draw(&mut self, height: usize) -> Result<()> {
        for &(pane, rect) in &self.placed {
            let is_image_spectrum = pane == Pane::Spectrum && !self.description.has_steps();
            let viewport = viewport(rect, self.pixels_per_point, height);
            match pane {
                Pane::Particles => self.canvas.draw_sky(viewport, &SkyLook::of(&self.values))?,
                _ => self.canvas.draw(pane, viewport, is_image_spectrum)?,
            }
        }
        Ok(self.probe_plot.map_or(Ok(()), |(layout, look)| self.probe.draw(&look, &layout.panes(height)))?)
    }

    /// Unlike a signal, a simulation can wait, and leave the device to whatever is shown.
    fn set_hidden(&mut self, is_hidden: bool) {
        self.steps.clear();
        self.send(SimCommand::Pause(is_hidden || self.paused));
    }

    fn suspend(&mut self) -> bool {
        self.canvas.free_textures();
        self.probe.free_textures();
        (self.probe_plot, self.placed, self.spent_frame) = (None, Vec::new(), None);
        self.exports.end_recording();
        if let Some(mut thread) = self.thread.take_if(SimThread::close) {
            let steps = self.status.take().map_or(0, |status| status.total_steps);
            self.past_counts = self.past_counts.plus(thread.stop().unwrap_or(Counts { steps, ..Counts::default() }));
            // Its state was on the device, so it will begin again, with its sliders where they are.
            let Setup { description, values, .. } = &mut self.setup;
            if *description == self.description {
                values.clone_from(&self.values);
            }
            (self.description, self.values) = (description.clone(), values.clone());
        }
        self.thread.is_none()
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn wind_down(&mut self) -> bool {
        self.thread.as_mut().is_none_or(SimThread::close) & self.exports.wind_down()
    }

    fn finish_exports(&mut self) -> Result<()> {
        let mut outcome = self.exports.finish();
        while let Some(Ok(Some(report))) = self.thread.as_mut().map(SimThread::poll) {
            if let SimReport::Exported(last) = report {
                outcome = outcome.and(last.map(drop));
            }
        }
        let Some(signal) = &self.setup.signal else { return outcome };
        signal.handle.finish_recording();
        outcome.and(signal.handle.check_losses())
    }

    fn stop(&mut self) -> Result<Counts> {
        Ok(self.past_counts.plus(self.thread.as_mut().map_or(Ok(Counts::default()), SimThread::stop)?))
    }
}
