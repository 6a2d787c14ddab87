//! Ctrl-C on the virtual backend. The Linux backends pass it on to the command instead.

use sandbox::{CancelHandle, Error, Result};

/// Makes Ctrl-C cancel the calls that this thread runs. It starts no thread, which would slow every short command.
#[cfg(unix)]
#[allow(unsafe_code)]
pub fn cancel_on_interrupt(cancel: CancelHandle) -> Result<()> {
    let runner = std::thread::current();
    let action = move || {
        cancel.cancel_without_callbacks();
        runner.unpark();
    };
    // SAFETY: the action sets two atomics and wakes a futex or a semaphore. It neither locks nor allocates.
    unsafe { signal_hook_registry::register(libc::SIGINT, action) }.map_err(failure)?;
    Ok(())
}

#[cfg(not(unix))]
pub fn cancel_on_interrupt(cancel: CancelHandle) -> Result<()> {
    ctrlc::set_handler(move || cancel.cancel()).map_err(failure)
}

fn failure(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("cannot catch Ctrl-C: {error}"))
}
