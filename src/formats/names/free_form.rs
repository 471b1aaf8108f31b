//! Names that people make up, from which only what has one reading is taken.

use crate::dsp::units::parse_frequency;

const CENTER_LABELS: [&str; 7] = ["f", "fc", "cf", "freq", "frequency", "center", "centre"];
const RATE_LABELS: [&str; 5] = ["fs", "sr", "rate", "samplerate", "samprate"];
const OTHER_LABELS: [&str; 9] = ["bw", "bandwidth", "span", "offset", "dev", "deviation", "shift", "tone", "rbw"];
/// With a bare M these are amateur bands in metres, or the rates of wideband radios.
const NO_CENTERS: [f64; 9] = [80e6, 100e6, 122.88e6, 125e6, 160e6, 200e6, 245.76e6, 630e6, 2200e6];
/// Under this a bare M may be any of those.
const LOWEST_BARE_CENTER: f64 = 62e6;
/// In thousands. Any other number with a bare k may be a centre on short wave.
const USUAL_RATES: [u16; 18] =
    [48, 96, 192, 240, 250, 256, 500, 512, 960, 1000, 1024, 1920, 2000, 2048, 2400, 2560, 2880, 3200];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// By its label or its unit.
    Center,
    Rate,
    Other,
    /// With a unit of frequency, which a bandwidth has too.
    Hertz,
    /// With only an M or a G, or only a k.
    Mega,
    Kilo,
}

struct Number<'a> {
    word: &'a str,
    place: usize,
    value: f64,
    reading: Reading,
}

fn number<'a>(words: &[&'a str], place: usize) -> Option<Number<'a>> {
    let (word, before) = (words[place].to_lowercase(), place.checked_sub(1).map(|before| words[before].to_lowercase()));
    let (label, text) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let value = parse_frequency(text).ok().filter(|&value| value > 0.0 && text.ends_with(char::is_alphabetic))?;
    let named = if label.is_empty() { before.as_deref().unwrap_or("") } else { label.trim_end_matches('=') };
    let reading = match () {
        () if text.ends_with("sps") || RATE_LABELS.contains(&named) => Reading::Rate,
        () if CENTER_LABELS.contains(&named) => Reading::Center,
        () if OTHER_LABELS.contains(&named) || !label.is_empty() => Reading::Other,
        () if text.ends_with("hz") => Reading::Hertz,
        () if text.ends_with(['m', 'g']) => Reading::Mega,
        () => Reading::Kilo,
    };
    Some(Number { word: words[place], place, value, reading })
}

/// The centre and the rate, and the words that were left because they could be either or neither.
pub(super) fn read(words: &[&str]) -> ([Option<f64>; 2], Vec<String>) {
    let numbers: Vec<_> = (0..words.len()).filter_map(|place| number(words, place)).collect();
    let of = |readings: &'static [Reading]| numbers.iter().filter(move |number| readings.contains(&number.reading));
    let only = |mut found: Vec<f64>| {
        found.dedup();
        (found.len() == 1).then(|| found[0])
    };
    let sure = |readings: &'static [Reading]| only(of(readings).map(|number| number.value).collect());
    let (mut center, mut rate) = (sure(&[Reading::Center]), sure(&[Reading::Rate]));

    // As rtl_433 reads names, a bare M is the centre and a bare k the rate.
    let is_rate = |number: &&Number<'_>| USUAL_RATES.iter().any(|&usual| f64::from(usual) * 1e3 == number.value);
    let is_center = |number: &&Number<'_>| {
        let is_paired = of(&[Reading::Kilo])
            .filter(is_rate)
            .chain(of(&[Reading::Rate]))
            .any(|rate| rate.place.abs_diff(number.place) == 1 && number.value > 10.0 * rate.value);
        number.reading == Reading::Hertz
            || is_paired
            || (number.value > LOWEST_BARE_CENTER && !NO_CENTERS.contains(&number.value))
    };
    // A band in metres is a whole number, in lower case.
    let is_band = |number: &&Number<'_>| number.word.ends_with('m') && !number.word.contains('.') && !is_center(number);
    let candidates: Vec<_> = of(&[Reading::Hertz, Reading::Mega]).filter(|number| !is_band(number)).collect();
    if candidates.iter().all(is_center) {
        center = center.or(only(candidates.iter().map(|number| number.value).collect()));
    }
    let is_paired = |number: &&Number<'_>| {
        center.is_some()
            && candidates.iter().any(|center| center.reading == Reading::Mega && center.place + 1 == number.place)
    };
    rate = rate.or(only(
        of(&[Reading::Kilo]).filter(|number| is_rate(number) || is_paired(number)).map(|number| number.value).collect(),
    ));

    let is_left =
        |number: &&Number<'_>| number.reading != Reading::Other && ![center, rate].contains(&Some(number.value));
    ([center, rate], numbers.iter().filter(is_left).map(|number| number.word.into()).collect())
}
