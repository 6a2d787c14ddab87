//! The files and commands that a program has open, by name.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use vbash_kernel::{Child, Environment, Status, pipe};
use vbash_toolkit::framework::prelude::*;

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

/// A command for `sh -c`, ready to run.
pub(in crate::awk::runtime) struct Subshell {
    argv: Vec<Vec<u8>>,
    environment: Environment,
    lease: Lease,
}

impl Subshell {
    pub(in crate::awk::runtime) fn new(
        command: &[u8],
        (environment, mut lease): (Environment, Lease),
    ) -> Result<Self> {
        lease.grow(command.len())?;
        Ok(Self {
            argv: vec![b"/bin/sh".to_vec(), b"-c".to_vec(), command.to_vec()],
            environment,
            lease,
        })
    }

    pub(in crate::awk::runtime) fn exec(self, child: &Process) -> Result<u8> {
        let Self {
            argv,
            environment,
            lease: _lease,
        } = self;
        child.set_environment(environment);
        child.exec(argv)
    }

    /// How `system` and `close` tell a command's end.
    pub(in crate::awk::runtime) fn result(status: Status) -> f64 {
        let is_killed = matches!(status, Status::Killed(_));
        f64::from(status.code()) + if is_killed { 128.0 } else { 0.0 }
    }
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
        self.open.get(&(name.clone(), channel))
    }

    fn add(&mut self, name: &Text, channel: Channel, mut stream: Stream) -> Result<()> {
        stream.lease.grow(STREAM_COST)?;
        self.open.insert((name.clone(), channel), stream);
        Ok(())
    }

    pub(super) fn open_file(&mut self, cx: &Context, name: &[u8]) -> Result<SharedInput> {
        let share = |input| Rc::new(RefCell::new(input));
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
        let output = match &name[..] {
            b"-" | b"/dev/stdout" | b"/dev/fd/1" => cx.out.clone(),
            _ if is_immediate => Output::for_fd(cx, 2),
            _ => Output::new(cx.open(name, mode)?),
        };
        self.add(
            name,
            Channel::ToFile,
            Stream {
                output: Some(output),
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
        shell: Subshell,
    ) -> Result<()> {
        self.flush_all()?;
        let (its_input, writer) = (channel != Channel::FromCommand).then(pipe).unzip();
        let (reader, its_output) = (channel != Channel::ToCommand).then(pipe).unzip();
        let child = cx.spawn(move |child| {
            for (fd, file) in [(0, its_input), (1, its_output)] {
                file.map(|file| child.set_fd(fd, file)).transpose()?;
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

    pub(in crate::awk::runtime) fn flush_all(&self) -> Result<()> {
        self.stdout.flush()?;
        self.open
            .values()
            .filter_map(|stream| stream.output.as_ref())
            .try_for_each(|output| tick().and(output.flush()))
    }

    /// Tells whether `name` is open for output.
    pub(in crate::awk::runtime) fn flush(&self, name: &Text) -> Result<bool> {
        let channels = [Channel::ToFile, Channel::ToCommand, Channel::Coprocess];
        match channels
            .into_iter()
            .find_map(|channel| self.get(name, channel)?.output.as_ref())
        {
            Some(output) => output.flush().map(|()| true),
            None if matches!(&name[..], b"/dev/stdout" | b"/dev/stderr") => {
                self.stdout.flush().map(|()| true)
            }
            None => Ok(false),
        }
    }

    /// Gives the command's status, or `None` if `name` is not open. `end` can keep half of a coprocess open.
    pub(in crate::awk::runtime) fn close(
        &mut self,
        cx: &Context,
        name: &Text,
        end: &[u8],
    ) -> Result<Option<f64>> {
        if let Some(stream) = self.open.get_mut(&(name.clone(), Channel::Coprocess)) {
            match end {
                b"to" if stream.input.is_some() => {
                    return stream
                        .output
                        .take()
                        .map(|output| output.flush().map(|()| 0.0))
                        .transpose();
                }
                b"from" if stream.output.is_some() => return Ok(stream.input.take().map(|_| 0.0)),
                _ => {}
            }
        }
        use Channel::*;
        let mut channels = [FromFile, ToFile, FromCommand, ToCommand, Coprocess].into_iter();
        let Some(stream) =
            channels.find_map(|channel| self.open.shift_remove(&(name.clone(), channel)))
        else {
            return Ok(None);
        };
        if stream.child.is_some() {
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
    fn close(self, cx: &Context) -> Result<f64> {
        let flushed = self.output.map_or(Ok(()), |output| output.flush());
        drop(self.input);
        let status = self.child.map(|child| cx.wait(&child)).transpose()?;
        flushed.map(|()| status.map_or(0.0, Subshell::result))
    }
}
