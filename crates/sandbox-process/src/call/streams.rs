//! A call's standard streams. The caller's own are mostly handed over as they are, and the others go through pipes.

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use nix::poll::{PollFd, PollFlags, PollTimeout};
use nix::sys::signal::{SigSet, Signal};
use rustix::fs::{OFlags, fcntl_getfl, fstat};
use sandbox_core::{ByteSize, Io, Result, Sink, Stdin, Supervisor};

use super::complaints::{Complaint, Complaints};
use super::input_copy::{InputCopy, LARGEST_COPY};
use crate::process::{is_ready, poll};
use crate::{Command, Context};

const CHUNK: usize = 64 * 1024;

pub(super) struct Streams<'a> {
    /// Whether the command has any of the calling process's own streams.
    pub(super) uses_callers: bool,
    outputs: Vec<Output<'a>>,
    input_failure: Receiver<io::Error>,
    complaints: Complaints,
    /// It must outlast the command.
    pub(super) input_copy: Option<InputCopy>,
}

struct Output<'a> {
    pipe: PipeReader,
    writer: Box<dyn Write + 'a>,
    /// The calling process's own stream, if that is where it goes.
    callers: Option<File>,
    /// Whether it is standard error.
    is_errors: bool,
    /// How many more bytes it may carry.
    allowance: usize,
}

impl<'a> Streams<'a> {
    /// Gives `command` its descriptors 0, 1 and 2. `is_input_guarded` tells whether the sandbox keeps a
    /// command from opening the first again with more rights.
    pub(super) fn connect(
        io: Io<'a>,
        cap: Option<ByteSize>,
        is_input_guarded: bool,
        command: &mut Command,
    ) -> io::Result<Self> {
        let (failures, input_failure) = mpsc::channel();
        let mut streams = Self {
            uses_callers: matches!(io.stdin, Stdin::Inherit),
            outputs: Vec::new(),
            input_failure,
            complaints: Complaints::default(),
            input_copy: None,
        };
        let input = match io.stdin {
            Stdin::Empty => File::open("/dev/null")?.into(),
            Stdin::Bytes(bytes) => feed(Box::new(Cursor::new(bytes)), failures)?,
            Stdin::Reader(reader) => feed(reader, failures)?,
            Stdin::Inherit if is_input_guarded => io::stdin().as_fd().try_clone_to_owned()?,
            Stdin::Inherit => streams.inherit_input_safely(failures)?,
        };
        let descriptors: [(RawFd, OwnedFd); 3] = [
            (libc::STDIN_FILENO, input),
            (
                libc::STDOUT_FILENO,
                streams.open(io.stdout, io::stdout().as_fd(), cap)?,
            ),
            (
                libc::STDERR_FILENO,
                streams.open(io.stderr, io::stderr().as_fd(), cap)?,
            ),
        ];
        command.descriptors.extend(descriptors);
        Ok(streams)
    }

    fn inherit_input_safely(&mut self, failures: Sender<io::Error>) -> io::Result<OwnedFd> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let found = input.metadata()?;
        if !found.is_file() && !found.is_dir() {
            return Ok(input.into());
        }
        // The files of `/proc` and `/sys` do not know their length, and take no blocks.
        if found.is_dir() || found.len() > LARGEST_COPY || found.blocks() == 0 {
            return feed(Box::new(input), failures);
        }
        let (copy, descriptor) = InputCopy::new(input, found.len() as usize)?;
        self.input_copy = Some(copy);
        Ok(descriptor)
    }

    fn open(
        &mut self,
        sink: Sink<'a>,
        callers: BorrowedFd<'_>,
        cap: Option<ByteSize>,
    ) -> io::Result<OwnedFd> {
        self.uses_callers |= matches!(sink, Sink::Inherit);
        let is_errors = callers.as_raw_fd() == libc::STDERR_FILENO;
        let is_overheard = is_errors && matches!(sink, Sink::Inherit) && can_relay_errors();
        let inherited = matches!(sink, Sink::Inherit).then(|| callers.try_clone_to_owned());
        let writer: Box<dyn Write> = match (sink, cap) {
            (Sink::Discard, None) => {
                return Ok(File::options().write(true).open("/dev/null")?.into());
            }
            (Sink::Inherit, None) if !is_overheard => return callers.try_clone_to_owned(),
            (Sink::Discard, Some(_)) => Box::new(io::sink()),
            (Sink::Inherit, _) => Box::new(File::from(callers.try_clone_to_owned()?)),
            (Sink::Writer(writer), _) => Box::new(writer),
        };
        let (pipe, commands_end) = io::pipe()?;
        self.outputs.push(Output {
            pipe,
            writer,
            callers: inherited.transpose()?.map(File::from),
            is_errors,
            allowance: cap.map_or(usize::MAX, ByteSize::as_usize),
        });
        Ok(commands_end.into())
    }

    /// Moves output until the sandbox has closed it all, or `left` is readable because the call
    /// has left a job. `hear` gets what the error messages tell.
    pub(super) fn pump(
        &mut self,
        left: Option<BorrowedFd<'_>>,
        on_overflow: impl Fn(),
        mut hear: impl FnMut(Complaint),
    ) -> Result<()> {
        let mut buffer = vec![0; CHUNK];
        while !self.outputs.is_empty() {
            let pipes = self.outputs.iter().map(|output| output.pipe.as_fd());
            let mut events: Vec<_> = pipes
                .chain(left)
                .map(|source| PollFd::new(source, PollFlags::POLLIN))
                .collect();
            poll(&mut events, PollTimeout::NONE).context("waiting for output")?;
            let ready: Vec<bool> = events.iter().map(is_ready).collect();
            if ready.get(self.outputs.len()) == Some(&true) {
                self.drain(&mut buffer, &on_overflow);
                break;
            }
            let mut ready = ready.into_iter();
            self.outputs.retain_mut(|output| {
                ready.next() != Some(true)
                    || output.relay(&mut buffer, &mut self.complaints, &on_overflow)
            });
            self.complaints.take().into_iter().for_each(&mut hear);
        }
        let last = std::mem::take(&mut self.complaints).finish();
        last.into_iter().for_each(hear);
        match self.input_failure.try_recv() {
            Ok(error) => Err(error).context("reading the command's input"),
            Err(_) => Ok(()),
        }
    }

    /// Moves what the pipes hold now, and no more: a job may never stop writing.
    fn drain(&mut self, buffer: &mut [u8], on_overflow: &impl Fn()) {
        self.outputs.retain_mut(|output| {
            let held = rustix::io::ioctl_fionread(&output.pipe).unwrap_or(0);
            let chunks = held.div_ceil(buffer.len() as u64);
            (0..chunks).all(|_| output.relay(buffer, &mut self.complaints, on_overflow))
        });
    }

    /// The pipes, for the job that takes them over.
    pub(super) fn into_pipes(self) -> Pipes {
        let unpack = |output: Output<'_>| Pipe {
            reader: output.pipe,
            callers: output.callers,
            is_errors: output.is_errors,
            allowance: output.allowance,
        };
        Pipes(self.outputs.into_iter().map(unpack).collect())
    }
}

