//! Host directories and files.
//!
//! Every operation is one name in one open directory, through cap-std, and never follows a symbolic
//! link. The resolver reads links itself and follows them in the guest's namespace. So no path can
//! leave a mount, whatever is swapped meanwhile.
//!
//! `name` has those operations, for each kind of mount, and passes an overlay's on to `overlay`,
//! or to `mounted` while Linux has that overlay mounted.
//! `file` opens a file, `shared` opens one for workers,
//! `listing` reads a directory, `metadata` translates attributes, `likeness`
//! compares them, `handles` bounds the descriptors that a call holds, and `usage` counts the disk.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "this module is the way to the host's files"
)]

mod file;
mod handles;
mod likeness;
mod listing;
mod metadata;
mod mounted;
mod name;
mod overlay;
#[cfg(target_os = "linux")]
mod pipe;
#[cfg(target_os = "linux")]
mod ranges;
mod shared;
mod survey;
mod usage;

use std::io;

pub(super) use self::file::SmallFile;
pub(super) use self::handles::Handles;
pub use self::mounted::MountedRoot;
pub use self::name::Source;
pub(super) use self::name::{HostDir, HostName};
pub use self::shared::{LoadedFile, SharedFile};
pub(super) use self::usage::ENTRY_BYTES;
use crate::{Errno, Result};

/// Turns the result of a call to the host into the guest's.
fn host<T>(result: io::Result<T>) -> Result<T> {
    Ok(result.map_err(Errno::from_host)?)
}
