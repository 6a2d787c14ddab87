//! The collected result of a call.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use data_encoding::BASE64;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Denial, Exit, Limits};

/// What a call printed, how it ended, and what it was denied.
///
/// Every front end gives this result. As JSON it fits
/// [`BashTool::OUTPUT_SCHEMA`](crate::BashTool::OUTPUT_SCHEMA).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// How the call ended.
    pub exit: Exit,
    /// Standard output, including what was written before a limit ended the call.
    pub stdout: Vec<u8>,
    /// Standard error.
    pub stderr: Vec<u8>,
    /// Whether `stdout` holds only a part of what was written.
    pub stdout_truncated: bool,
    /// Whether `stderr` holds only a part of what was written.
    pub stderr_truncated: bool,
    /// Wall time of the call.
    pub duration: Duration,
    /// What the policy blocked.
    pub denials: Vec<Denial>,
}

impl Output {
    /// The result of a call whose streams went elsewhere, or are still to be
    /// filled in.
    pub fn new(exit: Exit, duration: Duration, denials: &[Denial]) -> Self {
        Self {
            exit,
            stdout: Vec::new(),
            stderr: Vec::new(),
            stdout_truncated: false,
            stderr_truncated: false,
            duration,
            denials: denials.to_vec(),
        }
    }

    /// Standard output as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// Standard error as text, with U+FFFD for bytes that are not UTF-8.
    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}

impl Serialize for Output {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("stdout", &self.stdout_text())?;
        object.serialize_entry("stderr", &self.stderr_text())?;
        object.serialize_entry("exit_code", &self.exit.status())?;
        object.serialize_entry("termination", self.exit.termination())?;
        if let Some(limit) = self.exit.limit() {
            object.serialize_entry("limit", &limit)?;
        }
        object.serialize_entry("stdout_truncated", &self.stdout_truncated)?;
        object.serialize_entry("stderr_truncated", &self.stderr_truncated)?;
        let milliseconds = u64::try_from(self.duration.as_millis()).unwrap_or(u64::MAX);
        object.serialize_entry("duration_ms", &milliseconds)?;
        object.serialize_entry("denials", &self.denials)?;

        // JSON holds only text, so bytes that are not UTF-8 also travel whole.
        if str::from_utf8(&self.stdout).is_err() {
            object.serialize_entry("stdout_base64", &BASE64.encode(&self.stdout))?;
        }
        if str::from_utf8(&self.stderr).is_err() {
            object.serialize_entry("stderr_base64", &BASE64.encode(&self.stderr))?;
        }
        object.end()
    }
}

/// Keeps the start of a stream: never more than `capacity` bytes. It accepts the
/// rest too, so that the command still runs to its end.
pub(crate) struct Collector {
    pub(crate) bytes: Vec<u8>,
    pub(crate) truncated: bool,
    capacity: usize,
}

impl Collector {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self {
            bytes: Vec::new(),
            truncated: false,
            capacity: limits.captured_bytes(),
        }
    }
}

impl io::Write for Collector {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        let room = self.capacity - self.bytes.len();
        if data.len() > room {
            self.bytes.extend_from_slice(&data[..room]);
            self.truncated = true;
        } else {
            self.bytes.extend_from_slice(data);
        }
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
