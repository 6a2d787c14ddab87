//! Steps that must not be left half done.

use super::METER;

/// Runs `steps` to their end, even in a process that has been stopped. A limit that they pass ends
/// the call afterwards.
///
/// No other process runs meanwhile, so `steps` must never wait. They should take no longer than the
/// work that they finish or undo.
pub fn without_stopping<T>(steps: impl FnOnce() -> T) -> T {
    let was_shielded = METER.with(|meter| meter.is_shielded.replace(true));
    let _restore = Restore { was_shielded };
    steps()
}

/// Runs `steps` that wait for the embedder's code. They can be stopped, and let other processes run,
/// even within [`without_stopping`].
pub(crate) fn with_stopping<T>(steps: impl FnOnce() -> T) -> T {
    let was_shielded = METER.with(|meter| meter.is_shielded.replace(false));
    let _restore = Restore { was_shielded };
    steps()
}

pub(super) fn is_shielded() -> bool {
    METER.with(|meter| meter.is_shielded.get())
}

/// It also acts on a panic, since the thread's meter outlives the call.
struct Restore {
    was_shielded: bool,
}

impl Drop for Restore {
    fn drop(&mut self) {
        METER.with(|meter| meter.is_shielded.set(self.was_shielded));
    }
}
