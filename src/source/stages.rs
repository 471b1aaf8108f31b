//! The gains of a radio's amplifiers, each by its name.

use std::str::FromStr;

use derive_more::Display;

use super::intern::intern;

/// The largest magnitude of a gain, in dB.
pub const MOST_GAIN: f64 = 200.0;

/// Gains in dB, written as `LNA=16,VGA=20`. It holds that text, so that it can be copied. The default names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display)]
pub struct StageGains(&'static str);

impl StageGains {
    /// Rounds each gain to 0.01 dB, so that a driver's rounding errors do not look like a change.
    pub fn of<'a>(gains: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        let pair = |(name, gain): (&str, f64)| format!("{name}={}", (gain * 100.0).round() / 100.0 + 0.0);
        Self(intern(&gains.into_iter().map(pair).collect::<Vec<_>>().join(",")))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = (&'static str, f64)> {
        self.0.split(',').filter_map(parse_pair)
    }

    pub fn get(self, name: &str) -> Option<f64> {
        self.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, gain)| gain)
    }
}

fn parse_pair(text: &str) -> Option<(&str, f64)> {
    let (name, gain) = text.split_once('=')?;
    let gain: f64 = gain.to_lowercase().trim().trim_end_matches("db").trim().parse().ok()?;
    (!name.trim().is_empty() && gain.abs() <= MOST_GAIN).then_some((name.trim(), gain))
}

impl FromStr for StageGains {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut gains: Vec<(&str, f64)> = Vec::new();
        for pair in text.split(',') {
            let (name, gain) = parse_pair(pair)
                .ok_or_else(|| format!("expected gains as in LNA=16,VGA=20, from -{MOST_GAIN} to {MOST_GAIN} dB"))?;
            if gains.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
                return Err(format!("{name} is named twice"));
            }
            gains.push((name, gain));
        }
        Ok(Self::of(gains))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_parse_or_are_refused() {
        let gains: StageGains = " LNA = 16dB,vga=-2.50".parse().unwrap();
        assert_eq!(
            (gains.to_string(), gains.get("VGA"), gains.get("AMP")),
            ("LNA=16,vga=-2.5".into(), Some(-2.5), None)
        );
        for text in ["", "LNA=", "=3", "LNA=1,", "LNA=1,20", "LNA=nan", "LNA=201", "LNA=1,lna=2"] {
            assert!(text.parse::<StageGains>().is_err(), "{text}");
        }
    }
}
