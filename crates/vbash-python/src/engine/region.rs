//! An interpreter's linear memory.
//!
//! It is ours rather than wasmtime's, for three reasons. It starts as a copy-on-write view of a
//! saved memory. It reserves address space for the budget only. And the host can reach it while
//! wasmtime's store is lent to a call that waits.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use wasmtime::{LinearMemory, MemoryCreator, MemoryType, bail};

use crate::link::{PAGE, STACK_TOP};

/// What a memory starts with, above its stack. Its length is a number of whole pages.
#[derive(Clone)]
pub(crate) struct Image<'a> {
    pub(crate) bytes: &'a [u8],
    /// Where a file has the same bytes, at an offset that is a number of whole pages.
    #[allow(clippy::disallowed_types, reason = "it is the runtime's own file")]
    #[cfg_attr(not(unix), allow(dead_code))]
    pub(crate) file: Option<(&'a std::fs::File, Range<usize>)>,
}

impl Image<'_> {
    /// The size of the memory that starts with it.
    pub(super) fn memory_size(&self) -> usize {
        STACK_TOP as usize + self.bytes.len()
    }
}

pub(super) struct Region {
    map: MmapRaw,
    /// The memory's size, as the guest has it. It is never above `allowed`.
    len: AtomicUsize,
    /// The size that is charged. It is never above the map's.
    allowed: AtomicUsize,
}

impl Region {
    /// A memory that holds `image`, and can grow to `capacity`.
    pub(super) fn new(image: &Image, capacity: usize) -> io::Result<Arc<Self>> {
        let len = image.memory_size();
        let mut options = MmapOptions::new();
        options.len(capacity.max(len)).no_reserve_swap();
        let mut map = options.map_anon()?;
        let place = &mut map[STACK_TOP as usize..len];
        match &image.file {
            #[cfg(unix)]
            Some((file, range)) => {
                use rustix::mm::{MapFlags, ProtFlags, mmap};

                let (start, len) = (place.as_mut_ptr().cast(), place.len());
                let rights = ProtFlags::READ | ProtFlags::WRITE;
                let flags = MapFlags::PRIVATE | MapFlags::FIXED;
                // SAFETY: the pages that are replaced belong to `map`, which nothing else uses yet,
                // and which unmaps them all in the end. Writes to them never reach the file.
                unsafe { mmap(start, len, rights, flags, file, range.start as u64) }?;
            }
            _ => place.copy_from_slice(image.bytes),
        }
        let region = Self {
            map: map.into(),
            len: AtomicUsize::new(0),
            allowed: AtomicUsize::new(len),
        };
        region.set_usable(len..region.map.len(), false)?;
        Ok(Arc::new(region))
    }

    /// Lets the memory grow to `len`, as far as there is room.
    pub(super) fn allow(&self, len: usize) {
        let len = len.min(self.map.len());
        let len = len - len % PAGE as usize;
        let allowed = self.allowed.load(Ordering::Relaxed);
        if len > allowed && self.set_usable(allowed..len, true).is_ok() {
            self.allowed.store(len, Ordering::Relaxed);
        }
    }

    /// Opens or closes pages above `allowed`. Closed ones do not count against `ulimit -d`, which a
    /// few interpreters' whole budgets would pass.
    #[cfg(unix)]
    fn set_usable(&self, range: Range<usize>, is_usable: bool) -> io::Result<()> {
        use rustix::mm::{MprotectFlags, mprotect};

        let mut rights = MprotectFlags::empty();
        rights.set(MprotectFlags::READ | MprotectFlags::WRITE, is_usable);
        let start = self.map.as_mut_ptr().wrapping_add(range.start);
        // SAFETY: the pages belong to the map, and nothing refers to those above `allowed`.
        Ok(unsafe { mprotect(start.cast(), range.len(), rights) }?)
    }

    #[cfg(not(unix))]
    fn set_usable(&self, _range: Range<usize>, _is_usable: bool) -> io::Result<()> {
        Ok(())
    }

    /// Lends the bytes to `action`.
    ///
    /// # Safety
    ///
    /// The guest must not run meanwhile, and calls of this must not overlap.
    pub(super) unsafe fn with_bytes<T>(&self, action: impl FnOnce(&mut [u8]) -> T) -> T {
        let len = self.len.load(Ordering::Relaxed);
        // SAFETY: that much is mapped for reading and writing, and the caller vouches that nothing
        // else uses it.
        action(unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr(), len) })
    }

    /// Makes it the memory of the next instance that this thread creates.
    pub(super) fn offer(self: &Arc<Self>) {
        OFFERED.set(Some(self.clone()));
    }
}

thread_local! {
    /// wasmtime gives a creator no way to know whose memory it asks for.
    static OFFERED: RefCell<Option<Arc<Region>>> = const { RefCell::new(None) };
}

pub(super) struct Creator;

// SAFETY: a memory is refused if the engine expects a reserve or a guard of it.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _type: MemoryType,
        minimum: usize,
        _maximum: Option<usize>,
        reserve: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let region = OFFERED.take().ok_or("no memory is ready")?;
        if reserve.unwrap_or(0) > 0 || guard > 0 {
            return Err("the engine relies on unmapped pages".into());
        }
        let mut memory = GuestView(region);
        memory.grow_to(minimum).map_err(|error| error.to_string())?;
        Ok(Box::new(memory))
    }
}

struct GuestView(Arc<Region>);

// SAFETY: the map starts at a page, never moves, and lives as long as this does. The size that is
// told is never above the map's.
unsafe impl LinearMemory for GuestView {
    fn byte_size(&self) -> usize {
        self.0.len.load(Ordering::Relaxed)
    }

    fn byte_capacity(&self) -> usize {
        self.0.map.len()
    }

    fn grow_to(&mut self, len: usize) -> wasmtime::Result<()> {
        if len > self.0.allowed.load(Ordering::Relaxed) {
            bail!("the memory is not charged");
        }
        self.0.len.store(len, Ordering::Relaxed);
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.map.as_mut_ptr()
    }
}
