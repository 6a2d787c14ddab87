//! The collected result of a call.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::{ByteSize, Denial, Exit, Limit};

const DEFAULT_CAP: ByteSize = ByteSize::mib(16);

/// What a call printed, and how it ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// How the call ended.
    pub exit: Exit,
    /// Standard output, including what was written before a limit ended the call.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// Whether `stdout` holds only the start of what was written.
    pub stdout_truncated: bool,
    /// Whether `stderr` holds only the start of what was written.
    pub stderr_truncated: bool,
    /// Wall time of the call.
    pub duration: Duration,
    /// What the policy blocked.
    pub denials: Vec<Denial>,
}

impl Output {
    /// Standard output as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// Standard error as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}

/// It gives the object of [`BashTool::OUTPUT_SCHEMA`](crate::BashTool::OUTPUT_SCHEMA).
impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Output", 6)?;
        object.serialize_field("stdout", &self.stdout_text())?;
        object.serialize_field("stderr", &self.stderr_text())?;
        object.serialize_field("exit_code", &self.exit.status())?;
        object.serialize_field("termination", self.exit.termination())?;
        object.serialize_field("stdout_truncated", &self.stdout_truncated)?;
        object.serialize_field("stderr_truncated", &self.stderr_truncated)?;
        object.end()
    }
}

/// Keeps the start of a stream. It accepts the rest too, so that the command still runs to its end.
pub(crate) struct Collector {
    pub(crate) bytes: Vec<u8>,
    pub(crate) truncated: bool,
    cap: usize,
}

impl Collector {
    pub(crate) fn new(cap: Limit<ByteSize>) -> Self {
        let cap = cap
            .or(Some(DEFAULT_CAP))
            .map_or(usize::MAX, ByteSize::as_usize);
        Self {
            bytes: Vec::new(),
            truncated: false,
            cap,
        }
    }
}

impl io::Write for Collector {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let kept = data.len().min(self.cap - self.bytes.len());
        self.bytes.extend_from_slice(&data[..kept]);
        self.truncated |= kept < data.len();
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
