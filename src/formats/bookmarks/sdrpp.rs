//! SDR++'s `frequency_manager_config.json`, which has named lists, and its exports, which are one list.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Bookmark, ImportedBookmarks};
use crate::dsp::demod::Mode;

/// By SDR++'s number. Its fourth is DSB, of which one sideband is enough, and its last is raw samples.
const MODES: [Mode; 7] = [Mode::Nfm, Mode::Wfm, Mode::Am, Mode::Usb, Mode::Usb, Mode::Cw, Mode::Lsb];
const DSB: f64 = 3.0;

pub(super) fn parse(text: &str) -> Result<ImportedBookmarks> {
    let root: Value = serde_json::from_str(text).context("its JSON is damaged")?;
    let mut imported = ImportedBookmarks::default();
    for (list_name, list) in members(&root["lists"]).chain([("", &root)]) {
        for (name, entry) in members(&list["bookmarks"]) {
            imported.take(bookmark(name, list_name, entry).with_context(|| format!("the bookmark {name:.40}")));
        }
    }
    Ok(imported)
}

fn members(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn bookmark(name: &str, list: &str, entry: &Value) -> Result<Bookmark> {
    let number = |key: &str| {
        let value = entry.get(key).filter(|value| !value.is_null());
        value.map(|value| value.as_f64().with_context(|| format!("its {key} is not a number"))).transpose()
    };
    let mode = number("mode")?;
    Ok(Bookmark {
        frequency: number("frequency")?.context("it has no frequency")?,
        name: name.into(),
        mode: mode.filter(|&mode| mode >= 0.0).and_then(|mode| MODES.get(mode as usize).copied()),
        width: number("bandwidth")?.map(|width| if mode == Some(DSB) { width / 2.0 } else { width }),
        tags: list.into(),
    })
}
