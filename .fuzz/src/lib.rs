//! What the fuzz targets share. `docs/fuzzing.md` is their manual.

mod recording;
mod scratch;

pub use recording::{check_recording, options_from, read_some};
pub use scratch::Scratch;
