//! The content of a provided file that is being written.

use std::sync::Arc;

use super::ProvidedName;
use super::ranges::Range;
use crate::{Errno, Lease, Resource, Result, stop};

/// A whole file. A worker shares the bytes while it sends them.
#[derive(Default)]
pub(super) struct Content {
    pub(super) bytes: Arc<Vec<u8>>,
    lease: Lease,
}

impl Content {
    /// Cuts it, or extends it with zeros.
    pub(super) fn resize(&mut self, len: u64) -> Result<&mut [u8]> {
        let len = usize::try_from(len).map_err(|_| Errno::TooLarge)?;
        let bytes = Arc::make_mut(&mut self.bytes);
        if len > bytes.capacity() {
            let capacity = len.max(bytes.capacity() + bytes.capacity() / 4);
            self.lease.resize(capacity)?;
            let reserved = bytes.try_reserve_exact(capacity - bytes.len());
            reserved.map_err(|_| stop(Resource::Memory))?;
        }
        bytes.resize(len, 0);
        Ok(bytes)
    }

    pub(super) fn load(name: &ProvidedName, size: u64) -> Result<Self> {
        // A file that cannot fit is not fetched first.
        drop(Lease::new(size.try_into().unwrap_or(usize::MAX))?);
        let mut content = Self::default();
        let mut range = Range::default();
        loop {
            let start = content.bytes.len();
            range = Range::fetch(name, start as u64, range)?;
            if range.bytes().is_empty() {
                return Ok(content);
            }
            content.resize(range.end())?[start..].copy_from_slice(range.bytes());
        }
    }
}
