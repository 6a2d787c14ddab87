//! Errors as data, from which a package makes its typed ones.

use std::io::{self, ErrorKind};

use sandbox::Error;
use serde::Serialize;

use crate::Language;

/// The result of an operation.
pub type Result<T> = std::result::Result<T, Failure>;

/// Why an operation failed.
#[derive(Debug, Serialize)]
pub struct Failure {
    kind: Kind,
    message: String,
    /// The option to change, as the language spells it.
    option: Option<String>,
    /// For `io`, a name such as `ENOENT`.
    code: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// An option is malformed, or does not fit the others.
    Config,
    /// A tenant asks for more than the permissions allow.
    NotPermitted,
    /// Nothing ran, and the user can change that.
    Refused,
    /// The backend cannot run here, or cannot enforce the options.
    Unavailable,
    Unsupported,
    InvalidRequest,
    /// A snapshot or a session is damaged.
    InvalidState,
    Io,
    Closed,
    /// It was cancelled while it waited. A script that was cancelled has a result instead.
    Cancelled,
    /// The sandbox was used from within its own call.
    Reentry,
    Internal,
}

/// The first row of a kind names it.
const CODES: &[(&str, ErrorKind)] = &[
    ("ENOENT", ErrorKind::NotFound),
    ("EACCES", ErrorKind::PermissionDenied),
    ("EPERM", ErrorKind::PermissionDenied),
    ("EEXIST", ErrorKind::AlreadyExists),
    ("ENOTDIR", ErrorKind::NotADirectory),
    ("EISDIR", ErrorKind::IsADirectory),
    ("ENOTEMPTY", ErrorKind::DirectoryNotEmpty),
    ("EROFS", ErrorKind::ReadOnlyFilesystem),
    ("EXDEV", ErrorKind::CrossesDevices),
    ("EBUSY", ErrorKind::ResourceBusy),
    ("EINVAL", ErrorKind::InvalidInput),
    ("ENAMETOOLONG", ErrorKind::InvalidFilename),
    ("ENOSPC", ErrorKind::StorageFull),
    ("EFBIG", ErrorKind::FileTooLarge),
    ("EPIPE", ErrorKind::BrokenPipe),
    ("ETIMEDOUT", ErrorKind::TimedOut),
    ("ENOMEM", ErrorKind::OutOfMemory),
    ("ENOTSUP", ErrorKind::Unsupported),
    ("EOPNOTSUPP", ErrorKind::Unsupported),
];

/// The error that a callback reported, with a code such as `ENOENT` or none.
pub(crate) fn io_error(code: Option<&str>, message: String) -> io::Error {
    let row = CODES.iter().find(|(name, _)| Some(*name) == code);
    io::Error::new(row.map_or(ErrorKind::Other, |(_, kind)| *kind), message)
}

fn code_of(error: &io::Error) -> &'static str {
    let row = CODES.iter().find(|(_, kind)| *kind == error.kind());
    row.map_or("EIO", |(name, _)| name)
}

impl Failure {
    pub(crate) fn new(kind: Kind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
            option: None,
            code: None,
        }
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(Kind::Cancelled, "the operation was cancelled")
    }

    /// `option` is spelled already.
    pub(crate) fn bad_option(option: String, message: impl ToString) -> Self {
        Self {
            option: Some(option),
            ..Self::new(Kind::Config, message)
        }
    }

    pub(crate) fn of(error: &Error, language: Language) -> Self {
        let kind = match error {
            Error::InvalidPolicy(_) => Kind::Config,
            Error::NotPermitted { .. } => Kind::NotPermitted,
            Error::Refused { .. } | Error::DependenciesChanged { .. } => Kind::Refused,
            Error::Unenforceable(_) | Error::Unavailable { .. } | Error::Setup(_) => {
                Kind::Unavailable
            }
            Error::Unsupported(_) => Kind::Unsupported,
            Error::InvalidRequest(_) => Kind::InvalidRequest,
            Error::InvalidState(_) => Kind::InvalidState,
            Error::Io { .. } => Kind::Io,
            _ => Kind::Internal,
        };
        let code = match error {
            Error::Io { source, .. } => Some(code_of(source)),
            _ => None,
        };
        let option = match error {
            // One that is about a single setting starts with its key, as in `workspace PATH: ...`.
            Error::InvalidPolicy(message) => {
                let first_word = message.split(' ').next().unwrap_or_default();
                let key = language.key_for(first_word.trim_matches(['`', ':']));
                key.map(|key| language.spell(key))
            }
            _ => language.option_for(error.remedies()),
        };
        Self {
            kind,
            message: language.respell(&error.worded(language.wording())),
            option,
            code,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self {
            code: Some(code_of(&error)),
            ..Self::new(Kind::Io, error)
        }
    }
}
