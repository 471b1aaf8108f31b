//! What a tab of the window is, and what it is drawn with, in a window or off screen.

mod devices;
mod figure;
mod gui;
pub mod meter;
mod offscreen;
mod svg;

use std::any::Any;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use egui::{Rect, Ui};

pub use self::devices::{DeviceOptions, Devices};
pub use self::figure::{Figure, Sheet};
pub use self::gui::Gui;
pub use self::offscreen::Offscreen;
pub use self::svg::Curve;
use crate::render::Painter;
use crate::settings::{OpenRequest, Preferences};
use crate::source::{Handle, Info};
use crate::stream::Counts;
use crate::widgets::bars;

/// What a screen cannot do by itself, and asks of the window.
pub enum ScreenRequest {
    /// Open this picture or kernel file.
    Open(PathBuf),
    /// Ask the user what the source is, and open it again.
    Describe(Box<OpenRequest>, Box<Info>),
    /// Save this part of the frame that has just been laid out.
    Picture { path: PathBuf, area: Rect },
}

/// What a tab shows. Each frame calls `paint`, `lay_out`, `act` and `draw`, in that order.
pub trait Screen: Any {
    /// Takes in what other threads have made, and writes it into the shared textures. Says whether there is a picture.
    fn paint(&mut self, devices: &Devices, painter: &Painter) -> Result<bool>;

    /// Shows the widgets, which change the screen's own state.
    fn lay_out(&mut self, ui: &mut Ui, chrome: &mut Chrome<'_>) -> Result<()>;

    /// Carries out what the layout has changed, and notes in `preferences` what should be remembered.
    fn act(&mut self, _egui: &egui::Context, _preferences: &mut Preferences) -> Option<ScreenRequest> {
        None
    }

    /// Draws the textures, under egui's shapes, on a target that is `height` pixels high.
    fn draw(&mut self, height: usize) -> Result<()>;

    /// Called when another screen takes the window, and when this one gets it back.
    fn set_hidden(&mut self, _is_hidden: bool) {}

    /// Tells the user how a request went.
    fn announce(&mut self, _outcome: Result<String>) {}

    fn source(&self) -> Option<&Handle> {
        None
    }

    /// Called even while the screen is hidden. Fails if its work has.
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

    /// Waits for its exports. Fails if one has, and the user was not told.
    fn finish_exports(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends any work, and says what was done.
    fn stop(&mut self) -> Result<Counts>;
}

/// The parts of the top and bottom bars that are the same on every screen.
pub struct Chrome<'a> {
    pub devices: &'a Devices,
    pub frames_per_second: f64,
    pub menus: &'a mut dyn FnMut(&mut Ui),
    pub notice: Option<&'a String>,
}

impl Chrome<'_> {
    /// Each figure comes with whether it needs attention.
    pub fn status_bar<'a>(
        &'a self,
        ui: &mut Ui,
        mut figures: Vec<(String, bool)>,
        notes: impl IntoIterator<Item = &'a String>,
    ) {
        figures.push((format!("{:>2.0} fps", self.frames_per_second), false));
        bars::status_bar(ui, &self.devices.status(figures, notes.into_iter().chain(self.notice)));
    }
}

/// Prints a line to standard error. Unlike `eprintln!`, it survives that being closed.
pub fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(text: impl Display) {
    tell(format_args!("warning: {text}"));
}
