//! A copy of the caller's standard input, where that is a file.
//!
//! Without Landlock, a command could open the file itself for writing, as `/dev/stdin`.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use crate::process::memory_file;

/// The copy is in memory. A larger file goes through a pipe, in which a command cannot seek.
pub(super) const LARGEST_COPY: u64 = 64 << 20;

/// Dropping it leaves the caller's file where the command stopped reading.
pub(super) struct InputCopy {
    original: File,
    copy: File,
}

impl InputCopy {
    /// Also gives the descriptor for the command.
    pub(super) fn new(mut original: File, length: usize) -> io::Result<(Self, OwnedFd)> {
        let mut content = vec![0; length];
        original.read_exact_at(&mut content, 0)?;
        let mut copy = File::from(memory_file(&content)?);
        copy.seek(SeekFrom::Start(original.stream_position()?))?;
        let commands = copy.try_clone()?.into();
        Ok((Self { original, copy }, commands))
    }
}

impl Drop for InputCopy {
    fn drop(&mut self) {
        if let Ok(position) = self.copy.stream_position() {
            // A regular file can always seek.
            let _ = self.original.seek(SeekFrom::Start(position));
        }
    }
}
