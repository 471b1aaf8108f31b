//! The tabs of the one window: the analyser, the simulations, an image and a user's kernels.

use std::any::Any;
use std::path::{Path, PathBuf};

use anyhow::Result;
use egui::{Key, Rect, Ui};

use super::blank::Blank;
use super::departure::{Departure, Goal};
use super::diagnostics::Diagnostics;
use super::file_menu::{self, FileChoice};
use super::help::{self, Topic};
use super::opener::{Asker, OpenOutcome, Opener};
use super::opening::{ANALYZER, KERNEL, Opening, TABS};
use super::simulations_menu;
use crate::fft::Compute;
use crate::formats::input::ends_in;
use crate::playback::Tempo;
use crate::render::Painter;
use crate::screen::{Chrome, Devices, Screen, ScreenRequest, warn};
use crate::settings::{OpenRequest, Preferences};
use crate::sim_viewer::SimViewer;
use crate::source::{Handle, Kind};
use crate::stream::Counts;
use crate::threads::{Background, Waker};
use crate::viewer::Viewer;
use crate::widgets::{bars, theme};

/// What only the window itself can do.
#[derive(Default)]
pub(super) struct WindowRequests {
    pub toggle_full_screen: bool,
    /// Where to save which part of the frame.
    pub picture: Option<(PathBuf, Rect)>,
}

/// All that the window shows. It needs no window itself: a frame is `paint`, `lay_out`, `show_departure` and `draw`.
pub struct Shell {
    screens: [Option<Box<dyn Screen>>; TABS.len()],
    tab: usize,
    /// A screen that is starting, and takes over its tab once it has a picture.
    coming: Option<(usize, Box<dyn Screen>)>,
    /// Screens that are no longer wanted. One may be compiling, and the window must not wait for that.
    leaving: Vec<Box<dyn Screen>>,
    painter: Option<Painter>,
    coming_painter: Option<Background<crate::gpu::Result<Painter>>>,
    wake: Waker,
    notice: Option<String>,
    diagnostics: Diagnostics,
    shows_keys: bool,
    /// Whether egui has been given the theme that the window starts in.
    has_theme: bool,
    preferences: Preferences,
    opener: Opener,
    /// A source that waits for a screen that is leaving to let go of a radio or a port.
    queued: Option<(OpenRequest, Asker)>,
    /// Set while the user is asked about events, or files are finished.
    departure: Option<Departure>,
    /// The user has quit, and so has had the choice of saving the events.
    has_quit: bool,
    pub(super) requests: WindowRequests,
    /// The counts of screens that have been replaced.
    past_counts: Counts,
    /// The first loss of samples or files that any source has had.
    losses: Result<()>,
}

impl Shell {
    pub fn open(devices: &Devices, preferences: Preferences, first: Opening, wake: Waker) -> Result<Self> {
        let mut shell = Self {
            screens: Default::default(),
            tab: first.tab(),
            coming: None,
            leaving: Vec::new(),
            painter: None,
            coming_painter: None,
            opener: Opener::new(wake.clone()),
            wake,
            notice: None,
            shows_keys: false,
            has_theme: false,
            preferences,
            queued: None,
            departure: None,
            has_quit: false,
            requests: WindowRequests::default(),
            diagnostics: Diagnostics::default(),
            past_counts: Counts::default(),
            losses: Ok(()),
        };
        shell.start_painter(devices)?;
        shell.screens[shell.tab] = Some(shell.start(devices, first)?);
        Ok(shell)
    }

    fn start_painter(&mut self, devices: &Devices) -> Result<()> {
        let compute = Compute::new(devices.interop.context())?;
        self.coming_painter = Some(Background::start(self.wake.clone(), move || Painter::new(&compute)));
        Ok(())
    }

