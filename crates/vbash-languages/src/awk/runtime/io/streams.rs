//! The files and commands that a program has open, by name.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use vbash_kernel::{Child, Disposition, Fd, Signal, pipe};
use vbash_toolkit::framework::prelude::*;

use super::Subshell;
use crate::awk::data::Text;

/// What an open stream takes besides its buffers.
const STREAM_COST: usize = 512;

/// Standard input can be read under several names at once.
pub(super) type SharedInput = Rc<RefCell<Input>>;

/// One name can be open once in each of these ways.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    FromFile,
    ToFile,
    FromCommand,
    ToCommand,
    Coprocess,
}

#[derive(Default)]
pub(super) struct Stream {
    pub(super) input: Option<SharedInput>,
    pub(super) output: Option<Output>,
    /// Standard error is not buffered.
    pub(super) is_immediate: bool,
    child: Option<Child>,
    lease: Lease,
}

pub(in crate::awk::runtime) struct Streams {
    /// Where `print` writes: standard output, or the file that is being edited.
    pub(super) stdout: Output,
    stdin: Option<SharedInput>,
    open: IndexMap<(Text, Channel), Stream, foldhash::fast::RandomState>,
}

/// What `close` closes of a coprocess.
#[derive(Clone, Copy)]
pub(in crate::awk::runtime) enum End {
    To,
    From,
    Both,
}

/// Runs `write`. If it writes to a command that has ended, that is an error to report, and does not kill awk.
#[inline]
pub(super) fn surviving_broken_pipe<T>(
    cx: &Context,
    is_pipe: bool,
    write: impl FnOnce() -> T,
) -> T {
    if !is_pipe {
        return write();
    }
    let usual = cx.disposition(Signal::PIPE);
    cx.set_disposition(Signal::PIPE, Disposition::Ignore);
    let outcome = write();
    cx.set_disposition(Signal::PIPE, usual);
    outcome
}

/// Such a stream has no output of its own, because standard output changes with the file that is being edited.
pub(super) fn is_standard_output(name: &[u8]) -> bool {
    matches!(name, b"-" | b"/dev/stdout" | b"/dev/fd/1")
}

/// The open descriptor that `/dev/fd/N` names. It is used as it is: opening it again would truncate or rewind it.
fn descriptor(cx: &Context, name: &[u8]) -> Option<File> {
    let fd: Fd = name
        .strip_prefix(b"/dev/fd/")?
        .to_str()
        .ok()?
        .parse()
        .ok()?;
    cx.fd(fd).ok()
}

impl Streams {
    pub(in crate::awk::runtime) fn new(cx: &Context) -> Self {
        Self {
            stdout: cx.out.clone(),
            stdin: None,
            open: IndexMap::default(),
        }
    }

    #[inline]
    pub(super) fn get(&self, name: &Text, channel: Channel) -> Option<&Stream> {
        let is_wanted = |key: &(Text, Channel)| key.1 == channel && key.0 == *name;
        // The one that was opened last is the likeliest.
        if let Some((key, stream)) = self.open.last()
            && is_wanted(key)
        {
            return Some(stream);
        }
        let hash = self.open.hasher().hash_one((name, channel));
        let (_, stream) = self.open.raw_entry_v1().from_hash(hash, is_wanted)?;
        Some(stream)
    }

    fn add(&mut self, name: &Text, channel: Channel, mut stream: Stream) -> Result<()> {
        stream.lease.grow(STREAM_COST)?;
        self.open.insert((name.clone(), channel), stream);
        Ok(())
    }

    pub(super) fn open_file(&mut self, cx: &Context, name: &[u8]) -> Result<SharedInput> {
        let share = |input| Rc::new(RefCell::new(input));
        if let Some(file) = descriptor(cx, name) {
            return Ok(share(Input::new(file).flushing(&cx.out)));
        }
        match (name, &self.stdin) {
            (b"-" | b"/dev/stdin", Some(stdin)) => Ok(stdin.clone()),
            (b"-" | b"/dev/stdin", None) => Ok(self.stdin.insert(share(cx.input(b"-")?)).clone()),
            _ => match cx.input(name)? {
                input if input.file().metadata()?.is_dir() => Err(Errno::IsDirectory.into()),
                input => Ok(share(input)),
            },
        }
    }

    pub(super) fn start_reading(&mut self, cx: &Context, name: &Text) -> Result<()> {
        let input = Some(self.open_file(cx, name)?);
        self.add(
            name,
            Channel::FromFile,
            Stream {
                input,
                ..Stream::default()
            },
        )
    }

