//! Where a backend tells what happens.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use super::queue::Queue;
use super::{Action, Event};
use crate::Denial;

/// Where a backend tells what happens in one call. It finds it in the [`Request`](crate::Request).
///
/// Telling never waits and never runs the embedder's code, so it is safe on any thread or
/// coroutine. The default has no listener, and costs nothing.
#[derive(Clone, Default)]
pub struct Observer {
    source: Option<Arc<Source>>,
    /// `None` for whichever call is running, and 0 for none.
    call: Option<u64>,
}

/// One sandbox.
struct Source {
    queue: Arc<Queue>,
    name: String,
    last_call: AtomicU64,
    /// It is 0 between calls.
    running_call: AtomicU64,
}

impl Observer {
    /// One for a new sandbox. `listener` gets the events in order, on a thread that lives only
    /// while there are some.
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self::on(Queue::new(Box::new(listener)))
    }

    fn on(queue: Arc<Queue>) -> Self {
        let random = RandomState::new().hash_one(SystemTime::now());
        let source = Source {
            queue,
            name: format!("{random:016x}"),
            last_call: AtomicU64::new(0),
            running_call: AtomicU64::new(0),
        };
        Self {
            source: Some(Arc::new(source)),
            call: None,
        }
    }

    /// One for another sandbox, with the same listener.
    #[must_use]
    pub fn fork(&self) -> Self {
        match &self.source {
            Some(source) => Self::on(source.queue.clone()),
            None => Self::default(),
        }
    }

    /// Numbers a new call, which is the running one until [`end_call`](Self::end_call).
    #[must_use]
    pub fn start_call(&self) -> Self {
        let Some(source) = &self.source else {
            return Self::default();
        };
        let call = source.last_call.fetch_add(1, Ordering::SeqCst) + 1;
        source.running_call.store(call, Ordering::SeqCst);
        Self {
            source: self.source.clone(),
            call: Some(call),
        }
    }

    /// Notes that no call is running.
    pub fn end_call(&self) {
        if let Some(source) = &self.source {
            source.running_call.store(0, Ordering::SeqCst);
        }
    }

    /// One for what calls and jobs share, such as a proxy. Its events count for whichever call
    /// is running, and for none between calls.
    #[must_use]
    pub fn shared(&self) -> Self {
        Self {
            source: self.source.clone(),
            call: None,
        }
    }

    /// One whose events count for no call.
    #[must_use]
    pub fn between_calls(&self) -> Self {
        Self {
            source: self.source.clone(),
            call: Some(0),
        }
    }

    /// Whether anyone listens.
    pub fn is_on(&self) -> bool {
        self.source.is_some()
    }

    /// Tells what `action` gives, which is called only if anyone listens.
    pub fn tell(&self, action: impl FnOnce() -> Action) {
        let Some(source) = &self.source else {
            return;
        };
        let running = source.running_call.load(Ordering::SeqCst);
        let call = self.call.unwrap_or(running);
        source.queue.push(Event {
            time: SystemTime::now(),
            sandbox: source.name.clone(),
            call: (call != 0).then_some(call),
            action: action(),
        });
    }

    /// Tells a denial of a call or job that has had `earlier` ones, and says so once its list is full.
    pub fn tell_denial(&self, denial: &Denial, earlier: usize) {
        self.tell(|| Action::Denial(denial.clone()));
        let count = earlier + 1;
        if count == Denial::MOST_KEPT {
            let reason =
                format!("denials after the first {count} of this call or job may be missing");
            self.tell(|| Action::Unobserved { reason });
        }
    }

    /// Waits until the listener has had all that was told so far. It is not for a coroutine.
    pub fn flush(&self) {
        if let Some(source) = &self.source {
            source.queue.flush();
        }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Observer")
            .field("call", &self.call)
            .finish_non_exhaustive()
    }
}
