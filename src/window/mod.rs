//! The window: its events, when it draws, and what it writes at exit.

mod blank;
mod departure;
mod diagnostics;
mod file_menu;
mod help;
mod identity;
mod opener;
mod opening;
mod outage;
mod shell;
mod simulations_menu;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use egui_winit::accesskit_winit::{self, WindowEvent as ReaderEvent};
use serde_json::json;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoopProxy};
use winit::window::{Fullscreen, Window, WindowId};

use self::departure::Departure;
pub use self::opening::Opening;
use self::outage::DeviceKeeper;
pub use self::shell::Shell;
use crate::formats::output::Output;
use crate::formats::raster::Raster;
use crate::gpu::interop::{InteropChoice, Path};
use crate::gpu::opencl::DeviceKind;
use crate::gpu::opengl::open_window;
use crate::gpu::platform::{self, BindingChoice};
use crate::render::Theme;
use crate::screen::meter::{self, Meter};
use crate::screen::{DeviceOptions, Devices, Gui, Offscreen, warn};
use crate::settings::Preferences;
use crate::threads::Waker;

const PRODUCT: &str = "Wavefall";
const OUTAGE_FRAMES_PER_SECOND: f64 = 30.0;

pub struct WindowOptions {
    pub device: DeviceOptions,
    /// Exit after this many frames that show a picture.
    pub frames: Option<u64>,
    pub screenshot: Option<Output>,
    pub stats: Option<Output>,
    /// In place of the one that is remembered.
    pub theme: Option<Theme>,
    /// Is given a way to close the window, once it is open.
    pub on_interrupt: fn(Box<dyn FnOnce() + Send>),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "there is no display to open a window on. Run this from a desktop (DISPLAY or WAYLAND_DISPLAY must name one), \
     or draw to a file with `wavefall render SOURCE -o picture.png`"
)]
pub struct NoDisplay;

/// From other threads.
enum Nudge {
    Draw,
    Close,
    ScreenReader(ReaderEvent),
}

impl From<accesskit_winit::Event> for Nudge {
    fn from(event: accesskit_winit::Event) -> Self {
        Self::ScreenReader(event.window_event)
    }
}

/// Shows `first`, and whatever the user switches to, until the window is closed.
pub fn run_window(options: WindowOptions, mut preferences: Preferences, first: Opening) -> Result<()> {
    preferences.override_theme(options.theme);
    preferences.notices().iter().for_each(warn);
    let event_loop = platform::event_loop(prefers_x11(&options.device)).map_err(|_| NoDisplay)?;
    let proxy = event_loop.create_proxy();
    let mut app = App { options, first: Some((preferences, first)), proxy, running: None, outcome: Ok(()) };
    event_loop.run_app(&mut app).context("the connection to the display was lost")?;
    app.outcome
}

/// On Wayland, NVIDIA's driver shares only through XWayland.
fn prefers_x11(options: &DeviceOptions) -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let shares = |gl| {
        let offscreen =
            Offscreen::open(&DeviceOptions { gl, interop: InteropChoice::Auto, device: options.device.clone() });
        offscreen.is_ok_and(|offscreen| *offscreen.devices.interop.path() == Path::Shared)
    };
    match options.gl {
        BindingChoice::Glx => true,
        BindingChoice::Egl => false,
        BindingChoice::Auto => {
            let has_both = is_set("WAYLAND_DISPLAY") && is_set("DISPLAY");
            has_both
                && options.interop != InteropChoice::Copy
                && !shares(BindingChoice::Egl)
                && shares(BindingChoice::Glx)
        }
    }
}

struct App {
    options: WindowOptions,
    first: Option<(Preferences, Opening)>,
    proxy: EventLoopProxy<Nudge>,
    running: Option<OpenWindow>,
    outcome: Result<()>,
}

/// The fields drop in order: the screens' textures and threads, the contexts, the window.
struct OpenWindow {
    shell: Shell,
    keeper: DeviceKeeper,
    gui: Gui,
    input: egui_winit::State,
    window: Arc<Window>,
    title: String,
    size: [usize; 2],
    is_hidden: bool,
    frames: u64,
    frame_meter: Meter,
    opened: Instant,
    /// Frames are never drawn before this, however many are asked for.
    earliest_frame: Instant,
    next_frame: Option<Instant>,
}