    fn start(&mut self, devices: &Devices, opening: Opening) -> Result<Box<dyn Screen>> {
        Ok(match opening {
            Opening::Question(wanted) => {
                self.opener.describe(wanted, None);
                Box::new(Blank)
            }
            Opening::Refusal(reason) => {
                self.notice = Some(reason);
                Box::new(Blank)
            }
            Opening::Unsure(parts) => {
                let Handle { spec, options, info, .. } = &parts.0.handle;
                self.opener.describe(OpenRequest { spec: spec.clone(), options: *options }, Some(info));
                self.start(devices, Opening::Analyzer(parts))?
            }
            Opening::Analyzer(parts) => {
                self.preferences.note_source(&parts.0.handle);
                let mut viewer = Viewer::start(devices, parts.0, parts.1, Tempo::RealTime, self.wake.clone())?;
                viewer.add_receivers(parts.2)?;
                Box::new(viewer)
            }
            Opening::Simulation { recipe, probe_fft } => {
                Box::new(SimViewer::start(devices, &recipe, probe_fft, self.wake.clone())?)
            }
        })
    }

    fn screen(&mut self) -> &mut dyn Screen {
        self.screens[self.tab].as_deref_mut().expect("the chosen tab always has a screen")
    }

    /// What the user opens in the window may fail, and that must not end what is already running.
    fn begin(&mut self, devices: &Devices, opening: Result<Opening>) {
        self.abandon_coming();
        if opening.as_ref().is_ok_and(|opening| opening.tab() == ANALYZER) {
            self.note_tuning();
        }
        match opening.and_then(|opening| Ok((opening.tab(), self.start(devices, opening)?))) {
            // The analyser makes no picture until it has been laid out.
            Ok((ANALYZER, screen)) => {
                self.leaving.extend(self.screens[ANALYZER].replace(screen));
                self.switch_to(ANALYZER);
            }
            Ok(coming) => (self.coming, self.notice) = (Some(coming), None),
            Err(error) => self.notice = Some(format!("{error:#}")),
        }
    }

    pub fn source(&self) -> Option<&Handle> {
        self.screens[ANALYZER].as_ref()?.source()
    }

    /// A radio opens next time as it was left.
    fn note_tuning(&mut self) {
        if let Some(handle) = self.source().filter(|handle| handle.kind == Kind::Live).cloned() {
            self.preferences.note_source(&handle);
        }
    }

    fn request_source(&mut self, devices: &Devices, wanted: OpenRequest, asker: Asker) {
        if ends_in(Path::new(&wanted.spec), &["cl", "png", "jpg", "jpeg"]) {
            self.opener.dismiss();
            return self.begin(devices, Opening::file(Path::new(&wanted.spec)));
        }
        if self.viewers().0.is_some_and(|screen| screen.unsaved_events() > 0) {
            self.departure.get_or_insert(Departure::new(Goal::Open(Box::new(wanted), asker)));
        } else {
            self.replace_source(wanted, asker);
        }
    }

    /// The viewer in its tab, and those that are leaving.
    fn viewers(&mut self) -> (Option<&mut Viewer>, impl Iterator<Item = &mut Viewer>) {
        let current = self.screens[ANALYZER].as_mut().and_then(|screen| as_viewer(screen.as_mut()));
        (current, self.leaving.iter_mut().filter_map(|screen| as_viewer(screen.as_mut())))
    }

    /// Asks first if that would lose events.
    pub fn quit(&mut self) {
        self.departure.take_if(|departure| matches!(departure.goal, Goal::Open(..)));
        self.departure.get_or_insert_with(|| Departure::new(Goal::Quit));
    }

    pub(super) fn depart(&mut self, departure: Departure) {
        self.departure = Some(departure);
    }

    pub fn departure_is_pending(&self) -> bool {
        self.departure.is_some()
    }

    /// Needs no frame, which a hidden window may never get. Says whether the window should close now.
    pub fn carry_on_departure(&mut self) -> bool {
        let Some(mut departure) = self.departure.take() else { return false };
        let (current, leaving) = self.viewers();
        match (departure.carry_on(current, leaving), departure) {
            (true, Departure { goal: Goal::Quit, asks, .. }) => {
                self.has_quit = asks;
                return true;
            }
            (true, Departure { goal: Goal::Open(wanted, asker), .. }) => self.replace_source(*wanted, asker),
            // The analyser says why its events could not be saved.
            (false, departure) if departure.is_abandoned() => self.switch_to_analyzer(),
            (false, departure) => self.departure = Some(departure),
        }
        false
    }

