//! Reading the host process's standard input, on Unix.

use std::cell::RefCell;
use std::io::{IsTerminal, SeekFrom};
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::fs::{FileType, fstat};
use rustix::stdio::stdin;

use super::poll_one;
use crate::io::{Interest, ReadOptions, Readiness, Stream};
use crate::worker::is_abandoned;
use crate::{Errno, Kind, Metadata, Result, Worker, scheduler, waker};

/// How long an abandoned watcher thread lingers.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// The most that is read byte by byte between two ticks.
const MAX_BYTEWISE: u64 = 4096;

/// Descriptor 0 of the host process. It is read only when it is ready, and never beyond what was
/// asked for, so whoever reads it next finds the rest.
#[derive(Default)]
pub(in crate::io) struct InheritedInput {
    /// A thread that ends, and so wakes the scheduler, when there is input. It reads nothing
    /// itself.
    watcher: RefCell<Option<Worker<()>>>,
}

impl InheritedInput {
    fn wait_until_ready(&self, options: &ReadOptions) -> Result<()> {
        while !self.is_ready() && !is_left_behind() {
            options.check_may_wait()?;
            self.ensure_watcher()?;
            waker::wait(options.deadline)?;
        }
        Ok(())
    }

    fn ensure_watcher(&self) -> Result<()> {
        let mut watcher = self.watcher.borrow_mut();
        let is_watching = watcher
            .as_ref()
            .is_some_and(|worker| worker.poll().is_none());
        if !is_watching {
            *watcher = Some(Worker::start(watch)?);
        }
        Ok(())
    }
}

/// Whether the reader's call has ended. The input is then somebody else's, such as a prompt's.
fn is_left_behind() -> bool {
    let call = scheduler::current().and_then(|scheduler| scheduler.running_call());
    call.is_some_and(|call| call.left.get().is_some())
}

fn watch() {
    loop {
        let has_input = poll_one(stdin(), PollFlags::IN, WATCH_INTERVAL);
        if has_input || is_abandoned() {
            return;
        }
    }
}

fn host<T>(result: rustix::io::Result<T>) -> Result<T> {
    Ok(result.map_err(|errno| Errno::from_host(errno.into()))?)
}

fn read(buffer: &mut [u8]) -> Result<usize> {
    let result = rustix::io::retry_on_intr(|| rustix::io::read(stdin(), &mut *buffer));
    host(result)
}

/// Reads one byte at a time, because a pipe cannot take back what follows the delimiter.
fn read_until(delimiter: u8, buffer: &mut [u8]) -> Result<usize> {
    // Reading more than is there would block. The poll vouches for one read.
    let available = match rustix::io::ioctl_fionread(stdin()) {
        Ok(count) => count.clamp(1, MAX_BYTEWISE) as usize,
        Err(_) => 1,
    };
    let len = available.min(buffer.len());
    for index in 0..len {
        if read(&mut buffer[index..=index])? == 0 {
            return Ok(index);
        }
        if buffer[index] == delimiter {
            return Ok(index + 1);
        }
    }
    Ok(len)
}

impl Stream for InheritedInput {
    fn metadata(&self) -> Result<Metadata> {
        let stat = host(fstat(stdin()))?;
        Ok(match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Metadata {
                size: stat.st_size as u64,
                ..Metadata::of_stream(Kind::File)
            },
            FileType::CharacterDevice => Metadata::of_stream(Kind::CharDevice),
            _ => Metadata::of_stream(Kind::Fifo),
        })
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        self.wait_until_ready(options)?;
        if is_left_behind() {
            return Ok(0);
        }
        match options.until {
            Some(delimiter) => read_until(delimiter, buffer),
            None => read(buffer),
        }
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        let position = match position {
            SeekFrom::Start(offset) => rustix::fs::SeekFrom::Start(offset),
            SeekFrom::End(offset) => rustix::fs::SeekFrom::End(offset),
            SeekFrom::Current(offset) => rustix::fs::SeekFrom::Current(offset),
        };
        host(rustix::fs::seek(stdin(), position))
    }

    fn is_ready(&self) -> bool {
        poll_one(stdin(), PollFlags::IN, Duration::ZERO)
    }

    fn watch(&self, interest: Interest) -> Result<Readiness> {
        let readable = self.is_ready() || is_left_behind();
        if interest.read && !readable {
            self.ensure_watcher()?;
            waker::enlist()?;
        }
        Ok(Readiness {
            readable,
            ..Readiness::default()
        })
    }

    fn is_inherited_input(&self) -> bool {
        true
    }

    fn is_terminal(&self) -> bool {
        stdin().is_terminal()
    }
}
