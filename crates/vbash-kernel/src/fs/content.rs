//! The bytes of an in-memory file, in chunks that forks share. What no chunk covers reads as zeros.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Result;
use crate::budget::{self, ChargeKind};

pub(super) const CHUNK: u64 = 64 << 10;
/// The map's and the allocator's share of a chunk.
const CHUNK_OVERHEAD: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Content {
    /// By offset divided by [`CHUNK`].
    chunks: BTreeMap<u64, Arc<Vec<u8>>>,
    len: u64,
    charged: usize,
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
        ((self.charged - self.chunks.len() * CHUNK_OVERHEAD) as u64).div_ceil(4096) * 8
    }

    /// The bytes from `offset` to the end of its chunk: those that are stored, or else a count of zeros.
    fn piece(&self, offset: u64) -> Result<&[u8], usize> {
        let within = offset % CHUNK;
        let stored = self
            .chunks
            .get(&(offset / CHUNK))
            .and_then(|chunk| chunk.get(within as usize..));
        stored
            .filter(|bytes| !bytes.is_empty())
            .ok_or(self.len.saturating_sub(offset).min(CHUNK - within) as usize)
    }

    /// Fills `buffer` from `offset`, but not beyond the delimiter `until`.
    pub(super) fn read_at(&self, offset: u64, buffer: &mut [u8], until: Option<u8>) -> usize {
        let mut filled = 0;
        while filled < buffer.len() && (filled == 0 || Some(buffer[filled - 1]) != until) {
            let rest = &mut buffer[filled..];
            filled += match self.piece(offset + filled as u64) {
                Ok(bytes) => {
                    let bytes = &bytes[..bytes.len().min(rest.len())];
                    let count = until
                        .and_then(|until| memchr::memchr(until, bytes))
                        .map_or(bytes.len(), |at| at + 1);
                    rest[..count].copy_from_slice(&bytes[..count]);
                    count
                }
                Err(0) => break,
                Err(zeros) => {
                    let count = if until == Some(0) {
                        1
                    } else {
                        zeros.min(rest.len())
                    };
                    rest[..count].fill(0);
                    count
                }
            };
        }
        filled
    }

    /// Writes as much of `data` as falls in one chunk.
    pub(super) fn write_at(&mut self, offset: u64, data: &[u8]) -> Result<usize> {
        let (index, start) = (offset / CHUNK, (offset % CHUNK) as usize);
        let data = &data[..data.len().min(CHUNK as usize - start)];
        let end = start + data.len();
        let growth = self
            .chunks
            .get(&index)
            .map_or(end + CHUNK_OVERHEAD, |chunk| {
                end.saturating_sub(chunk.len())
            });
        budget::charge_for(growth, ChargeKind::File)?;
        self.charged += growth;

        let chunk = Arc::make_mut(self.chunks.entry(index).or_default());
        if end > chunk.capacity() {
            // Spare capacity is not charged, so it is kept to a quarter.
            chunk.reserve_exact(
                end.max(chunk.len() + chunk.len() / 4).min(CHUNK as usize) - chunk.len(),
            );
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

    pub(super) fn set_len(&mut self, len: u64) {
        let dropped = self.chunks.split_off(&len.div_ceil(CHUNK));
        let mut freed: usize = dropped
            .values()
            .map(|chunk| chunk.len() + CHUNK_OVERHEAD)
            .sum();
        let kept = (len % CHUNK) as usize;
        if let Some(last) = self
            .chunks
            .get_mut(&(len / CHUNK))
            .filter(|last| last.len() > kept)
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
        let (mut content, mut model) = (Content::default(), Vec::new());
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
            let (start, mut read) = (random.usize(..=model.len()), vec![0xff; 2 * CHUNK as usize]);
            let count = content.read_at(start as u64, &mut read, None);
            assert!(read[..count] == model[start..model.len().min(start + read.len())]);
        }
        content.set_len(0);
        assert_eq!(content.charged(), 0);
    }
}
