//! A file of pages: [`MAGIC`], the head, and the pages, each after those that it refers to.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Unreadable;
use super::page::Decoder;

pub(super) const MAGIC: &[u8] = b"sandbox pages 1\n";
/// The root's offset, length and checksum, and the checksum of those, all little-endian.
pub(super) const HEAD_BYTES: usize = 20;
pub(super) const FIRST_PAGE: u64 = (MAGIC.len() + HEAD_BYTES) as u64;
/// How many times its size a file's pages may take in memory.
const LARGEST_EXPANSION: u64 = 64;

/// Where a page is. The order of its fields is part of the stored format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Address {
    pub offset: u64,
    pub len: u32,
    pub checksum: u32,
}

impl Address {
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.len.into())
    }

    pub fn to_head(self) -> Vec<u8> {
        let mut head = self.offset.to_le_bytes().to_vec();
        head.extend(self.len.to_le_bytes());
        head.extend(self.checksum.to_le_bytes());
        head.extend(checksum(&head).to_le_bytes());
        head
    }

    fn from_head(head: &[u8; HEAD_BYTES]) -> Option<Self> {
        let address = Self {
            offset: u64::from_le_bytes(*head.first_chunk()?),
            len: u32::from_le_bytes(*head[8..].first_chunk()?),
            checksum: u32::from_le_bytes(*head[12..].first_chunk()?),
        };
        (address.to_head() == head).then_some(address)
    }
}

pub(crate) fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

pub(super) struct PageFile {
    pub file: File,
    /// How much more may be loaded. A forged file could name one page without end.
    pub allowance: AtomicU64,
    fault: Mutex<Option<String>>,
}

impl PageFile {
    pub fn new(file: File, allowance: u64) -> Arc<Self> {
        Arc::new(Self {
            file,
            allowance: allowance.into(),
            fault: Mutex::default(),
        })
    }

    pub fn read(&self, address: Address) -> Result<Vec<u8>, Unreadable> {
        let mut bytes = vec![0; address.len as usize];
        read_at(&self.file, &mut bytes, address.offset).map_err(|error| self.fail(error))?;
        if checksum(&bytes) != address.checksum {
            return Err(self.fail("a checksum does not match"));
        }
        Ok(bytes)
    }

    /// The same for a page that stays in memory. To try a damaged one again and again costs nothing.
    pub fn load(&self, address: Address) -> Result<Vec<u8>, Unreadable> {
        let len = address.len.into();
        self.spend(len)?;
        self.read(address).inspect_err(|_| {
            self.allowance.fetch_add(len, Ordering::Relaxed);
        })
    }

    pub fn spend(&self, bytes: u64) -> Result<(), Unreadable> {
        let order = Ordering::Relaxed;
        let mut left = self.allowance.load(order);
        loop {
            let Some(rest) = left.checked_sub(bytes) else {
                return Err(self.fail("it holds more than it says"));
            };
            match self.allowance.compare_exchange(left, rest, order, order) {
                Ok(_) => return Ok(()),
                Err(now) => left = now,
            }
        }
    }

    pub fn fail(&self, cause: impl Display) -> Unreadable {
        let mut fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        fault.get_or_insert_with(|| cause.to_string());
        Unreadable
    }
}

/// One saved state. It can be read for as long as it or a page of it lives, whatever is saved later.
pub struct Checkpoint {
    pub(super) pages: Arc<PageFile>,
    /// It is the last page of its state.
    pub(super) root: Address,
}

impl Checkpoint {
    /// The latest one in `file`, or `None` if that is not a file of pages.
    pub fn open(file: &File) -> io::Result<Option<Self>> {
        let size = file.metadata()?.len();
        if size < MAGIC.len() as u64 {
            return Ok(None);
        }
        let mut magic = [0; MAGIC.len()];
        read_at(file, &mut magic, 0)?;
        if magic != MAGIC {
            return Ok(None);
        }
        let root = read_head(file)?;
        // Another process may have saved since the size was read.
        if root.end() > size && root.end() > file.metadata()?.len() {
            return Err(cut_short());
        }
        Self::at(file, root).map(Some)
    }

    fn at(file: &File, root: Address) -> io::Result<Self> {
        let allowance = root.end().saturating_mul(LARGEST_EXPANSION);
        let pages = PageFile::new(file.try_clone()?, allowance);
        Ok(Self { pages, root })
    }

    /// The same state, to be [read](Self::read) once more.
    pub fn reopen(&self) -> io::Result<Self> {
        Self::at(&self.pages.file, self.root)
    }

    /// Reads the root page. The pages that it refers to are read when they are used.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, Unreadable>,
    ) -> io::Result<T> {
        let value = Decoder::read_page(&self.pages, self.root, read);
        value.map_err(|unreadable| self.take_fault().unwrap_or(unreadable.into()))
    }

    /// Whether nothing has been appended to its file since.
    pub fn is_latest(&self) -> bool {
        read_head(&self.pages.file).is_ok_and(|root| root == self.root)
    }

    /// Why a page could not be read, if that has happened since this was last asked.
    pub fn take_fault(&self) -> Option<io::Error> {
        let fault = self.pages.fault.lock();
        let cause = fault.unwrap_or_else(PoisonError::into_inner).take()?;
        Some(io::Error::new(ErrorKind::InvalidData, cause))
    }
}

/// Readers take no lock, so the head may be half written for a moment.
fn read_head(file: &File) -> io::Result<Address> {
    let mut head = [0; HEAD_BYTES];
    for _ in 0..10 {
        read_at(file, &mut head, MAGIC.len() as u64)?;
        if let Some(root) = Address::from_head(&head) {
            return Ok(root);
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let cause = "a checksum does not match";
    Err(io::Error::new(ErrorKind::InvalidData, cause))
}

fn cut_short() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is cut short")
}

fn read_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(file, buffer, offset);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(file, buffer, offset);
        let count = match read {
            Ok(0) => return Err(cut_short()),
            Err(error) if error.kind() == ErrorKind::Interrupted => 0,
            read => read?,
        };
        buffer = &mut buffer[count..];
        offset += count as u64;
    }
    Ok(())
}
