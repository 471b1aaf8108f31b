//! The units that a table's cells and headings give its values.

/// The replacement character is a micro sign that was not saved as Unicode.
const PREFIXES: [(&str, f64); 8] =
    [("p", 1e-12), ("n", 1e-9), ("u", 1e-6), ("µ", 1e-6), ("μ", 1e-6), ("\u{fffd}", 1e-6), ("m", 1e-3), ("k", 1e3)];
const BASES: [&str; 15] = ["s", "V", "A", "W", "g", "Pa", "bar", "T", "N", "Hz", "m", "m/s", "m/s2", "rad/s", "deg/s"];
/// Units that take no prefix here, each with its base unit and the factor to that.
const OTHERS: [(&str, &str, f64); 22] = [
    ("min", "s", 60.0),
    ("h", "s", 3600.0),
    ("mv", "V", 1e-3),
    ("Volt", "V", 1.0),
    ("Volts", "V", 1.0),
    ("volts", "V", 1.0),
    ("cm", "m", 1e-2),
    ("cm/s", "m/s", 1e-2),
    ("cm/s2", "m/s2", 1e-2),
    ("millivolts", "V", 1e-3),
    ("microvolts", "V", 1e-6),
    ("hPa", "Pa", 100.0),
    ("MPa", "Pa", 1e6),
    ("MHz", "Hz", 1e6),
    ("kg", "kg", 1.0),
    ("%", "%", 1.0),
    ("°", "°", 1.0),
    ("°C", "°C", 1.0),
    ("°F", "°F", 1.0),
    ("dB", "dB", 1.0),
    ("dBm", "dBm", 1.0),
    ("rpm", "rpm", 1.0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ColumnUnit {
    /// The unit without a prefix, such as `V`. Samples are converted to it.
    pub base: &'static str,
    /// What the written numbers are multiplied by: 0.001 for `mV`.
    pub scale: f64,
}

impl ColumnUnit {
    pub(super) fn named(name: &str) -> Option<Self> {
        if let Some(root) = name.strip_suffix("^2").or(name.strip_suffix('²')).filter(|root| root.ends_with("/s")) {
            return Self::named(&format!("{root}2"));
        }
        let other = OTHERS.iter().find(|other| other.0 == name).map(|&(_, base, scale)| Self { base, scale });
        let with_prefix = |(prefix, scale): (&str, f64)| {
            let rest = name.strip_prefix(prefix)?;
            BASES.into_iter().find(|base| *base == rest).map(|base| Self { base, scale })
        };
        other.or_else(|| [("", 1.0)].into_iter().chain(PREFIXES).find_map(with_prefix))
    }

    /// Splits `442 mV` into its number and its unit.
    pub(super) fn ending(cell: &str) -> Option<(&str, Self)> {
        let is_start = |&(_, c): &(usize, char)| !(c.is_ascii_digit() || c.is_whitespace() || "+-−.,'eE".contains(c));
        let (number, name) = cell.split_at(cell.char_indices().find(is_start)?.0);
        // `442m` may be metres, or thousandths.
        let is_clear = name != "m" || number.ends_with(' ');
        Some((number.trim_end(), Self::named(name).filter(|_| is_clear && !number.is_empty())?))
    }

    /// Finds the unit in `mV`, `CH1 (mV)` or `u_mV`. It ignores `Range: 500 mV`, a setting, and `Channel A`, a name.
    pub(super) fn in_heading(heading: &str) -> Option<Self> {
        let bracketed = heading.split(['(', '[']).skip(1).filter_map(|rest| rest.split([')', ']']).next());
        // An instrument that writes only capitals does not mean megavolts.
        bracketed
            .map(|name| name.trim().replace("MV", "mV").replace("UV", "uV"))
            .find_map(|name| Self::named(&name))
            .or_else(|| {
                let mut words = heading.rsplit([' ', '_', ',']).filter(|word| !word.is_empty());
                let last = words.next()?;
                let last = if Self::named(last).is_some() { last } else { last.rsplit('/').next()? };
                let is_amount = heading.contains(':') && words.next().is_some_and(|word| word.parse::<f64>().is_ok());
                Self::named(last).filter(|_| !is_amount && (last.len() > 1 || last == "V"))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_unit_in_a_heading_scales_its_column() {
        let scale = |heading| ColumnUnit::in_heading(heading).map(|unit| unit.scale);
        for heading in [
            "mV",
            "CH1 (mV)",
            "Channel 1 mV",
            "u_mV",
            "I [mA] raw",
            "U/mV",
            "v, mm/s",
            "z (mg)",
            "Y (MV)",
            "a (mm/s^2)",
            "a (mm/s²)",
            "x (mrad/s)",
        ] {
            assert_eq!(scale(heading), Some(1e-3), "{heading}");
        }
        for heading in ["Channel A", "Range: 500 mV", "500mV", "mV/div", "Area (mm2)", "MV", "dBmV", "pm25"] {
            assert_eq!(scale(heading), None, "{heading}");
        }
        assert_eq!(scale("Load (kg)"), Some(1.0));
    }
}
