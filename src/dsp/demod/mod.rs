//! Receivers on the host: from a channel's samples to a level, a squelch and sound.
//!
//! A `Receiver` has its `ChannelMeter` read every tick of about 8 ms, and its `Gate` decides from the readings when a signal
//! is there. Only then does it run a `Demodulator`, starting from samples that it has kept.

mod agc;
pub mod broadcast;
mod ctcss;
mod demodulator;
mod gate;
mod heard;
mod meter;
mod receiver;
mod resample;
mod settings;
mod side_floors;
mod soundtrack;

pub use gate::LOOK_BACK;
pub use heard::{Heard, ReceiverStatus, SOUND_RATE, Transmission};
pub use receiver::{Receiver, Surroundings};
pub use settings::{CW_PITCH, ChannelRange, MOST_RECEIVERS, Mode, ReceiverSettings, Squelch};
pub use soundtrack::{Soundtrack, entry_gains};
