//! A host reader as a file. It may block, so a worker does each read, and only when a process asks.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::mpsc;

use super::pipe::take_front;
use super::{File, ReadOptions, Stream};
use crate::worker::{current_bell, wait_for_bell};
use crate::{Kind, Metadata, Result, Worker};

const READ_SIZE: usize = 64 << 10;

type Reader = Box<dyn Read + Send>;

impl File {
    /// A pipe that `reader` feeds.
    pub fn from_reader(reader: Reader) -> File {
        File::new(ReaderFile {
            source: RefCell::new(Source::Unstarted(reader)),
            unread: RefCell::default(),
        })
    }
}

struct ReaderFile {
    source: RefCell<Source>,
    unread: RefCell<VecDeque<u8>>,
}

enum Source {
    Unstarted(Reader),
    Idle(Pump),
    Reading(Pump),
    Ended,
}

/// The worker that reads. It ends when this is dropped and its read has returned.
struct Pump {
    requests: mpsc::Sender<()>,
    results: mpsc::Receiver<io::Result<Vec<u8>>>,
    worker: Worker<()>,
}

impl Pump {
    fn start(mut reader: Reader) -> Result<Self> {
        let ((requests, asked), (sender, results)) = (mpsc::channel(), mpsc::channel());
        let bell = current_bell()?;
        let worker = Worker::start(move || {
            while asked.recv().is_ok() && sender.send(read_once(&mut reader)).is_ok() {
                bell.ring();
            }
        })?;
        Ok(Self {
            requests,
            results,
            worker,
        })
    }

    fn ask(self) -> Source {
        if self.requests.send(()).is_ok() {
            Source::Reading(self)
        } else {
            Source::Ended
        }
    }
}

fn read_once(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; READ_SIZE];
    loop {
        match reader.read(&mut bytes) {
            Ok(count) => bytes.truncate(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        }
        return Ok(bytes);
    }
}

impl ReaderFile {
    /// Asks for a read, or collects its result.
    fn advance(&self) -> Result<()> {
        let source = match self.source.replace(Source::Ended) {
            Source::Unstarted(reader) => Pump::start(reader)?.ask(),
            Source::Idle(pump) => pump.ask(),
            Source::Reading(pump) => match pump.results.try_recv() {
                Ok(bytes) => {
                    self.unread.replace(bytes?.into());
                    if self.unread.borrow().is_empty() {
                        Source::Ended
                    } else {
                        Source::Idle(pump)
                    }
                }
                // Polling passes on a panic of the reader.
                Err(_) => pump
                    .worker
                    .poll()
                    .map_or(Source::Reading(pump), |()| Source::Ended),
            },
            Source::Ended => Source::Ended,
        };
        self.source.replace(source);
        Ok(())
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
                options.may_wait()?;
                wait_for_bell(options.deadline)?;
            }
        }
        Ok(take_front(&mut self.unread.borrow_mut(), buffer, options))
    }

    fn is_ready(&self) -> bool {
        !self.unread.borrow().is_empty() || matches!(*self.source.borrow(), Source::Ended)
    }
}
