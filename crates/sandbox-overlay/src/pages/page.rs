//! A value that is in memory, in a file, or both.

use std::io;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::Unreadable;
use super::file::{Address, PageFile};
use super::save::Writer;

/// What can be a part of a page.
pub trait Stored: Clone + Send + Sync + 'static {
    /// Adds it to the page that is being written.
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()>;

    /// Takes it from the page that is being read. The file may be forged.
    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable>;
}

impl Stored for u64 {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put(self)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        input.take()
    }
}

impl Stored for () {
    fn write(&self, _: &mut Encoder<'_, '_>) -> io::Result<()> {
        Ok(())
    }

    fn read(_: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        Ok(())
    }
}

impl Stored for Box<[u8]> {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put_bytes(self)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        input.take::<&[u8]>().map(Box::from)
    }
}

/// A page that is being written, in postcard's encoding.
pub struct Encoder<'a, 'file> {
    bytes: Vec<u8>,
    writer: &'a mut Writer<'file>,
}

impl<'file> Encoder<'_, 'file> {
    pub(super) fn write_page(
        writer: &mut Writer<'file>,
        write: impl FnOnce(&mut Encoder<'_, 'file>) -> io::Result<()>,
    ) -> io::Result<Address> {
        let bytes = Vec::new();
        let mut encoder = Encoder { bytes, writer };
        write(&mut encoder)?;
        encoder.writer.add(&encoder.bytes)
    }

    /// Adds a plain value.
    pub fn put(&mut self, value: &impl Serialize) -> io::Result<()> {
        let bytes = std::mem::take(&mut self.bytes);
        self.bytes = postcard::to_extend(value, bytes).map_err(io::Error::other)?;
        Ok(())
    }

    /// Adds what is read back as a `&[u8]`.
    pub fn put_bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.put(&bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }
}

/// A page that is being read.
pub struct Decoder<'a> {
    rest: &'a [u8],
    file: &'a Arc<PageFile>,
    offset: u64,
}

impl<'a> Decoder<'a> {
    pub(super) fn read_page<T>(
        file: &Arc<PageFile>,
        address: Address,
        read: impl FnOnce(&mut Decoder<'_>) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        read(&mut Decoder {
            rest: &file.load(address)?,
            file,
            offset: address.offset,
        })
    }

    /// Takes a plain value.
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Unreadable> {
        let taken = postcard::take_from_bytes(self.rest);
        let (value, rest) = taken.map_err(|error| self.file.fail(error))?;
        self.rest = rest;
        Ok(value)
    }

    /// Refuses the page.
    pub fn fail(&self, cause: impl std::fmt::Display) -> Unreadable {
        self.file.fail(cause)
    }

    /// Lets no more than `bytes` be loaded from the file from now on.
    pub fn limit_loading(&self, bytes: u64) {
        self.file.allowance.fetch_min(bytes, Ordering::Relaxed);
    }

    /// Counts the memory of a value against that limit, beside its bytes in the page.
    pub fn count(&self, bytes: usize) -> Result<(), Unreadable> {
        self.file.spend(bytes as u64)
    }
}

#[derive(Clone)]
pub(super) struct Place {
    pub file: Arc<PageFile>,
    pub address: Address,
}

pub(super) trait Placed {
    fn set_place(&self, place: Place);
}

/// It always has a value or a place.
struct Slot<T> {
    value: OnceLock<T>,
    place: Mutex<Option<Place>>,
}

impl<T> Placed for Slot<T> {
    fn set_place(&self, place: Place) {
        *self.place.lock().unwrap_or_else(PoisonError::into_inner) = Some(place);
    }
}

/// What fills a whole page.
pub(super) trait Body: Clone + Send + Sync + 'static {
    fn load(place: &Place) -> Result<Self, Unreadable>;

    fn store(page: &Page<Self>, writer: &mut Writer<'_>) -> io::Result<Address>;
}

#[derive(Clone)]
pub(super) struct Page<T>(Arc<Slot<T>>);

