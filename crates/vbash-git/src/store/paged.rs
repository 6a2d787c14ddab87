//! Reading parts of large files, through a cache of pages.

use std::cell::{Cell, RefCell};
use std::io::SeekFrom;
use std::ops::Range;

use super::cache::Cache;
use crate::prelude::*;

const CACHE_BYTES: usize = 32 << 20;
/// A file's first pages are small, since a short command needs little of each, and fresh memory costs more than a read.
const SMALL_PAGES: u32 = 96;
/// A repository may have more packs than we have descriptors, and many commands may run at once.
const MAX_KEPT_FILES: usize = 32;

thread_local! {
    /// Each file that stays open holds a clone, so the reference count counts them.
    static KEPT_FILES: Rc<()> = Rc::default();
}

/// The pages of all the files of one store.
pub struct Pages<'a> {
    process: &'a Process,
    /// By file, offset and size.
    cache: Cache<(usize, u64, u64), Rc<Buffer>>,
}

/// A file that never changes.
pub struct PagedFile<'a> {
    pages: Rc<Pages<'a>>,
    number: usize,
    path: Vec<u8>,
    /// The size of the first pages, and that of the others.
    page_sizes: [u64; 2],
    pages_loaded: Cell<u32>,
    /// The page that was last asked for, and its offset.
    latest: RefCell<(u64, Rc<Buffer>)>,
    kept: RefCell<Option<(File, Rc<()>)>>,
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
        let page_sizes = if path.ends_with(b".idx") {
            [512, 4 << 10]
        } else {
            [2 << 10, 16 << 10]
        };
        PagedFile {
            pages: self.clone(),
            number,
            path,
            page_sizes,
            pages_loaded: Cell::default(),
            latest: RefCell::default(),
            kept: RefCell::default(),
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
        let latest = &mut *self.latest.borrow_mut();
        if offset.wrapping_sub(latest.0) >= latest.1.len() as u64 {
            *latest = self.find_page(offset)?;
        }
        Ok((latest.1.clone(), (offset - latest.0) as usize))
    }

    /// The offset and the content of the page that holds `offset`.
    fn find_page(&self, offset: u64) -> Result<(u64, Rc<Buffer>)> {
        let loaded = self.pages_loaded.get();
        let size = self.page_sizes[usize::from(loaded >= SMALL_PAGES)];
        let start = offset & !(size - 1);
        let key = (self.number, start, size);
        let page = match self.pages.cache.get(key)? {
            Some(page) => page,
            None => {
                let page = Rc::new(self.load(start, size).context(|| self.path.as_bstr())?);
                self.pages_loaded.set(loaded.saturating_add(1));
                self.pages.cache.insert(key, page.clone(), size as usize)?;
                page
            }
        };
        if offset - start < page.len() as u64 {
            Ok((start, page))
        } else {
            Err(self.corrupt())
        }
    }

    fn open(&self) -> Result<File> {
        if let Some((file, _)) = &*self.kept.borrow() {
            return Ok(file.clone());
        }
        let file = self.pages.process.open(&self.path, Open::SCAN)?;
        let token = KEPT_FILES.with(Rc::clone);
        // An incoming pack is about to be renamed or removed.
        if Rc::strong_count(&token) <= MAX_KEPT_FILES && !self.is_incoming {
            self.kept.replace(Some((file.clone(), token)));
        }
        Ok(file)
    }

    fn load(&self, offset: u64, size: u64) -> Result<Buffer> {
        let file = self.open()?;
        file.seek(SeekFrom::Start(offset))?;
        let (mut page, mut filled) = (Buffer::new(), 0);
        page.resize(size as usize, 0)?;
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
            if let (0, Some(whole)) = (filled, page[start..].first_chunk()) {
                return Ok(*whole);
            }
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
