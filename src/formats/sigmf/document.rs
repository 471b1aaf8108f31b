//! SigMF metadata for writing. A document that was read keeps every key, known or not.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::list::List;
use super::meta::{check_length, parse_json, read_text};
use super::{Annotation, Capture, Meta};
use crate::dsp::decode::decode;
use crate::dsp::sample::{Encoding, SampleFormat};
use crate::formats::output::{Output, Staged};
use crate::formats::raw::format_name;

const UNREADABLE: &str = "the recording would no longer open";
const RECORDER: &str = "Wavefall";
const CHANNEL: &str = "Channel";
const ANNOTATION_KEYS: [&str; 5] =
    ["core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge", "core:label"];

/// Unparsed JSON. Parsed, it could take sixty times the memory, and its numbers could change.
type Text = Box<RawValue>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Document {
    global: IndexMap<String, Text>,
    captures: Vec<Text>,
    annotations: Vec<Text>,
    #[serde(flatten)]
    others: IndexMap<String, Text>,
}

impl Document {
    /// The type in which SigMF stores `format`: the same, or floats if it has no name for it. Floats hold those
    /// exactly.
    pub fn holder_of(format: &SampleFormat) -> SampleFormat {
        match format.encoding {
            Encoding::I24 | Encoding::MuLaw | Encoding::ALaw | Encoding::Q11 | Encoding::Q23 => {
                SampleFormat { encoding: Encoding::F32, big_endian: false, ..*format }
            }
            _ => *format,
        }
    }

    /// Converts samples of `format` to the type that `holder_of` gives.
    pub fn stored<'a>(format: &SampleFormat, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if Self::holder_of(format) == *format {
            return bytes.into();
        }
        let each_value = SampleFormat { big_endian: format.big_endian, ..SampleFormat::real(format.encoding) };
        decode(bytes, &each_value).flat_map(|value| value.re.to_le_bytes()).collect()
    }

    pub fn new(format: &SampleFormat, rate: Option<f64>) -> Self {
        let mut document = Self::default();
        document.set_global("core:datatype", format_name(&Self::holder_of(format)));
        document.set_global("core:sample_rate", rate);
        document.set_global("core:num_channels", Some(format.channels).filter(|&channels| channels > 1));
        document.set_global("core:version", "1.2.0");
        document.set_global("core:recorder", format!("{RECORDER} {}", env!("CARGO_PKG_VERSION")));
        document
    }

    /// Reads metadata in order to add to it. It fails if that is not valid SigMF.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&read_text(File::open(path)?)?);
        read().with_context(|| format!("cannot add to {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        Meta::parse(text)?;
        let mut others: IndexMap<String, Text> = parse_json(text)?;
        let mut list = |key: &str| -> Result<Vec<Text>> {
            let list: Option<List<Text>> = others.shift_remove(key).map_or(Ok(None), |list| parse_json(list.get()))?;
            Ok(list.map_or(Vec::new(), |list| list.0))
        };
        let (captures, annotations) = (list("captures")?, list("annotations")?);
        let global = parse_json(others.shift_remove("global").unwrap_or_default().get())?;
        Ok(Self { global, captures, annotations, others })
    }

    /// Parses what it says about the samples, without the annotations.
    pub fn description(&self) -> Result<Meta> {
        #[derive(Serialize)]
        struct DocumentHead<'a> {
            global: &'a IndexMap<String, Text>,
            captures: &'a [Text],
        }
        Meta::parse(&serde_json::to_string(&DocumentHead { global: &self.global, captures: &self.captures })?)
    }

    /// Whether Wavefall wrote it, and nobody has annotated it since.
    pub fn is_as_recorded(&self) -> bool {
        let is_ours = self.global.get("core:recorder").is_some_and(|name| name.get().contains(RECORDER));
        is_ours && self.annotations.is_empty()
    }

    pub fn capture_count(&self) -> usize {
        self.captures.len()
    }

    /// Sets `Meta::source`, and declares the extension that it belongs to.
    pub fn set_source(&mut self, source: Option<String>) {
        let declared = self.global.get("core:extensions").and_then(|list| serde_json::from_str(list.get()).ok());
        let mut extensions: Vec<Value> = declared.unwrap_or_default();
        if source.is_some() && extensions.iter().all(|extension| extension["name"] != "wavefall") {
            extensions.push(json!({"name": "wavefall", "version": "1.0.0", "optional": true}));
            self.set_global("core:extensions", extensions);
        }
        self.set_global("wavefall:source", source);
    }

    /// Sets a key of the `global` object. `Value::Null` removes it.
    pub fn set_global(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.global.shift_remove(key),
            value => self.global.insert(key.into(), text_of(&value)),
        };
    }

    pub fn add_capture(&mut self, capture: &Capture) {
        self.captures.push(entry([
            ("core:sample_start", json!(capture.start)),
            ("core:global_index", json!(capture.stream_index)),
            ("core:header_bytes", json!(Some(capture.header_bytes).filter(|&bytes| bytes > 0))),
            ("core:frequency", json!(capture.center)),
            ("core:datetime", json!(capture.time.map(|time| format!("{time:.6}Z")))),
        ]));
    }

    /// Adds the annotations that are not there yet, in the order that SigMF requires. It fails if they are too many.
    pub fn annotate(&mut self, annotations: impl IntoIterator<Item = Annotation>) -> Result<()> {
        self.annotate_channel(annotations, None)
    }

    /// Like `annotate`, for one of several channels, counted from 1. SigMF has no key for that, so it goes in the comment.
    pub fn annotate_channel(
        &mut self,
        annotations: impl IntoIterator<Item = Annotation>,
        channel: Option<usize>,
    ) -> Result<()> {
        let comment = channel.map(|number| format!("{CHANNEL} {number}"));
        let offset = self.global.get("core:offset").and_then(|offset| count_in(offset)).unwrap_or(0);
        let same_channel =
            self.annotations.iter().filter(|entry| channel_of(entry).is_none_or(|own| Some(own) == channel));
        let known: HashSet<_> = same_channel.map(|entry| identity(entry)).collect();
        let mut added_bytes = 0;
        for Annotation { samples, band, label } in annotations {
            let values = [
                json!(samples.start + offset),
                json!(samples.end - samples.start),
                json!(band.map(|band| band.low)),
                json!(band.map(|band| band.high)),
                json!(Some(label).filter(|label| !label.is_empty())),
            ];
            let new = entry(ANNOTATION_KEYS.into_iter().zip(values).chain([("core:comment", json!(comment))]));
            if known.is_empty() || !known.contains(&identity(&new)) {
                added_bytes += new.get().len() as u64;
                check_length(added_bytes).context(UNREADABLE)?;
                self.annotations.push(new);
            }
        }
        self.annotations.sort_by_cached_key(|entry| fields(entry).get(ANNOTATION_KEYS[0]).and_then(|at| count_in(at)));
        Ok(())
    }

    pub fn write(&self, output: &Output) -> Result<()> {
        self.stage(output)?.commit()
    }

    /// Stages the file. It fails if Wavefall could not open the result again.
    pub fn stage<'a>(&self, output: &'a Output) -> Result<Staged<'a>> {
        output.stage(|file| {
            let text = serde_json::to_string_pretty(self)? + "\n";
            check_length(text.len() as u64).and_then(|()| Meta::parse(&text)).context(UNREADABLE)?;
            Ok(file.write_all(text.as_bytes())?)
        })
    }
}

