//! Down-converters on the device, and the consumers that are built on them.

mod bank;
mod converter;
mod narrowed;
mod plan;
mod proof;
mod receivers;
mod stage;

pub use bank::{ChannelBank, ChannelSamples};
pub use converter::{DownConverter, StretchEnds};
pub use narrowed::{Narrowed, narrow_signal};
pub use plan::{REACH, decimation};
pub use receivers::{MOST_RECEIVERS, Receivers};
pub use stage::SampleLines;

use crate::dsp::axis::Band;

/// A band to cut out. It is flat within 0.001 dB, and 90 dB down from an eighth of its width beyond each edge.
/// Real input is doubled, so that a tone keeps its level in dBFS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Channel {
    /// In absolute hertz.
    pub band: Band,
    pub detector: Detector,
}

/// What a channel's samples hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detector {
    /// I and Q, with the band's middle at 0 Hz.
    Baseband,
    /// FM's discriminator. The real part is the frequency since the sample before, in cycles a sample from the band's
    /// middle. The imaginary part is the sample's power.
    Frequency,
}
