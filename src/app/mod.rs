//! The window's loop, and the same screens off screen.

mod analyzer_screen;
mod meter;
mod render;
mod stage;
mod window;

use std::sync::Arc;

use anyhow::Result;

pub use analyzer_screen::AnalyzerScreen;
pub use render::{RenderJob, render};
pub use stage::{Stage, StageOptions};
pub use window::{WindowOptions, run_window};

use crate::engine::Counts;

/// Asks for a frame to be drawn, from any thread.
pub type Waker = Arc<dyn Fn() + Send + Sync>;

/// What a window shows. Each frame calls `paint`, `lay_out` and `draw`, in that order.
pub trait Screen {
    /// Writes whatever is new into the shared textures. Says whether there is a picture to show.
    fn paint(&mut self, stage: &stage::Devices) -> Result<bool>;

    fn lay_out(&mut self, ui: &mut egui::Ui, stage: &stage::Devices, frames_per_second: f64) -> Result<()>;

    /// Draws the textures, under egui's shapes, on a target that is `height` pixels high.
    fn draw(&mut self, height: usize) -> Result<()>;

    /// Ends any work, and says what was analysed.
    fn stop(&mut self) -> Result<Counts>;
}