    fn switch_to_analyzer(&mut self) {
        if self.tab != ANALYZER && self.screens[ANALYZER].is_some() {
            self.switch_to(ANALYZER);
        }
    }

    pub fn show_departure(&mut self, ui: &Ui) {
        let Some(mut departure) = self.departure.take() else { return };
        let (current, leaving) = self.viewers();
        departure.show(ui, current, leaving);
        self.departure = Some(departure);
    }

    fn replace_source(&mut self, wanted: OpenRequest, asker: Asker) {
        // What was said of it last time need not be said again.
        let known = wanted.spec.to_str().and_then(|spec| self.preferences.request_for(spec));
        let wanted = known.filter(|_| !matches!(asker, Asker::Description(_))).unwrap_or(wanted);
        let is_soapy = |spec: &std::ffi::OsStr| spec.as_encoded_bytes().starts_with(b"soapy");
        let is_in_the_way = |open: &Handle| {
            open.kind == Kind::Live && (open.spec == wanted.spec || (is_soapy(&open.spec) && is_soapy(&wanted.spec)))
        };
        if self.source().is_some_and(is_in_the_way) {
            self.note_tuning();
            self.leaving.extend(self.screens[ANALYZER].replace(Box::new(Blank)));
        }
        self.queued = Some((wanted, asker));
    }

    fn carry_on_opening(&mut self, ui: &Ui, devices: &Devices) {
        let is_held = self.leaving.iter().any(|screen| screen.source().is_some_and(|handle| handle.kind == Kind::Live));
        if let Some((wanted, asker)) = self.queued.take_if(|_| !is_held) {
            self.opener.open(wanted, asker);
        }
        if !self.leaving.is_empty() {
            ui.ctx().request_repaint_after_secs(0.1);
        }
        let Some(outcome) = self.opener.show(ui) else { return };
        match outcome {
            OpenOutcome::Requested(wanted, asker) => self.request_source(devices, *wanted, asker),
            OpenOutcome::Opened(source) => {
                let opening = Opening::analyzer(*source, &mut self.preferences);
                self.begin(devices, Ok(opening));
            }
            OpenOutcome::Failed(reason) => self.notice = Some(reason),
        }
        ui.ctx().request_repaint();
    }

    fn obey_file_menu(&mut self, devices: &Devices, choice: FileChoice) {
        match choice {
            FileChoice::Browse => {
                let folder = self
                    .preferences
                    .recent()
                    .into_iter()
                    .find_map(|spec| Path::new(spec).parent().filter(|folder| folder.is_dir()));
                self.opener.browse(folder.map(Path::to_owned));
            }
            FileChoice::Pick => self.opener.pick(String::new(), None),
            FileChoice::Recent(index) => {
                self.request_source(devices, OpenRequest::of(self.preferences.recent()[index]), Asker::Nobody)
            }
            FileChoice::Quit => self.quit(),
        }
    }

    pub fn announce(&mut self, outcome: Result<String>) {
        self.screen().announce(outcome);
    }

    fn abandon_coming(&mut self) {
        self.leaving.extend(self.coming.take().map(|(_, screen)| screen));
    }

    pub fn name(&mut self) -> &str {
        self.screen().name()
    }

    fn switch_to(&mut self, tab: usize) {
        self.screen().set_hidden(true);
        (self.tab, self.notice) = (tab, None);
        self.screen().set_hidden(false);
    }

    fn stop_finished(&mut self) {
        let finished: Vec<_> = self.leaving.extract_if(.., |screen| screen.wind_down()).collect();
        for screen in finished {
            if let Err(error) = self.stop_screen(screen) {
                self.notice = Some(format!("{error:#}"));
            }
        }
    }

    /// Fails only if one of the screen's exports has, as nobody is looking at its picture any more.
    fn stop_screen(&mut self, mut screen: Box<dyn Screen>) -> Result<()> {
        self.past_counts = self.past_counts.plus(screen.stop().unwrap_or_default());
        note_losses(&mut self.losses, screen.source());
        screen.finish_exports()
    }

    /// Fails if any analysis has, shown or not.
    pub fn check(&mut self) -> Result<()> {
        note_losses(&mut self.losses, self.screens[ANALYZER].as_ref().and_then(|screen| screen.source()));
        self.screens.iter_mut().flatten().try_for_each(|screen| screen.check())
    }

