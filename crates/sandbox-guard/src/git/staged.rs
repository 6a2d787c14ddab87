//! What an index stages, whichever way it is stored: whole or split, and with any file times.

use std::io::{self, BufReader, ErrorKind, Read};

use super::Repository;
use super::index::{LARGEST_INDEX, read_entries, word};

/// One entry of an index, without what git only keeps there to be quick.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Staged {
    /// From the top of the checkout, with slashes.
    pub path: Vec<u8>,
    /// Its flags, mode and object id.
    pub state: Vec<u8>,
}

impl Repository {
    /// The entries of an index, sorted. `open` gives a file of the git folder by its name.
    pub fn staged<R: Read>(
        &self,
        mut open: impl FnMut(&str) -> io::Result<R>,
    ) -> io::Result<Vec<Staged>> {
        let id_length = self.id_length();
        let (mut staged, extensions) = read_file(open("index")?, id_length)?;
        if let Some(link) = find_extension(&extensions, b"link") {
            let (id, bitmaps) = link
                .split_at_checked(id_length)
                .ok_or(ErrorKind::InvalidData)?;
            if id.iter().any(|&byte| byte != 0) {
                let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
                let (shared, _) = read_file(open(&format!("sharedindex.{hex}"))?, id_length)?;
                staged = merge(shared, staged, bitmaps)?;
            }
        }
        staged.sort();
        Ok(staged)
    }
}

/// Its entries, and all that follows them.
fn read_file(file: impl Read, id_length: usize) -> io::Result<(Vec<Staged>, Vec<u8>)> {
    let mut input = BufReader::new(file.take(LARGEST_INDEX));
    let mut staged = Vec::new();
    // Paths may share their starts, so a small file can describe far more than it holds.
    let mut room = LARGEST_INDEX as usize;
    read_entries(&mut input, id_length, |entry| {
        room = room.saturating_sub(entry.path.len());
        if room > 0 {
            staged.push(Staged {
                path: entry.path.into(),
                state: [&entry.flags[..], &entry.mode.to_be_bytes(), entry.id].concat(),
            });
        }
    })?;
    if room == 0 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut extensions = Vec::new();
    input.read_to_end(&mut extensions)?;
    Ok((staged, extensions))
}

fn find_extension<'a>(mut rest: &'a [u8], wanted: &[u8; 4]) -> Option<&'a [u8]> {
    loop {
        let name = word(&mut rest).ok()?;
        let length = u32::from_be_bytes(word(&mut rest).ok()?);
        let (content, after) = rest.split_at_checked(length as usize)?;
        if &name == wanted {
            return Some(content);
        }
        rest = after;
    }
}

/// The first entries of a split index replace shared ones, and the others are added.
fn merge(shared: Vec<Staged>, own: Vec<Staged>, mut bitmaps: &[u8]) -> io::Result<Vec<Staged>> {
    if bitmaps.is_empty() {
        return Ok([shared, own].concat());
    }
    let deleted = read_bitmap(&mut bitmaps, shared.len())?;
    let replaced = read_bitmap(&mut bitmaps, shared.len())?;
    let mut own = own.into_iter();
    let mut merged = Vec::new();
    for (position, mut entry) in shared.into_iter().enumerate() {
        if replaced.get(position) == Some(&true) {
            entry.state = own.next().ok_or(ErrorKind::InvalidData)?.state;
        }
        if deleted.get(position) != Some(&true) {
            merged.push(entry);
        }
    }
    merged.extend(own);
    Ok(merged)
}

/// At least the first `count` bits of an EWAH bitmap, as far as it goes. Each of its markers
/// stands for a run of equal words, and says how many plain words follow.
fn read_bitmap(input: &mut &[u8], count: usize) -> io::Result<Vec<bool>> {
    let _bit_count = word(input)?;
    let word_count = u32::from_be_bytes(word(input)?) as usize;
    let (bytes, after) = input
        .split_at_checked(word_count.saturating_mul(8))
        .ok_or(ErrorKind::InvalidData)?;
    *input = after;
    let _last_marker = word(input)?;

    let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_be_bytes);
    let mut bits = Vec::new();
    while bits.len() < count
        && let Some(marker) = words.next()
    {
        let run = ((marker >> 1) as u32 as usize).saturating_mul(64);
        bits.resize(bits.len() + run.min(count), marker & 1 == 1);
        for plain in words.by_ref().take((marker >> 33) as usize) {
            bits.extend((0..64).map(|bit| plain >> bit & 1 == 1));
        }
    }
    Ok(bits)
}
