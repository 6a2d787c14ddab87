//! Ctrl-C, on a system without signals.

use sandbox::{CancelHandle, Error, Result};

/// Makes Ctrl-C cancel a handle.
pub struct Interrupts {
    pub cancel: CancelHandle,
}

/// Only a signal has a status of its own.
pub fn ending_status() -> Option<u8> {
    None
}

/// Ctrl-C makes nothing fail here.
pub(super) fn was_cancelled() -> bool {
    false
}

impl Interrupts {
    pub fn catch(_is_virtual: bool) -> Result<Self> {
        let cancel = CancelHandle::new();
        let handlers = cancel.clone();
        ctrlc::set_handler(move || handlers.cancel())
            .map_err(|error| Error::Setup(format!("cannot catch Ctrl-C: {error}")))?;
        Ok(Self { cancel })
    }

    pub(super) fn breaking_waits<T>(&self, action: impl FnOnce() -> T) -> T {
        action()
    }

    pub fn release(self) {}

    pub fn end_input_too(&self) -> Result<impl Sized + use<>> {
        Ok(())
    }

    pub fn watch_on_a_thread(&self) -> Result<()> {
        Ok(())
    }
}
