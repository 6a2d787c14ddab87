//! The call's standard input. Nothing is read until a command asks, and no read can delay a
//! timeout.

use sandbox_core::Stdin;

use super::{File, Pipe};
use crate::Lease;

pub(crate) fn standard_input(stdin: Stdin) -> File {
    match stdin {
        Stdin::Empty => File::null(),
        // The caller allocated these bytes, so they are not charged.
        Stdin::Bytes(bytes) => Pipe::holding(bytes, Lease::default()),
        Stdin::Reader(reader) => File::from_reader(reader),
        #[cfg(unix)]
        Stdin::Inherit => File::new(super::inherited::InheritedInput::default()),
        #[cfg(not(unix))]
        Stdin::Inherit => File::from_reader(Box::new(std::io::stdin())),
    }
}
