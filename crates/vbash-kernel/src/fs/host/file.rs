//! An open host file.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, Cursor, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};

use sandbox_guard::LARGEST_INSPECTED;

use super::usage::Usage;
use super::{Handles, HostName, host, metadata};
use crate::io::Stream;
use crate::{Errno, File, Metadata, Open, ReadOptions, Result, Worker};

/// How far a read that stops at a delimiter looks ahead, before it seeks back.
const LOOKAHEAD: usize = 512;

/// How far one write can go past the limit on disk.
const WRITE_STEP: usize = 1 << 20;

/// A file up to this size reaches the disk too soon to be worth a thread.
const LARGEST_QUICK_SYNC: u64 = 16 << 20;

/// An open host file. It is always a regular one, so no call on it can block for long.
struct HostFile {
    file: cap_std::fs::File,
    mode: Open,
    /// Present if it was opened with [`Open::SCAN`].
    scan: Option<Scan>,
    /// Absent for a scan, which is soon closed.
    usage: Option<Rc<Usage>>,
    _token: Rc<()>,
}

/// What saves calls to the host for [`Open::SCAN`].
struct Scan {
    metadata: Metadata,
    /// Whether one short read gave all that the file held, so that asking again would only find its
    /// end.
    is_finished: Cell<bool>,
}

impl HostName {
    /// Opens a name that was seen to exist.
    pub(in crate::fs) fn open_existing(&self, mode: Open, handles: &Handles) -> Result<File> {
        self.open(mode, true, handles)
    }

    /// Creates and opens a name that was seen to be free.
    pub(in crate::fs) fn open_new(&self, mode: Open, handles: &Handles) -> Result<File> {
        self.open(mode, false, handles)
    }

    fn open(&self, mode: Open, exists: bool, handles: &Handles) -> Result<File> {
        let token = handles.file_token()?;
        let (file, found) = self.open_regular(mode, exists)?;
        let found = metadata::describe(&found);
        let has_content = found.size > 0;
        let usage = (!mode.scans).then(|| handles.usage(&found));
        let scan = mode.scans.then(|| Scan {
            metadata: found,
            is_finished: Cell::new(false),
        });
        let file = HostFile {
            file,
            mode,
            scan,
            usage,
            _token: token,
        };
        // Not in the opening itself, so that the room that it frees is known.
        if mode.truncates && (exists || has_content) {
            file.set_len(0)?;
        }
        Ok(File::new(file))
    }

    /// As much of a file as the guards look at.
    pub(in crate::fs) fn read_start(&self) -> Option<Vec<u8>> {
        let (file, _) = self.open_regular(Open::READ, true).ok()?;
        let mut content = Vec::new();
        file.take(LARGEST_INSPECTED + 1)
            .read_to_end(&mut content)
            .ok()?;
        Some(content)
    }

    /// Pipes and devices are refused, since they can block beyond a cancellation.
    pub(super) fn open_regular(
        &self,
        mode: Open,
        exists: bool,
    ) -> Result<(cap_std::fs::File, cap_std::fs::Metadata)> {
        let mut options = metadata::open_options(mode.permissions);
        // The standard library creates only what it may write.
        let writes = mode.writes || !exists;
        options.read(mode.reads).write(writes).append(mode.appends);
        options.create(mode.creates && writes);
        options.create_new(mode.is_exclusive);
        // The name may have become a link or a pipe since the resolver looked.
        options.follow(FollowSymlinks::No).nonblock(true);
        let open = |dir: &cap_std::fs::Dir| dir.open_with(&self.name, &options);
        let file = if !exists {
            self.create(open)?
        } else if mode.writes {
            let keeps_content = !mode.truncates;
            let dir = self.dir_for_writing(keeps_content)?;
            host(open(&dir))?
        } else {
            let dir = self.dir_for_reading()?;
            host(open(&dir))?
        };
        let found = host(file.metadata())?;
        if found.is_file() {
            Ok((file, found))
        } else {
            Err(Errno::PermissionDenied.into())
        }
    }
}

/// A host file that has been read whole, or what a mask shows in its place.
pub(in crate::fs) struct SmallFile {
    content: RefCell<Cursor<Vec<u8>>>,
    metadata: Metadata,
}

impl SmallFile {
    pub(in crate::fs) fn new(content: Vec<u8>, metadata: Metadata) -> Self {
        let content = RefCell::new(Cursor::new(content));
        Self { content, metadata }
    }
}

impl HostFile {
    fn count_usage(&self) -> Result<()> {
        match &self.usage {
            Some(usage) => usage.update(&self.metadata()?),
            None => Ok(()),
        }
    }
}

impl Stream for SmallFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        let mut content = self.content.borrow_mut();
        let unread = host(content.fill_buf())?;
        let len = options.len_to_take(unread).min(buffer.len());
        host(content.read(&mut buffer[..len]))
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        host(self.content.borrow_mut().seek(position))
    }
}

impl Stream for HostFile {
    fn metadata(&self) -> Result<Metadata> {
        match &self.scan {
            Some(scan) => Ok(scan.metadata.clone()),
            None => Ok(metadata::describe(&host(self.file.metadata())?)),
        }
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if !self.mode.reads {
            return Err(Errno::BadDescriptor.into());
        }
        if let Some(scan) = &self.scan
            && scan.is_finished.get()
        {
            return Ok(0);
        }
        let len = if options.until.is_some() {
            buffer.len().min(LOOKAHEAD)
        } else {
            buffer.len()
        };
        let count = host((&self.file).read(&mut buffer[..len]))?;
        if let Some(scan) = &self.scan {
            let is_whole_file = count < len && count as u64 == scan.metadata.size;
            scan.is_finished.set(is_whole_file);
        }
        let taken = options.len_to_take(&buffer[..count]);
        // What follows the delimiter is left for the next reader.
        if taken < count {
            self.seek(SeekFrom::Current(taken as i64 - count as i64))?;
        }
        Ok(taken)
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        if !self.mode.writes {
            return Err(Errno::BadDescriptor.into());
        }
        for step in data.chunks(WRITE_STEP) {
            host((&self.file).write_all(step))?;
            self.count_usage()?;
        }
        Ok(data.len())
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        if let Some(scan) = &self.scan {
            scan.is_finished.set(false);
        }
        host((&self.file).seek(position))
    }

    fn set_len(&self, len: u64) -> Result<()> {
        if !self.mode.writes {
            return Err(Errno::Invalid.into());
        }
        host(self.file.set_len(len))?;
        self.count_usage()
    }

    // On Windows, reading at an offset moves the position.
    #[cfg(unix)]
    fn share(&self) -> Option<super::SharedFile> {
        if !self.mode.reads {
            return None;
        }
        super::SharedFile::copy_of(&self.file)
    }

    fn synchronize(&self) -> Result<()> {
        // Windows refuses to flush a file that was opened for reading.
        if !self.mode.writes {
            return Ok(());
        }
        if self.metadata()?.size <= LARGEST_QUICK_SYNC {
            return host(self.file.sync_data());
        }
        // It can take longer than the call may.
        let file = host(self.file.try_clone())?;
        host(Worker::start(move || file.sync_data())?.join()?)
    }

    #[cfg(target_os = "linux")]
    fn lock_on_host(&self, bytes: std::ops::Range<u32>, lock: crate::RangeLock) -> Result<bool> {
        super::ranges::set(&self.file, bytes, lock)
    }

    #[cfg(target_os = "linux")]
    fn is_free_on_host(&self, bytes: std::ops::Range<u32>) -> Result<bool> {
        super::ranges::is_free(&self.file, bytes)
    }
}
