//! What a `.sigmf-meta` file says. Sample numbers here count from the dataset's first sample.

use std::io::Read;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use regex_lite::Regex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Number;
use serde_json::value::RawValue;

use super::list::List;
use crate::dsp::axis::Band;
use crate::dsp::sample::{CENTERS, Encoding, MOST_CHANNELS, RATES, SampleFormat};
use crate::formats::bounded::read_up_to;
use crate::formats::raw::parse_format;

/// The limit on metadata, which is about a million annotations.
const LARGEST_BYTES: u64 = 256 << 20;
/// Keeps every sum of sample numbers and byte offsets far from overflow.
const LARGEST_INDEX: u64 = 1 << 62;

#[derive(Clone, Debug, PartialEq)]
pub struct Meta {
    pub format: SampleFormat,
    pub rate: Option<f64>,
    pub dataset: Option<String>,
    pub is_metadata_only: bool,
    /// The file or stream that Wavefall wrote this for, where SigMF cannot name it as a dataset.
    pub source: Option<String>,
    pub trailing_bytes: u64,
    /// Sorted by start.
    pub captures: Vec<Capture>,
    pub annotations: Vec<Annotation>,
    pub unreadable_annotations: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capture {
    pub start: u64,
    pub center: Option<f64>,
    /// When its first sample was taken, in UTC.
    pub time: Option<DateTime>,
    pub header_bytes: u64,
    /// The number of its first sample in the stream that was recorded. A jump is a loss.
    pub stream_index: Option<u64>,
    /// Its sample rate. Only SDRangel gives each capture one.
    pub rate: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    pub samples: Range<u64>,
    pub band: Option<Band>,
    pub label: String,
}

#[derive(Deserialize)]
struct StoredMeta {
    global: Global,
    captures: Option<List<StoredCapture>>,
    annotations: Option<List<Lenient>>,
}

/// An annotation, or `None` if it is invalid, so that one bad entry does not stop a recording from opening.
struct Lenient(Option<StoredAnnotation>);

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|text| Self(serde_json::from_str(text.get()).ok()))
    }
}

#[derive(Deserialize)]
struct Global {
    #[serde(rename = "core:datatype")]
    datatype: String,
    #[serde(rename = "core:sample_rate")]
    rate: Option<Real>,
    #[serde(rename = "core:num_channels")]
    channels: Option<WholeNumber>,
    #[serde(rename = "core:offset")]
    offset: Option<WholeNumber>,
    #[serde(rename = "core:dataset")]
    dataset: Option<String>,
    #[serde(rename = "core:metadata_only")]
    is_metadata_only: Option<bool>,
    #[serde(rename = "wavefall:source")]
    source: Option<String>,
    #[serde(rename = "core:trailing_bytes")]
    trailing_bytes: Option<WholeNumber>,
    #[serde(rename = "sdrangel:version")]
    sdrangel: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct StoredCapture {
    #[serde(rename = "core:sample_start")]
    start: Option<WholeNumber>,
    #[serde(rename = "core:frequency")]
    center: Option<Real>,
    #[serde(rename = "core:datetime")]
    time: Option<String>,
    #[serde(rename = "core:header_bytes")]
    header_bytes: Option<WholeNumber>,
    #[serde(rename = "core:global_index")]
    stream_index: Option<WholeNumber>,
    #[serde(rename = "sdrangel:sample_rate")]
    rate: Option<Real>,
}

#[derive(Deserialize)]
struct StoredAnnotation {
    #[serde(rename = "core:sample_start")]
    start: Option<WholeNumber>,
    #[serde(rename = "core:sample_count")]
    count: Option<WholeNumber>,
    #[serde(rename = "core:freq_lower_edge")]
    low: Option<Real>,
    #[serde(rename = "core:freq_upper_edge")]
    high: Option<Real>,
    #[serde(rename = "core:label")]
    label: Option<String>,
    #[serde(rename = "core:comment")]
    comment: Option<String>,
}

/// A number, which some writers put in quotes.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number")]
enum Written {
    Bare(Number),
    Quoted(String),
}

impl Written {
    fn number(self) -> Result<Number, String> {
        match self {
            Self::Bare(number) => Ok(number),
            Self::Quoted(text) => text.trim().parse().map_err(|_| format!("{text:?} is not a number")),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Written")]
struct Real(f64);

impl TryFrom<Written> for Real {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let number = written.number()?;
        number.as_f64().map(Self).ok_or_else(|| format!("{number} is too large"))
    }
}

/// A count, which MATLAB and NumPy users often write as `1e6` or `1000.0`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Written")]
struct WholeNumber(u64);

impl TryFrom<Written> for WholeNumber {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let number = written.number()?;
        let rounded = || number.as_f64().filter(|value| *value >= 0.0).map(|value| value.round() as u64);
        let value = number.as_u64().or_else(rounded).filter(|&value| value <= LARGEST_INDEX);
        value.map(Self).ok_or_else(|| format!("{number} is not a count from 0 to 2^62"))
    }
}

fn or_zero(index: Option<WholeNumber>) -> u64 {
    index.map_or(0, |index| index.0)
}

fn too_long() -> String {
    format!("its metadata is over the limit of {} MiB", LARGEST_BYTES >> 20)
}

/// Fails if metadata of this size is too large, so that it can be refused unread.
pub(super) fn check_length(bytes: u64) -> Result<()> {
    ensure!(bytes <= LARGEST_BYTES, too_long());
    Ok(())
}

/// Reads a metadata file as UTF-8, UTF-16 or Latin-1, with or without a byte order mark.
pub(super) fn read_text(reader: impl Read) -> Result<String> {
    let bytes = read_up_to(reader, LARGEST_BYTES)?.with_context(too_long)?;
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    Ok(match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        // Text that is not UTF-8 is read as Latin-1, so that an editor's setting cannot make a recording unreadable.
        _ => {
            String::from_utf8(bytes).unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
        }
    })
}

pub(super) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        // Python writes these for floats that JSON cannot hold.
        let unreal = Regex::new(r#""([\w:]+)"\s*:\s*(NaN|-?Infinity)"#).ok().filter(|_| error.is_syntax());
        match unreal.and_then(|pattern| pattern.captures(text)) {
            Some(found) => anyhow!("its {} is {}. Put a number there, or take the key out", &found[1], &found[2]),
            None => anyhow::Error::new(error).context("its metadata is not valid SigMF"),
        }
    })
}

