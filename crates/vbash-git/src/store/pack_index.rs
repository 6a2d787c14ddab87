//! A pack's `.idx` file, searched in place.

use std::ops::Range;

use super::paged::PagedFile;
use crate::object::checksum;
use crate::prelude::*;

const VERSION_2: &[u8; 8] = b"\xfftOc\0\0\0\x02";
const FAN_OUT: u64 = 8;
const IDS: u64 = FAN_OUT + 256 * 4;
const IS_LARGE: u32 = 1 << 31;

pub struct PackIndex<'a> {
    file: PagedFile<'a>,
    pub len: u64,
}

impl<'a> PackIndex<'a> {
    pub fn open(file: PagedFile<'a>) -> Result<Self> {
        if &file.array(0)? != VERSION_2 {
            return Err(fatal!(
                "only version 2 of the pack index format is supported"
            ));
        }
        Ok(Self {
            len: file.u32(IDS - 4)?.into(),
            file,
        })
    }

    /// Where the object starts in the pack.
    pub fn offset_of(&self, id: Id) -> Result<Option<u64>> {
        let position = self.position(id)?;
        if self.id_at(position)? != Some(id) {
            return Ok(None);
        }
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
        let Range { mut start, mut end } = self.bucket(id.first_byte())?;
        while start < end {
            let middle = start + (end - start) / 2;
            if self.id_at(middle)?.is_some_and(|found| found < id) {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        Ok(start)
    }

    pub fn id_at(&self, position: u64) -> Result<Option<Id>> {
        (position < self.len)
            .then(|| self.file.array::<20>(IDS + position * 20).map(Id::from))
            .transpose()
    }

    fn bucket(&self, first_byte: u8) -> Result<Range<u64>> {
        let end_of = |byte: u8| self.file.u32(FAN_OUT + u64::from(byte) * 4).map(u64::from);
        Ok(first_byte.checked_sub(1).map_or(Ok(0), end_of)?..end_of(first_byte)?)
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
