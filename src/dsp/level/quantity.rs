//! What a sample can stand for: volts, pascals, acceleration and the like.

use crate::dsp::units::significant;

/// A physical unit, and the decibels that go with it.
#[derive(Debug, PartialEq)]
pub struct Quantity {
    pub symbol: &'static str,
    /// The SI prefixes that it accepts, smallest first. Others are refused, so that `kg` and `500MV` are not misread.
    prefixes: &'static str,
    /// The name of its decibels.
    pub label: &'static str,
    /// The RMS value that reads 0 dB.
    pub reference: f64,
}

pub(super) const SOUND_PRESSURE_LEVEL: &str = "dB SPL";

pub static QUANTITIES: [Quantity; 11] = [
    Quantity { symbol: "V", prefixes: "nµmk", label: "dBV", reference: 1.0 },
    Quantity { symbol: "A", prefixes: "nµmk", label: "dB re 1 A rms", reference: 1.0 },
    Quantity { symbol: "Pa", prefixes: "µmhkM", label: SOUND_PRESSURE_LEVEL, reference: 20e-6 },
    Quantity { symbol: "g", prefixes: "µm", label: "dB re 1 g rms", reference: 1.0 },
    Quantity { symbol: "m/s2", prefixes: "nµmc", label: "dB re 1 m/s2 rms", reference: 1.0 },
    Quantity { symbol: "m/s", prefixes: "nµmc", label: "dB re 1 m/s rms", reference: 1.0 },
    Quantity { symbol: "m", prefixes: "nµmc", label: "dB re 1 m rms", reference: 1.0 },
    Quantity { symbol: "N", prefixes: "µmk", label: "dB re 1 N rms", reference: 1.0 },
    Quantity { symbol: "T", prefixes: "nµm", label: "dB re 1 T rms", reference: 1.0 },
    Quantity { symbol: "rad/s", prefixes: "µm", label: "dB re 1 rad/s rms", reference: 1.0 },
    Quantity { symbol: "deg/s", prefixes: "", label: "dB re 1 deg/s rms", reference: 1.0 },
];

const PREFIXES: [(char, i32); 7] = [('n', -9), ('µ', -6), ('m', -3), ('c', -2), ('h', 2), ('k', 3), ('M', 6)];
/// Other ways in which symbols are typed. The first is the Greek letter.
const SPELLINGS: [(&str, &str); 6] = [("μ", "µ"), ("u", "µ"), ("²", "2"), ("^2", "2"), ("°", "deg"), ("v", "V")];

impl Quantity {
    /// Its prefixes, each with its power of ten.
    fn prefixes(&self) -> impl Iterator<Item = (char, i32)> {
        PREFIXES.into_iter().filter(|(prefix, _)| self.prefixes.contains(*prefix))
    }

    /// Reads `500mV` as volts and 0.5. It takes no spaces.
    pub(super) fn parse(text: &str) -> Option<(&'static Self, f64)> {
        let text = SPELLINGS.iter().fold(text.to_owned(), |text, (typed, usual)| text.replace(typed, usual));
        QUANTITIES.iter().find_map(|quantity| {
            let rest = text.strip_suffix(quantity.symbol)?;
            let prefixed = quantity.prefixes().find_map(|(prefix, power)| Some((rest.strip_suffix(prefix)?, power)));
            let (digits, power) = prefixed.unwrap_or((rest, 0));
            // With the exponent attached it is rounded once, so 9mV is exactly 0.009.
            let exact = format!("{digits}e{power}").parse().ok();
            Some((quantity, exact.or_else(|| Some(digits.parse::<f64>().ok()? * 10_f64.powi(power)))?))
        })
    }

    /// Formats `value` with four digits and a suitable prefix: `707.1 mV`.
    pub fn text(&self, value: f64) -> String {
        let thousands = self.prefixes().filter(|(_, power)| power % 3 == 0);
        let mut steps: Vec<_> = thousands.map(|(prefix, power)| (prefix.to_string(), power)).collect();
        steps.push((String::new(), 0));
        steps.sort_by_key(|(_, power)| *power);
        // What rounds up to 1000 belongs under the next prefix.
        let fitting = steps.iter().rfind(|(_, power)| value >= 0.99995 * 10_f64.powi(*power));
        let (prefix, power) = fitting.unwrap_or(&steps[0]);
        let scaled = value / 10_f64.powi(*power);
        let digits = if scaled > 0.0 && scaled < 1e-3 { format!("{scaled:.3e}") } else { significant(scaled, 4) };
        format!("{digits} {prefix}{}", self.symbol)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_told_from_a_unit_that_begins_with_its_letter() {
        for (text, symbol, value) in [
            ("9.81m/s2", "m/s2", 9.81),
            ("9.81m/s²", "m/s2", 9.81),
            ("50mm/s^2", "m/s2", 0.05),
            ("25mm/s", "m/s", 0.025),
            ("2m", "m", 2.0),
            ("2mm", "m", 0.002),
            ("20Pa", "Pa", 20.0),
            ("20mPa", "Pa", 0.02),
            ("2MPa", "Pa", 2e6),
            ("2g", "g", 2.0),
            ("61ug", "g", 61e-6),
            ("250°/s", "deg/s", 250.0),
            ("9mv", "V", 0.009),
            ("1e3μV", "V", 0.001),
        ] {
            assert_eq!(Quantity::parse(text).map(|(of, value)| (of.symbol, value)), Some((symbol, value)), "{text}");
        }
        for text in ["V", "mV", "2kg", "500MV", "2G", "20pa", "1mmV", "100mV/g", "2Vpp", "9,81m/s2", "1W"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }

    #[test]
    fn values_read_well() {
        let texts =
            [std::f64::consts::FRAC_1_SQRT_2, 0.999_99, 1500.0, 2.5e-6, 3e-15].map(|volts| QUANTITIES[0].text(volts));
        assert_eq!(texts, ["707.1 mV", "1 V", "1.5 kV", "2.5 µV", "3.000e-6 nV"]);
    }
}
