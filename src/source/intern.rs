//! Interned strings, so that options, tunings and segments can hold text and still be `Copy`.

use std::collections::BTreeSet;

use parking_lot::Mutex;

/// Returns a copy of `text` that is never freed. Equal texts share one. Use it only for a radio's few settings.
pub fn intern(text: &str) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock();
    let kept = known.get(text).copied().unwrap_or_else(|| String::from(text).leak());
    known.insert(kept);
    kept
}
