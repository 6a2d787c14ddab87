//! A regular file that is on no filesystem, and never changes.

use std::cell::RefCell;
use std::io::{BufRead, Cursor, Seek, SeekFrom};

use super::{File, ReadOptions, Stream};
use crate::{Errno, Metadata, Result};

impl File {
    /// A file that is open for reading `content`. Nothing is charged, so the content must be there
    /// anyway.
    pub fn constant(content: impl AsRef<[u8]> + 'static, metadata: Metadata) -> File {
        File::new(Constant {
            content: RefCell::new(Cursor::new(content)),
            metadata,
        })
    }
}

struct Constant<T> {
    content: RefCell<Cursor<T>>,
    metadata: Metadata,
}

impl<T: AsRef<[u8]>> Stream for Constant<T> {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.metadata.clone())
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if self.metadata.is_dir() {
            return Err(Errno::IsDirectory.into());
        }
        let mut content = self.content.borrow_mut();
        let rest = content.fill_buf()?;
        let count = options.len_to_take(&rest[..rest.len().min(buffer.len())]);
        buffer[..count].copy_from_slice(&rest[..count]);
        content.consume(count);
        Ok(count)
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        let sought = self.content.borrow_mut().seek(position);
        sought.map_err(|_| Errno::Invalid.into())
    }
}