impl Meta {
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::parse(&read_text(reader)?)
    }

    pub(super) fn parse(text: &str) -> Result<Self> {
        let StoredMeta { global, captures, annotations } = parse_json(text)?;
        let (captures, annotations) =
            (captures.map_or(Vec::new(), |list| list.0), annotations.map_or(Vec::new(), |list| list.0));
        let format = parse_format(global.datatype.trim())
            .map_err(|_| anyhow!("its core:datatype, {:?}, is no SigMF type, such as ci16_le", global.datatype))?;
        let channels = global.channels.map_or(1, |count| count.0);
        ensure!(channels > 0, "it has zero channels");
        ensure!(channels <= MOST_CHANNELS as u64, "it has {channels} channels, and the limit is {MOST_CHANNELS}");
        let (is_sdrangel, signed_rate) = (global.sdrangel.is_some(), global.rate.map(|rate| rate.0));
        // SDRangel marks swapped I and Q with a negative rate, and keeps 24 bits in 32.
        let swap_iq = is_sdrangel && signed_rate.is_some_and(|rate| rate < 0.0);
        let rate = signed_rate.map(|rate| if swap_iq { -rate } else { rate });
        let encoding = if is_sdrangel && format.encoding == Encoding::I32 { Encoding::Q23 } else { format.encoding };
        if let Some(rate) = rate.filter(|rate| *rate != 0.0 && !RATES.contains(rate)) {
            bail!("its core:sample_rate, {rate}, is not from {:e} to {:e}", RATES.start(), RATES.end());
        }
        if let Some(center) =
            captures.iter().filter_map(|capture| Some(capture.center?.0)).find(|center| !CENTERS.contains(center))
        {
            bail!("its core:frequency, {center:e}, is not from {:e} to {:e}", CENTERS.start(), CENTERS.end());
        }

        let offset = or_zero(global.offset);
        let capture = |stored: StoredCapture| Capture {
            start: or_zero(stored.start).saturating_sub(offset),
            center: stored.center.map(|center| center.0),
            rate: stored.rate.map(|rate| rate.0.abs()).filter(|rate| RATES.contains(rate)),
            time: stored.time.as_deref().and_then(parse_time),
            header_bytes: or_zero(stored.header_bytes),
            stream_index: stored.stream_index.map(|index| index.0),
        };
        let mut captures: Vec<_> = captures.into_iter().map(capture).collect();
        captures.sort_by_key(|capture| capture.start);
        // Some writers put 0 for a rate that they do not know.
        let rate = rate.filter(|&rate| rate != 0.0);
        // To SDRangel, a capture with no rate of its own has the global one.
        if captures.iter().any(|capture| capture.rate.is_some()) {
            captures.iter_mut().for_each(|capture| capture.rate = capture.rate.or(rate));
        }

        let annotation = |entry: Lenient| {
            let stored = entry.0?;
            let start = or_zero(stored.start).saturating_sub(offset);
            // Without a count it lasts to the end of its capture.
            let next_capture = captures.get(captures.partition_point(|capture| capture.start <= start));
            let end = match stored.count {
                Some(count) => (or_zero(stored.start) + count.0).checked_sub(offset)?,
                None => next_capture.map_or(LARGEST_INDEX, |capture| capture.start),
            };
            Some(Annotation {
                samples: start..end,
                band: stored
                    .low
                    .zip(stored.high)
                    .map(|(Real(low), Real(high))| Band { low: low.min(high), high: low.max(high) }),
                label: stored.label.filter(|label| !label.is_empty()).or(stored.comment).unwrap_or_default(),
            })
        };
        Ok(Self {
            format: SampleFormat { channels: channels as usize, encoding, swap_iq, ..format },
            rate: captures.first().and_then(|first| first.rate).or(rate),
            dataset: global.dataset.filter(|name| !name.is_empty()),
            is_metadata_only: global.is_metadata_only.unwrap_or(false),
            source: global.source,
            trailing_bytes: or_zero(global.trailing_bytes),
            unreadable_annotations: annotations.iter().filter(|entry| entry.0.is_none()).count(),
            annotations: annotations.into_iter().filter_map(annotation).collect(),
            captures,
        })
    }
}

