//! Why a transfer failed. curl and wget each have their own words and statuses for these.

use vbash_kernel::Error;

pub(crate) enum Failure {
    /// The policy forbids it.
    Refused(String),
    BadUrl(String),
    UnsupportedScheme(String),
    UnknownHost(String),
    CannotConnect(String, u16),
    TimedOut,
    Tls(String),
    TooManyRedirects(u32),
    /// The connection broke, or the server does not speak HTTP.
    Broken(String),
    /// The server closed the connection before its headers were complete.
    NoReply,
    /// The body ended early, by this many bytes if its length was announced.
    Cut(Option<u64>),
    /// The body cannot be decompressed.
    BadEncoding(String),
    /// A file could not be written, or the process was stopped.
    Local(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}
