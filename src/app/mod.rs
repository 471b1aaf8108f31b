//! The window's loop, and the same screens off screen.

mod analyzer;
mod blank;
mod browse;
mod departure;
mod devices;
mod diagnostics;
mod gui;
mod meter;
mod opener;
mod opening;
mod outage;
mod preferences;
mod render;
mod shell;
mod sim_screen;
mod stage;
mod window;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use egui::{Rect, Ui};

pub use analyzer::AnalyzerScreen;
pub use devices::{Devices, StageOptions};
pub use gui::Gui;
pub use opener::Wish;
pub use opening::Opening;
pub use preferences::Preferences;
pub use render::{RenderJob, render};
pub use stage::Stage;
pub use window::{NoDisplay, WindowOptions, run_window};

use crate::render::Painter;
use crate::source::{Handle, Info};
use crate::stream::Counts;
use crate::ui::bars;

/// What a screen cannot do by itself.
pub enum Request {
    /// A picture or a kernel file.
    Open(PathBuf),
    /// To be asked what the source is, and have it opened again.
    Describe(Box<Wish>, Info),
    /// To have this part of the frame just laid out saved.
    Picture { path: PathBuf, area: Rect },
}

/// What a window shows. Each frame calls `paint`, `lay_out` and `draw`, in that order.
pub trait Screen {
    /// Writes whatever is new into the shared textures. Says whether there is a picture to show.
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool>;

    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()>;

    /// Draws the textures, under egui's shapes, on a target that is `height` pixels high.
    fn draw(&mut self, height: usize) -> Result<()>;

    /// Called when another screen takes the window, and when this one gets it back.
    fn set_hidden(&mut self, _is_hidden: bool) {}

    fn take_request(&mut self) -> Option<Request> {
        None
    }

    /// Tells the user how a request went.
    fn announce(&mut self, _outcome: Result<String>) {}

    /// Notes what the user has changed since the last call.
    fn remember(&mut self, _preferences: &mut Preferences) {}

    fn as_analyzer(&mut self) -> Option<&mut AnalyzerScreen> {
        None
    }

    fn source(&self) -> Option<&Handle> {
        None
    }

    /// For a screen that is hidden: fails if its work has.
    fn check(&mut self) -> Result<()> {
        Ok(())
    }

    /// Lets go of the device, and keeps all that does not live on it. Says whether that is done.
    fn suspend(&mut self) -> bool {
        true
    }

    /// While suspended: changes the settings that may be too much for the device, and says how.
    fn ask_for_less(&mut self) -> Option<String> {
        None
    }

    /// Carries on after `suspend`.
    fn revive(&mut self, _devices: &Devices) -> Result<()> {
        Ok(())
    }

    /// What the window is named after.
    fn name(&self) -> &str;

    /// Tells any work to end, and says whether `stop` would now return at once.
    fn wind_down(&mut self) -> bool;

    /// Waits for its exports, and fails if one has and nobody was told.
    fn finish_exports(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends any work, and says what was done.
    fn stop(&mut self) -> Result<Counts>;
}

/// The parts of the bars that are the same on every screen.
pub struct Chrome<'a> {
    pub devices: &'a Devices,
    pub frames_per_second: f64,
    pub menus: &'a mut dyn FnMut(&mut Ui),
    pub notice: Option<&'a String>,
}

impl Chrome<'_> {
    fn status_bar<'a>(
        &'a self,
        ui: &mut Ui,
        mut figures: Vec<(String, bool)>,
        notes: impl IntoIterator<Item = &'a String>,
    ) {
        figures.push((format!("{:>2.0} fps", self.frames_per_second), false));
        bars::status_bar(ui, &self.devices.status(figures, notes.into_iter().chain(self.notice)));
    }
}

/// Unlike `eprintln!`, it survives a closed standard error.
fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn warn(text: impl Display) {
    tell(format_args!("warning: {text}"));
}
