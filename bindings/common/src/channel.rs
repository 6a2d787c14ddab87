//! The sandbox's end of a question.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, mpsc};
use std::time::Instant;

use sandbox::{CancelHandle, Invocation, Subscription};

use crate::callback::{Answer, Callback};
use crate::message::{Content, Question};
use crate::{Language, Library, Message, Reply, Target};

static NEXT_QUESTION: AtomicU32 = AtomicU32::new(0);

/// The way to the callbacks of one sandbox and its forks, or to the streams of one call.
#[derive(Clone)]
pub(crate) struct Channel {
    library: Arc<Library>,
    owner: u32,
    closed: CancelHandle,
}

/// Ends every wait on its channel when it is dropped.
pub(crate) struct OpenChannel(pub(crate) Channel);

impl OpenChannel {
    pub(crate) fn new(library: Arc<Library>, owner: u32) -> Self {
        Self(Channel {
            library,
            owner,
            closed: CancelHandle::new(),
        })
    }

    /// Closes it early, if `cancel` fires while the result is held.
    pub(crate) fn close_on(&self, cancel: &CancelHandle) -> Subscription {
        let closed = self.0.closed.clone();
        cancel.subscribe(move || closed.cancel())
    }
}

impl Drop for OpenChannel {
    fn drop(&mut self) {
        self.0.closed.cancel();
    }
}

impl Channel {
    pub(crate) fn language(&self) -> Language {
        self.library.language
    }

    fn is_closed(&self) -> bool {
        self.closed.is_cancelled() || self.library.ended.is_cancelled()
    }

    pub(crate) fn warn(&self, text: &str) {
        let owner = self.owner;
        let text = self.language().respell(text);
        let warning = Content::Warning { owner, text };
        self.library.deliver(Message::new(warning, Reply::NOTHING));
    }

    /// Waits for the answer, until the channel is closed or the `invocation` is stopped.
    pub(crate) fn ask(
        &self,
        question: Question,
        invocation: Option<&Invocation>,
    ) -> io::Result<Answer> {
        let (sender, answers) = mpsc::channel();
        let give_up_on = |cancel: &CancelHandle| {
            let sender = sender.clone();
            cancel.subscribe(move || drop(sender.send(None)))
        };
        let _on_close = give_up_on(&self.closed);
        let _on_end = give_up_on(&self.library.ended);
        let _on_stop = invocation.map(|invocation| give_up_on(invocation.cancel_handle()));

        let respond = move |answer| drop(sender.send(Some(answer)));
        let id = self.send(question, invocation.cloned(), respond);
        if let Ok(Some(answer)) = answers.recv() {
            return Ok(answer);
        }
        let owner = self.owner;
        let abandoned = Message::new(Content::Abandoned { owner, id }, Reply::NOTHING);
        self.library.deliver(abandoned);
        Err(io::Error::other("the callback was abandoned"))
    }

    /// The same, for a question that takes `bytes`.
    pub(crate) fn ask_for_bytes(&self, question: Question) -> io::Result<Vec<u8>> {
        match self.ask(question, None)? {
            Answer::Bytes(bytes) => Ok(bytes.into_vec()),
            other => Err(other.into_error()),
        }
    }

    fn send(
        &self,
        question: Question,
        invocation: Option<Invocation>,
        respond: impl FnOnce(Answer) + Send + 'static,
    ) -> u32 {
        let id = NEXT_QUESTION.fetch_add(1, Ordering::Relaxed);
        let content = Content::Question {
            owner: self.owner,
            id,
            question,
        };
        let callback = Target::callback(Callback::new(respond, invocation, self.language()));
        let message = Message::new(content, Reply::Target(callback));
        self.library.deliver(message);
        id
    }
}

/// Questions that are sent without waiting, with a bound on those that have no answer yet.
pub(crate) struct Window {
    channel: Channel,
    size: usize,
    unanswered: Arc<(Mutex<usize>, Condvar)>,
}

impl Window {
    pub(crate) fn new(channel: Channel, size: usize) -> Self {
        Self {
            channel,
            size,
            unanswered: Arc::default(),
        }
    }

    /// Tells whether there is room, before `deadline` and before `cancel` fires.
    pub(crate) fn wait_for_room(&self, deadline: Option<Instant>, cancel: &CancelHandle) -> bool {
        let (count, answered) = &*self.unanswered;
        let mut count = count.lock().unwrap_or_else(PoisonError::into_inner);
        while *count >= self.size {
            let is_late = deadline.is_some_and(|deadline| deadline <= Instant::now());
            if is_late || cancel.is_cancelled() || self.channel.is_closed() {
                return false;
            }
            let waited = answered.wait_timeout(count, CancelHandle::POLL_INTERVAL);
            (count, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        true
    }

    /// Sends it, with room or without.
    pub(crate) fn send(&self, question: Question) {
        let unanswered = self.unanswered.clone();
        *unanswered.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.channel.send(question, None, move |_| {
            let (count, answered) = &*unanswered;
            *count.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
            answered.notify_all();
        });
    }
}
