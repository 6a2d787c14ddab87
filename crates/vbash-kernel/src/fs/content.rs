//! The bytes of an in-memory file, in chunks that forks share. What no chunk covers reads as zeros.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::budget::{self, ChargeKind};

pub(super) const CHUNK: u64 = 64 << 10;
/// The map's and the allocator's share of a chunk.
const CHUNK_OVERHEAD: usize = 256;

/// A sparse run of bytes. No chunk is empty, is longer than [`CHUNK`] or reaches beyond `len`.
/// `charged` is the sum of their lengths, plus [`CHUNK_OVERHEAD`] for each.
#[derive(Clone, Default)]
pub(super) struct Content {
    /// By offset divided by [`CHUNK`].
    chunks: BTreeMap<u64, Arc<Vec<u8>>>,
    len: u64,
    charged: usize,
}

/// What a file holds at some offset, at most to the end of that chunk.
enum Extent<'a> {
    Data(&'a [u8]),
    /// This many zeros, which are not stored.
    Hole(usize),
    End,
}

impl Content {
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn charged(&self) -> usize {
        self.charged
    }

    /// The stored bytes, each piece with its offset.
    pub(super) fn pieces(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.chunks
            .iter()
            .map(|(index, chunk)| (index * CHUNK, chunk.as_slice()))
    }

    /// In units of 512 bytes, counting whole pages.
    pub(super) fn blocks(&self) -> u64 {
        let stored = self.charged - self.chunks.len() * CHUNK_OVERHEAD;
        (stored as u64).div_ceil(4096) * 8
    }

    fn extent_at(&self, offset: u64) -> Extent<'_> {
        let start = offset % CHUNK;
        if let Some(chunk) = self.chunks.get(&(offset / CHUNK))
            && (start as usize) < chunk.len()
        {
            return Extent::Data(&chunk[start as usize..]);
        }
        if offset >= self.len {
            return Extent::End;
        }
        let zeros = (self.len - offset).min(CHUNK - start);
        Extent::Hole(zeros as usize)
    }

    /// Fills `buffer` from `offset`, but not beyond the delimiter `until`.
    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8], until: Option<u8>) -> usize {
        let mut filled = 0;
        while filled < buffer.len() {
            let rest = &mut buffer[filled..];
            let count = match self.extent_at(offset + filled as u64) {
                Extent::Data(bytes) => {
                    let bytes = &bytes[..bytes.len().min(rest.len())];
                    let delimiter_at = until.and_then(|until| memchr::memchr(until, bytes));
                    let count = delimiter_at.map_or(bytes.len(), |at| at + 1);
                    rest[..count].copy_from_slice(&bytes[..count]);
                    count
                }
                Extent::Hole(zeros) => {
                    // If the delimiter is NUL, the hole's first byte is one.
                    let wanted = if until == Some(0) { 1 } else { rest.len() };
                    let count = zeros.min(wanted);
                    rest[..count].fill(0);
                    count
                }
                Extent::End => break,
            };
            filled += count;
            if until == Some(buffer[filled - 1]) {
                break;
            }
        }
        filled
    }

    /// Writes as much of `data` as falls in one chunk.
    pub(super) fn write_at(&mut self, offset: u64, data: &[u8]) -> Result<usize> {
        let index = offset / CHUNK;
        let start = (offset % CHUNK) as usize;
        let data = &data[..data.len().min(CHUNK as usize - start)];
        let end = start + data.len();
        let growth = match self.chunks.get(&index) {
            Some(chunk) => end.saturating_sub(chunk.len()),
            None => end + CHUNK_OVERHEAD,
        };
        budget::charge_for(growth, ChargeKind::File)?;
        self.charged += growth;

        // This copies the chunk if a fork still shares it.
        let chunk = Arc::make_mut(self.chunks.entry(index).or_default());
        if end > chunk.capacity() {
            // Spare capacity is not charged, so it is kept to a quarter.
            let grown = chunk.len() + chunk.len() / 4;
            let capacity = end.max(grown).min(CHUNK as usize);
            chunk.reserve_exact(capacity - chunk.len());
        }
        if start > chunk.len() {
            chunk.resize(start, 0);
        }
        let (overwritten, appended) = data.split_at(data.len().min(chunk.len() - start));
        chunk[start..start + overwritten.len()].copy_from_slice(overwritten);
        chunk.extend_from_slice(appended);
        self.len = self.len.max(offset + data.len() as u64);
        Ok(data.len())
    }

    /// Cuts the content, or extends it with a hole, which costs nothing.
    pub(super) fn set_len(&mut self, len: u64) {
        let dropped = self.chunks.split_off(&len.div_ceil(CHUNK));
        let mut freed: usize = dropped
            .values()
            .map(|chunk| chunk.len() + CHUNK_OVERHEAD)
            .sum();
        // The new end may fall inside a chunk.
        let kept = (len % CHUNK) as usize;
        if let Some(last) = self.chunks.get_mut(&(len / CHUNK))
            && last.len() > kept
        {
            freed += last.len() - kept;
            *last = Arc::new(last[..kept].to_vec());
        }
        budget::release(freed);
        self.charged -= freed;
        self.len = len;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_vector_of_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut content = Content::default();
        let mut model = Vec::new();
        for _ in 0..300 {
            let offset = random.usize(..4 * CHUNK as usize);
            if random.u8(..5) == 0 {
                content.set_len(offset as u64);
                model.resize(offset, 0);
            } else {
                let data = vec![random.u8(1..); random.usize(1..CHUNK as usize)];
                let count = content.write_at(offset as u64, &data).unwrap();
                model.resize(model.len().max(offset + count), 0);
                model[offset..offset + count].copy_from_slice(&data[..count]);
            }
            let start = random.usize(..=model.len());
            let mut read = vec![0xff; 2 * CHUNK as usize];
            let count = content.read_at(start as u64, &mut read, None);
            assert!(read[..count] == model[start..model.len().min(start + read.len())]);
        }
        content.set_len(0);
        assert_eq!(content.charged(), 0);
    }
}
