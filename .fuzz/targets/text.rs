//! What users type, and what recorders name their files. Nothing is opened or run.

#![no_main]

use std::cell::RefCell;
use std::path::Path;

use clap::{Command, CommandFactory, FromArgMatches};
use wavefall::cli::CommandLine;
use wavefall::dsp::axis::Band;
use wavefall::dsp::level::{Calibration, LevelRange};
use wavefall::dsp::sample::RATES;
use wavefall::dsp::units::{duration_text, parse_frequency, parse_rate, parse_seconds, with_prefix};
use wavefall::dsp::window::{Window, noise_bandwidth};
use wavefall::formats::names::read_name;
use wavefall::formats::raw::{format_name, format_of_path, parse_format};
use wavefall::source::live::{Address, Peer};

thread_local!(static COMMAND: RefCell<Command> = RefCell::new(CommandLine::command()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Some(arguments) = text.strip_prefix("wavefall ") {
        return command_line(arguments);
    }
    // No system has longer file names.
    if text.len() <= 255 {
        names(&text);
    }
    numbers(&text);
    choices(&text);
    addresses(&text);
});

/// Reaches the parsers that only one option has, such as `--filter` and `--size`.
fn command_line(arguments: &str) {
    let words = ["wavefall"].into_iter().chain(arguments.split(' ').take(12));
    if let Ok(matches) = COMMAND.with_borrow_mut(|command| command.try_get_matches_from_mut(words)) {
        assert!(CommandLine::from_arg_matches(&matches).is_ok());
    }
}

fn names(text: &str) {
    let facts = read_name(text);
    assert!(facts.rate.is_none_or(|rate| RATES.contains(&rate)), "{facts:?}");
    assert!(facts.center.is_none_or(|center| center > 0.0 && center.is_finite()), "{facts:?}");
    for format in parse_format(text).into_iter().chain(format_of_path(Path::new(text))) {
        let again = parse_format(&format_name(&format)).unwrap();
        assert_eq!((again.encoding, again.complex), (format.encoding, format.complex));
        assert!(again.big_endian == format.big_endian || format.encoding.bytes() == 1);
    }
}

fn numbers(text: &str) {
    if let Ok(frequency) = parse_frequency(text) {
        assert_eq!(parse_frequency(&frequency.to_string()), Ok(frequency));
        let shown = parse_frequency(&with_prefix(frequency, "Hz", 6)).unwrap();
        assert!((shown - frequency).abs() <= frequency.abs() * 1e-5, "{frequency} is shown as {shown}");
    }
    assert!(parse_rate(text).ok().is_none_or(|rate| RATES.contains(&rate)));
    if let Ok(seconds) = parse_seconds(text) {
        let shown = parse_seconds(&duration_text(seconds)).unwrap_or(seconds);
        assert!((shown - seconds).abs() <= seconds * 0.01, "{seconds} is shown as {shown}");
    }
    if let Ok(band) = text.parse::<Band>() {
        assert!(band.width() > 0.0 && band.contains(band.middle()), "{band:?}");
    }
    if let Ok(range) = text.parse::<LevelRange>() {
        assert!(range.width() > 0.0 && range.width() <= 2.0 * LevelRange::LIMIT, "{range:?}");
    }
}

fn choices(text: &str) {
    if let Ok(window) = text.parse::<Window>() {
        assert_eq!(window.to_string().parse(), Ok(window));
        assert!(noise_bandwidth(&window.values(17)).is_finite(), "{window}");
    }
    if let Ok(calibration) = text.parse::<Calibration>() {
        assert_eq!(calibration.to_string().parse(), Ok(calibration));
    }
}

fn addresses(text: &str) {
    assert!(Address::parse(text).is_none() || text.contains(':') || ["mic", "soapy"].contains(&&*text.to_lowercase()));
    for peer in [None, Some(1234)].into_iter().flat_map(|usual_port| Peer::parse(text, usual_port)) {
        assert!(!peer.host.is_empty() && peer.port > 0);
        assert_eq!(Peer::parse(&format!("[{}]:{}", peer.host, peer.port), None).ok(), Some(peer));
    }
}
