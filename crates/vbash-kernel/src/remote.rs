//! System calls from a worker thread.
//!
//! A [`Process`] cannot leave the scheduler's thread. So the worker sends each call to it as a
//! closure, through a [`Remote`], and [`Process::serve`] runs them.

use std::sync::{Arc, mpsc};

use crate::waker::{self, Waker};
use crate::{Child, Error, Fd, Process, Result, Signal, Worker, tick};

/// One system call, which sends its own reply. If it would block, it starts a child to wait, and
/// returns that child.
type Request = Box<dyn FnOnce(&Process) -> Option<Child> + Send>;

/// A worker's way to make system calls: the process that started it makes them, one at a time.
#[derive(Clone)]
pub struct Remote {
    requests: mpsc::Sender<Request>,
    waker: Arc<Waker>,
}

impl Remote {
    /// Runs `action` in the process, and waits for its result. Once the process is gone it fails
    /// with a stop.
    pub fn call<T: Send + 'static>(
        &self,
        action: impl FnOnce(&Process) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let would_block = |_: &Process| false;
        self.request(would_block, action)
    }

    /// Reads at most `len` bytes. A read that must wait does so in a child, so that the worker's
    /// other threads are still served.
    pub fn read(&self, fd: Fd, len: usize) -> Result<Vec<u8>> {
        let would_block =
            move |process: &Process| process.fd(fd).is_ok_and(|file| !file.is_ready());
        self.request(would_block, move |process| {
            let mut bytes = vec![0; len];
            let count = process.fd(fd)?.read(&mut bytes)?;
            bytes.truncate(count);
            Ok(bytes)
        })
    }

    /// Runs `action` in the process, or in a child of it if `would_block` says so.
    fn request<T: Send + 'static>(
        &self,
        would_block: impl FnOnce(&Process) -> bool + Send + 'static,
        action: impl FnOnce(&Process) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply_sender, reply) = mpsc::channel();
        let run_and_reply = move |process: &Process| {
            let result = action(process);
            // This fails only if nobody waits for the reply.
            reply_sender.send(result).ok();
        };
        let request = move |process: &Process| {
            if !would_block(process) {
                run_and_reply(process);
                return None;
            }
            let child = process.spawn(move |child| {
                run_and_reply(child);
                Ok(0)
            });
            // A failure to spawn drops the reply's sender, which the worker sees as a stop.
            child.ok()
        };
        self.requests
            .send(Box::new(request))
            .map_err(|_| Error::Stopped)?;
        self.waker.wake();
        reply.recv().map_err(|_| Error::Stopped)?
    }
}

/// The children that wait in a read for a worker. Dropping this kills them, so that none outlives
/// the worker's command.
struct BlockedReaders<'a> {
    parent: &'a Process,
    children: Vec<Child>,
}

impl Drop for BlockedReaders<'_> {
    fn drop(&mut self) {
        for child in &self.children {
            if child.outcome().is_none() {
                // A parent that was stopped gets an error here, but only after the signal is sent.
                self.parent.kill(child.pid(), Some(Signal::KILL)).ok();
            }
        }
    }
}

impl Process {
    /// Runs `work` on a worker, and serves its system calls until it returns.
    pub fn serve<T: Send + 'static>(
        &self,
        work: impl FnOnce(Remote) -> T + Send + 'static,
    ) -> Result<T> {
        let (sender, requests) = mpsc::channel();
        let remote = Remote {
            requests: sender,
            waker: waker::current()?,
        };
        let worker = Worker::start(|| work(remote))?;
        let mut blocked = BlockedReaders {
            parent: self,
            children: Vec::new(),
        };
        loop {
            if let Ok(request) = requests.try_recv() {
                blocked.children.retain(|child| child.outcome().is_none());
                if let Some(child) = request(self) {
                    blocked.children.push(child);
                }
                tick()?;
            } else if let Some(result) = worker.poll() {
                return Ok(result);
            } else {
                waker::wait(None)?;
            }
        }
    }
}
