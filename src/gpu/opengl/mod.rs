//! Small owners of OpenGL 3.3 objects. Each keeps its context alive, and makes it current to act.

mod context;
mod depth;
mod framebuffer;
mod grid;
// `tests/misuse` compiles this layer again, and leaves out what needs egui or winit to save time.
#[cfg(not(trybuild))]
mod gui_painter;
#[cfg(not(trybuild))]
mod open;
mod shader;
mod texture;
mod vertices;

pub use context::{Gl, is_software};
pub use depth::DepthPicture;
pub use framebuffer::Framebuffer;
pub use grid::VertexGrid;
#[cfg(not(trybuild))]
pub use gui_painter::GuiPainter;
#[cfg(not(trybuild))]
pub use open::{open_binding, open_offscreen, open_window};
pub use shader::{Blend, Shader, Uniform, Viewport};
pub use texture::Texture;
pub use vertices::{Vertex, VertexBuffer};
