//! The limit on open connections, which keeps a command from using up the caller's descriptors and memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// On each listener.
pub(super) const MOST_CONNECTIONS: usize = 256;
/// A burst passes in that time. Connections that a pool keeps open would never make room.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Slots {
    free: Arc<Semaphore>,
    patience: Duration,
    /// Whether the last wait was in vain.
    is_stuck: AtomicBool,
}

impl Slots {
    pub(super) fn new() -> Self {
        Self::with(MOST_CONNECTIONS, PATIENCE)
    }

    pub(super) fn with(count: usize, patience: Duration) -> Self {
        Self {
            free: Arc::new(Semaphore::new(count)),
            patience,
            is_stuck: AtomicBool::new(false),
        }
    }

    /// `None` if no connection ends in time. Those that queue behind it then do not wait again.
    pub(super) async fn take(&self) -> Option<OwnedSemaphorePermit> {
        let free = self.free.clone();
        let slot = if self.is_stuck.load(Ordering::Relaxed) {
            free.try_acquire_owned().ok()
        } else {
            let waited = tokio::time::timeout(self.patience, free.acquire_owned()).await;
            waited.ok().and_then(Result::ok)
        };
        self.is_stuck.store(slot.is_none(), Ordering::Relaxed);
        slot
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::net::LazyRuntime;
    use crate::net::service::Service;

    #[test]
    fn a_connection_past_the_limit_is_told_why_and_one_that_ends_makes_room() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (ended, has_ended) = std::sync::mpsc::channel();
        let greet = move |mut client: tokio::net::TcpStream| {
            let ended = ended.clone();
            async move {
                client.write_all(b"served").await.unwrap();
                client.read_to_end(&mut Vec::new()).await.unwrap();
                ended.send(()).ok();
            }
        };
        let mut runtime = LazyRuntime(None);
        let slots = Slots::with(1, Duration::from_millis(20));
        let page = Service::Proxy.busy_page();
        runtime.accept(listener, slots, page, greet).unwrap();
        let is_served = |stream: &mut TcpStream| {
            let mut start = [0; 6];
            stream.read_exact(&mut start).unwrap();
            &start == b"served"
        };

        let mut first = TcpStream::connect(address).unwrap();
        assert!(is_served(&mut first));
        let mut second = TcpStream::connect(address).unwrap();
        second.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        let mut answer = String::new();
        second.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 503"), "{answer}");
        assert!(answer.contains("connections are open"), "{answer}");

        drop(first);
        has_ended.recv().unwrap();
        // The slot is given back a moment after that message.
        assert!((0..10_000).any(|_| is_served(&mut TcpStream::connect(address).unwrap())));
    }
}
