//! Receivers on the host: from a channel's samples to a level, a squelch and sound.

pub mod broadcast;
mod heard;
mod settings;

pub use heard::{Heard, ReceiverStatus, SOUND_RATE, Transmission};
pub use settings::{CW_PITCH, MOST_RECEIVERS, Mode, Raster, ReceiverSettings, Squelch};
