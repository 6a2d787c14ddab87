//! Reading parts of large files, through a cache of pages.

use std::io::SeekFrom;
use std::ops::Range;

use super::cache::Cache;
use crate::prelude::*;

const CACHE_BYTES: usize = 32 << 20;

/// The pages of all the files of one store.
pub struct Pages<'a> {
    process: &'a Process,
    cache: Cache<(usize, u64), Rc<Buffer>>,
}

/// A file that never changes. It is opened for each page, as a repository may have more packs than we have descriptors.
pub struct PagedFile<'a> {
    pages: Rc<Pages<'a>>,
    number: usize,
    path: Vec<u8>,
    page_size: u64,
    /// Whether its path is a temporary one, which would tell the user nothing.
    is_incoming: bool,
}

impl<'a> Pages<'a> {
    pub fn new(process: &'a Process) -> Rc<Self> {
        Rc::new(Self {
            process,
            cache: Cache::new(CACHE_BYTES),
        })
    }

    /// Each file needs a `number` of its own.
    pub fn file(self: &Rc<Self>, number: usize, path: Vec<u8>) -> PagedFile<'a> {
        // An index is read at random, and a pack mostly in runs.
        let page_size = if path.ends_with(b".idx") {
            4 << 10
        } else {
            16 << 10
        };
        PagedFile {
            pages: self.clone(),
            number,
            path,
            page_size,
            is_incoming: false,
        }
    }

    /// A pack that has just been received.
    pub fn incoming(process: &'a Process, path: &[u8]) -> PagedFile<'a> {
        PagedFile {
            is_incoming: true,
            ..Self::new(process).file(0, path.to_vec())
        }
    }
}

impl PagedFile<'_> {
    pub fn corrupt(&self) -> Error {
        if self.is_incoming {
            return fatal!("the received pack is corrupt or cut short");
        }
        fatal!("packfile {} is corrupt", self.path.as_bstr())
    }

    /// The page that holds `offset`, and where in it that byte is.
    pub fn page_at(&self, offset: u64) -> Result<(Rc<Buffer>, usize)> {
        tick()?;
        let (key, start) = (
            (self.number, offset / self.page_size),
            (offset % self.page_size) as usize,
        );
        let page = match self.pages.cache.get(key)? {
            Some(page) => page,
            None => {
                let page = Rc::new(
                    self.load(offset - start as u64)
                        .context(|| self.path.as_bstr())?,
                );
                self.pages
                    .cache
                    .insert(key, page.clone(), self.page_size as usize)?;
                page
            }
        };
        if start < page.len() {
            Ok((page, start))
        } else {
            Err(self.corrupt())
        }
    }

    fn load(&self, offset: u64) -> Result<Buffer> {
        let file = self.pages.process.open(&self.path, Open::READ)?;
        file.seek(SeekFrom::Start(offset))?;
        let (mut page, mut filled) = (Buffer::new(), 0);
        page.resize(self.page_size as usize, 0)?;
        while filled < page.len() {
            match file.read(&mut page[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        page.truncate(filled);
        Ok(page)
    }

    pub fn array<const N: usize>(&self, offset: u64) -> Result<[u8; N]> {
        let (mut bytes, mut filled) = ([0; N], 0);
        while filled < N {
            let (page, start) = self.page_at(offset.saturating_add(filled as u64))?;
            let count = (N - filled).min(page.len() - start);
            bytes[filled..filled + count].copy_from_slice(&page[start..start + count]);
            filled += count;
        }
        Ok(bytes)
    }

    /// Hands over the bytes in `range`, a piece at a time.
    pub fn each_piece(&self, range: Range<u64>, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut offset = range.start;
        while offset < range.end {
            let (page, start) = self.page_at(offset)?;
            let count = (range.end - offset).min((page.len() - start) as u64);
            tick_bytes(4 * count as usize)?;
            take(&page[start..start + count as usize]);
            offset += count;
        }
        Ok(())
    }

    pub fn u32(&self, offset: u64) -> Result<u32> {
        self.array(offset).map(u32::from_be_bytes)
    }
}
