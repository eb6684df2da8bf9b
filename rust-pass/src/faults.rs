//! Keeps a fault of ours from taking the compiler down.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static LATEST: Cell<String> = const { Cell::new(String::new()) };
}

/// Runs `work`. A panic becomes an error that says what went wrong, and where.
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|fault| LATEST.set(fault.to_string().replace('\n', " "))))
    });
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| LATEST.take())
}
