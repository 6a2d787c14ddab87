//! A pack's `.idx` file, searched in place.

use std::cmp::Ordering;

use super::paged::PagedFile;
use crate::object::checksum;
use crate::prelude::*;

const VERSION_2: &[u8; 8] = b"\xfftOc\0\0\0\x02";
const FAN_OUT: u64 = 8;
const IDS: u64 = FAN_OUT + 256 * 4;
/// Ids are spread evenly, so a few guesses find one. After this many, a search halves what is left.
const MAX_GUESSES: usize = 8;
const IS_LARGE: u32 = 1 << 31;

pub struct PackIndex<'a> {
    file: PagedFile<'a>,
    /// For each first byte, how many ids start with it or a lower one.
    fan_out: [[u8; 4]; 256],
    pub len: u64,
}

impl<'a> PackIndex<'a> {
    pub fn open(file: PagedFile<'a>) -> Result<Self> {
        if &file.array(0)? != VERSION_2 {
            return Err(fatal!(
                "only version 2 of the pack index format is supported"
            ));
        }
        let bytes = file.array::<1024>(FAN_OUT)?;
        let fan_out: [[u8; 4]; 256] = std::array::from_fn(|byte| bytes.as_chunks().0[byte]);
        let len = u32::from_be_bytes(fan_out[255]).into();
        Ok(Self { file, fan_out, len })
    }

    /// Where the object starts in the pack.
    pub fn offset_of(&self, id: Id) -> Result<Option<u64>> {
        let (position, true) = self.search(id)? else {
            return Ok(None);
        };
        let offset = self.file.u32(IDS + self.len * 24 + position * 4)?;
        if offset & IS_LARGE == 0 {
            return Ok(Some(offset.into()));
        }
        let large = self
            .file
            .array(IDS + self.len * 28 + u64::from(offset & !IS_LARGE) * 8)?;
        Ok(Some(u64::from_be_bytes(large)))
    }

    /// The position of the first id that is not below `id`.
    pub fn position(&self, id: Id) -> Result<u64> {
        Ok(self.search(id)?.0)
    }

    /// The same, and whether `id` is there.
    fn search(&self, id: Id) -> Result<(u64, bool)> {
        let end_of = |byte: u8| u64::from(u32::from_be_bytes(self.fan_out[usize::from(byte)]));
        let mut start = id.first_byte().checked_sub(1).map_or(0, end_of);
        let mut end = end_of(id.first_byte()).min(self.len);
        // The four bytes after the first say about where an id lies among those with that byte.
        let rank = |id: Id| {
            let bytes = id.as_slice();
            u64::from(u32::from_be_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]))
        };
        let mut lowest = 0;
        let mut highest = u64::from(u32::MAX);
        let mut guesses = 0;
        while start < end {
            let step = if guesses < MAX_GUESSES && (lowest..=highest).contains(&rank(id)) {
                (end - start) * (rank(id) - lowest) / (highest - lowest + 1)
            } else {
                (end - start) / 2
            };
            guesses += 1;
            let middle = start + step;
            let found = Id::from(self.file.array::<20>(IDS + middle * 20)?);
            match found.cmp(&id) {
                Ordering::Equal => return Ok((middle, true)),
                Ordering::Less => {
                    start = middle + 1;
                    lowest = rank(found);
                }
                Ordering::Greater => {
                    end = middle;
                    highest = rank(found);
                }
            }
        }
        Ok((start, false))
    }

    pub fn id_at(&self, position: u64) -> Result<Option<Id>> {
        (position < self.len)
            .then(|| self.file.array::<20>(IDS + position * 20).map(Id::from))
            .transpose()
    }
}

/// What the index says of one entry.
pub struct Row {
    pub id: Id,
    pub offset: u64,
    pub crc: u32,
}

/// The index of the pack with this checksum. The rows come in the order of their ids.
pub fn encode(rows: &[Row], pack_checksum: Id) -> Result<Buffer> {
    let mut index = Buffer::with_capacity(IDS as usize + 28 * rows.len() + 40)?;
    index.extend_from_slice(VERSION_2)?;
    for byte in 0..=u8::MAX {
        let count = rows.partition_point(|row| row.id.first_byte() <= byte);
        index.extend_from_slice(&(count as u32).to_be_bytes())?;
    }
    for row in rows {
        index.extend_from_slice(row.id.as_slice())?;
    }
    for row in rows {
        index.extend_from_slice(&row.crc.to_be_bytes())?;
    }
    let mut large_offsets = Buffer::new();
    for row in rows {
        tick()?;
        let mut field = row.offset as u32;
        if row.offset >= IS_LARGE.into() {
            field = IS_LARGE | (large_offsets.len() / 8) as u32;
            large_offsets.extend_from_slice(&row.offset.to_be_bytes())?;
        }
        index.extend_from_slice(&field.to_be_bytes())?;
    }
    index.extend_from_slice(&large_offsets)?;
    index.extend_from_slice(pack_checksum.as_slice())?;
    let own_checksum = checksum(&[&index])?;
    index.extend_from_slice(own_checksum.as_slice())?;
    Ok(index)
}