    pub(super) fn start_writing(&mut self, cx: &Context, name: &Text, mode: Open) -> Result<()> {
        let is_immediate = matches!(&name[..], b"/dev/stderr" | b"/dev/fd/2");
        let output = match descriptor(cx, name) {
            _ if is_standard_output(name) => None,
            _ if is_immediate => Some(Output::for_fd(cx, 2)),
            Some(file) => Some(Output::new(file)),
            None => Some(Output::new(cx.open(name, mode)?)),
        };
        self.add(
            name,
            Channel::ToFile,
            Stream {
                output,
                is_immediate,
                ..Stream::default()
            },
        )
    }

    pub(super) fn start_command(
        &mut self,
        cx: &Context,
        name: &Text,
        channel: Channel,
        mut shell: Subshell,
    ) -> Result<()> {
        self.flush_all(cx)?;
        let (its_input, writer) = (channel != Channel::FromCommand).then(pipe).unzip();
        let (reader, its_output) = (channel != Channel::ToCommand).then(pipe).unzip();
        if its_output.is_some() {
            shell.stdout = its_output;
        }
        let child = cx.spawn(move |child| {
            if let Some(file) = its_input {
                child.set_fd(0, file)?;
            }
            shell.exec(child)
        })?;
        let input = reader.map(|file| Rc::new(RefCell::new(Input::new(file))));
        self.add(
            name,
            channel,
            Stream {
                input,
                output: writer.map(Output::new),
                child: Some(child),
                ..Stream::default()
            },
        )
    }

    pub(in crate::awk::runtime) fn flush_all(&self, cx: &Context) -> Result<()> {
        self.stdout.flush()?;
        for stream in self.open.values() {
            tick()?;
            stream.flush(cx)?;
        }
        Ok(())
    }

    /// Tells whether `name` is open for output.
    pub(in crate::awk::runtime) fn flush(&self, cx: &Context, name: &Text) -> Result<bool> {
        if is_standard_output(name) || **name == *b"/dev/stderr" {
            return self.stdout.flush().map(|()| true);
        }
        let channels = [Channel::ToFile, Channel::ToCommand, Channel::Coprocess];
        let mut streams = channels
            .into_iter()
            .filter_map(|channel| self.get(name, channel));
        match streams.find(|stream| stream.output.is_some()) {
            Some(stream) => stream.flush(cx).map(|()| true),
            None => Ok(false),
        }
    }

    /// Gives the command's status, or `None` if `name` is not open. `end` can keep half of a coprocess open.
    pub(in crate::awk::runtime) fn close(
        &mut self,
        cx: &Context,
        name: &Text,
        end: End,
    ) -> Result<Option<f64>> {
        if let Some(stream) = self.open.get_mut(&(name.clone(), Channel::Coprocess)) {
            match end {
                End::To if stream.input.is_some() => {
                    let flushed = stream.flush(cx);
                    stream.output = None;
                    return flushed.map(|()| Some(0.0));
                }
                End::From if stream.output.is_some() => {
                    stream.input = None;
                    return Ok(Some(0.0));
                }
                _ => {}
            }
        }
        // Of the streams with this name, the one that was opened last is closed.
        use Channel::*;
        let channels = [FromFile, ToFile, FromCommand, ToCommand, Coprocess].into_iter();
        let latest = channels
            .filter_map(|channel| self.open.get_index_of(&(name.clone(), channel)))
            .max();
        let Some((_, stream)) = latest.and_then(|index| self.open.shift_remove_index(index)) else {
            return Ok(None);
        };
        if stream.child.is_some() || is_standard_output(name) {
            self.stdout.flush()?;
        }
        stream.close(cx).map(Some)
    }

    /// As in gawk, the latest comes first, and commands finish before standard output is flushed.
    pub(in crate::awk::runtime) fn close_all(&mut self, cx: &Context) -> Result<()> {
        let closed = self
            .open
            .drain(..)
            .rev()
            .map(|(_, stream)| stream.close(cx).map(drop));
        closed.reduce(Result::and).unwrap_or(Ok(()))
    }
}

impl Stream {
    pub(super) fn flush(&self, cx: &Context) -> Result<()> {
        match &self.output {
            Some(output) => surviving_broken_pipe(cx, self.child.is_some(), || output.flush()),
            None => Ok(()),
        }
    }

    fn close(self, cx: &Context) -> Result<f64> {
        let flushed = self.flush(cx);
        drop(self.output);
        drop(self.input);
        let status = self.child.map(|child| cx.wait(&child)).transpose()?;
        flushed.map(|()| status.map_or(0.0, Subshell::result))
    }
}
