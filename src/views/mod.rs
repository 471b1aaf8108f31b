//! Draws textures with shaders, the same in a window and off screen.

mod analyzer;
mod colormap;
mod row_window;

pub use analyzer::{AnalyzerView, Look, Panes, RowPainter, TraceStyle};
pub use colormap::{Colormap, PANE_BACKGROUND};
pub use row_window::RowWindow;

/// Embeds a file from `shaders/`.
macro_rules! shader_file {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name))
    };
}
use shader_file;
