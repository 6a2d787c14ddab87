//! The events that the listener has not had yet, and the thread that hands them over.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::{Action, Event};

/// The memory that the waiting events of one [`Lane`] may take.
const LANE_BYTES: usize = 8 << 20;

/// How long the thread waits for more, so that a steady trickle does not start one for each event.
const LINGER: Duration = Duration::from_millis(10);

type Listener = Box<dyn Fn(Event) + Send + Sync>;

/// The kinds that a command can cause without end. Each has room of its own, so that a flood of
/// one cannot hide another.
#[derive(Clone, Copy)]
enum Lane {
    Commands,
    Files,
    Network,
}

pub(super) struct Queue {
    listener: Listener,
    state: Mutex<State>,
    arrived: Condvar,
    progressed: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Event>,
    lane_bytes: [usize; 3],
    /// The place of the latest [`Action::Dropped`], counted as `taken` is.
    last_notice: Option<u64>,
    /// How many events have left `waiting`, and how many of those the listener is done with.
    taken: u64,
    delivered: u64,
    has_thread: bool,
}

/// The lane of an action that may be dropped, and the memory that it takes.
fn weigh(action: &Action) -> Option<(Lane, usize)> {
    let (lane, text_bytes) = match action {
        Action::CommandStarted { program, .. } => (Lane::Commands, program.as_os_str().len()),
        Action::FileChanged { path, .. } => (Lane::Files, path.as_os_str().len()),
        Action::Connection { host, .. } | Action::ApprovalAsked { host, .. } => {
            (Lane::Network, host.len())
        }
        _ => return None,
    };
    Some((lane, size_of::<Event>() + text_bytes))
}

impl State {
    fn add(&mut self, event: Event) {
        if let Some((lane, bytes)) = weigh(&event.action) {
            let used = &mut self.lane_bytes[lane as usize];
            if *used + bytes > LANE_BYTES {
                return self.count_dropped(event);
            }
            *used += bytes;
        }
        self.waiting.push_back(event);
    }

    /// Adds it to the notice that is waiting, or puts a notice in its place.
    fn count_dropped(&mut self, mut event: Event) {
        if let Some(place) = self.last_notice
            && let Some(index) = place.checked_sub(self.taken)
            && let Action::Dropped { count } = &mut self.waiting[index as usize].action
        {
            *count += 1;
            return;
        }
        event.action = Action::Dropped { count: 1 };
        self.last_notice = Some(self.added());
        self.waiting.push_back(event);
    }

    fn added(&self) -> u64 {
        self.taken + self.waiting.len() as u64
    }

    fn take(&mut self) -> Option<Event> {
        let event = self.waiting.pop_front()?;
        self.taken += 1;
        if let Some((lane, bytes)) = weigh(&event.action) {
            self.lane_bytes[lane as usize] -= bytes;
        }
        Some(event)
    }
}

impl Queue {
    pub(super) fn new(listener: Listener) -> Arc<Self> {
        Arc::new(Self {
            listener,
            state: Mutex::default(),
            arrived: Condvar::new(),
            progressed: Condvar::new(),
        })
    }

    pub(super) fn push(self: &Arc<Self>, event: Event) {
        let mut state = self.lock();
        let was_empty = state.waiting.is_empty();
        state.add(event);
        if !state.has_thread {
            let queue = self.clone();
            let thread = thread::Builder::new().name("sandbox-events".into());
            // Without one, the event waits for the next push or flush.
            state.has_thread = thread.spawn(move || queue.deliver()).is_ok();
        } else if was_empty {
            self.arrived.notify_one();
        }
    }

    pub(super) fn flush(&self) {
        let mut state = self.lock();
        let goal = state.added();
        // No thread could be started, so this one stands in.
        if !state.has_thread && state.delivered < goal {
            state.has_thread = true;
            drop(state);
            return self.deliver();
        }
        drop(
            self.progressed
                .wait_while(state, |state| state.delivered < goal),
        );
    }

    fn deliver(&self) {
        while let Some(event) = self.next() {
            // The panic hook has reported it, and later events are still wanted.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| (self.listener)(event)));
            self.lock().delivered += 1;
            self.progressed.notify_all();
        }
    }

    /// `None` once the thread is to end.
    fn next(&self) -> Option<Event> {
        let waited = self
            .arrived
            .wait_timeout_while(self.lock(), LINGER, |state| state.waiting.is_empty());
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let event = state.take();
        if event.is_none() {
            state.has_thread = false;
            state.waiting.shrink_to_fit();
        }
        event
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
