//! Adding a notice to a call's standard error, once the backend is done with it.

use std::io::{self, Write};

use sandbox_core::Sink;

/// The same stream, for a shorter time.
pub(crate) fn lend<'a>(sink: &'a mut Sink<'_>) -> Sink<'a> {
    match sink {
        Sink::Discard => Sink::Discard,
        Sink::Writer(writer) => Sink::Writer(&mut **writer),
        Sink::Inherit => Sink::Inherit,
    }
}

/// `false` if the stream is discarded, so that an error is the only way left to tell.
pub(crate) fn tell(stderr: Sink<'_>, notice: &str) -> bool {
    // A stream that fails has lost the call's own messages as well.
    let _ = match stderr {
        Sink::Writer(writer) => writer.write_all(notice.as_bytes()),
        Sink::Inherit => io::stderr().write_all(notice.as_bytes()),
        Sink::Discard => return false,
    };
    true
}
