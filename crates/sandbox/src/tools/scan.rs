//! Reading a file of any size, piece by piece, within the limits of a call.

use std::io;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use sandbox_core::{CancelHandle, Error, Exit, Result, Sandbox};

/// Passes the pieces of a file to `take`, until that breaks off. Gives the state that it left.
pub(super) fn scan<T: Send + 'static>(
    sandbox: &mut dyn Sandbox,
    path: &str,
    cancel: &CancelHandle,
    state: T,
    take: fn(&mut T, &[u8]) -> ControlFlow<()>,
) -> Result<T> {
    let time_limit = sandbox.policy().limits.time.or(None);
    let started = Instant::now();
    let cancel = cancel.clone();
    // The backend may read on another thread.
    let outcome = Arc::new(Mutex::new(Ok(state)));
    let shared = outcome.clone();
    let receive = move |piece: &[u8]| {
        let mut outcome = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if cancel.is_cancelled() {
            *outcome = Err(Exit::Cancelled);
        } else if time_limit.is_some_and(|limit| started.elapsed() > limit) {
            *outcome = Err(Exit::TimedOut);
        }
        match &mut *outcome {
            Ok(state) => take(state, piece),
            Err(_) => ControlFlow::Break(()),
        }
    };
    let files = sandbox.files();
    files.read_in_pieces(path.as_bytes(), Box::new(receive))?;

    let mut outcome = outcome.lock().unwrap_or_else(PoisonError::into_inner);
    let outcome = std::mem::replace(&mut *outcome, Err(Exit::Cancelled));
    outcome.map_err(|exit| Error::io(path, io::Error::other(exit.to_string())))
}
