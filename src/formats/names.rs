//! The centre, the rate and the time that recorders put in the names of IQ files.

mod free_form;
mod words;

use std::path::Path;
use std::sync::LazyLock;

use jiff::civil::DateTime;
use regex_lite::Regex;

use crate::dsp::sample::{CENTERS, RATES};
use crate::dsp::units::parse_frequency;

/// What a file's name says about its samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NameFacts {
    pub center: Option<f64>,
    pub rate: Option<f64>,
    /// The start by the recorder's clock. Few names say in which zone.
    pub start: Option<DateTime>,
    /// Whether a Z follows the time.
    pub is_utc: bool,
    /// Whether the name says IQ, or is one that a radio program gives to IQ. That makes a stereo WAV IQ too.
    pub from_iq_recorder: bool,
}

/// Patterns for the names that radio programs give to IQ. They match lower case, without the extension.
const RECORDERS: [&str; 11] = [
    r"^\d{8}t\d{6}z_(?<center>\d+)_(?:.*_)?iq$",
    r"gqrx_\d{8}_\d{6}_(?<center>\d+)_(?<rate>\d+)_fc",
    r"baseband_(?<center>\d+hz)_",
    r"(?:sdrsharp|hdsdr)_.*_(?<center>[\d.]+[km]?hz)_(?:iq|rf)",
    r"(?:sdruno|sdrconnect_iq)_\d{8}_\d{6}z?_(?<center>[\d.]+[km]?hz)",
    r"\d\d-[a-z]{3}-\d{4} \d{6}\.\d+ (?<center>[\d.]+[kmg]hz)",
    r"-f(?<center>[\d.]+e[+-]\d+)-s(?<rate>[\d.]+e[+-]\d+)",
    r"sigdigger_\d{8}_\d{6}z_(?<rate>\d+)_(?<center>\d+)_",
    r"-(?<center>\d+(?:_\d+)?[kmg]?hz)-(?<rate>[\d_]+[kmg]?sps)",
    r"\d\d-\d\d-\d\d(?:-\d+)?_(?<rate>\d+sps)_(?<center>\d+hz)",
    r"(?:^|_)g\d+_(?<center>[\d.]+m)_(?<rate>[\d.]+k)",
];

/// Patterns for a date and time, each with its groups in order from the year to the second.
const CLOCKS: [(&str, [usize; 6]); 3] = [
    (r"(?:^|\D)(20\d\d)(\d\d)(\d\d)[_t]?(\d\d)(\d\d)(\d\d)(?:\D|$)", [1, 2, 3, 4, 5, 6]),
    (r"(20\d\d)-(\d\d)-(\d\d)_(\d\d)-(\d\d)-(\d\d)", [1, 2, 3, 4, 5, 6]),
    (r"(\d\d)-(\d\d)-(\d\d)_(\d\d)-(\d\d)-(20\d\d)", [6, 5, 4, 1, 2, 3]),
];

/// A file's name without its extension. An ending that starts with a digit, as in `433.92M`, is kept.
pub fn stem_of(path: &Path) -> String {
    let has_extension =
        path.extension().is_some_and(|end| !end.as_encoded_bytes().first().is_some_and(u8::is_ascii_digit));
    let stem = if has_extension { path.file_stem() } else { path.file_name() };
    stem.unwrap_or_default().to_string_lossy().into_owned()
}

/// Reads the facts in a `stem_of`. A number that is ambiguous or out of range is left out.
pub fn read_name(stem: &str) -> NameFacts {
    let facts = stated_by(stem).0;
    NameFacts {
        center: facts.center.filter(|center| CENTERS.contains(center)),
        rate: facts.rate.filter(|rate| RATES.contains(rate)),
        ..facts
    }
}

/// The numbers in a name that `read_name` left out as ambiguous.
pub fn unclear_words(stem: &str) -> Vec<String> {
    stated_by(stem).1
}

