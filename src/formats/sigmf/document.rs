//! Metadata as it is written. One that was read keeps every key, known or not.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::meta::{parse_json, read_text};
use super::{Annotation, Capture, Meta};
use crate::dsp::decode::decode;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::output::{Output, Staged};
use crate::formats::raw::format_name;

#[derive(Clone, Debug)]
pub struct Document(Value);

impl Document {
    /// `format`, or floats where SigMF has no name for it. They hold those types exactly.
    pub fn holder_of(format: &SampleFormat) -> SampleFormat {
        match format.encoding {
            Encoding::I24 | Encoding::MuLaw | Encoding::ALaw => {
                SampleFormat { encoding: Encoding::F32, big_endian: false, ..*format }
            }
            _ => *format,
        }
    }

    /// Samples of `format` as they go into the dataset.
    pub fn stored<'a>(format: &SampleFormat, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if Self::holder_of(format) == *format {
            return bytes.into();
        }
        let each_value = SampleFormat { big_endian: format.big_endian, ..SampleFormat::real(format.encoding) };
        decode(bytes, &each_value).flat_map(|value| value.re.to_le_bytes()).collect()
    }

    pub fn new(format: &SampleFormat, rate: Option<f64>) -> Self {
        let global = object([
            ("core:datatype", json!(format_name(&Self::holder_of(format)))),
            ("core:sample_rate", json!(rate)),
            ("core:num_channels", json!(Some(format.channels).filter(|&channels| channels > 1))),
            ("core:version", json!("1.2.0")),
            ("core:recorder", json!(concat!("Wavefall ", env!("CARGO_PKG_VERSION")))),
        ]);
        Self(json!({"global": global, "captures": [], "annotations": []}))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let text = read_text(File::open(path)?)?;
            Meta::parse(&text)?;
            let value: Value = parse_json(&text)?;
            ensure!(value["global"].is_object(), "its metadata has no global object");
            Ok(Self(value))
        };
        read().with_context(|| format!("cannot add to {}", path.display()))
    }

    /// `Value::Null` removes the key.
    pub fn set_global(&mut self, key: &str, value: impl Into<Value>) {
        if let Some(global) = self.0["global"].as_object_mut() {
            match value.into() {
                Value::Null => global.shift_remove(key),
                value => global.insert(key.into(), value),
            };
        }
    }

    pub fn add_capture(&mut self, capture: &Capture) {
        self.list("captures").push(object([
            ("core:sample_start", json!(capture.start)),
            ("core:global_index", json!(capture.stream_index)),
            ("core:header_bytes", json!(Some(capture.header_bytes).filter(|&bytes| bytes > 0))),
            ("core:frequency", json!(capture.center)),
            ("core:datetime", json!(capture.time.map(|time| format!("{time:.6}Z")))),
        ]));
    }

    /// Leaves out any that is already there, and keeps the order that SigMF requires.
    pub fn annotate(&mut self, annotations: impl IntoIterator<Item = Annotation>) {
        const KEYS: [&str; 5] =
            ["core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge", "core:label"];
        let offset = self.0["global"]["core:offset"]
            .as_number()
            .map_or(0, |offset| offset.as_u64().or(offset.as_f64().map(|offset| offset.round() as u64)).unwrap_or(0));
        let list = self.list("annotations");
        let identity = |entry: &Value| KEYS.map(|key| entry[key].to_string()).join(" ");
        let known: HashSet<_> = list.iter().map(identity).collect();
        let entries = annotations.into_iter().map(|Annotation { samples, band, label }| {
            let values = [
                json!(samples.start + offset),
                json!(samples.end - samples.start),
                json!(band.map(|band| band.low)),
                json!(band.map(|band| band.high)),
                json!(Some(label).filter(|label| !label.is_empty())),
            ];
            object(KEYS.into_iter().zip(values))
        });
        list.extend(entries.filter(|entry| !known.contains(&identity(entry))));
        let start = |entry: &Value| entry[KEYS[0]].as_f64().unwrap_or(0.0);
        list.sort_by(|a, b| start(a).total_cmp(&start(b)));
    }

    pub fn write(&self, output: &Output) -> Result<()> {
        self.stage(output)?.commit()
    }

    pub fn stage<'a>(&self, output: &'a Output) -> Result<Staged<'a>> {
        output.stage(|file| Ok(writeln!(file, "{:#}", self.0)?))
    }

    fn list(&mut self, key: &str) -> &mut Vec<Value> {
        if !self.0[key].is_array() {
            self.0[key] = json!([]);
        }
        self.0[key].as_array_mut().expect("it was just made an array")
    }
}

/// SigMF has no nulls: what is unknown is left out.
fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let known = entries.into_iter().filter(|(_, value)| !value.is_null());
    Value::Object(known.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>())
}
