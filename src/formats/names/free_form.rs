//! Reads the names that people make up. Only what is unambiguous is taken.

use super::words::NameWord;
use crate::dsp::units::parse_frequency;

const CENTER_LABELS: [&str; 7] = ["f", "fc", "cf", "freq", "frequency", "center", "centre"];
const RATE_LABELS: [&str; 4] = ["fs", "rate", "samplerate", "samprate"];
const OTHER_LABELS: [&str; 9] = ["bw", "bandwidth", "span", "offset", "dev", "deviation", "shift", "tone", "rbw"];
/// Common bandwidths and rates, in megahertz, which are unlikely to be centres.
const USUAL_WIDTHS: [f64; 17] =
    [1.0, 1.4, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 12.5, 15.0, 16.0, 20.0, 30.72, 40.0, 61.44];
/// Up to this, a frequency is more often a tone's or a channel's width than a centre.
const WIDEST_CHANNEL: f64 = 200e3;
/// With a bare M these are amateur bands in metres, or the rates of wideband radios.
const NO_CENTERS: [f64; 9] = [80e6, 100e6, 122.88e6, 125e6, 160e6, 200e6, 245.76e6, 630e6, 2200e6];
/// A lower number with a bare M may be a band in metres or a rate too.
const LOWEST_BARE_CENTER: f64 = 62e6;
/// With no unit, a smaller number may be in kilohertz or megahertz.
const LOWEST_PLAIN_RATE: f64 = 8e3;
const LOWEST_PLAIN_CENTER: f64 = 6e6;
/// Common rates, in thousands. Any other number with a bare k may be a centre on short wave.
const USUAL_RATES: [u16; 20] =
    [48, 96, 100, 192, 200, 240, 250, 256, 500, 512, 960, 1000, 1024, 1920, 2000, 2048, 2400, 2560, 2880, 3200];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Interpretation {
    /// Its label or its unit says that it is this, or a `Rate`, or some `Other` quantity.
    Center,
    Rate,
    Other,
    /// Its value or its meaning is ambiguous, as in `433_92MHz`, `take.2.433MHz` and `fc433`.
    Unclear,
    /// It has a unit of frequency, so it may be a centre or a bandwidth.
    Hertz,
    /// It has only an M or a G. `Kilo` has only a k.
    Mega,
    Kilo,
}

struct Number<'a> {
    word: &'a str,
    place: usize,
    value: f64,
    reading: Interpretation,
}

fn is_label(word: &str) -> bool {
    [&CENTER_LABELS[..], &RATE_LABELS, &OTHER_LABELS].concat().contains(&word)
}

