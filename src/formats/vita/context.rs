//! What context packets say of a stream.

use jiff::civil::DateTime;

use super::packet::{INVERTED_SPECTRUM, indicator, take_two_words, take_word};
use crate::dsp::sample::RATES;

/// The flags that announce a further word of flags.
const MORE_FLAGS: u32 = 0b1111_1110;
/// The last of those words lists attributes, such as a minimum, and each field then has a value for each attribute.
const ATTRIBUTES: u32 = 1 << 7;
const CURRENT_VALUE: u32 = 1 << 31;

/// The fields that bear on the samples. A packet may hold any of them, and the others then stay as they were.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Context {
    pub rate: Option<f64>,
    /// The payload's format, which `Layout` reads.
    pub format: Option<u64>,
    pub is_inverted: Option<bool>,
    intermediate: Option<f64>,
    radio: Option<f64>,
    radio_offset: Option<f64>,
    band_offset: Option<f64>,
    is_difi: bool,
}

/// What a sender states of the samples from some place on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Description {
    pub rate: Option<f64>,
    pub center: Option<f64>,
    /// When the first of them was taken, in UTC.
    pub time: Option<DateTime>,
}

impl Context {
    /// Returns `None` if the fields are cut short, or have attributes other than their values.
    pub fn parse(mut fields: &[u8], is_difi: bool) -> Option<Self> {
        let flags = take_word(&mut fields)?;
        let mut last_flags = 0;
        for _ in 0..(flags & MORE_FLAGS).count_ones() {
            last_flags = take_word(&mut fields)?;
        }
        if flags & ATTRIBUTES != 0 && last_flags != CURRENT_VALUE {
            return None;
        }
        let mut context = Self { is_difi, ..Self::default() };
        // Fields come in the order of their flags, from the highest. None after the format is needed.
        for flag in (15..=30).rev().filter(|flag| flags >> flag & 1 == 1) {
            let is_long = matches!(flag, 25..=29 | 21 | 20 | 17 | 15);
            let value = if is_long { take_two_words(&mut fields)? } else { take_word(&mut fields)?.into() };
            let hertz = Some(value.cast_signed() as f64 / f64::from(1 << 20));
            match flag {
                28 => context.intermediate = hertz,
                27 => context.radio = hertz,
                26 => context.radio_offset = hertz,
                25 => context.band_offset = hertz,
                21 => context.rate = hertz.filter(|rate| RATES.contains(rate)),
                16 => context.is_inverted = indicator(value as u32, INVERTED_SPECTRUM),
                15 => context.format = Some(value),
                _ => {}
            }
        }
        Some(context)
    }

    pub fn updated_by(&self, new: &Self) -> Self {
        Self {
            rate: new.rate.or(self.rate),
            format: new.format.or(self.format),
            is_inverted: new.is_inverted.or(self.is_inverted),
            intermediate: new.intermediate.or(self.intermediate),
            radio: new.radio.or(self.radio),
            radio_offset: new.radio_offset.or(self.radio_offset),
            band_offset: new.band_offset.or(self.band_offset),
            is_difi: new.is_difi,
        }
    }

    /// The radio frequency that lies at 0 Hz in the samples.
    pub fn center(&self, complex: bool) -> Option<f64> {
        // A sender that knows no frequency gives 0.
        let [intermediate, radio] = [self.intermediate, self.radio].map(|hertz| hertz.filter(|&hertz| hertz != 0.0));
        if self.is_difi {
            return Some(radio.or(intermediate)? + self.band_offset.unwrap_or(0.0));
        }
        let radio = radio? + self.radio_offset.unwrap_or(0.0);
        match intermediate {
            Some(place) if place.abs() <= self.rate? / 2.0 => Some(radio - place),
            // It is an analogue stage. Real samples of that are an alias, which may be mirrored.
            Some(_) => complex.then_some(radio),
            None => Some(radio),
        }
    }
}
