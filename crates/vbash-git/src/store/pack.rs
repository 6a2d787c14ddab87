//! The entries of a `.pack` file, and the deltas among them.

use super::Object;
use super::pack_index::PackIndex;
use super::paged::PagedFile;
use super::zlib::{self, Inflater};
use crate::prelude::*;

pub struct Pack<'a> {
    pub index: PackIndex<'a>,
    pub data: PagedFile<'a>,
}

#[derive(Clone, Copy)]
pub enum Stored {
    Whole(ObjectKind),
    Delta(Base),
}

/// What a delta applies to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Base {
    Offset(u64),
    Id(Id),
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub stored: Stored,
    size: u64,
    data_offset: u64,
}

impl Pack<'_> {
    pub fn offset_of(&self, base: Base) -> Result<u64> {
        match base {
            Base::Offset(offset) => Ok(offset),
            Base::Id(id) => self.index.offset_of(id)?.ok_or_else(|| self.data.corrupt()),
        }
    }
}

impl Entry {
    pub fn read(pack: &PagedFile, offset: u64) -> Result<Self> {
        // The checksum that ends the file keeps this read inside it, and the header is shorter.
        let header = pack.array::<20>(offset)?;
        let (first, mut rest) = (header[0], &header[1..]);
        let high_bits = if first & 0x80 == 0 {
            Some(0)
        } else {
            size_varint(&mut rest)
        };
        let size = high_bits
            .and_then(|bits| bits.checked_mul(16))
            .ok_or_else(|| pack.corrupt())?;
        let mut id_len = 0;
        let stored = match first >> 4 & 7 {
            1 => Some(Stored::Whole(ObjectKind::Commit)),
            2 => Some(Stored::Whole(ObjectKind::Tree)),
            3 => Some(Stored::Whole(ObjectKind::Blob)),
            4 => Some(Stored::Whole(ObjectKind::Tag)),
            6 => offset_varint(&mut rest)
                .and_then(|distance| offset.checked_sub(distance))
                .map(|base| Stored::Delta(Base::Offset(base))),
            7 => {
                id_len = 20;
                let base = pack.array::<20>(offset + (header.len() - rest.len()) as u64)?;
                Some(Stored::Delta(Base::Id(base.into())))
            }
            _ => None,
        };
        Ok(Self {
            stored: stored.ok_or_else(|| pack.corrupt())?,
            size: size | u64::from(first & 15),
            data_offset: offset + (header.len() - rest.len() + id_len) as u64,
        })
    }

    /// The entry's data, and the offset at which the entry ends.
    pub fn inflate(&self, pack: &PagedFile, inflater: &mut Inflater) -> Result<(Buffer, u64)> {
        let mut stream = inflater.start(self.size)?;
        while !stream.is_finished() {
            let (page, start) = pack.page_at(self.data_offset + stream.consumed())?;
            if !stream.feed(&page[start..])? {
                return Err(pack.corrupt());
            }
        }
        let end = self.data_offset + stream.consumed();
        Ok((stream.into_output(), end))
    }
}

/// How a pack of `count` entries starts.
pub fn header(count: usize) -> Result<Vec<u8>> {
    let count = u32::try_from(count).map_err(|_| Errno::TooLarge)?;
    Ok(bytes!["PACK\0\0\0\x02", count.to_be_bytes()])
}

/// Writes an entry that is no delta.
pub fn write_whole(object: &Object, file: &File) -> Result<()> {
    let kind = match object.kind {
        ObjectKind::Commit => 1,
        ObjectKind::Tree => 2,
        ObjectKind::Blob => 3,
        ObjectKind::Tag => 4,
    };
    let mut header = Vec::new();
    let mut byte = kind << 4 | (object.data.len() & 15) as u8;
    let mut high_bits = object.data.len() >> 4;
    while high_bits > 0 {
        header.push(byte | 0x80);
        byte = (high_bits & 0x7f) as u8;
        high_bits >>= 7;
    }
    header.push(byte);
    file.write_all(&header)?;
    zlib::deflate([b"", &object.data], file)
}

/// Seven bits a byte, lowest first.
fn size_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..63).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

/// Seven bits a byte, highest first, where each further byte also adds one. The index uses it too.
pub fn offset_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0u64;
    loop {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}

/// What `delta` makes of `base`, or `None` if it is malformed.
pub fn apply_delta<'a>(base: &'a [u8], mut delta: &'a [u8]) -> Result<Option<Buffer>> {
    let sizes = size_varint(&mut delta)
        .filter(|&size| size == base.len() as u64)
        .and_then(|_| size_varint(&mut delta));
    let Some(size) = sizes.and_then(|size| usize::try_from(size).ok()) else {
        return Ok(None);
    };
    // The size is only a claim. Few results outgrow their parts.
    let mut result = Buffer::with_capacity(size.min(base.len() + delta.len()))?;
    while !delta.is_empty() {
        let Some(piece) =
            next_piece(base, &mut delta).filter(|piece| piece.len() <= size - result.len())
        else {
            return Ok(None);
        };
        tick_bytes(piece.len())?;
        result.extend_from_slice(piece)?;
    }
    Ok((result.len() == size).then_some(result))
}

fn next_piece<'a>(base: &'a [u8], delta: &mut &'a [u8]) -> Option<&'a [u8]> {
    let command = *delta.split_off_first()?;
    if command & 0x80 == 0 {
        return delta
            .split_off(..usize::from(command))
            .filter(|_| command != 0);
    }
    // Each set bit announces one byte: four of the offset, then three of the length.
    let mut fields = [0; 8];
    for bit in (0..7).filter(|bit| command >> bit & 1 == 1) {
        fields[bit] = *delta.split_off_first()?;
    }
    let fields = u64::from_le_bytes(fields);
    let (offset, len) = (fields as u32 as usize, (fields >> 32) as usize);
    base.get(offset..)?
        .get(..if len == 0 { 1 << 16 } else { len })
}
