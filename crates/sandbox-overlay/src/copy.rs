//! Copying a file in pieces, with its holes.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;

const PIECE: usize = 128 << 10;

/// A copy in progress. Its owner can stop between any two pieces.
pub struct FileCopy<'a> {
    source: &'a File,
    target: &'a File,
    /// What is left of the stretch of data that it is in.
    stretch: Range<u64>,
    buffer: Vec<u8>,
}

impl<'a> FileCopy<'a> {
    /// `target` must be empty.
    pub fn new(source: &'a File, target: &'a File) -> io::Result<Self> {
        let size = source.metadata()?.len();
        Ok(Self {
            source,
            target,
            stretch: 0..0,
            buffer: vec![0; size.clamp(1 << 10, PIECE as u64) as usize],
        })
    }

    /// Copies a piece, and tells how many bytes that took. At 0, the copy is whole.
    pub fn advance(&mut self) -> io::Result<usize> {
        if self.stretch.is_empty() {
            let Some(stretch) = next_data(self.source, self.stretch.end)? else {
                // It may end in a hole.
                self.target.set_len(self.source.metadata()?.len())?;
                return Ok(0);
            };
            self.source.seek(SeekFrom::Start(stretch.start))?;
            self.target.seek(SeekFrom::Start(stretch.start))?;
            self.stretch = stretch;
        }
        let left = self.stretch.end - self.stretch.start;
        let count = self.source.take(left).read(&mut self.buffer)?;
        if count == 0 {
            let message = "the file shrank while it was copied";
            return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
        }
        self.target.write_all(&self.buffer[..count])?;
        self.stretch.start += count as u64;
        Ok(count)
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        while self.advance()? > 0 {}
        Ok(())
    }
}

/// The first stretch from `offset` on that is no hole.
#[cfg(target_os = "linux")]
fn next_data(file: &File, offset: u64) -> io::Result<Option<Range<u64>>> {
    use rustix::fs::{SeekFrom, seek};
    match seek(file, SeekFrom::Data(offset)) {
        Ok(start) => Ok(Some(start..seek(file, SeekFrom::Hole(start))?)),
        Err(rustix::io::Errno::NXIO) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

#[cfg(not(target_os = "linux"))]
fn next_data(file: &File, offset: u64) -> io::Result<Option<Range<u64>>> {
    let size = file.metadata()?.len();
    Ok((offset < size).then_some(offset..size))
}
