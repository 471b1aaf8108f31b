//! A PortaPack's capture: raw IQ, with its rate and centre in a text file of the same stem.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;

use super::{Contents, Stated};
use crate::dsp::sample::{CENTERS, RATES};
use crate::formats::input::{ends_in, existing};

const EXTENSIONS: [&str; 2] = ["c16", "c8"];
/// The text has a handful of lines.
const MOST_TEXT_BYTES: u64 = 1 << 16;

/// Finds a capture from either of its files. It returns the path of the samples, and what the text states.
fn capture_at(path: &Path) -> Option<(PathBuf, Stated)> {
    let beside = |extension: &&str| existing(&path.with_extension(extension));
    let (samples, text) = match () {
        () if !path.is_file() => return None,
        () if ends_in(path, &EXTENSIONS) => (path.into(), beside(&"txt")?),
        () if ends_in(path, &["txt"]) => (EXTENSIONS.iter().find_map(beside)?, path.into()),
        () => return None,
    };
    Some((samples, stated_in(&text)?))
}

pub(super) fn is_capture(path: &Path) -> bool {
    capture_at(path).is_some()
}

fn stated_in(text_path: &Path) -> Option<Stated> {
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(File::open(text_path).ok()?).take(MOST_TEXT_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let value = |wanted: &str| -> Option<f64> {
        let mut pairs = text.split(['\n', '\r']).filter_map(|line| line.split_once('='));
        pairs
            .find(|(key, _)| key.trim_start_matches('\u{feff}').trim().eq_ignore_ascii_case(wanted))?
            .1
            .trim()
            .parse()
            .ok()
    };
    let rate = value("sample_rate").filter(|rate| RATES.contains(rate));
    let center = value("center_frequency").filter(|center| CENTERS.contains(center));
    rate.or(center).map(|_| Stated { rate, center, origin: Some("metadata"), ..Stated::default() })
}

pub(super) fn read(path: &Path) -> Result<Contents> {
    let (samples, stated) = capture_at(path).context("its text file gives no rate or centre")?;
    Ok(Contents { stated, data: 0..samples.metadata()?.len(), path: Some(samples), ..Contents::default() })
}
