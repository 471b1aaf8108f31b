//! Text for types that are copied freely, such as options, tunings and chapters.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

/// Each different text is kept once, and never freed. It is meant for the few words that describe a radio's settings.
pub fn intern(text: &str) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = known.get(text).copied().unwrap_or_else(|| String::from(text).leak());
    known.insert(kept);
    kept
}
