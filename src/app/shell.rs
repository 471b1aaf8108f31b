//! The tabs of the one window: the analyser, the simulations, an image and a user's kernels.

use std::path::Path;

use anyhow::Result;
use egui::{Key, Ui};

use super::background::Background;
use super::diagnostics::Diagnostics;
use super::sim_screen::SimScreen;
use super::stage::Devices;
use super::{AnalyzerScreen, Chrome, Screen, Waker};
use crate::analyzer::Framing;
use crate::engine::{Controls, Counts};
use crate::fft::Compute;
use crate::sims::user::Script;
use crate::sims::{BUILT_IN, Model, Recipe};
use crate::source::{InputOptions, Source};
use crate::ui::{bars, help};
use crate::views::{Look, Painter};

/// The last is there only while a user's file is open.
const TABS: [&str; 6] = ["Analyser", "Ripple", "Quantum", "Turbulence", "Image", "Kernel"];
const TAB_KEYS: [Key; 6] = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6];
const ANALYZER: usize = 0;
const IMAGE: usize = 4;
const KERNEL: usize = 5;

/// What a tab starts with.
pub enum Opening {
    Analyzer(Box<(Source, Controls, Look)>),
    Simulation { recipe: Recipe, probe_fft: Option<usize> },
}

impl Opening {
    fn tab(&self) -> usize {
        match self {
            Self::Analyzer(_) => ANALYZER,
            Self::Simulation { recipe, .. } => match recipe.model {
                Model::BuiltIn(kind) => 1 + BUILT_IN.iter().take_while(|other| other.name != kind.name).count(),
                Model::Image(_) => IMAGE,
                Model::User(_) => KERNEL,
            },
        }
    }

    fn model(model: Model) -> Self {
        Self::Simulation { recipe: Recipe::of(model), probe_fft: None }
    }

    fn default_for(tab: usize) -> Result<Self> {
        let Some(simulation) = tab.checked_sub(1) else {
            let demo = Source::open("demo".as_ref(), &InputOptions::default())?;
            let controls = Controls::suited_to(&demo.info, Framing::default());
            return Ok(Self::Analyzer(Box::new((demo, controls, Look::default()))));
        };
        Ok(Self::model(BUILT_IN.get(simulation).map_or(Model::Image(None), Model::BuiltIn)))
    }

    fn file(path: &Path) -> Result<Self> {
        let is_kernel = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cl"));
        Ok(Self::model(if is_kernel {
            Model::User(Box::new(Script::open(path)?))
        } else {
            Model::Image(Some(path.into()))
        }))
    }
}

pub(super) struct Shell {
    screens: [Option<Box<dyn Screen>>; TABS.len()],
    tab: usize,
    /// A screen that is starting, and takes over its tab once it has a picture.
    coming: Option<(usize, Box<dyn Screen>)>,
    /// Screens that are no longer wanted. One may be compiling, and the window must not wait for that.
    leaving: Vec<Box<dyn Screen>>,
    painter: Option<Painter>,
    coming_painter: Background<crate::gpu::Result<Painter>>,
    wake: Waker,
    notice: Option<String>,
    diagnostics: Diagnostics,
    /// Of screens that have been replaced.
    past_counts: Counts,
}

impl Shell {
    pub fn open(devices: &Devices, first: Opening, wake: Waker) -> Result<Self> {
        let compute = Compute::new(devices.interop.context())?;
        let mut shell = Self {
            screens: Default::default(),
            tab: first.tab(),
            coming: None,
            leaving: Vec::new(),
            painter: None,
            coming_painter: Background::start(wake.clone(), move || Painter::new(&compute)),
            wake,
            notice: None,
            diagnostics: Diagnostics::default(),
            past_counts: Counts::default(),
        };
        shell.screens[shell.tab] = Some(shell.start(devices, first)?);
        Ok(shell)
    }

    fn start(&self, devices: &Devices, opening: Opening) -> Result<Box<dyn Screen>> {
        Ok(match opening {
            Opening::Analyzer(parts) => {
                Box::new(AnalyzerScreen::start(devices, parts.0, parts.1, parts.2, true, self.wake.clone())?)
            }
            Opening::Simulation { recipe, probe_fft } => {
                Box::new(SimScreen::start(devices, &recipe, probe_fft, self.wake.clone())?)
            }
        })
    }

    fn screen(&mut self) -> &mut dyn Screen {
        self.screens[self.tab].as_deref_mut().expect("the chosen tab always has a screen")
    }

    /// What the user opens in the window may fail, and that must not end what is already running.
    fn begin(&mut self, devices: &Devices, opening: Result<Opening>) {
        self.abandon_coming();
        match opening.and_then(|opening| Ok((opening.tab(), self.start(devices, opening)?))) {
            // The analyser makes no picture until it has been laid out, and only the demo starts here.
            Ok((ANALYZER, screen)) => {
                self.screens[ANALYZER] = Some(screen);
                self.switch_to(ANALYZER);
            }
            Ok(coming) => (self.coming, self.notice) = (Some(coming), None),
            Err(error) => self.notice = Some(format!("{error:#}")),
        }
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

    pub fn paint(&mut self, devices: &Devices) -> Result<bool> {
        if let Some(painter) = self.coming_painter.take() {
            self.painter = Some(painter?);
        }
        for mut screen in self.leaving.extract_if(.., |screen| screen.wind_down()) {
            // Nobody is looking at it any more, so its failure is no news.
            self.past_counts = self.past_counts.plus(screen.stop().unwrap_or_default());
        }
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

    pub fn lay_out(&mut self, ui: &mut Ui, devices: &Devices, frames_per_second: f64) -> Result<()> {
        let shown = self.coming.as_ref().map_or(self.tab, |(tab, _)| *tab);
        let names = &TABS[..if self.screens[KERNEL].is_some() || shown == KERNEL { TABS.len() } else { KERNEL }];
        let mut chosen = TAB_KEYS[..names.len()].iter().position(|&key| bars::shortcut(ui, key)).unwrap_or(shown);
        let notice = self.coming.as_ref().map(|(tab, _)| format!("Starting {}…", TABS[*tab])).or(self.notice.clone());
        let mut wants_diagnostics = false;
        let menus = &mut |ui: &mut Ui| {
            bars::tabs(ui, names, &mut chosen);
            wants_diagnostics = help::menu(ui);
        };
        self.screen().lay_out(ui, &mut Chrome { devices, frames_per_second, menus, notice: notice.as_ref() })?;
        if wants_diagnostics {
            self.diagnostics.open(&self.wake);
        }
        self.diagnostics.show(ui, &self.wake);

        let dropped = ui.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        if let Some(path) = self.screen().take_wanted_file().or(dropped) {
            self.begin(devices, Opening::file(&path));
        } else if chosen == shown {
            return Ok(());
        } else if self.screens[chosen].is_some() {
            self.abandon_coming();
            self.switch_to(chosen);
        } else {
            self.begin(devices, Opening::default_for(chosen));
        }
        ui.ctx().request_repaint();
        Ok(())
    }

    pub fn draw(&mut self, height: usize) -> Result<()> {
        self.screen().draw(height)
    }

    pub fn stop(&mut self) -> Result<Counts> {
        self.screens.iter_mut().flatten().try_fold(self.past_counts, |total, screen| Ok(total.plus(screen.stop()?)))
    }
}
