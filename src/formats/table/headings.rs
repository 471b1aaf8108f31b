//! What a table's titles and headings say about time.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex_lite::Regex;

const TIME_NAMES: [&str; 12] =
    ["t", "time", "times", "timestamp", "elapsed", "zeit", "temps", "tiempo", "tempo", "tijd", "date", "datetime"];
/// Words in a heading that do not rule out seconds.
const NEUTRAL_NAMES: [&str; 8] = ["x", "axis", "value", "relative", "rel", "since", "start", "stamp"];
/// The names of each unit of time, with its length in seconds.
const UNITS: [(&[&str], f64); 8] = [
    (&["s", "sec", "secs", "second", "seconds"], 1.0),
    (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    (&["us", "µs", "μs", "\u{fffd}s", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    (&["ns", "nsec", "nanos", "nanosecond", "nanoseconds"], 1e-9),
    (&["ps", "picosecond", "picoseconds"], 1e-12),
    (&["min", "minute", "minutes"], 60.0),
    (&["h", "hour", "hours"], 3600.0),
    (&["day", "days"], 86_400.0),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The name and the unit above one column.
pub(super) struct Heading {
    /// Its words, in lower case.
    words: Vec<String>,
    /// Whether it scales its unit, as in `10^-3 s`.
    has_factor: bool,
}

impl Heading {
    pub fn new(text: &str) -> Self {
        static CAMEL_CASE: LazyLock<Regex> = LazyLock::new(|| pattern("([a-z]{2})([A-Z])"));
        // In `(m/s)` the second is no unit of time.
        static PER_TIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"([(\[][^)\]]*)/\s*(?:s|sec|min|h)(\b|\d)"));
        let parted = CAMEL_CASE.replace_all(&PER_TIME.replace_all(text, "$1 per $2"), "$1 $2").to_lowercase();
        let words = parted.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        Self {
            words: words.map(Into::into).collect(),
            has_factor: ["10", "e-"].iter().any(|mark| parted.contains(mark))
                && parted.contains(|c: char| c.is_ascii_digit()),
        }
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.words.iter().any(|word| names.contains(&word.as_str()))
    }

    fn is_all(&self, lists: &[&[&str]]) -> bool {
        self.words.iter().all(|word| lists.iter().any(|names| names.contains(&word.as_str())))
    }

    pub fn mentions_time(&self) -> bool {
        self.has(&TIME_NAMES) || self.stated_unit().is_some()
    }

    /// Whether it can only mean time. T may be a temperature, and a response time is a signal.
    pub fn is_surely_time(&self) -> bool {
        let lists: Vec<_> = UNITS.iter().map(|unit| unit.0).chain([&TIME_NAMES[..]]).collect();
        self.has(&TIME_NAMES[1..]) && self.is_all(&lists)
    }

    /// The unit of time that it names, in seconds.
    pub fn stated_unit(&self) -> Option<f64> {
        UNITS.iter().find(|(names, _)| self.has(names) && !self.has_factor).map(|unit| unit.1)
    }

    /// Guesses the unit, in seconds, of times that begin at `start` and rise by `step`. An unknown word in the heading
    /// may be a unit, so it prevents most guesses.
    pub fn likely_unit(&self, start: f64, step: f64, are_whole: bool) -> Option<f64> {
        let is_plain = self.is_all(&[&TIME_NAMES, &NEUTRAL_NAMES]) && !self.has_factor;
        // Spreadsheets count days from 1900.
        let is_day = (36_000.0..60_000.0).contains(&start);
        let is_round =
            |value: f64| format!("{value:.1e}").parse().is_ok_and(|near: f64| (near / value - 1.0).abs() < 1e-4);
        let otherwise = match () {
            () if is_day && self.has(&["date", "datetime"]) => Some(86_400.0),
            // Seconds since midnight start alike, so only the step can tell.
            () if is_day && is_plain && is_round(step * 86_400.0) => {
                (!is_round(step) && !is_round(step.recip())).then_some(86_400.0)
            }
            () => (is_plain && !are_whole).then_some(1.0),
        };
        unit_since_1970(start, step).or(otherwise)
    }
}

/// The unit, in seconds, in which times that begin at `start` and rise by `step` could count from 1970.
pub(super) fn unit_since_1970(start: f64, step: f64) -> Option<f64> {
    // A phone counts nanoseconds from its own start, which as a date would make each step an hour or more.
    let fits = |unit: &f64| (1.2e9..2.2e9).contains(&(start * unit)) && (*unit == 1.0 || step * unit <= 600.0);
    [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(fits)
}

/// Reads the rate from a title such as `Sample rate: 44.1 kHz` or `Sample Interval,1e-6`, unless it is ambiguous.
pub(super) fn rate_in(title: &str) -> Option<f64> {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:(?<rate>sampl(?:e|ing)[ _]?(?:rate|frequency))|sampl(?:e|ing)[ _]?interval|\b[tx]inc|delta_x)",
            r"\s*(?:[(\[](?<before>[a-z/]+)[)\]])?[\s:=,;]*",
            r"(?<number>\d{1,3}(?:[ ',]\d{3})+\b|\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)[\s,;]*(?<after>[^\s\d.,;]*)",
        ))
    });
    let found = STATEMENT.captures(title)?;
    let (number, unit) = (&found["number"], found.name("before").map_or(&found["after"], |unit| unit.as_str()));
    let bases: &[&str] = if found.name("rate").is_some() { &["", "hz", "sps", "sa/s", "s/s"] } else { &["", "s"] };
    let mut prefixes = [("", 1.0), ("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9)].into_iter();
    let has_prefix = |(prefix, _): &(&str, f64)| {
        unit.strip_prefix(prefix).is_some_and(|base| bases.contains(&base.to_lowercase().as_str()))
    };
    let scale = prefixes.find(has_prefix)?.1;
    let is_grouped = |marks: &[char]| {
        number
            .rsplit_once(marks)
            .is_some_and(|(high, low)| low.len() == 3 && !low.contains(['e', 'E']) && !high.starts_with('0'))
    };
    let value: f64 = match () {
        // 48.000 Hz and 44,100 kHz each have two readings.
        () if is_grouped(if scale == 1.0 { &['.'] } else { &[','] }) => return None,
        () if is_grouped(&[' ', '\'', ',']) => number.replace([' ', '\'', ','], "").parse().ok()?,
        () => number.replace(',', ".").parse().ok()?,
    };
    Some(if found.name("rate").is_some() { value * scale } else { rate_of(value) })
}

/// The reciprocal of `interval`, rounded so that 2 ns does not give 499,999,999.99999994.
pub(super) fn rate_of(interval: f64) -> f64 {
    format!("{:.14e}", interval.recip()).parse().unwrap_or(f64::NAN)
}

/// Fails if the title shows one of the forms of Audacity's sample export that are not a waveform.
pub(super) fn check_title(title: &str) -> Result<()> {
    ensure!(
        !title.contains("Sample values on dB scale"),
        "its samples are in dB, and so have lost their signs. Export them again with the measurement scale set to Linear"
    );
    ensure!(
        !title.contains("channels on alternate lines"),
        "its channels are on alternate lines. Export them again with left and right on the same line"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_gives_a_rate_only_if_it_has_one_reading() {
        for (title, rate) in [
            ("Sample rate: 44,100 Hz", Some(44_100.0)),
            ("Sampling frequency: 1 000 Hz", Some(1000.0)),
            ("Sample Rate: 44100 Hz. Sample values on a linear scale", Some(44_100.0)),
            ("; Samplerate: 1 MHz", Some(1e6)),
            ("sample_rate (kHz);2,5", Some(2500.0)),
            ("Sampling Frequency (Hz)=,500000000,", Some(5e8)),
            ("Sample Interval,0.25", Some(4.0)),
            ("CH1V,t0 =-2.000000e-06, tInc = 2.000000e-09,", Some(5e8)),
            ("Sample interval: 2 ms", None),
            ("Sample rate: 48.000 Hz", None),
            ("Sample rate: 3 per minute", None),
        ] {
            assert_eq!(rate_in(title), rate, "{title}");
        }
    }

    #[test]
    fn a_unit_that_is_not_known_is_not_taken_for_seconds() {
        let unit = |text| Heading::new(text).stated_unit().or(Heading::new(text).likely_unit(0.0, 0.5, false));
        assert_eq!(["timeMs", "Time (days)", "X_Value", ""].map(unit), [1e-3, 86_400.0, 1.0, 1.0].map(Some));
        assert_eq!(
            ["tms", "Время, мс", "Time (10^-3 s)", "Frequency (Hz)", "v (m/s)", "a [m/s2]"].map(unit),
            [None; 6]
        );
        let from_noon = |step| Heading::new("timestamp").likely_unit(45_352.5, step, false);
        assert_eq!([1.0 / 86_400.0, 0.01, 1.0 / 24.0].map(from_noon), [Some(86_400.0), Some(1.0), None]);
    }
}