/// Formats a value, indented for the second level, where all new text goes.
fn text_of(value: &Value) -> Text {
    RawValue::from_string(format!("{value:#}").replace('\n', "\n    ")).expect("indented JSON is still JSON")
}

/// SigMF has no nulls: what is unknown is left out.
fn entry<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Text {
    let known = fields.into_iter().filter(|(_, value)| !value.is_null());
    text_of(&known.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into())
}

fn fields(entry: &RawValue) -> IndexMap<String, &RawValue> {
    serde_json::from_str(entry.get()).unwrap_or_default()
}

fn count_in(number: &RawValue) -> Option<u64> {
    number.get().parse().ok().or_else(|| number.get().parse().ok().map(|count: f64| count.round() as u64))
}

fn channel_of(annotation: &RawValue) -> Option<usize> {
    let comment: String = serde_json::from_str(fields(annotation).get("core:comment")?.get()).ok()?;
    comment.strip_prefix(CHANNEL)?.trim().parse().ok()
}

/// A key that is equal for equal annotations, however another program has spelled their numbers and strings.
fn identity(annotation: &RawValue) -> String {
    let fields = fields(annotation);
    let plain =
        |text: &str| text.parse().map(|number: f64| number.to_string()).or_else(|_| serde_json::from_str(text)).ok();
    ANNOTATION_KEYS.map(|key| fields.get(key).and_then(|value| plain(value.get())).unwrap_or_default()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEIRS: &str = r#"{"x:top": 1e400, "global": {"core:datatype": "cu8", "core:offset": 1e1, "x:id": 123456789012345678901234},
        "annotations": [{"core:sample_start": 3e1, "core:sample_count": 5.0, "core:label": "\u00e9", "x:y": [ 1 ]}]}"#;

    fn note(start: u64, label: &str) -> Annotation {
        Annotation { samples: start..start + 5, band: None, label: label.into() }
    }

    #[test]
    fn what_was_there_is_copied_as_it_stands_and_is_not_added_again() {
        let mut document = Document::parse(THEIRS).unwrap();
        document.annotate([note(40, "c"), note(20, "é"), note(0, "a")]).unwrap();
        let text = serde_json::to_string_pretty(&document).unwrap();
        assert!(["1e400", "123456789012345678901234", "[ 1 ]"].iter().all(|kept| text.contains(kept)), "{text}");
        assert_eq!(Meta::parse(&text).unwrap().annotations, [note(0, "a"), note(20, "é"), note(40, "c")]);
    }

    #[test]
    fn what_would_not_open_again_is_not_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x");
        let mut document = Document::parse(THEIRS).unwrap();
        document.add_capture(&Capture { center: Some(2e15), ..Capture::default() });
        let error = document.write(&Output::new(&path, &[]).unwrap()).unwrap_err();
        assert!(format!("{error:#}").contains("core:frequency") && !path.exists(), "{error:#}");
    }
}
