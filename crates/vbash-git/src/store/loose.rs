//! Objects that have a file each.

use super::Object;
use super::zlib::{self, Inflater};
use crate::prelude::*;

pub fn path_of(dir: &[u8], id: Id) -> Vec<u8> {
    let hex = id.to_string();
    bytes![dir, "/", hex[..2], "/", hex[2..]]
}

pub fn read(process: &Process, dir: &[u8], id: Id) -> Result<Option<Object>> {
    let path = path_of(dir, id);
    let Some(file) = process
        .open(&path, Open::SCAN)
        .and_then(|file| file.read_to_end())
        .or_absent()
        .context(|| path.as_bstr())?
    else {
        return Ok(None);
    };
    let corrupt = || {
        fatal!(
            "loose object {id} (stored in {}) is corrupt",
            path.as_bstr()
        )
    };
    let mut inflater = Inflater::new();
    let mut start = [0; 32];
    let start = inflater.peek(&file, &mut start).ok_or_else(corrupt)?;
    let (kind, size, header_len) =
        gix_object::decode::loose_header(start).map_err(|_| corrupt())?;
    let mut stream = inflater.start(size.saturating_add(header_len as u64))?;
    while !stream.is_finished() {
        if !stream.feed(&file[stream.consumed() as usize..])? {
            return Err(corrupt());
        }
    }
    let mut data = stream.into_output();
    data.drain(..header_len);
    Ok(Some(Object {
        kind,
        data: Rc::new(data),
    }))
}

pub fn write(process: &Process, dir: &[u8], id: Id, kind: ObjectKind, data: &[u8]) -> Result<()> {
    let path = path_of(dir, id);
    process.create_dir_all(path::dir_name(&path), 0o777)?;
    let file = process.replace(&path)?;
    zlib::deflate(
        [
            &gix_object::encode::loose_header(kind, data.len() as u64),
            data,
        ],
        file.file(),
    )?;
    process.chmod(file.path(), 0o444)?;
    file.commit()
}

/// Gives an old object a new time. `git gc` prunes one that nothing has named for two weeks, and
/// in an overlay the host does not see what names it now.
pub fn freshen(process: &Process, dir: &[u8], id: Id) -> Result<()> {
    const WEEK: i64 = 7 * 24 * 60 * 60;
    let path = path_of(dir, id);
    let now = process.now();
    let Some(found) = process.stat(&path).or_absent()? else {
        return Ok(());
    };
    if now.as_second() - found.modified.as_second() < WEEK {
        return Ok(());
    }
    match process.set_times(&path, None, Some(now), false) {
        // The object is there, even if it is not ours to change.
        Err(Error::Os(_)) => Ok(()),
        set => set,
    }
}

/// The ids that start with this byte.
pub fn list(process: &Process, dir: &[u8], first_byte: u8) -> Result<Buffer<Id>> {
    let start = format!("{first_byte:02x}");
    let files = process
        .read_dir(&bytes![dir, "/", start])
        .or_absent()?
        .unwrap_or_default();
    Buffer::adopt(
        files
            .iter()
            .filter_map(|file| Id::from_hex(&bytes![start, file.name]).ok())
            .collect(),
    )
}
