//! Carrying an error through foreign code that cannot return one, by unwinding.

use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Result};

/// What unwinds from [`or_unwind`] to [`catch_stop`].
struct Unwinding(Error);

/// Unwraps `result`, or unwinds to the nearest [`catch_stop`]. It is for callbacks that cannot
/// return an error, such as a comparator.
#[inline]
pub fn or_unwind<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        // Unlike `panic!`, this does not run the host's panic hook.
        Err(error) => panic::resume_unwind(Box::new(Unwinding(error))),
    }
}

/// Runs `body`, turning an [`or_unwind`] inside it back into its error.
pub fn catch_stop<T>(body: impl FnOnce() -> T) -> Result<T> {
    let payload = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(value) => return Ok(value),
        Err(payload) => payload,
    };
    match payload.downcast::<Unwinding>() {
        Ok(unwinding) => Err(unwinding.0),
        Err(real_panic) => panic::resume_unwind(real_panic),
    }
}
