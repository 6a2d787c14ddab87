//! The file `packed-refs`.

use std::cell::{Cell, OnceCell};
use std::io::SeekFrom;

use super::Reference;
use crate::prelude::*;

/// A search narrows a sorted file down to about this much, which is then read.
const BLOCK_BYTES: usize = 4 << 10;
/// A search costs about as much as parsing this much of the file.
const SEARCH_BYTES: u64 = 8 << 10;

/// A sorted file is searched in place, until the searches have cost as much as parsing it would.
#[derive(Default)]
pub struct PackedRefs {
    /// It stays open, so that all answers come from one version of it.
    file: Option<File>,
    size: u64,
    searches_left: Cell<u64>,
    /// In order of name.
    all: OnceCell<Buffer<Reference>>,
}

impl PackedRefs {
    pub fn open(process: &Process, path: &[u8]) -> Result<Self> {
        let Some(file) = process.open(path, Open::READ).or_absent()? else {
            return Ok(Self::default());
        };
        let size = file.metadata()?.size;
        if size >= SEARCH_BYTES && is_sorted(&read_at(&file, 0, 200)?) {
            return Ok(Self {
                file: Some(file),
                size,
                searches_left: Cell::new(size / SEARCH_BYTES),
                all: OnceCell::new(),
            });
        }
        Ok(Self {
            all: parse_all(&file)?.into(),
            ..Self::default()
        })
    }

    pub fn get(&self, name: &[u8]) -> Result<Option<Id>> {
        let mut found = None;
        self.each_from(name, &mut |next, id| {
            found = (next == name).then_some(id);
            Ok(false)
        })?;
        Ok(found)
    }

    /// Visits the references from the first that is not below `name`, while `visit` gives `true`.
    pub fn each_from(&self, name: &[u8], visit: Visit) -> Result<()> {
        if let Some(file) = &self.file
            && self.all.get().is_none()
        {
            if let Some(left) = self.searches_left.get().checked_sub(1) {
                self.searches_left.set(left);
                return scan(file, self.line_before(file, name)?, &mut |next, id| {
                    Ok(next < name || visit(next, id)?)
                });
            }
            let all = parse_all(file)?;
            self.all.get_or_init(|| all);
        }
        let all = self.all.get().map_or(&[][..], |all| all);
        let first = all.partition_point(|reference| reference.name[..] < *name);
        for reference in &all[first..] {
            tick()?;
            if !visit(&reference.name, reference.id)? {
                break;
            }
        }
        Ok(())
    }

    /// The start of a line shortly before the place of `name`.
    fn line_before(&self, file: &File, name: &[u8]) -> Result<u64> {
        let mut start = 0;
        let mut end = self.size;
        while end.saturating_sub(start) > BLOCK_BYTES as u64 {
            let middle = start + (end - start) / 2;
            match next_reference(&read_at(file, middle, 512)?)? {
                Some((offset, next)) if next < name => start = middle + offset as u64,
                // Where a line is too long to tell, going back is always safe.
                _ => end = middle,
            }
        }
        Ok(start)
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(&[u8], Id) -> Result<bool>;

fn is_sorted(start: &[u8]) -> bool {
    let header = start.lines().next().unwrap_or_default();
    let traits = header.strip_prefix(b"# pack-refs with:");
    traits.is_some_and(|traits| traits.fields().any(|word| word == b"sorted"))
}

/// Up to `len` bytes.
fn read_at(file: &File, offset: u64, len: usize) -> Result<Buffer> {
    let mut bytes = Buffer::new();
    bytes.resize(len, 0)?;
    file.seek(SeekFrom::Start(offset))?;
    let count = file.read(&mut bytes)?;
    bytes.truncate(count);
    Ok(bytes)
}

/// The first whole line of a reference in `text`, which may start within a line: its offset and name.
fn next_reference(text: &[u8]) -> Result<Option<(usize, &[u8])>> {
    let mut offset = 0;
    for line in text.lines_with_terminator() {
        if offset > 0
            && line.ends_with(b"\n")
            && let Some((name, _)) = parse_line(line.lines().next().unwrap_or_default())?
        {
            return Ok(Some((offset, name)));
        }
        offset += line.len();
    }
    Ok(None)
}

/// `None` for a comment, or for what the tag on the line before leads to.
fn parse_line(line: &[u8]) -> Result<Option<(&[u8], Id)>> {
    if let [b'#' | b'^', ..] = line {
        return Ok(None);
    }
    let parsed = line
        .cut_at(b' ')
        .and_then(|(id, name)| Some((name, Id::from_hex(id).ok()?)));
    match parsed {
        Some(parsed) => Ok(Some(parsed)),
        None => Err(fatal!("unexpected line in packed-refs: {}", line.as_bstr())),
    }
}

/// Visits the references from the line at `offset` on, while `visit` gives `true`.
fn scan(file: &File, mut offset: u64, visit: Visit) -> Result<()> {
    let mut text = Buffer::new();
    loop {
        let block = read_at(file, offset, 2 * BLOCK_BYTES)?;
        offset += block.len() as u64;
        let whole = match block.rfind_byte(b'\n') {
            Some(newline) => text.len() + newline + 1,
            None if block.is_empty() => text.len(),
            None => 0,
        };
        text.extend_from_slice(&block)?;
        for line in text[..whole].lines() {
            tick()?;
            if let Some((name, id)) = parse_line(line)?
                && !visit(name, id)?
            {
                return Ok(());
            }
        }
        if block.is_empty() {
            return Ok(());
        }
        text.drain(..whole);
    }
}

fn parse_all(file: &File) -> Result<Buffer<Reference>> {
    let mut all = Buffer::new();
    scan(file, 0, &mut |name, id| {
        let name = name.to_vec();
        all.push_owning(name.len(), Reference { name, id })?;
        Ok(true)
    })?;
    sort_by(&mut all, |a, b| a.name.cmp(&b.name))?;
    Ok(all)
}
