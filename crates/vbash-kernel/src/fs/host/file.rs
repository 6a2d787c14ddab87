//! An open host file.

use std::cell::{Cell, RefCell};
use std::io::{BufRead, Cursor, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};

use super::{Handles, HostName, host, metadata};
use crate::io::Stream;
use crate::{Errno, File, Metadata, Open, ReadOptions, Result};

/// How far a read that stops at a delimiter looks ahead, before it seeks back.
const LOOKAHEAD: usize = 512;

struct HostFile {
    file: cap_std::fs::File,
    mode: Open,
    scan: Option<Scan>,
    _token: Rc<()>,
}

/// What saves calls to the host for [`Open::SCAN`].
struct Scan {
    metadata: Metadata,
    /// Whether one short read gave all that the file held, so that asking again would only find its end.
    is_finished: Cell<bool>,
}

impl HostName {
    /// Opens a regular file. Pipes and devices are refused, since they can block beyond a cancellation.
    pub(in crate::fs) fn open(&self, mode: Open, exists: bool, handles: &Handles) -> Result<File> {
        let token = handles.file_token()?;
        let (file, found) = self.open_regular(mode, exists)?;
        let scan = mode.scans.then(|| Scan {
            metadata: metadata::describe(&found),
            is_finished: Cell::new(false),
        });
        Ok(File::new(HostFile {
            file,
            mode,
            scan,
            _token: token,
        }))
    }

    /// All of a file that was just seen to be regular, unless it is large or anything fails.
    pub(in crate::fs) fn read_small(&self) -> Option<SmallFile> {
        let (mut file, found) = self.open_regular(Open::READ, true).ok()?;
        let size = usize::try_from(found.len())
            .ok()
            .filter(|&size| size < SmallFile::MAX_SIZE)?;
        let mut content = vec![0; size + 1];
        file.read(&mut content)
            .ok()
            .filter(|&count| count == size)?;
        content.truncate(size);
        Some(SmallFile {
            content: RefCell::new(Cursor::new(content)),
            metadata: metadata::describe(&found),
        })
    }

    fn open_regular(
        &self,
        mode: Open,
        exists: bool,
    ) -> Result<(cap_std::fs::File, cap_std::fs::Metadata)> {
        let mut options = metadata::open_options(mode.permissions);
        options
            .read(mode.reads)
            .write(mode.writes)
            .append(mode.appends)
            .truncate(mode.truncates);
        options.create(mode.creates).create_new(mode.is_exclusive);
        // The name may have become a link or a pipe since the resolver looked.
        options.follow(FollowSymlinks::No).nonblock(true);
        let open = |dir: &cap_std::fs::Dir| dir.open_with(&self.name, &options);
        let file = match (exists, mode.writes) {
            (false, _) => self.create(open)?,
            (true, true) => host(open(&*self.to_change(!mode.truncates)?))?,
            (true, false) => host(open(&*self.to_read()?))?,
        };
        let found = host(file.metadata())?;
        if found.is_file() {
            Ok((file, found))
        } else {
            Err(Errno::PermissionDenied.into())
        }
    }
}

/// A host file that has been read whole.
pub(in crate::fs) struct SmallFile {
    content: RefCell<Cursor<Vec<u8>>>,
    metadata: Metadata,
}

impl SmallFile {
    pub(in crate::fs) const MAX_SIZE: usize = 32 << 10;
}

impl Stream for SmallFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        let mut content = self.content.borrow_mut();
        let len = options
            .len_to_take(host(content.fill_buf())?)
            .min(buffer.len());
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
        if self
            .scan
            .as_ref()
            .is_some_and(|scan| scan.is_finished.get())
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
            scan.is_finished
                .set(count < len && count as u64 == scan.metadata.size);
        }
        let taken = options.len_to_take(&buffer[..count]);
        if taken < count {
            self.seek(SeekFrom::Current(taken as i64 - count as i64))?;
        }
        Ok(taken)
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        if !self.mode.writes {
            return Err(Errno::BadDescriptor.into());
        }
        host((&self.file).write_all(data)).map(|()| data.len())
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        self.scan
            .iter()
            .for_each(|scan| scan.is_finished.set(false));
        host((&self.file).seek(position))
    }

    fn set_len(&self, len: u64) -> Result<()> {
        host(self.file.set_len(len))
    }
}