fn is_digits(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Classifies a number with no unit, under the label `named`. `None` means that it is probably a counter or a date.
fn plain_reading(named: &str, text: &str, value: f64) -> Option<Interpretation> {
    let is_date = text.len() == 8 && text.starts_with("20") && !text.ends_with("00");
    let has_exponent = text.contains('e') && (1e3..1e12).contains(&value);
    match () {
        () if is_date || OTHER_LABELS.contains(&named) => None,
        () if RATE_LABELS.contains(&named) && (has_exponent || value >= LOWEST_PLAIN_RATE) => {
            Some(Interpretation::Rate)
        }
        () if CENTER_LABELS.contains(&named) && (has_exponent || value >= LOWEST_PLAIN_CENTER) => {
            Some(Interpretation::Center)
        }
        // A lone f numbers files too.
        () if is_label(named) && named != "f" => Some(Interpretation::Unclear),
        () => {
            (has_exponent || ((1e6..1e11).contains(&value) && text.ends_with("000"))).then_some(Interpretation::Unclear)
        }
    }
}

/// Classifies the word at `place`, if it is a number. `labels_follow` says that labels come after their numbers.
fn number(words: &[NameWord], place: usize, labels_follow: bool) -> Option<Number<'_>> {
    let at = |offset: isize| {
        let word = place.checked_add_signed(offset).and_then(|at| words.get(at));
        word.map_or(String::new(), |word| word.text.to_lowercase())
    };
    let (word, before, after) = (at(0), at(-1), at(1));
    let (label, text) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let found = |value, reading| Some(Number { word: &words[place].text, place, value, reading });
    let Some(value) = parse_frequency(text).ok().filter(|&value| value > 0.0) else {
        return found(0.0, Interpretation::Unclear).filter(|_| text.ends_with("hz") || text.ends_with("sps"));
    };
    let beside = if labels_follow { &after } else { &before };
    let named = if label.is_empty() { beside } else { label.trim_end_matches('=') };
    if !text.ends_with(char::is_alphabetic) {
        return found(value, plain_reading(named, text, value).filter(|_| label.is_empty() || is_label(named))?);
    }
    // A counter has a leading zero, and a date or a time has more parts.
    let (head_label, head) = before.split_at(before.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let may_be_head = is_digits(head)
        && head.len() <= 4
        && !head.starts_with('0')
        && if head_label.is_empty() { !is_digits(&at(-2)) } else { head_label != "f" && is_label(head_label) };
    // Where dots separate the words, the digits before this number's dot may be a counter or a date.
    let may_be_two = words[place].follows_dot
        && !is_label(&before)
        && !before.ends_with("hz")
        && !before.ends_with("sps")
        && text.split_once('.').is_some_and(|(whole, _)| {
            !(3..=4).contains(&whole.len()) || whole.starts_with('0') || (whole.len() == 4 && whole.starts_with("20"))
        });
    let counts_other_things = ["symbol", "baud", "bit", "data"].contains(&at(-2).as_str()) || after == "samples";
    let reading = match () {
        () if label.is_empty() && (may_be_two || (may_be_head && !text.contains('.'))) => Interpretation::Unclear,
        // 4sps is samples a symbol.
        () if counts_other_things && !text.ends_with("sps") || (text.ends_with("sps") && value < 100.0) => {
            Interpretation::Other
        }
        () if text.ends_with("sps") || RATE_LABELS.contains(&named) => Interpretation::Rate,
        () if CENTER_LABELS.contains(&named) => Interpretation::Center,
        () if OTHER_LABELS.contains(&named) || !label.is_empty() => Interpretation::Other,
        () if text.ends_with("hz") => Interpretation::Hertz,
        () if text.ends_with(['m', 'g']) => Interpretation::Mega,
        () => Interpretation::Kilo,
    };
    found(value, reading)
}

/// Returns the centre and the rate, and the numbers that were left out as ambiguous.
pub(super) fn read(words: &[NameWord]) -> ([Option<f64>; 2], Vec<String>) {
    let numbers = |labels_follow| (0..words.len()).filter_map(move |place| number(words, place, labels_follow));
    let is_labelled = |place: Option<usize>| {
        place.and_then(|place| words.get(place)).is_some_and(|word| is_label(&word.text.to_lowercase()))
    };
    let labels_follow = is_labelled(numbers(false).next_back().map(|last| last.place + 1))
        && !is_labelled(numbers(false).next().and_then(|first| first.place.checked_sub(1)));
    let numbers: Vec<_> = numbers(labels_follow).collect();
    let of =
        |readings: &'static [Interpretation]| numbers.iter().filter(move |number| readings.contains(&number.reading));
    let only = |mut found: Vec<f64>| {
        found.dedup();
        (found.len() == 1).then(|| found[0])
    };
    let sure = |readings: &'static [Interpretation]| only(of(readings).map(|number| number.value).collect());
    let (mut center, mut rate) = (sure(&[Interpretation::Center]), sure(&[Interpretation::Rate]));

    // As rtl_433 reads names, a bare M is the centre and a bare k the rate.
    let is_rate = |number: &&Number<'_>| USUAL_RATES.iter().any(|&usual| f64::from(usual) * 1e3 == number.value);
    // It may be something else, such as a band in metres, or 4G.
    let may_be_other = |number: &Number<'_>| number.word.ends_with(['m', 'g', 'G']) && !number.word.contains('.');
    let is_center = |number: &&Number<'_>| {
        let mut rates = of(&[Interpretation::Kilo]).filter(is_rate).chain(of(&[Interpretation::Rate]));
        if number.reading == Interpretation::Hertz {
            let is_width = number.value <= WIDEST_CHANNEL
                || is_rate(number)
                || USUAL_WIDTHS.iter().any(|width| (width * 1e6).round() == number.value);
            return !is_width || rates.any(|rate| number.value > rate.value);
        }
        let is_beside = |rate: &Number<'_>| {
            rate.place == number.place + 1 || (rate.place + 1 == number.place && !may_be_other(number))
        };
        rates.any(|rate| {
            is_beside(rate) && number.value > rate.value * if rate.reading == Interpretation::Kilo { 1.0 } else { 10.0 }
        }) || (number.value > LOWEST_BARE_CENTER && !NO_CENTERS.contains(&number.value) && !may_be_other(number))
    };
    let is_band = |number: &&Number<'_>| may_be_other(number) && !is_center(number);
    let candidates: Vec<_> =
        of(&[Interpretation::Hertz, Interpretation::Mega]).filter(|number| !is_band(number)).collect();
    if candidates.iter().all(is_center) {
        center = center.or(only(candidates.iter().map(|number| number.value).collect()));
    }
    let is_paired = |number: &&Number<'_>| {
        // An RTL-SDR takes no lower rate.
        center.is_some()
            && number.value > 225e3
            && candidates
                .iter()
                .any(|center| center.reading == Interpretation::Mega && center.place + 1 == number.place)
    };
    rate = rate.or(only(
        of(&[Interpretation::Kilo])
            .filter(|number| is_rate(number) || is_paired(number))
            .map(|number| number.value)
            .collect(),
    ));

    let is_left =
        |number: &&Number<'_>| number.reading != Interpretation::Other && ![center, rate].contains(&Some(number.value));
    ([center, rate], numbers.iter().filter(is_left).map(|number| number.word.into()).collect())
}
