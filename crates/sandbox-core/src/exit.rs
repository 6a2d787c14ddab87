//! How a call ended.

use std::fmt;

use crate::{Key, Remedy, Wording};

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// The command ran to its end. A command that a signal killed gives 128 plus the signal's number.
    Code(u8),
    /// The time limit ended it.
    TimedOut,
    /// A [`CancelHandle`](crate::CancelHandle) ended it.
    Cancelled,
    /// Another limit ended it.
    Limit(Resource),
}

impl Exit {
    /// The status as a shell would show it: the command's own, 124 for a timeout, 130 for a cancellation and
    /// 137 for any other limit.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::TimedOut => 124,
            Self::Cancelled => 130,
            Self::Limit(_) => 137,
        }
    }

    /// One word for it: `exited`, `timeout`, `cancelled` or `limit`.
    pub fn termination(self) -> &'static str {
        match self {
            Self::Code(_) => "exited",
            Self::TimedOut => "timeout",
            Self::Cancelled => "cancelled",
            Self::Limit(_) => "limit",
        }
    }

    /// One word for the limit that ended the call, such as `time` or `memory`.
    pub fn limit(self) -> Option<String> {
        match self {
            Self::TimedOut => Some("time".into()),
            Self::Limit(resource) => Some(resource.to_string()),
            Self::Code(_) | Self::Cancelled => None,
        }
    }

    /// Whether the command ran to its end with status 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// The limit to raise, if one that can be raised ended the call.
    pub fn remedy(self) -> Option<Remedy> {
        let key = match self {
            Self::TimedOut => Key::Timeout,
            Self::Limit(Resource::Memory) => Key::MaxMemory,
            Self::Limit(Resource::Disk) => Key::MaxDisk,
            Self::Limit(Resource::Processes) => Key::MaxProcesses,
            Self::Limit(Resource::Commands) => Key::MaxCommands,
            Self::Limit(Resource::Output) => Key::MaxOutput,
            Self::Limit(Resource::Depth) | Self::Code(_) | Self::Cancelled => return None,
        };
        Some(Remedy::Raise { key })
    }

    /// Whether the time limit or any other ended the call.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::TimedOut | Self::Limit(_))
    }

    /// How the call ended and, after a limit, what to do about it.
    pub fn worded(self, wording: Wording) -> String {
        match self.remedy() {
            Some(remedy) => format!("{self}; {}", wording(&remedy)),
            None if self == Self::Limit(Resource::Depth) => {
                format!("{self}; look for endless recursion or very deep nesting")
            }
            None => self.to_string(),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::TimedOut => f.write_str("execution timeout"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Limit(resource) => write!(f, "{resource} limit exceeded"),
        }
    }
}

/// What a call ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resource {
    /// [`Limits::memory`](crate::Limits::memory).
    Memory,
    /// [`Limits::disk`](crate::Limits::disk).
    Disk,
    /// [`Limits::processes`](crate::Limits::processes).
    Processes,
    /// [`Limits::commands`](crate::Limits::commands).
    Commands,
    /// [`Limits::streamed_output`](crate::Limits::streamed_output).
    Output,
    /// Recursion or nesting, on the virtual backend.
    Depth,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Memory => "memory",
            Self::Disk => "disk",
            Self::Processes => "process",
            Self::Commands => "command",
            Self::Output => "output",
            Self::Depth => "depth",
        })
    }
}
