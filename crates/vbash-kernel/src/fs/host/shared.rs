//! Host files that any thread may read.

use std::io;

use cap_std::fs::FileExt;

use super::{HostName, SmallFile, metadata};
use crate::{File, Metadata, Open};

/// A regular host file that is open for reading, and that the guards have let pass.
pub struct SharedFile {
    file: cap_std::fs::File,
    metadata: Metadata,
}

/// All that a host file held.
pub struct LoadedFile {
    content: Vec<u8>,
    metadata: Metadata,
}

impl HostName {
    /// Opens a file that was just seen to be regular. After `None`, the usual way finds the reason.
    pub(in crate::fs) fn open_shared(&self) -> Option<SharedFile> {
        let (file, found) = self.open_regular(Open::READ, true).ok()?;
        let metadata = metadata::describe(&found);
        // The guards must first look at a file's other names.
        (metadata.links == 1).then_some(SharedFile { file, metadata })
    }
}

impl File {
    /// The host file behind it, for workers to read. That does not move its position.
    pub fn share(&self) -> Option<SharedFile> {
        self.0.share()
    }
}

impl SharedFile {
    #[cfg(unix)]
    pub(super) fn copy_of(file: &cap_std::fs::File) -> Option<Self> {
        Some(Self {
            metadata: metadata::describe(&file.metadata().ok()?),
            file: file.try_clone().ok()?,
        })
    }

    /// Its attributes when it was opened.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Reads once, from `offset` on.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return self.file.read_at(buffer, offset);
        #[cfg(windows)]
        return self.file.seek_read(buffer, offset);
    }

    /// Reads all of it into `room`, which must be larger than the file.
    pub fn read_whole<'a>(&self, room: &'a mut [u8]) -> Option<&'a [u8]> {
        let count = self.read_at(room, 0).ok()?;
        // With room to spare, a single read shows that the file has neither grown nor shrunk.
        let is_whole = count < room.len() && count as u64 == self.metadata.size;
        is_whole.then_some(&room[..count])
    }

    /// Closes it. What was read from it takes its place.
    pub fn into_loaded(self, content: Vec<u8>) -> LoadedFile {
        let metadata = self.metadata;
        LoadedFile { content, metadata }
    }
}

impl LoadedFile {
    /// A file from which the content can be read.
    pub fn into_file(self) -> File {
        File::new(SmallFile::new(self.content, self.metadata))
    }
}
