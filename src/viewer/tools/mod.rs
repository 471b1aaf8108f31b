//! The viewer's tools. Each is a folder with its state, its page, what it draws on the plots, and its keys.

mod bookmarks;
mod export;
pub mod measure;
mod navigation;
mod occupancy;
mod overview;
pub mod receivers;
mod selection;
mod source;
pub mod sweep;
pub mod time;
mod transport;
pub mod trigger;
mod tuner;
mod view;

use std::any::Any;
use std::path::PathBuf;

use anyhow::Result;
use egui::{Rect, Ui};

use super::files::{FileKind, JobId};
use super::gestures::{Gesture, Grips};
use super::session::Session;
use crate::gpu::interop::Interop;
use crate::render::{Painter, Painting};
use crate::screen::Devices;
use crate::settings::Preferences;
use crate::widgets::plot::Plot;

/// Every hook is called in this order, which is also the order of the pages, the bottom panels and the Export menu.
const TOOLS: &[Registration] = &[
    tuner::TOOL,
    navigation::TOOL,
    transport::TOOL,
    source::TOOL,
    sweep::TOOL,
    view::TOOL,
    bookmarks::TOOL,
    export::TOOL,
    receivers::TOOL,
    selection::TOOL,
    time::TOOL,
    measure::TOOL,
    trigger::TOOL,
    occupancy::TOOL,
    overview::TOOL,
];

/// A row of Help > Keys: its heading, the keys, and what they do. A new heading comes last in the list.
pub type KeyHelp = [&'static str; 3];

pub struct Registration {
    start: fn(&Session) -> Box<dyn Tool>,
    keys: &'static [KeyHelp],
    /// The files that it can write. Those with a menu entry appear under Export, and in Help > Keys.
    files: &'static [FileKind],
}

pub fn start_tools(session: &Session) -> Vec<Box<dyn Tool>> {
    TOOLS.iter().map(|tool| (tool.start)(session)).collect()
}

/// Each with its tool's place in the list.
pub fn files_of_tools() -> impl Iterator<Item = (usize, &'static FileKind)> {
    TOOLS.iter().enumerate().flat_map(|(place, tool)| tool.files.iter().map(move |kind| (place, kind)))
}

/// The keys of the Export menu, and what they export, for Help > Keys.
pub fn export_keys() -> [String; 2] {
    let entries = files_of_tools().filter_map(|(_, kind)| Some((kind.menu?.1.name(), kind.title.rsplit(' ').next()?)));
    let (keys, nouns): (Vec<_>, Vec<_>) = entries.unzip();
    [format!("Ctrl+{}", keys.join(", ")), format!("Export {}", nouns.join(", "))]
}

pub fn keys_of_tools() -> impl Iterator<Item = KeyHelp> {
    TOOLS.iter().flat_map(|tool| tool.keys).copied()
}

/// A tool implements only the hooks that it needs. A frame calls them in the order in which they stand here, from
/// `take_pictures` to `draw`. Tools do not know of each other: what two of them need is in the `Session`.
pub trait Tool: Any {
    /// The title of its page in the side panel, if it has one.
    fn page(&self) -> Option<&'static str> {
        None
    }

    /// Gives the new pictures for its textures, which are painted in one hand-over with the plots' own.
    fn take_pictures(&mut self, _session: &mut Session, _interop: &Interop) -> Result<Vec<Painting>> {
        Ok(Vec::new())
    }

    /// Takes in what must not be lost. It is also called while the screen is hidden or suspended.
    fn receive(&mut self, _session: &mut Session) {}

    /// Gets ready for the layout: takes results from other threads, and paints any textures of its own.
    fn prepare(&mut self, _session: &mut Session, _devices: &Devices, _painter: &Painter) {}

    /// Fills its page, while that is open.
    fn show_page(&mut self, _ui: &mut Ui, _session: &mut Session) {}

    /// Reads its keys with `bars::shortcut`, and shows any panel over or under the plots.
    fn show_bars(&mut self, _ui: &mut Ui, _session: &mut Session) {}

    /// Takes room of its own out of the plots' `area`.
    fn take_room(&mut self, _ui: &Ui, _area: &mut Rect, _session: &Session) {}

    /// The height that it wants of `PlotLayout::strips`, above the waterfall, while time runs right.
    fn strips_height(&self, _area: Rect, _session: &Session) -> f32 {
        0.0
    }

    /// Adds what the mouse can take hold of.
    fn add_grips(&self, _grips: &mut Grips, _plot: &Plot<'_>, _session: &Session) {}

    /// Returns true to keep the gesture from the tools that follow.
    fn follow_gesture(&mut self, _gesture: Gesture, _plot: &Plot<'_>, _session: &mut Session) -> bool {
        false
    }

    /// Draws on the plots, with a painter that `plot` gives, beneath every tool's `show_overlay`.
    fn show_underlay(&mut self, _ui: &Ui, _plot: &Plot<'_>, _session: &Session) {}

    /// Draws on the plots, and reads keys that need the pointer's place, which `Mouse::hover` gives.
    fn show_overlay(&mut self, _ui: &Ui, _plot: &Plot<'_>, _session: &mut Session) {}

    /// A line for each of its markers, to stand under an exported figure.
    fn marker_lines(&self, _session: &Session) -> Vec<String> {
        Vec::new()
    }

    /// Where `draw` draws, as it was last laid out. An SVG embeds those parts as pictures.
    fn picture_places(&self) -> Vec<Rect> {
        Vec::new()
    }

    /// Starts writing one of its registered files, now that the user has named it. An error goes back to the dialog.
    fn begin_file(&mut self, _kind: &FileKind, _path: PathBuf, _session: &mut Session) -> Result<()> {
        Ok(())
    }

    /// Some tool's job in `Session::files` has ended.
    fn note_ended_job(&mut self, _job: JobId, _has_succeeded: bool, _session: &mut Session) {}

    /// After the layout, starts work, plays sound, and says what it wants of the analysis.
    fn act(&mut self, _session: &mut Session) {}

    /// Stores what it keeps with the settings, and reads that back.
    fn remember(&mut self, _session: &mut Session, _preferences: &mut Preferences) {}

    /// Draws its textures, on a target that is `height` pixels high.
    fn draw(&mut self, _height: usize) -> Result<()> {
        Ok(())
    }

    /// Another tab has taken the window, so frames stop.
    fn hide(&mut self) {}

    /// The screen is closing, though it may still be drawn. Gives up its work, and says whether that has ended.
    fn wind_down(&mut self) -> bool {
        true
    }

    /// The analysis has ended, and no frame will follow. Writes what would otherwise be lost.
    fn close(&mut self, _session: &mut Session) {}

    /// The device has failed. Lets go of all that is on it, textures too, and says whether that is done.
    fn suspend(&mut self) -> bool {
        self.wind_down()
    }
}