impl OpenWindow {
    fn open(
        event_loop: &ActiveEventLoop,
        options: &WindowOptions,
        (preferences, first): (Preferences, Opening),
        proxy: EventLoopProxy<Nudge>,
    ) -> Result<Self> {
        // Wayland has no primary monitor.
        let monitor = event_loop.primary_monitor().or_else(|| event_loop.available_monitors().next());
        let room = monitor.map(|monitor| monitor.size().to_logical::<f64>(monitor.scale_factor()));
        let fit = |wanted: f64, room: Option<f64>| {
            room.filter(|&room| room >= 400.0).map_or(wanted, |room| wanted.min((room * 0.92).floor()))
        };
        let attributes = Window::default_attributes()
            .with_title(PRODUCT)
            .with_inner_size(LogicalSize::new(
                fit(1440.0, room.map(|room| room.width)),
                fit(900.0, room.map(|room| room.height)),
            ))
            .with_min_inner_size(LogicalSize::new(560.0, 340.0))
            .with_visible(false);
        let (window, gl) = open_window(event_loop, &identity::identified(attributes), options.device.gl)?;
        let (devices, gui) = (Devices::open(&gl, &options.device)?, Gui::new(&gl)?);
        devices.notes.iter().for_each(warn);
        crate::process::limit_heap(devices.interop.context().device().kind == DeviceKind::Cpu);
        let (closer, for_readers) = (proxy.clone(), proxy.clone());
        // The loop is gone once the window has closed.
        let waker: Waker = Arc::new(move || _ = proxy.send_event(Nudge::Draw));
        (options.on_interrupt)(Box::new(move || _ = closer.send_event(Nudge::Close)));
        let keeper = DeviceKeeper::new(devices, options.device.clone(), options.frames.is_none());
        let shell = Shell::open(keeper.devices().context("there is no device")?, preferences, first, waker)?;
        let scale = Some(window.scale_factor() as f32);
        let mut input = egui_winit::State::new(
            gui.egui.clone(),
            egui::ViewportId::ROOT,
            event_loop,
            scale,
            None,
            Some(gl.largest_texture()),
        );
        // AccessKit insists on a window that has not been shown yet.
        input.init_accesskit(event_loop, &window, for_readers);
        window.set_visible(true);
        let now = Instant::now();
        Ok(Self {
            shell,
            keeper,
            gui,
            input,
            window,
            title: String::new(),
            size: [0; 2],
            is_hidden: false,
            frames: 0,
            frame_meter: Meter::default(),
            opened: now,
            earliest_frame: now,
            next_frame: Some(now),
        })
    }

    fn want_frame_in(&mut self, delay: Duration) {
        let wanted = Instant::now().checked_add(delay).map(|time| time.max(self.earliest_frame));
        self.next_frame = [self.next_frame, wanted].into_iter().flatten().min();
    }

    /// The tree of widgets is built only while a screen reader wants it.
    fn answer_screen_reader(&mut self, event: ReaderEvent) {
        match event {
            ReaderEvent::InitialTreeRequested => self.gui.egui.enable_accesskit(),
            ReaderEvent::ActionRequested(request) => self.input.on_accesskit_action_request(request),
            ReaderEvent::AccessibilityDeactivated => self.gui.egui.disable_accesskit(),
        }
        self.want_frame_in(Duration::ZERO);
    }

    /// Notices a failure and mends it, whether or not the window is being drawn.
    fn tend_device(&mut self) -> Result<()> {
        if let Some(Err(error)) = self.keeper.devices().map(|_| self.shell.check()) {
            self.fail(error)?;
        }
        if let Some(delay) = self.keeper.mend(&self.gui.gl, &mut self.shell)? {
            self.want_frame_in(delay);
        }
        Ok(())
    }

    fn fail(&mut self, error: anyhow::Error) -> Result<()> {
        self.want_frame_in(Duration::ZERO);
        self.keeper.fail(error, &mut self.shell, self.frames > 0)
    }

    fn take_turn(&mut self) -> Result<()> {
        match self.draw_frame() {
            Err(error) if self.keeper.devices().is_some() => self.fail(error),
            // With not even OpenGL left, there is no way to say so.
            outcome => outcome,
        }
    }

