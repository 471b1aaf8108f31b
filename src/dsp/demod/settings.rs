//! What a receiver is asked to do.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::dsp::axis::Band;
use crate::dsp::units::parse_frequency;

/// The most receivers that run at once.
pub const MOST_RECEIVERS: usize = 4096;
/// Where a CW signal on the receiver's frequency is heard, in hertz.
pub const CW_PITCH: f64 = 700.0;
/// The usual distance between an absent carrier and its sideband, in hertz.
const SIDEBAND_START: f64 = 100.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Mode {
    /// Broadcast FM, in stereo
    Wfm,
    /// Narrow FM: voice, pagers and packet
    #[default]
    Nfm,
    /// Amplitude modulation
    Am,
    /// Upper sideband
    Usb,
    /// Lower sideband
    Lsb,
    /// Morse, heard at 700 Hz
    Cw,
}

impl Mode {
    pub const ALL: [Self; 6] = [Self::Wfm, Self::Nfm, Self::Am, Self::Usb, Self::Lsb, Self::Cw];

    pub fn label(self) -> &'static str {
        ["WFM", "NFM", "AM", "USB", "LSB", "CW"][self as usize]
    }

    /// The usual step of tuning, in hertz.
    pub fn step(self) -> f64 {
        [100e3, 12.5e3, 1e3, 100.0, 100.0, 10.0][self as usize]
    }

    pub fn usual_width(self) -> f64 {
        [200e3, 12.5e3, 10e3, 2700.0, 2700.0, 500.0][self as usize]
    }

    /// The widths that a passband may have, in hertz.
    pub fn widths(self) -> RangeInclusive<f64> {
        match self {
            Self::Wfm => 100e3..=300e3,
            Self::Nfm => 4e3..=100e3,
            Self::Am => 1e3..=30e3,
            Self::Usb | Self::Lsb => 200.0..=15e3,
            Self::Cw => 50.0..=2.0 * CW_PITCH,
        }
    }

    /// FM is as loud at any level, so AGC does not apply to it.
    pub fn is_fm(self) -> bool {
        matches!(self, Self::Wfm | Self::Nfm)
    }

    /// The channels of its sound.
    pub fn channels(self) -> usize {
        if self == Self::Wfm { 2 } else { 1 }
    }

    /// The usual passband of this width, in hertz from the receiver's frequency.
    pub fn passband(self, width: f64) -> Band {
        match self {
            Self::Usb => Band { low: SIDEBAND_START, high: SIDEBAND_START + width },
            Self::Lsb => Band { low: -SIDEBAND_START - width, high: -SIDEBAND_START },
            _ => Band { low: -width / 2.0, high: width / 2.0 },
        }
    }

    /// The nearest passband that the mode can have. A sideband stays on its side, and the others keep their carrier.
    pub fn allowed(self, passband: Band) -> Band {
        let (least, most) = self.widths().into_inner();
        match self {
            Self::Usb => {
                let low = passband.low.clamp(0.0, most - least);
                Band { low, high: passband.high.clamp(low + least, low.min(SIDEBAND_START) + most) }
            }
            Self::Lsb => {
                let mirrored = |band: Band| Band { low: -band.high, high: -band.low };
                mirrored(Self::Usb.allowed(mirrored(passband)))
            }
            _ => Band {
                low: passband.low.clamp(-most / 2.0, -least / 2.0),
                high: passband.high.clamp(least / 2.0, most / 2.0),
            },
        }
    }
}

/// When a receiver is heard.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Squelch {
    #[default]
    Open,
    /// While a signal stands out of the noise.
    Auto,
    /// While the passband holds more than this many dBFS.
    Level(f64),
}

impl FromStr for Squelch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "off" | "open" => Ok(Self::Open),
            "auto" => Ok(Self::Auto),
            level => (level.trim_end_matches("fs").trim_end_matches("db").trim().parse().ok())
                .filter(|level| (-300.0..=0.0).contains(level))
                .map(Self::Level)
                .ok_or_else(|| "expected auto, off, or a level from -300 to 0 dBFS, as in --squelch=-60".into()),
        }
    }
}

impl fmt::Display for Squelch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Open => formatter.write_str("off"),
            Self::Auto => formatter.write_str("auto"),
            Self::Level(level) => level.fmt(formatter),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReceiverSettings {
    /// The carrier's frequency in hertz, whether it is sent or not.
    pub frequency: f64,
    pub mode: Mode,
    /// In hertz from `frequency`. It may be lopsided.
    pub passband: Band,
    pub squelch: Squelch,
    pub agc: bool,
    /// The time constant, in seconds.
    pub deemphasis: Option<f64>,
}

impl ReceiverSettings {
    /// The mode's usual settings, with the squelch open.
    pub fn new(frequency: f64, mode: Mode) -> Self {
        let (passband, deemphasis) = (mode.passband(mode.usual_width()), (mode == Mode::Wfm).then_some(50e-6));
        Self { frequency, mode, passband, squelch: Squelch::Open, agc: true, deemphasis }
    }

    /// The passband in absolute hertz.
    pub fn band(&self) -> Band {
        self.passband.shifted(self.frequency)
    }
}

/// One frequency, or a range of channels written `LO:HI:STEP`. The range includes HI if a step lands on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelRange {
    pub first: f64,
    /// The hertz between channels, or `None` for one frequency.
    pub step: Option<f64>,
    pub count: usize,
}

impl ChannelRange {
    pub fn frequencies(self) -> impl Iterator<Item = f64> {
        (0..self.count).map(move |index| self.first + index as f64 * self.step.unwrap_or(0.0))
    }
}

impl FromStr for ChannelRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split(':').map(parse_frequency).collect::<Result<Vec<_>, _>>()?[..] {
            [first] => Ok(Self { first, step: None, count: 1 }),
            [first, last, step] if first <= last && step > 0.0 => {
                // The air band's 8.33 kHz stands for a third of 25, and would be 3 Hz further off at each channel.
                let step = if (8330.0..8334.0).contains(&step) { 25e3 / 3.0 } else { step };
                let count = ((last - first) / step + 1e-3).floor() + 1.0;
                if count > MOST_RECEIVERS as f64 {
                    return Err(format!("that is {count} channels, and the limit is {MOST_RECEIVERS}"));
                }
                Ok(Self { first, step: Some(step), count: count as usize })
            }
            _ => Err("expected a frequency, or LO:HI:STEP with LO below HI, as in 145.2M:145.8M:12.5k".into()),
        }
    }
}