impl<T: Body> Page<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Slot {
            value: value.into(),
            place: Mutex::new(None),
        }))
    }

    fn place(&self) -> Option<Place> {
        let place = self.0.place.lock();
        place.unwrap_or_else(PoisonError::into_inner).clone()
    }

    #[inline]
    pub fn get(&self) -> Result<&T, Unreadable> {
        match self.0.value.get() {
            Some(value) => Ok(value),
            None => self.load(),
        }
    }

    #[cold]
    fn load(&self) -> Result<&T, Unreadable> {
        // Under the lock, so that it counts once however many threads want it.
        let place = self.0.place.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = self.0.value.get() {
            return Ok(value);
        }
        let value = T::load(place.as_ref().ok_or(Unreadable)?)?;
        Ok(self.0.value.get_or_init(|| value))
    }

    /// Copies it if a clone shares it. The next save writes it anew.
    #[inline]
    pub fn get_mut(&mut self) -> Result<&mut T, Unreadable> {
        let value = self.get()?;
        if Arc::strong_count(&self.0) > 1 {
            *self = Self::new(value.clone());
        }
        let slot = Arc::get_mut(&mut self.0).expect("no clone shares it");
        *slot.place.get_mut().unwrap_or_else(PoisonError::into_inner) = None;
        Ok(slot.value.get_mut().expect("it has been loaded"))
    }

    /// Where it is, if the file that is being written has it already.
    pub fn address_in(&self, out: &Encoder<'_, '_>) -> Option<Address> {
        let place = self.place()?;
        Arc::ptr_eq(&place.file, &out.writer.pages).then_some(place.address)
    }

    pub fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        let address = match self.address_in(out) {
            Some(address) => address,
            None => {
                let address = T::store(self, out.writer)?;
                out.writer.written.push((self.0.clone(), address));
                address
            }
        };
        out.put(&address)
    }

    /// Also gives the page's length.
    pub fn read(input: &mut Decoder<'_>) -> Result<(Self, u32), Unreadable> {
        let address: Address = input.take()?;
        if address.end() > input.offset {
            return Err(input.fail("its pages do not form a tree"));
        }
        let file = input.file.clone();
        let slot = Slot {
            value: OnceLock::new(),
            place: Mutex::new(Some(Place { file, address })),
        };
        Ok((Self(Arc::new(slot)), address.len))
    }
}

impl Body for Vec<u8> {
    fn load(place: &Place) -> Result<Self, Unreadable> {
        place.file.load(place.address)
    }

    fn store(page: &Page<Self>, writer: &mut Writer<'_>) -> io::Result<Address> {
        if let Some(bytes) = page.0.value.get() {
            return writer.add(bytes);
        }
        // To move it to another file need not keep it in memory.
        let place = page.place().ok_or(Unreadable)?;
        writer.unloaded_bytes += u64::from(place.address.len);
        writer.add(&place.file.read(place.address)?)
    }
}

/// Bytes with a page of their own. Their number is known without reading them.
#[derive(Clone)]
pub struct Blob {
    page: Page<Vec<u8>>,
    len: usize,
}

impl Blob {
    /// One that is only in memory so far.
    pub fn new(bytes: Vec<u8>) -> Self {
        let len = bytes.len();
        let page = Page::new(bytes);
        Self { page, len }
    }

    /// The number of its bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Its bytes, which stay in memory once they are read.
    #[inline]
    pub fn bytes(&self) -> Result<&[u8], Unreadable> {
        self.page.get().map(Vec::as_slice)
    }

    /// Changes its bytes, and not those of its clones.
    #[inline]
    pub fn edit(&mut self, edit: impl FnOnce(&mut Vec<u8>)) -> Result<(), Unreadable> {
        let bytes = self.page.get_mut()?;
        edit(bytes);
        self.len = bytes.len();
        Ok(())
    }
}

impl Stored for Blob {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        self.page.write(out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let (page, len) = Page::read(input)?;
        let len = len as usize;
        Ok(Self { page, len })
    }
}