fn parse_time(text: &str) -> Option<DateTime> {
    let zoned = text.parse().map(|time: Timestamp| TimeZone::UTC.to_datetime(time));
    zoned.or_else(|_| text.parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"{
        "global": {"core:datatype": "cu8_le", "core:sample_rate": 2e6, "core:offset": 1000, "x:y": [1]},
        "captures": [
            {"core:sample_start": 1500.0, "core:datetime": "2024-01-02T04:04:05+01:00"},
            {"core:sample_start": 1000, "core:frequency": 433920000}
        ],
        "annotations": [
            {"core:sample_start": 1010, "core:comment": "é", "core:freq_lower_edge": 5},
            {"core:sample_start": 1600, "core:sample_count": 7, "core:label": "a", "core:comment": "b",
             "core:freq_lower_edge": 5, "core:freq_upper_edge": 9},
            {"core:sample_start": 0, "core:sample_count": 7},
            {"core:sample_start": -5}
        ]}"#;

    #[test]
    fn indices_count_from_the_offset_and_captures_share_nothing() {
        let meta = Meta::parse(TEXT).unwrap();
        assert_eq!(meta.unreadable_annotations, 1);
        let time = Some(jiff::civil::datetime(2024, 1, 2, 3, 4, 5, 0));
        assert_eq!(
            meta.captures,
            [
                Capture { center: Some(433.92e6), ..Capture::default() },
                Capture { start: 500, time, ..Capture::default() }
            ]
        );
        assert_eq!(
            meta.annotations,
            [
                Annotation { samples: 10..500, band: None, label: "é".into() },
                Annotation { samples: 600..607, band: Some(Band { low: 5.0, high: 9.0 }), label: "a".into() }
            ]
        );
    }

    #[test]
    fn how_an_editor_saved_it_changes_nothing() {
        let windows = format!("\u{feff}{}", TEXT.replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin: Vec<u8> = TEXT.chars().map(|letter| letter as u8).collect();
        for bytes in [windows.as_bytes(), &wide, &latin] {
            assert_eq!(Meta::read(bytes).unwrap(), Meta::parse(TEXT).unwrap());
        }
    }

    #[test]
    fn a_number_in_quotes_is_that_number() {
        let quoted =
            ["2e6", "1500.0", "433920000"].iter().fold(TEXT.to_owned(), |text, n| text.replace(n, &format!("\"{n}\"")));
        assert_eq!(Meta::parse(&quoted).unwrap(), Meta::parse(TEXT).unwrap());
    }

    #[test]
    fn bad_metadata_names_its_fault() {
        for (from, to, fault) in [
            ("cu8_le", "cf16", "core:datatype"),
            ("core:datatype", "type", "core:datatype"),
            ("2e6", "-1", "core:sample_rate"),
            ("2e6", "NaN", "core:sample_rate is NaN"),
            ("2e6", "2e", "line 2"),
            ("\"core:offset\": 1000", "\"core:num_channels\": 0", "zero channels"),
            ("1500.0", "-4", "not a count"),
            ("433920000", "-1e308", "core:frequency"),
        ] {
            let error = format!("{:#}", Meta::parse(&TEXT.replace(from, to)).unwrap_err());
            assert!(error.contains(fault), "{error}");
        }
    }
}