    fn draw_frame(&mut self) -> Result<()> {
        let pixels: [u32; 2] = self.window.inner_size().into();
        if pixels.contains(&0) {
            return Ok(());
        }
        // The schedule may slip by one frame and catch up, so that jitter does not lower the rate.
        let pace = self.keeper.devices().map_or(OUTAGE_FRAMES_PER_SECOND, Devices::frames_per_second);
        let (now, interval) = (Instant::now(), Duration::from_secs_f64(1.0 / pace));
        self.earliest_frame = (self.earliest_frame + interval).clamp(now, now + interval);
        if std::mem::replace(&mut self.size, pixels.map(|side| side as usize)) != self.size {
            self.gui.gl.resize(pixels)?;
        }

        let has_picture = self.keeper.devices().map_or(Ok(false), |devices| self.shell.paint(devices))?;
        let has_device = self.keeper.devices().is_some();
        let title = format!("{} - {PRODUCT}", if has_device { self.shell.name() } else { "The device has failed" });
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
        let frames_per_second = self.frame_meter.per_second();
        let input = self.input.take_egui_input(&self.window);
        let (requests, delay) = self.gui.lay_out(input, |ui| {
            ui.ctx().accesskit_node_builder(egui::accesskit_root_id(), |window| window.set_label(&*self.title));
            match self.keeper.devices() {
                Some(devices) => self.shell.lay_out(ui, devices, frames_per_second)?,
                None => self.keeper.show_outage(ui, &mut self.shell),
            }
            self.shell.show_departure(ui);
            Ok(())
        })?;
        self.input.handle_platform_output(&self.window, requests);
        self.gui.draw(self.size, || if has_device { self.shell.draw(self.size[1]) } else { Ok(()) })?;
        self.window.pre_present_notify();
        self.gui.gl.swap()?;
        if std::mem::take(&mut self.shell.requests.toggle_full_screen) {
            self.window.set_fullscreen(self.window.fullscreen().xor(Some(Fullscreen::Borderless(None))));
        }
        if let Some((path, area)) = self.shell.requests.picture.take() {
            let outcome = self.save_picture(&path, area).context("Not exported");
            self.shell.announce(outcome.map(|()| format!("Saved {}", path.display())));
        }

        self.frames += u64::from(has_picture);
        self.frame_meter.record(self.frames);
        self.want_frame_in(delay);
        if frames_per_second > 0.0 {
            // If nothing else comes, one more frame lets the rates in the status bar fall to zero.
            self.want_frame_in(meter::WINDOW + interval);
        }
        Ok(())
    }

    fn save_picture(&mut self, path: &std::path::Path, area: egui::Rect) -> Result<()> {
        let (whole, scale) =
            (self.gui.capture(self.size, || self.shell.draw(self.size[1]))?, self.gui.egui.pixels_per_point());
        let pixels = |points: egui::Rangef, limit: usize| {
            let [start, end] = [points.min, points.max].map(|edge| ((edge * scale).round() as usize).min(limit));
            start..end.max(start)
        };
        let (columns, rows) = (pixels(area.x_range(), self.size[0]), pixels(area.y_range(), self.size[1]));
        let lines = whole.chunks(4 * self.size[0]).skip(rows.start).take(rows.len());
        let part: Vec<_> = lines.flat_map(|line| &line[4 * columns.start..4 * columns.end]).copied().collect();
        Raster::opaque([columns.len(), rows.len()], &part).write(&Output::new(path, &[])?)
    }

