//! Waiting for another task.

use std::cell::RefCell;
use std::time::Instant;

use smallvec::SmallVec;

use super::{TaskId, current, require_current};
use crate::Result;

/// The tasks that wait for one thing, each at most once. A task that has stopped waiting may still
/// be listed, which costs only a needless wake-up.
#[derive(Default)]
pub(crate) struct WaitQueue(RefCell<SmallVec<[TaskId; 2]>>);

impl WaitQueue {
    /// Parks the running task. It may wake for another reason, so call this in a loop on the
    /// condition.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Result<()> {
        self.enlist()?;
        require_current()?.park(deadline)
    }

    /// Lists the running task without parking it, so that it can wait for several things.
    pub(crate) fn enlist(&self) -> Result<()> {
        let id = require_current()?.running.get();
        if !self.0.borrow().contains(&id) {
            self.0.borrow_mut().push(id);
        }
        Ok(())
    }

    pub(crate) fn wake_all(&self) {
        // Every pipe read and write comes here, and mostly nobody waits.
        if self.0.borrow().is_empty() {
            return;
        }
        if let Some(scheduler) = current() {
            for id in self.0.borrow_mut().drain(..) {
                scheduler.wake(id);
            }
        }
    }
}
