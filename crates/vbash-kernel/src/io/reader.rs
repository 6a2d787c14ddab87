//! A host reader as a file. It may block, so a worker does each read, and only when a process asks.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::mpsc;

use super::pipe::{put_in_front, take_front};
use super::{File, Interest, ReadOptions, Readiness, Stream};
use crate::{Kind, Metadata, Result, Worker, waker};

const READ_SIZE: usize = 64 << 10;

type Reader = Box<dyn Read + Send>;

impl File {
    /// A pipe that `reader` feeds.
    pub fn from_reader(reader: Reader) -> File {
        File::new(ReaderFile {
            state: RefCell::new(State::Unstarted(reader)),
            unread: RefCell::default(),
        })
    }
}

/// An open host reader. It is asked for more only when all that it gave has been read.
struct ReaderFile {
    state: RefCell<State>,
    unread: RefCell<VecDeque<u8>>,
}

enum State {
    /// No process has asked yet, so there is no thread.
    Unstarted(Reader),
    /// The thread waits for a request.
    Idle(ReaderThread),
    /// The thread has a request, and its result is not collected yet.
    Reading(ReaderThread),
    /// The reader has reached its end, or failed.
    Ended,
}

/// The worker that reads, once for each request. It ends when this is dropped and its read has
/// returned.
struct ReaderThread {
    requests: mpsc::Sender<()>,
    results: mpsc::Receiver<io::Result<Vec<u8>>>,
    worker: Worker<()>,
}

impl ReaderThread {
    fn start(mut reader: Reader) -> Result<Self> {
        let (requests, request_receiver) = mpsc::channel();
        let (result_sender, results) = mpsc::channel();
        let waker = waker::current()?;
        let worker = Worker::start(move || {
            while request_receiver.recv().is_ok() {
                let result = read_once(&mut reader);
                if result_sender.send(result).is_err() {
                    break;
                }
                waker.wake();
            }
        })?;
        Ok(Self {
            requests,
            results,
            worker,
        })
    }

    fn request_read(self) -> State {
        if self.requests.send(()).is_ok() {
            State::Reading(self)
        } else {
            State::Ended
        }
    }
}

fn read_once(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; READ_SIZE];
    loop {
        match reader.read(&mut bytes) {
            Ok(count) => {
                bytes.truncate(count);
                return Ok(bytes);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
    }
}

impl ReaderFile {
    /// Asks for a read, or collects its result. After an error the file has ended.
    fn advance(&self) -> Result<()> {
        let current = self.state.replace(State::Ended);
        let next = match current {
            State::Unstarted(reader) => ReaderThread::start(reader)?.request_read(),
            State::Idle(thread) => thread.request_read(),
            State::Reading(thread) => self.collect(thread)?,
            State::Ended => State::Ended,
        };
        self.state.replace(next);
        Ok(())
    }

    fn collect(&self, thread: ReaderThread) -> Result<State> {
        let Ok(result) = thread.results.try_recv() else {
            // The reader is still busy, or it has panicked. Polling passes on such a panic.
            return Ok(match thread.worker.poll() {
                Some(()) => State::Ended,
                None => State::Reading(thread),
            });
        };
        let bytes = result?;
        let is_end = bytes.is_empty();
        self.unread.replace(bytes.into());
        Ok(if is_end {
            State::Ended
        } else {
            State::Idle(thread)
        })
    }
}

impl Stream for ReaderFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(Metadata::of_stream(Kind::Fifo))
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        while !self.is_ready() {
            self.advance()?;
            if !self.is_ready() {
                options.check_may_wait()?;
                waker::wait(options.deadline)?;
            }
        }
        Ok(take_front(&mut self.unread.borrow_mut(), buffer, options))
    }

    fn watch(&self, interest: Interest) -> Result<Readiness> {
        if interest.read && !self.is_ready() {
            self.advance()?;
            waker::enlist()?;
        }
        Ok(Readiness {
            readable: !self.unread.borrow().is_empty(),
            hung_up: matches!(*self.state.borrow(), State::Ended),
            ..Readiness::default()
        })
    }

    fn give_back(&self, bytes: &[u8]) {
        put_in_front(&mut self.unread.borrow_mut(), bytes);
    }

    fn is_ready(&self) -> bool {
        !self.unread.borrow().is_empty() || matches!(*self.state.borrow(), State::Ended)
    }
}
