//! One operation at a time on a sandbox, in the order of asking.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use sandbox::{CancelHandle, Child, Handle, Sandbox};

use crate::channel::OpenChannel;
use crate::failure::Kind;
use crate::{Failure, Result};

pub(crate) struct Turns {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// `None` during a turn, and once it is closed.
    idle: Option<Box<Open>>,
    holder: Option<Holder>,
    waiting: VecDeque<ThreadId>,
    is_closed: bool,
    /// Whether a `close` waits for the holder.
    is_awaited: bool,
}

/// An open sandbox.
pub(crate) struct Open {
    /// Forks share it. It goes first, so that the last one's end waits for no callback.
    pub(crate) channel: Arc<OpenChannel>,
    pub(crate) handle: Handle,
}

struct Holder {
    thread: ThreadId,
    cancel: CancelHandle,
}

/// Gives the sandbox back, however its turn ends.
struct Turn<'a> {
    turns: &'a Turns,
    open: Option<Box<Open>>,
}

impl Turns {
    pub(crate) fn new(open: Open) -> Self {
        let state = State {
            idle: Some(Box::new(open)),
            holder: None,
            waiting: VecDeque::new(),
            is_closed: false,
            is_awaited: false,
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Whether no operation runs or waits, and no job runs.
    pub(crate) fn is_at_rest(&self) -> bool {
        let state = self.lock();
        match &state.idle {
            Some(open) => {
                state.waiting.is_empty() && !open.handle.jobs().iter().any(Child::is_running)
            }
            None => state.holder.is_none(),
        }
    }

    pub(crate) fn take<R>(
        &self,
        cancel: &CancelHandle,
        action: impl FnOnce(&mut Open) -> Result<R>,
    ) -> Result<R> {
        let open = self.wait(cancel)?;
        let mut turn = Turn {
            turns: self,
            open: None,
        };
        action(turn.open.insert(open))
    }

    fn wait(&self, cancel: &CancelHandle) -> Result<Box<Open>> {
        let thread = thread::current().id();
        let mut state = self.lock();
        // A signal handler runs on top of the call that it interrupts.
        if state.is_held_by(thread) {
            let message = "the sandbox cannot be used from within its own call";
            return Err(Failure::new(Kind::Reentry, message));
        }
        state.waiting.push_back(thread);
        let outcome = loop {
            if state.is_closed {
                break Err(Failure::new(Kind::Closed, "the sandbox is closed"));
            }
            if cancel.is_cancelled() {
                break Err(Failure::cancelled());
            }
            if state.waiting.front() == Some(&thread)
                && let Some(open) = state.idle.take()
            {
                let cancel = cancel.clone();
                state.holder = Some(Holder { thread, cancel });
                break Ok(open);
            }
            let waited = self
                .changed
                .wait_timeout(state, CancelHandle::POLL_INTERVAL);
            (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        };
        state.waiting.retain(|other| *other != thread);
        outcome
    }

    /// Ends the operation that is running, if one is.
    pub(crate) fn cancel(&self) {
        let state = self.lock();
        let cancel = state.holder.as_ref().map(|holder| holder.cancel.clone());
        drop(state);
        if let Some(cancel) = cancel {
            cancel.cancel();
        }
    }

    /// Ends the running operation, refuses all others, and waits until the sandbox is gone.
    pub(crate) fn close(&self) {
        let thread = thread::current().id();
        let mut state = self.lock();
        state.is_closed = true;
        if let Some(open) = state.idle.take() {
            // It counts as a turn, so that a second `close` waits for it too.
            let cancel = CancelHandle::new();
            state.holder = Some(Holder { thread, cancel });
            drop(state);
            let open = Some(open);
            return drop(Turn { turns: self, open });
        }
        let is_within_call = state.is_held_by(thread);
        state.is_awaited = true;
        drop(state);
        self.cancel();
        if !is_within_call {
            let is_held = |state: &mut State| state.holder.is_some();
            drop(self.changed.wait_while(self.lock(), is_held));
        }
    }

    /// Leaves the sandbox as it is, for ever.
    pub(crate) fn forget(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        std::mem::forget(state.idle.take());
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn is_held_by(&self, thread: ThreadId) -> bool {
        let holder = self.holder.as_ref();
        holder.is_some_and(|holder| holder.thread == thread)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.turns.lock();
        if state.is_closed {
            // Ending its jobs takes time, in which others must learn that it is closed.
            drop(state);
            self.open = None;
            state = self.turns.lock();
        }
        state.idle = self.open.take();
        state.holder = None;
        // Waking costs a system call, and a quick script takes only a few.
        if state.is_awaited || !state.waiting.is_empty() {
            self.turns.changed.notify_all();
        }
    }
}
