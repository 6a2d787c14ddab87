//! What a running command holds: its process, its buffered output and its status so far.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Deref;

use vbash_kernel::{Error, Open, Process, Result, ResultExt, Status};

use super::{Input, Output, quote_if_needed};

/// A running command. It derefs to its [`Process`], which has the system calls.
pub struct Context<'a> {
    /// Standard output. It is flushed at the end, before a message, and before a read that would wait.
    pub out: Output,
    process: &'a Process,
    name: &'a str,
    status: Cell<u8>,
    failure_status: u8,
    pub(super) usage_hint: fn(&str) -> String,
}

impl<'a> Context<'a> {
    /// A command whose messages start with `name: `.
    pub fn new(process: &'a Process, name: &'a str, failure_status: u8) -> Self {
        Self {
            out: Output::for_fd(process, 1),
            process,
            name,
            status: Cell::new(0),
            failure_status,
            usage_hint,
        }
    }

    /// The command's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The status that the command has earned so far.
    pub fn status(&self) -> u8 {
        self.status.get()
    }

    /// Sets the status that the command ends with, unless it returns an error.
    pub fn set_status(&self, status: u8) {
        self.status.set(status);
    }

    /// Whether characters are UTF-8, rather than bytes. Ask once, outside loops.
    pub fn is_utf8(&self) -> bool {
        self.environment().is_utf8()
    }

    /// An environment variable.
    pub fn var(&self, name: &str) -> Option<Vec<u8>> {
        self.environment().get(name).map(<[u8]>::to_vec)
    }

    /// Writes to standard error, after what is buffered for standard output.
    pub fn write_stderr(&self, bytes: &[u8]) -> Result<()> {
        self.out.flush_ahead()?;
        // A message that cannot be written has nowhere to be reported. Only a stop is passed on.
        let written = self.fd(2).and_then(|stderr| stderr.write_all(bytes));
        written.optional()?;
        Ok(())
    }

    /// Prints `name: message` on standard error.
    pub fn warn(&self, message: impl Display) -> Result<()> {
        self.write_stderr(format!("{}: {message}\n", self.name).as_bytes())
    }

    /// Prints `error` and sets the failure status, so that the command can carry on. A stop is passed on.
    pub fn report(&self, error: Error) -> Result<()> {
        self.report_as(error, self.failure_status, self.failure_status)
    }

    /// The value of `result`, or `None` after [`report`](Self::report)ing its error.
    pub fn attempt<T>(&self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                self.report(error)?;
                Ok(None)
            }
        }
    }

    fn report_as(&self, error: Error, failure_status: u8, usage_status: u8) -> Result<()> {
        let (own_status, is_usage) = match &error {
            Error::Stopped => return Err(error),
            Error::Os(_) => (None, false),
            Error::Failure(failure) => (failure.status, failure.is_usage),
        };
        let default_status = if is_usage {
            usage_status
        } else {
            failure_status
        };
        self.set_status(own_status.unwrap_or(default_status));
        if is_usage {
            let hint = (self.usage_hint)(self.name);
            self.warn(format_args!("{error}\n{hint}"))
        } else {
            self.warn(error)
        }
    }

    /// Opens a file for reading. `-` is standard input.
    pub fn input(&self, name: &[u8]) -> Result<Input> {
        let file = if name == b"-" {
            self.fd(0)?
        } else {
            self.open(name, Open::READ)?
        };
        Ok(Input::new(file).flushing(&self.out))
    }

    /// Gives `read` each of `files`, or standard input if there is none. A file that cannot be opened or read is
    /// reported as `name: file: cause`, and the rest still follow.
    pub fn each_input(
        &self,
        files: &[Vec<u8>],
        mut read: impl FnMut(&[u8], &mut Input) -> Result<()>,
    ) -> Result<()> {
        for name in super::or_stdin(files) {
            let result = self
                .input(name)
                .and_then(|mut input| read(name, &mut input));
            match result {
                // A write error is never `Os`, so this one is about the input.
                Err(error @ Error::Os(_)) => self.report(error.context(quote_if_needed(name)))?,
                other => other?,
            }
        }
        Ok(())
    }

    /// Runs another program to its end, after what is buffered for standard output. An [`Error::Os`] means that
    /// it could not be started.
    pub fn run(&self, argv: Vec<Vec<u8>>) -> Result<Status> {
        self.out.flush()?;
        self.run_child(|child| child.exec(argv))
    }

    /// Reports how the command ended, flushes its output and gives its status.
    pub fn finish(self, result: Result<()>, failure_status: u8, usage_status: u8) -> Result<u8> {
        if let Err(stop) = self.report_and_flush(result, failure_status, usage_status) {
            // What was printed before a limit struck still belongs to the caller.
            self.out.write_after_stop();
            return Err(stop);
        }
        Ok(self.status())
    }

    /// It fails only with a stop.
    fn report_and_flush(
        &self,
        result: Result<()>,
        failure_status: u8,
        usage_status: u8,
    ) -> Result<()> {
        if let Err(error) = result {
            self.report_as(error, failure_status, usage_status)?;
        }
        if let Err(error) = self.out.flush() {
            self.report_as(error, failure_status, usage_status)?;
        }
        Ok(())
    }
}

pub(super) fn usage_hint(name: &str) -> String {
    format!("Try '{name} --help' for more information.")
}

impl Deref for Context<'_> {
    type Target = Process;

    fn deref(&self) -> &Process {
        self.process
    }
}