    /// After `stop`: fails if a recording is not whole, samples could not be read, or a last export failed.
    pub fn check_losses(&mut self) -> Result<()> {
        std::mem::replace(&mut self.losses, Ok(())).and(self.source().map_or(Ok(()), Handle::check_losses))
    }

    pub fn paint(&mut self, devices: &Devices) -> Result<bool> {
        if let Some(painter) = self.coming_painter.as_ref().and_then(Background::take) {
            self.painter = Some(painter?);
        }
        self.stop_finished();
        let Some(painter) = &self.painter else { return Ok(false) };
        if let Some((tab, mut screen)) = self.coming.take() {
            match screen.paint(devices, painter) {
                Ok(false) => self.coming = Some((tab, screen)),
                Ok(true) => {
                    self.leaving.extend(self.screens[tab].replace(screen));
                    self.switch_to(tab);
                    return Ok(true);
                }
                Err(error) => self.notice = Some(format!("{error:#}")),
            }
        }
        self.screens[self.tab].as_mut().map_or(Ok(false), |screen| screen.paint(devices, painter))
    }

    /// A switch tells egui of a new theme, which is taken up and remembered here.
    fn follow_theme(&mut self, ui: &mut Ui) {
        if !std::mem::replace(&mut self.has_theme, true) {
            theme::choose(ui.ctx(), self.preferences.theme());
            ui.reset_style();
        }
        self.preferences.remember_theme(theme::follow(ui.ctx()));
    }

