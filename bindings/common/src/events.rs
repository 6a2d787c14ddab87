//! Events for the user's listener.
//!
//! A call returns only once its events have been sent. So a listener that has stopped taking them
//! loses some, and is told how many, rather than hold up every call.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use sandbox::{Action, CancelHandle, Event};

use crate::channel::{Channel, Window};
use crate::message::Question;

const MOST_UNANSWERED: usize = 10_000;

/// How long a listener may take no event at all while that many wait.
const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Forwarder {
    channel: Channel,
    window: Window,
    dropped: AtomicU64,
}

impl Forwarder {
    pub(crate) fn new(channel: Channel) -> Self {
        Self {
            window: Window::new(channel.clone(), MOST_UNANSWERED),
            channel,
            dropped: AtomicU64::new(0),
        }
    }

    /// The library calls it for one event at a time.
    pub(crate) fn forward(&self, event: &Event) {
        let is_stuck = self.dropped.load(Ordering::Relaxed) > 0;
        let patience = if is_stuck { Duration::ZERO } else { PATIENCE };
        let deadline = Some(Instant::now() + patience);
        if !self.window.wait_for_room(deadline, &CancelHandle::new()) {
            if !is_stuck {
                let warning = "the event listener has stopped taking events, so some are dropped";
                self.channel.warn(warning);
            }
            self.dropped.fetch_add(1, Ordering::Relaxed);
            return;
        }

        if is_stuck {
            let count = self.dropped.swap(0, Ordering::Relaxed);
            let mut notice = event.clone();
            notice.action = Action::Dropped { count };
            self.window.send(Question::Event { event: notice });
        }
        let event = event.clone();
        self.window.send(Question::Event { event });
    }
}
