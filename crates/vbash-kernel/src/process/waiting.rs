//! Waits that a caught signal ends.

use std::time::{Duration, Instant};

use super::Process;
use crate::{Errno, Result, tick};

impl Process {
    /// A time that never goes back. With a fixed clock, only sleeps and its own readings move it.
    pub fn monotonic(&self) -> Duration {
        self.kernel.vfs.clock.monotonic()
    }

    /// The same without counting as a reading, so that a sleep until such a time is not cut short.
    pub fn peek_monotonic(&self) -> Duration {
        self.kernel.vfs.clock.peek_monotonic()
    }

    /// A [`sleep`](Self::sleep) that fails with [`Errno::Interrupted`] while a caught signal is
    /// pending.
    pub fn sleep_interruptibly(&self, duration: Duration) -> Result<()> {
        self.wait_for(Some(duration), || Ok(None::<()>))?;
        Ok(())
    }

    /// Waits until `look` finds something. It looks again whenever a child ends, and must not tick.
    ///
    /// It gives `None` after `timeout`, which moves a fixed clock as a sleep does. It fails with
    /// [`Errno::Interrupted`] instead of waiting while a caught signal is pending.
    pub fn wait_for<T>(
        &self,
        timeout: Option<Duration>,
        look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        self.wait_looking(timeout, || None, look)
    }

    /// The same, but it also looks at each time that `next_look` gives.
    pub fn wait_looking<T>(
        &self,
        timeout: Option<Duration>,
        mut next_look: impl FnMut() -> Option<Instant>,
        mut look: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        tick()?;
        let start = self.now();
        // A timeout too long to represent has no end.
        let end = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let mut has_waited = false;
        loop {
            if let Some(found) = look()? {
                return Ok(Some(found));
            }
            // Even a timeout of zero gives the others a turn.
            if has_waited && end.is_some_and(|end| Instant::now() >= end) {
                let timeout = timeout.unwrap_or_default();
                self.kernel.vfs.clock.slept(start, timeout);
                return Ok(None);
            }
            if self.has_pending_signal() {
                return Err(Errno::Interrupted.into());
            }
            self.pause(end.into_iter().chain(next_look()).min())?;
            has_waited = true;
        }
    }
}