    pub fn lay_out(&mut self, ui: &mut Ui, devices: &Devices, frames_per_second: f64) -> Result<()> {
        self.follow_theme(ui);
        let shown = self.coming.as_ref().map_or(self.tab, |(tab, _)| *tab);
        let has_kernel = self.screens[KERNEL].is_some() || shown == KERNEL;
        let mut chosen = shown;
        let starting = self.coming.as_ref().map(|(tab, _)| format!("Starting {}…", TABS[*tab]));
        let busy = starting.or(self.opener.busy_with().map(|spec| format!("Opening {spec}…")));
        let of_settings = Some(self.preferences.notices().join(". ")).filter(|notices| !notices.is_empty());
        let notice = busy.or(self.notice.clone()).or(of_settings);
        let (mut file, mut topic, recent) = (None, None, self.preferences.recent());
        let menus = &mut |ui: &mut Ui| {
            file = file_menu::show(ui, &recent);
            topic = help::menu(ui);
            chosen = simulations_menu::show(ui, has_kernel, shown);
        };
        let screen = self.screens[self.tab].as_deref_mut().expect("the chosen tab always has a screen");
        screen.lay_out(ui, &mut Chrome { devices, frames_per_second, menus, notice: notice.as_ref() })?;
        let request = screen.act(ui.ctx(), &mut self.preferences);
        self.preferences.save_when_quiet().inspect(|&wait| ui.ctx().request_repaint_after(wait));

        match topic {
            Some(Topic::Diagnostics) => self.diagnostics.open(&self.wake),
            Some(Topic::Keys) => self.shows_keys ^= true,
            None => {}
        }
        self.diagnostics.show(ui, &self.wake);
        let simulation = (self.screen() as &mut dyn Any).downcast_ref::<SimViewer>().map(SimViewer::keys);
        help::keys(ui, &mut self.shows_keys, simulation);
        self.requests.toggle_full_screen |= ui.input(|input| input.key_pressed(Key::F11));
        file.inspect(|&choice| self.obey_file_menu(devices, choice));
        if let Some(path) = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned())) {
            self.request_source(devices, OpenRequest::of(path), Asker::Nobody);
        }
        match request {
            Some(ScreenRequest::Open(path)) => self.begin(devices, Opening::file(&path)),
            Some(ScreenRequest::Describe(wanted, info)) => self.opener.describe(*wanted, Some(&info)),
            Some(ScreenRequest::Picture { path, area }) => self.requests.picture = Some((path, area)),
            None if chosen == shown => {}
            None if self.screens[chosen].is_some() => {
                self.abandon_coming();
                self.switch_to(chosen);
            }
            None => {
                let opening = Opening::default_for(chosen, &mut self.preferences);
                self.begin(devices, opening);
            }
        }
        self.carry_on_opening(ui, devices);
        bars::note_typing(ui);
        if self.coming.as_ref().map_or(self.tab, |(tab, _)| *tab) != shown
            || (self.notice.is_some() && self.notice != notice && self.coming.is_none())
        {
            ui.ctx().request_repaint();
        }
        Ok(())
    }

    pub fn draw(&mut self, height: usize) -> Result<()> {
        self.screen().draw(height)
    }

    /// Lets go of the device, and keeps the source. Says whether that is done.
    pub fn suspend(&mut self) -> bool {
        self.abandon_coming();
        // A hidden simulation has lost its state, and can start again when it is wanted.
        let hidden = self.screens.iter_mut().enumerate().filter(|(tab, _)| ![ANALYZER, KERNEL, self.tab].contains(tab));
        self.leaving.extend(hidden.filter_map(|(_, screen)| screen.take()));
        self.stop_finished();
        self.coming_painter.take_if(|painter| painter.is_finished());
        (self.painter, self.requests.picture) = (None, None);
        let busy = self.screens.iter_mut().flatten().map(|screen| screen.suspend()).filter(|is_done| !is_done).count();
        busy == 0 && self.leaving.is_empty() && self.coming_painter.is_none()
    }

    pub fn shows_analyzer(&self) -> bool {
        self.tab == ANALYZER
    }

    pub fn shows_users_kernel(&self) -> bool {
        self.tab == KERNEL
    }

    /// Gives up what may be the cause of a failure that repeats, and says what that was.
    pub fn ask_for_less(&mut self) -> Option<String> {
        if self.shows_analyzer() {
            return self.screen().ask_for_less();
        }
        let closed = format!("The {} tab was closed", TABS[self.tab]);
        self.leaving.extend(self.screens[std::mem::replace(&mut self.tab, ANALYZER)].take());
        self.screens[ANALYZER].get_or_insert_with(|| Box::new(Blank));
        Some(closed)
    }

    /// Carries on after `suspend`, with `notice` on show.
    pub fn revive(&mut self, devices: &Devices, notice: String) -> Result<()> {
        self.notice = Some(notice);
        self.start_painter(devices)?;
        for (tab, screen) in self.screens.iter_mut().enumerate() {
            let Some(screen) = screen else { continue };
            screen.revive(devices)?;
            screen.set_hidden(tab != self.tab);
        }
        Ok(())
    }

    /// For when the work cannot be stopped.
    pub fn save_what_can_be(&mut self) {
        self.note_tuning();
        self.preferences.save();
        self.source().into_iter().for_each(Handle::finish_recording);
        self.rescue_events().unwrap_or_else(|error| warn(format_args!("{error:#}")));
    }

    fn rescue_events(&mut self) -> Result<()> {
        let has_quit = self.has_quit;
        self.viewers().0.filter(|_| !has_quit).map_or(Ok(()), Viewer::rescue_events)
    }

    pub fn stop(&mut self) -> Result<Counts> {
        self.note_tuning();
        self.preferences.save();
        let outcomes: Vec<_> = self.screens.iter_mut().flatten().map(|screen| screen.stop()).collect();
        let mut exports = vec![self.rescue_events()];
        exports.extend(self.screens.iter_mut().flatten().map(|screen| screen.finish_exports()));
        self.abandon_coming();
        exports.extend(std::mem::take(&mut self.leaving).into_iter().map(|screen| self.stop_screen(screen)));
        self.losses = std::mem::replace(&mut self.losses, Ok(())).and(exports.into_iter().collect());
        outcomes.into_iter().try_fold(self.past_counts, |total, counts| Ok(total.plus(counts?)))
    }
}

fn as_viewer(screen: &mut dyn Screen) -> Option<&mut Viewer> {
    (screen as &mut dyn Any).downcast_mut()
}

fn note_losses(first: &mut Result<()>, source: Option<&Handle>) {
    if let (Ok(()), Some(source)) = (&first, source) {
        *first = source.check_losses();
    }
}
