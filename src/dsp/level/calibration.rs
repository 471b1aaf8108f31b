//! What full scale stands for, in decibels or in a physical unit.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::decibels;
use super::quantity::{QUANTITIES, Quantity, SOUND_PRESSURE_LEVEL};

/// What 0 dB stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Datum {
    #[default]
    FullScale,
    Milliwatt,
    SoundPressure,
    /// The reference of a quantity in which the samples themselves are calibrated.
    Linear(&'static Quantity),
}

impl Datum {
    const IN_DECIBELS: [Self; 3] = [Self::FullScale, Self::Milliwatt, Self::SoundPressure];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::IN_DECIBELS.into_iter().chain(QUANTITIES.iter().map(Self::Linear))
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::FullScale => "dBFS",
            Self::Milliwatt => "dBm",
            Self::SoundPressure => SOUND_PRESSURE_LEVEL,
            Self::Linear(quantity) => quantity.label,
        }
    }

    /// The unit in which full scale is given.
    pub fn symbol(self) -> &'static str {
        self.quantity().map_or(self.label(), |quantity| quantity.symbol)
    }

    pub fn quantity(self) -> Option<&'static Quantity> {
        if let Self::Linear(quantity) = self { Some(quantity) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Calibration {
    /// What a full-scale tone reads, in dB. With a linear datum, what a sample of 1.0 stands for.
    pub full_scale: f64,
    pub datum: Datum,
}

impl Calibration {
    /// The largest full-scale level, positive or negative, in dB.
    pub const LIMIT: f64 = 200.0;
    const LINEAR_LIMITS: RangeInclusive<f64> = 1e-9..=1e9;

    /// The default calibration for `datum`: full scale is 0 dB, or 1 of a linear unit.
    pub fn plain(datum: Datum) -> Self {
        Self { full_scale: if datum.quantity().is_some() { 1.0 } else { 0.0 }, datum }
    }

    /// The level that 0 dBFS reads. For real samples that is a sine, whose mean square is half the square of its peak.
    pub(super) fn offset(self, is_real: bool) -> f64 {
        let Some(quantity) = self.datum.quantity() else { return self.full_scale };
        decibels((self.full_scale / quantity.reference).powi(2) * if is_real { 0.5 } else { 1.0 })
    }
}

impl FromStr for Calibration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let in_decibels = |datum: Datum| {
            let lower = bare(text).to_lowercase();
            let full_scale: f64 = lower.strip_suffix(&bare(datum.label()).to_lowercase())?.parse().ok()?;
            let limit = if datum == Datum::FullScale { 0.0 } else { Self::LIMIT };
            (full_scale.abs() <= limit).then_some(Self { full_scale, datum })
        };
        if let Some(calibration) = Datum::IN_DECIBELS.into_iter().find_map(in_decibels) {
            return Ok(calibration);
        }
        // Loggers state their range as ±10 V.
        match Quantity::parse(bare(text).trim_start_matches('±')) {
            Some((quantity, full_scale)) if Self::LINEAR_LIMITS.contains(&full_scale) => {
                Ok(Self { full_scale, datum: Datum::Linear(quantity) })
            }
            Some((quantity, _)) => {
                let (least, most) = Self::LINEAR_LIMITS.into_inner();
                Err(format!("a sample of 1.0 must stand for {least:e} to {most:e} {}", quantity.symbol))
            }
            None => Err(format!(
                "expected what full scale reads, as in -12.5dBm or 120dBSPL, or what a sample of 1.0 stands for, as in \
                 500mV or 9.81m/s2. The units, in which letter case counts, are {}",
                QUANTITIES.each_ref().map(|quantity| quantity.symbol).join(", ")
            )),
        }
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.full_scale, self.datum.symbol())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calibrations_parse_or_are_refused() {
        assert_eq!("-12.5dbm".parse(), Ok(Calibration { full_scale: -12.5, datum: Datum::Milliwatt }));
        assert_eq!("±500 mV".parse::<Calibration>().unwrap().to_string(), "0.5 V");
        for calibration in Datum::all().map(Calibration::plain) {
            assert_eq!(calibration.to_string().parse(), Ok(calibration));
        }
        for text in ["3", "3dBFS", "nandBm", "dBm", "300dBm", "0V", "-1V", "nanV", "infV", "1e10V", "0dBV"] {
            assert!(text.parse::<Calibration>().is_err(), "{text}");
        }
    }
}
