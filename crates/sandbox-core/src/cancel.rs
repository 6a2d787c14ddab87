//! Stopping a call from another thread.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

type Callback = Arc<dyn Fn() + Send + Sync>;

/// Cancels every call that was given this handle or a clone of it, from any thread.
///
/// It is sticky: later calls end at once too, until [`reset`](Self::reset).
#[derive(Clone, Default)]
pub struct CancelHandle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    callbacks: Mutex<Vec<Callback>>,
    should_cancel: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

impl CancelHandle {
    /// How often a [`polling`](Self::polling) handle asks.
    #[doc(hidden)]
    pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

    /// A handle that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// A handle for a runtime that sees its signals only on the thread that makes the call, as
    /// Python does. Only a virtual call that runs on that thread asks `should_cancel`.
    #[doc(hidden)]
    pub fn polling(should_cancel: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            should_cancel: Some(Box::new(should_cancel)),
            ..Shared::default()
        }))
    }

    /// When to [`poll`](Self::poll) next, unless this handle never asks.
    #[doc(hidden)]
    pub fn next_poll(&self) -> Option<Instant> {
        self.0.should_cancel.as_ref()?;
        Some(Instant::now() + Self::POLL_INTERVAL)
    }

    /// Lets a [`polling`](Self::polling) handle ask now. It needs the thread's own stack.
    #[doc(hidden)]
    pub fn poll(&self) {
        if let Some(should_cancel) = &self.0.should_cancel
            && !self.is_cancelled()
            && should_cancel()
        {
            self.cancel();
        }
    }

    /// Ends the calls. It does not wait for them.
    pub fn cancel(&self) {
        self.cancel_without_callbacks();
        // A copy, so that a callback may subscribe or drop a subscription.
        let callbacks = self.callbacks().clone();
        for callback in callbacks {
            callback();
        }
    }

    /// Only sets the flag, which is safe in a signal handler. The handler must
    /// wake the call's thread by itself.
    pub fn cancel_without_callbacks(&self) {
        self.0.cancelled.store(true, Ordering::SeqCst);
    }

    /// Lets later calls run.
    pub fn reset(&self) {
        self.0.cancelled.store(false, Ordering::SeqCst);
    }

    /// Whether [`cancel`](Self::cancel) was called since the last [`reset`](Self::reset).
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    /// Calls `callback` on each cancellation, and now if there was one, until the result is dropped.
    /// A backend uses it to wake from a blocking wait.
    ///
    /// The callback runs on the stack of whoever cancels. For the handle of a
    /// custom command that is a coroutine's, so it must be short, and must not
    /// call into a runtime that checks its stack, such as a JVM.
    pub fn subscribe(&self, callback: impl Fn() + Send + Sync + 'static) -> Subscription {
        let callback: Callback = Arc::new(callback);
        self.callbacks().push(callback.clone());
        // After the push, so that a cancellation in between is not missed.
        if self.is_cancelled() {
            callback();
        }
        Subscription {
            handle: self.clone(),
            callback,
        }
    }

    fn callbacks(&self) -> MutexGuard<'_, Vec<Callback>> {
        self.0
            .callbacks
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for CancelHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelHandle")
            .field("cancelled", &self.is_cancelled())
            .finish()
    }
}

/// Keeps a callback of [`CancelHandle::subscribe`] registered.
#[must_use = "dropping a subscription ends it"]
pub struct Subscription {
    handle: CancelHandle,
    callback: Callback,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.handle
            .callbacks()
            .retain(|other| !Arc::ptr_eq(other, &self.callback));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_subscriber_hears_of_cancellations_until_it_is_dropped() {
        let handle = CancelHandle::new();
        let (sender, heard) = mpsc::channel();
        handle.cancel();
        let subscription = handle.subscribe(move || sender.send(()).unwrap());
        assert_eq!(heard.try_iter().count(), 1);

        handle.reset();
        assert!(!handle.is_cancelled());
        handle.clone().cancel();
        assert_eq!(heard.try_iter().count(), 1);

        drop(subscription);
        handle.cancel();
        assert_eq!(heard.try_iter().count(), 0);
    }
}
