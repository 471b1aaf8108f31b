//! Kernels paint shared textures and vertices, and shaders draw them, in the same way in a window and off screen.

mod camera;
mod canvas;
mod colormap;
mod diagram;
mod look;
mod painter;
mod painting;
mod row_window;
mod sky;
mod spectrum;
mod surface;
mod theme;
mod waveform;
mod weights;

pub use camera::Camera;
pub use canvas::CanvasView;
pub use colormap::{Colormap, PANE_BACKGROUND};
pub use diagram::DiagramView;
pub use look::{Look, Style, TimeDirection, TraceStyle, View};
pub use painter::Painter;
pub use painting::{Painting, paint_together};
pub use row_window::RowWindow;
pub use sky::{SkyLook, star_colour};
pub use spectrum::{Panes, SpectrumView, SurfaceCell, TraceLine};
pub use surface::{Detail, Mesh, Projection};
pub use theme::{Ink, Theme};
pub use waveform::{CurveLook, CurveScale, WaveformView};

/// Embeds a file from `shaders/`.
macro_rules! shader_file {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name))
    };
}
use shader_file;
