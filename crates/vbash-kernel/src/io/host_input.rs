//! The call's standard input. Nothing is read until a command asks, and no read can delay a timeout.

use sandbox_core::Stdin;

use super::{File, Pipe};
use crate::Lease;

pub(crate) fn standard_input(stdin: Stdin) -> File {
    match stdin {
        Stdin::Empty => File::null(),
        // The caller allocated these bytes, so they are not charged.
        Stdin::Bytes(bytes) => Pipe::holding(bytes, Lease::default()),
        Stdin::Reader(reader) => File::from_reader(reader),
        #[cfg(unix)]
        Stdin::Inherit => File::new(inherited::Input::default()),
        #[cfg(not(unix))]
        Stdin::Inherit => File::from_reader(Box::new(std::io::stdin())),
    }
}

/// Descriptor 0 of the host process. It is read only when it is ready, and never beyond what was asked for, so
/// whoever reads it next finds the rest.
#[cfg(unix)]
mod inherited {
    use std::cell::RefCell;
    use std::io::{IsTerminal, SeekFrom};
    use std::time::Duration;

    use rustix::event::PollFlags;
    use rustix::fs::{FileType, fstat};
    use rustix::stdio::stdin;

    use crate::io::host_output::poll_one;
    use crate::io::{ReadOptions, Stream};
    use crate::worker::{is_abandoned, wait_for_bell};
    use crate::{Errno, Kind, Metadata, Result, Worker};

    /// How long an abandoned watcher thread lingers.
    const WATCH_INTERVAL: Duration = Duration::from_millis(20);

    #[derive(Default)]
    pub(super) struct Input {
        watcher: RefCell<Option<Worker<()>>>,
    }

    fn host<T>(result: rustix::io::Result<T>) -> Result<T> {
        Ok(result.map_err(|errno| Errno::from_host(errno.into()))?)
    }

    impl Input {
        fn wait(&self, options: &ReadOptions) -> Result<()> {
            while !self.is_ready() {
                options.may_wait()?;
                let mut watcher = self.watcher.borrow_mut();
                if watcher
                    .as_ref()
                    .is_none_or(|watcher| watcher.poll().is_some())
                {
                    let watch = || {
                        while !poll_one(stdin(), PollFlags::IN, WATCH_INTERVAL) && !is_abandoned() {
                        }
                    };
                    *watcher = Some(Worker::start(watch)?);
                }
                drop(watcher);
                wait_for_bell(options.deadline)?;
            }
            Ok(())
        }
    }

    impl Stream for Input {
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
            self.wait(options)?;
            let read = |buffer: &mut [u8]| {
                host(rustix::io::retry_on_intr(|| {
                    rustix::io::read(stdin(), &mut *buffer)
                }))
            };
            let Some(delimiter) = options.until else {
                return read(buffer);
            };
            let available = rustix::io::ioctl_fionread(stdin())
                .map_or(1, |count| count.clamp(1, 4096) as usize);
            let mut count = 0;
            while count < available.min(buffer.len()) && read(&mut buffer[count..=count])? == 1 {
                count += 1;
                if buffer[count - 1] == delimiter {
                    break;
                }
            }
            Ok(count)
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

        fn is_terminal(&self) -> bool {
            stdin().is_terminal()
        }
    }
}
