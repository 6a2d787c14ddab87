//! The bytes of an in-memory file, in chunks that forks share. What no chunk covers reads as zeros.

use std::io;

use sandbox_overlay::pages::{Blob, Decoder, Encoder, PagedMap, Stored, Unreadable};

use super::paged::LARGEST_COUNT;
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
    chunks: PagedMap<u64, Blob>,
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
    pub(super) fn pieces(&self) -> impl Iterator<Item = Result<(u64, &[u8])>> {
        self.chunks.iter().map(|found| {
            let (index, chunk) = found?;
            Ok((index.saturating_mul(CHUNK), chunk.bytes()?))
        })
    }

    /// In units of 512 bytes, counting whole pages.
    pub(super) fn blocks(&self) -> u64 {
        let overhead = self.chunks.len().saturating_mul(CHUNK_OVERHEAD);
        let stored = self.charged.saturating_sub(overhead);
        (stored as u64).div_ceil(4096) * 8
    }

    fn extent_at(&self, offset: u64) -> Result<Extent<'_>> {
        let start = offset % CHUNK;
        if let Some(chunk) = self.chunks.get(&(offset / CHUNK))?
            && (start as usize) < chunk.size()
        {
            return Ok(Extent::Data(&chunk.bytes()?[start as usize..]));
        }
        if offset >= self.len {
            return Ok(Extent::End);
        }
        let zeros = (self.len - offset).min(CHUNK - start);
        Ok(Extent::Hole(zeros as usize))
    }

    /// Fills `buffer` from `offset`, but not beyond the delimiter `until`.
    pub(super) fn read_at(
        &self,
        offset: u64,
        buffer: &mut [u8],
        until: Option<u8>,
    ) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let rest = &mut buffer[filled..];
            let count = match self.extent_at(offset + filled as u64)? {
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
        Ok(filled)
    }

    /// Writes as much of `data` as falls in one chunk.
    pub(super) fn write_at(&mut self, offset: u64, data: &[u8]) -> Result<usize> {
        let index = offset / CHUNK;
        let start = (offset % CHUNK) as usize;
        let data = &data[..data.len().min(CHUNK as usize - start)];
        let end = start + data.len();
        let growth = match self.chunks.get_mut(&index)? {
            Some(chunk) => {
                // It is read first, so that nothing is charged if that fails.
                let growth = end.saturating_sub(chunk.bytes()?.len());
                budget::charge_for(growth, ChargeKind::File)?;
                chunk.edit(|chunk| write_in_chunk(chunk, start, data))?;
                growth
            }
            None => {
                budget::charge_for(end + CHUNK_OVERHEAD, ChargeKind::File)?;
                let mut chunk = Vec::new();
                write_in_chunk(&mut chunk, start, data);
                self.chunks.insert(index, Blob::new(chunk))?;
                end + CHUNK_OVERHEAD
            }
        };
        self.charged += growth;
        self.len = self.len.max(offset + data.len() as u64);
        Ok(data.len())
    }

    /// Cuts the content, or extends it with a hole, which costs nothing. To empty it reads nothing,
    /// and so cannot fail.
    pub(super) fn set_len(&mut self, len: u64) -> Result<()> {
        if len == 0 {
            budget::release(std::mem::take(self).charged);
            return Ok(());
        }
        // In a copy, so that a failure changes nothing.
        let mut chunks = self.chunks.clone();
        let mut freed = 0;
        for found in self.chunks.iter_from(|index| *index < len.div_ceil(CHUNK)) {
            let (index, chunk) = found?;
            freed += chunk.size() + CHUNK_OVERHEAD;
            chunks.remove(index)?;
        }
        // The new end may fall inside a chunk.
        let kept = (len % CHUNK) as usize;
        if let Some(last) = self.chunks.get(&(len / CHUNK))?
            && kept > 0
            && last.size() > kept
        {
            freed += last.size() - kept;
            chunks.insert(len / CHUNK, Blob::new(last.bytes()?[..kept].to_vec()))?;
        }
        let freed = freed.min(self.charged);
        budget::release(freed);
        self.charged -= freed;
        self.chunks = chunks;
        self.len = len;
        Ok(())
    }
}

fn write_in_chunk(chunk: &mut Vec<u8>, start: usize, data: &[u8]) {
    let end = start + data.len();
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
}

impl Stored for Content {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put(&(self.len, self.charged))?;
        self.chunks.write(out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let (len, charged): (u64, usize) = input.take()?;
        if len > i64::MAX as u64 || charged as u64 > LARGEST_COUNT {
            return Err(input.fail("a file's pieces do not fit it"));
        }
        let chunks = PagedMap::read(input)?;
        Ok(Self {
            chunks,
            len,
            charged,
        })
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
                content.set_len(offset as u64).unwrap();
                model.resize(offset, 0);
            } else {
                let data = vec![random.u8(1..); random.usize(1..CHUNK as usize)];
                let count = content.write_at(offset as u64, &data).unwrap();
                model.resize(model.len().max(offset + count), 0);
                model[offset..offset + count].copy_from_slice(&data[..count]);
            }
            let start = random.usize(..=model.len());
            let mut read = vec![0xff; 2 * CHUNK as usize];
            let count = content.read_at(start as u64, &mut read, None).unwrap();
            assert!(read[..count] == model[start..model.len().min(start + read.len())]);
        }
        content.set_len(0).unwrap();
        assert_eq!(content.charged(), 0);
    }
}
