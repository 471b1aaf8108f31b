//! What a receiver gives.

use std::ops::Range;

use super::Mode;

/// Frames of sound a second. Frame `n` lies `n / SOUND_RATE` seconds after the source's sample 0.
pub const SOUND_RATE: f64 = 48_000.0;

/// The time from a squelch's opening until it has stayed shut for a while.
#[derive(Clone, Debug, PartialEq)]
pub struct Transmission {
    /// It tells this transmission from every other of the program's run.
    pub number: u64,
    pub frequency: f64,
    pub mode: Mode,
    pub frames: Range<i64>,
    /// The highest level in the passband, in dBFS.
    pub peak: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    /// Left and right from frame `first` on, which are equal in mono. Frames that never come are silence.
    Sound {
        receiver: usize,
        transmission: Transmission,
        first: i64,
        frames: Vec<[f32; 2]>,
    },
    Ended(Transmission),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReceiverStatus {
    /// The power in the passband in dBFS, or `None` while the receiver gets no samples.
    pub level: Option<f64>,
    pub is_open: bool,
    /// NFM's sub-audible tone, in hertz.
    pub ctcss: Option<f64>,
    pub is_stereo: bool,
    /// The name and the text that RDS gives.
    pub station: Option<String>,
    pub text: Option<String>,
}