/// A call's output, on its way to another thread.
pub(super) struct Pipes(Vec<Pipe>);

struct Pipe {
    reader: PipeReader,
    callers: Option<File>,
    is_errors: bool,
    allowance: usize,
}

impl Pipes {
    /// What went to the caller's writers now goes to the job's buffers.
    pub(super) fn lead_to(self, job: &Supervisor) -> Streams<'static> {
        let connect = |pipe: Pipe| {
            let writer: Box<dyn Write> = match pipe.callers {
                Some(callers) => Box::new(callers),
                None if pipe.is_errors => Box::new(job.stderr()),
                None => Box::new(job.stdout()),
            };
            Output {
                pipe: pipe.reader,
                writer,
                callers: None,
                is_errors: pipe.is_errors,
                allowance: pipe.allowance,
            }
        };
        Streams {
            uses_callers: false,
            outputs: self.0.into_iter().map(connect).collect(),
            input_failure: mpsc::channel().1,
            complaints: Complaints::default(),
            input_copy: None,
        }
    }
}

impl Output<'_> {
    /// Moves one chunk, and tells whether the stream goes on.
    fn relay(
        &mut self,
        buffer: &mut [u8],
        complaints: &mut Complaints,
        on_overflow: &impl Fn(),
    ) -> bool {
        let length = match self.pipe.read(buffer) {
            Ok(length) => length,
            Err(error) => return error.kind() == io::ErrorKind::Interrupted,
        };
        if self.is_errors {
            complaints.scan(&buffer[..length]);
        }
        let allowed = length.min(self.allowance);
        self.allowance -= allowed;
        if allowed < length {
            on_overflow();
        }
        length > 0
            && self
                .writer
                .write_all(&buffer[..allowed])
                .and_then(|()| self.writer.flush())
                .is_ok()
    }
}

/// Whether the caller's standard error can go through a pipe of ours, and nobody tell the difference.
/// A terminal cannot, and a stream that is also standard output would lose its order.
fn can_relay_errors() -> bool {
    let place =
        |stream: BorrowedFd<'_>| fstat(stream).ok().map(|found| (found.st_dev, found.st_ino));
    let errors = io::stderr();
    let waits = fcntl_getfl(&errors).is_ok_and(|flags| !flags.contains(OFlags::NONBLOCK));
    waits && !errors.is_terminal() && place(errors.as_fd()) != place(io::stdout().as_fd())
}

/// Copies `reader` into a pipe on a thread that nobody waits for, since a read may block for ever.
fn feed(mut reader: Box<dyn Read + Send>, failures: Sender<io::Error>) -> io::Result<OwnedFd> {
    let (commands_end, mut pipe) = io::pipe()?;
    thread::Builder::new().spawn(move || {
        // A host that is not written in Rust may not ignore it.
        let _ = SigSet::from(Signal::SIGPIPE).thread_block();
        if let Err(error) = io::copy(&mut reader, &mut pipe)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            let _ = failures.send(error);
        }
    })?;
    Ok(commands_end.into())
}
