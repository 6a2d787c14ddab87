//! Carrying a call's output from the kernel's own thread to the caller's, which calls the writers.

use std::cell::Cell;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

use sandbox_core::{CancelHandle, Sink};

use super::Destination;
use super::host_output::{Failures, Target};

/// The kernel waits once this much is on its way.
const CAPACITY: usize = 256 << 10;
/// What a piece counts for beside its bytes.
const PIECE_BYTES: usize = 64;

#[derive(Default)]
struct Channel {
    pieces: Vec<(Target, Vec<u8>)>,
    bytes: usize,
    is_broken: [bool; 2],
    is_closed: bool,
}

fn lock(channel: &Mutex<Channel>) -> MutexGuard<'_, Channel> {
    channel.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The kernel's end. Dropping it lets the caller go on.
pub(crate) struct RelaySender {
    channel: Arc<Mutex<Channel>>,
    caller: Thread,
    is_bounded: Cell<bool>,
}

impl RelaySender {
    /// Takes all of `bytes` or none, and tells how much that was.
    pub(super) fn offer(&self, target: Target, bytes: &[u8]) -> io::Result<usize> {
        let mut channel = lock(&self.channel);
        if channel.is_broken[target as usize] {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if channel.bytes >= CAPACITY && self.is_bounded.get() {
            return Ok(0);
        }
        channel.bytes += bytes.len() + PIECE_BYTES;
        match channel.pieces.last_mut() {
            Some((last, piece)) if *last == target => piece.extend_from_slice(bytes),
            _ => channel.pieces.push((target, bytes.to_vec())),
        }
        drop(channel);
        self.caller.unpark();
        Ok(bytes.len())
    }

    /// Makes it take a call's last output, however slow the caller is.
    pub(crate) fn stop_holding_up(&self) {
        self.is_bounded.set(false);
    }
}

impl Drop for RelaySender {
    fn drop(&mut self) {
        lock(&self.channel).is_closed = true;
        self.caller.unpark();
    }
}

/// The caller's end.
#[derive(Default)]
pub(crate) struct RelayReceiver(Arc<Mutex<Channel>>);

impl RelayReceiver {
    /// The other end, for a receiver that stays on this thread.
    pub(crate) fn sender(&self) -> RelaySender {
        RelaySender {
            channel: self.0.clone(),
            caller: thread::current(),
            is_bounded: Cell::new(true),
        }
    }

    /// Writes what comes to `sinks`, until the sender is dropped.
    pub(crate) fn deliver(
        self,
        sinks: [Sink<'_>; 2],
        cancel: &CancelHandle,
        kernel: &Thread,
    ) -> sandbox_core::Result<()> {
        let mut destinations = sinks.map(Destination::Sink);
        let mut failures = Failures::default();
        loop {
            // A signal handler that cancels wakes only this thread.
            if cancel.is_cancelled() {
                kernel.unpark();
            }
            let mut channel = lock(&self.0);
            let pieces = std::mem::take(&mut channel.pieces);
            let was_full = std::mem::take(&mut channel.bytes) >= CAPACITY;
            let is_closed = channel.is_closed;
            drop(channel);
            if was_full {
                kernel.unpark();
            }
            if pieces.is_empty() {
                if is_closed {
                    return failures.finish();
                }
                thread::park();
            }
            for (target, bytes) in pieces {
                let index = target as usize;
                let is_broken = lock(&self.0).is_broken[index];
                let write = || destinations[index].write(target, &bytes, true);
                if !is_broken && failures.catch(write).is_none() {
                    lock(&self.0).is_broken[index] = true;
                }
            }
        }
    }
}
