//! Calling into libraries that do not tick.

use vbash_kernel::{Result, Worker, is_on_worker, tick_bytes};

/// Runs library code that does not tick: on a worker if it may take long, so that a timeout still lands.
pub fn run_foreign<T: Send + 'static>(
    may_take_long: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    if may_take_long && !is_on_worker() {
        return Worker::start(work)?.join();
    }
    let result = work();
    // The work was not counted, so force a full check of the limits.
    tick_bytes(usize::MAX)?;
    Ok(result)
}
