//! What a running call has done so far.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How much of the latest output is held.
const LATEST_BYTES: usize = 200;

/// Lets another thread watch a [call](super::Tool::call_with_progress). A clone watches the same one.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Mutex<Vec<u8>>>);

impl Progress {
    /// One for a call that has not started.
    pub fn new() -> Self {
        Self::default()
    }

    /// The end of the last line that the command printed. It has no control characters.
    pub fn last_line(&self) -> Option<String> {
        let latest = self.latest();
        let text = String::from_utf8_lossy(&latest);
        let line = text.trim_end().rsplit(['\n', '\r']).next()?;
        let line = line.replace(char::is_control, " ");
        (!line.is_empty()).then_some(line)
    }

    pub(super) fn note(&self, output: &[u8]) {
        let mut latest = self.latest();
        latest.extend(&output[output.len().saturating_sub(LATEST_BYTES)..]);
        let excess = latest.len().saturating_sub(LATEST_BYTES);
        latest.drain(..excess);
    }

    fn latest(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
