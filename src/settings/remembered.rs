//! The viewer's settings as keys of the file.
//!
//! There is no list of them. Any field whose serde name is `table.key` is remembered, however deep it lies. Name the key
//! as the option that overrides it, and that option wins when it is typed.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::playback::Controls;
use crate::render::Style;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewerSettings {
    pub controls: Controls,
    pub style: Style,
}

/// One remembered field.
pub(super) struct Entry {
    pub table: String,
    pub key: String,
    pub value: Value,
    /// Where the field lies in the serialised settings, as a JSON pointer.
    pointer: String,
}

impl ViewerSettings {
    pub(super) fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        collect(serde_json::to_value(self).unwrap_or_default(), "", &mut entries);
        entries
    }

    /// These settings with `value` in the field of `entry`, or `None` if that makes no sense.
    pub(super) fn with(&self, entry: &Entry, value: Value) -> Option<Self> {
        let mut tree = serde_json::to_value(self).ok()?;
        *tree.pointer_mut(&entry.pointer)? = value;
        let mut changed: Self = serde_json::from_value(tree).ok()?;
        // It is stored apart, by source and gain.
        changed.controls.axis.levels.calibration = self.controls.axis.levels.calibration;
        (changed.controls.framing.is_valid() && changed.controls.resolution.is_valid()).then_some(changed)
    }
}

fn collect(tree: Value, pointer: &str, entries: &mut Vec<Entry>) {
    let Value::Object(fields) = tree else { return };
    for (name, value) in fields {
        let pointer = format!("{pointer}/{name}");
        match name.split_once('.') {
            Some((table, key)) => entries.push(Entry { table: table.into(), key: key.into(), value, pointer }),
            None => collect(value, &pointer, entries),
        }
    }
}
