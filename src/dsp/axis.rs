//! Where bins lie in frequency, and where frequencies lie across a picture.

use std::ops::Range;
use std::str::FromStr;

use super::units::parse_frequency;

/// The bins of a spectrum, in rising frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bins {
    pub fft_size: usize,
    pub complex: bool,
    /// The sample rate. It is 1 when unknown, which puts frequencies in cycles a sample.
    pub rate: f64,
    pub center: f64,
}

impl Bins {
    pub fn count(&self) -> usize {
        if self.complex { self.fft_size } else { self.fft_size / 2 + 1 }
    }

    pub fn spacing(&self) -> f64 {
        self.rate / self.fft_size as f64
    }

    pub fn frequency(&self, bin: usize) -> f64 {
        let below_center = if self.complex { self.fft_size / 2 } else { 0 };
        self.center + (bin as f64 - below_center as f64) * self.rate / self.fft_size as f64
    }

    /// Some of the bins, at the same frequencies, as if they were all of a narrower signal's.
    pub fn part(&self, bins: Range<usize>) -> Self {
        let (fft_size, center) = (bins.len(), self.frequency(bins.start + bins.len() / 2));
        Self { fft_size, complex: true, rate: self.spacing() * fft_size as f64, center }
    }

    /// The whole band that the sample rate covers.
    pub fn span(&self) -> Band {
        Band {
            low: self.center - if self.complex { self.rate / 2.0 } else { 0.0 },
            high: self.center + self.rate / 2.0,
        }
    }
}

/// In hertz, with `low < high`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Band {
    pub low: f64,
    pub high: f64,
}

impl Band {
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn middle(self) -> f64 {
        f64::midpoint(self.low, self.high)
    }

    pub fn shifted(self, by: f64) -> Self {
        Self { low: self.low + by, high: self.high + by }
    }

    pub fn contains(self, frequency: f64) -> bool {
        (self.low..=self.high).contains(&frequency)
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        Some(Self { low: self.low.max(other.low), high: self.high.min(other.high) }).filter(|band| band.low < band.high)
    }
}

impl FromStr for Band {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (low, high) = text.split_once(':').ok_or("expected LO:HI in Hz, as in --band=100M:101M")?;
        let band = Self { low: parse_frequency(low)?, high: parse_frequency(high)? };
        if band.low < band.high { Ok(band) } else { Err("LO must be below HI".into()) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scale {
    #[default]
    Linear,
    Log,
    Mel,
}

impl Scale {
    fn warp(self, frequency: f64) -> f64 {
        match self {
            Self::Linear => frequency,
            Self::Log => frequency.ln(),
            Self::Mel => (frequency / 700.0).ln_1p(),
        }
    }

    fn unwarp(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log => value.exp(),
            Self::Mel => value.exp_m1() * 700.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FrequencyAxis {
    pub band: Band,
    pub scale: Scale,
}

impl FrequencyAxis {
    /// An axis over the part of `band` that `bins` cover and `scale` can show. Fails if there is no such part.
    pub fn new(bins: &Bins, band: Option<Band>, scale: Scale) -> Result<Self, String> {
        let span = bins.span();
        let mut band = band
            .map_or(Some(span), |band| band.overlap(span))
            .ok_or_else(|| format!("--band lies outside the signal, which covers {} to {} Hz", span.low, span.high))?;
        if scale != Scale::Linear && band.high <= 0.0 {
            return Err("a log or mel --scale needs a band with frequencies above 0 Hz".into());
        }
        match scale {
            Scale::Log if band.low <= 0.0 => band.low = bins.spacing().max(band.high / 2400.0).min(band.high / 10.0),
            Scale::Mel => band.low = band.low.max(0.0),
            _ => {}
        }
        Ok(Self { band, scale })
    }

    /// `fraction` runs from 0 at the left edge to 1 at the right.
    pub fn frequency_at(&self, fraction: f64) -> f64 {
        let (low, high) = (self.scale.warp(self.band.low), self.scale.warp(self.band.high));
        self.scale.unwarp(low + fraction * (high - low))
    }

    pub fn fraction_of(&self, frequency: f64) -> f64 {
        let (low, high) = (self.scale.warp(self.band.low), self.scale.warp(self.band.high));
        (self.scale.warp(frequency) - low) / (high - low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AUDIO: Bins = Bins { fft_size: 4096, complex: false, rate: 48e3, center: 0.0 };

    #[test]
    fn bins_rise_as_numpy_shifts_them() {
        let all = |fft_size, complex| {
            let bins = Bins { fft_size, complex, rate: fft_size as f64, center: 100.0 };
            (0..bins.count()).map(|bin| bins.frequency(bin)).collect::<Vec<_>>()
        };
        assert_eq!(all(4, true), [98.0, 99.0, 100.0, 101.0]);
        assert_eq!(all(5, true), [98.0, 99.0, 100.0, 101.0, 102.0]);
        assert_eq!(all(4, false), [100.0, 101.0, 102.0]);
        assert_eq!(all(5, false), [100.0, 101.0, 102.0]);
    }

    #[test]
    fn scales_place_known_frequencies() {
        let band = Some(Band { low: 10.0, high: 1000.0 });
        assert!((FrequencyAxis::new(&AUDIO, band, Scale::Log).unwrap().frequency_at(0.5) - 100.0).abs() < 1e-9);
        let mel = FrequencyAxis::new(&AUDIO, Some(Band { low: 0.0, high: 2100.0 }), Scale::Mel).unwrap();
        assert!((mel.fraction_of(700.0) - 0.5).abs() < 1e-12);
        assert!(FrequencyAxis::new(&AUDIO, None, Scale::Log).unwrap().band.low > 0.0);
        assert!(FrequencyAxis::new(&AUDIO, Some(Band { low: 1e6, high: 2e6 }), Scale::Linear).is_err());
    }
}