fn stated_by(stem: &str) -> (NameFacts, Vec<String>) {
    static COMPILED: LazyLock<([Regex; RECORDERS.len()], [Regex; CLOCKS.len()])> = LazyLock::new(|| {
        let compile = |pattern| Regex::new(pattern).expect("the patterns are valid");
        (RECORDERS.map(compile), CLOCKS.map(|(pattern, _)| compile(pattern)))
    });
    let ((recorders, clocks), name) = (&*COMPILED, stem.to_lowercase());
    let clock = clocks.iter().zip(CLOCKS).find_map(|(pattern, (_, order))| {
        let found = pattern.captures(&name)?;
        let [year, month, day, hour, minute, second] = order.map(|group| &found[group]);
        let is_utc =
            name[found.get(6)?.end()..].strip_prefix('z').is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
        Some((format!("{year}-{month}-{day}T{hour}:{minute}:{second}").parse().ok()?, is_utc))
    });
    let (start, is_utc) = (clock.map(|(start, _)| start), clock.is_some_and(|(_, is_utc)| is_utc));
    // URH writes `_` for the decimal point.
    let positive = |text: &str| parse_frequency(&text.replace('_', ".")).ok().filter(|&value| value > 0.0);
    if let Some(found) = recorders.iter().find_map(|pattern| pattern.captures(&name)) {
        let field = |name| positive(found.name(name)?.as_str());
        return (
            NameFacts { center: field("center"), rate: field("rate"), start, is_utc, from_iq_recorder: true },
            Vec::new(),
        );
    }
    let words = words::split(stem);
    let ([center, rate], unclear) = free_form::read(&words);
    let from_iq_recorder = words.iter().any(|word| word.text.eq_ignore_ascii_case("iq"));
    (NameFacts { center, rate, start, is_utc, from_iq_recorder }, unclear)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorders_names_are_understood() {
        for (stem, center, rate, dated, recorder) in [
            ("g003_868.3M_1024k", Some(868.3e6), Some(1024e3), false, true),
            ("2m_band_145.8M_250k_5m", Some(145.8e6), Some(250e3), false, false),
            ("2m_145.8M_on_250k", Some(145.8e6), Some(250e3), false, false),
            ("HackRF-433_92MHz-2MSps-2MHz", Some(433.92e6), Some(2e6), false, true),
            ("gqrx_20240102_030405_145800000_1800000_fc", Some(145.8e6), Some(1.8e6), true, true),
            ("baseband_100100000Hz_03-04-05_02-01-2024", Some(100.1e6), None, true, true),
            ("SDRSharp_20240102_030405Z_7100000Hz_IQ", Some(7.1e6), None, true, true),
            ("HDSDR_20240102_030405Z_7100kHz_RF", Some(7.1e6), None, true, true),
            ("HDSDR_20240102_030405Z_7100kHz_AF", Some(7.1e6), None, true, false),
            ("SDRuno_20240102_030405Z_7100kHz", Some(7.1e6), None, true, true),
            ("SDRconnect_IQ_20240102_030405_7100000HZ", Some(7.1e6), None, true, true),
            ("02-Jan-2024 030405.000 162.400MHz", Some(162.4e6), None, false, true),
            ("x-f2.450000e+09-s5.000000e+06-t20240102030405", Some(2.45e9), Some(5e6), true, true),
            ("sigdigger_20240102_030405Z_2000000_433920000_float32_iq", Some(433.92e6), Some(2e6), true, true),
            ("2024-01-02_03-04-05_2400000SPS_137100000Hz", Some(137.1e6), Some(2.4e6), true, true),
            ("HackRF-20240102_030405-433_92MHz-2MSps", Some(433.92e6), Some(2e6), true, true),
            ("x_1e300M_1e300k", None, None, false, false),
            ("gqrx_20240102_030405_1_99999999999999999_fc", Some(1.0), None, true, true),
            ("HackRF_20240102_030405Z_433920kHz_IQ", Some(433.92e6), None, true, true),
            ("20240102T030405Z_7100000_STATION_iq", Some(7.1e6), None, true, true),
            ("2024-01-02_03-04-05-123_2400000SPS_137100000Hz", Some(137.1e6), Some(2.4e6), true, true),
            ("lora_868MHz_125kHz_1Msps", None, Some(1e6), false, false),
            ("lora_868MHz_bw125kHz_1Msps", Some(868e6), Some(1e6), false, false),
            ("fc_433.92M_fs_2.4M", Some(433.92e6), Some(2.4e6), false, false),
            ("capture_433.92M_2.4M", None, None, false, false),
            ("48ksps_7100k", None, Some(48e3), false, false),
            ("40m_7100k", None, None, false, false),
            ("remote_433.92M", Some(433.92e6), None, false, false),
            ("keyfob_433_92MHz", None, None, false, false),
            ("sweep_88-108MHz", None, None, false, false),
            ("20240102_433MHz_2_4Msps", Some(433e6), None, false, false),
            ("run_01_433MHz", Some(433e6), None, false, false),
            ("IQ_48kHz_24bit", None, None, false, true),
            ("LTE_B3_20MHz_30.72Msps", None, Some(30.72e6), false, false),
            ("wwv_10MHz_250ksps", Some(10e6), Some(250e3), false, false),
            ("4G_drone_120m_4sps", None, None, false, false),
            ("qpsk_symbol_rate_250k", None, None, false, false),
            ("nfm_146.52M_12.5k", Some(146.52e6), None, false, false),
            ("2MHz_fs_433MHz_fc", Some(433e6), Some(2e6), false, false),
            ("other_1M_200k", Some(1e6), Some(200e3), false, false),
            ("adsb.1090MHz.2Msps", Some(1090e6), Some(2e6), false, false),
            ("fm.100.1MHz.2.4Msps.iq", Some(100.1e6), Some(2.4e6), false, true),
            ("100 MHz 2.4 MSPS", Some(100e6), Some(2.4e6), false, false),
            ("fs2e6_fc1e8", Some(1e8), Some(2e6), false, false),
            ("fc=433920000_fs_48000", Some(433.92e6), Some(48e3), false, false),
            ("fc433p92M_fs2p4M", Some(433.92e6), Some(2.4e6), false, false),
            ("f1_rate_20240102", None, None, false, false),
            ("pager_2m", None, None, false, false),
            ("unique", None, None, false, false),
            ("fsk", None, None, false, false),
        ] {
            let start = dated.then(|| jiff::civil::datetime(2024, 1, 2, 3, 4, 5, 0));
            let is_utc = stem.contains("030405Z");
            assert_eq!(
                read_name(stem),
                NameFacts { center, rate, start, is_utc, from_iq_recorder: recorder },
                "{stem}"
            );
        }
    }

    #[test]
    fn a_number_with_two_readings_is_named_and_not_taken() {
        for (stem, unclear) in [
            ("take.2.433MHz", "2.433MHz"),
            ("cap.20240102.433MHz", "20240102.433MHz"),
            ("2024.01.02.433MHz", "2024.01.02.433MHz"),
            ("fc433_fs2.4", "fc433 fs2.4"),
            ("fc433_92MHz", "fc433 92MHz"),
            ("433_92_MHz", "92MHz"),
            ("x_1e8_2e6", "1e8 2e6"),
            ("x_433920000_2000000", "433920000 2000000"),
            ("run_12_of_20240102", ""),
        ] {
            assert_eq!((read_name(stem), unclear_words(stem).join(" ")), (NameFacts::default(), unclear.into()));
        }
        assert_eq!(["a/x_433.92M", "x_433.92M.cu8"].map(|name| stem_of(Path::new(name))), ["x_433.92M"; 2]);
    }
}
