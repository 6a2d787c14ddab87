//! Passing `<(...)` and `>(...)` to a real program.
//!
//! It has none of the process's descriptors. So an argument that ends with `/dev/fd/N` gets a named
//! pipe in `/tmp` instead, and a child process copies between the two.

use std::io;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use vbash_kernel::{
    Child, Errno, Error, Fd, File, Kind, Open, Process, ReadOptions, Result, ResultExt, Signal,
    without_stopping,
};

use super::TMP;

/// How long a program may have to wait to open a pipe that holds all of its input already.
const OPENING_INTERVAL: Duration = Duration::from_millis(10);

/// A named pipe that stands for a descriptor. Keep it until the program has ended.
pub(super) struct Substitution<'a> {
    process: &'a Process,
    path: Vec<u8>,
    /// It fills a pipe that the program reads.
    feeder: Option<Child>,
    /// It keeps a pipe that the program writes from ending before that has opened it.
    _writer: Option<File>,
}

/// Changes each of `args` that names one of the process's pipes.
pub(super) fn substitute<'a>(
    process: &'a Process,
    args: &mut [Vec<u8>],
) -> Result<Vec<Substitution<'a>>> {
    let mut substitutions = Vec::new();
    for arg in args {
        let Some((start, fd)) = split_descriptor(arg) else {
            continue;
        };
        let Some(file) = process.fd(fd).optional()? else {
            continue;
        };
        if fd > 2 && file.metadata()?.kind == Kind::Fifo {
            let substitution = Substitution::new(process, file)?;
            *arg = [start, &substitution.path].concat();
            substitutions.push(substitution);
        }
    }
    Ok(substitutions)
}

/// What comes before a final `/dev/fd/N`, such as `--file=`, and the number.
fn split_descriptor(arg: &[u8]) -> Option<(&[u8], Fd)> {
    let (start, number) = arg.rsplit_once_str("/dev/fd/")?;
    Some((start, number.to_str().ok()?.parse().ok()?))
}

impl<'a> Substitution<'a> {
    fn new(process: &'a Process, file: File) -> Result<Self> {
        let name = format!("/.fd-{}-{:016x}", process.pid(), process.random()?);
        let path = [TMP, name.as_bytes()].concat();
        process.create_fifo(&path, 0o600)?;
        let mut substitution = Self {
            process,
            path: path.clone(),
            feeder: None,
            _writer: None,
        };
        // With this one open, neither end waits for the other.
        let both_ends = process.open(&path, Open::READ_WRITE.existing())?;
        let reader = process.open(&path, Open::READ)?;
        let writer = process.open(&path, Open::WRITE.existing())?;
        drop(both_ends);

        if is_readable(&file)? {
            let feeder = process.spawn(move |feeder| {
                // It keeps the bytes for a program that opens the pipe late, or twice.
                let _reader = reader;
                copy(feeder, file, writer)?;
                let_readers_open(feeder, &path)
            })?;
            substitution.feeder = Some(feeder);
        } else {
            process.spawn(move |drain| copy(drain, reader, file).map(|()| 0))?;
            substitution._writer = Some(writer);
        }
        Ok(substitution)
    }
}

impl Drop for Substitution<'_> {
    fn drop(&mut self) {
        if let Some(feeder) = self.feeder.take().filter(|it| it.outcome().is_none()) {
            // A process that was stopped gets an error here, but only after the signal is sent.
            self.process.kill(feeder.pid(), Some(Signal::KILL)).ok();
        }
        // The program may have removed it.
        without_stopping(|| self.process.remove_file(&self.path)).ok();
    }
}

fn is_readable(pipe: &File) -> Result<bool> {
    let at_once = ReadOptions {
        deadline: Some(Instant::now()),
        ..ReadOptions::default()
    };
    match pipe.read_with(&mut [], &at_once) {
        Ok(_) | Err(Error::Os(Errno::TimedOut)) => Ok(true),
        Err(Error::Os(Errno::BadDescriptor)) => Ok(false),
        Err(error) => Err(error),
    }
}

fn copy(process: &Process, mut from: File, mut to: File) -> Result<()> {
    process.reset_for_exec(&["[pipe]"]);
    // It must not keep the program's other pipes open.
    for fd in process.open_fds() {
        process.set_fd(fd, None)?;
    }
    io::copy(&mut from, &mut to)?;
    Ok(())
}

/// Opening a named pipe waits for a writer, so this keeps being one for a moment.
fn let_readers_open(process: &Process, path: &[u8]) -> Result<u8> {
    loop {
        process.pause(Some(Instant::now() + OPENING_INTERVAL))?;
        process.open(path, Open::WRITE.existing())?;
    }
}
