//! The bounded buffer behind each standard stream of a [`Child`](super::Child).

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The most that one stream holds.
pub(super) const CAPACITY: usize = 1 << 20;

type Callback = Arc<dyn Fn() + Send + Sync>;

/// What a write does once the buffer is full.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum WhenFull {
    #[default]
    Wait,
    DropOldest,
    /// For the last bytes of a job that has ended.
    Grow,
}

#[derive(Default)]
pub(super) struct Pipe {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    bytes: VecDeque<u8>,
    when_full: WhenFull,
    /// The most that it holds while it drops its oldest bytes.
    most_kept: usize,
    /// How many bytes were dropped since that was last told.
    dropped: u64,
    readers: usize,
    is_closed: bool,
    on_room: Option<Callback>,
}

impl State {
    /// Takes what fits, and tells how much that was.
    fn accept(&mut self, data: &[u8]) -> usize {
        if self.when_full == WhenFull::Grow {
            self.bytes.extend(data);
            return data.len();
        }
        if self.when_full == WhenFull::Wait {
            let count = data.len().min(CAPACITY - self.bytes.len());
            self.bytes.extend(&data[..count]);
            return count;
        }
        let skipped = data.len().saturating_sub(self.most_kept);
        let kept = &data[skipped..];
        let excess = (self.bytes.len() + kept.len()).saturating_sub(self.most_kept);
        self.bytes.drain(..excess);
        self.bytes.extend(kept);
        self.dropped += (skipped + excess) as u64;
        data.len()
    }

    fn replace_waiting_by(&mut self, when_full: WhenFull) {
        if self.when_full == WhenFull::Wait {
            self.when_full = when_full;
        }
    }

    fn is_full(&self) -> bool {
        self.when_full == WhenFull::Wait && self.bytes.len() == CAPACITY
    }

    fn is_readable(&self) -> bool {
        self.is_closed || !self.bytes.is_empty()
    }

    fn is_writable(&self) -> bool {
        self.is_closed || !self.is_full()
    }
}

impl Pipe {
    pub(super) fn new(when_full: WhenFull) -> Arc<Self> {
        let pipe = Self::default();
        pipe.lock().when_full = when_full;
        pipe.lock().most_kept = CAPACITY;
        Arc::new(pipe)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_when(&self, is_ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self
            .changed
            .wait_while(self.lock(), |state| !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if it is not ready within `time`.
    fn lock_within(
        &self,
        time: Duration,
        is_ready: impl Fn(&State) -> bool,
    ) -> Option<MutexGuard<'_, State>> {
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), time, |state| !is_ready(state));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        is_ready(&state).then_some(state)
    }

    pub(super) fn is_readable_within(&self, time: Duration) -> bool {
        self.lock_within(time, State::is_readable).is_some()
    }

    pub(super) fn is_writable_within(&self, time: Duration) -> bool {
        self.lock_within(time, State::is_writable).is_some()
    }

    /// Wakes whoever waits to write. The callback runs without the lock.
    fn announce_room(&self, state: MutexGuard<'_, State>) {
        let on_room = state.on_room.clone();
        drop(state);
        self.changed.notify_all();
        if let Some(on_room) = on_room {
            on_room();
        }
    }

    pub(super) fn on_room(&self, callback: Callback) {
        self.lock().on_room = Some(callback);
    }

    /// Never waits.
    pub(super) fn offer(&self, data: &[u8]) -> usize {
        let count = self.lock().accept(data);
        self.changed.notify_all();
        count
    }

    pub(super) fn write(&self, data: &[u8]) -> io::Result<usize> {
        self.write_locked(self.lock_when(State::is_writable), data)
    }

    pub(super) fn try_write(&self, data: &[u8]) -> io::Result<usize> {
        let state = self.lock_within(Duration::ZERO, State::is_writable);
        self.write_locked(state.ok_or(io::ErrorKind::WouldBlock)?, data)
    }

    fn write_locked(&self, mut state: MutexGuard<'_, State>, data: &[u8]) -> io::Result<usize> {
        if state.is_closed {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let count = state.accept(data);
        self.changed.notify_all();
        Ok(count)
    }

    pub(super) fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_locked(self.lock_when(State::is_readable), buffer)
    }

    pub(super) fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = self.lock_within(Duration::ZERO, State::is_readable);
        self.read_locked(state.ok_or(io::ErrorKind::WouldBlock)?, buffer)
    }

    fn read_locked(
        &self,
        mut state: MutexGuard<'_, State>,
        buffer: &mut [u8],
    ) -> io::Result<usize> {
        // A reader must not take a part for the whole.
        if state.dropped > 0 {
            let dropped = std::mem::take(&mut state.dropped);
            let message = format!("{dropped} bytes were dropped, since nobody read them in time");
            return Err(io::Error::other(message));
        }
        let count = io::Read::read(&mut state.bytes, buffer)?;
        self.announce_room(state);
        Ok(count)
    }

    /// All that it holds, and how many bytes were dropped before that.
    pub(super) fn take(&self) -> (Vec<u8>, u64) {
        let mut state = self.lock();
        let bytes = std::mem::take(&mut state.bytes);
        let dropped = std::mem::take(&mut state.dropped);
        self.announce_room(state);
        (bytes.into(), dropped)
    }

    pub(super) fn len(&self) -> usize {
        self.lock().bytes.len()
    }

    pub(super) fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        self.announce_room(state);
    }

    pub(super) fn add_reader(&self) {
        self.lock().readers += 1;
    }

    pub(super) fn remove_reader(&self) {
        self.lock().readers -= 1;
    }

    /// From now on, no write waits.
    pub(super) fn stop_holding_up(&self) {
        let mut state = self.lock();
        state.replace_waiting_by(WhenFull::DropOldest);
        self.announce_room(state);
    }

    pub(super) fn keep_at_most(&self, bytes: usize) {
        let most_kept = bytes.min(CAPACITY);
        let mut state = self.lock();
        state.most_kept = most_kept;
        // This drops what no longer fits.
        state.accept(&[]);
        state.bytes.shrink_to(most_kept);
    }

    pub(super) fn lift_bound(&self) {
        let mut state = self.lock();
        state.replace_waiting_by(WhenFull::Grow);
        self.announce_room(state);
    }

    pub(super) fn has_reader(&self) -> bool {
        self.lock().readers > 0
    }
}
