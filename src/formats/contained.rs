//! A damaged file can make another crate's parser panic. To the user that is only a damaged file.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static IS_CONTAINED: Cell<bool> = const { Cell::new(false) });

/// `None` if `parse` panics, and nothing is printed. It should hold none of our own code, whose faults it would hide.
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
