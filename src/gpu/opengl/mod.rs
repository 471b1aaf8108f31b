//! Small owners of OpenGL 3.3 objects. Each keeps its context alive, and makes it current to act.

mod context;
mod framebuffer;
mod gui_painter;
mod open;
mod shader;
mod texture;

pub use context::{Gl, is_software};
pub use framebuffer::Framebuffer;
pub use gui_painter::GuiPainter;
pub use open::{open_binding, open_offscreen, open_window};
pub use shader::{Blend, Shader, Uniform, Viewport};
pub use texture::Texture;
