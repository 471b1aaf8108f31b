//! Powers as decibels, and the range of them that a picture shows.

use std::str::FromStr;

/// What zero power reads.
pub const SILENCE_DB: f64 = -300.0;

pub fn decibels(power: f64) -> f64 {
    (10.0 * power.log10()).max(SILENCE_DB)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Unit {
    #[default]
    Dbfs,
    #[value(name = "dbfs/hz")]
    DbfsPerHz,
}

impl Unit {
    pub fn label(self) -> &'static str {
        match self {
            Self::Dbfs => "dBFS",
            Self::DbfsPerHz => "dBFS/Hz",
        }
    }

    /// What a level in dBFS gains in this unit.
    pub fn offset(self, noise_bandwidth_hz: f64) -> f64 {
        match self {
            Self::Dbfs => 0.0,
            Self::DbfsPerHz => -decibels(noise_bandwidth_hz),
        }
    }

    /// Zero power reads the same in every unit.
    pub fn level(self, power: f64, noise_bandwidth_hz: f64) -> f64 {
        (10.0 * power.log10() + self.offset(noise_bandwidth_hz)).max(SILENCE_DB)
    }
}

/// In decibels, with `low < high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LevelRange {
    pub low: f64,
    pub high: f64,
}

impl LevelRange {
    /// What is shown before there is a signal to go by.
    pub const INITIAL: Self = Self { low: -120.0, high: 0.0 };
    pub const LIMIT: f64 = 400.0;

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn shifted(self, by: f64) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// From a little under the noise floor to a little over the strongest signal.
    /// Both slices hold powers in equal parts of the band.
    pub fn fitting(averages: &[f32], peaks: &[f32]) -> Self {
        let peak = decibels(peaks.iter().copied().fold(0.0, f32::max).into());
        let mut sorted = averages.to_vec();
        sorted.sort_by(f32::total_cmp);
        let Some(&floor) = sorted.get(sorted.len() / 5).filter(|_| peak > SILENCE_DB) else {
            return Self::INITIAL;
        };
        let high = (peak / 5.0).ceil() * 5.0 + 5.0;
        let low = ((decibels(floor.into()) / 5.0).round() * 5.0 - 10.0).max(high - 150.0);
        Self { low, high: high.max(low + 40.0) }
    }

    /// Keeps a range while it still serves, so that the picture does not breathe.
    pub fn following(self, wanted: Self) -> Self {
        let serves = (-5.0..=15.0).contains(&(self.high - wanted.high)) && (self.low - wanted.low).abs() <= 5.0;
        if serves { self } else { wanted }
    }
}

impl FromStr for LevelRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let level = |text: &str| {
            text.trim()
                .to_lowercase()
                .trim_end_matches("db")
                .parse::<f64>()
                .ok()
                .filter(|level| level.abs() <= Self::LIMIT)
        };
        match text.split_once(':').map(|(low, high)| (level(low), level(high))) {
            Some((Some(low), Some(high))) if low < high => Ok(Self { low, high }),
            _ => Err(format!("expected LO:HI in dB, rising and within ±{}, as in --range=-100:0", Self::LIMIT)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fitted_range_holds_floor_and_peak() {
        let mut averages = [1e-8; 100];
        averages[..50].fill(1e-4);
        assert_eq!(LevelRange::fitting(&averages, &[1e-8, 0.02]), LevelRange { low: -90.0, high: -10.0 });
        assert_eq!(LevelRange::fitting(&[0.0; 8], &[0.0; 8]), LevelRange::INITIAL);
        assert_eq!(LevelRange::fitting(&[0.0; 8], &[0.5]).width(), 150.0);
        assert_eq!(LevelRange::fitting(&[0.011; 8], &[0.011]).width(), 40.0);
    }

    #[test]
    fn a_range_moves_only_when_it_must() {
        let shown = LevelRange { low: -90.0, high: -10.0 };
        assert_eq!(shown.following(shown.shifted(-5.0)), shown);
        assert_eq!(shown.following(shown.shifted(20.0)), shown.shifted(20.0));
    }

    #[test]
    fn ranges_parse_or_are_refused() {
        assert_eq!("-100:-20dB".parse(), Ok(LevelRange { low: -100.0, high: -20.0 }));
        for text in ["", "5", "0:0", "0:-1", "nan:1", "-inf:0"] {
            assert!(text.parse::<LevelRange>().is_err(), "{text}");
        }
    }
}
