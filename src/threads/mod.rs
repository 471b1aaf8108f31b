//! Work that runs off the window's thread.

mod background;
mod progress;
mod service;

use std::sync::Arc;

pub use background::Background;
pub use progress::JobProgress;
pub use service::Service;

/// Asks for a frame to be drawn, from any thread.
pub type Waker = Arc<dyn Fn() + Send + Sync>;
