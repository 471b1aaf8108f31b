//! Catches the panics that a damaged file can cause in another crate's parser, so that they become errors.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });

/// Returns `None`, and prints nothing, if `parse` panics. Keep our own code out of it, as its bugs would be hidden.
pub(super) fn contained<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CONTAINED.get() {
                report(panic);
            }
        }));
    });
    let before = IS_CONTAINED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CONTAINED.set(before);
    outcome.ok()
}