    fn close(mut self, options: &WindowOptions) -> Result<()> {
        if self.size == [0; 2] {
            // It was interrupted before its first frame, which a screenshot needs.
            self.draw_frame()?;
        }
        let (seconds, counts) = (self.opened.elapsed().as_secs_f64(), self.shell.stop()?);
        self.keeper.take_failure().map_or(Ok(()), Err)?;
        if let Some((output, Devices { interop, .. })) = options.stats.as_ref().zip(self.keeper.devices()) {
            let stats = json!({
                "interop": interop.path().to_string(),
                "gl_binding": interop.gl().handles().binding.to_string(),
                "device": interop.context().device().name,
                "frames": self.frames,
                "samples_in": counts.samples_in,
                "samples_analysed": counts.samples_analysed,
                "samples_dropped": counts.samples_dropped(),
                "readback_bytes": self.keeper.readback_bytes(),
                "seconds": seconds,
                "steps": counts.steps,
            });
            output.write(|file| Ok(writeln!(file, "{stats:#}")?))?;
        }
        if let Some(output) = &options.screenshot {
            Raster::opaque(self.size, &self.gui.capture(self.size, || self.shell.draw(self.size[1]))?).write(output)?;
        }
        self.shell.check_losses()
    }
}

impl App {
    fn exit(&mut self, event_loop: &ActiveEventLoop, outcome: Result<()>) {
        // Contexts must go while the display connection is still open.
        let is_stuck =
            self.running.as_mut().is_some_and(|running| running.keeper.wait_unless_stuck(&mut running.shell));
        self.outcome = match (self.running.take(), outcome) {
            (Some(mut running), outcome) if is_stuck => {
                running.shell.save_what_can_be();
                let failure = running.keeper.take_failure();
                // Dropping it would wait for the driver.
                std::mem::forget(running);
                outcome.and(failure.map_or(Ok(()), Err))
            }
            (Some(running), Ok(())) => running.close(&self.options),
            // The settings are still saved, and a recording finished.
            (Some(mut running), failure) => failure.and(running.shell.stop().map(drop)),
            (None, outcome) => outcome,
        };
        event_loop.exit();
    }
}

impl ApplicationHandler<Nudge> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        match self.first.take().map(|first| OpenWindow::open(event_loop, &self.options, first, self.proxy.clone())) {
            Some(Ok(running)) => self.running = Some(running),
            Some(Err(error)) => self.exit(event_loop, Err(error)),
            None => {}
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, nudge: Nudge) {
        match (&mut self.running, nudge) {
            (Some(running), Nudge::Draw) => running.want_frame_in(Duration::ZERO),
            (Some(running), Nudge::Close) => running.shell.depart(Departure::interrupt()),
            (Some(running), Nudge::ScreenReader(event)) => running.answer_screen_reader(event),
            (None, _) => {}
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(running) = &mut self.running else { return };
        match event {
            WindowEvent::CloseRequested if self.options.frames.is_some() => {
                running.shell.depart(Departure::unattended());
            }
            WindowEvent::CloseRequested => {
                running.shell.quit();
                // It may have been closed from a task bar, where its question would not be seen.
                if running.is_hidden {
                    running.window.set_minimized(false);
                    running.window.focus_window();
                }
            }
            WindowEvent::RedrawRequested => match (running.take_turn(), self.options.frames) {
                (Err(error), _) => self.exit(event_loop, Err(error)),
                (Ok(()), Some(limit)) if running.frames >= limit => self.exit(event_loop, Ok(())),
                // A still picture would otherwise never reach the limit.
                (Ok(()), Some(_)) => running.want_frame_in(Duration::ZERO),
                (Ok(()), None) => {}
            },
            event => {
                if let WindowEvent::Occluded(is_hidden) = event {
                    running.is_hidden = is_hidden && self.options.frames.is_none();
                    running.want_frame_in(Duration::ZERO);
                }
                if running.input.on_window_event(&running.window, &event).repaint {
                    running.want_frame_in(Duration::ZERO);
                }
            }
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        let Some(running) = &mut self.running else { return };
        if running.shell.departure_is_pending() {
            running.want_frame_in(departure::POLL);
            if running.shell.carry_on_departure() {
                return self.exit(event_loop, Ok(()));
            }
        }
        if running.next_frame.take_if(|time| *time <= Instant::now()).is_some() {
            // A compositor may hold back a hidden window's frames for as long as it likes.
            if let Err(error) = running.tend_device() {
                return self.exit(event_loop, Err(error));
            }
            if !running.is_hidden {
                running.window.request_redraw();
            }
        }
        event_loop.set_control_flow(running.next_frame.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn exiting(&mut self, event_loop: &ActiveEventLoop) {
        if self.running.is_some() {
            self.exit(event_loop, Ok(()));
        }
    }
}
