//! Members that we deflate ourselves, since the `zip` crate would make a new zlib state for each archive.
//!
//! The crate takes such a member for a stored one. Once the archive is written, its two headers are corrected.

use std::io::{Read, SeekFrom, Write};

use vbash_toolkit::deflate::deflate_piece;
use vbash_toolkit::framework::prelude::*;

use super::archive::{Archive, from_zip};
use crate::archives::codec;

const DEFLATE_METHOD: u16 = 8;
const DEFLATE_VERSION: u8 = 20;
/// Where the fields that both headers share start, in each.
const LOCAL_FIELDS: u64 = 4;
const CENTRAL_FIELDS: u64 = 6;

/// What the headers must say of a member's content.
pub(super) struct Content {
    checksum: u32,
    size: u32,
}

pub(super) fn deflate(level: u32, input: &mut Input, output: &mut impl Write) -> Result<Content> {
    let checksum = codec::deflate(level, input, &mut |bytes| Ok(output.write_all(bytes)?))?;
    Ok(Content {
        checksum,
        size: u32::try_from(input.total_read()).map_err(|_| Errno::TooLarge)?,
    })
}

/// Gives `None` if it stored the content, which would not shrink.
pub(super) fn deflate_or_store(
    level: u32,
    content: &[u8],
    output: &mut impl Write,
) -> Result<Option<Content>> {
    let packed = deflate_piece(level, &[], content, true)?;
    if packed.len() >= content.len() {
        output.write_all(content)?;
        return Ok(None);
    }
    output.write_all(&packed)?;
    Ok(Some(Content {
        checksum: crc32fast::hash(content),
        size: u32::try_from(content.len()).map_err(|_| Errno::TooLarge)?,
    }))
}

/// Marks the named members of the archive in `file` as deflated.
pub(super) fn correct_headers(file: &File, members: &[(&[u8], Content)]) -> Result<()> {
    let archive = Archive::open(file.clone())?;
    for (name, content) in members {
        let index = archive.zip.index_for_name_raw(name).ok_or(Errno::Io)?;
        let entry = archive.zip.by_index_data(index).map_err(from_zip)?;
        correct(file, entry.header_start() + LOCAL_FIELDS, content)?;
        correct(file, entry.central_header_start() + CENTRAL_FIELDS, content)?;
    }
    Ok(())
}

/// The fields are the version, flags, method, time, date, checksum, packed size and size.
fn correct(mut file: &File, offset: u64, content: &Content) -> Result<()> {
    let mut fields = [0; 22];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut fields)?;
    fields[0] = fields[0].max(DEFLATE_VERSION);
    fields[4..6].copy_from_slice(&DEFLATE_METHOD.to_le_bytes());
    fields[10..14].copy_from_slice(&content.checksum.to_le_bytes());
    fields[18..22].copy_from_slice(&content.size.to_le_bytes());
    file.seek(SeekFrom::Start(offset))?;
    File::write_all(file, &fields)
}
