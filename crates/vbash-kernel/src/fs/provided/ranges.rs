//! Reading a provider's file in ranges. Each may cost a round trip, so they grow while the reader
//! goes straight on.

use super::ProvidedName;
use crate::{Lease, ReadOptions, Result, memory_left};

const FIRST_RANGE: usize = 64 << 10;
const LARGEST_RANGE: usize = 8 << 20;
const GROWTH: usize = 4;

/// The range that was read last.
#[derive(Default)]
pub(super) struct Range {
    start: u64,
    bytes: Vec<u8>,
    _lease: Lease,
}

impl Range {
    /// Asks for what follows `offset`, to take the place of `previous`.
    pub(super) fn fetch(name: &ProvidedName, offset: u64, previous: Self) -> Result<Self> {
        let wanted = if offset == previous.end() {
            previous.bytes.len() * GROWTH
        } else {
            0
        };
        drop(previous);
        let largest = (memory_left() / 8).min(LARGEST_RANGE);
        let length = wanted.min(largest).max(FIRST_RANGE);
        let mut lease = Lease::new(length)?;
        let bytes = name.read(offset, length)?;
        lease.resize(bytes.len())?;
        Ok(Self {
            start: offset,
            bytes,
            _lease: lease,
        })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Copies what it has from `offset` on.
    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8], options: &ReadOptions) -> usize {
        match offset.checked_sub(self.start) {
            Some(skipped) => copy_from(&self.bytes, skipped, buffer, options),
            None => 0,
        }
    }
}

pub(super) fn copy_from(
    bytes: &[u8],
    offset: u64,
    buffer: &mut [u8],
    options: &ReadOptions,
) -> usize {
    let rest = &bytes[offset.min(bytes.len() as u64) as usize..];
    let count = options.len_to_take(&rest[..rest.len().min(buffer.len())]);
    buffer[..count].copy_from_slice(&rest[..count]);
    count
}
